"""`oriframe compare`."""

import io
import itertools
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated

import typer

from .. import comparison, files
from ..errors import ConfigError, FormatError
from .arguments import AsJson, Overrides, PluginFiles, TimeLimit
from .assignments import parse_overrides, parse_value_lists
from .evidence import find_evidence_file
from .terminal import print_line, print_text

_TABLE_METHODS = {".csv": "to_csv", ".json": "to_json", ".txt": "__repr__"}
_PLOT_SUFFIXES = ".png", ".svg", ".pdf"


def compare_pipelines(
    models: Annotated[list[Path], typer.Argument(metavar="MODELS", help="Model files.")],
    pipelines: Annotated[
        list[str],
        typer.Option(
            "--pipeline", "-p", metavar="P", help="A preset, solver or TOML file; repeat."
        ),
    ],
    assignments: Overrides = None,
    sweeps: Annotated[
        list[str] | None,
        typer.Option(
            "--sweep", metavar="PATH=A,B", help="Run with each value of an option; repeatable."
        ),
    ] = None,
    evidence: Annotated[
        bool, typer.Option("--evidence", help="Apply X.uai.evid to X.uai where it exists.")
    ] = False,
    time_limit: TimeLimit = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Save the table: .csv, .json, .txt."),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Energy and bound over time: .png, .svg, .pdf."),
    ] = None,
    profile: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Performance profiles: .png, .svg, .pdf."),
    ] = None,
    only_summary: Annotated[
        bool, typer.Option("--summary", help="Print only the summary across models.")
    ] = False,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    jobs: Annotated[
        int,
        typer.Option("--jobs", "-j", metavar="N", help="Concurrent solves; -1 is one per core."),
    ] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    journal: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Store and reuse finished rows.")
    ] = None,
    seeds: Annotated[
        list[int] | None,
        typer.Option("--seed", min=0, metavar="N", help="0 by default; repeat for a row per seed."),
    ] = None,
    seed_count: Annotated[
        int | None, typer.Option("--seeds", min=1, metavar="N", help="Use the seeds 0 to N - 1.")
    ] = None,
    plugin_files: PluginFiles = None,
) -> None:
    """Solve every model with every pipeline, and tabulate energy, gap, time and fraction proved.

    With -o or --journal, running the same command again resumes an interrupted run.
    """
    if as_json and as_csv:
        raise ConfigError("--json and --csv are mutually exclusive; -o saves a second format")
    if seeds and seed_count:
        raise ConfigError("--seed and --seeds are mutually exclusive")
    _check_output(output, _TABLE_METHODS, models)
    _check_output(plot, _PLOT_SUFFIXES, models)
    _check_output(profile, _PLOT_SUFFIXES, [*models, plot])
    if plot or profile:
        comparison.PLOT.require("--plot" if plot else "--profile")
    directory = journal or (output and output.with_name(f"{output.name}.journal"))
    overrides, sweep = parse_overrides(assignments), parse_value_lists(sweeps, "--sweep")
    variant_count = len(comparison.build_variants(pipelines, overrides, sweep))
    seeds = list(dict.fromkeys(seeds or range(seed_count or 1)))
    row_numbers, row_count = itertools.count(1), len(models) * variant_count * len(seeds)

    def print_progress(row: comparison.Row) -> None:
        name = f"{row.model}, {row.variant}" + (f", seed {row.seed}" if len(seeds) > 1 else "")
        status = f"{row.status} (reused)" if row.reused else row.status
        print_line(f"[{next(row_numbers)}/{row_count}] {name}: {status}", stderr=True)

    try:
        table = comparison.compare(
            [_attach_evidence(model) if evidence else model for model in models],
            pipelines,
            overrides=overrides,
            sweep=sweep,
            time_limit=time_limit,
            seed=seeds,
            jobs=jobs,
            scheduler=scheduler,
            journal=directory,
            on_row=print_progress,
        )
    except KeyboardInterrupt:
        hint = "run the same command to resume" if directory else "-o or --journal saves the rows"
        print_line(f"interrupted: {hint}", stderr=True)
        raise typer.Exit(130) from None

    try:
        if output is not None:
            text = getattr(table, _TABLE_METHODS[output.suffix.lower()])()
            files.write_atomically(f"{text.rstrip()}\n".encode(), output)
    finally:  # a failed write must not lose the table
        shown = table.summarize() if only_summary else table
        text = shown.to_json() if as_json else shown.to_csv() if as_csv else repr(shown)
        if not (as_json or as_csv or only_summary) and 1 < variant_count < row_count:
            text += f"\n\n{table.summarize()}"
        print_text("".join(f"{line}\n" for line in text.splitlines()))
    for path, create_figure in (plot, table.plot), (profile, table.plot_profile):
        if path is not None:
            create_figure().savefig(image := io.BytesIO(), format=path.suffix[1:].lower())
            files.write_atomically(image.getvalue(), path)
    if any(row.error for row in table.rows):
        raise typer.Exit(1)
    if directory and not journal:
        comparison.Journal(directory).delete_files()


def _check_output(
    path: Path | None, suffixes: Collection[str], other_paths: Iterable[Path | None]
) -> None:
    if path is not None:
        if path.suffix.lower() not in suffixes:
            raise FormatError(f"{path}: the file name must end in one of {', '.join(suffixes)}")
        files.check_writable(path, other_paths)


def _attach_evidence(model_file: Path) -> comparison.Source:
    return (model_file, evidence) if (evidence := find_evidence_file(model_file)) else model_file
