"""`condition`."""

import numpy as np
import pytest

import oriframe as of
from tests.support import naive


def test_condition_keeps_every_energy(model):
    rng = np.random.default_rng(0)
    for _ in range(4):
        fixed, labels = rng.random(model.n_variables) < 0.5, rng.integers(model.n_labels)
        conditioned = of.condition(model, fixed, labels)
        for free in naive.iter_labellings(conditioned):
            labels[~fixed] = free
            assert conditioned.energy(free) == naive.compute_energy(model, labels)


def test_labels_of_wrong_size_are_rejected():
    with pytest.raises(of.ModelError, match="labels must have 3 entries, not 2"):
        of.condition(of.Model([2] * 3), [True, True, False], [0, 1])
