"""The robust P^n Potts model (Kohli, Ladicky and Torr 2009)."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...errors import ModelError
from ...jit import kernel
from ...numerics import (
    Array,
    Indices,
    Mask,
    Reals,
    as_costs,
    as_indices,
    check_entries,
    freeze,
    get_extremes,
    is_integer_valued,
)
from ..label_space import LabelSpace
from .arguments import RaggedLike, as_float64, check_non_negative
from .base import Factors
from .cost_values import CostValues, multiply_costs, replace_infinity
from .encoder import Encoder
from .function import Function
from .pairwise import Pairwise, Potts
from .ragged import RaggedFactors
from .scopes import has_repeated_variables
from .unary import Unary

#: The `rows` with which `_evaluate_cliques` evaluates every factor in order.
_ALL_ROWS = np.empty(0, np.int64)


class _CliqueConsensus(RaggedFactors):
    """What `HigherOrderPotts` and `WeightedHigherOrderPotts` share."""

    penalties: Reals
    slopes: Reals
    fixed_counts: Reals
    fixed_labels: Indices
    #: How many times each scope entry counts. It is empty if all count once.
    multiplicities: Reals = freeze(np.empty((0, 0)))
    _scopes_argument, _evaluates_ragged = "cliques", True
    _factor_arguments = "penalties", "slopes", "fixed_counts", "fixed_labels"

    def __init__(
        self,
        cliques: RaggedLike,
        penalties: ArrayLike,
        slopes: ArrayLike = np.inf,
        *,
        fixed_counts: ArrayLike | None = None,
        fixed_labels: ArrayLike | None = None,
        sizes: ArrayLike | None = None,
    ) -> None:
        self._set_scopes(cliques, sizes)
        self.penalties = self._as_row_values(penalties, "penalties")
        self.slopes = self._as_row_values(slopes, "slopes")
        counts = np.empty((len(self), 0)) if fixed_counts is None else fixed_counts
        self.fixed_counts = as_float64(as_costs(counts, "fixed_counts"))
        if len(shape := self.fixed_counts.shape) != 2 or shape[0] != len(self):
            raise ModelError(f"fixed_counts must have shape ({len(self)}, labels), not {shape}")
        if fixed_labels is None:
            fixed_labels = np.broadcast_to(np.arange(shape[1], dtype=np.uint32), shape)
        self.fixed_labels = as_indices(fixed_labels, "fixed_labels")
        if self.fixed_labels.shape != shape:
            raise ModelError(f"fixed_labels must have the shape {shape} of fixed_counts")

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))
        check_non_negative(self.penalties, "penalties")
        check_non_negative(self.slopes, "slopes")
        for name in "fixed_counts", "multiplicities":
            counts = getattr(self, name)
            is_count = (counts >= 0) & (counts < np.inf) & (counts == np.floor(counts))
            check_entries(counts, ~is_count, name, "a count")
        is_label = (self.fixed_labels >= 0) & (self.fixed_labels < limits.LABELS)
        check_entries(self.fixed_labels, ~is_label, "fixed_labels", "a label")
        if len(np.unique(keys := self._list_fixed_keys())) < len(keys):
            raise ModelError("a row of fixed_labels has a label twice with a positive count")

    def _get_weights(self) -> Reals:
        return self.multiplicities if self.multiplicities.size else np.ones(self.scopes.shape)

    def compute_costs(self, labels: Indices) -> Reals:
        return self._evaluate(_ALL_ROWS, labels.take(self.scopes))[0]

    def _compute_costs(self, rows: Array | slice, labels: Array) -> Reals:
        return self._evaluate(
            _ALL_ROWS if isinstance(rows, slice) else np.array(rows, np.int64), labels
        )[0]

    def find_consensus(self, labels: Array) -> Indices:
        """Return a commonest label of each clique, given the (m, k) `labels` of its scope."""
        return self._evaluate(_ALL_ROWS, np.array(labels, np.uint32, order="C"))[1]

    def _evaluate(self, rows: Array, labels: Array) -> tuple[Reals, Indices]:
        """`labels` has a row for each of `rows`, or the layout of `scopes` with `_ALL_ROWS`."""
        sizes = freeze(np.full(len(labels), labels.shape[1])) if self.sizes is None else self.sizes
        costs, consensus = np.empty(len(sizes)), np.empty(len(sizes), np.uint32)
        counts = np.zeros(int(max(labels.max(initial=0), get_extremes(self.fixed_labels)[1])) + 1)
        cliques = self.penalties, self.slopes, self.fixed_counts, self.fixed_labels
        _evaluate_cliques(
            *cliques, self.multiplicities, rows, sizes, labels.reshape(-1), counts, costs, consensus
        )
        return costs, consensus

    def list_costs(self, n_labels: Array) -> CostValues:
        sizes = self._get_weights().sum(axis=1) + self.fixed_counts.sum(axis=1)
        costs = multiply_costs(self.slopes[:, None], np.minimum(sizes[:, None], [0, 1, np.inf]))
        return CostValues(freeze(np.minimum(costs, self.penalties[:, None])))

    def is_integral(self) -> bool:
        return is_integer_valued(self.penalties) and is_integer_valued(self.slopes)

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        slopes, has_fixed_members = np.minimum(self.slopes, self.penalties), self.fixed_counts.any()
        if not slopes.all():
            return [self.select(np.flatnonzero(slopes))]
        if (slopes < self.slopes).any():
            return [self._with_arguments(slopes=slopes)]
        if self.order < 2:
            return None if has_fixed_members else []
        if has_repeated_variables(self.scopes):
            weights = self._sum_repeated_entries(self._get_weights())
            merged = WeightedHigherOrderPotts(**self.arrays() | {"multiplicities": weights})
            return merged._retain_entries(weights > 0)
        if self.multiplicities.size:
            # Where one dissenter pays the full penalty, the multiplicities have no effect.
            is_plain = (self.multiplicities == 1).all(axis=1) | (slopes == self.penalties)
            if not is_plain.any():
                return None
            arguments = self.select(np.flatnonzero(is_plain)).arrays()
            del arguments["multiplicities"]
            return [HigherOrderPotts(**arguments), self.select(np.flatnonzero(~is_plain))]
        return [Potts(self.scopes, slopes)] if self.order == 2 and not has_fixed_members else None

    def _fix_entries(self, is_fixed: Mask, labels: Indices, scopes: Indices) -> Iterable[Factors]:
        keys = [self._list_fixed_keys(), _pack_keys(is_fixed.nonzero()[0], labels[is_fixed])]
        counts = [self.fixed_counts[self.fixed_counts > 0], self._get_weights()[is_fixed]]
        distinct, groups = np.unique(np.concatenate(keys), return_inverse=True)
        fixed_labels, is_listed = _unpack_keys(distinct, len(self))
        fixed_counts = np.zeros(is_listed.shape)
        fixed_counts[is_listed] = np.bincount(groups, np.concatenate(counts))
        conditioned = self._with_arguments(
            cliques=scopes, fixed_counts=fixed_counts, fixed_labels=fixed_labels
        )
        return conditioned._retain_entries(~is_fixed)

    def _list_fixed_keys(self) -> Array:
        """Return a key for the row and the label of each positive entry of `fixed_counts`."""
        is_positive = self.fixed_counts > 0
        return _pack_keys(is_positive.nonzero()[0], self.fixed_labels[is_positive])

    def count_fixed_members(self, rows: Array, labels: Array) -> Reals:
        """Count the members of the cliques `rows` that are fixed to `labels`. They broadcast."""
        keys, queries = np.append(self._list_fixed_keys(), -1), _pack_keys(rows, labels)
        counts, order = np.append(self.fixed_counts[self.fixed_counts > 0], 0), keys.argsort()
        entries = order[keys[order].searchsorted(queries, "right") - 1]
        return np.where(keys[entries] == queries, counts[entries], 0)

    def soften(self, penalty: float) -> list[Self]:
        is_hard = self.slopes == np.inf
        penalties = np.where(is_hard, replace_infinity(self.penalties, penalty), self.penalties)
        return [
            self._with_arguments(penalties=penalties, slopes=np.minimum(self.slopes, penalties))
        ]

    def compute_consensus_costs(self, candidates: int | Array) -> tuple[Reals, Reals]:
        """Compute the costs that do not depend on the labels of the scope.

        A factor costs the least of its `ceilings` entry and, for each label of its scope, that
        label's offset plus its slope for each scope entry that has another label.

        Parameters
        ----------
        candidates : int or ndarray of shape (m, c)
            The labels whose offsets are needed. A number c stands for 0 to c - 1 in each row.

        Returns
        -------
        offsets : ndarray, shape (m, c)
            What the fixed members pay if they differ from each candidate.
        ceilings : ndarray, shape (m,)
            The penalty, or less if it is cheaper that the entire scope dissents.
        """
        labels = np.arange(candidates) if isinstance(candidates, int) else candidates
        totals = self.fixed_counts.sum(axis=1)
        dissent = totals[:, None] - self.count_fixed_members(np.arange(len(self))[:, None], labels)
        max_dissent = totals - self.fixed_counts.max(axis=1, initial=0) + self._get_weights().sum(1)
        ceilings = np.minimum(self.penalties, multiply_costs(self.slopes, max_dissent))
        return multiply_costs(self.slopes[:, None], dissent), ceilings

    def encode(self, encoder: Encoder) -> Iterator[Factors]:
        """An auxiliary takes the consensus label, or an extra one that pays the penalty."""
        candidates: Array
        if encoder.space is None:
            label_count = max(int(encoder.n_labels[self.scopes].max()), 2)
            candidates = np.broadcast_to(np.arange(label_count), (len(self), label_count))
        else:
            candidates = self._list_allowed_labels(encoder.space)
        offsets, ceilings = self.compute_consensus_costs(candidates)
        labels, extra = encoder.labels[self.scopes], candidates.shape[1]
        start_costs, consensus = self._evaluate(_ALL_ROWS, labels.astype(np.uint32))
        start = np.where(
            start_costs < ceilings, (candidates == consensus[:, None]).argmax(1), extra
        )
        weights = (self.slopes[:, None] * self._get_weights()).ravel()

        def list_edges(auxiliaries: Array) -> Array:
            return np.column_stack([self.scopes.ravel(), np.repeat(auxiliaries, self.order)])

        if extra > 2 or encoder.space is not None:
            switches = encoder.add_variables(extra + 1, start)
            yield Unary(np.column_stack([offsets, ceilings]), switches)
            if encoder.space is not None:
                function = partial(_charge_dissent, candidates, weights, self.order)
                yield Function(list_edges(switches), function)
                return
            limits.check_limit(extra**2, limits.TABLE_ENTRIES, "table entries")
            yield Pairwise(
                list_edges(switches), np.pad(1 - np.eye(extra), [(0, 0), (0, 1)]), weights
            )
            return
        # Two binary auxiliaries keep a binary model binary and submodular. The first selects the
        # consensus 0 with its label 0, and the second the consensus 1 with its label 1.
        first, second = encoder.add_variables(2, [start != 0, start == 1])
        yield Unary(np.column_stack([offsets[:, 0], np.zeros(len(self))]), first)
        yield Unary(np.column_stack([np.zeros(len(self)), offsets[:, 1]]), second)
        yield Pairwise(list_edges(first), [[0, 0], [1, 0]], weights)
        yield Pairwise(list_edges(second), [[0, 1], [0, 0]], weights)
        yield Pairwise(np.column_stack([first, second]), [[0, 0], [1, 0]], ceilings)

    def _list_allowed_labels(self, space: LabelSpace) -> Indices:
        """Return a row for each clique with the labels that its variables allow, padded with 0."""
        entries, pairs = space.enumerate_pairs(self.scopes)
        keys = _pack_keys(entries // self.order, space.labels[pairs])
        return _unpack_keys(np.unique(keys), len(self))[0]

    def quadratize(self, encoder: Encoder, penalty: float) -> Iterable[Factors]:
        (softened,) = self.soften(penalty)
        return softened.encode(encoder)


class HigherOrderPotts(_CliqueConsensus):
    """Clique f costs ``min(penalties[f], slopes[f] * dissent)``.

    The dissent is the size of the clique minus the count of its commonest label.

    Parameters
    ----------
    cliques : array_like
        One flat clique, an (m, k) array, or a list of m index arrays of any lengths. A variable
        that is listed twice counts twice.
    penalties : float or array_like of shape (m,)
        The largest cost of each clique, which is 0 or more.
    slopes : float or array_like of shape (m,), default inf
        The cost of each dissenting variable, which is 0 or more. With `inf`, any dissent costs the
        full penalty.
    fixed_counts, fixed_labels : array_like, shape (m, c), optional
        Clique f has ``fixed_counts[f, j]`` more members with the label ``fixed_labels[f, j]``, as
        after conditioning. The default of that label is j.
    sizes : array_like, shape (m,), optional
        If given, `cliques` is flat, and holds consecutive cliques of these lengths.

    Attributes
    ----------
    penalties, slopes : ndarray of float64, shape (m,)
        Read-only. In the canonical form, ``0 < slopes <= penalties``.
    fixed_counts, fixed_labels : ndarray, shape (m, c)
        Read-only. By default they have no columns.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape.
    """

    paper = "Kohli, Ladicky and Torr 2009"


class WeightedHigherOrderPotts(_CliqueConsensus):
    """The canonical form of cliques that repeat variables: each has its multiplicity instead."""

    _entry_arguments = ("multiplicities",)

    def __init__(self, *, multiplicities: ArrayLike, **arguments: Array) -> None:
        super().__init__(**arguments)
        self.multiplicities = self._as_entry_values(multiplicities, "multiplicities")


def _pack_keys(rows: Array, labels: Array) -> Array:
    return np.asarray(rows.astype(np.int64) * limits.LABELS + labels)


def _unpack_keys(keys: Array, row_count: int) -> tuple[Indices, Mask]:
    """Return the labels of ascending `keys` by row, padded with 0, and a mask of the labels."""
    rows, labels = np.divmod(keys, limits.LABELS)
    counts = np.bincount(rows, minlength=row_count)
    is_listed = np.arange(counts.max(initial=0)) < counts[:, None]
    padded = np.zeros(is_listed.shape, np.uint32)
    padded[is_listed] = labels
    return padded, is_listed


def _charge_dissent(
    candidates: Array, weights: Reals, order: int, rows: Array, labels: Array
) -> Array:
    """Edge e costs its weight if its member lacks the candidate that the auxiliary selects."""
    selected = candidates[rows // order, labels[:, 1].clip(max=candidates.shape[1] - 1)]
    is_dissent = (labels[:, 1] < candidates.shape[1]) & (labels[:, 0] != selected)
    return np.where(is_dissent, weights[rows], 0)


@kernel
def _evaluate_cliques(
    penalties: Reals,
    slopes: Reals,
    fixed_counts: Reals,
    fixed_labels: Indices,
    weights: Reals,
    rows: Array,
    sizes: Array,
    labels: Indices,
    counts: Reals,
    costs: Reals,
    consensus: Indices,
) -> None:
    """Write the cost and a commonest label of each tuple. `counts` is zero between tuples."""
    end = 0
    for t in range(len(sizes)):
        f, start, end = rows[t] if len(rows) else t, end, end + sizes[t]
        total, largest, commonest = 0.0, 0.0, np.uint32(0)
        for j in range(fixed_counts.shape[1]):
            counts[fixed_labels[f, j]] += fixed_counts[f, j]
            total += fixed_counts[f, j]
            if fixed_counts[f, j] > largest:
                largest, commonest = fixed_counts[f, j], fixed_labels[f, j]
        for j, label in enumerate(labels[start:end]):
            weight = weights[f, j] if weights.size else 1.0
            counts[label] += weight
            total += weight
            if counts[label] > largest:
                largest, commonest = counts[label], label
        for j in range(fixed_counts.shape[1]):
            counts[fixed_labels[f, j]] = 0
        for label in labels[start:end]:
            counts[label] = 0
        consensus[t] = commonest
        costs[t] = min(penalties[f], slopes[f] * (total - largest)) if total > largest else 0.0
