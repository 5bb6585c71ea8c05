"""CombiLP: dual ascent decides most variables, and an exact solver the remaining ones.

After the ascent, the energy is the bound plus non-negative reduced costs. Where the best labelling
has a positive reduced cost, the variables are solved exactly over their cheapest labels. That
subproblem grows wherever its optimum costs more in the full model. If there is no such factor, the
labelling is optimal (Savchynskyy et al. 2013; Haller, Swoboda and Savchynskyy 2018).
"""

import contextlib
import logging
import math

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import SAFETY_MARGIN, MinMarginals

from ...algorithms.estimates import count_steps, rate_smallness, rate_smoothness, rate_sparsity
from ...algorithms.message_passing import Incumbent
from ...algorithms.message_passing.dual_ascent import DualAscent, resume_ascent
from ...algorithms.message_passing.label_bounds import compute_label_bounds
from ...algorithms.message_passing.monomial_chains import MAX_TABLE_DEGREE
from ...algorithms.message_passing.srmp_dual import SrmpDual, exceeds_dense_table_limit
from ...algorithms.message_passing.trws_dual import create_trws_dual
from ...algorithms.message_passing.work import estimate_iteration_work
from ...algorithms.search.label_abstraction import LabelAbstraction

#: Iterations before the first attempt at a proof; those of TRW-S are cheaper. The count doubles
#: after each attempt.
_FIRST_SRMP_ATTEMPT, _FIRST_TRWS_ATTEMPT = 24, 64
#: The megabytes of elimination tables that take as long as one iteration over one table entry.
_MEGABYTES_PER_WORK = 4e-7
#: The memory limit of an attempt during the ascent.
_MAX_ATTEMPT_MEGABYTES = 512
#: A pairwise model whose dense tables would have more entries starts with TRW-S.
_MAX_TABLE_ENTRIES = 2**20
#: A proved subproblem's labels are evaluated only if it has over this fraction of the variables.
_MIN_EVALUATED_FRACTION = 1 / 8
_DEFAULT_SOLVER = {
    "use": "chain",
    "solvers": [
        {"use": "elimination", "megabytes": 256.0},
        {"use": "hbfs", "work": 1e9},
        {"use": "aobb", "persevere": False},
        "milp",
    ],
}
#: `auto` does not build dense tables with more entries.
_MAX_DENSE_ENTRIES = 2**26

_logger = logging.getLogger(__name__)


@attrs.frozen
class Combilp(of.Solver):
    """Dual ascent, then an exact solver on only the variables that it leaves undecided.

    Parameters
    ----------
    solver : Solver
        Solves the undecided subproblems once the ascent has ended. If it gives no proof, neither
        does `combilp`. The default runs `elimination`, `hbfs`, `aobb` and `milp` in turn.
    iterations : int
        The maximum number of ascent iterations. The ascent also stops at half of a time limit.
    tightening : float
        The table entries allowed for triplets, as a multiple of the model's. 0 disables tightening.
    work : float, optional
        The ascent also stops after about this much work, in the unit of `Estimate.work`.
    """

    paper = "Haller et al. 2018, Exact MAP-inference by confining combinatorial search"
    accepts = of.Accepts(factor_types=(of.SparseUnary,))
    exact = True
    gives_bound = True
    renumbers = True

    solver: of.Solver = attrs.field(default=_DEFAULT_SOLVER, hash=False)  # type: ignore[assignment]
    iterations: int = attrs.field(default=1000, validator=attrs.validators.ge(1))
    tightening: float = attrs.field(default=8.0, validator=attrs.validators.ge(0))
    work: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(attrs.validators.gt(0))
    )

    def passes(self, option: str, traits: of.Traits) -> of.Traits:
        """Triplets raise the order, and the chains of long monomials are hard constraints."""
        order = max(traits.order, 3) if self.tightening else traits.order
        return of.Traits(order, traits.labels, traits.hard_constraints or order > MAX_TABLE_DEGREE)

    def _should_use_trws(self, model: of.Model) -> bool:
        return exceeds_dense_table_limit(model, _MAX_TABLE_ENTRIES)

    def _create_dual(self, model: of.Model, run: of.Run) -> DualAscent:
        if self._should_use_trws(model):
            return create_trws_dual(model, run)
        return SrmpDual(model, self.tightening, run)

    def bound_min_marginals(self, model: of.Model, run: of.Run) -> MinMarginals:
        dual, incumbent = self._create_dual(model, run), Incumbent(of.Problem(model), run)
        dual.run_iterations(incumbent, self.iterations, run.limited(run.remaining / 2))
        run.require_time()
        if incumbent.labels is None or incumbent.energy == np.inf:
            raise of.UnsupportedModelError("the dual ascent found no feasible labelling")
        reduced = dual.reparametrise(run)
        gaps = reduced.bound - incumbent.energy + compute_label_bounds(reduced, run)
        if (tolerance := incumbent.tolerance).is_exact:
            gaps = np.ceil(gaps - SAFETY_MARGIN * tolerance.magnitude)
        space = reduced.space._replace(costs=gaps).select(np.arange(model.n_variables))
        return MinMarginals(incumbent.labels, space.to_dense(model.max_labels))

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        model, link_count = structure.model, structure.link_count
        entry_count = structure.analyse(_count_dense_entries)
        if self._should_use_trws(model):
            iteration_work = 2 * structure.analyse(estimate_iteration_work)
        elif entry_count <= _MAX_DENSE_ENTRIES:
            iteration_work = 1e4 + 60 * link_count + 12 * entry_count
        else:
            return None
        setup_work = 1e6 + 1000 * link_count + 10 * entry_count
        iterations = count_steps(budget, setup_work, iteration_work, _FIRST_TRWS_ATTEMPT)
        solvers: list[object] = [
            {"use": "elimination", "megabytes": 32},
            {"use": "lns", "entries": 256, "patience": 2, "rounds": 4},
        ]
        if budget:
            megabytes = min(max(budget * _MEGABYTES_PER_WORK / 16, 1), 1024)
            solvers.append({"use": "aobb", "megabytes": megabytes, "persevere": False})
            solvers.append({"use": "hbfs", "work": budget / 16})
        is_dense = structure.variable_count < 4 * structure.mean_degree
        solver = attrs.evolve(
            self,
            solver={"use": "chain", "solvers": solvers},  # type: ignore[arg-type]
            iterations=iterations,
            tightening=0.0 if is_dense and not budget else self.tightening,
            work=iterations * iteration_work,
        )
        work = setup_work + iterations * iteration_work * (2 if budget else 1.5)
        priority = max(rate_sparsity(structure) ** 2, rate_smallness(structure) / 4)
        if model.max_labels > 2:  # moves and TRW-S leave little to gain on a large smooth model
            max_entries = _MAX_TABLE_ENTRIES / (4 if model.traits.order == 2 else 1)
            priority *= min(max_entries / rate_smoothness(structure) / (entry_count + 1), 1)
        priority *= 4 - 3.1 * rate_smallness(structure) ** 4 if budget else 4  # search takes over
        return of.Estimate(solver, work, "the relaxation may be nearly tight", priority)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        model, incumbent = problem.model, Incumbent(problem, run)
        uses_trws = self._should_use_trws(model)
        if model.has_label_gaps and not uses_trws:
            return run.solve({"preprocess": ["lower"], "solver": self}, problem)
        dual = resume_ascent(problem, run, self._create_dual, self.tightening)
        max_iterations = dual.iteration_count + self.iterations
        dual.max_work = dual.work + (self.work or math.inf)
        ascent_run = run.limited(run.remaining / 2)
        checkpoint = _FIRST_TRWS_ATTEMPT if uses_trws else _FIRST_SRMP_ATTEMPT
        checkpoint = max(checkpoint, 2 * dual.iteration_count)
        while (
            dual.run_iterations(incumbent, min(checkpoint, max_iterations), ascent_run)
            and checkpoint < max_iterations
        ):
            megabytes = 1 + checkpoint * dual.sweep_work * _MEGABYTES_PER_WORK
            config = {"use": "elimination", "megabytes": min(megabytes, _MAX_ATTEMPT_MEGABYTES)}
            with contextlib.suppress(of.LimitError):
                _close_gap(dual, incumbent, of.Pipeline.from_config(config).solver, run)
                break
            checkpoint *= 2
        run.record(iterations=dual.iteration_count, triplets=dual.triplet_count)
        solver = (
            _DenseCombilp(self.solver, self.iterations, self.tightening, self.work)
            if uses_trws
            else self.solver
        )
        if _close_gap(dual, incumbent, solver, run) and not incumbent.is_proved:
            _logger.info(
                "combilp solves the full model: the dual's rounding error prevents a proof"
            )
            return run.solve(self.solver, of.Problem(model, incumbent.labels))
        return incumbent.to_solution()


