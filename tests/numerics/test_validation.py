"""Input arrays are converted exactly or rejected, and never shared with the caller."""

import re

import numpy as np
import pytest
from numpy import inf, nan

import oriframe as of
from tests.support import naive

EDGE = [[0, 1]]


FORMS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "view": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "read-only": lambda a: np.broadcast_to(a, a.shape),
    **{t: lambda a, t=t: a.astype(t) for t in ["float16", "bool", "uint8", ">i4", "object"]},
}


@pytest.mark.parametrize("form", FORMS)
def test_array_representation_does_not_change_result(form):
    def build_model(unary, edges, table, weights):
        pairs = [of.Pairwise(edges, table, weights), of.Table(edges, table)]
        return of.Model([2, 2], [of.Unary(unary), *pairs])

    arrays = [np.array(a) for a in ([[1, 0], [0, 1]], [[0, 1], [1, 0]], [[1, 1], [0, 1]], [1, 0])]
    converted = [FORMS[form](a) for a in arrays]
    result = of.solve(build_model(*converted), "exhaustive")
    assert (result.labels.tolist(), result.energy) == (
        [1, 0],
        naive.compute_optimum(build_model(*arrays)),
    )
    assert all(map(np.array_equal, converted, arrays, strict=True))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n", [2, 2**14])
def test_model_is_unaffected_by_changes_to_input_arrays(n, dtype):
    unary, edges, labels = np.ones((n, 2), dtype), np.array(EDGE, np.uint32), np.zeros(n, int)
    view = unary.view()
    view.flags.writeable = False
    models = [of.Model([2] * n, [of.Unary(costs), of.Potts(edges)]) for costs in (unary, view)]
    unary[:], edges[:] = nan, 10**9
    assert [model.energy(labels) for model in models] == [n, n]


def test_large_arrays_are_never_rounded():
    unary = np.ones((2**14, 2))
    unary[12345, 0] = 1 + 2.0**-30
    assert of.Model.grid(unary).energy(np.zeros(2**14)) == 2**14 + 2.0**-30
    integers = np.full((2**14, 2), 2**31 - 1, np.int32)
    assert of.Model.grid(integers).energy(np.zeros(2**14)) == 2**14 * (2**31 - 1)


MASKED = np.ma.array([[0, 1], [2, 3]], mask=[[0, 0], [1, 0]])


@pytest.mark.parametrize(
    ("build", "location"),
    [
        (lambda: of.Unary(MASKED), "Unary costs[1, 0]"),
        (lambda: of.Unary(list(MASKED)), "Unary costs[1, 0]"),
        (lambda: of.Unary([[0, 1], [2, np.ma.masked]]), "Unary costs[1, 1]"),
        (lambda: of.Table(EDGE, [(MASKED[0], MASKED[1])]), "Table costs[0, 1, 0]"),
        (lambda: of.Potts(list(MASKED)), "Potts edges[1, 0]"),
        (lambda: of.sparse_edges(MASKED), "matrix[1, 0]"),
        (lambda: of.Model.grid(np.zeros((2, 3, 2)), None, [1, MASKED]), "weights[1][1, 0]"),
    ],
)
def test_masked_entry_is_rejected_with_its_index(build, location):
    with pytest.raises(of.ModelError, match=re.escape(f"{location} is masked")):
        build()


def test_masked_array_without_masked_entries_is_accepted():
    assert of.Unary([MASKED[0]]).costs.tolist() == [[0, 1]]


ODD = 2**53 + 1


@pytest.mark.parametrize(
    ("build", "location"),
    [
        (lambda: of.Unary([[2**53, ODD, inf]]), "Unary costs[0, 1]"),
        (lambda: of.Unary([[0.5, np.int64(ODD)]]), "Unary costs[0, 1]"),
        (lambda: of.Unary([np.array([0.5, 1]), np.array([ODD, 0])]), "Unary costs[1, 0]"),
        (lambda: of.Unary([[10**30 + 1, 0]]), "Unary costs[0, 0]"),
        (lambda: of.Unary([[-1, 2**63 + 1]]), "Unary costs[0, 1]"),
        (lambda: of.Unary(np.array([[0, ODD]], object)), "Unary costs[0, 1]"),
        (lambda: of.Unary(np.array([[0, -ODD]])), "Unary costs[0, 1]"),
        (lambda: of.Model.grid(np.zeros((2, 2, 2)), None, [0.5, ODD]), "weights[1]"),
    ],
)
def test_integer_that_float64_rounds_is_rejected_with_its_index(build, location):
    with pytest.raises(of.ModelError, match=re.escape(location) + r" is -?\d+, which float64"):
        build()


def test_large_integer_that_float64_holds_is_accepted():
    assert of.Unary([[2**53, 2**80, 1e30, inf]]).costs.tolist() == [[2**53, 2**80, 1e30, inf]]


@pytest.mark.parametrize("value", [None, {0: 1}, {0, 1}, abs])
def test_object_that_is_no_array_is_rejected_by_type(value):
    with pytest.raises(of.ModelError, match=f"Linear lower .* got {type(value).__name__}$"):
        of.Linear([0, 1], 1, lower=value)
