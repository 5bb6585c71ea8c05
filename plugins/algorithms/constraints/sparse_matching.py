"""The cheapest full matching of a sparse bipartite graph, by shortest augmenting paths.

Each row is added by one run of Dijkstra's algorithm on reduced costs, so the time is bounded
independently of the costs. That of SciPy's sparse solver grows with the ratio of their magnitudes.
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import RANDOM_ACCESS_WORK, Array, Reals

from ..priority_queue import ROOT, PriorityQueue, create_priority_queue, set_key
from ..records import define_record

#: `owner` is the matched row, or -1. `price` is added to the costs of the column, and is 0 until it
#: is matched. The shortest path to it has the length `distance`, and ends with `last_edge`.
_COLUMN = define_record("owner last_edge", "price distance")


class _Graph(NamedTuple):
    """Row r has the edges from `first_edge[r]` to `first_edge[r + 1]`."""

    first_edge: Array
    rows: Array
    columns: Array
    costs: Reals


class _State(NamedTuple):
    #: The matched edge of each row, or -1.
    matched_edges: Array
    columns: Array
    #: The columns to which the current search has found a path.
    reached: Array
    #: The matched ones whose distance is final, in order. Ties are thus searched breadth first.
    settled: Array
    #: The other matched ones, by distance.
    queue: PriorityQueue


def match_sparse_rows(rows: Array, columns: Array, costs: Reals, run: of.Run) -> Array | None:
    """Return the column of each row, or None if no matching covers the rows.

    `rows` is ascending, `costs` is finite, and there are at least as many columns as rows.
    """
    row_count, column_count = rows[-1] + 1, columns.max() + 1
    graph = _Graph(rows.searchsorted(np.arange(row_count + 1)), rows, columns, costs)
    records = np.zeros(column_count, _COLUMN)
    records["owner"], records["distance"] = -1, np.inf
    reached, settled = np.empty((2, column_count), np.int64)
    queue = create_priority_queue(column_count)
    state = _State(np.full(row_count, -1), records, reached, settled, queue)
    return columns[state.matched_edges] if _add_rows(graph, state, run.create_token()) else None


@of.kernel
def _add_rows(graph: _Graph, state: _State, token: of.CancellationToken) -> bool:
    """Match each row in turn. Return False if one has no augmenting path."""
    for row in range(len(state.matched_edges)):
        end, reached_count = _find_shortest_path(graph, state, row, token)
        if end < 0:
            return False
        length = state.columns[end].distance
        for index in state.reached[:reached_count]:
            column = state.columns[index]
            column.price += max(length - column.distance, 0.0)
            column.distance = np.inf
            set_key(state.queue, index, np.inf)
        while end >= 0:
            edge = state.columns[end].last_edge
            owner = state.columns[end].owner = graph.rows[edge]
            old_edge, state.matched_edges[owner] = state.matched_edges[owner], edge
            end = graph.columns[old_edge] if old_edge >= 0 else -1
    return True


@of.kernel
def _find_shortest_path(
    graph: _Graph, state: _State, row: int, token: of.CancellationToken
) -> tuple[int, int]:
    """Return the unmatched column nearest to `row`, or -1, and the number of reached columns."""
    end, length, radius, offset = -1, np.inf, -np.inf, 0.0
    reached_count = head = tail = 0
    while True:
        first, stop = graph.first_edge[row], graph.first_edge[row + 1]
        of.check_cancelled(token, RANDOM_ACCESS_WORK * (stop - first))
        for edge in range(first, stop):
            index = graph.columns[edge]
            column = state.columns[index]
            # Rounding must not shorten the path to a settled column.
            distance = max(offset + (graph.costs[edge] + column.price), radius)
            if distance < min(column.distance, length):
                if column.distance == np.inf:
                    state.reached[reached_count] = index
                    reached_count += 1
                column.distance, column.last_edge = distance, edge
                if column.owner < 0:
                    end, length = index, distance
                else:
                    set_key(state.queue, index, distance if distance > radius else np.inf)
                    state.settled[tail] = index
                    tail += distance == radius
        if head == tail and state.queue.key[ROOT] < length:
            radius, state.settled[tail] = state.queue.key[ROOT], state.queue.item[ROOT]
            set_key(state.queue, state.settled[tail], np.inf)
            tail += 1
        if head == tail or length <= radius:
            return end, reached_count
        column = state.columns[state.settled[head]]
        row, head = column.owner, head + 1
        offset = radius - (graph.costs[state.matched_edges[row]] + column.price)
