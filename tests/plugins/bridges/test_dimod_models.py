"""dimod's discrete and constrained quadratic models, compared with its exact solvers."""

import numpy as np
import pytest

import oriframe as of
from oriframe.plugin_api import UNIT_ROUNDOFF
from oriframe.testing import energies
from oriframe_plugins.bridges.dimod import as_sampler, constrained, discrete, from_dimod, to_dimod

dimod = pytest.importorskip("dimod")


def create_dqm(seed):
    rng, dqm = np.random.default_rng(seed), dimod.DQM()
    for name, count in {"a": 3, (0, 1): 2, 7: 1, "b": 3}.items():
        dqm.set_linear(dqm.add_variable(count, name), rng.integers(-5, 5, count))
    for u, v in ("b", "a"), ("a", (0, 1)), ((0, 1), "b"), (7, "b"):
        dqm.set_quadratic(u, v, rng.integers(-2, 3, (dqm.num_cases(u), dqm.num_cases(v))))
    dqm.offset = 4
    return dqm


def create_cqm(seed):
    rng, cqm = np.random.default_rng(seed), dimod.CQM()
    binaries = [dimod.Binary("a"), dimod.Binary("aux0"), dimod.Spin(("s", 1))]
    variables = [*binaries, dimod.Integer(0, lower_bound=-1, upper_bound=2)]

    def draw_expression(terms, product_count):
        pairs = rng.integers(len(terms), size=(product_count, 2))
        terms = [1, *terms, *(terms[i] * terms[j] for i, j in pairs)]
        return sum(rng.integers(-6, 7).item() / 2 * term for term in terms)

    cqm.set_objective(draw_expression(variables, 4))
    cqm.add_discrete(["d0", "d1"])
    sense = ["<=", ">=", "=="][seed % 3]
    cqm.add_constraint(draw_expression(variables, seed % 2), "<=", 1)
    cqm.add_constraint(draw_expression(variables, seed // 3), sense, 0.5, weight=1.5)
    squared = draw_expression(binaries, seed % 2)
    cqm.add_constraint(squared, sense, 1, weight=2, penalty="quadratic")
    return cqm


def assert_equal_energies(model, samples, expected):
    """Compare at each sample, minimising over the model's auxiliary variables."""
    count = len(samples.variables)
    columns = [samples.variables.index(name) for name in model.names[:count]]
    values = samples.record.sample[:, columns].T
    labels = [np.searchsorted(model.states[v], values[v]) for v in range(count)]
    minima = energies(model).reshape(*model.n_labels[:count], -1).min(axis=-1)
    assert np.array_equal(minima[*labels], expected)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_dqm_has_the_same_energies(is_sparse, monkeypatch):
    if is_sparse:
        monkeypatch.setattr(discrete, "_MAX_ENTRIES", 0)
        monkeypatch.setattr(discrete, "_MAX_ENTRIES_PER_BIAS", 0)
    dqm = create_dqm(0)
    samples = dimod.ExactDQMSolver().sample_dqm(dqm)
    assert_equal_energies(from_dimod(dqm), samples, samples.record.energy)
    best = as_sampler("exhaustive").sample_dqm(dqm).first
    assert best.energy == dqm.energy(best.sample) == samples.first.energy


def test_named_cases_become_states():
    dqm = dimod.CaseLabelDQM()
    dqm.add_variable(["red", "green"], "wall", shared_labels=True)
    dqm.set_linear_case("wall", "green", -1)
    assert of.solve(from_dimod(dqm), "exhaustive").by_name() == {"wall": "green"}


@pytest.mark.parametrize("has_auxiliaries", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_cqm_has_the_same_energies(seed, has_auxiliaries, monkeypatch):
    if has_auxiliaries:
        monkeypatch.setattr(constrained._Converter, "_is_table_smaller", lambda *_: False)
    cqm = create_cqm(seed)
    samples = dimod.ExactCQMSolver().sample_cqm(cqm)
    expected = np.where(samples.record.is_feasible, samples.record.energy, np.inf)
    assert_equal_energies(from_dimod(cqm), samples, expected)


def test_long_quadratic_penalty_takes_any_coefficients():
    cqm, sizes = dimod.CQM(), np.sqrt(np.arange(2, 15))
    total = sum(size * dimod.Binary(i) for i, size in enumerate(sizes.tolist()))
    cqm.add_constraint(total <= 10, weight=3, penalty="quadratic")
    model = from_dimod(cqm)
    for count in 2, 9:
        slack = max(10 - sizes[:count].sum(), 0)
        bits = [int(slack / 10 * 2**shift) % 2 for shift in range(model.n_variables - 13)]
        expected = 3 * max(sizes[:count].sum() - 10, 0) ** 2
        # The slack is truncated to its last bit, whose square remains. Each term of the expanded
        # square, and the expected value, is rounded at most 8 times.
        truncation = 3 * (10 / 2 ** (len(bits) - 1)) ** 2
        rounding = 2 * 8 * UNIT_ROUNDOFF * 3 * (sizes[:count].sum() + slack + 10) ** 2
        assert (
            abs(model.energy([*(np.arange(13) < count), *bits]) - expected) <= truncation + rounding
        )


def test_round_trip_preserves_knapsack():
    cqm, (x, y) = dimod.CQM(), dimod.Binaries("xy")
    count = dimod.Integer("count", lower_bound=2, upper_bound=4)
    cqm.set_objective(-3 * x - 2 * y - count)
    cqm.add_constraint(2 * x + 2 * y + count <= 5)
    expected = {"x": 1, "y": 0, "count": 3}
    reduced = of.quadratize(from_dimod(cqm))
    assert reduced.lift(dimod.ExactSolver().sample(to_dimod(reduced)).first.sample) == expected
    best = as_sampler("exhaustive").sample_cqm(cqm).first
    assert (best.sample, best.energy, best.is_feasible) == (expected, -6, True)


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: dimod.Real("flow"), "'flow' is real"),
        (lambda: dimod.Integer("count"), "'count' ranges from 0 to 9007199254740991"),
        (
            lambda: np.prod([dimod.Integer(name, upper_bound=10**5) for name in "ij"]),
            "table entries for '[ij]', '[ij]'",
        ),
    ],
)
def test_unsupported_variable_is_named(create, message):
    with pytest.raises(of.OriframeError, match=message):
        from_dimod(create())
