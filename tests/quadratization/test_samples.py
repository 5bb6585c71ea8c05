"""The names of a quadratized model, and the lifting of answers that are keyed by them."""

import datetime
import json

import numpy as np
import pytest

import oriframe as of


def quadratize_named(names=("colour", ("x", 1), "aux3", "fixed")):
    factors = [of.Table([[0, 1, 2]], np.arange(12).reshape(3, 2, 2) // 11)]
    states = [["red", "green", "blue"], [-1, 1], ["no", "yes"], ["only"]]
    return of.quadratize(of.Model([3, 2, 2, 1], factors, names=names, states=states), "ish")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a", "b", "c", "d"], ("bit0", "bit1", "b", "c", "aux4")),
        (["a", "aux4", "_bit0", "d"], ("__bit0", "__bit1", "aux4", "_bit0", "__aux4")),
        ([3, 1, np.int64(0), 8], (9, 10, 1, 0, 11)),
    ],
)
def test_binary_variables_keep_their_names_and_others_are_new(names, expected):
    assert quadratize_named(names).model.names == expected


def test_answer_by_name_is_lifted_by_name(tmp_path):
    reduced = quadratize_named()
    reduced.lifter.save(tmp_path / "lifter.json")
    sample = {"aux4": 0, "aux3": 0, ("x", 1): 1, "bit1": 0, "bit0": 1}
    expected = {"colour": "green", ("x", 1): 1, "aux3": "no", "fixed": "only"}
    for lifter in reduced, of.Lifter.load(tmp_path / "lifter.json"):
        assert lifter.lift(sample) == lifter.lift([1, 0, 1, 0, 0], by_name=True) == expected
        assert lifter.lift([sample, sample]) == [expected] * 2
        assert lifter.lift(sample, by_name=False).tolist() == [1, 1, 0, 0]


def test_pandas_columns_are_matched_by_name():
    table = pytest.importorskip("pandas").DataFrame({"b": [1], "a": [0]})
    reduced = of.quadratize(of.Model([2, 2], names="ab"))
    assert reduced.lift(table) == [reduced.lift(table.iloc[0])] == [{"a": 0, "b": 1}]


def test_sample_of_an_unnamed_model_is_keyed_by_index():
    reduced = of.quadratize(of.Model([2, 2], [of.Clauses([0, 1], 1)], shape=(1, 2)))
    assert reduced.lift({1: 1, 0: -1}).tolist() == [[0, 1]]
    assert reduced.is_feasible([{1: 1, 0: 0}, {0: 1, 1: 1}]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"a": 0}, "no value for 'b'"),
        ({"a": 0, "b": 0, "c": 0}, "a value for 'c', which is not a variable"),
        ([{"a": 0, "b": 0}, [0, 0]], "mixes mappings"),
    ],
)
def test_sample_must_have_exactly_the_variables(answer, message):
    with pytest.raises(of.ModelError, match=message):
        of.quadratize(of.Model([2, 2], names="ab")).lift(answer)


@pytest.mark.parametrize("change", [{"names": ["a"]}, {"names": 5}, {"states": [["red"]] * 4}])
def test_lifter_file_with_inconsistent_names_is_rejected(change, tmp_path):
    record = json.loads(quadratize_named().lifter.serialize())
    (path := tmp_path / "lifter.json").write_text(json.dumps(record | change))
    with pytest.raises(of.FormatError, match="`states`"):
        of.Lifter.load(path)


@pytest.mark.parametrize(
    "name", [("x", (1, 2.5)), frozenset("xyz"), (0, datetime.date(2000, 1, 1)), b"x", 1j]
)
def test_saved_lifter_matches_any_hashable_name(name, tmp_path):
    reduced = quadratize_named([1, name, 0, "fixed"])
    reduced.lifter.save(tmp_path / "lifter.json")
    loaded = of.Lifter.load(tmp_path / "lifter.json")
    sample = {key: int(key == name) for key in reversed(reduced.model.names)}
    assert loaded.lift(sample, by_name=False).tolist() == [0, 1, 0, 0]
    assert list(loaded.lift(sample).values()) == ["red", 1, "no", "only"]


def test_lifter_is_saved_if_names_have_equal_text(tmp_path):
    quadratize_named([1j, "1j", "c", "d"]).lifter.save(tmp_path / "lifter.json")
    assert of.Lifter.load(tmp_path / "lifter.json").lift([1, 1, 0, 1, 0]).tolist() == [2, 0, 1, 0]
