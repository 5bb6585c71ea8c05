"""`LabelCost`, `HigherOrderPotts`, `Linear` and `AllDifferent` against naive formulas."""

import pickle

import numpy as np
import pytest

import oriframe as of
from oriframe.model import Encoder, LabelSpace, condition, lower_model, soften
from oriframe.model.factors import linear_encodings
from oriframe.plugin_api import canonicalize_factors, compute_magnitude_bound

from ..support.global_factors import GENERATORS, draw_model, list_energies

each_model = pytest.mark.parametrize(
    ("kind", "seed"), [(kind, seed) for kind in GENERATORS for seed in range(4)]
)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-12)


@each_model
def test_energies_match_the_naive_formulas(kind, seed):
    model, expected = draw_model(kind, seed, n=4)
    assert_close(list_energies(pickle.loads(pickle.dumps(model))), expected)
    canonical = of.Model.from_canonical(model.n_labels, model.canonical)
    assert_close(list_energies(canonical), expected)
    for labels in [0] * 4, model.n_labels - 1:
        assert_close(sum(batch.at(labels).sum() for batch in model.factors), expected[*labels])
    finite = expected[expected < np.inf]
    assert not model.is_integral or (finite.round(9) % 1 == 0).all()
    assert (abs(finite - model.canonical.constant) <= compute_magnitude_bound(model)).all()


@each_model
def test_conditioning_keeps_energies_and_types(kind, seed):
    model, expected = draw_model(kind, seed)
    rng = np.random.default_rng(seed)
    for _ in range(2):
        index = rng.integers(model.n_variables)
        labels = rng.integers(model.n_labels)
        model = condition(model, np.arange(model.n_variables) == index, labels)
        expected = expected.take(labels[index], axis=index)
    assert_close(list_energies(model), expected)
    assert of.Function not in model.traits.factor_types


@each_model
def test_soften_keeps_feasible_energies(kind, seed):
    model, expected = draw_model(kind, seed, n=4)
    energies, is_feasible = list_energies(soften(model)), expected < np.inf
    assert_close(energies[is_feasible], expected[is_feasible])
    assert energies.max() < np.inf
    assert (energies[~is_feasible] > expected[is_feasible].max(initial=-np.inf)).all()


def encode_interactions(model, labels):
    encoder, form = Encoder(model.n_labels, labels), model.canonical
    batches = [of.Unary(form.unary, np.arange(len(labels))), of.Table([[]], form.constant)]
    for batch in form.interactions:
        batches += batch.encode(encoder) or [batch]
    form = canonicalize_factors(encoder.n_labels, batches)
    return of.Model.from_canonical(encoder.n_labels, form), encoder.labels


@pytest.mark.parametrize("max_labels", [2, 3])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", [*GENERATORS, "adders"])
def test_encoding_keeps_energies_and_extends_the_start(kind, seed, max_labels, monkeypatch):
    if kind == "adders":
        monkeypatch.setattr(linear_encodings, "_MAX_SHORT_CHAIN_STATES", 0)
        monkeypatch.setattr(linear_encodings, "_MAX_CHAIN_ENTRIES", 0)
    model, expected = draw_model("Linear" if kind == "adders" else kind, seed, 4, max_labels)
    for labels in np.random.default_rng(seed).integers(model.n_labels, size=(3, 4)):
        encoded, start = encode_interactions(model, labels)
        assert_close(encoded.energy(start), expected[*labels])
        auxiliaries = condition(encoded, np.arange(len(start)) < 4, start)
        assert_close(of.solve(auxiliaries, "elimination").energy, expected[*labels])


@each_model
def test_lowering_for_a_pairwise_solver_is_pairwise(kind, seed):
    model, expected = draw_model(kind, seed, n=4)
    labels = np.unravel_index(expected.argmin(), expected.shape)
    lowered = lower_model(model, labels=model.as_labels(labels), pairwise=True)
    assert lowered.model.traits.order <= 2
    assert_close(lowered.model.energy(lowered.labels), expected.min())
    assert_close(of.solve(lowered.model, "elimination").energy, expected.min())