@attrs.frozen
class _DenseCombilp(Combilp):
    """CombiLP on dense tables, with tightening, for the subproblems that TRW-S leaves."""

    name = "combilp"

    def _should_use_trws(self, model: of.Model) -> bool:
        return False


def _count_dense_entries(structure: of.Structure) -> float:
    """Count the table entries of SRMP, in which a long monomial is a chain of small tables."""
    model = structure.model
    if model.traits.order <= MAX_TABLE_DEGREE:
        return structure.table_entry_count
    return sum(
        8 * batch.scopes.size
        if isinstance(batch, of.Monomials) and batch.order > MAX_TABLE_DEGREE
        else batch.count_table_entries(model.allowed_counts)
        for batch in model.canonical.interactions
    )


def _close_gap(dual: DualAscent, incumbent: Incumbent, solver: of.Solver, run: of.Run) -> bool:
    """Solve and refine subproblems. Return False if one has no proof, or `run` expires."""
    if incumbent.is_proved or incumbent.labels is None or run.expired:
        return False
    try:
        reparametrisation = dual.reparametrise(run)
    except of.OutOfTimeError:
        return False
    incumbent.update_bound(reparametrisation.bound)
    # The variables from `count` on are those of monomial chains.
    count, factor_count = len(incumbent.labels), len(reparametrisation.factors.offset)
    space = reparametrisation.space
    chain_labels = space.find_cheapest_labels()[count:]
    abstraction = LabelAbstraction(
        reparametrisation, np.concatenate([incumbent.labels, chain_labels])
    )
    with contextlib.suppress(of.OutOfTimeError):
        while not incumbent.is_proved:
            tolerance = incumbent.tolerance.closable_gap / (4 * (count + factor_count))
            subproblem = run.in_time(incumbent.model, abstraction.refine_classes, tolerance, run)
            if subproblem is None:
                break
            undecided_count = np.count_nonzero(abstraction.class_counts > 1)
            run.record(rounds=abstraction.round_count, undecided=undecided_count)
            labels = np.concatenate([incumbent.labels, abstraction.labels[count:]])
            warm_start = abstraction.get_classes(subproblem, labels)
            solution = run.solve(solver, of.Problem(subproblem.model, warm_start))
            incumbent.update_bound(abstraction.compute_bound(max(solution.lower_bound, 0)))
            abstraction.select_classes(subproblem, solution.labels)
            if (
                not solution.is_proved
                or len(subproblem.variables) > _MIN_EVALUATED_FRACTION * count
            ):
                incumbent.update_labels(abstraction.labels[:count])
            if not solution.is_proved:
                return False
    incumbent.update_labels(abstraction.labels[:count])
    return not run.expired
