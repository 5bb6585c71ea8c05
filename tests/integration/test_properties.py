"""Random models crossed with random valid pipelines, against brute force.

bound <= optimum <= energy; `optimal` and `infeasible` are true; the persistent variables extend to
an optimum; a warm start never gets worse; the same seed gives the same answer.
For a long run: ORIFRAME_CASES=100000 pytest tests/integration/test_properties.py
"""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import oriframe as of
from oriframe import testing
from oriframe.numerics import RELATIVE_TOLERANCE
from oriframe.testing.fixed_point import compute_exact_energies, to_fixed, to_float
from oriframe.testing.oracle import compute_documented_tolerance
from tests.support.pipelines import CASE_COUNT, SETTINGS, pipelines

CASES_PER_PIPELINE = 5
REGRESSIONS = json.loads((Path(__file__).parents[1] / "data/session_regressions.json").read_text())


def generate_cases(pipeline, seed):
    """The first few random cases that the pipeline accepts."""
    rng = np.random.default_rng(seed)
    model_classes = [of.Accepts(), of.Accepts(labels=2), of.Accepts(order=2, submodular=True)]
    cases = (
        testing.random_case(rng, model_classes[rng.choice(3, p=[0.6, 0.25, 0.15])])
        for _ in range(40)
    )
    return list(
        itertools.islice((c for c in cases if testing.takes(pipeline, c)), CASES_PER_PIPELINE)
    )


def check_case(pipeline, case):
    """Check every claim, and return whether the pipeline solved the case."""
    try:
        testing.check_case(pipeline, case)
        serial = pipeline.solve(case.model, seed=case.seed, threads=1)
    except of.UnsupportedModelError, of.LimitError:  # the kit has accepted this refusal
        return False
    except testing.ConformanceError as failure:
        if failure.promise != "raised LimitError":  # a random option may set a tiny limit
            raise
        return False
    is_deterministic = "workers" not in str(pipeline.to_config())  # CP-SAT's subsolvers race
    if is_deterministic and case.earlier is None and case.seed < 25:
        parallel = pipeline.solve(case.model, seed=case.seed, threads=3)
        assert serial.labels.tolist() == parallel.labels.tolist()
        assert serial.lower_bound == parallel.lower_bound
    return True