def test_long_constraint_has_an_encoding_of_linear_size():
    n, rng = 3000, np.random.default_rng(0)
    weights, labels = rng.integers(1, 10**6, n), rng.integers(2, size=n)
    model = of.Model([2] * n, [of.Linear(range(n), weights, upper=weights @ labels - 7, penalty=2)])
    encoded, start = encode_interactions(model, labels)
    assert encoded.energy(start) == 14
    assert encoded.n_factors < 40 * n
    assert encoded.max_labels == 2


@pytest.mark.parametrize(
    ("coefficients", "upper", "is_feasible"),
    [
        ([0.1, 0.2], 0.3, True),
        ([0.1, 0.2], 0.3 - 1e-10, False),
        ([2**0.5, np.pi], np.nextafter(2**0.5 + np.pi, 0), True),
        ([14, 15], 0.29 * 100, True),
        ([10**15, 1], 10**15, False),
    ],
)
def test_hard_bounds_tolerate_only_rounding(coefficients, upper, is_feasible):
    model = of.Model([2, 2], [of.Unary([[1, 0]] * 2), of.Linear([0, 1], coefficients, upper=upper)])
    assert (model.energy([1, 1]) == 0) == is_feasible
    assert (of.solve(model, "elimination").energy == 0) == is_feasible


@pytest.mark.parametrize(
    ("batch", "expected"),
    [
        (of.LabelCost(2), [4]),
        (of.LabelCost([1, 2, 4], [1, 2]), [4]),
        (of.HigherOrderPotts([0, 1, 2], 5), [5]),
        (of.HigherOrderPotts([[0, 1, 2], [1, 2]], 5, [2, 1]), [2, 0]),
        (of.Linear([0, 1, 2], 1, upper=1, penalty=2), [6]),
        (of.Linear([[0, 1], [1, 2]], [1, 3], upper=[6, 7], penalty=1), [0, 1]),
        (of.Linear([[1], [1, 2]], 1, lower=5, penalty=1), [3, 1]),
        (of.AllDifferent([[0, 1], [0, 1, 2], []]), [0, np.inf, 0]),
        (of.AllDifferent([]), []),
    ],
)
def test_argument_forms_are_equivalent(batch, expected):
    assert batch.at([0, 2, 2]).tolist() == expected
    assert batch.select(np.arange(len(batch))[::-1]).at([0, 2, 2]).tolist() == expected[::-1]
    assert of.Model([3] * 3, [batch]).energy([0, 2, 2]) == sum(expected)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: of.LabelCost([1, -1, 0]), r"LabelCost\): costs\[1\] is -1.0, not 0 or more"),
        (lambda: of.LabelCost([1, 1]), "costs has 2 entries, but the variables have 3 labels"),
        (lambda: of.LabelCost([1] * 4), "costs has 4 entries"),
        (lambda: of.LabelCost(1, [[0], [1]]), "its own LabelCost"),
        (lambda: of.LabelCost(1, [True, False, True]), "not a mask"),
        (lambda: of.HigherOrderPotts([[0], [1, 3]], 1), "row 1 names variable 3"),
        (lambda: of.HigherOrderPotts([[0], [1, 2]], [1, -2]), r"penalties\[1\] is -2.0"),
        (lambda: of.HigherOrderPotts([[0], [1, 2]], [1, 2, 3]), r"penalties .* shape \(2,\)"),
        (lambda: of.HigherOrderPotts([0, 1], 1, np.nan), r"slopes\[0\] is nan"),
        (lambda: of.Linear([0, 1], [1, 2, 3]), r"coefficients .* not shape \(3,\)"),
        (lambda: of.Linear([[0], [1, 2]], [[1, 2], [3]]), r"not the lengths \[2, 1\]"),
        (lambda: of.Linear([0, 1], [1, np.inf]), r"coefficients\[0, 1\] is inf"),
        (lambda: of.Linear([0, 1], 1, 2, 1), r"lower\[0\] is 2.0, which exceeds upper"),
        (lambda: of.Linear([0, 1], 1, np.inf), r"lower\[0\] is inf"),
        (lambda: of.Linear([0, 1], 1, penalty=-1), r"penalty\[0\] is -1.0"),
        (lambda: of.AllDifferent([[0, 1.5], [2]]), "is 1.5, not an integer"),
    ],
)
def test_invalid_arguments_are_named(build, message):
    with pytest.raises(of.ModelError, match=message):
        of.Model([3] * 3, [build()])


