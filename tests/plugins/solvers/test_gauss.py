"""`gauss`, and the default pipeline on parity equations."""

import numpy as np
import pytest

import oriframe as of


def create_planted_equations(variable_count, equation_count, order, weight, error_count=0):
    rng = np.random.default_rng(0)
    scopes = rng.integers(variable_count, size=(equation_count, order))
    parities = rng.integers(2, size=variable_count)[scopes].sum(axis=1) % 2
    parities[:error_count] ^= 1
    costs = np.where(np.arange(2) == parities[:, None], 0, weight)
    return of.Model([2] * variable_count, [of.Parities(scopes, costs)])


@pytest.mark.parametrize("weight", [1, np.inf])
@pytest.mark.parametrize(
    "shape", [(300, 280, 3), (128, 400, 4), (200, 150, 30), (70_000, 20_000, 3)], ids=str
)
def test_consistent_equations_are_solved(shape, weight):
    result = of.solve(create_planted_equations(*shape, weight), {"use": "gauss", "rounds": 1})
    assert (result.status, result.energy) == ("optimal", 0)


def test_inconsistent_constraints_are_proved_infeasible():
    model = create_planted_equations(100, 300, 5, np.inf, error_count=1)
    assert of.solve(model, "gauss").status == "infeasible"


def test_later_rounds_avoid_a_few_wrong_equations():
    result = of.solve(create_planted_equations(100, 400, 11, 1, error_count=6), "gauss")
    assert (result.status, result.energy) == ("feasible", 6)


def test_other_factors_prevent_a_proof():
    factors = [of.Parities([0, 1, 2], [0, 1]), of.Clauses([0, 1, 2], 0, 5)]
    assert of.solve(of.Model([2] * 3, factors), "gauss").status == "feasible"


def test_default_pipeline_solves_the_equations_first():
    result = of.solve(create_planted_equations(200, 200, 30, 1))
    assert (result.status, result.stages[-1].name) == ("optimal", "gauss")
