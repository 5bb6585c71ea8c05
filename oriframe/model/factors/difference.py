"""Factors of order 2 whose costs depend on the difference of their labels."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...errors import ModelError
from ...numerics import (
    Array,
    Indices,
    Reals,
    as_numbers,
    check_entries,
    get_extremes,
    is_integer_valued,
)
from .arguments import as_scopes, as_weights, check_costs
from .base import Factors
from .cost_values import CostValues, multiply_costs, scale_negative_entries
from .function import Function
from .pairwise import Pairwise

#: Up to this label count, edges with one offset and one truncation share a table of 8 MB at most.
_MAX_TABULATED_LABELS = 2**10


class Difference(Factors):
    """Edge e costs ``weights[e] * min(abs(a - b + offsets[e]) ** power, truncation[e])``.

    Here a and b are the labels of its first and second variable. No table is stored for an edge.

    Parameters
    ----------
    edges : array_like, shape (m, 2)
        The variables of each edge.
    weights : float or array_like of shape (m,)
        The multipliers, of either sign. The product of 0 and `inf` is 0.
    power : float
        The positive exponent.
    offsets : float or array_like of shape (m,)
        The value of ``b - a`` that costs nothing. It need not be an integer.
    truncation : float or array_like of shape (m,)
        The non-negative cap on the power of the distance.

    Attributes
    ----------
    weights, offsets, truncation : ndarray, shape (m,)
        The arguments, read-only.
    power : float
        The exponent.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape, or `power` is not positive.
    """

    weights: Reals
    offsets: Reals
    truncation: Reals
    _scopes_argument, _row_arguments = "edges", ("weights", "offsets", "truncation")

    def __init__(
        self,
        edges: ArrayLike,
        weights: ArrayLike = 1,
        power: float = 1,
        offsets: ArrayLike = 0,
        truncation: ArrayLike = math.inf,
    ) -> None:
        exponent = as_numbers(power, "Difference power")
        if exponent.ndim or not 0 < exponent < math.inf:
            raise ModelError(f"Difference power must be one positive number, not {power!r}")
        self.scopes, self.power = as_scopes(edges, "Difference edges", 2), float(exponent)
        self.weights = as_weights(weights, len(self), "Difference weights")
        self.offsets = as_weights(offsets, len(self), "Difference offsets")
        self.truncation = as_weights(truncation, len(self), "Difference truncation")

    def arrays(self) -> dict[str, Any]:
        return {
            "edges": self.scopes,
            "weights": self.weights,
            "power": np.array(self.power),
            "offsets": self.offsets,
            "truncation": self.truncation,
        }

    def at(self, labels: ArrayLike) -> Reals:
        return self.compute_costs(self._as_labels(labels))

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))
        check_costs(self.weights, "weights")
        check_entries(self.offsets, ~np.isfinite(self.offsets), "offsets", "a finite number")
        check_entries(self.truncation, ~(self.truncation >= 0), "truncation", "0 or more")
        max_weight = np.abs(self.weights).max(where=self.weights < np.inf, initial=1)
        if not float(max_weight) * self._compute_max_cost(n_labels) <= limits.COST:
            raise ModelError(
                f"the costs can exceed {limits.COST:g} with power {self.power:g}; "
                "reduce the weights, the offsets or the truncation"
            )

    def compute_costs(self, labels: Indices) -> Reals:
        return self._evaluate(slice(None), *labels.take(self.scopes.T))

    def gather_costs(self, rows: Array | int, labels: Sequence[Array]) -> Reals:
        return self._evaluate(rows, *labels)

    def list_costs(self, n_labels: Array) -> CostValues:
        max_cost = self._compute_max_cost(n_labels)
        return CostValues(np.array([[0, min(1, max_cost), max_cost]]), self.weights)

    def is_integral(self) -> bool:
        arrays = self.offsets, self.weights, self.truncation
        return self.power.is_integer() and all(map(is_integer_valued, arrays))

    def split(self, n_labels: Array) -> Iterable[Factors]:
        label_count = int(get_extremes(n_labels)[1]) if len(self) else 0
        is_shared = all(
            low == high for low, high in map(get_extremes, (self.offsets, self.truncation))
        )
        if not is_shared or label_count > _MAX_TABULATED_LABELS:
            return (self,)
        labels = np.arange(label_count)
        return [
            Pairwise(self.scopes, self._compute_profile(0, labels[:, None], labels), self.weights)
        ]

    def get_merge_key(self) -> Hashable:
        return self.power

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        if get_extremes(self.weights)[1] < np.inf:
            return super().simplify(n_labels)
        constraints = Function.wrap(self.select(np.flatnonzero(self.weights == np.inf)))
        return [self.select(np.flatnonzero(self.weights < np.inf)), constraints]

    def scale_negative_costs(self, factor: float) -> Iterable[Factors]:
        weights = scale_negative_entries(self.weights, factor)
        return [Difference(self.scopes, weights, self.power, self.offsets, self.truncation)]

    def _evaluate(self, rows: Array | int | slice, first: Array, second: Array) -> Reals:
        return multiply_costs(self.weights[rows], self._compute_profile(rows, first, second))

    def _compute_profile(self, rows: Array | int | slice, first: Array, second: Array) -> Reals:
        """Return the costs per unit of weight."""
        distances = np.abs(np.subtract(first, second, dtype=np.float64) + self.offsets[rows])
        with np.errstate(over="ignore"):
            return np.asarray(np.minimum(distances**self.power, self.truncation[rows]))

    def _compute_max_cost(self, n_labels: Array) -> float:
        """Return an upper bound on the costs per unit of weight."""
        if not len(self):
            return 0.0
        distance = get_extremes(n_labels)[1] - 1 + max(map(abs, get_extremes(self.offsets)))
        with np.errstate(over="ignore"):
            return float(min(np.float64(distance) ** self.power, get_extremes(self.truncation)[1]))
