"""The conversion and validation of the arguments that the factor types share."""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...errors import ModelError
from ...numerics import (
    Array,
    Indices,
    Reals,
    as_costs,
    as_indices,
    as_numbers,
    check_entries,
    freeze,
    get_extremes,
)

#: An (m, k) array, one flat scope, or a sequence of scopes of any lengths.
type RaggedLike = ArrayLike | Sequence[ArrayLike]


def as_rows(values: ArrayLike, what: str, max_size: int = limits.ARRAY_ENTRIES) -> Array:
    """Convert an array with one row per factor, and check its size before it is copied."""
    array = as_numbers(values, what, max_size)
    limits.check_limit(len(array) if array.ndim else 0, limits.FACTORS, f"rows in {what}")
    return array


def as_scopes(values: ArrayLike, what: str, order: int | None = None) -> Indices:
    """Convert `values` to a frozen (m, order) array of variable indices."""
    scopes = as_indices(as_rows(values, what), what)
    if scopes.shape == (0,):
        return freeze(scopes.reshape(0, order or 0))
    if scopes.ndim != 2 or order not in (None, scopes.shape[1]):
        raise ModelError(f"{what} must have shape (m, {order or 'k'}), not {scopes.shape}")
    return scopes


def as_weights(values: ArrayLike, factor_count: int, what: str) -> Reals:
    """Convert a scalar, or one value per factor, to a frozen array with one value per factor."""
    array = as_numbers(values, what)
    if not array.ndim:  # `np.broadcast_to` without its overhead
        array = np.ndarray(factor_count, array.dtype, array, strides=(0,))
    if array.shape != (factor_count,):
        raise ModelError(
            f"{what} must be a scalar or have shape ({factor_count},), not {array.shape}"
        )
    return as_costs(array, what)


def check_costs(costs: Reals, what: str) -> None:
    """Raise ModelError if a cost is NaN, is -inf, or is finite and exceeds `limits.COST`."""
    low, high = get_extremes(costs)
    if not (low >= -limits.COST and high <= limits.COST):
        is_invalid = ~(np.abs(costs) <= np.float64(limits.COST)) & (costs != np.inf)
        expected = f"a number of magnitude at most {limits.COST:g}, or inf to forbid"
        check_entries(costs, is_invalid, what, expected)


def as_returned_costs(values: ArrayLike, count: int, owner: str) -> Reals:
    """Convert the `count` costs that the user's function `owner` returned to a new array."""
    costs = np.array(as_numbers(values, what := f"the result of {owner}"), np.float64)
    if costs.shape != (count,):
        raise ModelError(f"{what} must have shape ({count},), not {costs.shape}")
    check_costs(costs, what)
    return costs


def as_float64(values: Reals) -> Reals:
    """Return the frozen, C-contiguous float64 form of a frozen array."""
    return freeze(values.astype(np.float64, order="C", copy=False))


def as_variables(values: Any, what: str) -> Indices:
    """Convert variable indices. A mask, which would pass for the indices 0 and 1, is rejected."""
    array = as_numbers(values, what)
    if array.dtype == bool:
        raise ModelError(f"{what} must be variable indices, not a mask; use np.flatnonzero(mask)")
    return as_indices(array, what)


def check_non_negative(values: Reals, what: str) -> None:
    """Raise ModelError unless every entry is a cost of 0 or more."""
    check_costs(values, what)
    check_entries(values, values < 0, what, "0 or more")


def flatten_ragged_rows(rows: RaggedLike, what: str) -> tuple[RaggedLike, list[int] | None]:
    """Return rows of different lengths concatenated, with the lengths; otherwise them and None."""
    sizes = _get_ragged_sizes(rows)
    return rows if sizes is None else _concatenate_rows(rows, what), sizes


def _get_ragged_sizes(rows: Any) -> list[int] | None:
    """Return the lengths of `rows`, if it is a sequence of sequences with different lengths."""
    is_list = isinstance(rows, list | tuple) or getattr(rows, "dtype", None) == np.dtype(object)
    if not is_list or not all(isinstance(row, Sized) and not isinstance(row, str) for row in rows):
        return None
    sizes = [len(row) for row in rows]
    return sizes if len(set(sizes)) > 1 else None


def _concatenate_rows(rows: Any, what: str) -> Array:
    arrays = [as_numbers(row, f"{what}[{index}]") for index, row in enumerate(rows)]
    for index, array in enumerate(arrays):
        if array.ndim != 1:
            raise ModelError(f"{what}[{index}] must have one axis, not shape {array.shape}")
    return np.concatenate([array for array in arrays if len(array)])
