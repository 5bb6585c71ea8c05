"""The cache key of a kernel: a hash of everything that determines its machine code.

Code and constants are read from memory, since their files may have been upgraded after import.
"""

import functools
import hashlib
import inspect
import pickle
import sys
from collections.abc import Iterator, Sequence
from enum import Enum, EnumType
from numbers import Number
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np

from ..introspection import iter_referenced_globals
from . import simd
from .kernel_base import KernelBase

#: The number of hexadecimal digits in a key.
KEY_LENGTH = 24
#: The versions of Python and of the libraries that generate the code.
_VERSIONS = sys.implementation.cache_tag, np.__version__, numba.__version__, llvmlite.__version__
_DIRECTORY = Path(__file__).parent
#: The sources that take part in generating the machine code of every kernel.
_COMPILER_FILES = [
    _DIRECTORY / f"{name}.py" for name in ("library", "lowering", "pipeline", "typing_context")
]
#: The sources of the machine code of a SIMD primitive.
_SIMD_FILES = [_DIRECTORY / "simd_codegen.py", _DIRECTORY / "vector_spec.py"]


def compute_cache_key(function: FunctionType, signature: Sequence[Any], options: object) -> str:
    """Return the key of `function` compiled for the Numba types `signature` with `options`.

    Raises whatever `pickle` raises for a constant that has no stable representation.
    """
    name = function.__module__, function.__qualname__
    types = [*map(_describe_type, signature)]
    compiler = _VERSIONS, *map(_hash_file, _COMPILER_FILES)
    parts = [compiler, options, name, types, *_iter_dependencies(function, set())]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:KEY_LENGTH]


def _describe_type(numba_type: Any) -> object:
    """Return the type's name and the field order of its named tuples, which the name omits."""
    if not isinstance(numba_type, numba.types.BaseTuple):
        return str(numba_type)
    fields = getattr(numba_type, "fields", ())
    return str(numba_type), fields, [*map(_describe_type, numba_type.types)]


def _iter_dependencies(value: Any, visited: set[FunctionType]) -> Iterator[object]:
    """Yield the code and constants that a reference to `value` adds to a kernel's machine code."""
    children: Sequence[object] = ()
    match value:
        case FunctionType() if value not in visited:
            visited.add(value)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            defaults = value.__defaults__, *(value.__kwdefaults__ or {}).items()
            # NumPy's attributes are covered by its version.
            named = iter_referenced_globals(value, lambda module: module is not np)
            children = value.__code__, defaults, *cells, *(item for _, item in named)
        case FunctionType() | BuiltinFunctionType() | ModuleType() | np.ufunc():
            yield value.__name__
        case KernelBase():
            children = [value.function]
        case CodeType():
            yield value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames
            children = [value.co_consts]
        case tuple():
            yield getattr(value, "_fields", len(value))
            children = value
        case frozenset():  # the iteration order of strings differs between processes
            yield sorted(repr([*_iter_dependencies(item, visited)]) for item in value)
        case np.ndarray() | np.generic():
            yield value.dtype, value.shape, value.tobytes()
        case None | Number() | str() | bytes() | slice() | Enum() | np.dtype():
            yield value
        case EnumType():
            yield dict(value.__members__)
        case type():
            yield value.__name__, getattr(value, "_fields", ())
            children = [*getattr(value, "_field_defaults", {}).items()]
        case simd.Primitive():
            yield value.name, *map(_hash_file, _SIMD_FILES)
        case _ if hasattr(value, "__wrapped__"):  # a dispatcher or an intrinsic of Numba
            yield sorted(map(repr, getattr(value, "targetoptions", {}).items()))
            children = [value.__wrapped__]
        case _ if hasattr(type(value), "_numba_type_"):  # such as `check_cancelled`
            yield _hash_file(inspect.getfile(type(value)))
        case _:
            yield pickle.dumps(value)
    for child in children:
        yield from _iter_dependencies(child, visited)


@functools.cache
def _hash_file(path: str | Path) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()