def test_claims_hold_for_random_pipelines():
    checked = []

    @settings(SETTINGS, max_examples=CASE_COUNT // CASES_PER_PIPELINE)
    @given(pipelines(), st.integers(0, 2**32))
    def check_example(pipeline, seed):
        cases = generate_cases(pipeline, seed)
        assume(cases)
        checked.extend(check_case(pipeline, case) for case in cases)

    check_example()
    assert sum(checked) >= CASE_COUNT // 2


def generate_frames(seed):
    """Yield four narrow grids of one structure: too large to enumerate, but of small width."""
    rng = np.random.default_rng(seed)
    rows, label_count = rng.integers(6, 16), rng.choice([2, 2, 3, 4])
    unit = rng.choice([1, 0.1, 1e-9])  # multiples of 0.1 tie up to rounding
    unary = unit * rng.integers(9, size=(rows, 3, label_count)).astype(float)
    unary[rng.random(unary.shape) < rng.choice([0, 0.03])] = np.inf
    low = rng.choice([0, 0, -2])
    weights = [unit * rng.integers(low, 5, shape) for shape in [(rows - 1, 3), (rows, 2)]]
    steps = np.abs(np.subtract.outer(*[np.arange(label_count)] * 2))
    table = [None, None, np.minimum(steps, 2), steps**2][rng.integers(4)]
    triples = np.arange(3 * rows).reshape(rows, 3)[: rng.choice([0, 0, rows])]
    cubic = of.Table(triples, unit * rng.integers(5, size=(len(triples), *[label_count] * 3)))
    for _ in range(4):
        grid = of.Model.grid(unary, table, weights)
        yield of.Model(grid.n_labels, [*grid.factors, cubic])
        for costs in unary, weights[0]:
            changed = rng.random(costs.shape) < rng.choice([0, 0.03, 0.5])
            costs[changed] = unit * rng.choice([0, 1, 3, 8, 1e13], changed.sum())


def generate_ill_conditioned_frames(seed):
    """Yield similar grids with a few costs of every kind up to 1e24 times the others."""
    rng = np.random.default_rng(seed)
    rows, label_count = rng.integers(4, 14), rng.choice([2, 2, 3, 4])
    unit = rng.choice([1, 1, 0.1, 1e-12])
    outlier = rng.choice([1e6, 1e9, 1e11, 1e12, 1e13, 1e14, 1e16, 1e24])
    outlier_rate, sign = rng.choice([0, 0.03, 0.2]), rng.choice([1, 1, 1, -1])

    def sample_costs(high, shape, low=0, sign=1):
        costs = rng.integers(low, high, shape).astype(float)
        is_outlier = rng.random(shape) < outlier_rate * rng.integers(2)
        costs[is_outlier] = outlier * rng.choice([1, 1, 3, sign], is_outlier.sum())
        return unit * costs

    unary = sample_costs(19, (rows, 3, label_count), sign=sign)
    unary[rng.random(unary.shape) < rng.choice([0, 0, 0.03])] = np.inf
    low = rng.choice([0, 0, -3])
    weights = [sample_costs(7, shape, low) for shape in [(rows - 1, 3), (rows, 2)]]
    steps = np.abs(np.subtract.outer(*[np.arange(label_count)] * 2))
    table = [None, None, np.minimum(steps, 2), steps**2][rng.integers(4)]
    triples = np.arange(3 * rows).reshape(rows, 3)[: rng.choice([0, rows])]
    cubic = of.Table(triples, sample_costs(7, (len(triples), *[label_count] * 3)))
    for _ in range(4):
        grid = of.Model.grid(unary, table, weights)
        yield of.Model(grid.n_labels, [*grid.factors, cubic])
        for costs in unary, weights[0]:
            changed = rng.random(costs.shape) < rng.choice([0, 0.05, 0.5])
            costs[changed] = sample_costs(9, changed.sum())


def compute_optimum(model):
    return compute_exact_energies(model, first=0).item()


def check_session(pipeline, models):
    """Check each claim against exact arithmetic, and return how many solves were not refused."""
    session, checked_count = pipeline.session(), 0
    for model in models:
        try:
            result = session.solve(model, time_limit=0.2)
        except of.UnsupportedModelError, of.LimitError:
            continue
        checked_count += 1
        optimum = compute_optimum(model)
        if result.energy < np.inf:
            tolerance = compute_documented_tolerance(model, result.labels.ravel(), result.stages)
            assert result.tolerance == pytest.approx(tolerance, rel=1e-9, abs=0)
        else:  # forbidden labels pay no finite scale
            tolerance = RELATIVE_TOLERANCE * abs(to_float(optimum))
        threshold = optimum + to_fixed(tolerance)
        assert result.status == "optimal" or to_fixed(result.lower_bound) <= threshold
        proved = {int(v): int(result.labels[v]) for v in np.flatnonzero(result.persistent)}
        assert compute_optimum(of.observe(model, proved)) <= threshold
    return checked_count


def test_session_claims_hold_on_larger_models():
    checked_counts = []

    @settings(SETTINGS, max_examples=CASE_COUNT // 10)
    @given(
        pipelines(),
        st.sampled_from([generate_frames, generate_ill_conditioned_frames]),
        st.integers(0, 2**32),
    )
    def check_example(pipeline, generate_models, seed):
        checked_counts.append(check_session(pipeline, generate_models(seed)))

    check_example()
    assert sum(checked_counts) >= CASE_COUNT // 10


@pytest.mark.parametrize("name", REGRESSIONS)
def test_session_claims_hold_on_regression_case(name):
    models = [
        of.Model(model["n_labels"], [getattr(of, kind)(*args) for kind, *args in model["factors"]])
        for model in REGRESSIONS[name]["models"]
    ]
    pipeline = of.Pipeline.from_config(REGRESSIONS[name]["pipeline"])
    assert check_session(pipeline, models) == len(models)


def test_time_limit_accepts_numpy_scalar():
    model = next(generate_frames(0))
    result = of.solve(model, {"use": "chain", "timed": ["elimination"]}, time_limit=np.float64(60))
    assert result.energy == pytest.approx(to_float(compute_optimum(model)))
