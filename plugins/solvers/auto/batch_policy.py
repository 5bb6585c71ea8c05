"""What `auto` does with a batch: a cut, TRW-S, elimination and expansion moves."""

import math

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import BatchFunction, Canonical

from ...algorithms.batches.elimination import BatchElimination
from ...algorithms.batches.expansion import BatchCut, BatchExpansion
from ...algorithms.batches.lowering import BatchLowering, lower_batch_model
from ...algorithms.batches.pair_graph import build_pair_graph
from ...algorithms.batches.trws import BatchTrws
from ...algorithms.moves.label_index import has_global_factors

#: With more table entries, a single solve's message updates are faster than those of the lanes.
_MAX_TABLE_ENTRIES = 2**21
_TRWS_ITERATIONS = 100


def select_batch_function(model: of.Model, run: of.Run) -> BatchFunction | None:
    """Return the batch function for `model`; None if its items are best solved one at a time."""
    lowered = (has_global_factors(model) and lower_batch_model(model)) or model

    def adapt_function(function: BatchFunction) -> BatchFunction:
        return function if lowered is model else BatchLowering(lowered, function)

    graph = build_pair_graph(lowered)
    if graph and (cut := BatchCut.prepare(graph)):
        run.record(reason="binary and submodular: one cut")
        return adapt_function(cut)
    elimination = BatchElimination.prepare(lowered, run)
    if not graph or len(graph.edges) * lowered.max_labels**2 > _MAX_TABLE_ENTRIES:
        run.record(reason="small width: elimination" if elimination else "one item at a time")
        return elimination and adapt_function(elimination)
    run.record(reason=f"pairwise: trws, then {'elimination' if elimination else 'expansion'}")
    trws = BatchTrws(graph, _TRWS_ITERATIONS)
    if not elimination and of.LabelCost in model.canonical.factor_types:
        return _Sequence(adapt_function(trws), _expand_each_item)
    return adapt_function(_Sequence(trws, elimination or BatchExpansion(graph)))


def _expand_each_item(problem: of.BatchProblem, run: of.Run) -> of.BatchSolution:
    """Unlike `BatchExpansion`, the solver `expansion` has moves that remove a label."""
    model, labels = problem.model, problem.create_start_labels()
    for unary, start in zip(problem.unaries, labels, strict=True):
        run.require_time()
        form = Canonical(0.0, of.Unary(unary), model.canonical.interactions, model.max_labels)
        item = of.Model.from_canonical(model.n_labels, form)
        start[:] = run.solve("expansion", of.Problem(item, item.as_labels(start))).labels
    return of.BatchSolution(labels)


@attrs.frozen(eq=False)
class _Sequence:
    """Gives the items that `first` defers to `second`, which starts from its labels."""

    first: BatchFunction
    second: BatchFunction

    def __call__(self, problem: of.BatchProblem, run: of.Run) -> of.BatchSolution:
        first = self.first(problem, run)
        is_open = np.asarray(first.is_deferred)
        if not is_open.any():
            return attrs.evolve(first, is_deferred=True)
        labels, persistent = first.labels.copy(), np.zeros(first.labels.shape, bool)
        try:
            second = self.second(attrs.evolve(problem, init=first.labels).select(is_open), run)
        except of.OutOfTimeError:
            return first
        labels[is_open], persistent[is_open] = second.labels, second.persistent
        # No item is deferred once the core has closed its gap. Under a time limit, single solves
        # spend what is left on the others.
        is_deferred = np.ones(len(problem), bool)
        is_deferred[is_open] = second.is_deferred | (run.remaining < math.inf)
        return of.BatchSolution(labels, first.lower_bounds, persistent, is_deferred=is_deferred)
