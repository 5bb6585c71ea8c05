"""The numerical policy: every rounding constant, and the rule that closes a gap.

Notation: `u` is the unit roundoff of float64. The magnitude of a sum is the sum of the absolute
values of its terms. A sum in which each term passes through at most `k` roundings has an error of
at most `k * u * magnitude`, to first order (Higham, Accuracy and Stability of Numerical
Algorithms, chapter 4). Most constants below are such a `k * u`, rounded up to a power of two.
"""

import math
from typing import NamedTuple

#: `u`, the largest relative error of one float64 operation.
UNIT_ROUNDOFF = 2.0**-53
#: `2u`: covers one operation, with its second-order terms. Multiply by the operation count.
EPSILON = 2 * UNIT_ROUNDOFF
#: Sums of integers are exact while their magnitude is below `1 / u`.
EXACT_INTEGER_LIMIT = 2.0**53

#: The tolerance of a proof, relative to the magnitude of the answer's energy. At about `9000u`, it
#: is 70 times `MULTIPLIER_ERROR`, so a converged bound closes the gap despite its margin.
RELATIVE_TOLERANCE = 1e-12
#: Multiplies the tolerance once a reduction or an encoding has run. Its terms cancel: a table of
#: order `k` becomes `2**k` signed sums of entries, and each gadget repeats a coefficient.
REWRITE_TOLERANCE_FACTOR = 100

#: `16u`, relative to the largest entry: the second difference `(a - b) + (d - c)`. Four entries
#: that were rounded twice each give `8u`, and the subtractions `2u + 2u + 4u`.
SECOND_DIFFERENCE_ERROR = 16 * UNIT_ROUNDOFF
#: `32u`, relative to the magnitude: a sum of costs. NumPy's pairwise summation rounds a term
#: about `log2(n)` times, and `n <= 2**30`. For a sequential sum this is the worst case up to 32
#: terms, and the probable error `sqrt(n) * u` up to 1024.
SUM_ERROR = 32 * UNIT_ROUNDOFF
#: `128u`, relative to the magnitude: four sums in sequence. Dual decomposition centres its
#: multipliers, adds them to the costs, minimises each subproblem and adds the minima.
MULTIPLIER_ERROR = 4 * SUM_ERROR
#: About `90u`, relative to the sum of each factor's largest cost: three sums in sequence. A solver
#: reparametrises the costs, accumulates flows or messages, and adds the result.
SOLVER_ERROR = 1e-14
#: Relative to the span of a branch and bound: its error budget, to which external solvers are
#: scaled. It covers 750 roundings along one path of a search tree. With the solver's own stopping
#: gap, it is within the tolerance while the span is at most 10 times the magnitude of the answer.
SEARCH_ERROR = RELATIVE_TOLERANCE / 12
#: The absolute error of a HiGHS bound: ten times its `mip_abs_gap` and `mip_feasibility_tolerance`,
#: and its `dual_feasibility_tolerance` once for each factor.
HIGHS_GAP_ERROR = 1e-5
HIGHS_FACTOR_ERROR = 1e-7
#: About `9e6 u`, relative to the magnitude: the worst case of a sequential sum of millions of
#: terms. It pads a threshold where a larger value is always safe.
SAFETY_MARGIN = 1e-9
#: About `9e4 u`, relative to the magnitude: the worst case of a sequential sum over the terms of
#: 1024 neighbours in a polynomial. A smaller gain excludes no configuration.
COEFFICIENT_MARGIN = 1e-11
#: Multiplies a computed upper bound that is a sum of up to `2**33` non-negative terms.
UPPER_BOUND_FACTOR = 1 + 2**33 * UNIT_ROUNDOFF
#: A running compensated sum is evaluated anew once the magnitude of all its terms so far exceeds
#: its value by this factor. Until then its probable error, `n * u**2 * magnitude`, is below `u / 8`
#: of the value for `n <= 2**30`.
MAX_TURNOVER_RATIO = 2.0**20
#: About `9u`, relative to the value: a table entry rebuilt as `weight * (entry / unit)`. The three
#: operands were each rounded twice, and the division and the product once each.
FACTORIZATION_ERROR = 1e-15
#: About `4u`, relative to the value: a distance profile rebuilt from its first step. The step and
#: the entry were rounded once each, and so is the product.
PROFILE_ERROR = 4e-16
#: About `9000u`, relative to a hard linear bound and its coefficients: the bound is widened by it.
#: Sums that equal the bound as decimals are then feasible, in whatever order they are added.
CONSTRAINT_TOLERANCE = 1e-12
#: The most by which a bound on a sum of integers is widened. Such a sum is exact.
MAX_INTEGER_SUM_MARGIN = 2.0**-20

