"""Dominated labels of a sparse Potts model, in time linear in the allowed labels.

If a variable leaves a label, its edges cost more by at most the weights to the neighbours that
allow that label: its support. So the variable's cheapest label is better than any that costs more
by over its support. This is a case of Goldstein's criterion.
"""

from typing import NamedTuple, Self

import numpy as np

import oriframe as of
from oriframe.plugin_api import Adjacency, Array, Indices, LabelSpace, Reals, u32

#: One in this many variables is sampled to estimate how many pairs are dominated.
_SAMPLE_STEP = 61
#: Each pass lowers the supports for the next.
_PASS_COUNT = 2


class PottsDominance(NamedTuple):
    """A pair is dominated if it costs more than the cheapest plus `ratio` times its support."""

    adjacency: Adjacency
    weights: Reals
    space: LabelSpace
    label_count: int
    ratio: float
    #: If true, a variable whose one remaining label has no support is left with no pair at all.
    omits_isolated: bool = False

    @classmethod
    def from_model(cls, model: of.Model, adjacency: Adjacency, ratio: float) -> Self:
        """Create the test for a model that satisfies `is_potts`, with the lists of its edges."""
        form = model.canonical
        weights = np.concatenate([batch.weights for batch in form.interactions], dtype=np.float64)
        return cls(adjacency, weights, form.label_space, model.max_labels, ratio)

    def estimate_kept_fraction(self) -> float:
        """Return about the fraction of the pairs that one pass keeps."""
        labels = np.zeros(len(self.space.offsets) - 1, np.uint32)
        kept_count = len(self._select_pairs(labels, _SAMPLE_STEP).labels)
        return _SAMPLE_STEP * kept_count / len(self.space.labels)

    def drop_dominated_pairs(self, labels: Indices) -> LabelSpace:
        """Return the pairs that are not dominated, and those of the labelling `labels`."""
        test = self
        for _ in range(_PASS_COUNT):
            test = test._replace(space=test._select_pairs(labels, 1))
        return test.space

    def _select_pairs(self, labels: Indices, step: int) -> LabelSpace:
        size = len(self.space.labels)
        counts = np.zeros(len(labels), np.int64)
        kept_labels, kept_costs = np.empty(size, np.uint32), np.empty(size)
        support = np.zeros(self.label_count)
        size = _copy_kept_pairs(self, labels, step, support, counts, kept_labels, kept_costs)
        return LabelSpace.create(counts, kept_labels[:size].copy(), kept_costs[:size].copy())


@of.kernel
def _copy_kept_pairs(
    test: PottsDominance,
    labels: Indices,
    step: int,
    support: Reals,
    counts: Array,
    kept_labels: Indices,
    kept_costs: Reals,
) -> int:
    """Copy and count the kept pairs of every `step`-th variable, and return their total."""
    (first, head, slot), space, size = test.adjacency, test.space, 0
    for i in range(0, len(labels), step):
        pairs, min_cost, start = range(space.offsets[i], space.offsets[i + 1]), np.inf, size
        for pair in pairs:
            support[space.labels[u32(pair)]], min_cost = 0, min(min_cost, space.costs[u32(pair)])
        for arc in range(first[i], first[i + 1]):
            j, weight = head[arc], test.ratio * test.weights[u32(slot[arc] >> 1)]
            for label in space.labels[space.offsets[j] : space.offsets[j + 1]]:
                support[label] += weight
        for pair in pairs:
            label, cost = space.labels[u32(pair)], space.costs[u32(pair)]
            kept_labels[u32(size)], kept_costs[u32(size)] = label, cost
            size += (cost - min_cost <= support[label]) | (label == labels[i])
        if test.omits_isolated:
            size -= (size == start + 1) & (support[labels[i]] == 0)
        counts[i] = size - start
    return size
