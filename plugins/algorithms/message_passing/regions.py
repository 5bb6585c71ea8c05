"""The region graph of SRMP: dense tables, and the links along which costs move between them.

The regions are the variables, the pairs that factors share, and the factors of order 3 or more. A
factor is a parent of its pairs, and a pair of its two variables. Regions are indexed and stored in
sweep order: by their first variable, then by their last.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import (
    RANDOM_ACCESS_WORK,
    Array,
    Indices,
    Reals,
    freeze,
    group_by_key,
    group_rows,
)

from ..chunks import iter_chunks
from ..graph.factor_graph import FlatFactors, get_entry_cost, get_orders
from ..graph.flat_tables import advance_entry, create_zero_tables, select_slots

#: Bits of `link.access`: a forward sweep accesses the parent before, or after, the child.
EARLIER, LATER = 1, 2
#: The links that are built between two checks for cancellation.
_LINKS_PER_CHUNK = 2**19
_LINK_DTYPE = np.dtype([(name, np.uint32) for name in ("table", "start", "length", "access")])


class RegionGraph(NamedTuple):
    """Region r has `links[first_link[r] : first_link[r + 1]]` to its parents.

    Across a link, entry b of the region corresponds to the pool indices
    `link.table + entries[link.start + b * link.length + k]` for `k < link.length`.
    """

    #: Consecutive tables in C order, with weight 1.
    factors: FlatFactors
    #: The entry count of each table.
    sizes: Indices
    first_link: Indices
    links: Array
    entries: Indices


def build_region_graph(
    factors: FlatFactors, n_labels: Array, rank: Array, run: of.Run
) -> tuple[RegionGraph, Reals]:
    """Return the regions of `factors`, and the minimum that was subtracted from each factor.

    `rank` is the position of each variable in a sweep.
    """
    orders = get_orders(factors)
    slot_factors = np.repeat(np.arange(len(orders)), orders)
    left, right, pair_indices, pairs = _find_shared_pairs(factors, slot_factors, rank, run)
    run.require_time()
    # Until they are sorted, the regions are the variables, the pairs, then the larger factors.
    pair_start, pair_end = len(n_labels), len(n_labels) + len(pairs)
    higher_order = np.flatnonzero(orders > 2)
    factor_regions = np.empty(len(orders), np.int64)
    factor_regions[orders == 1] = factors.variable[factors.start[:-1][orders == 1]]
    factor_regions[slot_factors[left]] = pair_start + pair_indices
    factor_regions[higher_order] = pair_end + np.arange(len(higher_order))
    slots, starts = select_slots(factors, higher_order)
    variables = [np.arange(pair_start, dtype=np.uint32), pairs.ravel(), factors.variable[slots]]
    pair_slots_end = pair_start + pairs.size
    scope_starts = [variables[0], np.arange(pair_start, pair_slots_end, 2), pair_slots_end + starts]
    scopes = factors._replace(
        start=np.concatenate(scope_starts), variable=np.concatenate(variables)
    )
    sweep_order, sorted_indices = _sort_regions(scopes, rank, run)

    tables, sizes = create_zero_tables(scopes, sweep_order, n_labels, run)
    run.require_time()
    factor_regions = sorted_indices[factor_regions]
    strides, minima = np.empty_like(factors.stride), np.empty(len(orders))
    digits, token = np.zeros(orders.max(), np.int64), run.create_token()
    _add_factors(factors, factor_regions, n_labels, tables, strides, minima, digits, token)

    run.require_time()
    pair_regions, columns = sorted_indices[pair_start:pair_end], n_labels[pairs[:, 1]]
    has_parent = orders[slot_factors[left]] > 2
    left, right, children = left[has_parent], right[has_parent], pair_indices[has_parent]
    # A variable that is in none of its factor's pair regions is linked to the factor directly.
    is_direct = orders[slot_factors] > 2
    is_direct[left] = is_direct[right] = False
    direct = np.flatnonzero(is_direct)
    run.require_time()
    parents = factor_regions[slot_factors[left]], factor_regions[slot_factors[direct]]
    link_groups: list[tuple[Array | int, ...]] = [
        (parents[0], pair_regions[children], strides[left], strides[right], columns[children]),
        (parents[1], sorted_indices[factors.variable[direct]], strides[direct], 1, 1),
        (pair_regions, sorted_indices[pairs[:, 0]], columns, 1, 1),
        (pair_regions, sorted_indices[pairs[:, 1]], 1, 1, 1),
    ]
    link_columns = [np.broadcast_arrays(*group) for group in link_groups]
    return _link_regions(tables, sizes, zip(*link_columns, strict=True), run), minima


def _find_shared_pairs(
    factors: FlatFactors, slot_factors: Array, rank: Array, run: of.Run
) -> tuple[Array, Array, Array, Array]:
    """Return the two slots and the pair index of each use of a pair region, and the pairs."""
    orders = get_orders(factors)
    slot_pairs = [np.empty((2, 0), np.int64)]
    for order in np.flatnonzero(np.bincount(orders)).tolist():
        run.require_time()
        axes = np.array(np.triu_indices(order, 1))
        slot_pairs.append(
            (factors.start[:-1][orders == order, None] + axes[:, None]).reshape(2, -1)
        )
    run.require_time()
    left, right = np.concatenate(slot_pairs, axis=1)
    is_reversed = rank[factors.variable[left]] > rank[factors.variable[right]]
    left, right = np.where(is_reversed, right, left), np.where(is_reversed, left, right)
    run.require_time()
    variable_pairs = np.column_stack([factors.variable[left], factors.variable[right]])
    run.require_time()
    pairs, indices = group_rows(variable_pairs)
    run.require_time()
    is_region = np.bincount(indices, minlength=len(pairs)) > 1
    is_region[indices[orders[slot_factors[left]] <= 3]] = True  # tightening may add a cycle here
    run.require_time()
    is_used = is_region[indices]
    region_indices = (np.cumsum(is_region) - 1)[indices[is_used]]
    return left[is_used], right[is_used], region_indices, pairs.compress(is_region, axis=0)


def _sort_regions(scopes: FlatFactors, rank: Array, run: of.Run) -> tuple[Array, Array]:
    """Return the sweep order, by a radix sort on the last and first ranks, and its inverse."""
    ranks, order = rank[scopes.variable], np.arange(len(scopes.start) - 1)
    for extremum in np.maximum, np.minimum:
        run.require_time()
        keys = extremum.reduceat(ranks, scopes.start[:-1])[order]
        run.require_time()
        order = order[group_by_key(keys, len(rank))[1]]
    run.require_time()
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order))
    return order, inverse


def _link_regions(
    tables: FlatFactors, sizes: Indices, columns: Iterable[tuple[Array, ...]], run: of.Run
) -> RegionGraph:
    """Build the graph from five `columns`, each given in parts.

    They are each link's parent, its child, the strides of the child's rows and columns in the
    parent, and the child's column count. A variable is a table with one column.
    """
    fields = []
    for parts in columns:
        run.require_time()
        fields.append(np.concatenate(parts, dtype=np.uint32, casting="unsafe"))
    entry_count = int(sizes.take(fields[0]).sum())
    limits.check_limit(entry_count, 4 * limits.TABLE_ENTRIES, "linked table entries")
    run.require_time()
    first_link, by_child = group_by_key(fields[1], len(sizes))
    run.require_time()
    # A region's table is accessed at its own visit, if it has parents, and at its children's.
    indices, is_visited = np.arange(len(sizes), dtype=np.uint32), np.diff(first_link) > 0
    first_access, last_access = np.where(is_visited, indices, len(sizes)), indices * is_visited
    for extremum, access in (np.minimum, first_access), (np.maximum, last_access):
        run.require_time()
        extremum.at(access, fields[0], fields[1])

    links, entries = np.empty(len(by_child), _LINK_DTYPE), [np.empty(0, np.uint32)]
    for rows in iter_chunks(len(links), run, _LINKS_PER_CHUNK):
        chunk = links[rows]
        parents, children, *axes = (f.take(by_child[rows]) for f in fields)
        # Links of the same shape share their list of entries.
        shapes, groups = group_rows(np.stack([sizes[parents], sizes[children], *axes], axis=1))
        starts = np.cumulative_sum(shapes[:, 0], dtype=np.int64, include_initial=True)
        chunk["table"] = tables.offset[parents]
        chunk["start"] = sum(map(len, entries)) + starts[groups]
        chunk["length"] = (shapes[:, 0] // shapes[:, 1])[groups]
        is_earlier, is_later = first_access[parents] < children, last_access[parents] > children
        chunk["access"] = EARLIER * is_earlier + LATER * is_later
        entries.append(np.empty(starts[-1], np.uint32))
        _fill_entries(freeze(shapes), np.empty(shapes[:, 1].max(), np.uint32), entries[-1])
    return RegionGraph(tables, sizes, first_link.astype(np.uint32), links, np.concatenate(entries))


@of.kernel
def _add_factors(
    factors: FlatFactors,
    factor_regions: Array,
    n_labels: Array,
    tables: FlatFactors,
    strides: Array,
    minima: Reals,
    digits: Array,
    token: of.CancellationToken,
) -> None:
    """Add each factor, minus its minimum, to its region; `strides` receives its strides there."""
    for f in range(len(factor_regions)):
        region, start = factor_regions[f], factors.start[f]
        order = factors.start[f + 1] - start
        for slot in range(start, start + order):
            for region_slot in range(tables.start[region], tables.start[region + 1]):
                if tables.variable[region_slot] == factors.variable[slot]:
                    strides[slot] = tables.stride[region_slot]
        entry, minimum = factors.offset[f], np.inf
        while entry >= 0:
            minimum = min(minimum, get_entry_cost(factors, f, entry))
            entry = advance_entry(factors, f, n_labels, digits, entry)
        entry, minima[f] = factors.offset[f], minimum
        minimum = minimum if minimum < np.inf else 0.0
        while entry >= 0:
            of.check_cancelled(token, 2 * RANDOM_ACCESS_WORK * (order + 1))
            index = tables.offset[region]
            for axis in range(order):
                index += strides[np.uint64(start + axis)] * digits[np.uint64(axis)]
            tables.pool[np.uint64(index)] += get_entry_cost(factors, f, entry) - minimum
            entry = advance_entry(factors, f, n_labels, digits, entry)


@of.kernel
def _fill_entries(shapes: Indices, cursors: Indices, entries: Indices) -> None:
    """For each shape of link, list the parent's entries, grouped by the child's entry."""
    start = 0
    for i in range(len(shapes)):
        parent_size, child_size = np.int64(shapes[i, 0]), np.int64(shapes[i, 1])
        row_stride, column_stride, column_count = shapes[i, 2], shapes[i, 3], shapes[i, 4]
        for b in range(child_size):
            cursors[b] = b * (parent_size // child_size)
        for entry in range(parent_size):
            row = entry // row_stride % (child_size // column_count)
            b = row * column_count + entry // column_stride % column_count
            entries[start + cursors[b]] = entry
            cursors[b] += 1
        start += int(parent_size)
