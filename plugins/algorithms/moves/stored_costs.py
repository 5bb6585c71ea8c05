"""The capacities of moves, from edge costs that are stored in tables."""

import itertools

import numpy as np

import oriframe as of
from oriframe.plugin_api import SUM_ERROR, Array, Indices, Network, u32

from ..flow.graph import FlowGraph
from ..flow.precision import select_capacity_dtype
from ..graph.pair_costs import PairCosts, build_pair_costs, get_pair_cost
from .network import FROM_RESIDUALS, Move, MoveState, set_edge, set_excess

#: The start and the stop of a range of indices.
Span = tuple[int, int]
#: The edges or nodes in one task of a thread.
_CHUNK_SIZE = 2**15


class StoredCosts:
    """The finite edge costs of a model whose batches all have a cost layout."""

    def __init__(self, model: of.Model, graph: FlowGraph, state: MoveState) -> None:
        self.pair_costs, self.state = build_pair_costs(model), state
        self.capacity_dtype = select_capacity_dtype(model, graph, self.pair_costs)

    def set_capacities(
        self, network: Network, move: Move, flow_origin: int, nodes: Indices | None, run: of.Run
    ) -> bool:
        """Set the capacities at `nodes`, or all. Return whether any edge is not submodular.

        `nodes` include both ends of every edge that has changed, and need `FROM_RESIDUALS`.
        """
        arguments = network, self.state, self.pair_costs, move
        if nodes is not None:
            return _update_capacities(*arguments, nodes)
        edge_count, node_count = len(network.residual) // 2, len(network.excess)
        if run.threads == 1 or edge_count < 2 * _CHUNK_SIZE:
            return set_capacities(*arguments, flow_origin, (0, edge_count), (0, node_count))

        def set_chunk(edges: Span, nodes: Span, _token: of.CancellationToken) -> bool:
            return set_capacities(*arguments, flow_origin, edges, nodes)

        truncations = run.map_kernel(set_chunk, [(s, (0, 0)) for s in _split_range(edge_count)])
        run.map_kernel(set_chunk, [((0, 0), s) for s in _split_range(node_count)])
        return any(truncations)

    def update_penalty(self) -> bool:
        """Return False: no cost is `inf`, so the capacities hold no penalty."""
        return False

    def try_accept(self, network: Network, proposal: Indices, nodes: Array) -> bool:
        """Return whether to adopt `proposal`, which differs from the labels at `nodes`."""
        return lowers_energy(network, self.state, self.pair_costs, proposal, nodes)


def _split_range(count: int) -> list[Span]:
    return list(itertools.pairwise([*range(0, count, _CHUNK_SIZE), count]))


@of.kernel
def set_capacities(
    network: Network,
    state: MoveState,
    costs: PairCosts,
    move: Move,
    flow_origin: int,
    edges: Span,
    nodes: Span,
) -> bool:
    """Set the capacities of `edges`, and then `nodes`. Return whether any is not submodular."""
    is_truncated = False
    for edge in range(edges[0], edges[1]):
        is_truncated |= _set_stored_edge(network, costs, move, flow_origin, u32(edge))
    for i in range(nodes[0], nodes[1]):
        set_excess(network, state, move, u32(i))
    return is_truncated


@of.kernel
def _update_capacities(
    network: Network, state: MoveState, costs: PairCosts, move: Move, nodes: Indices
) -> bool:
    is_truncated = False
    for i in nodes:
        for k in range(network.offsets[i], network.offsets[i + 1]):
            edge = u32(network.arcs[k] >> 1)
            is_truncated |= _set_stored_edge(network, costs, move, FROM_RESIDUALS, edge)
        set_excess(network, state, move, i)
    return is_truncated


@of.kernel
def _set_stored_edge(
    network: Network, costs: PairCosts, move: Move, flow_origin: int, edge: int
) -> bool:
    i, j = network.tails[u32(2 * edge)], network.tails[u32(2 * edge + 1)]
    corners = (
        get_pair_cost(costs, edge, move.zero[i], move.zero[j]),
        get_pair_cost(costs, edge, move.one[i], move.zero[j]),
        get_pair_cost(costs, edge, move.zero[i], move.one[j]),
        get_pair_cost(costs, edge, move.one[i], move.one[j]),
    )
    return set_edge(network, move, flow_origin, edge, corners)


@of.kernel
def lowers_energy(
    network: Network, state: MoveState, costs: PairCosts, proposal: Indices, nodes: Array
) -> bool:
    """Return whether `proposal`, which differs at `nodes`, gains more than the rounding error."""
    labels, gain, magnitude = state.labels, 0.0, 0.0
    for i in nodes:
        gain += np.float64(state.current_cost[i]) - state.unary[i, proposal[i]]
        magnitude += abs(state.current_cost[i])
        for k in range(network.offsets[i], network.offsets[i + 1]):
            j, edge = network.neighbours[k], u32(network.arcs[k] >> 1)
            if i < j or proposal[j] == labels[j]:  # count each edge once
                tail, head = network.tails[u32(2 * edge)], network.tails[u32(2 * edge + 1)]
                cost = get_pair_cost(costs, edge, labels[tail], labels[head])
                gain += cost - get_pair_cost(costs, edge, proposal[tail], proposal[head])
                magnitude += abs(cost)
    return gain > SUM_ERROR * magnitude


@of.kernel
def propose_single_moves(
    network: Network,
    state: MoveState,
    costs: PairCosts,
    proposal: Indices,
    nodes: Indices,
    labels: Array,
) -> None:
    """Refresh the current costs of `nodes`, and propose each of `labels` that gains on its own."""
    for index in range(len(nodes)):
        i, label = nodes[index], u32(labels[index])
        state.current_cost[i] = state.unary[i, proposal[i]]
        if label == proposal[i]:
            continue
        gain = np.float64(state.current_cost[i]) - state.unary[i, label]
        for k in range(network.offsets[i], network.offsets[i + 1]):
            arc, other = network.arcs[k], proposal[network.neighbours[k]]
            old = (other, proposal[i]) if arc & 1 else (proposal[i], other)
            new = (other, label) if arc & 1 else (label, other)
            gain += get_pair_cost(costs, u32(arc >> 1), old[0], old[1])
            gain -= get_pair_cost(costs, u32(arc >> 1), new[0], new[1])
        if gain > 0:
            proposal[i] = label
