"""The registry, which finds components and presets by name."""

import functools
import importlib
import inspect
import logging
import pkgutil
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import pluggy

from ..errors import ConfigError, PluginError, format_unknown_name
from ..model import Factors
from . import hookspecs
from .interfaces import Component
from .result import Progress

_logger = logging.getLogger(__name__)

#: A class that a plugin can register.
type ComponentClass = type[Component] | type[Factors]


class Registry:
    """Components and presets by name. A new registry is empty.

    Pass one to `Pipeline.from_config` to use it in place of `default_registry()`.

    Attributes
    ----------
    components : dict
        ``components[kind][name]`` is a component class, or for the kind "factor" a factor type.
    presets : dict
        The path of each preset's TOML file, by name.
    failures : dict
        The error message of each installed plugin that failed to load, by entry point.
    """

    def __init__(self) -> None:
        self.components: dict[str, dict[str, type[Any]]] = defaultdict(dict)
        self.presets: dict[str, Path] = {}
        self.failures: dict[str, str] = {}
        self._manager = pluggy.PluginManager("oriframe")
        self._manager.add_hookspecs(hookspecs)

    def load_installed(self) -> Self:
        """Add the plugins of the entry-point group `oriframe`, and return this registry.

        A plugin that fails to load is skipped and recorded in `failures`.
        """
        # Built-ins load first, so that a duplicate name is reported against the third party.
        points = entry_points(group="oriframe")
        for point in sorted(points, key=lambda p: not p.value.startswith("oriframe_plugins.")):
            try:
                self.add_plugin(point.load())
            except (Exception, SystemExit) as error:
                _logger.info("the plugin %s failed to load", point.value, exc_info=True)
                self.failures[f"{point.name} ({point.value})"] = f"{type(error).__name__}: {error}"
        return self

    def add_plugin(self, plugin: object) -> None:
        """Add the components, presets and progress hook of a plugin: all of them, or none.

        Parameters
        ----------
        plugin : module or object
            Has functions or methods that are marked with `hookimpl`.

        Raises
        ------
        PluginError
            If `add` rejects one of its components.
        """
        other_plugins = self._manager.get_plugins()

        def call_hook(name: str) -> list[Any]:
            results = self._manager.subset_hook_caller(name, other_plugins)()
            return [item for result in results for item in result]

        try:
            self._manager.register(plugin)
            self._manager.check_pending()
            components = call_hook("oriframe_components")
            presets = {path.stem.lower(): path for path in map(Path, call_hook("oriframe_presets"))}
            for component in components:
                self._validate_component(component)
        except Exception:
            if plugin not in other_plugins and self._manager.is_registered(plugin):
                self._manager.unregister(plugin)
            raise
        self.presets = presets | self.presets
        for component in components:
            self.add(component)

    def add[C: ComponentClass](self, component: C) -> C:
        """Add a component class, so that configs and files can name it. It works as a decorator.

        Parameters
        ----------
        component : type
            A concrete subclass of `Solver`, of `Factors` or of another kind. It replaces an earlier
            definition with the same module and class name, as when a notebook cell runs again.

        Returns
        -------
        type
            `component`.

        Raises
        ------
        PluginError
            If the class is abstract or no component, or another class has its name.
        """
        self._validate_component(component)
        self.components[component.kind][component.name] = component
        return component

    def remove_module(self, module_name: str) -> None:
        """Remove the components that a module defines, and its progress hook."""
        for by_name in self.components.values():
            for name in [name for name, cls in by_name.items() if cls.__module__ == module_name]:
                del by_name[name]
        if self._manager.has_plugin(module_name):
            self._manager.unregister(name=module_name)

    def _validate_component(self, new: Any) -> None:
        if not (_is_component_class(new) and hasattr(new, "kind")):
            raise PluginError(f"{new!r} is not a subclass of Solver or another kind of component")
        if inspect.isabstract(new):
            raise PluginError(f"{new.name} must define {', '.join(new.__abstractmethods__)}")
        old = self.components[new.kind].get(new.name, new)
        if (old.__module__, old.__name__) != (new.__module__, new.__name__):
            raise PluginError(
                f"the {old.kind} {old.name!r} exists, in {old.__module__}; set another `name`"
            )

    def find(self, kind: str, name: str) -> type[Any]:
        """Return the component class of this `kind` and `name`.

        Raises
        ------
        ConfigError
            If there is none. The message lists the valid names and the plugins that failed.
        """
        if name in self.components[kind]:
            return self.components[kind][name]
        valid_names = [*self.components[kind], *(self.presets if kind == "solver" else ())]
        sentences = [
            format_unknown_name(kind, name, valid_names),
            *(f"{name!r} is a {other}." for other, cs in self.components.items() if name in cs),
            *(f"The plugin {key} failed to load: {error}" for key, error in self.failures.items()),
        ]
        raise ConfigError(" ".join(sentences))

    def observers(self) -> list[Callable[[Progress], object]]:
        """Return the plugins' `oriframe_progress` hooks as observers."""
        hooks = self._manager.hook.oriframe_progress.get_hookimpls()
        return [functools.partial(_call_progress_hook, hook) for hook in hooks]


def _is_component_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Component | Factors)


def _call_progress_hook(hook: pluggy.HookImpl, progress: Progress) -> None:
    """Call one implementation directly, since pluggy would not tell which one raised."""
    try:
        hook.function(*[progress for _ in hook.argnames])
    except Exception as error:
        plugin_name = getattr(hook.plugin, "__name__", type(hook.plugin).__name__)
        raise PluginError.from_exception(f"the plugin {plugin_name}", error) from error


_default_registry: Registry | None = None
_default_registry_lock = threading.RLock()


def default_registry() -> Registry:
    """Return the registry that is used where none is given. The first call loads the plugins."""
    global _default_registry
    with _default_registry_lock:
        if _default_registry is None:
            # It is published before the plugins are imported, since they may call `register`.
            _default_registry = Registry()
            try:
                _default_registry.load_installed()
            except KeyboardInterrupt:
                _default_registry = None
                raise
        return _default_registry


def register[C: ComponentClass](component: C) -> C:
    """Add a component class to the default registry, as `Registry.add` does; a decorator."""
    return default_registry().add(component)


def components_in(package: str) -> Iterator[type[Any]]:
    """Find the component classes of a package, for its `oriframe_components` hook.

    Parameters
    ----------
    package : str
        The name of a package. All its modules and subpackages are imported.

    Yields
    ------
    type
        Each public, concrete component class or factor type that one of those modules defines.
    """
    search_path = importlib.import_module(package).__path__
    for module_info in pkgutil.walk_packages(search_path, f"{package}."):
        classes = iter_defined_components(importlib.import_module(module_info.name))
        yield from (component for component in classes if not inspect.isabstract(component))


def iter_defined_components(module: ModuleType) -> Iterator[type[Any]]:
    """Yield the public component classes and factor types that `module` itself defines."""
    for name, value in vars(module).items():
        is_defined = _is_component_class(value) and value.__module__ == module.__name__
        if is_defined and not name.startswith("_"):
            yield value
