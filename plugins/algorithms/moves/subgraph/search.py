"""The search for an expansion that lowers the energy. One kernel builds and cuts small networks."""

from typing import NamedTuple, Self

import numpy as np

import oriframe as of
from oriframe.plugin_api import SUM_ERROR, Array, Network, fill_adjacency, u32

from ...flow.boykov_kolmogorov import (
    SOURCE,
    UNLIMITED,
    Trees,
    Workspace,
    augment_paths,
    initialise_trees,
)
from .network import ARCS, NODES, MoveGraph, cancel_excesses, start_network
from .selection import Labelling, Selection
from .terms import Terms

#: The steps of a move, and the outcome that ends the search.
BUILD, ADD_OTHER_TERMS, CUT, EVALUATE, FOUND = range(5)
#: Up to this size, the engine `bk` takes longer to prepare a search than to run it.
MAX_SMALL_NODES = 2**12


class Cut(NamedTuple):
    """Scratch space for the cut of a `MoveGraph`."""

    #: The arrays of a small network, each of which is used from its start.
    buffers: Network
    #: `trees.side` has the cut, of a network of any size.
    trees: Trees
    workspace: Workspace

    @classmethod
    def allocate(cls, graph: MoveGraph) -> Self:
        """Allocate for any cut of `graph`."""
        neighbours, arcs = np.empty((2, len(graph.tails)), np.uint32)
        offsets = np.empty(MAX_SMALL_NODES + 2, np.uint32)
        capacities = np.empty(len(graph.tails)), np.empty(MAX_SMALL_NODES)
        buffers = Network(offsets, neighbours, arcs, graph.tails, *capacities)
        return cls(buffers, Trees.allocate(len(graph.excess)), Workspace.allocate(MAX_SMALL_NODES))


@of.kernel
def find_move(
    graph: MoveGraph,
    cut: Cut,
    terms: Terms,
    state: Labelling,
    selection: Selection,
    order: Array,
    first_step: int,
    min_gain: float,
    has_other_edges: bool,
    max_nodes: int,
    token: of.CancellationToken,
) -> tuple[int, int, int, int]:
    """Try the labels of `order` until one gains, or needs a step that only the caller can make.

    The first label starts at `first_step`, and must gain more than `min_gain`. Return the index of
    the label, or `len(order)` if there is none; `FOUND` or the step; and, if its network was built
    in this call, its numbers of variables and of cliques.
    """
    count = clique_count = 0
    for index in range(len(order)):
        step = BUILD if index else first_step
        if step == BUILD:
            count, clique_count, opening_cost = start_network(
                graph, terms, state, selection, order[index], token
            )
            if count and (clique_count or has_other_edges):
                return index, ADD_OTHER_TERMS, count, clique_count
            if not count or cancel_excesses(graph, count) <= opening_cost:
                continue
        if step != EVALUATE:
            if graph.sizes[NODES] > max_nodes:
                return index, CUT, count, 0
            _cut_small_network(graph, cut, token)
        if _compute_certain_gain(graph, cut.trees.side) > (0.0 if index else min_gain):
            return index, FOUND, count, 0
    return len(order), BUILD, 0, 0


@of.kernel
def _cut_small_network(graph: MoveGraph, cut: Cut, token: of.CancellationToken) -> None:
    """Find the smallest source side of a minimum cut, and leave `graph` unchanged."""
    node_count, arc_count = graph.sizes[NODES], graph.sizes[ARCS]
    offsets, neighbours, arcs, tails, residual, excess = cut.buffers
    for node in range(node_count):
        offsets[node + 2], excess[node] = 0, graph.excess[node]
    for arc in range(arc_count):
        residual[arc] = graph.capacities[arc]
    offsets[0] = offsets[1] = 0
    fill_adjacency(tails[:arc_count], offsets[: node_count + 2], neighbours, arcs)
    network = Network(offsets, neighbours, arcs, tails[:arc_count], residual, excess[:node_count])
    initialise_trees(network, cut.trees, cut.workspace)
    augment_paths(network, cut.trees, cut.workspace, UNLIMITED, UNLIMITED, token)


@of.kernel
def _compute_certain_gain(graph: MoveGraph, sides: Array) -> float:
    """Return the gain of a cut over the empty source side, less its rounding error."""
    gain = magnitude = 0.0
    for node in range(graph.sizes[NODES]):
        if sides[node] == SOURCE:
            gain, magnitude = gain + graph.excess[node], magnitude + graph.magnitude[node]
    for arc in range(graph.sizes[ARCS] if magnitude else 0):
        tail, head = graph.tails[u32(arc)], graph.tails[u32(arc ^ 1)]
        gain -= graph.capacities[u32(arc)] * ((sides[tail] == SOURCE) > (sides[head] == SOURCE))
    return gain - SUM_ERROR * magnitude
