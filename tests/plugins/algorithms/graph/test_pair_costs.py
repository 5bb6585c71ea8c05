"""The flat layout of a pairwise model."""

import numpy as np
import pytest

import oriframe as of
from oriframe_plugins.algorithms.flow import get_flow_graph
from oriframe_plugins.algorithms.graph.changes import find_changed_variables
from oriframe_plugins.algorithms.graph.pair_costs import (
    build_pair_costs,
    get_edges,
)


def test_pair_costs_match_batch_evaluation(pairwise_model):
    labels = np.random.default_rng(0).integers(pairwise_model.n_labels)
    weight, table, start, stride, pool, _ = build_pair_costs(pairwise_model)
    a, b = labels[get_edges(pairwise_model).T]
    expected = [
        cost for batch in pairwise_model.canonical.interactions for cost in batch.at(labels)
    ]
    assert (weight * pool[start[table] + a * stride[table] + b]).tolist() == expected


def test_changed_variables_are_those_of_changed_factors():
    unary, weights, table = np.zeros((9, 2)), np.ones(8), np.array([[0, 1], [2, 0]])
    old = of.Model.grid(unary, table, weights)
    unary[7, 1] = weights[2] = 5
    is_changed = find_changed_variables(old, of.Model.grid(unary, table, weights))
    assert np.flatnonzero(is_changed).tolist() == [2, 3, 7]
    assert find_changed_variables(old, of.Model.grid(unary, table.T, weights)).all()
    assert find_changed_variables(old, of.Model.grid(unary.reshape(3, 3, 2), table)) is None


@pytest.mark.parametrize(
    "function", [get_edges, build_pair_costs, lambda model: get_flow_graph(model, of.Run())]
)
@pytest.mark.parametrize("pairs", [[], [of.Potts([[0, 1]], 1)]])
def test_higher_order_model_is_rejected(function, pairs):
    with pytest.raises(of.UnsupportedModelError, match="order at most 2, got order 3"):
        function(of.Model([2] * 3, [*pairs, of.Monomials([[0, 1, 2]], 1)]))
