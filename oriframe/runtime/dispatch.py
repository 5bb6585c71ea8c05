"""Calling a solver or a reduction as a stage, with the checks that surround every call."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..components import Accepts, Problem, Reduced, Reduction, Simplified, Size, Solution, Solver
from ..errors import OutOfTimeError, PluginError, UnsupportedModelError
from ..model import Factors, Model, build_penalty_form
from .lowering import needs_lowering, solve_lowered
from .verification import verify_solution

if TYPE_CHECKING:
    from .run import Run

_UNRESTRICTED = Accepts(), Accepts(factor_types=(Factors,)), Accepts(consecutive_labels=True)


def dispatch_solver(solver: Solver, problem: Problem, run: Run) -> Solution:
    """Return the verified solution of `problem`. `solver` is called only on nontrivial input."""
    model = problem.model
    if not model.n_variables or model.max_labels == 1:
        solution = Solution.proved(np.zeros(model.n_variables, np.uint32))
    elif problem.init is not None and run.stage_name and run.expired:
        solution = Solution(problem.init)
    elif model.min_labels == 1 and not solver.needs_numbering:
        solution = _solve_free_variables(solver, problem, run)
    elif needs_lowering(solver, model):
        return solve_lowered(solver, solver, problem, run)
    elif solver.is_stage:
        return _solve_as_stage(solver, problem, run)
    else:
        return _call_solver(solver, problem, run.with_equivalent_model(model, model))
    return verify_solution(solution, problem, solver.name)


def dispatch_reduction(reduction: Reduction, model: Model, run: Run) -> Reduced:
    """Return the checked result of `reduction` on `model`."""
    if needs_lowering(reduction, model):
        form = build_penalty_form(model, None, reduction.accepts.factor_types)
        reduction.check(form.model.traits, "reduction")
        reduced = dispatch_reduction(reduction, form.model, run)
        return Reduced(reduced.model, model.n_variables, reduced.slack + form.slack)
    with run.stage(reduction, model) as stage:
        reduced = reduction.reduce(model, stage)
        if not isinstance(reduced, Reduced) or reduced.model.traits.order > 2:
            raise PluginError(f"{reduction.name} must return a pairwise model as Reduced")
        stage.record_output_size(Size(reduced.model.n_variables, reduced.model.n_factors))
    return reduced


def _solve_free_variables(solver: Solver, problem: Problem, run: Run) -> Solution:
    """Solve `problem` without its variables that have one label."""
    model = problem.model
    simplified = Simplified.fixing(problem, model.n_labels == 1, np.zeros_like(model.n_labels))
    (remainder,) = simplified.problems
    inner_run = run.with_equivalent_model(model, remainder.model)
    return simplified.lift(dispatch_solver(solver, remainder, inner_run))


def _solve_as_stage(solver: Solver, problem: Problem, run: Run) -> Solution:
    model = problem.model
    with run.stage(solver, model) as stage:
        # `traits` scans the costs, so it is skipped for a solver that accepts everything.
        if solver.accepts not in _UNRESTRICTED and (
            objection := solver.accepts.objection(model.traits)
        ):
            raise UnsupportedModelError(objection)
        solution = _call_solver(solver, problem, stage)
        solution = verify_solution(solution, problem, stage.stage_name)
        stage.record_output_size(Size(model.n_variables - solution.n_persistent))
        stage.report(solution.energy, solution.lower_bound)
    return solution


def _call_solver(solver: Solver, problem: Problem, run: Run) -> Solution:
    try:
        return solver.minimise(problem, run)
    except OutOfTimeError:
        return verify_solution(Solution(problem.start), problem, solver.name)
