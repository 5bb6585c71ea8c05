"""Kovtun's test for Potts models in O(log L) cuts (after Gridchyn and Kolmogorov, 2013).

For a label a, cut with the unary cost of a against the minimum of the others. The smallest source
side X_a takes a in every optimum. A cut between two sets of labels has X_a on the side of a, so
bisecting the labels leaves each variable one candidate, and all the parts at a level share one cut.
A final cut tests all the candidates at once. It is sound for any candidates.
"""

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    Array,
    Indices,
    Mask,
    MaxFlow,
    Network,
    Reals,
    freeze,
    u32,
)

from ..flow import get_flow_graph
from ..flow.precision import select_capacity_dtype
from ..flow.stencil import StencilNetwork, find_steps, get_arc, get_slots, split_nodes
from ..flow.stencil_building import EdgeBatch, build_stencil_network
from ..flow.stencil_flow import compute_stencil_cut
from ..flow.tiled_flow import TiledEngine
from ..graph.pair_costs import build_pair_costs
from ..roof_duality.stencil_cut import get_implicit_edges
from .result import PersistencyResult

#: The variables of one task in a pass over the unary costs.
_CHUNK_SIZE = 2**16
#: Smaller grids gain too little to pay for the compilation of the stencil kernels.
_MIN_STENCIL_VARIABLES = 2**17


def run_single_cut_test(model: of.Model, engine: MaxFlow, run: of.Run) -> PersistencyResult:
    """Make only the final cut, with each variable's cheapest label as its candidate."""
    unary, n = model.canonical.unary, model.n_variables
    labels, gains = np.empty(n, np.uint32), np.empty((n, 2))
    chunks = [slice(start, start + _CHUNK_SIZE) for start in range(0, n, _CHUNK_SIZE)]
    try:
        run.map_kernel(_find_cheapest_labels, [(unary[c], labels[c], gains[c]) for c in chunks])
        is_persistent = _try_stencil_test(model, labels, freeze(gains), engine, run)
    except of.OutOfTimeError:
        return PersistencyResult(np.zeros(n, bool), np.zeros(n, np.uint32))
    if is_persistent is None:
        network, weights, tiled_engine = _create_network(model, engine, run)
        network.excess[:] = gains[:, 0]
        is_persistent = _cut_candidates(labels, network, weights, tiled_engine, run)
    return PersistencyResult(is_persistent, labels)


def run_potts_test(
    model: of.Model, engine: MaxFlow, run: of.Run, store_flows: bool
) -> PersistencyResult:
    """Find persistent labels of a Potts model with ceil(log2 L) + 1 cuts."""
    network, weights, tiled_engine = _create_network(model, engine, run)
    level_count = (model.max_labels - 1).bit_length()
    doubled_flows = np.empty((level_count * store_flows, len(weights)), network.residual.dtype)
    labels = np.zeros(model.n_variables, np.uint32)
    for level in reversed(range(level_count)):
        _set_bisection_excesses(model.canonical.unary, labels, 1 << level, network.excess)
        _set_edge_capacities(network, weights, labels, False)
        if (is_upper_half := tiled_engine.try_min_cut(network, run)) is None:
            return PersistencyResult(np.zeros(len(labels), bool), labels)
        labels += is_upper_half * u32(1 << level)
        if store_flows:
            np.subtract(network.residual[1::2], network.residual[::2], out=doubled_flows[level])
    _set_candidate_excesses(model.canonical.unary, labels, network.excess)
    is_persistent = _cut_candidates(labels, network, weights, tiled_engine, run)

    def get_flows(label: int, edges: Array) -> Reals:
        flows = np.empty(len(edges))
        _gather_flows(network.tails, doubled_flows, labels, label, edges, flows)
        return flows

    return PersistencyResult(is_persistent, labels, get_flows if store_flows else None)


def _create_network(
    model: of.Model, engine: MaxFlow, run: of.Run
) -> tuple[Network, Reals, TiledEngine]:
    """Return a network with no capacities, the weights of its edges, and its engine."""
    graph, costs = get_flow_graph(model, run), build_pair_costs(model)
    network = graph.create_network(select_capacity_dtype(model, graph, costs))
    return network, costs.weight, TiledEngine(graph, engine, model.is_integral)


def _try_stencil_test(
    model: of.Model, labels: Indices, gains: Reals, engine: MaxFlow, run: of.Run
) -> Mask | None:
    """Like `_cut_candidates`, in threads. Return None unless the model is a large grid."""
    n, batches = model.n_variables, model.canonical.interactions
    if n < _MIN_STENCIL_VARIABLES or engine.name != "bk" or len(batches) != 1:
        return None
    batch, edges = batches[0], get_implicit_edges(batches[0])
    assert isinstance(batch, of.Potts)
    if (steps := find_steps(n, [edges])) is None:
        return None
    arcs = [EdgeBatch(edges, batch.weights)]
    network, unit = build_stencil_network(steps, gains, arcs, model.is_integral, run)
    run.map_kernel(_charge_borders, [(network, labels, *region) for region in split_nodes(network)])
    return compute_stencil_cut(network, unit, run)[steps[-1] :][:n]


