"""QPBO, with probing and improvement (Rother, Kolmogorov, Lempitsky and Szummer, 2007)."""

import logging

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import BatchFunction, MaxFlow, UpdateFunction

from ...algorithms.batches.expansion import prepare_batch_cut
from ...algorithms.estimates import rate_smoothness, rate_sparsity
from ...algorithms.roof_duality.improvement import improve_labels
from ...algorithms.roof_duality.normal_form import build_normal_form
from ...algorithms.roof_duality.probing import Prober
from ...algorithms.roof_duality.roof_dual import solve_roof_dual
from ...algorithms.roof_duality.stencil_cut import try_stencil_cut
from ...algorithms.roof_duality.submodular_cut import prepare_cut_updates, solve_submodular

_logger = logging.getLogger(__name__)


@attrs.frozen
class Qpbo(of.Solver):
    """Roof duality on a binary pairwise model: a bound, and labels proved for part of it.

    Parameters
    ----------
    then : Solver, optional
        Solves for the unlabelled variables. Without it, they keep their warm start, or take 0.
    weak : bool
        Also resolve ties. If false, only labels that hold in every optimum are persistent.
    probe : bool
        Prove more by trying both labels of each unlabelled variable, at two cuts for each.
    improve : int
        Rounds of QPBO-I on the unlabelled variables, at the end.
    maxflow : MaxFlow
        The maximum-flow engine.
    """

    paper = "Hammer, Hansen and Simeone (1984); Rother, Kolmogorov, Lempitsky and Szummer (2007)"
    accepts = of.Accepts(order=2, labels=2)
    gives_bound = True
    renumbers = True

    then: of.Solver | None = None
    weak: bool = True
    probe: bool = False
    improve: int = attrs.field(default=0, validator=attrs.validators.ge(0))
    maxflow: MaxFlow = "bk"  # type: ignore[assignment]

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        if budget:
            return None
        priority = max(rate_sparsity(structure), rate_smoothness(structure))
        work = (100 + 1000 * structure.frustration) * structure.link_count  # paths are long
        return of.Estimate(self, work, "binary and pairwise", priority)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        model = problem.model
        roof = unprobed = self._solve_roof_dual(problem, run)
        run.record(labelled=roof.n_persistent / model.n_variables)
        if roof.is_proved or run.expired or not (self.then or self.probe or self.improve):
            return roof

        steps, lower_bound = [_fix_persistent_variables(problem, roof)], roof.lower_bound
        prober = Prober(self.maxflow, run)
        while self.probe and (step := prober.probe_variables(steps[-1].problems[0])):
            roof = self._solve_roof_dual(step.problems[0], run)
            steps += [step, _fix_persistent_variables(step.problems[0], roof)]
            lower_bound = max(lower_bound, roof.lower_bound)
        (remainder,), lift = steps[-1].problems, of.Simplified.chain(steps).lift
        inner = of.Solution(roof.labels[~np.asarray(roof.persistent)])
        run.record(labelled=lift(inner).n_persistent / model.n_variables)

        if self.then is not None:
            inner = run.with_equivalent_model(model, remainder.model).solve(self.then, remainder)
        for _ in range(0 if inner.is_proved else self.improve):
            labels = improve_labels(remainder.model, inner.labels, self.maxflow, run)
            if (labels != inner.labels).any():
                inner = of.Solution(labels, inner.lower_bound)
        solution = lift(attrs.evolve(inner, lower_bound=max(lower_bound, inner.lower_bound)))

        error, tolerance = prober.rounding_error, model.get_tolerance(solution.labels)
        if not error or (tolerance.magnitude < np.inf and tolerance.covers_error(error)):
            return solution
        _logger.info("qpbo discards the proofs of probing, whose rounding error is %g", error)
        lower_bound = max(unprobed.lower_bound, solution.lower_bound - error)
        return of.Solution(solution.labels, lower_bound, unprobed.persistent)

    def prepare_updates(self, problem: of.Problem, run: of.Run) -> UpdateFunction | None:
        run.record(labelled=1.0)
        return prepare_cut_updates(problem.model, self.maxflow, run) if self.weak else None

    def prepare_batch(self, model: of.Model, run: of.Run) -> BatchFunction | None:
        return prepare_batch_cut(model, self.maxflow) if self.weak else None

    def _solve_roof_dual(self, problem: of.Problem, run: of.Run) -> of.Solution:
        """Return the bound and the persistent labels, with the warm start at other variables."""
        model = problem.model
        if not model.n_variables:
            return of.Solution.proved(np.empty(0, np.uint32))
        roof = self._cut_model(model, run)
        persistent = (
            np.zeros(len(roof.labels), bool) if roof.persistent is None else roof.persistent
        )
        start = np.uint32(0) if problem.init is None else problem.init
        return of.Solution(np.where(persistent, roof.labels, start), roof.lower_bound, persistent)

    def _cut_model(self, model: of.Model, run: of.Run) -> of.Solution:
        if self.weak and (solution := try_stencil_cut(model, self.maxflow, run)) is not None:
            return solution
        form = build_normal_form(model, run)
        if self.weak and not form.is_nonsubmodular.any():
            return solve_submodular(form, self.maxflow, run)
        return solve_roof_dual(form, model.canonical.constant, self.maxflow, run, self.weak)


def _fix_persistent_variables(problem: of.Problem, roof: of.Solution) -> of.Simplified:
    return of.Simplified.fixing(problem, np.asarray(roof.persistent), roof.labels)
