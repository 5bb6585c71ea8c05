"""The deadline, progress reports, stage records and random numbers of a run."""

import threading
import time

import numpy as np
import pytest

import oriframe as of

from .components import (
    CUBIC,
    MODEL,
    Fake,
    Wrapper,
    create_constant_solver,
    create_delegating_solver,
)


def wait_until_expired(problem, run):
    while not run.expired:
        time.sleep(0.001)
        run.report()
    return of.Solution([0] * problem.model.n_variables)


def test_time_limit_applies_to_inner_stages():
    def minimise(problem, run):
        assert run.limited(0).expired
        assert run.limited(1e9).remaining <= 0.02
        run.limited(0.001).solve(Fake(wait_until_expired), problem)
        return run.solve(Fake(wait_until_expired), problem)

    result = of.solve(MODEL, Fake(minimise), time_limit=0.02)
    assert result.seconds >= 0.02
    assert [(stage.depth, stage.calls) for stage in result.stages] == [(0, 1), (1, 2)]


def test_in_time_uses_calling_thread_and_returns_warm_start_on_expiry():
    large, stop, threads = of.Model.grid(np.ones((200, 200, 2))), threading.Event(), []

    def expire_run():
        threads.extend([threading.current_thread(), *threading.enumerate()])
        stop.set()
        return of.Solution(np.array([0, 1]))

    def minimise(problem, run):
        assert run.in_time(large, max, 1, 2) == 2
        return run.in_time(large, expire_run)

    expected_threads = [threading.current_thread(), *threading.enumerate()]
    result = of.solve(MODEL, Fake(minimise), stop=stop, init=[1, 0])
    assert result.labels.tolist() == [1, 0]
    assert threads == expected_threads


def test_clock_pauses_during_nested_compilation():
    def minimise(problem, run):
        with run.compiling(anew=True):
            before = run.seconds
            with run.compiling(anew=False):
                time.sleep(0.002)
            time.sleep(0.002)
            assert run.seconds == before
        time.sleep(0.002)
        assert run.seconds >= before + 0.002
        return of.Solution([0, 0])

    assert of.solve(MODEL, Fake(minimise)).energy == 1


def test_observer_can_stop_unbounded_solve():
    stop = threading.Event()
    observers = [lambda progress: progress.seconds > 0.01 and stop.set()]
    assert of.solve(MODEL, Fake(wait_until_expired), observers=observers, stop=stop).energy == 1


def test_observers_receive_energies_of_top_level_model_only():
    def minimise(problem, run):
        run.report(2.5, -1)
        run.solve(create_constant_solver([1, 1, 1], -9), of.Problem(CUBIC))
        return of.Solution([0, 1], 0)

    reports = []
    of.solve(MODEL, Fake(minimise), observers=[reports.append])
    figures = list(dict.fromkeys((p.energy, p.lower_bound) for p in reports))
    assert figures == [(np.inf, -np.inf), (2.5, -1), (0.5, 0)]
    assert "fake > fake" in {p.stage for p in reports}


def test_random_numbers_depend_on_seed_but_not_threads():
    def draw_numbers(**options):
        def minimise(problem, run):
            run.record(draws=run.map(lambda _, branch: branch.rng.random(), range(4)))
            return of.Solution([0, 0])

        return of.solve(MODEL, Fake(minimise), **options).stages[0].figures["draws"]

    assert (
        draw_numbers(seed=1, threads=1)
        == draw_numbers(seed=1, threads=3)
        != draw_numbers(seed=2, threads=3)
    )


@pytest.mark.parametrize("is_declared", [False, True])
def test_observers_receive_energies_of_equivalent_model(is_declared):
    def minimise(problem, run):
        copy = of.Model(MODEL.n_labels, MODEL.factors)
        inner_run = run.with_equivalent_model(problem.model, copy) if is_declared else run
        return inner_run.solve(create_constant_solver([0, 0]), of.Problem(copy))

    reports = []
    of.solve(MODEL, Fake(minimise), observers=[reports.append])
    inner_energies = [report.energy for report in reports if report.stage == "fake > fake"]
    assert inner_energies[-1] == (1 if is_declared else np.inf)


def test_stages_are_listed_in_preorder_with_calls_merged():
    run, problem, leaf = of.Run(), of.Problem(MODEL), create_constant_solver([0, 0])
    run.solve(leaf, problem)
    run.solve(Wrapper(leaf), problem)
    run.solve(create_delegating_solver(Wrapper(leaf)), problem)
    assert [(stage.name, stage.depth, stage.calls) for stage in run.stages] == [
        ("fake", 0, 2),
        ("wrapper", 1, 1),
        ("fake", 2, 1),
        ("wrapper", 0, 1),
        ("fake", 1, 1),
    ]


def test_memory_is_separate_for_stages_branches_and_alone():
    run = of.Run(memory={})
    run.memory["key"] = 1
    assert run.limited(1).memory == {"key": 1}
    assert run.map(lambda _, branch: branch.memory, range(2)) == [{}, {}]
    assert (run.in_session, run.alone().in_session, run.alone().memory) == (True, False, {})
    with run.stage(Wrapper(), MODEL) as stage:
        assert stage.memory == {}


def test_once_recomputes_only_for_different_arrays():
    run, calls = of.Run(), []
    for values in [1, 2], [1, 2], [1, 3]:
        run.once(calls.append, np.array(values))
    assert [array.tolist() for array in calls] == [[1, 2], [1, 3]]
