"""The choice between float32 and float64 capacities."""

from typing import Any

import numpy as np

import oriframe as of
from oriframe.plugin_api import MIN_FLOAT32_SIZE, Reals, get_value_range, is_integer_valued

from ..graph.pair_costs import PairCosts
from .graph import FlowGraph

#: float32 holds every multiple of 1/2 below this. Moves split an integer cost into halves.
_MAX_FLOAT32_CAPACITY = 2**23


def select_capacity_dtype(
    model: of.Model, graph: FlowGraph, costs: PairCosts
) -> type[np.floating[Any]]:
    """Return float32 if the model is large and it holds every capacity exactly, else float64."""
    unary = model.canonical.unary
    is_large = unary.dtype == np.float32 and len(graph.edges) >= MIN_FLOAT32_SIZE
    return np.float32 if is_large and fits_float32(unary, graph, costs) else np.float64


def fits_float32(unary: Reals, graph: FlowGraph, costs: PairCosts) -> bool:
    """Return whether float32 holds every capacity at nodes that have the costs `unary`."""
    if costs.differences is not None or not all(
        map(is_integer_valued, (unary, costs.pool, costs.weight))
    ):
        return False
    max_capacity = 2 * compute_finite_magnitude(unary) + bound_edge_capacities(graph, costs)
    return max_capacity < _MAX_FLOAT32_CAPACITY


def bound_edge_capacities(graph: FlowGraph, costs: PairCosts) -> float:
    """Return a bound on what the edges of one node add to any capacity of a move."""
    max_pair_cost = compute_finite_magnitude(costs.weight) * compute_finite_magnitude(costs.pool)
    return 8 * graph.max_degree * max_pair_cost


def compute_finite_magnitude(values: Reals) -> float:
    """Return the largest absolute value among the finite `values`, or 0 if there are none."""
    low, high = get_value_range(values)
    return max(-low, high if high < np.inf else float(values.max(where=values < np.inf, initial=0)))
