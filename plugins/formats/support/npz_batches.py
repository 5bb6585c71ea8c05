"""A batch of factors as an entry of an .npz header, and the arrays to which the entry refers.

The entry of a batch that version 1 can hold is a string, its kind. Any other entry names a
registered factor type, and describes each argument of its constructor.
"""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, split_batches

from ...algorithms.conversion import expand_tables

#: Each kind of version 1: its class, and the stored names of the constructor's arguments, in order.
_VERSION_1_KINDS: dict[str, tuple[type[of.Factors], tuple[str, ...]]] = {
    "unary": (of.Unary, ("costs",)),
    "unary_subset": (of.Unary, ("costs", "variables")),
    "potts": (of.Potts, ("edges", "weights")),
    "pairwise": (of.Pairwise, ("edges", "table", "weights")),
    "table": (of.Table, ("scopes", "costs")),
    "monomials": (of.Monomials, ("scopes", "coefficients")),
}


class StoredBatch(NamedTuple):
    """An item of the header's `batches`, and its arrays by name."""

    entry: str | dict[str, Any]
    arrays: dict[str, Array]


def iter_stored_batches(model: of.Model, registry: of.Registry) -> Iterator[StoredBatch]:
    """Yield each batch in its own type if a reader can rebuild that, and otherwise as tables."""
    registered = registry.components["factor"].values()
    known_types = {*registered, *(cls for cls, _ in _VERSION_1_KINDS.values())}
    for batch in model.factors:
        if stored := _store_batch(batch, known_types):
            yield stored
        else:
            advice = (
                f"The {type(batch).__name__} must be written as tables, since a file holds no "
                "code: only a registered factor type whose arguments are arrays is stored as such."
            )
            parts = split_batches([batch], model.n_labels)
            for scopes, costs in expand_tables(model, filter(len, parts), advice):
                yield StoredBatch("table", {"scopes": scopes, "costs": costs})


def _store_batch(batch: of.Factors, known_types: set[type[Any]]) -> StoredBatch | None:
    """Return None unless a known type has the costs of `batch`, and all its arguments are data."""
    actual = type(batch)
    cls = next((base for base in actual.__mro__ if base in known_types), None)
    if cls is None or (cls.at, cls.gather_costs) != (actual.at, actual.gather_costs):
        return None
    arguments = cls.arrays(batch)
    for kind, (stored_class, names) in _VERSION_1_KINDS.items():
        if cls is stored_class and len(names) == len(arguments):
            return StoredBatch(kind, dict(zip(names, arguments.values(), strict=True)))
    try:
        inspect.signature(cls.__init__).bind(batch, **arguments)
    except TypeError:
        return None
    forms: dict[str, Any] = {}
    arrays: dict[str, Array] = {}
    for name, value in arguments.items():
        if value is None or isinstance(value, str):
            forms[name] = {"value": value}
        elif isinstance(value, np.ndarray | int | float | np.generic):
            forms[name] = "array" if isinstance(value, np.ndarray) else "scalar"
            arrays[name] = np.asarray(value)
        elif isinstance(value, list | tuple) and all(map(np.isscalar, value)):
            forms[name], arrays[name] = "array", np.asarray(value)
        elif isinstance(value, list | tuple) and all(map(_is_vector, value)):
            forms[name], arrays[name] = (
                "ragged",
                np.concatenate([row for row in value if len(row)] or [[]]),
            )
            arrays[f"{name}/lengths"] = np.array(list(map(len, value)))
        else:
            return None
    if any(array.dtype.kind not in "biuf" for array in arrays.values()):
        return None
    entry = {"type": cls.name, "package": cls.__module__.partition(".")[0], "arguments": forms}
    return StoredBatch(entry, arrays)


def _is_vector(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1
    return isinstance(value, list | tuple) and all(map(np.isscalar, value))


def load_batch(entry: Any, load_array: Callable[[str], Array], registry: of.Registry) -> of.Factors:
    """Rebuild a batch from its header entry. `load_array` returns its arrays by name."""
    cls: Callable[..., of.Factors]
    if isinstance(entry, str):
        cls, names = _VERSION_1_KINDS[entry]
        return cls(*map(load_array, names))
    try:
        cls = cast(type[of.Factors], registry.find("factor", entry["type"]))
    except of.ConfigError as error:
        raise of.FormatError(
            f"the factor type {entry['type']!r} is not registered. It was defined in "
            f"{entry['package']!r}: install that plugin, load its file with --plugin, or pass the "
            f"class to oriframe.register ({error})"
        ) from None
    forms = entry["arguments"]
    return cls(**{name: _load_argument(name, form, load_array) for name, form in forms.items()})


def _load_argument(name: str, form: Any, load_array: Callable[[str], Array]) -> object:
    match form:
        case "array":
            return load_array(name)
        case "scalar":
            return load_array(name).item()
        case "ragged":
            values, lengths = load_array(name), load_array(f"{name}/lengths")
            if (lengths < 0).any() or lengths.sum(dtype=np.float64) != len(values):
                raise ValueError(f"the lengths of the rows of {name} do not sum to {len(values)}")
            return np.split(values, np.cumsum(lengths))[:-1]
        case {"value": str() | None as value}:
            return value
    raise ValueError(f"the argument {name} has the unknown form {form!r}")
