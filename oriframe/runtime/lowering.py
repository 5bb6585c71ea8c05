"""The stage that converts the factor types that a component does not take."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..components import Component, Problem, Size, Solution, Solver
from ..config import DEFAULT_ORI_REDUCTION
from ..errors import OutOfTimeError, UnsupportedModelError
from ..model import Model, lower_model
from .certification import solve_certified
from .verification import verify_solution

if TYPE_CHECKING:
    from .run import Run


@attrs.frozen
class _Lowering(Component):
    """Names the stage."""

    kind = "preprocessor"
    name = "lowering"


_LOWERING = _Lowering()


def needs_lowering(receiver: Component, model: Model) -> bool:
    """Return whether `model` must be converted before `receiver` is called."""
    accepts, factor_types = receiver.accepts, model.canonical.factor_types
    return bool(factor_types) and (
        accepts.needs_lowering(factor_types)
        or (accepts.consecutive_labels and model.has_label_gaps)
    )


def solve_lowered(solver: Solver, receiver: Component, problem: Problem, run: Run) -> Solution:
    """Solve `problem` in the types that `receiver`, the first stage of `solver`, takes."""
    model, accepts = problem.model, receiver.accepts
    with run.stage(_LOWERING, model) as stage:
        try:
            lowered = lower_model(
                model,
                accepts.native_types,
                problem.init,
                keep_numbering=solver.needs_numbering,
                consecutive_labels=accepts.consecutive_labels,
                pairwise=accepts.order == 2,
                poll=stage.require_time,
            )
        except OutOfTimeError:
            return verify_solution(Solution(problem.start), problem, _LOWERING.name)
        except UnsupportedModelError as error:
            raise UnsupportedModelError(
                f"{receiver.name} cannot take this model's factors as they are, and {error}"
            ) from None
        stage.record_output_size(Size(lowered.model.n_variables, lowered.model.n_factors))
    is_binary = solver is receiver and accepts.labels == model.max_labels == 2
    if is_binary and lowered.model.max_labels > 2 and model.traits.order > 2:
        # A reduction takes the penalty form, whose auxiliary variables are binary.
        return run.solve({"reduction": DEFAULT_ORI_REDUCTION, "solver": solver}, problem)
    try:
        solver.check(lowered.model.traits, "solver" if solver.is_stage else "")
    except UnsupportedModelError as error:
        names = ", ".join(sorted(kind.__name__ for kind in model.canonical.factor_types))
        raise UnsupportedModelError(f"after the lowering of {names}: {error}") from None
    init = None if problem.init is None else lowered.labels
    inner_problem = Problem(lowered.model, init, problem.hints)
    run = run.with_equivalent_model(model, lowered.model)
    if any(batch.list_costs(model.n_labels) is None for batch in model.canonical.interactions):
        # Only the tables show whether these costs have offsets or can cancel.
        solution, _ = solve_certified(solver, inner_problem, run)
    else:
        solution = run.solve(solver, inner_problem)
    persistent = np.asarray(solution.persistent)[: model.n_variables]
    lifted = Solution(lowered.lift(solution.labels), solution.lower_bound, persistent)
    return verify_solution(lifted, problem, _LOWERING.name)
