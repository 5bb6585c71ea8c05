"""Solving after a change of a few unary costs, with verification in time proportional to it.

Whatever is not the plain case is left to a solve of the entire model: forbidden labels, a proof
that needs confirmation, and costs that call for another normalization.
"""

import math

import attrs
import numpy as np

from ..components import Problem, Size, Solution, Solver, UpdateFunction, UpdateSolution
from ..config import Config
from ..errors import PluginError
from ..model import EnergyTracker, Model, Unary, compute_negative_mass, list_derived_unaries
from ..model.cost_statistics import CostStatistics, compute_statistics
from ..model.offsets import subtract_offsets
from ..numerics import Array, Indices, Reals, Tolerance, freeze, get_extremes, sum_rounding_down
from .composite import Composite
from .confirmation import bound_cancellation_error, compute_total_negative_mass, resolves_steps
from .lowering import needs_lowering
from .run import Run

#: The entire model is solved once updates have multiplied the gap of its last solve by the first
#: of these, if the gap also exceeds the second as a fraction of the energy.
_MAX_GAP_GROWTH, _MAX_RELATIVE_GAP = 2, 5e-3


def prepare_stage_updates(solver: Config, problem: Problem, run: Run) -> UpdateFunction | None:
    """Call `Solver.prepare_updates` of an inner solver or pipeline, as `Run.solve` would run it.

    Parameters
    ----------
    solver : str, mapping, Solver or subclass of Solver
        The inner solver.
    problem : Problem
        As in `Solver.prepare_updates`.
    run : Run
        The run of the calling stage.

    Returns
    -------
    callable or None
        The solver's function, which then runs as an inner stage. None if it has none.
    """
    inner, model = run.load_component(Solver, solver), problem.model
    if isinstance(inner, Composite):
        return _prepare_pipeline_updates(inner, problem, run)
    if (
        type(inner).prepare_updates is Solver.prepare_updates
        or needs_lowering(inner, model)
        or inner.accepts.objection(attrs.evolve(model.traits, hard_constraints=True))
    ):
        return None
    with run.stage(inner, model) as stage:
        function = inner.prepare_updates(problem, stage)
    figures = stage._node.record.figures

    def update_as_stage(variables: Indices, costs: Reals, run: Run) -> UpdateSolution | None:
        assert function is not None
        with run.stage(inner, model) as stage:
            stage.record(**figures)
            answer = function(variables, costs, stage)
            if answer is not None and answer.is_optimal:
                stage.record_output_size(Size())
            return answer

    return function and update_as_stage


def _prepare_pipeline_updates(
    pipeline: Composite, problem: Problem, run: Run
) -> UpdateFunction | None:
    model = problem.model
    if not pipeline.has_only_optional_stages(model):
        return None

    for preprocessor in pipeline.preprocess:
        for hint in preprocessor.get_upstream_hints():
            problem = problem.with_hint(hint)
    if (function := prepare_stage_updates(pipeline.solver, problem, run)) is None:
        return None

    def update(variables: Indices, costs: Reals, run: Run) -> UpdateSolution | None:
        for preprocessor in pipeline.preprocess:
            with run.stage(preprocessor, model) as stage:
                preprocessor.record_skip(stage)
        return function(variables, costs, run)

    return update


def discard_stages(run: Run) -> None:
    """Remove the stage records so far, which are those of a preparation or a declined update."""
    run._root.children.clear()


