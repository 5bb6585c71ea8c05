"""Moves on `Function`, `Difference`, weighted tables and a user's factor type."""

import numpy as np
import pytest

import oriframe as of
from oriframe.model import get_grid_edges
from tests.support.computed import (
    LookUp,
    as_function,
    make_difference,
    make_random_scopes,
    make_seams,
)
from tests.support.cuts import assert_expansion_optimal, make_image_costs
from tests.support.naive import list_energies


def create_model(unary, *factors):
    return of.Model([unary.shape[1]] * len(unary), [of.Unary(unary), *factors])


def list_stage_names(result):
    return {stage.name for stage in result.stages}


@pytest.mark.parametrize("factor_type", [as_function, LookUp])
@pytest.mark.parametrize("config", ["expansion", "rrr", "swap"])
@pytest.mark.parametrize("has_strips", [False, True])
def test_computed_costs_give_moves_of_tables(has_strips, config, factor_type):
    unary, edges, tables = make_seams(16, frame_count=12 if config == "rrr" else 6)
    unary = np.random.default_rng(0).random(unary.shape) + (unary if has_strips else 0)
    result = of.solve(create_model(unary, factor_type(edges, tables)), config)
    reference = "swap" if config == "swap" else "expansion"
    expected = of.solve(create_model(unary, of.Table(edges, tables)), reference)
    np.testing.assert_array_equal(result.labels, expected.labels)


@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("config", ["rrr", "swap"])
def test_function_receives_only_tuples_that_moves_need(config, order):
    unary, edges, tables = make_seams(16, frame_count=12)
    scopes = edges if order == 2 else np.arange(255).reshape(-1, 3)
    tuple_counts = []

    def compute_costs(rows, labels):
        assert (unary[scopes[rows], labels] < np.inf).all()
        assert len(np.unique(np.column_stack([rows, labels]), axis=0)) == len(rows)
        tuple_counts.append(len(rows))
        return tables[rows, labels[:, 0], labels[:, -1]]

    result = of.solve(model := create_model(unary, of.Function(scopes, compute_costs)), config)
    assert result.energy < model.energy(unary.argmin(axis=1))
    assert sum(tuple_counts) < len(scopes) * 12**order / 3


@pytest.mark.parametrize("config", ["rrr", "swap"])
@pytest.mark.parametrize("scale", [1, 1e9])
def test_moves_remove_infinite_costs_of_any_scale(scale, config):
    unary, edges = make_image_costs(0, side=12)[0].reshape(-1, 5), get_grid_edges((12, 12))
    distances = np.abs(np.subtract.outer(range(5), range(5)))
    table = np.where(distances > 2, np.inf, scale * distances)
    model = create_model(unary, as_function(edges, np.broadcast_to(table, (len(edges), 5, 5))))
    assert model.energy(unary.argmin(axis=1)) == np.inf
    result = of.solve(model, {"use": "expansion"} if config == "rrr" else config)
    assert result.energy < np.inf
    if config == "rrr":
        assert_expansion_optimal(create_model(unary, of.Pairwise(edges, table)), result)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("config", ["auto", "rrr", "swap", "fusion"])
def test_claims_on_mixed_model_agree_with_brute_force(config, seed):
    rng = np.random.default_rng(seed)
    costs = [-1, 0, 0, 1, 2, np.inf]
    factors = [
        make_difference(rng, make_random_scopes(rng, 5, 3, 2), 3, True)[0],
        as_function(make_random_scopes(rng, 5, 2, 2), rng.choice(costs, (2, 3, 3))),
        LookUp(make_random_scopes(rng, 5, 1, 4), rng.choice(costs, (1, 3, 3, 3, 3))),
        of.Table(make_random_scopes(rng, 5, 2, 3), rng.choice(costs, (3, 3, 3)), [1, 2]),
    ]
    model = create_model(rng.choice(costs, (5, 3)), *factors[: 2 + seed % 3])
    result, optimum = of.solve(model, config), min(list_energies(model))
    assert result.lower_bound - 1e-9 <= optimum <= result.energy == model.energy(result.labels)
    assert config != "auto" or result.lower_bound == pytest.approx(optimum)


