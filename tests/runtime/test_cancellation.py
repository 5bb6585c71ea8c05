"""Cancellation of kernels: the token, and the solvers that poll it."""

import math
import pickle
import signal
import threading

import numpy as np
import pytest

import oriframe as of
from oriframe.jit import cancellation
from oriframe.jit.cancellation import POLL_INTERVAL
from oriframe_plugins.algorithms.message_passing import trws_dual
from oriframe_plugins.algorithms.message_passing.sweep_executor import run_sweep
from oriframe_plugins.algorithms.message_passing.sweep_order import build_two_front_order


@of.kernel
def count_step(counter, work, token):
    of.check_cancelled(token, work)
    counter[0] += 1


@of.kernel
def count_steps(counter, step_count, work, token):
    for _ in range(step_count):
        count_step(counter, work, token)


def count_steps_in_python(counter, step_count, work, token):
    for _ in range(step_count):
        count_step.function(counter, work, token)


@pytest.mark.parametrize("count", [count_steps, count_steps_in_python])
def test_callback_runs_once_per_poll_interval(count):
    counter, counts_at_polls = np.zeros(1, np.int64), []
    token = of.CancellationToken(lambda: counts_at_polls.append(int(counter[0])))
    count(counter, 16, POLL_INTERVAL // 4, token)
    assert counts_at_polls == [4, 9, 14]


@pytest.mark.parametrize("count", [count_steps, count_steps_in_python])
def test_expired_run_raises_in_a_nested_kernel(count):
    counter, reports = np.zeros(1, np.int64), []
    run = of.Run(observers=[reports.append])
    count(counter, 3, 2 * POLL_INTERVAL, run.create_token())
    assert len(reports) == 3
    with pytest.raises(of.OutOfTimeError):
        count(counter, 3, 2 * POLL_INTERVAL, run.limited(0).create_token())
    assert counter[0] == 3


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_sigint_raises_keyboard_interrupt_in_a_kernel():
    counter, has_started = np.zeros(1, np.int64), threading.Event()

    def send_sigint():
        has_started.wait()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    sender = threading.Thread(target=send_sigint)
    sender.start()
    with pytest.raises(KeyboardInterrupt):
        count_steps(counter, 2**62, 1, of.CancellationToken(has_started.set))
    sender.join()
    assert counter[0] >= POLL_INTERVAL


def test_map_cancels_running_kernels_when_a_later_item_raises():
    has_started, threads_before = threading.Event(), threading.enumerate()

    def process_item(index, run):
        if index == 1:
            has_started.wait()
            raise ValueError("item 1 failed")
        has_started.set()
        count_steps(np.zeros(1, np.int64), 2**62, 1, run.create_token())

    with pytest.raises(ValueError, match="item 1 failed"):
        of.Run(threads=2).map(process_item, range(4))
    assert threading.enumerate() == threads_before


def test_token_cannot_be_pickled():
    with pytest.raises(TypeError, match="create_token"):
        pickle.dumps(of.Run().create_token())


class CountingStop(threading.Event):
    """Counts the polls that come from a token, and is set from poll number `set_at` on."""

    def __init__(self, set_at=math.inf):
        super().__init__()
        self.set_at, self.poll_count = set_at, 0

    def count_poll(self):
        self.poll_count += 1
        if self.poll_count >= self.set_at:
            self.set()


@pytest.fixture
def observe_polls(monkeypatch):
    """Return a function that sets the poll interval, and a listener for every token's polls."""

    def observe(interval, listener):
        def create_token(run):
            return of.CancellationToken(lambda: (listener(), run.require_time()))

        for module in cancellation, trws_dual:
            monkeypatch.setattr(module, "POLL_INTERVAL", interval)
        monkeypatch.setattr(of.Run, "create_token", create_token)

    return observe


def create_hub_model(leaf_count, label_count=2):
    """A Potts model in which variables 0 and 1 are joined to each of `leaf_count` others."""
    rng = np.random.default_rng(0)
    hubs, leaves = np.repeat([0, 1], leaf_count), np.tile(np.arange(2, leaf_count + 2), 2)
    unary = rng.normal(scale=0.1, size=(leaf_count + 2, label_count))
    potts = of.Potts(np.column_stack([hubs, leaves]), rng.uniform(0.5, 1.5, 2 * leaf_count))
    return of.Model(np.full(leaf_count + 2, label_count), [of.Unary(unary), potts])


@pytest.mark.parametrize("solver", ["auto", "graphcut", "qpbo", "expansion", "rrr"])
def test_cut_work_is_linear_in_the_degree_of_hubs(solver, observe_polls):
    poll_counts = []
    for leaf_count in 5_000, 20_000:
        model, stop = create_hub_model(leaf_count), CountingStop()
        expected_energy = of.solve(model, "elimination").energy
        observe_polls(2**16, stop.count_poll)
        assert of.solve(model, solver).energy == pytest.approx(expected_energy)
        poll_counts.append(stop.poll_count)
    assert 0 < poll_counts[1] < 6 * poll_counts[0]


@pytest.mark.parametrize(
    "pipeline",
    [
        *["graphcut", "qpbo", "expansion", "rrr", "trws", "bp", "srmp", "combilp", "opd"],
        *["icm", "tabu", "anneal", "lns", "elimination", "aobb", "hbfs"],
        {"preprocess": ["dee"], "solver": "icm"},
    ],
    ids=str,
)
@pytest.mark.parametrize("set_at", [1, 5])
def test_stop_inside_a_kernel_gives_a_valid_result(pipeline, set_at, observe_polls):
    model, stop = create_hub_model(300), CountingStop(set_at)
    optimum, init = of.solve(model, "elimination").energy, np.arange(302) % 2
    observe_polls(256, stop.count_poll)
    result = of.solve(model, pipeline, stop=stop, init=init)
    assert set_at <= stop.poll_count <= set_at + 2
    assert result.lower_bound <= optimum + 1e-9
    assert result.energy <= model.energy(init)


@pytest.mark.parametrize("solver", ["graphcut", "expansion", "trws"])
def test_session_is_usable_after_keyboard_interrupt_in_a_kernel(solver, observe_polls):
    def raise_keyboard_interrupt():
        raise KeyboardInterrupt

    model, session = create_hub_model(300), of.Pipeline.from_config(solver).session()
    expected_energy = of.solve(model, solver).energy
    observe_polls(256, raise_keyboard_interrupt)
    with pytest.raises(KeyboardInterrupt):
        session.solve(model)
    observe_polls(256, lambda: None)
    assert session.solve(model).energy == pytest.approx(expected_energy)


def test_sweeper_cancels_and_joins_its_second_thread():
    edges = np.column_stack([np.arange(2**15), np.arange(1, 2**15 + 1)]).astype(np.uint32)
    order = build_two_front_order(edges, np.full(2**15 + 1, 2))
    has_started, threads_before = threading.Event(), threading.enumerate()

    def visit_front(span, token):
        if span.front == 0:
            has_started.wait()
            raise KeyboardInterrupt
        has_started.set()
        count_steps(np.zeros(1, np.int64), 2**62, 1, token)

    with pytest.raises(KeyboardInterrupt):
        run_sweep(order, visit_front, of.Run(threads=2), backward=False)
    assert threading.enumerate() == threads_before


def test_nested_and_repeated_maps_share_the_threads_of_one_solve():
    threads, threads_before, barrier = set(), threading.enumerate(), threading.Barrier(2)

    def record_thread(index, token):
        barrier.wait(timeout=10)
        threads.add(threading.current_thread())
        return index

    def map_indices(count, run):
        return run.map_kernel(record_thread, [(index,) for index in range(count)])

    class Mapper(of.Solver):
        def minimise(self, problem, run):
            for _ in range(3):
                assert run.map(map_indices, [4]) == [[0, 1, 2, 3]]
            return of.Solution(problem.start)

    of.solve(of.Model([2]), Mapper(), threads=2)
    assert len(threads) == 2
    assert threading.enumerate() == threads_before
