"""`oriframe solve` with a CSV file of evidence: a batch in, and a table out."""

import collections
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from .. import files
from ..components import Result
from ..errors import ConfigError, FormatError
from ..io import format_csv, format_result_json, is_csv_path, read_evidence_rows
from ..model import Factors, Model, observe_rows
from ..numerics import Reals
from .evidence import get_evidence_files
from .terminal import print_line, print_text

_RESULT_COLUMNS = "row", "status", "energy", "lower_bound"


def find_rows_file(evidence: Sequence[str] | None) -> Path | None:
    """Return the CSV file among the values of `--evidence`, if there is one."""
    paths = list(filter(is_csv_path, get_evidence_files(evidence)))
    if len(paths) > 1:
        raise ConfigError(f"--evidence takes one CSV file, but has {paths[0]} and {paths[1]}")
    return paths[0] if paths else None


def check_table_output(output: Path, input_paths: Iterable[Path]) -> None:
    """Raise FormatError unless the table of results can be written to `output`."""
    if not is_csv_path(output):
        raise FormatError(f"{output}: to write the results of many rows, the name must end in .csv")
    files.check_writable(output, input_paths)


def read_rows(model: Model, path: Path) -> tuple[list[int], Reals | list[Factors]]:
    """Return the number and the unary costs of each row of evidence."""
    rows = read_evidence_rows(path)
    with files.prefix_errors_with_path(path):
        return list(rows), observe_rows(model, rows)


def report_rows(
    model: Model, results: Mapping[int, Result], output: Path | None, as_json: bool
) -> None:
    """Save the table of the results, by row number, or else print it; print any JSON."""
    table, is_saved = format_csv(_iter_table_rows(model, results)), False
    try:
        if output is not None:
            files.write_atomically(table.encode(errors="backslashreplace"), output)
            is_saved = True
    finally:  # the results are printed even if the write fails
        if as_json:
            print(f"[{', '.join(map(format_result_json, results.values()))}]")
        elif is_saved:
            counts = collections.Counter(result.status for result in results.values())
            parts = [f"{count} {status}" for status, count in sorted(counts.items())]
            print_line(f"{output}: {', '.join([f'{len(results)} rows', *parts])}")
        else:
            print_text(table)


def _iter_table_rows(model: Model, results: Mapping[int, Result]) -> Iterator[list[object]]:
    names = list(model.names or range(model.n_variables))
    yield [*(f"result.{c}" if c in names else c for c in _RESULT_COLUMNS), *names]
    for number, result in results.items():
        states = result.by_name().values() if result.energy < math.inf else [""] * len(names)
        # A spreadsheet would read -inf as a formula.
        values = (v if math.isfinite(v) else "" for v in (result.energy, result.lower_bound))
        yield [number, result.status, *values, *states]
