"""A cost for each label that is in use (Delong, Osokin, Isack and Boykov 2012)."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ...errors import ModelError
from ...numerics import Array, Indices, Reals, as_costs, freeze, get_extremes, is_integer_valued
from ..label_space import LabelSpace
from .arguments import as_float64, as_variables, check_non_negative
from .assignment import Assignment
from .base import Factors
from .cost_values import CostValues, replace_infinity
from .encoder import Encoder, check_encoded_size
from .function import Function
from .pairwise import Pairwise
from .ragged import stack_label_tuples
from .scopes import has_repeated_variables
from .unary import Unary, get_identity_scopes


class LabelCost(Factors):
    """One factor that costs ``costs[l]`` for each label l that any of its variables takes.

    Parameters
    ----------
    costs : float or array_like of shape (L,)
        The cost of each label, which is 0 or more. `inf` forbids the label.
    variables : array_like, shape (k,), optional
        The variables. The default is all of them.

    Attributes
    ----------
    costs : ndarray of float64
        The costs, read-only. In the canonical form they are finite, and there is one for each label
        of the scope.
    whole : bool
        Whether `variables` was omitted.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape.
    """

    costs: Reals
    whole: bool
    paper = "Delong, Osokin, Isack and Boykov 2012"
    _scopes_argument = "variables"

    def __init__(self, costs: ArrayLike, variables: ArrayLike | None = None) -> None:
        self.costs, self.whole = as_float64(as_costs(costs, "LabelCost costs")), variables is None
        if self.costs.ndim > 1:
            raise ModelError(f"LabelCost costs must have shape (labels,), not {self.costs.shape}")
        scopes = as_variables([] if variables is None else variables, "LabelCost variables")
        self.scopes = freeze(np.atleast_2d(scopes))
        if self.scopes.ndim > 2 or len(self.scopes) > 1:
            raise ModelError(
                f"LabelCost variables must have shape (k,), not {scopes.shape}; "
                "give each set of variables its own LabelCost"
            )

    def __repr__(self) -> str:
        return f"<LabelCost: on {'all' if self.whole else self.order} variables>"

    def arrays(self) -> dict[str, Array]:
        return {"costs": self.costs} | ({} if self.whole else {"variables": self.scopes})

    def at(self, labels: ArrayLike) -> Reals:
        labels = self._as_labels(labels)
        (batch,) = self.split(labels.astype(np.int64) + 1)
        if batch.order and (label := labels[batch.scopes].max(initial=0)) >= len(batch.costs):
            raise ModelError(f"labels has the label {label}, which is out of range")
        return batch.compute_costs(labels)

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))
        check_non_negative(self.costs, "costs")
        label_count = (n_labels if self.whole else n_labels[self.scopes]).max(initial=0)
        if self.costs.ndim and label_count and not label_count <= len(self.costs) <= n_labels.max():
            raise ModelError(
                f"costs has {len(self.costs)} entries, but the variables have {label_count} labels"
            )

    def compute_costs(self, labels: Indices) -> Reals:
        return self._sum_used_costs(labels.take(self.scopes))

    def gather_costs(self, rows: Array | int, labels: Sequence[Array]) -> Reals:
        rows, tuples = stack_label_tuples(rows, labels)
        return self._sum_used_costs(tuples).reshape(rows.shape)

    def _sum_used_costs(self, tuples: Indices) -> Reals:
        if self.order < len(self.costs):
            ordered = np.sort(tuples)
            costs = np.where(np.diff(ordered, prepend=-1), self.costs[ordered], 0)
        else:
            costs = np.zeros((len(tuples), len(self.costs)))
            np.put_along_axis(costs, tuples, self.costs[tuples], axis=1)
        return np.asarray(costs.sum(axis=1))

    def list_costs(self, n_labels: Array) -> CostValues:
        costs = self.costs[self.costs > 0]
        extremes = (costs.min(), costs.max()) if len(costs) else ()
        return CostValues(freeze(np.array([[0, *extremes, costs[costs < np.inf].sum()]])))

    def is_integral(self) -> bool:
        return is_integer_valued(self.costs)

    def split(self, n_labels: Array) -> list[LabelCost]:
        if self.costs.ndim and not self.whole:
            return [self]
        scopes = get_identity_scopes(len(n_labels)).T if self.whole else self.scopes
        costs = self.costs if self.costs.ndim else np.full(n_labels.max(initial=0), self.costs)
        return [LabelCost(costs, scopes)]

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        if not self.order or not self.costs.any():
            return []
        if has_repeated_variables(self.scopes):
            return [LabelCost(self.costs, np.unique(self.scopes))]
        if len(self.costs) > (label_count := n_labels[self.scopes].max()):
            return [LabelCost(self.costs[:label_count], self.scopes)]
        if get_extremes(self.costs)[1] == np.inf:
            is_forbidden = self.costs == np.inf
            unary = np.tile(np.where(is_forbidden, np.inf, 0), (self.order, 1))
            finite_part = LabelCost(np.where(is_forbidden, 0, self.costs), self.scopes)
            return [finite_part, Unary(unary, self.scopes)]
        return None

    def encode(self, encoder: Encoder) -> Iterator[Factors]:
        """A binary auxiliary pays for a label, or else every variable with that label pays."""
        if encoder.space is not None:
            yield from self._encode_allowed_pairs(encoder, encoder.space)
            return
        variables, labels = self.scopes[0], np.flatnonzero(self.costs)
        label_counts = encoder.n_labels[variables]
        check_encoded_size(int(labels.searchsorted(label_counts).sum()), "LabelCost")
        # The switch of label 0 is on at 0, and the others at 1: a binary model stays submodular.
        is_off = np.column_stack([labels > 0, labels == 0])
        is_used = np.isin(labels, encoder.labels[variables])
        switches = encoder.add_variables(2, is_used == (labels > 0))
        yield Unary(self.costs[labels, None] * ~is_off, switches)
        for label, switch, table_row in zip(labels, switches, is_off, strict=True):
            users = variables[label_counts > label]
            table = np.zeros((len(self.costs), 2))
            table[label] = table_row
            edges = np.column_stack([users, np.full_like(users, switch)])
            yield Pairwise(edges, table, self.costs[label])

    def _encode_allowed_pairs(self, encoder: Encoder, space: LabelSpace) -> Iterator[Factors]:
        """The same with an edge per allowed pair, whose table spans only the allowed labels."""
        pairs, counts = space.list_pairs(variables := self.scopes[0])
        users, labels = variables.repeat(counts), space.labels[pairs]
        is_charged = np.isin(labels, np.flatnonzero(self.costs))
        users, labels = users[is_charged], labels[is_charged]
        distinct, indices = np.unique(labels, return_inverse=True)
        switches = encoder.add_variables(2, np.isin(distinct, encoder.labels[variables]))
        yield Unary(np.column_stack([np.zeros(len(distinct)), self.costs[distinct]]), switches)
        edges = np.column_stack([users, switches[indices]])
        yield Function(edges, partial(_charge_unswitched, labels, self.costs[labels]))

    def quadratize(self, encoder: Encoder, penalty: float) -> Iterable[Factors]:
        return self.encode(encoder)

    def select(self, rows: Array, scopes: Array | None = None) -> Factors:
        if len(self.scopes[rows]) > 1:
            return super().select(rows, scopes)
        if self.whole and scopes is None and len(self.scopes[rows]):
            return self
        return LabelCost(self.costs, self.scopes[rows] if scopes is None else scopes)

    def condition(self, assignment: Assignment, unary: Reals | None) -> tuple[float, list[Factors]]:
        is_fixed, labels, variables = assignment.select(self.scopes[0])
        is_paid = np.bincount(labels[is_fixed], minlength=len(self.costs)) > 0
        remainder = LabelCost(np.where(is_paid, 0, self.costs), variables[~is_fixed])
        return float(self.costs[is_paid].sum()), [remainder]

    def scale_negative_costs(self, factor: float) -> Iterable[Factors]:
        return [self]

    def soften(self, penalty: float) -> Iterable[Factors]:
        return [LabelCost(replace_infinity(self.costs, penalty), self.scopes)]


def _charge_unswitched(edge_labels: Array, costs: Array, rows: Array, labels: Array) -> Array:
    return np.where((labels[:, 0] == edge_labels[rows]) & (labels[:, 1] == 0), costs[rows], 0)
