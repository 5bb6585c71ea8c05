"""OpenGM's HDF5 files."""

import numpy as np
import pytest

import oriframe as of
from tests.support.naive import list_energies

h5py = pytest.importorskip("h5py")


def write_opengm_file(path, n_labels, functions, factors):
    """`functions` maps each type to its count, indices and values."""
    types = [number for kind, (count, _, _) in functions.items() for number in (kind, count)]
    with h5py.File(path, "w") as file:
        file["gm/header"] = [2, 0, len(n_labels), len(factors), len(functions), *types, 1]
        file["gm/numbers-of-states"] = n_labels
        file["gm/factors"] = np.concatenate(factors)
        for kind, (count, indices, values) in functions.items():
            if count:
                file[f"gm/function-id-{kind}/indices"] = indices
                file[f"gm/function-id-{kind}/values"] = values
    return path


@pytest.mark.parametrize(
    ("kind", "indices", "values", "table"),
    [
        (16000, [2, 2, 3], [1, 2, 3, 4, 5, 6], [[1, 3, 5], [2, 4, 6]]),
        (16006, [2, 3], [1, 4], [[1, 4, 4], [4, 1, 4]]),
        (16006, [2, 3], [1e20, 0.5], [[1e20, 0.5, 0.5], [0.5, 1e20, 0.5]]),
        (16007, [2, 2, 3], [5, 4], [[5, 4, 4], [4, 5, 4]]),
        (16003, [2, 3], [1.5, 10], [[0, 10, 15], [10, 0, 10]]),
        (16005, [2, 3], [3, 10], [[0, 10, 30], [10, 0, 10]]),
    ],
)
def test_opengm_function_types_are_read(tmp_path, kind, indices, values, table):
    functions = {16001: (0, [], []), kind: (1, indices, values)}
    for use_count in 1, 20:
        path = write_opengm_file(
            tmp_path / "m.h5", [2, 3], functions, [[0, 1, 2, 0, 1]] * use_count
        )
        assert list_energies(of.read(path)) == (use_count * np.ravel(table)).tolist()
    with pytest.raises(of.FormatError, match=r"need a function of shape \(3, 3\)"):
        of.read(write_opengm_file(tmp_path / "m.h5", [3, 3], functions, [[0, 1, 2, 0, 1]]))


def test_writer_preserves_parametric_types_and_sorts_scopes(tmp_path):
    steps = np.abs(np.subtract.outer(range(4), range(4)))
    pairs = [of.Pairwise([[1, 0]], 3 * np.minimum(steps**k, 2 * k + 0.5), 2) for k in (1, 2)]
    model = of.Model([4, 4], [of.Potts([[1, 0]], 5), *pairs])
    of.write(model, path := tmp_path / "m.h5")
    with h5py.File(path) as file:
        assert file["gm/header"][5:-1].tolist() == [16006, 1, 16003, 1, 16005, 1]
        assert file["gm/factors"][:5].tolist() == [0, 0, 2, 0, 1]
    assert list_energies(of.read(path)) == list_energies(model)


def test_reader_rejects_external_data_and_false_sizes(tmp_path):
    (tmp_path / "other").write_bytes(bytes([2]))
    for options, message in [
        ({"shape": (1,), "external": [(str(tmp_path / "other"), 0, 1)]}, "stored in this file"),
        ({"shape": (10**11,), "chunks": (8,)}, "exceeds the limit"),
    ]:
        of.write(of.Model([2]), path := tmp_path / "m.h5")
        with h5py.File(path, "a") as file:
            del file["gm/numbers-of-states"]
            file.create_dataset("gm/numbers-of-states", dtype="u1", **options)
        with pytest.raises(of.OriframeError, match=message):
            of.read(path)


def test_writer_stores_shared_table_once(tmp_path):
    model = of.Model([2, 3, 3], [of.Table([[1, 0], [2, 0]], [[1, 2], [3, 4], [5, 6]])])
    of.write(model, path := tmp_path / "m.h5")
    with h5py.File(path) as file:
        assert file["gm/function-id-16000/values"][()].tolist() == [1, 2, 3, 4, 5, 6]
    assert list_energies(of.read(path)) == list_energies(model)
