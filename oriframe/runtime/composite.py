"""How a pipeline executes: preprocess, reduce, solve, and lift the solution back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..components import (
    Accepts,
    Preprocessor,
    Problem,
    Reduced,
    Reduction,
    Simplified,
    Size,
    Solution,
    Solver,
)
from ..config import DEFAULT_SOLVER
from ..errors import PluginError
from ..model import (
    Factors,
    Model,
    Traits,
    build_penalty_form,
    has_quadratic_form,
    recognise_parities,
    soften,
)
from .certificates import transfer_certificate
from .dispatch import dispatch_reduction, dispatch_solver
from .lowering import needs_lowering, solve_lowered
from .verification import verify_solution

if TYPE_CHECKING:
    from .run import Run


@attrs.frozen(kw_only=True)
class Composite(Solver):
    """A solver that consists of preprocessors, a reduction and another solver.

    `Run` builds one from a table without `use`. `Pipeline` adds the methods that start a solve.
    """

    name = "pipeline"
    is_stage = False
    accepts = Accepts(factor_types=(Factors,))

    preprocess: tuple[Preprocessor, ...] = ()
    reduction: Reduction | None = None
    solver: Solver = DEFAULT_SOLVER  # type: ignore[assignment]  # the loader resolves the name

    def check(self, traits: Traits, where: str = "") -> None:
        prefix = f"{where}." if where else ""
        for index, preprocessor in enumerate(self.preprocess):
            preprocessor.check(traits, f"{prefix}preprocess[{index}]")
            preprocessor.check_numbering(self.solver, f"{prefix}solver")
            if preprocessor.accepts.needs_lowering(traits.factor_types):
                return
            traits = preprocessor.gives(traits)
        if self.reduction is not None and traits.order > 2:
            self.reduction.check(attrs.evolve(traits, hard_constraints=False), f"{prefix}reduction")
            self.reduction.check_numbering(self.solver, f"{prefix}solver")
            traits = Traits(order=2, labels=2, hard_constraints=False)
        self.solver.check(traits, f"{prefix}solver")

    def has_only_optional_stages(self, model: Model) -> bool:
        """Return whether batches and updates may pass `model` directly to `solver`."""
        is_reduced = self.reduction is not None and model.traits.order > 2
        return not is_reduced and all(stage.is_optional_in_batch for stage in self.preprocess)

    def minimise(self, problem: Problem, run: Run) -> Solution:
        model = problem.model
        reduction = self.reduction if self.reduction and model.traits.order > 2 else None
        first = self.preprocess[0] if self.preprocess else reduction
        if reduction and first is reduction and _has_binary_quadratic_forms(model):
            return self._solve_reduced(reduction, problem, run)
        if first and needs_lowering(first, model):
            return solve_lowered(self, first, problem, run)
        if self.preprocess:
            return self._solve_preprocessed(problem, run)
        if reduction:
            return self._solve_reduced(reduction, problem, run)
        return dispatch_solver(self.solver, problem, run)

    def _solve_preprocessed(self, problem: Problem, run: Run) -> Solution:
        """Apply the first preprocessor, and solve its subproblems with the rest of the pipeline."""
        preprocessor, model = self.preprocess[0], problem.model
        tail = Composite(
            preprocess=self.preprocess[1:], reduction=self.reduction, solver=self.solver
        )
        preprocessor.check_numbering(self.solver, "solver")  # `Run.solve` does not call `check`
        for successor in tail.preprocess:
            for hint in successor.get_upstream_hints():
                problem = problem.with_hint(hint)
        simplified = _simplify_as_stage(preprocessor, problem, run)
        parts = simplified.problems
        if len(parts) == 1:
            # Rewritten costs may replace `inf` by penalties, which observers must not see.
            if not (preprocessor.rounds and model.traits.hard_constraints):
                run = run.with_equivalent_model(model, parts[0].model)
            solutions = [dispatch_solver(tail, parts[0], run)]
        else:
            solutions = _solve_parts(tail, parts, run)
        try:
            lifted = simplified.lift(*solutions)
        except Exception as error:
            raise PluginError.from_exception(preprocessor.name, error) from error
        if len(parts) == 1 and lifted is solutions[0] and _is_verified_by(problem, parts[0]):
            return lifted
        return verify_solution(lifted, problem, preprocessor.name)

    def _solve_reduced(self, reduction: Reduction, problem: Problem, run: Run) -> Solution:
        model, native_types = problem.model, reduction.accepts.factor_types
        if needs_lowering(reduction, structured := recognise_parities(model)):
            softened, start, slack = build_penalty_form(structured, problem.init, native_types)
            reduction.check(softened.traits, "reduction")
        else:
            softened, start, slack = soften(structured), problem.start, 0.0
        reduced = dispatch_reduction(reduction, softened, run)
        run.require_time()
        init = None if problem.init is None else reduced.extend(start)
        reduced = Reduced(reduced.model, model.n_variables, reduced.slack + slack)
        if not model.traits.hard_constraints:  # observers must not see the penalties of `soften`
            run = run.with_equivalent_model(model, reduced.model)
        solution = dispatch_solver(self.solver, Problem(reduced.model, init), run)
        labels = reduced.lift(solution.labels)
        persistent = reduced.lift(np.asarray(solution.persistent))
        lifted = transfer_certificate(
            solution, reduced.model, reduced.slack, model, labels, persistent
        )
        return verify_solution(lifted, problem, reduction.name)


def _has_binary_quadratic_forms(model: Model) -> bool:
    """Whether the penalty form suits a reduction better than the general lowering does."""
    return model.max_labels == 2 and any(map(has_quadratic_form, model.canonical.interactions))


def _simplify_as_stage(preprocessor: Preprocessor, problem: Problem, run: Run) -> Simplified:
    with run.stage(preprocessor, problem.model) as stage:
        simplified = preprocessor.simplify(problem, stage)
        if not isinstance(simplified, Simplified):
            raise PluginError(f"{preprocessor.name} must return Simplified, not {simplified!r}")
        variable_count = sum(part.model.n_variables for part in simplified.problems)
        factor_count = sum(part.model.n_factors for part in simplified.problems)
        stage.record_output_size(Size(variable_count, factor_count))
    return simplified


def _is_verified_by(problem: Problem, part: Problem) -> bool:
    """Return whether a verified solution of `part` is also one of `problem`."""
    return problem.model is part.model and (problem.init is None or problem.init is part.init)


def _solve_parts(solver: Solver, parts: Sequence[Problem], run: Run) -> list[Solution]:
    """Solve independent problems. Each gets a fraction of the remaining time, by factor count."""
    sizes = np.array([part.model.n_factors + 1 for part in parts])
    time_fractions = sizes / np.cumsum(sizes[::-1])[::-1] * run.threads

    def solve_part(index: int, branch: Run) -> Solution:
        limited = branch.limited(branch.remaining * time_fractions[index])
        return dispatch_solver(solver, parts[index], limited)

    return run.map(solve_part, range(len(parts)))
