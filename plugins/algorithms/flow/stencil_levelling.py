"""The traversal of `levelling` for a stencil: in int16, and 16 edges per instruction.

Any flow is a valid start for a search, so a network of floats is levelled as a rounded copy.
"""

import itertools
from typing import Any

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, simd

from .levelling import RELAXATION_SHIFT, compute_flow
from .stencil import RANGE_LENGTH, StencilNetwork, split_nodes
from .stencil_passes import run_passes

#: The largest capacity and excess in int16. The difference of two such excesses fits as well.
MAX_UNITS = 16_000
#: Along a shorter step, a vector would load excesses that the one before has just stored.
_MIN_DIRECT_STEP = 32
_SPEC = simd.make_vector_spec("int16", simd.REGISTER_BYTES // 2)


def round_network(network: StencilNetwork, unit: float, run: of.Run) -> StencilNetwork:
    """Return `network` in int16 multiples of `unit`: itself, if it has that type."""
    if network.excess.dtype == np.int16:
        return network
    residual, excess = (np.empty(len(a), np.int16) for a in (network.residual, network.excess))
    rounded = network._replace(residual=residual, excess=excess)
    limits = [0, *(start for start, _ in split_nodes(network)[1:]), len(excess)]
    run.map_kernel(_round_range, [(network, rounded, unit, *r) for r in itertools.pairwise(limits)])
    return rounded


def transfer_flow(
    rounded: StencilNetwork, network: StencilNetwork, unit: float, run: of.Run
) -> None:
    """Push in `network` the flow that its result of `round_network` has received."""

    def transfer_ranges(starts: Array, token: of.CancellationToken) -> None:
        flows = np.empty(RANGE_LENGTH, network.excess.dtype)
        _transfer_ranges(rounded, network, unit, flows, starts, token)

    if rounded is not network:
        run_passes(transfer_ranges, network, 1, run)


def level_stencil(network: StencilNetwork, pass_count: int, run: of.Run) -> None:
    """Push flow from higher to lower excesses in an int16 network, in `pass_count` passes."""
    short_steps = network.steps[network.steps < _MIN_DIRECT_STEP, None]
    is_even_run = np.arange(RANGE_LENGTH + _MIN_DIRECT_STEP) // short_steps % 2 == 0
    masks = is_even_run.astype(np.int16)

    def level_ranges(starts: Array, token: of.CancellationToken) -> None:
        flows = np.zeros(_MIN_DIRECT_STEP + RANGE_LENGTH, np.int16)
        _level_ranges(_SPEC, network, masks, flows, starts, token)

    run_passes(level_ranges, network, pass_count, run)


@of.kernel
def _level_ranges(
    spec: simd.VectorSpec,
    network: StencilNetwork,
    masks: Array,
    flows: Array,
    starts: Array,
    token: of.CancellationToken,
) -> None:
    """Level the edges of each range. Along a short step, alternate runs share no node."""
    excess, count, lane_count = network.excess, RANGE_LENGTH, simd.get_lane_count(spec)
    for start in starts:
        of.check_cancelled(token, count * len(network.steps) // 2)
        for k in range(len(network.steps)):
            step = np.int64(network.steps[k])
            tails, heads = excess[start:], excess[start + step :]
            residual = network.residual[2 * (k * len(excess) + start) :]
            if k >= len(masks):
                for i in range(0, count, lane_count):
                    tail, head = simd.load(spec, tails, i), simd.load(spec, heads, i)
                    flow = _push_flow(spec, residual, i, tail - head)
                    simd.store(tails, i, tail - flow)
                    simd.store(heads, i, head + flow)
                continue
            outflows, inflows = flows[_MIN_DIRECT_STEP:], flows[_MIN_DIRECT_STEP - step :]
            for shift in 0, step:
                mask = masks[k, shift:]
                for i in range(0, count, lane_count):
                    difference = simd.load(spec, tails, i) - simd.load(spec, heads, i)
                    flow = _push_flow(spec, residual, i, difference * simd.load(spec, mask, i))
                    simd.store(outflows, i, flow)
                for i in range(0, count, lane_count):
                    change = simd.load(spec, inflows, i) - simd.load(spec, outflows, i)
                    simd.store(tails, i, simd.load(spec, tails, i) + change)
                for i in range(count, count + step):
                    tails[i] += inflows[i]


@of.kernel
def _push_flow(spec: simd.VectorSpec, residual: Array, edge: int, difference: Any) -> Any:
    """Level the edges from `edge` on, whose excesses differ by `difference`. Return the flow."""
    forward, reverse = simd.load_pairs(spec, residual, 2 * edge)
    flow = compute_flow(difference, reverse * -1, forward, 1, RELAXATION_SHIFT)
    simd.store_pairs(residual, 2 * edge, forward - flow, reverse + flow)
    return flow


@of.kernel
def _round_capacity(capacity: float, scale: float) -> float:
    """Round up, so that an arc that is saturated in the copy is saturated in the original."""
    return float(np.ceil(min(capacity * scale, MAX_UNITS)))


@of.kernel
def _round_range(
    network: StencilNetwork,
    rounded: StencilNetwork,
    unit: float,
    start: int,
    stop: int,
    token: of.CancellationToken,
) -> None:
    source, target, scale = network.excess[start:stop], rounded.excess[start:stop], 1 / unit
    for i in range(len(source)):
        target[i] = np.int32(max(-MAX_UNITS, min(source[i] * scale, MAX_UNITS)))
    for k in range(len(network.steps)):
        of.check_cancelled(token, stop - start)
        first = 2 * (k * len(network.excess) + start)
        source, target = network.residual[first:], rounded.residual[first:]
        for arc in range(2 * (stop - start)):
            target[arc] = np.int32(_round_capacity(source[arc], scale))


@of.kernel
def _transfer_ranges(
    rounded: StencilNetwork,
    network: StencilNetwork,
    unit: float,
    flows: Array,
    starts: Array,
    token: of.CancellationToken,
) -> None:
    excess, count, scale = network.excess, RANGE_LENGTH, 1 / unit
    for start in starts:
        of.check_cancelled(token, count * len(network.steps))
        for k in range(len(network.steps)):
            first = 2 * (k * len(excess) + start)
            residual, levelled = network.residual[first:], rounded.residual[first:]
            tails, heads = excess[start:], excess[start + network.steps[k] :]
            for i in range(count):
                forward, reverse = residual[2 * i], residual[2 * i + 1]
                flow = (_round_capacity(forward, scale) - levelled[2 * i]) * unit
                flow = max(-reverse, min(flow, forward))
                residual[2 * i], residual[2 * i + 1] = forward - flow, reverse + flow
                flows[i] = flow
            for i in range(count):
                tails[i] -= flows[i]
            for i in range(count):
                heads[i] += flows[i]
