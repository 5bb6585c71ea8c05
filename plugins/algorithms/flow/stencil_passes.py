"""Passes over the edges of a stencil in several threads, with the result of one thread.

A layer is a sequence of nodes no shorter than any step, so its edges end in it or in the next one.
A pass visits the even layers and then the odd ones, and each visit depends only on the previous
visits of the two adjacent layers. Any schedule that respects this gives the same result. This one
is trapezoidal tiling: threads make several passes without waiting, on layers in their caches.
"""

import itertools
from collections.abc import Callable

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array

from .stencil import RANGE_LENGTH, StencilNetwork, split_nodes

#: The most passes between two synchronisations.
_MAX_TILE_PASSES = 8


def run_passes(
    visit: Callable[[Array, of.CancellationToken], None],
    network: StencilNetwork,
    pass_count: int,
    run: of.Run,
) -> None:
    """Call ``visit(starts, token)`` until it has processed each range `pass_count` times.

    `starts` holds the first nodes of ranges of `RANGE_LENGTH`. `visit` must process them in order,
    and touch only the edges that leave them along `network.steps`, and the ends of those.
    """
    regions = split_nodes(network)
    start, stop = regions[0][0], regions[-1][1]
    offsets = np.arange(0, network.steps[-1], RANGE_LENGTH)
    layer_size = len(offsets) * RANGE_LENGTH
    layer_count = -((start - stop) // layer_size)
    tile_count = min(run.threads, len(regions))
    max_passes = min(max(layer_count // tile_count // 4, 1), _MAX_TILE_PASSES)
    for pass_index in range(0, pass_count, max_passes):
        for tiles in _list_tiles(layer_count, tile_count, min(max_passes, pass_count - pass_index)):
            starts = (start + layers[:, None] * layer_size + offsets for layers in tiles)
            run.map_kernel(visit, [(nodes[nodes < stop],) for nodes in starts])


def _list_tiles(layer_count: int, tile_count: int, pass_count: int) -> list[list[Array]]:
    """Return the layers that each tile visits, in two phases of independent tiles.

    In the first, each half of a pass leaves out one more layer at either border of the tile. The
    second visits the omitted layers around each border.
    """
    # Diagonal d visits layer d - h in half-pass h, so consecutive visits are close to each other.
    halves = np.arange(2 * pass_count)
    layers = np.arange(0, layer_count + len(halves), 2)[:, None] - halves
    is_valid = (layers >= 0) & (layers < layer_count)
    if tile_count == 1:
        return [[layers[is_valid]]]
    borders = [layer_count * k // tile_count for k in range(tile_count + 1)]
    inner = [
        layers[(layers >= first + halves) & (layers < last - halves - 1)]
        for first, last in itertools.pairwise(borders)
    ]
    outer = [
        layers[is_valid & (layers >= border - halves - 1) & (layers < border + halves)]
        for border in borders
    ]
    return [inner, outer]
