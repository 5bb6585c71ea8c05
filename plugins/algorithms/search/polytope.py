"""A model as an integer linear programme over the local polytope with shared pairs.

Each label of a variable and each entry of a table has a column: the marginal of that labelling.
A table's columns sum to those of the pairs that it shares with other factors, and a pair's columns
to those of its variables. Only the variables' columns need be integer. Attractive Potts edges,
clauses and long monomials have compact formulations that need no table.
"""

import math
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import (
    Array,
    Indices,
    LabelSpace,
    Reals,
    expand_ranges,
    group_rows,
    iter_dense_tables,
    partition_rows,
    subtract_table_minima,
)

from ..graph.flat_unary import build_full_space, flatten_unary, subtract_unary_minima
from .global_rows import GLOBAL_TYPES, add_global_factors, count_global_columns

if TYPE_CHECKING:
    from scipy.sparse import csc_array

#: The types, besides the basic ones, that a programme holds without tables.
NATIVE_TYPES = *GLOBAL_TYPES, of.Clauses
#: Building and transferring a larger programme would take seconds.
MAX_COLUMNS = 2**22


class Programme:
    """Minimise `sum(floors) + costs @ x` over x >= 0, with bounds on each row of `A @ x`.

    No cost is negative. The first columns are the labels of variable 0, of variable 1, and so on.
    A column is 0 or 1 at a labelling, unless it is the distance of a sum from a bound.

    Attributes
    ----------
    costs : ndarray
        The cost of each column.
    max_distances : ndarray
        The largest value of each column that is a distance, and 0 for the others.
    floors : ndarray
        The model's constant, and the minimum that was subtracted from each table or sum.
    row_lower, row_upper : ndarray
        The bounds of each row.
    """

    def __init__(self, model: of.Model, run: of.Run) -> None:
        advice = "Choose combilp or auto."
        limits.check_limit(estimate_column_count(model), MAX_COLUMNS, "columns", advice)
        self.n_labels, self._run = model.n_labels, run
        self._first_column = np.cumsum(model.n_labels) - model.n_labels
        self._costs: list[Reals] = []
        self._max_distances: list[Reals] = []
        self._floors: list[Reals] = [np.array([model.canonical.constant])]
        self._triplets: list[tuple[Array, Array, Reals]] = []
        self._row_bounds: list[Reals] = []
        self._column_count = self._row_count = 0

        self._add_variables(space := build_full_space(model.n_labels, flatten_unary(model)))
        tables: list[tuple[Indices, Reals]] = []
        for batch in model.canonical.interactions:
            if isinstance(batch, GLOBAL_TYPES):
                add_global_factors(self, batch, space)
            elif not _has_compact_form(batch, model):
                tables += iter_dense_tables(batch, model.n_labels)
            elif isinstance(batch, of.Potts):
                self._add_potts(batch)
            elif isinstance(batch, of.Monomials):
                self._add_clauses(batch.scopes, 1, batch.coefficients)
            elif isinstance(batch, of.Clauses):
                self._add_clauses(batch.scopes, batch.labels, batch.weights)
        if tables:
            self._add_tables([group for table in tables for group in _sort_scopes(*table)])

        self.costs, self.floors = np.concatenate(self._costs), np.concatenate(self._floors)
        self.row_lower, self.row_upper = np.concatenate(self._row_bounds).T
        self.max_distances = np.concatenate(self._max_distances)
        # These are not pickled for the worker.
        del self._run, self._costs, self._max_distances, self._floors, self._row_bounds

    def build_matrix(self) -> csc_array:
        """Build the constraint matrix A."""
        from scipy.sparse import csc_array

        rows, columns, values = map(np.concatenate, zip(*self._triplets, strict=True))
        return csc_array((values, (rows, columns)), shape=(self._row_count, self._column_count))

    def list_costs(self) -> Reals:
        """Return the cost of each column, and then the largest cost of each distance."""
        is_distance = self.max_distances > 0
        return np.append(self.costs, self.costs[is_distance] * self.max_distances[is_distance])

    def decode_labels(self, x: Reals) -> Indices:
        """Return each variable's label with the largest marginal in `x`."""
        return build_full_space(self.n_labels, -x[: self.n_labels.sum()]).find_cheapest_labels()

    def add_floors(self, costs: Reals) -> None:
        """Add costs that every labelling pays."""
        self._floors.append(costs)

    def add_columns(self, costs: Reals, max_distances: Reals | None = None) -> Array:
        """Add a column per element of `costs`, and return their indices in the same shape."""
        self._costs.append(costs.reshape(-1))
        self._max_distances.append(np.zeros(costs.size) if max_distances is None else max_distances)
        self._column_count += costs.size
        return np.arange(self._column_count - costs.size, self._column_count).reshape(costs.shape)

    def add_rows(self, shape: tuple[int, ...], lower: ArrayLike = 0, upper: ArrayLike = 0) -> Array:
        """Add rows with these bounds, and return their indices in `shape`."""
        count = math.prod(shape)
        self._row_bounds.append(np.broadcast_to(np.column_stack([lower, upper]), (count, 2)))
        self._row_count += count
        return np.arange(self._row_count - count, self._row_count).reshape(shape)

    def set_coefficients(self, rows: Array, columns: Array, values: ArrayLike) -> None:
        """Add `values` to these entries of A. The arguments broadcast."""
        self._run.require_time()
        rows, columns, values = np.broadcast_arrays(rows, columns, np.asarray(values, np.float64))
        self._triplets.append((rows.ravel(), columns.ravel(), values.ravel()))

    def _shift_tables(self, tables: Reals) -> Reals:
        """Move each table's minimum to the floors, and return the remainders."""
        minima, remainders = subtract_table_minima(tables)
        self.add_floors(minima)
        return remainders

    def _constrain_marginals(self, joint: Array, axes: tuple[int, ...], marginal: Array) -> None:
        """Equate the tables of columns `joint`, summed over all but `axes`, to `marginal`."""
        rows = self.add_rows(marginal.shape)
        summands = np.moveaxis(joint, [k + 1 for k in axes], range(1, marginal.ndim))
        self.set_coefficients(rows[..., None], summands.reshape(*marginal.shape, -1), 1)
        self.set_coefficients(rows, marginal, -1)

    def _constrain_variables(self, joint: Array, axis: int, variables: Indices) -> None:
        columns = self._first_column[variables, None] + np.arange(joint.shape[axis + 1])
        self._constrain_marginals(joint, (axis,), columns)

    def _add_variables(self, space: LabelSpace) -> None:
        minima, costs = subtract_unary_minima(space)
        self.add_floors(minima)
        columns = self.add_columns(costs)
        rows = self.add_rows(minima.shape, 1, 1)
        self.set_coefficients(np.repeat(rows, self.n_labels), columns, 1)

    def _add_potts(self, batch: of.Potts) -> None:
        """An edge pays for each label that its end with fewer labels has and the other has not."""
        counts = self.n_labels[batch.scopes]
        edges = np.where(counts[:, :1] <= counts[:, 1:], batch.scopes, batch.scopes[:, ::-1])
        counts = counts.min(axis=1)
        columns = self.add_columns(batch.weights.astype(np.float64).repeat(counts))
        self.set_coefficients(rows := self.add_rows(columns.shape, 0, np.inf), columns, 1)
        for ends, sign in zip(edges.T, (-1, 1), strict=True):
            self.set_coefficients(rows, expand_ranges(self._first_column[ends], counts), sign)

    def _add_clauses(self, scopes: Indices, labels: Indices | int, weights: Reals) -> None:
        """The product y of d indicators x satisfies sum(x) - d + 1 <= y <= x."""
        tables = np.column_stack([np.zeros(len(weights)), weights])
        columns = self.add_columns(self._shift_tables(tables))
        self.set_coefficients(self.add_rows((len(weights), 1), 1, 1), columns, 1)
        y, x = columns[:, 1:], self._first_column[scopes] + labels
        # Only the bound towards which the weight pushes y is needed.
        is_reward = weights < 0
        for is_bounded, rows in (
            (is_reward, self.add_rows(x[is_reward].shape, 0, np.inf)),
            (~is_reward, self.add_rows(y[~is_reward].shape, -np.inf, x.shape[1] - 1)),
        ):
            self.set_coefficients(rows, x[is_bounded], 1)
            self.set_coefficients(rows, y[is_bounded], -1)

    def _add_tables(self, tables: list[tuple[Indices, Reals]]) -> None:
        """Add tables with ascending scopes. A pair has columns if it is an edge or is shared."""
        uses = [scopes[:, axes] for scopes, _ in tables for axes in _list_axis_pairs(scopes)]
        pairs, use_pairs = group_rows(np.concatenate(uses))
        has_columns = np.bincount(use_pairs) > 1
        chunks = iter(np.split(use_pairs, np.cumsum([len(use) for use in uses])))
        table_pairs = [[next(chunks) for _ in _list_axis_pairs(scopes)] for scopes, _ in tables]
        for (scopes, _), (indices, *_) in zip(tables, table_pairs, strict=True):
            has_columns[indices] |= scopes.shape[1] == 2

        # The factors on one pair add their costs to the same columns.
        sizes = self.n_labels[pairs].prod(axis=1) * has_columns
        base, pair_costs = self._column_count, np.zeros(sizes.sum())
        first_column = base + np.cumsum(sizes) - sizes
        self.add_columns(pair_costs)

        def get_pair_columns(indices: Array, shape: tuple[int, ...]) -> Array:
            offsets = np.arange(math.prod(shape)).reshape(shape)
            return np.asarray(first_column[indices, None, None] + offsets)

        for shape, rows in partition_rows(self.n_labels[pairs[has_columns]]):
            group = np.flatnonzero(has_columns)[rows]
            for axis, variables in enumerate(pairs[group].T):
                self._constrain_variables(get_pair_columns(group, shape), axis, variables)
        for (scopes, costs), pair_indices in zip(tables, table_pairs, strict=True):
            remainders, shape = self._shift_tables(costs), costs.shape[1:]
            if len(shape) == 2:
                np.add.at(pair_costs, get_pair_columns(pair_indices[0], shape) - base, remainders)
                continue
            columns, is_unpaired = self.add_columns(remainders), np.ones(scopes.shape, bool)
            for (i, j), indices in zip(_list_axis_pairs(scopes), pair_indices, strict=True):
                if len(rows := np.flatnonzero(has_columns[indices])):
                    marginal = get_pair_columns(indices[rows], (shape[i], shape[j]))
                    self._constrain_marginals(columns[rows], (i, j), marginal)
                    is_unpaired[rows, i] = is_unpaired[rows, j] = False
            for axis, mask in enumerate(is_unpaired.T):
                if mask.any():
                    self._constrain_variables(columns[mask], axis, scopes[mask, axis])


