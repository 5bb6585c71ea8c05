"""`Session`: from the arguments of a solve to its `Result`, with state kept between solves."""

import contextlib
import math
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..components import Problem, Registry, Result, Solution, Solver, default_registry
from ..errors import ConfigError, ModelError, OutOfTimeError
from ..jit import add_compilation_hook, end_interpretation
from ..model import (
    Factors,
    Model,
    SparseUnary,
    Unary,
    UnaryEdits,
    as_unary_batches,
    as_unary_rows,
    find_unary_changes,
    tabulate_rows,
)
from ..numerics import Array, copy_array, count_threads, freeze
from .arguments import check_solve_arguments, list_observers
from .certification import apply_upper_bound, solve_certified
from .forwarding import ProgressForwarder
from .memory import CacheStore
from .progress import Observer
from .run import Run
from .updates import IncrementalSolver, discard_stages, prepare_stage_updates

#: If an update has a larger fraction of the variables, the entire model is solved.
_MAX_UPDATED_FRACTION = 1 / 4
#: So it is if a `SparseUnary` would have more entries as rows of costs.
_MAX_TABULATED_ENTRIES = 2**22
#: From this size, `solve` compares a model with the previous one, to solve it as an update.
_MIN_COMPARED_VARIABLES = 2**14
#: It does so if at most this fraction of the variables have other unary costs.
_MAX_COMPARED_FRACTION = 1 / 16
#: The first solve of a process interprets its uncached kernels up to this many variables.
_MAX_INTERPRETED_VARIABLE_COUNT = 32


class _PreviousSolve(NamedTuple):
    labels: Array
    caches: CacheStore
    #: Follows `update_unary`, if the last call was one that the pipeline could follow.
    incremental: IncrementalSolver | None = None
    #: The bound of the last call less its tolerance, if it solved the entire model unproved.
    lower_bound: float = -math.inf

    def select_warm_start(self) -> _PreviousSolve:
        """Return only what stays valid when the costs change."""
        return _PreviousSolve(self.labels, self.caches)


