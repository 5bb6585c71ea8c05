"""Digests of Python objects that are equal across processes, and change with the user's code.

Pickle stores a function or a class by name. Here user-defined ones are hashed by value: bytecode,
defaults, closures and the globals that they name. That covers lambdas, scripts and notebooks.
Library code is hashed by name, and `source_files` tracks its files.
"""

import functools
import hashlib
import logging
import pickle
import site
import sys
import sysconfig
from pathlib import Path
from types import (
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from ..components import default_registry
from ..introspection import iter_referenced_globals
from ..packages import BUILT_IN_PACKAGES

_logger = logging.getLogger(__name__)
#: `Py_TPFLAGS_HEAPTYPE`, which built-in types lack.
_HEAP_TYPE_FLAG = 1 << 9


def compute_fingerprint(value: object) -> str | None:
    """Return a SHA-256 digest of `value`; None if it holds state that cannot be pickled."""
    digest = hashlib.sha256()
    try:
        _FingerprintPickler(SimpleNamespace(write=digest.update)).dump(value)
    except Exception as error:  # pickling runs arbitrary `__reduce__` methods
        _logger.warning("rows that depend on %.80r are not journaled: %s", value, error)
        return None
    return digest.hexdigest()


class _FingerprintPickler(pickle.Pickler):
    """Writes descriptions instead of the objects whose pickles are incomplete or unstable."""

    def __init__(self, file: Any) -> None:
        super().__init__(file, protocol=5)
        #: The functions and classes described so far, by id, each with its index.
        self._visited: dict[int, tuple[int, object]] = {}
        self._components: dict[str, list[type]] = {}
        for components in default_registry().components.values():
            for name, component in components.items():
                if not _is_library_class(component):
                    self._components.setdefault(name.lower(), []).append(component)

    def persistent_id(self, value: Any) -> object:
        match value:
            case str() if type(value) is str:
                # As bytes, so that interning has no effect. It may name a registered component.
                return value.encode(errors="surrogatepass"), self._components.get(value.lower())
            case FunctionType() | type():
                if id(value) in self._visited:
                    return "visited", self._visited[id(value)][0]
                self._visited[id(value)] = len(self._visited), value
                if isinstance(value, type):
                    return _describe_class(value)
                return _describe_function(value)
            case set() | frozenset():
                return type(value), sorted(value, key=repr)
            case CodeType():
                code = value.co_code, value.co_exceptiontable, list(value.co_consts)
                return *code, list(value.co_names), list(value.co_varnames)
            case CellType():
                return "cell", [] if value == CellType() else [value.cell_contents]
            case ModuleType():
                return "module", value.__name__
            case MethodType():
                return "method", value.__func__, value.__self__
            case MappingProxyType():
                return "mapping", dict(value)
            case property():
                return "property", value.fget, value.fset
            case functools.cached_property():
                return "cached_property", value.func
            case _ if hasattr(value, "__wrapped__") and _is_library_class(type(value)):
                return type(value), value.__wrapped__  # a kernel, a cache or a static method
        return None


def _describe_function(function: FunctionType) -> object:
    module = function.__globals__.get("__name__", "")
    state = function.__defaults__, function.__kwdefaults__, function.__closure__
    if _is_library_module(module):  # a decorator's closure may hold the user's function
        return module, function.__code__.co_qualname, function.__closure__
    named = iter_referenced_globals(function, lambda value: not _is_library_module(value.__name__))
    return function.__code__, *state, vars(function), list(named)


def _describe_class(cls: type) -> object:
    if _is_library_class(cls):
        return cls.__module__, cls.__qualname__
    members = [item for item in vars(cls).items() if not _is_generated_member(*item)]
    return cls.__qualname__, cls.__bases__, members


def _is_generated_member(name: str, member: object) -> bool:
    """Whether Python, abc or attrs derived this class member from the others."""
    if not (name.startswith("__") and name.endswith("__")):
        return name == "_abc_impl"
    if not isinstance(member, FunctionType) or name.startswith("__annotate"):
        return not isinstance(member, staticmethod | classmethod)
    # attrs moves the cached properties of a slotted class into `__getattr__`.
    return member.__code__.co_filename.startswith("<attrs generated") and name != "__getattr__"


def _is_library_class(cls: type) -> bool:
    if not cls.__flags__ & _HEAP_TYPE_FLAG:
        return True
    # A class made by calling its metaclass has the metaclass's module, but is not found there.
    module = sys.modules.get(cls.__module__)
    return _is_library_module(cls.__module__) and hasattr(module, cls.__qualname__.split(".")[0])


def _is_library_module(name: str) -> bool:
    """Whether the module is part of oriframe, the standard library or an installed package."""
    if name.partition(".")[0] in (*BUILT_IN_PACKAGES, *sys.builtin_module_names):
        return True
    path = None if name == "__main__" else getattr(sys.modules.get(name), "__file__", None)
    return path is not None and any(map(Path(path).is_relative_to, _get_library_directories()))


@functools.cache
def _get_library_directories() -> list[str]:
    paths = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    return [*paths, site.getusersitepackages()]
