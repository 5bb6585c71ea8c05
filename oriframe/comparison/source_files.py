"""The modules and presets that a process has loaded, and whether their files have changed since.

A snapshot is taken after a solve, so it includes what a plugin imports inside a function.
"""

import contextlib
import functools
import hashlib
import importlib.util
import os
import sys
import time
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from ..components import default_registry, get_plugin_files

#: For each module or preset: its path, the digest of that file, and a load token. The token is
#: empty unless the file was modified while the process ran, which may then hold an older version.
type SourceFiles = dict[str, tuple[str, str | None, str]]

_PRESET_PREFIX = "preset:"
#: A file that was last modified before this is assumed to equal the loaded code.
_IMPORT_TIME_NS = time.time_ns()
#: References that keep the ids in load tokens from being reused.
_specs: dict[int, ModuleSpec | None] = {}


def hash_file(path: Path) -> str | None:
    """Return the SHA-256 digest of a file; None unless it is a readable regular file."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


@functools.cache
def _hash_unmodified_file(path: str) -> str | None:
    return hash_file(Path(path))


def snapshot_source_files() -> SourceFiles:
    """Describe the file of every preset, and of every module that was imported."""
    return {name: (path, *_get_state(name, path)) for name, path in _get_loaded_paths().items()}


def is_snapshot_current(snapshot: SourceFiles) -> bool:
    """Whether this process would run the same code as the one that took `snapshot`."""
    loaded_paths = _get_loaded_paths()
    for name, (recorded_path, recorded_digest, recorded_token) in snapshot.items():
        # By name first: sys.path may have changed, and a cluster's workers have other paths.
        path = loaded_paths.get(name) or _find_module_path(name) or recorded_path
        digest, token = _get_state(name, path)
        if digest != recorded_digest or recorded_token not in ("", token):
            return False
    return True


def _get_spec(module: object) -> ModuleSpec | None:
    """Return `module.__spec__` without triggering a lazy import."""
    is_module = issubclass(type(module), ModuleType)
    return object.__getattribute__(module, "__dict__").get("__spec__") if is_module else None


def _get_loaded_paths() -> dict[str, str]:
    presets = default_registry().presets
    paths = {f"{_PRESET_PREFIX}{name}": str(path) for name, path in presets.items()}
    # A row's key covers the plugin files, and what its pipeline uses of the main program.
    excluded = {"__main__", "__mp_main__", *(file.module_name for file in get_plugin_files())}
    for name, module in sys.modules.copy().items():
        if (
            name not in excluded
            and (spec := _get_spec(module))
            and spec.has_location
            and spec.origin
        ):
            paths[name] = spec.origin
    return paths


def _find_module_path(name: str) -> str | None:
    """Return the file that `import name` would load, without importing its parent packages."""
    package, *parts = name.split(".")
    with contextlib.suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(package)
        for part in parts:
            spec = spec and PathFinder.find_spec(part, spec.submodule_search_locations or [])
        return spec.origin if spec and spec.has_location else None
    return None


def _get_state(name: str, path: str) -> tuple[str | None, str]:
    """Return the digest and the load token of a module or preset."""
    try:
        status = os.stat(path)  # noqa: PTH116  # a Path costs more than the system call
    except OSError:  # deleted, or a member of a zip archive
        archive = getattr(getattr(_get_spec(sys.modules.get(name)), "loader", None), "archive", "")
        if archive and archive != path:
            return _get_state(name, archive)
        return None, _get_load_token(name)
    if max(status.st_mtime_ns, status.st_ctime_ns) < _IMPORT_TIME_NS:
        return _hash_unmodified_file(path), ""
    # A file with a modification time in the future is dated by its status change.
    is_modified = status.st_ctime_ns >= _IMPORT_TIME_NS or os.name == "nt"
    return hash_file(Path(path)), _get_load_token(name) if is_modified else ""


def _get_load_token(name: str) -> str:
    """Identify this process's import of a module. `importlib.reload` changes the token."""
    spec = _get_spec(sys.modules.get(name))
    _specs[id(spec)] = spec
    return f"{os.getpid()}-{_IMPORT_TIME_NS}-{id(spec)}"
