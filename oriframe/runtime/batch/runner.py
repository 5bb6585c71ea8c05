"""Solving a batch in this process: first in chunks, then the remaining items one at a time."""

import contextlib
import functools
import math
import threading
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from ...components import BatchFunction, BatchSolution, Progress, Result, Solver
from ...errors import OriframeError, OutOfTimeError, UnsupportedModelError
from ...jit import add_compilation_hook
from ..composite import Composite
from ..lowering import needs_lowering
from ..pipeline import Pipeline
from ..progress import Observer
from ..run import Run
from .items import Items, SharedModel
from .verification import Answer, Chunk

#: The limits of a chunk: its items, and their unary costs and scope entries.
_MAX_CHUNK_ITEMS = 256
_MAX_CHUNK_ENTRIES = 2**20
#: A shorter share of the time limit would be spent on set-up.
_MIN_ITEM_SECONDS = 0.02
#: A faster solve mostly holds the GIL, so threads would slow it down.
_MIN_THREADED_SECONDS = 0.005


class _Expiry(threading.Event):
    """A stop event that is set once `run` has expired."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run = run

    def is_set(self) -> bool:
        return self._run.expired


class BatchRunner:
    """The state of one call of `solve_batch`, whose arguments have been validated."""

    def __init__(
        self,
        items: Items,
        pipeline: Pipeline,
        *,
        time_limit: float | None,
        seed: int,
        threads: int,
        observers: Sequence[Observer] = (),
        stop: threading.Event | None = None,
    ) -> None:
        self._items, self._pipeline, self._seed, self._observers = items, pipeline, seed, observers
        self._run = Run(
            time_limit=time_limit,
            seed=seed,
            threads=threads,
            observers=[self._notify_observers] if observers else [],
            stop=stop,
            registry=pipeline._registry,
        )
        #: The best result so far of each item that has one, and the items that are not finished.
        self._results: dict[int, Result] = {}
        self._pending = set(range(len(items)))

    def solve_items(self) -> list[Result]:
        """Return the result of each item."""
        with add_compilation_hook(self._run.compiling):
            model = self._items.model
            self._pipeline.check(model.normalized.traits, "")
            entry_count = model.n_variables * model.max_labels + 1
            entry_count += sum(batch.scopes.size for batch in model.merged_factors)
            size = min(max(_MAX_CHUNK_ENTRIES // entry_count, 1), _MAX_CHUNK_ITEMS)
            chunks = self._items.split(size)
            if chunks and self._items.is_dense and (prepared := self._prepare_function()):
                self._run.map(lambda chunk, run: self._solve_chunk(chunk, *prepared, run), chunks)
            self._solve_pending_items()
            self._run.report()
            for chunk in chunks:  # after the time limit, some items may still lack a result
                if any(index not in self._results for index in self._get_indices(chunk)):
                    self._store_start_labels(chunk)
        return [self._results[index] for index in range(len(self._items))]

    def _store_start_labels(self, chunk: Items) -> None:
        if chunk.is_dense:
            self._store_answers(chunk, _get_start_answers(Chunk(chunk, self._shared)), 0.0)
            return
        for index in set(self._get_indices(chunk)) - self._results.keys():
            init = None if self._items.init is None else self._items.init[index]
            model = self._items.build_model(index)
            self._results[index] = self._pipeline.solve(model, time_limit=0, init=init)

    @functools.cached_property
    def _shared(self) -> SharedModel:
        return SharedModel.from_model(self._items.model.with_upper_bound(math.inf))

    def _notify_observers(self, progress: Progress) -> None:
        stage = f"{len(self._items) - len(self._pending)} of {len(self._items)} items"
        for observer in self._observers:
            observer(Progress(stage, progress.seconds, math.inf, -math.inf, progress.compiling))

    # Chunks

    def _prepare_function(self) -> tuple[Solver, BatchFunction] | None:
        """Return the pipeline's solver and its batch function, if the other stages are optional."""
        solver: Solver = self._pipeline
        model = self._shared.model
        while isinstance(solver, Composite):
            if not solver.has_only_optional_stages(model):
                return None
            solver = solver.solver
        if not model.n_variables or model.canonical.constant == math.inf:
            return None
        takes_types = self._shared.has_basic_types or not needs_lowering(solver, model)
        if not (takes_types and _has_own_batch_method(type(solver))):
            return None
        with contextlib.suppress(OutOfTimeError), self._run.stage(solver, model) as stage:
            if function := solver.prepare_batch(model, stage):
                return solver, function
        return None

    def _solve_chunk(self, items: Items, solver: Solver, function: BatchFunction, run: Run) -> None:
        if run.expired:
            return
        start_seconds, chunk = run.seconds, Chunk(items, self._shared)
        problem, model = chunk.problem, self._shared.model
        allowed_count = np.count_nonzero(problem.unaries < np.inf)
        if allowed_count < len(problem) * model.n_labels.sum() and not self._takes_constraints():
            return  # a single solve names the item
        prefix = f"items {items.first_index} to {items.first_index + len(items) - 1}"
        solution = BatchSolution(np.empty((0, model.n_variables), np.uint32))
        try:
            with _prefix_errors(prefix), run.stage(solver, model) as stage:
                solution = function(problem, stage) if len(problem) else solution
        except OutOfTimeError:
            return
        answers = chunk.verify(solution, solver.name)
        self._store_answers(items, answers, (run.seconds - start_seconds) / len(items))

    def _takes_constraints(self) -> bool:
        try:
            self._pipeline.check(attrs.evolve(self._shared.model.traits, hard_constraints=True), "")
        except UnsupportedModelError:
            return False
        return True

    def _get_indices(self, chunk: Items) -> range:
        start = chunk.first_index - self._items.first_index
        return range(start, start + len(chunk))

    def _store_answers(self, chunk: Items, answers: list[Answer], seconds: float) -> None:
        model, stages = self._items.model, self._run.stages
        for index, answer in zip(self._get_indices(chunk), answers, strict=True):
            labels, energy, bound, persistent, tolerance, is_deferred = answer
            labels, persistent = labels.reshape(model.shape), persistent.reshape(model.shape)
            result = Result(
                labels,
                energy,
                bound,
                persistent,
                stages,
                seconds,
                model.names,
                model.states,
                tolerance,
                model.negated,
            )
            self._results.setdefault(index, result)
            if not is_deferred:
                self._pending.discard(index)

    # Single items

    def _solve_pending_items(self) -> None:
        indices, seconds = sorted(self._pending, reverse=True), 0.0
        # One long solve shows that threads pay, but the first also loads kernels and configs.
        for count in range(len(indices)):
            if self._run.expired or (count > 1 and seconds > _MIN_THREADED_SECONDS):
                break
            seconds = self._solve_item(indices.pop(), self._run, 1)
        if indices and not self._run.expired:
            worker_count = min(self._run.threads, len(indices))
            self._run.map(lambda i, run: self._solve_item(i, run, worker_count), indices[::-1])

    def _solve_item(self, index: int, run: Run, worker_count: int) -> float:
        """Solve one item as `solve` does, in its share of the time, and return the seconds."""
        if run.expired:
            return 0.0
        items, previous = self._items, self._results.get(index)
        init, time_limit = None if items.init is None else items.init[index], None
        if (remaining := run.remaining) < math.inf:
            time_limit = max(remaining * worker_count / len(self._pending), _MIN_ITEM_SECONDS)
            init = init if previous is None else previous.labels
        with _prefix_errors(f"item {items.first_index + index}"):
            result = self._pipeline.solve(
                items.build_model(index),
                time_limit=time_limit,
                init=init,
                seed=self._seed,
                threads=run.threads,
                stop=_Expiry(run),
            )
        self._results[index] = result if previous is None else _merge_results(previous, result)
        self._pending.discard(index)
        run.report()
        return result.seconds


def _has_own_batch_method(solver_class: type[Solver]) -> bool:
    """Return False for a subclass that overrides only `minimise`: it is another method."""
    namespaces = map(vars, solver_class.mro())
    return "prepare_batch" in next(n for n in namespaces if "minimise" in n or "prepare_batch" in n)


def _get_start_answers(chunk: Chunk) -> list[Answer]:
    return chunk.verify(BatchSolution(chunk.problem.create_start_labels()), "solve_batch")


def _merge_results(old: Result, new: Result) -> Result:
    """Return the result with the better labels, and the better bound if its gap stays open."""
    if new.gap == 0:
        return new
    best, bound = old if old.energy < new.energy else new, max(old.lower_bound, new.lower_bound)
    tolerance = max(old.tolerance, new.tolerance)
    if best.lower_bound < bound < best.energy:
        return attrs.evolve(best, lower_bound=bound, tolerance=tolerance)
    return best


@contextlib.contextmanager
def _prefix_errors(prefix: str) -> Iterator[None]:
    try:
        yield
    except OriframeError as error:
        raise type(error)(f"{prefix}: {error}") from error
