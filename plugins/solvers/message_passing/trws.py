"""Sequential tree-reweighted message passing: ascent on the dual of the pairwise LP relaxation."""

import attrs

import oriframe as of

from ...algorithms.estimates import count_steps, rate_smoothness, rate_sparsity
from ...algorithms.message_passing.dual_ascent import resume_ascent
from ...algorithms.message_passing.stability import TrackingIncumbent
from ...algorithms.message_passing.trws_dual import create_trws_dual
from ...algorithms.message_passing.work import estimate_iteration_work


@attrs.frozen
class Trws(of.Solver):
    """Tree-reweighted message passing, with a lower bound that never decreases.

    Parameters
    ----------
    iterations : int
        The maximum number of iterations, each a forward and a backward sweep. The solver stops
        earlier on a proof or a stalled bound.
    """

    paper = "Kolmogorov 2006, Convergent tree-reweighted message passing for energy minimization"
    accepts = of.Accepts(order=2, factor_types=(of.SparseUnary, of.Difference))
    gives_bound = True

    iterations: int = attrs.field(default=100, validator=attrs.validators.ge(1))

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        iteration_work = structure.analyse(estimate_iteration_work)
        setup_work = 3e5 + 4 * iteration_work
        # The first turn costs about as much as a few cycles of expansion moves.
        expansion_work = 400 * structure.link_count + 70 * structure.link_label_count
        min_count = min(max(expansion_work / iteration_work, 10), 40)
        if of.Difference in structure.model.traits.factor_types:  # few moves are submodular
            min_count = 60
        iterations = count_steps(budget, setup_work, iteration_work, min_count)
        smoothness = rate_smoothness(structure)
        priority = max(8 * smoothness, rate_sparsity(structure))
        if structure.model.max_labels == 2:  # qpbo has the same bound
            priority = smoothness / 2
        work = setup_work + iterations * iteration_work
        return of.Estimate(attrs.evolve(self, iterations=iterations), work, "pairwise", priority)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        incumbent = TrackingIncumbent(problem, run)
        dual = resume_ascent(problem, run, create_trws_dual)
        dual.run_iterations(incumbent, dual.iteration_count + self.iterations, run)
        run.record(iterations=dual.iteration_count)
        del dual  # frees the messages before the restart
        labels, is_unstable = incumbent.labels, incumbent.find_unstable_variables()
        if labels is not None and is_unstable is not None:
            # Fix the stable variables, and run TRW-S again on the others.
            restart = of.Simplified.fixing(attrs.evolve(problem, init=labels), ~is_unstable, labels)
            solution = restart.lift(run.alone().solve(self, *restart.problems))
            incumbent.update_labels(problem.model.as_labels(solution.labels))
        return incumbent.to_solution()
