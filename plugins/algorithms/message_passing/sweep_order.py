"""The order in which a sweep visits the variables.

A large graph is swept from both ends of its index range at once, and last where the two fronts
meet. No edge joins the fronts, so two threads can take one each. A single thread that alternates
between them also gains: consecutive visits have no data dependency.
"""

from typing import NamedTuple

import numpy as np

from oriframe.plugin_api import Array, Indices, build_adjacency, freeze

#: Smaller graphs are swept in index order, with one front. A variable counts once for each
#: `_LABELS_PER_UNIT` of its labels, and at least once.
_MIN_TWO_FRONT_VARIABLES, _LABELS_PER_UNIT = 2**15, 4


class SweepOrder(NamedTuple):
    """The variables in the order of a forward sweep, with their slots.

    Position p holds `variables[p]`. Its `slots` from `offsets[2p]` lead to earlier variables, and
    those from `offsets[2p + 1]` to `offsets[2p + 2]` to later ones.
    """

    variables: Indices
    offsets: Indices
    slots: Indices
    #: The variable at each slot.
    endpoints: Indices
    #: Before this position, the even positions are one front and the odd positions the other.
    fronts_end: int


def build_sweep_order(edges: Indices, variables: Array, fronts_end: int = 0) -> SweepOrder:
    """Return the order that visits `variables` in sequence."""
    positions = np.empty(len(variables), np.uint32)
    positions[variables] = np.arange(len(variables), dtype=np.uint32)
    keys = 2 * positions.take(edges)
    is_forward = keys[:, 0] < keys[:, 1]
    keys[:, 0] += is_forward
    keys[:, 1] += ~is_forward
    offsets, _, slots = build_adjacency(2 * len(variables), keys)
    endpoints = freeze(edges.reshape(-1))
    return SweepOrder(freeze(variables.astype(np.uint32)), offsets, slots, endpoints, fronts_end)


def build_two_front_order(edges: Indices, n_labels: Array) -> SweepOrder:
    """Return an order with two fronts, or index order if the graph is small or has no separator."""
    count, half = len(n_labels), len(n_labels) // 2
    if max(count, n_labels.sum() // _LABELS_PER_UNIT) >= _MIN_TWO_FRONT_VARIABLES:
        is_upper = edges >= half
        is_separator = np.zeros(count, bool)
        is_separator[edges[is_upper[:, 0] != is_upper[:, 1]]] = True
        upper_front = count - 1 - np.flatnonzero(~is_separator[: half - 1 : -1])[:half]
        if len(upper_front) >= count // 4:
            fronts = np.column_stack([np.arange(len(upper_front)), upper_front]).reshape(-1)
            is_remaining = np.ones(count, bool)
            is_remaining[fronts] = False
            variables = np.concatenate([fronts, np.flatnonzero(is_remaining)])
            return build_sweep_order(edges, variables, len(fronts))
    return build_sweep_order(edges, np.arange(count))
