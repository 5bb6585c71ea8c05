"""The globals that a function refers to, on which cache keys and fingerprints depend."""

from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType


def iter_referenced_globals(
    function: FunctionType, is_searched: Callable[[ModuleType], bool]
) -> Iterator[tuple[str, object]]:
    """Yield the name and the value of each global that `function` may read.

    Of a module among them for which `is_searched` is true, yield such attributes too.
    """
    names = list(_iter_names(function.__code__))
    namespaces = [function.__globals__]
    for namespace in namespaces:
        for name in filter(namespace.__contains__, names):
            yield name, (value := namespace[name])
            is_searched_module = isinstance(value, ModuleType) and is_searched(value)
            if is_searched_module and not any(vars(value) is known for known in namespaces):
                namespaces.append(vars(value))


def _iter_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_names(constant)
