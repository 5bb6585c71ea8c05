"""Conversion of a batch of factors to dense tables."""

from collections.abc import Iterator

import numpy as np

from .. import limits
from ..numerics import Array, Indices, Reals
from .factors import Factors
from .factors.cost_values import multiply_costs


def iter_dense_tables(batch: Factors, n_labels: Array) -> Iterator[tuple[Indices, Reals]]:
    """Yield the factors of each table shape in `batch`, with one table per factor.

    Parameters
    ----------
    batch : Factors
        The factors. The product of 0 and `inf` is 0.
    n_labels : ndarray, shape (n,)
        The label count of each variable.

    Yields
    ------
    scopes : ndarray of uint32, shape (m, k)
        The scopes of the factors.
    tables : ndarray of float64, shape (m, L1, ..., Lk)
        Their costs. The array may be a read-only view.

    Raises
    ------
    LimitError
        If the tables together would exceed `limits.TABLE_ENTRIES`.
    """
    limits.check_limit(batch.count_table_entries(n_labels), limits.TABLE_ENTRIES, "table entries")
    for scopes, tables, weights in batch.iter_weighted_tables(n_labels):
        costs: Reals = tables.astype(np.float64, copy=False)
        if weights is not None and (weights == 1).all():
            costs = np.broadcast_to(costs, (len(scopes), *costs.shape[1:]))
        elif weights is not None:
            costs = multiply_costs(weights.reshape(-1, *[1] * batch.order), costs)
        yield scopes, costs


def subtract_table_minima(tables: Reals) -> tuple[Reals, Reals]:
    """Subtract the minimum of each table from its entries.

    Parameters
    ----------
    tables : ndarray, shape (m, L1, ..., Lk)
        One table per factor.

    Returns
    -------
    minima : ndarray of float64, shape (m,)
        The minimum of each table.
    differences : ndarray of float64, shape (m, L1, ..., Lk)
        The non-negative remainders. A table that is all `inf` is unchanged.
    """
    minima = tables.min(axis=tuple(range(1, tables.ndim)), keepdims=True).astype(np.float64)
    return minima.reshape(-1), tables - np.where(minima < np.inf, minima, 0)
