"""`oriframe solve`."""

import json
import math
from pathlib import Path
from typing import Annotated

import attrs
import typer

from .. import files
from ..components import Result, Stage
from ..config import DEFAULT_SOLVER
from ..errors import ConfigError
from ..io import build_result_record, check_output, format_result_json, read_labels, write
from ..queries import Ranking, solve_k_best
from ..runtime import Pipeline, SolveOptions, solve_batch
from .arguments import (
    AsJson,
    EvidenceOptions,
    FormatName,
    ModelFile,
    Overrides,
    PluginFiles,
    Seed,
    TimeLimit,
)
from .assignments import parse_overrides
from .evidence import get_evidence_files, read_observed_model, report_unused_evidence
from .progress import show_progress, stop_on_interrupt
from .rows import check_table_output, find_rows_file, read_rows, report_rows
from .terminal import format_model_size, print_line, print_record, print_table

#: A longer labelling is truncated in the text output.
_MAX_PRINTED_LABELS = 100
#: The length of a truncated labelling.
_TRUNCATED_LABEL_COUNT = 12


def solve_model(
    model_file: ModelFile,
    pipeline: Annotated[
        str, typer.Option("--pipeline", "-p", metavar="P", help="A preset, solver or TOML file.")
    ] = DEFAULT_SOLVER,
    assignments: Overrides = None,
    evidence: EvidenceOptions = None,
    time_limit: TimeLimit = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Save: .json, .npz, .MAP, .sol; rows as .csv."
        ),
    ] = None,
    as_json: AsJson = False,
    init: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from the labels in a result file.")
    ] = None,
    seed: Seed = 0,
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="One per core by default.")
    ] = None,
    format: FormatName = None,
    k_best: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Print the K best labellings.")
    ] = None,
    show_config: Annotated[
        bool, typer.Option("--show-config", help="Print the pipeline as TOML and exit.")
    ] = False,
    plugin_files: PluginFiles = None,
) -> None:
    """Find a model's lowest-energy labelling.

    Ctrl-C stops the solve and prints the best labelling so far.
    """
    resolved = Pipeline.from_config(pipeline, overrides=parse_overrides(assignments))
    input_paths = [model_file, *get_evidence_files(evidence)]
    rows_file = find_rows_file(evidence)
    if k_best and (rows_file or output is not None):
        raise ConfigError(
            "--k-best takes neither --output nor a CSV of evidence rows; to save, redirect --json"
        )
    if output is not None and rows_file:
        check_table_output(output, input_paths)
    elif output is not None:
        check_output(output, "write_result", input_paths)
    shared_evidence = [value for value in evidence or () if Path(value) != rows_file]
    model = read_observed_model(model_file, shared_evidence, format)
    report_unused_evidence(model_file, evidence)
    if show_config:
        if choose := getattr(resolved.solver, "choose", None):
            resolved = attrs.evolve(resolved, solver=choose(model))
        print(resolved.to_toml(), end="")
        return
    initial_labels = None
    if init is not None:
        labels = read_labels(init)
        with files.prefix_errors_with_path(init):
            initial_labels = model.as_labels(labels)
    options = SolveOptions(time_limit=time_limit, init=initial_labels, seed=seed, threads=threads)
    if rows_file:
        row_numbers, unaries = read_rows(model, rows_file)
    with stop_on_interrupt() as stop, show_progress(time_limit) as observer:
        options["observers"], options["stop"] = [observer], stop
        if rows_file:
            results = solve_batch(model, unaries, resolved, **options)
        elif k_best:
            ranking = solve_k_best(model, k_best, resolved, **options)
        else:
            result = resolved.solve(model, **options)
    if rows_file:
        report_rows(model, dict(zip(row_numbers, results, strict=True)), output, as_json)
    elif k_best:
        _report_ranking(ranking, as_json)
    else:
        _report_result(result, f"{model_file.name}: {format_model_size(model)}", output, as_json)
    if stop.is_set():
        print_line("interrupted: this is the best labelling so far", stderr=True)
        raise typer.Exit(130)


def _report_result(result: Result, title: str, output: Path | None, as_json: bool) -> None:
    is_saved = False
    try:
        if output is not None:
            write(result, output)
            is_saved = True
    finally:  # the result is printed even if the write fails
        if as_json:
            print(format_result_json(result))
        else:
            print_line(title, "bold")
            _print_result(result, output, is_saved)


def _report_ranking(ranking: Ranking, as_json: bool) -> None:
    if as_json:
        claims = {"proved_count": ranking.proved_count, "is_complete": ranking.is_complete}
        print(json.dumps(claims | {"results": list(map(build_result_record, ranking))}))
        return
    quantity = "objective" if any(result.negated for result in ranking) else "energy"
    rows = (
        [rank, f"{result.objective:.12g}", _format_labels(result, truncate=True)]
        for rank, result in enumerate(ranking, 1)
    )
    print_table(rows, ("rank", quantity, "labels"), ("rank", quantity))
    suffix = "; no other labelling is feasible" if ranking.is_complete else ""
    print_line(f"{ranking.proved_count} of {len(ranking)} ranks are proved{suffix}")


def _print_result(result: Result, output: Path | None, is_saved: bool) -> None:
    numeric_columns = "calls", "seconds", "variables in", "out"
    columns = "stage", *numeric_columns, "figures"
    print_line()
    print_table(map(_format_stage, result.stages), columns, numeric_columns)
    print_line()
    record = {"status": result.status, "energy": f"{result.energy:.12g}"}
    if result.negated:
        record["objective"] = f"{result.objective:.12g} (maximised; the energy is its negative)"
    if result.lower_bound > -math.inf:
        percentage = f" ({result.relative_gap:.3%})" if 0 < result.relative_gap < math.inf else ""
        record["lower_bound"] = f"{result.lower_bound:.12g}"
        record["gap"] = f"{result.gap:.6g}{percentage}"
    record["proved"] = f"{result.persistent.sum()} of {result.labels.size} variables"
    record["seconds"] = f"{result.seconds:.3f}"
    if is_saved:
        record["labels"] = f"saved in {output}"
    elif result.energy < math.inf:
        # After a failed write this is the only copy of the labels.
        record["labels"] = _format_labels(result, truncate=output is None)
    print_record(record)


def _format_stage(stage: Stage) -> list[object]:
    figures = (
        f"{name} {value:.6g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in stage.figures.items()
    )
    variable_counts = stage.size_in.variables, stage.size_out.variables
    name = "  " * stage.depth + stage.name
    return [name, stage.calls, f"{stage.seconds:.3f}", *variable_counts, ", ".join(figures)]


def _format_labels(result: Result, truncate: bool) -> str:
    if truncate and result.labels.size > _MAX_PRINTED_LABELS:
        prefix = " ".join(map(str, result.labels.flat[:_TRUNCATED_LABEL_COUNT]))
        return f"{prefix} ... (all with -o FILE or --json)"
    if result.names or result.states:
        return "  ".join(f"{name}={label}" for name, label in result.by_name().items())
    return " ".join(map(str, result.labels.flat))
