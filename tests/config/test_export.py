"""Converting pipelines back to tables and TOML."""

import pickle
import tomllib

import pytest

import oriframe as of

from .components import PIPELINE, TOML, Direction, Logged, Search


def test_toml_round_trip_omits_defaults(load):
    assert tomllib.loads(PIPELINE.to_toml()) == tomllib.loads(TOML)
    pipeline = of.Pipeline(solver=Search(max_restarts=None, then=of.Pipeline(solver=Search())))
    assert load(tomllib.loads(pipeline.to_toml())) == pipeline
    assert pickle.loads(pickle.dumps(pipeline)) == pipeline


def test_python_object_is_valid_option_but_not_toml(load):
    pipeline = load({"use": "search", "propose": print})
    assert pipeline.solver.propose is print
    with pytest.raises(of.ConfigError, match="TOML cannot hold"):
        pipeline.to_toml()


@pytest.mark.parametrize("preset", sorted(of.default_registry().presets))
def test_round_trip_preserves_preset(preset):
    pipeline = of.Pipeline.from_config(preset)
    assert of.Pipeline.from_config(tomllib.loads(pipeline.to_toml())) == pipeline


def test_round_trip_preserves_paths_and_enumerations(registry, load):
    registry.add(Logged)
    pipeline = load(Logged(directory="out", direction=Direction.DOWN, weights=[1]))
    assert load(tomllib.loads(pipeline.to_toml())) == pipeline
