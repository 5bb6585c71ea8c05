"""Factors of order 2 that are weighted copies of one table."""

import functools
import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...errors import ModelError
from ...jit import kernel
from ...numerics import (
    Array,
    Indices,
    Reals,
    add_compensated,
    as_costs,
    freeze,
    get_extremes,
    is_integer_valued,
    map_slices,
    u32,
)
from ..topology import GridTopology, get_grid_edges
from .arguments import as_float64, as_scopes, as_weights, check_costs
from .assignment import Assignment
from .base import Factors, WeightedTables
from .cost_values import ZERO_OR_ONE, CostValues, multiply_costs, scale_negative_entries
from .function import Function
from .scaled_table import ScaledTable
from .scopes import has_repeated_variables
from .summation import NO_OUTPUT, CostSum, SlicedSum, add_cost, emit_cost
from .unary import Unary

#: In the kernels that serve both types, an empty table stands for Potts.
_POTTS_TABLE = freeze(np.empty((0, 0)))


class _WeightedEdges(Factors, SlicedSum):
    """What `Potts` and `Pairwise` share."""

    weights: Reals
    #: The grid from which `scopes` is built on first use. None if the edges were given as an array.
    topology: GridTopology | None = None
    _scopes_argument, _row_arguments = "edges", ("weights",)

    def _set_edges(self, edges: ArrayLike | GridTopology, weights: ArrayLike, owner: str) -> None:
        if isinstance(edges, GridTopology):
            self.topology = edges
        else:
            self.scopes = as_scopes(edges, f"{owner} edges", 2)
        self.weights = as_weights(weights, len(self), f"{owner} weights")

    @functools.cached_property
    def scopes(self) -> Indices:  # type: ignore[override]
        assert self.topology is not None
        return get_grid_edges(self.topology.shape, self.topology.steps)

    def __len__(self) -> int:
        return self.topology.edge_count if self.topology else len(self.scopes)

    @property
    def order(self) -> int:
        return 2

    def _check_scopes(self, variable_count: int) -> None:
        if not self.topology or math.prod(self.topology.shape) > variable_count:
            super()._check_scopes(variable_count)

    def _has_loops(self) -> bool:
        return not self.topology and has_repeated_variables(self.scopes)

    def compute_costs(self, labels: Indices) -> Reals:
        return self.at(labels)

    def sum_costs(self, labels: Indices) -> CostSum:
        if self.topology:
            return self._sum_rows(labels, slice(0, len(self)))
        return self._sum_edges(self.scopes, self.weights, labels)

    def _sum_rows(self, labels: Indices, rows: slice) -> CostSum:
        if not self.topology:
            return self._sum_edges(self.scopes[rows], self.weights[rows], labels)
        table = getattr(self, "table", _POTTS_TABLE)
        return _sum_grid_costs(self.topology.select_runs(rows), table, self.weights, labels)

    @abstractmethod
    def _sum_edges(self, edges: Indices, weights: Reals, labels: Indices) -> CostSum:
        """Return `sum_costs` of factors with these edges and weights."""

    def condition(self, assignment: Assignment, unary: Reals | None) -> tuple[float, list[Factors]]:
        if unary is None:
            return super().condition(assignment, unary)
        table, edges, weights = getattr(self, "table", _POTTS_TABLE), self.scopes, self.weights

        def split_edges(part: slice) -> tuple[Indices, float]:
            rows = np.empty(part.stop - part.start, np.uint32)
            count, total = _sum_fixed_edges(edges, table, weights, assignment, part.start, rows)
            return rows[:count], total

        parts, totals = zip(*map_slices(split_edges, len(self)), strict=True)
        rows = np.concatenate(parts)
        rows = rows[: _absorb_edges(edges, table, weights, assignment, unary, rows)]
        scopes = freeze(assignment.new_index.take(edges.take(rows, axis=0)))
        return math.fsum(totals), [self.select(rows, scopes)]


