"""An energy as a sum over several bases, and the changes of basis that save auxiliaries.

A product of d spins is one term over spins and 2**d terms over 0/1 variables, and a product of
0/1 variables is the reverse. Up to degree 3 both bases have the same terms of the top degree.
"""

from collections.abc import Iterable, Sequence
from typing import Self

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    SUM_ERROR,
    Canonical,
    Mask,
    compute_spin_polynomial,
    is_integer_valued,
    substitute_variables,
    tabulate_batch,
)

from .remaining_terms import reduce_remaining_terms

#: The declaration of a reduction that chooses the basis itself.
ACCEPTS_PRODUCTS = of.Accepts(labels=2, factor_types=(of.Parities, of.Clauses))
#: A change of basis may generate this many terms per term of a polynomial, beyond the minimum.
_EXPANSION_RATIO, _MIN_EXPANSION_COUNT = 32, 2**20
#: Longer monomials are reduced as clauses, whose gadgets have no limit on the degree.
_MAX_TERMWISE_DEGREE = 32


@attrs.frozen(eq=False)
class MixedPolynomial:
    """The sum of a polynomial over 0/1 variables, products of spins, and clauses."""

    binary: of.Polynomial
    #: One batch for each degree above 3. The coefficients multiply spins.
    spin_terms: tuple[of.Monomials, ...] = ()
    #: Those of order above 3.
    clauses: tuple[of.Clauses, ...] = ()

    @classmethod
    def from_model(cls, model: of.Model, run: of.Run) -> Self:
        """Expand `model` over 0/1 variables, except its parities and clauses of order above 3."""
        form = model.canonical
        expanded, parities, clauses = list[of.Factors](), list[of.Factors](), []
        for batch in form.interactions:
            if not isinstance(batch, of.Parities | of.Clauses):
                expanded.append(batch)
            elif batch.order <= 3:
                expanded += tabulate_batch(batch, model.n_labels)
            elif isinstance(batch, of.Clauses) and batch.labels.all():
                expanded.append(of.Monomials(batch.scopes, batch.weights))
            elif isinstance(batch, of.Clauses):
                clauses.append(batch)
            else:
                parities.append(batch)
        basic_form = Canonical(form.constant, form.unary, tuple(expanded))
        binary = of.Polynomial.from_model(of.Model.from_canonical(model.n_labels, basic_form), run)
        result = cls(_drop_residues(binary.without_zeros(), binary), (), tuple(clauses))
        if not parities:
            return result
        return result.with_spin_terms(compute_spin_polynomial(model.with_factors(parities)))

    @property
    def term_count(self) -> int:
        """The number of terms of degree 3 or more, clauses excluded."""
        batches = *self.binary.terms.values(), *self.spin_terms
        return sum(len(batch) for batch in batches if batch.order > 2)

    def with_spin_terms(self, spins: of.Polynomial) -> Self:
        """Replace the products of spins by `spins`, which may have more variables."""
        batches = spins.without_zeros().monomials()
        short = _expand_spin_terms(batch for batch in batches if batch.order <= 3)
        binary = self.binary.plus(short, spins.n_variables - self.binary.n_variables)
        return attrs.evolve(
            self,
            binary=attrs.evolve(binary, slack=binary.slack + spins.slack),
            spin_terms=tuple(batch for batch in batches if batch.order > 3),
        )

    def expand_products(self, masks: Sequence[Mask]) -> Self:
        """Move to `binary` the rows that `masks` selects in `spin_terms` and then in `clauses`."""
        n_labels, terms, slack = np.full(self.binary.n_variables, 2), [], self.binary.slack
        spin_terms, clauses = [], []
        for batch, mask in zip(self.spin_terms, masks, strict=False):
            terms += _expand_spin_terms([_select_terms(batch, mask)] if mask.any() else [])
            spin_terms.append(_select_terms(batch, ~mask))
        for factors, mask in zip(self.clauses, masks[len(spin_terms) :], strict=True):
            if mask.any():
                tables = tabulate_batch(factors.select(np.flatnonzero(mask)), n_labels)
                polynomial = of.Polynomial.from_model(of.Model(n_labels, tables))
                terms, slack = terms + polynomial.monomials(), slack + polynomial.slack
            clauses.append(factors.select(np.flatnonzero(~mask)))
        binary = attrs.evolve(self.binary, slack=slack).plus(terms)
        return type(self)(binary, tuple(filter(len, spin_terms)), tuple(filter(len, clauses)))

    def extract_parities(self, run: of.Run) -> Self:
        """Rewrite terms as products of spins, from the top degree down, if that leaves no more.

        This recovers the products of spins from their expansion or from sums of their tables.
        """
        binary, extracted = self.binary, []
        budget = _EXPANSION_RATIO * self.term_count + _MIN_EXPANSION_COUNT
        for degree in range(min(max(binary.terms, default=0), budget.bit_length()), 3, -1):
            batch, count = binary.terms.get(degree), MixedPolynomial(binary).term_count
            # Over a quarter of the 2**degree terms of an expanded product have degree 3 or more.
            if batch is None or degree - 1 not in binary.terms or 2**degree > 4 * count:
                continue
            if (budget := budget - len(batch) * 2**degree) < 0:
                break
            run.require_time()
            negated = of.Monomials(batch.scopes, batch.coefficients / np.float64(-(2**degree)))
            remainder = _drop_residues(binary.plus(_expand_spin_terms([negated])), self.binary)
            # Terms that cancelled between two products reappear until both are extracted.
            if MixedPolynomial(remainder).term_count <= 1.5 * count - len(batch):
                binary = remainder
                extracted.append(of.Monomials(batch.scopes, -negated.coefficients))
        if not extracted:
            return self
        spins = of.Polynomial.from_monomials(binary.n_variables, [*self.spin_terms, *extracted])
        result = attrs.evolve(self, binary=binary).with_spin_terms(spins)
        return result if result.term_count <= self.term_count else self

    def reduce_termwise(self, original_count: int, reduction: object, run: of.Run) -> of.Reduced:
        """Give each term a private gadget: that of `reduction`, or a logarithmic one."""
        factors: list[of.Factors] = [*self.clauses]
        factors += (of.spin_products(batch.scopes, batch.coefficients) for batch in self.spin_terms)
        terms = {}
        for degree, batch in self.binary.terms.items():
            if degree <= _MAX_TERMWISE_DEGREE:
                terms[degree] = batch
            else:
                factors.append(of.Clauses(batch.scopes, 1, batch.coefficients))
        binary = attrs.evolve(self.binary, terms=terms)
        return reduce_remaining_terms(binary, original_count, reduction, run, factors)


