"""`oriframe lift`."""

import contextlib
import json
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import files
from ..errors import FormatError
from ..io import get_format, read_labels
from ..quadratization import Lifter
from ..serialization import to_json_value
from .arguments import AsJson, PluginFiles


def lift_labels(
    lifter: Annotated[Path, typer.Argument(help="The lifter from `oriframe quadratize`.")],
    answer: Annotated[
        Path,
        typer.Argument(
            help="The pairwise model's labels or spins: .sol, .MAP, .json or .npz. A JSON file may "
            "hold a list of answers, or an object from variable names to values."
        ),
    ],
    as_json: AsJson = False,
    plugin_files: PluginFiles = None,
) -> None:
    """Print the original model's labels for a labelling of its pairwise model."""
    loaded = Lifter.load(lifter)
    values = _read_answer(answer, loaded)
    with files.prefix_errors_with_path(answer):
        labels = loaded.lift(values, by_name=False)
    if as_json:
        record = {"labels": labels.tolist()}
        if loaded.names or loaded.states:
            record["by_name"] = to_json_value(loaded.lift(values, check=False, by_name=True))
        print(json.dumps(record))
    else:
        for row in labels.reshape(-1, loaded.base.size).tolist() if labels.size else [()]:
            print(" ".join(map(str, row)))


def _read_answer(path: Path, lifter: Lifter) -> Any:
    """Return an array of values, or a sample by name, which has the syntax of evidence."""
    sample: Any = {}
    with contextlib.suppress(FormatError):
        sample = get_format(path, "read_evidence").read_evidence(files.read_bytes(path))
    if not sample or isinstance(sample.get("labels"), list):
        return read_labels(path)
    names = {str(name): name for name in lifter.answer_names or range(lifter.n_variables)}
    return {names.get(key, key): value for key, value in sample.items()}
