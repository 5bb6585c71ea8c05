"""Minimum cut by PyMaxflow."""

from collections.abc import Callable
from typing import Any

import maxflow
import numpy as np

from ..instances import Graph, Grid, list_directions

#: Stands for `inf`.
_MAX_CAPACITY = 1e12


def solve_instance(instance: Grid | Graph) -> np.ndarray:
    """Return the optimal labels of a binary model. A grid must be a Potts model."""
    if isinstance(instance, Grid):
        return _solve_grid(instance)
    graph, nodes, _ = _build_graph(instance)
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def _solve_grid(grid: Grid) -> np.ndarray:
    shape = grid.unary.shape[:-1]
    capacity_type = float if grid.unary.dtype.kind == "f" else int
    edge_count = sum(weights.size for weights in grid.weights)
    graph = maxflow.Graph[capacity_type](grid.unary.size // 2, edge_count)
    nodes = graph.add_grid_nodes(shape)
    steps = list_directions(len(shape), 2 * len(grid.weights))
    for step, weights in zip(steps, grid.pad_weights(), strict=True):
        structure = np.zeros((3,) * len(shape))
        structure[tuple(1 + offset for offset in step)] = 1
        graph.add_grid_edges(nodes, weights, structure, symmetric=True)
    graph.add_grid_tedges(nodes, grid.unary[..., 1], grid.unary[..., 0])
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def _build_graph(instance: Graph) -> tuple[Any, np.ndarray, type]:
    """A table must have zeros on its diagonal."""
    unary, table, edges, weights = instance
    capacity_type = float if unary.dtype.kind == "f" else int
    graph = maxflow.Graph[capacity_type](len(unary), len(edges))
    nodes = graph.add_nodes(len(unary))
    capacities = [weights, weights]
    if table is not None:
        capacities = [weights * min(cost, _MAX_CAPACITY) for cost in (table[0, 1], table[1, 0])]
    graph.add_edges(edges[:, 0], edges[:, 1], *capacities)
    graph.add_grid_tedges(nodes, unary[:, 1], unary[:, 0])
    return graph, nodes, capacity_type


def start_session(instance: Graph) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """Cut once. Return a function that replaces some unary costs, and gives the new labels."""
    (graph, nodes, _), unary = _build_graph(instance), instance.unary.copy()
    graph.maxflow()

    def update_unary(variables: np.ndarray, costs: np.ndarray) -> np.ndarray:
        change, unary[variables] = costs - unary[variables], costs
        graph.add_grid_tedges(variables, change[:, 1], change[:, 0])
        graph.mark_grid_nodes(variables)
        graph.maxflow(True)
        return graph.get_grid_segments(nodes)

    return update_unary


def compute_min_marginals(instance: Graph) -> np.ndarray:
    """Return the min-marginals of a binary Potts model, by one dynamic cut per variable."""
    unary, _, edges, weights = instance
    graph, nodes, capacity_type = _build_graph(instance)
    minimum = graph.maxflow()
    labels = graph.get_grid_segments(nodes)
    penalty = capacity_type(np.ptp(unary) + 2 * np.bincount(edges.ravel()).max() * weights.max())
    flipped = []
    for node, label in enumerate(labels.tolist()):
        source, sink = (penalty, 0) if label else (0, penalty)
        graph.add_tedge(node, source, sink)
        graph.mark_node(node)
        flipped.append(graph.maxflow(True))
        # The next cut also serves to undo this change.
        graph.add_tedge(node, -source, -sink)
        graph.mark_node(node)
    return np.where(labels[:, None] == np.arange(2), minimum, np.array(flipped)[:, None])
