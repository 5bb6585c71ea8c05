"""Jump moves on recycled flows: the primal-dual method of Kolmogorov and Shioura (2009).

The energy is a sum of convex functions of x_i and of x_i - x_j. A move adds one `step` to any
subset of the labels, and the best subset is a minimum cut. A labelling that no move with step 1 or
-1 improves is optimal (Murota, 2003).

Each edge keeps a flow between the slopes of its cost on either side of the current difference. A
move saturates the edges that it cuts, so the same flow is valid for the next cut. A cut for one
direction never creates an excess for the other, so the last flow is a dual optimum.
"""

import math
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    EPSILON,
    RANDOM_ACCESS_WORK,
    SAFETY_MARGIN,
    SUM_ERROR,
    Array,
    Network,
    Reals,
    add_compensated,
    freeze,
)

from ..flow import FlowGraph
from ..flow.boykov_kolmogorov import SOURCE, Trees, initialise_trees, prepare_workspace
from ..flow.max_flow import complete_max_flow
from ..graph.pair_costs import get_pair_cost
from .costs import OrderedEdges


class _State(NamedTuple):
    edges: OrderedEdges
    unary: Reals
    label_counts: Array
    #: A feasible labelling.
    labels: Array
    #: The dual variable of each edge, as a cost per unit of x_i - x_j.
    flows: Reals


class JumpMoves:
    """A feasible labelling, which `try_move` improves, and the flows that bound its energy."""

    def __init__(
        self, model: of.Model, edges: OrderedEdges, labels: Array, flows: Reals, run: of.Run
    ) -> None:
        count = model.n_variables
        self._model, self._token = model, run.create_token()
        self._state = _State(
            edges,
            freeze(model.canonical.unary),
            model.n_labels.astype(np.int64),
            labels.astype(np.int64),
            flows,
        )
        self._network = FlowGraph.from_edges(count, edges.edges).create_network()
        self._trees, self._workspace = Trees.allocate(count), prepare_workspace(None, count)
        self.labels = model.as_labels(labels)
        self.energy = model.energy(self.labels)

    def try_move(self, step: int, quantum: float) -> bool:
        """Add `step` to the best subset of the labels, and return whether the energy fell.

        Capacities are rounded to multiples of `quantum`, a power of two or 0. Their sums are then
        exact, so that no rounding error is left as an excess for the search to route.
        """
        state, network, trees = self._state, self._network, self._trees
        if not (total_excess := _fill_network(state, network, step, quantum, self._token)):
            return False
        # No arc needs more. This removes `inf`, and lets a small excess refine the flows.
        capacities = np.minimum(network.residual, 2 * total_excess, out=network.residual).copy()
        self._workspace = prepare_workspace(self._workspace, len(state.labels))
        initialise_trees(network, trees, self._workspace)
        self._workspace = complete_max_flow(network, trees, self._workspace, self._token)
        _add_flows(state.flows, capacities, network.residual, 1 if step > 0 else -1)
        if not (is_moved := trees.side == SOURCE).any():
            return False
        labels = self._model.as_labels(state.labels + step * is_moved)
        if not (energy := self._model.energy(labels)) < self.energy:
            return False
        state.labels[:], self.labels, self.energy = labels, labels, energy
        return True

    def compute_lower_bound(self) -> float:
        """Return the dual objective of the flows, which is a bound even if they are not optimal."""
        terms = _sum_dual_terms(self._state, self._network, self._token)
        tolerance = self._model.get_tolerance(self.labels)
        error = 0 if tolerance.is_exact else SUM_ERROR * tolerance.magnitude
        return math.fsum([*terms, self._model.canonical.constant, -error])


@of.kernel
def get_difference_cost(edges: OrderedEdges, label_counts: Array, e: int, difference: int) -> float:
    """Return the cost of edge e if x_i - x_j is `difference`; `inf` if no labels differ by that."""
    if not -label_counts[edges.edges[e, 1]] < difference < label_counts[edges.edges[e, 0]]:
        return np.inf
    return get_pair_cost(edges.costs, e, difference, 0)


