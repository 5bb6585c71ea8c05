"""Table operations on flat factors, shared by buckets, mini-buckets and AND/OR search."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Reals

from ..graph.factor_graph import FlatFactors, compute_entry_index, find_stride, get_entry_cost
from ..graph.flat_tables import set_strides

#: The float64 table entries in one megabyte.
ENTRIES_PER_MEGABYTE = 2**17


def extend_array(array: Array, extra_count: int) -> Array:
    """Return a copy of `array` followed by `extra_count` uninitialised elements."""
    extended = np.empty(len(array) + extra_count, array.dtype)
    extended[: len(array)] = array
    return extended


@of.kernel
def sort_scope(factors: FlatFactors, f: int, keys: Array, n_labels: Array) -> int:
    """Sort the scope of message `f` by `keys`, set row-major strides, and return the table size."""
    scope = factors.variable[factors.start[f] : factors.start[f + 1]]
    for k in range(1, len(scope)):
        j = k
        while j and keys[scope[j - 1]] > keys[scope[j]]:
            scope[j - 1], scope[j], j = scope[j], scope[j - 1], j - 1
    return set_strides(factors, f, n_labels)


@of.kernel
def find_bucket(scope: Indices, rank: Array) -> int:
    """Return the variable of a non-empty `scope` that is eliminated first."""
    first: int = scope[0]
    for v in scope:
        first = v if rank[v] < rank[first] else first
    return first


@of.kernel
def find_argmin(costs: Reals) -> int:
    """Return the first index of the minimum of `costs`."""
    best = 0
    for k in range(1, len(costs)):
        best = k if costs[k] < costs[best] else best
    return best


@of.kernel
def increment_labels(n_labels: Array, variables: Indices, labels: Indices) -> bool:
    """Advance a mixed-radix counter, last variable fastest; False once it wraps to all zeros."""
    for k in range(len(variables) - 1, -1, -1):
        labels[variables[k]] += 1
        if labels[variables[k]] < n_labels[variables[k]]:
            return True
        labels[variables[k]] = 0
    return False


@of.kernel
def add_label_costs(factors: FlatFactors, f: int, labels: Indices, v: int, out: Reals) -> None:
    """Add to `out[l]` the cost of `f` under `labels` with `v` at l. Needs `labels[v]` = 0."""
    entry, stride = compute_entry_index(factors, f, labels), find_stride(factors, f, v)
    for label in range(len(out)):
        out[label] += get_entry_cost(factors, f, entry + label * stride)


@of.kernel
def add_table_costs(
    factors: FlatFactors,
    f: int,
    entry: int,
    v: int,
    variables: Indices,
    n_labels: Array,
    offsets: Array,
    out: Reals,
) -> None:
    """Add factor `f` to `out`, a row-major table over `v` and then `variables`.

    `entry` is the index in the pool that `f` reads with all of those at label 0. `offsets` is
    uint64 scratch space with an element per labelling of `variables`.
    """
    size = _compute_offsets(factors, f, variables, n_labels, offsets)
    weight, stride = factors.weight[f], find_stride(factors, f, v)
    for label in range(n_labels[v]):
        row, base = out[label * size : (label + 1) * size], np.uint64(entry + label * stride)
        for j in range(len(row)):
            row[j] += weight * factors.pool[base + offsets[j]]


@of.kernel
def _compute_offsets(
    factors: FlatFactors, f: int, variables: Indices, n_labels: Array, offsets: Array
) -> int:
    """Write each labelling's offset in the table of `f`, modulo 2**64; return their count."""
    offsets[0], size = 0, 1
    for k in range(len(variables) - 1, -1, -1):
        stride = find_stride(factors, f, variables[k])
        for label in range(1, n_labels[variables[k]]):
            shifted = offsets[label * size : (label + 1) * size]
            for j in range(len(shifted)):
                shifted[j] = offsets[j] + np.uint64(label * stride)
        size *= n_labels[variables[k]]
    return size
