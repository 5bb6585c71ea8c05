import os
import tracemalloc

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import oriframe as of
from oriframe.plugin_api import Resumption
from oriframe_plugins.algorithms.cost_network import restarts, search
from oriframe_plugins.algorithms.cost_network.clause_learning import SATISFIABLE, UNSATISFIABLE
from oriframe_plugins.algorithms.cost_network.feasibility import FeasibilitySearch
from oriframe_plugins.algorithms.cost_network.formulation import formulate_model
from tests.support.constrained import make_constrained_model
from tests.support.samples import make_random_tables

#: The number of models that are compared with toulbar2.
PEER_MODEL_COUNT = int(os.getenv("ORIFRAME_PEER_MODELS", "5"))


def assert_same_proof(model, solver, reference_solver):
    result, expected = of.solve(model, solver), of.solve(model, reference_solver)
    assert result.status == expected.status
    assert result.status in ("optimal", "infeasible")
    assert result.energy == pytest.approx(expected.energy, rel=1e-11)


def build_not_equal_tables(size, label_count):
    edges = np.column_stack(np.triu_indices(size, 1))
    return of.Table(edges, np.tile(np.diag(np.full(label_count, np.inf)), (len(edges), 1, 1)))


@pytest.mark.parametrize("seed", range(40))
def test_hbfs_agrees_with_elimination(seed, monkeypatch):
    if seed % 2:  # search, restart and learn clauses even on small models
        monkeypatch.setattr(restarts, "_ROOT_TABLE_SIZE", 4)
        monkeypatch.setattr(restarts, "_FIRST_RESTART", 1000)
        monkeypatch.setattr(search, "_SLICE", 4000)
        monkeypatch.setattr(search, "_LEARNING_DELAY", 0)
    assert_same_proof(make_constrained_model(seed, 10), "hbfs", "elimination")


@pytest.mark.parametrize("seed", range(PEER_MODEL_COUNT))
def test_hbfs_agrees_with_toulbar2(seed):
    pytest.importorskip("pytoulbar2")
    assert_same_proof(make_constrained_model(seed, 32, 2), "hbfs", "toulbar2")


def test_rounding_errors_do_not_circulate_between_tables():
    model = make_constrained_model(192, 32, 2)
    assert of.solve(model, {"use": "hbfs", "work": 1e8}).status == "optimal"


@pytest.mark.parametrize("label_count", [20, 27])
def test_assignment_as_tables_needs_no_backtracking(label_count):
    costs = np.random.default_rng(0).random((20, label_count))
    tables = build_not_equal_tables(20, label_count)
    model = of.Model(np.full(20, label_count), [of.Unary(costs), tables])
    result = of.solve(model, {"use": "hbfs", "work": 2e7})
    assert result.status == "optimal"
    assert result.energy == pytest.approx(costs[linear_sum_assignment(costs)].sum())


def test_pigeonhole_tables_are_refuted_without_a_decision():
    result = of.solve(of.Model(np.full(13, 12), [build_not_equal_tables(13, 12)]), "hbfs")
    assert (result.status, result.stages[0].figures["decisions"]) == ("infeasible", 0)


@pytest.mark.parametrize("seed", range(8))
def test_clause_learning_agrees_with_tree_search(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    scopes = rng.permuted(np.tile(np.arange(70), (300, 1)), axis=1)[:, :3]
    model = of.Model(np.full(70, 2), [of.Clauses(scopes, rng.integers(2, size=(300, 3)), np.inf)])
    learning = FeasibilitySearch(formulate_model(model, run := of.Run()), 0, run)
    status = learning.advance(10**9, run)
    monkeypatch.setattr(search, "_LEARNING_DELAY", np.inf)
    is_feasible = of.solve(model, "hbfs").status == "optimal"
    assert status == (SATISFIABLE if is_feasible else UNSATISFIABLE)
    assert not is_feasible or model.energy(learning.decode_indices()) == 0


def test_resumed_search_keeps_true_bounds_and_reaches_the_proof():
    model, run = make_random_tables(0, 24, 130), of.Run()
    optimum, bounds = of.solve(model, "hbfs").energy, [-np.inf]
    problem = of.Problem(model).with_hint(Resumption())
    solver = run.load_component(of.Solver, {"use": "hbfs", "work": 1e5})
    while bounds[-1] < optimum and len(bounds) < 2000:
        bounds.append(run.solve(solver, problem).lower_bound)
    assert len(bounds) > 3
    assert bounds == sorted(bounds)
    assert bounds[-1] == optimum


def test_search_is_repeated_after_its_trail_overflows(monkeypatch):
    create_network, trail_sizes = restarts.create_network, []

    def create_with_short_first_trail(formulation, scale, trail_size, run):
        trail_sizes.append(trail_size if trail_sizes else 8)
        return create_network(formulation, scale, trail_sizes[-1], run)

    monkeypatch.setattr(restarts, "create_network", create_with_short_first_trail)
    monkeypatch.setattr(restarts, "_ROOT_TABLE_SIZE", 4)
    assert_same_proof(make_random_tables(0, 14, 60), "hbfs", "elimination")
    assert len(trail_sizes) > 1


@pytest.mark.parametrize("scale", [1e-100, 1, 1e90])
def test_small_costs_are_resolved_beside_large_ones(scale):
    rng = np.random.default_rng(0)
    edges = np.column_stack(np.triu_indices(9, 1))
    costs = scale * rng.random((len(edges), 3, 3))
    costs[:, 0, 0] *= 1e9
    assert_same_proof(of.Model(np.full(9, 3), [of.Table(edges, costs)]), "hbfs", "elimination")


def test_reward_clauses_take_memory_only_for_allowed_labels():
    label_count = 2**20
    unary = of.SparseUnary([0, 0, 1, 1, 2, 2], [7, label_count - 1] * 3, [0, 1] * 3)
    rewards = of.Clauses([[0, 1, 2]] * 2, [[label_count - 1] * 3, [7, 7, 8]], [-5, -9])
    model = of.Model([label_count] * 3, [unary, rewards])
    result = of.solve(model, "hbfs")
    assert result.energy == result.lower_bound == -2
    tracemalloc.start()
    try:
        formulate_model(model, of.Run())
        assert tracemalloc.get_traced_memory()[1] < label_count
    finally:
        tracemalloc.stop()


def test_hbfs_solves_the_neighbourhoods_of_lns():
    model = make_random_tables(0, 14, 60)
    assert_same_proof(model, {"use": "lns", "solver": "hbfs", "entries": 2**24}, "elimination")
