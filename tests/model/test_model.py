"""`Model`: validation, energies and pickling."""

import math
import pickle

import numpy as np
import pytest
from numpy import inf

import oriframe as of
from tests.support import naive

EDGE = [[0, 1]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: of.Model(3), "one count per variable"),
        (lambda: of.Model([2, 0]), "n_labels[1] is 0"),
        (lambda: of.Model([2**40]), "label count = 1099511627776 exceeds the limit"),
        (
            lambda: of.Model(np.broadcast_to(2, 10**11)),
            "entries in n_labels = 100000000000 exceeds",
        ),
        (lambda: of.Model([2, 2], names="aa"), "2 different names"),
        (lambda: of.Model([2], states=[["on"]]), "one name for each label"),
        (lambda: of.Model([2, 2], shape=(3,)), "does not hold 2 variables"),
        (lambda: of.Model([2, 2]).energy([0]), "shape (2,), not (1,)"),
        (lambda: of.Model([2, 2]).energy([0, 2]), "labels[1] is 2"),
        (lambda: of.Model.grid(np.zeros(3)), "shape (..., labels)"),
        (lambda: of.Model.grid(np.zeros((3, 4, 2)), None, np.ones((3, 4))), "[(2, 4), (3, 3)]"),
        (
            lambda: of.Model.grid(np.zeros((3, 4, 2)), None, [np.ones((3, 3)), 1]),
            "(2, 4), not (3, 3)",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_model_or_labelling_is_rejected(build, message):
    with pytest.raises(of.OriframeError) as error:
        build()
    assert message in str(error.value)


def test_energy_matches_naive_sum(model):
    for labels in naive.iter_labellings(model):
        assert model.energy(labels) == naive.compute_energy(model, labels)
    assert pickle.loads(pickle.dumps(model)).energy(labels) == naive.compute_energy(model, labels)


@pytest.mark.parametrize("count", [7, 5000])
@pytest.mark.parametrize("cancels", [False, True])
def test_energy_is_correctly_rounded(count, cancels):
    rng = np.random.default_rng(count)
    costs = rng.random(count) * 10.0 ** rng.integers(-40, 40, count)
    costs = np.concatenate([costs, [0.1], -costs[::-1] if cancels else costs])
    edges = np.tile(EDGE, (len(costs), 1))
    for batch in [
        of.Unary(np.column_stack([costs, costs]), edges[:, 0]),
        of.Potts(edges, costs),
        of.Pairwise(edges, np.ones((2, 2)), costs),
        of.Monomials(edges[:, 1:], costs),
    ]:
        assert of.Model([2, 2], [batch]).energy([0, 1]) == math.fsum(costs)


def test_exhaustive_search_matches_naive_optimum(model):
    result = of.solve(model, "exhaustive")
    assert result.energy == result.lower_bound == naive.compute_optimum(model)
    assert result.status == ("infeasible" if result.energy == np.inf else "optimal")


def test_pickling_preserves_model_and_result():
    factors = [of.Unary([[0, 1, inf], [2, 1, 0]]), of.Potts(EDGE, 0.5)]
    model = of.Model([2, 3], factors, shape=(1, 2), names="ab", states=["no", "xyz"])
    model = pickle.loads(pickle.dumps(model))
    result = pickle.loads(pickle.dumps(of.solve(model, "exhaustive")))
    assert repr(model).startswith("<Model: 2 variables in a 1x2 grid, 2 to 3 labels, 3 factors")
    assert repr(result).startswith("<Result: optimal, energy 0.5, bound 0.5, 2 of 2 variables")
    assert result.by_name() == {"a": "n", "b": "z"}
    assert result.labels.shape == result.persistent.shape == (1, 2)
