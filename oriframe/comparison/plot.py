"""The plots of a comparison: energies over time, and performance profiles."""

import math
import os
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..components import Extra
from ..io import escape_control_characters
from .rows import Row
from .scores import score_rows

PLOT = Extra("matplotlib", "plot")

#: The inches of one subplot, and about as many characters of a title as fit in its width.
_SUBPLOT_WIDTH, _SUBPLOT_HEIGHT, _TITLE_LENGTH = 5, 3.5, 40
#: The inches of one line of a legend.
_LEGEND_LINE_HEIGHT = 0.22
#: The gap axis is logarithmic over at most this many decades, and linear from 0 up to them.
_MAX_GAP_DECADES = 5
#: Matplotlib's colours repeat after this many.
_COLOUR_COUNT = 10
_MARKERS = "osDvP^X"
_LINE_STYLES = "-", "--", "-.", ":"


def plot_traces(rows: Sequence[Row]) -> Any:
    """Return a matplotlib figure of the rows' traces, with one subplot per model."""
    figure = _create_figure()
    titles = _shorten_paths(list(dict.fromkeys(row.model for row in rows)))
    variants = list(dict.fromkeys(row.variant for row in rows))
    column_count = math.ceil(math.sqrt(len(titles)))
    row_count = math.ceil(len(titles) / column_count)
    subplots, curves = {}, {}
    for index, (model, title) in enumerate(titles.items(), 1):
        subplots[model] = axes = figure.add_subplot(row_count, column_count, index)
        axes.set_title(_wrap_text(title, _TITLE_LENGTH), parse_math=False)
        axes.set(xlabel="seconds", ylabel="energy; bound (dashed)")
        axes.locator_params(axis="x", nbins=5)
    for row in rows:
        if row.trace:
            seconds, energies, bounds = zip(*row.trace, strict=True)
            index, axes = variants.index(row.variant), subplots[row.model]
            marker = _MARKERS[index // _COLOUR_COUNT % len(_MARKERS)]
            style = {"color": f"C{index}", "marker": marker, "where": "post", "markevery": [-1]}
            (curves[row.variant],) = axes.step(seconds, energies, **style)
            axes.step(seconds, bounds, linestyle="--", fillstyle="none", **style)
    _add_legend(figure, curves, row_count, column_count)
    return figure


def plot_profile(rows: Sequence[Row]) -> Any:
    """Return a matplotlib figure of each variant's distribution of time ratios and of gaps."""
    figure = _create_figure()
    scores = score_rows(rows)
    shortest_times: dict[str, float] = {}
    for by_model in scores.values():
        for model, seed_scores in by_model.items():
            times = [score.seconds_to_best for score in seed_scores]
            shortest_times[model] = min(shortest_times.get(model, math.inf), *times)
    ratios, gaps = {}, {}
    for variant, by_model in scores.items():
        runs = [(model, score) for model, seed_scores in by_model.items() for score in seed_scores]
        ratios[variant] = np.array([s.seconds_to_best / shortest_times[m] for m, s in runs])
        gaps[variant] = np.array([100 * s.gap if s.excess < math.inf else np.inf for _, s in runs])

    time_axes, gap_axes = figure.subplots(1, 2, sharey=True)
    largest_ratio = _collect_positive_values(ratios).max(initial=2)
    time_axes.set_xscale("log", base=2)
    curves = _plot_distributions(time_axes, ratios, 1, 1.3 * largest_ratio)
    time_axes.set(title="Time to reach the best energy", xlabel="multiple of the shortest time")
    time_axes.set(ylabel="share of the runs", ylim=(-0.03, 1.03))
    time_axes.xaxis.set_major_formatter("{x:g}")
    time_axes.yaxis.set_major_formatter("{x:.0%}")

    positive_gaps = _collect_positive_values(gaps)
    if not len(positive_gaps):
        positive_gaps = np.ones(1)
    exponents = np.floor(np.log10(positive_gaps))
    first_exponent = max(exponents.min(), exponents.max() + 1 - _MAX_GAP_DECADES)
    gap_axes.set_xscale("symlog", linthresh=10**first_exponent)
    _plot_distributions(gap_axes, gaps, 0, 1.3 * positive_gaps.max())
    gap_axes.set(title="Final energy", xlabel="gap to the best energy")
    gap_axes.xaxis.set_major_formatter("{x:g}%")
    model_count = len(shortest_times)
    figure.suptitle(f"Performance profiles on {model_count} model{'s' * (model_count != 1)}")
    _add_legend(figure, curves, 1, 2)
    return figure


def _create_figure() -> Any:
    PLOT.require("a plot")
    from matplotlib.figure import Figure

    return Figure(layout="constrained")


def _collect_positive_values(samples: Mapping[str, Any]) -> Any:
    """Return the finite positive values of all `samples`."""
    values = np.concatenate(list(samples.values()))
    return values[(values > 0) & (values < np.inf)]


def _plot_distributions(
    axes: Any, samples: Mapping[str, Any], start: float, end: float
) -> dict[str, Any]:
    """Plot the cumulative distribution of each sample from `start` to `end`; return the curves."""
    curves = {}
    for index, (name, values) in enumerate(samples.items()):
        steps = np.unique([start, *values[values < end], end])
        shares = np.sort(values).searchsorted(steps, "right") / max(len(values), 1)
        # Curves often coincide, and differing dashes keep each visible.
        dashes = _LINE_STYLES[(index + index // _COLOUR_COUNT) % len(_LINE_STYLES)]
        (curves[name],) = axes.step(steps, shares, dashes, color=f"C{index}", where="post")
    axes.set_xlim(start, end)
    axes.grid(alpha=0.3)
    return curves


def _add_legend(figure: Any, curves: Mapping[str, Any], row_count: int, column_count: int) -> None:
    """Add a legend below a grid of subplots, and size `figure` so that both fit."""
    width = _TITLE_LENGTH * column_count
    labels = [_wrap_text(name, width) for name in curves]
    handle_length = 6
    legend_column_count = max(width // (max(map(len, labels), default=0) + handle_length), 1)
    line_count = math.ceil(sum(label.count("\n") + 1 for label in labels) / legend_column_count)
    height = _SUBPLOT_HEIGHT * row_count + _LEGEND_LINE_HEIGHT * (line_count + 2)
    figure.set_size_inches(_SUBPLOT_WIDTH * column_count, height)
    if curves:
        options = {"loc": "outside lower center", "ncols": legend_column_count, "frameon": False}
        for text in figure.legend(curves.values(), labels, **options).get_texts():
            text.set_parse_math(False)


def _shorten_paths(names: Sequence[str]) -> dict[str, str]:
    """Map each name to itself without the directories that all the names share."""
    prefix = os.path.commonprefix(names)  # noqa: RUF071  # a name need not be a path
    start = max(prefix.rfind("/"), prefix.rfind(os.sep)) + 1
    return {name: name[start:] or name for name in names}


def _wrap_text(text: str, width: int) -> str:
    return textwrap.fill(escape_control_characters(text), width)
