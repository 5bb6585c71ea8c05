"""The higher-order terms of a polynomial, and their replacement by a choice of gadgets."""

# As strings, the names that only the type checker imports do not break `inspect.signature`.
from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import limits
from ..components import Reduced
from ..jit import kernel
from ..model import Model, Monomials
from ..numerics import Array, Indices, Mask, Reals, freeze, get_extremes, group_rows, summation
from ..runtime import Run
from .gadget_table import GadgetEntries, GadgetTable, build_gadget_table
from .polynomial import Polynomial

if TYPE_CHECKING:
    from .termwise import TermwiseReduction


class TermGroup(NamedTuple):
    """The terms of one degree.

    Attributes
    ----------
    table : GadgetTable
        Their candidate gadgets.
    scopes : ndarray of uint32, shape (m, degree)
        Their variables, in ascending order.
    magnitudes : ndarray of float64, shape (m,)
        The absolute values of their coefficients. A term of magnitude 0 is dropped.
    is_positive : ndarray of uint8, shape (m,)
        An index into `table.first` and `table.count`: 1 selects the gadgets for positive terms.
    edge_indices : ndarray of uint32, shape (m, len(table.pairs))
        For each term and each of `table.pairs`, the row in `Terms.edges`.
    variables : ndarray of uint32, shape (m, degree + len(table.products))
        `scopes`, then each term's candidate shared auxiliaries, numbered as in `Terms.products`.
    """

    table: GadgetTable
    scopes: Indices
    magnitudes: Reals
    is_positive: Array
    edge_indices: Indices
    variables: Indices


