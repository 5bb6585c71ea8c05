"""A resumable search on a model, which keeps the incumbent and the bound.

If a better incumbent needs a finer scale for its proof, the network is built again. Clause learning
takes turns with the tree search while no labelling is feasible, or one may have no cost at all.
"""

import contextlib
import math

import oriframe as of
from oriframe.plugin_api import POLL_INTERVAL, Array, Indices

from .clause_learning import SATISFIABLE, UNDECIDED
from .feasibility import FeasibilitySearch
from .formulation import formulate_model
from .restarts import RestartingSearch
from .tree_search import COMPLETE, OVERFLOWED

#: The operations between two checks of the incumbent and the deadline: too few for a token
#: to cancel the kernel, which would lose its state, unless a single task is very long.
_SLICE = POLL_INTERVAL // 4
#: After each overflow the scale is coarser and the trail longer. This many end the search.
_MAX_OVERFLOWS = 4
#: Clause learning starts after this many operations. Where any solution is optimal, it then gets
#: this many times the work of the tree search, and otherwise the same.
_LEARNING_DELAY, _LEARNING_SHARE = 2**18, 8
#: Nor does it start before the tree search has had the operations that its set-up takes.
_WORK_PER_CLAUSE = 40


class ResumableSearch:
    """Branch and bound on one model.

    Attributes
    ----------
    labels, energy, bound
        The incumbent, its energy and a lower bound on every energy.
    is_finished : bool
        Whether more work would not change them.
    work, decision_count : int
        The operations and the branching decisions so far.
    """

    def __init__(self, model: of.Model, start: Indices, run: of.Run) -> None:
        self.model, self.labels, self.energy = model, start, model.energy(start)
        self._formulation = formulate_model(model, run)
        self.bound = min(self._formulation.floor, self.energy)
        self.is_finished = False
        self.work = self.decision_count = self._overflow_count = 0
        self._tolerance = model.get_tolerance(start)
        self._scaled: RestartingSearch | None = None
        self._feasibility: FeasibilitySearch | None = None
        self._settled_max_costs: set[float] = set()
        self._clause_counts: dict[float, int] = {}
        self._learning_credit = 0

    def update_labels(self, labels: Indices) -> None:
        """Make `labels` the incumbent if they are better."""
        if (energy := self.model.energy(labels)) < self.energy:
            self.labels, self.energy = labels, energy
            self._tolerance = self.model.get_tolerance(labels)

    def advance(self, work: float, run: of.Run) -> None:
        """Search for about `work` more operations, or until `run` expires."""
        max_work = self.work + work
        while not self.is_finished and self.work < max_work and not run.expired:
            if self._tolerance.closes_gap(self.bound, self.energy):
                self.is_finished = True
                break
            slice_work = min(_SLICE, max_work - self.work)
            max_cost, old_work = self._select_max_cost(), self.work
            if max_cost is not None and self._learning_credit > 0:
                with contextlib.suppress(of.OutOfTimeError):
                    self._advance_learning(max_cost, int(slice_work) + 1, run)
                self._learning_credit -= self.work - old_work
            else:
                with contextlib.suppress(of.OutOfTimeError):
                    self._advance_tree(int(slice_work) + 1, run)
                share = 0 if max_cost is None else 1 if max_cost else _LEARNING_SHARE
                self._learning_credit += share * (self.work - old_work)
            run.report(self.energy, self.bound)

    @property
    def _span(self) -> float:
        return max(min(self.energy - self._formulation.floor, self._formulation.max_excess), 0.0)

    def _needs_finer_scale(self, scaled: RestartingSearch) -> bool:
        is_precise = self._tolerance.covers_error(scaled.scale.error)
        return not is_precise and self._span < scaled.scale.span / 2

    def _advance_tree(self, work: int, run: of.Run) -> None:
        scaled, self._scaled = self._scaled, None
        if scaled is None or self._needs_finer_scale(scaled):
            previous = scaled
            scaled = RestartingSearch(
                self._formulation, self.model, self._span, self._overflow_count, run
            )
            if previous:
                scaled.inherit_heuristics(previous)
        old_work, old_decisions = scaled.work, scaled.decision_count
        old_solutions = scaled.solution_count
        try:
            status = scaled.advance(work, self.energy, run)
        except of.OutOfTimeError:  # the network is inconsistent, so it is dropped
            status = None
        self.work += scaled.work - old_work
        self.decision_count += scaled.decision_count - old_decisions
        if scaled.solution_count > old_solutions:
            self._update_indices(scaled.best_indices)
        self.bound = min(max(self.bound, scaled.bound), self.energy)
        if status == OVERFLOWED:
            self._overflow_count += 1
            self.is_finished = self._overflow_count == _MAX_OVERFLOWS
        elif status == COMPLETE:
            self.is_finished = self._span >= scaled.scale.span / 2
        elif status is not None:
            self._scaled = scaled

    def _select_max_cost(self) -> float | None:
        """Return the threshold for clause learning: 0, above all finite costs, or None to skip."""
        formulation, max_cost = self._formulation, None
        if self.work < _LEARNING_DELAY:
            return None
        if self.bound <= formulation.floor and (formulation.step or not formulation.max_excess):
            max_cost = 0.0
        if max_cost in {None, *self._settled_max_costs} and self.energy == math.inf:
            max_cost = formulation.max_excess
        if max_cost is None or max_cost in self._settled_max_costs:
            return None
        if max_cost not in self._clause_counts:
            self._clause_counts[max_cost] = int((formulation.entries > max_cost).sum())
        return max_cost if self.work >= _WORK_PER_CLAUSE * self._clause_counts[max_cost] else None

    def _advance_learning(self, max_cost: float, work: int, run: of.Run) -> None:
        search, self._feasibility = self._feasibility, None
        if search is None or search.max_cost != max_cost:
            try:
                search = FeasibilitySearch(self._formulation, max_cost, run)
            except of.LimitError:
                self._settled_max_costs.add(max_cost)
                return
        old_work = search.work
        status = search.advance(work, run)
        self.work += search.work - old_work
        if status == UNDECIDED:
            self._feasibility = search
            return
        self._settled_max_costs.add(max_cost)
        formulation = self._formulation
        if status == SATISFIABLE:
            self._update_indices(search.decode_indices())
        elif max_cost >= formulation.max_excess:
            self.bound = self.energy
        else:  # the step is the least positive cost, or 1 where all are integers
            self.bound = max(self.bound, min(formulation.floor + formulation.step, self.energy))

    def _update_indices(self, indices: Array) -> None:
        space = self._formulation.space
        self.update_labels(space.labels[space.offsets[:-1] + indices][: self.model.n_variables])
