"""A preflow from the maximum flows of a network's tiles (after Liu and Sun, 2010).

The tiles are independent, so threads share them. A cut of the entire network then has only the flow
across their borders left to find. One thread is faster without tiles, so they are used only if
the capacities are exact: the smallest source side then does not depend on the flow.
"""

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Cache, Mask, MaxFlow, Network, freeze

from ..graph.tiles import list_tile_edges, split_variables
from .graph import FlowGraph
from .min_cut import try_min_cut
from .sampling import estimate_median_magnitude, sample_magnitudes

#: A smaller network gains less than its tiles cost to copy.
_MIN_NODES = 2**16
#: So does one whose paths are short, because few excesses are weaker than a typical arc.
_MIN_WEAK_FRACTION = 1 / 4


class TiledEngine:
    """An engine for the networks of one graph. The tiles' own graphs are built on first use."""

    def __init__(self, graph: FlowGraph, engine: MaxFlow, is_exact: bool) -> None:
        self.is_exact = is_exact
        node_count = len(graph.adjacency.first) - 1
        is_useful = engine.updates_residuals and node_count >= _MIN_NODES
        self._tiles = split_variables(node_count, graph.edges) if is_useful else []
        self._graph, self._engine = graph, engine
        self._parts: dict[range, tuple[Array, FlowGraph]] = {}

    def try_min_cut(self, network: Network, run: of.Run, cache: Cache | None = None) -> Mask | None:
        """Like the function `try_min_cut`, from scratch."""
        has_tiles = self.is_exact and run.threads > 1 and len(self._tiles) > 1
        if has_tiles and _has_long_paths(network):
            try:
                self._push_flows(network, run)
            except of.OutOfTimeError:
                return None
        return try_min_cut(self._engine, network, run, cache)

    def _push_flows(self, network: Network, run: of.Run) -> None:
        pairs = network.residual.view((np.void, 2 * network.residual.itemsize))

        def push_flow(tile: range, branch: of.Run) -> None:
            if tile not in self._parts:
                edges = np.sort(list_tile_edges(network, tile)[0]).astype(np.intp)
                ends = freeze(self._graph.edges.take(edges, axis=0) - np.uint32(tile.start))
                self._parts[tile] = edges, FlowGraph.from_edges(len(tile), ends)
            edges, graph = self._parts[tile]
            copy, excess = pairs.take(edges), network.excess[tile.start : tile.stop]
            part = graph.wrap_capacities(copy.view(excess.dtype), excess)
            self._engine.compute_min_cut(part, branch, Cache())
            pairs[edges] = copy

        run.map(push_flow, self._tiles)


def _has_long_paths(network: Network) -> bool:
    excesses = sample_magnitudes(network.excess)
    weak_count = np.searchsorted(excesses, estimate_median_magnitude(network.residual))
    return bool(weak_count > _MIN_WEAK_FRACTION * len(excesses))
