"""A pipeline as a dimod sampler."""

import functools
from typing import Any, Unpack

import oriframe as of
from oriframe.plugin_api import Config, SolveOptions

from .conversion import from_dimod
from .extra import import_dimod


def as_sampler(pipeline: Config = "auto") -> Any:
    """Wrap a pipeline as a dimod `Sampler` and `PolySampler`, with `sample_dqm` and `sample_cqm`.

    Parameters
    ----------
    pipeline : str, path, dict or component
        The pipeline, as `oriframe.solve` takes it.

    Returns
    -------
    dimod.Sampler
        Its parameters are the options of a solve. It returns one sample, and the `status` and
        `lower_bound` in the sample set's `info`.

    Raises
    ------
    ConfigError
        If `pipeline` is invalid.
    """
    return _create_sampler_class()(of.Pipeline.from_config(pipeline))


@functools.cache
def _create_sampler_class() -> Any:
    """Define the class on first use, because listing plugins must not import dimod."""
    dimod = import_dimod("as_sampler")

    class OriframeSampler(dimod.Sampler, dimod.PolySampler):  # type: ignore[misc, name-defined]
        def __init__(self, pipeline: of.Pipeline) -> None:
            self.pipeline = pipeline

        def __reduce__(self) -> tuple[Any, ...]:
            return as_sampler, (self.pipeline,)  # pickle cannot find a local class by name

        @property
        def parameters(self) -> dict[str, list[str]]:
            return {name: [] for name in SolveOptions.__annotations__ if name != "init"}

        @property
        def properties(self) -> dict[str, Any]:
            return {"pipeline": self.pipeline.to_config()}

        def sample(self, bqm: Any, **parameters: Unpack[SolveOptions]) -> Any:
            result, info = self._solve_model(bqm, parameters)
            samples = [result.by_name()]
            return dimod.SampleSet.from_samples(samples, bqm.vartype, [result.energy], info)

        sample_poly = sample

        def sample_dqm(self, dqm: Any, **parameters: Unpack[SolveOptions]) -> Any:
            result, info = self._solve_model(dqm, parameters)
            samples = result.labels[None].astype(int), dqm.variables
            return dimod.SampleSet.from_samples(samples, "DISCRETE", [result.energy], info)

        def sample_cqm(self, cqm: Any, **parameters: Unpack[SolveOptions]) -> Any:
            result, info = self._solve_model(cqm, parameters)
            values = result.by_name()
            samples = [{name: values[name] for name in cqm.variables}]
            return dimod.SampleSet.from_samples_cqm(samples, cqm, info=info)

        def _solve_model(self, source: Any, parameters: SolveOptions) -> tuple[of.Result, Any]:
            """Return the result, and the `info` of its sample set."""
            options = self.remove_unknown_kwargs(**parameters)
            result = self.pipeline.solve(from_dimod(source), **options)
            return result, {"status": result.status, "lower_bound": result.lower_bound}

    return OriframeSampler
