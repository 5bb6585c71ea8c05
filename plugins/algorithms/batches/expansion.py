"""Minimum cuts and alpha-expansion for all the items of a batch, in one kernel call."""

import contextlib
from typing import NamedTuple, Self

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import SOLVER_ERROR, Array, Indices, Mask, MaxFlow, Network, Reals

from ..flow import FlowGraph
from ..flow.boykov_kolmogorov import (
    SOURCE,
    UNLIMITED,
    Trees,
    Workspace,
    augment_paths,
    initialise_trees,
)
from ..flow.edge_levelling import level_small_network, select_flow_unit
from ..moves.network import FROM_SCRATCH, Move, MoveState
from ..moves.stored_costs import lowers_energy, set_capacities
from .pair_graph import PairGraph, build_pair_graph


class _Items(NamedTuple):
    unaries: Reals
    #: The start labels, which the kernel improves in place.
    labels: Indices
    #: The labels to expand in one cycle of each item.
    label_orders: Array
    #: Whether one of the item's moves had an edge that is not submodular.
    is_truncated: Mask


class _Scratch(NamedTuple):
    network: Network
    trees: Trees
    workspace: Workspace
    current_cost: Reals
    unary_offset: Reals
    #: The label that a move offers to each variable, and then the one that the cut selects.
    proposal: Indices
    changed_nodes: Indices
    #: See `select_flow_unit`.
    flow_unit: float


@attrs.frozen(eq=False)
class BatchCut:
    """A batch function that proves every item of a submodular binary model."""

    graph: PairGraph
    error: float

    @classmethod
    def prepare(cls, graph: PairGraph) -> Self | None:
        """Return None unless every variable has two labels and every edge is submodular."""
        if (graph.n_labels != 2).any():
            return None
        costs = graph.costs
        start, stride = costs.start[costs.table], costs.stride[costs.table]
        tables = costs.weight * costs.pool[[start, start + 1, start + stride, start + stride + 1]]
        if ((tables[1] - tables[0]) + (tables[2] - tables[3]) < 0).any():
            return None
        # An edge with a zero diagonal becomes two capacities, with no rounding in the excesses.
        is_direct = (tables[0] == 0) & (tables[3] == 0) & (tables.min(axis=0) == 0)
        return cls(graph, SOLVER_ERROR * float(np.abs(tables[:, ~is_direct]).max(axis=0).sum()))

    def __call__(self, problem: of.BatchProblem, run: of.Run) -> of.BatchSolution:
        labels = np.zeros(problem.unaries.shape[:2], np.uint32)
        label_orders = np.ones((len(problem), 1), np.int64)
        items = _Items(problem.unaries, labels, label_orders, np.zeros(len(problem), bool))
        _run_moves(self.graph, items, _allocate_scratch(self.graph), 1, run.create_token())
        return of.BatchSolution(labels, persistent=True, error=self.error)


@attrs.frozen(eq=False)
class BatchExpansion:
    """A batch function that makes expansion moves until none helps, or for `cycles` cycles.

    It defers the items with a move that is not submodular, whose cut may miss an improvement.
    """

    graph: PairGraph
    cycles: int | None = None

    def __call__(self, problem: of.BatchProblem, run: of.Run) -> of.BatchSolution:
        labels, (item_count, _, label_count) = problem.create_start_labels(), problem.unaries.shape
        keys = labels + label_count * np.arange(item_count)[:, None]
        counts = np.bincount(keys.reshape(-1), minlength=item_count * label_count)
        label_orders = np.argsort(-counts.reshape(item_count, -1), kind="stable")
        items = _Items(problem.unaries, labels, label_orders, np.zeros(item_count, bool))
        max_moves = min(label_count * (self.cycles or UNLIMITED), UNLIMITED)
        scratch = _allocate_scratch(self.graph)
        with contextlib.suppress(of.OutOfTimeError):
            _run_moves(self.graph, items, scratch, max_moves, run.create_token())
        return of.BatchSolution(labels, is_deferred=items.is_truncated)


def prepare_batch_cut(model: of.Model, engine: MaxFlow) -> BatchCut | None:
    """Return the batch function of a submodular binary model, if `engine` is the built-in one."""
    graph = build_pair_graph(model) if engine.name == "bk" else None
    return graph and BatchCut.prepare(graph)


def _allocate_scratch(graph: PairGraph) -> _Scratch:
    node_count, costs = len(graph.n_labels), graph.costs
    # The difference between an edge's first two entries is a typical capacity.
    start = costs.start[costs.table]
    steps = np.abs(costs.weight * (costs.pool.take(start + 1, mode="clip") - costs.pool[start]))
    return _Scratch(
        FlowGraph(graph.edges, graph.adjacency).create_network(),
        Trees.allocate(node_count),
        Workspace.allocate(node_count),
        current_cost=np.empty(node_count),
        unary_offset=np.empty(graph.edges.size),
        proposal=np.empty(node_count, np.uint32),
        changed_nodes=np.empty(node_count, np.uint32),
        flow_unit=select_flow_unit(steps, steps[:0]),
    )


@of.kernel
def _run_moves(
    graph: PairGraph, items: _Items, scratch: _Scratch, max_moves: int, token: of.CancellationToken
) -> None:
    """Cycle through each item's labels until every move has failed since the last change."""
    network, proposal, cycle_length = scratch.network, scratch.proposal, items.label_orders.shape[1]
    all_edges, all_nodes = (0, len(graph.edges)), (0, len(proposal))
    for item in range(len(items.labels)):
        labels, unary = items.labels[item], items.unaries[item]
        state = MoveState(unary, labels, scratch.current_cost)
        move = Move(labels, proposal, scratch.unary_offset)
        for i in range(len(labels)):
            state.current_cost[i] = unary[i, labels[i]]
        move_index, end_index = 0, cycle_length
        while move_index < min(end_index, max_moves):
            label = items.label_orders[item, move_index % cycle_length]
            for i in range(len(labels)):
                proposal[i] = label if unary[i, label] < np.inf else labels[i]
            items.is_truncated[item] |= set_capacities(
                network, state, graph.costs, move, FROM_SCRATCH, all_edges, all_nodes
            )
            of.check_cancelled(token, len(labels) + len(network.residual))
            level_small_network(network, scratch.flow_unit, token)
            initialise_trees(network, scratch.trees, scratch.workspace)
            augment_paths(network, scratch.trees, scratch.workspace, UNLIMITED, UNLIMITED, token)
            nodes = scratch.changed_nodes[: _read_cut(scratch, labels)]
            # The single cut of a binary model is the answer, even from forbidden labels.
            if cycle_length == 1 or lowers_energy(network, state, graph.costs, proposal, nodes):
                for i in nodes:
                    labels[i], state.current_cost[i] = label, unary[i, label]
                end_index = move_index + cycle_length
            move_index += 1


@of.kernel
def _read_cut(scratch: _Scratch, labels: Indices) -> int:
    """Withdraw the proposal outside the source side, and list and count the nodes that change."""
    count = 0
    for i in range(len(labels)):
        scratch.proposal[i] = scratch.proposal[i] if scratch.trees.side[i] == SOURCE else labels[i]
        scratch.changed_nodes[count] = i
        count += scratch.proposal[i] != labels[i]
    return count
