"""Gaussian elimination over GF(2), repeated as information set decoding (Prange 1962).

Each parity is an equation that asks for its cheaper side. A round solves a maximal independent set
of the equations, chosen greedily by weight. If that satisfies all the others, it is optimal. Hard
equations come first, so if it violates one of them, no labelling satisfies them all.
"""

import contextlib
import math

import attrs
import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import extract_parities

from ...algorithms.constraints.parity_equations import ParityEquations
from ...algorithms.estimates import count_steps

#: The matrix has the square of the core's variable count as bits.
_MAX_CORE_VARIABLES = 2**16
#: The most work of a round in `auto` if there are more equations than variables, and some are soft.
#: All can then hold only if a solution was planted, which is less likely with unequal weights.
_MAX_SPECULATIVE_WORK = 3e9


@attrs.frozen
class Gauss(of.Solver):
    """Solves the parities of a binary model as linear equations, and proves it if all hold.

    Parameters
    ----------
    rounds : int
        The maximum number of sets of equations to solve.
    """

    paper = "Prange, The use of information sets in decoding cyclic codes, 1962"
    accepts = of.Accepts(labels=2, factor_types=(of.Parities, of.Clauses))

    rounds: int = attrs.field(default=100, validator=attrs.validators.ge(1))

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        if not (equations := structure.analyse(_find_equations)):
            return None
        n, weights = len(equations.core_variables), equations.weights[equations.core]
        is_hard, is_complete = math.inf in equations.weights, equations.is_complete
        if n > _MAX_CORE_VARIABLES or not (is_complete or (is_hard and not budget)):
            return None
        work = 1e5 + 30 * structure.link_count + min(len(weights), 2 * n) * n**2 / 4096
        if not (is_complete and (len(weights) <= n or weights.min() == math.inf)):
            is_promising = is_complete and (is_hard or not np.ptp(weights))
            if work > _MAX_SPECULATIVE_WORK / (1 if is_promising else 100):
                return None
        rounds = count_steps(budget, 0, work, 1)
        solver, priority = attrs.evolve(self, rounds=rounds), 0.25 if budget else 1
        return of.Estimate(solver, rounds * work, "parity equations", priority, not budget)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        model, best, equations = problem.model, problem.start, ParityEquations(problem.model)
        what, advice = "variables after leaf removal", "Choose another solver than gauss."
        limits.check_limit(len(equations.core_variables), _MAX_CORE_VARIABLES, what, advice)
        energy, weights = model.energy(best), equations.weights[equations.core]
        with contextlib.suppress(of.OutOfTimeError):
            for round_index in range(self.rounds):
                run.require_time()
                # The noise breaks ties in the first round, and scales the weights in the others.
                noise = 1 - run.rng.random(len(weights))
                order = np.lexsort([noise, -weights * (noise if round_index else 1)])
                labels = equations.solve(equations.core[order], best, run)
                violated = equations.weights[equations.find_violations(labels)]
                if (equations.is_complete and not len(violated)) or math.inf in violated:
                    return of.Solution.proved(labels)
                if (new_energy := model.energy(labels)) < energy:
                    best, energy = labels, new_energy
                    run.report(energy)
        return of.Solution(best)


def _find_equations(structure: of.Structure) -> ParityEquations | None:
    """Return None, and quickly, unless some factor of order 3 or more is a parity."""
    batches = (batch for batch in structure.model.canonical.interactions if batch.order > 2)
    has_parities = any(isinstance(extract_parities(batch)[0], of.Parities) for batch in batches)
    return ParityEquations(structure.model) if has_parities else None
