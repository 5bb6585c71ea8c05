"""Reading and writing models and results, and formatting them as text."""

from .api import (
    check_output,
    get_format,
    observe_file,
    read,
    read_labels,
    read_result,
    serialize,
    write,
)
from .csv_tables import format_csv, is_csv_path, read_evidence_rows
from .result_json import build_result_record, format_result_json
from .text import UNLIMITED_WIDTH, escape_control_characters, format_table

__all__ = [
    "UNLIMITED_WIDTH",
    "build_result_record",
    "check_output",
    "escape_control_characters",
    "format_csv",
    "format_result_json",
    "format_table",
    "get_format",
    "is_csv_path",
    "observe_file",
    "read",
    "read_evidence_rows",
    "read_labels",
    "read_result",
    "serialize",
    "write",
]
