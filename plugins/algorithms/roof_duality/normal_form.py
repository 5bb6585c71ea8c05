"""The normal form of a binary pairwise model (Kolmogorov and Rother, 2007).

Moving the minimum of each row and column of an edge's table to the unary costs leaves two zeros.
If they are on the diagonal, the edge is submodular, and pays for (1, 0) and (0, 1). Otherwise it
pays for (1, 1) and (0, 0), and would be submodular with its second variable complemented.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

import oriframe as of
from oriframe.plugin_api import (
    EXACT_INTEGER_LIMIT,
    SECOND_DIFFERENCE_ERROR,
    Adjacency,
    Array,
    Indices,
    Mask,
    Reals,
)

from ..flow import FlowGraph, get_flow_graph
from ..flow.precision import select_capacity_dtype
from ..graph.pair_costs import PairCosts, build_pair_costs, get_pair_cost
from ..graph.parallel_edges import merge_parallel_edges


class NormalForm(NamedTuple):
    """The costs of a binary pairwise model, without its constant, as capacities."""

    graph: FlowGraph
    #: Shape (n, 2).
    unary: Reals
    #: Per arc: the cost when its tail is 1 and its head is 0. On a non-submodular edge, that
    #: refers to the complement of the second variable.
    capacity: Reals
    #: Per edge.
    is_nonsubmodular: Mask
    #: The cost that stands for `inf`.
    penalty: float = np.inf

    def compute_excess(self) -> Reals:
        """Return what each variable gains by label 1, which is the source side."""
        return np.asarray(self.unary[:, 0] - self.unary[:, 1], self.capacity.dtype)


def build_normal_form(model: of.Model, run: of.Run) -> NormalForm:
    """Build the normal form. A finite penalty replaces `inf`, as in `oriframe.soften`."""
    form = _normalize_model(model, run)
    if form.is_nonsubmodular.any() and _has_parallel_edges(model, run):
        form = _normalize_model(merge_parallel_edges(model), run)
    unary, capacity, penalty = replace_infinities(form.unary, form.capacity)
    return NormalForm(form.graph, unary, capacity, form.is_nonsubmodular, penalty)


def replace_infinities(unary: Reals, capacity: Reals) -> tuple[Reals, Reals, float]:
    """Return both arrays with a penalty for `inf`, and that penalty, or `inf` if none is needed.

    The arguments may be overwritten.
    """
    if capacity.max(initial=0) < np.inf and unary.max() < np.inf:
        return unary, capacity, np.inf
    unary, capacity = np.asarray(unary, np.float64), np.asarray(capacity, np.float64)
    penalty = 3 * (_sum_finite_magnitudes(unary.ravel()) + _sum_finite_magnitudes(capacity)) or 1.0
    for costs in unary, capacity:
        np.minimum(costs, penalty, out=costs)
    return unary, capacity, penalty


@of.kernel
def _sum_finite_magnitudes(costs: Reals) -> float:
    total = 0.0
    for cost in costs:
        total += abs(cost) if cost < np.inf else 0.0
    return total


def _has_parallel_edges(model: of.Model, run: of.Run) -> bool:
    """Return whether any two edges join the same variables."""
    adjacency = get_flow_graph(model, run).adjacency
    return _has_repeated_neighbour(adjacency, np.full(model.n_variables, -1))


def _normalize_model(model: of.Model, run: of.Run) -> NormalForm:
    graph, costs = get_flow_graph(model, run), build_pair_costs(model)
    dtype = select_capacity_dtype(model, graph, costs)
    return NormalForm(graph, *normalize_costs(model, graph.edges, costs, dtype))


def normalize_costs(
    model: of.Model, edges: Indices, costs: PairCosts, dtype: DTypeLike
) -> tuple[Reals, Reals, Mask]:
    """Return the fields `unary`, `capacity` and `is_nonsubmodular`, with `inf` left in them."""
    unary = np.array(model.canonical.unary, dtype)
    capacity, is_nonsubmodular = np.empty(edges.size, dtype), np.zeros(len(edges), bool)
    _normalize_edges(edges, costs, unary, capacity, is_nonsubmodular)
    return unary, capacity, is_nonsubmodular


@of.kernel
def _normalize_edges(
    edges: Indices, costs: PairCosts, unary: Reals, capacity: Reals, is_nonsubmodular: Mask
) -> None:
    """Normalize each table [[a, b], [c, d]], and add what is taken out of it to `unary`."""
    for edge in range(len(edges)):
        a, b = get_pair_cost(costs, edge, 0, 0), get_pair_cost(costs, edge, 0, 1)
        c, d = get_pair_cost(costs, edge, 1, 0), get_pair_cost(costs, edge, 1, 1)
        if a != 0 or d != 0 or min(b, c) < 0:
            i, j, magnitude = edges[edge, 0], edges[edge, 1], max(abs(a), abs(b), abs(c), abs(d))
            difference = abs((a - b) + (d - c))
            may_be_exact = difference >= 1 and magnitude < EXACT_INTEGER_LIMIT
            if difference <= SECOND_DIFFERENCE_ERROR * magnitude < np.inf and not may_be_exact:
                # The table is separable up to rounding, which only its largest entry can absorb.
                # (x, y) is the opposite entry.
                x = 1 if max(abs(a), abs(b)) == magnitude else 0
                y = 1 if abs(a if x else c) == magnitude else 0
                corner = get_pair_cost(costs, edge, x, y)
                unary[i, x] += corner
                unary[i, 1 - x] += get_pair_cost(costs, edge, 1 - x, y)
                unary[j, 1 - y] += get_pair_cost(costs, edge, x, 1 - y) - corner
                b = c = 0.0
            else:
                a, b = _transfer_minimum(unary, i, 0, a, b)
                c, d = _transfer_minimum(unary, i, 1, c, d)
                if max(unary[i, 0], unary[i, 1]) == np.inf:  # only the allowed row matters
                    a, b = c, d = (a, b) if unary[i, 1] == np.inf else (c, d)
                a, c = _transfer_minimum(unary, j, 0, a, c)
                b, d = _transfer_minimum(unary, j, 1, b, d)
                if a + d > 0:
                    is_nonsubmodular[edge], b, c = True, a, d
        capacity[2 * edge], capacity[2 * edge + 1] = c, b


@of.kernel
def _transfer_minimum(
    unary: Reals, i: int, label: int, first: float, second: float
) -> tuple[float, float]:
    """Move the minimum of a row or column to `unary[i, label]`, and return the remainders."""
    minimum = min(first, second)
    unary[i, label] += minimum
    return (first - minimum, second - minimum) if minimum < np.inf else (0.0, 0.0)


@of.kernel
def _has_repeated_neighbour(adjacency: Adjacency, seen_from: Array) -> bool:
    for i in range(len(seen_from)):
        for k in range(adjacency.first[i], adjacency.first[i + 1]):
            if seen_from[adjacency.head[k]] == i:
                return True
            seen_from[adjacency.head[k]] = i
    return False
