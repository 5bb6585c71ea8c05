"""Hybrid best-first branch and bound that maintains soft arc consistency."""

import math

import attrs

import oriframe as of
from oriframe.plugin_api import Resumption

from ...algorithms.cost_network.formulation import MAX_TABLE_ENTRIES
from ...algorithms.cost_network.search import ResumableSearch
from ...algorithms.estimates import rate_smoothness

#: The work units, of about a nanosecond, of one operation that the search counts.
_WORK_PER_OPERATION = 3
#: The work of the first call: for each unit of priority, and for each link and table entry.
_MIN_WORK, _WORK_PER_LINK, _WORK_PER_ENTRY = 2e6, 3000, 30
#: The priority on a small model. It is halved at this budget, since a proof is then less likely.
_MAX_PRIORITY, _HALF_PRIORITY_BUDGET = 16, 5e8
#: It is also halved at this many links: for each label of a variable, and at most.
_HALF_PRIORITY_LINKS_PER_LABEL, _HALF_PRIORITY_LINKS = 1000, 10000
#: The part of the priority that remains on a smooth model, where moves and messages are faster.
_SMOOTH_PRIORITY_FRACTION = 1 / 32
#: The part that remains for later turns beside `Linear` factors, which give its bound nothing.
_LINEAR_PRIORITY_FRACTION = 1 / 16
#: The first turn often solves a model that suits it, so it precedes the cheaper turns of others.
_MAX_FIRST_TURN_BOOST = 8
#: In `auto` its tables have at most this many entries, plus a multiple of the model's own.
_MAX_FREE_ENTRIES, _MAX_ENTRY_RATIO = 2**23, 4
_CONSTRAINT_TYPES = of.Monomials, of.Clauses, of.Linear, of.AllDifferent


@attrs.frozen
class HBFS(of.Solver):
    """Branch and bound with propagation. Exact, for hard constraints and small hard models.

    Parameters
    ----------
    work : float
        It stops after this much work, which is counted, not timed. A unit is about a nanosecond.
    """

    paper = "Allouche et al. 2015; de Givry et al. 2005"
    accepts = of.Accepts(
        factor_types=(of.SparseUnary, of.WeightedTable, of.Clauses, of.Linear, of.AllDifferent)
    )
    exact = True
    gives_bound = True

    work: float = attrs.field(default=math.inf, validator=attrs.validators.gt(0))

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        entry_count = structure.analyse(_count_table_entries)
        if entry_count > _MAX_FREE_ENTRIES and entry_count > structure.analyse(_limit_entries):
            return None
        priority = structure.analyse(_rate_model) / (1 + budget / _HALF_PRIORITY_BUDGET)
        setup_work = _WORK_PER_LINK * structure.link_count + _WORK_PER_ENTRY * entry_count
        work = max(budget, _MIN_WORK * priority + setup_work, 1)
        if not budget:
            priority *= min(max(priority, 1), _MAX_FIRST_TURN_BOOST)
        elif of.Linear in structure.model.traits.factor_types and structure.analyse(_has_objective):
            priority *= _LINEAR_PRIORITY_FRACTION
        return of.Estimate(attrs.evolve(self, work=work), work, "propagation and search", priority)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        search = run.memory.pop(ResumableSearch, None)
        if search is None or search.model is not problem.model:
            search = ResumableSearch(problem.model, problem.start, run)
        else:
            search.update_labels(problem.start)
        search.advance(self.work / _WORK_PER_OPERATION, run)
        run.record(decisions=search.decision_count, work=search.work * _WORK_PER_OPERATION)
        if problem.get_hint(Resumption) and not search.is_finished:
            run.memory[ResumableSearch] = search
        return of.Solution(search.labels, search.bound)


def _rate_model(structure: of.Structure) -> float:
    """Return the priority at a small budget."""
    traits, link_count = structure.model.traits, structure.link_count
    if structure.model.forbids_jointly or of.Clauses in traits.factor_types:
        return _MAX_PRIORITY / (1 + link_count / _HALF_PRIORITY_LINKS)
    mean_label_count = structure.label_count / structure.variable_count
    size = link_count / min(_HALF_PRIORITY_LINKS_PER_LABEL * mean_label_count, _HALF_PRIORITY_LINKS)
    fraction = max(1 - rate_smoothness(structure), _SMOOTH_PRIORITY_FRACTION)
    return fraction * _MAX_PRIORITY / (1 + size**2)


def _has_objective(structure: of.Structure) -> bool:
    return structure.model.cost_statistics.step_count > 0


def _limit_entries(structure: of.Structure) -> float:
    batches = structure.model.canonical.interactions
    stored_count = sum(array.size for batch in batches for array in batch.arrays().values())
    return min(_MAX_FREE_ENTRIES + _MAX_ENTRY_RATIO * stored_count, MAX_TABLE_ENTRIES)


def _count_table_entries(structure: of.Structure) -> float:
    model = structure.model
    tables = (b for b in model.canonical.interactions if not isinstance(b, _CONSTRAINT_TYPES))
    return sum(batch.count_table_entries(model.allowed_counts) for batch in tables)