class Potts(_WeightedEdges):
    """Edge e costs ``weights[e]`` if its two variables take different labels.

    Parameters
    ----------
    edges : array_like, shape (m, 2)
        The variables of each edge.
    weights : float or array_like of shape (m,)
        The costs, of either sign. `inf` forces equal labels.

    Attributes
    ----------
    weights : ndarray, shape (m,)
        The weights, read-only.
    topology : GridTopology or None
        Set by `Model.grid` on a large grid, whose `scopes` are then built on first use.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape.
    """

    def __init__(self, edges: ArrayLike | GridTopology, weights: ArrayLike = 1) -> None:
        self._set_edges(edges, weights, "Potts")

    def arrays(self) -> dict[str, Array]:
        return {"edges": self.scopes, "weights": self.weights}

    def at(self, labels: ArrayLike) -> Reals:
        labels = self._as_labels(labels)
        _evaluate_potts(self.scopes, self.weights, labels, costs := np.empty(len(self)))
        return costs

    def _sum_edges(self, edges: Indices, weights: Reals, labels: Indices) -> CostSum:
        return _evaluate_potts(edges, weights, labels, NO_OUTPUT)

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))
        check_costs(self.weights, "weights")

    def gather_costs(self, rows: Array | int, labels: Sequence[Array]) -> Reals:
        return np.where(labels[0] != labels[1], self.weights[rows], 0)

    def iter_weighted_tables(self, n_labels: Array) -> Iterator[WeightedTables]:
        for shape, rows in self._partition_by_shape(n_labels):
            yield self.scopes[rows], 1 - np.eye(shape[0], shape[1])[None], self.weights[rows]

    def list_costs(self, n_labels: Array) -> CostValues:
        return CostValues(ZERO_OR_ONE, self.weights)

    def is_integral(self) -> bool:
        return is_integer_valued(self.weights)

    def get_merge_key(self) -> Hashable:
        return ()

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        if self._has_loops():
            return [self.select(np.flatnonzero(self.scopes[:, 0] != self.scopes[:, 1]))]
        if get_extremes(weights := self.weights)[1] == np.inf:
            equality = self.select(np.flatnonzero(weights == np.inf))
            shape = n_labels[equality.scopes].max(axis=0).tolist()
            if math.prod(shape) > limits.TABLE_ENTRIES:  # only sparse label sets can be solved
                equality = Function.wrap(equality)
            else:
                equality = Pairwise(
                    equality.scopes, np.where(np.eye(shape[0], shape[1], dtype=np.bool_), 0, np.inf)
                )
            return [self.select(np.flatnonzero(weights < np.inf)), equality]
        return None

    def scale_negative_costs(self, factor: float) -> Iterable[Factors]:
        return [Potts(self.scopes, scale_negative_entries(self.weights, factor))]


class Pairwise(_WeightedEdges, ScaledTable):
    """Edge e costs ``weights[e] * table[a, b]`` if its variables take the labels (a, b).

    Parameters
    ----------
    edges : array_like, shape (m, 2)
        The variables of each edge.
    table : array_like, shape (L1, L2)
        The shared table. Variables with fewer labels use its first rows and columns.
    weights : float or array_like of shape (m,)
        The multiplier of each edge. The product of 0 and `inf` is 0.

    Attributes
    ----------
    table : ndarray of float64, shape (L1, L2)
        The table, read-only.
    weights : ndarray, shape (m,)
        The weights, read-only.
    topology : GridTopology or None
        Set by `Model.grid` on a large grid, whose `scopes` are then built on first use.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape.
    """

    def __init__(
        self, edges: ArrayLike | GridTopology, table: ArrayLike, weights: ArrayLike = 1
    ) -> None:
        self._set_edges(edges, weights, "Pairwise")
        table = as_costs(table, "Pairwise table", limits.TABLE_ENTRIES)
        if table.ndim != 2 or not table.size:
            raise ModelError(
                f"Pairwise table must have shape (labels, labels), not {table.shape}; "
                "for a table per edge use Table"
            )
        self.table = as_float64(table)

    def arrays(self) -> dict[str, Array]:
        return {"edges": self.scopes, "table": self.table, "weights": self.weights}

    def at(self, labels: ArrayLike) -> Reals:
        labels, costs = self._as_labels(labels, self.table.shape), np.empty(len(self))
        _evaluate_pairwise(self.scopes, self.table, self.weights, labels, costs)
        return costs

    def _sum_edges(self, edges: Indices, weights: Reals, labels: Indices) -> CostSum:
        return _evaluate_pairwise(edges, self.table, weights, labels, NO_OUTPUT)

    def crop(self, max_labels: int) -> Self:
        if max(self.table.shape) <= max_labels:
            return self
        return type(self)(self.scopes, self.table[:max_labels, :max_labels], self.weights)

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))
        check_costs(self.weights, "weights")
        check_costs(self.table, "table")
        if not len(self):
            return
        shape, max_labels = self.table.shape, get_extremes(n_labels)[1]
        if shape != (max_labels, max_labels):
            is_valid = (n_labels[self.scopes] <= shape) & (max(shape) <= max_labels)
            self._check_label_counts(is_valid, n_labels, f"the table has shape {shape}")
        self._check_products()

    def gather_costs(self, rows: Array | int, labels: Sequence[Array]) -> Reals:
        return multiply_costs(self.weights[rows], self.table[*labels])

    def iter_weighted_tables(self, n_labels: Array) -> Iterator[WeightedTables]:
        for shape, rows in self._partition_by_shape(n_labels):
            yield self.scopes[rows], self.table[None, : shape[0], : shape[1]], self.weights[rows]

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        if replacements := self._separate_infinities():
            return replacements
        table, weights = self.table, self.weights
        if self._has_loops():
            edges = self.scopes
            is_loop = edges[:, 0] == edges[:, 1]
            diagonal = Unary(weights[is_loop, None] * table.diagonal(), edges[is_loop, 0])
            return [self.select(np.flatnonzero(~is_loop)), diagonal]
        if len(table) == table.shape[1] > 1 and math.isfinite(step := table[0, 1]):
            if not np.array_equal(table, np.where(np.eye(len(table), dtype=bool), 0, step)):
                return None
            return [Potts(self.topology or self.scopes, weights if step == 1 else weights * step)]
        return None

    def _create(self, scopes: Indices, table: Reals, weights: ArrayLike = 1) -> Factors:
        return Pairwise(scopes, table, weights)


