"""Factors of any order that are multiples of one table."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...numerics import Array, Indices, Reals, as_costs
from .arguments import as_float64, as_scopes, as_weights, check_costs
from .base import Factors, WeightedTables
from .cost_values import multiply_costs
from .pairwise import Pairwise
from .scaled_table import ScaledTable
from .scopes import has_repeated_variables, partition_by_repetition


class WeightedTable(ScaledTable):
    """Factor f costs ``weights[f] * table[a, b, ...]``. `Table` creates it from a shared table.

    It is a type of its own, so that a component that knows only `Table` receives the products.

    Parameters
    ----------
    scopes : array_like, shape (m, k)
        The variables of each factor.
    table : array_like, shape (L1, ..., Lk)
        The shared table.
    weights : float or array_like of shape (m,)
        The multiplier of each factor. The product of 0 and `inf` is 0.

    Attributes
    ----------
    table : ndarray of float64, shape (L1, ..., Lk)
        The table, read-only.
    weights : ndarray, shape (m,)
        The weights, read-only. In the canonical form the order is 3 or more, and the weights are
        finite, and positive if the table contains `inf`.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape.
    """

    def __init__(self, scopes: ArrayLike, table: ArrayLike, weights: ArrayLike = 1) -> None:
        table = as_costs(table, "Table costs", limits.TABLE_ENTRIES)
        self.scopes = as_scopes(scopes, "Table scopes", table.ndim)
        self.table = as_float64(table)
        self.weights = as_weights(weights, len(self), "Table weights")

    def arrays(self) -> dict[str, Array]:
        return {"scopes": self.scopes, "table": self.table, "weights": self.weights}

    def at(self, labels: ArrayLike) -> Reals:
        return self.compute_costs(self._as_labels(labels, self.table.shape))

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))
        check_costs(self.weights, "weights")
        check_costs(self.table, "table")
        is_valid = n_labels[self.scopes] == self.table.shape
        self._check_label_counts(is_valid, n_labels, f"its table has shape {self.table.shape}")
        self._check_products()

    def compute_costs(self, labels: Indices) -> Reals:
        return multiply_costs(self.weights, self.table[*labels.take(self.scopes.T)])

    def gather_costs(self, rows: Array | int, labels: Sequence[Array]) -> Reals:
        return multiply_costs(self.weights[rows], self.table[*labels])

    def iter_weighted_tables(self, n_labels: Array) -> Iterator[WeightedTables]:
        yield self.scopes, self.table[None], self.weights

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        if self.order == 2:
            return [Pairwise(self.scopes, self.table, self.weights)]
        if has_repeated_variables(self.scopes):
            return self._iter_diagonals()
        return self._separate_infinities()

    def _create(self, scopes: Indices, table: Reals, weights: ArrayLike = 1) -> Factors:
        return WeightedTable(scopes, table, weights)

    def _iter_diagonals(self) -> Iterator[Factors]:
        for axes, rows in partition_by_repetition(self.scopes):
            diagonal = np.einsum(self.table, axes, distinct_axes := sorted(set(axes)))
            yield WeightedTable(self.scopes[rows][:, distinct_axes], diagonal, self.weights[rows])
