"""A partition of the variables into index ranges, which threads can process independently.

It depends only on the graph, so results do not depend on the thread count.
"""

import itertools

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Network

#: A tile has at least this many variables.
_MIN_TILE_SIZE = 2**14
#: It also spans at least this many edges of mean length, so that few edges leave it.
_MIN_EDGE_LENGTHS = 128
#: About this many edges are sampled for their mean length.
_SAMPLE_SIZE = 2**10
#: The sort key of an edge that leaves its tile.
_CROSSING = 255


def split_variables(variable_count: int, edges: Indices) -> list[range]:
    """Return tiles of equal size. Their number is a power of two."""
    if variable_count < 2 * _MIN_TILE_SIZE or not len(edges):
        return [range(variable_count)]
    mean_length = np.abs(np.diff(edges[:: len(edges) // _SAMPLE_SIZE | 1].astype(int))).mean()
    max_count = int(variable_count / max(_MIN_TILE_SIZE, _MIN_EDGE_LENGTHS * mean_length))
    count = 1 << max(max_count.bit_length() - 1, 0)
    bounds = [variable_count * index // count for index in range(count + 1)]
    return list(itertools.starmap(range, itertools.pairwise(bounds)))


def shift_tiles(tiles: list[range]) -> list[range]:
    """Return a partition whose borders are at the centres of `tiles`."""
    bounds = [0, *(tile[len(tile) // 2] for tile in tiles), tiles[-1].stop]
    return list(itertools.starmap(range, itertools.pairwise(bounds)))


def list_tile_edges(network: Network, tile: range) -> tuple[Indices, Indices]:
    """Return the edges whose first variable is in `tile`: those within it, and the others.

    On a grid, the former are sorted by direction, and consecutive ones share no variable.
    """
    size = network.offsets[tile.stop] - network.offsets[tile.start]
    edges, keys = np.empty(size, np.uint32), np.empty(size, np.uint8)
    keys = keys[: _list_edges(network, tile.start, tile.stop, edges, keys)]
    edges, count = edges.take(keys.argsort(kind="stable")), np.count_nonzero(keys != _CROSSING)
    return edges[:count], edges[count:]


@of.kernel
def _list_edges(network: Network, start: int, stop: int, edges: Indices, keys: Array) -> int:
    """The key of an edge is its rank among those from its first variable, and that one's parity."""
    count = 0
    for i in range(start, stop):
        key = i & 1
        for k in range(network.offsets[i], network.offsets[i + 1]):
            if not network.arcs[k] & 1:
                edges[count] = network.arcs[k] >> 1
                keys[count] = key if start <= network.neighbours[k] < stop else _CROSSING
                count, key = count + 1, (key + 2) % 64
    return count
