"""Networks with implicit neighbours, and the kernels through which a search reads any network.

In a stencil, the index differences of the edges take a few values, the steps. Grids of any
connectivity are stencils, with or without a mask. Every node gets an edge for every step, which
has no capacity unless the graph has it, so no search tests for a border.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

import oriframe as of
from oriframe.plugin_api import Array, GridTopology, Indices, Network, u32

#: A graph with more distinct steps is no stencil.
_MAX_STEP_COUNT = 64
#: Nor is one that has less than this fraction of the edges of its stencil.
_MIN_DENSITY = 1 / 3
#: Passes process the nodes in ranges of this length, which stay in the cache for all the steps.
#: The last range may extend into as many further nodes of padding.
RANGE_LENGTH = 1024
#: A region has at least so many nodes, and is so many times as long as the longest step.
_MIN_REGION_SIZE, _MIN_REGION_STEPS = 2**16, 8
_MAX_REGION_COUNT = 64
#: The bytes that a thread fills at a time.
_FILL_BYTES = 2**21

#: An array of shape (m, 2), or a grid.
type Edges = Indices | GridTopology


class StencilNetwork(NamedTuple):
    """A `Network` in which edge ``k * len(excess) + i`` joins the nodes i and ``i + steps[k]``.

    At either end are at least ``steps.max()`` nodes of padding, without capacities.
    """

    steps: Indices
    #: Per slot, modulo 2**32: the head of node i's arc less i, and the arc's index less 2 * i.
    neighbours: Indices
    arcs: Indices
    residual: Array
    excess: Array
    #: Kernels are specialised on whether these are None.
    offsets: None = None
    tails: None = None


type AnyNetwork = Network | StencilNetwork


def find_steps(node_count: int, edge_batches: list[Edges]) -> Indices | None:
    """Return the steps of a graph in increasing order, or None if it is no stencil."""
    steps, edge_count = np.empty(0, np.uint32), 0
    for edges in edge_batches:
        if isinstance(edges, GridTopology):
            found, count = edges.runs[:, 3], edges.edge_count
        else:
            _collect_steps(edges, found := np.zeros(_MAX_STEP_COUNT + 1, np.uint32))
            found, count = found[found > 0], len(edges)
        steps, edge_count = np.union1d(steps, found), edge_count + count
    if not 0 < len(steps) <= _MAX_STEP_COUNT:
        return None
    size = len(steps) * (node_count + 2 * int(steps[-1]))
    return steps if size < min(edge_count / _MIN_DENSITY, 2**31 - 2) else None


def create_stencil_network(
    node_count: int, steps: Indices, dtype: DTypeLike, run: of.Run
) -> StencilNetwork:
    """Create a network with zero capacities. Node i of the graph is its node ``i + steps[-1]``."""
    size, forward = node_count + 2 * int(steps[-1]) + RANGE_LENGTH, steps.astype(np.int64)
    first_arcs = 2 * size * np.arange(len(steps))
    neighbours = np.concatenate([forward, -forward]).astype(np.uint32)
    arcs = np.concatenate([first_arcs, first_arcs - 2 * forward + 1]).astype(np.uint32)
    residual = allocate_filled(2 * size * len(steps), 0, dtype, run)
    return StencilNetwork(steps, neighbours, arcs, residual, allocate_filled(size, 0, dtype, run))


def allocate_filled(length: int, value: int, dtype: DTypeLike, run: of.Run) -> Array:
    """Like `np.full`, with the writes and the page faults spread over the threads of `run`."""
    array = np.empty(length, dtype)
    parts = np.array_split(array, array.nbytes // _FILL_BYTES + 1)
    run.map_kernel(lambda part, _: part.fill(value), [(part,) for part in parts])
    return array


def split_nodes(network: StencilNetwork) -> list[tuple[int, int]]:
    """Return the start and the stop of each region. They cover all nodes but the padding.

    Regions are the units of parallel work. They depend on the network alone, so every thread count
    gives the same flow. Their number is a power of two, which most thread counts divide.
    """
    padding = int(network.steps[-1])
    node_count = len(network.excess) - 2 * padding - RANGE_LENGTH
    max_count = node_count // max(_MIN_REGION_SIZE, _MIN_REGION_STEPS * padding)
    count = 1 << min(max(max_count, 1), _MAX_REGION_COUNT).bit_length() - 1
    return list(itertools.pairwise(padding + node_count * k // count for k in range(count + 1)))


@of.kernel
def _collect_steps(edges: Indices, steps: Indices) -> None:
    """Append the new steps to the non-zero entries of `steps`, until that is full."""
    step = np.int64(0)
    for edge in range(len(edges)):
        difference = abs(np.int64(edges[edge, 1]) - np.int64(edges[edge, 0]))
        if difference != step:
            if steps[-1]:
                return
            step, k = difference, 0
            while steps[k] and steps[k] != step:
                k += 1
            steps[k] = step


@of.kernel
def get_slots(network: AnyNetwork, i: int) -> range:
    """Return the values of `slot` at which `get_arc` gives the arcs that leave node i."""
    start, stop = _get_slot_range(network.offsets, len(network.arcs), i)
    return range(start, stop)


@of.kernel
def count_arcs(network: AnyNetwork, i: int) -> int:
    """Return the number of arcs that leave node i."""
    start, stop = _get_slot_range(network.offsets, len(network.arcs), i)
    return int(np.int64(stop) - np.int64(start))


@of.kernel
def get_arc(network: AnyNetwork, i: int, slot: int) -> tuple[Any, Any]:
    """Return the head and the index of an arc that leaves node i."""
    base = _get_base(network.offsets, i)
    return u32(base + network.neighbours[slot]), u32(base + base + network.arcs[slot])


@of.kernel
def get_tail(network: AnyNetwork, arc: int) -> Any:
    """Return the node that `arc` leaves."""
    return _get_tail(network, network.tails, arc)


@of.kernel
def _get_slot_range(offsets: Indices | None, degree: int, i: int) -> tuple[Any, Any]:
    if offsets is None:
        return u32(0), u32(degree)
    return offsets[i], offsets[i + 1]


@of.kernel
def _get_base(offsets: Indices | None, i: int) -> Any:
    return u32(i) if offsets is None else u32(0)


@of.kernel
def _get_tail(network: AnyNetwork, tails: Indices | None, arc: int) -> Any:
    if tails is None:
        edge, size = u32(arc >> 1), u32(len(network.excess))
        k = u32(edge // size)
        return u32(edge - k * size + u32(arc & 1) * network.neighbours[k])
    return tails[arc]
