"""`oriframe compile`. It solves models, because kernels are specialised by their arguments."""

import itertools
import math
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from .. import comparison
from ..components import default_registry
from ..config import DEFAULT_SOLVER
from ..errors import ConfigError
from ..model import Model, Table, Unary
from ..numerics import MIN_FLOAT32_SIZE
from ..runtime import Pipeline
from .arguments import PluginFiles, TimeLimit
from .terminal import print_line


def fill_kernel_cache(
    models: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[MODELS]", help="Typical model files; generated ones by default."),
    ] = None,
    pipelines: Annotated[
        list[str] | None,
        typer.Option(
            "--pipeline",
            "-p",
            metavar="P",
            help="Repeatable. By default auto for MODELS, or else every preset and solver.",
        ),
    ] = None,
    time_limit: TimeLimit = 0.5,
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", metavar="N", help="Processes; -1 is one per core.")
    ] = -1,
    plugin_files: PluginFiles = None,
) -> None:
    """Compile kernels into the disk cache, so that later solves start at once."""
    sources = models or _generate_models()
    pipelines = pipelines or ([DEFAULT_SOLVER] if models else _list_pipelines())
    row_numbers, row_count = itertools.count(1), len(sources) * len(pipelines)

    def print_progress(row: comparison.Row) -> None:
        status = "compiled"
        if row.error:  # the advice in a refusal is of no use for a generated model
            status = f"skipped: {row.error}" if models else "skipped"
        name = f"{row.model}, {row.pipeline}"
        print_line(f"[{next(row_numbers)}/{row_count}] {name}: {status}", stderr=True)

    rows = comparison.compare(
        sources, pipelines, time_limit=time_limit, jobs=jobs, on_row=print_progress
    ).rows
    # A solver may refuse a generated model, but not one that the user has named for it.
    if models and any(row.error for row in rows):
        raise typer.Exit(1)


def _list_pipelines() -> list[str]:
    """Return the presets and the solvers that need no option and no external library."""
    registry, names = default_registry(), []
    solvers = [name for name, solver in registry.components["solver"].items() if not solver.extra]
    for name in [*registry.presets, *solvers]:
        try:
            Pipeline.from_config(name)
        except ConfigError:
            continue
        names.append(name)
    return names


def _generate_models() -> dict[str, Model]:
    """Return a model of each common kind. The large ones have kernels of their own, in float32."""
    rng, models = np.random.default_rng(0), {}
    distances = np.abs(np.subtract.outer(range(4), range(4)))
    for size, side in ("small", 30), ("large", math.isqrt(MIN_FLOAT32_SIZE) + 1):
        costs = rng.integers(100, size=(side, side, 4))
        for kind, unary in ("float", costs + rng.random(costs.shape)), ("integer", costs):
            models[f"{size} {kind} binary grid"] = Model.grid(unary[..., :2], weights=30)
            models[f"{size} {kind} Potts grid"] = Model.grid(unary, weights=30)
        models[f"{size} linear grid"] = Model.grid(costs, distances, weights=20)
    for count, label_count, order in (12, 3, 2), (100, 2, 2), (100, 3, 2), (100, 2, 3), (100, 3, 3):
        scopes = [rng.choice(count, order, replace=False) for _ in range(3 * count)]
        tables = rng.random((len(scopes), *[label_count] * order))
        factors = [Unary(rng.random((count, label_count))), Table(scopes, tables)]
        name = f"{count} variables, {label_count} labels, order {order}"
        models[name] = Model([label_count] * count, factors)
    return models
