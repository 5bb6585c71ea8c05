"""Two searches for the multipliers that maximise a concave, piecewise linear Lagrangian dual.

Each is given the latest `DualPoint`, and returns the next multipliers, or None at the end.
"""

import math
from typing import NamedTuple

import numpy as np

from oriframe.plugin_api import Indices, Reals

from .rows import ConstraintRows

#: A multiplier grows by this factor until it has passed the maximum.
_GROWTH_FACTOR = 4
#: A search ends once the dual can gain no more than this fraction of what it has gained.
_MIN_RELATIVE_GAIN = 1e-6
#: The target of the subgradient method is halved after this many steps without a gain.
_MAX_FAILED_STEPS = 4
#: The weight of the previous direction in the next one.
_MOMENTUM = 0.5


class DualPoint(NamedTuple):
    """A solution of the relaxed problem."""

    multipliers: Reals
    labels: Indices
    #: The relaxed energy of `labels`, and its subgradient with respect to the multipliers.
    value: float
    slopes: Reals


def _compute_multiplier_bounds(rows: ConstraintRows) -> tuple[Reals, Reals]:
    """Return the range of each multiplier: positive for an upper bound, and at most the penalty."""
    return (
        np.where(rows.lower > -np.inf, -rows.penalty, 0),
        np.where(rows.upper < np.inf, rows.penalty, 0),
    )


class TangentSearch:
    """For one multiplier: bracket the maximum, and then try where the two tangents intersect.

    Attributes
    ----------
    candidates : list of DualPoint
        The points from which a feasible labelling is best repaired: the ends of the bracket.
    """

    def __init__(self, rows: ConstraintRows, cost_step: float) -> None:
        self._bounds = _compute_multiplier_bounds(rows)
        mean_value = float(np.abs(rows.values).mean()) if rows.values.any() else 1.0
        self._first_step = cost_step / mean_value
        self._first_value = math.nan
        self._ends: dict[bool, DualPoint] = {}

    @property
    def candidates(self) -> list[DualPoint]:
        return list(self._ends.values())

    def propose_multipliers(self, point: DualPoint, best_energy: float) -> Reals | None:
        if not self._ends:
            self._first_value = point.value
        if not (slope := point.slopes[0]):
            self._ends = {True: point}
            return None
        self._ends[bool(slope > 0)] = point
        if len(self._ends) == 1:
            multipliers = point.multipliers * _GROWTH_FACTOR
            if not multipliers.any():
                multipliers = np.sign(point.slopes) * self._first_step
            multipliers = multipliers.clip(*self._bounds)
            return None if multipliers == point.multipliers else multipliers
        left, right = self._ends[True], self._ends[False]
        width = right.multipliers[0] - left.multipliers[0]
        step = (right.value - left.value - right.slopes[0] * width) / (left.slopes - right.slopes)
        value = max(left.value, right.value)
        gain = left.value + left.slopes[0] * step[0] - value
        has_converged = gain <= _MIN_RELATIVE_GAIN * (value - self._first_value)
        return None if has_converged or not 0 < step[0] < width else left.multipliers + step


class SubgradientSearch:
    """For many multipliers: Polyak steps towards an adaptive target, scaled for each row.

    Attributes
    ----------
    candidates : list of DualPoint
        The points from which a feasible labelling is best repaired: the one of highest value.
    """

    def __init__(self, rows: ConstraintRows, cost_step: float) -> None:
        self._bounds = _compute_multiplier_bounds(rows)
        self._scales = 1 / np.maximum(rows.sum_rows(rows.values**2), np.finfo(float).eps)
        self._entry_counts = np.maximum(rows.sum_rows(np.ones(len(rows.values))), 1)
        self._cost_step, self._direction = cost_step, np.zeros(len(rows.lower))
        self._first_value = self._target_gain = math.nan
        self._failure_count = 0
        self.candidates: list[DualPoint] = []

    def propose_multipliers(self, point: DualPoint, best_energy: float) -> Reals | None:
        self._update_target(point)
        (best,), (low, high) = self.candidates, self._bounds
        self._target_gain = min(self._target_gain, best_energy - best.value)
        if self._target_gain <= _MIN_RELATIVE_GAIN * (best.value - self._first_value):
            return None
        is_blocked = point.multipliers == np.where(point.slopes > 0, high, low)
        slopes = np.where(is_blocked, 0, point.slopes)
        if not (norm := self._scales @ slopes**2):
            return None
        self._direction = _MOMENTUM * self._direction + (1 - _MOMENTUM) * slopes
        step = (best.value + self._target_gain - point.value) / norm
        multipliers = point.multipliers + step * self._scales * self._direction
        return np.asarray(multipliers.clip(low, high))

    def _update_target(self, point: DualPoint) -> None:
        if not self.candidates:
            # A violation is worth about a cost step for each variable that must change.
            change_counts = np.abs(point.slopes) * np.sqrt(self._scales * self._entry_counts)
            self._first_value = point.value
            self._target_gain = self._cost_step * float(change_counts.sum())
            self.candidates = [point]
        elif (gain := point.value - self.candidates[0].value) > 0:
            self._target_gain *= 2 if gain > self._target_gain / 3 else 1
            self.candidates, self._failure_count = [point], 0
        else:
            self._failure_count += 1
            self._target_gain /= 1 if self._failure_count % _MAX_FAILED_STEPS else 2
