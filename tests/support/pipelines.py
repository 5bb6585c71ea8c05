"""A Hypothesis strategy for random valid pipelines, and the size of the property tests."""

import contextlib
import importlib.util
import os

from hypothesis import HealthCheck, assume, settings
from hypothesis import strategies as st

import oriframe as of
from oriframe.config import get_options
from oriframe.config.option_types import ChoiceType, ComponentType, ListType, ScalarType, UnionType
from oriframe.testing.declarations import iter_components

CASE_COUNT = int(os.environ.get("ORIFRAME_CASES", 300))
SETTINGS = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def get_built_ins(kind):
    """The built-in components of this kind whose optional dependencies are installed."""
    return [
        component
        for component in of.default_registry().components[kind.kind].values()
        if issubclass(component, kind)
        and component.__module__.startswith("oriframe_plugins.")
        and (not component.extra or importlib.util.find_spec(component.extra.module))
    ]


def draw_component(draw, kind, depth):
    """A config for any built-in of this kind, with some of its options set at random."""
    if kind is of.Solver and draw(st.integers(0, depth + 1)) == 1:
        component_class, config = of.Pipeline, {}
    else:
        component_class = draw(st.sampled_from(get_built_ins(kind)))
        config = {"use": component_class.name}
    for name, option in get_options(component_class).items():
        if depth < 4 and (component_class is of.Pipeline or draw(st.booleans())):
            field = option.field
            with contextlib.suppress(ValueError):  # out of range, or not a config value
                value = draw_value(draw, option.type, depth + 1)
                if field.validator:
                    field.validator(None, field, value)
                config[name] = value
    if component_class.name == "exhaustive":  # the default takes minutes behind a reduction
        config["max_labellings"] = 2**12
    return config


def draw_value(draw, option_type, depth):
    scalars = {bool: [False, True], int: [0, 1, 2, 3, 20], float: [0.0, 0.5, 1.0, 3.0]}
    match option_type:
        case ListType(item_type):
            return [draw_value(draw, item_type, depth) for _ in range(draw(st.integers(0, 3)))]
        case ChoiceType(choices):
            return draw(st.sampled_from(tuple(choices)))
        case UnionType(members, is_optional=True):
            return draw_value(draw, members[0], depth) if draw(st.integers(0, 3)) < 3 else None
        case ComponentType(base):
            return draw_component(draw, base, depth)
        case ScalarType(python_type) if python_type in scalars:
            return draw(st.sampled_from(scalars[python_type]))
    raise ValueError(option_type)


@st.composite
def pipelines(draw):
    pipeline = of.Pipeline.from_config(draw_component(draw, of.Solver, 0))
    parts = list(iter_components(pipeline))
    is_rewriting = any(isinstance(p, of.Reduction) or p.name == "encode" for p in parts)
    assume(not (is_rewriting and any(p.extra for p in parts)))  # they take minutes on auxiliaries
    return pipeline
