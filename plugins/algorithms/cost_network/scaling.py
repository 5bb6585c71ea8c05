"""The conversion between energies and the integer costs of a network.

The *span* is the incumbent's energy above the floor, and at most the largest finite such amount.
Costs over the span are forbidden, and the others are multiplied by a power of two and rounded down,
so every bound is true.
"""

import math

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    SAFETY_MARGIN,
    SEARCH_ERROR,
    SUM_ERROR,
    Array,
    Reals,
    has_exact_sums,
)

from ..chunks import iter_chunks
from .formulation import Formulation
from .network import FORBIDDEN

#: Exact integers get at most this many fractional bits, for the shares of message passing.
_FRACTION_BITS = 16
#: The rounding error of a float64 near the span, in scaled units, four times.
_MIN_SLACK = 64
#: The cutoff is above the next lower multiple of the step by this fraction of a step.
_STEP_MARGIN = 2**-10


class Scale:
    """The scale for one span, which becomes an integer of at most `bits` bits.

    Attributes
    ----------
    span : float
        The span.
    top : int
        More than the scaled cost of any labelling within the span.
    slack : int
        A labelling need not be found if it is better than a known one by at most this much.
    error : float
        The most by which the bound of a complete search is below the optimum.
    """

    def __init__(self, formulation: Formulation, span: float, is_integral: bool, bits: int) -> None:
        self.span, self._floor, self._step = span, formulation.floor, formulation.step
        self._is_exact = has_exact_sums(span + abs(self._floor), is_integral)
        self._max_cost = float(span) if self._is_exact else span * (1 + SAFETY_MARGIN)
        self._shift = bits - math.frexp(self._max_cost)[1]
        self.slack, self.error = 0, 0.0
        if self._is_exact:
            self._shift = min(max(self._shift, 0), _FRACTION_BITS)
        else:
            # Each term is rounded down, so equal energies differ by a sum of independent errors.
            term_count = len(formulation.factors) + len(formulation.space.offsets)
            self.slack = 2 * math.isqrt(term_count) + _MIN_SLACK
            self.error = math.ldexp(self.slack + term_count, -self._shift) + SUM_ERROR * span
            if self._step * _STEP_MARGIN <= self.error + 4 * SEARCH_ERROR * span:
                self._step = 0
        self.top = self._scale_excess(self._max_cost) + 1
        step = min(self._step, self._max_cost)
        self.slack = max(self.slack, self._scale_excess(step * (1 - _STEP_MARGIN)))

    def _scale_excess(self, excess: float) -> int:
        return int(math.ldexp(excess, self._shift))

    def scale_costs(self, costs: Reals, scaled: Array, run: of.Run) -> None:
        """Write `costs` to the int64 array `scaled`, unless `run` expires first."""
        half = self._shift // 2  # the whole power of two could overflow
        factors = 2.0**half, 2.0 ** (self._shift - half)
        for chunk in iter_chunks(len(costs), run):
            _scale_costs(costs[chunk], self._max_cost, *factors, scaled[chunk])

    def scale_penalties(self, penalties: Reals) -> Reals:
        """Return the scaled costs of a unit of distance, without rounding."""
        with np.errstate(over="ignore"):
            return np.asarray(np.ldexp(penalties, self._shift))

    def compute_cutoff(self, energy: float) -> int:
        """Return the cost from which a labelling cannot improve on `energy`."""
        excess = energy - self._floor
        return self._scale_excess(excess) - self.slack if excess <= self._max_cost else self.top

    def compute_energy_bound(self, bound: int) -> float:
        """Convert a lower bound on the costs of the labellings within the span."""
        if bound >= self.top:
            return math.inf
        excess = math.ldexp(max(bound, 0), -self._shift) * (1 if self._is_exact else 1 - SUM_ERROR)
        if self._step:
            error = 0 if self._is_exact else 2 * SEARCH_ERROR
            step_count = math.ceil(excess / (self._step * (1 + error)))
            excess = max(excess, step_count * self._step * (1 - error))
        return self._floor + excess


@of.kernel
def _scale_costs(costs: Reals, max_cost: float, first: float, second: float, scaled: Array) -> None:
    for k in range(len(costs)):
        scaled[k] = int(costs[k] * first * second) if costs[k] <= max_cost else FORBIDDEN
