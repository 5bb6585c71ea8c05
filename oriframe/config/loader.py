"""Building components from names, tables, classes and objects."""

import numbers
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

import attrs

from .. import limits
from ..components import Component, Registry, Solver
from ..errors import ConfigError, OriframeError, format_unknown_name
from .export import NONE_KEYWORD
from .option_types import (
    ChoiceType,
    ComponentType,
    ListType,
    OptionType,
    ScalarType,
    TableType,
    UnionType,
)
from .options import get_component_options, get_options, is_undeclared_option
from .toml_files import read_toml

#: A solver or a pipeline: a name, the path of a TOML file, a table, an object or a class.
Config = str | os.PathLike[str] | Mapping[str, Any] | Solver | type[Solver]

#: For each scalar type: the values that convert to it without loss, and its name in errors.
_SCALAR_TYPES: dict[type, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (numbers.Integral, "an integer"),
    float: (numbers.Real, "a number"),
    str: (str, "a string"),
    Path: (str | os.PathLike, "a path"),
}


class Loader(NamedTuple):
    """Builds components from configs, and validates every name and option.

    Attributes
    ----------
    registry : Registry
        Resolves the names of components and presets.
    pipeline_class : type
        The solver that a table without `use` describes.
    """

    registry: Registry
    pipeline_class: type[Solver]

    def load_solver(self, config: Config) -> Solver:
        """Build the solver or pipeline that `config`, or the file that it names, describes."""
        if not is_config_path(config):
            return self.load_component(Solver, config)
        table = read_toml(Path(config))
        try:
            return self.load_solver(table)
        except OriframeError as error:
            raise type(error)(f"{config}: {error}") from None

    def load_component[C: Component](self, base: type[C], config: object, where: str = "") -> C:
        """Build the `base` that `config` describes. `where` is its dotted path, for errors."""
        limits.check_limit(where.count("."), limits.CONFIG_DEPTH, "config nesting depth")
        prefix = f"{where}: " if where else ""
        try:
            component_class, given = self.select_class(base, config)
            if component_class.extra:
                component_class.extra.require(component_class.name)
            values = self._complete_options(component_class, given)
        except ConfigError as error:
            raise ConfigError(f"{prefix}{error}") from None
        options = get_options(component_class)
        arguments = {
            name: self._parse_value(options[name].type, value, f"{where}.{name}".lstrip("."))
            for name, value in values.items()
        }
        if isinstance(config, base) and all(arguments[name] is given[name] for name in given):
            return config
        try:
            return component_class(**arguments)
        except (ValueError, TypeError) as error:
            # An attrs validator appends the field and the value to the arguments of its error.
            message = next(iter(error.args), repr(error))
            raise ConfigError(f"{prefix}{component_class.name}: {message}") from None

    def select_class[C: Component](
        self, base: type[C], config: Any
    ) -> tuple[type[C], dict[str, Any]]:
        """Return the class that `config` selects, and the options that it gives."""
        classes = self.registry.components[base.kind]
        if isinstance(config, str) and config in classes and issubclass(classes[config], base):
            config = classes[config]  # the common case, without a search of presets and spellings
        if isinstance(config, base):
            names = get_options(config.__class__)
            return type(config), {name: getattr(config, name) for name in names}
        if isinstance(config, type) and issubclass(config, base):
            return config, {}
        if not isinstance(config, str | Mapping):
            raise ConfigError(f"expected the name of a {base.kind} or a table, not {config!r}")
        given = {"use": config} if isinstance(config, str) else dict(config)
        name = given.pop(match_case("use", given), None)
        # Each preset is expanded at most once, so that a cycle ends as an unknown name.
        presets = dict(self.registry.presets) if base is Solver else {}
        while (
            isinstance(name, str)
            and name.lower() in presets
            and match_case(name, classes) not in classes
        ):
            preset = read_toml(presets.pop(name.lower()))
            given = {**preset, **{match_case(key, preset): given[key] for key in given}}
            name = given.pop(match_case("use", given), None)
        if name is None and base is Solver:
            return self.pipeline_class, given  # type: ignore[return-value]
        if isinstance(name, type) and issubclass(name, base):
            return name, given
        if not isinstance(name, str):
            raise ConfigError(f"the table needs `use`, with the name of a {base.kind}")
        selected = self.registry.find(base.kind, match_case(name, classes))
        if not issubclass(selected, base):
            allowed = ", ".join(sorted(key for key in classes if issubclass(classes[key], base)))
            raise ConfigError(f"{name!r} is not a {base.__name__}. Allowed: {allowed}.")
        return selected, given

    def _complete_options(self, component_class: Any, given: dict[str, Any]) -> dict[str, Any]:
        """Validate the keys of `given`, and add the defaults that may name components."""
        options, owner = get_options(component_class), component_class.name
        values = {match_case(key, options): value for key, value in given.items()}
        if len(values) < len(given):
            raise ConfigError(f"{owner}: an option is given twice among {', '.join(given)}")
        for name in values:
            if name not in options:
                is_pipeline = component_class is self.pipeline_class
                advice = " A solver's options go beside its `use`." if is_pipeline else ""
                if is_undeclared_option(component_class, name):
                    advice = f" Decorate the class that annotates {name!r} with `@attrs.frozen`."
                message = format_unknown_name("option", name, options)
                raise ConfigError(f"{owner}: {message}{advice}")
        for name, option in options.items():
            if name not in values and option.is_required:
                raise ConfigError(f"{owner} needs the option `{name}`")
        for name in get_component_options(component_class):
            if name not in values and (default := options[name].default) is not attrs.NOTHING:
                values[name] = default
        return values

    def _parse_value(self, option_type: OptionType, value: Any, where: str) -> Any:
        match option_type:
            case ComponentType(base):
                return self.load_component(base, value, where)
            case ScalarType(python_type):
                return _parse_scalar(python_type, value, where)
            case ChoiceType(choices):
                return _parse_choice(choices, value, where)
            case UnionType():
                return self._parse_union(option_type, value, where)
            case ListType(item_type, container):
                items = value if isinstance(value, list | tuple | set | frozenset) else [value]
                return container(
                    self._parse_value(item_type, item, f"{where}[{index}]")
                    for index, item in enumerate(items)
                )
            case TableType(item_type):
                if not isinstance(value, Mapping):
                    raise ConfigError(f"{where}: expected a table, not {value!r}")
                return {k: self._parse_value(item_type, value[k], f"{where}.{k}") for k in value}
        return value

    def _parse_union(self, union: UnionType, value: Any, where: str) -> Any:
        if is_none(value) and union.is_optional:
            return None
        messages = []
        for member in union.members:
            try:
                return self._parse_value(member, value, where)
            except ConfigError as error:
                messages.append(str(error))
        raise ConfigError("; or ".join(messages))


