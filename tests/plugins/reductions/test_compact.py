"""`compact` and `balanced` are exact in every basis, and `compact` uses few auxiliaries."""

import itertools
import math

import numpy as np
import pytest

import oriframe as of
from oriframe.plugin_api import tabulate_batch
from oriframe.testing import check_case, energies
from tests.support.reductions import make_mixed_binary_model, minimise_over_auxiliaries

NAMES = ["compact", "balanced"]


def count_auxiliaries(model):
    return of.quadratize(model, "compact").report()["auxiliaries"]


def make_overlapping_model(create_factors, degree, seed):
    """Six factors of one degree that differ in two variables at most."""
    rng = np.random.default_rng(seed)
    scopes = [[*range(degree - 2), *(degree - 2 + rng.permutation(4)[:2])] for _ in range(6)]
    return of.Model([2] * (degree + 2), [create_factors(scopes, rng.integers(-9, 10, 6))])


def create_clauses(scopes, weights):
    return of.Clauses(scopes, np.array(scopes) % 3 > 0, weights)


def expand_model(model):
    return of.Polynomial.from_model(model.with_factors(to_tables(model))).without_zeros().to_model()


def to_tables(model):
    return [t for b in model.factors for t in tabulate_batch(b, model.n_labels)]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("degree", range(3, 11))
@pytest.mark.parametrize("create_factors", [of.Monomials, of.spin_products, create_clauses])
def test_reduction_conforms(name, degree, create_factors):
    rng = np.random.default_rng(degree)
    scopes = [rng.permutation(max(degree, 6))[:order] for order in (degree, degree, 3, 3)]
    factors = [create_factors([scope], rng.normal(size=1)) for scope in scopes]
    check_case(name, of.Model([2] * max(degree, 6), factors))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("degree", [3, 4, 5, 7])
@pytest.mark.parametrize("create_factors", [of.Monomials, of.spin_products, create_clauses])
def test_shared_auxiliaries_preserve_energies_and_warm_starts(name, degree, create_factors):
    model = make_overlapping_model(create_factors, degree, seed=degree)
    reduced, expected = of.Run().reduce(name, model), energies(model)
    assert reduced.slack == 0
    assert np.array_equal(minimise_over_auxiliaries(reduced), expected)
    for labels in np.random.default_rng(0).random((3, model.n_variables)) < 0.8:
        labels = labels.astype(np.uint32)
        assert reduced.model.energy(reduced.extend(labels)) == expected[*labels]


@pytest.mark.parametrize("name", NAMES)
def test_every_basic_factor_type_is_preserved(name):
    model = make_mixed_binary_model(0)
    assert np.array_equal(minimise_over_auxiliaries(of.Run().reduce(name, model)), energies(model))


def test_penalty_of_shared_pair_is_least_safe_one():
    model = of.Model([2] * 5, [of.Monomials([[0, 1, 2], [0, 1, 3], [0, 1, 4]], [3, 4, -5])])
    reduced = energies(of.quadratize(model, "compact").model)
    gaps = reduced[..., 1] - reduced[..., 0]
    assert gaps[1, 1].max() == 0 == gaps[1, 0].min() == gaps[0, 1].min()


def test_dense_cubic_cover_meets_turan_bound():
    triples = list(itertools.combinations(range(12), 3))
    assert count_auxiliaries(of.Model([2] * 12, [of.Monomials(triples, 1)])) == 2 * 15


