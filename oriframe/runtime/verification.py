"""The validation of each stage's solution, and the conclusions that follow from it."""

import math

import numpy as np

from ..components import Problem, Solution
from ..errors import ModelError, PluginError
from ..model import Model, compute_magnitude_bound, compute_min_costs, compute_negative_mass
from ..numerics import SAFETY_MARGIN, Indices, Mask


def verify_solution(solution: Solution, problem: Problem, owner: str) -> Solution:
    """Validate a solution, evaluate its energy, and close its gap where the tolerance allows.

    Parameters
    ----------
    solution : Solution
        What a component returned.
    problem : Problem
        What the component was given.
    owner : str
        The name of the component, for error messages.

    Returns
    -------
    Solution
        It is no worse than `problem.init`. Its bound equals its energy if and only if all variables
        are persistent.

    Raises
    ------
    PluginError
        If a field of `solution` is malformed, or its bound exceeds its energy.
    """
    model, init = problem.model, problem.init
    labels, persistent = _validate_arrays(solution, model, owner)
    energy, bound = model.energy(labels), float(solution.lower_bound)

    if init is not None and (init_energy := model.energy(init)) < energy:
        fused = model.as_labels(np.where(persistent, labels, init))
        if (fused_energy := model.energy(fused)) <= init_energy:
            labels, energy = fused, fused_energy
        else:  # the warm start refutes the proof, unless the two are a tie that rounding broke
            excess = energy - init_energy
            is_tie = persistent.all() and model.get_tolerance(init).covers_error(excess)
            if persistent.all() and energy < math.inf:
                bound = init_energy - max(excess, model.get_tolerance(labels).value)
            labels, energy, persistent = init, init_energy, np.full(len(labels), is_tie)

    if math.isnan(bound) or (bound > energy and bound > energy + _compute_margin(model, energy)):
        raise PluginError(f"{owner} returned the lower bound {bound}, above its energy {energy}")
    if persistent.all():
        bound = energy
    elif (bound := _tighten_bound(bound, energy, model, labels)) == energy:
        persistent = np.ones(len(labels), bool)
    return Solution(labels, bound, persistent, energy=energy)


def _validate_arrays(solution: Solution, model: Model, owner: str) -> tuple[Indices, Mask]:
    if not isinstance(solution, Solution):
        raise PluginError(f"{owner} returned {type(solution).__name__}, not a Solution")
    try:
        labels = model.as_labels(solution.labels)
    except ModelError as error:
        raise PluginError(f"{owner} returned bad labels: {error}") from None
    if solution.persistent is None:
        return labels, np.zeros(len(labels), bool)
    persistent = np.asarray(solution.persistent)
    if persistent.shape != labels.shape or persistent.dtype != bool:
        raise PluginError(f"{owner} must give `persistent` as a mask of shape {labels.shape}")
    return labels, persistent


def _compute_margin(model: Model, energy: float) -> float:
    """An upper bound on the rounding error of any sum of the model's costs near `energy`."""
    negative_mass = compute_negative_mass(model.merged_factors, model.n_labels)
    return SAFETY_MARGIN * (compute_magnitude_bound(model) + negative_mass + abs(energy))


def _tighten_bound(bound: float, energy: float, model: Model, labels: Indices) -> float:
    if energy == math.inf and _has_infeasible_factor(model):
        return energy
    if bound == -math.inf or bound >= energy:
        return min(bound, energy)
    if energy == math.inf:
        max_energy = model.canonical.constant + compute_magnitude_bound(model)
        return energy if bound > max_energy + _compute_margin(model, max_energy) else bound
    return model.get_tolerance(labels).tighten_bound(bound, energy)


def _has_infeasible_factor(model: Model) -> bool:
    """Whether a single factor forbids every labelling."""
    form = model.canonical
    minima = (
        compute_min_costs(b, model.n_labels) for b in (form.unary_factors, *form.interactions)
    )
    return form.constant == math.inf or any(math.inf in costs for costs in minima)
