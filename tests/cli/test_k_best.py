"""`oriframe solve --k-best`."""

import json

import oriframe as of
from tests.support.cli import run_cli


def test_json_lists_the_results_and_the_claims():
    record = json.loads(run_cli("solve m.uai -p elimination --k-best 9 --json").out)
    assert [result["labels"] for result in record["results"]] == [[1, 0], [0, 1], [1, 1]]
    assert (record["proved_count"], record["is_complete"]) == (3, True)


def test_table_has_a_row_for_each_rank():
    lines = run_cli("solve m.uai -p elimination --k-best 2").out.splitlines()
    energy = of.read("m.uai").energy([0, 1])
    assert ["2", f"{energy:.12g}", "0", "1"] in [line.split() for line in lines]
    assert lines[-1] == "2 of 2 ranks are proved"


def test_output_file_is_refused():
    assert "neither --output" in run_cli("solve m.uai --k-best 2 -o r.json", 2).err
