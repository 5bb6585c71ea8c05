"""`Parities`: products of spins and XOR constraints, which are never expanded when long."""

import itertools
import math

import numpy as np
import pytest

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import build_penalty_form, lower_model
from oriframe.testing import energies
from tests.support.reductions import minimise_over_auxiliaries

COSTS = [[2, -1], [-0.5, 3], [0, np.inf], [np.inf, 1]]


def count_auxiliaries(order):
    return math.ceil(math.log2(order)) - 1


def test_spin_products_of_any_lengths_multiply_spins():
    scopes, coefficients = [[], [2], [0, 1], [0, 1, 3], [3, 1, 1, 0], [0, 1, 2, 3]], range(1, 7)
    model = of.Model([2] * 4, [of.spin_products(scopes, coefficients)])
    canonical = of.Model.from_canonical(model.n_labels, model.canonical)
    for labels in itertools.product((0, 1), repeat=4):
        spins = 2 * np.array(labels) - 1
        expected = sum(c * spins[s].prod() for s, c in zip(scopes, coefficients, strict=True))
        assert model.energy(labels) == canonical.energy(labels) == expected


def test_spin_products_take_names():
    model = of.Model([2] * 3, [of.spin_products([["c", "a"], ["b"]], [2, 1])], names="abc")
    assert model.energy([1, 1, 0]) == -1


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: of.Parities([[0], [0, 1]], [0, 1]), "row 1 has variable 1 with the label count 3"),
        (lambda: of.Parities([[0]], [0, 1, 2]), r"shape \(2,\) or \(1, 2\), not \(3,\)"),
        (lambda: of.Parities([[0]], [0, np.nan]), "costs"),
        (lambda: of.spin_products([[0]], np.inf), "must be finite"),
    ],
)
def test_invalid_argument_is_named(create, message):
    with pytest.raises(of.ModelError, match=message):
        of.Model([2, 3], [create()])


@pytest.mark.parametrize("costs", COSTS[:2])
@pytest.mark.parametrize("order", range(3, 11))
def test_gadget_is_exact_and_logarithmic(order, costs):
    model = of.Model([2] * order, [of.Parities(range(order), costs)])
    reduced = of.Run().reduce("ish", model)
    assert reduced.model.n_variables == order + count_auxiliaries(order)
    assert np.array_equal(minimise_over_auxiliaries(reduced), energies(model))


@pytest.mark.parametrize("costs", COSTS)
@pytest.mark.parametrize("order", [9, 10, 41])
def test_start_labels_of_the_auxiliaries_are_optimal(order, costs):
    model = of.Model([2] * order, [of.Parities(range(order), costs)])
    for count in range(order + 1):
        labels, expected = model.as_labels(np.arange(order) < count), costs[count % 2]
        lowered, form = lower_model(model, labels=labels), build_penalty_form(model, labels)
        assert lowered.model.energy(lowered.labels) == expected
        assert form.model.energy(form.labels) == expected or expected == np.inf


@pytest.mark.parametrize("costs", COSTS)
def test_encoding_is_exact(costs):
    model = of.Model([2] * 9, [of.Parities(range(9), costs)])
    encoded = lower_model(model).model
    assert encoded.traits.order == 4
    assert np.array_equal(energies(encoded).reshape(2**9, -1).min(1), energies(model).ravel())


@pytest.mark.parametrize("reduction", ["ori", "vsub", "fgbz", "elc"])
def test_no_reduction_expands_a_long_product(reduction):
    model = of.Model([2] * 40, [of.spin_products([range(40)], 1)])
    assert of.quadratize(model, reduction).report()["auxiliaries"] == count_auxiliaries(40)


def test_products_of_the_same_spins_share_their_auxiliaries():
    scopes = [[0, 1, 2, 3], [3, 1, 0, 2], [1, 2, 3, 4], [4, 3, 2, 1]]
    model = of.Model([2] * 5, [of.spin_products(scopes, [1, 2, 1, -1])])
    reduced = of.Run().reduce("ish", model)
    assert reduced.model.n_variables == 6
    assert np.array_equal(minimise_over_auxiliaries(reduced), energies(model))


def test_parity_table_is_recognised():
    tables = np.stack([np.indices((2,) * 6).sum(axis=0) % 2 * 3.0 + 1] * 2)
    for factors in of.Table([range(6)], tables[0]), of.Table([range(6)], tables[:1]):
        assert of.quadratize(of.Model([2] * 6, [factors]), "ish").report()["auxiliaries"] == 2
    tables[1].flat[-1] = 0
    model = of.Model([2] * 6, [of.Table([range(6)] * 2, tables)])
    assert of.solve(of.quadratize(model, "log").model, "elimination").energy == 1


def test_quadratization_is_linear_where_the_smallest_would_exceed_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "ENCODED_FACTORS", 1000)
    model = of.Model([2] * 100, [of.Parities(range(100), [3, 0]), of.Unary([[0, 2]] * 100)])
    binary = of.quadratize(model, "ish").model
    assert binary.n_factors < 1500
    assert of.solve(binary, "elimination").energy == 2


def test_reduction_that_declares_the_type_receives_it():
    received = []

    class Native(of.Reduction):
        accepts = of.Accepts(labels=2, factor_types=(of.Parities,))

        def reduce(self, model, run):
            received.append(model.traits)
            return run.reduce("log", model)

    factors = [of.Parities(range(5), [np.inf, 0]), of.Clauses(range(4), 0, 9)]
    model = of.Model([2] * 5, [*factors, of.Unary([[0, 1]] * 5)])
    assert of.solve(of.quadratize(model, Native()).model, "elimination").energy == 1
    assert of.solve(model, {"reduction": Native(), "solver": "elimination"}).energy == 1
    assert received == [of.Traits(5, 2, False, frozenset([of.Parities]))] * 2
