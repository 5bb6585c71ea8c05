"""A portfolio that interleaves solvers and preprocessors by their estimates and their progress."""

import logging
import math
from typing import cast

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    MULTIPLIER_ERROR,
    FlowRecycling,
    Resumption,
    compute_min_costs,
    compute_persistency_error,
    verify_solution,
)

from ...algorithms.estimates import rate_smoothness
from ...algorithms.local_search.partition_crossover import recombine_labellings
from ...algorithms.local_search.qubo import is_qubo
from . import constants as c
from .chain import Chain, merge_solutions
from .schedule import Schedule, Turn

_logger = logging.getLogger(__name__)


@attrs.frozen
class Portfolio(of.Solver):
    """Gives turns with doubling budgets to the solvers that suit a model, while they gain.

    Parameters
    ----------
    solvers : tuple of Solver
        Each defines `estimate_work`, by which it declines a model or sets its own budget options.
        If all decline, they run as a `chain`.
    presolve : tuple of Preprocessor
        Each defines `estimate_work`, and is applied at most once, when its work is due.
    """

    accepts = of.Accepts(factor_types=(of.Factors,))
    renumbers = True

    solvers: tuple[of.Solver, ...] = attrs.field(
        default=("elimination", "anneal"), validator=attrs.validators.min_len(1)
    )
    presolve: tuple[of.Preprocessor, ...] = ()

    def check(self, traits: of.Traits, where: str) -> None:
        """Raise UnsupportedModelError only if every solver refuses the model."""
        for _, member in self.inner():
            self.check_numbering(member, where)
        Chain(self.solvers).check(traits, where)

    def create_schedule(self, model: of.Model) -> Schedule:
        return Schedule([*self.solvers, *self.presolve], model)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        if problem.get_hint(FlowRecycling) is None:
            problem = problem.with_hint(FlowRecycling(c.MAX_FLOW_BYTES))
        execution = _Execution(self.create_schedule(problem.model), {}, run)
        if _needs_greedy_start(execution.schedule.structure, run.remaining):
            run.record(reason="icm: the time limit is too short for another set-up")
            greedy = run.solve("icm", problem)
            if run.expired:
                return _add_trivial_bound(greedy, problem.model)
            problem = attrs.evolve(problem, init=greedy.labels)
        solution = execution.solve(problem)
        return solution if execution.reasons else Chain(self.solvers).minimise(problem, run)


@attrs.frozen(eq=False)
class _Execution:
    """The turns of a portfolio on one model."""

    schedule: Schedule
    #: Why each member ran, by name. The executions on subproblems share it.
    reasons: dict[str, str]
    run: of.Run

    def solve(self, problem: of.Problem) -> of.Solution:
        schedule, run, best = self.schedule, self.run, None
        while selection := schedule.select_turn(run.remaining):
            turn, timeout = selection
            self._record_reason(turn)
            if isinstance(preprocessor := turn.estimate.component, of.Preprocessor):
                schedule.charge_turn(turn, turn.estimate.work, None)
                schedule.remove_account(turn.account)
                if solution := self._solve_preprocessed(preprocessor, problem):
                    best = merge_solutions(best, solution, problem.model)
                    break
                continue
            best = self._run_turn(turn, timeout, problem, best)
            if best is None:
                continue
            # The bound may be that of the model before a preprocessor, whose caller closes the gap.
            if best.is_proved or run.expired or schedule.lower_bound >= best.energy:
                break
            problem = attrs.evolve(problem, init=best.labels)
            if best.n_persistent >= c.MIN_FIXED_FRACTION * len(best.labels):
                best = merge_solutions(best, self._solve_remainder(problem, best), problem.model)
                break
        return _add_trivial_bound(best or of.Solution(problem.start), problem.model)

    def _record_reason(self, turn: Turn) -> None:
        self.reasons.setdefault(turn.account.member.name, turn.estimate.reason)
        self.run.record(reason="; ".join(map(": ".join, list(self.reasons.items()))))

    def _run_turn(
        self, turn: Turn, timeout: float, problem: of.Problem, best: of.Solution | None
    ) -> of.Solution | None:
        """Run a solver, charge it, and return the best solution so far."""
        run, start_seconds, solution = self.run, self.run.seconds, None
        solver, limited = cast(of.Solver, turn.estimate.component), run.limited(timeout)
        # Most heuristics get one turn, so their first state is not worth its memory.
        if turn.account.turn_count or turn.account.is_exact:
            problem = problem.with_hint(Resumption())
        try:
            solve = _solve_from_scratch if turn.estimate.restarts else of.Run.solve
            solution = merge_solutions(best, solve(limited, solver, problem), problem.model)
        except (of.LimitError, of.UnsupportedModelError) as error:
            _logger.debug("%s refuses its turn: %s", turn.account.member.name, error)
        if solution and solution.is_proved:
            return solution
        if solution and solution.energy == 0:  # as in a satisfaction problem
            solution = _add_trivial_bound(solution, problem.model)
        measured_work = (run.seconds - start_seconds) * c.WORK_PER_SECOND
        work = turn.estimate.work if timeout == math.inf else measured_work
        self.schedule.charge_turn(turn, work, solution)
        if limited.expired:  # the same call may finish under a longer timeout
            turn.account.last_call = None
        return solution or best

    def _solve_preprocessed(
        self, preprocessor: of.Preprocessor, problem: of.Problem
    ) -> of.Solution | None:
        """Continue on the subproblems of `preprocessor`. Returns None if it refuses the model."""
        # One that keeps every energy removes no variable, so its subproblems may be parts.
        continuation = _Continuation(self, may_split=preprocessor.keeps is of.Keeps.EVERY_ENERGY)
        pipeline = of.Pipeline(preprocess=(preprocessor,), solver=continuation)
        try:
            return self.run.solve(pipeline, problem)
        except (of.LimitError, of.UnsupportedModelError) as error:
            _logger.debug("%s refuses its turn: %s", preprocessor.name, error)
            return None

    def _solve_remainder(self, problem: of.Problem, partial: of.Solution) -> of.Solution:
        """Continue on the variables that are not persistent in `partial`."""
        model = problem.model
        fixing = of.Simplified.fixing(problem, np.asarray(partial.persistent), partial.labels)
        (remainder,) = fixing.problems
        run = self.run.with_equivalent_model(model, remainder.model)
        lifted = fixing.lift(run.solve(_Continuation(self), remainder))
        tolerance = model.get_tolerance(partial.labels).value
        if error := compute_persistency_error(model, tolerance, lifted.labels):
            lifted = of.Solution(lifted.labels, lifted.lower_bound - error)
        return verify_solution(lifted, problem, Portfolio.name)


