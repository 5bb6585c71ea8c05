"""The levelling of `flow.levelling`, for all the labels of two blocks at once.

It works on a copy of a tile's networks in 16-bit multiples of a flow unit. A pass then costs less
than one for a single label, so there can be many passes, with a strong over-relaxation. They leave
few excesses, and short paths, to the search. Any flows are valid, so the copy need not be exact.
"""

import math
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Network, simd, u32

from ...flow.levelling import compute_flow
from ...flow.sampling import estimate_median_magnitude
from ...graph.edge_evaluator import EdgeEvaluator
from ...graph.pair_costs import PairCosts
from ..network import MoveState
from .duals import BLOCK_SIZE, Duals, RangeCache, add_to_row, get_flow_ranges, load_deficits

#: All but 2**-this of the difference of two excesses is pushed.
_RELAXATION_SHIFT = 4
#: The number of passes over a tile.
_PASS_COUNT = 28
#: The labels of two blocks fill a register.
_WIDTH = 2 * BLOCK_SIZE
#: Excesses and capacities are clamped to this many units, so that their sums fit in 16 bits.
_MAX_UNITS = 2**14 - 2**_RELAXATION_SHIFT
#: A typical capacity has about this many bits of units. Fewer leave a gradient in level regions.
_CAPACITY_BITS = 10
#: The number of edges from which the flow unit is estimated.
_SAMPLE_SIZE = 64


class _Tile(NamedTuple):
    """The 16-bit copy of one or two blocks on the variables from `start`."""

    #: The vectors of one block, and of both.
    spec: simd.VectorSpec
    pair_spec: simd.VectorSpec
    start: int
    blocks: Array
    unit: float
    edges: Indices
    #: Per edge: the offsets of its ends in `deficits`, and its forward and total residual capacity.
    ends: Indices
    residuals: Array
    deficits: Array


def select_unit(model: of.Model, edges: Indices) -> float:
    """Return a power of two far below a typical edge's cost of a step between two labels, or 0."""
    sample = np.arange(0, len(edges), len(edges) // _SAMPLE_SIZE | 1)
    evaluate = EdgeEvaluator(model.canonical.interactions).evaluate
    labels = np.minimum(model.n_labels[edges[sample]] - 1, [0, 1])
    step = estimate_median_magnitude(evaluate(sample, labels) - evaluate(sample, 0 * labels))
    return step and 2.0 ** (math.frexp(step)[1] - _CAPACITY_BITS)


def level_tile(
    network: Network,
    state: MoveState,
    costs: PairCosts,
    duals: Duals,
    variables: range,
    edges: Indices,
    blocks: Array,
    unit: float,
    token: of.CancellationToken,
) -> None:
    """Push multiples of `unit` from higher to lower excesses, on `edges` within `variables`."""
    tile = _Tile(
        simd.make_vector_spec("int16", BLOCK_SIZE),
        simd.make_vector_spec("int16", _WIDTH),
        variables.start,
        blocks,
        unit,
        edges,
        ends=np.empty((len(edges), 2), np.uint32),
        residuals=simd.allocate_aligned_zeros(len(edges), 2 * _WIDTH, np.int16),
        deficits=simd.allocate_aligned_zeros(len(variables), _WIDTH, np.int16).reshape(-1),
    )
    cache = RangeCache.allocate(duals)
    _load_tile(network, state, costs, duals, cache, tile)
    _level_edges(tile, token)
    _store_tile(network, state, costs, duals, cache, tile)


@of.kernel
def _load_tile(
    network: Network,
    state: MoveState,
    costs: PairCosts,
    duals: Duals,
    cache: RangeCache,
    tile: _Tile,
) -> None:
    for k in range(len(tile.edges)):
        for end in range(2):
            tile.ends[k, end] = _WIDTH * (network.tails[u32(2 * tile.edges[k] + end)] - tile.start)
    for block in tile.blocks:
        lane = block % 2 * BLOCK_SIZE
        for node in range(len(tile.deficits) // _WIDTH):
            deficits = load_deficits(state, duals, u32(tile.start + node), block)
            simd.store(tile.deficits, node * _WIDTH + lane, _round_up(tile, deficits))
        for k in range(len(tile.edges)):
            edge = tile.edges[k]
            low, high, _ = get_flow_ranges(network, costs, duals, cache, state.labels, edge, block)
            flow = simd.load(duals.spec, duals.flows[block, edge], 0)
            forward, reverse = _round_up(tile, high - flow), _round_up(tile, flow - low)
            simd.store(tile.residuals[k], lane, forward)
            simd.store(tile.residuals[k], _WIDTH + lane, forward + reverse)


@of.kernel
def _round_up(tile: _Tile, values: simd.Vector) -> simd.Vector:
    """Convert to units. Rounding up lets the flow saturate a capacity between two multiples."""
    units = simd.minimum(values * (1 / tile.unit) + 0.99, _MAX_UNITS)
    return simd.convert(tile.spec, simd.maximum(units, -_MAX_UNITS))


@of.kernel
def _level_edges(tile: _Tile, token: of.CancellationToken) -> None:
    spec, deficits = tile.pair_spec, tile.deficits
    for _ in range(_PASS_COUNT):
        of.check_cancelled(token, 2 * len(tile.edges))
        for k in range(len(tile.edges)):
            i, j, row = tile.ends[k, 0], tile.ends[k, 1], tile.residuals[k]
            deficit_i, deficit_j = simd.load(spec, deficits, i), simd.load(spec, deficits, j)
            forward, difference = simd.load(spec, row, 0), deficit_j - deficit_i
            min_flow = forward - simd.load(spec, row, _WIDTH)
            flow = compute_flow(difference, min_flow, forward, 1, _RELAXATION_SHIFT)
            simd.store(row, 0, forward - flow)
            simd.store(deficits, i, deficit_i + flow)
            simd.store(deficits, j, deficit_j - flow)


@of.kernel
def _store_tile(
    network: Network,
    state: MoveState,
    costs: PairCosts,
    duals: Duals,
    cache: RangeCache,
    tile: _Tile,
) -> None:
    for block in tile.blocks:
        flows, loads, lane = duals.flows[block], duals.loads[block], block % 2 * BLOCK_SIZE
        for k in range(len(tile.edges)):
            edge = tile.edges[k]
            low, high, _ = get_flow_ranges(network, costs, duals, cache, state.labels, edge, block)
            old = simd.load(duals.spec, flows[edge], 0)
            units = _round_up(tile, high - old) - simd.load(tile.spec, tile.residuals[k], lane)
            new = old + simd.convert(duals.spec, units) * tile.unit
            new = simd.maximum(simd.minimum(new, high), low)
            simd.store(flows[edge], 0, new)
            add_to_row(duals, loads[network.tails[u32(2 * edge)]], new - old)
            add_to_row(duals, loads[network.tails[u32(2 * edge + 1)]], old - new)
