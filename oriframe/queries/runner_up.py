"""The search for a model's second best labelling with any pipeline."""

import numpy as np

from ..components import Problem, Solution, Solver
from ..config import DEFAULT_SOLVER
from ..model import Factors, Model, Pairwise, Unary, build_constants
from ..numerics import Array, Reals, freeze, partition_rows
from ..runtime import Run, solve_certified
from .dispatch import REFUSALS
from .partition import constrain_model

#: A search without a proof tries to change this many variables at most.
_MAX_ATTEMPTS = 16
#: Factors of a higher order are left out when the variables to change are chosen.
_MAX_SCORED_ORDER = 8
#: The labels of an auxiliary variable: its position relative to the first changed variable.
_BEFORE, _FIRST, _AFTER = range(3)


class RunnerUpSearch:
    """Solves the model with one labelling excluded, for as long as the pipeline proves its answers.

    That constraint spans all variables, which heuristics handle badly. So after the first unproved
    answer, only the label that is cheapest to change is forbidden.
    """

    def __init__(self, pipeline: Solver, is_exact: bool, solve_count: int, run: Run) -> None:
        #: Whether every runner-up so far is proved.
        self.is_exact = is_exact
        self._pipeline = self._prover = pipeline
        self._remaining_solves, self._run = solve_count, run

    def find_runner_up(self, model: Model, listed: Array) -> Array | None:
        """Return a feasible labelling of low energy other than `listed`; None if none is found."""
        self._run.require_time()
        self._remaining_solves -= 1
        starts = _list_cheapest_changes(model, listed, self._run)
        if starts and self.is_exact:
            solution = self._solve_excluding(model, listed, starts[0])
            self.is_exact = solution.is_proved
            if solution.energy < np.inf:
                return solution.labels[: len(listed)]
            if self.is_exact:
                return None
        for start in starts:
            variable = int(np.argmax(start != listed))
            constrained = constrain_model(model, ((variable, listed[variable], False),))
            solution = self._solve(self._pipeline, constrained, start, self._remaining_solves)
            if solution.energy < np.inf:
                return solution.labels
        return None

    def _solve_excluding(self, model: Model, listed: Array, start: Array) -> Solution:
        excluding = _exclude_labelling(model, listed)
        positions = np.sign(np.arange(len(listed)) - np.argmax(start != listed)) + _FIRST
        start = np.concatenate([start, positions])
        try:
            return self._solve(self._prover, excluding, start, 2)
        except REFUSALS:  # the constraint is outside the class of models that the pipeline takes
            self._prover = self._run.load_component(Solver, DEFAULT_SOLVER)
            return self._solve(self._prover, excluding, start, 2)

    def _solve(self, solver: Solver, model: Model, start: Array, share_count: int) -> Solution:
        """Solve `model` in one of `share_count` equal shares of the remaining time."""
        self._run.require_time()
        solver.check(model.traits, "")
        run = self._run.alone().limited(self._run.remaining / max(share_count, 2))
        return solve_certified(solver, Problem(model, model.as_labels(start)), run)[0]


def _list_cheapest_changes(model: Model, labels: Array, run: Run) -> list[Array]:
    """Return labellings that each differ from `labels` in another variable, cheapest first."""
    space = model.canonical.label_space
    is_change = (space.labels != labels.repeat(space.counts)) & (space.costs < np.inf)
    costs = _sum_incident_costs(model, labels, run)
    rises = costs - costs[space.find_pairs(np.arange(len(labels)), labels)].repeat(space.counts)
    # A change that violates a constraint still ranks above no change.
    rises = np.where(is_change, np.minimum(rises, np.finfo(float).max), np.inf)
    pairs = space._replace(costs=freeze(rises)).find_cheapest_pairs()
    changes = []
    for variable in np.argsort(rises[pairs], kind="stable")[:_MAX_ATTEMPTS]:
        if is_change[pairs[variable]]:
            changes.append(labels.copy())
            changes[-1][variable] = space.labels[pairs[variable]]
    return changes


def _sum_incident_costs(model: Model, labels: Array, run: Run) -> Reals:
    """For each allowed pair, sum its variable's factors with all other variables at `labels`."""
    space = model.canonical.label_space
    costs = space.costs.copy()
    for batch in model.canonical.interactions:
        for column in range(batch.order if batch.order <= _MAX_SCORED_ORDER else 0):
            run.require_time()
            pairs, counts = space.list_pairs(batch.scopes[:, column])
            columns = list(labels[batch.scopes.T].repeat(counts, axis=1))
            columns[column] = space.labels[pairs]
            rows = np.arange(len(batch)).repeat(counts)
            costs += np.bincount(pairs, batch.gather_costs(rows, columns), len(costs))
    return costs


def _exclude_labelling(model: Model, labels: Array) -> Model:
    """Forbid `labels` by a chain with one auxiliary per variable, which marks the first change."""
    n = model.n_variables
    auxiliaries = np.arange(n, 2 * n)
    transitions, ends = np.full((3, 3), np.inf), np.zeros((2, 3))
    transitions[[_BEFORE, _BEFORE, _FIRST, _AFTER], [_BEFORE, _FIRST, _AFTER, _AFTER]] = 0
    ends[0, _AFTER] = ends[1, _BEFORE] = np.inf
    factors: list[Factors] = [
        model.canonical.unary_factors,
        *model.canonical.interactions,
        build_constants(model.canonical.constant),
        Unary(ends, auxiliaries[[0, -1]]),
        Pairwise(np.column_stack([auxiliaries[:-1], auxiliaries[1:]]), transitions),
    ]
    if isinstance(unary := factors[0], Unary):
        factors[0] = Unary(unary.costs, unary.scopes)  # it no longer covers every variable
    for (label, label_count), variables in partition_rows(
        np.column_stack([labels, model.n_labels])
    ):
        table = np.zeros((label_count, 3))
        table[:, _BEFORE] = np.inf
        table[label] = 0, np.inf, 0
        factors.append(Pairwise(np.column_stack([variables, variables + n]), table))
    return Model(np.concatenate([model.n_labels, np.full(n, 3)])).with_factors(factors)
