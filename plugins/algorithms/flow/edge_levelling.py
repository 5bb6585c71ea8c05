"""The traversal of `levelling` for an explicit network: one edge at a time, in place."""

import math
from typing import Any

import numpy as np

import oriframe as of
from oriframe.plugin_api import Network, Reals, u32

from .levelling import RELAXATION_SHIFT, Schedule, compute_flow, level_in_rounds
from .sampling import estimate_median_magnitude, sample_values

#: A search from one root takes about as long as levelling this many edges.
_EDGES_PER_ROOT = 180
#: `Schedule.min_passes`.
_MIN_PASSES = 6
#: Consecutive edges share a node, so this many edge ranges are interleaved to hide the latency.
_LANE_COUNT = 4
#: The number of consecutive edges in each range.
_LANE_LENGTH = 260


def level_excesses(network: Network, token: of.CancellationToken) -> None:
    """Push flow in place from higher to lower excesses."""
    is_large = len(network.residual) // 2 >= _LANE_COUNT * _LANE_LENGTH
    if is_large and (unit := select_flow_unit(network.residual, network.excess)):
        real: Any = network.excess.dtype.type
        _level_network(network, real(unit), _LANE_LENGTH, token)
    _augment_single_arcs(network)


@of.kernel
def level_small_network(network: Network, unit: float, token: of.CancellationToken) -> None:
    """Do the same within a kernel, on a float64 network that fits the cache; `unit` may be 0."""
    lane_length = len(network.residual) // (2 * _LANE_COUNT)
    if lane_length and unit:
        _level_network(network, unit, lane_length, token)
    _augment_single_arcs(network)


def select_flow_unit(residual: Reals, excess: Reals) -> float:
    """Return a power of two well below the median capacity, whose multiples add up exactly."""
    if not (median := estimate_median_magnitude(residual)):
        return 0.0
    unit = 2.0 ** (math.frexp(median)[1] - 5)
    if residual.dtype == np.float32:
        return max(unit, 1.0)
    # Large quantised costs may have no significand bits to spare for a finer flow.
    sample = np.concatenate([sample_values(residual), sample_values(excess)])
    return max(unit, _compute_binary_quantum(sample))


def _compute_binary_quantum(values: Reals) -> float:
    """Return the greatest power of two that divides all the finite values, or 0 if all are 0."""
    fractions, exponents = np.frexp(values[np.isfinite(values) & (values != 0)])
    significands = np.ldexp(fractions, 53).astype(np.int64)
    quanta = np.ldexp(significands & -significands, exponents - 53)
    return float(quanta.min()) if len(quanta) else 0.0


@of.kernel
def _level_network(
    network: Network, unit: float, lane_length: int, token: of.CancellationToken
) -> None:
    edge_count = len(network.residual) // 2
    schedule = Schedule(1, _MIN_PASSES, edge_count / _EDGES_PER_ROOT)
    state = network, unit, lane_length, token
    level_in_rounds(_run_passes, state, schedule, 0, edge_count)


@of.kernel
def _run_passes(state: tuple[Network, float, int, of.CancellationToken], pass_count: int) -> int:
    """Return how many edges carried flow between excesses of opposite sign, in the last pass."""
    network, unit, lane_length, token = state
    residual, excess, sign_changes = network.residual, network.excess, 0
    for _ in range(pass_count):
        sign_changes = 0
        for block in range(len(residual) // (2 * _LANE_COUNT * lane_length)):
            of.check_cancelled(token, 2 * _LANE_COUNT * lane_length)
            for k in range(lane_length):
                for lane in range(_LANE_COUNT):
                    forward = u32(2 * ((block * _LANE_COUNT + lane) * lane_length + k))
                    reverse = u32(forward + 1)
                    i, j = network.tails[forward], network.tails[reverse]
                    excess_i, excess_j = excess[i], excess[j]
                    high, low = residual[forward], -residual[reverse]
                    flow = compute_flow(excess_i - excess_j, low, high, unit, RELAXATION_SHIFT)
                    excess[i], excess[j] = excess_i - flow, excess_j + flow
                    residual[forward], residual[reverse] = high - flow, flow - low
                    sign_changes += ((excess_i > 0) != (excess_j > 0)) & (flow != 0)
    return sign_changes


@of.kernel
def _augment_single_arcs(network: Network) -> None:
    """Augment along every arc that leads directly from an excess to a deficit."""
    tails, residual, excess = network.tails, network.residual, network.excess
    for edge in range(len(residual) // 2):
        arc = u32(2 * edge)
        if (excess[tails[arc]] > 0) != (excess[tails[u32(arc + 1)]] > 0):
            arc = u32(arc + (excess[tails[arc]] <= 0))
            i, j = tails[arc], tails[u32(arc ^ 1)]
            flow = min(excess[i], residual[arc], -excess[j])
            excess[i] -= flow
            excess[j] += flow
            residual[arc] -= flow
            residual[u32(arc ^ 1)] += flow
