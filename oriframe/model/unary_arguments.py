"""The validation of the arguments of `Session.update_unary`."""

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..errors import ModelError
from ..numerics import (
    Indices,
    as_costs,
    as_integers,
    as_numbers,
    check_entries,
    freeze,
)
from .batches import split_batches
from .factors import Factors, Unary
from .factors.names import resolve_variables
from .model import Model
from .unary_edits import keep_unary_factors


def as_unary_batches(model: Model, batch: Factors) -> list[Factors]:
    """Validate a batch for `Session.update_unary`, and return its parts, with names resolved."""
    checked = Model(model.n_labels, [batch], names=model.names, states=model.states)
    parts = list(split_batches(checked.factors, model.n_labels))
    if any(part.order != 1 for part in parts):
        raise ModelError(f"update_unary takes a batch of order 1, not {batch!r}")
    return parts if model.mask is None else keep_unary_factors(parts, model.mask.ravel())


def as_unary_rows(model: Model, variables: ArrayLike, costs: ArrayLike) -> Unary:
    """Validate the arguments of `Session.update_unary`.

    The result has distinct, ascending variables, and float64 rows of at most `max_labels`.
    """
    indices = _as_variables(model, variables)
    rows = as_numbers(costs, "costs", limits.UNARY_ENTRIES)
    if rows.ndim == 1:
        rows = np.broadcast_to(rows, (len(indices), len(rows)))
    if rows.ndim != 2 or len(rows) != len(indices):
        raise ModelError(
            f"costs must have shape (variables, labels) = ({len(indices)}, {model.max_labels}), "
            f"or be one row for all the variables, not shape {rows.shape}"
        )
    if model.mask is not None:
        is_inside = model.mask.flat[indices]
        indices, rows = indices[is_inside], rows[is_inside]
    rows = as_costs(rows, "costs", limits.UNARY_ENTRIES)
    Unary(rows, indices).check(model.n_labels)
    if (indices[1:] <= indices[:-1]).any():
        order = indices.argsort()
        indices, rows = indices[order], rows.take(order, axis=0)
        if len(repeats := np.flatnonzero(indices[1:] == indices[:-1])):
            if len(conflicts := repeats[(rows[repeats] != rows[repeats + 1]).any(axis=1)]):
                positions = sorted(order[conflicts[0] : conflicts[0] + 2].tolist())
                raise ModelError(
                    f"variables lists variable {indices[conflicts[0]]} twice with different "
                    f"costs, at the indices {positions}"
                )
            indices, rows = np.delete(indices, repeats), np.delete(rows, repeats, axis=0)
    rows = np.ascontiguousarray(rows[:, : model.max_labels], np.float64)
    return Unary(freeze(rows), freeze(indices))


def _as_variables(model: Model, variables: ArrayLike) -> Indices:
    """Convert a mask, or flat indices and names, to indices."""
    n = model.n_variables
    resolved = resolve_variables(variables, lambda: model._name_indices)
    array = np.atleast_1d(as_integers(resolved, "variables"))
    if array.dtype == bool:
        if array.shape not in (model.shape, (n,)):
            raise ModelError(f"the mask variables must have shape {model.shape}, not {array.shape}")
        return np.flatnonzero(array).astype(np.uint32)
    if array.ndim != 1:
        raise ModelError(
            f"variables must be flat indices or a mask of dtype bool, not {array.dtype} of shape "
            f"{array.shape}; convert coordinates with np.ravel_multi_index"
        )
    check_entries(array, (array < 0) | (array >= n), "variables", f"an index from 0 to {n - 1}")
    return array.astype(np.uint32)
