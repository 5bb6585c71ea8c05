"""`oriframe quadratize`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .. import files
from ..config import DEFAULT_QUADRATIZATION
from ..errors import ConfigError
from ..io import check_output, serialize
from ..quadratization import quadratize
from ..runtime import Pipeline
from ..serialization import to_json_value
from .arguments import AsJson, EvidenceOptions, FormatName, ModelFile, PluginFiles, Seed
from .evidence import get_evidence_files, read_observed_model, report_unused_evidence
from .terminal import print_record


def quadratize_model(
    model_file: ModelFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Save the pairwise model."),
    ] = None,
    coefficients: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save its offset, linear, edges and weights as JSON."),
    ] = None,
    lifter: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the lifter at this path."),
    ] = None,
    reduction: Annotated[
        str,
        typer.Option(
            "--reduction",
            "-r",
            metavar="R",
            help="A reduction, or a pipeline's TOML file with one.",
        ),
    ] = DEFAULT_QUADRATIZATION,
    preprocess: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Apply this preprocessor first; repeatable."),
    ] = None,
    spins: Annotated[bool, typer.Option("--spins", help="Use -1/+1 instead of 0/1.")] = False,
    evidence: EvidenceOptions = None,
    as_json: AsJson = False,
    seed: Seed = 0,
    format: FormatName = None,
    plugin_files: PluginFiles = None,
) -> None:
    """Convert a model to a binary pairwise one, for an external solver.

    The lifter is saved as FILE.lifter.json, for `oriframe lift`. Without an output file, only the
    statistics of the pairwise model are printed.
    """
    reduction_config, preprocessors = _load_reduction(reduction)
    if lifter is None and (main_output := output or coefficients):
        lifter = Path(f"{main_output}.lifter.json")
    input_paths = [model_file, *get_evidence_files(evidence), Path(reduction)]
    if output is not None:
        check_output(output, "write", input_paths)
    if coefficients is not None:
        files.check_writable(coefficients, [*input_paths, output])
    if lifter is not None:
        files.check_writable(lifter, [*input_paths, output, coefficients])
    model = read_observed_model(model_file, evidence, format)
    report_unused_evidence(model_file, evidence)
    preprocessors += tuple(preprocess or ())
    reduced = quadratize(model, reduction_config, preprocess=preprocessors, spins=spins, seed=seed)
    report = reduced.report()
    data_by_path: dict[files.FilePath, bytes] = {}
    if output is not None:
        data_by_path[output] = serialize(reduced.model, output)
    if coefficients is not None:
        record = {"spins": spins} | to_json_value(reduced.coefficients._asdict())
        if reduced.model.names is not None:
            record["names"] = to_json_value(reduced.model.names)
        data_by_path[coefficients] = json.dumps(record).encode()
    if lifter is not None:
        data_by_path[lifter] = reduced.lifter.serialize()
        report["lifter"] = str(lifter)
    # A new model next to an old lifter would lift to wrong labels.
    files.write_all_atomically(data_by_path)
    if as_json:
        print(json.dumps(report))
    else:
        print_record(report)


def _load_reduction(name_or_path: str) -> tuple[object, tuple[object, ...]]:
    """Return the reduction and, from a pipeline file, the preprocessors that precede it."""
    if not name_or_path.lower().endswith(".toml"):
        return name_or_path, ()
    pipeline = Pipeline.from_config(name_or_path)
    if pipeline.reduction is None:
        raise ConfigError(f"{name_or_path} has no `reduction` at its top level")
    return pipeline.reduction, pipeline.preprocess
