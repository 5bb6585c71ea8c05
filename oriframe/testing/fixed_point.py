"""Energies without rounding, as Python integers in fixed point.

Every float64 is a multiple of 2**-1074, so sums of costs are exact at any mix of scales.
"""

import functools
import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from ..model import Factors, Model
from ..numerics import Array
from .brute_force import Term, iter_weighted_terms, multiply_costs, sum_terms

#: The exponent of the smallest positive float64, negated.
_FRACTION_BITS = 1074
#: Stands for `inf`. It exceeds every finite sum of costs by a factor of more than 2**64.
FORBIDDEN = 1 << (1024 + _FRACTION_BITS + 128)


@functools.lru_cache(maxsize=2**12)  # most tables repeat a few costs
def to_fixed(value: float) -> int:
    """Convert a float to fixed point; an infinity to `FORBIDDEN` with its sign."""
    if math.isinf(value):
        return FORBIDDEN if value > 0 else -FORBIDDEN
    numerator, denominator = float(value).as_integer_ratio()
    return numerator << (_FRACTION_BITS + 1 - denominator.bit_length())


def to_float(value: int) -> float:
    """Convert from fixed point to the nearest float."""
    return math.inf if value == FORBIDDEN else float(Fraction(value, 1 << _FRACTION_BITS))


def compute_exact_energies(model: Model, first: int | None = None) -> Array:
    """Compute `energies(model, first)` in fixed point, as an array of Python integers."""
    label_counts = model.n_labels.tolist()
    terms = (term for b in model.factors for term in _get_exact_terms(b, tuple(label_counts)))
    total = sum_terms(terms, label_counts, first, object)
    total[total >= min(to_fixed(model.upper_bound), FORBIDDEN >> 1)] = FORBIDDEN
    return total


def compute_rounded_energies(model: Model) -> Array:
    """Return the float nearest to the exact energy of each labelling."""
    return np.asarray(np.vectorize(to_float, otypes=[float])(compute_exact_energies(model)))


@functools.lru_cache(maxsize=64)  # the models that one case derives share most batches
def _get_exact_terms(batch: Factors, label_counts: tuple[int, ...]) -> list[Term]:
    return list(_iter_exact_terms(Model(np.array(label_counts, np.int32)).with_factors([batch])))


def _iter_exact_terms(model: Model) -> Iterator[Term]:
    for scope, weight, values in iter_weighted_terms(model):
        table = to_fixed_array(rounded := multiply_costs(weight, values))
        if weight != 1:  # the product of a weight and a value needs up to 106 bits
            product = to_fixed_array(values) * to_fixed(weight) >> _FRACTION_BITS
            table = np.where(rounded == np.inf, table, np.asarray(product, object))
        yield scope, table


def to_fixed_array(table: Array) -> Array:
    """Convert an array of floats to fixed point."""
    values = [to_fixed(value) for value in table.astype(np.float64).ravel().tolist()]
    return np.array(values, object).reshape(table.shape)
