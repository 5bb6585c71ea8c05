"""The arguments of `compare`."""

import pytest

import oriframe as of
from tests.comparison.conftest import MODEL


def test_seed_reaches_solver():
    class Random(of.Solver):
        def minimise(self, problem, run):
            return of.Solution(run.rng.integers(problem.model.n_labels))

    expected = [of.solve(MODEL, Random(), seed=seed).energy for seed in range(4)]
    assert len(set(expected)) > 1
    assert [row.energy for row in of.compare([MODEL], [Random], seed=range(4)).rows] == expected


@pytest.mark.parametrize("seed", [[], [0, -1], "0", 0.5])
def test_invalid_seed_is_rejected(seed):
    with pytest.raises(of.ConfigError, match="seed"):
        of.compare([MODEL], ["exhaustive"], seed=seed)


def test_model_file_is_read_once_for_all_its_rows(tmp_path, monkeypatch):
    paths, read_paths = [tmp_path / "a.npz", tmp_path / "b.npz"], []
    for cost, path in enumerate(paths):
        of.write(of.Model([1], [of.Unary([[cost]])]), path)
    monkeypatch.setattr(
        "oriframe.comparison.model_cache.read",
        lambda path: read_paths.append(path) or of.read(path),
    )
    rows = of.compare(paths, ["exhaustive"], seed=[0, 1]).rows
    assert [row.energy for row in rows] == [0, 0, 1, 1]
    assert read_paths == paths