class Session:
    """Solves a sequence of models, and warm-starts each solve from the previous one.

    Labels, flows and messages carry over while only the costs change. `Pipeline.session` creates
    a session.

    Parameters
    ----------
    pipeline : Solver
        A solver or pipeline that holds only component objects.
    remember : bool, default True
        Whether stages keep their caches between solves.
    registry : Registry, optional
        Resolves the names that stages use, and supplies the progress hooks. The default is
        `default_registry()`.
    """

    def __init__(
        self, pipeline: Solver, *, remember: bool = True, registry: Registry | None = None
    ) -> None:
        if not isinstance(pipeline, Solver):
            raise ConfigError(
                f"pipeline must be a Solver, not {pipeline!r}; "
                "use Pipeline.from_config(pipeline).session()"
            )
        self.pipeline = pipeline
        self._keeps_caches = remember
        self._registry = registry
        self._edits: UnaryEdits | None = None
        #: None during a solve, because an interrupted one leaves the caches inconsistent.
        self._previous: _PreviousSolve | None = None
        #: False once the pipeline has declined `prepare_updates` for the current interactions.
        self._may_prepare = remember
        #: False once a `solve` that was tried as a first update has had to solve the entire model.
        self._may_compare = remember

    @property
    def model(self) -> Model | None:
        """The model of the last `solve`, with the costs of every later `update_unary`."""
        return self._edits.model if self._edits else None

    def solve(
        self,
        model: Model,
        *,
        time_limit: float | None = None,
        init: ArrayLike | None = None,
        seed: int = 0,
        threads: int | None = None,
        observers: Sequence[Observer] = (),
        stop: threading.Event | None = None,
    ) -> Result:
        """Minimise the energy of a model.

        Parameters
        ----------
        model : Model
            If its structure differs from the previous model's, the session starts anew.
        time_limit : float, optional
            Seconds, excluding compilation, after which the best answer so far is returned.
        init : array_like, optional
            A labelling that the result is no worse than. The default is the previous result.
        seed : int, default 0
            The same seed gives the same answer with any number of threads.
        threads : int, optional
            The maximum number of threads. The default is one per available core.
        observers : sequence of callable, default ()
            Each is called with every `Progress`, from any of the threads.
        stop : threading.Event, optional
            Once it is set, the best answer so far is returned.

        Returns
        -------
        Result
            The best labelling found, with its lower bound and proved variables.

        Raises
        ------
        ConfigError
            If an argument is out of range.
        ModelError
            If `model` is not a `Model`, or `init` is not one of its labellings.
        UnsupportedModelError
            If a stage does not accept the model.
        PluginError
            If a component raises an exception or returns an invalid answer.
        """
        check_solve_arguments(model, time_limit, seed, threads)
        start: Array | None = None if init is None else model.as_labels(init, "init")

        edits = self._edits
        previous = self._previous if edits and model.has_structure_of(edits.base) else None
        caches = previous.caches if previous else {}
        if previous and start is None:
            start = previous.labels

        def solve_model(run: Run) -> tuple[Solution, float]:
            changes = None
            is_large = model.n_variables >= _MIN_COMPARED_VARIABLES
            if edits and previous and is_large and init is None and self._may_compare:
                changes = find_unary_changes(edits.model, model, _MAX_COMPARED_FRACTION)
            if edits and previous and changes is not None:
                if answer := self._try_update(edits, changes, run):
                    self._edits = UnaryEdits(model)
                    return answer
                self._may_compare = previous.incremental is not None
            unbounded = model.with_upper_bound(math.inf)
            self.pipeline.check(unbounded.normalized.traits, "")
            self._edits, self._may_prepare = UnaryEdits(model), self._keeps_caches
            self._may_compare = self._may_compare if previous else self._keeps_caches
            return self._solve_entire_model(unbounded, start, caches, run)

        return self._run(solve_model, model, caches, time_limit, seed, threads, observers, stop)

    def update_unary(
        self,
        variables: ArrayLike | Factors,
        costs: ArrayLike | None = None,
        *,
        time_limit: float | None = None,
        seed: int = 0,
        threads: int | None = None,
        observers: Sequence[Observer] = (),
        stop: threading.Event | None = None,
    ) -> Result:
        """Replace the unary costs of some variables in the session's `model`, and solve it.

        Updates accumulate, even if the solve then fails. No model or result is modified.

        Parameters
        ----------
        variables : array_like or Factors
            Flat indices or names, or a boolean mask in the model's shape. A variable may be
            repeated with equal costs. Or, without `costs`, a batch of order 1 such as
            `SparseUnary`, which gives both the variables and their costs.
        costs : array_like, shape (k, L) or (L,)
            A row for each of the k variables, as in `Unary`, or one row for all. A row replaces all
            the variable's factors of order 1, including its labels in a `SparseUnary`.
        time_limit, seed, threads, observers, stop
            As in `solve`.

        Returns
        -------
        Result
            The result for the changed model.

        Raises
        ------
        ModelError
            If no model has been solved, or `variables` or `costs` is invalid. The session is then
            unchanged.
        ConfigError, UnsupportedModelError, PluginError
            As in `solve`.
        """
        if (edits := self._edits) is None:
            raise ModelError("update_unary has no model to change: call solve(model) first")
        check_solve_arguments(edits.base, time_limit, seed, threads)
        edit: Unary | SparseUnary
        if isinstance(variables, Factors) and costs is None:
            parts = as_unary_batches(edits.base, variables)
            if len(parts) != 1 or not isinstance(parts[0], SparseUnary):
                self._edits = UnaryEdits(edits.build_model_with(parts))
                previous = self._previous and self._previous.select_warm_start()
                self._previous = previous
                return self.solve(
                    self._edits.base,
                    time_limit=time_limit,
                    init=previous.labels if previous else None,
                    seed=seed,
                    threads=threads,
                    observers=observers,
                    stop=stop,
                )
            edit = parts[0]
        elif isinstance(variables, Factors) or costs is None or isinstance(costs, Factors):
            raise ModelError("update_unary takes variables and costs, or only a batch of factors")
        else:
            edit = as_unary_rows(edits.base, variables, costs)
        caches = self._previous.caches if self._previous else {}

        def solve_update(run: Run) -> tuple[Solution, float]:
            start = self._previous.labels if self._previous else None
            try:
                answer = self._try_update(edits, edit, run)
            finally:
                edits.record(edit)
            if answer:
                return answer
            unbounded = edits.model.with_upper_bound(math.inf)
            self.pipeline.check(unbounded.normalized.traits, "")
            return self._solve_entire_model(unbounded, start, caches, run)

        return self._run(
            solve_update, edits.base, caches, time_limit, seed, threads, observers, stop
        )

    def _try_update(
        self, edits: UnaryEdits, edit: Unary | SparseUnary, run: Run
    ) -> tuple[Solution, float] | None:
        """Solve `edits.model` with `edit` incrementally; None if the pipeline cannot."""
        if (previous := self._previous) is None:
            return None
        self._previous, width = None, edits.base.max_labels
        is_small = len(edit) <= _MAX_UPDATED_FRACTION * edits.base.n_variables
        is_small &= isinstance(edit, Unary) or len(edit) * width <= _MAX_TABULATED_ENTRIES
        with contextlib.suppress(OutOfTimeError):
            if is_small and (incremental := self._get_incremental_solver(edits, previous, run)):
                rows = freeze(tabulate_rows(edit, width))
                if answer := incremental.try_update(edit.scopes[:, 0], rows, run):
                    self._previous = _PreviousSolve(answer[0].labels, previous.caches, incremental)
                    return answer
                # If one update widens the gap too much, the next would waste a preparation too.
                self._may_prepare &= previous.lower_bound == -math.inf
        discard_stages(run)
        self._previous = previous.select_warm_start()
        return None

    def _get_incremental_solver(
        self, edits: UnaryEdits, previous: _PreviousSolve, run: Run
    ) -> IncrementalSolver | None:
        """Return the one of the previous update, or else a new one if the pipeline has one."""
        if previous.incremental or not self._may_prepare or run.expired:
            return previous.incremental
        model = edits.model.with_upper_bound(math.inf)
        if not IncrementalSolver.supports_model(model):
            return None
        if model.energy(labels := model.as_labels(previous.labels)) == math.inf:
            return None
        function = prepare_stage_updates(self.pipeline, Problem(model.normalized, labels), run)
        self._may_prepare = function is not None
        solver = function and IncrementalSolver(
            function, model, labels, previous.lower_bound, run.stages[-1].name
        )
        discard_stages(run)
        return solver

    def _solve_entire_model(
        self, model: Model, start: ArrayLike | None, caches: CacheStore, run: Run
    ) -> tuple[Solution, float]:
        self._previous, init = None, None if start is None else model.as_labels(start)
        solution, tolerance = solve_certified(self.pipeline, Problem(model, init), run)
        bound = -math.inf if solution.is_proved else solution.lower_bound - tolerance
        self._previous = _PreviousSolve(solution.labels, caches, lower_bound=bound)
        return solution, tolerance

    def _run(
        self,
        solve: Callable[[Run], tuple[Solution, float]],
        model: Model,
        caches: CacheStore,
        time_limit: float | None,
        seed: int,
        threads: int | None,
        observers: Sequence[Observer],
        stop: threading.Event | None,
    ) -> Result:
        """Call `solve` in a new run, and give its answer the bound, shape and names of `model`."""
        registry, forwarder = self._registry or default_registry(), None
        if observers := list_observers(observers, registry):
            forwarder = ProgressForwarder(observers, model.upper_bound)
        run = Run(
            time_limit=time_limit,
            seed=seed,
            threads=count_threads(threads),
            observers=[forwarder.forward] if forwarder else [],
            stop=stop,
            memory=caches if self._keeps_caches else None,
            registry=registry,
        )
        with add_compilation_hook(run.compiling), run._pool, run._pool.activate():
            if model.n_variables > _MAX_INTERPRETED_VARIABLE_COUNT:
                end_interpretation()
            solution, tolerance = apply_upper_bound(*solve(run), model)
            end_interpretation(compile_deferred=False)
            if forwarder:
                forwarder.solution = solution
                run.report()
            labels = copy_array(solution.labels, np.int64)
        return Result(
            labels=labels.reshape(model.shape),
            energy=solution.energy,
            lower_bound=solution.lower_bound,
            persistent=np.array(solution.persistent).reshape(model.shape),
            stages=run.stages,
            seconds=run.seconds,
            names=model.names,
            states=model.states,
            tolerance=tolerance,
            negated=model.negated,
        )
