"""Generators of the polynomials that annealer users quadratize."""

import itertools

import numpy as np

import oriframe as of

from .seeds import create_rng


def _draw_scopes(variable_count: int, term_count: int, degree: int, seed: int) -> np.ndarray:
    rng = create_rng(seed)
    return np.array([rng.choice(variable_count, degree, False) for _ in range(term_count)])


def _draw_monomials(scopes: np.ndarray, rng: np.random.Generator) -> of.Monomials:
    return of.Monomials(scopes, rng.integers(1, 11, len(scopes)) * rng.choice([-1, 1], len(scopes)))


def make_dense_cubic(variable_count: int, seed: int) -> of.Model:
    """Return every monomial of degree up to 3, with a random integer coefficient."""
    rng, variables = create_rng(seed), range(variable_count)
    scopes = (np.array([*itertools.combinations(variables, degree)]) for degree in (1, 2, 3))
    return of.Model([2] * variable_count, [_draw_monomials(batch, rng) for batch in scopes])


def make_sparse_quartic(variable_count: int, seed: int) -> of.Model:
    """Return four random quartic monomials per variable."""
    scopes = _draw_scopes(variable_count, 4 * variable_count, 4, seed)
    return of.Model([2] * variable_count, [_draw_monomials(scopes, create_rng(seed))])


def make_max_3_sat(variable_count: int, seed: int) -> of.Model:
    """Return the number of violated clauses of a random formula at the threshold ratio."""
    scopes = _draw_scopes(variable_count, round(4.25 * variable_count), 3, seed)
    labels = create_rng(seed).integers(0, 2, scopes.shape)
    return of.Model([2] * variable_count, [of.Clauses(scopes, labels, 1)])


def make_long_parities(variable_count: int, seed: int) -> of.Model:
    """Return one random product of 10 spins for every two variables."""
    scopes = _draw_scopes(variable_count, variable_count // 2, 10, seed)
    signs = create_rng(seed).choice([-1, 1], len(scopes))
    return of.Model([2] * variable_count, [of.spin_products(scopes, signs)])
