"""A maximum flow of one label, by searches that stay near the positive excesses.

A search grows a breadth-first tree of residual arcs from an excess, until the tree's deficits
cover all its excesses. One pass from the leaves to the root then routes them together, as far as
the tree's arcs allow. A tree that finds no deficit is closed: it is on the source side of every
minimum cut, and no later search needs to enter it.
"""

from typing import NamedTuple, Self

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    RANDOM_ACCESS_WORK,
    SUM_ERROR,
    Array,
    Indices,
    Network,
    Reals,
    u32,
)

from ...flow.tiled_flow import TiledEngine
from ...graph.pair_costs import PairCosts, get_table_entry
from ..network import MoveState
from .duals import BLOCK_SIZE, Duals, get_excess

#: The bits of `Search.marks`. A blocked tree would be closed but for arcs that leave its tile.
_IN_TREE, _CLOSED, _BLOCKED, _IS_ROOT = 1, 2, 4, 8
#: The searches of one call stop after this many passes over the arcs of its tile.
_MAX_PASSES = 2


class Search(NamedTuple):
    """Scratch space. A tile uses the entries at its own variables' indices."""

    marks: Array
    #: A stack of the variables that may have an excess.
    roots: Indices
    #: The closed and the blocked trees, and then the current tree in breadth-first order.
    queue: Indices
    #: Per entry of the tree: its parent's entry, the arc from the parent, and the limits on the
    #: flow along that arc and against it.
    parents: Indices
    arcs: Indices
    residuals: Reals
    #: Per entry: its positive excess, less the flow that it has sent to deficits and children.
    surpluses: Reals

    @classmethod
    def allocate(cls, n: int) -> Self:
        """Allocate for `n` variables."""
        roots, queue, parents, arcs = np.empty((4, n), np.uint32)
        marks = np.zeros(n, np.uint8)
        return cls(marks, roots, queue, parents, arcs, np.empty((n, 2)), np.empty(n))


class Expansion(NamedTuple):
    """The network of one label on the variables from `start` to `stop`."""

    network: Network
    state: MoveState
    costs: PairCosts
    duals: Duals
    search: Search
    label: int
    start: int
    stop: int


class Outcome(NamedTuple):
    """The result of `discharge_nodes`."""

    closed: Indices
    #: The variables that may still have an excess: blocked, or left when the budget ran out.
    remaining: Indices


def discharge_nodes(move: Expansion, nodes: Indices, token: of.CancellationToken) -> Outcome:
    """Route the excesses of a tile, which are all among `nodes`, as far as the budget allows.

    The closed variables stay marked, so that later calls skip them. The caller clears those marks.
    """
    offsets = move.network.offsets
    budget = _MAX_PASSES * int(offsets[move.stop] - offsets[move.start])
    end, top = _discharge_roots(move, nodes, budget, token)
    marks, reached = move.search.marks, move.search.queue[move.start : end]
    is_closed = marks[reached] & _CLOSED > 0
    closed = reached[is_closed]
    remaining = np.concatenate([reached[~is_closed], move.search.roots[move.start : top]])
    marks[remaining] &= _CLOSED
    return Outcome(closed, remaining)


def cut_entire_network(move: Expansion, engine: TiledEngine, run: of.Run) -> Array:
    """Let `engine` complete the flow, and return the variables that gain by taking the label."""
    _export_network(move)
    capacities = move.network.residual[::2].copy()
    if (is_source := engine.try_min_cut(move.network, run)) is None:
        raise of.OutOfTimeError
    _import_flows(move, capacities)
    return np.flatnonzero(is_source)


@of.kernel
def _export_network(move: Expansion) -> None:
    network = move.network
    for arc in range(0, len(network.tails), 2):
        residuals = _get_residuals(move, u32(arc), network.tails[arc], network.tails[arc + 1])
        network.residual[arc], network.residual[arc + 1] = residuals
    for i in range(len(network.excess)):
        network.excess[i] = get_excess(move.state, move.duals, u32(i), move.label)


@of.kernel
def _import_flows(move: Expansion, capacities: Reals) -> None:
    tails, residual = move.network.tails, move.network.residual
    for arc in range(0, len(tails), 2):
        flow = np.float64(capacities[arc >> 1] - residual[arc])
        _send_flow(move, u32(arc), tails[arc], tails[arc + 1], flow)


@of.kernel
def _discharge_roots(
    move: Expansion, nodes: Indices, budget: int, token: of.CancellationToken
) -> tuple[int, int]:
    """Return the end of the closed and blocked trees in the queue, and the top of the stack."""
    search, top, end = move.search, move.start, move.start
    of.check_cancelled(token, len(nodes))
    for i in nodes:
        if move.start <= i < move.stop:
            top = _push_root(move, top, i)
    while top > move.start and budget >= 0:
        top -= 1
        root = search.roots[top]
        search.marks[root] ^= _IS_ROOT
        if search.marks[root] or get_excess(move.state, move.duals, root, move.label) <= 0:
            continue
        back, demand, mark, work = _grow_tree(move, root, end)
        if demand > 0:
            top = _route_flow(move, end, back, top)
        else:
            for i in search.queue[end:back]:
                search.marks[i] ^= _IN_TREE | mark
            end = back
        budget -= work
        of.check_cancelled(token, RANDOM_ACCESS_WORK * work)
    return end, top


