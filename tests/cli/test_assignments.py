"""`--set` and `--sweep`."""

import csv
import tomllib

import pytest

from oriframe.cli.assignments import parse_overrides
from tests.support.cli import run_cli


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5", 5),
        ("-.5", -0.5),
        ("True", True),
        ("ish", "ish"),
        ('"5"', "5"),
        ("'a,b=c'", "a,b=c"),
        (r"C:\my données\#1.txt", r"C:\my données\#1.txt"),
        ("kz, ish", ["kz", "ish"]),
        ("[kz]", ["kz"]),
        ("[]", []),
        ('{use = ori, candidates=["kz", ish]}', {"use": "ori", "candidates": ["kz", "ish"]}),
    ],
)
def test_value_is_toml_with_optional_quotes(text, expected):
    assert repr(parse_overrides([f"a.b={text}"])) == repr({"a.b": expected})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--set cycles", "expected PATH=VALUE"),
        ("--set cycles=[1", "--set cycles=[1: expected"),
        ("--set cycles=1 --set cycles=2", "cycles twice"),
        ("--set cycle=1", "Did you mean 'cycles'?"),
    ],
)
def test_invalid_assignment_is_named(arguments, message):
    assert message in run_cli(f"solve m.uai -p ori6 {arguments}", exit_code=2).err


def test_show_config_shows_the_overridden_preset():
    out = run_cli("solve m.uai -p ori6 --set move.reduction.objective=count --show-config").out
    reduction = tomllib.loads(out)["solver"]["move"]["reduction"]
    assert (reduction["objective"], len(reduction["candidates"])) == ("count", 6)


def test_sweep_prints_its_runs_and_their_summary():
    line = "compare m.uai -p exhaustive --sweep preprocess=[],dee --seeds 2"
    out, err = run_cli(line)
    assert "[4/4] m.uai, exhaustive (preprocess=dee), seed 1: optimal" in err
    assert [len(table.splitlines()) for table in out.split("\n\n")] == [5, 3]
    rows = csv.DictReader(run_cli(f"{line} --summary --csv").out.splitlines())
    assert [(row["preprocess"], row["wins"]) for row in rows] == [("[]", "1"), ("dee", "1")]
