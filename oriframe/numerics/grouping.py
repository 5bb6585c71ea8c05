"""Grouping by key in linear time: counting sort for integer keys, and hashing for rows."""

import numpy as np

from ..jit import kernel
from .arrays import Array, Indices, Mask, freeze
from .parallel import map_slices

#: The value of an unused slot in the hash table.
_EMPTY_SLOT = np.uint32(2**32 - 1)
#: From this many short rows, it is worth testing whether every possible row can have its own slot.
_MIN_DIRECT_ROWS, _MAX_DIRECT_COLUMNS = 2**12, 4


def group_by_key(keys: Array, key_count: int) -> tuple[Array, Indices]:
    """Sort the indices of `keys` by key, with a stable counting sort in O(len(keys) + key_count).

    Parameters
    ----------
    keys : ndarray, shape (m,)
        Integers in ``range(key_count)``. They are not checked.
    key_count : int
        The number of groups.

    Returns
    -------
    first : ndarray of int64, shape (key_count + 1,)
        The start of each group in `indices`, as in a compressed sparse row matrix.
    indices : ndarray of uint32, shape (m,)
        ``indices[first[k] : first[k + 1]]`` are the indices of key k, in ascending order.
    """
    first, indices = np.zeros(key_count + 2, np.int64), np.empty(len(keys), np.uint32)
    _sort_by_key(freeze(np.ascontiguousarray(keys, np.uint32).view()), first, indices)
    return first[:-1], indices


@kernel
def init_group_cursors(keys: Indices, first: Array) -> None:
    """Run the counting pass of a counting sort, for a kernel that scatters its own records.

    Parameters
    ----------
    keys : ndarray, shape (m,)
        Integers in ``range(key_count)``.
    first : ndarray, shape (key_count + 2,)
        Zeros on entry. On return ``first[k + 1]`` is the output index of the first record of key
        k. Once the caller has incremented it for each record, ``first[:-1]`` are the group starts.
    """
    counts = first[2:]
    for key in keys:
        counts[key] += 1
    for key in range(1, len(counts)):
        counts[key] += counts[key - 1]


@kernel
def _sort_by_key(keys: Indices, first: Array, indices: Indices) -> None:
    init_group_cursors(keys, first)
    cursor = first[1:]
    for index, key in enumerate(keys):
        indices[np.uint64(cursor[key])] = index
        cursor[key] += 1


def group_rows(rows: Indices) -> tuple[Indices, Indices]:
    """Find the distinct rows by hashing: `np.unique` with an inverse, in expected linear time.

    Parameters
    ----------
    rows : ndarray of uint32, shape (m, k)
        The keys.

    Returns
    -------
    distinct : ndarray of uint32, shape (group_count, k)
        The distinct rows, in order of first occurrence.
    group : ndarray of uint32, shape (m,)
        The index of each row in `distinct`.
    """
    slot_count, radix = 1 << (2 * len(rows)).bit_length(), 0
    if len(rows) >= _MIN_DIRECT_ROWS and rows.shape[1] <= _MAX_DIRECT_COLUMNS:
        value_count = int(rows.max(initial=0)) + 1
        if value_count ** rows.shape[1] <= 2 * slot_count:
            slot_count, radix = value_count ** rows.shape[1], value_count
    table = np.full(slot_count, _EMPTY_SLOT)
    group = np.empty(len(rows), np.uint32)
    distinct = np.empty(rows.shape, np.uint32)
    count = _hash_rows(freeze(np.ascontiguousarray(rows).view()), radix, table, distinct, group)
    return freeze(distinct[:count]), group


@kernel
def _hash_rows(rows: Indices, radix: int, table: Indices, distinct: Indices, group: Indices) -> int:
    """Insert each row into `table`, and return the number of distinct rows.

    With a positive `radix`, a row is the digits of its slot. Otherwise slots are probed linearly.
    """
    count, mask = 0, len(table) - 1
    for i in range(len(rows)):
        code = slot = 0
        if radix:
            for k in range(rows.shape[1]):
                slot = slot * radix + rows[i, k]
        else:
            for k in range(rows.shape[1]):
                code = ((code + rows[i, k]) * 1640531527 + (code >> 15)) & 0xFFFFFFFF
            slot = (code ^ (code >> 15)) & mask
            while table[slot] != _EMPTY_SLOT and not _equals_row(rows, i, distinct, table[slot]):
                slot = (slot + 1) & mask
        if table[slot] == _EMPTY_SLOT:
            table[slot] = count
            for k in range(rows.shape[1]):
                distinct[count, k] = rows[i, k]
            count += 1
        group[i] = table[slot]
    return count


@kernel
def _equals_row(left: Indices, i: int, right: Indices, j: int) -> bool:
    for k in range(left.shape[1]):
        if left[i, k] != right[j, k]:
            return False
    return True


def partition_rows(keys: Array) -> list[tuple[tuple[int, ...], Array]]:
    """Partition the row indices of `keys` by the rows' values.

    Parameters
    ----------
    keys : ndarray, shape (m, k)
        Booleans, or integers that fit uint32.

    Returns
    -------
    list of (tuple of int, ndarray)
        Each distinct row, in order of first occurrence, with the indices of the rows equal to it.
    """
    if len(keys) == 0:
        return []
    distinct, group = group_rows(keys.astype(np.uint32))
    first, indices = group_by_key(group, len(distinct))
    parts = np.split(indices.astype(np.intp), first[1:-1])
    return [(tuple(key), part) for key, part in zip(distinct.tolist(), parts, strict=True)]


def count_masked_variables(mask: Mask, scopes: Indices) -> Array:
    """Count the variables of each scope that are in `mask`.

    Parameters
    ----------
    mask : ndarray of bool, shape (n,)
        A set of variables.
    scopes : ndarray of uint32, shape (m, k)
        Variable indices below n. They are not checked.

    Returns
    -------
    ndarray of uint32, shape (m,)
        ``mask[scopes].sum(axis=1)``, computed without the intermediate array.
    """
    counts = np.zeros(len(scopes), np.uint32)
    flags = freeze(np.ascontiguousarray(mask).view(np.uint8))
    map_slices(lambda rows: _count_masked(flags, scopes[rows], counts[rows]), len(scopes))
    return counts


@kernel
def _count_masked(mask: Array, scopes: Indices, counts: Indices) -> None:
    for k in range(scopes.shape[1]):
        for f in range(len(scopes)):
            counts[f] += mask[scopes[f, k]]


def expand_ranges(starts: Array, counts: Array) -> Array:
    """Return the concatenation of ``range(start, start + count)`` over `starts` and `counts`."""
    ends = np.cumsum(counts, dtype=np.int64)
    indices: Array = np.repeat(starts + counts - ends, counts)
    indices += np.arange(len(indices))
    return indices
