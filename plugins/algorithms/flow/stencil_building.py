"""The construction of a stencil network, in the narrowest type that holds every flow exactly."""

import math
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import EPSILON, Array, GridTopology, Indices, Reals, get_value_range, u32

from .sampling import sample_magnitudes
from .stencil import Edges, StencilNetwork, create_stencil_network, split_nodes
from .stencil_levelling import MAX_UNITS

#: float32 holds every integer up to this.
_MAX_FLOAT32_INTEGER = 2**24
#: The flow unit disregards capacities above this multiple of the median.
_OUTLIER_RATIO = 8
#: The reciprocal of the unit must be finite.
_MIN_UNIT = 2.0**-1000


class EdgeBatch(NamedTuple):
    """Edges (i, j), whose arcs have the capacities ``weights * factors``."""

    edges: Edges
    #: One per edge. An array of edges may instead have one per arc, in the order of `factors`.
    weights: Reals
    #: From i to j, and from j to i.
    factors: tuple[float, float] = (1.0, 1.0)


def build_stencil_network(
    steps: Indices, unary: Reals, batches: list[EdgeBatch], is_integral: bool, run: of.Run
) -> tuple[StencilNetwork, float]:
    """Return a network whose cuts are proportional to the energies, and its unit of levelling.

    The unit is a power of two whose multiples add up exactly. An int16 network is scaled to make
    it 1.
    """
    bound = sum(get_value_range(batch.weights)[1] * max(batch.factors) for batch in batches)
    sample = np.concatenate([sample_magnitudes(b.weights) * max(b.factors) for b in batches])
    outlier = _OUTLIER_RATIO * float(np.median(sample)) if len(sample) else math.inf
    # Only an array can hold parallel edges, and `_add_batch` must see their entire sums.
    batches = sorted(batches, key=lambda batch: isinstance(batch.edges, np.ndarray))
    while True:
        dtype, unit = _select_capacity_type(2 * len(steps), bound or 1.0, outlier, is_integral)
        network = create_stencil_network(len(unary), steps, dtype, run)
        scale = 1 / unit if dtype is np.int16 else 1.0
        max_capacity = max(_add_batch(network, batch, scale, run) for batch in batches) / scale
        if max_capacity <= bound:
            break
        bound = 2 * max_capacity  # of parallel edges
    # An excess above the sum of a node's capacities decides its side, whatever its size.
    max_excess = MAX_UNITS if dtype is np.int16 else 4.0 * len(steps) * (bound or 1.0)
    padding = int(steps[-1])
    arguments = [
        (unary[start - padding : stop - padding], scale, float(max_excess), network.excess[start:])
        for start, stop in split_nodes(network)
    ]
    run.map_kernel(_set_excesses, arguments)
    return network, unit * scale


def _select_capacity_type(
    degree: int, max_capacity: float, outlier: float, is_integral: bool
) -> tuple[type[np.number], float]:
    """Return the narrowest exact type, and the least unit that lets levelling work in int16."""
    max_value = 4 * degree * max_capacity  # of an excess after any flow
    unit = max(degree * min(max_capacity, outlier) / MAX_UNITS, max_value * EPSILON, _MIN_UNIT)
    unit = 2.0 ** math.frexp(unit)[1]
    if is_integral and unit <= 1 and degree * max_capacity < MAX_UNITS * unit:
        return np.int16, unit
    is_single = is_integral and max_value <= _MAX_FLOAT32_INTEGER * min(unit, 1)
    return np.float32 if is_single else np.float64, unit


def _add_batch(network: StencilNetwork, batch: EdgeBatch, scale: float, run: of.Run) -> float:
    """Add the capacities times `scale`. Return the largest sum, or 0 if no edges are parallel."""
    edges, weights, (forward, reverse) = batch
    factors = forward * scale, reverse * scale
    if not isinstance(edges, GridTopology):
        return _add_edges(network, edges, weights.reshape(len(edges), -1), factors)
    arguments = network, edges.runs, weights, factors
    run.map_kernel(_add_runs, [(*arguments, *region) for region in split_nodes(network)])
    return 0.0


@of.kernel
def _add_edges(
    network: StencilNetwork, edges: Indices, weights: Reals, factors: tuple[float, float]
) -> float:
    step, first_edge, max_capacity = np.int64(0), 0, 0.0
    for edge in range(len(edges)):
        i, j = np.int64(edges[edge, 0]), np.int64(edges[edge, 1])
        if abs(j - i) != step:
            step = abs(j - i)
            first_edge = _find_first_edge(network, int(step))
        arc = u32(2 * (first_edge + min(i, j)) + (j < i))
        forward = network.residual[arc] + weights[edge, 0] * factors[0]
        reverse = network.residual[u32(arc ^ 1)] + weights[edge, -1] * factors[1]
        network.residual[arc], network.residual[u32(arc ^ 1)] = forward, reverse
        max_capacity = max(max_capacity, forward, reverse)
    return max_capacity


@of.kernel
def _add_runs(
    network: StencilNetwork,
    runs: Indices,
    weights: Reals,
    factors: tuple[float, float],
    start: int,
    stop: int,
    token: of.CancellationToken,
) -> None:
    """Add the edges of `GridTopology.runs` whose first node is in the range `start:stop`."""
    padding = int(np.int64(network.steps[-1]))
    for run in range(len(runs)):
        cell, length = int(np.int64(runs[run, 1])), int(np.int64(runs[run, 2]))
        first, last = max(start - padding - cell, 0), min(stop - padding - cell, length)
        if first < last:
            of.check_cancelled(token, last - first)
            edge = _find_first_edge(network, runs[run, 3]) + cell + first
            residual, run_weights = network.residual[2 * edge :], weights[runs[run, 0] + first :]
            for k in range(last - first):
                weight = run_weights[k]
                residual[2 * k] += weight * factors[0]
                residual[2 * k + 1] += weight * factors[1]


@of.kernel
def _find_first_edge(network: StencilNetwork, step: int) -> int:
    """Return the edge that joins the graph's nodes 0 and `step`."""
    k = 0
    while network.steps[k] != step:
        k += 1
    return int(k * len(network.excess) + network.steps[-1])


@of.kernel
def _set_excesses(
    unary: Reals, scale: float, max_excess: float, excess: Array, token: of.CancellationToken
) -> None:
    of.check_cancelled(token, len(unary))
    for i in range(len(unary)):
        gain = np.float64(unary[i, 0]) - unary[i, 1] if unary[i, 0] != unary[i, 1] else 0.0
        excess[i] = max(-max_excess, min(gain * scale, max_excess))
