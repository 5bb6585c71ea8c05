"""The flow network of a move in which each variable picks `zero[i]` or `one[i]`.

With y = 1 for the source side, an edge that costs A, P, Q, D at y = 00, 10, 01, 11 is

    A + c_i y_i + c_j y_j + r y_i (1 - y_j) + s (1 - y_i) y_j

for any residual capacities with r + s = P + Q - A - D and the unary offsets c_i = P - A - r,
c_j = Q - A - s (Kolmogorov and Zabih, 2004). So any flow, clipped to that sum, is a valid start,
and the excesses follow from it. Where the sum is negative, P and Q are raised until it is 0. The
cut then minimises an upper bound that is tight at `zero`.
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import SUM_ERROR, Array, Indices, Mask, Network, Reals, u32

#: Where the initial flow comes from: equal unary offsets at both ends of each edge, the network's
#: residual capacities, or the offsets that the caller has written for the even arcs.
FROM_SCRATCH, FROM_RESIDUALS, FROM_OFFSETS = range(3)
#: The costs A, P, Q and D of an edge.
CornerCosts = tuple[float, float, float, float]


class MoveState(NamedTuple):
    """The unary costs and the current labels."""

    unary: Reals
    labels: Indices
    #: `unary[i, labels[i]]`, which saves a cache miss.
    current_cost: Reals


class Move(NamedTuple):
    """The two labels between which each variable chooses."""

    zero: Indices
    one: Indices
    #: Scratch space: per arc, what its edge adds to the cost of y = 1 at its tail.
    unary_offset: Reals


@of.kernel
def make_submodular(corners: CornerCosts) -> tuple[float, float, float, float, bool]:
    """Return P - A, Q - A, r + s, the rounding error of that, and whether P and Q were raised."""
    a = corners[0]
    p, q, d = corners[1] - a, corners[2] - a, corners[3] - a
    error, total = SUM_ERROR * (abs(a) + abs(p) + abs(q)), p + q - d
    is_truncated = total < -error
    if total < 0:
        p, q, total = p - total / 2, q - total / 2, 0.0
    return p, q, total, error, is_truncated


@of.kernel
def set_edge(
    network: Network, move: Move, flow_origin: int, edge: int, corners: CornerCosts
) -> bool:
    """Set r, s, c_i and c_j, and return whether the edge is not submodular."""
    forward, reverse, d = u32(2 * edge), u32(2 * edge + 1), corners[3] - corners[0]
    p, q, total, error, is_truncated = make_submodular(corners)
    r: float = np.float64(network.residual[forward])
    s: float = np.float64(network.residual[reverse])
    # An unchanged edge keeps its residual capacities exactly, so that no tree arc saturates.
    if flow_origin != FROM_RESIDUALS or abs(r + s - total) > error:
        offset = move.unary_offset[forward] if flow_origin == FROM_OFFSETS else d / 2
        r = (total + r - s) / 2 if flow_origin == FROM_RESIDUALS else p - offset
        r = r if r < total else total  # also replaces NaN
        r = r if r > 0 else 0.0
        s = total - r
    network.residual[forward], network.residual[reverse] = r, s
    move.unary_offset[forward], move.unary_offset[reverse] = p - r, q - s
    return is_truncated


@of.kernel
def set_excess(network: Network, state: MoveState, move: Move, i: int) -> None:
    """Set the excess of node i from its unary costs and the offsets of all its edges."""
    label = move.zero[i]
    cost = state.current_cost[i] if label == state.labels[i] else state.unary[i, label]
    excess = np.float64(cost) - state.unary[i, move.one[i]]
    magnitude = abs(excess)
    for k in range(network.offsets[i], network.offsets[i + 1]):
        offset = move.unary_offset[network.arcs[k]]
        excess -= offset
        magnitude += abs(offset)
    network.excess[i] = 0 if abs(excess) < SUM_ERROR * magnitude else excess


@of.kernel
def stamp_neighbourhoods(network: Network, nodes: Array, timestamps: Indices, time: int) -> None:
    """Set the timestamps of `nodes` and of their neighbours to `time`."""
    for i in nodes:
        timestamps[i] = time
        for k in range(network.offsets[i], network.offsets[i + 1]):
            timestamps[network.neighbours[k]] = time


def find_incident_edges(network: Network, nodes: Indices) -> Array:
    """Return the ascending edges that have an end among `nodes`."""
    is_incident = np.zeros(len(network.tails) // 2, bool)
    _mark_incident_edges(network, nodes, is_incident)
    return np.flatnonzero(is_incident)


@of.kernel
def _mark_incident_edges(network: Network, nodes: Indices, is_incident: Mask) -> None:
    for i in nodes:
        for k in range(network.offsets[i], network.offsets[i + 1]):
            is_incident[network.arcs[k] >> 1] = True
