"""Generators of random higher-order binary models."""

import itertools

import numpy as np
from scipy.spatial import Delaunay

import oriframe as of

from .seeds import create_rng

#: The configuration of the reduction that the preset `ori6` applies to its moves.
ORI6 = of.Pipeline.from_config("ori6").to_config()["solver"]["move"]["reduction"]


def make_triangle_scopes(point_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the Delaunay triangles of `point_count` uniformly distributed points."""
    return np.sort(Delaunay(rng.random((point_count, 2))).simplices)


def make_patch_scopes(side_length: int) -> np.ndarray:
    """Return the 2x2 patches of a square grid."""
    pixels = np.arange(side_length**2).reshape(side_length, side_length)
    return np.lib.stride_tricks.sliding_window_view(pixels, (2, 2)).reshape(-1, 4)


def make_coefficient_model(
    scopes: np.ndarray, rng: np.random.Generator, unary_scale: float = 1
) -> of.Model:
    """Draw an N(0, 1) coefficient per subset of a scope; scale linear ones by `unary_scale`."""
    variable_count, order = scopes.max() + 1, scopes.shape[1]
    factors = []
    for degree in range(1, order + 1):
        subsets = scopes[:, list(itertools.combinations(range(order), degree))]
        subsets = np.unique(subsets.reshape(-1, degree), axis=0)
        scale = unary_scale if degree == 1 else 1
        factors.append(of.Monomials(subsets, rng.normal(0, scale, len(subsets))))
    return of.Model([2] * variable_count, factors)


def make_table_model(
    scopes: np.ndarray, rng: np.random.Generator, unary_scale: float = 0
) -> of.Model:
    """Draw a table of N(0, 1) costs per scope, and unaries of standard deviation `unary_scale`."""
    variable_count, order = scopes.max() + 1, scopes.shape[1]
    tables = of.Table(scopes, rng.normal(size=(len(scopes), *[2] * order)))
    unary = of.Unary(rng.normal(0, unary_scale, (variable_count, 2)))
    return of.Model([2] * variable_count, [tables, unary])


def make_delaunay_model(point_count: int, seed: int, *, tables: bool = False) -> of.Model:
    """Return a cubic model on Delaunay triangles, with random tables or random coefficients."""
    rng = create_rng(seed)
    make_model = make_table_model if tables else make_coefficient_model
    return make_model(make_triangle_scopes(point_count, rng), rng)
