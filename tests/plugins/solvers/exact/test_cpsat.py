import threading

import numpy as np
import pytest

import oriframe as of
from tests.support.global_factors import draw_model
from tests.support.samples import make_trap_model

pytest.importorskip("ortools")


@pytest.mark.parametrize("seed", [1, 2, 4])
@pytest.mark.parametrize("kind", ["Linear", "Clauses", "mixed"])
def test_cpsat_proves_the_optimum(kind, seed):
    model, energies = draw_model(kind, seed)
    result = of.solve(model, "cpsat")
    assert result.lower_bound == result.energy == pytest.approx(energies.min())


def test_tables_of_a_formula_become_clauses():
    rng = np.random.default_rng(0)
    scopes = [rng.choice(12, 5, replace=False) for _ in range(20)]
    tables = np.ones((20, 32))
    tables[range(20), rng.integers(32, size=20)] = rng.choice([3, np.inf], 20)
    unary = of.Unary(rng.integers(5, size=(12, 2)))
    model = of.Model([2] * 12, [unary, of.Table(scopes, tables.reshape(20, *[2] * 5))])
    result = of.solve(model, "cpsat")
    assert result.lower_bound == result.energy == of.solve(model, "exhaustive").energy
    assert result.stages[0].figures["columns"] == 2 * (12 + 20)


def test_grid_with_tight_relaxation_is_proved():
    model = of.Model.grid(np.random.default_rng(0).random((7, 7, 5)), weights=0.3)
    result = of.solve(model, "cpsat", time_limit=30)
    assert result.status == "optimal"
    assert result.energy == pytest.approx(of.solve(model, "elimination").energy)


def test_long_hard_sum_with_real_coefficients_is_solved():
    weights = np.sqrt(np.arange(2, 42))
    knapsack = of.Linear(range(40), weights, upper=weights[:10].sum())
    result = of.solve(of.Model([2] * 40, [of.Unary([[0, -1]] * 40), knapsack]), "cpsat")
    assert (result.status, result.energy) == ("optimal", -10)


def test_soft_sum_beyond_int64_is_solved():
    unary = of.Unary(np.outer([4, 4, 11], [0, 2.0**66]))
    rule = of.Linear(range(3), 2.0**66 * np.array([5, 6, 12]), 12 * 2.0**66, penalty=2)
    result = of.solve(of.Model([2] * 3, [unary, rule]), "cpsat", init=[0, 0, 1])
    assert result.energy == result.lower_bound == 10 * 2.0**66


def test_stopped_cpsat_keeps_incumbent():
    model, stop = make_trap_model(60), threading.Event()
    local_minimum = of.solve(model, "icm").energy

    def stop_at_solution(progress):
        if progress.energy < local_minimum:
            stop.set()

    result = of.solve(model, "cpsat", stop=stop, observers=[stop_at_solution], time_limit=60)
    assert result.status == "feasible"
    assert result.energy < local_minimum


def test_negative_zero_is_valid_cost():
    unary = of.Unary([[9, 0], [-0.0, 0], [0, -0.0]])
    model = of.Model([2] * 3, [unary, of.Difference([[0, 1]], offsets=1, truncation=2)])
    result = of.solve(model, "cpsat")
    assert (result.status, result.energy) == ("optimal", 1)
