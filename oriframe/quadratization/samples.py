"""The names of a quadratized model's variables, and the samples that are keyed by them."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ModelError
from ..numerics import Array, as_integers


@runtime_checkable
class SampleSet(Protocol):
    """Samples in the layout of `dimod.SampleSet`: `record.sample` has a column per variable."""

    @property
    def variables(self) -> Collection[Hashable]: ...

    @property
    def record(self) -> Any: ...


#: One labelling of a quadratized model or several, by index or by name.
type Answer = ArrayLike | Mapping[Any, Any] | Sequence[Mapping[Any, Any]] | SampleSet


def create_names(names: Sequence[Any], widths: Array, variable_count: int) -> tuple[Any, ...]:
    """Name the variables of a quadratized model.

    Parameters
    ----------
    names : sequence of hashable
        The names of the original variables.
    widths : ndarray, shape (len(names),)
        Their bit counts. A variable with one bit keeps its name.
    variable_count : int
        The number of bits and auxiliaries.

    Returns
    -------
    tuple
        The new names are none of `names`. They are the next integers if those are all integers.
        Otherwise they are "bit" or "aux" and the index, after as many underscores as are needed.
    """
    owners = np.repeat(np.arange(len(names)), widths)
    is_new = np.append(widths[owners] > 1, np.ones(variable_count - len(owners), bool))
    indices = np.flatnonzero(is_new).tolist()
    new_names: Sequence[Any]
    if all(issubclass(kind, Integral) for kind in set(map(type, names))):
        start = int(max(names, default=-1)) + 1
        new_names = range(start, start + len(indices))
    else:
        new_names, taken = [f"{'bit' if i < len(owners) else 'aux'}{i}" for i in indices], {*names}
        while not taken.isdisjoint(new_names):
            new_names = [f"_{name}" for name in new_names]
    result = [*map(names.__getitem__, owners.tolist()), *[None] * (variable_count - len(owners))]
    for index, name in zip(indices, new_names, strict=True):
        result[index] = name
    return tuple(result)


def to_stored_name(name: Any) -> Any:
    """Return `name` as a lifter file holds it: with text for any part that JSON has no type for."""
    match name:
        case tuple():
            return tuple(map(to_stored_name, name))
        case np.number() | np.bool_():
            name = name.item()
        case frozenset():  # the iteration order of strings differs between processes
            return f"frozenset([{', '.join(sorted(repr(to_stored_name(item)) for item in name))}])"
    return name if isinstance(name, str | int | float | None) else repr(name)


def order_values(answer: Any, names: Sequence[Hashable]) -> Array | None:
    """Return the values of `answer` with the last axis in the order of `names`.

    The result is None if `answer` identifies the variables by position, and not by name.
    """
    if isinstance(answer, np.ndarray):
        return None
    if isinstance(answer, tuple):  # such as `SampleSet.first`
        answer = getattr(answer, "sample", answer)
    if isinstance(answer, SampleSet):
        return np.asarray(answer.record.sample)[:, _find_columns(answer.variables, names)]
    if isinstance(answer, Mapping):
        return as_integers(list(answer.values()), "answer")[_find_columns(answer, names)]
    if hasattr(answer, "keys") and set(answer.keys()) >= set(names):  # a pandas row or table
        return np.asarray(answer)[..., _find_columns(answer.keys(), names)]
    if not (isinstance(answer, Collection) and isinstance(next(iter(answer), None), Mapping)):
        return None
    if not all(isinstance(sample, Mapping) for sample in answer):
        raise ModelError("answer mixes mappings with other samples")
    return np.array([order_values(sample, names) for sample in answer])


def _find_columns(keys: Collection[Hashable], names: Sequence[Hashable]) -> list[int]:
    """Return the index of each of `names` in `keys`, which must hold exactly those."""
    indices = {key: index for index, key in enumerate(keys)}
    if not all(name in indices for name in names):  # `names` may come from a lifter file
        known = set(names)
        indices = {k if k in known else to_stored_name(k): i for k, i in indices.items()}
    try:
        columns = [indices.pop(name) for name in names]
    except KeyError as error:
        raise ModelError(
            f"answer has no value for {error.args[0]!r}, a variable of the pairwise model"
        ) from None
    if indices:
        raise ModelError(
            f"answer has a value for {next(iter(indices))!r}, which is not a variable of the "
            "pairwise model"
        )
    return columns