@pytest.mark.parametrize("seed", range(10))
def test_reduce_fixes_optimal_labels(seed):
    rng = np.random.default_rng(seed)
    difference, table = make_difference(rng, make_random_scopes(rng, 8, 6, 2), 4, True)
    unary = rng.integers(40, size=(8, 4))
    optimum = of.solve(create_model(unary, table), "elimination").energy
    for batch in difference, as_function(table.scopes, table.costs):
        result = of.solve(
            create_model(unary, batch), {"preprocess": ["reduce"], "solver": "elimination"}
        )
        assert result.stages[0].figures["fixed"] > 0
        assert result.energy == pytest.approx(optimum)


def test_truncations_give_expansion_optimal_labels_without_tables():
    rng, edges = np.random.default_rng(0), get_grid_edges((12, 12))
    difference = of.Difference(edges, 3, truncation=rng.uniform(1, 4, len(edges)))
    model = create_model(make_image_costs(0, side=12)[0].reshape(-1, 5), difference)
    result = of.solve(model, "rrr")
    assert "lowering" not in list_stage_names(result)
    assert_expansion_optimal(model, result)


def test_few_allowed_labels_get_warm_start_of_tables():
    unary, edges, tables = make_seams(64)
    model = create_model(unary, as_function(edges, tables))
    expected = of.solve(create_model(unary, of.Table(edges, tables)), "expansion").energy
    assert of.solve(model, {"use": "expansion", "warm_up": 0}).energy != pytest.approx(expected)
    assert of.solve(model, "rrr").energy == pytest.approx(expected)


def test_session_follows_changed_function_and_unary():
    unary, edges, tables = make_seams(24)
    session, seams = of.Pipeline.from_config("rrr").session(), as_function(edges, tables)
    session.solve(create_model(unary, seams))
    unary[::5] = np.where(np.arange(6) % 2, np.inf, 0)
    for frame_tables in tables, tables[::-1]:
        seams = seams if frame_tables is tables else as_function(edges, frame_tables)
        result = session.solve(create_model(unary, seams))
        assert_expansion_optimal(create_model(unary, of.Table(edges, frame_tables)), result)


def test_weighted_table_is_not_multiplied_out():
    rng, (a, b, c) = np.random.default_rng(0), np.indices((64,) * 3)
    triples = np.lib.stride_tricks.sliding_window_view(np.arange(1600), 3)
    curvature = of.Table(triples, np.minimum(np.abs(a - 2 * b + c), 2), rng.random(len(triples)))
    unary = np.where(np.arange(64) < 9, rng.random((1600, 64)), 9)
    model = create_model(unary, curvature)
    assert curvature.count_table_entries(model.n_labels) > of.limits.TABLE_ENTRIES
    result = of.solve(model, {"use": "expansion", "cycles": 1})
    assert result.energy < 0.8 * model.energy(unary.argmin(axis=1))


@pytest.mark.parametrize("label_count", [2, 3])
def test_moves_free_few_variables_of_wide_function(label_count):
    target = np.arange(40) % label_count
    distance = of.Function([range(40)], lambda _, labels: (labels != target).sum(axis=1) ** 2)
    result = of.solve(of.Model([label_count] * 40, [distance]), "expansion")
    np.testing.assert_array_equal(result.labels, target)


def test_default_pipeline_tabulates_only_small_function():
    unary, edges, tables = make_seams(6)
    assert of.solve(create_model(unary, as_function(edges, tables))).status == "optimal"
    unary, edges = np.random.default_rng(0).random((144, 100)), get_grid_edges((12, 12))
    model = create_model(unary, of.Function(edges, lambda _, labels: np.ptp(labels, axis=1) / 50))
    result = of.solve(model)
    assert "lowering" not in list_stage_names(result)
    assert result.energy <= of.solve(model, "rrr").energy


def test_session_reads_changed_data_of_same_callable():
    def compute_costs(rows, labels):
        return weights[rows] * (labels[:, 0] != labels[:, 1])

    unary = np.random.default_rng(0).integers(9, size=(30, 3))
    edges, weights = np.column_stack([range(29), range(1, 30)]), np.zeros(29)
    session = of.Pipeline(preprocess=["recycle"], solver="expansion").session()
    for weights[:] in 0, 1000:
        result = session.solve(create_model(unary, of.Function(edges, compute_costs)))
    assert result.energy == unary.sum(axis=0).min()
