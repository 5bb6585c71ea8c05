"""The layout of DIMACS files: comment lines that start with `c`, a `p` line, and then numbers."""

import codecs
import re

import numpy as np

import oriframe as of

from .streams import TextStream

#: These start with a line break, since a literal prefix is found much faster than `^`.
_COMMENT = re.compile(r"\n[ \t]*+[cC][^\n]*+")
_PROBLEM_LINE = re.compile(r"\s*+p[ \t]++(\S++)")


class DimacsStream(TextStream):
    """The numbers of a file, starting with those of its problem line.

    Attributes
    ----------
    title : str
        The word after `p`, such as "cnf"; empty if the file has no problem line.
    header_length : int
        The number of fields that follow it on that line.
    """

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        if not data.removeprefix(codecs.BOM_UTF8).strip():
            raise of.FormatError("the file is empty")
        self.header_length = 0
        if match := _PROBLEM_LINE.match(self.text):
            self.title, body = match[1].lower(), self.text[match.end() :]
            self.header_length = len(body[: body.find("\n")].split())
            self.text = "\n" * match[0].count("\n") + body

    def _strip_comments(self, text: str) -> str:
        return _COMMENT.sub("\n", f"\n{text}\n")[1:]

    def require_header(self, layout: str, *lengths: int) -> None:
        """Require a problem line with the title of `layout` and one of `lengths`."""
        if self.title != layout.split()[1] or self.header_length not in lengths:
            offset = len(self.text) - len(self.text.lstrip())
            raise of.FormatError(f"{self.format_line_number(offset)}: expected the line `{layout}`")


def require_binary_variables(model: of.Model, format_name: str) -> None:
    """Raise FormatError unless every variable of `model` has two labels."""
    if len(others := np.flatnonzero(model.n_labels != 2)):
        raise of.FormatError(
            f"{format_name} stores only binary variables, but variable {others[0]} has "
            f"{model.n_labels[others[0]]} labels. Use .cfn or .npz, or quadratize the model."
        )
