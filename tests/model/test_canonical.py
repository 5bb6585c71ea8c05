"""The canonical form."""

import numpy as np

import oriframe as of
from tests.support import naive


def test_canonical_form_keeps_every_energy(model):
    unvalidated = of.Model.from_canonical(model.n_labels, model.canonical)
    validated = of.Model(unvalidated.n_labels, unvalidated.factors)
    for labels in naive.iter_labellings(model):
        assert validated.energy(labels) == naive.compute_energy(model, labels)


def test_canonical_scopes_have_distinct_variables(model):
    for batch in model.canonical.interactions:
        assert all(len(set(scope)) == batch.order > 1 for scope in batch.scopes.tolist())


def test_multiples_of_one_table_are_factorized():
    edges, steps = [[0, 1], [1, 2]], np.abs(np.subtract.outer(range(4), range(4)))
    for table, expected_type in [(steps > 0, of.Potts), (np.minimum(steps, 2), of.Pairwise)]:
        model = of.Model([4] * 3, [of.Table(edges, [0.3 * table - 1, 0.7 * table])])
        assert [type(batch) for batch in model.canonical.interactions] == [expected_type]
        assert model.canonical.constant == -1


def test_one_unary_may_be_given_twice():
    unary = of.Unary([[0, 1], [2, 0]])
    assert of.Model([2, 2], [unary, unary]).canonical.unary.tolist() == [[0, 2], [4, 0]]
