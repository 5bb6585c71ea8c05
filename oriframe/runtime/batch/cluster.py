"""Solving a batch on a Dask cluster, whose workers each take consecutive items."""

import contextlib
import threading
from collections.abc import Sequence

from ...components import PluginFile, Result, get_plugin_files
from ..dask_client import connect_to_dask
from ..pipeline import Pipeline
from ..progress import Observer
from ..run import Run
from .items import Items
from .runner import BatchRunner

#: Without a time limit, each thread of the cluster gets this many tasks, which balances the load.
_TASKS_PER_THREAD = 4
#: The interval in seconds at which the stop event is read.
_POLL_SECONDS = 0.05


def solve_on_dask(
    items: Items,
    pipeline: Pipeline,
    scheduler: str,
    *,
    time_limit: float | None,
    seed: int,
    observers: Sequence[Observer],
    stop: threading.Event | None,
) -> list[Result]:
    """Return the result of each item. After a stop, unfinished tasks give their start labels."""
    with connect_to_dask(scheduler) as client:
        from distributed import wait

        thread_count = sum(client.nthreads().values()) or 1
        # With a time limit all tasks start at once, so that each can take the entire time.
        task_count = thread_count * (_TASKS_PER_THREAD if time_limit is None else 1)
        parts = items.split(max(-(-len(items) // task_count), 1))
        futures = [
            client.submit(
                _solve_part, get_plugin_files(), part, pipeline, time_limit, seed, pure=False
            )
            for part in parts
        ]
        run = Run(observers=observers, stop=stop)
        while not (run.expired or all(future.done() for future in futures)):
            with contextlib.suppress(TimeoutError), client.as_current():
                wait(futures, _POLL_SECONDS)
            for future in futures:
                if future.status == "error":
                    future.result()  # raises the task's exception, which cancels the other tasks
            run.report()
        results: list[Result] = []
        for part, future in zip(parts, futures, strict=True):
            results += (
                future.result() if future.done() else _solve_part((), part, pipeline, 0, seed)
            )
        return results


def _solve_part(
    plugin_files: Sequence[PluginFile],
    items: Items,
    pipeline: Pipeline,
    time_limit: float | None,
    seed: int,
) -> list[Result]:
    """Solve `items` in a worker, which has loaded `plugin_files` by unpickling them."""
    pipeline = Pipeline.from_config(pipeline)
    return BatchRunner(items, pipeline, time_limit=time_limit, seed=seed, threads=1).solve_items()
