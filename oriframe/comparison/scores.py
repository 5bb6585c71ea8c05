"""The score of each run relative to the best run on its model, for summaries and profiles."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .rows import Row

#: A shorter time is rounded up to this, so that ratios and logarithms exist.
MIN_SECONDS = 1e-6


class Score(NamedTuple):
    """How far one run is from the best known answer for its model.

    Attributes
    ----------
    excess : float
        The energy above the best one; 0 for a tie, and `inf` without an answer.
    gap : float
        The primal gap (Berthold 2013): `excess` relative to the larger magnitude of the two
        energies, and at most 1. It is defined for energies of any sign.
    seconds_to_best : float
        When the run reached the best energy; `inf` if it did not.
    tolerance : float
        The rounding error of `excess`.
    """

    excess: float = math.inf
    gap: float = 1.0
    seconds_to_best: float = math.inf
    tolerance: float = 0.0


def has_answer(row: Row) -> bool:
    """Return whether the run found a feasible labelling, or proved that there is none."""
    return row.status not in ("error", "unknown")


def score_rows(rows: Sequence[Row]) -> dict[str, dict[str, list[Score]]]:
    """Return each seed's score, by variant and model. Models without any answer are omitted."""
    best_rows: dict[str, Row] = {}
    for row in filter(has_answer, rows):
        best_rows[row.model] = min(best_rows.get(row.model, row), row, key=lambda r: r.energy)
    scores: dict[str, dict[str, list[Score]]] = {row.variant: defaultdict(list) for row in rows}
    for row in rows:
        if row.model in best_rows:
            scores[row.variant][row.model].append(_score_row(row, best_rows[row.model]))
    return scores


def _score_row(row: Row, best: Row) -> Score:
    if not has_answer(row) or (row.energy == math.inf and best.energy < math.inf):
        return Score()
    tolerance = max(row.tolerance, best.tolerance) if row.energy < math.inf else 0.0
    if row.energy > (target := best.energy + tolerance):
        excess = row.energy - best.energy
        gap = min(excess / max(abs(row.energy), abs(best.energy)), 1.0)
        return Score(excess, gap, math.inf, tolerance)
    times = (seconds for seconds, energy, _ in row.trace if energy <= target < math.inf)
    return Score(0.0, 0.0, max(next(times, row.seconds), MIN_SECONDS), tolerance)
