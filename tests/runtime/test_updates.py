"""`Session.update_unary`, against brute force and cold solves."""

import itertools
import math
import threading

import attrs
import numpy as np
import pytest

import oriframe as of
from oriframe.plugin_api import UpdateSolution
from oriframe.testing import energies, random_model

INF = math.inf


def start_session(pipeline, model):
    session = of.Pipeline.from_config(pipeline).session()
    return session, session.solve(model)


def forbid_entire_solves(monkeypatch):
    monkeypatch.setattr("oriframe.runtime.session.solve_certified", lambda *_: pytest.fail("solve"))


def compute_unary_terms(model, variable):
    """The sum of the factors of order 1 on `variable`, at each of its labels."""
    labels, costs = np.zeros(model.n_variables, np.uint32), []
    for label in range(model.n_labels[variable]):
        labels[variable] = label
        batches = [batch for batch in model.merged_factors if batch.order == 1]
        costs.append(sum(b.at(labels)[b.scopes[:, 0] == variable].sum() for b in batches))
    return costs


@pytest.mark.parametrize("seed", range(12))
def test_rows_replace_the_unary_factors_of_any_model(seed):
    rng = np.random.default_rng(seed)
    model = random_model(seed, of.Accepts(factor_types=(of.SparseUnary, of.Function)))
    session, _ = start_session("exhaustive", model)
    expected = [compute_unary_terms(model, v) for v in range(model.n_variables)]
    for variable in rng.integers(model.n_variables, size=3 if model.n_variables else 0):
        expected[variable] = rng.choice([0, 1.5, -2, INF], model.n_labels[variable]).tolist()
        result = session.update_unary([variable], [expected[variable]])
        current = session.model
        assert [compute_unary_terms(current, v) for v in range(model.n_variables)] == expected
        assert [b for b in current.factors if b.order != 1] == [
            b for b in model.merged_factors if b.order != 1
        ]
        assert result.energy == pytest.approx(energies(current).min(), abs=result.tolerance)


@pytest.mark.parametrize("pipeline", ["graphcut", "qpbo", "rrr", "auto"])
@pytest.mark.parametrize("seed", range(6))
def test_cut_updates_are_optimal(pipeline, seed):
    rng = np.random.default_rng(seed)
    tables = rng.normal(size=(8, 2, 2)) - 4 * np.eye(2)
    tables[0, 0, 1] = INF if seed % 2 else 9
    factors = [
        of.Unary(rng.normal(size=(8, 2)) + (1e6 if seed % 3 == 1 else 0)),
        of.Table([(v, (v + 1) % 8) for v in range(8)], tables),
        of.Pairwise([(2, 2), (1, 5)], [[1, 3], [2, 0.5]]),
        of.Unary(rng.normal(size=(3, 2)), [1, 1, 4]),
        of.Table(np.empty((1, 0)), 7.0),
    ]
    session, _ = start_session(pipeline, of.Model([2] * 8, factors[: 2 + seed]))
    for _ in range(12):
        costs = rng.choice([0, 0.1, -3, 20, 1e9, INF], (2, 2))
        result = session.update_unary(rng.choice(8, 2, replace=False), costs)
        minimum = energies(session.model).min()
        assert result.energy == pytest.approx(minimum, rel=1e-15, abs=result.tolerance)
        assert result.energy == pytest.approx(session.model.energy(result.labels), rel=1e-15)
        assert result.status == ("infeasible" if minimum == INF else "optimal")


