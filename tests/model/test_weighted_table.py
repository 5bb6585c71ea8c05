import pickle

import numpy as np
import pytest

import oriframe as of
from tests.support.naive import iter_labellings, list_energies


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("order", range(5))
def test_weights_multiply_costs(order, is_shared, seed):
    rng = np.random.default_rng(seed)
    scopes = rng.integers(4, size=(6, order))
    values, weights = [([-1, 0, 3], [-2, 0, 0.5]), ([0, 1, np.inf], [0, 2]), ([0, 1], [1, np.inf])][
        seed
    ]
    costs = rng.choice(values, (6,) * (not is_shared) + (2,) * order)
    weights, tables = rng.choice(weights, 6), np.broadcast_to(costs, (6,) + (2,) * order)
    model = pickle.loads(pickle.dumps(of.Model([2] * 4, [of.Table(scopes, costs, weights)])))
    expected = []
    for labels in iter_labellings(model):
        entries = [table[*labels[scope]] for table, scope in zip(tables, scopes, strict=True)]
        expected.append(sum(w * e for w, e in zip(weights, entries, strict=True) if w and e))
    assert list_energies(model) == expected
    assert list_energies(of.Model.from_canonical(model.n_labels, model.canonical)) == expected
    assert of.solve(model).energy == min(expected)


def test_scalar_weight_keeps_table_shared():
    batch = of.Table([[0, 1], [1, 2]], [[0, 1], [2, np.inf]], 2)
    assert batch.shared and batch.costs.tolist() == [[0, 2], [4, np.inf]]


def test_solver_that_accepts_only_table_receives_products():
    class Recorder(of.Solver):
        def minimise(self, problem, run):
            received.extend(problem.model.canonical.interactions)
            return of.Solution(problem.start)

    received, table = [], np.arange(8.0).reshape(2, 2, 2)
    model = of.Model([2] * 4, [of.Table([[0, 1, 2], [1, 2, 3]], table, weights=[2, 3])])
    assert model.canonical.interactions[0].table.shape == table.shape
    of.solve(model, Recorder())
    np.testing.assert_array_equal(received[0].costs, [2 * table, 3 * table])


@pytest.mark.parametrize(
    ("costs", "weights", "message"),
    [
        ([0, 1], [1, 2], r"weights must be a scalar or have shape \(1,\)"),
        ([0, 1], [np.nan], r"weights\[0\] is nan"),
        ([[0, 1]], np.nan, r"weights\[0\] is nan"),
        ([[0, np.nan]], 2, r"costs\[0, 1\] is nan"),
        ([0, np.inf], [-1], "is -inf"),
        ([[0, np.inf]], -1, "is -inf"),
        ([0, 1e200], [1e200], "magnitude at most"),
        ([[0, 1e200]], 1e200, "exceed"),
        ([0, 1, 2], [2], r"its table has shape \(3,\)"),
    ],
)
def test_invalid_argument_is_named(costs, weights, message):
    with pytest.raises(of.ModelError, match=message):
        of.Model([2], [of.Table([[0]], costs, weights)])


def test_table_with_weights_is_a_table():
    table = np.arange(8.0).reshape(2, 2, 2)
    batch = of.Table([[0, 1, 2], [1, 2, 3]], table, weights=[2, 3])
    assert type(batch) is of.Table and batch.shape == table.shape and not batch.shared
    assert batch.select([1]).at([0, 1, 1, 1]).tolist() == [21]
    np.testing.assert_array_equal(batch.costs, [2 * table, 3 * table])
