"""`Journal`: finished rows on disk, for a later comparison to reuse."""

import contextlib
import hashlib
import json
from pathlib import Path

import attrs

from .. import files
from ..components import default_registry
from ..model import Model
from .fingerprint import compute_fingerprint
from .jobs import Job, JobOutput
from .rows import Row
from .source_files import is_snapshot_current

#: The other attributes of a row come from its job.
_IS_STORED = attrs.filters.exclude("model", "pipeline", "options", "reused")


class Journal:
    """A directory of finished rows.

    A row's file is named by a digest of its inputs. It refers to a snapshot of the source files
    that computed it, and is reused only while that snapshot is current.

    Parameters
    ----------
    directory : path
        Created if it does not exist.
    """

    def __init__(self, directory: files.FilePath) -> None:
        self.directory = Path(directory)
        with files.prefix_errors_with_path(directory):
            self.directory.mkdir(exist_ok=True)
        files.check_writable(self.directory / "row")
        #: By id. Each is computed by `load_row`, before a solve can change the object's state.
        self._fingerprints: dict[int, str | None] = {}
        self._file_digests: dict[int, list[str] | None] = {}
        self._is_current: dict[str, bool] = {}
        components = default_registry().components
        #: The classes that determine which model a file holds.
        self._readers = [*components["format"].values(), *components["factor"].values()]

    def load_row(self, job: Job) -> Row | None:
        """Return the stored row of `job`; None if there is none, or it is stale or corrupt."""
        if id(job.source) not in self._file_digests:
            self._file_digests[id(job.source)] = job.hash_model_files()
        if (path := self._get_row_path(job, self._file_digests[id(job.source)])) is None:
            return None
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            record = json.loads(path.read_bytes())
            if (key := record["sources"]) not in self._is_current:
                snapshot = json.loads(self._get_snapshot_path(key).read_bytes())
                self._is_current[key] = is_snapshot_current(snapshot)
            if self._is_current[key]:
                return job.create_row(**record["row"], reused=True)
        return None

    def save_row(self, job: Job, output: JobOutput) -> None:
        """Store a row under the inputs that were solved. A failed row is not stored."""
        if output.row.error or (path := self._get_row_path(job, output.file_digests)) is None:
            return
        snapshot = json.dumps(output.source_files, sort_keys=True).encode()
        if not self._is_current.get(key := _hash_bytes(snapshot)):
            files.write_atomically(snapshot, self._get_snapshot_path(key))
            self._is_current[key] = True
        row = attrs.asdict(output.row, filter=_IS_STORED)
        files.write_atomically(json.dumps({"sources": key, "row": row}).encode(), path)

    def delete_files(self) -> None:
        """Delete the journal's files, and its directory unless that holds others."""
        for pattern in "row-*.json", "sources-*.json":
            for path in self.directory.glob(pattern):
                path.unlink()
        with contextlib.suppress(OSError):
            self.directory.rmdir()

    def _get_row_path(self, job: Job, file_digests: list[str] | None) -> Path | None:
        """Return None if an input has no digest."""
        is_model = isinstance(job.source, Model)
        values = job.variant.pipeline, job.source if is_model else self._readers
        digests = list(map(self._get_fingerprint, values))
        if file_digests is None or None in digests:
            return None
        # The suffixes select the format.
        suffixes = [] if isinstance(job.source, Model) else [path.suffixes for path in job.source]
        time_limit = None if job.time_limit is None else float(job.time_limit)
        # A plugin can take part in `auto` without being named by the pipeline.
        plugins = sorted(_hash_bytes(file.source) for file in job.plugin_files)
        inputs = json.dumps([digests, file_digests, plugins, suffixes, time_limit, job.seed])
        return self.directory / f"row-{_hash_bytes(inputs.encode())}.json"

    def _get_fingerprint(self, value: object) -> str | None:
        if id(value) not in self._fingerprints:
            self._fingerprints[id(value)] = compute_fingerprint(value)
        return self._fingerprints[id(value)]

    def _get_snapshot_path(self, key: str) -> Path:
        return self.directory / f"sources-{key}.json"


def _hash_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
