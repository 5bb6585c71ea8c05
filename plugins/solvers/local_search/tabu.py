"""Iterated tabu search with random tenures (Glover 1989; Palubeckis 2006).

Each step makes the best move, even uphill, and undoing it is then tabu for a random number of
moves. Phases of such steps alternate with random perturbations.
"""

import contextlib
import math

import attrs

import oriframe as of

from ...algorithms.estimates import count_steps
from ...algorithms.local_search.qubo import is_qubo
from ...algorithms.local_search.search import Search
from ...algorithms.local_search.selection import create_search
from ...algorithms.local_search.work import (
    estimate_aggregate_scan_work,
    estimate_sweep_work,
    rate_local_search,
)

#: Under a time limit, a search may stall for this many moves per variable.
_STALL_MOVES_PER_VARIABLE = 1000
#: Up to this many labels in all, it is a method of choice for frustrated costs.
_MAX_SCANNED_LABELS = 2**12
#: The same under `AllDifferent`, whose swaps a short annealing schedule rarely finds.
_MAX_PERMUTATION_LABELS = 2**15


@attrs.frozen
class Tabu(of.Solver):
    """Tabu search, for dense models of any order.

    Parameters
    ----------
    moves : int, optional
        The maximum number of single-variable moves. The default is 100,000 without a time limit,
        or 5,000 if factors are evaluated in Python. With a limit, the search runs until then, or
        until it has long stopped gaining.
    """

    paper = "Glover 1989; Palubeckis 2006"
    accepts = of.Accepts(factor_types=(of.Factors,))

    moves: int | None = attrs.field(
        default=None, validator=attrs.validators.optional(attrs.validators.ge(1))
    )

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        n, priority = structure.variable_count, rate_local_search(structure)
        move_work = 300 + 4 * structure.analyse(estimate_sweep_work) / n
        if is_qubo(structure.model):
            priority /= 4
        else:  # each move scans all the labels
            move_work += 200 + 2 * structure.label_count + 30 * structure.model.traits.order
            move_work += structure.analyse(estimate_aggregate_scan_work)
            is_permutation = of.AllDifferent in structure.model.traits.factor_types
            max_labels = _MAX_PERMUTATION_LABELS if is_permutation else _MAX_SCANNED_LABELS
            priority *= min(max_labels / structure.label_count, 2)
        setup_work = 5e5 + 100 * structure.link_count
        # It gains only now and then, and crosses hard constraints far better than annealing does.
        min_work = 5e6 if priority < 1 else 2e9 if structure.model.forbids_jointly else 1.2e8
        min_count = min(20 * n + min_work / move_work, Search.default_moves)
        moves = count_steps(budget, setup_work, move_work, min_count)
        work = setup_work + moves * move_work
        solver, max_work = attrs.evolve(self, moves=moves), Search.default_moves * move_work
        return of.Estimate(solver, work, "frustrated costs", priority, max_work=max_work)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        model, search = problem.model, create_search(problem, run)
        max_moves = search.max_useful_steps
        budget, move_count = min(self.moves or search.default_moves, max_moves), 0
        follows_progress = self.moves is None and run.remaining < math.inf
        with contextlib.suppress(of.OutOfTimeError):
            search.restart(problem.start, run)
            while move_count < budget and not search.is_optimal:
                run.require_time()
                score = search.incumbent_score
                move_count += search.run_tabu_phase(budget - move_count, run)
                if follows_progress and search.incumbent_score < score:
                    stall_moves = _STALL_MOVES_PER_VARIABLE * model.n_variables
                    budget = min(max(budget, 8 * move_count + stall_moves), max_moves)
        search.update_incumbent(run)
        return of.Solution(search.incumbent)
