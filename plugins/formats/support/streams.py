"""Files that are flat sequences of numbers. They are validated in bulk, as arrays.

The line number of a value is computed only when an error needs it.
"""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import Array, Reals, group_rows, partition_rows

from . import decimals
from .text import decode_text

_TOKEN = re.compile(r"\S+", re.ASCII)
_NON_NUMERIC_TOKEN = re.compile(
    r"(?<!\S)(?![-+]?+((\d++\.?+\d*+|\.\d++)(e[-+]?+\d++)?+|inf(inity)?+|nan)(?!\S))\S+",
    re.ASCII | re.IGNORECASE,
)
#: The number of values that `format_rows` holds as Python objects at a time.
_FORMAT_BLOCK_SIZE = 2**16


class ScopeGroup(NamedTuple):
    """The indices and scopes of the factors whose variables have the label counts `shape`."""

    shape: tuple[int, ...]
    factors: Array
    scopes: Array


class NumberStream:
    """An array of numbers with validated access. `subject` names a value in an error message."""

    def __init__(self, values: Reals, name: str) -> None:
        self.values, self._name = values, name

    def format_location(self, index: int) -> str:
        """Return the location in the file of the value at `index`."""
        return f"{self._name}[{index}]"

    def get_token(self, index: int) -> str:
        """Return the value at `index` as text."""
        return f"{self.values[index]:.17g}"

    def make_error(self, index: int, cause: str) -> of.FormatError:
        """Return the error for `cause` at the value at `index`."""
        return of.FormatError(f"{self.format_location(index)}: {cause}")

    def require_length(self, min_length: float, subject: str) -> None:
        """Raise FormatError if there are fewer than `min_length` values."""
        if min_length > len(self.values):
            raise self.make_error(len(self.values), f"unexpected end of data at {subject}")

    def require_end(self, length: float, subject: str) -> None:
        """Raise FormatError unless there are exactly `length` values, ending with `subject`."""
        self.require_length(length, subject)
        if extra_count := len(self.values) - int(length):
            raise self.make_error(int(length), f"{extra_count} more numbers follow {subject}")

    def read_integers(self, indices: Array, subject: str, low: int, high: int | Array) -> Array:
        """Return the values at `indices`, which must be integers from `low` to `high`."""
        self.require_length(indices.max(initial=-1) + 1, subject)
        values = self.values[indices]
        with np.errstate(invalid="ignore"):
            integers = values.astype(np.int64)
        is_valid = (integers == values) & (low <= integers) & (integers <= high)
        if not is_valid.all():
            index, limit = indices[~is_valid][0], np.broadcast_to(high, values.shape)[~is_valid][0]
            requirement = f"{subject} must be an integer from {low} to {limit}"
            raise self.make_error(index, f"{requirement}, not {self.get_token(index)}")
        return integers

    def read_integer(self, index: int, subject: str, low: int, high: int) -> int:
        """Return the value at `index`, which must be an integer from `low` to `high`."""
        return int(self.read_integers(np.array([index]), subject, low, high)[0])

    def read_label_counts(self, start: int, count: int) -> Array:
        """Return the `count` label counts from index `start`."""
        self.require_length(start + count, f"the {count} label counts")
        return self.read_integers(start + np.arange(count), "a label count", 1, limits.LABELS)

    def read_lists(
        self, start: int, count: int, subject: str, prefix_length: int = 0
    ) -> tuple[Array, Array, int]:
        """Locate `count` consecutive lists: `prefix_length` values, a length, and the items.

        Returns the index of each list's length, the lengths, and the index after the last list.
        """
        self.require_length(start + count, f"the {count} {subject}s")
        heads = np.empty(count + 1, np.int64)
        valid_count = _locate_lists(self.values, start, prefix_length, heads)
        # The first invalid length, if any, is included so that it raises.
        located = heads[:count][: valid_count + 1]
        lengths = self.read_integers(located, f"a {subject}'s size", 0, limits.TABLE_ORDER)
        self.require_length(stop := int(heads[count] - prefix_length), f"the last {subject}")
        return located, lengths, stop

    def iter_scopes(self, heads: Array, orders: Array, n_labels: Array) -> Iterator[ScopeGroup]:
        """Yield the scopes that follow the indices `heads`, grouped by table shape."""
        for order in np.flatnonzero(np.bincount(orders)):
            factors = np.flatnonzero(orders == order)
            indices = heads[factors, None] + np.arange(1, 1 + order)
            scopes = self.read_integers(indices, "a scope's variable", 0, len(n_labels) - 1)
            for shape, rows in partition_rows(n_labels[scopes]):
                yield ScopeGroup(shape, factors[rows], scopes[rows])


