"""Conditioning: the model of the free variables, given the labels of the fixed ones."""

import math

import numpy as np

from ..errors import ModelError
from ..numerics import (
    Array,
    Mask,
    freeze,
)
from .canonical import canonicalize_factors
from .factors import Assignment, SparseUnary, Unary
from .model import Model


def condition(model: Model, fixed: Mask, labels: Array) -> Model:
    """Fix some variables and remove them from the model.

    Parameters
    ----------
    model : Model
        The model.
    fixed : ndarray of bool
        The variables to fix, flat or in the model's shape.
    labels : ndarray of int
        A label for every variable. Those of the free variables are ignored.

    Returns
    -------
    Model
        The model of the free variables, in their order. Energies are unchanged: the costs among
        the fixed variables become the constant.

    Raises
    ------
    ModelError
        If `fixed` is not a mask of the variables, or `labels` is invalid.
    """
    fixed = np.array(fixed)
    if fixed.dtype != bool or fixed.shape not in (model.shape, (model.n_variables,)):
        raise ModelError(f"fixed must be a mask of shape {model.shape}")
    fixed, free = fixed.reshape(-1), np.flatnonzero(~fixed)
    labels = np.ravel(labels)
    if len(labels) not in (1, len(fixed)):
        raise ModelError(f"labels must have {len(fixed)} entries, not {len(labels)}")
    labels = model.as_labels(labels * fixed)
    assignment = Assignment(fixed, labels, np.zeros(len(fixed), np.uint32))
    assignment.new_index[free] = np.arange(len(free))
    n_labels = freeze(model.n_labels[free])
    max_labels = n_labels.max(initial=1)

    form = model.canonical
    fixed_costs = form.unary_factors.compute_costs(labels)
    fixed_costs[free] = 0
    unary = None if form.is_sparse else form.unary.take(free, axis=0).astype(float, copy=False)
    constants, batches = [form.constant, float(fixed_costs.sum())], []
    for batch in form.interactions:
        constant, parts = batch.condition(assignment, unary)
        constants.append(constant)
        batches += [part.crop(max_labels) for part in parts]
    if unary is None:
        batches.insert(0, SparseUnary.from_space(form.label_space.select(free)))
    else:
        batches.insert(0, Unary(freeze(np.ascontiguousarray(unary[:, :max_labels]))))
    form = canonicalize_factors(n_labels, batches)
    form = form.with_constant(math.fsum([form.constant, *constants]))
    return Model.from_canonical(n_labels, form).with_upper_bound(model.upper_bound)
