"""`LabelCost`, `HigherOrderPotts`, `Linear` and `AllDifferent` as rows of an integer programme.

Each formulation is exact where the columns of the variables are integer.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, LabelSpace

from ..constraints.rows import CONSTRAINT_TYPES, build_constraint_rows

if TYPE_CHECKING:
    from .polytope import Programme

GLOBAL_TYPES = of.LabelCost, of.HigherOrderPotts, *CONSTRAINT_TYPES


def count_global_columns(batch: of.Factors, n_labels: Array) -> int:
    """Estimate the columns of a batch of `GLOBAL_TYPES`, or its rows if there are more."""
    if isinstance(batch, CONSTRAINT_TYPES):
        return 2 * len(batch)
    return int(n_labels[batch.scopes].sum())


def add_global_factors(programme: Programme, batch: of.Factors, space: LabelSpace) -> None:
    """Add a batch of `GLOBAL_TYPES`. The pairs of `space` are the first columns."""
    if isinstance(batch, of.LabelCost):
        _add_label_cost(programme, batch, space)
    elif isinstance(batch, of.HigherOrderPotts):
        _add_cliques(programme, batch, space)
    else:
        _add_constraints(programme, batch, space)


def _add_label_cost(programme: Programme, batch: of.LabelCost, space: LabelSpace) -> None:
    """The column of a label is at least that of each variable at this label."""
    pairs, _ = space.list_pairs(batch.scopes[0])
    pairs = pairs[batch.costs[space.labels[pairs]] > 0]
    rows = programme.add_rows(pairs.shape, 0, np.inf)
    programme.set_coefficients(rows, programme.add_columns(batch.costs)[space.labels[pairs]], 1)
    programme.set_coefficients(rows, pairs, -1)


def _add_cliques(programme: Programme, batch: of.HigherOrderPotts, space: LabelSpace) -> None:
    """A clique selects a label or its penalty. A member pays if it lacks the selected label."""
    label_count = int(programme.n_labels[batch.scopes].max())
    choices = programme.add_columns(np.column_stack(batch.compute_consensus_costs(label_count)))
    programme.set_coefficients(programme.add_rows((len(batch), 1), 1, 1), choices, 1)
    shape = *batch.scopes.shape, label_count
    rows = programme.add_rows(shape, 0, np.inf)
    dissent = programme.add_columns(np.broadcast_to(batch.slopes[:, None, None], shape))
    programme.set_coefficients(rows, dissent, 1)
    programme.set_coefficients(rows, choices[:, None, :-1], -1)
    entries, pairs = space.enumerate_pairs(batch.scopes)
    programme.set_coefficients(rows[..., 0].take(entries) + space.labels[pairs], pairs, 1)


def _add_constraints(programme: Programme, batch: of.Factors, space: LabelSpace) -> None:
    """Each soft bound has a column for the amount by which the sum is beyond it."""
    if isinstance(batch, of.Linear):
        batch = _clip_bounds(programme, batch)
    matrix = build_constraint_rows([batch], space)
    scales = np.ones(len(matrix.lower))
    if isinstance(batch, of.Linear):
        # HiGHS has absolute tolerances, and treats very large entries as infinite.
        magnitudes = abs(batch.coefficients).max(axis=1)
        is_integral = (batch.coefficients == batch.coefficients.round()).all(axis=1)
        exponents = np.frexp(magnitudes)[1]
        scales = np.ldexp(1.0, np.where(is_integral, (20 - exponents).clip(max=0), 10 - exponents))
    rows = programme.add_rows(scales.shape, matrix.lower * scales, matrix.upper * scales)
    programme.set_coefficients(rows[matrix.rows], matrix.pairs, matrix.values * scales[matrix.rows])
    if isinstance(batch, of.Linear):
        low, high = batch.compute_sum_ranges(programme.n_labels)
        for max_distances, sign in (batch.lower - low, 1), (high - batch.upper, -1):
            soft = np.flatnonzero((batch.penalty < np.inf) & (max_distances > 0))
            columns = programme.add_columns(batch.penalty[soft], max_distances[soft])
            programme.set_coefficients(rows[soft], columns, sign * scales[soft])


def _clip_bounds(programme: Programme, batch: of.Linear) -> of.Linear:
    """Move the cost of each distance that no labelling avoids to the floors."""
    low, high = batch.compute_sum_ranges(programme.n_labels)
    min_distances = np.maximum(batch.lower - high, low - batch.upper)
    if not (is_violated := min_distances > 0).any():
        return batch
    programme.add_floors(batch.penalty[is_violated] * min_distances[is_violated])
    bounds = {"lower": np.minimum(batch.lower, high), "upper": np.maximum(batch.upper, low)}
    return of.Linear(**batch.arrays() | bounds)
