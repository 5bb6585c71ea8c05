"""The detection of a model that differs from another in a few unary costs only."""

import numpy as np

from ..numerics import (
    are_equal_arrays,
    freeze,
)
from ..packages import is_built_in
from .factors import Factors, Function, Unary
from .model import Model


def find_unary_changes(old: Model, new: Model, max_fraction: float) -> Unary | None:
    """Return the rows that turn `old` into `new`.

    The two must have equal label counts, and equal scopes in their batches of order 2 or more.
    The result is None if a batch other than one whole `Unary` may differ, or if more than
    `max_fraction` of the variables do.
    """
    if len(old.merged_factors) != len(new.merged_factors):
        return None
    pairs = list(zip(old.merged_factors, new.merged_factors, strict=True))
    match [pair for pair in pairs if pair[0].order == 1]:
        case [(Unary(whole=True, costs=before), Unary(whole=True, costs=after))]:
            if not all(_have_equal_costs(*pair) for pair in pairs if pair[0].order != 1):
                return None
        case _:
            return None
    differs = np.zeros(0, bool) if before is after else before != after
    if np.count_nonzero(differs) > max_fraction * after.size:
        return None
    rows = np.flatnonzero(differs) // after.shape[1]
    variables = rows[np.diff(rows, prepend=-1) > 0].astype(np.uint32)
    if len(variables) > max_fraction * len(after):
        return None
    return Unary(freeze(after[variables].astype(np.float64)), freeze(variables))


def _have_equal_costs(left: Factors, right: Factors) -> bool:
    """Compare batches with equal scopes. Code, unlike arrays, may read data that has changed."""
    if type(left) is not type(right) or isinstance(left, Function) or not is_built_in(type(left)):
        return False
    before, after = left.arrays(), right.arrays()
    return before.keys() == after.keys() and all(
        value is left.scopes or are_equal_arrays(value, after[name])
        for name, value in before.items()
    )