@pytest.mark.parametrize(("pipeline", "label_count"), [("graphcut", 2), ("auto", 2), ("rrr", 3)])
def test_updates_solve_no_entire_model_and_do_not_drift(pipeline, label_count, monkeypatch):
    rng = np.random.default_rng(0)
    unary = rng.random((12, 12, label_count))
    session, _ = start_session(pipeline, of.Model.grid(unary, weights=0.3))
    with monkeypatch.context() as patch:
        forbid_entire_solves(patch)
        for step in range(300):
            mask = rng.random((12, 12)) < 0.03
            costs = rng.random((mask.sum(), label_count)) * 10.0 ** rng.integers(-3, 3)
            costs[::2, step % label_count] = INF if step % 5 == 0 else 1
            unary[mask], result = costs, session.update_unary(mask, costs)
    model = of.Model.grid(unary, weights=0.3)
    assert result.energy == model.energy(result.labels)
    assert result.tolerance == pytest.approx(model.tolerance(result.labels))
    assert result.status == ("feasible" if pipeline == "rrr" else "optimal")
    assert of.solve(model, "expansion", init=result.labels).energy == result.energy


@pytest.mark.parametrize(("pipeline", "label_count"), [("graphcut", 2), ("rrr", 3)])
def test_solves_and_updates_alternate(pipeline, label_count):
    rng = np.random.default_rng(1)
    model = of.Model.grid(rng.integers(9, size=(8, 8, label_count)), weights=3)
    session, _ = start_session(pipeline, model)
    for _ in range(3):
        session.update_unary(range(16), 50 * (np.arange(label_count) > 0))
        result = session.solve(model)
        assert session.model is model
        assert of.solve(model, "expansion", init=result.labels).energy == result.energy


def test_energy_is_exact_after_a_huge_cost_is_removed():
    model = of.Model.grid(np.random.default_rng(0).random((4, 4, 2)), weights=0.1)
    session, first = start_session("graphcut", model)
    session.update_unary([3], [1e30, 2e30])
    result = session.update_unary([3], model.factors[0].costs[3])
    assert (result.energy, result.tolerance) == (first.energy, first.tolerance)


def test_arguments_and_earlier_results_are_not_modified():
    model = of.Model.grid(np.full((4, 4, 2), [0, 1]), weights=1)
    session, first = start_session("graphcut", model)
    costs = np.array([[99.0, 0]])
    second = session.update_unary([5], costs)
    costs[:], second_labels = 7, second.labels.copy()
    third = session.update_unary([0], [99, 0])
    assert not first.labels.any()
    assert np.array_equal(second.labels, second_labels)
    assert third.labels[0, 0] == third.labels[1, 1] == 1
    assert model.energy(third.labels) < INF and not model.factors[0].costs[:, 0].any()


def test_names_and_upper_bound_apply():
    factors = [of.Potts(list(itertools.pairwise("abcd")), 1)]
    session, _ = start_session("graphcut", of.Model([2] * 4, factors, names="abcd", upper_bound=5))
    assert session.update_unary("b", [9, 0]).by_name() == dict.fromkeys("abcd", 1)
    assert session.update_unary(["a"], [6, 5]).status == "infeasible"
    assert session.update_unary(["a", 0, 3], [0, 9]).energy == 2
    assert session.update_unary([], np.empty((0, 2))).energy == 2


@pytest.mark.parametrize(
    ("variables", "costs", "message"),
    [
        ([0, 6], [0, 1], r"variables\[1\] is 6, not an index from 0 to 5"),
        ([-1], [0, 1], r"variables\[0\] is -1"),
        ([0.5], [0, 1], "not an integer"),
        (np.ones((3, 2), bool), [0, 1], r"must have shape \(2, 3\)"),
        (np.nonzero(np.eye(2)), [0, 1], "ravel_multi_index"),
        (["a"], [0, 1], "no `names`"),
        ([0, 1], [[0, 1]], r"= \(2, 2\)"),
        ([0], [0, 1, 2], "3 costs"),
        ([0], [0, np.nan], r"costs\[0, 1\] is nan"),
        ([4, 2, 4], [[0, 1], [0, 1], [1, 0]], r"variable 4 twice .* \[0, 2\]"),
    ],
)
def test_invalid_update_is_named_and_changes_nothing(variables, costs, message):
    session, _ = start_session("graphcut", model := of.Model.grid(np.zeros((2, 3, 2))))
    with pytest.raises(of.ModelError, match=message):
        session.update_unary(variables, costs)
    assert session.model is model


