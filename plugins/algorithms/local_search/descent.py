"""Coordinate descent, or iterated conditional modes (Besag 1986).

Labels are ranked by how much they violate hard constraints, and then by their finite cost, so the
descent also makes progress from a forbidden labelling.
"""

import contextlib

import numpy as np

import oriframe as of
from oriframe.plugin_api import EPSILON, RANDOM_ACCESS_WORK, Array, Indices, Mask

from ..graph.factor_graph import (
    compute_entry_index,
    get_entry_cost,
    get_scope_size,
    is_clause,
)
from .aggregates import Aggregates, Deltas, compute_deltas, update_statistics
from .neighbourhood import (
    Neighbourhood,
    SearchGraph,
    classify_batches,
    tabulate_small_factors,
)


def run_coordinate_descent(model: of.Model, start: Indices, run: of.Run) -> Indices:
    """Give each variable in turn its best label, until none changes.

    Parameters
    ----------
    model : Model
        A model with factors of any type.
    start : ndarray
        The initial labels. They are not modified.
    run : Run
        If it expires, the current labels are returned.

    Returns
    -------
    ndarray of uint32
        A local minimum that is no worse than `start`.
    """
    labels = start.astype(np.uint32)
    with contextlib.suppress(of.OutOfTimeError):
        run.require_time()
        model = tabulate_small_factors(model)
        descend_in_place(Neighbourhood.build(model, classify_batches(model), run), labels, run)
    return labels


def descend_in_place(neighbourhood: Neighbourhood, labels: Indices, run: of.Run) -> None:
    """Move `labels` to a local minimum. They stay valid if `run` expires."""
    graph, aggregates, black_boxes = neighbourhood
    pairs = neighbourhood.assign_labels(labels, run)
    if aggregates:
        factors, rows = aggregates.factors, aggregates.hard_factors
        factors["weight"][rows] = factors["unit"][rows]
    # The position in the order, the number of moves, and that number at the last of each aggregate
    # and at the last visit of each variable.
    clocks = (
        np.zeros(2, np.int64),
        np.zeros(len(aggregates.factors) if aggregates else 0, np.int64),
        np.zeros(len(labels) if aggregates else 0, np.int64),
    )
    deltas, is_stale = neighbourhood.create_deltas(), np.ones(len(labels), bool)
    entries, token = np.empty(len(graph.factors.weight), np.int64), run.create_token()
    _compute_entries(graph, labels, entries, token)
    arguments = graph, aggregates, labels, pairs, entries, is_stale, *clocks, deltas, token
    while not _update_labels(*arguments):
        assert black_boxes
        black_boxes.refresh_level(clocks[0][0], labels, run)


@of.kernel
def _compute_entries(
    graph: SearchGraph, labels: Indices, entries: Array, token: of.CancellationToken
) -> None:
    for f in range(len(entries)):
        of.check_cancelled(token, 2 * get_scope_size(graph.factors, f))
        entries[f] = compute_entry_index(graph.factors, f, labels)


@of.kernel
def _shift_entries(graph: SearchGraph, entries: Array, v: int, step: int, is_stale: Mask) -> int:
    """Follow a change of v's label by `step`; mark and count the variables that it affects."""
    (_, factors, links), count = graph, 0
    for link in range(np.uint64(links.first[v]), np.uint64(links.first[v + 1])):
        f, shift = links.factor[link], step * links.stride[link]
        entries[f] += shift
        if is_clause(factors, f):
            # With two true literals besides v's, a clause costs nothing after any move.
            entry = entries[f] - min(shift, 0)
            if factors.pool[entry] == factors.pool[min(entry + 1, len(factors.pool) - 1)] == 0:
                continue
        for slot in range(np.uint64(factors.start[f]), np.uint64(factors.start[f + 1])):
            is_stale[factors.variable[slot]] = True
        count += get_scope_size(factors, f)
    return count


