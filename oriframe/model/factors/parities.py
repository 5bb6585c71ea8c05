"""Parities of binary variables: XOR constraints, parity checks and products of spins."""

from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...errors import ModelError
from ...numerics import (
    Array,
    Indices,
    Mask,
    Reals,
    as_costs,
    freeze,
    group_rows,
    has_exact_sums,
    is_integer_valued,
)
from ..offsets import subtract_offsets
from .arguments import RaggedLike, as_float64, check_costs
from .base import Factors
from .clauses import Clauses
from .cost_values import CostValues, replace_infinity, scale_negative_entries
from .encoder import Encoder
from .long_scopes import LINK_ORDER, Chain, is_clique_too_large
from .ragged import RaggedFactors
from .scopes import has_repeated_variables
from .table import Table, build_constants
from .unary import Unary


class Parities(RaggedFactors):
    """Factor f costs ``costs[f, 0]`` if an even number of its variables have label 1.

    Otherwise it costs ``costs[f, 1]``. The variables are binary, and one that occurs twice in a
    scope cancels.

    Parameters
    ----------
    scopes : array_like
        One flat scope, an (m, k) array, or a list of m scopes of any lengths.
    costs : array_like, shape (2,) or (m, 2)
        The costs of an even and of an odd count. `inf` makes an XOR constraint.
    sizes : array_like, shape (m,), optional
        If given, `scopes` is flat, and holds consecutive rows of these lengths.

    Attributes
    ----------
    costs : ndarray of float64, shape (m, 2)
        Read-only. In the canonical form the two costs of a factor differ, and its order is 3 or
        more.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape.
    """

    costs: Reals
    _factor_arguments = ("costs",)

    def __init__(
        self, scopes: RaggedLike, costs: ArrayLike, *, sizes: ArrayLike | None = None
    ) -> None:
        self._set_scopes(scopes, sizes)
        array, shape = as_costs(costs, "Parities costs"), (len(self), 2)
        if array.shape not in (shape, shape[1:]):
            raise ModelError(f"Parities costs must have shape (2,) or {shape}, not {array.shape}")
        self.costs = as_float64(array if array.ndim == 2 else np.broadcast_to(array, shape).copy())

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))
        check_costs(self.costs, "costs")
        if (is_invalid := n_labels[self.scopes] != 2).any():
            row, variable = self._locate_entry(is_invalid)
            raise ModelError(
                f"row {row} has variable {variable} with the label count {n_labels[variable]}, but "
                "parities need binary variables"
            )

    def _compute_costs(self, rows: Array | slice, labels: Array) -> Reals:
        costs = self.costs[rows]
        return np.where(np.einsum("fk->f", labels) & 1, costs[:, 1], costs[:, 0])

    def list_costs(self, n_labels: Array) -> CostValues:
        return CostValues(self.costs if self.order else self.costs[:, :1])

    def is_integral(self) -> bool:
        return is_integer_valued(self.costs)

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        scopes, costs = self.scopes, self.costs
        if self.order < 3:
            tables = freeze(costs[:, compute_table_parities(self.order)])
            return [Unary(tables, scopes) if self.order == 1 else Table(scopes, tables)]
        if has_repeated_variables(scopes):
            return self.cancel_repeats()
        if (is_constant := costs[:, 0] == costs[:, 1]).any():
            return self._retain_entries(np.broadcast_to(~is_constant[:, None], scopes.shape))
        return None

    def cancel_repeats(self) -> list[Self]:
        """Return batches with the same sum, in which no scope repeats a variable."""
        if not has_repeated_variables(self.scopes):
            return [self]
        return self._retain_entries(self._sum_repeated_entries(np.ones(self.scopes.shape)) % 2 == 1)

    def _fix_entries(self, is_fixed: Mask, labels: Indices, scopes: Indices) -> Iterable[Factors]:
        is_odd = labels.sum(axis=1, keepdims=True) % 2
        costs = freeze(np.where(is_odd, self.costs[:, ::-1], self.costs))
        return Parities(scopes, costs)._retain_entries(~is_fixed)

    def remove_offsets(self) -> tuple[Factors, list[float]]:
        costs, offsets = subtract_offsets(self.costs)
        return (self._with_arguments(costs=costs) if offsets else self), offsets

    def scale_negative_costs(self, factor: float) -> Iterable[Factors]:
        return [self._with_arguments(costs=scale_negative_entries(self.costs, factor))]

    def soften(self, penalty: float) -> list[Self]:
        return [self._with_arguments(costs=replace_infinity(self.costs, penalty))]

    def encode(self, encoder: Encoder) -> Iterable[Factors] | None:
        """The size of the encoding is linear in the number of scope entries."""
        if self.order > LINK_ORDER:
            return self._build_chain(encoder)
        return [Table(self.scopes, freeze(self.costs[:, compute_table_parities(self.order)]))]

    def quadratize(self, encoder: Encoder, penalty: float) -> Iterable[Factors] | None:
        """A parity of order 3 is one cubic term, whose gadget the reduction chooses."""
        if self.order < 4:
            return None
        parities = self.soften(penalty)[0]._merge_equal_scopes()
        if is_clique_too_large(parities.scopes):
            return parities._build_chain(encoder)
        even, odd = parities.costs.T
        # With its first literal negated, a factor that penalises odd counts penalises even ones.
        labels = (odd > even)[:, None] & (np.arange(self.order) == 0)
        literals = Clauses(parities.scopes, labels, abs(odd - even))
        constants = build_constants(np.minimum(even, odd))
        return [constants, *literals.build_count_gadgets(encoder, second_root=1)]

    def _merge_equal_scopes(self) -> Parities:
        """Sum the factors that have the same variables, if those sums are exact."""
        if not has_exact_sums(float(abs(self.costs).sum()), self.is_integral()):
            return self
        scopes, groups = group_rows(np.sort(self.scopes))
        costs = np.column_stack([np.bincount(groups, column) for column in self.costs.T])
        return Parities(scopes, costs).select(np.flatnonzero(costs[:, 0] != costs[:, 1]))

    def _build_chain(self, encoder: Encoder) -> Iterator[Factors]:
        """Divide the factors. An auxiliary is the parity of all the earlier variables."""
        chain, (even, odd) = Chain(self.order), self.costs.T
        prefixes = encoder.labels[self.scopes].cumsum(axis=1)[:, chain.cuts - 1] % 2
        links, last = chain.divide(self.scopes, encoder.add_variables(2, prefixes).repeat(2, 1))
        # A wrong auxiliary gains the difference of the costs, which may have been rounded down.
        penalties = 2 * abs(np.subtract(odd, even, out=np.zeros(len(self)), where=odd != even))
        link_costs = np.column_stack([np.zeros(len(self)), penalties])
        yield Parities(links, link_costs.repeat(len(chain.cuts), axis=0))
        yield Parities(last, self.costs)


