"""Masks and sparse label sets in batches, sessions, rankings and files."""

import numpy as np
import pytest

import oriframe as of

MASK = np.array([[True, True, False], [True, False, False]])
COSTS = np.where(MASK[..., None], np.arange(12).reshape(2, 3, 2) % 5, np.nan)
MASKED = of.Model.grid(COSTS, weights=2, mask=MASK)
#: The cells inside the mask, as a model of their own.
INSIDE = of.Model([2] * 3, [of.Unary(COSTS[MASK]), of.Potts([[0, 1], [0, 2]], 2)])
SPARSE = of.Model(
    [2**24] * 2, [of.SparseUnary([0, 0, 1], [7, 900, 900], [0, 3, 0]), of.Potts([[0, 1]], 2)]
)


def get_energies(results):
    return [result.energy for result in results]


@pytest.mark.parametrize("factors", [[], [of.LabelCost([9, 1])]])
def test_k_best_labellings_differ_inside_the_mask(factors, tmp_path):
    of.write(MASKED.with_added_factors(factors), tmp_path / "masked.npz")
    ranking = of.solve_k_best(of.read(tmp_path / "masked.npz"), 9)
    expected = of.solve_k_best(INSIDE.with_added_factors(factors), 9)
    assert get_energies(ranking) == get_energies(expected)
    assert (len(ranking), ranking.proved_count, ranking.is_complete) == (8, 8, True)


def test_batch_and_update_ignore_costs_outside_the_mask():
    (result,) = of.solve_batch(MASKED, [COSTS])
    assert result.energy == of.solve_batch(INSIDE, [COSTS[MASK]])[0].energy
    session = of.Pipeline.from_config("auto").session()
    energy = session.solve(MASKED).energy
    assert session.update_unary(np.arange(6), COSTS.reshape(6, 2)).energy == energy
    assert session.update_unary(of.Unary([[5, 5]], variables=[2])).energy == energy


def test_updated_model_keeps_its_mask_and_sense():
    session = of.Pipeline.from_config("auto").session()
    session.solve(of.Model(MASKED.n_labels, shape=MASK.shape, mask=MASK, negated=True))
    session.update_unary([0], [1, 0])
    assert session.model.negated and np.array_equal(session.model.mask, MASK)


def test_sparse_updates_replace_label_sets_and_accumulate():
    session = of.Pipeline.from_config("auto").session()
    assert session.solve(SPARSE).energy == 2
    assert session.update_unary(of.SparseUnary([1, 1], [7, 8], [1, 0])).labels.tolist() == [7, 7]
    assert session.update_unary(of.SparseUnary([0], [8], 0)).labels.tolist() == [8, 8]
    for arguments in [of.Potts([[0, 1]])], [[0]], [of.SparseUnary([2], [0], 0)]:
        with pytest.raises(of.ModelError):
            session.update_unary(*arguments)
    assert session.model.energy([8, 8]) == 0


@pytest.mark.parametrize("time_limit", [None, 0])
def test_batch_takes_sparse_items(time_limit):
    items = [of.SparseUnary([0], [label], 1) for label in (7, 900)]
    assert get_energies(of.solve_batch(SPARSE, items, time_limit=time_limit)) == [3, 4]
    with pytest.raises(of.ModelError, match=r"unaries\[2\]"):
        of.solve_batch(SPARSE, [*items, of.SparseUnary([2], [0], 0)])


def test_exception_in_a_cost_function_is_not_attributed_to_the_solver():
    model = INSIDE.with_added_factors(of.Function([[0, 1]], lambda rows, labels: 1 / 0))
    with pytest.raises(of.PluginError, match=r"^a cost function .* raised ZeroDivisionError"):
        of.solve(model)
