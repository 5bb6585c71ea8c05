"""`Summary`: one row for each variant of a comparison, across all models and seeds."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

import attrs

from .records import RecordTable
from .rows import Options, Row
from .scores import MIN_SECONDS, Score, has_answer, score_rows


@attrs.frozen
class SummaryRow:
    """The results of one pipeline with one combination of option values.

    A model on which no run has an answer counts only in `runs`, `failures` and the time.

    Attributes
    ----------
    pipeline : str
        Its name.
    options : dict
        As in `Row`.
    runs : int
        The number of models times the number of seeds.
    failures : int
        The runs without an answer: those with the status "error" or "unknown".
    optimal : int
        The runs that proved their labels optimal, or their model infeasible.
    wins : int
        The models on which its mean energy over the seeds is lowest. All tied variants win.
    mean_gap : float
        The mean of ``(energy - best) / max(abs(energy), abs(best))``, where `best` is the lowest
        energy of any run on the model. A term is at most 1, which is also that of a failure.
    mean_excess : float
        The mean of ``energy - best``; NaN after a failure.
    geomean_seconds : float
        The geometric mean time of the runs that ended without an error.
    """

    pipeline: str
    options: Options
    runs: int
    failures: int
    optimal: int
    wins: int
    mean_gap: float
    mean_excess: float
    geomean_seconds: float


@attrs.frozen(repr=False)
class Summary(RecordTable):
    """The result of `Comparison.summarize`. Printing it gives a text table.

    Attributes
    ----------
    rows : tuple of SummaryRow
        Ordered by pipeline and swept values, each in the order given.
    """

    rows: tuple[SummaryRow, ...]
    _number_formats: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("runs", "failures", "optimal", "wins"), "d"),
        "mean_gap": ".3%",
        "mean_excess": ".4g",
        "geomean_seconds": ".3g",
    }

    def _select_columns(self, is_text: bool) -> list[str]:
        return ["pipeline", *self._number_formats]


def summarize_rows(rows: Sequence[Row]) -> Summary:
    """Summarize the rows of each variant."""
    rows_by_variant = defaultdict(list)
    for row in rows:
        rows_by_variant[row.variant].append(row)
    scores = score_rows(rows)
    wins = _count_wins(scores)
    return Summary(
        tuple(
            _summarize_variant(runs, scores[variant], wins[variant])
            for variant, runs in rows_by_variant.items()
        )
    )


def _summarize_variant(
    rows: Sequence[Row], scores_by_model: Mapping[str, list[Score]], win_count: int
) -> SummaryRow:
    scores = [score for seed_scores in scores_by_model.values() for score in seed_scores]
    times = (max(row.seconds, MIN_SECONDS) for row in rows if row.status != "error")
    mean_excess = _compute_mean(score.excess for score in scores)
    return SummaryRow(
        rows[0].pipeline,
        rows[0].options,
        runs=len(rows),
        failures=sum(not has_answer(row) for row in rows),
        optimal=sum(row.status in ("optimal", "infeasible") for row in rows),
        wins=win_count,
        mean_gap=_compute_mean(score.gap for score in scores),
        mean_excess=mean_excess if mean_excess < math.inf else math.nan,
        geomean_seconds=math.exp(_compute_mean(map(math.log, times))),
    )


def _count_wins(scores: Mapping[str, Mapping[str, list[Score]]]) -> Counter[str]:
    """Count for each variant the models on which no other has a lower mean energy."""
    excesses: dict[str, dict[str, float]] = defaultdict(dict)
    for variant, by_model in scores.items():
        for model, seed_scores in by_model.items():
            excesses[model][variant] = _compute_mean(score.excess for score in seed_scores)
    wins = Counter[str]()
    for model, by_variant in excesses.items():
        lowest = min(by_variant.values())
        for variant, excess in by_variant.items():
            tolerance = max(score.tolerance for score in scores[variant][model])
            wins[variant] += excess <= lowest + tolerance < math.inf
    return wins


def _compute_mean(values: Iterable[float]) -> float:
    """Return the mean of `values`; NaN if there are none."""
    return statistics.mean(list(values) or [math.nan])
