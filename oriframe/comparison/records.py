"""`RecordTable`: the text, CSV and JSON formats that the rows and their summary share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import attrs

from ..io import format_csv, format_table
from ..serialization import to_json_value


class RecordTable(ABC):
    """A table of attrs records, with a column for each of their `options` after `pipeline`."""

    rows: Sequence[Any]
    #: The format specification of each numeric column of the text table.
    _number_formats: ClassVar[Mapping[str, str]]

    @abstractmethod
    def _select_columns(self, is_text: bool) -> list[str]:
        """Return the attributes to show as text, or else as CSV."""

    def __repr__(self) -> str:
        columns, *rows = self._build_cells(is_text=True)
        specifications = [self._number_formats.get(column, "") for column in columns]
        cells = [list(map(_format_text_cell, row, specifications, strict=True)) for row in rows]
        return format_table(cells, columns, right_aligned=self._number_formats)

    def to_csv(self) -> str:
        """Format the rows as CSV.

        Returns
        -------
        str
            A header and one line per row, with a column for each overridden or swept option.
        """
        return format_csv(self._build_cells(is_text=False))

    def to_json(self) -> str:
        """Format the rows as JSON.

        Returns
        -------
        str
            An object whose `rows` hold every attribute of a row, with null for NaN and infinity.
        """
        return json.dumps({"rows": [to_json_value(attrs.asdict(row)) for row in self.rows]})

    def _build_cells(self, is_text: bool) -> list[list[Any]]:
        """Return the header and the values of each row."""
        columns = self._select_columns(is_text)
        paths = list(dict.fromkeys(path for row in self.rows for path in row.options))
        lines = [columns, *([getattr(row, column) for column in columns] for row in self.rows)]
        option_lines = [
            [f"option.{path}" if hasattr(self.rows[0], path) else path for path in paths],
            *([row.options.get(path, "") for path in paths] for row in self.rows),
        ]
        index = columns.index("pipeline") + 1
        return [
            [*line[:index], *options, *line[index:]]
            for line, options in zip(lines, option_lines, strict=True)
        ]


def _format_text_cell(value: object, specification: str) -> str:
    """Format `value`; NaN is an empty cell."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return format(value, specification) if value == value else ""