@pytest.mark.parametrize("seed", range(2))
def test_linear_is_encoded_at_large_label_ids(seed):
    rng = np.random.default_rng(seed)
    labels, coefficients = rng.integers(10**6, size=(2, 10)), rng.choice([-2, 1, 3], 10)
    unary = of.SparseUnary(np.arange(20) % 10, labels.ravel(), 0)
    model = of.Model([10**6] * 10, [unary, of.Linear(range(10), coefficients, 5, 9, penalty=1)])
    for start in map(model.as_labels, labels):
        lowered = lower_model(model, labels=start)
        assert lowered.model.energy(lowered.labels) == model.energy(start)
        lowered_labels = lowered.labels.copy()
        lowered_labels[0] ^= 1
        assert lowered.model.energy(lowered_labels) == np.inf


def test_binary_solver_takes_linear():
    unary = of.Unary([[0, -3], [0, 2], [0, 1], [0, 4]])
    model = of.Model([2] * 4, [unary, of.Linear(range(4), 1, lower=2, upper=2)])
    result = of.solve(model, {"use": "qpbo", "then": "elimination"})
    assert result.energy == result.lower_bound == -2


def test_cliques_follow_allowed_labels_at_large_label_ids():
    rng = np.random.default_rng(0)
    ids, unary = np.array([3, 70, 500_000, 999_999]), rng.integers(9, size=(12, 4))
    cliques = of.HigherOrderPotts([range(7), range(4, 12)], penalties=9, slopes=[2, np.inf])
    dense = of.Model([4] * 12, [of.Unary(unary), cliques])
    pairs = of.SparseUnary(np.arange(48) // 4, np.tile(ids, 12), unary.ravel())
    sparse, is_fixed = of.Model([10**6] * 12, [pairs, cliques]), np.arange(12) % 5 == 0
    labels = rng.integers(2, 4, 12)
    dense, sparse = condition(dense, is_fixed, labels), condition(sparse, is_fixed, ids[labels])
    assert all(batch.fixed_counts.shape[1] <= 2 for batch in sparse.canonical.interactions)
    lowered = lower_model(sparse, labels=sparse.as_labels(ids[labels[~is_fixed]]))
    assert lowered.model.energy(lowered.labels) == dense.energy(labels[~is_fixed])
    assert of.solve(sparse, "elimination").energy == of.solve(dense, "exhaustive").energy


def test_cliques_of_many_sizes_are_evaluated_as_given():
    rng = np.random.default_rng(0)
    cliques, labels = (
        [rng.integers(20, size=size) for size in range(1, 13)],
        rng.integers(3, size=20),
    )
    model = of.Model([3] * 20, [of.HigherOrderPotts(cliques, 7, 2), of.LabelCost(1)])
    dissent = np.array([len(clique) - np.bincount(labels[clique]).max() for clique in cliques])
    assert model.energy(labels) == np.minimum(7, 2 * dissent).sum() + 3


def test_encoding_of_all_different_with_label_sets_is_limited():
    count = 6000
    labels, costs = np.arange(count), np.zeros(count)
    space = LabelSpace.create(np.ones(count, int), labels, costs)
    with pytest.raises(of.LimitError, match="encoding of AllDifferent"):
        of.AllDifferent(np.arange(count)).encode(Encoder(np.full(count, count), labels, space))