def _parse_scalar(python_type: type, value: Any, where: str) -> Any:
    """Convert `value` strictly: unlike a cast, never "no" to True or 2.5 to 2. NaN is rejected."""
    accepted_types, description = _SCALAR_TYPES[python_type]
    is_accepted = type(value) is python_type or (
        isinstance(value, accepted_types) and not isinstance(value, bool)
    )
    if not is_accepted or value != value:
        raise ConfigError(f"{where}: expected {description}, not {value!r}")
    try:
        return python_type(value)
    except OverflowError as error:
        raise ConfigError(f"{where}: {error}") from None


def _parse_choice(choices: dict[Any, Any], value: Any, where: str) -> Any:
    if any(value is choice for choice in choices.values()):
        return value
    if isinstance(value, str | int | float) and (key := match_case(value, choices)) in choices:
        return choices[key]
    raise ConfigError(f"{where}: {format_unknown_name('value', value, map(str, choices))}")


def match_case(word: Any, spellings: Collection[Any]) -> Any:
    """Return the item of `spellings` that equals `word` up to letter case, or else `word`."""
    if not isinstance(word, str) or word in spellings:
        return word
    return next((other for other in spellings if str(other).lower() == word.lower()), word)


def is_none(value: object) -> bool:
    """Return whether `value` is None, or its spelling in a config."""
    return value is None or (isinstance(value, str) and value.lower() == NONE_KEYWORD)


def is_config_path(config: object) -> TypeGuard[str | os.PathLike[str]]:
    """Return whether `config` is the path of a file, and not a name, a table or a component."""
    if isinstance(config, str):
        return "." in config or "/" in config or os.sep in config
    return isinstance(config, os.PathLike)
