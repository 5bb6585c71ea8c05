"""Products of binary variables."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...numerics import (
    Array,
    Indices,
    Mask,
    Reals,
    is_integer_valued,
    partition_rows,
)
from .arguments import as_scopes, as_weights, check_costs
from .assignment import Assignment
from .base import Factors, WeightedTables
from .cost_values import ZERO_OR_ONE, CostValues, replace_infinity, scale_negative_entries
from .pairwise import Pairwise
from .scopes import has_repeated_variables
from .table import Table
from .unary import Unary

#: The order at which the size of a monomial's table is clamped, so that it stays a finite float.
_MAX_COUNTED_ORDER = 900


class Monomials(Factors):
    """Factor f costs ``coefficients[f]`` if all its variables, which are binary, take label 1.

    Parameters
    ----------
    scopes : array_like, shape (m, k)
        The variables of each monomial.
    coefficients : float or array_like of shape (m,)
        The costs.

    Attributes
    ----------
    coefficients : ndarray, shape (m,)
        The coefficients, read-only.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape.
    """

    coefficients: Reals
    _row_arguments = ("coefficients",)

    def __init__(self, scopes: ArrayLike, coefficients: ArrayLike) -> None:
        self.scopes = as_scopes(scopes, "Monomials scopes")
        self.coefficients = as_weights(coefficients, len(self), "Monomials coefficients")

    def arrays(self) -> dict[str, Array]:
        return {"scopes": self.scopes, "coefficients": self.coefficients}

    def at(self, labels: ArrayLike) -> Reals:
        labels = self._as_labels(labels, 2)
        return np.where(labels.take(self.scopes.T).all(axis=0), self.coefficients, np.float64(0))

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))
        check_costs(self.coefficients, "coefficients")
        is_binary = n_labels[self.scopes] == 2
        self._check_label_counts(is_binary, n_labels, "monomials need binary variables")

    def compute_costs(self, labels: Indices) -> Reals:
        return self.at(labels)

    def gather_costs(self, rows: Array | int, labels: Sequence[Array]) -> Reals:
        return np.where(math.prod(labels), self.coefficients[rows], 0)

    def count_table_entries(self, n_labels: Array) -> float:
        return len(self) * 2.0 ** min(self.order, _MAX_COUNTED_ORDER)

    def iter_weighted_tables(self, n_labels: Array) -> Iterator[WeightedTables]:
        for shape, rows in self._partition_by_shape(n_labels):
            table = np.zeros((1, *shape))
            table.flat[-1] = 1
            yield self.scopes[rows], table, self.coefficients[rows]

    def list_costs(self, n_labels: Array) -> CostValues:
        return CostValues(ZERO_OR_ONE, self.coefficients)

    def is_integral(self) -> bool:
        return is_integer_valued(self.coefficients)

    def get_merge_key(self) -> Hashable:
        return self.order

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        scopes, coefficients = self.scopes, self.coefficients
        if self.order == 0:
            return [Table(scopes, coefficients)]
        if self.order == 1:
            return [Unary(np.column_stack([np.zeros(len(self)), coefficients]), scopes)]
        if self.order == 2:
            return [Pairwise(scopes, [[0, 0], [0, 1]], coefficients)]
        if has_repeated_variables(scopes):
            scopes = np.sort(scopes)
            return list(project_monomials(scopes, np.diff(scopes, prepend=-1) != 0, coefficients))
        return None

    def condition_rows(self, rows: Array, assignment: Assignment) -> Iterable[Factors]:
        is_fixed, labels, scopes = assignment.select(self.scopes.take(rows, axis=0))
        is_nonzero = (~is_fixed | (labels == 1)).all(axis=1)
        coefficients = self.coefficients[rows[is_nonzero]]
        return project_monomials(scopes[is_nonzero], ~is_fixed[is_nonzero], coefficients)

    def relabel(self, offsets: Array, labels: Array) -> Factors:
        starts = offsets[self.scopes]
        is_binary = (offsets[1:][self.scopes] - starts == 2).all()
        if is_binary and not labels[starts].any() and labels[starts + 1].all():
            return self
        return super().relabel(offsets, labels)

    def scale_negative_costs(self, factor: float) -> Iterable[Factors]:
        return [Monomials(self.scopes, scale_negative_entries(self.coefficients, factor))]

    def soften(self, penalty: float) -> Iterable[Factors]:
        return [Monomials(self.scopes, replace_infinity(self.coefficients, penalty))]


def project_monomials(scopes: Array, is_retained: Mask, coefficients: Reals) -> Iterator[Monomials]:
    """Remove variables from monomials.

    Parameters
    ----------
    scopes : ndarray, shape (m, k)
        The variables of each monomial.
    is_retained : ndarray of bool, shape (m, k)
        The entries of `scopes` that remain.
    coefficients : ndarray, shape (m,)
        The coefficient of each monomial.

    Yields
    ------
    Monomials
        One batch for each resulting degree.
    """
    for (degree,), rows in partition_rows(is_retained.sum(axis=1, keepdims=True)):
        projected = scopes[rows][is_retained[rows]].reshape(len(rows), degree)
        yield Monomials(projected, coefficients[rows])
