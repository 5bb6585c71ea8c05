"""`observe` and `observe_rows` with booleans, sets of labels, and pandas rows with gaps."""

import json

import numpy as np
import pytest

import oriframe as of


def get_observed_label(states, value):
    model = of.Model([2], names=["smoker"], states=states and [states])
    return int(of.observe(model, {"smoker": value}).canonical.unary.argmin())


@pytest.mark.parametrize("convert", [bool, np.bool_])
@pytest.mark.parametrize(
    ("states", "true_label"),
    [
        (["True", "False"], 0),
        (["false", "TRUE"], 1),
        ([True, False], 0),
        (["1", "0"], 0),
        (None, 1),
    ],
)
def test_boolean_evidence_selects_state_by_name(states, true_label, convert):
    assert get_observed_label(states, convert(True)) == true_label
    assert get_observed_label(states, convert(False)) == 1 - true_label


@pytest.mark.parametrize("value", [True, np.False_])
def test_boolean_evidence_without_matching_state_is_rejected(value):
    with pytest.raises(of.ModelError, match=r"'smoker'.*'yes'"):
        get_observed_label(["yes", "no"], value)
    with pytest.raises(of.ModelError, match="0 to 2"):
        of.observe(of.Model([3]), {0: value})
    with pytest.raises(of.ModelError, match="variable"):
        of.observe(of.Model([2, 2]), {value: 0})


def test_boolean_evidence_in_json_selects_state_by_name(tmp_path):
    of.write(of.Model([2], names=["rain"], states=[["True", "False"]]), tmp_path / "model.npz")
    (tmp_path / "evidence.json").write_text(json.dumps({"rain": True}))
    model = of.read(tmp_path / "model.npz", tmp_path / "evidence.json")
    assert of.solve(model, "exhaustive").by_name() == {"rain": "True"}


def test_pandas_row_is_evidence():
    pandas = pytest.importorskip("pandas")
    model = of.Model([2, 3], names="ab", states=[["True", "False"], "xyz"])
    row = pandas.DataFrame({"a": [True], "b": ["z"]}).iloc[0]
    assert of.solve(of.observe(model, row), "exhaustive").by_name() == {"a": "True", "b": "z"}


def get_allowed_labels(costs):
    return [np.flatnonzero(row == 0).tolist() for row in costs]


def test_evidence_allows_sets_of_labels():
    states = [["x", "y", "z"], [(0, 1), None, "x|y"], [0, 1, 2]]
    model = of.Model([3, 3, 3], names="abc", states=states)
    for evidence, expected in [
        ({"a": {"x", "z"}, "b": (0, 1), "c": (0, 1)}, [[0, 2], [0], [0, 1]]),
        ({"a": "x | y", "b": "x|y", "c": np.array([2])}, [[0, 1], [2], [2]]),
        ({"a": None, "b": None, "c": np.nan}, [[0, 1, 2], [1], [0, 1, 2]]),
        ({"a": range(2), 0: ["y", "z"]}, [[1], [0, 1, 2], [0, 1, 2]]),
    ]:
        assert get_allowed_labels(of.observe(model, evidence).canonical.unary) == expected
        assert get_allowed_labels(of.observe_rows(model, [evidence])[0]) == expected
    with pytest.raises(of.ModelError, match="allows no label of variable 'a'"):
        of.observe(model, {"a": []})
    with pytest.raises(of.ModelError, match=r"row 1, column 'a': .* label 'w'"):
        of.observe_rows(model, [{}, {"a": ["x", "w"]}])


def test_data_frame_with_gaps_is_evidence():
    pandas = pytest.importorskip("pandas")
    model = of.Model([2, 2, 2], names="abc", states=[["True", "False"], "xy", [1, 2]])
    columns = {"a": pandas.array([True, None], "boolean"), "b": [None, "y"], "c": [2, np.nan]}
    frame = pandas.DataFrame(columns, index=["first", "second"])
    expected = [[[0], [0, 1], [1]], [[0, 1], [1], [0, 1]]]
    assert list(map(get_allowed_labels, of.observe_rows(model, frame))) == expected
    observed = [of.observe(model, row) for _, row in frame.iterrows()]
    assert [get_allowed_labels(m.canonical.unary) for m in observed] == expected
    assert of.observe_rows(model, frame[:0]).shape == (0, 3, 2)
    with pytest.raises(of.ModelError, match="row 'second', column 'b'"):
        of.observe_rows(model, frame.replace("y", "q"))
    for call in of.observe, of.solve_batch:
        with pytest.raises(of.ModelError, match="observe_rows"):
            call(model, frame)


def test_rows_of_a_large_sparse_model_are_batches_of_factors():
    unary = of.SparseUnary([0, 0, 1, 1], [7, 90_000, 7, 90_000], [0, 1, 0, 2])
    model = of.Model([100_000] * 2, [unary, of.Potts([(0, 1)], 5)])
    items = of.observe_rows(model, [{0: 90_000}, {0: None}, {1: [7, 8]}, {1: 8}])
    assert [len(item) for item in items] == [1, 0, 1, 1]
    assert [result.energy for result in of.solve_batch(model, items)] == [3, 0, 0, np.inf]
    with pytest.raises(of.ModelError, match="row 0, column 1: the evidence has label -1"):
        of.observe_rows(model, [{1: -1}])
