import numpy as np
import pytest

import oriframe as of
from oriframe_plugins.algorithms.kovtun import potts, sampling
from oriframe_plugins.algorithms.kovtun.general import run_general_test
from oriframe_plugins.algorithms.kovtun.potts import run_potts_test
from oriframe_plugins.maxflow.bk import BK
from tests.support.cuts import make_image_costs, make_image_model


@pytest.mark.parametrize("seed", range(5))
def test_potts_test_matches_general_test(seed):
    model = make_image_model(seed)
    result = run_potts_test(model, BK(), of.Run(), store_flows=False)
    expected = run_general_test(model, BK(), of.Run(), store_flows=False)
    assert 0.1 < result.is_persistent.mean() < 1
    assert (result.is_persistent == expected.is_persistent).all()
    assert (result.labels == expected.labels)[result.is_persistent].all()


@pytest.mark.parametrize("seed", range(3))
def test_single_cut_on_a_stencil_matches_the_explicit_network(seed, monkeypatch):
    unary, weights = make_image_costs(seed)
    unary[::5, ::3, 1:] = np.inf
    model = of.Model.grid(unary, None, [w // 2 for w in weights])
    expected = potts.run_single_cut_test(model, BK(), of.Run())
    monkeypatch.setattr(potts, "_MIN_STENCIL_VARIABLES", 0)
    monkeypatch.delattr(potts, "_create_network")
    result = potts.run_single_cut_test(model, BK(), of.Run())
    assert 0.1 < result.is_persistent.mean() < 1
    np.testing.assert_equal(result, expected)


@pytest.mark.parametrize("shape", [(2**14,), (128, 128), (3, 6000), (30, 30, 30)])
def test_grid_sample_is_small_and_keeps_most_edges(shape):
    model = of.Model.grid(np.zeros((*shape, 3)))
    sample = sampling.sample_patches(model, of.Run())
    assert 1 / 64 < sample.n_variables / model.n_variables < 1 / 36
    assert of.Structure(sample).mean_degree > 0.6 * of.Structure(model).mean_degree
