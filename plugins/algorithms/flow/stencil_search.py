"""Search trees on a stencil: within its regions in parallel, then across (Liu and Sun, 2010)."""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, u32

from .boykov_kolmogorov import (
    FINISHED,
    FREE,
    ROOT,
    SINK,
    SOURCE,
    UNLIMITED,
    Trees,
    Workspace,
    activate_nodes,
    augment_paths,
    prepare_workspace,
)
from .stencil import StencilNetwork, allocate_filled, split_nodes

#: The nodes are tested for growth in ranges of this length.
_RANGE_LENGTH = 4096
#: A region may take this multiple of its share of the search steps.
_MAX_IMBALANCE = 2


class Roots(NamedTuple):
    """The start of a search, in which each node with an excess or a deficit is a root."""

    side: Array
    #: For each region, the roots from which a tree can grow.
    growing: list[Indices]

    @property
    def growing_count(self) -> int:
        return sum(map(len, self.growing))


def find_roots(network: StencilNetwork, run: of.Run) -> Roots:
    """Return the roots of `network`."""
    side, regions = np.full(len(network.excess), FREE, np.uint8), split_nodes(network)
    run.map_kernel(_set_sides, [(network.excess[a:b], side[a:b]) for a, b in regions])
    return Roots(side, run.map_kernel(_list_growing_nodes, [(network, side, *r) for r in regions]))


def start_search(roots: Roots, run: of.Run) -> tuple[Trees, Workspace]:
    """Return trees that grow in `roots.side`, and a workspace in which the roots are queued."""
    trees, workspace = _allocate_trees(roots, run)
    activate_nodes(trees, workspace, np.concatenate(roots.growing))
    return trees, workspace


def search_regions(network: StencilNetwork, roots: Roots, run: of.Run, max_steps: int) -> bool:
    """Grow trees in `roots.side`, and return whether they finish in about `max_steps` steps."""
    (trees, workspace), regions = _allocate_trees(roots, run), split_nodes(network)
    steps_per_root = _MAX_IMBALANCE * max_steps // max(roots.growing_count, 1)

    def search_region(start: int, stop: int, nodes: Indices, token: of.CancellationToken) -> Array:
        region_workspace = workspace.with_own_queues(stop - start)
        limit = steps_per_root * len(nodes) + stop - start
        is_finished = _grow_trees(network, trees, region_workspace, nodes, limit, token)
        return region_workspace.clock * is_finished

    edges = network.residual.reshape(len(network.steps), -1, 2)
    borders, steps = [start for start, _ in regions[1:]], network.steps.tolist()
    crossing = [edges[k, i - step : i] for i in borders for k, step in enumerate(steps)]
    saved = [capacities.copy() for capacities in crossing]
    for capacities in crossing:
        capacities[:] = 0
    arguments = [(*region, nodes) for region, nodes in zip(regions, roots.growing, strict=True)]
    clocks = np.array(run.map_kernel(search_region, arguments))
    for capacities, values in zip(crossing, saved, strict=True):
        capacities[:] = values
    if not (borders and clocks.all()):
        return bool(clocks.all())
    workspace.clock[:] = clocks.max() + 1
    strips = [(network, trees.side, i - steps[-1], i + steps[-1]) for i in borders]
    nodes = np.concatenate(run.map_kernel(_list_growing_nodes, strips))
    return _grow_trees(network, trees, workspace, nodes, max_steps, run.create_token())


def _allocate_trees(roots: Roots, run: of.Run) -> tuple[Trees, Workspace]:
    size = len(roots.side)
    parent, timestamp = (allocate_filled(size, value, np.uint32, run) for value in (ROOT, 0))
    workspace = prepare_workspace(Workspace.allocate(size, timestamp), size)
    return Trees(roots.side, parent, np.empty(size, np.uint32)), workspace


def _grow_trees(
    network: StencilNetwork,
    trees: Trees,
    workspace: Workspace,
    nodes: Indices,
    max_steps: int,
    token: of.CancellationToken,
) -> bool:
    activate_nodes(trees, workspace, nodes)
    return augment_paths(network, trees, workspace, max_steps, UNLIMITED, token) == FINISHED


def _list_growing_nodes(
    network: StencilNetwork, side: Array, start: int, stop: int, token: of.CancellationToken
) -> Indices:
    """Return the nodes of a range that have a residual arc by which their tree can grow."""
    nodes, can_grow = np.empty(stop - start, np.uint32), np.empty(_RANGE_LENGTH, np.uint8)
    return nodes[: _collect_growing_nodes(network, side, start, can_grow, nodes, token)].copy()


@of.kernel
def _set_sides(excess: Array, side: Array, token: of.CancellationToken) -> None:
    of.check_cancelled(token, len(excess))
    for i in range(len(excess)):
        side[i] = (excess[i] > 0) * SOURCE + (excess[i] == 0) * FREE


@of.kernel
def _collect_growing_nodes(
    network: StencilNetwork,
    side: Array,
    start: int,
    can_grow: Array,
    nodes: Indices,
    token: of.CancellationToken,
) -> int:
    """The inner loops have no branches, so that they are vectorised."""
    count, size = 0, len(side)
    for first in range(start, start + len(nodes), _RANGE_LENGTH):
        sides = side[first : min(first + _RANGE_LENGTH, start + len(nodes))]
        of.check_cancelled(token, len(sides) * len(network.steps))
        can_grow[:] = 0
        for k in range(len(network.steps)):
            step = np.int64(network.steps[k])
            before, after = side[first - step :], side[first + step :]
            entering = network.residual[2 * (k * size + first - step) :]
            leaving = network.residual[2 * (k * size + first) :]
            for i in range(len(sides)):
                can_grow[i] |= _can_grow(sides[i], after[i], leaving[2 * i], leaving[2 * i + 1])
            for i in range(len(sides)):
                can_grow[i] |= _can_grow(sides[i], before[i], entering[2 * i + 1], entering[2 * i])
        for i in range(len(sides)):
            nodes[u32(count)] = first + i
            count += can_grow[i]
    return count


@of.kernel
def _can_grow(side: int, other_side: int, outward: float, inward: float) -> bool:
    is_source_growing = (side == SOURCE) & (other_side != SOURCE) & (outward > 0)
    return is_source_growing | ((side == SINK) & (other_side == FREE) & (inward > 0))
