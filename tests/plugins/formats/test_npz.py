"""The native format."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import oriframe as of
from tests.support.factor_types import Parity, register_temporarily
from tests.support.files import read_content
from tests.support.naive import list_energies

pytestmark = pytest.mark.usefixtures("working_directory")


DATA_DIRECTORY = Path(__file__).parents[2] / "data"


def make_version_1_model():
    factors = [
        of.Unary([[0, 1, np.inf], [2, 0.5, np.inf], [1, 0, 3], [0, 0, 1e-12]]),
        of.Unary([[4, np.inf, 0]], [3]),
        of.Potts([[0, 1]], 2),
        of.Pairwise([[2, 3]], [[0, 1, 2], [3, 0, 4], [5, 6, 0]], 0.25),
        of.Table([[0, 2]], [[[1, 2, 3], [4, 5, 6]]]),
        of.Table([[3, 1], [2, 0]], [[1, 0], [0, 2], [7, 0]]),
        of.Monomials([[0, 1]], -9),
    ]
    names, states = ["é", "b", 7, ("x", 1)], [(-1, 1), ("no", "yes"), "abc", "def"]
    return of.Model([2, 2, 3, 3], factors, shape=(2, 2), names=names, states=states)


def test_stored_version_1_files_match_current_files(tmp_path):
    model = make_version_1_model()
    result = of.solve(model, "exhaustive")
    of.write(model, tmp_path / "model-v1.npz")
    of.write(result, tmp_path / "result-v1.npz")
    for directory in DATA_DIRECTORY, tmp_path:
        loaded = of.read(directory / "model-v1.npz")
        assert list_energies(loaded) == list_energies(model)
        assert list(map(repr, loaded.factors)) == list(map(repr, model.factors))
        assert (loaded.shape, loaded.names, loaded.states) == (
            model.shape,
            model.names,
            model.states,
        )
        stored = of.read_result(directory / "result-v1.npz")
        assert (stored.energy, stored.status) == (result.energy, "optimal")
        assert stored.by_name() == result.by_name() and stored.persistent.shape == (2, 2)
        assert (stored.stages[0].name, stored.stages[0].size_in.variables) == ("exhaustive", 4)
    assert of.read_result(tmp_path / "result-v1.npz").stages == result.stages


class PicklePayload:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


def edit_archive(**members):
    with np.load(DATA_DIRECTORY / "model-v1.npz") as stored:
        arrays = dict(stored)
    if "header" in members:
        header = json.loads(arrays["header"].tobytes()) | members["header"]
        members["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(file := io.BytesIO(), **arrays | members)
    return file.getvalue()


def test_reader_rejects_pickles_newer_versions_and_false_sizes():
    assert read_content("a.npz", edit_archive(header={"note": 1}, more=[1])).n_variables == 4
    with (
        zipfile.ZipFile(oversized := io.BytesIO(), "w") as archive,
        archive.open("header.npy", "w") as f,
    ):
        npy_header = {"descr": "|u1", "fortran_order": False, "shape": (10**11,)}
        np.lib.format.write_array_header_1_0(f, npy_header)
    for content, message in [
        (edit_archive(n_labels=np.array([PicklePayload()])), "n_labels does not hold"),
        (edit_archive(header={"version": 3}), "upgrade oriframe"),
        (edit_archive(n_labels=[2, 2, 3]), "does not hold 3 variables"),
        (oversized.getvalue(), "declared shape"),
        ((DATA_DIRECTORY / "result-v1.npz").read_bytes(), "holds a result, not a model"),
    ]:
        with pytest.raises(of.OriframeError, match=message):
            read_content("a.npz", content)


def read_header(path):
    with np.load(path) as stored:
        return json.loads(stored["header"].tobytes())


def test_version_1_is_written_where_it_can_hold_the_model():
    class Renamed(of.Potts):
        pass

    model = make_version_1_model()
    of.write(of.Model(model.n_labels, [*model.factors, Renamed([[0, 1]])]), "a.npz")
    header = read_header("a.npz")
    assert (header["version"], header["batches"][-1]) == (1, "potts")


def test_stored_version_2_file_matches_current_file():
    factors = [
        of.SparseUnary([0, 0, 2], [2, 1, 0], [1, 0.5, 2]),
        of.Difference([[0, 1], [1, 2]], [1, 2], 2, 0.5, 3),
        of.Table([[0, 1, 2], [2, 1, 0]], np.arange(27).reshape(3, 3, 3), weights=[1, 0.5]),
        of.LabelCost([1, 2, 4]),
        of.LabelCost([4, 2, 1], [1, 2]),
        of.HigherOrderPotts([[0, 1], [0, 1, 2]], [1, 3], 2),
        of.Linear([[0], [1, 2]], [[1], [2, -1]], lower=1, penalty=3),
        of.AllDifferent([[0, 1]]),
        of.Clauses([[0, 1, 2], [2]], [[2, 0, 1], [2]], [-3, 0.25]),
    ]
    of.write(model := of.Model([3] * 3, factors, upper_bound=60), "model-v2.npz")
    assert read_header("model-v2.npz")["version"] == 2
    for directory in DATA_DIRECTORY, Path():
        loaded = of.read(directory / "model-v2.npz")
        assert list_energies(loaded) == list_energies(model)
        assert list(map(repr, loaded.factors)) == list(map(repr, model.factors))


def test_sparse_labels_stay_sparse():
    count = 2**24
    factors = [of.SparseUnary(range(1000), [count - 1] * 1000, 1), of.Potts([[0, 1]])]
    of.write(model := of.Model([count] * 1000, factors), "a.npz")
    assert of.read("a.npz").energy([count - 1] * 1000) == 1000
    with pytest.raises(of.LimitError, match="Potts factors of order 2"):
        of.write(model, "a.uai")


def test_plugin_type_is_stored_by_name_with_every_form_of_argument(monkeypatch):
    class Options(Parity):
        def __init__(self, groups, weights, rows, scale, mode, limit):
            super().__init__(groups, weights)
            self.options = {"rows": rows, "scale": scale, "mode": mode, "limit": limit}

        def arrays(self):
            return super().arrays() | self.options

    model = of.Model([2, 3], [Options([[0, 1]], [2], [[1], [], [2, 3]], np.inf, "odd", None)])
    with monkeypatch.context() as patch:
        register_temporarily(patch, Options)
        of.write(model, "a.npz")
        (loaded,) = of.read("a.npz").factors
    rows, *others = loaded.options.values()
    assert ([row.tolist() for row in rows], others) == ([[1], [], [2, 3]], [np.inf, "odd", None])
    assert rows[0].dtype.kind == "i"
    with pytest.raises(of.FormatError, match=r"a.npz: .*'options' is not registered.*'tests'"):
        of.read("a.npz")


def test_code_is_written_as_tables_or_refused():
    class Doubled(of.Potts):
        def at(self, labels):
            return 2 * super().at(labels)

    function = of.Function([[1, 0], [1, 1]], lambda rows, labels: labels @ [1, 3] + rows)
    model = of.Model([2, 3], [function, Parity([[0, 1]], [0.5]), Doubled([[0, 1]])])
    of.write(model, "a.npz")
    assert set(read_header("a.npz")["batches"]) == {"table"}
    assert list_energies(of.read("a.npz")) == list_energies(model)
    with pytest.raises(of.LimitError, match="Parity must be written as tables"):
        of.write(of.Model([2] * 40, [Parity([range(40)], [1])]), "b.npz")
    assert not Path("b.npz").exists()


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("os.system", {}, "not registered"),
        ("function", {"scopes": "array", "function": {"value": "print"}}, "needs a callable"),
        ("potts", {"edges": "pickle"}, "unknown form"),
        ("potts", {"edges": "ragged"}, "do not sum to 1"),
    ],
)
def test_invalid_entry_is_rejected(name, arguments, message):
    header = {"version": 2, "batches": [{"type": name, "package": "os", "arguments": arguments}]}
    members = {"0/scopes": [[0, 1]], "0/edges": [[0, 1]], "0/edges/lengths": [2]}
    with pytest.raises(of.OriframeError, match=message):
        read_content("a.npz", edit_archive(header=header, **members))


def test_large_arrays_of_a_model_are_not_compressed():
    costs = np.random.default_rng(0).random((2**16, 3))
    of.write(of.Model([3] * len(costs), [of.Unary(costs)]), "large.npz")
    with zipfile.ZipFile("large.npz") as archive:
        stored = [m.filename for m in archive.infolist() if m.compress_type == zipfile.ZIP_STORED]
    assert stored == ["0/costs.npy"]
    assert np.array_equal(of.read("large.npz").factors[0].costs, costs)
