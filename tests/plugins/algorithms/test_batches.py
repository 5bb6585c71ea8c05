"""The batch functions of the built-in solvers, against brute force and against `solve`."""

import numpy as np
import pytest

import oriframe as of
from oriframe import testing
from oriframe_plugins.algorithms.batches.elimination import BatchElimination
from tests.support.batches import build_item_model, check_results, make_unaries

TRUNCATED_LINEAR = np.minimum(abs(np.arange(4)[:, None] - np.arange(4)), 2)


def make_grids(item_count, side, table=None, weight=25):
    model = of.Model.grid(np.zeros((side, side, 4)), table, weight)
    return model, np.random.default_rng(0).integers(100, size=(item_count, side, side, 4))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("has_elimination", [True, False])
def test_auto_gives_valid_claims_on_pairwise_models(seed, has_elimination, monkeypatch):
    if not has_elimination:
        monkeypatch.setattr(BatchElimination, "prepare", lambda *_: None)
    rng = np.random.default_rng([seed, has_elimination])
    model = testing.random_model(rng, of.Accepts(order=2, hard_constraints=False))
    unaries = make_unaries(model, rng)
    results = of.solve_batch(model, unaries)
    check_results(model, unaries, results)
    assert not has_elimination or results[0].gap == results[1].gap == results[2].gap == 0


@pytest.mark.parametrize(("label_count", "has_elimination"), [(2, True), (3, True), (3, False)])
@pytest.mark.parametrize(
    "factors", [of.LabelCost(2), of.HigherOrderPotts([[0, 1, 2, 3], [2, 3, 4]], 3, 2)]
)
def test_auto_solves_items_with_global_factors_together(
    factors, label_count, has_elimination, monkeypatch
):
    monkeypatch.setattr("oriframe.runtime.batch.items._MAX_TABLE_ENTRIES", 0)
    if not has_elimination:
        monkeypatch.setattr(BatchElimination, "prepare", lambda *_: None)
    model = of.Model([label_count] * 5, [of.Potts([(0, 1), (1, 2), (2, 0), (3, 4)], 1), factors])
    rng = np.random.default_rng(0)
    unaries = [*make_unaries(model, rng)[:3], *rng.integers(4, size=(20, 5, label_count))]
    results = of.solve_batch(model, unaries)
    check_results(model, unaries, results)
    assert all(result.stages is results[0].stages for result in results)
    assert not has_elimination or all(result.gap == 0 for result in results)


@pytest.mark.parametrize(
    "factors",
    [
        of.Linear(range(8), 1, lower=3, upper=3),
        of.Linear(range(8), [3, -1, 2, 5, 1, 1, 4, 2], upper=4.5, penalty=0.7),
        of.Clauses(range(8), 0, 9),
        of.Parities(range(8), [np.inf, 0]),
    ],
)
def test_auto_eliminates_long_constraints_together(factors, monkeypatch):
    monkeypatch.setattr("oriframe.runtime.batch.items._MAX_FACTOR_ENTRIES", 0)
    monkeypatch.setattr("oriframe.model.lowering._MAX_ENTRIES_PER_VARIABLE", 4)
    model = of.Model([2] * 8, [of.Potts([(0, 1), (1, 7)], -1), factors])
    unaries = make_unaries(model, np.random.default_rng(1))
    results = of.solve_batch(model, unaries)
    check_results(model, unaries, results)
    assert results[0].stages is results[1].stages
    assert results[0].gap == results[1].gap == results[2].gap == 0


@pytest.mark.parametrize(("seed", "pipeline"), list(enumerate(["auto", "graphcut", "qpbo", "rrr"])))
def test_submodular_binary_items_are_proved(seed, pipeline):
    rng = np.random.default_rng(seed)
    table = None if seed % 2 else [[0.1, 0.7], [0.9, -0.3]]
    model = of.Model.grid(rng.normal(size=(3, 3, 2)), table, [rng.random((2, 3)), np.ones((3, 2))])
    unaries = make_unaries(model, rng)
    results = of.solve_batch(model, unaries, pipeline)
    check_results(model, unaries, results)
    assert [result.gap for result in results[:4]] == [0] * 4
    assert results[0].stages is results[1].stages


@pytest.mark.parametrize("table", [None, TRUNCATED_LINEAR, TRUNCATED_LINEAR**2])
def test_no_expansion_move_improves_a_result(table):
    model, unaries = make_grids(6, 5, table, weight=15)
    unaries = np.where(unaries % 10 == 0, np.inf, unaries)
    for unary, result in zip(unaries, of.solve_batch(model, unaries, "rrr"), strict=True):
        item = build_item_model(model, unary)
        assert of.solve(item, "expansion", init=result.labels).energy == result.energy


def test_expansion_stops_after_its_cycles():
    model, unaries = make_grids(8, 8)
    first, last = (
        np.array([r.energy for r in of.solve_batch(model, unaries, {"use": "expansion", **option})])
        for option in ({"cycles": 1}, {})
    )
    assert (first >= last).all()
    assert (first > last).any()


def test_results_depend_on_neither_threads_nor_other_items(monkeypatch):
    model, unaries = make_grids(30, 12)
    expected = of.solve_batch(model, unaries / 7, threads=1)
    monkeypatch.setattr("oriframe.runtime.batch.runner._MAX_CHUNK_ITEMS", 11)
    results = of.solve_batch(model, unaries[::-1] / 7, threads=3)[::-1]
    assert [(r.energy, r.lower_bound) for r in results] == [
        (r.energy, r.lower_bound) for r in expected
    ]


def test_wide_items_get_bounds_and_under_a_time_limit_proofs():
    model, unaries = make_grids(12, 12)
    results = of.solve_batch(model, unaries)
    assert {result.status for result in results} == {"optimal", "feasible"}
    for result, optimum in zip(
        results, of.solve_batch(model, unaries, time_limit=1e4), strict=True
    ):
        assert optimum.status == "optimal"
        assert result.lower_bound <= optimum.energy <= result.energy <= 1.01 * result.lower_bound