class Terms(NamedTuple):
    """A polynomial's terms of degree 3 or more, with the candidate gadgets of each.

    Attributes
    ----------
    polynomial : Polynomial
        The entire polynomial.
    groups : list of TermGroup
        The terms, by increasing degree.
    edges : ndarray of uint32, shape (edge_count, 2)
        The pairs of original or shared variables that the polynomial or any candidate gadget joins.
    edge_coefficients : ndarray of float64, shape (edge_count,)
        The polynomial's coefficient of each edge, before any gadget is added.
    products : list of ndarray of uint32
        The scopes of the candidate shared auxiliaries, by increasing degree. These auxiliaries are
        numbered consecutively after the original variables.
    """

    polynomial: Polynomial
    groups: list[TermGroup]
    edges: Indices
    edge_coefficients: Reals
    products: list[Indices]

    @property
    def shared_variable_count(self) -> int:
        """The number of original variables and candidate shared auxiliaries."""
        return self.polynomial.n_variables + sum(map(len, self.products))

    @classmethod
    def from_model(cls, model: Model, candidates: tuple[TermwiseReduction, ...], run: Run) -> Terms:
        """Expand a model into terms, and collect their gadgets.

        Parameters
        ----------
        model : Model
            A binary model with finite costs.
        candidates : tuple of TermwiseReduction
            The sources of the gadgets.
        run : Run
            Provides the time limit, and caches what depends only on the scopes.

        Returns
        -------
        Terms

        Raises
        ------
        LimitError
            If the polynomial could exceed `limits.POLYNOMIAL_TERMS`, before or after reduction.
        """
        polynomial = Polynomial.from_model(model, run)
        run.require_time()
        # Zero terms keep the scopes equal between moves, so that the cached structure is reused.
        # That is faster until they are the majority.
        if any(
            degree > 2 and 2 * np.count_nonzero(batch.coefficients) < len(batch)
            for degree, batch in polynomial.terms.items()
        ):
            polynomial = polynomial.without_zeros()
        tables = [
            (batch, build_gadget_table(candidates, degree, _find_signs(batch), run.registry))
            for degree, batch in polynomial.terms.items()
            if degree > 2
        ]
        limits.check_limit(
            sum(len(batch) * np.diff(table.entries.start).max().item() for batch, table in tables),
            limits.POLYNOMIAL_TERMS,
            "term count of the reduced polynomial",
        )
        pairs = polynomial.get_quadratic_terms()
        products, variables = _index_products(tables, polynomial.n_variables)
        structure = [a for v, (_, t) in zip(variables, tables, strict=True) for a in (v, t.pairs)]
        edges, edge_indices = run.once(_index_edges, pairs.scopes, *structure)
        run.require_time()
        edge_coefficients = np.zeros(len(edges))
        edge_coefficients[: len(pairs)] = pairs.coefficients
        groups = []
        for (batch, table), indices, extended in zip(tables, edge_indices, variables, strict=True):
            magnitudes = np.abs(batch.coefficients, dtype=np.float64)
            is_positive = ((batch.coefficients > 0) | (table.count[0] == 0)).view(np.uint8)
            groups.append(
                TermGroup(table, batch.scopes, magnitudes, is_positive, indices, extended)
            )
        return cls(polynomial, groups, edges, edge_coefficients, products)

    def apply_gadgets(self, choices: Sequence[Array]) -> Reduced:
        """Replace each term by the chosen gadget.

        Parameters
        ----------
        choices : sequence of ndarray
            Term t of group k takes `groups[k].table.gadgets[choices[k][t]]`, which must have its
            sign. The indices are not checked.

        Returns
        -------
        Reduced
            The pairwise model.
        """
        original_count, variable_count = self.polynomial.n_variables, self.shared_variable_count
        shared_count = edge_count = len(self.edges)
        starts = []
        for group, choice in zip(self.groups, choices, strict=True):
            starts.append((variable_count, edge_count))
            uses = np.bincount(choice[group.magnitudes > 0], minlength=len(group.table.gadgets))
            variable_count += int(uses @ group.table.entries.auxiliary_count)
            edge_count += int(uses @ group.table.entries.private_edge_count)

        edge_offset, error = 1 + variable_count, self.polynomial.slack
        sums = summation.create_accumulators(edge_offset + edge_count)
        sums[0, 0] = self.polynomial.constant
        sums[1 : 1 + original_count, 0] = self.polynomial.linear
        sums[edge_offset : edge_offset + shared_count, 0] = self.edge_coefficients
        edges = np.empty((edge_count, 2), np.uint32)
        edges[:shared_count] = self.edges
        for group, choice, start in zip(self.groups, choices, starts, strict=True):
            error += _add_gadgets(
                _Quadratic(sums, edge_offset, edges),
                group.table.entries,
                group.variables,
                group.magnitudes,
                group.edge_indices,
                choice.astype(np.int64, copy=False),
                *start,
            )
        values, slack = summation.round_accumulators(sums, error)
        weights = values[edge_offset:]
        nonzero_count = _compact_nonzero_edges(edges, weights)
        edges, linear, append_shared = edges[:nonzero_count], values[1:edge_offset], None
        if self.products:
            is_used = self._find_used_variables(choices, variable_count)
            edges, linear = (is_used.cumsum() - 1).astype(np.uint32)[edges], linear[is_used]
            is_selected = is_used[: self.shared_variable_count]
            append_shared = functools.partial(_append_products, self.products, is_selected)
        pairs = Monomials(freeze(edges), freeze(weights[:nonzero_count]))
        quadratic = Polynomial(float(values[0]), freeze(linear), {2: pairs})
        return Reduced(quadratic.to_model(), original_count, slack, append_shared)

    def _find_used_variables(self, choices: Sequence[Array], variable_count: int) -> Mask:
        """Mark every variable but the shared auxiliaries that no chosen gadget has."""
        is_used = np.ones(variable_count, bool)
        is_used[self.polynomial.n_variables : self.shared_variable_count] = False
        for group, choice in zip(self.groups, choices, strict=True):
            uses = group.table.uses_product[choice] & (group.magnitudes > 0)[:, None]
            is_used[group.variables[:, group.scopes.shape[1] :][uses]] = True
        return is_used


