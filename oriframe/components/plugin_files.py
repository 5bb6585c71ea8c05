"""Plugins that are single Python files, and their transfer to worker processes."""

import hashlib
import importlib.util
import inspect
import re
import sys
import threading
import traceback
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from .. import files
from ..errors import PluginError
from .registry import default_registry, iter_defined_components


@attrs.frozen
class PluginFile:
    """The source of a plugin as it was loaded. Unpickling it loads that source.

    A task lists its plugin files first, so that a worker has their classes before it needs them.
    """

    path: Path
    module_name: str
    source: bytes = attrs.field(repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_source, (self.path, self.module_name, self.source)


#: By module name, in the order of loading.
_loaded_files: dict[str, PluginFile] = {}
_lock = threading.RLock()


def load_plugin(path: files.FilePath) -> ModuleType:
    """Run a Python file, and add its components to the default registry.

    The worker processes of `compare` and `solve_batch` receive its source. Loading it again has an
    effect only if it was edited.

    Parameters
    ----------
    path : path
        A file that defines public component classes or factor types, or has the hooks of a
        packaged plugin. It may import modules from its own directory.

    Returns
    -------
    module

    Raises
    ------
    FormatError
        If the file cannot be read.
    PluginError
        If it raises an exception, defines no component, or reuses the name of one.
    """
    with files.prefix_errors_with_path(path):
        source = Path(path).read_bytes()
    path = Path(path).resolve()
    return sys.modules[_load_source(path, _select_module_name(path), source).module_name]


def get_plugin_files() -> tuple[PluginFile, ...]:
    """Return the files that `load_plugin` has loaded."""
    return tuple(_loaded_files.values())


def _select_module_name(path: Path) -> str:
    """Return the stem of `path`, with a suffix if another module has that name."""
    name = re.sub(r"\W", "_", path.stem)
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", "")
    else:
        origin = spec.origin if (spec := importlib.util.find_spec(name)) else path
    is_available = origin and Path(origin).resolve() == path
    return name if is_available else f"{name}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"


def _load_source(path: Path, module_name: str, source: bytes) -> PluginFile:
    file = PluginFile(path, module_name, source)
    with _lock:
        if _loaded_files.get(module_name) != file:
            _remove_module(module_name)
            try:
                _register_module(_execute_file(file))
            except (Exception, SystemExit) as error:
                _remove_module(module_name)
                raise _locate_error(error, path) from error
            _loaded_files[module_name] = file
    return file


def _remove_module(name: str) -> None:
    _loaded_files.pop(name, None)
    default_registry().remove_module(name)
    sys.modules.pop(name, None)


def _execute_file(file: PluginFile) -> ModuleType:
    """Import `file.source`, and not the file on disk or its cached bytecode, which may differ."""
    if (directory := str(file.path.parent)) not in sys.path:
        sys.path.append(directory)
    loader = SourceFileLoader(file.module_name, str(file.path))
    spec = importlib.util.spec_from_file_location(file.module_name, file.path, loader=loader)
    assert spec is not None
    sys.modules[file.module_name] = module = importlib.util.module_from_spec(spec)
    exec(loader.source_to_code(file.source, str(file.path)), vars(module))
    return module


def _register_module(module: ModuleType) -> None:
    registry = default_registry()
    registry.add_plugin(module)
    if hasattr(module, "oriframe_components"):
        return
    classes = list(iter_defined_components(module))
    for component in classes:
        # An abstract class without subclasses lacks a method by mistake, which `add` reports.
        if not (inspect.isabstract(component) and component.__subclasses__()):
            registry.add(component)
    if not (classes or any(name.startswith("oriframe_") for name in vars(module))):
        raise PluginError("it defines no public subclass of Solver or another kind of component")


def _locate_error(error: BaseException, path: Path) -> PluginError:
    """Create the error that names the plugin file, and its last line in the traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
    owner = f"the plugin {path}{''.join(lines[-1:])}"
    if isinstance(error, PluginError):
        return PluginError(f"{owner}: {error}")
    return PluginError.from_exception(owner, error)
