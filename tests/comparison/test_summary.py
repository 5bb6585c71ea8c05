"""The summary across models, and the performance profiles."""

import json
import math

import numpy as np
import pytest

import oriframe as of
from oriframe.comparison import Row


def make_table(energies, seconds=(1.0, 1.0), tolerance=0.0):
    """Return runs of "a" and "b" from `energies[model][pipeline]`: seeds' energies or statuses."""
    rows = []
    for model, by_pipeline in enumerate(energies):
        for name, values, time in zip("ab", by_pipeline, seconds, strict=True):
            for seed, value in enumerate(values if isinstance(values, list) else [values]):
                status, energy = (
                    (value, math.inf) if isinstance(value, str) else ("feasible", value)
                )
                result = {"energy": energy, "seconds": time, "tolerance": tolerance}
                result = {} if status == "error" else result
                rows.append(Row(str(model), name, status, seed=seed, **result))
    return of.Comparison(tuple(rows))


@pytest.mark.parametrize(
    ("energies", "wins", "gaps"),
    [
        ([8, 10], [1, 0], [0, 0.2]),
        ([-8, -10], [0, 1], [0.2, 0]),
        ([0, 0], [1, 1], [0, 0]),
        ([0, 3], [1, 0], [0, 1]),
        ([-1, 3], [1, 0], [0, 1]),
        ([10**15, 10**15 + 1], [1, 0], [0, 1 / (10**15 + 1)]),
        ([5, "error"], [1, 0], [0, 1]),
        (["unknown", 5], [0, 1], [1, 0]),
        (["infeasible", "unknown"], [1, 0], [0, 1]),
        (["infeasible", "infeasible"], [1, 1], [0, 0]),
        (["infeasible", 5], [0, 1], [1, 0]),
        (["error", "unknown"], [0, 0], [math.nan, math.nan]),
        ([[4, 10], [5, 5]], [0, 1], [0.3, 0.2]),
        ([[4, "error"], [5, 5]], [0, 1], [0.5, 0.2]),
    ],
)
def test_wins_and_gaps_on_one_model(energies, wins, gaps):
    rows = make_table([energies]).summarize().rows
    assert [row.wins for row in rows] == wins
    np.testing.assert_array_equal([row.mean_gap for row in rows], gaps)


def test_energies_within_tolerance_are_tied():
    rows = make_table([[0.1 + 0.2 - 0.3, 0]], tolerance=1e-12).summarize().rows
    assert [(row.wins, row.mean_gap) for row in rows] == [(1, 0), (1, 0)]


def test_summary_omits_models_without_an_answer_from_the_means():
    summary = make_table([[1, 2], [4, "error"], ["error", "error"]], (2, 0)).summarize()
    first, second = json.loads(summary.to_json())["rows"]
    assert (first["runs"], first["failures"], first["wins"], first["mean_excess"]) == (3, 1, 2, 0)
    assert (second["failures"], second["mean_gap"], second["mean_excess"]) == (2, 0.75, None)
    assert [first["geomean_seconds"], second["geomean_seconds"]] == pytest.approx([2, 1e-6])


def test_time_is_a_geometric_mean():
    rows = (Row(str(time), "a", "optimal", 0, seconds=time) for time in (1, 100))
    assert of.Comparison(tuple(rows)).summarize().rows[0].geomean_seconds == pytest.approx(10)


def test_profiles_count_the_runs_within_a_time_ratio_and_a_gap():
    pytest.importorskip("matplotlib")
    table = make_table([[1, 1], [10, 5], [1, "error"], [1, 1]], seconds=(1, 4))
    time_axes, gap_axes = table.plot_profile().axes

    def get_steps(axes):
        return [line.get_xydata()[:-1].tolist() for line in axes.lines]

    assert get_steps(time_axes) == [[[1, 0.75]], [[1, 0.25], [4, 0.75]]]
    assert get_steps(gap_axes) == [[[0, 0.75], [50, 1]], [[0, 0.75]]]


def test_plots_show_names_as_text_without_their_common_directory():
    pytest.importorskip("matplotlib")
    names = "data/set/$^$.uai", "data/set/b.uai"
    trace = [[1, 0, 0]]
    table = of.Comparison(
        tuple(Row(n, "_$^$", "optimal", 0, seconds=1, trace=trace) for n in names)
    )
    traces, profile = table.plot(), table.plot_profile()
    assert [axes.get_title() for axes in traces.axes] == ["$^$.uai", "b.uai"]
    for figure in traces, profile:
        assert [(t.get_text(), t.get_parse_math()) for t in figure.legends[0].texts] == [
            ("_$^$", False)
        ]
