"""Sweeps and overrides in `compare`."""

import csv

import attrs
import numpy as np
import pytest

import oriframe as of
from tests.comparison.conftest import MODEL


@attrs.frozen
class Constant(of.Solver):
    label: int = 0
    status: str = ""
    then: of.Solver | None = None

    def minimise(self, problem, run):
        return of.Solution(np.array([self.label]))


PIPELINES = {"mine": Constant, "baseline": "exhaustive"}


def test_each_option_has_a_column_and_a_pipeline_without_it_runs_once():
    options = {"overrides": {"status": "=1+1"}, "sweep": {"label": np.arange(1, 3)}}
    table = of.compare([MODEL], PIPELINES, seed=[0, 1], **options)
    header, *rows = csv.reader(table.to_csv().splitlines())
    assert header[1:7] == ["pipeline", "option.status", "label", "seed", "status", "energy"]
    assert [row[1:5] + row[6:7] for row in rows[::2]] == [
        ["mine", "'=1+1", "1", "0", "1.0"],
        ["mine", "'=1+1", "2", "0", "2.0"],
        ["baseline", "", "", "0", "0.0"],
    ]
    assert [(row.runs, row.wins) for row in table.summarize().rows] == [(2, 0), (2, 0), (2, 1)]


def test_inner_option_is_swept_only_for_the_components_that_have_it():
    sweep = {"then.label": [1, 2], "then": [None, Constant]}
    rows = of.compare([MODEL], {"a": Constant}, sweep=sweep).rows
    assert [row.variant for row in rows] == [
        "a (then=none)",
        "a (then.label=1, then=Constant)",
        "a (then.label=2, then=Constant)",
    ]


def test_journal_reuses_a_row_under_the_names_of_the_later_sweep():
    of.compare([MODEL], [Constant], sweep={"label": [1]}, journal="journal")
    sweep = {"solver.label": {"low": 1, "high": 2}}
    rows = of.compare([MODEL], [Constant], sweep=sweep, journal="journal").rows
    assert [(row.options, row.energy, row.reused) for row in rows] == [
        ({"solver.label": "low"}, 1, True),
        ({"solver.label": "high"}, 2, False),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweep": {"lable": [1]}}, "cannot set lable in any pipeline.* Did you mean 'label'"),
        ({"sweep": {"label": [1, "x"]}}, r"mine \(label=x\): solver.label: expected an integer"),
        ({"sweep": {"label": []}}, "no value of label"),
        ({"sweep": {"label": [1]}, "overrides": {"label": 2}}, "both overridden and swept"),
    ],
)
def test_invalid_sweep_is_rejected_before_any_solve(options, message):
    with pytest.raises(of.ConfigError, match=message):
        of.compare([MODEL], PIPELINES, on_row=pytest.fail, **options)
