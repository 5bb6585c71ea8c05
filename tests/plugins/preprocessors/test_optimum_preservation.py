"""The exact preprocessors keep an optimum, and their persistent labels extend to one."""

import numpy as np
import pytest

import oriframe as of
from tests.support.samples import make_irregular_model, make_random_tables

PREPROCESSORS = "components", "dee", "symmetry", "peel", {"use": "peel", "degree": 3}


def check_optimum_is_preserved(model):
    optimum = pytest.approx(of.solve(model, "elimination").energy)
    for preprocessor in PREPROCESSORS:
        result = of.solve(model, {"preprocess": preprocessor, "solver": "elimination"})
        assert result.energy == result.lower_bound == optimum, preprocessor
        start = np.zeros(model.n_variables)
        partial = of.solve(model, {"preprocess": preprocessor, "solver": "icm"}, init=start)
        remainder = of.condition(model, partial.persistent, partial.labels)
        assert of.solve(remainder, "elimination").energy == optimum, preprocessor


@pytest.mark.parametrize("seed", range(30))
def test_preprocessors_preserve_optimum_of_mixed_factors(seed):
    check_optimum_is_preserved(make_irregular_model(seed, True))


@pytest.mark.parametrize("seed", range(30))
def test_preprocessors_preserve_optimum_of_tables(seed):
    check_optimum_is_preserved(make_random_tables(seed, 9, 12, max_labels=4, forbidden=0.15))


@pytest.mark.parametrize("clique_size", [0, 2, 3, 4])
def test_symmetry_keeps_as_many_labels_as_repulsive_clique_needs(clique_size):
    edges = np.transpose(np.triu_indices(6, 1))
    weights = np.where(edges[:, 1] < clique_size, -9, np.random.default_rng(0).random(len(edges)))
    model = of.Model([6] * 6, [of.Unary(np.ones((6, 6))), of.Potts(edges, weights)])
    check_optimum_is_preserved(model)
    result = of.solve(model, {"preprocess": "symmetry", "solver": "icm"}, init=np.arange(6))
    assert result.stages[0].figures["labels"] == max(clique_size, 2)
