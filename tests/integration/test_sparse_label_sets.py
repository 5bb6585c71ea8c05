"""Solvers and preprocessors on sparse models are correct, and never pad the unary costs."""

import numpy as np
import pytest

import oriframe as of
from oriframe.model import LabelSpace
from oriframe_plugins.solvers.exact import combilp
from tests.support.sparse import compute_sparse_optimum, make_sparse_model

#: The layout and the number of label ids.
VARIANTS = ("listed", 40), ("listed", 10**6), ("mixed_counts", 40), ("mostly_inf", 40)
#: The label count above which no test model may be padded.
MAX_PADDED_LABELS = 100


@pytest.fixture(autouse=True)
def forbid_padding(monkeypatch):
    to_dense = LabelSpace.to_dense

    def check_width(space, width):
        is_compact = (len(space.offsets) - 1) * width <= 8 * len(space.labels)
        assert width <= MAX_PADDED_LABELS or is_compact
        return to_dense(space, width)

    monkeypatch.setattr(LabelSpace, "to_dense", check_width)


def iter_cases(seed_count=3, **options):
    for seed in range(seed_count):
        for layout, id_count in VARIANTS:
            order = options.get("order", 2) if id_count < 100 else 2
            model, label_sets = make_sparse_model(
                seed, layout, id_count=id_count, **options | {"order": order}
            )
            assert model.canonical.is_sparse
            yield model, compute_sparse_optimum(model, label_sets)


def assert_proved(result, optimum):
    assert result.energy == pytest.approx(optimum)
    assert result.lower_bound == result.energy


@pytest.mark.parametrize(
    "config",
    [
        *("auto", "elimination", "aobb", "hbfs", "exhaustive", "combilp"),
        *({"preprocess": p, "solver": "elimination"} for p in ("dee", "peel", "components")),
    ],
    ids=str,
)
def test_exact_pipeline_proves_the_optimum(config):
    for model, optimum in iter_cases(order=3):
        assert_proved(of.solve(model, config), optimum)


def test_milp_proves_the_optimum():
    for model, optimum in iter_cases(seed_count=1):
        assert_proved(of.solve(model, "milp"), optimum)


def test_combilp_proves_the_optimum_from_ragged_messages(monkeypatch):
    monkeypatch.setattr(combilp, "_MAX_TABLE_ENTRIES", 0)
    results = [(of.solve(m, {"use": "combilp", "iterations": 1}), o) for m, o in iter_cases(6)]
    for result, optimum in results:
        assert_proved(result, optimum)
    assert any("undecided" in stage.figures for result, _ in results for stage in result.stages)


@pytest.mark.parametrize("solver", ["tree", "trws"])
def test_message_passing_is_exact_on_a_forest(solver):
    for model, optimum in iter_cases(is_forest=True):
        assert of.solve(model, solver).energy == pytest.approx(optimum)


@pytest.mark.parametrize(
    "config",
    ["trws", "srmp", "dd", "lns", "bp", {"use": "bp", "schedule": "parallel", "damping": 0.3}],
    ids=str,
)
def test_approximate_solver_has_a_valid_bound_and_is_mostly_optimal(config):
    is_optimal = []
    for model, optimum in iter_cases():
        result = of.solve(model, config)
        assert result.lower_bound <= optimum + 1e-9
        is_optimal.append(result.energy == pytest.approx(optimum))
    assert np.mean(is_optimal) >= 0.75


def test_large_offsets_of_listed_costs_do_not_prevent_a_proof():
    unary = of.SparseUnary([0, 0, 1, 1], [7, 900, 7, 900], 1e15 + np.array([0, 0.5, 0.75, 0]))
    result = of.solve(of.Model([1000] * 2, [unary, of.Potts([[0, 1]], 0.625)]), "trws")
    assert result.labels.tolist() == [900, 900]
    assert result.tolerance < 1e-9


def test_soften_can_keep_label_sets():
    equality = of.Pairwise([[0, 1]], np.where(np.eye(20), 0, np.inf))
    model = of.Model([20] * 2, [of.SparseUnary([0, 1], [3, 4], 1), equality])
    softened = of.soften(model, keep_label_sets=True)
    assert softened.energy([3, 4]) < softened.energy([3, 3]) == np.inf
    assert of.soften(model).energy([3, 3]) < np.inf


def test_evidence_lists_labels():
    model, label_sets = make_sparse_model(2, id_count=10**6)
    label_sets[0], label_sets[1] = label_sets[0][-1:], label_sets[1][:2]
    observed = of.observe(model, {0: label_sets[0][0], 1: set(label_sets[1])})
    assert isinstance(observed.factors[-1], of.SparseUnary)
    assert_proved(of.solve(observed), compute_sparse_optimum(model, label_sets))
    assert of.solve(of.observe(model, {0: 1, "0": 2})).status == "infeasible"


def test_infinite_potts_weight_takes_any_label_ids():
    unary = of.SparseUnary([0, 0, 1, 1], [5, 999_999, 8, 999_999], [0, 2, 0, 3])
    assert_proved(of.solve(of.Model([10**6] * 2, [unary, of.Potts([[0, 1]], np.inf)])), 5)


def test_auto_eliminates_a_ring_with_one_large_domain():
    rng, n = np.random.default_rng(0), 10_000
    edges = np.column_stack([np.arange(n), np.roll(np.arange(n), 1)])
    unaries = of.Unary(rng.random((1, n)), [0]), of.Unary(rng.random((n - 1, 2)), np.arange(1, n))
    result = of.solve(
        of.Model([n, *[2] * (n - 1)], [*unaries, of.Potts(edges, rng.normal(size=n))])
    )
    assert result.status == "optimal"
    assert [stage.name for stage in result.stages] == ["auto", "elimination"]


@pytest.mark.parametrize("solver", ["trws", "bp"])
def test_session_handles_changed_label_sets(solver):
    session = of.Pipeline.from_config(solver).session()
    for labels in [3, 50, 4, 50], [3, 50, 3, 60]:
        unary = of.SparseUnary([0, 0, 1, 1], labels, [1, 0, 1, 0])
        result = session.solve(of.Model([100] * 2, [unary, of.Potts([[0, 1]], 5)]))
    assert result.labels.tolist() == [3, 3]


def test_trws_sweeps_a_shuffled_chain_in_a_local_order():
    rng, n = np.random.default_rng(0), 20_000
    path, labels = rng.permutation(n), np.tile([3, 40], n)
    costs = np.zeros((n, 2))
    costs[path[0], 0] = costs[path[-1], 1] = 1  # only a sweep along the path connects the ends
    unary = of.SparseUnary(np.arange(n).repeat(2), labels, costs.ravel())
    model = of.Model([100] * n, [unary, of.Potts(np.column_stack([path[:-1], path[1:]]), 2)])
    assert_proved(of.solve(model, {"use": "trws", "iterations": 1}), 1)


@pytest.mark.parametrize("seed", range(3))
def test_global_factors_are_encoded_at_the_allowed_labels(seed):
    model, label_sets = make_sparse_model(seed, id_count=10**6)
    for batch in of.LabelCost(np.full(10**6, 2.0)), of.AllDifferent([range(5)]):
        factors = of.Model(model.n_labels, [*model.factors, batch]).merged_factors
        extended = of.Model(model.n_labels, factors)
        assert_proved(
            of.solve(extended, "elimination"), compute_sparse_optimum(extended, label_sets)
        )
