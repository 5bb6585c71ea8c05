"""The decoding of text files, and errors that give a line number."""

import io

import oriframe as of


def decode_text(data: bytes) -> str:
    """Decode UTF-8, without a byte-order mark and with "\\n" for every line break."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()


def make_error(line: int, cause: str) -> of.FormatError:
    """Return the error for `cause` at `line`."""
    return of.FormatError(f"line {line}: {cause}")
