"""The arguments of a solve, its registry, and the state that a session keeps."""

import pickle
import threading

import attrs
import numpy as np
import pytest

import oriframe as of

from .components import (
    CUBIC,
    MODEL,
    Fake,
    Wrapper,
    create_delegating_solver,
)


@pytest.mark.parametrize(
    "option",
    [
        {"time_limit": -1},
        {"time_limit": np.nan},
        {"time_limit": "1"},
        {"seed": 0.5},
        {"threads": 0},
        {"init": [0, 2]},
        {"observers": print},
        {"observers": ["print"]},
    ],
)
def test_invalid_argument_is_named(option):
    with pytest.raises(of.OriframeError, match=next(iter(option))):
        of.solve(MODEL, "exhaustive", **option)


def test_session_rejects_a_config():
    with pytest.raises(of.ConfigError, match=r"not 'rrr'; use Pipeline\.from_config"):
        of.Session("rrr")


def test_session_keeps_state_until_structure_changes_or_interrupt():
    calls, interrupt = [], threading.Event()

    def minimise(problem, run):
        calls.append((problem.init is not None, bool(run.memory)))
        run.memory["flow"] = 1
        if interrupt.is_set():
            raise KeyboardInterrupt
        return of.Solution([0] * problem.model.n_variables)

    session = of.Pipeline(solver=Fake(minimise)).session()
    session.solve(CUBIC)
    session.solve(MODEL)
    session.solve(of.Model([2, 2], [of.Unary([[5, 2], [1, 0]]), of.Potts([[0, 1]], 3)]))
    assert calls == [(False, False), (False, False), (True, True)]
    interrupt.set()
    with pytest.raises(KeyboardInterrupt):
        session.solve(MODEL)
    interrupt.clear()
    assert session.solve(MODEL).energy == 1
    assert not calls[-1][1]


@attrs.frozen
class Private(of.Solver):
    """Is in no registry but those that a test creates."""

    def minimise(self, problem, run):
        return of.Solution([1, 1])


@pytest.fixture
def registry():
    registry = of.Registry()
    registry.add(Private)
    return registry


@pytest.mark.parametrize("config", ["private", {"solver": "private"}, Wrapper("private")])
def test_inner_stages_resolve_names_in_registry_of_pipeline(registry, config):
    solver = create_delegating_solver(config)
    pipeline = of.Pipeline.from_config(solver, registry)
    for result in pipeline.solve(MODEL), pipeline.session().solve(MODEL), of.solve(MODEL, pipeline):
        assert result.stages[-1].name == "private"
    with pytest.raises(of.ConfigError, match="unknown solver 'private'"):
        of.solve(MODEL, solver)


def test_loading_with_another_registry_leaves_pipeline_unchanged(registry):
    pipeline = of.Pipeline.from_config(create_delegating_solver("private"), registry)
    with pytest.raises(of.ConfigError, match="unknown solver 'private'"):
        of.Pipeline.from_config(pipeline, of.Registry()).solve(MODEL)
    assert pipeline.solve(MODEL).labels.tolist() == [1, 1]


def test_pipeline_with_custom_registry_can_be_pickled(registry):
    pipeline = pickle.loads(pickle.dumps(of.Pipeline.from_config("private", registry)))
    assert pipeline.solve(MODEL).labels.tolist() == [1, 1]


def test_solver_option_as_argument_of_solve_is_rejected():
    with pytest.raises(of.ConfigError, match=r"'iterations'.*time_limit.*go in the pipeline"):
        of.solve(of.Model([2]), "trws", iterations=5)
