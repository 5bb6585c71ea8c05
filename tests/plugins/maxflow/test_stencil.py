import logging

import numpy as np
import pytest

import oriframe as of
from oriframe.plugin_api import Cache, freeze
from oriframe_plugins.algorithms.flow import FlowGraph, stencil, stencil_building
from oriframe_plugins.algorithms.flow.chains import push_along_chains
from oriframe_plugins.algorithms.flow.stencil import find_steps
from oriframe_plugins.algorithms.flow.stencil_building import (
    EdgeBatch,
    _select_capacity_type,
    build_stencil_network,
)
from oriframe_plugins.algorithms.flow.stencil_flow import compute_stencil_cut
from oriframe_plugins.algorithms.flow.stencil_levelling import level_stencil
from oriframe_plugins.algorithms.roof_duality import stencil_cut
from oriframe_plugins.maxflow.bk import BK
from tests.support.cuts import ScipyMaxFlow, make_random_edges

GRIDS = [((1500,), 2), ((30, 41), 4), ((200, 5), 8), ((11, 12, 13), 6), ((9, 8, 35), 26)]


def make_grid_model(rng, shape, connectivity):
    """Return a grid with integer costs, whose terminals are dense, scattered or few."""
    unary = rng.integers(-20, 20, (*shape, 2)) * rng.choice([1, 30])
    unary = unary * (rng.random((*shape, 1)) < rng.choice([1, 0.1, 0.005]))
    unary = np.where(rng.random(unary.shape) < 0.002, np.inf, unary)
    unary[np.isinf(unary).all(axis=-1)] = 0
    table = [None, None, [[1, 4], [2, 0]], [[0, np.inf], [1, 0]]][rng.integers(4)]
    return of.Model.grid(
        unary,
        table,
        lambda first, second: rng.integers(1, 12, len(first)),
        connectivity=connectivity,
        mask=rng.random(shape) < rng.choice([1, 0.9]),
    )


def try_stencil_cut(model, monkeypatch, run=None):
    monkeypatch.setattr(stencil_cut, "_MIN_VARIABLES", 0)
    monkeypatch.setattr(stencil_building, "_MAX_FLOAT32_INTEGER", 0)  # saves compilation
    return stencil_cut.try_stencil_cut(model, BK(), run or of.Run())


@pytest.mark.parametrize(("shape", "connectivity"), GRIDS)
@pytest.mark.parametrize("seed", range(8))
def test_stencil_cut_matches_explicit_cut(shape, connectivity, seed, monkeypatch):
    model = make_grid_model(np.random.default_rng([seed, connectivity]), shape, connectivity)
    expected = of.solve(model, "graphcut")
    solution = try_stencil_cut(model, monkeypatch)
    assert solution.is_proved
    assert model.energy(solution.labels) == expected.energy
    assert expected.energy == np.inf or (solution.labels == expected.labels.ravel()).all()


@pytest.mark.parametrize("scale", [1 / 7, 1e-200, 2**40 + 1, 1e200 / 3])
def test_stencil_cut_is_optimal_at_any_scale(scale, monkeypatch):
    rng = np.random.default_rng(0)
    unary = rng.integers(40, size=(12, 12, 12, 2))
    model = of.Model.grid(unary, None, 5)
    solution = try_stencil_cut(of.Model.grid(unary * float(scale), None, 5.0 * scale), monkeypatch)
    assert model.energy(solution.labels) == of.solve(model, "graphcut").energy


@pytest.mark.parametrize("seed", range(6))
def test_reversed_and_parallel_edges_give_smallest_source_side(seed):
    rng, node_count = np.random.default_rng(seed), 600
    steps = rng.choice([1, 3, 40], 4 * node_count)
    tails = rng.integers(node_count - steps)
    edges = freeze(rng.permuted(np.column_stack([tails, tails + steps]), axis=1).astype(np.uint32))
    capacities, excess = 1.0 * rng.integers(4, size=edges.shape), rng.integers(-5, 6, node_count)
    explicit = FlowGraph.from_edges(node_count, edges).wrap_capacities(capacities.ravel(), excess)
    unary = freeze(np.column_stack([excess, np.zeros(node_count)]))
    steps, batch = find_steps(node_count, [edges]), EdgeBatch(edges, freeze(capacities.flatten()))
    network, unit = build_stencil_network(steps, unary, [batch], True, of.Run())
    source_side = compute_stencil_cut(network, unit, of.Run())
    expected = ScipyMaxFlow().compute_min_cut(explicit, of.Run(), Cache())
    assert (np.flatnonzero(source_side) - 40).tolist() == np.flatnonzero(expected).tolist()


def make_volume(seed, scale, table=None):
    """Return a grid that is large enough for implicit edges, in which the smoothing matters."""
    rng = np.random.default_rng(seed)
    unary = rng.integers(40, size=(70, 15, 16, 2)) * scale
    weights = [rng.integers(1, 9, np.diff(unary[..., 0], axis=k).shape) * scale for k in range(3)]
    return of.Model.grid(unary, table, weights)


@pytest.mark.parametrize("table", [None, [[1, 2], [3, 1]]])
@pytest.mark.parametrize("pipeline", ["graphcut", "auto"])
def test_grid_is_cut_and_verified_without_an_edge_array(pipeline, table):
    model = make_volume(0, 1, table)
    result, pairs = of.solve(model, pipeline), model.factors[1]
    assert result.status == "optimal"
    assert "scopes" not in vars(pairs)
    explicit = of.Model(model.n_labels, [model.factors[0], type(pairs)(**pairs.arrays())])
    expected = of.solve(explicit, {"use": "graphcut", "maxflow": ScipyMaxFlow()})
    assert result.energy == expected.energy
    assert (result.labels.ravel() == expected.labels).all()