def _cut_candidates(
    labels: Indices, network: Network, weights: Reals, engine: TiledEngine, run: of.Run
) -> Mask:
    """Return the variables at which `labels` is persistent, given their unary excesses."""
    _set_edge_capacities(network, weights, labels, True)
    source_side = engine.try_min_cut(network, run)
    return np.zeros(len(labels), bool) if source_side is None else source_side


@of.kernel
def _find_cheapest_labels(
    unary: Reals, labels: Indices, gains: Reals, _token: of.CancellationToken
) -> None:
    """Write each variable's cheapest label, and the row (gain over the second cheapest, 0)."""
    for i in range(len(labels)):
        best_label, min_cost, second_cost = 0, np.float64(unary[i, 0]), np.inf
        for label in range(1, unary.shape[1]):
            cost = np.float64(unary[i, label])
            best_label = label if cost < min_cost else best_label
            min_cost, second_cost = min(min_cost, cost), min(second_cost, max(min_cost, cost))
        labels[i] = best_label
        gains[i, 0], gains[i, 1] = second_cost - min_cost if min_cost < np.inf else -np.inf, 0


@of.kernel
def _charge_borders(
    network: StencilNetwork, labels: Indices, start: int, stop: int, _token: of.CancellationToken
) -> None:
    """Make each of the nodes `start:stop` pay for its arcs to other labels, and remove those."""
    padding = network.steps[-1]
    for node in range(start, stop):
        i = u32(node)
        is_feasible = network.excess[i] >= 0  # any other excess is already at its limit
        for slot in get_slots(network, i):
            j, arc = get_arc(network, i, slot)
            if network.residual[arc] > 0 and labels[u32(i - padding)] != labels[u32(j - padding)]:
                if is_feasible:
                    network.excess[i] -= network.residual[arc]
                network.residual[arc] = 0


@of.kernel
def _compute_min_cost(unary: Reals, i: int, start: int, stop: int) -> float:
    min_cost = np.inf
    for label in range(u32(start), u32(min(stop, unary.shape[1]))):
        min_cost = min(min_cost, unary[i, label])
    return min_cost


@of.kernel
def _set_bisection_excesses(unary: Reals, start: Indices, half_width: int, excess: Reals) -> None:
    """Write each variable's gain in the upper half of its label range, which begins at `start`."""
    for i in range(len(start)):
        middle = start[i] + half_width
        lower_cost = _compute_min_cost(unary, i, start[i], middle)
        upper_cost = _compute_min_cost(unary, i, middle, middle + half_width)
        excess[i] = lower_cost - upper_cost if upper_cost < np.inf else -np.inf


@of.kernel
def _set_candidate_excesses(unary: Reals, labels: Indices, excess: Reals) -> None:
    """Write each variable's gain by its candidate over its cheapest other label."""
    for i in range(len(labels)):
        candidate_cost, other_cost = unary[i, labels[i]], np.inf
        for label in range(unary.shape[1]):
            other_cost = min(other_cost, np.inf if label == labels[i] else unary[i, label])
        excess[i] = other_cost - candidate_cost if candidate_cost < np.inf else -np.inf


@of.kernel
def _set_edge_capacities(
    network: Network, weights: Reals, labels: Indices, charge_borders: bool
) -> None:
    """Join equal labels. With `charge_borders`, both ends of any other edge pay its weight."""
    for edge in range(len(weights)):
        i, j = network.tails[2 * edge], network.tails[2 * edge + 1]
        is_interior = labels[i] == labels[j]
        network.residual[2 * edge] = network.residual[2 * edge + 1] = weights[edge] * is_interior
        if charge_borders and not is_interior:
            network.excess[i] -= weights[edge]
            network.excess[j] -= weights[edge]


@of.kernel
def _gather_flows(
    tails: Indices, doubled_flows: Reals, labels: Indices, label: int, edges: Array, flows: Reals
) -> None:
    """Read the cut that separated `label` from each edge's candidate, with `label` as source."""
    for k in range(len(edges)):
        differing_bits, level = labels[tails[2 * edges[k]]] ^ label, 0
        while differing_bits >> (level + 1):
            level += 1
        flows[k] = doubled_flows[level, edges[k]] * (0.5 if label >> level & 1 else -0.5)
