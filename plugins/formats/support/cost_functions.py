"""What toulbar2's two formats share: functions that list tuples, and the bound on their sum."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import Array, Reals, freeze, group_rows

from ...algorithms.conversion import build_batch
from .streams import NumberStream

#: Functions with larger tables may become clauses, by whether all their default costs are 0. With
#: another default cost the clauses are mostly rewards, for which solvers have weak bounds.
_MAX_TABLE_SIZES = {True: 2**8, False: 2**16}
#: They do if their tables have this many entries for each literal of the clauses.
_MIN_ENTRIES_PER_LITERAL = 16


class TupleLists(NamedTuple):
    """Functions with one table shape, each with a default cost and a list of other tuples.

    Attributes
    ----------
    scopes : ndarray, shape (m, k)
        The scopes.
    shape : tuple of int
        The label counts of a scope.
    defaults : ndarray, shape (m,) or (1,)
        The default cost of each list. A single list is shared by all the scopes.
    owners, labels, costs : ndarray, with t rows
        The list, the k labels and the cost of each tuple. A later tuple overrides an equal one.
    """

    scopes: Array
    shape: tuple[int, ...]
    defaults: Reals
    owners: Array
    labels: Array
    costs: Reals

    @property
    def prefers_clauses(self) -> bool:
        """Whether a clause for each tuple is much smaller than the tables."""
        size, literal_count = math.prod(self.shape), self.labels.size // len(self.defaults)
        max_size = _MAX_TABLE_SIZES[not self.defaults.any()]
        is_large = size > max(max_size, _MIN_ENTRIES_PER_LITERAL * literal_count)
        return is_large and len(self.shape) > 2 and bool(self.defaults.max() < np.inf)

    def build_clauses(self) -> list[of.Factors]:
        """Return a clause for each tuple, and the sum of the default costs."""
        distinct, groups = group_rows(np.column_stack([self.owners, self.labels]).astype(np.uint32))
        owners, labels, weights = distinct[:, 0], distinct[:, 1:], np.empty(len(distinct))
        weights[groups] = self.costs - self.defaults[self.owners]
        repeat_count = len(self.scopes) // len(self.defaults)
        rows = (owners + np.arange(repeat_count)[:, None]).ravel()
        labels, weights = np.tile(labels, (repeat_count, 1)), np.tile(weights, repeat_count)
        constant = of.Table([[]], repeat_count * math.fsum(self.defaults))
        return [of.Clauses(self.scopes[rows], labels, weights), constant]

    def build_tables(self) -> Reals:
        """Return the table of each list."""
        limits.check_limit(len(self.shape), limits.TABLE_ORDER, "the arity of a table")
        tables = np.repeat(self.defaults, math.prod(self.shape)).reshape(-1, *self.shape)
        tables[self.owners, *self.labels.T] = self.costs
        return freeze(tables)


def read_tuples(
    stream: NumberStream, starts: Array, counts: Array, shape: tuple[int, ...]
) -> tuple[Array, Array, Array]:
    """Read lists of `counts` tuples, each of which is its labels and then its cost.

    Returns the list of each tuple, its labels, and the index of its cost in `stream`.
    """
    owners, order = np.repeat(np.arange(len(counts), dtype=np.uint32), counts), len(shape)
    labels, indices = np.empty((len(owners), order), np.uint32), np.empty(len(owners), np.int64)
    label_counts = np.array(shape, np.int64)
    if (row := _copy_tuples(stream.values, starts, counts, label_counts, labels, indices)) >= 0:
        stream.read_integers(
            indices[row] + np.arange(-order, 0), "a tuple's label", 0, label_counts - 1
        )
    return owners, labels, indices


@of.kernel
def _copy_tuples(
    values: Reals, starts: Array, counts: Array, shape: Array, labels: Array, cost_indices: Array
) -> int:
    """Fill `labels` and `cost_indices`; return the first tuple with an invalid label, or -1."""
    row = 0
    for owner in range(len(starts)):
        for rank in range(counts[owner]):
            start = starts[owner] + rank * (len(shape) + 1)
            cost_indices[row] = start + len(shape)
            for k in range(len(shape)):
                label = values[start + k]
                if not (0 <= label < shape[k] and label == int(label)):
                    return row
                labels[row, k] = int(label)
            row += 1
    return -1


def split_default_costs(tables: Reals) -> tuple[Array, Reals]:
    """Return the label tuples to list for all `tables`; and each one's default and listed costs."""
    rows = tables.reshape(len(tables), -1)
    sample = rows[(rows != rows[:, :1]).any(axis=1).argmax()]  # the first that is not constant
    values, counts = np.unique_counts(sample)
    default_column = (sample == values[counts.argmax()]).argmax()
    is_listed = (rows != rows[:, default_column, None]).any(axis=0)
    labels = np.argwhere(is_listed.reshape(tables.shape[1:]))
    return labels, rows[:, [default_column, *np.flatnonzero(is_listed)]]


def build_table_batch(scopes: Array, tables: Reals) -> of.Factors:
    """Return the batch that has a table for each scope, or one that they share."""
    is_shared = len(tables) < len(scopes)
    return of.Table(scopes, tables[0]) if is_shared else build_batch(scopes, tables)


def build_listed_batches(groups: Sequence[TupleLists]) -> list[of.Factors]:
    """Convert each group to tables or to clauses. Nothing is allocated beyond the limits."""
    sizes = (len(g.defaults) * math.prod(g.shape) for g in groups if not g.prefers_clauses)
    limits.check_limit(sum(sizes), limits.TABLE_ENTRIES, "table entries")
    batches = []
    for group in groups:
        if group.prefers_clauses:
            batches += group.build_clauses()
        else:
            batches.append(build_table_batch(group.scopes, group.build_tables()))
    return batches


def sum_max_costs(batches: Iterable[of.Factors], n_labels: Array) -> float:
    """Return a bound on the finite energies of batches that have `list_costs`."""
    total = 0.0
    for batch in batches:
        costs = batch.list_costs(n_labels)
        assert costs is not None
        values, weights = costs
        is_finite = values < np.inf
        maxima = values.max(axis=1, initial=-np.inf, where=is_finite).astype(np.float64)
        if weights is not None:
            weights = np.where(weights < np.inf, weights, 0).astype(np.float64)
            maxima = weights * np.where(weights < 0, values.min(), maxima)
        total += float(np.broadcast_to(maxima, len(batch)).sum())
    return total


def apply_bound(model: of.Model, bound: float) -> of.Model:
    """Give `model` the upper bound `bound`, unless no energy can reach it."""
    is_reachable = bound <= sum_max_costs(model.factors, model.n_labels)
    return model.with_upper_bound(bound) if is_reachable else model
