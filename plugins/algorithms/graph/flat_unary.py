"""Unary costs without padding: `n_labels[v]` consecutive entries for each variable v.

This is the form for methods that enumerate all labels. The lowering gives them models with few
forbidden labels, but whose label counts may differ by orders of magnitude.
"""

from collections.abc import Iterator

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, LabelSpace, Reals, expand_ranges, freeze, partition_rows


def compute_label_starts(n_labels: Array) -> Array:
    """Return the index of each variable's first entry, and last the number of entries."""
    starts = np.zeros(len(n_labels) + 1, np.int64)
    np.add.accumulate(n_labels, dtype=np.int64, out=starts[1:])  # `cumulative_sum` has overhead
    return starts


def list_labels(n_labels: Array) -> Array:
    """Return the label of each entry."""
    return expand_ranges(np.zeros_like(n_labels), n_labels)


def flatten_unary(model: of.Model) -> Reals:
    """Return the canonical unary costs of all labels, as a frozen float64 array."""
    if not model.canonical.is_sparse:
        return remove_padding(model.canonical.unary, model.n_labels)
    space, starts = model.canonical.label_space, compute_label_starts(model.n_labels)
    costs = np.full(starts[-1], np.inf)
    costs[starts[:-1].repeat(space.counts) + space.labels] = space.costs
    return freeze(costs)


def remove_padding(rows: Reals, n_labels: Array) -> Reals:
    """Remove the padding of an array of shape (variables, labels), and convert it to float64."""
    if rows.size != n_labels.sum():
        rows = rows[np.arange(rows.shape[1]) < n_labels[:, None]]
    return freeze(np.ascontiguousarray(rows, np.float64).reshape(-1))


def iter_unary_batches(model: of.Model) -> Iterator[of.Unary]:
    """Yield the canonical unary costs as one batch for each label count."""
    unary, starts = flatten_unary(model), compute_label_starts(model.n_labels)
    for (label_count,), variables in partition_rows(model.n_labels[:, None]):
        yield of.Unary(freeze(unary[starts[variables, None] + np.arange(label_count)]), variables)


def build_full_space(n_labels: Array, costs: Reals) -> LabelSpace:
    """Return the space that lists every label, even if its entry of `costs` is `inf`."""
    return LabelSpace.create(n_labels, list_labels(n_labels), costs)


def subtract_unary_minima(space: LabelSpace) -> tuple[Reals, Reals]:
    """Return each variable's minimum cost, and the costs less their minimum if it is finite."""
    minima = np.minimum.reduceat(space.costs, space.offsets[:-1])
    return minima, space.costs - np.where(minima < np.inf, minima, 0).repeat(space.counts)