def _index_products(
    tables: Sequence[tuple[Monomials, GadgetTable]], variable_count: int
) -> tuple[list[Indices], list[Indices]]:
    """Return `Terms.products`, and the `variables` of each group.

    The products are sorted as those of a table are, so each row of `variables` ascends.
    """
    products, columns = [], [[batch.scopes] for batch, _ in tables]
    for degree in sorted({len(product) for _, table in tables for product in table.products}):
        parts = [
            batch.scopes[:, [i for p in table.products if len(p) == degree for i in p]]
            for batch, table in tables
        ]
        rows = np.concatenate([part.reshape(-1, degree) for part in parts])
        distinct, indices = np.unique(rows, axis=0, return_inverse=True)
        ends = np.cumsum([part.size // degree for part in parts])
        for group, part in zip(columns, np.split(indices + variable_count, ends[:-1]), strict=True):
            group.append(part.reshape(len(group[0]), -1).astype(np.uint32))
        products.append(distinct)
        variable_count += len(distinct)
    return products, [freeze(np.hstack(group)) if products else group[0] for group in columns]


def _append_products(products: list[Indices], is_selected: Mask, labels: Array) -> Array:
    return np.concatenate([labels, *(labels[scopes].all(axis=1) for scopes in products)])[
        is_selected
    ]


def _find_signs(batch: Monomials) -> tuple[int, ...]:
    minimum, maximum = get_extremes(batch.coefficients)
    return (-1,) * bool(minimum < 0) + (1,) * bool(maximum > 0)


def _index_edges(original: Indices, *scopes_and_pairs: Array) -> tuple[Indices, list[Indices]]:
    """Return the distinct edges, `original` first, and the `edge_indices` of each group."""
    groups = list(zip(scopes_and_pairs[::2], scopes_and_pairs[1::2], strict=True))
    parts = [original, *(scopes.take(pairs, axis=1).reshape(-1, 2) for scopes, pairs in groups)]
    edges, rows = group_rows(np.concatenate(parts))
    group_parts = np.split(rows, np.cumsum([len(part) for part in parts]))[1:-1]
    return edges, [
        part.reshape(len(scopes), len(pairs))
        for part, (scopes, pairs) in zip(group_parts, groups, strict=True)
    ]


class _Quadratic(NamedTuple):
    #: The accumulators of the constant, of each variable, and from `edge_offset` on of each edge.
    sums: Reals
    edge_offset: int
    edges: Indices


@kernel
def _add_gadgets(
    output: _Quadratic,
    entries: GadgetEntries,
    scopes: Indices,
    magnitudes: Reals,
    edge_indices: Indices,
    choice: Array,
    next_auxiliary: int,
    next_edge: int,
) -> float:
    """Add each term's gadget to `output`, and return the rounding error."""
    error, degree = 0.0, scopes.shape[1]
    for t in range(len(scopes)):
        magnitude, gadget = magnitudes[t], choice[t]
        if magnitude == 0:
            continue
        constant = entries.constant[gadget]
        if constant:
            error += summation.accumulate_product(output.sums, 0, magnitude, constant)
        for e in range(entries.start[gadget], entries.start[gadget + 1]):
            i, j = entries.slots[e, 0], entries.slots[e, 1]
            variable = scopes[t, i] if i < degree else next_auxiliary + i - degree
            if i == j:
                index = 1 + variable
            elif j < degree:
                index = output.edge_offset + edge_indices[t, entries.pair_index[e]]
            else:
                output.edges[next_edge, 0] = variable
                output.edges[next_edge, 1] = next_auxiliary + j - degree
                index = output.edge_offset + next_edge
                next_edge += 1
            error += summation.accumulate_product(output.sums, index, magnitude, entries.weights[e])
        next_auxiliary += entries.auxiliary_count[gadget]
    return error


@kernel
def _compact_nonzero_edges(edges: Indices, weights: Reals) -> int:
    """Move the edges with nonzero weights to the front, and return their count."""
    count = 0
    for e in range(len(weights)):
        edges[count, 0], edges[count, 1], weights[count] = edges[e, 0], edges[e, 1], weights[e]
        count += 1 if weights[e] else 0
    return count
