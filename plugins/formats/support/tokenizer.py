"""The tokenizer of the brace-delimited network formats, BIF and Hugin NET."""

import re

from .text import decode_text, make_error


class Tokenizer:
    """A cursor over UTF-8 text that skips comments and counts lines.

    Every pattern is possessive or consumes all that it scans, so the time is linear in the text.

    Parameters
    ----------
    data : bytes
        The file's contents.
    comment, string : str
        Regular expressions, without groups, for a comment and for a quoted string.

    Attributes
    ----------
    line : int
        The line of the cursor, counted from 1.
    """

    def __init__(self, data: bytes, comment: str, string: str) -> None:
        self._text = decode_text(data)
        self._offset, self.line = 0, 1
        # "/" and "%" can start a comment; each is consumed singly where it does not.
        word = rf'(?:[^\s"(){{}}\[\];=/%]++|(?!{comment})[/%])++'
        self._token = re.compile(rf"(?:\s++|{comment})*+({string}|{word}|.|)")
        self._statement = re.compile(rf'(?:[^"{{}};/%]++|{string}|{comment}|[/%])*+')
        self._string_or_comment = re.compile(rf"({string})|{comment}")

    def read_token(self) -> str:
        """Return the next word, quoted string or punctuation mark, or "" at the end."""
        return self.read_pattern(self._token)[1]

    def read_pattern(self, pattern: re.Pattern[str]) -> re.Match[str]:
        """Advance over `pattern`, which must be able to match the empty string."""
        match = pattern.match(self._text, self._offset)
        assert match is not None
        self.line += self._text.count("\n", self._offset, match.end())
        self._offset = match.end()
        return match

    def read_statement(self) -> tuple[str, str]:
        """Return the text before the next ";", "{" or "}", and that delimiter ("" at the end).

        Comments are replaced by white space with the same number of line breaks.
        """
        text = self.read_pattern(self._statement)[0]
        delimiter = self._text[self._offset : self._offset + 1]
        if delimiter == '"':
            raise make_error(self.line, "a quoted string has no closing quote")
        self._offset += len(delimiter)
        if "/" in text or "%" in text:
            text = self._string_or_comment.sub(_blank_comment, text)
        return text, delimiter

    def read_until(self, delimiter: str) -> str:
        """Return the text of the next statement, which must end with `delimiter`."""
        text, actual = self.read_statement()
        if actual != delimiter:
            raise self.make_syntax_error(repr(delimiter), actual)
        return text

    def expect_token(self, expected: str) -> None:
        """Advance over the token `expected`."""
        if (token := self.read_token()).lower() != expected:
            raise self.make_syntax_error(repr(expected), token)

    def make_syntax_error(self, expected: str, token: str) -> Exception:
        """Return the error for `token`, which was read where `expected` is required."""
        actual = repr(token[:40]) if token else "the end of the file"
        return make_error(self.line, f"expected {expected}, not {actual}")


def _blank_comment(match: re.Match[str]) -> str:
    return match[1] or " " + "\n" * match[0].count("\n")
