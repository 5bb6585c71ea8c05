"""Conversion of user input to arrays, without rounding or dropping any value."""

import itertools
import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..errors import ModelError
from .arrays import Array, Reals, freeze, is_shareable
from .parallel import concatenate_arrays, copy_array
from .statistics import get_extremes, get_value_range, mark_integer_valued

#: From this size on, costs are stored in float32 if that is exact. Smaller models all use the
#: float64 kernels, so nothing is compiled twice for them.
MIN_FLOAT32_SIZE = 2**14
#: NumPy's limit. It also ends the traversal of a list that contains itself.
_MAX_AXES = 64
#: The largest uint32 is reserved as a sentinel.
_MAX_INDEX = 2**32 - 2
#: The number of entries that are tested before an entire array is converted to float32.
_FLOAT32_SAMPLE_SIZE = 61


def as_numbers(values: ArrayLike, what: str, max_size: int = limits.ARRAY_ENTRIES) -> Array:
    """Convert `values` to an array of booleans, integers or floats, without a copy if possible.

    More than `max_size` entries, masked entries and integers that the conversion would round are
    rejected. `what` names the argument in error messages.
    """
    if type(values) is np.ndarray and values.dtype.kind in "biuf" and values.size <= max_size:
        return values
    if type(values) is float:
        return np.asarray(values)
    limits.check_limit(_count_entries(values), max_size, f"entries in {what}")
    if (index := _find_masked_entry(values)) is not None:
        raise ModelError(f"{what}{index or ''} is masked; fill the masked entries first")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            if not array.ndim and not hasattr(values, "__float__"):  # None would become NaN
                raise TypeError(f"got {type(values).__name__}")
            array = array.astype(np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise ModelError(f"{what} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ModelError(f"{what} must be real numbers, not {array.dtype}")
    if array.dtype.kind == "f" and getattr(values, "dtype", None) is not array.dtype:
        _check_integers_unchanged(values, array, what)
    return array


def as_integers(values: ArrayLike, what: str, max_size: int = limits.ARRAY_ENTRIES) -> Array:
    """Convert `values` to an array whose entries are integers, without a copy if possible.

    Parameters
    ----------
    values : array_like
        Booleans, integers, or floats with integer values. An array keeps its dtype.
    what : str
        The name of the argument, for error messages.
    max_size : int
        The largest allowed number of entries.

    Returns
    -------
    ndarray

    Raises
    ------
    ModelError
        If an entry is masked or is not an integer.
    LimitError
        If there are more than `max_size` entries.
    """
    array = as_numbers(values, what, max_size)
    if array.dtype.kind == "f":
        check_entries(array, ~np.isfinite(array) | (array != np.floor(array)), what, "an integer")
    return array


def as_indices(values: ArrayLike, what: str, max_size: int = limits.ARRAY_ENTRIES) -> Array:
    """Convert `values` to a frozen uint32 array.

    If a value is out of range the dtype is unchanged, so that the caller can report that value.
    """
    array = as_integers(values, what, max_size)
    if is_shareable(array, np.uint32):
        return array
    low, high = get_extremes(array)
    is_in_range = low >= 0 and high <= _MAX_INDEX
    return freeze(copy_array(array, np.uint32 if is_in_range else array.dtype))


def as_costs(values: ArrayLike, what: str, max_size: int = limits.ARRAY_ENTRIES) -> Reals:
    """Convert `values` to a frozen floating-point array with exactly the same values.

    Parameters
    ----------
    values : array_like
        Real numbers. They are copied unless they are a frozen array of a suitable dtype.
    what : str
        The name of the argument, for error messages.
    max_size : int
        The largest allowed number of entries.

    Returns
    -------
    ndarray
        C-contiguous float64, or float32 for a large array that it represents exactly.

    Raises
    ------
    ModelError
        If an entry is masked, is not a real number, or is an integer that float64 would round.
    LimitError
        If there are more than `max_size` entries.
    """
    array = as_numbers(values, what, max_size)
    is_large = array.size >= MIN_FLOAT32_SIZE
    if is_shareable(array, np.float64) or (is_large and is_shareable(array, np.float32)):
        return array
    if is_large and (single := _to_exact_float32(array)) is not None:
        return single
    double = copy_array(array, np.float64)
    if array.dtype.kind in "iu" and array.itemsize == 8:
        _check_integers_unchanged(array, double, what)
    return freeze(double)


def concatenate_costs(parts: list[Array], what: str) -> Reals:
    """Return `as_costs` of the flattened and concatenated `parts`, usually with a single copy."""
    is_large = sum(part.size for part in parts) >= MIN_FLOAT32_SIZE
    if is_large and all(part.dtype.kind in "biu" for part in parts):
        single = _mark_exact_integers(concatenate_arrays(parts, np.float32))
        if single is not None:
            return single
    for index, part in enumerate(parts):
        if part.dtype.kind in "iu" and part.itemsize == 8:
            _check_integers_unchanged(part, part.astype(np.float64), f"{what}[{index}]")
    double = freeze(concatenate_arrays(parts, np.float64))
    single = _to_exact_float32(double) if is_large else None
    return double if single is None else single


def check_entries(array: Array, is_invalid: Array, what: str, expected: str) -> None:
    """Raise ModelError with the index and value of the first entry that `is_invalid` marks."""
    if is_invalid.any():
        index = format_first_index(is_invalid)
        raise ModelError(f"{what}{index} is {array[is_invalid][0]}, not {expected}")


def format_first_index(mask: Array) -> str:
    """Format the index of the first true entry in square brackets; as "" for a scalar."""
    return str(np.argwhere(mask)[0].tolist() or "")


def _count_entries(values: Any) -> int:
    """Return the size that `np.asarray(values)` would have, from the first item of each level."""
    count = 1
    for _ in range(_MAX_AXES):
        if not isinstance(values, list | tuple | range) or not values:
            break
        count, values = count * len(values), values[0]
    return count * math.prod(getattr(values, "shape", ()))


def _find_masked_entry(values: Any, depth: int = 0) -> list[int] | None:
    """Return the index of a masked entry. `np.asarray` drops the masks of arrays in a list."""
    if isinstance(values, np.ma.MaskedArray):
        return np.argwhere(values.mask)[0].tolist() if np.ma.is_masked(values) else None
    if not isinstance(values, list | tuple) or depth == _MAX_AXES:
        return None
    types = set(map(type, values))
    if types <= {list, tuple}:  # skips a Python call per row in a list of plain rows
        types = set(map(type, itertools.chain.from_iterable(values)))
    if any(issubclass(item_type, list | tuple | np.ma.MaskedArray) for item_type in types):
        for position, item in enumerate(values):
            if (index := _find_masked_entry(item, depth + 1)) is not None:
                return [position, *index]
    return None


def _check_integers_unchanged(values: ArrayLike, converted: Array, what: str) -> None:
    """Raise ModelError if an integer in `values` differs from its float in `converted`."""
    low, high = get_extremes(converted)
    if low > -(2**53) and high < 2**53:
        return
    is_large = np.isfinite(converted) & (np.abs(converted) >= np.float64(2**53))
    if not is_large.any():
        return
    originals = np.asarray(values, object)[is_large]
    for index, original in zip(np.argwhere(is_large).tolist(), originals, strict=True):
        if isinstance(original, numbers.Integral) and int(original) != int(converted[*index]):
            raise ModelError(
                f"{what}{index or ''} is {original}, which float64 cannot hold exactly; "
                "to forbid a label use inf"
            )


def _mark_exact_integers(single: Reals) -> Reals | None:
    """Freeze a float32 copy of integers, or return None if the conversion may have rounded one."""
    mark_integer_valued(freeze(single))
    low, high = get_value_range(single)
    return single if max(-low, high) < 2**24 else None


def _to_exact_float32(array: Array) -> Reals | None:
    """Return a frozen float32 copy, or None if the conversion would round a value."""
    if array.dtype.kind in "biu":
        return _mark_exact_integers(copy_array(array, np.float32))
    if np.can_cast(array.dtype, np.float32):
        return freeze(copy_array(array, np.float32))
    with np.errstate(over="ignore", under="ignore"):
        sample = array.flat[:: array.size // _FLOAT32_SAMPLE_SIZE + 1]
        if not np.array_equal(sample.astype(np.float32), sample):
            return None
        single = copy_array(array, np.float32)
    return freeze(single) if np.array_equal(single, array) else None
