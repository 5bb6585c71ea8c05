"""Expansions that read a model by label: for sparse label sets, label costs and P^n cliques."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

import oriframe as of
from oriframe.plugin_api import Indices, MaxFlow, Reals, UpdateFunction, UpdateSolution, freeze

from ...algorithms.graph.pair_costs import is_potts
from ...algorithms.moves.facility_location import (
    insert_label,
    locate_facilities,
    rank_insertions,
    rank_removals,
    remove_label,
)
from ...algorithms.moves.label_index import list_allowed_labels
from ...algorithms.moves.potts_expansion import PottsExpander
from ...algorithms.moves.subgraph import SubgraphExpander
from ...algorithms.moves.subgraph.terms import Terms

#: Removal moves stop after this many in a row have failed.
_MAX_FAILED_REMOVALS = 4


class IndexedDescent:
    """One descent on a model whose interactions `classify_interactions` supports.

    With `searches_labels`, label costs get a start by facility location, removal moves, and
    at most `insertion_count` insertion moves.
    """

    def __init__(
        self,
        model: of.Model,
        engine: MaxFlow,
        searches_labels: bool,
        run: of.Run,
        insertion_count: int = 0,
    ) -> None:
        self._model, self._run, self._insertion_count = model, run, insertion_count
        self._expander = (PottsExpander if is_potts(model) else SubgraphExpander)(
            model, engine, run
        )
        self._terms, self._searched_labels = None, np.empty(0, int)
        if searches_labels and of.LabelCost in model.canonical.factor_types:
            assert isinstance(self._expander, SubgraphExpander)
            self._terms = self._expander.terms

    def improve_start(self, labels: Indices) -> Indices:
        """Return the labels of facility location if they are better."""
        if (terms := self._terms) is None:
            return labels
        model, token = self._model, self._run.create_token()
        label_costs = terms.label_costs.totals[: model.max_labels]
        located = locate_facilities(
            model.canonical.label_space, terms.label_index, label_costs, token
        )
        return min(labels, located, key=model.energy)

    def run_cycles(
        self,
        labels: Indices,
        order: Sequence[int],
        max_cycles: int | None,
        solve_truncated_moves: Callable[[list[int], Indices], Indices],
    ) -> Indices:
        """Expand the labels of `order` until nothing gains, `max_cycles`, or the run expires.

        When the cuts stall, `solve_truncated_moves` gets the labels whose cuts were not exact.
        """
        expander, run, improvement_count = self._expander, self._run, 0
        self._set_labels(labels)
        labels = expander.state.labels
        with contextlib.suppress(of.OutOfTimeError):
            for cycle in itertools.islice(itertools.count(1), max_cycles):
                run.require_time()
                self._search_used_labels()
                improvement_count += (count := expander.run_cycle(np.array(order)))
                run.record(moves=cycle * len(order), improvements=improvement_count)
                if not count:
                    keys = sorted(expander.truncated_moves)
                    moved = solve_truncated_moves(keys, labels.copy()) if keys else labels
                    if not np.array_equal(moved, labels):
                        self._set_labels(moved)
                    elif not (self._insertion_count and self._try_insertions()):
                        break
                if run.is_observed:
                    run.report(self._model.energy(labels))
        return labels

    def prepare_updates(self, labels: Indices) -> UpdateFunction | None:
        """Return a function that follows changes of the unary costs; None if a cut is inexact."""
        self._set_labels(labels)
        expander, is_listed = self._expander, np.zeros(self._model.max_labels, bool)
        is_listed[list_allowed_labels(self._model)] = True
        expander.run_cycle(np.flatnonzero(is_listed))

        def update(variables: Indices, rows: Reals, run: of.Run) -> UpdateSolution | None:
            is_allowed, labels = rows < np.inf, expander.state.labels[variables]
            is_forbidden = ~is_allowed[np.arange(len(rows)), labels]
            labels[is_forbidden] = rows[is_forbidden].argmin(axis=1)
            expander.replace_unary(variables, rows, labels, run)
            is_listed[is_allowed.any(axis=0)] = True
            order, cycle_count = np.flatnonzero(is_listed), 1
            while expander.run_cycle(order) and not expander.truncated_moves:
                cycle_count += 1
            run.record(moves=cycle_count * len(order))
            return None if expander.truncated_moves else UpdateSolution(expander.state.labels)

        return None if expander.truncated_moves else update

    def _search_used_labels(self) -> None:
        """Expand and remove the labels in use, which are often few of all the labels."""
        if (terms := self._terms) is None:
            return
        expander, labels = self._expander, self._expander.state.labels
        expander.run_cycle(np.flatnonzero(np.bincount(labels)))
        if np.array_equal(np.flatnonzero(np.bincount(labels)), self._searched_labels):
            return
        self._try_removals(terms)
        self._searched_labels = np.flatnonzero(np.bincount(labels))

    def _try_removals(self, terms: Terms, kept_label: int = -1) -> None:
        """Remove each used label, other than `kept_label`, whose removal lowers the energy."""
        state, index, failure_count = self._expander.state, terms.label_index, 0
        for label in rank_removals(index, terms.label_costs.totals, state.labels, state.costs):
            if failure_count == _MAX_FAILED_REMOVALS:
                break
            if label != kept_label:
                proposal = remove_label(index, state.labels, state.costs, label)
                failure_count = 0 if self._try_proposal(*proposal) else failure_count + 1

    def _try_insertions(self) -> bool:
        """Insert unused labels, each followed by removals, until one lowers the energy."""
        if (terms := self._terms) is None:
            return False
        state, index = self._expander.state, terms.label_index
        ranked = rank_insertions(index, terms.label_costs.totals, state.labels, state.costs)
        for label in ranked[: self._insertion_count]:
            self._insertion_count -= 1
            proposal = insert_label(index, state.labels, state.costs, label)
            if self._try_proposal(*proposal, functools.partial(self._try_removals, terms, label)):
                return True
        return False

    def _try_proposal(
        self, proposal: Indices, proposal_costs: Reals, improve: Callable[[], None] | None = None
    ) -> bool:
        """Improve `proposal` by expansions and `improve`, and keep it if the energy is lower."""
        if proposal_costs.max() == np.inf:
            return False
        expander, state, is_improved = self._expander, self._expander.state, False
        labels, costs = state.labels.copy(), state.costs.copy()
        try:
            expander.set_labels(proposal, proposal_costs)
            changed = proposal if improve else proposal[proposal != labels]
            expander.run_cycle(np.flatnonzero(np.bincount(changed)))
            if improve:
                improve()
            is_improved = self._model.energy(state.labels) < self._model.energy(labels)
        finally:
            if not is_improved:
                expander.set_labels(labels, costs)
        return is_improved

    def _set_labels(self, labels: Indices) -> None:
        self._expander.set_labels(labels, self._compute_costs(labels))

    def _compute_costs(self, labels: Indices) -> Reals:
        return self._model.canonical.unary_factors.compute_costs(freeze(labels.copy()))