class IncrementalSolver:
    """Passes updates to a solver's `UpdateFunction`, and verifies its answers.

    An answer without a proof inherits `lower_bound`, less what the updates can have saved.
    """

    @staticmethod
    def supports_model(model: Model) -> bool:
        """Return whether updates of `model` can be verified without dense costs that it lacks."""
        normalized = model.normalized
        if not model.n_variables or model.min_labels == 1:
            return False
        is_sparse = normalized.canonical.is_sparse
        return not (is_sparse and list_derived_unaries(model.n_labels, normalized.merged_factors))

    def __init__(
        self, function: UpdateFunction, model: Model, labels: Indices, lower_bound: float, name: str
    ) -> None:
        self._function, self._name, self._model = function, name, model
        #: The verified labels, in the solver's dtype, which makes comparing them fastest.
        self._labels: Array = labels.copy()
        normalized = model.normalized
        self._tracker = self._normalized_tracker = EnergyTracker(model, labels)
        self._lower_bound = lower_bound
        self._max_gap = _MAX_GAP_GROWTH * (self._tracker.energy - lower_bound)
        if normalized is not model:
            self._normalized_tracker = EnergyTracker(normalized, labels)
        #: The unary costs that the canonical form derives from factors of a higher order.
        self._derived_unary = None
        if derived := list_derived_unaries(model.n_labels, normalized.merged_factors):
            self._derived_unary = model.with_factors(derived).canonical.unary
        # Both cover every cost so far, the replaced ones included.
        self._statistics = model.cost_statistics
        self._negative_mass = compute_total_negative_mass(normalized)

    def try_update(
        self, variables: Indices, rows: Reals, run: Run
    ) -> tuple[Solution, float] | None:
        """Return a solution and its tolerance. After None, this object is unusable."""
        if (normalized_rows := self._normalize_rows(variables, rows)) is None:
            return None
        costs = normalized_rows
        if self._derived_unary is not None:
            costs = freeze(costs + self._derived_unary[variables])
        if get_extremes(costs)[1] == np.inf and (costs == np.inf).all(axis=1).any():
            return None
        if (answer := self._function(variables, costs, run)) is None:
            return None
        labels, moved = self._validate_labels(answer.labels)
        tracker, bound = self._normalized_tracker, -math.inf
        if self._lower_bound > -math.inf and not answer.is_optimal:
            changes = self._tracker.bound_changes(variables, rows)
            bound = sum_rounding_down([self._lower_bound, *changes.tolist()])
        increase = tracker.update(variables, normalized_rows, moved, self._labels, labels)
        if tracker is not self._tracker:
            self._tracker.update(variables, rows, moved, self._labels, labels)
        tolerance, energy = tracker.tolerance, self._tracker.energy
        if not (tracker.is_accurate and self._tracker.is_accurate and increase <= tolerance.value):
            return None
        if answer.is_optimal and not self._is_proof_valid(answer.error, tracker.energy, tolerance):
            return None
        bound = energy if answer.is_optimal else min(bound, math.nextafter(energy, -math.inf))
        if energy - bound > max(self._max_gap, _MAX_RELATIVE_GAP * abs(tracker.energy)):
            return None
        self._labels[moved] = labels[moved]
        self._lower_bound = bound
        if answer.is_optimal:  # a proof holds only up to the tolerance, so no bound is inherited
            self._lower_bound, self._max_gap = -math.inf, math.inf
        persistent = np.broadcast_to(bool(answer.is_optimal), len(labels))
        return Solution(self._labels, bound, persistent, energy=energy), tolerance.value

    def _normalize_rows(self, variables: Indices, rows: Reals) -> Reals | None:
        """Return `rows` as the normalized model has them; None if its offsets are now dominant."""
        model, old = self._model, self._statistics
        new = compute_statistics([Unary(rows, variables)], model.n_labels)
        self._statistics = CostStatistics(
            old.offset_sum + new.offset_sum,
            old.log_step_sum + new.log_step_sum,
            old.step_count + new.step_count,
            min(old.min_step, new.min_step),
        )
        if model.cost_statistics.has_dominant_offsets:
            rows = freeze(subtract_offsets(rows)[0])
        elif self._statistics.has_dominant_offsets:
            return None
        if new.has_negative:
            self._negative_mass += compute_negative_mass([Unary(rows, variables)], model.n_labels)
        return rows

    def _validate_labels(self, labels: Array) -> tuple[Array, Array]:
        """Return the solver's labels, and the variables whose labels it has changed."""
        labels, shape = np.asarray(labels), self._labels.shape
        if labels.shape != shape or labels.dtype.kind not in "biu":
            raise PluginError(
                f"{self._name} must return integer labels of shape {shape}, "
                f"not {labels.dtype} of shape {labels.shape}"
            )
        if labels.dtype != self._labels.dtype and self._can_store_labels(labels.dtype):
            self._labels = self._labels.astype(labels.dtype)
        moved = np.flatnonzero(labels != self._labels)
        is_invalid = (labels[moved] < 0) | (labels[moved] >= self._model.n_labels[moved])
        if is_invalid.any():
            variable = moved[is_invalid.argmax()]
            raise PluginError(
                f"{self._name} gave variable {variable} the invalid label {labels[variable]}"
            )
        return labels, moved

    def _can_store_labels(self, dtype: np.dtype) -> bool:
        max_label = 1 if dtype == np.bool_ else np.iinfo(dtype).max
        return self._model.max_labels - 1 <= max_label

    def _is_proof_valid(self, error: float, energy: float, tolerance: Tolerance) -> bool:
        """Return whether `confirm_claims` would keep the proof without another solve."""
        return (
            tolerance.covers_error(error)
            and not bound_cancellation_error(energy, self._negative_mass, tolerance)
            and resolves_steps(tolerance, energy, self._statistics.min_step)
        )
