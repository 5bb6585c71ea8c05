"""From a chunk of items to a `BatchProblem`, and from its solution to verified results.

The rules are those of a single solve. An item for which one would normalize the shared factors
further, or confirm or withdraw a proof, keeps only its labels here and is deferred to such a solve.
"""

import math
from typing import NamedTuple

import numpy as np

from ...components import BatchProblem, BatchSolution, Solution
from ...errors import PluginError
from ...jit import kernel
from ...model import Model
from ...model.cost_statistics import CostStatistics, scan_rows
from ...model.offsets import compute_offsets
from ...numerics import (
    SAFETY_MARGIN,
    Array,
    Indices,
    Mask,
    Reals,
    Tolerance,
    freeze,
    sum_rounding_down,
)
from ..certification import apply_upper_bound
from ..confirmation import bound_cancellation_error, resolves_steps
from .items import Items, SharedModel, evaluate_items

#: The columns of `_scan_items` after the three sums of `CostStatistics`.
_MIN_STEP, _HAS_NEGATIVE, _NEGATIVE_MASS, _IS_INTEGRAL, _IS_FEASIBLE = range(3, 8)


class Answer(NamedTuple):
    """The verified answer of one item. If it is deferred, a single solve should replace it."""

    labels: Array
    energy: float
    lower_bound: float
    persistent: Mask
    tolerance: float
    is_deferred: bool


