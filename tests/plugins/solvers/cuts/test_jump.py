import numpy as np
import pytest

import oriframe as of
from oriframe.testing.brute_force import energies
from oriframe_plugins.algorithms.convex.costs import find_convex_edges
from oriframe_plugins.algorithms.convex.jumps import JumpMoves
from oriframe_plugins.algorithms.convex.planar_dual import solve_grid_dual
from oriframe_plugins.algorithms.convex.spanning_tree import integrate_differences
from tests.support.convex import make_convex_model


def list_solvers(result):
    return [stage.name for stage in result.stages if stage.kind == "solver"]


@pytest.mark.parametrize("seed", range(24))
def test_jump_moves_prove_convex_models(seed):
    model = make_convex_model(seed, variable_count=4)
    result = of.solve(model, "jump")
    assert result.energy == result.lower_bound == pytest.approx(energies(model).min())
    assert "ishikawa" not in list_solvers(result)


@pytest.mark.parametrize("seed", range(4))
def test_large_steps_reach_the_optimum_of_the_layered_cut(seed):
    model = make_convex_model(seed, variable_count=12, label_count=40)
    result = of.solve(model, "jump")
    assert result.energy == result.lower_bound == pytest.approx(of.solve(model, "ishikawa").energy)


def test_phase_unwrapping_is_proved_in_either_form():
    rng = np.random.default_rng(0)
    rows, columns = np.indices((12, 12))
    phases = (1.5 * rows + columns + rng.normal(0, 0.9, rows.shape)).ravel() % (2 * np.pi)
    edges = of.Model.grid(np.zeros((12, 12, 2))).factors[1].scopes
    steps, wraps = phases[edges[:, 0]] - phases[edges[:, 1]], np.arange(8)
    tables = (2 * np.pi * (wraps[:, None] - wraps) + steps[:, None, None]) ** 2
    forms = of.Table(edges, tables), of.Difference(edges, (2 * np.pi) ** 2, 2, steps / (2 * np.pi))
    first, second = (of.solve(of.Model([8] * 144, [form]), "jump") for form in forms)
    assert first.status == second.status == "optimal"
    assert first.energy == pytest.approx(second.energy)


def test_nonconvex_unary_costs_go_to_the_fallback():
    model = of.Model([3, 3], [of.Unary([[1, 9, 0], [0, 9, 3]]), of.Difference([[0, 1]], 5, 2)])
    result = of.solve(model, "jump")
    assert (result.energy, result.status) == (1, "optimal")
    assert "ishikawa" in list_solvers(result)


@pytest.mark.parametrize(
    ("unary", "truncation", "expected"),
    [
        ([0, 1, 2, 4], np.inf, {"jump", "ishikawa"}),
        ([0, 3, 1, 4], 9, {"ishikawa"}),
        ([0] * 4, 4, set()),
    ],
)
def test_estimates_follow_convexity(unary, truncation, expected):
    smoothness = of.Difference([[0, 1]], power=2, truncation=truncation)
    structure = of.Structure(of.Model([4, 4], [of.Unary([unary, unary]), smoothness]))
    solvers = {name: of.Pipeline.from_config(name).solver for name in ("jump", "ishikawa")}
    assert {name for name in solvers if solvers[name].estimate_work(structure, 0)} == expected


def test_default_pipeline_proves_a_wide_convex_grid():
    labels, image = np.arange(40), np.random.default_rng(0).integers(40, size=(12, 12, 1))
    result = of.solve(of.Model.grid(np.abs(image - labels), (labels[:, None] - labels) ** 2))
    assert result.status == "optimal"
    assert list_solvers(result)[-1] == "jump"


def test_large_table_batches_are_not_merged_beyond_the_limit(monkeypatch):
    monkeypatch.setattr(of.limits, "TABLE_ENTRIES", 40)
    tables = (np.subtract.outer(*[np.arange(4)] * 2) + np.array([1, -2])[:, None, None]) ** 2
    factors = [of.Table([[0, 1], [1, 2]], tables), of.Table([[2, 3], [3, 0]], tables)]
    model = of.Model([4] * 4, factors)
    assert of.solve(model, "jump").lower_bound == energies(model).min()


def test_merged_regions_start_near_optimum_of_noisy_phases():
    rows, columns = np.indices((64, 64))
    noise = np.random.default_rng(0).normal(0, 0.2, rows.shape)
    turns = (0.05 * rows + 0.03 * columns + noise).ravel() % 1
    edges = of.Model.grid(np.zeros((64, 64, 2))).factors[1].scopes
    model = of.Model([16] * 64**2, [of.Difference(edges, 1, 2, turns[edges] @ [1, -1])])
    start = integrate_differences(model, find_convex_edges(model, of.Run()), of.Run())
    assert model.energy(start) < 1.01 * of.solve(model, "jump").energy


def make_offset_grid(rng, edges, variable_count, label_count):
    """Return costs with random offsets, on `edges` in a random order and orientation."""
    edges = rng.permuted(rng.permutation(edges), axis=1)
    weights, offsets = rng.integers(1, 4, len(edges)), rng.integers(-6, 7, len(edges)) / 4
    factors = of.Difference(edges, weights, rng.integers(1, 3), offsets)
    return of.Model([label_count] * variable_count, [factors])


@pytest.mark.parametrize("shape", [(2, 2), (2, 7), (7, 2), (9, 11)])
def test_planar_dual_gives_optimal_labels_and_flows(shape):
    rng, run = np.random.default_rng(shape), of.Run()
    model = make_offset_grid(rng, of.neighbour_edges(shape, 4)[0], np.prod(shape), 24)
    edges = find_convex_edges(model, run)
    moves = JumpMoves(model, edges, *solve_grid_dual(model, edges, run), run)
    assert moves.energy == of.solve(model, "ishikawa").energy
    assert moves.compute_lower_bound() == pytest.approx(moves.energy)


@pytest.mark.parametrize("first_edge", [(0, 1), (1, 2), (3, 4), (0, 2)])
def test_narrow_label_ranges_and_near_grids_are_proved(first_edge):
    rng, run, edges = np.random.default_rng(0), of.Run(), of.neighbour_edges((3, 4), 4)[0].copy()
    edges[(edges == (0, 1)).all(axis=1)] = first_edge
    model = make_offset_grid(rng, edges, 12, 3)
    is_grid = solve_grid_dual(model, find_convex_edges(model, run), run) is not None
    assert is_grid == (first_edge == (0, 1))
    result = of.solve(model, "jump")
    assert (result.energy, result.status) == (of.solve(model, "ishikawa").energy, "optimal")
