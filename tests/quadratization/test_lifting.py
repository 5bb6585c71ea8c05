import json

import pytest

import oriframe as of
from tests.support import naive


def test_saved_lifter_restores_variables_proved_by_preprocessor(tmp_path):
    frustrated = of.Potts([[0, 1], [1, 2], [0, 2]], -5)
    model = of.Model([2] * 4, [frustrated, of.Monomials([[0, 1, 3]], 1), of.Unary([[9, 0]], [3])])
    reduced = of.quadratize(model, preprocess=["persist"])
    assert reduced.report()["fixed"] == 1
    reduced.lifter.save(path := tmp_path / "lifter.json")
    labels = of.Lifter.load(path).lift(of.solve(reduced.model, "exhaustive").labels)
    assert model.energy(labels) == naive.compute_optimum(model)


def test_only_allowed_labels_of_a_sparse_model_are_encoded(tmp_path):
    unary = of.SparseUnary([0, 0, 1, 1, 1, 2], [7, 900, 7, 42, 900, 42], costs=[1, 0, 0, 3, 2, 0])
    model = of.Model([1000] * 3, [unary, of.Potts([[0, 1], [1, 2]], weights=2)])
    reduced = of.quadratize(model)
    assert reduced.model.n_variables == 3
    reduced.lifter.save(path := tmp_path / "lifter.json")
    answers = [[first, *second] for first in (0, 1) for second in ([0, 0], [1, 0], [1, 1])]
    labels = of.Lifter.load(path).lift(answers)
    assert labels.tolist() == [[a, b, 42] for a in (7, 900) for b in (7, 42, 900)]
    assert list(map(reduced.model.energy, answers)) == list(map(model.energy, labels))


@pytest.mark.parametrize(
    ("answer", "message"),
    [([0, 1], r"shape \(4,\)"), ([0, 1, 2, 0], "is 2"), ([-1, 0, 1, 1], "is 0")],
)
def test_malformed_answer_is_rejected(answer, message):
    with pytest.raises(of.ModelError, match=message):
        of.quadratize(of.Model([2] * 3, [of.Monomials([[0, 1, 2]], 1)])).lift(answer)


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"version": 3},
        {"version": 3, "labels": [0, 1]},
        {"format": "x"},
        {"widths": [9]},
        {"base": [-1]},
        {"shape": "a"},
        {"spins": 0},
    ],
    ids=str,
)
def test_corrupt_lifter_file_is_rejected(tmp_path, change):
    of.quadratize(of.Model([3])).lifter.save(path := tmp_path / "lifter.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(of.OriframeError, match=r"lifter\.json"):
        of.Lifter.load(path)
