"""Kovtun's test for any pairwise costs, with one cut for each label (Kovtun, 2003).

For a label a, an edge V gets the submodular costs f11 = V(a, a), f10 = min V(a, y) and
f01 = min V(x, a), over x, y other than a, and the greatest f00 for which switching any part of
the source side to a gains at least what it does under f. So every optimum has a on the smallest
source side.
"""

from typing import Any

import numpy as np

import oriframe as of
from oriframe.plugin_api import SUM_ERROR, Array, MaxFlow, Network, Reals

from ..flow import get_flow_graph, try_min_cut
from ..graph.differences import OFFSET, POWER
from ..graph.pair_costs import PairCosts, build_pair_costs, get_table_entry
from .result import PersistencyResult

#: No flows are stored if there would be more than this, at one for each label and edge.
_MAX_STORED_FLOWS = 2**27
#: With more variables than this, the cuts of the labels run in threads.
_MAX_SERIAL_VARIABLES = 2**12
#: The number of labels that `_get_candidate` enumerates.
_CANDIDATE_COUNT = 8

#: Of a table and a label: lower bounds on f00, f10 and f01, upper bounds on the cost of switching
#: only the first or only the second end to the label, and the largest absolute entry.
_Extremes = tuple[float, float, float, float, float, float]


def run_general_test(
    model: of.Model, engine: MaxFlow, run: of.Run, store_flows: bool
) -> PersistencyResult:
    """Find persistent labels of a pairwise model with L cuts."""
    # Softening may add edges, and then the flows do not belong to the caller's edges.
    has_own_edges = not model.forbids_jointly
    model = model if has_own_edges else of.soften(model)
    unary, costs, graph = model.canonical.unary, build_pair_costs(model), get_flow_graph(model, run)
    store_flows &= model.max_labels * len(graph.edges) <= _MAX_STORED_FLOWS
    flows = np.zeros((model.max_labels * store_flows, len(graph.edges)), np.float32)
    lowest, second_lowest = np.partition(unary, 1, axis=1)[:, :2].T.astype(np.float64)

    def find_persistent_variables(label: int, branch: of.Run) -> Array:
        if branch.expired:
            return np.empty(0, int)
        label_costs, network = unary[:, label], graph.create_network()
        network.excess[:] = -np.inf
        other_costs = np.where(label_costs == lowest, second_lowest, lowest)
        np.subtract(other_costs, label_costs, network.excess, where=label_costs < np.inf)
        _add_auxiliary_edges(network, costs, model.n_labels, label)
        source_side = try_min_cut(engine, network, branch)
        branch.memory.clear()  # or every label's branch would hold the engine's scratch arrays
        if store_flows and has_own_edges:
            with np.errstate(over="ignore", under="ignore"):
                flows[label] = (network.residual[1::2] - network.residual[::2]) / 2
        return np.empty(0, int) if source_side is None else np.flatnonzero(source_side)

    is_persistent, labels = np.zeros(len(unary), bool), unary.argmin(axis=1).astype(np.uint32)
    is_parallel = len(unary) > _MAX_SERIAL_VARIABLES
    for label, variables in enumerate(
        run.map(find_persistent_variables, range(model.max_labels), pays=is_parallel)
    ):
        is_persistent[variables], labels[variables] = True, label
    return PersistencyResult(
        is_persistent, labels, (lambda label, edges: flows[label, edges]) if store_flows else None
    )


@of.kernel
def _add_auxiliary_edges(network: Network, costs: PairCosts, n_labels: Array, label: int) -> None:
    # Consecutive edges usually share a table, and so their costs per unit of weight.
    cached_key: Any = (-1, 0.0, 0, 0)
    unit_costs = (0.0, 0.0, 0.0)
    for edge in range(len(costs.weight)):
        i, j = network.tails[2 * edge], network.tails[2 * edge + 1]
        weight, table = np.float64(costs.weight[edge]), np.int64(costs.table[edge])
        sign = -1.0 if weight < 0 else 1.0  # a weight of 0 must not evict the cached costs
        key: Any = (table, sign, np.int64(n_labels[i]), np.int64(n_labels[j]))
        if key != cached_key:
            cached_key = key
            unit_costs = _compute_auxiliary_costs(costs, key[0], key[1], key[2], key[3], label)
        network.residual[2 * edge] = network.residual[2 * edge + 1] = abs(weight) * unit_costs[0]
        network.excess[i] -= abs(weight) * unit_costs[1]
        network.excess[j] -= abs(weight) * unit_costs[2]


