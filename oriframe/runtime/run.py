"""`Run`: a component's interface to the solve that it is part of."""

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..components import (
    Cache,
    Component,
    Problem,
    Reduced,
    Reduction,
    Registry,
    Size,
    Solution,
    Solver,
    Stage,
    default_registry,
)
from ..config import Config, Loader, is_resolved
from ..errors import OriframeError, OutOfTimeError, PluginError, UnsupportedModelError
from ..jit import CancellationToken
from ..model import Model
from ..numerics import Array, ThreadPool
from .composite import Composite
from .deadline import Clock, Deadline
from .dispatch import dispatch_reduction, dispatch_solver
from .memory import CacheStore, Memory, call_memoized
from .progress import Observer, ProgressTracker, Reporter
from .resources import Resources
from .stages import StageNode


class Run:
    """The deadline, cache, progress reports, threads and inner stages of one stage of a solve.

    Every call of a component receives one. Create one yourself only to call a component directly,
    as in a test. A run is immutable: `limited`, `alone` and similar methods return another.

    Parameters
    ----------
    time_limit : float, optional
        Seconds until the run expires.
    seed : int, default 0
        The seed of `rng`.
    threads : int, default 1
        The number of threads that may be used.
    observers : sequence of callable, default ()
        Each is called with every `Progress`.
    stop : threading.Event, optional
        The run expires once this is set.
    memory : dict, optional
        Holds the caches of all stages. Runs that share it behave as the solves of one session.
    registry : Registry, optional
        Resolves component names. The default is `default_registry()`.
    """

    def __init__(
        self,
        *,
        time_limit: float | None = None,
        seed: int = 0,
        threads: int = 1,
        observers: Sequence[Observer] = (),
        stop: threading.Event | None = None,
        memory: CacheStore | None = None,
        registry: Registry | None = None,
    ) -> None:
        clock = Clock()
        expires_at = math.inf if time_limit is None else time_limit
        self._registry = registry
        self._root = self._node = StageNode()
        self._deadline = Deadline(clock, expires_at, () if stop is None else (stop,))
        self._memory = Memory({} if memory is None else memory, memory is not None)
        self._reporter = Reporter(ProgressTracker(observers, clock))
        self._resources = Resources(threads, seed)
        self._pool = ThreadPool(threads)

    def _derive(
        self,
        *,
        node: StageNode | None = None,
        deadline: Deadline | None = None,
        memory: Memory | None = None,
        reporter: Reporter | None = None,
        resources: Resources | None = None,
    ) -> Run:
        """Create a run of the same solve from the given parts, and this run's other parts."""
        run = object.__new__(Run)
        run._registry, run._root, run._pool = self._registry, self._root, self._pool
        run._node = node or self._node
        run._deadline = deadline or self._deadline
        run._memory = memory or self._memory
        run._reporter = reporter or self._reporter
        run._resources = resources or self._resources
        return run

    # Deadline and cancellation

    @property
    def seconds(self) -> float:
        """The time since the solve began, excluding compilation."""
        return self._deadline.clock.seconds

    @property
    def remaining(self) -> float:
        """The seconds left: `inf` without a time limit, and 0 once a stop is requested."""
        return self._deadline.remaining

    @property
    def expired(self) -> bool:
        """Whether the stage should return its best answer now. Poll it about every 20 ms."""
        return self._deadline.remaining == 0

    def require_time(self) -> None:
        """End a stage that has no answer yet if the run has expired.

        Raises
        ------
        OutOfTimeError
            If `expired`. `solve` catches it and returns the warm start.
        """
        if self.expired:
            raise OutOfTimeError("the time limit was reached, or `stop` was set")

    def in_time[R](self, model: Model, work: Callable[..., R], *arguments: object) -> R:
        """Call a set-up step between two calls of `require_time`.

        Parameters
        ----------
        model : Model
            The model that the step works on.
        work : callable
            The step. A long one must call `require_time` itself, or pass a token to its kernels.
        *arguments
            The arguments of `work`.

        Returns
        -------
        object
            ``work(*arguments)``.
        """
        self.require_time()
        result = work(*arguments)
        self.require_time()
        return result

    def create_token(self) -> CancellationToken:
        """Create the argument with which a kernel calls `check_cancelled`.

        Returns
        -------
        CancellationToken
            A token for one thread. It reports to the observers while the kernel runs, and raises
            `OutOfTimeError` in the kernel once this run has expired.
        """
        return CancellationToken(self._poll)

    def _poll(self) -> None:
        self.report()
        self.require_time()

    def limited(self, seconds: float) -> Run:
        """Return a run that expires with this one, or after `seconds` if that is earlier."""
        return self._derive(deadline=self._deadline.with_timeout(seconds))

    @contextlib.contextmanager
    def compiling(self, anew: bool) -> Iterator[None]:
        """Exclude the `with` block from the time: a kernel is loaded, or compiled if `anew`."""
        with self._reporter.tracker.track_compilation(bool(anew)):
            self.report()
            yield

    # Cache

    @property
    def memory(self) -> Cache:
        """The state that this stage keeps between its calls, and in a session between solves.

        The next call may bring another model, so store with each value what it depends on.
        """
        return self._memory.get_cache(self._node.path)

    @property
    def in_session(self) -> bool:
        """Whether `memory` is kept for the next solve."""
        return self._memory.is_persistent

    def once[R](self, function: Callable[..., R], *arrays: Array) -> R:
        """Call a function of arrays, or reuse the result of this stage's last call of it.

        Parameters
        ----------
        function : callable
            A pure function, defined at module level so that it is the same object in each call.
        *arrays : ndarray
            Read-only arrays. The result is reused while they equal those of the last call.

        Returns
        -------
        object
            ``function(*arrays)``.
        """
        return call_memoized(self.memory, function, arrays)

    def alone(self) -> Run:
        """Return a run with an empty, temporary `memory`, for work that will not be repeated."""
        return self._derive(memory=Memory({}, is_persistent=False))

    def with_persistent_memory(self) -> Run:
        """Return a run whose inner stages act as in a session, for a sequence of similar models."""
        return self._derive(memory=self._memory._replace(is_persistent=True))

    # Progress and stage records

    @property
    def is_observed(self) -> bool:
        """Whether reported energies reach an observer. If not, they need not be computed."""
        return self._reporter.is_observed

    def report(self, energy: float = math.inf, lower_bound: float = -math.inf) -> None:
        """Notify the observers that this stage is active.

        Parameters
        ----------
        energy : float, optional
            The energy of a labelling of the stage's own model.
        lower_bound : float, optional
            A lower bound for that model.
        """
        self._reporter.report(self._node.label, energy, lower_bound)

    def with_equivalent_model(self, model: Model, equivalent: Model) -> Run:
        """Return a run whose inner stages report progress on a transformed model.

        Observers receive an inner stage's energies only if it solves the stage's own model, or a
        model that this method has declared equivalent.

        Parameters
        ----------
        model : Model
            This stage's model.
        equivalent : Model
            A model with the same minimum, each of whose energies is at least that of some
            labelling of `model`; for example, `model` conditioned on proved variables.

        Returns
        -------
        Run
            The run on which to call `solve` with `equivalent`.
        """
        reporter = self._reporter.with_equivalent_model(model, equivalent)
        return self if reporter is self._reporter else self._derive(reporter=reporter)

    def with_normalized_model(self, model: Model) -> Run:
        """Like `with_equivalent_model` for `model.normalized`, whose offset is added to reports."""
        reporter = self._reporter.with_normalized_model(model)
        return self if reporter is self._reporter else self._derive(reporter=reporter)

    def record(self, **figures: object) -> None:
        """Set entries of this stage's `Stage.figures`: numbers or strings."""
        for name, value in figures.items():
            self._node.record.figures[name] = (
                value.item() if isinstance(value, np.generic) else value
            )

    def record_output_size(self, size: Size) -> None:
        """Set this stage's `Stage.size_out`, which is otherwise the size of its input.

        Only a caller of `stage` needs this: pipelines, `solve` and `reduce` set it themselves.
        """
        self._node.record.size_out = size

    @property
    def stage_name(self) -> str:
        """This stage and those that enclose it, as in ``"expansion > qpbo"``; empty outside all."""
        return self._node.label

    @property
    def stages(self) -> tuple[Stage, ...]:
        """The records of the solve's stages so far, each followed by those of its inner stages."""
        return tuple(self._root.iter_descendants())

    # Threads and random numbers

    @property
    def rng(self) -> np.random.Generator:
        """The random generator of the solve, or inside `map` that of the item."""
        return self._resources.rng

    def reseeded(self) -> Run:
        """Return a run whose `rng` starts again from the seed. Inside `map` it continues."""
        return self._derive(resources=self._resources.reseed())

    @property
    def threads(self) -> int:
        """The number of threads that this stage may use."""
        return self._resources.thread_count

    def map[T, R](
        self, function: Callable[[T, Run], R], items: Sequence[T], *, pays: bool = True
    ) -> list[R]:
        """Process independent items in this run's threads.

        Each item gets its own `rng` and `memory`, so the results do not depend on the thread
        count. If one call raises, the runs of the others expire.

        Parameters
        ----------
        function : callable
            Called with an item and the run for that item.
        items : sequence
            The items.
        pays : bool, default True
            False if the work is too small for threads. The calling thread then does it all.

        Returns
        -------
        list
            The results, in the order of `items`.
        """
        worker_count = min(self.threads if pays else 1, len(items))
        failure_event = threading.Event()
        deadline = self._deadline.with_stop_event(failure_event)
        runs = [
            self._derive(deadline=deadline, memory=self._memory.with_branch(i), resources=resources)
            for i, resources in enumerate(self._resources.split(len(items), worker_count))
        ]
        tasks = [functools.partial(function, *pair) for pair in zip(items, runs, strict=True)]
        return self._pool.call_tasks(tasks, worker_count, failure_event)

    def map_kernel[R](
        self, function: Callable[..., R], argument_lists: Sequence[Sequence[object]]
    ) -> list[R]:
        """Call a kernel several times in this run's threads, with less overhead than `map`.

        Parameters
        ----------
        function : callable
            Called as ``function(*arguments, token)``. If one call raises, the tokens of the others
            cancel them.
        argument_lists : sequence of sequence
            The arguments of each call. No call may write what another reads or writes.

        Returns
        -------
        list
            The results, in the order of `argument_lists`.
        """
        failure_event = threading.Event()
        run = self._derive(deadline=self._deadline.with_stop_event(failure_event))

        def call_function(arguments: Sequence[object]) -> R:
            run.require_time()  # a short call never polls its token
            return function(*arguments, run.create_token())

        tasks = [functools.partial(call_function, arguments) for arguments in argument_lists]
        return self._pool.call_tasks(tasks, self.threads, failure_event)

    # Inner stages

    @property
    def registry(self) -> Registry:
        """The registry that configured the solve."""
        return self._registry or default_registry()

    def load_component[C: Component](self, base: type[C], config: object) -> C:
        """Build a component, with names resolved in `registry`.

        Parameters
        ----------
        base : type
            The required base class, such as `Reduction`.
        config : str, mapping, Component or subclass of Component
            A name, a table with `use`, a class, or an object whose options may be any of these.

        Returns
        -------
        Component
            An instance of `base` that holds only component objects.

        Raises
        ------
        ConfigError
            If a name or an option is invalid.
        """
        if isinstance(config, base) and is_resolved(config):
            return config
        return Loader(self.registry, Composite).load_component(base, config)

    def solve(self, solver: Config, problem: Problem) -> Solution:
        """Run a solver as an inner stage, and verify its answer.

        Parameters
        ----------
        solver : str, path, mapping, Solver or subclass of Solver
            Anything that `Pipeline.from_config` accepts.
        problem : Problem
            The model and its warm start.

        Returns
        -------
        Solution
            A solution with its energy and persistency mask set, no worse than `problem.init`.

        Raises
        ------
        UnsupportedModelError
            If the solver does not accept the model.
        PluginError
            If the solver raises an exception or returns an invalid answer.
        """
        if not isinstance(solver, Solver):
            solver = Loader(self.registry, Composite).load_solver(solver)
            solver.check(problem.model.traits, "solver" if solver.is_stage else "")
        return dispatch_solver(self.load_component(Solver, solver), problem, self)

    def reduce(self, reduction: object, model: Model) -> Reduced:
        """Run a reduction as an inner stage, and check that its result is pairwise.

        Parameters
        ----------
        reduction : str, mapping, Reduction or subclass of Reduction
            Anything that `load_component` accepts.
        model : Model
            A model in which every variable has two labels and every cost is finite.

        Returns
        -------
        Reduced
            The pairwise model.

        Raises
        ------
        PluginError
            If the reduction raises an exception or returns an invalid answer.
        """
        return dispatch_reduction(self.load_component(Reduction, reduction), model, self)

    @contextlib.contextmanager
    def stage(self, component: Component, model: Model) -> Iterator[Run]:
        """Record the `with` block as an inner stage. `solve` and `reduce` do this themselves.

        Parameters
        ----------
        component : Component
            The component that does the work, and names the stage.
        model : Model
            Its input.

        Yields
        ------
        Run
            The run to pass to `component`.

        Raises
        ------
        PluginError
            In place of an unexpected exception from the block, with the name of the stage.
        """
        node = self._node.get_child(component)
        run = self._derive(node=node, reporter=self._reporter.with_equivalent_model(model, model))
        record, start_seconds = node.record, self.seconds
        record.calls += 1
        record.size_in = record.size_out = Size(model.n_variables, model.n_factors)
        try:
            run.report()
            with self._pool:  # its threads serve all the calls of `map` in the outermost stage
                yield run
        except UnsupportedModelError as error:
            if error.__cause__ is None:  # only the innermost stage adds its name
                raise UnsupportedModelError(f"{node.label}: {error}") from error
            raise
        except OriframeError, OutOfTimeError, MemoryError:
            raise
        except Exception as error:
            raise PluginError.from_exception(node.label, error) from error
        finally:
            record.seconds += self.seconds - start_seconds
