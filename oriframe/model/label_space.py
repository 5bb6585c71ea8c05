"""`LabelSpace`: the allowed labels of each variable with their costs, as compressed sparse rows."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..numerics import Array, Indices, Reals, expand_ranges, freeze, get_extremes


class LabelSpace(NamedTuple):
    """The allowed (variable, label) pairs. All three arrays are read-only.

    No row is empty: a variable with no allowed label has one pair, whose cost is `inf`.

    Attributes
    ----------
    offsets : ndarray of int64, shape (n + 1,)
        Variable v has the pairs ``range(offsets[v], offsets[v + 1])``.
    labels : ndarray of uint32
        The label of each pair, ascending within a variable.
    costs : ndarray of float64
        The unary cost of each pair.
    """

    offsets: Array
    labels: Indices
    costs: Reals

    @classmethod
    def create(cls, counts: Array, labels: Array, costs: Array) -> LabelSpace:
        """Create a space from the pair count of each variable. It takes over the arrays."""
        offsets = np.zeros(len(counts) + 1, np.int64)
        np.cumsum(counts, out=offsets[1:])
        labels, costs = labels.astype(np.uint32, copy=False), costs.astype(np.float64, copy=False)
        return cls(freeze(offsets), freeze(labels), freeze(costs))

    @classmethod
    def from_dense(cls, unary: Reals) -> LabelSpace:
        """Create the space of the finite entries of an (n, L) array."""
        if get_extremes(unary)[1] < np.inf:
            variable_count, width = unary.shape
            labels = np.tile(np.arange(width, dtype=np.uint32), variable_count)
            costs = np.ascontiguousarray(unary, np.float64).reshape(-1)
            return cls.create(np.full(variable_count, width), labels, costs)
        is_allowed = unary < np.inf
        is_allowed[:, 0] |= ~is_allowed.any(axis=1)
        labels = np.broadcast_to(np.arange(unary.shape[1], dtype=np.uint32), unary.shape)
        return cls.create(is_allowed.sum(axis=1), labels[is_allowed], unary[is_allowed])

    @property
    def counts(self) -> Array:
        """The number of pairs of each variable."""
        return np.diff(self.offsets)

    def to_dense(self, width: int) -> Reals:
        """Return the costs as a frozen (n, `width`) array, with `inf` for the other labels."""
        unary = np.full((len(self.offsets) - 1, width), np.inf)
        unary[np.repeat(np.arange(len(unary)), self.counts), self.labels] = self.costs
        return freeze(unary)

    def list_pairs(self, variables: Array) -> tuple[Array, Array]:
        """Return the pair indices of `variables`, concatenated, and the count of each variable."""
        starts = self.offsets[variables]
        counts = self.offsets[1:][variables] - starts
        return expand_ranges(starts, counts), counts

    def enumerate_pairs(self, variables: Array) -> tuple[Array, Array]:
        """Return, for each pair of `variables`, the flat index of its variable, and its index."""
        pairs, counts = self.list_pairs(variables.reshape(-1))
        return np.arange(variables.size).repeat(counts), pairs

    def select(self, variables: Array) -> LabelSpace:
        """Return the space of `variables`, in their order."""
        counts = self.offsets[1:][variables] - (starts := self.offsets[variables])
        labels, costs = np.empty(counts.sum(), np.uint32), np.empty(counts.sum())
        _copy_rows(self, starts, counts, labels, costs)
        return self.create(counts, labels, costs)

    def drop_forbidden(self) -> LabelSpace:
        """Return the space without the pairs that cost `inf`, except to keep a row non-empty."""
        if (is_allowed := self.costs < np.inf).all():
            return self
        starts = self.offsets[:-1]
        is_allowed[starts] |= ~np.logical_or.reduceat(is_allowed, starts)
        counts = np.add.reduceat(is_allowed, starts, dtype=np.int64)
        return self.create(counts, self.labels[is_allowed], self.costs[is_allowed])

    def find_pairs(self, variables: Array, labels: Array) -> Array:
        """Return the index of each (variable, label) pair, or -1. The arguments broadcast."""
        variables, labels = np.array(np.broadcast_arrays(variables, labels), np.uint32)
        pairs = np.empty(np.shape(labels), np.int64)
        _find_pairs(self, variables.reshape(-1), labels.reshape(-1), pairs.reshape(-1))
        return pairs

    def find_pairs_or_cheapest(self, labels: Array) -> Array:
        """Return each variable's pair in the labelling `labels`; its cheapest if it has none."""
        _find_pairs_or_cheapest(
            self, freeze(labels.astype(np.uint32)), pairs := np.empty(len(labels), np.int64)
        )
        return pairs

    def find_cheapest_pairs(self) -> Array:
        """Return the index of the first pair of least cost of each variable."""
        _find_cheapest_pairs(self, pairs := np.empty(len(self.offsets) - 1, np.int64))
        return pairs

    def find_cheapest_labels(self) -> Indices:
        """Return the first label of least cost of each variable."""
        return self.labels[self.find_cheapest_pairs()]


@kernel
def find_pair(space: LabelSpace, variable: int, label: int) -> int:
    """Return the index of the pair (`variable`, `label`) by binary search; -1 if it is absent."""
    low, count = space.offsets[variable], space.offsets[variable + 1] - space.offsets[variable]
    while count > 1:
        half = count >> 1
        low += half * (space.labels[np.uint64(low + half)] <= label)
        count -= half
    return int(low) if space.labels[np.uint64(low)] == label else -1


@kernel
def _find_pairs(space: LabelSpace, variables: Indices, labels: Indices, pairs: Array) -> None:
    for index in range(len(pairs)):
        pairs[index] = find_pair(space, variables[index], labels[index])


@kernel
def _copy_rows(
    space: LabelSpace, starts: Array, counts: Array, labels: Indices, costs: Reals
) -> None:
    target = 0
    for row in range(len(starts)):
        for pair in range(starts[row], starts[row] + counts[row]):
            labels[target], costs[target] = space.labels[pair], space.costs[pair]
            target += 1


@kernel
def _find_pairs_or_cheapest(space: LabelSpace, labels: Indices, pairs: Array) -> None:
    for variable in range(len(pairs)):
        pair = space.offsets[variable] + labels[variable]  # its index if no lower label is missing
        if pair >= space.offsets[variable + 1] or space.labels[pair] != labels[variable]:
            pair = find_pair(space, variable, labels[variable])
        pairs[variable] = pair if pair >= 0 else _find_cheapest_pair(space, variable)


@kernel
def _find_cheapest_pairs(space: LabelSpace, pairs: Array) -> None:
    for variable in range(len(pairs)):
        pairs[variable] = _find_cheapest_pair(space, variable)


@kernel
def _find_cheapest_pair(space: LabelSpace, variable: int) -> int:
    cheapest = space.offsets[variable]
    for pair in range(cheapest + 1, space.offsets[variable + 1]):
        if space.costs[pair] < space.costs[cheapest]:
            cheapest = pair
    return int(cheapest)
