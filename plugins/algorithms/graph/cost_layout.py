"""A batch of interactions as a strided array, the common form of the kernels' cost layouts.

Structured factors need no dense table. Potts is the row 1 ... 1 0 1 ... 1 with the strides
(-1, 1), and a monomial of degree d is the row 0 ... 0 1 of length d + 1 with strides of 1. So is
a clause over binary variables, with the stride -1 for each variable whose label 0 violates it. A
parity is a row of its two costs in turn, which any odd strides read.
"""

import math
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Interaction, Reals, freeze


class CostLayout(NamedTuple):
    """Factor f costs ``weights[f] * values.flat[start + f * step + dot(strides, labels)]``.

    Attributes
    ----------
    values : ndarray
        The table entries, in their original shape and dtype.
    start : int or ndarray
        The index for the all-zero labels. Only `Monomials` and `Clauses` have one per factor.
    step : int
        The distance between the tables of consecutive factors; 0 if they share a table.
    strides : tuple of int or ndarray
        The stride of each scope column; for `Clauses`, of each scope entry.
    weights : ndarray, shape (m,)
        The multiplier of each factor.
    """

    values: Array
    start: Array | int
    step: int
    strides: tuple[int, ...] | Array
    weights: Reals

    def transpose(self) -> CostLayout:
        """Return the layout of a batch of order 2 with its scope columns swapped."""
        if self.values.ndim == 1:  # Potts is symmetric
            return self
        return self._replace(values=self.values.mT, strides=(self.values.shape[-2], 1))


def has_cost_layouts(model: of.Model) -> bool:
    """Return whether kernels can read every interaction: by its layout, or as a `Difference`."""
    types = of.Potts, of.Pairwise, of.Table, of.Monomials, of.WeightedTable, of.Difference
    return all(isinstance(batch, types) for batch in model.canonical.interactions)


def build_cost_layout(batch: Interaction | of.Clauses | of.Parities, max_labels: int) -> CostLayout:
    """Describe a batch as a strided array, without copying its tables.

    Parameters
    ----------
    batch : Potts, Pairwise, Table, WeightedTable, Monomials, Parities or binary Clauses
        One of ``model.canonical.interactions``.
    max_labels : int
        The model's largest label count.

    Returns
    -------
    CostLayout
    """
    match batch:
        case of.Potts():
            centre = max_labels - 1
            row = np.arange(2 * centre + 1) != centre
            return CostLayout(row, centre, 0, (-1, 1), batch.weights)
        case of.Pairwise():
            return CostLayout(batch.table, 0, 0, (batch.table.shape[1], 1), batch.weights)
        case of.WeightedTable():
            return CostLayout(batch.table, 0, 0, _compute_strides(batch.table.shape), batch.weights)
        case of.Table():
            step = 0 if batch.shared else math.prod(batch.shape)
            strides = _compute_strides(batch.shape)
            return CostLayout(batch.costs, 0, step, strides, freeze(np.ones(len(batch))))
        case of.Monomials():
            return _build_clause_layout(batch.coefficients, batch.order, 0, (1,) * batch.order)
        case of.Clauses():
            zero_counts = batch.order - batch.labels.sum(axis=1, dtype=np.int64)
            signs = 2 * batch.labels.astype(np.int8) - 1
            return _build_clause_layout(batch.weights, batch.order, zero_counts, signs)
        case of.Parities():
            # A first stride of 1 would identify a clause.
            strides = (3,) + (1,) * (batch.order - 1)
            rows = batch.costs[:, np.arange(sum(strides) + 1) % 2]
            return CostLayout(rows, 0, rows.shape[1], strides, freeze(np.ones(len(batch))))
    raise of.UnsupportedModelError(f"{type(batch).__name__} factors have no cost layout")


def _build_clause_layout(
    weights: Reals, order: int, start: Array | int, strides: tuple[int, ...] | Array
) -> CostLayout:
    # A weight of `inf` must not multiply the zeros, so it selects a second row.
    is_hard, rows = weights == np.inf, np.zeros((2, order + 1))
    rows[:, -1] = 1, np.inf
    start = start + is_hard * (order + 1)
    return CostLayout(rows, start, 0, strides, np.where(is_hard, 1, weights))


def _compute_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A later axis of length 1 has stride 0, or the shape (L, 1, 1) would pass for a clause."""
    return tuple(
        0 if k and size == 1 else math.prod(shape[k + 1 :]) for k, size in enumerate(shape)
    )
