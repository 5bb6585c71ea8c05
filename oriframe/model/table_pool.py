"""Evaluation of many small table batches in one pass, as with mixed label counts."""

import math
from collections.abc import Sequence

import numpy as np

from ..numerics import Indices, Reals
from .factors import Factors, Table
from .factors.summation import CostSum, sum_array

#: A batch with more entries is not worth a copy.
_MAX_POOLED_ENTRIES = 2**14
#: Fewer batches are evaluated faster one at a time.
_MIN_POOLED_BATCHES = 16


class TablePool:
    """The entries of `Table` batches of one order, and of any shapes, in one array."""

    def __init__(self, batches: Sequence[Table]) -> None:
        counts = [len(batch) for batch in batches]
        self._scopes = np.concatenate([batch.scopes for batch in batches]).T
        self._shapes = np.repeat([batch.shape for batch in batches], counts, axis=0).T
        self._entries = np.concatenate([batch.tables for batch in batches], axis=None, dtype=float)
        sizes = self._shapes.prod(axis=0)
        self._offsets = np.cumsum(sizes) - sizes

    def __len__(self) -> int:
        return len(self._offsets)

    def compute_costs(self, labels: Indices) -> Reals:
        """Return the cost of each factor."""
        indices = np.zeros(len(self), np.int64)
        for variables, label_counts in zip(self._scopes, self._shapes, strict=True):
            indices = indices * label_counts + labels.take(variables)
        return np.asarray(self._entries.take(self._offsets + indices))

    def sum_costs(self, labels: Indices) -> CostSum:
        """Return the compensated sum of the costs."""
        return sum_array(self.compute_costs(labels))


def _is_small(batch: Table) -> bool:
    return len(batch) * math.prod(batch.shape) <= _MAX_POOLED_ENTRIES


def pool_tables(batches: Sequence[Factors]) -> tuple[Factors | TablePool, ...]:
    """Replace the small `Table` batches of each order by one pool, if there are many."""
    evaluated: list[Factors | TablePool] = []
    groups: dict[int, list[Table]] = {}
    for batch in batches:
        if type(batch) is Table and batch.order and _is_small(batch):
            groups.setdefault(batch.order, []).append(batch)
        else:
            evaluated.append(batch)
    for group in groups.values():
        evaluated += [TablePool(group)] if len(group) >= _MIN_POOLED_BATCHES else group
    return tuple(evaluated)