@of.kernel
def _fill_network(
    state: _State, network: Network, step: int, quantum: float, token: of.CancellationToken
) -> float:
    """Set the residual network of a move, per unit of `step`, and return its total excess.

    A flow that is outside its edge's slopes, as after a change of the step size, is clipped.
    """
    edges, unary, label_counts, labels, flows = state
    scale, sign = 1 / abs(step), 1 if step > 0 else -1
    for i in range(len(labels)):
        of.check_cancelled(token, RANDOM_ACCESS_WORK)
        cost = unary[i, labels[i] + step] if 0 <= labels[i] + step < label_counts[i] else np.inf
        network.excess[i] = _round_to_quantum(
            (np.float64(unary[i, labels[i]]) - cost) * scale, quantum
        )
    for e in range(len(flows)):
        of.check_cancelled(token, RANDOM_ACCESS_WORK)
        i, j = edges.edges[e, 0], edges.edges[e, 1]
        difference = labels[i] - labels[j]
        cost = get_difference_cost(edges, label_counts, e, difference)
        next_cost = get_difference_cost(edges, label_counts, e, difference + step)
        previous_cost = get_difference_cost(edges, label_counts, e, difference - step)
        max_flow = _round_to_quantum((next_cost - cost) * scale, quantum)
        min_flow = _round_to_quantum((cost - previous_cost) * scale, quantum)
        flow = max(min(_round_to_quantum(sign * flows[e], quantum), max_flow), min_flow)
        network.residual[2 * e], network.residual[2 * e + 1] = (
            max(max_flow - flow, 0.0),
            flow - min_flow,
        )
        network.excess[i] -= flow
        network.excess[j] += flow
        flows[e] = sign * flow
    total_excess = 0.0
    for excess in network.excess:
        total_excess += max(excess, 0.0)
    return total_excess


@of.kernel
def _round_to_quantum(value: float, quantum: float) -> float:
    return float(np.rint(value / quantum) * quantum if abs(value) < quantum / EPSILON else value)


@of.kernel
def _add_flows(flows: Reals, capacities: Reals, residual: Reals, sign: int) -> None:
    """Add the flow of a cut, read from the smaller arc, which has the smaller rounding error."""
    for e in range(len(flows)):
        if capacities[2 * e] <= capacities[2 * e + 1]:
            flows[e] += sign * (capacities[2 * e] - residual[2 * e])
        else:
            flows[e] -= sign * (capacities[2 * e + 1] - residual[2 * e + 1])


@of.kernel
def _sum_dual_terms(
    state: _State, network: Network, token: of.CancellationToken
) -> tuple[float, float, float]:
    """Return the labelling's energy, its compensation, and minus the sum of the terms' slacks.

    The slack of a term is the most that it gains by itself, once the flows are linear costs.
    """
    edges, unary, label_counts, labels, flows = state
    energy = compensation = total_slack = 0.0
    for i in range(len(labels)):
        start, stop = network.offsets[i], network.offsets[i + 1]
        of.check_cancelled(token, label_counts[i] + RANDOM_ACCESS_WORK * np.int64(stop - start))
        inflow = inflow_error = slack = 0.0
        for arc in network.arcs[start:stop]:
            flow = flows[arc // 2] if arc % 2 else -flows[arc // 2]
            inflow, inflow_error = add_compensated(inflow, inflow_error, flow)
        cost, inflow = float(np.float64(unary[i, labels[i]])), inflow + inflow_error
        for label in range(label_counts[i]):
            slack = _update_slack(slack, unary[i, label] - cost, inflow * (label - labels[i]))
        energy, compensation = add_compensated(energy, compensation, cost)
        total_slack += slack
    for e in range(len(flows)):
        i, j = edges.edges[e, 0], edges.edges[e, 1]
        difference, slack = labels[i] - labels[j], 0.0
        cost = get_difference_cost(edges, label_counts, e, difference)
        is_exactly_convex = not edges.costs.stride[edges.costs.table[e]]  # a `Difference`
        for direction in (1, -1):
            previous_gain = 0.0
            for distance in range(1, label_counts[i] + label_counts[j]):
                of.check_cancelled(token, 1)
                other = get_difference_cost(
                    edges, label_counts, e, difference + direction * distance
                )
                linear_cost = flows[e] * direction * distance
                slack, gain = (
                    _update_slack(slack, other - cost, linear_cost),
                    linear_cost - other + cost,
                )
                if other == np.inf or (
                    is_exactly_convex and previous_gain - gain > SAFETY_MARGIN * (other + cost)
                ):
                    break
                previous_gain = gain
        energy, compensation = add_compensated(energy, compensation, cost)
        total_slack += slack
    return energy, compensation, -total_slack * (1 + SAFETY_MARGIN)


@of.kernel
def _update_slack(slack: float, cost_change: float, linear_cost: float) -> float:
    """Return the larger of `slack` and an upper bound on ``linear_cost - cost_change``."""
    gain = linear_cost - cost_change + EPSILON * (abs(linear_cost) + abs(cost_change))
    return gain if gain > slack else slack  # `gain` is NaN for a forbidden label
