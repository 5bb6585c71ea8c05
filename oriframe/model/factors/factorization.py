"""Detection of per-edge tables that are multiples of one table, as in a Potts model in a file."""

from typing import NamedTuple

import numpy as np

from ...jit import kernel
from ...numerics import (
    FACTORIZATION_ERROR,
    SAFETY_MARGIN,
    Reals,
    flatten_rows,
    get_extremes,
    has_exact_sums,
    is_integer_valued,
)

#: The number of tables on which a factorization is tried first. They rule out most batches.
_SAMPLE_SIZE = 4
#: Tables are not factorized if a shift exceeds a weight by this factor: the sum of the shifts
#: would absorb the small costs.
_MAX_SHIFT_RATIO = 1e3


class Factorization(NamedTuple):
    """Table e is ``shifts[e] + weights[e] * table``."""

    shifts: Reals
    weights: Reals
    table: Reals


def factorize_tables(tables: Reals) -> Factorization | None:
    """Factorize a frozen array of shape (m, L1, L2); None unless that holds up to rounding."""
    if len(tables) < 2 or min(tables.shape[1:]) < 3 or not _may_be_proportional(tables):
        return None
    if get_extremes(tables)[1] == np.inf:
        return None
    rows = flatten_rows(tables, len(tables))
    sample = rows[:_SAMPLE_SIZE]
    # Rounded shifts that cancel against the weighted table would prevent a proof.
    origin = 0 if is_integer_valued(sample) else int(np.abs(sample).sum(axis=0).argmin())
    if not (parts := _factorize_rows(sample, origin) and _factorize_rows(rows, origin)):
        return None
    if np.abs(parts.shifts).max() > _MAX_SHIFT_RATIO * np.abs(parts.weights).min():
        return None
    return parts._replace(table=parts.table.reshape(tables.shape[1:]))


def _may_be_proportional(tables: Reals) -> bool:
    """Test three entries of two tables, which rejects most batches at little cost."""
    (a, b, c), (x, y, z) = tables[:2, 0, :3].tolist()
    magnitude = (abs(a) + abs(b) + abs(c)) * (abs(x) + abs(y) + abs(z))
    return not abs((b - a) * (z - x) - (c - a) * (y - x)) > SAFETY_MARGIN * magnitude


def _factorize_rows(rows: Reals, origin: int) -> Factorization | None:
    """Factorize flat tables, with their entries at index `origin` as the shifts."""
    shifts = rows[:, origin].astype(np.float64)
    widest = _find_widest_row(rows, shifts)
    pattern = rows[widest] - shifts[widest]
    pivot = np.where(pattern, np.abs(pattern), np.inf).argmin()
    # Integer costs must be reproduced exactly, by integer weights and an integer table.
    is_exact = has_exact_sums(float(np.abs(pattern).max()), is_integer_valued(rows))
    divisor = np.gcd.reduce(pattern.astype(np.int64)) if is_exact else abs(pattern[pivot])
    with np.errstate(all="ignore"):
        table = pattern / (np.copysign(divisor, pattern[pivot]) or 1)
        parts = Factorization(shifts, (rows[:, pivot] - shifts) / (table[pivot] or 1), table)
    return parts if _matches_rows(*parts, rows, 0.0 if is_exact else FACTORIZATION_ERROR) else None


@kernel
def _find_widest_row(rows: Reals, shifts: Reals) -> int:
    """Return the first row that has the entry furthest from its shift."""
    widest, max_distance = 0, 0.0
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            distance = abs(rows[row, column] - shifts[row])
            if distance > max_distance:
                widest, max_distance = row, distance
    return widest


@kernel
def _matches_rows(shifts: Reals, weights: Reals, table: Reals, rows: Reals, error: float) -> bool:
    """Return whether every product is within the relative `error` of its shifted entry."""
    for row in range(len(rows)):
        for column in range(len(table)):
            shifted = rows[row, column] - shifts[row]
            if not abs(weights[row] * table[column] - shifted) <= error * abs(shifted):
                return False
    return True
