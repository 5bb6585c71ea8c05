"""Overriding options by their dotted paths."""

import copy
import re

import pytest

import oriframe as of

from .components import PIPELINE, TOML, Logged, Search, Trim


@pytest.fixture
def override(registry):
    return lambda config, overrides: of.Pipeline.from_config(config, registry, overrides=overrides)


@pytest.mark.parametrize("path", ["solver.steps", "steps", "Solver.STEPS"])
@pytest.mark.parametrize(
    "config", ["search", "quick", Search, Search(steps=7), {"solver": "quick"}]
)
def test_solver_option_is_overridden_in_every_form_of_config(override, config, path):
    assert override(config, {path: 5}) == of.Pipeline(solver=Search(steps=5))


def test_other_options_of_a_file_or_an_object_are_kept(override, load, tmp_path):
    (path := tmp_path / "pipeline.toml").write_text(TOML, "utf-8")
    overrides = {"preprocess[0].depth": 4, "then.greedy": True}
    solver = Search(order="back", then=Search(temperature=2.0, greedy=True))
    expected = of.Pipeline(preprocess=(Trim(4),), solver=solver)
    assert override(path, overrides) == override(PIPELINE, overrides) == expected
    assert of.Pipeline.from_config(load(path), overrides=overrides) == expected
    assert load(path) == PIPELINE


def test_order_has_no_effect_and_config_is_not_modified(override):
    config = {"solver": {"use": "search", "then": {"use": "search", "greedy": True}}}
    original = copy.deepcopy(config)
    items = [("then.steps", 3), ("solver.then", "quick"), ("then.order", "back")]
    for ordered in items, items[::-1]:
        assert override(config, dict(ordered)).solver.then == Search(steps=3, order="back")
    assert config == original


def test_override_supplies_required_option_and_turns_solver_into_pipeline(override):
    overrides = {"then.preprocess": "trim", "then.preprocess.0.depth": 2, "then.steps": 3}
    expected = of.Pipeline(preprocess=(Trim(2),), solver=Search(steps=3))
    assert override({"use": "search", "then": "search"}, overrides).solver.then == expected


def test_use_keeps_options_and_mapping_gains_key(override):
    solver = override("quick", {"use": Logged, "counts.a": 1}).solver
    assert solver == Logged(steps=2, counts={"a": 1})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"step": 1}, "cannot set step: unknown search option 'step'. Did you mean 'steps'?"),
        ({"solvr.steps": 1}, "Did you mean 'solver'?"),
        ({"steps": "many"}, "solver.steps: expected an integer, not 'many'"),
        ({"steps": 0}, "'steps' must be >= 1"),
        ({"order": "up"}, "solver.order: unknown value 'up'. Allowed: back, forward."),
        ({"steps.x": 1}, "cannot set steps.x: steps has no options"),
        ({"then.steps": 1}, "cannot set then.steps: then is not set"),
        ({"preprocess[0].depth": 1}, "unknown index '0'. Allowed: none"),
        ({"steps": 1, "solver.steps": 2}, "steps and solver.steps set the same option"),
        ({"solver..steps": 1}, "'solver..steps' is not the path of an option"),
    ],
)
def test_invalid_override_is_named(override, overrides, message):
    with pytest.raises(of.ConfigError, match=re.escape(message)):
        override("quick", overrides)
