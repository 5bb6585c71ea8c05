"""The refinement loop around an exact search of limited precision.

The floor is the sum of the factors' minimum costs, and the span is the incumbent's energy above the
floor. Only an entry of at most the span can be part of a better labelling. The search forbids the
other entries and scales the rest to its precision. A better incumbent allows a finer scale, so the
search may then run again.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    RELATIVE_TOLERANCE,
    SAFETY_MARGIN,
    SEARCH_ERROR,
    SUM_ERROR,
    Indices,
    Reals,
    has_exact_sums,
)

from ..local_search.descent import run_coordinate_descent


class Outcome(NamedTuple):
    """The result of one search.

    Attributes
    ----------
    labels : uint32 array or None
        The incumbent, if the search found one.
    bound : float
        A lower bound on the energy above the floor, for labellings with no entry over the span.
    """

    labels: Indices | None = None
    bound: float = 0.0

    def subtract_input_error(self, model: of.Model, span: float) -> Outcome:
        """Lower the bound of an exact integer search by the rounding error of its float input."""
        error = 0 if has_exact_sums(span, model.is_integral) else SUM_ERROR * span
        return Outcome(self.labels, max(self.bound - error, 0))


def report_outcome(model: of.Model, run: of.Run, outcome: Outcome) -> None:
    """Report the energy of a worker's partial `outcome`, if `run` is observed."""
    if run.is_observed and outcome.labels is not None:
        run.report(model.energy(outcome.labels))


def solve_with_rescaling(
    search: Callable[[float, of.Run], Outcome],
    floors: Reals,
    costs: Reals,
    problem: of.Problem,
    run: of.Run,
) -> of.Solution:
    """Call `search(span, run)` until the gap is closed or a finer scale would not reduce it.

    Parameters
    ----------
    search : callable
        An exact search whose error is at most `SEARCH_ERROR` times `span`.
    floors : ndarray
        Terms whose sum is the floor.
    costs : ndarray
        All the entries above the floor. The energy is the floor plus some of them.
    problem : Problem
        The model and its warm start.
    run : Run
        The deadline and the observers.

    Returns
    -------
    Solution
    """
    model = problem.model
    labels = run_coordinate_descent(model, problem.start, run)
    bound = floor = math.fsum(floors[floors != 0])
    energy, span = model.energy(labels), math.inf
    run.report(energy)
    cost_sum, divisor = run.in_time(model, _compute_sum_and_divisor, costs, model)
    while not (tolerance := model.get_tolerance(labels)).closes_gap(bound, energy):
        margin = RELATIVE_TOLERANCE * tolerance.magnitude
        previous_span, span = span, min((energy - floor + margin) * (1 + SAFETY_MARGIN), cost_sum)
        # A span that has not halved is worth a search only if rounding alone kept the gap open.
        is_rounding = energy - bound <= 2 * SEARCH_ERROR * previous_span
        if run.expired or span >= (previous_span if is_rounding else previous_span / 2):
            break
        outcome = search(span or 1.0, run)
        if outcome.labels is not None and (new_energy := model.energy(outcome.labels)) < energy:
            labels, energy = outcome.labels, new_energy
        excess = float(np.ceil(outcome.bound / divisor)) * divisor if divisor else outcome.bound
        if excess < math.inf or energy == math.inf:  # otherwise rounding hid the incumbent
            bound = max(bound, min(floor + excess, energy))
        run.report(energy, bound)
    return of.Solution(labels, bound)


def _compute_sum_and_divisor(costs: Reals, model: of.Model) -> tuple[float, float]:
    """The sum of the finite costs, and their greatest common divisor; 0 unless they are exact."""
    costs = costs[costs < np.inf]
    is_exact = has_exact_sums(float(costs.max(initial=0)), model.is_integral)
    return float(costs.sum()), float(np.gcd.reduce(costs.astype(np.int64))) if is_exact else 0