def test_update_needs_a_model():
    with pytest.raises(of.ModelError, match=r"call solve\(model\) first"):
        of.Pipeline.from_config("graphcut").session().update_unary([0], [0, 1])


def test_stopped_update_is_kept():
    session, _ = start_session("graphcut", of.Model.grid(np.zeros((4, 4, 2))))
    (stop := threading.Event()).set()
    session.update_unary([0], [9, 0], stop=stop)
    events = []
    assert session.update_unary([15], [0, 9], observers=[events.append]).energy == 2
    assert events[-1].energy == events[-1].lower_bound == 2


@attrs.frozen
class FixedUpdateSolver(of.Solver):
    answer: object

    def minimise(self, problem, run):
        return of.Solution(problem.model.canonical.find_cheapest_labels())

    def prepare_updates(self, problem, run):
        return lambda variables, costs, run: self.answer


@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 0, 2, 0], [0, -1, 0, 0], [0.0] * 4])
def test_invalid_labels_of_a_plugin_are_refused(labels):
    session, _ = start_session(
        FixedUpdateSolver(UpdateSolution(np.array(labels))), of.Model([2] * 4)
    )
    with pytest.raises(of.PluginError, match="fixedupdatesolver"):
        session.update_unary([0], [0, 1])


@pytest.mark.parametrize(
    "answer",
    [None, UpdateSolution(np.array([1, 0, 0, 0]), True), UpdateSolution(np.zeros(4, int), True, 1)],
    ids=["declined", "worse than the previous labels", "inexact"],
)
def test_unverifiable_answer_is_replaced_by_a_solve(answer):
    session, _ = start_session(FixedUpdateSolver(answer), of.Model([2] * 4))
    result = session.update_unary([0], [0, 1])
    assert (result.energy, result.status) == (0, "feasible")


