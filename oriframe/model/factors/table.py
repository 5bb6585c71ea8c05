"""Factors whose costs are explicit tables, of any order."""

import functools
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...errors import ModelError
from ...numerics import (
    Array,
    Indices,
    Reals,
    as_costs,
    as_numbers,
    flatten_rows,
    freeze,
    is_integer_valued,
    partition_rows,
)
from ..offsets import subtract_offsets
from .arguments import as_scopes, as_weights, check_costs
from .assignment import Assignment
from .base import Factors, WeightedTables
from .cost_values import CostValues, multiply_costs, replace_infinity, scale_negative_entries
from .factorization import factorize_tables
from .pairwise import Pairwise
from .scopes import has_repeated_variables, partition_by_repetition
from .unary import Unary
from .weighted_table import WeightedTable


class Table(Factors):
    """Factor f costs ``costs[f, a, b, ...]`` if its variables take the labels (a, b, ...).

    Parameters
    ----------
    scopes : array_like, shape (m, k)
        The variables of each factor. With k = 0 the factors are constants.
    costs : array_like, shape (m, L1, ..., Lk) or (L1, ..., Lk)
        One table per factor, or one table that all the factors share.
    weights : float or array_like of shape (m,)
        The multiplier of each factor. The product of 0 and `inf` is 0. A shared table is stored
        once, whatever the weights.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape.
    """

    #: The factors, if they share a table and each has a weight. `split` returns this batch.
    _weighted: WeightedTable | None = None

    def __init__(self, scopes: ArrayLike, costs: ArrayLike, weights: ArrayLike = 1) -> None:
        costs = as_costs(costs, "Table costs", limits.TABLE_ENTRIES)
        scopes = as_scopes(scopes, "Table scopes")
        if scopes.shape == (0, 0):
            scopes = freeze(np.empty((0, costs.ndim - (not costs.size)), np.uint32))
        count, order = scopes.shape
        if costs.ndim != order and (costs.ndim != order + 1 or len(costs) != count):
            raise ModelError(
                f"Table costs for scopes of shape {scopes.shape} must have shape ({count}, L1, "
                f"..., L{order}), or {order} axes for one shared table, not {costs.shape}"
            )
        self.scopes, self._row_arguments = scopes, () if costs.ndim == order else ("costs",)
        if isinstance(weights, int) and weights == 1:
            self.costs = costs
        elif costs.ndim > order:
            self.costs = _multiply_tables(costs, as_weights(weights, count, "Table weights"))
        elif as_numbers(weights, "Table weights").ndim:
            self._weighted = WeightedTable(scopes, costs, weights)
            self._row_arguments = ("weights",)
        else:
            product = _multiply_tables(costs[None], as_weights(weights, 1, "Table weights"))
            self.costs = freeze(product.reshape(costs.shape))

    @functools.cached_property
    def costs(self) -> Reals:
        """The costs times the weights, read-only. A shared table is expanded on first use."""
        assert self._weighted is not None
        table, weights = self._weighted.table, self._weighted.weights
        limits.check_limit(table.size * len(self), limits.TABLE_ENTRIES, "table entries")
        return _multiply_tables(table[None], weights)

    @property
    def shared(self) -> bool:
        """Whether `costs` is one table for all the factors."""
        return self._weighted is None and self.costs.ndim == self.order

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one table."""
        if self._weighted is not None:
            return tuple(self._weighted.table.shape)
        return tuple(self.costs.shape[not self.shared :])

    @property
    def tables(self) -> Reals:
        """One table per factor; a broadcast view if the table is shared."""
        return np.broadcast_to(self.costs, (len(self), *self.shape)) if self.shared else self.costs

    def arrays(self) -> dict[str, Array]:
        if (weighted := self._weighted) is not None:
            return {"scopes": self.scopes, "costs": weighted.table, "weights": weighted.weights}
        return {"scopes": self.scopes, "costs": self.costs}

    def at(self, labels: ArrayLike) -> Reals:
        if self._weighted is not None:
            return self._weighted.at(labels)
        columns = self._as_labels(labels, self.shape).take(self.scopes.T)
        return np.asarray(self.tables[np.arange(len(self)), *columns], np.float64)

    def check(self, n_labels: Array) -> None:
        if self._weighted is not None:
            self._weighted.check(n_labels)
            return
        self._check_scopes(len(n_labels))
        check_costs(self.costs, "costs")
        is_valid = n_labels[self.scopes] == self.shape
        self._check_label_counts(is_valid, n_labels, f"its table has shape {self.shape}")

    def compute_costs(self, labels: Indices) -> Reals:
        if self._weighted is not None or not self.order:
            return self.at(labels)
        rows = () if self.shared else (np.arange(len(self)),)
        return np.asarray(self.costs[*rows, *labels.take(self.scopes.T)], np.float64)

    def gather_costs(self, rows: Array | int, labels: Sequence[Array]) -> Reals:
        return np.asarray(self.tables[rows, *labels])

    def count_table_entries(self, n_labels: Array) -> float:
        return float(len(self) * math.prod(self.shape))

    def iter_weighted_tables(self, n_labels: Array) -> Iterator[WeightedTables]:
        if self.shared:
            yield self.scopes, self.costs[None], np.ones(len(self))
        else:
            yield self.scopes, self.costs, None

    def list_costs(self, n_labels: Array) -> CostValues:
        return CostValues(self._get_rows())

    def is_integral(self) -> bool:
        return is_integer_valued(self.costs)

    def split(self, n_labels: Array) -> Iterable[Factors]:
        return (self if self._weighted is None else self._weighted,)

    def get_merge_key(self) -> Hashable:
        if self.costs.size > limits.TABLE_ENTRIES // 4:  # a merged copy could exceed the limit
            return id(self)
        return self.shape, self.shared and len(self) > 1 and self.costs.tobytes()

    def concatenate(self, others: Sequence[Self]) -> Self:
        scopes = freeze(np.concatenate([batch.scopes for batch in (self, *others)]))
        if self.shared and len(self) > 1:
            return type(self)(scopes, self.costs)
        return type(self)(scopes, freeze(np.concatenate([b.tables for b in (self, *others)])))

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        if self.order < 2:
            return [Unary(self.tables, self.scopes)] if self.order else None
        if has_repeated_variables(self.scopes):
            return _iter_diagonals(self)
        if self.order == 2:
            return [Pairwise(self.scopes, self.costs)] if self.shared else self._factorize()
        return None

    def _factorize(self) -> list[Factors] | None:
        if (parts := factorize_tables(self.costs)) is None:
            return None
        return [Pairwise(self.scopes, parts.table, parts.weights), build_constants(parts.shifts)]

    def condition_rows(self, rows: Array, assignment: Assignment) -> Iterable[Factors]:
        is_fixed, labels, scopes = assignment.select(self.scopes.take(rows, axis=0))
        for pattern, group in partition_rows(is_fixed):
            fixed_axes, free_axes = np.flatnonzero(pattern), np.flatnonzero(np.logical_not(pattern))
            tables = self.tables.transpose(0, *fixed_axes + 1, *free_axes + 1)
            sliced = tables[rows[group], *labels[group][:, fixed_axes].T]
            yield Table(scopes[group][:, free_axes], freeze(np.ascontiguousarray(sliced)))

    def remove_offsets(self) -> tuple[Factors, list[float]]:
        costs, offsets = subtract_offsets(rows := self._get_rows())
        if not offsets:
            return self, []
        shifted = Table(self.scopes, costs.reshape(self.costs.shape))
        return shifted, offsets * (len(self) // len(rows))

    def scale_negative_costs(self, factor: float) -> Iterable[Factors]:
        return [Table(self.scopes, scale_negative_entries(self.costs, factor))]

    def soften(self, penalty: float) -> Iterable[Factors]:
        return [Table(self.scopes, replace_infinity(self.costs, penalty))]

    def _get_rows(self) -> Reals:
        """Return each stored table as one row."""
        return flatten_rows(self.costs, 1 if self.shared else len(self))


def build_constants(costs: ArrayLike) -> Table:
    """Return a factor of order 0 for a scalar, or for each entry of a vector."""
    return Table(np.empty((np.size(costs), 0), np.uint32), costs)


def _multiply_tables(tables: Reals, weights: Reals) -> Reals:
    """Return the products. Factors are checked first, because a product hides NaN and overflow."""
    check_costs(tables, "Table costs")
    check_costs(weights, "Table weights")
    weights = weights.astype(np.float64).reshape(-1, *[1] * (tables.ndim - 1))
    try:
        with np.errstate(over="raise"):
            return freeze(np.ascontiguousarray(multiply_costs(weights, tables)))
    except FloatingPointError:
        raise ModelError(f"Table weights times costs exceed {limits.COST:g}") from None


def _iter_diagonals(batch: Table) -> Iterator[Table]:
    """Identify the axes that have the same variable, for each pattern of repetition."""
    scopes = batch.scopes
    for axes, rows in partition_by_repetition(scopes):
        distinct_axes, row_axis = sorted(set(axes)), [] if batch.shared else [batch.order]
        costs: Array = batch.costs if batch.shared else batch.costs[rows]
        diagonal = np.einsum(costs, [*row_axis, *axes], [*row_axis, *distinct_axes])
        yield Table(scopes[rows][:, distinct_axes], diagonal)
