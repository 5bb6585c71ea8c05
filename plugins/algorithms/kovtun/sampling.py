"""A few small patches of a large model, from which to estimate the persistent fraction."""

import math

import numpy as np

import oriframe as of
from oriframe.plugin_api import Adjacency, Indices, Mask

from ..flow import get_flow_graph
from ..graph.submodels import build_induced_model

#: The number of patches.
_PATCH_COUNT = 16
#: The fraction of the variables in all the patches together.
_SAMPLE_FRACTION = 1 / 48
#: Multiples of this, modulo 1, are spread evenly and do not align with the rows of a grid.
_INVERSE_GOLDEN_RATIO = 0.6180339887


def sample_patches(model: of.Model, run: of.Run) -> of.Model:
    """Return the sub-model that a few connected patches of a pairwise model induce."""
    variable_count, interactions = model.n_variables, model.canonical.interactions
    sample_size = max(int(variable_count * _SAMPLE_FRACTION), _PATCH_COUNT)
    positions = np.arange(1, _PATCH_COUNT + 1) * _INVERSE_GOLDEN_RATIO % 1 * variable_count
    seeds, is_selected = positions.astype(np.uint32), np.zeros(variable_count, bool)
    grid = getattr(interactions[0], "topology", None) if len(interactions) == 1 else None
    if grid and math.prod(grid.shape) == variable_count:
        _select_boxes(seeds, sample_size / _PATCH_COUNT, is_selected.reshape(grid.shape))
    else:
        is_selected[seeds], queue = True, np.resize(seeds, sample_size)
        _grow_patches(get_flow_graph(model, run).adjacency, queue, _PATCH_COUNT, is_selected)
    return build_induced_model(model, is_selected)


def _select_boxes(seeds: Indices, volume: float, is_selected: Mask) -> None:
    """Select a box of about `volume` cells around each seed, which needs no adjacency lists."""
    shape = np.array(is_selected.shape)
    sides = shape.copy()
    for rank, axis in enumerate(shape.argsort()):
        sides[axis] = np.clip(round(volume ** (1 / (len(shape) - rank))), 1, shape[axis])
        volume /= sides[axis]
    centres = np.column_stack(np.unravel_index(seeds, is_selected.shape))
    for corner in np.clip(centres - sides // 2, 0, shape - sides):
        is_selected[*map(slice, corner, corner + sides, strict=True)] = True


@of.kernel
def _grow_patches(adjacency: Adjacency, queue: Indices, back: int, is_selected: Mask) -> None:
    """Search breadth first from `queue[:back]` until the queue is full."""
    front = 0
    while front < back:
        for k in range(adjacency.first[queue[front]], adjacency.first[queue[front] + 1]):
            if not is_selected[adjacency.head[k]] and back < len(queue):
                queue[back], is_selected[adjacency.head[k]] = adjacency.head[k], True
                back += 1
        front += 1
