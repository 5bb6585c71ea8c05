import numpy as np
import pytest

import oriframe as of
from tests.support import naive
from tests.support.cuts import PYMAXFLOW, make_binary_model


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("engine", ["bk", PYMAXFLOW])
def test_graphcut_is_exact(engine, seed):
    model = make_binary_model(seed, submodular=True)
    result = of.solve(model, {"use": "graphcut", "maxflow": engine})
    optimum = naive.compute_optimum(model)
    assert result.energy == result.lower_bound == pytest.approx(optimum, 1e-12, 1e-20)


def test_submodularity_is_tested_on_sum_of_parallel_edges():
    edges = [[0, 1], [1, 0]]
    assert of.solve(of.Model([2, 2], [of.Potts(edges, [2, -1])]), "graphcut").energy == 0
    with pytest.raises(of.UnsupportedModelError, match=r"variables 0 and 1.*Use qpbo"):
        of.solve(of.Model([2, 2], [of.Potts(edges, [1, -2])]), "graphcut")


def test_small_cost_is_preserved_beside_huge_row():
    model = of.Model([2, 2], [of.Table([[0, 1]], [[3e-9, -3e-9], [1e12, 1e12]])])
    assert of.solve(model, "graphcut").labels.tolist() == [0, 1]


def test_forbidden_row_is_submodular():
    model = of.Model([2, 2], [of.Pairwise([[1, 0]], [[np.inf, -1.2], [np.inf, np.inf]])])
    assert of.solve(model, "graphcut").labels.tolist() == [1, 0]


def test_session_matches_cold_cuts():
    rng, session = np.random.default_rng(0), of.Pipeline.from_config("graphcut").session()
    unary, weights = rng.normal(size=(12, 12, 2)), [rng.random((11, 12)), rng.random((12, 11))]
    for _ in range(20):
        for costs in unary, *weights:
            is_changed = rng.random(costs.shape) < 0.05
            costs[is_changed] = rng.random(is_changed.sum())
        model = of.Model.grid(unary, None, weights)
        assert session.solve(model).energy == pytest.approx(of.solve(model, "graphcut").energy)


@pytest.mark.parametrize(("unit", "huge"), [(1e-12, 1e12), (0.1, 1e13), (1, 1e18), (0.1, np.inf)])
def test_session_preserves_small_flows_on_huge_weights(unit, huge):
    rng, session = np.random.default_rng(0), of.Pipeline.from_config("graphcut").session()
    unary = unit * rng.integers(99, size=(6, 6, 2))
    weights = [np.where(rng.random(shape) < 0.2, huge, 9 * unit) for shape in [(5, 6), (6, 5)]]
    for _ in range(60):
        unary[*rng.integers(6, size=2)] = unit * rng.integers(99, size=2) * rng.choice([1, 1.001])
        model = of.Model.grid(unary, None, weights)
        optimum = of.solve(model, "elimination").energy
        assert session.solve(model).energy == pytest.approx(optimum, 1e-12, 0)