@pytest.mark.parametrize("seed", range(6))
def test_no_expansion_improves_an_updated_labelling(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    counts = rng.integers(2, 6, 40) if seed % 2 else np.full(40, 5)
    counts[0], points = 5, rng.random((5, 2))
    padding = np.where(np.arange(5) < counts[:, None], 0, INF)
    edges = np.array([rng.choice(40, 2, replace=False) for _ in range(90)])
    metric = np.abs(points[:, None] - points).sum(axis=2) + np.tri(5, k=-1)
    pairs = of.Pairwise(edges, metric, rng.random(90) / 2)
    session, _ = start_session("rrr", of.Model(counts, [of.Unary(padding), pairs]))
    for _ in range(10):
        variables = rng.choice(40, 6, replace=False)
        costs = rng.random((6, 5)) * 4 + padding[variables]
        costs[0, rng.integers(2)] = INF
        with monkeypatch.context() as patch:
            forbid_entire_solves(patch)
            result = session.update_unary(variables, costs)
        assert of.solve(session.model, "expansion", init=result.labels).energy == result.energy


@pytest.mark.parametrize(("pipeline", "label_count"), [("auto", 2), ("qpbo", 2), ("rrr", 3)])
def test_slightly_changed_model_is_solved_as_an_update(pipeline, label_count, monkeypatch):
    monkeypatch.setattr("oriframe.runtime.session._MIN_COMPARED_VARIABLES", 0)
    rng = np.random.default_rng(0)
    unary = rng.random((20, 20, label_count))
    session, first = start_session(pipeline, of.Model.grid(unary, weights=0.3))
    for step, weight in enumerate([0.3, 0.3, 0.3, 0.6, 0.6]):
        unary[step, :step] = 3 * rng.random((step, label_count))
        model = of.Model.grid(unary, weights=weight)
        with monkeypatch.context() as patch:
            if step != 3:
                forbid_entire_solves(patch)
            result = session.solve(model)
        assert session.model is model
        assert result.energy == model.energy(result.labels)
        assert of.solve(model, "expansion", init=result.labels).energy == result.energy
        assert (result.stages[0].name, result.stages[0].calls) == (first.stages[0].name, 1)
        assert result.stages[0].figures.keys() >= first.stages[0].figures.keys()
        session.update_unary([399], 9 * np.arange(label_count))  # the next model reverts this


def test_model_without_unaries_is_solved_again_after_an_update(monkeypatch):
    monkeypatch.setattr("oriframe.runtime.session._MIN_COMPARED_VARIABLES", 0)
    session, _ = start_session("graphcut", model := of.Model([2] * 4, [of.Potts([(0, 1)])]))
    assert session.update_unary([0], [3, 2]).energy == 2
    assert session.solve(model).energy == 0


def draw_sparse_unary(rng, variables):
    """Allow 3 of the labels 0, 5, ..., 35 for each of `variables`."""
    labels = [5 * rng.choice(8, 3, replace=False) for _ in variables]
    costs = rng.integers(12, size=3 * len(variables))
    return of.SparseUnary(np.repeat(variables, 3), np.concatenate(labels), costs)


@pytest.mark.parametrize("kind", ["potts", "difference", "cliques"])
@pytest.mark.parametrize("seed", range(2))
def test_sparse_updates_solve_no_entire_model(kind, seed, monkeypatch):
    rng, edges = np.random.default_rng(seed), [(v, (v + k) % 30) for v in range(30) for k in (1, 4)]
    interactions = {
        "potts": of.Potts(edges, 3),
        "difference": of.Difference(edges, 1, truncation=7),
        "cliques": of.HigherOrderPotts(np.arange(30).reshape(5, 6), 6, 3),
    }
    model = of.Model([40] * 30, [draw_sparse_unary(rng, range(30)), interactions[kind]])
    session, _ = start_session("rrr", model)
    for step in range(8):
        edit = draw_sparse_unary(rng, rng.choice(30, 4, replace=False))
        arguments = [edit] if step % 2 else [edit.scopes[:, 0], edit.space.to_dense(40)]
        with monkeypatch.context() as patch:
            forbid_entire_solves(patch)
            result = session.update_unary(*arguments)
        rows = session.model.canonical.unary[edit.scopes[:, 0]]
        np.testing.assert_array_equal(rows, edit.space.to_dense(40))
        assert result.energy == session.model.energy(result.labels) < INF
        assert of.solve(session.model, "expansion", init=result.labels).energy == result.energy


@pytest.mark.parametrize("label_count", [2, 3])
def test_clique_updates_solve_no_entire_model(label_count, monkeypatch):
    rng = np.random.default_rng(0)
    cliques = of.HigherOrderPotts([[0, 1, 2, 3, 4], [4, 5, 6], [1, 7, 6]], [5, 3, 4], 2)
    unary = of.Unary(rng.integers(4, size=(8, label_count)))
    session, _ = start_session("rrr", of.Model([label_count] * 8, [unary, cliques]))
    forbid_entire_solves(monkeypatch)
    for variable in rng.integers(8, size=8):
        result = session.update_unary([variable], rng.integers(9, size=label_count))
        assert result.energy == session.model.energy(result.labels)
        assert result.status == ("optimal" if label_count == 2 else "feasible")
        assert label_count > 2 or result.energy == energies(session.model).min()


def test_label_cost_updates_solve_no_entire_model(monkeypatch):
    rng, edges = np.random.default_rng(0), [(v, v + 1) for v in range(5)]
    factors = [of.Unary(rng.integers(9, size=(6, 4))), of.Potts(edges, 1), of.LabelCost(6)]
    session, _ = start_session("rrr", of.Model([4] * 6, factors))
    forbid_entire_solves(monkeypatch)
    used_label_sets = set()
    for variable in rng.integers(6, size=12):
        result = session.update_unary([variable], rng.integers(20, size=4))
        table = energies(session.model).reshape([4] * 6)
        moves = [np.ix_(*([old, label] for old in result.labels)) for label in range(4)]
        assert result.energy == min(table[move].min() for move in moves)
        used_label_sets.add(frozenset(result.labels))
    assert len(used_label_sets) > 2


def test_merged_updates_keep_the_last_row_of_each_variable():
    session, _ = start_session("graphcut", of.Model([2] * 4, [of.Potts([(0, 1), (2, 3)], 0)]))
    for step in range(10):
        session.update_unary([step % 4], [step, 20])
        session.update_unary(of.SparseUnary([(step + 2) % 3], [1], step))
    assert session.model.canonical.unary.tolist() == [[8, 20], [9, 20], [INF, 9], [7, 20]]


def test_sparse_model_without_interactions_is_updated():
    model = of.Model([40] * 4, [draw_sparse_unary(np.random.default_rng(0), range(4))])
    session, _ = start_session("rrr", model)
    result = session.update_unary(of.SparseUnary([1], [7], 0))
    assert (result.labels[1], result.status) == (7, "optimal")


def test_update_allows_a_label_that_no_variable_had(monkeypatch):
    unary = of.SparseUnary([0, 0, 1, 2, 3], [0, 4, 0, 0, 0], 0)
    model = of.Model([24] * 4, [unary, of.Difference([(0, 1), (2, 3)], 1)])
    session, _ = start_session("rrr", model)
    forbid_entire_solves(monkeypatch)
    result = session.update_unary(of.SparseUnary([1, 1], [0, 5], [9, 0]), time_limit=5)
    assert result.labels.tolist() == [4, 5, 0, 0]


@pytest.fixture
def unproved_auto(monkeypatch):
    """Let `auto` follow updates of small models, on which it proves nothing."""

    def minimise(self, problem, run):
        labels = run.solve("expansion", problem).labels
        return of.Solution(labels, energies(problem.model).min() - 3)

    monkeypatch.setattr("oriframe_plugins.solvers.auto.portfolio.Portfolio.minimise", minimise)
    monkeypatch.setattr("oriframe_plugins.solvers.auto.auto.MIN_MOVE_UPDATE_VARIABLES", 0)


def is_move_update(result):
    return result.stages[0].figures.get("reason", "").startswith("expansion: the last solve")


@pytest.mark.usefixtures("unproved_auto")
@pytest.mark.parametrize("seed", range(4))
def test_auto_updates_inherit_a_true_bound(seed):
    rng = np.random.default_rng(seed)
    unit = 0.3 if seed % 2 else 1
    session, _ = start_session("auto", of.Model.grid(rng.integers(3, size=(2, 3, 3)) * unit))
    move_update_count = 0
    for step in range(12):
        costs = rng.choice([0, unit, -unit, 2 * unit, INF][: 5 if step > 3 else 2], 3)
        result = session.update_unary([rng.integers(6)], costs)
        assert result.lower_bound <= energies(session.model).min() <= result.energy + 1e-12
        assert result.gap <= 6 + 1e-9
        move_update_count += is_move_update(result)
    assert move_update_count >= 2


@pytest.mark.usefixtures("unproved_auto")
def test_auto_solves_the_entire_model_under_a_time_limit():
    session, _ = start_session("auto", of.Model.grid(np.zeros((2, 3, 3))))
    assert is_move_update(session.update_unary([0], [0, 1, 1]))
    assert not is_move_update(session.update_unary([1], [0, 1, 1], time_limit=60))


def test_auto_proves_the_updates_of_a_proved_model(monkeypatch):
    monkeypatch.setattr("oriframe_plugins.solvers.auto.auto.MIN_MOVE_UPDATE_VARIABLES", 0)
    session, _ = start_session("auto", of.Model.grid(np.zeros((2, 3, 3))))
    assert session.update_unary([0], [1, 0, 1]).status == "optimal"


@pytest.mark.usefixtures("unproved_auto")
def test_inherited_bound_allows_for_the_tolerance_of_its_solve():
    session = of.Pipeline.from_config("auto").session()
    first = session.solve(of.Model.grid(np.random.default_rng(0).random((2, 3, 3))))
    result = session.update_unary([0], session.model.canonical.unary[0])
    assert is_move_update(result)
    assert result.lower_bound <= first.lower_bound - first.tolerance < first.lower_bound
