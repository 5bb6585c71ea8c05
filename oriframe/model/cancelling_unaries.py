"""The exact sum of unary costs that cancel."""

from collections.abc import Sequence

import numpy as np

from ..jit import kernel
from ..numerics import (
    Array,
    Indices,
    Reals,
    get_value_range,
    partition_rows,
    summation,
)
from .cost_statistics import CostStatistics
from .factors import Factors, Unary


def merge_cancelling_unaries(
    batches: Sequence[Factors], n_labels: Array, statistics: CostStatistics
) -> Sequence[Factors]:
    """Replace the unaries by their sum, if they can cancel and the sum is exact.

    Returns `batches` itself otherwise.
    """
    unaries = [batch for batch in batches if isinstance(batch, Unary)]
    if not unaries or (len(unaries) == 1 and unaries[0].whole):
        return batches
    min_cost = min(get_value_range(batch.costs)[0] for batch in unaries)
    if -min_cost <= summation.CANCELLATION_RATIO * statistics.min_step:
        return batches
    counts = np.zeros(len(n_labels), np.int64)
    for batch in unaries:
        counts[batch.scopes] = n_labels[batch.scopes]
    starts = np.cumulative_sum(counts, include_initial=True)
    is_forbidden, totals = np.zeros(starts[-1], bool), summation.create_accumulators(starts[-1])
    error = sum(_add_unaries(totals, is_forbidden, starts, b.scopes, b.costs) for b in unaries)
    values, error = summation.round_accumulators(totals, error)
    if error:
        return batches
    values[is_forbidden] = np.inf
    merged = [
        Unary(values[starts[variables, None] + np.arange(count)], variables)
        for (count,), variables in partition_rows(counts[:, None])
        if count
    ]
    return [*merged, *(batch for batch in batches if not isinstance(batch, Unary))]


@kernel
def _add_unaries(
    totals: Reals, is_forbidden: Array, starts: Array, scopes: Indices, costs: Reals
) -> float:
    """Variable v has the entries of `totals` and `is_forbidden` from `starts[v]`."""
    error = 0.0
    for row in range(len(scopes)):
        start, end = starts[scopes[row, 0]], starts[scopes[row, 0] + 1]
        for label in range(min(end - start, costs.shape[1])):
            if costs[row, label] < np.inf:
                cost = np.float64(costs[row, label])
                error += summation.accumulate_value(totals, start + label, cost)
            else:
                is_forbidden[start + label] = True
    return error
