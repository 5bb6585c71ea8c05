"""Statistics of an array that several stages need. A frozen array is scanned only once."""

import functools
import math
from collections.abc import Callable

import numpy as np

from .arrays import Array, Reals, get_array_cache
from .parallel import SLICE_LENGTH, map_slices

#: Up to this size, `argmin` is faster than `min`, although it copies a read-only array.
_MAX_ARGMIN_SIZE = 2**11
#: The entries of a temporary array that stays in the CPU cache.
_CHUNK_SIZE = 2**15


def cache_per_array[T](compute: Callable[[Array], T]) -> Callable[[Array], T]:
    """Memoize a function of one array for as long as the array lives, if it is frozen."""

    @functools.wraps(compute)
    def get_value(array: Array) -> T:
        if (cache := get_array_cache(array)) is None:
            return compute(array)
        if get_value not in cache:
            cache[get_value] = compute(array)
        value: T = cache[get_value]
        return value

    return get_value


@cache_per_array
def get_extremes(array: Array) -> tuple[float, float]:
    """Return the minimum and the maximum: NaN if an entry is, (inf, -inf) for an empty array."""
    if array.size > 2 * SLICE_LENGTH and array.flags.c_contiguous:
        entries = array.reshape(-1)
        array = np.array(map_slices(lambda s: (entries[s].min(), entries[s].max()), len(entries)))
    if array.size > _MAX_ARGMIN_SIZE:
        return float(array.min()), float(array.max())
    if not array.size:
        return math.inf, -math.inf
    return float(array.item(array.argmin())), float(array.item(array.argmax()))


def get_value_range(costs: Reals) -> tuple[float, float]:
    """Return the smallest interval that contains 0 and all of `costs`.

    Parameters
    ----------
    costs : ndarray
        The values. If the array is frozen, the result is cached.

    Returns
    -------
    low, high : float
        The ends of the interval.
    """
    low, high = get_extremes(costs)
    return min(low, 0.0), max(high, 0.0)


@cache_per_array
def is_integer_valued(costs: Reals) -> bool:
    """Return whether every finite entry of `costs` is an integer; cached for a frozen array."""
    # The first entry decides most non-integer arrays without a scan.
    if costs.size and costs.item(0) % 1 > 0:
        return False
    entries = costs.reshape(-1)
    chunks = (entries[start : start + _CHUNK_SIZE] for start in range(0, costs.size, _CHUNK_SIZE))
    return all((np.rint(chunk) == chunk).all() for chunk in chunks)


def mark_integer_valued(costs: Reals) -> None:
    """Record that the frozen array `costs` was converted from integers, which saves a scan."""
    if (cache := get_array_cache(costs)) is not None:
        cache[is_integer_valued] = True
