"""Variable elimination of all the items of a batch along one order."""

from typing import Self

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Canonical, Interaction, Lowered, freeze, lower_model

from ..elimination import (
    Ordering,
    build_buckets,
    decode_assignment,
    eliminate_variables,
    find_best_ordering,
)
from ..graph.factor_graph import FlatFactors, flatten_interactions
from ..graph.flat_unary import compute_label_starts, flatten_unary, list_labels

#: Up to this work, plus this much per scope entry, a shared order is no slower than a single
#: solve, which can simplify the model by the item's own costs and evidence.
_MAX_WORK = 2**21
_MAX_WORK_PER_LINK = 2**11
#: The memory limit of its tables, in entries.
_MAX_ENTRIES = 2**23
#: The budget of the search for an order, which allows a few attempts.
_ORDER_SEARCH_WORK = 2**17
#: The types whose encodings are chains, and the most scope entries that are encoded.
_CHAINED_TYPES = of.Linear, of.Clauses, of.Parities
_MAX_ENCODED_LINKS = 2**12


@attrs.frozen(eq=False)
class BatchElimination:
    """A batch function that proves every item, given an `ordering` of all variables."""

    #: The interactions in the basic types, with auxiliary variables for long scopes.
    lowered: Lowered
    factors: FlatFactors
    ordering: Ordering

    @classmethod
    def prepare(cls, model: of.Model, run: of.Run, max_entries: float = np.inf) -> Self | None:
        """Return None unless a quick search finds a cheap order within `max_entries` of tables."""
        if (lowered := _lower_interactions(model, run)) is None:
            return None
        n_labels, factors = lowered.model.n_labels, flatten_interactions(lowered.model)
        max_work = _MAX_WORK + _MAX_WORK_PER_LINK * len(factors.variable)
        max_entries = min(max_entries, max_work, _MAX_ENTRIES)
        ordering = find_best_ordering(n_labels, factors, max_entries, _ORDER_SEARCH_WORK, run)
        return cls(lowered, factors, ordering) if ordering and ordering.work <= max_work else None

    def __call__(self, problem: of.BatchProblem, run: of.Run) -> of.BatchSolution:
        model, space, n = self.lowered.model, self.lowered.space, self.lowered.n_original
        buckets, counts = (
            build_buckets(model.n_labels, self.factors, self.ordering),
            model.n_labels[:n],
        )
        original_labels = space.labels[: space.offsets[n]] if space else list_labels(counts)
        entries = np.arange(n).repeat(counts) * problem.model.max_labels + original_labels
        shared_unary = flatten_unary(model)
        labels = np.empty((len(problem), model.n_variables), np.uint32)
        for rows, item_labels in zip(problem.unaries, labels, strict=True):
            run.require_time()
            unary = shared_unary.copy()
            unary[: len(entries)] += rows.take(entries)
            eliminate_variables(buckets, freeze(unary), run)
            decode_assignment(buckets, unary, item_labels)
        indices = compute_label_starts(counts)[:-1] + labels[:, :n]
        return of.BatchSolution(original_labels[indices], persistent=True)


def _lower_interactions(model: of.Model, run: of.Run) -> Lowered | None:
    """Lower `model` without its unary costs; None if the encodings would be large or wide."""
    batches = model.canonical.interactions
    others = [batch for batch in batches if not isinstance(batch, Interaction)]
    has_encodings = all(isinstance(batch, _CHAINED_TYPES) for batch in others)
    if not has_encodings or sum(batch.scopes.size for batch in others) > _MAX_ENCODED_LINKS:
        return None
    zeros = np.where(np.arange(model.max_labels) < model.n_labels[:, None], 0, np.inf)
    form = Canonical(0.0, of.Unary(zeros), batches)
    try:
        lowered = lower_model(of.Model.from_canonical(model.n_labels, form), poll=run.require_time)
    except of.LimitError, of.UnsupportedModelError:
        return None
    return lowered if lowered.model.canonical.constant < np.inf else None
