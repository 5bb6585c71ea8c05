"""The names of the models, pipelines and option values of a comparison."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..config import to_config_value
from ..errors import ConfigError
from ..serialization import to_json_value


def as_list(items: Any) -> list[Any]:
    """Return the items of an iterable; a string or any other object is a single item."""
    is_single = isinstance(items, str) or not isinstance(items, Iterable)
    return [items] if is_single else list(items)


def assign_names(items: Any, kind: str) -> dict[str, Any]:
    """Name each item by its key in a mapping, by its path or name, or else by its index."""

    def get_name(item: Any, index: int) -> str:
        first = item[0] if isinstance(item, tuple) else item
        return str(first) if isinstance(first, str | os.PathLike) else f"{kind} {index}"

    return {str(name): item for name, item in _index_by_name(items, kind, get_name).items()}


def assign_value_names(values: Any, path: str) -> dict[Any, Any]:
    """Name each value of the option `path` by its key in a mapping, or else as a config has it."""
    named = _index_by_name(values, f"value of {path}", lambda value, _: _describe_value(value))
    return {_describe_value(name): value for name, value in named.items()}


def _index_by_name(items: Any, kind: str, get_name: Callable[[Any, int], Any]) -> Mapping[Any, Any]:
    if not isinstance(items, Mapping):
        unnamed, items = as_list(items), {}
        for index, item in enumerate(unnamed):
            name = get_name(item, index)
            items[f"{name} ({index})" if name in items else name] = item
    if not items:
        raise ConfigError(f"there is no {kind} to compare")
    return items  # type: ignore[no-any-return]


def _describe_value(value: Any) -> bool | int | float | str:
    match to_config_value(value.tolist() if isinstance(value, np.generic) else value):
        case bool() | int() | float() | str() as scalar:
            return scalar
        case list() | dict() as collection:
            return json.dumps(to_json_value(collection), ensure_ascii=False)
    return str(getattr(value, "__name__", type(value).__name__))
