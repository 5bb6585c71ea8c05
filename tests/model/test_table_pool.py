import itertools

import numpy as np
import pytest

import oriframe as of
from oriframe.model.table_pool import TablePool, pool_tables


@pytest.mark.parametrize("order", [2, 3])
def test_pooled_tables_have_energy_of_their_batches(order):
    rng, n_labels = np.random.default_rng(order), np.tile(np.arange(1, 8), 2)
    batches = [of.Potts([[2, 3]], 0.5)]
    for index, scope in enumerate(map(np.array, itertools.combinations(range(7), order))):
        shape = (2,) * (index % 2) + tuple(n_labels[scope])  # every other batch shares its table
        batches.append(of.Table([scope, scope + 7], rng.normal(size=shape)))
    model = of.Model(n_labels, batches)
    assert [type(batch) for batch in pool_tables(model.merged_factors)] == [of.Potts, TablePool]
    for labels in rng.integers(n_labels, size=(5, len(n_labels))):
        assert model.energy(labels) == pytest.approx(sum(b.at(labels).sum() for b in batches))
