"""Quadratization of the factor types that have long scopes."""

import numpy as np
import pytest

import oriframe as of
from oriframe.model import condition
from oriframe.plugin_api import encode_labels

from ..support.global_factors import GENERATORS, draw_model

each_model = pytest.mark.parametrize(
    ("kind", "seed", "max_labels"),
    [(kind, seed, max_labels) for kind in GENERATORS for seed, max_labels in ((1, 2), (2, 3))],
)


@each_model
def test_auxiliaries_minimise_to_the_energy(kind, seed, max_labels):
    model, expected = draw_model(kind, seed, 4, max_labels)
    quadratized = of.quadratize(model)
    binary, widths = quadratized.model, quadratized.lifter.widths
    assert binary.traits == of.Traits(binary.traits.order, binary.max_labels, False)
    assert max(binary.traits.order, binary.max_labels) <= 2
    if (best := of.solve(binary, "elimination")).energy < np.inf > expected.min():
        assert expected[*quadratized.lift(best.labels)] == pytest.approx(expected.min())
    for offsets in np.random.default_rng(seed).integers(widths + 1, size=(4, 4)):
        bits = np.resize(encode_labels(offsets, widths), binary.n_variables)
        energy = expected[*quadratized.lift(bits, check=False)]
        assert quadratized.is_feasible(bits) == (energy < np.inf)
        auxiliaries = condition(binary, np.arange(len(bits)) < widths.sum(), bits)
        minimum = of.solve(auxiliaries, "elimination").energy
        if energy < np.inf:
            assert minimum == pytest.approx(energy)
        else:
            assert minimum > expected[expected < np.inf].max(initial=-np.inf)


@each_model
def test_pipeline_with_a_reduction_finds_the_optimum(kind, seed, max_labels):
    model, expected = draw_model(kind, seed, 4, max_labels)
    config = {"preprocess": ["encode"], "reduction": "ori", "solver": "elimination"}
    result = of.solve(model, config, init=[0] * 4)
    assert result.energy == pytest.approx(expected.min())
    assert result.lower_bound == pytest.approx(expected.min())


@pytest.mark.parametrize(
    ("batch", "auxiliary_count"),
    [
        (of.LabelCost([3, 5]), 2),
        (of.HigherOrderPotts([range(30), range(20, 40)], 9, 1), 4),
        (of.Clauses(range(32), [0, 1] * 16), 4),
        (of.Clauses(range(40), [0, 1] * 20, -2), 1),
        (of.Linear(range(40), 1, 1, 1), 0),
        (of.Linear(range(40), 1, upper=1), 0),
        (of.Linear(range(40), 0.1, upper=0.8), 3),
        (of.Linear(range(40), range(1000, 1040), upper=2**14), 14),
    ],
)
def test_auxiliary_count_is_as_expected(batch, auxiliary_count):
    model = of.Model([2] * 40, [batch])
    assert of.quadratize(model).report()["auxiliaries"] == auxiliary_count


def test_binary_cliques_and_label_costs_stay_submodular():
    unary = np.random.default_rng(0).integers(9, size=(40, 2))
    cliques = of.HigherOrderPotts([range(30), range(20, 40)], 9, 1)
    model = of.Model([2] * 40, [of.Unary(unary), cliques])
    assert of.solve(model, "graphcut").energy == of.solve(model, "elimination").energy
    model = of.Model([2] * 40, [of.Unary(unary), of.LabelCost([30, 50])])
    assert of.solve(model, "graphcut").energy == of.solve(model, "elimination").energy


def test_long_sum_of_irrational_coefficients_is_refused_by_name():
    model = of.Model([2] * 60, [of.Linear(range(60), np.sqrt(np.arange(2, 62)), upper=99)])
    with pytest.raises(of.UnsupportedModelError, match="1 Linear factors of order 60"):
        of.quadratize(model)


@pytest.mark.parametrize("label_count", [2, 4])
def test_forbidden_label_does_not_absorb_terms_of_square(label_count):
    forbidden = of.Unary([np.where(np.arange(label_count) == label_count // 2, np.inf, 0)], [2])
    inequality = of.Linear([[2, 1, 0]], [-2, 2, 1] if label_count == 2 else [-1, 1, 1], 0, 8)
    model = of.Model([label_count] * 3, [forbidden, inequality])
    quadratized = of.quadratize(model)
    optimum = of.solve(quadratized.model, "elimination")
    assert optimum.energy == model.energy(quadratized.lift(optimum.labels, check=False)) == 0
    result = of.solve(model, {"preprocess": ["encode"], "reduction": "ish"})
    assert (result.status, result.energy) == ("optimal", 0)