@of.kernel
def _push_root(move: Expansion, top: int, i: int) -> int:
    """Push variable i if it has an excess and is not on the stack. Return the new `top`."""
    search = move.search
    if get_excess(move.state, move.duals, i, move.label) <= 0 or search.marks[i] & _IS_ROOT:
        return top
    search.roots[top], search.marks[i] = i, search.marks[i] | _IS_ROOT
    return top + 1


@of.kernel
def _grow_tree(move: Expansion, root: int, first: int) -> tuple[int, float, int, int]:
    """Grow a tree from entry `first` on, and draw flow from it into the deficits that it meets.

    Return its end, the total of that flow, the mark for a tree with none, and the arcs scanned.
    """
    network, state, _, duals, search, label, start, stop = move
    supply, demand, mark, work = get_excess(state, duals, root, label), 0.0, _CLOSED, 0
    search.queue[first], search.surpluses[first] = root, supply
    search.marks[root] |= _IN_TREE
    front, back = u32(first), u32(first + 1)
    while front < back and demand < supply:
        i = search.queue[front]
        work += int(np.int64(network.offsets[i + 1] - network.offsets[i]))
        for k in range(network.offsets[i], network.offsets[i + 1]):
            j, arc = network.neighbours[k], network.arcs[k]
            other_mark = search.marks[j] if start <= j < stop else _BLOCKED
            if other_mark & (_IN_TREE | _CLOSED):
                continue
            residual, reverse_residual = _get_residuals(move, arc, i, j)
            if residual == 0:
                continue
            if other_mark & _BLOCKED:
                mark = _BLOCKED
                continue
            excess = get_excess(state, duals, j, label)
            if excess < 0:
                flow = min(-excess, residual, supply - demand)
                _send_flow(move, arc, i, j, flow)
                search.surpluses[front] -= flow
                demand = supply if flow == supply - demand else demand + flow
                if demand >= supply:
                    break
                if flow == residual:
                    continue
                excess, residual, reverse_residual = 0.0, residual - flow, reverse_residual + flow
            supply += excess
            search.marks[j] |= _IN_TREE
            search.queue[back], search.parents[back], search.arcs[back] = j, front, arc
            search.residuals[back, 0], search.residuals[back, 1] = residual, reverse_residual
            search.surpluses[back], back = excess, u32(back + 1)
        front = u32(front + 1)
    return int(np.int64(back)), demand, mark, work


@of.kernel
def _route_flow(move: Expansion, first: int, back: int, top: int) -> int:
    """Send each subtree's surplus to its parent, and push the excesses that this leaves."""
    search = move.search
    for index in range(back - 1, first - 1, -1):
        entry = u32(index)
        i, surplus = search.queue[entry], search.surpluses[entry]
        search.marks[i] ^= _IN_TREE
        if index > first and surplus != 0:
            flow = max(min(-surplus, search.residuals[entry, 0]), -search.residuals[entry, 1])
            parent = search.parents[entry]
            _send_flow(move, search.arcs[entry], search.queue[parent], i, flow)
            search.surpluses[parent] -= flow
            surplus += flow
        if surplus > 0:
            top = _push_root(move, top, i)
    return top


@of.kernel
def _send_flow(move: Expansion, arc: int, i: int, j: int, flow: float) -> None:
    duals, block, lane = move.duals, u32(move.label // BLOCK_SIZE), u32(move.label % BLOCK_SIZE)
    duals.flows[block, u32(arc >> 1), lane] += -flow if arc & 1 else flow
    duals.loads[block, i, lane] += flow
    duals.loads[block, j, lane] -= flow


@of.kernel
def _get_residuals(move: Expansion, arc: int, i: int, j: int) -> tuple[float, float]:
    """Return the residual capacities of `arc`, from i to j, and of its reverse; 0 if negligible."""
    costs, labels, label, edge = move.costs, move.state.labels, move.label, u32(arc >> 1)
    if label >= min(move.duals.n_labels[i], move.duals.n_labels[j]):
        return 0.0, 0.0
    a, b = (labels[j], labels[i]) if arc & 1 else (labels[i], labels[j])
    table, weight = costs.table[edge], costs.weight[edge]
    high = get_table_entry(costs, table, label, b) - get_table_entry(costs, table, a, b)
    low = get_table_entry(costs, table, label, label) - get_table_entry(costs, table, a, label)
    flow = np.float64(move.duals.flows[u32(label // BLOCK_SIZE), edge, u32(label % BLOCK_SIZE)])
    forward, reverse, error = weight * high - flow, flow - weight * low, SUM_ERROR * abs(flow)
    forward, reverse = forward if forward > error else 0.0, reverse if reverse > error else 0.0
    return (reverse, forward) if arc & 1 else (forward, reverse)
