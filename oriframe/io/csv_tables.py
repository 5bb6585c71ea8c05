"""CSV: rows of evidence, and tables that are safe to open in a spreadsheet."""

import csv
import functools
import io
from collections.abc import Iterable

from ..errors import FormatError
from ..files import FilePath, prefix_errors_with_path, read_bytes, strip_compression_suffix
from .text import escape_control_characters


def is_csv_path(path: FilePath) -> bool:
    """Return whether `path` ends in .csv, before any compression suffix."""
    return strip_compression_suffix(path).lower().endswith(".csv")


def read_evidence_rows(path: FilePath) -> dict[int, dict[str, str | None]]:
    """Read a CSV file that has a column for each observed variable, and a row for each case.

    Cells stay text, so a state may be named "NA" or "01". Spaces around a cell, empty lines, and
    an unnamed first column, which pandas writes for its index, are ignored.

    Parameters
    ----------
    path : path
        A comma-separated UTF-8 file, which may be compressed. Its first row names the variables.

    Returns
    -------
    dict
        The cells of each row by column, for `observe_rows`, with None for a blank one. The keys
        are the row numbers that a spreadsheet shows, in which the header is row 1.

    Raises
    ------
    FormatError
        If the file is unreadable or malformed. The message names the row.
    """
    with prefix_errors_with_path(path):
        text = io.StringIO(read_bytes(path).decode("utf-8-sig"), newline="")
        records = _parse_records(text)
        if not records:
            raise FormatError("the file is empty; its first row must name the variables")
        header = records.pop(min(records))
        _check_header(header)
        return {number: _name_cells(header, cells, number) for number, cells in records.items()}


def _parse_records(text: io.StringIO) -> dict[int, list[str]]:
    records, number = {}, 0
    try:
        for number, cells in enumerate(csv.reader(text, skipinitialspace=True), 1):
            if cells:
                records[number] = [cell.strip() for cell in cells]
    except csv.Error as error:
        raise FormatError(f"row {number + 1}: {error}") from None
    return records


def _check_header(header: list[str]) -> None:
    if len(header) == 1 and (separators := [c for c in ";\t" if c in header[0]]):
        raise FormatError(
            f"the columns are separated by {separators[0]!r}; separate them by commas"
        )
    if not any(header):
        raise FormatError("the first row must name the variables, but it is blank")
    names: set[str] = set()
    for name in filter(None, header):
        if name in names:
            raise FormatError(f"the column {name!r} is repeated")
        names.add(name)


def _name_cells(header: list[str], cells: list[str], number: int) -> dict[str, str | None]:
    if len(cells) < len(header):
        raise FormatError(
            f"row {number} ends at column {len(cells)} of {len(header)}: a comma or a closing "
            "quote is missing"
        )
    for column, cell in enumerate(cells[1:], 1):
        if cell and (column >= len(header) or not header[column]):
            raise FormatError(f"row {number}, column {column + 1}: {cell!r} has no column name")
    return {name: cell or None for name, cell in zip(header, cells, strict=False) if name}


def format_csv(rows: Iterable[Iterable[object]]) -> str:
    """Format `rows` as CSV. NaN is an empty cell, and text stays text in a spreadsheet."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows(map(_format_cell, row) for row in rows)
    return text.getvalue()


def _format_cell(value: object) -> str:
    if isinstance(value, str):
        return _escape_cell(value)
    return format(value) if value == value else ""


@functools.lru_cache(maxsize=2**12)
def _escape_cell(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    cell = escape_control_characters(text)
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell
