"""Conversions between spins, which are -1 or +1, and the labels 0 and 1."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..errors import ModelError
from ..model import Factors, Model, Monomials, Parities, as_weights, split_batches
from ..model.factors.arguments import RaggedLike
from .polynomial import Polynomial, substitute_variables


def spin_products(scopes: RaggedLike, coefficients: ArrayLike) -> Parities:
    """Create factors that multiply spins. Label 0 is the spin -1, and label 1 is the spin +1.

    Parameters
    ----------
    scopes : array_like of int
        The variables of each product: an (m, k) array, or a list of m scopes of any lengths.
    coefficients : array_like, shape (m,) or ()
        Factor f costs `coefficients[f]` times the product of the spins of `scopes[f]`.

    Returns
    -------
    Parities

    Raises
    ------
    ModelError
        If an argument is malformed, or a coefficient is not finite.
    """
    products = Parities(scopes, [1, -1])
    weights = as_weights(coefficients, len(products), "the coefficients of spin products")
    if not np.isfinite(weights).all():
        raise ModelError("the coefficients of spin products must be finite")
    # The product is -1 if the count of zeros is odd.
    signs = (-1.0) ** (products.order if products.sizes is None else products.sizes)
    return Parities(scopes, products.costs * (signs * weights)[:, None])


def compute_spin_polynomial(model: Model) -> Polynomial:
    """Compute the coefficients of a binary model over spins.

    A parity is one term. Other factors are expanded, by x = (1 + s) / 2.

    Parameters
    ----------
    model : Model
        A binary model with finite costs and no upper bound.

    Returns
    -------
    Polynomial
        Its coefficients multiply spins, so `to_model` does not apply.

    Raises
    ------
    UnsupportedModelError
        If `model` does not meet the conditions above.
    LimitError
        If the expansion would exceed `limits.POLYNOMIAL_TERMS`.
    """
    terms, others = list[Monomials](), list[Factors]()
    for batch in split_batches(model.factors, model.n_labels):
        if isinstance(batch, Parities) and np.isfinite(batch.costs).all():
            terms += (term for part in batch.cancel_repeats() for term in _iter_spin_terms(part))
        else:
            others.append(batch)
    rest = model.with_factors(others).with_upper_bound(model.upper_bound) if terms else model
    polynomial = Polynomial.from_model(rest).without_zeros()
    count = sum(len(batch) * 2**batch.order for batch in polynomial.terms.values())
    limits.check_limit(count, limits.POLYNOMIAL_TERMS, "terms over spins")
    for batch in polynomial.monomials():
        terms += substitute_variables(batch, 0.5, 0.5)
    return Polynomial.from_monomials(model.n_variables, terms, polynomial.slack)


def _iter_spin_terms(batch: Parities) -> Iterator[Monomials]:
    """Yield the half of each cost separately, so that their sums have measured rounding."""
    for parity, costs in enumerate(batch.costs.T):
        yield Monomials(batch.scopes[:, :0], costs / 2)
        yield Monomials(batch.scopes, costs / 2 * (-1) ** (batch.order + parity))
