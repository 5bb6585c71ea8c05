"""What the types whose factors are multiples of one table share."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...numerics import (
    Array,
    Indices,
    Reals,
    flatten_rows,
    get_extremes,
    get_value_range,
    is_integer_valued,
    summation,
)
from ..offsets import compute_offsets
from .arguments import check_costs
from .base import Factors
from .cost_values import CostValues, scale_negative_entries


class ScaledTable(Factors):
    """Factor f costs `weights[f]` times an entry of `table`."""

    table: Reals
    weights: Reals
    _row_arguments = ("weights",)

    @abstractmethod
    def _create(self, scopes: Indices, table: Reals, weights: ArrayLike = 1) -> Factors:
        """Create factors of the built-in type, whatever the constructor of a subclass takes."""

    def list_costs(self, n_labels: Array) -> CostValues:
        return CostValues(flatten_rows(self.table, 1), self.weights)

    def is_integral(self) -> bool:
        return is_integer_valued(self.table) and is_integer_valued(self.weights)

    def get_merge_key(self) -> Hashable:
        return self.table.shape, self.table.tobytes()

    def remove_offsets(self) -> tuple[Factors, list[float]]:
        (offset,) = compute_offsets(self.table.reshape(1, -1))
        if not offset or np.inf in get_value_range(self.weights):
            return self, []
        products = summation.two_product.function(self.weights.astype(np.float64), offset)
        shifted = self._create(self.scopes, self.table - offset, self.weights)
        return shifted, np.concatenate(products).tolist()

    def scale_negative_costs(self, factor: float) -> Iterable[Factors]:
        for sign, is_selected in (1, self.weights >= 0), (-1, self.weights < 0):
            table = sign * scale_negative_entries(sign * self.table, factor)
            yield self._create(self.scopes[is_selected], table, self.weights[is_selected])

    def soften(self, penalty: float) -> Iterable[Factors]:
        is_forbidden = self.table == np.inf
        finite_part = self._create(self.scopes, np.where(is_forbidden, 0, self.table), self.weights)
        return [finite_part, self._create(self.scopes, is_forbidden * penalty)]

    def _check_products(self) -> None:
        """Raise ModelError if a weight times an entry is -inf or exceeds `limits.COST`."""
        max_weight, max_entry = (
            max(map(abs, get_value_range(a))) for a in (self.weights, self.table)
        )
        if not len(self) or max_weight * max_entry <= limits.COST:
            return
        for row in self.weights.argmin(), self.weights.argmax():
            with np.errstate(invalid="ignore", over="ignore"):
                scaled = np.nan_to_num(self.weights[row] * self.table, nan=0, neginf=-np.inf)
            is_finite = np.isfinite(self.table) & np.isfinite(self.weights[row])
            check_costs(np.where(is_finite | (scaled < 0), scaled, 0), f"(weights[{row}] * table)")

    def _separate_infinities(self) -> list[Factors] | None:
        """Make the weights finite, and positive if the table has `inf`; None if they are."""
        table, weights = self.table, self.weights
        if get_extremes(weights)[1] == np.inf:
            scopes = self.scopes[weights == np.inf]
            constraints = self._create(scopes, np.where(table > 0, np.inf, 0))
            return [self.select(np.flatnonzero(weights < np.inf)), constraints]
        if get_extremes(table)[1] == np.inf and not weights.all():
            return [self.select(np.flatnonzero(weights))]
        return None