def compute_table_parities(order: int) -> Array:
    """Return the parity of the labels at each entry of a binary table with `order` axes."""
    return np.asarray(np.bitwise_count(np.arange(2**order)) % 2).reshape((2,) * order)


def extract_parities(batch: Factors) -> list[Factors]:
    """Recognise the binary tables whose cost depends only on the parity of their labels.

    Parameters
    ----------
    batch : Factors
        An interaction of a canonical form.

    Returns
    -------
    list of Factors
        `[batch]` if it has no such table. Otherwise `Parities`, and then any other tables.
    """
    if not isinstance(batch, Table) or set(batch.shape) != {2}:
        return [batch]
    costs = batch.costs.reshape(-1, 2**batch.order)
    # Three entries reject most tables without a scan.
    rows = np.flatnonzero((costs[:, 0] == costs[:, 3]) & (costs[:, 0] != costs[:, 1]))
    if len(rows):
        is_odd = compute_table_parities(batch.order).reshape(-1) == 1
        rows = rows[(costs[rows] == np.where(is_odd, costs[rows, 1:2], costs[rows, :1])).all(1)]
    if not len(rows):
        return [batch]
    if len(rows) == len(costs):
        return [Parities(batch.scopes, costs[0, :2] if batch.shared else costs[:, :2])]
    others = batch.select(np.setdiff1d(np.arange(len(batch)), rows))
    return [Parities(batch.scopes[rows], costs[rows, :2]), others]
