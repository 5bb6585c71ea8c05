"""`compare`: validate the arguments, reuse journaled rows and run the remaining jobs."""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from .. import files
from ..components import get_plugin_files
from ..config import Config
from ..errors import ConfigError, FormatError
from ..model import Model
from ..runtime import check_solve_arguments
from .executors import run_on_dask, run_on_joblib
from .jobs import Job, Source
from .journal import Journal
from .model_cache import ModelCache
from .names import as_list, assign_names
from .rows import Row
from .table import Comparison
from .variants import build_variants


def compare(
    models: Iterable[Source] | Mapping[str, Source],
    pipelines: Iterable[Config] | Mapping[str, Config],
    *,
    overrides: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Any] | None = None,
    time_limit: float | None = None,
    seed: int | Iterable[int] = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    journal: files.FilePath | None = None,
    on_row: Callable[[Row], object] = lambda row: None,
) -> Comparison:
    """Solve every model with every pipeline and seed, each solve on one thread.

    Parameters
    ----------
    models : iterable or mapping
        Each is a `Model`, a path, or the paths of a model and its evidence. A mapping names them.
    pipelines : iterable or mapping
        Each is a name, a TOML file, a dict or a component. A mapping names them.
    overrides : mapping, optional
        A value for each dotted path, which is set in the pipelines that have that option.
    sweep : mapping, optional
        A list of values for each dotted path, or a mapping that names them. A pipeline is run with
        each combination of the values of the options that it has.
    time_limit : float, optional
        Seconds for each solve.
    seed : int or iterable of int
        One row is computed for each distinct seed.
    jobs : int
        The number of solves that run at once; -1 is one per core.
    scheduler : str, optional
        The address of a Dask scheduler that runs all the solves.
    journal : path, optional
        A directory that stores finished rows. A stored row is reused, and marked `reused`, if its
        model, pipeline, time limit, seed and code are unchanged.
    on_row : callable
        Called with each row as soon as it is available.

    Returns
    -------
    Comparison
        A solve that fails gives a row with the status "error".

    Raises
    ------
    ConfigError
        If an argument is invalid, a collection is empty, or no pipeline has one of the paths.
    """
    variants = build_variants(pipelines, overrides or {}, sweep or {})
    seeds = _validate_seeds(seed, time_limit)
    if not isinstance(jobs, int) or jobs == 0:
        raise ConfigError(f"jobs must be a positive integer or -1, not {jobs!r}")
    sources = {name: _resolve_source(s) for name, s in assign_names(models, "model").items()}
    store = None if journal is None else Journal(journal)
    plugin_files, cache = get_plugin_files(), ModelCache()
    all_jobs = [
        Job(plugin_files, model, sources[model], variant, time_limit, value, bool(store), cache)
        for model, variant, value in itertools.product(sources, variants, seeds)
    ]

    rows = {job: row for job in all_jobs if store and (row := store.load_row(job))}
    for row in rows.values():
        on_row(row)
    pending = [job for job in all_jobs if job not in rows]
    outputs = run_on_dask(pending, scheduler) if scheduler else run_on_joblib(pending, jobs)
    for job, output in outputs:
        rows[job] = output.row
        if store:
            store.save_row(job, output)
        on_row(output.row)
    return Comparison(tuple(rows[job] for job in all_jobs))


def _validate_seeds(seed: Any, time_limit: float | None) -> list[int]:
    """Return the distinct seeds. An invalid seed or time limit raises now, not in every row."""
    if not (seeds := as_list(seed)):
        raise ConfigError("there is no seed to compare")
    for value in seeds:
        check_solve_arguments(Model([]), time_limit, value, threads=None)
    return list(dict.fromkeys(map(int, seeds)))


def _resolve_source(source: Source) -> Model | tuple[Path, ...]:
    """Make paths absolute, because a worker's working directory may differ."""
    if isinstance(source, Model):
        return source
    paths = source if isinstance(source, tuple) else (source,)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise FormatError(f"expected a Model or a file's path, not {type(source).__name__}")
    return tuple(Path(path).absolute() for path in paths)