@kernel
def _evaluate_potts(edges: Indices, weights: Reals, labels: Indices, out: Reals) -> CostSum:
    cost_sum = 0.0, 0.0, 0.0
    for e in range(len(edges)):
        weight = np.float64(weights[e])
        cost = weight if labels[edges[e, 0]] != labels[edges[e, 1]] else 0.0
        cost_sum = emit_cost(out, e, cost, cost_sum)
    return cost_sum


@kernel
def _evaluate_pairwise(
    edges: Indices, table: Reals, weights: Reals, labels: Indices, out: Reals
) -> CostSum:
    cost_sum = 0.0, 0.0, 0.0
    for e in range(len(edges)):
        cost = weights[e] * table[labels[edges[e, 0]], labels[edges[e, 1]]]
        cost_sum = emit_cost(out, e, cost if cost == cost else 0.0, cost_sum)  # NaN is 0 * inf
    return cost_sum


@kernel
def _sum_grid_costs(runs: Indices, table: Reals, weights: Reals, labels: Indices) -> CostSum:
    """Sum the costs of the edges in some rows of `GridTopology.runs`."""
    cost_sum = 0.0, 0.0, 0.0
    for run in range(len(runs)):
        run_weights, first = weights[runs[run, 0] :], labels[runs[run, 1] :]
        second = first[runs[run, 3] :]
        for k in range(np.int64(runs[run, 2])):
            if len(table) or first[k] != second[k]:
                cost = run_weights[k] * _get_entry(table, first[k], second[k])
                if abs(cost) > 0:  # and not the NaN of 0 * inf
                    cost_sum = add_cost(cost_sum, cost)
    return cost_sum


@kernel
def _sum_fixed_edges(
    edges: Indices, table: Reals, weights: Reals, assignment: Assignment, start: int, rows: Indices
) -> tuple[int, float]:
    """Of ``len(rows)`` edges from `start`, list those with a free end in `rows`.

    Returns their number, and the total cost of the other edges.
    """
    is_fixed, labels, _ = assignment
    count, total, compensation = 0, 0.0, 0.0
    for index in range(start, start + len(rows)):
        e = u32(index)
        i, j = edges[e, 0], edges[e, 1]
        if not is_fixed[i] & is_fixed[j]:
            rows[count] = e
            count += 1
        elif len(table) or labels[i] != labels[j]:
            cost = weights[e] * _get_entry(table, labels[i], labels[j])
            if cost != 0:
                total, compensation = add_compensated(total, compensation, cost)
    return count, total + compensation if total < np.inf else total


@kernel
def _absorb_edges(
    edges: Indices,
    table: Reals,
    weights: Reals,
    assignment: Assignment,
    unary: Reals,
    rows: Indices,
) -> int:
    """Add each edge of `rows` with a fixed end to the other end's `unary`.

    The other edges are moved to the front of `rows`, and their number is returned.
    """
    is_fixed, labels, new_index = assignment
    count = 0
    for e in rows:
        i, j = edges[e, 0], edges[e, 1]
        a, b = labels[i], labels[j]
        if is_fixed[i]:
            for label in range(min(unary.shape[1], table.shape[1] or unary.shape[1])):
                unary[new_index[j], label] += weights[e] * _get_entry(table, a, label)
        elif is_fixed[j]:
            for label in range(min(unary.shape[1], table.shape[0] or unary.shape[1])):
                unary[new_index[i], label] += weights[e] * _get_entry(table, label, b)
        else:
            rows[count] = e
            count += 1
    return count


@kernel
def _get_entry(table: Reals, a: int, b: int) -> float:
    return table[a, b] if len(table) else 1.0 * (a != b)
