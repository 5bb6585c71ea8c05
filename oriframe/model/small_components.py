"""Enumeration of all the small connected components of a binary model at once."""

import numpy as np

from ..numerics import Array, find_components, group_by_key
from .model import Model

#: The variable count up to which a component is enumerated.
_MAX_SIZE = 8


def minimise_small_components(model: Model) -> Array:
    """Return optimal labels in each small component, and the cheapest unaries elsewhere."""
    n, unary, batches = model.n_variables, model.canonical.unary, model.canonical.interactions
    best_labels: Array = unary.argmin(axis=1)
    if not batches:
        return best_labels
    roots, anchors = find_components(np.ones(n, bool), [batch.scopes for batch in batches])
    first, variables = group_by_key(roots, n)
    ranks, sizes = np.empty(n, np.int64), np.diff(first)[roots]
    ranks[variables] = np.arange(n) - first[roots[variables]]
    is_small, best_energies = sizes <= _MAX_SIZE, np.full(n, np.inf)
    for code in range(2 ** sizes[is_small].max(initial=0)):
        labels = (code >> ranks.clip(max=_MAX_SIZE) & 1).astype(np.uint32)
        energies = np.bincount(roots, unary[np.arange(n), labels], n)
        for batch, anchor in zip(batches, anchors, strict=True):
            energies += np.bincount(roots[anchor], batch.compute_costs(labels), n)
        best_labels = np.where(is_small & (energies < best_energies)[roots], labels, best_labels)
        best_energies = np.minimum(energies, best_energies)
    return best_labels
