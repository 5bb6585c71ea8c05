"""oriframe's native format: a zip of .npy arrays and one JSON header, with no pickle.

docs/files.md specifies it. Every release reads every earlier version, so the stored keys are
listed here, independently of the names in the code. Readers ignore unknown keys and members; a
change that an old reader must not ignore needs a new version.
"""

import contextlib
import functools
import io
import json
import math
import tokenize
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np
from numpy.lib import format as npy

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import (
    Array,
    Size,
    as_integers,
    decode_names,
    encode_name,
    freeze,
    to_json_value,
)

from .support.npz_batches import iter_stored_batches, load_batch

#: Version 2 adds `upper_bound` and registered factor types. Other files are written as version 1.
_MAX_VERSION = 2
#: A model's larger arrays are not compressed, since inflating them can take longer than a solve.
_MAX_DEFLATED_BYTES = 2**20
#: Arrays are read in parts of this size, since `zipfile` copies each part several times.
_BLOCK_BYTES = 2**18
_STAGE_KEYS = "name", "kind", "depth", "calls", "seconds"
_RESULT_SCALARS = "energy", "lower_bound", "seconds"


@attrs.frozen
class NPZ(of.Format):
    """oriframe's native models and results: exact, with structure, shape and names."""

    suffixes = (".npz",)
    stores = frozenset({"names", "shape", "mask", "upper_bound", "negated", "status"})

    def write(self, model: of.Model) -> bytes:
        arrays, entries = {"n_labels": model.n_labels}, []
        for index, batch in enumerate(iter_stored_batches(model, self.registry)):
            arrays |= {f"{index}/{name}": array for name, array in batch.arrays.items()}
            entries.append(batch.entry)
        header: dict[str, Any] = {"holds": "model", "shape": model.shape, "batches": entries}
        if model.mask is not None:
            header["has_mask"], arrays["mask"] = True, model.mask
        if model.upper_bound < math.inf:
            header |= {"version": 2, "upper_bound": model.upper_bound}
        if not all(isinstance(entry, str) for entry in entries):
            header["version"] = 2
        return _write_archive(model, header, arrays)

    def read(self, data: bytes) -> of.Model:
        with _open_archive(data, "model") as (header, load_array):

            def load_member(index: int, name: str) -> Array:
                return load_array(f"{index}/{name}")

            batches = [
                load_batch(entry, functools.partial(load_member, index), self.registry)
                for index, entry in enumerate(header["batches"])
            ]
            options = _read_metadata(header) | {"upper_bound": header.get("upper_bound", math.inf)}
            options["mask"] = load_array("mask") if header.get("has_mask") else None
            return of.Model(load_array("n_labels"), batches, shape=header["shape"], **options)

    def write_result(self, result: of.Result) -> bytes:
        stages = [
            {key: getattr(stage, key) for key in _STAGE_KEYS}
            | {"size_in": attrs.astuple(stage.size_in), "size_out": attrs.astuple(stage.size_out)}
            | {"figures": to_json_value(stage.figures)}
            for stage in result.stages
        ]
        header = {"holds": "result", "stages": stages, "tolerance": repr(result.tolerance)}
        keys = "labels", "persistent", *_RESULT_SCALARS
        return _write_archive(result, header, {k: np.asarray(getattr(result, k)) for k in keys})

    def read_result(self, data: bytes) -> of.Result:
        with _open_archive(data, "result") as (header, load_array):
            stages = tuple(
                of.Stage(
                    **{key: stage[key] for key in _STAGE_KEYS},
                    size_in=Size(*stage["size_in"]),
                    size_out=Size(*stage["size_out"]),
                    figures=dict(stage["figures"]),
                )
                for stage in header["stages"]
            )
            labels = as_integers(load_array("labels"), "labels").astype(np.int64)
            persistent = load_array("persistent").astype(bool).reshape(labels.shape)
            energy, bound, seconds = (float(load_array(key).item()) for key in _RESULT_SCALARS)
            options = _read_metadata(header)
            options["tolerance"] = float(header.get("tolerance", "nan"))
            return of.Result(labels, energy, bound, persistent, stages, seconds, **options)

    def read_labels(self, data: bytes) -> Array:
        return self.read_result(data).labels


def _write_archive(
    source: of.Model | of.Result, header: dict[str, Any], arrays: dict[str, Array]
) -> bytes:
    names = {"names": source.names, "states": source.states}
    header = {"format": "oriframe", "version": 1} | header | names
    if source.negated:
        header["negated"] = True
    text, file = json.dumps(header, default=encode_name).encode(), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in ({"header": np.frombuffer(text, np.uint8)} | arrays).items():
            is_stored = isinstance(source, of.Model) and array.nbytes > _MAX_DEFLATED_BYTES
            archive.compression = zipfile.ZIP_STORED if is_stored else zipfile.ZIP_DEFLATED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)
        _check_archive_size(archive)
    return file.getvalue()


def _read_metadata(header: dict[str, Any]) -> dict[str, Any]:
    names = {key: decode_names(header[key]) for key in ("names", "states")}
    return names | {"negated": bool(header.get("negated"))}


def _check_archive_size(archive: zipfile.ZipFile) -> None:
    size = sum(member.file_size for member in archive.infolist())
    limits.check_limit(size, limits.FILE_BYTES, "bytes of arrays")


@contextlib.contextmanager
def _open_archive(data: bytes, content_type: str) -> Iterator[tuple[Any, Callable[[str], Array]]]:
    """Yield the header and an array loader. An exception in the block is reported as corruption."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        _check_archive_size(archive)
        has_header = "header.npy" in archive.namelist()
        header = json.loads(_read_array(archive, "header").tobytes()) if has_header else {}
        if header.get("format") != "oriframe":
            raise of.FormatError("these arrays were not written by oriframe.write")
        if header["version"] not in range(1, _MAX_VERSION + 1):
            raise of.FormatError(
                f"the file has version {header['version']!r}, and this release reads up to "
                f"version {_MAX_VERSION}: upgrade oriframe"
            )
        if header["holds"] != content_type:
            raise of.FormatError(f"the file holds a {header['holds']}, not a {content_type}")
        yield header, lambda name: _read_array(archive, name)
    except of.OriframeError:
        raise
    except (
        *(zipfile.BadZipFile, tokenize.TokenError, SyntaxError, RuntimeError),
        *(LookupError, ValueError, TypeError, AttributeError, OverflowError),
    ) as error:
        raise of.FormatError(f"corrupt, or not .npz: {type(error).__name__}: {error}") from None


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """Read a member, whose shape must match its size, into an array that a model can share."""
    info = archive.getinfo(f"{name}.npy")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is neither stored nor deflated")
    with archive.open(info) as member:
        npy.read_magic(member)
        shape, is_fortran, dtype = npy.read_array_header_1_0(member)
        size = info.file_size - member.tell()
        if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != size:
            raise ValueError(f"{name} does not hold a numeric array of its declared shape {shape}")
        array = np.empty(shape, dtype, order="F" if is_fortran else "C")
        body = array.ravel("K").view(np.uint8)
        for start in range(0, size, _BLOCK_BYTES):
            block = body[start : start + _BLOCK_BYTES]
            if len(data := member.read(len(block))) < len(block):
                raise ValueError(f"{name} is shorter than its declared size")
            block[:] = np.frombuffer(data, np.uint8)
    return freeze(array)