#: The absolute error of one float32 message from underflow: 8,000 operations that each lose the
#: smallest normal number, 1.2e-38.
FLOAT32_UNDERFLOW_ERROR = 1e-34
#: Roundings of a TRW-S message, other than the one per neighbour in the belief: the conversion of
#: the costs, the scaling, the subtraction of the reverse message, the minimum convolution and the
#: normalization, each counted twice, and two for second-order terms.
MESSAGE_ROUNDING_COUNT = 12
#: Roundings of a term of the TRW-S bound: its weight, two products and the compensated sum.
BOUND_ROUNDING_COUNT = 4
#: Roundings of a slack that is read from messages: two messages and two bound terms.
SLACK_ROUNDING_COUNT = 2 * (MESSAGE_ROUNDING_COUNT + BOUND_ROUNDING_COUNT)

#: Relative to the magnitude: the tolerance, less the rounding error of the energy itself.
_CLOSABLE_GAP = RELATIVE_TOLERANCE - SUM_ERROR
#: Integer energies differ by 1 or more, so two errors below this cannot reorder them.
_INTEGER_ERROR_LIMIT = 0.5
#: The minimum amount by which a bound must exceed an integer to be rounded up to the next one.
_MIN_CEILING_MARGIN = 2.0**-20


class Tolerance(NamedTuple):
    """The precision of a claim about one labelling.

    Attributes
    ----------
    magnitude : float
        The sum of the absolute costs that the labelling pays; `inf` if it is forbidden.
    is_integral : bool
        Whether every finite cost of the model is an integer.
    """

    magnitude: float
    is_integral: bool

    @property
    def is_exact(self) -> bool:
        """Whether the energy is an integer that was summed without rounding."""
        return has_exact_sums(self.magnitude, self.is_integral)

    @property
    def value(self) -> float:
        """The amount by which an `optimal` labelling may exceed the optimum."""
        return 0.0 if self.is_exact else RELATIVE_TOLERANCE * self.magnitude

    @property
    def closable_gap(self) -> float:
        """A gap that `tighten_bound` is certain to close; 0 for a forbidden labelling."""
        if self.is_exact:
            return _INTEGER_ERROR_LIMIT
        return _CLOSABLE_GAP * self.magnitude if self.magnitude < math.inf else 0.0

    def covers_error(self, error: float, factor: float = 1) -> bool:
        """Return whether a proof with this absolute `error` holds within `factor * value`."""
        return error < _INTEGER_ERROR_LIMIT if self.is_exact else error <= factor * self.value

    def tighten_bound(self, bound: float, energy: float) -> float:
        """Return the strongest bound that `bound` implies: `energy` if it closes the gap.

        This is the only rule that closes a gap. With exact sums the bound is rounded up to an
        integer, so a gap of 1 stays open at any magnitude.
        """
        if bound >= energy or math.isinf(bound) or math.isinf(energy):
            return min(bound, energy)
        if not self.is_exact:
            return energy if energy - bound <= _CLOSABLE_GAP * self.magnitude else bound
        margin = RELATIVE_TOLERANCE * self.magnitude
        margin = min(max(margin, _MIN_CEILING_MARGIN), _INTEGER_ERROR_LIMIT)
        floor = math.floor(bound)
        return float(floor + (bound - floor > margin))

    def closes_gap(self, bound: float, energy: float) -> bool:
        """Return whether `bound` proves that `energy` is optimal."""
        return self.tighten_bound(bound, energy) == energy


def has_exact_sums(magnitude: float, is_integral: bool) -> bool:
    """Return whether float64 adds terms of this total `magnitude` exactly, in any order."""
    return is_integral and magnitude < EXACT_INTEGER_LIMIT


def sum_rounding_down(terms: list[float]) -> float:
    """Return the largest float that is at most the exact sum of `terms`, which may hold -inf."""
    total = math.fsum(terms)
    is_above = math.isfinite(total) and math.fsum([*terms, -total]) < 0
    return math.nextafter(total, -math.inf) if is_above else total
