"""Models that consist of parities: LABS, XOR-SAT and p-spin glasses."""

import itertools
from collections import Counter

import numpy as np

import oriframe as of

from .seeds import create_rng


def make_labs(length: int) -> of.Model:
    """Return the sum over k >= 1 of (sum_i s_i s_{i+k})^2, for low-autocorrelation sequences."""
    terms = Counter(
        tuple(sorted({i, i + k} ^ {j, j + k}))
        for k in range(1, length)
        for i, j in itertools.product(range(length - k), repeat=2)
    )
    return of.Model([2] * length, [of.spin_products(list(terms), list(terms.values()))])


def make_xorsat(n: int, count: int, order: int, weight: float = 1, noise: float = 0) -> of.Model:
    """Return equations with a planted solution, of which the fraction `noise` is then negated."""
    rng = create_rng(0)
    scopes = rng.integers(n, size=(count, order))
    parities = (rng.integers(2, size=n)[scopes].sum(axis=1) + (rng.random(count) < noise)) % 2
    costs = np.where(np.arange(2) == parities[:, None], 0, weight)
    return of.Model([2] * n, [of.Parities(scopes, costs)])


def make_spin_glass(n: int, count: int, order: int) -> of.Model:
    """Return random products of `order` spins, with normal coefficients."""
    rng = create_rng(0)
    scopes = rng.integers(n, size=(count, order))
    return of.Model([2] * n, [of.spin_products(scopes, rng.normal(size=count))])
