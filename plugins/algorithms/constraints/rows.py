"""`Linear` and `AllDifferent` factors as linear rows over the allowed (variable, label) pairs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, LabelSpace, Reals, group_rows

CONSTRAINT_TYPES = of.Linear, of.AllDifferent


class ConstraintRows(NamedTuple):
    """Row r costs `penalty[r]` times the distance of its sum from `[lower[r], upper[r]]`.

    Entry j adds `values[j]` to the sum of row `rows[j]` if a labelling has the pair `pairs[j]`.
    """

    rows: Array
    pairs: Array
    values: Reals
    lower: Reals
    upper: Reals
    penalty: Reals

    def sum_rows(self, entry_values: Reals) -> Reals:
        """Sum a value for each entry over each row."""
        return np.bincount(self.rows, entry_values, len(self.lower))

    def compute_violations(self, sums: Reals) -> Reals:
        """Return by how much each sum exceeds its interval; negative if it falls short."""
        return np.asarray(sums - sums.clip(self.lower, self.upper))


def build_constraint_rows(batches: Iterable[of.Factors], space: LabelSpace) -> ConstraintRows:
    """Convert canonical batches of `CONSTRAINT_TYPES`, with their rows in order."""
    parts, row_count = [ConstraintRows(*np.empty((2, 0), np.int64), *np.empty((4, 0)))], 0
    for batch in batches:
        part = _convert_batch(batch, space)
        parts.append(part._replace(rows=part.rows + row_count))
        row_count += len(part.lower)
    return ConstraintRows(*map(np.concatenate, zip(*parts, strict=True)))


def _convert_batch(batch: of.Factors, space: LabelSpace) -> ConstraintRows:
    entries, pairs = space.enumerate_pairs(batch.scopes)
    labels = space.labels[pairs]
    if isinstance(batch, of.Linear):
        nonzero = np.flatnonzero(labels)
        values = batch.coefficients.ravel()[entries[nonzero]] * labels[nonzero]
        bounds = batch.lower, batch.upper, batch.penalty
        return ConstraintRows(entries[nonzero] // batch.order, pairs[nonzero], values, *bounds)
    # Each label is used at most once, and exactly once if the scope has no label to spare.
    factors, rows = group_by_label(entries // batch.order, labels)
    lower = np.where(np.bincount(factors)[factors] == batch.order, 1, -np.inf)
    upper, penalty = np.ones(len(factors)), np.full(len(factors), np.inf)
    return ConstraintRows(rows, pairs, np.ones(len(pairs)), lower, upper, penalty)


def group_by_label(factors: Array, labels: Indices) -> tuple[Array, Array]:
    """Return the factor of each distinct (factor, label), and each entry's index among those."""
    distinct, groups = group_rows(np.column_stack([factors, labels]).astype(np.uint32))
    return distinct[:, 0].astype(np.int64), groups.astype(np.int64)
