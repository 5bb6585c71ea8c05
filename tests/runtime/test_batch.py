"""`solve_batch`: its arguments, its verification, and the loop over single solves."""

import threading

import attrs
import numpy as np
import pytest

import oriframe as of
from oriframe import testing
from oriframe.plugin_api import pause_timer
from oriframe.testing.ill_conditioning import make_ill_conditioned
from tests.support.batches import build_item_model, check_results, make_unaries

MODEL = of.Model.grid(np.zeros((2, 2, 3)), weights=2)
UNARIES = np.random.default_rng(0).integers(9, size=(5, 2, 2, 3))


@attrs.frozen
class Batched(of.Solver):
    """Gives each chunk to `function`, and proves single items by enumeration."""

    function: object

    def minimise(self, problem, run):
        return run.solve("exhaustive", problem)

    def prepare_batch(self, model, run):
        return self.function


def get_fields(results):
    return [(r.labels.tolist(), r.energy, r.lower_bound, r.persistent.tolist()) for r in results]


def get_stage_names(results):
    return [result.stages[-1].name for result in results]


@pytest.mark.parametrize("seed", range(12))
def test_claims_hold_for_any_model_and_costs(seed):
    rng = np.random.default_rng(seed)
    model = testing.random_model(rng)
    model = make_ill_conditioned(model, rng) if seed % 3 == 0 else model
    unaries = make_unaries(model, rng)
    init = rng.integers(model.n_labels, size=unaries.shape[:2]) if seed % 2 else None
    check_results(model, unaries, of.solve_batch(model, unaries, "elimination", init=init))


@pytest.mark.parametrize("threads", [1, 3])
def test_loop_gives_the_results_of_solve(threads, monkeypatch):
    monkeypatch.setattr("oriframe.runtime.batch.runner._MIN_THREADED_SECONDS", 0)

    class HeuristicSolver(of.Solver):
        def minimise(self, problem, run):
            return of.Solution(run.rng.integers(problem.model.n_labels))

    options = {"seed": 3, "init": np.ones((2, 2), int)}
    expected = [of.solve(build_item_model(MODEL, u), HeuristicSolver(), **options) for u in UNARIES]
    results = of.solve_batch(MODEL, UNARIES, HeuristicSolver(), threads=threads, **options)
    assert get_fields(results) == get_fields(expected)


def test_other_factor_types_and_upper_bound_are_respected():
    function = of.Function([[0, 1], [1, 2]], lambda _, labels: 1e9 + labels[:, 0] * labels[:, 1])
    model = of.Model([2, 3, 1], [function], upper_bound=2e9 + 2)
    unaries = [[[5, 0, -7], [5, 5, 0], [0, -7, -7]], [[1, 0, 0], [9, 0, 9], [0, 0, 0]]]
    results = of.solve_batch(model, unaries, "elimination")
    assert [(r.status, r.energy) for r in results] == [("infeasible", np.inf), ("optimal", 2e9 + 1)]
    assert "lowering" not in [stage.name for stage in results[1].stages]


def test_only_deferred_and_ill_conditioned_items_are_solved_singly():
    def solve_chunk(problem, run):
        return of.BatchSolution(np.zeros((3, 4), int), is_deferred=np.array([False, True, False]))

    unaries = UNARIES[:4] + 0.5
    unaries[0, 0, 0] = np.inf
    unaries[3, 0, 0, 1] = -1e12
    results = of.solve_batch(MODEL, unaries, Batched(solve_chunk))
    assert [r.status for r in results] == ["infeasible", "feasible", "optimal", "optimal"]
    assert get_stage_names(results)[:3] == ["batched", "batched", "exhaustive"]


def test_warm_start_refutes_proof_and_integer_bound_is_rounded_up():
    optima = of.solve_batch(MODEL, UNARIES, "elimination")
    labels, energies = np.array([r.labels.ravel() for r in optima]), [r.energy for r in optima]
    wrong = Batched(lambda problem, run: of.BatchSolution((labels + 1) % 3, persistent=True))
    results = of.solve_batch(MODEL, UNARIES, wrong, init=labels)
    assert [r.energy for r in results] == energies
    assert set(get_stage_names(results)) == {"exhaustive"}
    bounds = energies - np.array([0, 0.5, 1, 1.5, np.inf])
    results = of.solve_batch(MODEL, UNARIES, Batched(lambda *_: of.BatchSolution(labels, bounds)))
    assert [r.gap for r in results] == [0, 0, 1, 1, np.inf]


