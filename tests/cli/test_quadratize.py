"""`oriframe quadratize` and `oriframe lift`."""

import json
from pathlib import Path

import pytest

import oriframe as of
from tests.support.cli import run_cli
from tests.support.files import NOT_EQUAL, simulate_full_disk


@pytest.mark.parametrize("successful_writes", [0, 1, 2])
def test_quadratize_replaces_all_files_or_none(monkeypatch, successful_writes):
    command = "quadratize model.npz -o pairwise.npz --coefficients qubo.json"
    of.write(NOT_EQUAL, "model.npz")
    run_cli(command)
    of.write(of.Model([3], [of.Unary([[1, 0, 2]])]), "model.npz")
    expected = {path: path.read_bytes() for path in Path().iterdir()}
    simulate_full_disk(monkeypatch, successful_writes)
    assert not run_cli(command, exit_code=2).out
    assert {path: path.read_bytes() for path in Path().iterdir()} == expected


def test_lift_rejects_infeasible_answer():
    of.write(NOT_EQUAL, "model.npz")
    run_cli("quadratize model.npz --lifter lifter.json")
    Path("feasible.sol").write_text("0 1")
    Path("forbidden.sol").write_text("1 1")
    assert run_cli("lift lifter.json feasible.sol").out == "0 1\n"
    out, err = run_cli("lift lifter.json forbidden.sol", exit_code=2)
    assert not out and "forbidden.sol: the answer is infeasible" in err


def test_lift_takes_a_sample_by_name_and_a_list_of_answers():
    of.write(of.Model([2, 3], names=["rain", "sky"], states=["ny", "abc"]), "model.npz")
    run_cli("quadratize model.npz --coefficients qubo.json --lifter lifter.json")
    assert json.loads(Path("qubo.json").read_text())["names"] == ["rain", "bit1", "bit2"]
    Path("sample.json").write_text('{"bit2": -1, "bit1": 1, "rain": 1}')
    record = json.loads(run_cli("lift lifter.json sample.json --json").out)
    assert record == {"labels": [1, 1], "by_name": {"rain": "y", "sky": "b"}}
    Path("answers.json").write_text("[[0, 1, 1], [1, 0, 0]]")
    assert run_cli("lift lifter.json answers.json").out == "0 2\n1 0\n"


def test_lift_takes_a_sample_with_a_variable_named_labels():
    of.quadratize(of.Model([2, 2], names=["x", "labels"])).lifter.save("lifter.json")
    Path("sample.json").write_text('{"labels": 1, "x": 0}')
    assert run_cli("lift lifter.json sample.json").out == "0 1\n"