@of.kernel
def _locate_lists(values: Reals, start: int, prefix_length: int, heads: Array) -> int:
    """Fill `heads` with the index of each list's length; return the number of valid lengths."""
    heads[0] = start + prefix_length
    for f in range(len(heads) - 1):
        if heads[f] >= len(values) or not 0 <= values[heads[f]] <= limits.TABLE_ORDER:
            return f
        heads[f + 1] = heads[f] + 1 + int(values[heads[f]]) + prefix_length
    return len(heads) - 1


class TextStream(NumberStream):
    """The numbers of a UTF-8 text. A first token that matches `title_pattern` is its `title`."""

    def __init__(self, data: bytes, title_pattern: str = "") -> None:
        text, self.title = self._strip_comments(decode_text(data)), ""
        if (token := _TOKEN.search(text)) and re.fullmatch(title_pattern, token[0], re.I | re.S):
            self.title, text = token[0], text.replace(token[0], "", 1)
        self.text = text

    def _strip_comments(self, text: str) -> str:
        """Return `text` without the format's comments, with the same line numbers."""
        return text

    def _get_numeric_text(self) -> str:
        """Return `text` with the same tokens and line numbers, and numbers for its valid words."""
        return self.text

    @functools.cached_property
    def values(self) -> Reals:  # type: ignore[override]
        """The numbers, parsed lazily so that a wrong title is reported first."""
        text = self._get_numeric_text()
        with contextlib.suppress(ValueError):
            return decimals.parse_numbers(text)
        offset, token = find_invalid_token(text)
        raise of.FormatError(f"{_format_line(text, offset)}: expected a number, not {token[:40]!r}")

    @functools.cached_property
    def _token_offsets(self) -> Array:
        return decimals.find_token_offsets(self.text)

    def format_line_number(self, offset: int) -> str:
        """Return the location in the file of `offset` in `text`."""
        return _format_line(self.text, offset)

    def format_location(self, index: int) -> str:
        offset = self._token_offsets[index] if index < len(self.values) else len(self.text.rstrip())
        return self.format_line_number(offset)

    def get_token(self, index: int) -> str:
        return next(_TOKEN.finditer(self.text, self._token_offsets[index]))[0]


def _format_line(text: str, offset: int) -> str:
    return f"line {1 + text.count('\n', 0, offset)}"


def find_invalid_token(text: str) -> tuple[int, str]:
    """Return the first token of `text` that is not a number, after its offset."""
    match = _NON_NUMERIC_TOKEN.search(text)
    return (match.start(), match[0]) if match else (0, text)


def find_repeated_row(rows: Array) -> int | None:
    """Return the index of the first row of indices that equals an earlier one, if there is any."""
    distinct, groups = group_rows(rows.astype(np.uint32))
    return int((groups != np.arange(len(rows))).argmax()) if len(distinct) < len(rows) else None


def format_rows(template: str, rows: Array) -> bytes:
    """Return the concatenation of `template % row` for each of `rows`."""
    step = _FORMAT_BLOCK_SIZE // (rows.shape[1] or 1) + 1
    blocks = (rows[start : start + step] for start in range(0, len(rows), step))
    return b"".join(_format_block(template, block).encode() for block in blocks)


def _format_block(template: str, rows: Array) -> str:
    """Format `rows`, with one call of the slow `repr` for each distinct float."""
    is_float = np.array(
        [field == "%r" for field in re.findall("%.", template) if field != "%%"], bool
    )
    if not is_float.any():
        return template * len(rows) % tuple(rows.astype(np.int64).ravel().tolist())
    fields = np.empty(rows.shape, object)
    fields[:, ~is_float] = rows[:, ~is_float].astype(np.int64)
    floats = rows[:, is_float].astype(np.float64).ravel()
    distinct, groups = group_rows(floats.view(np.uint32).reshape(-1, 2))
    texts = np.array(list(map(repr, distinct.view(np.float64).ravel().tolist())), object)
    fields[:, is_float] = texts[groups].reshape(len(rows), -1)
    return template.replace("%r", "%s") * len(rows) % tuple(fields.ravel().tolist())


def format_integers(values: Array) -> bytes:
    """Return `values` as one line, separated by spaces."""
    return format_rows("%d ", values.reshape(-1, 1))[:-1] + b"\n"
