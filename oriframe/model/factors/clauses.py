"""Weighted clauses: factors that have a cost at a single tuple of labels."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...errors import ModelError
from ...numerics import (
    Array,
    Indices,
    Mask,
    Reals,
    as_indices,
    check_entries,
    freeze,
    is_integer_valued,
)
from .arguments import RaggedLike, check_costs, flatten_ragged_rows
from .base import Factors
from .cost_values import ZERO_OR_ONE, CostValues, replace_infinity, scale_negative_entries
from .encoder import Encoder
from .function import Function
from .long_scopes import LINK_ORDER, Chain, expand_numbers, is_clique_too_large, list_counter_steps
from .ragged import RaggedFactors
from .scopes import has_repeated_variables


class Clauses(RaggedFactors):
    """Factor f costs ``weights[f]`` if its variables take exactly the labels ``labels[f]``.

    That tuple is the one that violates the clause. A clause that gives a variable two different
    labels is never violated, and an empty one always is.

    Parameters
    ----------
    scopes : array_like
        One flat scope, an (m, k) array, or a list of m scopes of any lengths.
    labels : int or array_like
        A scalar, k labels that all the scopes share, or labels in the layout of `scopes`.
    weights : float or array_like of shape (m,), default inf
        The costs, of either sign. `inf` makes a hard clause.
    sizes : array_like, shape (m,), optional
        If given, `scopes` and `labels` are flat, and hold consecutive rows of these lengths.

    Attributes
    ----------
    labels : ndarray of uint32, in the shape of `scopes`
        Read-only.
    weights : ndarray of float64, shape (m,)
        Read-only. In the canonical form none is 0, and every variable has two or more labels.

    Raises
    ------
    ModelError
        If an argument is not numeric or has the wrong shape.
    """

    labels: Indices
    weights: Reals
    _labels_argument = "labels"
    _entry_arguments, _factor_arguments = ("labels",), ("weights",)

    def __init__(
        self,
        scopes: RaggedLike,
        labels: RaggedLike,
        weights: ArrayLike = np.inf,
        *,
        sizes: ArrayLike | None = None,
    ) -> None:
        self._set_scopes(scopes, sizes)
        self.labels = self._as_entries(labels, "labels", as_indices)
        self.weights = self._as_row_values(weights, "weights")

    @classmethod
    def from_literals(
        cls, literals: RaggedLike, weights: ArrayLike = np.inf, *, sizes: ArrayLike | None = None
    ) -> Self:
        """Create disjunctions over binary variables, from signed literals as in DIMACS.

        Parameters
        ----------
        literals : array_like
            In the layout of `scopes`. The literal ``v + 1`` is true if variable v has label 1, and
            ``-(v + 1)`` if it has label 0.
        weights : float or array_like of shape (m,), default inf
            The cost of each clause if none of its literals is true.
        sizes : array_like, shape (m,), optional
            If given, `literals` is flat, and holds consecutive clauses of these lengths.

        Returns
        -------
        Clauses

        Raises
        ------
        ModelError
            If a literal is 0 or is not an integer.
        """
        if sizes is None:
            literals, sizes = flatten_ragged_rows(literals, "literals")
        signed = as_indices(literals, "literals").astype(np.int64)  # type: ignore[arg-type]
        check_entries(signed, signed == 0, "literals", "a signed variable number, counted from 1")
        return cls(abs(signed) - 1, signed < 0, weights, sizes=sizes)

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))
        check_costs(self.weights, "weights")
        if (is_invalid := (self.labels < 0) | (self.labels >= n_labels[self.scopes])).any():
            (row, variable), label = self._locate_entry(is_invalid), self.labels[is_invalid][0]
            raise ModelError(
                f"row {row} has the label {label} for variable {variable}, whose labels are 0 to "
                f"{n_labels[variable] - 1}"
            )

    def _compute_costs(self, rows: Array | slice, labels: Array) -> Reals:
        return np.where((labels == self.labels[rows]).all(axis=1), self.weights[rows], 0)

    def list_costs(self, n_labels: Array) -> CostValues:
        return CostValues(ZERO_OR_ONE, self.weights)

    def is_integral(self) -> bool:
        return is_integer_valued(self.weights)

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        if not self.weights.all():
            return [self.select(np.flatnonzero(self.weights))]
        if has_repeated_variables(self.scopes):
            order = self.scopes.argsort(axis=1)
            scopes, labels = (np.take_along_axis(a, order, 1) for a in (self.scopes, self.labels))
            is_first = np.diff(scopes, prepend=-1) != 0
            is_contradictory = (~is_first[:, 1:] & (np.diff(labels) != 0)).any(axis=1)
            weights = np.where(is_contradictory, 0, self.weights)
            return Clauses(scopes, labels, weights)._retain_entries(is_first)
        has_choice = n_labels[self.scopes] > 1
        return None if has_choice.all() else self._retain_entries(has_choice)

    def _fix_entries(self, is_fixed: Mask, labels: Indices, scopes: Indices) -> Iterable[Factors]:
        rows = np.flatnonzero((~is_fixed | (labels == self.labels)).all(axis=1))
        return self.select(rows, scopes[rows])._retain_entries(~is_fixed[rows])

    def scale_negative_costs(self, factor: float) -> Iterable[Factors]:
        return [self._with_arguments(weights=scale_negative_entries(self.weights, factor))]

    def soften(self, penalty: float) -> list[Self]:
        return [self._with_arguments(weights=replace_infinity(self.weights, penalty))]

    def encode(self, encoder: Encoder) -> Iterable[Factors] | None:
        """The size of the encoding is linear in the number of literals."""
        if self.order < 3 and (encoder.n_labels[self.scopes] <= LINK_ORDER).any(axis=1).all():
            return None
        rewards, penalties = self._partition_by_sign()
        encode = _build_chain if self.order > LINK_ORDER else _build_selector
        return [*_build_star(rewards, encoder), *encode(penalties, encoder)]

    def quadratize(self, encoder: Encoder, penalty: float) -> Iterable[Factors] | None:
        if self.order < 3:
            return None
        rewards, penalties = self.soften(penalty)[0]._partition_by_sign()
        if is_clique_too_large(penalties.scopes):
            return [*_build_star(rewards, encoder), *_build_chain(penalties, encoder)]
        return [*_build_star(rewards, encoder), *penalties.build_count_gadgets(encoder, 2)]

    def build_count_gadgets(self, encoder: Encoder, second_root: int) -> Iterator[Factors]:
        """Yield pairwise factors with ceil(log2 k) - 1 auxiliaries for each positive clause.

        With t true literals and an auxiliary integer y, let z = t - 2y. The factors sum to the
        weight times (z - 1)(z - r) / r (Boros, Crama and Rodriguez-Heck 2020).

        Parameters
        ----------
        encoder : Encoder
            The source of auxiliary variables.
        second_root : {1, 2}
            The value of r. The minimum over y is the weight if t = 0 for r = 2, which is the
            clause, or if t is even for r = 1, which is a parity. Otherwise it is 0.
        """
        steps = np.array(list_counter_steps(self.order))
        true_counts = (encoder.labels[self.scopes] != self.labels).sum(axis=1)
        counters = (true_counts - 1).clip(0) // 2
        _, start_labels = expand_numbers(steps.sum(keepdims=True), counters, len(steps))
        bits = encoder.add_variables(2, start_labels)
        scopes = np.hstack([self.scopes, bits])
        labels = np.hstack([self.labels, np.zeros_like(bits)])
        slopes = np.append(np.ones(self.order), -2.0 * steps)
        pairs = np.column_stack(np.triu_indices(len(slopes), 1))
        yield Clauses(scopes[:, :0], 0, self.weights)
        for columns, coefficients in (
            (np.arange(len(slopes))[:, None], slopes * (slopes - 1 - second_root)),
            (pairs, 2 * slopes[pairs].prod(axis=1)),
        ):
            terms = (array[:, columns].reshape(-1, columns.shape[1]) for array in (scopes, labels))
            weights = np.outer(self.weights, coefficients / second_root).ravel()
            yield _build_mismatch_costs(next(terms), next(terms), weights, encoder)

    def _partition_by_sign(self) -> list[Self]:
        """Return the clauses with negative weights, and those with positive ones."""
        return [self.select(np.flatnonzero(sign * self.weights > 0)) for sign in (-1, 1)]


def _build_star(clauses: Clauses, encoder: Encoder) -> Iterator[Factors]:
    """An auxiliary collects the negative weight, and repays it for each variable that differs."""
    scopes, labels, weights = clauses.scopes, clauses.labels, clauses.weights
    centres = encoder.add_variables(2, (encoder.labels[scopes] == labels).all(axis=1))
    yield Clauses(centres[:, None], 1, weights)
    edges = np.column_stack([scopes.ravel(), centres.repeat(clauses.order)])
    edge_labels = np.column_stack([labels.ravel(), np.zeros(len(edges), np.uint32)])
    yield _build_mismatch_costs(edges, edge_labels, -weights.repeat(clauses.order), encoder)


def _build_selector(clauses: Clauses, encoder: Encoder) -> Iterator[Factors]:
    """An auxiliary selects a literal, and pays the positive weight if that one is false."""
    scopes, labels, order = clauses.scopes, clauses.labels, clauses.order
    selectors = encoder.add_variables(order, (encoder.labels[scopes] != labels).argmax(axis=1))
    yield Clauses(
        np.column_stack([scopes.ravel(), selectors.repeat(order)]),
        np.column_stack([labels.ravel(), np.tile(np.arange(order), len(clauses))]),
        clauses.weights.repeat(order),
    )


def _build_chain(clauses: Clauses, encoder: Encoder) -> Iterator[Factors]:
    """Divide clauses of positive weight. An auxiliary is 1 if all earlier literals are false."""
    scopes, labels, chain = clauses.scopes, clauses.labels, Chain(clauses.order)
    is_false = np.logical_and.accumulate(encoder.labels[scopes] == labels, axis=1)
    auxiliaries = encoder.add_variables(2, is_false[:, chain.cuts - 1])
    link_scopes, last_scopes = chain.divide(scopes, auxiliaries.repeat(2, axis=1))
    # Each auxiliary ends a link with label 0, and starts the next with label 1.
    link_labels, last_labels = chain.divide(labels, np.tile([0, 1], len(chain.cuts)))
    yield Clauses(link_scopes, link_labels, clauses.weights.repeat(len(chain.cuts)))
    yield Clauses(last_scopes, last_labels, clauses.weights)


def _build_mismatch_costs(
    scopes: Indices, labels: Indices, weights: Reals, encoder: Encoder
) -> Factors:
    """Return factors that cost `weights` if each variable differs from its entry of `labels`."""
    if (encoder.n_labels[scopes] == 2).all():
        return Clauses(scopes, 1 - labels, weights)
    return Function(scopes, partial(_get_mismatch_costs, labels, freeze(weights)))


def _get_mismatch_costs(avoided: Indices, weights: Reals, rows: Array, labels: Array) -> Reals:
    return np.where((labels != avoided[rows]).all(axis=1), weights[rows], 0)
