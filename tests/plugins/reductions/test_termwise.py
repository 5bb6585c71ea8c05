"""The reductions that replace each term by a gadget preserve every energy."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import oriframe as of
from oriframe.plugin_api import Terms
from oriframe.testing import check_case, energies
from tests.support.reductions import (
    load_reduction,
    make_mixed_binary_model,
    minimise_over_auxiliaries,
)

PAPER_CANDIDATES = ["kz", "vsub", "ish", "asym1", "asym2", "asym3"]
TERMWISE = [*PAPER_CANDIDATES, "orders", "complemented", "log", "pairs"]
ORI = {"use": "ori", "solver": "exhaustive"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "config",
    [*TERMWISE, "random", ORI, ORI | {"candidates": PAPER_CANDIDATES, "objective": "count"}],
    ids=str,
)
def test_reduction_preserves_every_energy(config, seed):
    model = make_mixed_binary_model(seed)
    reduced = of.Run().reduce(config, model)
    assert reduced.model.traits.order == 2
    assert reduced.slack == 0
    assert np.array_equal(minimise_over_auxiliaries(reduced), energies(model))


@pytest.mark.parametrize("name", TERMWISE)
@pytest.mark.parametrize("degree", range(3, 8))
def test_every_gadget_equals_its_term(name, degree):
    for coefficient in -3, 3:
        model = of.Model([2] * degree, [of.Monomials([range(degree)], coefficient)])
        terms = Terms.from_model(model, (load_reduction(name),), of.Run())
        for choice in range(len(terms.groups[0].table.gadgets)):
            reduced = terms.apply_gadgets([np.array([choice])])
            assert np.array_equal(minimise_over_auxiliaries(reduced), energies(model))


def compute_exact_energy(model, labels):
    costs = [batch.at(model.as_labels(labels)) for batch in model.factors]
    return sum(map(Fraction, np.concatenate(costs)))


@pytest.mark.parametrize("config", ["kz", "vsub", ORI], ids=str)
def test_slack_bounds_rounding_error(config):
    rng = np.random.default_rng(0)
    costs = rng.normal(size=(2, 2, 2, 2)) * 10.0 ** rng.integers(-9, 9, (2, 2, 2, 2))
    model = of.Model([2] * 4, [of.Table([[0, 1, 2], [3, 2, 1]], costs)])
    reduced = of.Run().reduce(config, model)
    errors = [
        min(compute_exact_energy(reduced.model, x + w) for w in itertools.product((0, 1), repeat=2))
        - compute_exact_energy(model, x)
        for x in itertools.product((0, 1), repeat=4)
    ]
    assert 0 < max(map(abs, errors)) <= reduced.slack < 1e-14 * np.abs(costs).sum()


@pytest.mark.parametrize("degree", range(3, 11))
def test_log_conforms_with_logarithmically_many_auxiliaries(degree):
    for coefficient, expected in (2.5, math.ceil(math.log2(degree)) - 1), (-2.5, 1):
        model = of.Model([2] * degree, [of.Monomials([range(degree)], coefficient)])
        check_case("log", model)
        assert of.quadratize(model, "log").report()["auxiliaries"] == expected
