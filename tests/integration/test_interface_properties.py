"""Random models of every factor type, through every interface, against brute force.

For a long run: ORIFRAME_CASES=100000 pytest tests/integration/test_interface_properties.py
"""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oriframe as of
from oriframe import testing
from oriframe.numerics import EPSILON, RELATIVE_TOLERANCE
from oriframe.testing.conformance import _is_checkable
from oriframe.testing.declarations import declares_bound, is_exact_on, may_refuse
from oriframe.testing.fixed_point import compute_rounded_energies
from oriframe.testing.oracle import Oracle, compute_enumerated_magnitude
from oriframe.testing.shrinking import format_case
from tests.support import global_factors
from tests.support.pipelines import CASE_COUNT, SETTINGS, pipelines

ALL_TYPES = (of.Factors,)
MODEL_CLASSES = [
    of.Accepts(factor_types=ALL_TYPES),
    of.Accepts(factor_types=ALL_TYPES, labels=2),
    of.Accepts(factor_types=ALL_TYPES, order=2),
    of.Accepts(order=2, submodular=True),
]
#: The pipelines that users run most often. The others are random.
COMMON_PIPELINES = [*map(of.Pipeline.from_config, ["auto", "rrr", "exact", "trws", "graphcut"])]
MODELS_PER_PIPELINE = 5


def draw_model(rng):
    """A model of the kit, or one of long factors. Half have more forbidden labels, and -0.0."""
    if rng.random() < 0.25:
        kind, seed = rng.choice(list(global_factors.GENERATORS)), rng.integers(2**32)
        model, _ = global_factors.draw_model(kind, seed, *rng.integers([3, 2], [6, 4]))
    else:
        model = testing.random_model(rng, rng.choice(MODEL_CLASSES))
    if not model.n_variables or rng.random() < 0.5:
        return model
    costs = rng.choice(
        [0.0, -0.0, np.inf], (model.n_variables, model.max_labels), p=[0.4, 0.45, 0.15]
    )
    costs[np.arange(model.max_labels) >= model.n_labels[:, None]] = np.inf
    return model.with_factors([*model.factors, of.Unary(costs)])


def check_result(result, model):
    labels, persistent = result.labels.ravel(), result.persistent.ravel()
    assert result.energy == pytest.approx(model.energy(labels), rel=0, abs=result.tolerance)
    oracle = Oracle(model)
    if result.tolerance < np.inf:
        solution = of.Solution(labels, result.lower_bound, persistent, energy=result.energy)
        oracle.check_claims(solution, result.tolerance)
    assert result.status != "infeasible" or oracle.optimum == np.inf


def create_unaries(model, item_count, rng):
    unaries = rng.integers(-4, 5, (item_count, model.n_variables, model.max_labels)) / 2
    unaries[rng.random(unaries.shape) < rng.choice([0, 0.15])] = np.inf
    unaries[:, np.arange(model.max_labels) >= model.n_labels[:, None]] = np.inf
    return unaries


def check_solve(pipeline, model, rng):
    init = rng.integers(model.n_labels) if rng.random() < 0.3 else None
    check_result(pipeline.solve(model, init=init), model)


def check_batch(pipeline, model, rng):
    unaries = create_unaries(model, 3, rng)
    for unary, result in zip(unaries, of.solve_batch(model, unaries, pipeline), strict=True):
        check_result(result, model.with_factors([*model.factors, of.Unary(unary)]))


def check_updates(pipeline, model, rng):
    session = pipeline.session()
    check_result(session.solve(model), model)
    for unary in create_unaries(model, 3, rng):
        variable = rng.integers(model.n_variables)
        result = session.update_unary([variable], unary[variable])
        check_result(result, session.model)


def check_queries(pipeline, model, rng):
    """The queries run with their default pipelines."""
    energies = compute_rounded_energies(model)
    if not len(expected := np.sort(energies[energies < np.inf])[:4]):
        return
    tolerance = RELATIVE_TOLERANCE * compute_enumerated_magnitude(model)
    results = of.solve_k_best(model, 4)
    # The tolerance excludes offsets, at whose scale the totals are rounded.
    approximate = functools.partial(pytest.approx, abs=tolerance, rel=2 * EPSILON)
    proved = [result.energy for result in results[: results.proved_count]]
    assert proved == approximate(expected[: len(proved)])
    assert len({result.labels.tobytes() for result in results}) == len(expected)
    min_marginals = of.compute_min_marginals(model).reshape(model.n_variables, -1)
    for variable, count in enumerate(model.n_labels):
        minima = np.moveaxis(energies, variable, 0).reshape(count, -1).min(axis=1)
        assert min_marginals[variable, :count] == approximate(minima)


