"""The default solver: a portfolio of every component that estimates its work."""

import math
from collections.abc import Iterator

import attrs

import oriframe as of
from oriframe.plugin_api import (
    Array,
    BatchFunction,
    FlowRecycling,
    MinMarginals,
    UpdateFunction,
    prepare_stage_updates,
)

from .batch_policy import select_batch_function
from .constants import MAX_FLOW_BYTES, MIN_MOVE_UPDATE_VARIABLES
from .members import build_portfolio
from .min_marginals import compute_min_marginals_by_component, is_large_cut_problem
from .portfolio import Portfolio

#: The key in `Run.memory` of whether the last solve ended without a proof.
_HAS_OPEN_GAP = "has_open_gap"


@attrs.frozen
class Auto(of.Solver):
    """Composes the methods that suit the model: good labels, a bound, and a proof if it can."""

    gives_bound = True
    accepts = of.Accepts(factor_types=(of.Factors,))

    def choose(self, model: of.Model, registry: of.Registry | None = None) -> of.Solver:
        """Return the solver that `auto` runs on a model.

        Parameters
        ----------
        model : Model
            The model to be solved.
        registry : Registry, optional
            The source of the solvers. The default is `default_registry()`.

        Returns
        -------
        Solver
            A `portfolio`, which can be printed, edited and run. The members that apply to `model`
            come first, in the order in which they are due. The others may apply to a subproblem.
        """
        portfolio = build_portfolio(registry or of.default_registry())
        schedule = portfolio.create_schedule(model)
        turns = sorted(
            schedule.iter_turns(), key=lambda t: (not t.is_decisive(math.inf), t.get_rank())
        )
        ranks = {id(turn.account.member): rank for rank, turn in enumerate(turns)}

        def sort_members[M](members: tuple[M, ...]) -> tuple[M, ...]:
            return tuple(sorted(members, key=lambda member: ranks.get(id(member), len(ranks))))

        return Portfolio(sort_members(portfolio.solvers), sort_members(portfolio.presolve))

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        solution = build_portfolio(run.registry).minimise(problem, run)
        if run.in_session:
            run.memory[_HAS_OPEN_GAP] = not solution.is_proved
        return solution

    def prepare_updates(self, problem: of.Problem, run: of.Run) -> UpdateFunction | None:
        if problem.model.max_labels == 2:
            run.record(reason="graphcut: binary and pairwise")
            return prepare_stage_updates("graphcut", problem, run)
        # Moves prove nothing, and would not use a time limit.
        is_large = problem.model.n_variables >= MIN_MOVE_UPDATE_VARIABLES
        if not (is_large and run.memory.get(_HAS_OPEN_GAP) and run.remaining == math.inf):
            return None
        run.record(reason="expansion: the last solve of the entire model found no proof")
        problem = problem.with_hint(FlowRecycling(MAX_FLOW_BYTES))
        update = prepare_stage_updates("expansion", problem, run)
        return update and (
            lambda variables, costs, run: (
                update(variables, costs, run) if run.remaining == math.inf else None
            )
        )

    def prepare_batch(self, model: of.Model, run: of.Run) -> BatchFunction | None:
        return select_batch_function(model, run)

    def compute_min_marginals(self, model: of.Model, run: of.Run) -> MinMarginals:
        return compute_min_marginals_by_component(model, run)

    def bound_min_marginals(self, model: of.Model, run: of.Run) -> MinMarginals:
        try:
            return compute_min_marginals_by_component(model, run)
        except of.UnsupportedModelError:
            return run.load_component(of.Solver, "combilp").bound_min_marginals(model, run)

    def iter_best_labellings(self, model: of.Model, count: int, run: of.Run) -> Iterator[Array]:
        if is_large_cut_problem(model, run):
            raise of.UnsupportedModelError("min-marginals rank this model's labellings faster")
        return run.load_component(of.Solver, "elimination").iter_best_labellings(model, count, run)
