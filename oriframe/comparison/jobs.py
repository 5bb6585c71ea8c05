"""`Job`: one solve of a comparison, which may run in another process."""

from pathlib import Path
from typing import Any, NamedTuple

import attrs

from .. import files
from ..components import PluginFile, Progress
from ..errors import OriframeError
from ..jit import end_interpretation
from ..model import Model
from .model_cache import ModelCache, hash_files
from .rows import Row
from .source_files import SourceFiles, snapshot_source_files
from .variants import Variant

#: A model, its file, or its file and the file of its evidence.
Source = Model | files.FilePath | tuple[files.FilePath, files.FilePath]


class JobOutput(NamedTuple):
    """A row and, for a journal, the state of the files as the solving process saw them."""

    row: Row
    #: None if a model file changed while it was read.
    file_digests: list[str] | None = None
    source_files: SourceFiles | None = None


@attrs.frozen(eq=False)
class Job:
    """One pipeline on one model with one seed."""

    #: First, because unpickling them defines the classes that the other fields refer to.
    plugin_files: tuple[PluginFile, ...]
    model_name: str
    source: Model | tuple[Path, ...]
    variant: Variant
    time_limit: float | None
    seed: int
    is_journaled: bool
    cache: ModelCache

    def run(self) -> JobOutput:
        """Read the model and solve it. An exception becomes a row with the status "error"."""
        try:
            source = self.source
            model, digests = (
                (source, [])
                if isinstance(source, Model)
                else self.cache.read_model(source, self.is_journaled)
            )
            row = self._solve_model(model)
            return JobOutput(row, digests, snapshot_source_files() if self.is_journaled else None)
        except Exception as error:
            return self.report_failure(error)

    def report_failure(self, error: BaseException) -> JobOutput:
        prefix = "" if isinstance(error, OriframeError) else f"{type(error).__name__}: "
        message = f"{prefix}{error}".partition("\n")[0]
        return JobOutput(self.create_row(error=message))

    def create_row(self, **values: Any) -> Row:
        """Return a row with `values`, and the names, options and seed of this job."""
        values |= {"seed": self.seed, "options": self.variant.options}
        return Row(self.model_name, self.variant.name, **values)

    def hash_model_files(self) -> list[str] | None:
        """Return the digests of the model's files; None unless all are readable regular files."""
        return [] if isinstance(self.source, Model) else hash_files(self.source)

    def _solve_model(self, model: Model) -> Row:
        trace: list[list[float]] = []

        def record_progress(progress: Progress) -> None:
            if not trace or trace[-1][1:] != [progress.energy, progress.lower_bound]:
                trace.append([progress.seconds, progress.energy, progress.lower_bound])

        end_interpretation()  # the row reports the time of compiled kernels
        model.traits  # noqa: B018  # caches the canonical form before the timer starts
        result = self.variant.pipeline.solve(
            model,
            time_limit=self.time_limit,
            seed=self.seed,
            threads=1,
            observers=[record_progress],
        )
        return self.create_row(
            status=result.status,
            energy=result.energy,
            lower_bound=result.lower_bound,
            gap=result.gap,
            seconds=result.seconds,
            proved=float(result.persistent.mean()) if model.n_variables else 1.0,
            trace=[*trace, [result.seconds, result.energy, result.lower_bound]],
            tolerance=result.tolerance,
        )
