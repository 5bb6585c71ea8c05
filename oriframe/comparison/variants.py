"""The variants of a comparison: each pipeline with each combination of swept option values."""

import itertools
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..errors import ConfigError
from ..runtime import Pipeline, override_pipeline
from .names import assign_names, assign_value_names
from .rows import Options, format_variant


class Variant(NamedTuple):
    """A named pipeline, in which `options` have been overridden."""

    name: str
    options: Options
    pipeline: Pipeline


def build_variants(
    pipelines: Any, overrides: Mapping[str, Any], sweep: Mapping[str, Any]
) -> list[Variant]:
    """Build and validate the variants for these arguments of `compare`.

    A pipeline ignores the paths that it lacks, so a baseline appears once beside a swept pipeline.
    """
    if repeated_paths := [path for path in sweep if path in overrides]:
        raise ConfigError(f"{repeated_paths[0]} is both overridden and swept")
    all_values = {path: [value] for path, value in overrides.items()} | dict(sweep)
    axes = {path: assign_value_names(values, path) for path, values in all_values.items()}
    variants: dict[object, Variant] = {}
    reasons: dict[str, dict[str, str]] = defaultdict(dict)
    for name, config in assign_names(pipelines, "pipeline").items():
        for combination in itertools.product(*axes.values()):
            options = dict(zip(axes, combination, strict=True))
            values = {path: axes[path][value_name] for path, value_name in options.items()}
            try:
                pipeline, rejections = override_pipeline(config, values)
            except ConfigError as error:
                prefix = f"{format_variant(name, options)}: " if options else ""
                raise ConfigError(f"{prefix}{error}") from None
            for path, reason in rejections.items():
                reasons[path][name] = reason
                del options[path]
            variants.setdefault((name, *options.items()), Variant(name, options, pipeline))
    for path, by_name in reasons.items():
        if not any(path in variant.options for variant in variants.values()):
            details = " ".join(f"In {name}: {reason}" for name, reason in by_name.items())
            raise ConfigError(f"cannot set {path} in any pipeline. {details}")
    return list(variants.values())
