import numpy as np
import pytest

import oriframe as of
from oriframe_plugins.algorithms.message_passing import state
from tests.support import naive
from tests.support.pairwise import DISTANCE, compute_chain_optimum, make_mixed_pairwise


@pytest.fixture(scope="module")
def gradient_unary():
    """An image that is large enough for float32, a static label count and two fronts."""
    noisy = np.linspace(0, 7, 200) + np.random.default_rng(0).normal(0, 1, (170, 200))
    return np.abs(noisy[..., None] - np.arange(8)) * 3


@pytest.mark.parametrize("scales", [(1,), (1e-12,), (1e-12, 1, 1e12)])
@pytest.mark.parametrize("forbidden", [0, 0.2])
def test_bound_is_valid_and_tight_on_most_seeds(scales, forbidden):
    proof_count = 0
    for seed in range(25):
        model = make_mixed_pairwise(seed, variable_count=4, scales=scales, forbidden=forbidden)
        result = of.solve(model, "trws")
        tolerance = model.tolerance(result.labels) if result.energy < np.inf else 0
        assert result.lower_bound <= naive.compute_optimum(model) + tolerance, f"{seed = }"
        proof_count += result.gap == 0
    assert proof_count >= 15


def test_large_image_matches_graphcut_at_any_thread_count(gradient_unary):
    unary = gradient_unary.round()
    model = of.Model.grid(np.where(np.arange(8) % 7, 99, unary), weights=2)
    optimum = of.solve(of.Model.grid(unary[..., ::7], weights=2), "graphcut").energy
    config = {"use": "trws", "iterations": 2}
    serial, parallel = (of.solve(model, config, threads=threads) for threads in (1, 2))
    assert serial.lower_bound == parallel.lower_bound <= optimum
    assert (serial.labels == parallel.labels).all()
    assert of.solve(model, "trws").lower_bound == optimum


def test_session_restores_messages(gradient_unary):
    unary = gradient_unary[:20, ::10].copy()
    session = of.Pipeline.from_config("trws").session()
    cold = session.solve(of.Model.grid(unary, weights=2))
    unary[3, 3] += np.arange(8) / 100
    warm = session.solve(of.Model.grid(unary, weights=2))
    assert warm.stages[0].figures["iterations"] < cold.stages[0].figures["iterations"] / 2


def test_session_discards_infinite_messages():
    session, equality = of.Pipeline.from_config("trws").session(), np.where(np.eye(2), 0, np.inf)
    session.solve(of.Model.grid([[0, 0], [0, 0], [0, np.inf]], equality))
    assert session.solve(of.Model.grid([[1, 0], [1, 0], [1, 0]], equality)).lower_bound == 0


@pytest.mark.parametrize(("power", "truncation"), [(2, 30), (2, np.inf), (1, 7.5), (1, np.inf)])
def test_float32_bound_is_valid_and_close_with_multi_register_rows(monkeypatch, power, truncation):
    rng = np.random.default_rng(0)
    unary = np.where(rng.random((200, 20)) < 0.2, np.inf, rng.normal(0, 3, (200, 20)))
    table = np.minimum(DISTANCE[:20, :20] ** power, truncation) / 4
    weights = rng.uniform(0, 2, 199)
    monkeypatch.setattr(state, "_MIN_SPECIALISED_ENTRIES", 0)
    result = of.solve(of.Model.grid(unary, table, weights), {"use": "trws", "iterations": 1})
    optimum = compute_chain_optimum(unary, table, weights)
    assert result.energy == pytest.approx(optimum)
    assert optimum - 0.01 < result.lower_bound < optimum


def test_restart_on_unstable_variables_lowers_energy():
    unary = np.random.default_rng(0).random((130, 130, 4))
    unary[:100, :, 0] -= 1
    unary[:100] -= unary[:100].min(axis=-1, keepdims=True)
    model, reports = of.Model.grid(unary, weights=0.4), []
    result = of.solve(model, {"use": "trws", "iterations": 30}, observers=[reports.append])
    energy_at_restart = next(report.energy for report in reports if report.stage == "trws > trws")
    assert 0 < result.stages[1].size_in.variables <= 30 * 130
    assert result.lower_bound <= result.energy < energy_at_restart
