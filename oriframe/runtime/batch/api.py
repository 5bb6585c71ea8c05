"""`solve_batch`: the entry point from a model and many unary costs to their results."""

import threading
from collections.abc import Sequence

from numpy.typing import ArrayLike

from ...components import Result, default_registry
from ...config import DEFAULT_SOLVER, Config
from ...model import Factors, Model
from ...numerics import count_threads
from ..arguments import check_solve_arguments, list_observers
from ..pipeline import Pipeline
from ..progress import Observer
from .cluster import solve_on_dask
from .items import Items
from .runner import BatchRunner


def solve_batch(
    model: Model,
    unaries: ArrayLike | Sequence[Factors],
    pipeline: Config = DEFAULT_SOLVER,
    *,
    time_limit: float | None = None,
    init: ArrayLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    observers: Sequence[Observer] = (),
    stop: threading.Event | None = None,
    scheduler: str | None = None,
) -> list[Result]:
    """Minimise the energy of one model with each of many sets of unary costs.

    Parameters
    ----------
    model : Model
        The factors that all items share, including any unary ones.
    unaries : array_like, shape (items, *model.shape, model.max_labels), or list of Factors
        Item b is `model` plus the costs ``unaries[b]``. Costs beyond a variable's label count are
        ignored. `observe_rows` builds this array from evidence. With many labels, give each item as
        a `SparseUnary` instead.
    pipeline : str, path, mapping, Solver or subclass of Solver, default "auto"
        Anything that `Pipeline.from_config` accepts.
    time_limit : float, optional
        Seconds for the entire batch, excluding compilation. An item that has not been reached by
        then gets its labels from `init`, or else the cheapest label of each variable.
    init : array_like, optional
        A labelling for each item, or one for all. No result is worse than its own.
    seed : int, default 0
        The seed of every item. The results do not depend on the number of threads.
    threads : int, optional
        The maximum number of threads. The default is one per available core.
    observers : sequence of callable, default ()
        Each is called with a `Progress` whose `stage` counts the finished items.
    stop : threading.Event, optional
        Once it is set, the batch ends as at its time limit.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then solve the items instead of `threads`.

    Returns
    -------
    list of Result
        The result of each item, in order.

    Raises
    ------
    ModelError
        If `unaries` or `init` is invalid. The message gives the index of the item.
    ConfigError
        If `pipeline` or an option is invalid.
    UnsupportedModelError
        If a stage does not accept the model or an item.
    PluginError
        If a component raises an exception or returns an invalid answer.
    """
    resolved = Pipeline.from_config(pipeline)
    check_solve_arguments(model, time_limit, seed, threads)
    items = Items.from_arguments(model, unaries, init)
    observers = list_observers(observers, resolved._registry or default_registry())
    if scheduler is not None:
        return solve_on_dask(
            items,
            resolved,
            scheduler,
            time_limit=time_limit,
            seed=seed,
            observers=observers,
            stop=stop,
        )
    return BatchRunner(
        items,
        resolved,
        time_limit=time_limit,
        seed=seed,
        threads=count_threads(threads),
        observers=observers,
        stop=stop,
    ).solve_items()