def test_subclass_does_not_inherit_the_batch_method():
    class Derived(Batched):
        def minimise(self, problem, run):
            return of.Solution(np.ones(4, int))

    results = of.solve_batch(MODEL, UNARIES, Derived(lambda *_: 1 / 0))
    assert all((result.labels == 1).all() for result in results)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda *_: 1 / 0, "items 0 to 4: .*ZeroDivisionError"),
        (lambda *_: None, "NoneType, not a BatchSolution"),
        (lambda *_: of.BatchSolution(np.zeros((4, 5), int)), r"integers of shape \(5, 4\)"),
        (lambda *_: of.BatchSolution(np.arange(20).reshape(5, 4) // 4), "item 3: .* label 3"),
        (lambda *_: of.BatchSolution(np.zeros((5, 4), int), [0, 99, 0, 0, 0]), "item 1: .* bound"),
        (lambda *_: of.BatchSolution(np.zeros((5, 4), int), persistent=[True] * 4), "persistent"),
    ],
)
def test_invalid_solution_is_rejected(function, message):
    with pytest.raises(of.PluginError, match=message):
        of.solve_batch(MODEL, UNARIES, Batched(function))


def test_errors_name_the_item():
    class FiniteCostSolver(Batched):
        accepts = of.Accepts(hard_constraints=False)
        prepare_batch = Batched.prepare_batch

    unaries, init = UNARIES.astype(float), np.zeros((5, 2, 2), int)
    unaries[3, 1, 0, 2], init[2, 0, 1] = np.inf, 3
    with pytest.raises(of.UnsupportedModelError, match=r"item 3: .* no infinite costs"):
        of.solve_batch(MODEL, unaries, FiniteCostSolver(lambda *_: 1 / 0))
    for arguments, message in [
        ({"unaries": -unaries}, r"unaries\[3, 1, 0, 2\] is -inf"),
        ({"unaries": UNARIES[0]}, r"shape \(items, 2, 2, 3\), not \(2, 2, 3\)"),
        ({"unaries": [UNARIES[0], UNARIES[1, 0]]}, r"unaries\[1\] must have shape"),
        ({"unaries": UNARIES + 2**60}, "float64 cannot hold exactly"),
        ({"unaries": UNARIES, "init": init}, r"init\[2\]\[0, 1\] is 3"),
        ({"unaries": UNARIES, "init": init[1:]}, r"init must have shape \(5, 2, 2\)"),
    ]:
        with pytest.raises(of.ModelError, match=message):
            of.solve_batch(MODEL, **arguments)


def test_batch_or_model_may_be_empty():
    assert of.solve_batch(MODEL, []) == of.solve_batch(MODEL, UNARIES[:0], init=[]) == []
    results = of.solve_batch(
        of.Model([], [of.Table(np.empty((1, 0), int), 7)]), np.empty((2, 0, 1))
    )
    assert [(result.status, result.energy) for result in results] == [("optimal", 7)] * 2


def test_items_after_a_stop_get_their_start_labels():
    stop, stages = threading.Event(), []

    def observe_progress(progress):
        stages.append(progress.stage)
        if progress.stage == "2 of 5 items":
            stop.set()

    results = of.solve_batch(MODEL, UNARIES, "exhaustive", stop=stop, observers=[observe_progress])
    assert [result.status for result in results] == ["optimal"] * 2 + ["feasible"] * 3
    assert stages[-1] == "2 of 5 items"
    check_results(MODEL, UNARIES, results)
    results = of.solve_batch(MODEL, UNARIES, time_limit=0)
    assert np.array_equal([result.labels for result in results], UNARIES.argmin(axis=-1))


def test_items_share_the_time_limit():
    remaining_seconds = []

    class Recording(of.Solver):
        def minimise(self, problem, run):
            remaining_seconds.append(run.remaining)
            return of.Solution(problem.start)

    of.solve_batch(MODEL, UNARIES, Recording(), time_limit=6e6, threads=1)
    assert remaining_seconds == pytest.approx([1.2e6, 1.5e6, 2e6, 3e6, 6e6], rel=1e-3)


def test_batch_runs_on_dask_cluster():
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "n_workers": 1}
    with distributed.LocalCluster(dashboard_address=None, **options) as cluster:
        address = cluster.scheduler_address
        results = of.solve_batch(MODEL, UNARIES, "elimination", scheduler=address)
        assert len({step.key for step in cluster.scheduler.transition_log}) > 1
    assert get_fields(results) == get_fields(of.solve_batch(MODEL, UNARIES, "elimination"))


def test_compilation_within_an_item_is_reported():
    class Compiling(of.Solver):
        def minimise(self, problem, run):
            with pause_timer(is_compiling=True):
                return of.Solution(problem.start)

    of.solve_batch(MODEL, UNARIES, Compiling())  # any real compilation happens here
    reports = []
    of.solve_batch(MODEL, UNARIES, Compiling(), observers=[reports.append], threads=1)
    assert [p.stage for p in reports if p.compiling] == [f"{k} of 5 items" for k in range(5)]


def test_item_with_negative_offset_has_the_tolerance_of_a_single_solve():
    model = of.Model([2, 2], [of.Unary([[-1.5, 2], [1, -1.5]]), of.Potts([[0, 1]], 0.7)])
    unary = [[1.5e13, 2], [-1.5e13, -1.5e13]]
    (result,) = of.solve_batch(model, [unary])
    expected = of.solve(model.with_factors([*model.factors, of.Unary(unary)]))
    assert result.tolerance == expected.tolerance
