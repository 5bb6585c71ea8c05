"""The values that span the costs of a batch, and arithmetic on costs that may be `inf`."""

from typing import NamedTuple

import numpy as np

from ...numerics import Reals, freeze

#: The `CostValues.values` of factors that cost either nothing or their weight.
ZERO_OR_ONE = freeze(np.array([[0.0, 1.0]]))


class CostValues(NamedTuple):
    """Values that span the costs of each factor of a batch.

    No cost of factor f is below the least of ``weights[f] * values[f]``, and no finite cost is
    above the greatest finite one. They include `inf` if the factor can forbid a labelling. The
    product of 0 and `inf` is 0.

    Attributes
    ----------
    values : ndarray, shape (m, K) or (1, K)
        A row for each factor, or one that they share. The two smallest values of a row are taken
        as the scale of the factor's cost differences.
    weights : ndarray of shape (m,), optional
        The multipliers of a shared row.
    """

    values: Reals
    weights: Reals | None = None


def multiply_costs(weights: Reals, costs: Reals) -> Reals:
    """Return the broadcast product of `weights` and `costs`, in which 0 times `inf` is 0."""
    with np.errstate(invalid="ignore"):
        product = np.asarray(weights * costs)
    product[np.isnan(product)] = 0
    return product


def scale_negative_entries(costs: Reals, factor: float) -> Reals:
    """Return a frozen copy of `costs` with the negative entries multiplied by `factor`."""
    return freeze(np.where(costs < 0, costs * np.float64(factor), costs))


def replace_infinity(costs: Reals, penalty: float) -> Reals:
    """Return a frozen copy of `costs` with `penalty` in place of `inf`."""
    return freeze(np.where(costs == np.inf, np.float64(penalty), costs))
