"""`Pipeline` and `solve`: the entry points from a config to a result."""

import functools
from collections.abc import Mapping
from typing import Any, Unpack

import attrs

from ..components import Registry, Result, default_registry
from ..config import DEFAULT_SOLVER, Config, Loader, apply_overrides, format_toml, to_config_value
from ..errors import ConfigError
from ..model import Model
from .arguments import SolveOptions, check_option_names
from .composite import Composite
from .session import Session


@attrs.frozen(kw_only=True)
class Pipeline(Composite):
    """Preprocessors, a reduction and a solver, applied in that order.

    A pipeline is a solver, so it is accepted wherever one is. Each component may be given as an
    object, a class, a name or a table.

    Parameters
    ----------
    preprocess : tuple of Preprocessor, default ()
        Applied in order.
    reduction : Reduction, optional
        Applied to models of order 3 or more, and skipped for pairwise models.
    solver : Solver, default "auto"
        Solves each problem that remains.
    """

    #: The registry with which `from_config` validated this pipeline; None if it has not.
    _registry: Registry | None = attrs.field(default=None, init=False, eq=False, repr=False)

    @staticmethod
    def from_config(
        config: Config,
        registry: Registry | None = None,
        *,
        overrides: Mapping[str, Any] | None = None,
    ) -> Pipeline:
        """Build a pipeline, and validate every name and option in it.

        Parameters
        ----------
        config : str, path, mapping, Solver or subclass of Solver
            The name of a solver or a preset, the path of a TOML file, a table, or a component.
        registry : Registry, optional
            Resolves names, now and in every solve with the pipeline, and supplies the progress
            hooks. The default is `default_registry()`, which an unpickled pipeline also uses.
        overrides : mapping, optional
            New values for options of `config`, by dotted path: ``{"solver.cycles": 2}``.

        Returns
        -------
        Pipeline
            A pipeline that holds only component objects.

        Raises
        ------
        ConfigError
            If a name, an option, a path or a file is invalid. The message gives its location.
        """
        if overrides:
            config, rejections = override_pipeline(config, overrides, registry)
            for path, reason in rejections.items():
                raise ConfigError(f"cannot set {path}: {reason}")
        if isinstance(config, Pipeline) and config._registry is not None:
            if registry in (None, config._registry):
                return config  # pipelines are immutable, so it is still valid
            config = attrs.evolve(config)  # a copy, which can be bound to the other registry
        loader = create_loader(registry)
        solver = loader.load_solver(config)
        pipeline = solver if isinstance(solver, Pipeline) else Pipeline(solver=solver)
        object.__setattr__(pipeline, "_registry", loader.registry)
        return pipeline

    def to_config(self) -> dict[str, Any]:
        """Return the table from which `from_config` rebuilds this pipeline, without defaults."""
        return dict(to_config_value(self.from_config(self)))

    def to_toml(self) -> str:
        """Return `to_config()` as the text of a TOML file.

        Raises
        ------
        ConfigError
            If an option is a Python object, such as a function.
        """
        return format_toml(self.to_config())

    def solve(self, model: Model, **options: Unpack[SolveOptions]) -> Result:
        """Minimise the energy of `model`; the same as ``oriframe.solve(model, self, ...)``."""
        return solve(model, self, **options)

    def session(self) -> Session:
        """Create a `Session`, which warm-starts each solve from the previous one."""
        pipeline = self.from_config(self)
        return Session(pipeline, registry=pipeline._registry)

    def __reduce__(self) -> tuple[Any, ...]:
        # A registry holds modules, which cannot be pickled.
        options = attrs.asdict(self, recurse=False, filter=lambda field, _: field.init)
        return functools.partial(type(self), **options), ()


def create_loader(registry: Registry | None = None) -> Loader:
    """Create the loader of users' configs, for `registry` or else the default registry."""
    return Loader(registry or default_registry(), Pipeline)


def override_pipeline(
    config: Config, overrides: Mapping[str, Any], registry: Registry | None = None
) -> tuple[Pipeline, dict[str, str]]:
    """Build a pipeline with the `overrides` that it has paths for; return why it lacks the rest."""
    registry = registry or (config._registry if isinstance(config, Pipeline) else None)
    edited, rejections = apply_overrides(create_loader(registry), config, overrides)
    return Pipeline.from_config(edited, registry), rejections


def solve(
    model: Model, pipeline: Config = DEFAULT_SOLVER, **options: Unpack[SolveOptions]
) -> Result:
    """Minimise the energy of a model.

    Parameters
    ----------
    model : Model
        The model to solve.
    pipeline : str, path, mapping, Solver or subclass of Solver, default "auto"
        Anything that `Pipeline.from_config` accepts.
    **options
        `time_limit`, `init`, `seed`, `threads`, `observers` and `stop`, as in `Session.solve`.

    Returns
    -------
    Result
        The best labelling found, with its lower bound and proved variables.

    Raises
    ------
    ConfigError
        If `pipeline` or an option is invalid.
    UnsupportedModelError
        If a stage does not accept the model.
    PluginError
        If a component raises an exception or returns an invalid answer.
    """
    check_option_names(options)
    pipeline = Pipeline.from_config(pipeline)
    return Session(pipeline, remember=False, registry=pipeline._registry).solve(model, **options)
