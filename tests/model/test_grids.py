"""The edges and weights of `Model.grid`."""

import itertools
import pickle

import numpy as np
import pytest

import oriframe as of


@pytest.mark.parametrize("shape", [(5,), (3, 4), (2, 3, 4), (1, 3), (0, 3)])
def test_grid_weights_follow_diff_order(shape):
    rng = np.random.default_rng(0)
    unary, labels = rng.integers(9, size=(*shape, 3)), rng.integers(3, size=shape)
    steps = [np.diff(labels, axis=k) for k in range(len(shape))]
    weights = [rng.integers(9, size=step.shape) for step in steps]
    table = np.triu(np.ones((3, 3)), 1)
    expected = np.take_along_axis(unary, labels[..., None], -1).sum()
    expected += sum(w[step > 0].sum() for w, step in zip(weights, steps, strict=True))
    assert of.Model.grid(unary, table, weights).energy(labels) == expected


def test_grids_of_equal_shape_share_edges():
    first, second = (of.Model.grid(np.full((3, 4, 2), cost)) for cost in (0, 1))
    assert first.factors[1].scopes is second.factors[1].scopes


@pytest.mark.parametrize(
    ("shape", "connectivity", "max_axes"),
    [((3, 4), 4, 1), ((3, 4), 8, 2), ((1, 4), 8, 2), ((3, 2, 3), 18, 2), ((2, 3, 3), 26, 3)],
)
def test_masked_grid_joins_neighbours_inside_mask(shape, connectivity, max_axes):
    rng = np.random.default_rng(0)
    mask, labels = rng.random(shape) < 0.7, rng.integers(3, size=shape)
    unary = np.where(mask, rng.integers(9, size=(3, *shape)), np.nan)
    cells, table = [c for c in np.ndindex(shape) if mask[c]], rng.integers(9, size=(3, 3))
    expected = sum(unary[labels[cell], *cell] for cell in cells)
    for p, q in itertools.combinations(cells, 2):
        step = np.abs(np.subtract(p, q))
        if step.max() == 1 and step.sum() <= max_axes:
            i, j = (np.ravel_multi_index(cell, shape) for cell in (p, q))
            expected += (2 * i + j) * table[labels[p], labels[q]]
    model = of.Model.grid(
        unary, table, lambda i, j: 2 * i + j, connectivity=connectivity, mask=mask, label_axis=0
    )
    assert model.energy(labels) == expected


def test_diagonal_weights_follow_axes():
    weights = [[[1, 2]], [[4], [8]], [[16]], 32]
    model = of.Model.grid(np.zeros((2, 2, 2)), weights=weights, connectivity=8)
    assert model.energy([[0, 1], [0, 0]]) == 2 + 4 + 16
    assert model.energy([[1, 0], [0, 0]]) == 1 + 4 + 32


def test_image_probabilities_are_grid_unary():
    probabilities = np.random.default_rng(0).random((2, 3, 4))
    model = of.Model.grid(of.Unary.from_probabilities(probabilities))
    assert model.shape == (2, 3)
    assert model.energy(np.ones((2, 3))) == pytest.approx(-np.log(probabilities[..., 1]).sum())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"connectivity": 6}, r"connectivity must be one of \[4, 8\]"),
        ({"mask": np.ones((3, 2))}, r"mask must have the grid's shape \(2, 3\)"),
        ({"label_axis": 3}, "label_axis"),
        ({"connectivity": 8, "weights": [1, 1]}, "one array per direction"),
    ],
)
def test_invalid_grid_option_is_named(options, message):
    with pytest.raises(of.ModelError, match=message):
        of.Model.grid(np.zeros((2, 3, 2)), **options)


@pytest.mark.parametrize("table", [None, [[0, 2, np.inf], [1, -3, 0], [4, 0.5, 0]]])
@pytest.mark.parametrize(("shape", "connectivity"), [((130, 130), 8), ((2, 1, 8200), 26)])
def test_large_grid_builds_its_scopes_on_demand(shape, connectivity, table):
    rng = np.random.default_rng(0)
    model = of.Model.grid(rng.random((*shape, 3)), table, 0.3, connectivity=connectivity)
    pairs, labels = model.factors[1], rng.integers(2, size=shape)
    energy, form = model.energy(labels), model.canonical
    assert len(form.interactions[0]) == len(pairs)
    assert "scopes" not in vars(pairs)
    expected_edges = of.neighbour_edges(shape, connectivity)[0]
    assert sorted(pairs.scopes.tolist()) == sorted(expected_edges.tolist())
    assert pickle.loads(pickle.dumps(model)).energy(labels) == energy
    with pytest.raises(of.ModelError, match="names variable"):
        of.Model([3] * 9, [pairs])


@pytest.mark.parametrize("is_explicit", [False, True])
def test_energy_of_large_batches_is_summed_in_slices(is_explicit):
    rng = np.random.default_rng(0)
    model = of.Model.grid(rng.integers(9, size=(500, 601, 2)), [[0, 2], [3, 1]], 2)
    if is_explicit:
        model = of.Model(model.n_labels, [type(b)(**b.arrays()) for b in model.factors])
    labels = rng.integers(2, size=model.shape)
    assert model.energy(labels) == sum(batch.at(labels).sum() for batch in model.factors)


def test_scalar_in_place_of_table_points_to_weights():
    with pytest.raises(of.ModelError, match=r"pass weights=0\.3"):
        of.Model.grid(np.zeros((2, 2, 2)), 0.3)
