"""The solvers that take `Linear` and `AllDifferent` natively."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import oriframe as of

from ...support.global_factors import GENERATORS, draw_model


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", GENERATORS)
def test_milp_proves_the_optimum(kind, seed):
    model, expected = draw_model(kind, seed)
    result = of.solve(model, "milp")
    assert result.energy == result.lower_bound == pytest.approx(expected.min())


@pytest.mark.parametrize("scale", [2.0**-50, 1, 2.0**66])
@pytest.mark.parametrize("lower", [12, 2.0**70])
def test_milp_solves_a_soft_sum_of_any_magnitude(scale, lower):
    unary = of.Unary(np.outer([4, 4, 11], [0, scale]))
    rule = of.Linear(range(3), scale * np.array([5, 6, 12]), scale * lower, penalty=2)
    model = of.Model([2] * 3, [unary, rule])
    result = of.solve(model, "milp", init=[0, 0, 1])  # a local minimum if `lower` is 12
    assert result.energy == result.lower_bound == of.solve(model, "exhaustive").energy


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", GENERATORS)
def test_lagrangian_bound_is_true(kind, seed):
    model, expected = draw_model(kind, seed)
    result = of.solve(model, {"solver": {"use": "lagrangian", "iterations": 8}})
    assert -np.inf < result.lower_bound <= expected.min() + 1e-9
    assert result.energy == pytest.approx(expected[*result.labels])


def test_auto_proves_a_knapsack_with_large_weights():
    rng = np.random.default_rng(0)
    weights, values = rng.integers(10**5, 10**6, 18), rng.integers(1, 99, 18)
    capacity = of.Linear(range(18), weights, upper=weights.sum() // 2)
    model = of.Model([2] * 18, [of.Unary(np.outer(values, [0, -1])), capacity])
    subsets = np.arange(2**18)[:, None] >> np.arange(18) & 1
    result = of.solve(model)
    expected = -(subsets @ values)[subsets @ weights <= weights.sum() // 2].max()
    assert result.energy == result.lower_bound == expected
    assert "lowering" not in {stage.name for stage in result.stages}


def test_lagrangian_meets_a_size_constraint_near_the_optimum():
    rng, n = np.random.default_rng(0), 12
    chain = of.Model.grid(rng.integers(20, size=(n, 2)), weights=2)
    model = of.Model([2] * n, [*chain.factors, of.Linear(range(n), 1, 9, 9)])
    result, optimum = of.solve(model, "lagrangian"), of.solve(model, "exhaustive").energy
    assert optimum - 2 <= result.lower_bound <= optimum == result.energy


def test_lagrangian_bound_of_label_costs_is_that_of_facility_location():
    model = of.Model([3] * 3, [of.Unary(9 - 9 * np.eye(3)), of.LabelCost([5, 5, 20])])
    assert of.solve(model, "lagrangian").lower_bound == 19


def test_lagrangian_proves_infeasibility():
    rows = of.Linear([range(20)] * 2, 1, [12, 0], [20, 8])
    assert of.solve(of.Model([2] * 20, [rows]), "lagrangian").status == "infeasible"


@pytest.mark.parametrize("allowed_fraction", [1, 0.04])
def test_auto_proves_an_assignment(allowed_fraction):
    rng, shape = np.random.default_rng(0), (40, 50)
    is_allowed = (rng.random(shape) < allowed_fraction) | np.eye(*shape, dtype=bool)
    costs = np.where(is_allowed, rng.integers(-3, 9, shape), np.inf)
    result = of.solve(of.Model([50] * 40, [of.Unary(costs), of.AllDifferent(range(40))]))
    assert result.energy == result.lower_bound == costs[linear_sum_assignment(costs)].sum()
    assert result.stages[-1].name == "assignment"


def test_sparse_assignment_terminates_with_costs_of_mixed_magnitudes():
    """Three rows compete for two cheap columns, whose prices must rise by 1e12."""
    costs, large = np.where(np.eye(40), 0, np.inf), 1e12
    costs[:3, :4] = [[1, 2, large, large], [2, 1, large, large], [1, 1, large, 2 * large]]
    costs[3, :4] = large, large, 1, 1
    result = of.solve(of.Model([40] * 40, [of.Unary(costs), of.AllDifferent(range(40))]))
    assert result.energy == result.lower_bound == large + 3


def test_sparse_assignment_proves_infeasibility():
    costs = np.where(np.eye(40), 0, np.inf)
    costs[1], costs[2, 1] = costs[0], 0
    model = of.Model([40] * 40, [of.Unary(costs), of.AllDifferent(range(40))])
    assert of.solve(model, "assignment").status == "infeasible"


def test_assignment_proves_infeasibility_and_refuses_other_factors():
    unary, rule = of.Unary([[0, 1, np.inf]] * 3), of.AllDifferent(range(3))
    assert of.solve(of.Model([3] * 3, [unary, rule]), "assignment").status == "infeasible"
    with pytest.raises(of.UnsupportedModelError, match="disjoint"):
        of.solve(of.Model([3] * 3, [rule, of.Potts([[0, 1]])]), "assignment")
