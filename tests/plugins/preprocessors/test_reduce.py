import numpy as np
import pytest

import oriframe as of
from oriframe_plugins.preprocessors.renumber import Renumber
from tests.support.cuts import make_image_costs, make_shuffled_mesh


def test_reduce_is_skipped_only_before_recycle_and_if_it_fixes_little():
    unary, weights = make_image_costs(0, side=128)
    noise = np.random.default_rng(0).random(unary.shape)
    easy, hard = (of.Model.grid(costs, None, weights) for costs in (unary, noise))
    assert of.solve(easy, "rrr").persistent.mean() > 0.5
    assert "skipped" in of.solve(hard, "rrr").stages[0].figures
    without_recycle = {"preprocess": "reduce", "solver": "icm"}
    assert "skipped" not in of.solve(hard, without_recycle).stages[0].figures


def test_persistent_labels_are_independent_of_renumbering():
    mesh = make_shuffled_mesh()
    (ordered,) = Renumber().simplify(of.Problem(mesh), of.Run()).problems
    assert np.ptp(ordered.model.factors[1].scopes, axis=1).max() < 300
    plain, renumbered = (
        of.solve(mesh, {"preprocess": preprocessors, "solver": "icm"})
        for preprocessors in (["reduce"], ["renumber", "reduce"])
    )
    assert (plain.persistent == renumbered.persistent).all()
    assert (plain.labels == renumbered.labels)[plain.persistent].all()


def test_cells_outside_mask_are_removed_unless_they_have_edges():
    unary, mask = np.random.default_rng(0).random((2, 4, 3)), np.arange(8).reshape(2, 4) % 4 < 2
    masked = of.Model.grid(unary, weights=9, mask=mask)
    model = masked.with_added_factors([of.Potts([[1, 2]], 9), of.Unary([[1, 1, 0]], [3])])
    result = of.solve(model, "rrr")
    assert result.persistent[~mask].tolist() == [False, True, True, True]
    assert result.stages[0].figures["fixed"] == 3 / 8
    assert result.energy == pytest.approx(of.solve(model, "elimination").energy)


def test_empty_mask_leaves_no_variable_to_test():
    result = of.solve(of.Model.grid(np.ones((2, 2, 3)), mask=np.zeros((2, 2), bool)), "rrr")
    assert (result.energy, result.status) == (0, "optimal")
