"""Dual decomposition by projected subgradient ascent, with Polyak's step size and momentum.

With trees as the subgraphs, this is the method of Komodakis, Paragios and Tziritas (2007).
Outer-planar decomposition is reconstructed from its description in the order reduction inference
paper.
"""

import contextlib
import math
from typing import ClassVar

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import compute_magnitude_bound

from ...algorithms.chunks import iter_chunks
from ...algorithms.elimination.decomposition_dual import DecompositionDual

#: The fraction of the previous direction that a step retains.
_MOMENTUM = 0.8
#: The minimum weight of one iteration in the running average of the copies' labels.
_MIN_VOTE_WEIGHT = 0.1


@attrs.frozen
class _Decomposition(of.Solver):
    accepts: ClassVar[of.Accepts] = of.Accepts(order=2, consecutive_labels=True)
    gives_bound = True

    iterations: int = attrs.field(default=300, validator=attrs.validators.ge(1))

    def _maximise_dual(
        self, problem: of.Problem, run: of.Run, width: int, min_copies: int
    ) -> of.Solution:
        model, best_labels = problem.model, problem.start
        energy, bound = model.energy(best_labels), -math.inf
        with contextlib.suppress(of.OutOfTimeError):
            run.require_time()
            dual = DecompositionDual(model, width, min_copies, run)
            run.record(subgraphs=len(dual.labels))
            for iteration in range(self.iterations):
                value, fractions, subgradient = dual.solve_copies(run)
                if iteration == 0:
                    votes, direction = fractions, np.zeros(len(subgradient))
                votes += (fractions - votes) * max(1 / (iteration + 1), _MIN_VOTE_WEIGHT)
                for labels in dual.labels[iteration % len(dual.labels)], dual.decode_votes(votes):
                    if (candidate_energy := model.energy(labels)) < energy:
                        best_labels, energy = labels.copy(), candidate_energy
                # Polyak's step aims at `bound + target_gain`, which grows while steps succeed.
                if iteration == 0:
                    is_feasible = energy < math.inf
                    gap = energy - value if is_feasible else compute_magnitude_bound(model) / 4
                    target_gain = gap / 4
                target_gain *= 1.2 if value > bound else 0.9
                bound = max(bound, value)
                run.report(energy, bound)
                run.record(iterations=iteration + 1)
                if bound >= energy or not subgradient.any():
                    break
                for chunk in iter_chunks(len(direction), run):
                    direction[chunk] = _MOMENTUM * direction[chunk] + subgradient[chunk]
                # `@` would start BLAS threads, whatever `run.threads` allows.
                squared_norm = float(np.einsum("i,i", subgradient, subgradient))
                step = (min(bound + target_gain, energy) - value) / squared_norm
                dual.update_multipliers(direction, step * (1 - _MOMENTUM), run)
        return of.Solution(best_labels, bound)


@attrs.frozen
class DD(_Decomposition):
    """Dual decomposition into trees, by subgradient ascent.

    Parameters
    ----------
    iterations : int
        The maximum number of subgradient steps. It stops sooner if the trees agree.
    """

    paper = "Komodakis, Paragios and Tziritas 2007"

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        return self._maximise_dual(problem, run, width=1, min_copies=1)


@attrs.frozen
class OPD(_Decomposition):
    """Outer-planar decomposition: a bound that accounts for frustrated cycles.

    Parameters
    ----------
    iterations : int
        The maximum number of subgradient steps. It stops sooner if the subgraphs agree.
    width : int
        The treewidth of the subgraphs, 2 or 3. A reduced cubic term is a 4-clique, which needs 3.
    subgraphs : int
        The minimum number of subgraphs, unless one has every edge. More cover more cycles.
    """

    paper = "Batra, Gallagher, Parikh and Chen 2010"

    width: int = attrs.field(default=2, validator=attrs.validators.in_((2, 3)))
    subgraphs: int = attrs.field(default=8, validator=attrs.validators.ge(1))

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        return self._maximise_dual(problem, run, self.width, min_copies=self.subgraphs)
