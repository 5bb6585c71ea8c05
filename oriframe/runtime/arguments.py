"""The arguments that `solve` shares with batches, queries and comparisons."""

import numbers
import threading
from collections.abc import Iterable, Sequence
from typing import TypedDict

from numpy.typing import ArrayLike

from ..components import Registry
from ..errors import ConfigError, ModelError, format_unknown_name, require_number
from ..model import Model
from .progress import Observer


class SolveOptions(TypedDict, total=False):
    """The keyword arguments of `Session.solve`, for functions that pass them on."""

    time_limit: float | None
    init: ArrayLike | None
    seed: int
    threads: int | None
    observers: Sequence[Observer]
    stop: threading.Event | None


def check_option_names(names: Iterable[str]) -> None:
    """Raise ConfigError if one of `names` is not a key of `SolveOptions`."""
    for name in names:
        if name not in (valid_names := SolveOptions.__optional_keys__):
            raise ConfigError(
                f"{format_unknown_name('argument', name, valid_names)} A solver's options go in "
                'the pipeline, as in {"use": "trws", "iterations": 5}.'
            )


def list_observers(observers: Iterable[Observer], registry: Registry) -> list[Observer]:
    """Return `observers` and those of `registry`. Raise ConfigError unless they are callables."""
    listed = list(observers) if isinstance(observers, Iterable) else None
    if listed is None or not all(map(callable, listed)):
        raise ConfigError(f"observers must be a list of callables, not {observers!r}")
    return [*listed, *registry.observers()]


def check_solve_arguments(model: object, time_limit: object, seed: object, threads: object) -> None:
    """Raise ModelError or ConfigError if one of these arguments of a solve is invalid."""
    if not isinstance(model, Model):
        raise ModelError(f"expected a Model, not {type(model).__name__}; see oriframe.read")
    require_number("seed", seed, numbers.Integral, minimum=0)
    if time_limit is not None:
        require_number("time_limit", time_limit, numbers.Real, minimum=0)
    if threads is not None:
        require_number("threads", threads, numbers.Integral, minimum=1)
