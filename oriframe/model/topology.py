"""The edges of a grid: direction by direction, each in the C order of its cells."""

import bisect
import collections
import functools
import itertools
import math
import weakref
from collections.abc import Sequence

import numpy as np

from .. import limits
from ..errors import ModelError
from ..jit import kernel
from ..numerics import Array, Indices, freeze, map_slices

#: The offset from a cell to a neighbour: -1, 0 or 1 for each axis.
type Step = tuple[int, ...]

#: The number of candidate neighbours of a cell is 3 to the power of the axis count.
_MAX_GRID_AXES = 8

#: The edge arrays in use. The frames of a video share one, so solvers can compare their graphs by
#: identity.
_shared_edges: weakref.WeakValueDictionary[object, Indices] = weakref.WeakValueDictionary()
#: The last few small arrays are kept alive, since building one would add a tenth to a solve.
_recent_edges: collections.deque[Indices] = collections.deque(maxlen=4)
_MAX_RETAINED_EDGES = 2**14


class GridTopology:
    """The edges of a grid, without an array that lists them.

    Attributes
    ----------
    shape : tuple of int
        The shape of the grid.
    steps : tuple of tuple of int
        For each direction, the offset from a cell to its neighbour.
    edge_count : int
        The number of edges.
    """

    def __init__(self, shape: tuple[int, ...], steps: tuple[Step, ...]) -> None:
        self.shape, self.steps = shape, steps
        self.edge_count = sum(map(math.prod, get_edge_shapes(shape, steps)))
        limits.check_limit(self.edge_count, limits.FACTORS, "edges in the grid")

    @functools.cached_property
    def runs(self) -> Indices:
        """Rows (e, i, length, d): for k < length, edge e + k joins cells i + k and i + k + d."""
        strides = [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
        parts, first_edge = [np.empty((0, 4), np.uint32)], 0
        for step, sides in zip(self.steps, get_edge_shapes(self.shape, self.steps), strict=True):
            if not all(sides):
                continue
            # From the last axis that the step crosses, the edges' first cells are consecutive.
            last_axis = max(axis for axis, offset in enumerate(step) if offset)
            cells = np.array([sum(s for s, d in zip(strides, step, strict=True) if d < 0)])
            for side, stride in zip(sides[:last_axis], strides, strict=False):
                cells = np.add.outer(cells, np.arange(side) * stride).reshape(-1)
            length = math.prod(sides[last_axis:])
            parts.append(part := np.empty((len(cells), 4), np.uint32))
            part[:, 0], part[:, 1] = first_edge + length * np.arange(len(cells)), cells
            part[:, 2:] = length, math.sumprod(step, strides)
            first_edge += length * len(cells)
        return freeze(np.concatenate(parts))

    def select_runs(self, edges: slice) -> Indices:
        """Return the rows of `runs` that hold the consecutive `edges`, shortened to those."""
        runs, starts = self.runs, self.runs[:, 0]
        if edges.stop - edges.start == self.edge_count:
            return runs
        first, last = bisect.bisect(starts, edges.start) - 1, bisect.bisect_left(starts, edges.stop)
        runs = runs[first:last].copy()
        runs[-1, 2] = edges.stop - runs[-1, 0]
        skipped = edges.start - runs[0, 0]
        runs[0, :2] += skipped
        runs[0, 2] -= skipped
        return freeze(runs)

    def compute_degrees(self) -> Array:
        """Return the number of edges at each cell, as a flat array."""
        degrees = np.zeros(self.shape, np.uint16)
        ends = {-1: slice(1, None), 0: slice(None), 1: slice(-1)}
        for step, sign in itertools.product(self.steps, (1, -1)):
            degrees[*(ends[sign * offset] for offset in step)] += 1
        return degrees.reshape(-1)


def get_grid_edges(shape: tuple[int, ...], steps: tuple[Step, ...] | None = None) -> Indices:
    """Return the (m, 2) pairs of cells that are one of `steps` apart; by default along an axis."""
    steps = steps or list_axis_steps(len(shape))
    if (edges := _shared_edges.get((shape, steps))) is None:
        topology = GridTopology(shape, steps)
        edges = np.empty((topology.edge_count, 2), np.uint32)
        map_slices(lambda rows: _fill_edges(topology.select_runs(rows), edges), len(edges))
        _shared_edges[shape, steps] = freeze(edges)
        if len(edges) <= _MAX_RETAINED_EDGES:
            _recent_edges.append(edges)
    return edges


@functools.cache
def list_axis_steps(axis_count: int) -> tuple[Step, ...]:
    """Return the step along each axis, in the order of the axes."""
    return tuple(map(tuple, np.eye(axis_count, dtype=int).tolist()))


def list_steps(axis_count: int, neighbour_count: int, what: str) -> tuple[Step, ...]:
    """Return one of each two opposite steps to a cell's neighbours, by length and then by value."""
    if not 0 < axis_count <= _MAX_GRID_AXES:
        raise ModelError(f"{what} needs a grid of 1 to {_MAX_GRID_AXES} axes, not {axis_count}")
    steps = [s for s in itertools.product((-1, 0, 1), repeat=axis_count) if s > (0,) * axis_count]
    steps.sort(key=np.count_nonzero)
    allowed = (2 * np.cumsum(np.bincount(np.count_nonzero(steps, axis=1))[1:])).tolist()
    if neighbour_count not in allowed:
        raise ModelError(f"{what} must be one of {allowed} here, not {neighbour_count!r}")
    return tuple(steps[: int(neighbour_count) // 2])


def get_edge_shapes(shape: tuple[int, ...], steps: Sequence[Step]) -> list[tuple[int, ...]]:
    """Return the shape of the array of edges in the direction of each step."""
    return [tuple(max(s - abs(d), 0) for s, d in zip(shape, step, strict=True)) for step in steps]


@kernel
def _fill_edges(runs: Indices, edges: Indices) -> None:
    for run in range(len(runs)):
        run_edges, cell, offset = edges[runs[run, 0] :], runs[run, 1], runs[run, 3]
        for k in range(np.int64(runs[run, 2])):
            run_edges[k, 0] = cell + k
            run_edges[k, 1] = cell + k + offset
