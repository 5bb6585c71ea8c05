"""Bounds on the costs of factors, from the values that each type lists.

A type that lists none, such as `Function`, has an infinite magnitude and no known negative or
infinite cost. Whatever is proved about its factors is proved and confirmed on their tables.
"""

import math
from collections.abc import Iterable

import numpy as np

from ..numerics import Array, Reals, get_extremes, get_value_range
from .factors import CostValues, Factors
from .factors.cost_values import multiply_costs


def compute_min_costs(batch: Factors, n_labels: Array) -> Reals:
    """Compute a lower bound on the cost of each factor.

    Parameters
    ----------
    batch : Factors
        Factors with rectangular scopes.
    n_labels : ndarray, shape (n,)
        The label count of each variable.

    Returns
    -------
    ndarray, shape (m,)
        The bounds: `inf` if a factor forbids every labelling, and `-inf` if its costs are unknown.
    """
    if (costs := batch.list_costs(n_labels)) is None:
        return np.full(len(batch), -np.inf)
    values, weights = costs
    if weights is None:
        return np.broadcast_to(values.min(axis=1, initial=np.inf), len(batch))
    low, high = get_extremes(values)
    return multiply_costs(weights, np.where(weights < 0, high, low))


def has_infinite_costs(batch: Factors, n_labels: Array) -> bool:
    """Return whether a factor of `batch` is known to be able to forbid a labelling."""
    arrays = batch.list_costs(n_labels) or ()
    return any(array is not None and get_extremes(array)[1] == np.inf for array in arrays)


def sum_magnitudes(batches: Iterable[Factors], n_labels: Array) -> float:
    """Sum the largest absolute finite cost of each factor."""
    total = 0.0
    for batch in batches:
        if (costs := batch.list_costs(n_labels)) is None:
            return math.inf
        values, weights = costs
        if weights is None:
            total += _sum_row_magnitudes(values) * (len(batch) if len(values) == 1 else 1)
        else:
            total += _sum_row_magnitudes(values) * _sum_row_magnitudes(weights[:, None])
    return total


def _sum_row_magnitudes(rows: Reals) -> float:
    magnitudes = np.abs(np.where(rows == np.inf, 0, rows))
    return float(magnitudes.max(axis=1, initial=0).sum(dtype=np.float64))


def compute_negative_mass(
    batches: Iterable[Factors], n_labels: Array, *, is_estimate: bool = False
) -> float:
    """Compute an upper bound on the magnitude of the negative costs that a labelling can pay.

    With `is_estimate`, every factor is charged the smallest cost of its batch, which needs no scan.
    """
    total = 0.0
    for batch in batches:
        if len(batch) and (costs := batch.list_costs(n_labels)) is not None:
            total += _compute_batch_negative_mass(costs, len(batch), is_estimate)
    return total


def _compute_batch_negative_mass(costs: CostValues, factor_count: int, is_estimate: bool) -> float:
    (values, weights), total = costs, 0.0
    low, high = get_value_range(values)
    if weights is None:
        if not low or is_estimate or len(values) == 1:
            return -factor_count * low
        return -float(values.min(axis=1, initial=0).sum(dtype=np.float64))
    if low:
        total -= low * float(np.maximum(weights, 0).sum(dtype=np.float64))
    if get_value_range(weights)[0]:
        total -= high * float(np.minimum(weights, 0).sum(dtype=np.float64))
    return total