@pytest.mark.parametrize("scale", [1, 1 / 7])
@pytest.mark.parametrize("seed", range(3))
def test_regions_give_one_optimum_at_any_thread_count(seed, scale, monkeypatch):
    model = make_volume(seed, scale)
    expected = of.solve(model, "graphcut")
    monkeypatch.setattr(stencil, "_MIN_REGION_SIZE", 2**12)
    results = [of.solve(model, "graphcut", threads=count) for count in (1, 2, 3)]
    assert abs(results[0].energy - expected.energy) <= results[0].tolerance
    assert all((result.labels == results[0].labels).all() for result in results)


@pytest.mark.parametrize("thread_count", [2, 3, 4])
def test_levelling_gives_one_flow_at_any_thread_count(thread_count, monkeypatch):
    monkeypatch.setattr(stencil, "_MIN_REGION_SIZE", 2**12)
    model, networks = make_volume(0, 1), []
    unary, (batch,) = stencil_cut._compute_capacities(model)
    steps = find_steps(model.n_variables, [batch.edges])
    for run in of.Run(), of.Run(threads=thread_count):
        networks.append(build_stencil_network(steps, unary, [batch], True, run)[0])
        level_stencil(networks[-1], 5, run)
    np.testing.assert_equal(*networks)


@pytest.mark.parametrize(
    ("max_capacity", "is_integral", "expected"),
    [(2666, True, np.int16), (2667, True, np.float32), (10**6, True, float), (9, False, float)],
)
def test_capacities_have_narrowest_exact_type(max_capacity, is_integral, expected):
    assert np.dtype(_select_capacity_type(6, max_capacity, np.inf, is_integral)[0]) == expected


@pytest.mark.parametrize("pipeline", ["graphcut", "qpbo"])
@pytest.mark.parametrize("label", [0, 1])
def test_scribbles_switch_to_push_relabel(pipeline, label, caplog):
    rng, unary = np.random.default_rng(0), np.zeros((260, 64, 2))
    unary[0, :, label] = unary[-1, :20, 1 - label] = np.inf
    model = of.Model.grid(unary, None, lambda first, second: rng.integers(1, 99, len(first)))
    with caplog.at_level(logging.DEBUG, "oriframe_plugins.algorithms.flow"):
        result = of.solve(model, pipeline)
    assert "switches to push-relabel" in caplog.text
    expected = of.solve(model, {"use": "graphcut", "maxflow": ScipyMaxFlow()})
    assert result.status == "optimal"
    assert (result.labels == expected.labels).all()


@pytest.mark.parametrize("table", [[[0, 0], [np.inf, 0]], [[0, np.inf], [0, 0]]])
@pytest.mark.parametrize("axis", range(2))
def test_flow_along_chains_is_maximum_on_each_chain(axis, table):
    nodes = np.moveaxis(np.arange(900).reshape(30, 30), axis, 0)
    arcs = (nodes[1:], nodes[:-1]), (nodes[2:, 1:], nodes[:-2, :-1])
    edges = np.concatenate([np.stack(ends, axis=-1).reshape(-1, 2) for ends in arcs])
    unary = np.column_stack([np.random.default_rng(0).integers(-9, 9, 900), np.zeros(900)])
    model = of.Model([2] * 900, [of.Unary(unary), of.Pairwise(edges, table)])
    steps = find_steps(900, [model.factors[1].scopes])
    network, _ = build_stencil_network(
        steps, *stencil_cut._compute_capacities(model), False, of.Run()
    )
    push_along_chains(network, of.Run().create_token())
    chains = model.with_factors([of.Unary(unary), of.Pairwise(edges[: 29 * 30], table)])
    assert unary[:, 0].sum() - network.excess.clip(0).sum() == of.solve(chains, "graphcut").energy


def test_hubs_and_sparse_graphs_are_not_stencils():
    star = np.column_stack([np.zeros(999), np.arange(1, 1000)])
    for edges in star, make_random_edges(np.random.default_rng(0), 1000, 3000), star[:9]:
        assert find_steps(1000, [freeze(edges.astype(np.uint32))]) is None


@pytest.mark.parametrize(("table", "weight"), [(None, -1), ([[2, 0], [0, 1]], 1)])
def test_nonsubmodular_grid_is_declined(table, weight, monkeypatch):
    assert try_stencil_cut(of.Model.grid(np.zeros((9, 9, 2)), table, weight), monkeypatch) is None


def test_separable_tables_leave_unary_costs_to_decide(monkeypatch):
    unary = np.random.default_rng(0).integers(-9, 9, (20, 20, 2))
    model = of.Model.grid(unary, [[0, 1], [2, 3]])
    solution = try_stencil_cut(model, monkeypatch)
    assert model.energy(solution.labels) == of.solve(model, "graphcut").energy


def test_expired_run_gives_labels_without_proof(monkeypatch):
    model = of.Model.grid(np.random.default_rng(0).integers(99, size=(400, 400, 2)), None, 40)
    solution = try_stencil_cut(model, monkeypatch, of.Run().limited(0))
    assert not solution.is_proved
    assert len(solution.labels) == model.n_variables
