"""A pool of worker processes, each of which runs one task at a time.

A worker that has finished its task is reused. It exits after `IDLE_TIMEOUT` seconds without a
task, or when this process ends in any way. A worker whose run expires is killed.
"""

import atexit
import contextlib
import functools
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from typing import Any, cast

import attrs

import oriframe as of
from oriframe.plugin_api import pause_timer

from . import server
from .server import Publish, Task

#: The seconds without a task after which a worker exits.
IDLE_TIMEOUT = 60.0
#: The seconds between checks of the run while a task is in progress.
_POLL_INTERVAL = 0.02
_IS_POSIX = os.name == "posix"

_logger = logging.getLogger(__name__)


@attrs.define
class _Reply:
    """What has been received for one task."""

    #: The kind of the last message; None before the first.
    kind: str | None = None
    #: The result, or else the last partial result.
    value: Any = None
    error: str | None = None
    is_expired: bool = False


class _Worker:
    """A process that runs `server.py`, and the pipes to it."""

    def __init__(self, modules: tuple[str, ...]) -> None:
        self.modules = modules
        # Nothing is written to this pipe: the worker exits when the write end is closed.
        read_fd, write_fd = os.pipe()
        self._parent_pipe = os.fdopen(write_fd, "wb", buffering=0)
        arguments = [server.__file__, IDLE_TIMEOUT, read_fd, *sys.path]
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[read_fd] if _IS_POSIX else [],
                # Both keep Ctrl-C at the terminal from reaching the worker.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        finally:
            os.close(read_fd)

    def run_task(
        self,
        task: Task[Any],
        run: of.Run,
        grace_period: float = 0,
        on_partial: Publish[Any] | None = None,
    ) -> _Reply:
        """Run `task` until it ends or `run` expires. Without a result, kill the worker."""
        reply, is_done = _Reply(), threading.Event()
        thread = threading.Thread(
            target=self._exchange_messages, args=(task, reply, is_done), daemon=True
        )
        thread.start()
        is_reusable, last_partial = False, None
        try:
            while not is_done.wait(min(_POLL_INTERVAL, run.remaining)):
                if run.expired:
                    reply.is_expired = True
                    if grace_period and _IS_POSIX:
                        self.process.send_signal(signal.SIGINT)
                        is_done.wait(grace_period)
                    break
                if on_partial and reply.value is not last_partial:
                    on_partial(last_partial := reply.value)
                run.report()
            is_reusable = reply.kind == server.RESULT and not reply.is_expired
        finally:
            if not is_reusable:
                self.process.kill()  # which also unblocks the thread
            thread.join()
        return reply

    def _exchange_messages(self, task: Task[Any], reply: _Reply, is_done: threading.Event) -> None:
        """Send `task`, and store the worker's messages in `reply`."""
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(task, self.process.stdin, protocol=5)  # protocol 5 copies no array
            self.process.stdin.flush()
            while reply.kind not in (server.RESULT, server.ERROR):
                reply.kind, value = pickle.load(self.process.stdout)
                if reply.kind == server.ERROR:
                    reply.error = value
                else:
                    reply.value = value
        except OSError, EOFError, pickle.UnpicklingError:
            self.process.kill()
            reply.error = f"the worker process exited with status {self.process.wait()}"
        except Exception as error:
            reply.error = f"{type(error).__name__}: {error}"
        finally:
            is_done.set()

    def close_pipes(self) -> None:
        """Close the descriptors without a flush, which a forked child must not do."""
        for pipe in self.process.stdin, self.process.stdout:
            cast(Any, pipe).raw.close()
        self._parent_pipe.close()


class _Pool:
    """The workers of this process."""

    def __init__(self) -> None:
        #: Also held during a fork, so that the child knows every pipe that it inherits.
        self.lock = threading.RLock()
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []

    def take_idle_worker(self, modules: tuple[str, ...]) -> _Worker | None:
        with self.lock:
            for worker in [w for w in self._idle if w.process.poll() is not None]:
                _logger.debug("idle worker %d has exited", worker.process.pid)
                self._idle.remove(worker)
                self.discard_worker(worker)
            for worker in reversed(self._idle):
                if worker.modules == modules:
                    self._idle.remove(worker)
                    return worker
        return None

    def start_worker(self, modules: tuple[str, ...]) -> _Worker:
        with self.lock:
            self._workers.add(worker := _Worker(modules))
        return worker

    def release_worker(self, worker: _Worker) -> None:
        with self.lock:
            self._idle.append(worker)

    def discard_worker(self, worker: _Worker) -> None:
        worker.process.kill()
        worker.process.wait()
        with self.lock:
            worker.close_pipes()
            self._workers.discard(worker)

    def discard_idle_workers(self) -> None:
        with self.lock:
            while self._idle:
                self.discard_worker(self._idle.pop())

    def reset_after_fork(self) -> None:
        """Drop the parent's workers: an inherited pipe would keep them alive after the parent."""
        for worker in self._workers:
            worker.close_pipes()
            worker.process.returncode = 0  # Popen then neither waits for it nor signals it
        self._workers.clear()
        self._idle.clear()
        self.lock = threading.RLock()


_pool = _Pool()
atexit.register(_pool.discard_idle_workers)
if _IS_POSIX:
    os.register_at_fork(
        before=lambda: _pool.lock.acquire(),
        after_in_parent=lambda: _pool.lock.release(),
        after_in_child=_pool.reset_after_fork,
    )


def run_in_worker[R](
    task: Task[R],
    run: of.Run,
    *,
    modules: tuple[str, ...] = (),
    grace_period: float = 0,
    on_partial: Publish[R] | None = None,
) -> R | None:
    """Call `task(publish)` in a worker process, and kill the process if `run` expires.

    Parameters
    ----------
    task : callable
        A picklable function. It may pass partial results to `publish`.
    run : Run
        The run whose time limit and stop request apply.
    modules : tuple of str
        The modules that a new worker imports first, outside the time limit.
    grace_period : float
        If positive, a worker whose run expires gets SIGINT, and this many seconds to return.
    on_partial : callable, optional
        Called in this thread with the latest partial result. Some may be skipped.

    Returns
    -------
    R or None
        The task's result. If `run` expires first, its last partial result, or None.

    Raises
    ------
    RuntimeError
        If the task raises an exception, or its process exits.
    """
    while not run.expired:
        idle_worker = _pool.take_idle_worker(modules)
        worker = idle_worker or _pool.start_worker(modules)
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(_pool.discard_worker, worker)
            if idle_worker is None:
                with pause_timer():
                    reply = worker.run_task(functools.partial(server.import_modules, modules), run)
            if idle_worker or not (reply.is_expired or reply.error):
                reply = worker.run_task(task, run, grace_period, on_partial)
            if reply.is_expired:
                if reply.kind != server.RESULT:
                    _logger.info("the run expired: worker %d was killed", worker.process.pid)
                return cast("R | None", reply.value)
            if reply.error is None:
                cleanup.pop_all()
                _pool.release_worker(worker)
                return cast(R, reply.value)
            if idle_worker is None or reply.kind is not None:
                raise RuntimeError(reply.error)
            _logger.info("replacing idle worker %d: %s", worker.process.pid, reply.error)
    return None
