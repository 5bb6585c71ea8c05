"""The constraint that variables take distinct labels."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...numerics import Array, Indices, Mask, Reals, freeze
from .arguments import RaggedLike
from .base import Factors
from .cost_values import CostValues
from .encoder import Encoder, list_column_pairs
from .function import Function
from .pairwise import Pairwise
from .ragged import RaggedFactors
from .scopes import has_repeated_variables
from .table import build_constants

_COST_VALUES = CostValues(freeze(np.array([[0, np.inf]])))


class AllDifferent(RaggedFactors):
    """Factor f forbids any two of its variables to take the same label.

    Parameters
    ----------
    scopes : array_like
        One flat scope, an (m, k) array, or a list of m scopes of any lengths.
    sizes : array_like, shape (m,), optional
        If given, `scopes` is flat, and holds consecutive scopes of these lengths.

    Raises
    ------
    ModelError
        If `scopes` has the wrong shape, or an entry that is not an integer.
    """

    def __init__(self, scopes: RaggedLike, *, sizes: ArrayLike | None = None) -> None:
        self._set_scopes(scopes, sizes)

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))

    def _compute_costs(self, rows: Array | slice, labels: Array) -> Reals:
        return np.where(np.diff(np.sort(labels)).all(axis=1), 0, np.inf)

    def list_costs(self, n_labels: Array) -> CostValues:
        return _COST_VALUES

    def is_integral(self) -> bool:
        return True

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        if self.order < 2:
            return []
        # By the pigeonhole principle, the i-th smallest label count must be i or more.
        has_too_few_labels = (np.sort(n_labels[self.scopes]) <= np.arange(self.order)).any()
        if has_too_few_labels or has_repeated_variables(self.scopes):
            return [build_constants(np.inf)]
        return None

    def encode(self, encoder: Encoder) -> Iterable[Factors]:
        if encoder.space is None:
            return [self._build_pairwise(encoder.n_labels, np.inf)]
        return [Function(self._list_edges(), _forbid_equal_labels)]

    def quadratize(self, encoder: Encoder, penalty: float) -> Iterable[Factors]:
        return [self._build_pairwise(encoder.n_labels, penalty)]

    def _list_edges(self) -> Array:
        columns = np.column_stack(list_column_pairs(self.scopes, "AllDifferent"))
        return self.scopes[:, columns].reshape(-1, 2)

    def _build_pairwise(self, n_labels: Array, cost: float) -> Pairwise:
        """Charge `cost` for each pair of variables that have the same label."""
        label_count = int(n_labels[self.scopes].max())
        what = "table entries in the encoding of AllDifferent"
        limits.check_limit(label_count**2, limits.TABLE_ENTRIES, what)
        return Pairwise(self._list_edges(), np.diag(np.full(label_count, cost)))

    def _fix_entries(self, is_fixed: Mask, labels: Indices, scopes: Indices) -> Iterator[Factors]:
        yield from self._with_arguments(scopes=scopes)._retain_entries(~is_fixed)
        if not is_fixed.any():
            return
        is_taken = np.zeros((len(self), labels.max() + 2), bool)
        is_taken[np.nonzero(is_fixed)[0], labels[is_fixed]] = True
        if is_taken.sum() < is_fixed.sum():
            yield build_constants(np.inf)
        is_affected = ~is_fixed & is_fixed.any(axis=1, keepdims=True)
        # The label counts are unknown here, so the last column stands for all larger labels.
        get_costs = partial(_get_exclusion_costs, is_taken, np.nonzero(is_affected)[0])
        yield Function(scopes[is_affected][:, None], get_costs)


def _get_exclusion_costs(is_taken: Mask, owners: Array, rows: Array, labels: Array) -> Reals:
    """Return `inf` where a fixed variable of the factor ``owners[row]`` has taken the label."""
    return np.where(is_taken[owners[rows], labels[:, 0].clip(max=is_taken.shape[1] - 1)], np.inf, 0)


def _forbid_equal_labels(rows: Array, labels: Array) -> Array:
    return np.where(labels[:, 0] == labels[:, 1], np.inf, 0)
