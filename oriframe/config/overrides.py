"""Overriding options of a config by their dotted paths, such as ``solver.move.reduction``."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from .. import limits
from ..components import Component, Solver
from ..errors import ConfigError, format_unknown_name
from .loader import Config, Loader, is_config_path, is_none, match_case
from .option_types import ComponentType, ListType, OptionType, TableType, UnionType
from .options import get_options
from .toml_files import read_toml

_PATH = re.compile(r"[\w-]+(\.[\w-]+|\[\d+\])*")


class _Override(NamedTuple):
    path: str
    #: The part of the path below the value that is being edited.
    keys: tuple[str, ...]
    value: Any


def apply_overrides(
    loader: Loader, config: Config, overrides: Mapping[str, Any]
) -> tuple[Config, dict[str, str]]:
    """Replace options of a pipeline's config. The order of `overrides` has no effect.

    Parameters
    ----------
    loader : Loader
        Resolves the names along each path. The values are validated when it loads the result.
    config : Config
        It is not modified.
    overrides : mapping
        The new value for each path.

    Returns
    -------
    Config
        The edited config.
    dict
        The reason for each path that the config does not have.

    Raises
    ------
    ConfigError
        If a path is malformed, or two paths name one option.
    """
    if not overrides:
        return config, {}
    table: Any = read_toml(Path(config)) if is_config_path(config) else config
    if loader.select_class(Solver, table)[0].is_stage:
        table = {"solver": table}
    editor = _Editor(loader)
    parsed = [_Override(path, _split_path(path), value) for path, value in overrides.items()]
    return editor.edit_value(ComponentType(Solver), table, parsed), editor.rejections


def _split_path(path: str) -> tuple[str, ...]:
    if not (isinstance(path, str) and _PATH.fullmatch(path)):
        raise ConfigError(
            f"{path!r} is not the path of an option, such as solver.cycles or preprocess[0].solver"
        )
    keys = tuple(re.findall(r"[\w-]+", path))
    limits.check_limit(len(keys), limits.CONFIG_DEPTH, "keys in the path of an option")
    return keys


def _route_to_solver(overrides: list[_Override], pipeline_keys: Container[str]) -> list[_Override]:
    """Prefix `solver` to the overrides that do not start with one of `pipeline_keys`."""
    return [
        override
        if override.keys[0].lower() in pipeline_keys
        else override._replace(keys=("solver", *override.keys))
        for override in overrides
    ]


@attrs.frozen
class _Editor:
    """Copies a config along the overridden paths, where it expands presets and defaults."""

    loader: Loader
    rejections: dict[str, str] = attrs.field(factory=dict)

    def edit_value(self, option_type: OptionType, value: Any, overrides: list[_Override]) -> Any:
        """Replace `value` itself if an override ends here, and then the options inside it."""
        match [override for override in overrides if not override.keys]:
            case [replacement]:
                value = replacement.value
            case [first, second, *_]:
                raise ConfigError(f"{first.path} and {second.path} set the same option")
        if not (overrides := [override for override in overrides if override.keys]):
            return value
        if is_none(value) or value is attrs.NOTHING:
            self._reject(overrides, "{parent} is not set")
            return value
        for member in option_type.members if isinstance(option_type, UnionType) else [option_type]:
            match member:
                case ComponentType(base):
                    return self._edit_component(base, value, overrides)
                case ListType(item_type):
                    items = value if isinstance(value, list | tuple) else [value]
                    table = {str(index): item for index, item in enumerate(items)}
                    types = dict.fromkeys(table, item_type)
                    return [*self._edit_table(table, types, overrides, "index").values()]
                case TableType(item_type) if isinstance(value, Mapping):
                    keys = [*value, *(override.keys[0] for override in overrides)]
                    return self._edit_table(value, dict.fromkeys(keys, item_type), overrides, "key")
        self._reject(overrides, "{parent} has no options")
        return value

    def _edit_component(
        self, base: type[Component], config: Any, overrides: list[_Override]
    ) -> dict[str, Any]:
        component_class, given = self.loader.select_class(base, config)
        options = get_options(component_class)
        types = {name: option.type for name, option in options.items()}
        if component_class is self.loader.pipeline_class:
            overrides = _route_to_solver(overrides, options)
        elif use := next((item for item in overrides if item.keys == ("use",)), None):
            others = [override for override in overrides if override is not use]
            return self._edit_component(base, {**given, "use": use.value}, others)
        elif base is Solver:
            # A solver stands for the pipeline that consists of it, so it has those keys too.
            outer_options = get_options(self.loader.pipeline_class)
            outer_keys = outer_options.keys() - options.keys()
            types |= {key: outer_options[key].type for key in outer_keys}
            if any(override.keys[0].lower() in outer_keys for override in overrides):
                routed = _route_to_solver(overrides, outer_keys)
                return self._edit_component(base, {"solver": config}, routed)
        table = {match_case(key, options): value for key, value in given.items()}
        defaults = {name: option.default for name, option in options.items()}
        noun = f"{component_class.name} option"
        return {"use": component_class, **self._edit_table(table, types, overrides, noun, defaults)}

    def _edit_table(
        self,
        table: Mapping[str, Any],
        types: Mapping[str, OptionType],
        overrides: list[_Override],
        noun: str,
        defaults: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Return a copy of `table` whose keys, which `types` lists, have their overrides."""
        by_key, edited = defaultdict(list), dict(table)
        for override in overrides:
            if (key := match_case(override.keys[0], types)) in types:
                by_key[key].append(override._replace(keys=override.keys[1:]))
            else:
                self.rejections[override.path] = format_unknown_name(noun, key, types)
        for key, inner_overrides in by_key.items():
            value = table.get(key, (defaults or {}).get(key))
            if (value := self.edit_value(types[key], value, inner_overrides)) is not attrs.NOTHING:
                edited[key] = value
        return edited

    def _reject(self, overrides: list[_Override], template: str) -> None:
        for path, keys, _ in overrides:
            parent = ".".join(_split_path(path)[: -len(keys)])
            self.rejections[path] = f"{template.format(parent=parent)}."
