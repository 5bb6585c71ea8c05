"""Pairwise problem instances as plain arrays, the common input of oriframe and its peers."""

from typing import Any, NamedTuple, Protocol

import numpy as np

import oriframe as of
from oriframe.model.topology import Step, list_axis_steps, list_steps

from .seeds import create_rng


def list_directions(axis_count: int, connectivity: int) -> tuple[Step, ...]:
    """Return the offset to the neighbour for each array in the `weights` of `Model.grid`."""
    diagonals = list_steps(axis_count, connectivity, "connectivity")[axis_count:]
    return list_axis_steps(axis_count) + diagonals


class Grid(NamedTuple):
    """The arguments of `Model.grid`. `pairwise` is None for a Potts model."""

    unary: np.ndarray
    pairwise: np.ndarray | None
    #: One array per direction, which gives the connectivity, or a scalar.
    weights: Any

    def build_model(self, threads: int = 1) -> of.Model:
        connectivity = 2 * len(self.weights) if isinstance(self.weights, list) else None
        return of.Model.grid(*self, connectivity=connectivity, threads=threads)

    def to_float_costs(self) -> Grid:
        """Return a copy whose costs are neither integers nor representable in float32."""
        noise = create_rng(0).random(self.unary.shape)
        table = None if self.pairwise is None else self.pairwise.astype(float)
        return Grid((self.unary + noise) / 7, table, [weights / 7 for weights in self.weights])

    def to_graph(self) -> Graph:
        """Return the same energy with an explicit edge list."""
        unary = self.unary.reshape(-1, self.unary.shape[-1])
        edges = self.build_model().factors[1].scopes.copy()
        return Graph(unary, self.pairwise, edges, self.flatten_weights())

    def to_shuffled_graph(self) -> Graph:
        """Return the same energy with its variables and edges randomly permuted."""
        (unary, _, edges, weights), rng = self.to_graph(), create_rng(0)
        variable_order, edge_order = rng.permutation(len(unary)), rng.permutation(len(edges))
        return Graph(
            unary[variable_order],
            self.pairwise,
            np.argsort(variable_order)[edges[edge_order]],
            weights[edge_order],
        )

    def flatten_weights(self) -> np.ndarray:
        """Return one weight per edge, in the edge order of `Model.grid`."""
        return np.concatenate([weights.ravel() for weights in self.weights])

    def pad_weights(self) -> list[np.ndarray]:
        """Return each direction's weights, zero-padded to the shape of the grid."""
        steps = list_directions(self.unary.ndim - 1, 2 * len(self.weights))
        return [
            np.pad(weights, [(int(offset < 0), int(offset > 0)) for offset in step])
            for weights, step in zip(self.weights, steps, strict=True)
        ]


class Graph(NamedTuple):
    """A pairwise model with an explicit edge list. `pairwise` is None for a Potts model."""

    unary: np.ndarray
    pairwise: np.ndarray | None
    edges: np.ndarray
    weights: np.ndarray

    def build_model(self) -> of.Model:
        variable_count, label_count = self.unary.shape
        interactions = (
            of.Potts(self.edges, self.weights)
            if self.pairwise is None
            else of.Pairwise(self.edges, self.pairwise, self.weights)
        )
        return of.Model(np.full(variable_count, label_count), [of.Unary(self.unary), interactions])


class Instance(Protocol):
    """Plain arrays from which a model is built."""

    def build_model(self) -> of.Model: ...


def solve_instance(instance: Instance, pipeline: Any, threads: int = 1) -> of.Result:
    """Build the model and solve it. The suites time both steps together."""
    model = instance.build_model(threads) if isinstance(instance, Grid) else instance.build_model()
    return of.solve(model, pipeline, threads=threads)
