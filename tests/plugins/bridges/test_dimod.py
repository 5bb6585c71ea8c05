"""Conversion to and from dimod, and samplers in both directions."""

import pickle
import unittest

import numpy as np
import pytest

import oriframe as of
from oriframe_plugins.bridges.dimod import Dimod, as_sampler, from_dimod, to_dimod
from tests.support import naive

dimod = pytest.importorskip("dimod")


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("is_cubic", [False, True])
def test_round_trip_preserves_energies(vartype, is_cubic):
    source = dimod.BQM({"a": 1, (0, 1): -2, "idle": 0}, {("a", 5): 3, (5, (0, 1)): -4}, 7, vartype)
    if is_cubic:
        source = dimod.BinaryPolynomial({("a", 5, "c"): -2, (5,): 1, (): 7}, vartype)
    model = from_dimod(source)
    converted = to_dimod(model)
    assert (type(converted), converted.vartype) == (type(source), source.vartype)
    for labels in naive.iter_labellings(model):
        sample = {n: s[k] for n, s, k in zip(model.names, model.states, labels, strict=True)}
        assert model.energy(labels) == source.energy(sample) == converted.energy(sample)


def test_sampler_solves_reduced_model():
    model = of.Model(
        [2] * 4, [of.Table([[0, 1, 2], [3, 1, 0]], np.arange(8.0).reshape(2, 2, 2) % 5)]
    )
    solver = Dimod(dimod.TruncateComposite(dimod.ExactSolver(), 2))
    result = of.solve(model, {"reduction": "ish", "solver": solver})
    assert (result.energy, result.stages[-1].figures) == (
        naive.compute_optimum(model),
        {"samples": 2},
    )
    with pytest.raises(of.ConfigError, match="sampler object"):
        of.Pipeline.from_config({"use": "dimod", "sampler": "os.system"})


@dimod.testing.load_sampler_bqm_tests(lambda: as_sampler("exhaustive"))
class TestAsSampler(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(as_sampler())

    def test_sample_uses_spin_values(self):
        best = as_sampler("exhaustive").sample_hising({"a": 1, "b": 1}, {("a", "b", "c"): 1}).first
        assert (best.sample, best.energy) == ({"a": -1, "b": -1, "c": -1}, -3)


def test_sampler_can_be_pickled():
    sampler = as_sampler({"preprocess": ["renumber"], "solver": "exhaustive"})
    restored = pickle.loads(pickle.dumps(sampler))
    assert restored.properties == sampler.properties
    bqm = dimod.BinaryQuadraticModel({"a": 1, "b": -1}, {("a", "b"): -3}, 0, "BINARY")
    assert restored.sample(bqm).first.sample == {"a": 1, "b": 1}


@pytest.mark.parametrize("spins", [False, True])
@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("names", [["aux4", (0, 1), frozenset([2]), 3], [9, 2, 5, 7]])
def test_sample_set_is_lifted_by_name(names, vartype, spins):
    a, b, c, d = names
    terms = {(a, b, c, d): 2, (a, b, c): -1, (a, d): 3, (b,): 1, (): 5}
    source = dimod.BinaryPolynomial(terms, vartype)
    reduced = of.quadratize(from_dimod(source), spins=spins)
    bqm = to_dimod(reduced)
    assert set(names) < set(bqm.variables) and (bqm.vartype is dimod.SPIN) == spins
    samples = dimod.ExactSolver().sample(bqm)
    shuffled = dimod.SampleSet.from_samples(
        (samples.record.sample[:, ::-1], list(samples.variables)[::-1]),
        bqm.vartype,
        samples.record.energy,
        sort_labels=False,
    )
    lifted = reduced.lift(shuffled)
    assert lifted[3] == reduced.lift(samples.samples(sorted_by=None))[3]
    assert (source.energies(lifted) <= samples.record.energy).all()
    optimum = dimod.ExactPolySolver().sample_poly(source).first.energy
    assert source.energy(reduced.lift(samples.first)) == samples.first.energy == optimum


def test_long_spin_product_is_never_expanded():
    names = [f"s{index}" for index in range(40)]
    terms = {tuple(names): 100.1} | {(name,): -0.1 * (i + 1) for i, name in enumerate(names)}
    source = dimod.BinaryPolynomial(terms, "SPIN")
    assert to_dimod(from_dimod(source)) == source
    assert len(to_dimod(of.quadratize(from_dimod(source))).variables) == 45
    with pytest.raises(of.UnsupportedModelError, match="Pass spins=True"):
        to_dimod(from_dimod(source), spins=False)
    best = as_sampler("elimination").sample_poly(source).first
    assert best.sample == dict.fromkeys(names, 1) | {"s0": -1}


def test_any_model_converts_to_spins():
    factors = [of.Parities([[0, 1, 2, 3], [1, 1], [2, 0, 2]], [3, 1]), of.Monomials([[0, 1, 3]], 8)]
    model = of.Model([2] * 4, factors)
    converted = to_dimod(model, spins=True)
    for labels in naive.iter_labellings(model):
        sample = dict(enumerate(2 * np.array(labels) - 1))
        assert converted.energy(sample) == model.energy(labels)
