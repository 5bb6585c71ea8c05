"""Passes in slices give the result of one pass, at any thread count."""

import threading

import numpy as np
import pytest

import oriframe as of
from oriframe.model import condition
from oriframe.model.topology import GridTopology, get_grid_edges, list_steps
from oriframe.numerics import ThreadPool, copy_array, map_slices, parallel


@pytest.fixture
def short_slices(monkeypatch):
    monkeypatch.setattr(parallel, "SLICE_LENGTH", 7)
    monkeypatch.setattr(parallel, "_COPY_LENGTH", 7)
    with ThreadPool(3) as pool, pool.activate():
        yield


def test_slices_run_in_threads_of_active_pool(short_slices):
    barrier = threading.Barrier(3, timeout=30)

    def wait_for_other_slices(rows):
        barrier.wait()
        return rows

    assert map_slices(wait_for_other_slices, 20) == [slice(0, 7), slice(7, 14), slice(14, 20)]


def test_copies_match_numpy(short_slices):
    cube = np.arange(60).reshape(3, 4, 5)
    parts = [cube, cube.T, cube[:0], cube[:1], np.broadcast_to(2, (4, 9)), np.array(5)]
    expected = np.concatenate(parts, axis=None, dtype=np.float32)
    np.testing.assert_array_equal(parallel.concatenate_arrays(parts, "f4"), expected, strict=True)
    np.testing.assert_array_equal(copy_array(cube.T, float), 1.0 * cube.T, strict=True)


@pytest.mark.parametrize(("shape", "connectivity"), [((23,), 2), ((9, 11), 8), ((3, 1, 12), 26)])
def test_grid_edges_and_degrees_match_neighbour_pairs(shape, connectivity, short_slices):
    steps = list_steps(len(shape), connectivity, "connectivity")
    indices = {cell: index for index, cell in enumerate(np.ndindex(shape))}
    expected = [
        [index, indices[neighbour]]
        for step in steps
        for cell, index in indices.items()
        if (neighbour := tuple(np.add(cell, step))) in indices
    ]
    assert get_grid_edges(shape, steps).tolist() == expected
    assert (GridTopology(shape, steps).compute_degrees() == np.bincount(np.ravel(expected))).all()


@pytest.mark.parametrize("table", [None, [[1, 4, 0], [2, 0, 7], [3, 5, 6]]])
def test_conditioning_preserves_energy(table, short_slices):
    rng = np.random.default_rng(0)
    model = of.Model.grid(rng.integers(9, size=(8, 9, 3)), table, lambda i, j: i + j)
    labels, is_fixed = rng.integers(3, size=72), rng.random(72) < 0.6
    assert condition(model, is_fixed, labels).energy(labels[~is_fixed]) == model.energy(labels)


@pytest.mark.parametrize("threads", [1, 2])
def test_large_grid_is_checked_in_threads_that_end(threads):
    costs, thread_count = np.zeros((1100, 500, 2)), threading.active_count()
    costs[-1, -1, 1] = np.nan
    with pytest.raises(of.ModelError, match=r"costs\[549999, 1\] is nan"):
        of.Model.grid(costs, threads=threads)
    assert threading.active_count() == thread_count


def test_invalid_thread_count_is_rejected():
    with pytest.raises(of.ConfigError, match="threads must be an integer >= 1, not 0"):
        of.Model.grid(np.zeros((2, 2, 2)), threads=0)
