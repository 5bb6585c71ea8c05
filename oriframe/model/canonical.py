"""The canonical form of an energy, which spares solvers the special cases of user input."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .. import limits
from ..numerics import Array, Indices, Reals, freeze, get_extremes
from .batches import merge_batches
from .factors import BASIC_TYPES, Factors, Monomials, Pairwise, Potts, SparseUnary, Table, Unary
from .factors.base import NO_LABELS
from .label_space import LabelSpace
from .unary_sum import sum_unaries

#: A batch of order 2 or more in the canonical form of a model that has only the basic types.
Interaction = Potts | Pairwise | Table | Monomials


class Canonical:
    """An energy as a constant, one batch of unary costs, and few batches of higher order.

    It unpacks as ``constant, unary, interactions``.

    Parameters
    ----------
    constant : float
        The sum of the factors of order 0.
    unary : ndarray of shape (n, max_labels), Unary or SparseUnary
        The summed unary costs of all the variables, in order.
    interactions : tuple of Factors
        The factors of order 2 or more.
    max_labels : int, optional
        The largest label count. It is needed only with a `SparseUnary`.

    Attributes
    ----------
    constant : float
        The constant.
    unary_factors : Unary or SparseUnary
        A `SparseUnary` if the allowed labels are a small part of variables times labels.
    interactions : tuple of Factors
        No scope repeats a variable, but factors may share a scope. The weights of `Potts` and
        `Pairwise` are finite, and positive if their table contains `inf`. A `Table` of order 2 is
        never shared, and `Monomials` have degree 3 or more. Tables that are multiples of one table
        are `Pairwise`, or `Potts` if that table is a Potts table.
    """

    def __init__(
        self,
        constant: float,
        unary: Reals | Unary | SparseUnary,
        interactions: tuple[Any, ...],
        max_labels: int = 0,
    ) -> None:
        self.constant, self.interactions, self._max_labels = constant, interactions, max_labels
        self.unary_factors = unary if isinstance(unary, Factors) else Unary(unary)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.constant, self.unary, self.interactions))

    def with_constant(self, constant: float) -> Canonical:
        """Return this form with another constant."""
        return Canonical(constant, self.unary_factors, self.interactions, self._max_labels)

    def with_interactions(self, interactions: Iterable[Factors]) -> Canonical:
        """Return this form with other `interactions`, which must be canonical."""
        return Canonical(self.constant, self.unary_factors, tuple(interactions), self._max_labels)

    @property
    def is_sparse(self) -> bool:
        """Whether `label_space` is much smaller than `unary`."""
        return isinstance(self.unary_factors, SparseUnary)

    @property
    def unary(self) -> Reals:
        """The (n, max_labels) unary costs, padded with `inf`; float32 or float64.

        A sparse model allocates the array on first use.
        """
        return self.unary_factors.costs if isinstance(self.unary_factors, Unary) else self._dense

    @functools.cached_property
    def _dense(self) -> Reals:
        entry_count = len(self.unary_factors) * self._max_labels
        limits.check_limit(entry_count, limits.UNARY_ENTRIES, "variables times labels")
        return self.label_space.to_dense(self._max_labels)

    @functools.cached_property
    def label_space(self) -> LabelSpace:
        """The allowed labels of each variable, with their unary costs."""
        if isinstance(self.unary_factors, SparseUnary):
            return self.unary_factors.space
        return LabelSpace.from_dense(self.unary)

    @functools.cached_property
    def factor_types(self) -> frozenset[type[Factors]]:
        """The types of the batches, apart from the five that every component takes."""
        batches = self.unary_factors, *self.interactions
        return frozenset(type(batch) for batch in batches if not isinstance(batch, BASIC_TYPES))

    def select_variables(
        self, variables: Array, n_labels: Array, constant: float, interactions: tuple[Any, ...]
    ) -> Canonical:
        """Return a form with the unary costs of `variables`, whose label counts are `n_labels`."""
        max_labels = int(n_labels.max(initial=1))
        unary: Reals | Unary | SparseUnary
        if self.is_sparse:
            unary = sum_unaries(
                [SparseUnary.from_space(self.label_space.select(variables))], n_labels
            )
        else:
            unary = freeze(self.unary[:, :max_labels].take(variables, axis=0))
        return Canonical(constant, unary, interactions, max_labels)

    def find_cheapest_labels(self) -> Indices:
        """Return the first label of least unary cost of each variable, as a frozen array."""
        if self.is_sparse:
            return freeze(self.label_space.find_cheapest_labels())
        return freeze(np.asarray(self.unary.argmin(axis=1), np.uint32))


def canonicalize_factors(
    n_labels: Array, batches: Iterable[Factors], constant: float = 0.0
) -> Canonical:
    """Compute the canonical form of a sum of factors.

    Parameters
    ----------
    n_labels : ndarray, shape (n,)
        The label count of each variable.
    batches : iterable of Factors
        Valid factors with rectangular scopes. The rows of a `Unary` may have surplus columns.
    constant : float, default 0
        A further term of the sum.

    Returns
    -------
    Canonical
    """
    constants, unaries, interactions = [constant], [], []
    for merged in merge_batches(batches):
        for batch in _iter_simplified(merged, n_labels):
            if batch.order == 1:
                unaries.append(batch)
            elif batch.order:
                interactions.append(batch)
            else:
                constants.append(float(batch.compute_costs(NO_LABELS).sum()))
    unary, max_labels = sum_unaries(unaries, n_labels), int(max(get_extremes(n_labels)[1], 1))
    return Canonical(math.fsum(constants), unary, tuple(merge_batches(interactions)), max_labels)


def list_derived_unaries(n_labels: Array, batches: Iterable[Factors]) -> list[Factors]:
    """Return the factors of order 1 that the canonical form derives from higher orders."""
    parts = (part for b in batches if b.order > 1 for part in _iter_simplified(b, n_labels))
    return [part for part in parts if part.order == 1]


def _iter_simplified(batch: Factors, n_labels: Array) -> Iterator[Factors]:
    """Apply the rewrite rules of each type recursively."""
    if not len(batch):
        return
    if (replacements := batch.simplify(n_labels)) is None:
        yield batch
    for replacement in replacements or ():
        yield from _iter_simplified(replacement, n_labels)
