"""Factors of order 1."""

import math
import weakref
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...errors import ModelError
from ...jit import kernel
from ...numerics import (
    Array,
    Indices,
    Reals,
    as_costs,
    as_indices,
    check_entries,
    freeze,
    get_extremes,
    is_integer_valued,
    map_slices,
)
from ..offsets import subtract_offsets
from .arguments import as_rows, check_costs
from .base import Factors, WeightedTables
from .cost_values import CostValues, scale_negative_entries
from .summation import NO_OUTPUT, CostSum, SlicedSum, emit_cost

#: The scopes 0 to n - 1, by n. Sharing them lets models compare their structure by identity.
_identity_scopes: weakref.WeakValueDictionary[int, Indices] = weakref.WeakValueDictionary()


class Unary(Factors, SlicedSum):
    """Factor i costs ``costs[i, l]`` if its variable takes label l.

    Parameters
    ----------
    costs : array_like, shape (m, L)
        The costs. The row of a variable with fewer than L labels is padded with `inf`.
    variables : array_like, shape (m,), optional
        The variable of each row. By default there is one row for every variable, in order.

    Attributes
    ----------
    costs : ndarray, shape (m, L)
        The costs, read-only.
    whole : bool
        Whether `variables` was omitted.
    input_shape : tuple of int
        The shape in which the costs or probabilities were given, which `Model.grid` adopts.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape.
    """

    costs: Reals
    whole: bool
    input_shape: tuple[int, ...]
    _scopes_argument, _row_arguments = "variables", ("costs",)

    def __init__(self, costs: ArrayLike, variables: ArrayLike | None = None) -> None:
        costs = as_costs(as_rows(costs, "Unary costs", limits.UNARY_ENTRIES), "Unary costs")
        if costs.shape == (0,):
            costs = freeze(costs.reshape(0, 0))
        if costs.ndim != 2:
            raise ModelError(f"Unary costs must have shape (variables, labels), not {costs.shape}")
        if variables is None:
            scopes = get_identity_scopes(len(costs))
        else:
            scopes = freeze(as_indices(variables, "Unary variables", limits.FACTORS).reshape(-1, 1))
        if len(scopes) != len(costs):
            raise ModelError(f"Unary has {len(scopes)} variables but {len(costs)} rows of costs")
        self.scopes, self.costs, self.whole = scopes, costs, variables is None
        self.input_shape = costs.shape

    @classmethod
    def from_probabilities(
        cls, probabilities: ArrayLike, variables: ArrayLike | None = None
    ) -> Self:
        """Create the factors with the costs -ln p.

        Parameters
        ----------
        probabilities : array_like, shape (m, L) or (..., L)
            Non-negative numbers. A probability of 0 forbids its label; rows need not sum to 1.
            The cells of an image become rows in C order.
        variables : array_like, shape (m,), optional
            The variable of each row.

        Returns
        -------
        Unary

        Raises
        ------
        ModelError
            If a probability is negative, infinite or NaN.
        """
        values = as_rows(probabilities, "probabilities", limits.UNARY_ENTRIES).astype(np.float64)
        is_invalid = ~(values >= 0) | (values == np.inf)
        check_entries(values, is_invalid, "probabilities", "a finite number of at least 0")
        shape = values.shape
        if values.ndim > 2:
            values = values.reshape(math.prod(shape[:-1]), shape[-1])
        with np.errstate(divide="ignore"):
            batch = cls(freeze(0.0 - np.log(values)), variables)
        batch.input_shape = shape
        return batch

    def arrays(self) -> dict[str, Array]:
        return {"costs": self.costs} | ({} if self.whole else {"variables": self.scopes[:, 0]})

    def at(self, labels: ArrayLike) -> Reals:
        checked = self._as_labels(labels, self.costs.shape[1])
        scopes, costs, out = self.scopes, self.costs, np.empty(len(self))
        map_slices(lambda s: _evaluate_unary(scopes[s], costs[s], checked, out[s]), len(out))
        return out

    def sum_costs(self, labels: Indices) -> CostSum:
        return _evaluate_unary(self.scopes, self.costs, labels, NO_OUTPUT)

    def _sum_rows(self, labels: Indices, rows: slice) -> CostSum:
        return _evaluate_unary(self.scopes[rows], self.costs[rows], labels, NO_OUTPUT)

    def check(self, n_labels: Array) -> None:
        if self.whole:
            counts, expected = n_labels, (len(n_labels), int(max(get_extremes(n_labels)[1], 0)))
            if self.costs.shape != expected and (len(self) or len(n_labels)):
                raise ModelError(
                    f"costs must have shape (variables, labels) = {expected}, "
                    f"not {self.costs.shape}"
                )
        else:
            self._check_scopes(len(n_labels))
            counts = n_labels[self.scopes[:, 0]]
        check_costs(self.costs, "costs")
        width = self.costs.shape[1]
        if get_extremes(counts) != (width, width):
            is_padding = np.arange(width) >= counts[:, None]
            is_valid = (counts <= width) & ~(is_padding & (self.costs != np.inf)).any(axis=1)
            reason = f"it has {width} costs (only inf may pad a row)"
            self._check_label_counts(is_valid[:, None], n_labels, reason)

    def compute_costs(self, labels: Indices) -> Reals:
        return self.at(labels)

    def gather_costs(self, rows: Array | int, labels: Sequence[Array]) -> Reals:
        return np.asarray(self.costs[rows, labels[0]])

    def iter_weighted_tables(self, n_labels: Array) -> Iterator[WeightedTables]:
        for (count,), rows in self._partition_by_shape(n_labels):
            yield self.scopes[rows], self.costs[rows, :count], None

    def list_costs(self, n_labels: Array) -> CostValues:
        return CostValues(self.costs)

    def is_integral(self) -> bool:
        return is_integer_valued(self.costs)

    def get_merge_key(self) -> Hashable:
        return self.costs.shape[1], self.whole and id(self)

    def simplify(self, n_labels: Array) -> None:
        return None

    def remove_offsets(self) -> tuple[Factors, list[float]]:
        costs, offsets = subtract_offsets(self.costs)
        return (self._with_costs(costs), offsets) if offsets else (self, [])

    def scale_negative_costs(self, factor: float) -> Iterable[Factors]:
        return [self._with_costs(scale_negative_entries(self.costs, factor))]

    def _with_costs(self, costs: Reals) -> Unary:
        return Unary(costs, None if self.whole else self.scopes)


def get_identity_scopes(variable_count: int) -> Indices:
    """Return the shared (n, 1) array of the scopes 0 to n - 1."""
    if (scopes := _identity_scopes.get(variable_count)) is None:
        scopes = freeze(np.arange(variable_count, dtype=np.uint32).reshape(-1, 1))
        _identity_scopes[variable_count] = scopes
    return scopes


@kernel
def _evaluate_unary(scopes: Indices, costs: Reals, labels: Indices, out: Reals) -> CostSum:
    cost_sum = 0.0, 0.0, 0.0
    for f in range(len(scopes)):
        cost_sum = emit_cost(out, f, np.float64(costs[f, labels[scopes[f, 0]]]), cost_sum)
    return cost_sum
