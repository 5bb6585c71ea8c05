"""Reading and writing models and results in the registered formats."""

import math
import os
from collections.abc import Iterable

from .. import files, limits
from ..components import Format, Registry, Result, default_registry
from ..config import DEFAULT_FORMAT
from ..errors import FormatError, format_unknown_name
from ..files import FilePath, prefix_errors_with_path, read_bytes
from ..model import Evidence, Model, observe, require_no_upper_bound
from ..numerics import Array
from .csv_tables import is_csv_path

#: How error messages describe each method of `Format`.
_METHOD_DESCRIPTIONS = {
    "read": "read a model",
    "write": "write a model",
    "read_evidence": "read evidence",
    "read_labels": "read labels",
    "read_result": "read a result",
    "write_result": "write a result",
}


def read(
    path: FilePath,
    evidence: FilePath | Evidence | None = None,
    format: str | None = None,
    *,
    registry: Registry | None = None,
) -> Model:
    """Read a model from a file.

    Parameters
    ----------
    path : path
        The model file. A final `.gz`, `.xz` or `.bz2` selects decompression.
    evidence : path or mapping, optional
        Observed labels: a UAI or JSON file, or a mapping from variables to labels, each by index
        or by name.
    format : str, optional
        The name of the format. By default the suffix of `path` selects it.
    registry : Registry, optional
        The source of formats and factor types. The default is `default_registry()`.

    Returns
    -------
    Model
        The model, in which the observed variables can take only their observed labels.

    Raises
    ------
    FormatError
        If a file is unreadable or malformed, or no format matches it.
    ModelError
        If the costs are invalid, or `evidence` does not match the model.
    LimitError
        If the file or the model exceeds one of `oriframe.limits`.
    """
    with prefix_errors_with_path(path):
        model = get_format(path, "read", format, registry).read(read_bytes(path))
    if not isinstance(evidence, str | os.PathLike):
        return model if evidence is None else observe(model, evidence)
    return observe_file(model, evidence, registry)


def observe_file(model: Model, path: FilePath, registry: Registry | None = None) -> Model:
    """Apply the evidence in a UAI or JSON file to `model`."""
    with prefix_errors_with_path(path):
        if is_csv_path(path):
            raise FormatError(
                "a CSV file holds many rows of evidence, which only `oriframe solve` and "
                "`read_evidence_rows` take"
            )
        # UAI evidence files have no standard suffix.
        reader = get_format(path, "read_evidence", registry=registry, default=DEFAULT_FORMAT)
        return observe(model, reader.read_evidence(read_bytes(path)))


def read_labels(
    path: FilePath, format: str | None = None, *, registry: Registry | None = None
) -> Array:
    """Read the labels from a result file of oriframe or of another solver.

    Parameters
    ----------
    path : path
        The result file, which may be compressed.
    format : str, optional
        The name of the format. By default the suffix of `path` selects it.
    registry : Registry, optional
        The source of formats and factor types. The default is `default_registry()`.

    Returns
    -------
    numpy.ndarray
        The integer labels.

    Raises
    ------
    FormatError
        If the file is unreadable or malformed, or no format matches it.
    """
    with prefix_errors_with_path(path):
        return get_format(path, "read_labels", format, registry).read_labels(read_bytes(path))


def read_result(
    path: FilePath, format: str | None = None, *, registry: Registry | None = None
) -> Result:
    """Read a complete result that `write` stored.

    Parameters
    ----------
    path : path
        The result file, which may be compressed.
    format : str, optional
        The name of the format. By default the suffix of `path` selects it.
    registry : Registry, optional
        The source of formats and factor types. The default is `default_registry()`.

    Returns
    -------
    Result
        The labels, energy, lower bound, persistency mask and stages.

    Raises
    ------
    FormatError
        If the file is unreadable or malformed, or no format matches it.
    """
    with prefix_errors_with_path(path):
        return get_format(path, "read_result", format, registry).read_result(read_bytes(path))


def write(
    what: Model | Result,
    path: FilePath,
    format: str | None = None,
    *,
    registry: Registry | None = None,
) -> None:
    """Write a model or a result to a file, atomically.

    Parameters
    ----------
    what : Model or Result
        The object to write.
    path : path
        The output file. A final `.gz`, `.xz` or `.bz2` selects compression.
    format : str, optional
        The name of the format. By default the suffix of `path` selects it.
    registry : Registry, optional
        The source of formats and factor types. The default is `default_registry()`.

    Raises
    ------
    FormatError
        If `path` is not writable, or the format cannot represent the costs or the status.
    UnsupportedModelError
        If the format stores no upper bound, and the model's costs can reach its bound.
    LimitError
        If the file would exceed one of `oriframe.limits`.
    """
    files.write_atomically(serialize(what, path, format, registry=registry), path)


def serialize(
    value: Model | Result,
    path: FilePath,
    format: str | None = None,
    *,
    registry: Registry | None = None,
) -> bytes:
    """Return the uncompressed bytes that `write` stores at `path`."""
    with prefix_errors_with_path(path):
        if isinstance(value, Model):
            writer = get_format(path, "write", format, registry)
            if "upper_bound" not in writer.stores:
                require_no_upper_bound(value, f"the format {writer.name}")
            data = writer.write(value)
        elif isinstance(value, Result):
            writer = get_format(path, "write_result", format, registry)
            if value.energy == math.inf and "status" not in writer.stores:
                raise FormatError(
                    f"not written: the result's status is {value.status}, so its labels are "
                    f"forbidden, and the format {writer.name} stores no status. Use .json or .npz."
                )
            data = writer.write_result(value)
        else:
            raise FormatError(f"expected a Model or a Result to write, not {type(value).__name__}")
        limits.check_limit(len(data), limits.FILE_BYTES, "bytes", "It could not be read back.")
    return data


def check_output(path: FilePath, method: str, input_paths: Iterable[FilePath | None]) -> None:
    """Raise FormatError unless `path` is writable, is no input, and has a format with `method`."""
    with prefix_errors_with_path(path):
        get_format(path, method)
    files.check_writable(path, input_paths)


def get_format(
    path: FilePath,
    method: str,
    name: str | None = None,
    registry: Registry | None = None,
    default: str = "",
) -> Format:
    """Return the format that implements `method`: `name`, or else the one for the path's suffix."""
    registry = registry or default_registry()
    candidates = {
        key: cls
        for key, cls in registry.components["format"].items()
        if issubclass(cls, Format) and method in cls.jobs()
    }
    operation = _METHOD_DESCRIPTIONS[method]
    if name is None:
        stem = files.strip_compression_suffix(path).lower()
        name = next(
            (key for key, cls in candidates.items() if stem.endswith(cls.suffixes)), default
        )
        if name not in candidates:
            suffixes = sorted(suffix for cls in candidates.values() for suffix in cls.suffixes)
            raise FormatError(
                f"to {operation}, the file name must end in one of {', '.join(suffixes)}, "
                f"optionally followed by {' or '.join(files.COMPRESSION_SUFFIXES)}"
            )
    if (selected := candidates.get(name.lower())) is None:
        raise FormatError(f"to {operation}: {format_unknown_name('format', name, candidates)}")
    if selected.extra:
        selected.extra.require(f"the format {selected.name}")
    file_format = selected()
    object.__setattr__(file_format, "_registry", registry)
    return file_format