class Chunk:
    """Some items, as a solver receives them.

    Attributes
    ----------
    problem : BatchProblem
        The items in which each variable has an allowed label. The others are infeasible.
    """

    def __init__(self, items: Items, shared: SharedModel) -> None:
        self._items, self._shared, model = items, shared, shared.model
        self._costs = self._normalized_costs = items.get_costs()
        unaries, scans = _add_and_scan(self._costs, model)
        totals = scans[:, :_MIN_STEP] + items.model.cost_statistics[:_MIN_STEP]
        self._has_offsets = [CostStatistics(*row).has_dominant_offsets for row in totals.tolist()]
        #: By item and variable, what normalization removes from the item's own costs.
        self._offsets = np.zeros(self._costs.shape[:2])
        if any(self._has_offsets):
            offsets = compute_offsets(self._costs.reshape(-1, model.max_labels))
            self._offsets = offsets.reshape(len(items), -1) * np.c_[self._has_offsets]
            self._normalized_costs = freeze(self._costs - self._offsets[:, :, None])
            unaries, new_scans = _add_and_scan(self._normalized_costs, model)
            scans[:, _NEGATIVE_MASS] = new_scans[:, _NEGATIVE_MASS]
        # With offsets, a single solve would also shift the shared factors, or merge their unaries.
        statistics = items.model.cost_statistics
        can_merge = (scans[:, _HAS_NEGATIVE] > 0) | statistics.has_negative
        unary = model.canonical.unary
        can_merge &= statistics.offset_sum > 0 or unary.any(where=unary < np.inf)
        is_shifted = can_merge | (model.cost_statistics.offset_sum > 0)
        self._is_normalized = (~(is_shifted & self._has_offsets)).tolist()
        self._min_steps = np.minimum(scans[:, _MIN_STEP], model.cost_statistics.min_step).tolist()
        self._is_feasible = scans[:, _IS_FEASIBLE] > 0
        self._all = BatchProblem(
            model,
            unaries,
            None if items.init is None else np.array(items.init, order="C"),
            (scans[:, _IS_INTEGRAL] > 0) & model.is_integral,
            scans[:, _NEGATIVE_MASS] + shared.negative_mass,
        )
        self.problem = self._all.select(self._is_feasible)

    def verify(self, solution: BatchSolution, owner: str) -> list[Answer]:
        """Evaluate a solution of `problem`, and return an answer for each of the chunk's items.

        Raises
        ------
        PluginError
            If a field of `solution` is malformed, or a bound exceeds its energy.
        """
        original, model = self._items.model, self._shared.model
        labels, bounds, persistent, is_deferred = self._expand_solution(solution, owner)
        energies, magnitudes = evaluate_items(original, self._costs, labels)
        if (init := self._all.init) is not None:
            init_energies, init_magnitudes = evaluate_items(original, self._costs, init)
            for b in np.flatnonzero(np.less(init_energies, energies)).tolist():
                labels[b], energies[b] = init[b], init_energies[b]
                magnitudes[b] = init_magnitudes[b]
                if persistent[b].any():  # the warm start refutes the proof, or is a tie
                    persistent[b], bounds[b], is_deferred[b] = False, -np.inf, True
        # Claims are about the normalized energies.
        claimed_energies = energies
        if model.factors is not original.factors or self._normalized_costs is not self._costs:
            claimed_energies, magnitudes = evaluate_items(model, self._normalized_costs, labels)
        negative_masses = self._all.negative_masses.tolist()
        if any(negative_masses) and model.canonical.unary.any():
            magnitudes = np.maximum(
                magnitudes - self._sum_cancelled_costs(labels), np.abs(claimed_energies)
            ).tolist()
        is_proved, is_integral = persistent.all(axis=1).tolist(), self._all.is_integral.tolist()
        answers, result_labels = [], labels.astype(np.int64)
        for b, bound in enumerate(bounds.tolist()):
            energy, negative_mass, mask = claimed_energies[b], negative_masses[b], persistent[b]
            tolerance = Tolerance(magnitudes[b], is_integral[b])
            if not bound <= energy + SAFETY_MARGIN * (tolerance.magnitude + negative_mass):
                raise PluginError(
                    f"item {self._items.first_index + b}: {owner} returned the lower bound "
                    f"{bound}, above its energy {energy}"
                )
            if energy == math.inf:
                is_reliable = is_proved[b] or bound == math.inf
            else:
                is_reliable = (
                    tolerance.covers_error(solution.error)
                    and self._is_normalized[b]
                    and not bound_cancellation_error(energy, negative_mass, tolerance)
                    and resolves_steps(tolerance, energy, self._min_steps[b])
                )
            value = tolerance.value
            if not is_reliable:
                mask[:], bound, is_deferred[b] = False, -math.inf, True
            elif is_proved[b] or (bound := tolerance.tighten_bound(bound, energy)) == energy:
                mask[:], bound, is_deferred[b] = True, energies[b], False
                value = value if energy < math.inf else 0.0
            elif claimed_energies is not energies:
                bound = sum_rounding_down([bound, self._shared.offset, *self._offsets[b].tolist()])
                bound = min(bound, math.nextafter(energies[b], -math.inf))
            answer = Answer(result_labels[b], energies[b], bound, mask, value, is_deferred[b])
            answers.append(self._apply_upper_bound(answer))
        return answers

    def _sum_cancelled_costs(self, labels: Indices) -> Reals:
        """Return by how much merging the two kinds of unary costs lowers each item's magnitude."""
        shared = self._shared.model.canonical.unary[np.arange(labels.shape[1]), labels]
        own = np.take_along_axis(self._normalized_costs, labels[:, :, None], axis=2)[:, :, 0]
        cancelled = np.where((shared < 0) != (own < 0), np.minimum(abs(shared), abs(own)), 0)
        return np.asarray(2 * cancelled.sum(axis=1))

    def _apply_upper_bound(self, answer: Answer) -> Answer:
        if answer.energy < self._items.model.upper_bound:
            return answer
        labels, energy, bound, persistent, tolerance, is_deferred = answer
        solution = Solution(labels, bound, persistent, energy=energy)
        solution, tolerance = apply_upper_bound(solution, tolerance, self._items.model)
        persistent = np.asarray(solution.persistent)
        return Answer(
            labels, solution.energy, solution.lower_bound, persistent, tolerance, is_deferred
        )

    def _expand_solution(
        self, solution: BatchSolution, owner: str
    ) -> tuple[Indices, Reals, Mask, Mask]:
        """Validate the arrays of `solution`, and add rows that prove the other items infeasible."""
        if not isinstance(solution, BatchSolution):
            raise PluginError(f"{owner} returned {type(solution).__name__}, not a BatchSolution")
        shape, rows = self._costs.shape[:2], self._is_feasible
        given, expected_shape = np.asarray(solution.labels), self.problem.unaries.shape[:2]
        if given.shape != expected_shape or given.dtype.kind not in "biu":
            raise PluginError(f"{owner} must give `labels` as integers of shape {expected_shape}")
        if (is_invalid := (given < 0) | (given >= self._items.model.n_labels)).any():
            row, variable = np.argwhere(is_invalid)[0]
            raise PluginError(
                f"item {self._items.first_index + np.flatnonzero(rows)[row]}: {owner} returned "
                f"the label {given[row, variable]} for variable {variable}, which is out of range"
            )
        labels, bounds = np.zeros(shape, np.uint32), np.full(len(rows), np.inf)
        persistent, is_deferred = np.ones(shape, bool), np.zeros(len(rows), bool)
        labels[rows] = given
        fields = {"lower_bounds": bounds, "persistent": persistent, "is_deferred": is_deferred}
        for name, array in fields.items():
            value, expected = np.asarray(getattr(solution, name)), expected_shape[: array.ndim]
            if value.shape not in ((), expected) or not np.can_cast(value.dtype, array.dtype):
                raise PluginError(
                    f"{owner} must give `{name}` as {array.dtype} of shape {expected}"
                )
            array[rows] = value
        return labels, bounds, persistent, is_deferred


def _add_and_scan(costs: Reals, model: Model) -> tuple[Reals, Reals]:
    """Return each item's total unary costs, and its row of `_scan_items`."""
    unaries, scans = costs + model.canonical.unary, np.empty((len(costs), _IS_FEASIBLE + 1))
    _scan_items(costs, unaries, scans)
    return unaries, scans


@kernel
def _scan_items(costs: Reals, unaries: Reals, scans: Reals) -> None:
    """Describe each item's own `costs`, and find the rows of `unaries` with no allowed label."""
    for item in range(len(costs)):
        scan = scans[item]
        scan[0], scan[1], scan[2], scan[3], scan[4] = scan_rows(costs[item], 1, False)
        negative_mass, is_integral, is_feasible = 0.0, True, True
        for v in range(costs.shape[1]):
            low, has_label = 0.0, False
            for label in range(costs.shape[2]):
                cost = costs[item, v, label]
                low, has_label = min(low, cost), has_label | (unaries[item, v, label] < np.inf)
                is_integral &= np.rint(cost) == cost
            negative_mass, is_feasible = negative_mass - low, is_feasible & has_label
        scan[_NEGATIVE_MASS], scan[_IS_INTEGRAL] = negative_mass, is_integral
        scan[_IS_FEASIBLE] = is_feasible
