"""The thread pool, and passes over large arrays in its threads.

A model has no reference to the solve that reads it, so these passes find the pool in a context
variable. Their slices do not depend on the thread count, and neither do their results.
"""

import collections
import contextlib
import contextvars
import functools
import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from ..jit import end_interpretation
from .arrays import Array

#: The rows of one task in `map_slices`.
SLICE_LENGTH = 2**18
#: The entries of one task in a copy. Threads that write to one huge page would wait for each other.
_COPY_LENGTH = 2**20

_active_pool = contextvars.ContextVar["ThreadPool | None"]("active_pool", default=None)


class ThreadPool:
    """Worker threads that start on demand, and are joined when the outermost `with` block ends."""

    def __init__(self, thread_count: int) -> None:
        self.thread_count = thread_count
        self._lock, self._user_count = threading.Lock(), 0
        self._executor: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        with self._lock:
            self._user_count += 1
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._user_count -= 1
            if self._user_count or (executor := self._executor) is None:
                return
            self._executor = None
        executor.shutdown()

    def activate(self) -> contextlib.AbstractContextManager[object]:
        """Make `map_tasks` use this pool in a `with` block, and in the tasks that it starts."""
        return _active_pool.set(self)

    def call_tasks[R](
        self, tasks: Sequence[Callable[[], R]], thread_count: int, failure_event: threading.Event
    ) -> list[R]:
        """Call `tasks` in at most `thread_count` threads, and return their results in order.

        The calling thread is one of them, so nested calls cannot deadlock, and a worker that starts
        late delays nothing. The first exception sets `failure_event`, and is raised once the
        running tasks have ended.
        """
        if (thread_count := min(thread_count, len(tasks))) <= 1:
            return [task() for task in tasks]
        end_interpretation()  # its rollback would undo the writes of other threads
        pending = collections.deque(enumerate(tasks))
        results: dict[int, R] = {}
        errors: list[BaseException] = []

        def call_pending_tasks() -> None:
            try:
                while not errors and (entry := _pop_first(pending)):
                    results[entry[0]] = entry[1]()
            except BaseException as error:
                errors.append(error)
                failure_event.set()

        with self:
            futures = []
            try:
                futures += [self._submit(call_pending_tasks) for _ in range(thread_count - 1)]
                call_pending_tasks()
                _join_futures(futures)
            except BaseException as error:  # Ctrl-C outside a task
                errors.insert(0, error)
                failure_event.set()
                _join_futures(futures)
        if errors:
            raise errors[0]
        return [results[index] for index in range(len(tasks))]

    def _submit(self, function: Callable[[], None]) -> Future[None]:
        with self._lock:
            self._executor = self._executor or ThreadPoolExecutor(self.thread_count - 1)
            return self._executor.submit(contextvars.copy_context().run, function)


def _pop_first[T](queue: collections.deque[T]) -> T | None:
    try:
        return queue.popleft()
    except IndexError:
        return None


def _join_futures(futures: list[Future[None]]) -> None:
    """Cancel the futures that have not started, and wait for the others."""
    wait([future for future in futures if not future.cancel()])


def count_threads(threads: int | None) -> int:
    """Return the thread count that the option `threads` stands for."""
    return threads or os.process_cpu_count() or 1


def map_tasks[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Call `function` on each item, in the threads of the active pool if there is one."""
    if (pool := _active_pool.get()) is None:
        return list(map(function, items))
    tasks = [functools.partial(function, item) for item in items]
    return pool.call_tasks(tasks, pool.thread_count, threading.Event())


def map_slices[R](function: Callable[[slice], R], length: int) -> list[R]:
    """Like `map_tasks`, on one or more consecutive slices that cover ``range(length)``."""
    if length <= SLICE_LENGTH:
        return [function(slice(0, length))]
    starts = range(0, length, SLICE_LENGTH)
    return map_tasks(function, [slice(i, min(i + SLICE_LENGTH, length)) for i in starts])


def copy_array(array: Array, dtype: DTypeLike) -> Array:
    """Return a C-contiguous copy of `array` in `dtype`."""
    if array.size <= _COPY_LENGTH:
        return np.array(array, dtype, order="C")
    _copy_parts([array], (result := np.empty(array.shape, dtype)).reshape(-1))
    return result


def concatenate_arrays(parts: Sequence[Array], dtype: DTypeLike) -> Array:
    """Return the entries of `parts`, each in C order, as one flat array of `dtype`."""
    if (size := sum(part.size for part in parts)) <= _COPY_LENGTH:
        return np.concatenate(parts, axis=None, dtype=dtype)
    _copy_parts(parts, result := np.empty(size, dtype))
    return result


def _copy_parts(parts: Sequence[Array], result: Array) -> None:
    pairs: list[tuple[Array, Array]] = []
    for part in map(np.atleast_1d, parts):
        target, result = result[: part.size].reshape(part.shape), result[part.size :]
        count = max(min(math.ceil(part.size / _COPY_LENGTH), len(part)), 1)
        pairs += zip(np.array_split(target, count), np.array_split(part, count), strict=True)
    map_tasks(lambda pair: np.copyto(*pair, casting="unsafe"), pairs)
