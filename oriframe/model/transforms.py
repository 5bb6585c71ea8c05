"""Model transforms that keep the variables: restricting labels, and softening constraints."""

import math

import numpy as np

from .. import limits
from ..errors import UnsupportedModelError
from ..numerics import Array, Reals, freeze
from .canonical import Canonical
from .cost_ranges import has_infinite_costs
from .factors import Factors, Monomials, SparseUnary, Table
from .factors.cost_values import replace_infinity
from .magnitude import compute_magnitude_bound
from .model import Model

#: A restricted factor of higher order is not tabulated, unless it was a table already.
_MAX_TABULATED_ORDER = 8


def restrict(model: Model, choices: Array) -> Model:
    """Restrict each variable to a list of its labels, as a move-making step does.

    The result shares its scope arrays with ``model.canonical``, so whatever depends only on the
    scopes can be cached from one move to the next.

    Parameters
    ----------
    model : Model
        The model.
    choices : ndarray of int, shape (n, count)
        Label k of variable i in the result stands for label ``choices[i, k]`` of `model`.

    Returns
    -------
    Model
        A model with `count` labels per variable and the same energies.

    Raises
    ------
    LimitError
        If the tables of a batch would exceed `limits.TABLE_ENTRIES`.
    """
    form, (n, count) = model.canonical, choices.shape
    batches: list[Factors] = []
    for batch in form.interactions:
        if batch.order > _MAX_TABULATED_ORDER or isinstance(batch, Monomials):
            relabelled = batch.relabel(np.arange(n + 1) * count, choices.reshape(-1))
            if relabelled is batch or not isinstance(batch, Table):
                batches.append(relabelled)
                continue
        limits.check_limit(len(batch) * count**batch.order, limits.TABLE_ENTRIES, "table entries")
        ones, columns = (1,) * batch.order, choices.take(batch.scopes.T, axis=0)
        labels = [c.reshape(-1, *ones[:k], count, *ones[k + 1 :]) for k, c in enumerate(columns)]
        costs = batch.gather_costs(np.arange(len(batch)).reshape(-1, *ones), labels)
        batches.append(Table(batch.scopes, freeze(costs)))
    unary = form.unary_factors.gather_costs(np.arange(n)[:, None], [choices])
    form = Canonical(form.constant, freeze(unary), tuple(batches))
    return Model.from_canonical(np.full(n, count), form).with_upper_bound(model.upper_bound)


def compute_penalty(model: Model) -> float:
    """Return a cost that makes a labelling worse than every feasible one of `model`."""
    if (magnitude := compute_magnitude_bound(model)) == math.inf:
        raise UnsupportedModelError("no penalty is known to exceed the costs of a Function")
    return select_penalty(magnitude)


def select_penalty(magnitude: float) -> float:
    """Return a penalty above the range of the energies whose absolute value is at most `magnitude`.

    That range is twice `magnitude`. The penalty is a power of two, which causes the least rounding.
    """
    return math.ldexp(1, math.frexp(3 * magnitude or 1)[1])


def soften(model: Model, *, keep_label_sets: bool = False, penalty: float | None = None) -> Model:
    """Replace each `inf` by a penalty that makes forbidden labellings cost more than all others.

    Feasible energies are unchanged and no energy rises, so lower bounds and persistencies of the
    result hold for `model`.

    Parameters
    ----------
    model : Model
        The model.
    keep_label_sets : bool, default False
        If true, the labels that a sparse model does not list stay forbidden, so that it stays
        sparse. Otherwise the result has a cost for every label.
    penalty : float, optional
        A penalty that is known to be large enough. The default follows from the range of the costs.

    Returns
    -------
    Model
        A model without other hard constraints. It has no `upper_bound`: a labelling that reaches
        the bound already costs more than every feasible one.
    """
    if not model.traits.hard_constraints:
        return model.with_upper_bound(math.inf)
    penalty, form = penalty or compute_penalty(model), model.canonical
    batches: list[Factors] = []
    for batch in form.interactions:
        batches += batch.soften(penalty) if has_infinite_costs(batch, model.n_labels) else [batch]
    constant = penalty if form.constant == np.inf else form.constant
    unary: Reals | SparseUnary
    if form.is_sparse and (keep_label_sets or not model.has_label_gaps):
        costs = replace_infinity(form.label_space.costs, penalty)
        unary = SparseUnary.from_space(form.label_space._replace(costs=costs))
    else:
        is_label = np.arange(model.max_labels) < model.n_labels[:, None]
        unary = freeze(np.where(is_label, replace_infinity(form.unary, penalty), form.unary))
    form = Canonical(constant, unary, tuple(batches), model.max_labels)
    return Model.from_canonical(model.n_labels, form)