@of.kernel
def _compute_auxiliary_costs(
    costs: PairCosts, table: int, sign: float, row_count: int, column_count: int, a: int
) -> tuple[float, float, float]:
    """Return the arcs' capacity, and each end's cost on the source side, rounded up."""
    f00, f10, f01, increase_i, increase_j, magnitude = _find_extremes(
        costs, costs.differences, table, sign, row_count, column_count, a
    )
    margin = SUM_ERROR * magnitude
    if a >= row_count or a >= column_count:
        cost_i = increase_i + margin if a < row_count else 0.0
        return 0.0, cost_i, increase_j + margin if a < column_count else 0.0
    f00 = min(f00, f10 - increase_i, f01 - increase_j)
    capacity = max(f10 + f01 - f00 - sign * get_table_entry(costs, table, a, a), 0.0) / 2
    return capacity, f10 - f00 - capacity + margin, f01 - f00 - capacity + margin


@of.kernel
def _find_extremes(
    costs: PairCosts,
    differences: Reals | None,
    table: int,
    sign: float,
    row_count: int,
    column_count: int,
    a: int,
) -> _Extremes:
    if differences is not None:  # noqa: SIM102, Numba prunes only a test of its own
        if differences[table, POWER]:
            offset = differences[table, OFFSET]
            return _bound_extremes(costs, offset, table, sign, row_count, column_count, a)
    f00 = f10 = f01 = np.inf
    increase_i = increase_j = -np.inf
    magnitude = 0.0
    for x in range(row_count):
        for y in range(column_count):
            cost = sign * get_table_entry(costs, table, x, y)
            magnitude = max(magnitude, abs(cost))
            if x != a and a < row_count:
                increase_i = max(increase_i, sign * get_table_entry(costs, table, a, y) - cost)
            if y != a and a < column_count:
                increase_j = max(increase_j, sign * get_table_entry(costs, table, x, a) - cost)
            f00 = min(f00, cost if x != a and y != a else np.inf)
            f10 = min(f10, cost if x == a and y != a else np.inf)
            f01 = min(f01, cost if x != a and y == a else np.inf)
    return f00, f10, f01, increase_i, increase_j, magnitude


@of.kernel
def _bound_extremes(
    costs: PairCosts,
    offset: float,
    table: int,
    sign: float,
    row_count: int,
    column_count: int,
    a: int,
) -> _Extremes:
    """Bound those of a `Difference` in O(1): its costs are monotone in |x - y + offset|."""
    lowest = f10 = f01 = np.inf
    max_i = max_j = -np.inf
    magnitude = 0.0
    for k in range(_CANDIDATE_COUNT):
        y = _get_candidate(k, a + offset, column_count)
        cost = sign * get_table_entry(costs, table, a, y)
        f10, max_i = min(f10, cost if y != a else np.inf), max(max_i, cost)
        x = _get_candidate(k, a - offset, row_count)
        cost = sign * get_table_entry(costs, table, x, a)
        f01, max_j = min(f01, cost if x != a else np.inf), max(max_j, cost)
        # With y at its last label, x ranges over every difference that the table has.
        x = _get_candidate(k, column_count - 1 - offset, row_count + column_count - 1)
        cost = sign * get_table_entry(costs, table, x, column_count - 1)
        lowest, magnitude = min(lowest, cost), max(magnitude, abs(cost))
    return lowest, f10, f01, max_i - lowest, max_j - lowest, magnitude


@of.kernel
def _get_candidate(k: int, centre: float, count: int) -> int:
    """Enumerate the two labels at each end of `range(count)`, and the four around `centre`."""
    label = k if k < 2 else count + 1 - k if k < 4 else np.floor(centre) + k - 5
    return int(min(max(label, 0), count - 1))
