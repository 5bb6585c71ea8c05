"""The capacities of moves, from edge costs that `Factors.gather_costs` computes on demand.

A move needs four costs per edge. That of the current labels is cached, and a variable that cannot
take one of its two labels needs only the other, so no forbidden label is ever evaluated.

The range of the costs is unknown in advance. The penalty that stands for `inf` in the capacities
therefore follows the largest finite cost so far, and a move is accepted by its true costs.
"""

import functools

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    SUM_ERROR,
    Array,
    Indices,
    Network,
    Reals,
    get_chunk_size,
    select_penalty,
    u32,
)

from ..chunks import iter_chunks
from ..flow.graph import FlowGraph
from ..flow.precision import compute_finite_magnitude
from ..graph.edge_evaluator import EdgeEvaluator
from .network import Move, MoveState, find_incident_edges, set_edge, set_excess

#: In place of the index of an evaluated cost: the cached cost of the current labels.
_CURRENT = -1


class GatheredCosts:
    """The edge costs of any pairwise model, with the methods of `StoredCosts`."""

    capacity_dtype = np.float64

    def __init__(self, model: of.Model, graph: FlowGraph, state: MoveState) -> None:
        self._state, self._edges = state, graph.edges
        self._evaluator = EdgeEvaluator(model.canonical.interactions)
        self._chunk_size = get_chunk_size(len(graph.edges))
        self._penalty, self._max_cost, self._has_inf = 0.0, 0.0, False
        self._current_costs = self._evaluate_labelling(np.arange(len(graph.edges)), state.labels)

    def set_capacities(
        self, network: Network, move: Move, flow_origin: int, nodes: Indices | None, run: of.Run
    ) -> bool:
        if nodes is None:
            edges, nodes = np.arange(len(self._edges)), np.arange(len(move.one), dtype=np.uint32)
        else:
            edges = find_incident_edges(network, nodes)
        is_truncated = False
        for chunk in iter_chunks(len(edges), run, self._chunk_size):
            sources = np.empty((len(edges[chunk]), 4), np.int32)
            rows, labels = np.empty(sources.size, np.int64), np.empty((sources.size, 2), np.int64)
            count = _list_corners(network, self._state, move, edges[chunk], sources, rows, labels)
            costs = self._evaluate_edges(rows[:count], labels[:count])
            is_truncated |= _set_edges(
                network,
                move,
                flow_origin,
                edges[chunk],
                sources,
                costs,
                self._current_costs,
                self._penalty,
            )
        _set_excesses(network, self._state, move, nodes)
        return is_truncated

    def update_penalty(self) -> bool:
        """Raise the penalty above the range of the energy if it is in use, and say if it rose."""
        if not self._has_inf:
            return False
        magnitude = len(self._edges) * self._max_cost + self._unary_magnitude
        previous = self._penalty
        self._penalty = max(previous, select_penalty(magnitude))
        return self._penalty > previous

    def try_accept(self, network: Network, proposal: Indices, nodes: Array) -> bool:
        """Cache the costs of `proposal` if it has fewer that are `inf`, or else a lower sum."""
        state, edges = self._state, find_incident_edges(network, nodes.astype(np.uint32))
        new_costs = self._evaluate_labelling(edges, proposal)
        old = np.concatenate([self._current_costs[edges], state.current_cost[nodes]])
        new = np.concatenate([new_costs, state.unary[nodes, proposal[nodes]]])
        old, new = old[old < np.inf], new[new < np.inf]
        is_lower = (len(new), old.sum() - new.sum()) > (len(old), SUM_ERROR * np.abs(old).sum())
        if is_lower:
            self._current_costs[edges] = new_costs
        return is_lower

    @functools.cached_property
    def _unary_magnitude(self) -> float:
        return len(self._state.unary) * compute_finite_magnitude(self._state.unary)

    def _evaluate_labelling(self, edges: Array, labels: Indices) -> Reals:
        chunks = np.array_split(edges, len(edges) // self._chunk_size + 1)
        return np.concatenate(
            [self._evaluate_edges(c, labels.take(self._edges.take(c, axis=0))) for c in chunks]
        )

    def _evaluate_edges(self, edges: Array, labels: Array) -> Reals:
        costs = self._evaluator.evaluate(edges, labels)
        self._has_inf |= bool(costs.max(initial=0) == np.inf)
        self._max_cost = max(self._max_cost, compute_finite_magnitude(costs))
        return costs


@of.kernel
def _list_corners(
    network: Network,
    state: MoveState,
    move: Move,
    edges: Array,
    sources: Array,
    rows: Array,
    labels: Array,
) -> int:
    """Write the tuples to evaluate to `rows` and `labels`, and return their count.

    `sources[k]` receives the indices of the tuples that give A, P, Q and D of `edges[k]`.
    """
    count = 0
    for k in range(len(edges)):
        i, j = network.tails[u32(2 * edges[k])], network.tails[u32(2 * edges[k] + 1)]
        i_zero, i_one = _get_allowed_choices(state, move, i)
        j_zero, j_one = _get_allowed_choices(state, move, j)
        for corner in range(4):
            a, b = i_one if corner & 1 else i_zero, j_one if corner & 2 else j_zero
            first_equal = corner & ((i_zero != i_one) + 2 * (j_zero != j_one))
            if first_equal != corner:
                sources[k, corner] = sources[k, first_equal]
            elif a == state.labels[i] and b == state.labels[j]:
                sources[k, corner] = _CURRENT
            else:
                sources[k, corner] = count
                rows[count], labels[count, 0], labels[count, 1] = edges[k], a, b
                count += 1
    return count


@of.kernel
def _get_allowed_choices(state: MoveState, move: Move, i: int) -> tuple[int, int]:
    """Return the two labels of variable i, with the current label in place of a forbidden one."""
    zero, one, current = move.zero[i], move.one[i], state.labels[i]
    return (
        zero if zero == current or state.unary[i, zero] < np.inf else current,
        one if state.unary[i, one] < np.inf else current,
    )


@of.kernel
def _set_edges(
    network: Network,
    move: Move,
    flow_origin: int,
    edges: Array,
    sources: Array,
    costs: Reals,
    current_costs: Reals,
    penalty: float,
) -> bool:
    is_truncated = False
    for k in range(len(edges)):
        current = current_costs[edges[k]]
        corners = (
            _get_corner_cost(sources[k, 0], costs, current, penalty),
            _get_corner_cost(sources[k, 1], costs, current, penalty),
            _get_corner_cost(sources[k, 2], costs, current, penalty),
            _get_corner_cost(sources[k, 3], costs, current, penalty),
        )
        is_truncated |= set_edge(network, move, flow_origin, u32(edges[k]), corners)
    return is_truncated


@of.kernel
def _get_corner_cost(source: int, costs: Reals, current_cost: float, penalty: float) -> float:
    cost = current_cost if source == _CURRENT else costs[u32(source)]
    return cost if cost < np.inf else penalty


@of.kernel
def _set_excesses(network: Network, state: MoveState, move: Move, nodes: Indices) -> None:
    for i in nodes:
        set_excess(network, state, move, i)