@pytest.mark.parametrize("check", [check_solve, check_batch, check_updates, check_queries])
def test_claims_hold_for_all_factor_types(check):
    checked_models = []

    @settings(SETTINGS, max_examples=CASE_COUNT // (6 * MODELS_PER_PIPELINE))
    @given(st.sampled_from(COMMON_PIPELINES) | pipelines(), st.integers(0, 2**32))
    def check_example(pipeline, seed):
        rng = np.random.default_rng(seed)
        for _ in range(MODELS_PER_PIPELINE):
            case = testing.Case(draw_model(rng))
            if not case.model.n_variables or not _is_checkable(pipeline, case):
                continue
            try:
                check(pipeline, case.model, rng)
            except of.UnsupportedModelError, of.LimitError:
                continue
            except Exception as error:
                error.add_note(format_case(case))
                raise
            checked_models.append(case.model)

    check_example()
    assert len(checked_models) >= CASE_COUNT // 24


def test_lagrangian_accepts_constraint_on_fixed_variables():
    label_sets = of.SparseUnary([0, 0, 1, 2], [1, 10, 0, 0], [1, 0, 0, 0])
    model = of.Model([17] * 3, [label_sets, of.Linear([[1, 2]], [[0.5, 0.25]], 9.25, 9.25, 4)])
    testing.check_case({"use": "lagrangian", "solver": "trws"}, model)


def test_declarations_do_not_hold_with_weaker_options():
    load, case = of.Pipeline.from_config, testing.Case(of.Model([2]))
    assert is_exact_on(load("hbfs"), case)
    assert not is_exact_on(load({"use": "hbfs", "work": 0.5}), case)
    assert not is_exact_on(load({"use": "milp", "nodes": 1}), case)
    assert declares_bound(load({"use": "lagrangian", "solver": "trws"}))
    assert not declares_bound(load({"use": "lagrangian", "solver": "anneal"}))


def test_kit_checks_min_marginals_against_exact_sums():
    factors = [
        of.Unary([[-64.0000000000172, -64.00000000084019], [63.99999999970121, np.inf]]),
        of.Unary([[-64, -1862709.149230957]], [0]),
        of.Unary([[-1862581.149230957]], [1]),
        of.Unary([[64, 1862709.149230957]], [0]),
    ]
    testing.check_case("elimination", of.Model([2, 1], factors))


def test_binary_reduction_refuses_lowered_clique_with_more_labels():
    model = of.Model([2, 4, 3], [of.HigherOrderPotts([[0, 1, 2]], 1e-11, 9)])
    config = {"reduction": "random", "solver": "aobb"}
    with pytest.raises(of.UnsupportedModelError, match="random takes at most 2 labels"):
        of.solve(model, config)
    assert may_refuse(of.Pipeline.from_config(config), testing.Case(model))


def test_binary_preprocessor_refuses_ori_graph_with_more_labels():
    label_sets = of.SparseUnary([1] * 4, [0, 1, 18, 31], [0, 0, 511153812974, 201085701646])
    model = of.Model([2, 40], [label_sets, of.Linear([[1, 0]], [[0.25, 0.25]], 4.75, 5.75, 1e12)])
    reduction = {"use": "ori", "objective": "auxiliaries", "solver": {"preprocess": ["persist"]}}
    config = {"preprocess": ["encode"], "reduction": reduction}
    with pytest.raises(of.UnsupportedModelError, match=r"ORI graph.*persist takes at most 2"):
        of.solve(model, config)
    testing.check_case(config, model)


def test_kit_applies_tolerance_of_hard_constraint():
    constraint = of.Linear([[2, 0, 1, 3]], np.array([[2, 2, 1, 1]]) / 3, lower=2)
    model = of.Model([2] * 4, [constraint])
    assert testing.energies(model)[1, 1, 1, 1] == model.energy([1, 1, 1, 1]) == 0
    testing.check_case("elimination", model)
