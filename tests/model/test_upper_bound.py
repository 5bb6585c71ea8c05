"""`Model.upper_bound`: energies, solves, derived models and files."""

import json
import math
import pickle

import attrs
import numpy as np
import pytest

import oriframe as of
from oriframe.testing import energies
from oriframe_plugins.bridges.dimod import to_dimod
from oriframe_plugins.bridges.pgmpy import to_pgmpy

INF = math.inf
FACTORS = [of.Unary([[2, 3], [5, 2]]), of.Potts([[0, 1]], 4), of.Table([[]], 1)]
SUMS = np.array([[8.0, 9], [13, 6]])


def build_model(upper_bound):
    return of.Model([2, 2], FACTORS, upper_bound=upper_bound)


def compute_energies(model):
    labellings = np.ndindex(*model.n_labels)
    return np.reshape([model.energy(labels) for labels in labellings], model.n_labels).tolist()


@attrs.frozen
class FixedAnswer(of.Solver):
    """Returns the labels 1, 0 and a lower bound that is `gap` below the optimum."""

    gap: float

    def minimise(self, problem, run):
        assert problem.model.upper_bound == INF
        return of.Solution(np.array([1, 0]), float(energies(problem.model).min()) - self.gap)


def test_sum_at_or_over_the_bound_is_forbidden():
    model = build_model(9)
    assert compute_energies(model) == energies(model).tolist() == [[8, INF], [INF, 6]]
    assert compute_energies(model.with_upper_bound(INF)) == SUMS.tolist()
    assert compute_energies(model) == [[8, INF], [INF, 6]]


@pytest.mark.parametrize("value", [math.nan, -INF, "9", None, True, 1e300], ids=repr)
def test_invalid_bound_is_rejected(value):
    with pytest.raises(of.ModelError, match="upper_bound must be"):
        build_model(value)


@pytest.mark.parametrize("pipeline", ["auto", "exhaustive", "graphcut"])
@pytest.mark.parametrize(
    "upper_bound, status, energy",
    [(7, "optimal", 6), (6, "infeasible", INF), (0, "infeasible", INF)],
)
def test_exact_solvers_respect_the_bound(pipeline, upper_bound, status, energy):
    result = of.solve(build_model(upper_bound), pipeline)
    assert (result.status, result.energy, result.lower_bound) == (status, energy, energy)


@pytest.mark.parametrize(
    "upper_bound, gap, status",
    [
        (14, 1, "feasible"),
        (13, 1, "unknown"),
        (6, 1, "unknown"),
        (6, INF, "unknown"),
        (6, 0, "infeasible"),
    ],
)
def test_infeasible_requires_a_proof(upper_bound, gap, status):
    events = []
    result = of.solve(build_model(upper_bound), FixedAnswer(gap), observers=[events.append])
    assert result.status == status
    assert result.lower_bound == (INF if status == "infeasible" else 6 - gap)
    assert min(event.energy for event in events) == result.energy


@pytest.mark.parametrize("gap, status", [(0, "infeasible"), (1, "unknown"), (INF, "unknown")])
def test_lower_bound_proves_infeasibility_when_the_labels_break_a_constraint(gap, status):
    forbidding = of.Table([[0, 1]], [[0, 0], [INF, 0]])
    model = of.Model([2, 2], [*FACTORS, forbidding], upper_bound=6)
    assert of.solve(model, FixedAnswer(gap)).status == status


def test_gap_closed_by_tolerance_does_not_prove_infeasibility():
    costs = [[0.5, 0.5 + 1e-14], [0, 1]]
    model = of.Model([2, 2], [of.Unary(costs), of.Table([[0, 1]], [[0.5, 2], [0.5, 0]])])
    result = of.solve(model, FixedAnswer(0))
    assert result.status == "optimal" and model.energy([0, 0]) < result.energy
    assert of.solve(model.with_upper_bound(result.energy), FixedAnswer(0)).status == "unknown"


def test_session_applies_the_bound_of_each_model():
    session = of.Pipeline.from_config("graphcut").session()
    statuses = [session.solve(build_model(bound)).status for bound in (7, 6, INF)]
    assert statuses == ["optimal", "infeasible", "optimal"]


def test_derived_models_keep_the_bound():
    model = build_model(9)
    assert compute_energies(pickle.loads(pickle.dumps(model))) == [[8, INF], [INF, 6]]
    assert compute_energies(of.observe(model, {0: 0})) == [[8, INF], [INF, INF]]
    assert compute_energies(of.condition(model, np.array([True, False]), [1, 0])) == [INF, 6]
    assert compute_energies(of.restrict(model, np.array([[1, 0], [0, 1]]))) == [[INF, 6], [8, INF]]
    assert compute_energies(of.soften(model)) == SUMS.tolist()


@pytest.mark.parametrize(
    "top, expected_bound, status",
    [(12, 12, "infeasible"), (13, 13, "optimal"), (15, 15, "optimal"), (16, INF, "optimal")],
)
def test_wcsp_keeps_a_reachable_bound(tmp_path, top, expected_bound, status):
    shared_table = "-1 0 4 1\n1 5\n1 1 4 -1\n1 2 4 -1\n"
    (path := tmp_path / "model.wcsp").write_text(f"x 3 2 3 {top}\n2 2 2\n{shared_table}")
    model = of.read(path)
    assert (model.upper_bound, of.solve(model, "exhaustive").status) == (expected_bound, status)


@pytest.mark.parametrize("suffix", [".wcsp", ".npz"])
@pytest.mark.parametrize("upper_bound", [-1, 0, 4, 8.5, 9, 13, 14])
def test_round_trip_preserves_upper_bound(tmp_path, suffix, upper_bound):
    of.write(model := build_model(upper_bound), path := tmp_path / f"model{suffix}")
    assert compute_energies(of.read(path)) == compute_energies(model)


@pytest.mark.parametrize("upper_bound, version", [(INF, 1), (9, 2)])
def test_only_a_bounded_model_needs_npz_version_2(tmp_path, upper_bound, version):
    of.write(build_model(upper_bound), path := tmp_path / "model.npz")
    with np.load(path) as arrays:
        assert json.loads(arrays["header"].tobytes())["version"] == version


@pytest.mark.parametrize("suffix", [".uai", ".LG"])
def test_other_formats_reject_only_a_reachable_bound(tmp_path, suffix):
    with pytest.raises(of.UnsupportedModelError, match="cannot store the model's upper bound 13"):
        of.write(build_model(13), path := tmp_path / f"model{suffix}")
    assert not list(tmp_path.iterdir())
    of.write(build_model(14), path)
    assert compute_energies(of.read(path)) == pytest.approx(SUMS)


@pytest.mark.parametrize("package, export", [("dimod", to_dimod), ("pgmpy", to_pgmpy)])
def test_bridges_reject_a_reachable_bound(package, export):
    pytest.importorskip(package)
    with pytest.raises(of.UnsupportedModelError, match="upper bound 9"):
        export(build_model(9))