@pytest.mark.parametrize("density", [1, 0.3])
def test_hidden_classes_of_quartic_parities_halve_the_cover(density):
    """As in low-autocorrelation sequences, i + l = j + k, but the variables are shuffled."""
    rng, n = np.random.default_rng(0), 48
    scopes = np.array(list(itertools.combinations(range(n), 4)))
    scopes = scopes[scopes @ [1, -1, -1, 1] == 0]
    scopes = rng.permutation(n)[scopes[rng.random(len(scopes)) < density]]
    model = of.Model([2] * n, [of.spin_products(scopes, rng.integers(1, 4, len(scopes)))])
    reduced = of.Run().reduce("compact", model)
    assert reduced.model.traits.order == 2
    assert reduced.model.n_variables - n <= 2 * math.comb(n // 2, 2)
    for labels in rng.integers(2, size=(3, n), dtype=np.uint32):
        assert reduced.model.energy(reduced.extend(labels)) == model.energy(labels)


@pytest.mark.parametrize("name", NAMES)
def test_rounding_errors_of_tables_take_no_auxiliary(name):
    """The range of three labels is half the sum of their distances, and so is pairwise."""
    model = of.Model([4] * 3, [of.Table([[0, 1, 2]], 0.1 * np.ptp(np.indices((4, 4, 4)), axis=0))])
    report = of.quadratize(model, name).report()
    assert report["auxiliaries"] == 0
    assert 0 < report["slack"] < 1e-13 < report["smallest_coefficient"]


def test_small_term_apart_from_large_ones_is_kept():
    model = of.Model([2] * 6, [of.Monomials([[0, 1, 2], [3, 4, 5]], [1e10, 1e-10])])
    assert count_auxiliaries(model) == 2


def test_splits_of_dense_long_terms_improve_on_greedy_cover(monkeypatch):
    scopes = list(itertools.combinations(range(12), 5))
    model = of.Model([2] * 12, [of.Monomials(scopes, (-1) ** np.arange(len(scopes)))])
    reduced = of.Run().reduce("compact", model)
    for labels in (np.random.default_rng(0).random((5, 12)) < 0.7).astype(np.uint32):
        assert reduced.model.energy(reduced.extend(labels)) == model.energy(labels)
    monkeypatch.setattr("oriframe_plugins.reductions.cover.splits._MAX_SPLITS", 0)
    assert reduced.model.n_variables - 12 < count_auxiliaries(model)


def test_pair_is_not_shared_where_private_gadgets_are_fewer():
    assert (
        count_auxiliaries(of.Model([2] * 6, [of.Monomials([[0, 1, 2, 3], [0, 1, 4, 5]], 1)])) == 2
    )


@pytest.mark.parametrize(
    ("create_factors", "expected"), [(of.Monomials, 7), (of.spin_products, 13)]
)
def test_common_part_of_long_terms_is_reduced_once(create_factors, expected):
    scopes = [[*range(8), 8 + index] for index in range(20)]
    assert count_auxiliaries(of.Model([2] * 28, [create_factors(scopes, 1)])) <= expected + 1


def test_dense_parities_are_covered_over_binary_variables():
    scopes = list(itertools.combinations(range(10), 4))
    assert count_auxiliaries(of.Model([2] * 10, [of.spin_products(scopes, 1)])) <= 45


@pytest.mark.parametrize("coefficients", [[1, -1, 2], [0.1, -0.7, 0.3]])
def test_expanded_parities_are_recovered(coefficients):
    scopes = [range(7), range(1, 8), range(3, 10)]
    model = expand_model(of.Model([2] * 10, [of.spin_products(scopes, coefficients)]))
    assert count_auxiliaries(model) == 3 * 2
    check_case("compact", model)


def test_monomial_of_degree_600_is_reduced():
    assert count_auxiliaries(of.Model([2] * 600, [of.Monomials([range(600)], 1)])) == 9


def test_balanced_gadgets_cancel_in_mean():
    """Four groups on one pair would give it the coupling 24 if their signs agreed."""
    scopes = [[0, 1, 2 + index] for index in range(24)]
    model = of.Model([2] * 26, [of.spin_products(scopes, 1)])
    reduced = of.quadratize(model, "balanced", spins=True)
    assert reduced.report()["auxiliaries"] == 4
    assert not reduced.coefficients.linear[:2].any()
    assert [0, 1] not in reduced.coefficients.edges.tolist()
