"""Auxiliaries that gadgets share, and the ORI objectives that count them or see linear terms."""

import itertools

import attrs
import numpy as np
import pytest

import oriframe as of
from oriframe.plugin_api import Terms
from oriframe.testing import check_case, energies
from tests.support.reductions import load_reduction, minimise_over_auxiliaries

MODEL = of.Model(
    [2] * 6,
    [
        of.Monomials([[0, 1, 2], [0, 1, 3], [1, 2, 4]], [3, -4, 2]),
        of.Monomials([[0, 1, 4, 5]], 5),
        of.Monomials([[0], [1], [4]], [9, -7, 3]),
    ],
)


@attrs.frozen
class Custom(of.TermwiseReduction):
    build: object

    def gadget(self, x, new, sign):
        return self.build(x, new) if len(x) == 3 and sign < 0 else None


def configure_ori(objective, solver="exhaustive"):
    return {"use": "ori", "candidates": ["pairs", "log"], "objective": objective, "solver": solver}


def evaluate_objective(name, reduced):
    if name == "auxiliaries":
        return reduced.model.n_variables - reduced.n_original
    polynomial = of.Polynomial.from_model(reduced.model)
    return (polynomial.linear**4).sum() + (polynomial.terms[2].coefficients ** 4).sum()


@pytest.mark.parametrize("objective", ["auxiliaries", "range"])
def test_ori_minimises_objective_over_shared_and_private_gadgets(objective):
    ori = load_reduction(configure_ori(objective))
    terms = Terms.from_model(MODEL, ori.candidates, of.Run())
    cubic, quartic = (group.table.first[group.is_positive] for group in terms.groups)
    values = [
        evaluate_objective(objective, terms.apply_gadgets([cubic + choice, quartic + last]))
        for *choice, last in itertools.product(range(4), repeat=4)
    ]
    reduced = of.Run().reduce(ori, MODEL)
    assert evaluate_objective(objective, reduced) == min(values) < max(values)
    assert np.array_equal(minimise_over_auxiliaries(reduced), energies(MODEL))


def test_ori_counts_shared_pair_of_hundred_terms_once():
    scopes = np.column_stack([np.arange(100), np.full((100, 2), [100, 101])])
    model = of.Model([2] * 102, [of.Monomials(scopes, np.linspace(-1, 1, 100))])
    assert of.quadratize(model, configure_ori("auxiliaries", "trws")).report()["auxiliaries"] == 1


@pytest.mark.parametrize("degree", range(3, 11))
@pytest.mark.parametrize("config", ["pairs", configure_ori("auxiliaries")], ids=["alone", "ori"])
def test_pairs_conforms(config, degree):
    terms = [of.Monomials([range(degree)], 2.5), of.Monomials([range(min(degree - 1, 5))], -1.5)]
    check_case(config, of.Model([2] * degree, terms))


@pytest.mark.parametrize("config", ["pairs", "log", "vsub"])
def test_warm_start_keeps_its_energy(config):
    model = of.Model([2] * 7, [*MODEL.factors, of.Monomials([range(7)], 6)])
    reduced = of.Run().reduce(config, model)
    for labels in (np.random.default_rng(0).random((8, 7)) < 0.7).astype(np.uint32):
        assert reduced.model.energy(reduced.extend(labels)) == model.energy(labels)


def test_plugin_gadget_shares_auxiliary():
    model = of.Model([2] * 4, [of.Monomials([[0, 1, 2], [0, 1, 3]], [-2, -3])])
    reduced = of.Run().reduce(Custom(lambda x, new: new(x[0], x[1]) * (2 - sum(x))), model)
    assert reduced.model.n_variables == 5
    assert np.array_equal(minimise_over_auxiliaries(reduced), energies(model))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x, new: (1 - new(x[0], x[1])) * (2 - sum(x)), "auxiliaries at their products"),
        (lambda x, new: new(x[0], 1 - x[1]), "must be one of `x` or a shared auxiliary"),
        (lambda x, new: new(x[0], new()), "must be one of `x` or a shared auxiliary"),
    ],
)
def test_gadget_that_cannot_share_is_rejected(build, message):
    with pytest.raises(of.PluginError, match=message):
        of.quadratize(MODEL, Custom(build))
