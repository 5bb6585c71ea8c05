import numpy as np
import pytest

import oriframe as of


def test_dee_propagates_constraints_along_chain():
    edges = np.column_stack([np.arange(99), np.arange(1, 100)])
    successor = np.where(np.roll(np.eye(5), 1, axis=1), 0, np.inf)
    evidence = of.Unary([[0, *[np.inf] * 4]], [99])
    model = of.Model([5] * 100, [of.Pairwise(edges, successor), evidence])
    result = of.solve(model, {"preprocess": "dee", "solver": "icm"})
    assert result.status == "optimal"
    assert result.labels.tolist() == (np.arange(-99, 1) % 5).tolist()


def make_sparse_potts_model(side, seed):
    """Return a grid in which each variable allows 12 random labels of 200, with many ties."""
    rng, n = np.random.default_rng(seed), side**2
    labels = np.concatenate([rng.choice(200, 12, replace=False) for _ in range(n)])
    unary = of.SparseUnary(np.arange(n).repeat(12), labels, rng.integers(8, size=12 * n))
    edges = of.Model.grid(np.zeros((side, side, 2))).factors[1].scopes
    return of.Model([200] * n, [unary, of.Potts(edges, rng.integers(4, size=len(edges)))])


@pytest.mark.parametrize("seed", range(3))
def test_dee_keeps_an_optimum_of_sparse_potts_model(seed):
    model = make_sparse_potts_model(4, seed)
    result = of.solve(model, {"preprocess": "dee", "solver": "elimination"})
    assert result.energy == of.solve(model, "elimination").energy


def test_auto_starts_with_dee_if_most_labels_are_dominated():
    result = of.solve(make_sparse_potts_model(60, 0))
    assert result.stages[1].name == "dee"
    assert result.status == "optimal"
