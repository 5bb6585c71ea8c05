"""Operations on `FlatFactors`: selecting and appending factors, and dense tables over scopes."""

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import Array, Indices, Reals, expand_ranges

from .factor_graph import FlatFactors
from .flat_unary import compute_label_starts


def select_slots(factors: FlatFactors, rows: Array) -> tuple[Array, Array]:
    """Return the concatenated slots of the factors `rows`, and the start of each factor's."""
    starts = factors.start[rows]
    orders = factors.start[rows + 1] - starts
    return expand_ranges(starts, orders), np.cumulative_sum(orders, include_initial=True)


def select_factors(factors: FlatFactors, rows: Array) -> FlatFactors:
    """Return the factors `rows`, which share the pool."""
    slots, starts = select_slots(factors, rows)
    scopes = factors.variable[slots], factors.stride[slots]
    return FlatFactors(starts, *scopes, factors.weight[rows], factors.offset[rows], factors.pool)


def append_unaries(factors: FlatFactors, n_labels: Array, unary: Reals) -> FlatFactors:
    """Append a factor for each variable, with the costs from `flatten_unary`."""
    scopes = np.arange(len(n_labels))[:, None]
    return _append_factors(factors, scopes, 1, compute_label_starts(n_labels)[:-1], unary)


def append_zero_tables(factors: FlatFactors, scopes: Array) -> FlatFactors:
    """Append factors on `scopes` whose costs are all 0."""
    return _append_factors(factors, scopes, 0, np.zeros(len(scopes), np.int64), np.zeros(1))


def _append_factors(
    factors: FlatFactors, scopes: Array, stride: int, offsets: Array, costs: Reals
) -> FlatFactors:
    appended: tuple[Array, ...] = (
        factors.start[-1] + scopes.shape[1] * np.arange(1, len(scopes) + 1),
        scopes.reshape(-1).astype(np.uint32),
        np.full(scopes.size, stride),
        np.ones(len(scopes)),
        len(factors.pool) + offsets,
        costs,
    )
    return FlatFactors._make(map(np.concatenate, zip(factors, appended, strict=True)))


def create_zero_tables(
    factors: FlatFactors, rows: Array, n_labels: Array, run: of.Run
) -> tuple[FlatFactors, Indices]:
    """Return consecutive all-zero C-order tables on the scopes of `rows`, and their sizes."""
    run.require_time()
    slots, starts = select_slots(factors, rows)
    run.require_time()
    variables = factors.variable[slots]
    sizes = np.multiply.reduceat(n_labels[variables], starts[:-1], dtype=np.float64)
    limits.check_limit(entry_count := float(sizes.sum()), limits.TABLE_ENTRIES, "table entries")
    run.require_time()
    offsets, pool = (np.cumsum(sizes) - sizes).astype(np.int64), np.zeros(int(entry_count))
    tables = FlatFactors(starts, variables, np.empty_like(slots), np.ones(len(rows)), offsets, pool)
    _fill_strides(tables, n_labels)
    return tables, sizes.astype(np.uint32)


@of.kernel
def _fill_strides(factors: FlatFactors, n_labels: Array) -> None:
    for f in range(len(factors.offset)):
        set_strides(factors, f, n_labels)


@of.kernel
def set_strides(factors: FlatFactors, f: int, n_labels: Array) -> int:
    """Give factor f the strides of a C-order table, and return the size of that table."""
    size = 1
    for slot in range(factors.start[f + 1] - 1, factors.start[f] - 1, -1):
        factors.stride[slot] = size
        size *= n_labels[factors.variable[slot]]
    return size


@of.kernel
def advance_entry(factors: FlatFactors, f: int, n_labels: Array, digits: Array, entry: int) -> int:
    """Increment `digits`, the labels of factor f's scope, as a mixed-radix counter.

    Return the pool index after `entry`. After the last entry, return -1 with `digits` all zero.
    """
    start = factors.start[f]
    for slot in range(factors.start[f + 1] - 1, start - 1, -1):
        axis, stride = np.uint64(slot - start), factors.stride[np.uint64(slot)]
        if digits[axis] + 1 < n_labels[factors.variable[np.uint64(slot)]]:
            digits[axis] += 1
            return int(entry + stride)
        entry -= stride * digits[axis]
        digits[axis] = 0
    return -1
