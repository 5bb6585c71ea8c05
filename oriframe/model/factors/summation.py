"""The compensated sums with which evaluation kernels add up costs."""

from abc import abstractmethod

import numpy as np

from ...jit import kernel
from ...numerics import Indices, Reals, add_compensated

#: A compensated sum: its rounded value, its rounding error, and the sum of the absolute terms.
CostSum = tuple[float, float, float]
#: The `out` argument with which an evaluation kernel sums the costs instead of storing them.
NO_OUTPUT = np.empty(0)


class SlicedSum:
    """A factor type whose costs can be summed in independent slices of its rows."""

    @abstractmethod
    def _sum_rows(self, labels: Indices, rows: slice) -> CostSum:
        """Return `sum_costs` of the factors `rows`."""


@kernel
def emit_cost(out: Reals, f: int, cost: float, cost_sum: CostSum) -> CostSum:
    """Store the cost of factor f in `out`, or add it to `cost_sum` if `out` is empty."""
    if len(out):
        out[f] = cost
        return cost_sum
    return add_cost(cost_sum, cost)


@kernel
def add_cost(cost_sum: CostSum, cost: float) -> CostSum:
    total, compensation = add_compensated(cost_sum[0], cost_sum[1], cost)
    return total, compensation, cost_sum[2] + abs(cost)


@kernel
def sum_array(costs: Reals) -> CostSum:
    """Return the compensated sum of `costs`."""
    cost_sum = 0.0, 0.0, 0.0
    for cost in costs:
        cost_sum = add_cost(cost_sum, cost)
    return cost_sum
