"""`compute_min_marginals`."""

import math
import threading

import numpy as np

from ..config import DEFAULT_SOLVER, Config
from ..jit import add_compilation_hook
from ..model import Model
from ..numerics import Reals, count_threads
from ..runtime import Pipeline, Run, check_solve_arguments
from .dispatch import dispatch_min_marginals, get_final_solver


def compute_min_marginals(
    model: Model,
    solver: Config = DEFAULT_SOLVER,
    *,
    time_limit: float | None = None,
    threads: int | None = None,
    stop: threading.Event | None = None,
) -> Reals:
    """Compute the least energy with each variable at each label. The values are exact.

    Parameters
    ----------
    model : Model
        Each connected component must have a small treewidth, or be binary and submodular.
    solver : str, mapping, Solver or subclass of Solver, default "auto"
        `graphcut`, `tree`, `elimination`, or another that has `Solver.compute_min_marginals`.
        `auto` chooses one for each connected component.
    time_limit : float, optional
        Seconds, excluding compilation.
    threads : int, optional
        The maximum number of threads, which does not affect the answer. The default is one per
        available core.
    stop : threading.Event, optional
        Once it is set, the call ends as at the time limit.

    Returns
    -------
    float64 ndarray of shape (*model.shape, model.max_labels)
        `inf` for a label that does not exist, or that no feasible labelling has.

    Raises
    ------
    UnsupportedModelError
        If the solver has no exact method for the model.
    LimitError
        If the result, or the tables of the solver `elimination`, would be too large.
    OutOfTimeError
        If `time_limit` or `stop` ends the call.
    """
    check_solve_arguments(model, time_limit, seed=0, threads=threads)
    pipeline = Pipeline.from_config(solver)
    run = Run(
        time_limit=time_limit,
        threads=count_threads(threads),
        stop=stop,
        registry=pipeline._registry,
    )
    unbounded = model.with_upper_bound(math.inf)
    with add_compilation_hook(run.compiling):
        labels, gaps = dispatch_min_marginals(get_final_solver(pipeline), unbounded.normalized, run)
    energy = model.energy(labels)
    energies = gaps + energy if energy < math.inf else np.full(gaps.shape, math.inf)
    energies[energies >= model.upper_bound] = math.inf
    return energies.reshape(*model.shape, model.max_labels)
