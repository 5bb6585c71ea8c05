"""`Comparison`: the rows of a comparison, with their summary and plots."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs

from .plot import plot_profile, plot_traces
from .records import RecordTable
from .rows import Row
from .summary import Summary, summarize_rows

_COLUMNS = (
    *("model", "pipeline", "seed", "status", "energy", "lower_bound", "gap", "seconds", "proved"),
    *("error", "reused"),
)


@attrs.frozen(repr=False)
class Comparison(RecordTable):
    """The result of `compare`. Printing it gives a text table.

    Attributes
    ----------
    rows : tuple of Row
        Ordered by model, pipeline, swept values and seed, each in the order given.
    """

    rows: tuple[Row, ...]
    _number_formats: ClassVar[Mapping[str, str]] = {
        "seed": "d",
        "energy": ".10g",
        "lower_bound": ".10g",
        "gap": ".4g",
        "seconds": ".3f",
        "proved": ".0%",
    }

    def summarize(self) -> Summary:
        """Summarize each pipeline, with each combination of swept values, across the models.

        Returns
        -------
        Summary
            A table with `rows`, `to_csv` and `to_json`: wins, mean gap, geometric mean time.
        """
        return summarize_rows(self.rows)

    def plot(self) -> Any:
        """Plot energies (solid) and lower bounds (dashed) over time. Needs the extra `plot`.

        Returns
        -------
        matplotlib.figure.Figure
            One subplot per model, one colour per variant and one curve per seed.
        """
        return plot_traces(self.rows)

    def plot_profile(self) -> Any:
        """Plot performance profiles (Dolan and Moré 2002). Needs the extra `plot`.

        Returns
        -------
        matplotlib.figure.Figure
            For each variant, the share of its runs that reach the best energy within a factor of
            the shortest time, and the share that end within a gap of the best energy.
        """
        return plot_profile(self.rows)

    def _select_columns(self, is_text: bool) -> list[str]:
        is_shown = {"seed": len({row.seed for row in self.rows}) > 1}
        if is_text:
            is_shown |= {c: any(getattr(row, c) for row in self.rows) for c in ("error", "reused")}
        return [column for column in _COLUMNS if is_shown.get(column, True)]
