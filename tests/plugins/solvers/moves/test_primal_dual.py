import numpy as np
import pytest

import oriframe as of
from oriframe_plugins.algorithms.flow import tiled_flow
from oriframe_plugins.algorithms.graph import tiles
from oriframe_plugins.algorithms.moves import stored_costs
from oriframe_plugins.algorithms.moves.primal_dual import levelling, solver


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    """Give small models the tiles, threads and levelling of large ones."""
    monkeypatch.setattr(tiles, "_MIN_TILE_SIZE", 32)
    monkeypatch.setattr(tiles, "_MIN_EDGE_LENGTHS", 1)
    monkeypatch.setattr(solver, "_MIN_PARALLEL_ROOTS", 4)
    monkeypatch.setattr(solver, "_MIN_LEVELLED_VARIABLES", 1)
    monkeypatch.setattr(solver, "_NOISY_CUT_FRACTION", 1)
    monkeypatch.setattr(tiled_flow, "_MIN_NODES", 1)
    monkeypatch.setattr(tiled_flow, "_MIN_WEAK_FRACTION", 0)
    monkeypatch.setattr(stored_costs, "_CHUNK_SIZE", 100)


def make_model(seed, label_count):
    """A grid and a hub. Some labels are forbidden, and for odd seeds the costs are not integers."""
    rng, n = np.random.default_rng(seed), 16 * 16
    hub_edges = np.column_stack([np.arange(1, n, 9), np.zeros(n // 9 + 1, int)])
    edges = np.vstack([of.Model.grid(np.zeros((16, 16, 2))).factors[1].scopes, hub_edges])
    unary, weights = 40 * rng.random((n, label_count)) - 9, 12 * rng.random(len(edges))
    unary[:, 1:][rng.random((n, label_count - 1)) < 0.1] = np.inf
    if seed % 2 == 0:
        unary, weights = unary.round(), weights.round()
    table = np.abs(np.subtract.outer(range(label_count), range(label_count))).clip(max=3)
    return of.Model([label_count] * n, [of.Unary(unary), of.Pairwise(edges, table, weights)])


@pytest.mark.parametrize("label_count", [3, 8, 19])
@pytest.mark.parametrize("seed", range(4))
def test_tiles_make_the_moves_of_plain_expansion_at_any_thread_count(seed, label_count):
    model = make_model(seed, label_count)
    expected = of.solve(model, "expansion", threads=1).labels
    for name, thread_count in ("fastpd", 1), ("fastpd", 3), ("expansion", 3):
        assert (of.solve(model, name, threads=thread_count).labels == expected).all()


@pytest.mark.parametrize("seed", range(4))
def test_noisy_labels_get_plain_moves_before_the_duals(seed, monkeypatch):
    monkeypatch.setattr(solver, "_NOISY_CUT_FRACTION", 0.7)
    monkeypatch.setattr(solver, "_SMOOTH_CUT_FRACTION", 0.1)
    model, select_unit, calls = make_model(seed, 8), solver.select_unit, []
    expected = of.solve(model, "expansion").labels
    try_move = solver.MoveCutSolver.try_move
    monkeypatch.setattr(solver, "select_unit", lambda *a: calls.append("duals") or select_unit(*a))
    monkeypatch.setattr(
        solver.MoveCutSolver, "try_move", lambda *a: calls.append("plain") or try_move(*a)
    )
    assert (of.solve(model, "fastpd").labels == expected).all()
    assert calls[0] == "plain" and calls.index("duals") == len(calls) - 1 <= 8


@pytest.mark.parametrize("seed", range(4))
def test_session_follows_a_few_changed_weights(seed):
    rng, model = np.random.default_rng(seed), make_model(seed, 9)
    session = of.Pipeline.from_config({"preprocess": "recycle", "solver": "expansion"}).session()
    unary, pairwise = model.factors
    for _ in range(4):
        previous, weights = session.solve(model), pairwise.weights.copy()
        weights[rng.integers(len(weights), size=3)] = rng.choice([0, 60], 3)
        model = of.Model(
            model.n_labels, [unary, of.Pairwise(pairwise.scopes, pairwise.table, weights)]
        )
        expected = of.solve(model, "expansion", init=previous.labels)
        assert session.solve(model).energy == pytest.approx(expected.energy)


@pytest.mark.parametrize("seed", range(3))
def test_huge_weights_at_initial_labels_leave_no_rounding_error(seed):
    rng, (unary, pairwise) = np.random.default_rng(seed), make_model(1, 5).factors
    weights = np.where(rng.random(len(pairwise)) < 0.03, 1e18, pairwise.weights)
    model = of.Model(
        [5] * len(unary), [unary, of.Pairwise(pairwise.scopes, pairwise.table, weights)]
    )
    result = of.solve(model, "fastpd")
    assert of.solve(model, "expansion", init=result.labels).energy == pytest.approx(result.energy)


@pytest.mark.parametrize("seed", range(2))
def test_levelling_halves_the_positive_excesses(seed, monkeypatch):
    model, counts = make_model(seed, 19), []
    labels = of.solve(model, "expansion").labels
    for select_unit in lambda *_: 0.0, levelling.select_unit:
        monkeypatch.setattr(solver, "select_unit", select_unit)
        run = of.Run()
        engine = run.load_component(of.plugin_api.MaxFlow, "bk")
        duals = solver.PrimalDualCutSolver(model, model.as_labels(labels), engine, run)
        duals.prepare_duals(run)
        counts.append(np.bitwise_count(duals._duals.flags).sum())
    assert counts[1] < counts[0] / 2
