"""Bounds on weighted sums of labels: cardinality, one-hot and knapsack constraints."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...errors import ModelError
from ...numerics import (
    CONSTRAINT_TOLERANCE,
    EXACT_INTEGER_LIMIT,
    FACTORIZATION_ERROR,
    MAX_INTEGER_SUM_MARGIN,
    Array,
    Indices,
    Mask,
    Reals,
    check_entries,
    freeze,
    is_integer_valued,
)
from .arguments import RaggedLike, check_non_negative
from .base import Factors
from .cost_values import CostValues, multiply_costs
from .encoder import Encoder
from .linear_encodings import IntegerSums, encode_squares, encode_sums, round_bounds
from .ragged import RaggedFactors
from .scopes import has_repeated_variables
from .table import build_constants

#: Coefficients are recognised as decimals of up to 9 places, and as fractions of the smallest one
#: whose denominators divide this number, the least common multiple of 1 to 16.
_FRACTION_SCALE = 720720
#: Above this value, a scaled coefficient could pass for an integer by chance.
_MAX_SCALED_COEFFICIENT = 2.0**40
_INFEASIBLE = build_constants(np.inf)


class Linear(RaggedFactors):
    """Factor f costs ``penalty[f]`` times the distance of a sum from ``[lower[f], upper[f]]``.

    The sum is that of ``coefficients[f, i]`` times the label of ``scopes[f, i]``.

    Parameters
    ----------
    scopes : array_like
        One flat scope, an (m, k) array, or a list of m scopes of any lengths.
    coefficients : float or array_like
        A scalar, k values that all the scopes share, or values in the layout of `scopes`.
    lower, upper : float or array_like of shape (m,), default -inf and inf
        The bounds of each sum.
    penalty : float or array_like of shape (m,), default inf
        The cost of each unit of distance, which is 0 or more. `inf` makes a hard constraint.
    tolerance : float or array_like of shape (m,), default 1e-12
        A hard bound is widened by this fraction of ``abs(bound) + sum(abs(coefficients))``, so that
        0.1 + 0.2 is at most 0.3. Integer sums are compared with integer bounds exactly.
    sizes : array_like, shape (m,), optional
        If given, `scopes` and `coefficients` are flat, and hold consecutive rows of these lengths.

    Attributes
    ----------
    coefficients : ndarray of float64, in the shape of `scopes`
        Read-only. In the canonical form none is 0, and a hard constraint is scaled to coprime
        integers where that is possible.
    lower, upper, penalty, tolerance : ndarray of float64, shape (m,)
        Read-only. In the canonical form `penalty` is positive, and `tolerance` is 0 because the
        bounds include it.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape.
    """

    coefficients: Reals
    lower: Reals
    upper: Reals
    penalty: Reals
    tolerance: Reals
    _entry_arguments = ("coefficients",)
    _factor_arguments = "lower", "upper", "penalty", "tolerance"

    def __init__(
        self,
        scopes: RaggedLike,
        coefficients: RaggedLike,
        lower: ArrayLike = -np.inf,
        upper: ArrayLike = np.inf,
        penalty: ArrayLike = np.inf,
        *,
        tolerance: ArrayLike = CONSTRAINT_TOLERANCE,
        sizes: ArrayLike | None = None,
    ) -> None:
        self._set_scopes(scopes, sizes)
        self.coefficients = self._as_entry_values(coefficients, "coefficients")
        self.lower = self._as_row_values(lower, "lower")
        self.upper = self._as_row_values(upper, "upper")
        self.penalty = self._as_row_values(penalty, "penalty")
        self.tolerance = self._as_row_values(tolerance, "tolerance")

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))
        check_non_negative(self.penalty, "penalty")
        tolerance, expected = self.tolerance, f"a number of magnitude at most {limits.COST:g}"
        check_entries(tolerance, ~((tolerance >= 0) & (tolerance < 1)), "tolerance", "in [0, 1)")
        coefficients = self.coefficients if self.sizes is None else self.coefficients[:, 0]
        check_entries(coefficients, ~(abs(coefficients) <= limits.COST), "coefficients", expected)
        for name, bounds, default in ("lower", self.lower, -np.inf), ("upper", self.upper, np.inf):
            is_valid = (abs(bounds) <= limits.COST) | (bounds == default)
            check_entries(bounds, ~is_valid, name, f"{expected}, or {default}")
        if (is_empty := self.lower > self.upper).any():
            row = is_empty.argmax()
            raise ModelError(
                f"lower[{row}] is {self.lower[row]}, which exceeds upper[{row}], {self.upper[row]}"
            )
        for part in (self,) if self.sizes is None else (part for _, part in self._parts):
            with np.errstate(over="ignore"):
                costs = np.where(part.penalty < np.inf, part._compute_max_costs(n_labels), 0)
            limits.check_limit(costs.max(initial=0), limits.COST, "penalty times distance")

    def compute_sum_ranges(self, n_labels: Array) -> tuple[Reals, Reals]:
        """Return the smallest and the largest value of each factor's sum."""
        extremes = self.coefficients * (n_labels[self.scopes] - 1)
        return np.minimum(extremes, 0).sum(axis=1), np.maximum(extremes, 0).sum(axis=1)

    def _compute_max_costs(self, n_labels: Array) -> Reals:
        (low, high), (lower, upper) = self.compute_sum_ranges(n_labels), self._bounds
        return multiply_costs(self.penalty, np.maximum(lower - low, high - upper).clip(0))

    @functools.cached_property
    def _bounds(self) -> tuple[Reals, Reals]:
        """`lower` and `upper`, widened by the tolerance of the hard constraints."""
        tolerance = np.where(self.penalty == np.inf, self.tolerance, 0)
        if not tolerance.any():
            return self.lower, self.upper
        magnitudes = abs(self.coefficients).sum(axis=1) + abs(np.array([self.lower, self.upper]))
        margins = multiply_costs(tolerance, magnitudes)
        is_exact = (self.coefficients == self.coefficients.round()).all(axis=1)
        is_exact &= tolerance <= CONSTRAINT_TOLERANCE
        margins[:, is_exact] = margins[:, is_exact].clip(max=MAX_INTEGER_SUM_MARGIN)
        return self.lower - margins[0], self.upper + margins[1]

    def _compute_costs(self, rows: Array | slice, labels: Array) -> Reals:
        sums, (lower, upper) = (self.coefficients[rows] * labels).sum(axis=1), self._bounds
        distances = np.maximum(lower[rows] - sums, sums - upper[rows]).clip(0)
        return multiply_costs(self.penalty[rows], distances)

    def list_costs(self, n_labels: Array) -> CostValues:
        max_costs = self._compute_max_costs(n_labels)
        units = np.where(self.coefficients, abs(self.coefficients), np.inf)
        steps = multiply_costs(self.penalty, units.min(axis=1, initial=np.inf)).clip(max=max_costs)
        return CostValues(freeze(np.column_stack([np.zeros(len(self)), steps, max_costs])))

    def is_integral(self) -> bool:
        is_soft = self.penalty < np.inf
        arrays = self.coefficients, abs(self.lower), abs(self.upper), self.penalty
        return all(is_integer_valued(freeze(array[is_soft])) for array in arrays)

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        if self.tolerance.any():
            return self._absorb_tolerance(n_labels)
        if self.order < 2:
            return None
        if has_repeated_variables(self.scopes):
            coefficients = self._sum_repeated_entries(self.coefficients)
            return self._with_arguments(coefficients=coefficients)._retain_entries(
                coefficients != 0
            )
        if not self.coefficients.all():
            return self._retain_entries(self.coefficients != 0)
        if not (max_costs := self._compute_max_costs(n_labels)).all():
            return [self.select(np.flatnonzero(max_costs))]
        low, high = self.compute_sum_ranges(n_labels)
        is_infeasible = (self.penalty == np.inf) & ((low > self.upper) | (high < self.lower))
        return [_INFEASIBLE] if is_infeasible.any() else None

    def _absorb_tolerance(self, n_labels: Array) -> list[Factors]:
        """Move the tolerance into the bounds, and scale hard constraints to integers."""
        lower, upper = self._bounds
        widened = self._with_arguments(lower=lower, upper=upper, tolerance=0)
        if not (is_hard := self.penalty == np.inf).any():
            return [widened]
        integers, scales = _scale_to_integers(self.coefficients, n_labels[self.scopes] - 1)
        rows = np.flatnonzero(is_hard & (scales[1] > 0))
        lower, upper = (_scale_bounds(bounds[rows], scales[:, rows]) for bounds in (lower, upper))
        if (np.ceil(lower) > np.floor(upper)).any():
            return [_INFEASIBLE]
        bounds = np.ceil(lower), np.floor(upper)
        scaled = Linear(self.scopes[rows], integers[rows], *bounds, tolerance=0)
        return [scaled, widened.select(np.setdiff1d(np.arange(len(self)), rows))]

    def _fix_entries(self, is_fixed: Mask, labels: Indices, scopes: Indices) -> Iterable[Factors]:
        fixed_sums, (lower, upper) = (self.coefficients * labels).sum(axis=1), self._bounds
        shifted = self._with_arguments(
            scopes=scopes, lower=lower - fixed_sums, upper=upper - fixed_sums, tolerance=0
        )
        return shifted._retain_entries(~is_fixed)

    def _to_integer_sums(self, n_labels: Array) -> tuple[IntegerSums, Factors] | None:
        """Return the rows that have an integer form, in that form, and the other rows."""
        integers, scales = _scale_to_integers(self.coefficients, n_labels[self.scopes] - 1)
        if not len(rows := np.flatnonzero(scales[1])):
            return None
        lower, upper = (_scale_bounds(bounds[rows], scales[:, rows]) for bounds in self._bounds)
        penalty = _scale_bounds(self.penalty[rows], scales[::-1, rows])
        sums = IntegerSums(
            self.scopes[rows], integers[rows].astype(np.int64), lower, upper, penalty
        )
        return round_bounds(sums), self.select(np.flatnonzero(scales[1] == 0))

    def encode(self, encoder: Encoder) -> Iterable[Factors] | None:
        if (parts := self._to_integer_sums(encoder.n_labels)) is None:
            return None
        return [*encode_sums(parts[0], encoder), parts[1]]

    def quadratize(self, encoder: Encoder, penalty: float) -> Iterable[Factors] | None:
        if (parts := self._to_integer_sums(encoder.n_labels)) is None:
            return None
        return [*encode_squares(parts[0], encoder, penalty), parts[1]]

    def soften(self, penalty: float) -> Iterator[Factors]:
        # Only a sum of integers has a smallest violation, by which a finite penalty can be chosen.
        values = np.column_stack([self.coefficients, self.lower, self.upper])
        is_hard = self.penalty == np.inf
        is_linear = ~is_hard | (values == values.round()).all(axis=1)
        if is_linear.any():
            softened = self._with_arguments(penalty=np.where(is_hard, penalty, self.penalty))
            yield softened.select(np.flatnonzero(is_linear))
        if not is_linear.all():
            yield from Factors.soften(self.select(np.flatnonzero(~is_linear)), penalty)


