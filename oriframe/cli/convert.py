"""`oriframe convert`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from ..io import check_output, get_format, write
from ..model import Model
from .arguments import EvidenceOptions, FormatName, ModelFile, PluginFiles
from .evidence import get_evidence_files, read_observed_model, report_unused_evidence
from .terminal import format_model_size, print_line


def convert_model(
    model_file: ModelFile,
    output: Annotated[Path, typer.Argument(help="The output file. Its suffix selects the format.")],
    evidence: EvidenceOptions = None,
    format: FormatName = None,
    drop_upper_bound: Annotated[
        bool,
        typer.Option(
            "--drop-upper-bound",
            help="Remove the bound of a WCSP or CFN, which allows the labellings that reach it.",
        ),
    ] = False,
    plugin_files: PluginFiles = None,
) -> None:
    """Write a model in another format, with the same energies."""
    check_output(output, "write", [model_file, *get_evidence_files(evidence)])
    model = read_observed_model(model_file, evidence, format)
    write(model.with_upper_bound(math.inf) if drop_upper_bound else model, output)
    print_line(f"{output}: {format_model_size(model)}")
    report_unused_evidence(model_file, evidence)
    _report_dropped_metadata(model, output)


def _report_dropped_metadata(model: Model, output: Path) -> None:
    stored, dropped = get_format(output, "write").stores, []
    if (model.names or model.states) and "names" not in stored:
        dropped.append("the names of variables and states")
    if model.shape != (model.n_variables,) and "shape" not in stored:
        dropped.append(f"the shape {model.shape}")
    if model.mask is not None and "mask" not in stored:
        dropped.append("the mask")
    if model.negated and "negated" not in stored:
        dropped.append("that the energy is the negative of an objective to maximise")
    if dropped:
        print_line(f"note: {output} does not store {' or '.join(dropped)}; .npz does", stderr=True)
