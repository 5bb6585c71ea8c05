import numpy as np
import pytest

import oriframe as of
from oriframe.testing.brute_force import energies
from tests.support import naive
from tests.support.convex import make_convex_model
from tests.support.cuts import DISTANCES, make_image_model


@pytest.mark.parametrize("seed", range(20))
def test_layered_cut_is_exact_on_convex_costs(seed):
    rng = np.random.default_rng(seed)
    label_counts = rng.integers(2, 5, 5)
    width = label_counts.max()
    unary = np.where(np.arange(width) < label_counts[:, None], rng.normal(size=(5, 1)) ** 2, np.inf)
    unary += np.where(rng.random(unary.shape) < 0.15, np.inf, 4 * rng.random(unary.shape))
    table = DISTANCES[:width, :width] ** (1 + seed % 2)
    if seed % 3 == 0:
        table = np.where(np.triu(table > 0) | (table > 2), np.inf, table)
    edges = rng.integers(5, size=(8, 2))
    model = of.Model(label_counts, [of.Unary(unary), of.Pairwise(edges, table, rng.random(8))])
    result = of.solve(model, "ishikawa")
    assert result.energy == result.lower_bound == pytest.approx(naive.compute_optimum(model))


def test_layered_cut_refuses_potts():
    with pytest.raises(of.UnsupportedModelError, match="Use expansion"):
        of.solve(make_image_model(0), "ishikawa")


@pytest.mark.parametrize("seed", range(18))
def test_layered_cut_is_exact_on_every_factor_type(seed):
    model = make_convex_model(seed, has_convex_unary=False, variable_count=4)
    result = of.solve(model, "ishikawa")
    assert result.energy == result.lower_bound == pytest.approx(energies(model).min())


@pytest.mark.parametrize(("warm_up", "needs_cut"), [(1, True), (100, False)])
def test_cut_follows_a_warm_up_that_gives_no_proof(warm_up, needs_cut):
    unary = np.random.default_rng(0).integers(100, size=(6, 6, 12))
    model = of.Model.grid(unary, np.subtract.outer(*[np.arange(12)] * 2) ** 2, 2)
    result = of.solve(model, {"use": "ishikawa", "warm_up": warm_up})
    assert result.energy == result.lower_bound == of.solve(model, "ishikawa").energy
    assert ("layer_edges" in result.stages[0].figures) == needs_cut


def test_stored_arcs_grow_linearly_with_the_label_count():
    edge_counts = []
    for label_count in 50, 200:
        labels = np.arange(label_count)
        image = np.random.default_rng(0).integers(20, 30, (4, 4, 1))
        unary = np.minimum((image - labels) ** 2, 40)
        result = of.solve(of.Model.grid(unary, (labels[:, None] - labels) ** 2), "ishikawa")
        assert result.status == "optimal"
        edge_counts.append(result.stages[-1].figures["layer_edges"])
    assert edge_counts[1] < 5 * edge_counts[0]


def test_parallel_edges_need_only_a_submodular_sum():
    tables = np.array([3 * DISTANCES[:3, :3] ** 2, DISTANCES[:3, :3] > 0])
    model = of.Model([3, 3], [of.Unary([[0, 9, 9], [9, 9, 0]]), of.Table([[0, 1], [1, 0]], tables)])
    assert of.solve(model, "ishikawa").lower_bound == 9


@pytest.mark.parametrize("allowed", [np.eye(3)[::-1], [[1, 0, 1], [1, 1, 1], [1, 1, 1]]])
def test_layered_cut_refuses_constraints_that_form_no_band(allowed):
    model = of.Model([3, 3], [of.Pairwise([[0, 1]], np.where(allowed, 0, np.inf))])
    with pytest.raises(of.UnsupportedModelError, match="variables 0 and 1"):
        of.solve(model, "ishikawa")


@pytest.mark.parametrize(
    ("power", "max_distance", "is_short"), [(1, 9, True), (2, 9, False), (1, 2, False)]
)
def test_auto_shortens_warm_up_only_for_linear_costs(power, max_distance, is_short):
    distances = np.abs(np.subtract.outer(np.arange(8), np.arange(8)))
    table = np.where(distances <= max_distance, distances**power / 7, np.inf)
    structure = of.Structure(of.Model.grid(np.zeros((4, 4, 8)), table))
    estimate = of.Pipeline.from_config("ishikawa").solver.estimate_work(structure, 0)
    assert (estimate.component.warm_up < 100) == is_short
