import csv
import itertools

import attrs
import numpy as np
import pytest

import oriframe as of
from oriframe.plugin_api import Resumption
from oriframe_plugins.algorithms.elimination.width_estimate import sample_width
from oriframe_plugins.solvers.auto import constants
from tests.support.samples import make_random_tables, make_spin_glass


def list_solver_names(result):
    return [stage.name for stage in result.stages if stage.name not in ("auto", "chain")]


def test_auto_proves_easy_model_with_first_method():
    rng = np.random.default_rng(0)
    for model, expected in [
        (of.Model.grid(rng.random((20, 5))), "tree"),
        (of.Model.grid(rng.random((30, 30, 2))), "graphcut"),
        (make_random_tables(0, 30, 40), "elimination"),
    ]:
        result = of.solve(model)
        assert (result.status, list_solver_names(result)) == ("optimal", [expected])
        assert expected in result.stages[0].figures["reason"]


def test_auto_proves_small_potts_grid_with_three_solvers():
    result = of.solve(of.Model.grid(np.random.default_rng(3).random((30, 40, 4)), weights=0.3))
    assert result.status == "optimal"
    assert set(list_solver_names(result)) <= {"trws", "combilp", "elimination"}


@pytest.mark.parametrize("seed", range(3))
def test_portfolio_is_no_worse_than_anneal_with_same_seed(seed):
    model = make_spin_glass((8, 8, 8))
    config = {"use": "portfolio", "solvers": ["lns", "anneal"]}
    result = of.solve(model, config, seed=seed, init=of.solve(model, "icm").labels)
    assert result.energy <= of.solve(model, "anneal", seed=seed).energy


def test_exported_config_gives_same_result(tmp_path):
    rng = np.random.default_rng(0)
    edges = list(itertools.combinations(range(70), 2))
    model = of.Model([2] * 70, [of.Potts(edges, rng.normal(size=len(edges)))])
    chosen = of.Pipeline.from_config("auto").solver.choose(model)
    (path := tmp_path / "auto.toml").write_text(of.Pipeline(solver=chosen).to_toml())
    expected, actual = of.solve(model), of.solve(model, path)
    assert expected.status == "feasible"
    assert "tabu" in list_solver_names(expected)
    assert (expected.energy, expected.lower_bound) == (actual.energy, actual.lower_bound)


def test_auto_gives_bound_with_zero_time_limit():
    model = make_spin_glass((8, 8))
    assert -np.inf < of.solve(model, time_limit=0).lower_bound <= of.solve(model).energy


def test_auto_gives_no_false_bound_or_proof_on_corpus(data):
    directory, proved_count = data / "models", 0
    with (directory / "MANIFEST.tsv").open(newline="") as manifest:
        entries = list(csv.DictReader(manifest, delimiter="\t"))
    entries = [entry for entry in entries if (directory / entry["file"]).stat().st_size < 50_000]
    for entry in (entry for entry in entries if ".h5" not in entry["file"]):
        evidence = directory / entry["evidence"] if entry["evidence"] else None
        result = of.solve(of.read(directory / entry["file"], evidence=evidence), time_limit=0.1)
        reference = float(entry["reference_energy"])
        tolerance = 1e-5 * max(abs(reference), 1)
        assert result.lower_bound <= reference + tolerance, entry["file"]
        assert entry["proved"] == "no" or result.energy >= reference - tolerance, entry["file"]
        proved_count += result.status == "optimal"
    assert proved_count


@attrs.frozen
class ThirdParty(of.Solver):
    """Stands for a third-party solver."""

    exact = gives_bound = True

    def estimate_work(self, structure, budget):
        return of.Estimate(self, 1, "my kind of model", is_conclusive=True)

    def minimise(self, problem, run):
        return run.solve("elimination", problem)


def solve_with_plugin(solver_class, model):
    registry = of.Registry().load_installed()
    registry.add(solver_class)
    return of.Pipeline.from_config("auto", registry).solve(model)


def test_third_party_solver_with_estimate_takes_part():
    result = solve_with_plugin(ThirdParty, make_spin_glass((16, 16)))
    assert result.status == "optimal"
    assert "thirdparty: my kind of model" in result.stages[0].figures["reason"]


def test_solver_with_extra_or_inherited_estimate_is_no_member():
    class WithExtra(ThirdParty):
        extra = of.Extra("numpy", "installed")

    class Variant(of.default_registry().find("solver", "anneal")):
        pass

    registry = of.Registry().load_installed()
    for solver_class in WithExtra, Variant:
        registry.add(solver_class)
    auto, model = of.Pipeline.from_config("auto").solver, make_spin_glass((3, 3))
    assert auto.choose(model, registry) == auto.choose(model)


