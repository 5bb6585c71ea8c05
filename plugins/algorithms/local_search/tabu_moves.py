"""The moves of tabu search (Glover 1989), on factors of any type.

The label that a variable leaves is tabu for a random number of moves, unless returning to it would
improve on the best energy (aspiration). Each move scans every label of every variable, but
evaluates only the aggregates of variables that the last move or a change of weight has affected.
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Mask, Reals

from .aggregates import Aggregates
from .constraints import adapt_weights
from .neighbourhood import SearchGraph
from .search import BEST, CURRENT
from .state import SearchState, apply_move, draw_uniform, save_if_best, update_move_costs

#: The number of variables between cancellation checks in the scan for the best move.
_SCAN_BLOCK_SIZE = 1024
#: The move costs follow the weight of a constraint once it has changed by this fraction.
_MAX_WEIGHT_DRIFT = 1 / 16


class AggregateCache(NamedTuple):
    """The part of the move costs that comes from the aggregates."""

    #: That part, for each pair.
    costs: Reals
    #: The weight of each aggregate in `costs`; NaN if its statistic has changed since.
    weights: Reals
    #: Whether each variable's `costs` must be computed again.
    is_stale: Mask

    @classmethod
    def create(cls, aggregates: Aggregates | None, state: SearchState) -> AggregateCache:
        """Return a cache in which every aggregate is outdated."""
        weights = np.full(len(aggregates.factors) if aggregates else 0, np.nan)
        return cls(np.zeros(len(state.local_costs)), weights, np.zeros(len(state.labels), bool))


@of.kernel
def apply_best_moves(
    graph: SearchGraph,
    aggregates: Aggregates | None,
    state: SearchState,
    cache: AggregateCache,
    tabu_until: Array,
    tenure: float,
    min_weight: float,
    begin: int,
    end: int,
    token: of.CancellationToken,
) -> None:
    """Make the moves ``range(begin, end)``. A pair is tabu before the move in `tabu_until`."""
    for move in range(begin, end):
        aspiration = state.energies[BEST] - state.energies[CURRENT]
        if aggregates is not None:
            adapt_weights(aggregates, state, min_weight)
            _refresh_move_costs(graph, aggregates, state, cache, token)
            if len(aggregates.hard_factors) or state.violations[CURRENT] != state.violations[BEST]:
                aspiration = -np.inf  # the move costs include weighted violations
        v, pair = _find_best_move(graph, state, tabu_until, move, aspiration, token)
        if v >= 0:
            tabu_until[state.pairs[v]] = move + 2 + int(tenure * draw_uniform(state))
            apply_move(graph, aggregates, state, v, pair, token)
            save_if_best(state)
            if aggregates is not None:
                for slot in aggregates.slots[aggregates.first[v] : aggregates.first[v + 1]]:
                    cache.weights[aggregates.factor[slot]] = np.nan


@of.kernel
def _refresh_move_costs(
    graph: SearchGraph,
    aggregates: Aggregates,
    state: SearchState,
    cache: AggregateCache,
    token: of.CancellationToken,
) -> None:
    """Update `cache` in the scopes of the outdated aggregates, and add it to the local costs."""
    of.check_cancelled(token, len(cache.weights) + len(cache.costs))
    for f in range(len(cache.weights)):
        factor = aggregates.factors[f]
        if not abs(factor.weight - cache.weights[f]) <= _MAX_WEIGHT_DRIFT * abs(factor.weight):
            cache.weights[f] = factor.weight
            for slot in range(factor.begin, factor.end):
                cache.is_stale[aggregates.variable[slot]] = True
    deltas, offsets = state.scratch, graph.space.offsets
    for v in range(len(state.labels)):
        if cache.is_stale[v]:
            cache.is_stale[v] = False
            update_move_costs(graph, aggregates, state, v, token)
            for k in range(offsets[v + 1] - offsets[v]):
                cache.costs[offsets[v] + k] = deltas.cost[k] + deltas.violations[k]
    for pair in range(len(cache.costs)):
        state.move_costs[pair] = state.local_costs[pair] + cache.costs[pair]


@of.kernel
def _find_best_move(
    graph: SearchGraph,
    state: SearchState,
    tabu_until: Array,
    move: int,
    aspiration: float,
    token: of.CancellationToken,
) -> tuple[int, int]:
    """Return the variable and its new pair, with ties broken uniformly; -1 if all are tabu."""
    best_move, min_delta, tie_count, offsets = (-1, -1), np.inf, 0, graph.space.offsets
    for start in range(0, len(state.labels), _SCAN_BLOCK_SIZE):
        stop = min(start + _SCAN_BLOCK_SIZE, len(state.labels))
        of.check_cancelled(token, offsets[stop] - offsets[start])
        for v in range(np.uint64(start), np.uint64(stop)):
            current = np.uint64(state.pairs[v])
            current_cost = state.move_costs[current]
            for pair in range(np.uint64(offsets[v]), np.uint64(offsets[v + np.uint64(1)])):
                delta = state.move_costs[pair] - current_cost
                # Most moves fail this predictable test, so their tabu status is never read.
                if (delta <= min_delta) & (pair != current) and (
                    tabu_until[pair] <= move or delta < aspiration
                ):
                    min_delta, tie_count = delta, tie_count + 1 if delta == min_delta else 1
                    if tie_count == 1 or draw_uniform(state) * tie_count < 1:
                        best_move = int(np.int64(v)), int(np.int64(pair))
    return best_move
