"""The functions other than `solve` that resolve names in a given registry."""

import numpy as np
import pytest

import oriframe as of
from tests.support.computed import LookUp

MODEL = of.Model([2] * 3, [of.Monomials([[0, 1, 2]], -1)])


@pytest.fixture
def registry():
    return of.Registry().load_installed()


def test_files_use_formats_of_given_registry(registry, tmp_path):
    @registry.add
    class Archive(registry.find("format", "npz")):
        suffixes = (".archive",)

    of.write(MODEL, path := tmp_path / "a.archive", registry=registry)
    assert of.read(path, registry=registry).energy([1, 1, 1]) == -1
    of.write(of.Result(np.ones(3, int), -1, -1, np.ones(3, bool)), path, registry=registry)
    assert of.read_labels(path, registry=registry).tolist() == [1, 1, 1]
    assert of.read_result(path, registry=registry).status == "optimal"
    with pytest.raises(of.FormatError, match="must end in one of"):
        of.read_result(path)


def test_evidence_file_uses_format_of_given_registry(registry, tmp_path):
    @registry.add
    class Digits(of.Format):
        suffixes = (".digits",)

        def read_evidence(self, data):
            return dict(enumerate(data.decode()))

    of.write(MODEL, tmp_path / "a.npz")
    (evidence := tmp_path / "a.digits").write_text("0")
    assert of.read(tmp_path / "a.npz", evidence, registry=registry).energy([1, 1, 1]) == np.inf


def test_npz_uses_factor_types_of_given_registry(registry, tmp_path):
    registry.add(LookUp)
    model = of.Model([2, 2], [LookUp([[0, 1]], np.eye(2)[None])])
    of.write(model, path := tmp_path / "a.npz", registry=registry)
    assert type(of.read(path, registry=registry).factors[0]) is LookUp
    with pytest.raises(of.FormatError, match="'lookup' is not registered"):
        of.read(path)


def test_quadratize_uses_components_of_given_registry(registry):
    @registry.add
    class Fallback(registry.find("reduction", "ish")):
        pass

    @registry.add
    class NoGadget(of.TermwiseReduction):
        fallback = "fallback"

        def gadget(self, x, new, sign):
            return None

    @registry.add
    class Identity(of.Preprocessor):
        def simplify(self, problem, run):
            return of.Simplified.to(problem)

    reduced = of.quadratize(MODEL, "nogadget", preprocess=["identity"], registry=registry)
    assert reduced.report()["auxiliaries"] == 1
