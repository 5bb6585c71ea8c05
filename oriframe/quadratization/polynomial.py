"""The unique multilinear polynomial of a binary energy (Boros and Hammer 2002).

A table becomes coefficients by the Moebius transform: along each axis in turn, the entry for
label 1 is replaced by its difference from the entry for label 0.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Self

import attrs
import numpy as np

from .. import limits
from ..errors import UnsupportedModelError
from ..jit import kernel
from ..model import (
    Canonical,
    Interaction,
    Model,
    Monomials,
    Pairwise,
    Table,
    lower_model,
    require_no_upper_bound,
)
from ..numerics import Array, Indices, Reals, freeze, group_rows, summation
from ..runtime import Run

#: The table of `x * y`.
_PRODUCT_TABLE = freeze(np.array([[0.0, 0.0], [0.0, 1.0]]))
#: The labels of the first and of the second variable at each entry of a 2 x 2 table.
_PAIR_LABELS = tuple(np.indices((2, 2)).reshape(2, 4))
#: The quadratic terms of a polynomial that has none.
_EMPTY_PAIRS = Monomials(np.empty((0, 2), np.uint32), 0.0)


@attrs.frozen(eq=False)
class Polynomial:
    """`constant + linear @ x`, plus products of two or more variables, over x in {0, 1}.

    Attributes
    ----------
    constant : float
        The value at x = 0.
    linear : ndarray, shape (n,)
        The coefficient of each variable.
    terms : mapping of int to Monomials
        The products by increasing degree, from 2. Each scope is ascending and occurs once.
        A coefficient may be 0.
    slack : float
        A bound on the error that rounding of the coefficients causes in any energy.
    """

    constant: float
    linear: Reals
    terms: Mapping[int, Monomials]
    slack: float = 0.0

    @classmethod
    def from_model(cls, model: Model, run: Run | None = None) -> Self:
        """Expand a model. A table of order k takes O(k * 2**k) time.

        Parameters
        ----------
        model : Model
            A binary model with finite costs and no upper bound.
        run : Run, optional
            Caches the monomials' scopes for later models with the same factor scopes.

        Returns
        -------
        Polynomial

        Raises
        ------
        UnsupportedModelError
            If `model` does not meet the conditions above.
        LimitError
            If the expansion would exceed `limits.POLYNOMIAL_TERMS`.
        """
        is_binary = (model.n_labels == 2).all()
        if is_binary and model.canonical.factor_types:
            model = lower_model(model, keep_numbering=True).model
        if not is_binary or model.traits.hard_constraints:
            raise UnsupportedModelError(
                "a polynomial needs two labels for every variable and finite costs; "
                "oriframe.quadratize accepts any model"
            )
        require_no_upper_bound(model, "a polynomial")
        return cls._sum_factors(model.canonical, 0.0, run or Run())

    @classmethod
    def from_monomials(cls, n: int, batches: Iterable[Monomials], slack: float = 0.0) -> Self:
        """Sum monomials, merging those with the same variables.

        Parameters
        ----------
        n : int
            The number of variables.
        batches : iterable of Monomials
            Finite monomials of any degree, with no variable repeated in a scope.
        slack : float
            The rounding error that they already have.

        Returns
        -------
        Polynomial
        """
        factors = Canonical(0.0, np.zeros((n, 2)), tuple(batch for batch in batches if len(batch)))
        return cls._sum_factors(factors, slack, Run())

    @classmethod
    def _sum_factors(cls, factors: Canonical, error: float, run: Run) -> Self:
        constant, unary, batches = factors
        parameters = np.array([len(unary), *(isinstance(batch, Monomials) for batch in batches)])
        layout = run.once(_build_layout, parameters, *(batch.scopes for batch in batches))

        sums = summation.create_accumulators(layout.size)
        sums[0, 0] = constant
        for indices, costs in zip(layout.indices, [unary, *map(_get_tables, batches)], strict=True):
            tables = np.ascontiguousarray(costs, np.float64).reshape(-1, indices.shape[1])
            error += _add_tables(sums, indices, freeze(tables), np.empty(indices.shape[1]))
        values, slack = summation.round_accumulators(sums, error)

        terms, start = {}, 1 + len(unary)
        for scopes in layout.scopes:
            terms[scopes.shape[1]] = Monomials(scopes, freeze(values[start : start + len(scopes)]))
            start += len(scopes)
        return cls(float(values[0]), freeze(values[1 : 1 + len(unary)]), terms, slack)

    @property
    def n_variables(self) -> int:
        """The number of variables."""
        return len(self.linear)

    def monomials(self) -> list[Monomials]:
        """Return all terms, in one batch per degree, from the constant up."""
        constant = Monomials(np.empty((1, 0)), self.constant)
        linear = Monomials(np.arange(self.n_variables).reshape(-1, 1), self.linear)
        return [constant, linear, *self.terms.values()]

    def get_quadratic_terms(self) -> Monomials:
        """Return the terms of degree 2, as an empty batch if there are none."""
        return self.terms.get(2, _EMPTY_PAIRS)

    def plus(self, batches: Iterable[Monomials], n_new: int = 0) -> Self:
        """Return the sum of this polynomial and more monomials, without zero terms.

        Parameters
        ----------
        batches : iterable of Monomials
            As for `from_monomials`.
        n_new : int
            The number of variables to append, which `batches` may use.

        Returns
        -------
        Polynomial
        """
        n = self.n_variables + n_new
        return self.from_monomials(n, [*self.monomials(), *batches], self.slack).without_zeros()

    def without_zeros(self) -> Self:
        """Return the same polynomial with no zero coefficient in `terms`."""
        terms = {}
        for degree, batch in self.terms.items():
            if len(rows := np.flatnonzero(batch.coefficients)) < len(batch):
                scopes = freeze(batch.scopes.take(rows, axis=0))
                batch = Monomials(scopes, freeze(batch.coefficients[rows]))
            if len(batch):
                terms[degree] = batch
        return attrs.evolve(self, terms=terms)

    def to_model(self) -> Model:
        """Return a model with the same energy."""
        unary = np.zeros((self.n_variables, 2))
        unary[:, 1] = self.linear
        batches = tuple(
            Pairwise(batch.scopes, _PRODUCT_TABLE, batch.coefficients) if degree == 2 else batch
            for degree, batch in self.terms.items()
            if len(batch)
        )
        canonical = Canonical(self.constant, freeze(unary), batches)
        return Model.from_canonical(np.full(self.n_variables, 2), canonical)


def substitute_variables(batch: Monomials, scale: float, shift: float) -> Iterator[Monomials]:
    """Expand monomials after replacing each variable v by `scale * v + shift`.

    Parameters
    ----------
    batch : Monomials
        Each gives 2**order terms.
    scale, shift : float
        (2, -1) converts from spins to 0/1, and (0.5, 0.5) to spins. Both are exact.

    Yields
    ------
    Monomials
        The terms of each degree, not merged.
    """
    for degree in range(batch.order + 1):
        subsets = np.array([*itertools.combinations(range(batch.order), degree)], int)
        scopes = batch.scopes[:, subsets].reshape(len(batch) * len(subsets), degree)
        factor = np.float64(scale**degree * shift ** (batch.order - degree))
        yield Monomials(scopes, (factor * batch.coefficients).repeat(len(subsets)))


class _Layout(NamedTuple):
    """Indices into one vector of coefficients: the constant, the linear ones, then each degree."""

    size: int
    #: The distinct scopes of each degree from 2.
    scopes: list[Indices]
    #: For the unaries and then each batch, the index of each Moebius coefficient of each factor.
    indices: list[Indices]


def _build_layout(parameters: Array, *batches: Indices) -> _Layout:
    """`parameters` is the variable count, then for each batch of scopes whether it is monomials."""
    variable_count, *monomial_flags = parameters.tolist()
    shapes = [
        (len(scopes), 1 if is_monomial else 2 ** scopes.shape[1])
        for is_monomial, scopes in zip(monomial_flags, batches, strict=True)
    ]
    term_count = sum(factor_count * width for factor_count, width in shapes)
    limits.check_limit(term_count, limits.POLYNOMIAL_TERMS, "term count of the polynomial")

    batch_indices: list[Indices] = [np.zeros(shape, np.uint32) for shape in shapes]
    unary_indices = np.zeros((variable_count, 2), np.uint32)
    unary_indices[:, 1] = np.arange(1, variable_count + 1)
    # For each degree: a batch's indices, its columns of that degree, and their monomials' scopes.
    parts_by_degree: dict[int, list[tuple[Indices, Array, Array]]] = defaultdict(list)
    for scopes, indices in zip(batches, batch_indices, strict=True):
        order, width = scopes.shape[1], indices.shape[1]
        if width > 1:
            # The bits of a column index select the variables of its monomial.
            bits, degrees = 2 ** np.arange(order)[::-1], np.bitwise_count(np.arange(width))
            indices[:, bits] = scopes + 1
            for degree in range(2, order + 1):
                columns = np.flatnonzero(degrees == degree)
                subsets = scopes.take(np.nonzero(columns[:, None] & bits)[1], axis=1)
                parts_by_degree[degree].append((indices, columns, subsets.reshape(-1, degree)))
        elif order == 1:
            indices[:] = scopes + 1
        elif order > 1:
            parts_by_degree[order].append((indices, np.array([0]), scopes))

    distinct_scopes, size = [], 1 + variable_count
    for _, parts in sorted(parts_by_degree.items()):
        rows = np.concatenate([part for _, _, part in parts])
        _sort_each_row(rows)
        distinct, term = group_rows(rows)
        start = 0
        for indices, columns, part in parts:
            indices[:, columns] = term[start : start + len(part)].reshape(len(indices), -1) + size
            start += len(part)
        distinct_scopes.append(distinct)
        size += len(distinct)
    return _Layout(size, distinct_scopes, [unary_indices, *batch_indices])


def _get_tables(batch: Interaction) -> Reals:
    """Return one table per factor, or a shared one. A monomial is a table of one entry."""
    if isinstance(batch, Monomials | Table):
        return (batch.costs if isinstance(batch, Table) else batch.coefficients).view()
    return batch.gather_costs(np.arange(len(batch))[:, None], _PAIR_LABELS)


@kernel
def _sort_each_row(rows: Indices) -> None:
    """Insertion sort, which is several times faster than `np.sort` on rows this short."""
    for i in range(len(rows)):
        for end in range(1, rows.shape[1]):
            k = end
            while k and rows[i, k - 1] > rows[i, k]:
                rows[i, k - 1], rows[i, k] = rows[i, k], rows[i, k - 1]
                k -= 1


@kernel
def _add_tables(sums: Reals, indices: Indices, tables: Reals, scratch: Reals) -> float:
    """Add the Moebius coefficients of each table to `sums`, and return the rounding error."""
    error = 0.0
    for f in range(len(indices)):
        for k in range(len(scratch)):
            scratch[k] = tables[min(f, len(tables) - 1), k]
        error += _apply_moebius_transform(scratch)
        for k in range(len(scratch)):
            error += summation.accumulate_value(sums, indices[f, k], scratch[k])
    return error


@kernel
def _apply_moebius_transform(entries: Reals) -> float:
    """Transform a table in place, and return a bound on the error of any energy."""
    # After each step an entry multiplies a function into {0, 1}, so the errors simply add up.
    error, bit = 0.0, 1
    while bit < len(entries):
        for k in range(len(entries)):
            if k & bit:
                entries[k], residual = summation.two_sum(entries[k], -entries[k ^ bit])
                error += abs(residual)
        bit *= 2
    return error