@pytest.mark.parametrize(
    ("estimate_work", "message"),
    [(lambda *_: 1 / 0, "raised ZeroDivisionError"), (lambda *_: 5, "must return an Estimate")],
)
def test_faulty_estimate_names_its_solver(estimate_work, message):
    faulty = type("Faulty", (ThirdParty,), {"estimate_work": estimate_work})
    with pytest.raises(of.PluginError, match=f"faulty.estimate_work {message}"):
        solve_with_plugin(faulty, make_spin_glass((16, 16)))


@pytest.mark.parametrize("count", [10, 600, 5000])
def test_small_components_are_eliminated_at_any_size(count):
    rng, clique = np.random.default_rng(0), np.transpose(np.triu_indices(4, 1))
    edges = (4 * np.arange(count)[:, None, None] + clique).reshape(-1, 2)
    result = of.solve(of.Model([3] * 4 * count, [of.Potts(edges, rng.normal(size=len(edges)))]))
    assert (result.status, list_solver_names(result)) == ("optimal", ["elimination"])


def test_portfolio_continues_on_parts_and_remainders():
    glass = make_spin_glass((4, 4))
    edges = np.concatenate([glass.factors[-1].scopes + offset for offset in (0, 16)])
    rng = np.random.default_rng(0)
    unary = of.Unary(rng.normal(size=(32, 2)) * np.tile([0, 0, 0, 9], 8)[:, None])
    model = of.Model([2] * 32, [unary, of.Potts(edges, rng.normal(size=len(edges)))])
    config = {"use": "portfolio", "solvers": ["qpbo", "tabu"], "presolve": ["components"]}
    result, optimum = of.solve(model, config), of.solve(model, "elimination").energy
    assert result.lower_bound <= optimum + 1e-9
    assert result.energy == pytest.approx(optimum)
    assert result.persistent[3::4].any()


def test_portfolio_refuses_model_that_no_member_suits():
    with pytest.raises(of.UnsupportedModelError, match="portfolio > tree"):
        of.solve(make_spin_glass((3, 3)), {"use": "portfolio", "solvers": ["tree"]})


def test_dual_ascent_resumes_only_under_hint_and_on_same_model():
    model, other = make_spin_glass((8, 8)), make_spin_glass((8, 8))

    def count_iterations(*problems):
        run = of.Run()
        for problem in problems:
            run.solve({"use": "trws", "iterations": 2}, problem)
        return run.stages[0].figures["iterations"]

    resumed, changed = (of.Problem(m).with_hint(Resumption()) for m in (model, other))
    assert count_iterations(resumed, resumed) == 4
    assert count_iterations(resumed, changed) == count_iterations(*[of.Problem(model)] * 2) == 2


def test_width_sample_distinguishes_strip_from_mesh():
    def sample_grid(*shape):
        return sample_width(of.Structure(of.Model.grid(np.zeros((*shape, 2)))))

    entries_per_variable, boundary_size = sample_grid(1000, 4)
    assert entries_per_variable <= 2**4
    assert boundary_size <= 8
    assert sample_grid(64, 64)[0] == np.inf


def test_annealing_is_method_of_choice_under_long_constraint_at_any_size():
    grid = of.Model.grid(np.zeros((200, 200, 2)))
    half = of.Linear([range(grid.n_variables)], 1, 19_000, 21_000)
    anneal = of.Pipeline.from_config("anneal").solver
    assert anneal.estimate_work(of.Structure(grid.with_added_factors(half)), 0).priority >= 1


def test_elimination_gets_more_memory_only_on_frustrated_strip():
    def estimate_strip(weights):
        model = of.Model.grid(np.zeros((8000, 6, 4)), weights=weights)
        return of.Pipeline.from_config("elimination").solver.estimate_work(of.Structure(model), 0)

    assert estimate_strip(1) is None
    assert estimate_strip(-1).component.megabytes > 1000


def test_greedy_labelling_precedes_estimates_under_short_time_limit(monkeypatch):
    monkeypatch.setattr(constants, "GREEDY_WORK_PER_LINK", np.inf)
    model = of.Model.grid(np.random.default_rng(0).random((4, 4, 3)), weights=-1)
    assert list_solver_names(of.solve(model, time_limit=60)) == ["icm", "elimination"]
    assert list_solver_names(of.solve(model)) == ["elimination"]


def test_small_gap_on_grid_is_closed_by_one_search():
    model = of.Model.grid(np.random.default_rng(0).random((30, 40, 4)), weights=0.3)
    turns = [(stage.name, stage.calls) for stage in of.solve(model).stages if stage.depth == 1]
    assert turns == [("trws", 1), ("combilp", 1)]
