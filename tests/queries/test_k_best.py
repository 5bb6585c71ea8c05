import threading

import attrs
import numpy as np
import pytest

import oriframe as of
from oriframe_plugins.solvers.auto import min_marginals

from .models import GENERATORS, enumerate_energies, make_binary_model, make_image


@attrs.frozen
class BlackBox(of.Solver):
    """An exact solver whose own enumeration refuses every model."""

    def minimise(self, problem, run):
        return run.solve("elimination", problem)

    def iter_best_labellings(self, model, count, run):
        raise of.UnsupportedModelError("no enumeration")


@attrs.frozen
class CutsOnly(BlackBox):
    """The same with min-marginals."""

    def compute_min_marginals(self, model, run):
        return run.load_component(of.Solver, "graphcut").compute_min_marginals(model, run)


@attrs.frozen
class DualBounds(BlackBox):
    """The same with lower bounds on the min-marginals, after which it enumerates."""

    def bound_min_marginals(self, model, run):
        run.memory[DualBounds] = self
        return run.load_component(of.Solver, "combilp").bound_min_marginals(model, run)

    def iter_best_labellings(self, model, count, run):
        if run.memory.get(DualBounds) is None:
            raise of.UnsupportedModelError("no enumeration yet")
        return run.load_component(of.Solver, "elimination").iter_best_labellings(model, count, run)


def assert_consistent(model, results):
    energies = [result.energy for result in results]
    assert energies == sorted(energies) == [model.energy(result.labels) for result in results]
    assert np.inf not in energies
    assert len({result.labels.tobytes() for result in results}) == len(results)


def assert_matches_enumeration(model, k, pipeline):
    energies = np.sort(enumerate_energies(model), axis=None)
    expected = energies[energies < np.inf][:k]
    results = of.solve_k_best(model, k, pipeline)
    assert_consistent(model, results)
    tolerance = 1e-12 * abs(expected).max(initial=0)
    np.testing.assert_allclose([r.energy for r in results], expected, rtol=0, atol=tolerance)
    assert (results.proved_count, results.is_complete) == (len(expected), len(expected) < k)
    for result in results:
        assert result.lower_bound <= expected[0] + tolerance
        assert (result.status == "optimal") == (result.energy <= results[0].energy)


@pytest.mark.parametrize("seed", range(3, 12))
@pytest.mark.parametrize("generate", GENERATORS)
def test_elimination_matches_enumeration(generate, seed):
    assert_matches_enumeration(generate(seed), 40, "elimination")


@pytest.mark.parametrize("seed", range(5, 9))
@pytest.mark.parametrize("generate", GENERATORS)
def test_any_exact_solver_matches_enumeration(generate, seed):
    assert_matches_enumeration(generate(seed), 5, BlackBox())


@pytest.mark.parametrize("seed", range(6))
def test_min_marginals_match_enumeration(seed):
    assert_matches_enumeration(make_binary_model(seed), 3 + 2 * seed, CutsOnly())


@pytest.mark.parametrize("seed", range(5, 9))
@pytest.mark.parametrize("generate", GENERATORS)
def test_pruning_by_dual_bounds_matches_enumeration(generate, seed):
    assert_matches_enumeration(generate(seed), 4, DualBounds())


def test_result_takes_two_solves():
    results = of.solve_k_best(make_image(3, 3), 6, BlackBox())
    solves = sum(stage.calls for stage in results[0].stages if stage.name == "elimination")
    assert results.proved_count == 6
    assert solves == 2 * 6 - 2


def test_image_is_ranked_through_its_min_marginals(monkeypatch):
    model = make_image(8)
    expected = [result.energy for result in of.solve_k_best(model, 20, "elimination")]
    monkeypatch.setattr(min_marginals, "_MAX_CYCLE_COUNT", 10)
    results = of.solve_k_best(model, 20, "graphcut")
    assert [result.energy for result in results] == expected
    assert results[0].labels.shape == (8, 8)
    assert any(stage.name == "graphcut" and stage.depth for stage in results[0].stages)


def test_heuristic_proves_no_rank():
    model = make_image(5, 3)
    results = of.solve_k_best(model, 8, "icm")
    assert_consistent(model, results)
    assert (len(results), results.proved_count, results.is_complete) == (8, 0, False)
    assert {result.status for result in results} == {"feasible"}


@pytest.mark.parametrize(("upper_bound", "expected"), [(2, [0, 1, 1]), (0, [])])
def test_upper_bound_truncates_ranking(upper_bound, expected):
    model = of.Model([2, 2], of.Unary([[0, 1], [0, 1]]), upper_bound=upper_bound)
    results = of.solve_k_best(model, 10**9, "elimination")
    assert [result.energy for result in results] == expected
    assert results.is_complete


def test_stop_request_returns_the_results_so_far():
    stop = threading.Event()

    @attrs.frozen
    class Stopping(BlackBox):
        def iter_best_labellings(self, model, count, run):
            solver = run.load_component(of.Solver, "elimination")
            for index, labels in enumerate(solver.iter_best_labellings(model, count, run)):
                yield labels
                if index == 2:
                    stop.set()

    results = of.solve_k_best(make_image(3, 3), 50, Stopping(), stop=stop)
    assert (len(results), results.proved_count, results.is_complete) == (3, 3, False)


@pytest.mark.parametrize("k", [0, 1.5, True, None])
def test_invalid_k_is_rejected(k):
    with pytest.raises(of.ConfigError, match="k must be an integer >= 1"):
        of.solve_k_best(make_image(2), k)
