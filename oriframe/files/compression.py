"""Compression and size-limited decompression, selected by a path's suffix."""

import bz2
import functools
import gzip
import lzma
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from .. import limits
from ..errors import LimitError
from .paths import FilePath


class _Codec(NamedTuple):
    open: Callable[..., Any]
    compress: Callable[[bytes], bytes]


_CODECS = {
    # With no timestamp in the header, equal data gives equal files.
    ".gz": _Codec(gzip.open, functools.partial(gzip.compress, compresslevel=6, mtime=0)),
    ".xz": _Codec(lzma.open, lzma.compress),
    ".bz2": _Codec(bz2.open, bz2.compress),
}
_UNCOMPRESSED = _Codec(open, bytes)
COMPRESSION_SUFFIXES = tuple(_CODECS)
#: Contents that exceed both this and the file's size are read twice: first to check their size
#: without holding them in memory.
_MAX_SINGLE_PASS_BYTES = 2**25
#: The block size of the pass that checks the size.
_BLOCK_BYTES = 2**18


def read_bytes(path: FilePath) -> bytes:
    """Return a file's decompressed contents; raise LimitError above `limits.FILE_BYTES`."""
    with _get_codec(path).open(path, "rb") as file:
        stored_size = os.fstat(file.fileno()).st_size
        max_size = max(
            _MAX_SINGLE_PASS_BYTES, stored_size + 1 if stored_size <= limits.FILE_BYTES else 0
        )
        data: bytes = file.read(max_size)
        if (size := len(data)) < max_size:
            return data
        while block := file.read(_BLOCK_BYTES):
            if (size := size + len(block)) > limits.FILE_BYTES:
                raise LimitError(f"the contents exceed the limit of {limits.FILE_BYTES} bytes")
        file.seek(0)
        return bytes(file.read(size))


def compress_bytes(data: bytes, path: FilePath) -> bytes:
    """Return `data` as it is stored at `path`."""
    return _get_codec(path).compress(data)


def strip_compression_suffix(path: FilePath) -> str:
    """Return the file name of `path` without a compression suffix."""
    return Path(path).name if _get_codec(path) is _UNCOMPRESSED else Path(path).stem


def _get_codec(path: FilePath) -> _Codec:
    return _CODECS.get(Path(path).suffix.lower(), _UNCOMPRESSED)
