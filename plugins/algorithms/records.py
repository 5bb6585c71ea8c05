"""The structured dtypes in which kernels keep mutable scalars."""

from typing import Any

import numpy as np


def define_record(integer_fields: str, real_fields: str = "") -> np.dtype[Any]:
    """Return a structured dtype with the named int64 and float64 fields."""
    fields: list[tuple[str, str]] = [(name, "i8") for name in integer_fields.split()]
    return np.dtype(fields + [(name, "f8") for name in real_fields.split()])
