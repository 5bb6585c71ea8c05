"""The reduction that minimises the number of auxiliaries.

It covers the terms by shared pairs wherever that takes fewer auxiliaries than a logarithmic gadget
for each. It does so twice if the bases differ: with short parities and clauses expanded over 0/1
variables, where a shared pair takes one auxiliary, and with every parity as one term.
"""

from typing import NamedTuple

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Array

from .cover.greedy import index_pairs
from .cover.search import count_private_auxiliaries
from .cover.substitution import Cover, cover_pairs
from .mixed_polynomial import ACCEPTS_PRODUCTS, MixedPolynomial

#: Parities and clauses up to this order are tried in both forms.
_MAX_EXPANDED_ORDER = 6
#: The number of terms that their expansion may generate.
_MAX_EXPANDED_TERMS = 2**24


class _Plan(NamedTuple):
    """Covers, in the order of their auxiliaries, and the terms that are left to private gadgets."""

    covers: list[Cover]
    remainder: MixedPolynomial

    def count_variables(self) -> int:
        binary = self.remainder.binary
        private_count = sum(
            count_private_auxiliaries(batch.order, batch.coefficients < 0).sum()
            for batch in binary.terms.values()
        )
        return binary.n_variables + int(private_count) + _count_for_products(self.remainder)

    def append_shared(self, labels: Array) -> Array:
        for cover in self.covers:
            labels = cover.extend_labels(labels)
        return labels


@attrs.frozen
class Compact(of.Reduction):
    """Uses the fewest auxiliaries: pairs shared between terms, and logarithmic gadgets."""

    paper = (
        "Anthony, Boros, Crama and Gruber, Quadratic reformulations of nonlinear binary "
        "optimization problems, 2017"
    )
    accepts = ACCEPTS_PRODUCTS

    def reduce(self, model: of.Model, run: of.Run) -> of.Reduced:
        form = run.in_time(model, MixedPolynomial.from_model, model, run)
        expanded = run.in_time(model, _expand_overlapping_products, form)
        plan = _build_plan(expanded, run)
        if (
            _may_gain_from_parities(expanded, plan.count_variables() - model.n_variables)
            and (form := form.extract_parities(run)) is not expanded
        ):
            plan = min(plan, _build_plan(form, run), key=_Plan.count_variables)
        reduced = plan.remainder.reduce_termwise(model.n_variables, "log", run)
        return attrs.evolve(reduced, append_shared=plan.append_shared)


def _expand_overlapping_products(form: MixedPolynomial) -> MixedPolynomial:
    """Expand the short parities and clauses that pairs of three or more could make quadratic."""
    batches = [*form.spin_terms, *form.clauses]
    masks = [np.zeros(len(batch), bool) for batch in batches]
    short = [(b, m) for b, m in zip(batches, masks, strict=True) if b.order <= _MAX_EXPANDED_ORDER]
    if not short:
        return form
    *_, occurrences = index_pairs([np.sort(b.scopes) for b, _ in short], form.binary.n_variables)
    is_shared = np.bincount(np.concatenate([pairs.ravel() for pairs in occurrences])) > 2
    budget = _MAX_EXPANDED_TERMS
    for (batch, mask), pairs in zip(short, occurrences, strict=True):
        rows = np.flatnonzero(is_shared[pairs].sum(axis=1) >= batch.order - 2)
        if len(rows) << batch.order <= budget:
            mask[rows], budget = True, budget - (len(rows) << batch.order)
    return form.expand_products(masks) if budget < _MAX_EXPANDED_TERMS else form


def _may_gain_from_parities(expanded: MixedPolynomial, auxiliary_count: int) -> bool:
    """A quartic parity takes one auxiliary of its own, which a dense polynomial cannot afford."""
    terms = expanded.binary.terms
    return max(terms, default=0) > 4 or (4 in terms and len(terms[4]) < auxiliary_count)


def _build_plan(form: MixedPolynomial, run: of.Run) -> _Plan:
    covers = []
    if any(batch.order > 4 for batch in form.spin_terms):
        spins = of.Polynomial.from_monomials(form.binary.n_variables, form.spin_terms)
        covers.append(cover_pairs(spins, run, is_spin=True))
        form = form.with_spin_terms(covers[-1].polynomial)
    covers.append(cover_pairs(form.binary, run))
    return _Plan(covers, attrs.evolve(form, binary=covers[-1].polynomial))


def _count_for_products(form: MixedPolynomial) -> int:
    """Return the number of auxiliaries that the products of spins and the clauses take."""
    spin_count = sum(len(b) * count_private_auxiliaries(b.order) for b in form.spin_terms)
    clause_count = sum(
        count_private_auxiliaries(b.order, b.weights < 0).sum() for b in form.clauses
    )
    return int(spin_count + clause_count)
