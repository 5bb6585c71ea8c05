"""How long each solver takes to return after its time limit, and after Ctrl-C, on large models.

The target is 10% of the limit or 0.1 s. Each solver runs in its own process, so that it can be
killed if it does not return. ORIFRAME_SOLVERS, a space-separated list, selects solvers.
"""

import contextlib
import multiprocessing
import os
import signal
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection

import numpy as np
from skimage import data

import oriframe as of

from ..pairwise_instances import (
    make_frustrated_grid,
    make_hub_graph,
    make_segmentation,
    make_volume,
)
from ..polynomials import make_delaunay_model
from ..reporting import print_table
from ..seeds import create_rng

TIME_LIMIT = 1.0
#: Seconds to wait for a child process's first message. Later messages get three times as long.
RESPONSE_TIMEOUT = 10


def _iter_models() -> Iterator[tuple[str, of.Model]]:
    yield "512x512 Potts, 16 labels", make_segmentation(data.astronaut(), 16).build_model()
    unary = create_rng(0).integers(99, size=(375, 450, 60))
    label_distances = np.abs(np.arange(60)[:, None] - np.arange(60))
    yield "375x450, 60 labels", of.Model.grid(unary, label_distances, 3)
    yield "100^3 volume", make_volume(100).build_model()
    yield "512x512 frustrated", make_frustrated_grid(512, repulsive_fraction=0.5).build_model()
    yield "Delaunay, 100,000 points", make_delaunay_model(100_000, 0, tables=True)
    yield "2 hubs, 100,000 leaves", make_hub_graph(100_000, 2).build_model()
    yield "2 hubs, frustrated", make_hub_graph(100_000, 2, repulsive_fraction=0.5).build_model()
    yield "2 hubs, 16 labels", make_hub_graph(100_000, 16).build_model()


def _measure_delays(model: of.Model, solver: str, connection: Connection) -> None:
    """Send the table cell for `solver` on `model`. Each None sent earlier extends the timeout."""
    compilation_events = []

    def report_compilation(progress: of.Progress) -> None:
        if progress.compiling:
            compilation_events.append(progress)
            connection.send(None)

    def solve_with_limit() -> of.Result:
        observers = [report_compilation]
        return of.solve(model, solver, time_limit=TIME_LIMIT, threads=1, observers=observers)

    try:
        result = solve_with_limit()
        if compilation_events:  # compilation evicts the CPU caches and competes for the CPU
            result = solve_with_limit()
    except of.UnsupportedModelError, of.LimitError, of.ConfigError:
        connection.send("")
        return
    if result.seconds < 0.8 * TIME_LIMIT:
        connection.send("finished early")
        return
    connection.send(None)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    start_time = time.perf_counter()
    with contextlib.suppress(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, TIME_LIMIT / 2)
        of.solve(model, solver, threads=1)
    signal.setitimer(signal.ITIMER_REAL, 0)
    delays = result.seconds - TIME_LIMIT, time.perf_counter() - start_time - TIME_LIMIT / 2
    connection.send(" / ".join(f"{max(delay, 0):.2f}" for delay in delays))


def _measure_in_subprocess(model: of.Model, solver: str) -> str:
    context = multiprocessing.get_context("fork")
    parent_connection, child_connection = context.Pipe()
    process = context.Process(target=_measure_delays, args=(model, solver, child_connection))
    process.start()
    child_connection.close()
    try:
        timeout = RESPONSE_TIMEOUT
        while parent_connection.poll(timeout):
            if (message := parent_connection.recv()) is not None:
                return str(message)
            timeout = 3 * RESPONSE_TIMEOUT
        return f"over {RESPONSE_TIMEOUT}"
    except EOFError:
        return "crashed"
    finally:
        process.kill()
        process.join()


def run_suite() -> None:
    registry = of.default_registry()
    all_solvers = sorted({*registry.components["solver"], *registry.presets})
    solvers = os.environ.get("ORIFRAME_SOLVERS", "").split() or all_solvers
    models = dict(_iter_models())
    for model in models.values():
        model.energy(np.zeros(model.shape))  # imports Numba before the fork
    print_table(
        f"Delay in seconds after a time limit of {TIME_LIMIT} s / after Ctrl-C "
        "(blank: unsupported model)",
        ["solver", *models],
        (
            [solver, *(_measure_in_subprocess(model, solver) for model in models.values())]
            for solver in solvers
        ),
    )