def _drop_residues(polynomial: of.Polynomial, reference: of.Polynomial) -> of.Polynomial:
    """Move into the slack the products that are only rounding errors of `reference`.

    Each would take an auxiliary or an edge. A product is one if each of its variables is in a
    product of `reference` beside which it is below the rounding error.
    """
    magnitudes = [abs(batch.coefficients) for batch in reference.terms.values()]
    max_error = SUM_ERROR * max((part.max(initial=0) for part in magnitudes), default=0)
    has_residues = any(abs(b.coefficients).min() <= max_error for b in polynomial.terms.values())
    if not has_residues or all(map(is_integer_valued, magnitudes)):
        return polynomial
    errors, terms, slack = np.zeros(reference.n_variables), {}, polynomial.slack
    for batch, part in zip(reference.terms.values(), magnitudes, strict=True):
        np.maximum.at(errors, batch.scopes, SUM_ERROR * part[:, None])
    for degree, batch in polynomial.terms.items():
        is_residue = abs(batch.coefficients) <= errors[batch.scopes].min(axis=1)
        slack += (1 + SUM_ERROR) * float(abs(batch.coefficients[is_residue]).sum(dtype=np.float64))
        terms[degree] = _select_terms(batch, ~is_residue)
    return attrs.evolve(polynomial, terms=terms, slack=slack).without_zeros()


def _select_terms(batch: of.Monomials, mask: Mask) -> of.Monomials:
    return of.Monomials(batch.scopes[mask], batch.coefficients[mask])


def _expand_spin_terms(batches: Iterable[of.Monomials]) -> list[of.Monomials]:
    return [term for batch in batches for term in substitute_variables(batch, 2, -1)]
