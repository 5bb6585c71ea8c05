import numpy as np
import pytest

import oriframe as of
from oriframe.testing import random_model
from oriframe_plugins.algorithms.flow import flip_costs

from .models import GENERATORS, enumerate_energies, make_binary_model, make_image


def assert_matches_enumeration(model, solver="auto"):
    energies = enumerate_energies(model)
    expected = np.full((model.n_variables, model.max_labels), np.inf)
    for v, count in enumerate(model.n_labels):
        expected[v, :count] = np.moveaxis(energies, v, 0).reshape(count, -1).min(axis=1)
    tolerance = 1e-12 * abs(expected[expected < np.inf]).max(initial=0)
    actual = of.compute_min_marginals(model, solver)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("seed", range(9))
@pytest.mark.parametrize("generate", GENERATORS)
def test_auto_matches_enumeration(generate, seed):
    assert_matches_enumeration(generate(seed))


@pytest.mark.parametrize("seed", range(10, 20))
def test_cuts_match_enumeration(seed):
    assert_matches_enumeration(make_binary_model(seed), "graphcut")


@pytest.mark.parametrize("seed", range(6))
def test_tree_matches_enumeration(seed):
    assert_matches_enumeration(random_model(seed, of.Accepts(order=2, forest=True)), "tree")


def test_cuts_take_higher_order_potts_cliques():
    image = make_image(3)
    cliques = of.HigherOrderPotts([[0, 1, 3, 4], [2, 5, 7, 8]], [90, 40], [30, np.inf])
    assert_matches_enumeration(of.Model(image.n_labels, [*image.factors, cliques]), "graphcut")


def test_each_component_gets_its_own_method():
    image, rng = make_image(40), np.random.default_rng(1)
    chain, triangle = 1600 + np.array([[0, 1], [1, 2]]), 1603 + np.array([[0, 1], [1, 2], [2, 0]])
    unary = np.full((1606, 3), np.inf)
    unary[:1600, :2], unary[1600:] = image.factors[0].costs, rng.integers(0, 9, (6, 3))
    edges = np.concatenate([chain, triangle])
    model = of.Model([2] * 1600 + [3] * 6, [of.Unary(unary), image.factors[1], of.Potts(edges, -2)])
    rest = of.Model([3] * 6, [of.Unary(unary[1600:]), of.Potts(edges - 1600, -2)])
    parts = of.compute_min_marginals(image), of.compute_min_marginals(rest, "elimination")
    actual = of.compute_min_marginals(model)
    assert np.array_equal(actual[:1600, :2], parts[0].reshape(-1, 2) + parts[1].min())
    assert np.array_equal(actual[1600:], parts[1] + parts[0].min())


def test_cuts_match_elimination_at_any_thread_count(monkeypatch):
    monkeypatch.setattr(flip_costs, "_MIN_RANGE_SIZE", 50)
    unary = np.zeros((40, 7, 2))
    unary[0, :, 0], unary[-1, :3, 1] = np.inf, 100
    rng = np.random.default_rng(0)
    model = of.Model.grid(unary, weights=[rng.random((39, 7)), rng.random((40, 6))])
    serial, parallel = (of.compute_min_marginals(model, threads=count) for count in (1, 3))
    assert serial.shape == (40, 7, 2)
    assert np.array_equal(serial, parallel)
    np.testing.assert_allclose(serial, of.compute_min_marginals(model, "elimination"), rtol=1e-12)


def test_constants_and_the_upper_bound_are_respected():
    factors = [of.Unary([[0, 1, 5], [2, 0, 1]]), of.Table(np.empty((1, 0), int), 10**15)]
    model = of.Model([3, 3], factors, upper_bound=10**15 + 2)
    assert (of.compute_min_marginals(model) - 10**15).tolist() == [[0, 1, np.inf], [np.inf, 0, 1]]


@pytest.mark.parametrize("n_labels", [[], [1, 1]])
def test_model_with_one_labelling_has_min_marginals(n_labels):
    model = of.Model(np.array(n_labels, int))
    assert of.compute_min_marginals(model).tolist() == [[0]] * len(n_labels)


@pytest.mark.parametrize(
    ("model", "solver", "message"),
    [
        (make_image(30, 3), "auto", "small treewidth, or to be binary"),
        (make_image(3, 3), "graphcut", "at most 2 labels"),
        (of.Model([2] * 3, of.Potts([[0, 1], [1, 2], [2, 0]], -1)), "graphcut", "not submodular"),
        (make_image(3), "tree", "has a cycle"),
        (make_image(3), "icm", "icm: computes no min-marginals"),
    ],
)
def test_unsupported_models_are_refused(model, solver, message):
    with pytest.raises(of.UnsupportedModelError, match=message):
        of.compute_min_marginals(model, solver)


def test_time_limit_raises_out_of_time_error():
    with pytest.raises(of.OutOfTimeError):
        of.compute_min_marginals(make_image(3, 3), time_limit=0)
