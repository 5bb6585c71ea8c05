"""The syntax of a CFN file: JSON in which punctuation and the names of fields are optional.

Braces equal brackets, and quotes, commas and colons are white space. Fields have a fixed order.
"""

import re
from collections.abc import Iterator

import oriframe as of

from .text import decode_text, make_error

_COMMENT = re.compile(r"\n[ \t]*+#[^\n]*+")
_PUNCTUATION = bytes.maketrans(b'{}",:', b"[]   ")
WORD = r"[^\s\[\]]++"
_TOKEN = re.compile(rf"\s*+({WORD}|.|)")
_STRING = re.compile(r'"[^"\n]*+"')


class Cursor:
    """A position in the text of a CFN file.

    Attributes
    ----------
    text : str
        The file without comments, with only brackets and white space for punctuation.
    offset : int
        The position in `text`, before any white space that precedes the next token.
    """

    def __init__(self, data: bytes) -> None:
        self._original = _COMMENT.sub("\n", f"\n{decode_text(data)}")[1:]
        self.text, self.offset = self._original.encode().translate(_PUNCTUATION).decode(), 0

    def peek_token(self) -> str:
        """Return the next word or bracket, or "" at the end."""
        return self._match_token()[1]

    def read_token(self) -> str:
        """Return the same, and advance over it."""
        match = self._match_token()
        self.offset = match.end()
        return match[1]

    def _match_token(self) -> re.Match[str]:
        match = _TOKEN.match(self.text, self.offset)
        assert match is not None
        return match

    def skip_token(self, token: str) -> bool:
        """Advance over the next token if it is `token`, and return whether it is."""
        match = self._match_token()
        if is_next := match[1] == token:
            self.offset = match.end()
        return is_next

    def expect_token(self, token: str, subject: str) -> None:
        """Advance over `token`, which is `subject`."""
        if not self.skip_token(token):
            raise self.make_syntax_error(subject)

    def read_word(self, subject: str) -> str:
        """Return the next token, which is `subject` and must not be a bracket."""
        if self.peek_token() in ("", "[", "]"):
            raise self.make_syntax_error(subject)
        return self.read_token()

    def iter_items(self, tag: str) -> Iterator[None]:
        """Advance over an optional `tag` and a list, and yield before each of its items."""
        self.skip_token(tag)
        self.expect_token("[", f"the start of {tag!r}")
        while not self.skip_token("]"):
            yield

    def skip_list(self) -> None:
        """Advance over a list, with those that are nested in it."""
        self.expect_token("[", "a list")
        depth = 1
        while depth:
            if not (token := self.read_token()):
                raise self.make_syntax_error("the end of a list")
            depth += (token == "[") - (token == "]")

    def require_unbroken_strings(self, start: int) -> None:
        """Raise FormatError if a string between `start` and the cursor would be several tokens."""
        for match in _STRING.finditer(self._original, start, self.offset):
            if len(self.text[slice(*match.span())].split()) > 1:
                cause = f"the name {match[0][:40]} has white space, a comma or a colon"
                raise self.make_error(cause, match.start())

    def count_lines(self, offset: int) -> int:
        """Return the number of the line that has `offset`."""
        return self.text.count("\n", 0, min(offset, len(self.text.rstrip()))) + 1

    def make_error(self, cause: str, offset: int | None = None) -> of.FormatError:
        """Return the error for `cause` at `offset`; by default at the last token."""
        return make_error(self.count_lines(self.offset if offset is None else offset), cause)

    def make_syntax_error(self, expected: str) -> of.FormatError:
        """Return the error for the next token, in whose place `expected` is required."""
        start, stop = self._match_token().span(1)
        actual = repr(self._original[start:stop][:40]) if stop > start else "the end of the file"
        return self.make_error(f"expected {expected}, not {actual}", start)
