"""Factors of order 1 that list the labels that their variables may take."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...errors import ModelError
from ...jit import kernel
from ...numerics import (
    Array,
    Indices,
    Reals,
    as_indices,
    check_entries,
    freeze,
    is_integer_valued,
    partition_rows,
)
from ..label_space import LabelSpace, find_pair
from ..offsets import subtract_offsets
from .arguments import as_weights, check_costs
from .base import Factors
from .cost_values import CostValues, scale_negative_entries
from .summation import NO_OUTPUT, CostSum, emit_cost
from .unary import get_identity_scopes


class SparseUnary(Factors):
    """Variable ``variables[t]`` costs ``costs[t]`` if it takes the label ``labels[t]``.

    A listed variable may take only its listed labels. The batch has one factor for each distinct
    variable, in ascending order.

    Parameters
    ----------
    variables, labels : array_like, shape (t,)
        The allowed pairs, in any order. No pair may be repeated. Where the model has `states`, a
        label may be a state's name.
    costs : float or array_like of shape (t,)
        The cost of each pair.

    Attributes
    ----------
    space : LabelSpace
        The pairs, with one row for each factor.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape, or a pair is repeated.
    """

    space: LabelSpace
    _scopes_argument, _labels_argument = "variables", "labels"

    def __init__(self, variables: ArrayLike, labels: ArrayLike, costs: ArrayLike) -> None:
        variables = _as_column(variables, "SparseUnary variables")
        labels = _as_column(labels, "SparseUnary labels")
        if len(labels) != len(variables):
            raise ModelError(f"SparseUnary has {len(variables)} variables but {len(labels)} labels")
        costs = as_weights(costs, len(labels), "SparseUnary costs")
        check_costs(costs, "SparseUnary costs")
        if _find_unordered_pair(variables, labels) >= 0:
            order = _argsort_pairs(variables, labels)
            variables, labels, costs = freeze(variables[order]), freeze(labels[order]), costs[order]
            if (t := _find_unordered_pair(variables, labels)) >= 0:
                raise ModelError(
                    f"SparseUnary lists label {labels[t]} of variable {variables[t]} twice, at the "
                    f"indices {sorted(order[t - 1 : t + 1].tolist())}"
                )
        is_first = np.ones(len(variables), bool)
        is_first[1:] = variables[1:] != variables[:-1]
        starts = np.flatnonzero(is_first)
        self.scopes = freeze(variables[starts].reshape(-1, 1))
        self.space = LabelSpace.create(np.diff(starts, append=len(labels)), labels, costs)

    @staticmethod
    def from_space(space: LabelSpace, scopes: Indices | None = None) -> SparseUnary:
        """Create the batch of a valid `space`, whose rows are `scopes` or all the variables."""
        batch = object.__new__(SparseUnary)
        batch.scopes = get_identity_scopes(len(space.offsets) - 1) if scopes is None else scopes
        batch.space = space
        return batch

    def arrays(self) -> dict[str, Any]:
        variables = np.repeat(self.scopes[:, 0], self.space.counts)
        return {"variables": variables, "labels": self.space.labels, "costs": self.space.costs}

    def at(self, labels: ArrayLike) -> Reals:
        return self.compute_costs(self._as_labels(labels))

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))
        last_labels = self.space.labels[self.space.offsets[1:] - 1]
        if len(rows := np.flatnonzero(last_labels >= n_labels[self.scopes[:, 0]])):
            variable = self.scopes[rows[0], 0]
            raise ModelError(
                f"variable {variable} is given label {last_labels[rows[0]]}, but its labels are "
                f"0 to {n_labels[variable] - 1}"
            )

    def compute_costs(self, labels: Indices) -> Reals:
        _evaluate_pairs(self.scopes, self.space, labels, costs := np.empty(len(self)))
        return costs

    def sum_costs(self, labels: Indices) -> CostSum:
        return _evaluate_pairs(self.scopes, self.space, labels, NO_OUTPUT)

    def gather_costs(self, rows: Array | int, labels: Sequence[Array]) -> Reals:
        pairs = self.space.find_pairs(np.asarray(rows), labels[0])
        return np.where(pairs < 0, np.inf, self.space.costs[pairs])

    def list_costs(self, n_labels: Array) -> CostValues:
        _summarize_rows(self.space, values := np.empty((len(self), 4)))
        is_complete = self.space.counts == n_labels[self.scopes[:, 0]]
        values[~is_complete, -1] = np.inf
        return CostValues(freeze(values))

    def is_integral(self) -> bool:
        return is_integer_valued(self.space.costs)

    def simplify(self, n_labels: Array) -> None:
        return None

    def select(self, rows: Array, scopes: Array | None = None) -> SparseUnary:
        scopes = self.scopes.take(rows, axis=0) if scopes is None else scopes
        return self.from_space(self.space.select(rows), as_indices(scopes, "scopes"))

    def remove_offsets(self) -> tuple[Factors, list[float]]:
        costs, offsets = self.space.costs.copy(), []
        for (count,), rows in partition_rows(self.space.counts[:, None]):
            pairs = self.space.offsets[rows, None] + np.arange(count)
            costs[pairs], terms = subtract_offsets(freeze(costs[pairs]))
            offsets += terms
        shifted = self.from_space(self.space._replace(costs=freeze(costs)), self.scopes)
        return (shifted, offsets) if offsets else (self, [])

    def scale_negative_costs(self, factor: float) -> Iterable[Factors]:
        costs = scale_negative_entries(self.space.costs, factor)
        return [self.from_space(self.space._replace(costs=costs), self.scopes)]


def _as_column(values: ArrayLike, what: str) -> Indices:
    column = as_indices(values, what, limits.UNARY_ENTRIES)
    if column.ndim != 1:
        raise ModelError(f"{what} must have shape (pairs,), not {column.shape}")
    if column.dtype != np.uint32:
        is_invalid = (column < 0) | (column >= np.float64(limits.VARIABLES))
        check_entries(column, is_invalid, what, "a valid index")
    return column


def _argsort_pairs(variables: Indices, labels: Indices) -> Array:
    """Where they fit, sort keys packed with their indices, which is faster than `argsort`."""
    keys, index_bits = variables.astype(np.int64), len(labels).bit_length()
    keys *= int(labels.max()) + 1
    keys += labels
    if int(keys.max()).bit_length() + index_bits > 63:
        return keys.argsort()
    keys <<= index_bits
    keys |= np.arange(len(keys), dtype=np.uint32)
    keys.sort()
    keys &= (1 << index_bits) - 1
    return keys


@kernel
def _find_unordered_pair(variables: Indices, labels: Indices) -> int:
    """Return the first index whose pair does not follow its predecessor; -1 if they are sorted."""
    for t in range(1, len(variables)):
        if (variables[t], labels[t]) <= (variables[t - 1], labels[t - 1]):
            return t
    return -1


@kernel
def _evaluate_pairs(scopes: Indices, space: LabelSpace, labels: Indices, out: Reals) -> CostSum:
    cost_sum = 0.0, 0.0, 0.0
    for f in range(len(scopes)):
        pair = find_pair(space, f, labels[scopes[f, 0]])
        cost_sum = emit_cost(out, f, space.costs[pair] if pair >= 0 else np.inf, cost_sum)
    return cost_sum


@kernel
def _summarize_rows(space: LabelSpace, values: Reals) -> None:
    """Write each row's two smallest distinct costs, its largest finite cost, and its largest."""
    for f in range(len(values)):
        low = second = np.inf
        high = finite_high = -np.inf
        for cost in space.costs[space.offsets[f] : space.offsets[f + 1]]:
            if cost != low:
                low, second = min(low, cost), min(second, max(low, cost))
            high, finite_high = (
                max(high, cost),
                max(finite_high, cost if cost < np.inf else -np.inf),
            )
        values[f, 0], values[f, 1] = low, second if second < np.inf else low
        values[f, 2], values[f, 3] = max(finite_high, low), high
