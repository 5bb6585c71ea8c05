"""Conversion of Python and NumPy values to strict JSON."""

import math
from typing import Any

import numpy as np

from .errors import FormatError


def to_json_value(value: Any) -> Any:
    """Convert a value to the types of strict JSON.

    Parameters
    ----------
    value : object
        A scalar, an array, or nested dicts, lists and tuples of them.

    Returns
    -------
    object
        Dicts, lists and scalars. NaN and infinity become None, and other types become strings.
    """
    if type(value) in (str, int):  # the commonest values skip the slower class patterns
        return value
    match value:
        case np.generic() | np.ndarray():
            return to_json_value(value.tolist())
        case dict():
            return {str(key): to_json_value(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(to_json_value, value))
        case float():
            return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)


def encode_name(name: object) -> object:
    """Convert a name that JSON has no type for; the `default` of `json.dumps`.

    Raises
    ------
    FormatError
        If `name` is not a NumPy scalar.
    """
    if isinstance(name, np.number | np.bool_):
        return name.item()
    raise FormatError(f"the name {name!r} cannot be stored; use strings, numbers or tuples of them")


def decode_names(value: Any) -> Any:
    """Restore names from JSON, by converting nested lists to tuples."""
    return tuple(map(decode_names, value)) if isinstance(value, list) else value
