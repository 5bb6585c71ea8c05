import logging

import attrs
import numpy as np
import pytest

import oriframe as of
from oriframe.plugin_api import Cache, MaxFlow, freeze
from oriframe.testing.maxflow_checks import check_maxflow
from oriframe_plugins.algorithms.flow import FlowGraph, long_paths, max_flow
from oriframe_plugins.algorithms.flow.pseudoflow import run_pseudoflow
from oriframe_plugins.algorithms.flow.push_relabel import run_push_relabel
from tests.support.cuts import ScipyMaxFlow, make_random_edges

ALGORITHMS = [run_pseudoflow, run_push_relabel, long_paths.push_max_flow]


@attrs.frozen
class PushingEngine(MaxFlow):
    """Takes the cut from the residual network that `push` leaves, without pushing more flow."""

    updates_residuals = True
    push: object = None

    def compute_min_cut(self, network, run, cache, changed_nodes=None):
        wide = network._replace(
            residual=network.residual.astype(float), excess=network.excess.astype(float)
        )
        try:
            self.push(wide, run.create_token())
        finally:
            network.residual[:], network.excess[:] = wide.residual, wide.excess
        is_reached, heads = network.excess > 0, network.tails.reshape(-1, 2)[:, ::-1].ravel()
        while (arcs := is_reached[network.tails] & ~is_reached[heads] & (wide.residual > 0)).any():
            is_reached[heads[arcs]] = True
        return is_reached


@pytest.mark.parametrize("push", ALGORITHMS)
def test_algorithm_passes_conformance_check(push):
    for seed in range(40):
        check_maxflow(PushingEngine(push), np.random.default_rng(seed))


@pytest.mark.parametrize("push", ALGORITHMS)
@pytest.mark.parametrize("seed", range(8))
def test_cut_with_hubs_and_hard_arcs_matches_scipy(push, seed):
    rng, node_count = np.random.default_rng(seed), 500
    spokes = np.column_stack([rng.integers(2, size=400), rng.integers(2, node_count, 400)])
    edges = np.concatenate([make_random_edges(rng, node_count, 700), spokes[: seed * 50]])
    graph = FlowGraph.from_edges(node_count, freeze(edges.astype(np.uint32)))
    residual = rng.choice([0, 0, 0, 1, 4, 10**4], edges.size)
    excess = rng.integers(-9, 10, node_count)
    expected = ScipyMaxFlow().compute_min_cut(
        graph.wrap_capacities(1.0 * residual, 1.0 * excess), of.Run(), Cache()
    )
    network = graph.wrap_capacities(1.0 * residual, 1.0 * excess)
    assert (PushingEngine(push).compute_min_cut(network, of.Run(), Cache()) == expected).all()


@pytest.mark.parametrize("steps_per_check", [100, 10**9])
@pytest.mark.parametrize("pass_count", [1, 100])
def test_scans_decide_the_switch_to_pseudoflow(pass_count, steps_per_check, caplog, monkeypatch):
    unary = np.random.default_rng(0).normal(size=(14, 14, 24))
    distances = np.abs(np.arange(24)[:, None] - np.arange(24))
    model = of.Model.grid(unary, np.where(distances > 1, np.inf, 0))
    expected = of.solve(model, "ishikawa")
    monkeypatch.setattr(long_paths, "_MIN_SCAN_BUDGET", 0)
    monkeypatch.setattr(long_paths, "_MAX_CLOSURE_PASSES", pass_count)
    monkeypatch.setattr(max_flow, "_STEPS_PER_CHECK", steps_per_check)
    with caplog.at_level(logging.DEBUG, "oriframe_plugins.algorithms.flow"):
        result = of.solve(model, "ishikawa")
    assert ("switches to pseudoflow" in caplog.text) == (pass_count == 1)
    assert result.status == "optimal"
    assert (result.labels == expected.labels).all()
