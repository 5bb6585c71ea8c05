"""`solve_k_best`."""

import contextlib
import math
import numbers
from collections.abc import Generator, Iterable
from typing import Unpack

import attrs
import numpy as np

from ..components import Progress, Result, Solver
from ..config import DEFAULT_SOLVER, Config
from ..errors import OutOfTimeError, require_number
from ..jit import add_compilation_hook
from ..model import Model, SparseUnary
from ..numerics import Array, count_threads
from ..runtime import (
    Pipeline,
    Run,
    SolveOptions,
    check_solve_arguments,
)
from .dispatch import REFUSALS, get_final_solver
from .exact_ranking import iter_exact_ranking
from .partition import iter_runners_up
from .runner_up import RunnerUpSearch

#: The fraction of the remaining time after which exact enumeration gives way to the pipeline.
_EXACT_TIME_FRACTION = 0.8


class Ranking(list[Result]):
    """A list of results by rising energy, with distinct feasible labellings.

    The `lower_bound` and `status` of each refer to the model's minimum, as in any result.

    Attributes
    ----------
    proved_count : int
        This many results, from the first, are proved to be the best ones, up to rounding.
    is_complete : bool
        Whether the list is shorter than requested because, provably, no more are feasible.
    """

    def __init__(
        self, results: Iterable[Result] = (), proved_count: int = 0, is_complete: bool = False
    ) -> None:
        super().__init__(results)
        self.proved_count, self.is_complete = proved_count, is_complete


def solve_k_best(
    model: Model, k: int, pipeline: Config = DEFAULT_SOLVER, **options: Unpack[SolveOptions]
) -> Ranking:
    """Find the `k` labellings of least energy.

    The pipeline finds the first. If it proves it, the others come from elimination, on a model
    that bounds on the min-marginals have pruned if necessary. Otherwise each takes about two more
    solves.

    Parameters
    ----------
    model : Model
        The model to solve.
    k : int
        The maximum number of results.
    pipeline : str, path, mapping, Solver or subclass of Solver, default "auto"
        Anything that `Pipeline.from_config` accepts.
    **options
        As in `solve`. `time_limit` covers the entire call, which then returns what it has found.

    Returns
    -------
    Ranking
        A list of at most `k` results. It is empty if no feasible labelling was found.

    Raises
    ------
    ConfigError, UnsupportedModelError, PluginError
        As `solve` does.
    """
    time_limit = options.pop("time_limit", None)
    check_solve_arguments(model, time_limit, seed=0, threads=None)
    require_number("k", k, numbers.Integral, minimum=1)
    pipeline = Pipeline.from_config(pipeline)
    options["time_limit"] = None if time_limit is None else time_limit / min(k, 2)
    first = pipeline.solve(model, **options)
    if first.energy == math.inf:
        return Ranking(is_complete=first.status == "infeasible")

    def forward_progress(progress: Progress) -> None:
        seconds, bound = first.seconds + progress.seconds, first.lower_bound
        progress = attrs.evolve(progress, seconds=seconds, energy=first.energy, lower_bound=bound)
        for observer in observers:
            observer(progress)

    observers = options.get("observers", ())
    run = Run(
        time_limit=None if time_limit is None else max(time_limit - first.seconds, 0),
        seed=options.get("seed", 0),
        threads=count_threads(options.get("threads")),
        observers=[forward_progress] if observers else [],
        stop=options.get("stop"),
        registry=pipeline._registry,
    )
    with add_compilation_hook(run.compiling):
        ranking = _collect_results(pipeline, model, int(k), first, run)
    stages, seconds = first.stages + run.stages, first.seconds + run.seconds
    ranking[:] = (attrs.evolve(result, stages=stages, seconds=seconds) for result in ranking)
    return ranking


def _collect_results(pipeline: Solver, model: Model, k: int, first: Result, run: Run) -> Ranking:
    is_exact = first.status == "optimal"
    ranking, best = Ranking([first], int(is_exact)), model.as_labels(first.labels)
    seen = {best.tobytes()}
    normalized = _fix_masked_variables(model, best).with_upper_bound(math.inf).normalized
    candidates = _iter_candidates(pipeline, normalized, k, best, is_exact, run)
    with contextlib.suppress(OutOfTimeError), contextlib.closing(candidates):
        while len(seen) < k:
            candidate, is_exact = next(candidates)
            labels = best if candidate is None else model.as_labels(candidate)
            energy = model.energy(labels)
            if candidate is None or (is_exact and energy == math.inf):
                ranking.is_complete = is_exact
                break
            if (key := labels.tobytes()) not in seen:
                seen.add(key)
                if energy < math.inf:
                    ranking.append(_create_result(first, labels, energy))
                    ranking.proved_count += is_exact
    ranking.sort(key=lambda result: result.energy)
    return ranking


def _fix_masked_variables(model: Model, labels: Array) -> Model:
    """Fix to `labels` the variables outside the mask, unless a factor joins them to others."""
    if model.mask is None:
        return model
    is_fixed = ~model.mask.ravel()
    for batch in model.canonical.interactions:
        is_fixed[batch.scopes] = False
    variables = np.flatnonzero(is_fixed)
    return model.with_added_factors(SparseUnary(variables, labels[variables], 0))


def _iter_candidates(
    pipeline: Solver, model: Model, count: int, best: Array, is_exact: bool, run: Run
) -> Generator[tuple[Array | None, bool]]:
    """Yield labellings, which may recur, and last None; each with whether its rank is proved."""
    own = get_final_solver(pipeline)
    if is_exact or own.exact:  # rounding can leave an exact solver's gap open
        has_enumeration = type(own).iter_best_labellings is not Solver.iter_best_labellings
        solver = own if has_enumeration else run.load_component(Solver, DEFAULT_SOLVER)
        limited = run.limited(_EXACT_TIME_FRACTION * run.remaining)
        with contextlib.suppress(*REFUSALS, OutOfTimeError):
            for labels in iter_exact_ranking(solver, model, best, count, limited):
                yield labels, is_exact
            yield None, is_exact
        is_exact = is_exact and not limited.expired
    search = RunnerUpSearch(pipeline, is_exact, 2 * count, run)
    for labels in iter_runners_up(model, best, search.find_runner_up):
        yield labels, search.is_exact
    yield None, search.is_exact


def _create_result(first: Result, labels: Array, energy: float) -> Result:
    """Create the result of another labelling, with the claims of `first` that hold for it."""
    labels = labels.astype(np.int64).reshape(first.labels.shape)
    bound = min(first.lower_bound, energy)
    persistent = (first.persistent & (labels == first.labels)) | (bound == energy)
    return attrs.evolve(
        first, labels=labels, energy=energy, lower_bound=bound, persistent=persistent
    )