@of.kernel
def _update_labels(
    graph: SearchGraph,
    aggregates: Aggregates | None,
    labels: Indices,
    pairs: Array,
    entries: Array,
    is_stale: Mask,
    cursor: Array,
    changed_at: Array,
    visited_at: Array,
    deltas: Deltas,
    token: of.CancellationToken,
) -> bool:
    """Visit the variables cyclically until none is stale; return False at an outdated one."""
    position, skipped_count = cursor[0], 0
    while skipped_count < len(labels):
        skipped_count, v = skipped_count + 1, position
        if aggregates is not None:
            v = int(np.int64(aggregates.order[position]))
            if aggregates.is_outdated[v]:
                cursor[0] = position
                return False
            slots = aggregates.slots[aggregates.first[v] : aggregates.first[v + 1]]
            of.check_cancelled(token, len(slots))
            for slot in slots:
                is_stale[v] |= changed_at[aggregates.factor[slot]] > visited_at[v]
        if is_stale[v]:
            best = _find_best_pair(graph, aggregates, entries, deltas, v, pairs[v], token)
            of.check_cancelled(token, skipped_count)
            if best != pairs[v]:
                if aggregates is not None:
                    update_statistics(aggregates, graph.space, v, pairs[v], best)
                    cursor[1] += 1
                    for slot in slots:
                        changed_at[aggregates.factor[slot]] = cursor[1]
                step = np.int64(graph.space.labels[best]) - labels[v]
                pairs[v], labels[v] = best, graph.space.labels[best]
                of.check_cancelled(token, _shift_entries(graph, entries, v, step, is_stale))
            if aggregates is not None:
                visited_at[v] = cursor[1]
            is_stale[v], skipped_count = False, 0
        position = position + 1 if position + 1 < len(labels) else 0
    return True


@of.kernel
def _find_best_pair(
    graph: SearchGraph,
    aggregates: Aggregates | None,
    entries: Array,
    deltas: Deltas,
    v: int,
    pair: int,
    token: of.CancellationToken,
) -> int:
    (space, factors, links), (violations, cost, magnitude) = graph, deltas
    begin, end = space.offsets[v], space.offsets[v + 1]
    candidates, term_count = space.labels[begin:end], links.first[v + 1] - links.first[v] + 1
    of.check_cancelled(token, len(candidates))
    if aggregates is not None:
        compute_deltas(aggregates, space, v, pair, 1.0, deltas, token)
        term_count += 4 * (aggregates.first[v + 1] - aggregates.first[v])
    for k in range(np.uint64(len(candidates))):
        if aggregates is None:
            violations[k] = cost[k] = magnitude[k] = 0
        _add_delta(deltas, k, space.costs[pair], space.costs[np.uint64(begin) + k])
    for link in range(np.uint64(links.first[v]), np.uint64(links.first[v + 1])):
        f, stride = links.factor[link], links.stride[link]
        of.check_cancelled(token, len(candidates) + RANDOM_ACCESS_WORK)
        old_cost = get_entry_cost(factors, f, entries[f])
        entry = entries[f] - space.labels[pair] * stride
        for k in range(np.uint64(len(candidates))):
            new_cost = get_entry_cost(factors, f, entry + candidates[k] * stride)
            _add_delta(deltas, k, old_cost, new_cost)
    # A gain within the rounding error does not count, or the descent could cycle.
    error, best = term_count * EPSILON, pair - begin
    for index in range(len(candidates)):
        worst_case = violations[index], cost[index] + error * magnitude[index]
        best = index if worst_case < (violations[best], cost[best]) else best
    return int(begin + best)


@of.kernel
def _add_delta(deltas: Deltas, k: int, old_cost: float, new_cost: float) -> None:
    delta = new_cost - old_cost
    if not abs(delta) < np.inf:
        deltas.violations[k] += int(new_cost == np.inf) - int(old_cost == np.inf)
        delta = (new_cost if new_cost < np.inf else 0) - (old_cost if old_cost < np.inf else 0)
    deltas.cost[k] += delta
    deltas.magnitude[k] += abs(delta)