@attrs.frozen(eq=False)
class _Continuation(of.Solver):
    """Continues an execution on a subproblem, within the same stage."""

    name = Portfolio.name
    is_stage = False
    accepts = Portfolio.accepts

    parent: _Execution
    may_split: bool = False

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        variable_count = self.parent.schedule.structure.variable_count
        is_part = self.may_split and problem.model.n_variables < variable_count
        schedule = self.parent.schedule.derive(problem.model, is_part=is_part)
        solution = _Execution(schedule, self.parent.reasons, run).solve(problem)
        return verify_solution(solution, problem, self.name)


def _needs_greedy_start(structure: of.Structure, seconds: float) -> bool:
    """Return whether the estimates and the set-up of a heuristic might take all the `seconds`."""
    if seconds * c.WORK_PER_SECOND >= c.GREEDY_WORK_PER_LINK * structure.link_count:
        return False
    # Trees, QUBOs and smooth models have methods whose first pass is as quick, and gains more.
    has_cycles = structure.link_count >= 2 * structure.variable_count
    return has_cycles and not is_qubo(structure.model) and rate_smoothness(structure) < 0.5


def _solve_from_scratch(run: of.Run, solver: of.Solver, problem: of.Problem) -> of.Solution:
    """Solve as if `solver` ran alone, then keep the warm start in the regions where it wins."""
    solution = run.reseeded().solve(solver, attrs.evolve(problem, init=None))
    if problem.init is None or solution.is_proved:
        return solution
    if not run.expired:
        labels = recombine_labellings(problem.model, problem.init, solution.labels)
        solution = of.Solution(labels, solution.lower_bound)
    return verify_solution(solution, problem, Portfolio.name)


def _add_trivial_bound(solution: of.Solution, model: of.Model) -> of.Solution:
    """Give a solution without a bound the sum of the minimum cost of every factor."""
    if solution.lower_bound > -math.inf:
        return solution
    form = model.canonical
    batches = form.unary_factors, *form.interactions
    minima = [np.array([form.constant]), *(compute_min_costs(b, model.n_labels) for b in batches)]
    costs = np.concatenate(minima)
    is_feasible = costs.max() < np.inf
    bound = float((costs - MULTIPLIER_ERROR * np.abs(costs)).sum()) if is_feasible else np.inf
    bounded = attrs.evolve(solution, lower_bound=bound)
    return verify_solution(bounded, of.Problem(model), Portfolio.name)