def _scale_to_integers(coefficients: Reals, max_labels: Array) -> tuple[Reals, Reals]:
    """Scale each row to coprime integers whose sums are exact.

    Returns the integers, and each row's scale as a multiplier and a divisor, with shape (2, m). The
    divisor is 0 if the row has no such form.
    """
    integers, scales = np.zeros(coefficients.shape), np.zeros((2, len(coefficients)))
    units = np.where(coefficients, abs(coefficients), np.inf).min(axis=1, initial=np.inf)
    with np.errstate(over="ignore", invalid="ignore"):
        for multipliers in 1, 1e3, 1e6, 1 / units, 1e9, _FRACTION_SCALE / units:
            if not len(rows := np.flatnonzero((scales[1] == 0) & (units < np.inf))):
                break
            scales[0, rows] = np.broadcast_to(multipliers, len(units))[rows]
            scaled = coefficients[rows] * scales[0, rows, None]
            rounded = scaled.round()
            is_near = abs(scaled - rounded) <= FACTORIZATION_ERROR * abs(scaled)
            is_near &= abs(scaled) < _MAX_SCALED_COEFFICIENT
            is_valid = (is_near | (rounded == coefficients[rows])).all(axis=1)
            magnitudes = (abs(rounded) * np.maximum(max_labels[rows], 1)).sum(axis=1)
            is_valid &= magnitudes < EXACT_INTEGER_LIMIT
            rows, rounded = rows[is_valid], rounded[is_valid]
            scales[1, rows] = np.gcd.reduce(abs(rounded).astype(np.int64), axis=1)
            integers[rows] = rounded / scales[1, rows, None]
    return integers, scales


def _scale_bounds(bounds: Reals, scales: Reals) -> Reals:
    """Multiply by `scales[0]` and divide by `scales[1]`, which is exact if the result can be."""
    return np.asarray(bounds * scales[0] / scales[1])
