"""`oriframe plugins`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from .. import config
from ..components import ComponentClass, Registry, default_registry
from ..errors import ConfigError, format_unknown_name
from ..runtime import create_loader
from .arguments import PluginFiles
from .terminal import print_line, print_record, print_table


def list_plugins(
    name: Annotated[str | None, typer.Argument(help="A component or preset to describe.")] = None,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the JSON Schema of configs, for editors.")
    ] = False,
    plugin_files: PluginFiles = None,
) -> None:
    """List the components and presets, or describe one."""
    registry = default_registry()
    if schema:
        print(json.dumps(config.build_config_schema(create_loader(registry)), indent=1))
    elif name is None:
        print_table(_iter_summaries(registry), ["kind", "name", "summary"])
    else:
        _print_matches(registry, name)
    for plugin, cause in registry.failures.items():
        print_line(f"the plugin {plugin} failed to load: {cause}", "red", stderr=True)


def _iter_summaries(registry: Registry) -> Iterator[tuple[str, str, str]]:
    for name, path in sorted(registry.presets.items()):
        yield "preset", name, next(iter(_read_lines(path)), "").lstrip("# ")
    for kind, components in sorted(registry.components.items(), reverse=True):
        for name, component in sorted(components.items()):
            command = config.get_install_command(component)
            yield kind, name, config.get_summary(component) + (command and f" Needs: {command}")


def _read_lines(path: Path) -> list[str]:
    return path.read_text("utf-8-sig").splitlines()


def _print_matches(registry: Registry, name: str) -> None:
    """Print the preset and the components, of any kind, that are called `name`."""
    components = [cls for by_name in registry.components.values() for cls in by_name.values()]
    matches = [cls for cls in components if cls.name.lower() == name.lower()]
    if preset := registry.presets.get(name.lower()):
        for line in _read_lines(preset):
            print_line(line)
    elif not matches:
        names = {*registry.presets, *(cls.name for cls in components)}
        raise ConfigError(format_unknown_name("name", name, names))
    for component in matches:
        _print_component(component)


def _print_component(component: ComponentClass) -> None:
    print_line(f"{component.name} ({component.kind})", "bold")
    for line in *config.get_description(component).splitlines(), "":
        print_line(line)
    print_record(config.describe_declarations(component))
    if rows := config.describe_parameters(component):
        heading = "argument" if component.kind == "factor" else "option"
        print_line()
        print_table(rows, [heading, "type", "default", "description"])