def estimate_column_count(model: of.Model) -> float:
    """Estimate the number of columns of the model's programme."""
    counts = model.allowed_counts

    def count_columns(batch: of.Factors) -> float:
        if isinstance(batch, GLOBAL_TYPES):
            return count_global_columns(batch, counts)
        if _has_compact_form(batch, model):
            if not model.canonical.is_sparse:
                return len(batch) * max(model.max_labels, batch.order)
            return int(np.maximum(counts[batch.scopes].min(axis=1), batch.order).sum())
        return batch.count_table_entries(counts)

    return int(counts.sum()) + sum(map(count_columns, model.canonical.interactions))


def _has_compact_form(batch: of.Factors, model: of.Model) -> bool:
    if isinstance(batch, of.Potts):
        batches = model.canonical.interactions
        is_pairwise = all(b.order == 2 or isinstance(b, NATIVE_TYPES) for b in batches)
        return is_pairwise and not model.has_label_gaps and bool(batch.weights.min() >= 0)
    return isinstance(batch, of.Clauses) or (isinstance(batch, of.Monomials) and batch.order > 3)


def _list_axis_pairs(scopes: Indices) -> list[tuple[int, int]]:
    return list(combinations(range(scopes.shape[1]), 2))


def _sort_scopes(scopes: Indices, costs: Reals) -> list[tuple[Indices, Reals]]:
    """Return the same factors with ascending scopes, so that a pair has one orientation."""
    return [
        (scopes[rows][:, axes], costs[rows].transpose(0, *np.add(axes, 1)))
        for axes, rows in partition_rows(np.argsort(scopes))
    ]
