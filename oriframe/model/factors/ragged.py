"""The base of the factor types whose scopes may be long and may differ in length."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...errors import ModelError
from ...numerics import (
    Array,
    Indices,
    Mask,
    Reals,
    as_costs,
    as_indices,
    expand_ranges,
    freeze,
    partition_rows,
)
from .arguments import (
    RaggedLike,
    as_float64,
    as_scopes,
    as_variables,
    as_weights,
    flatten_ragged_rows,
)
from .assignment import Assignment
from .base import Factors


class RaggedFactors(Factors):
    """Factors that are symmetric in their scope entries, each of which may carry values.

    A ragged batch has `sizes`, and stores the entries of all its scopes consecutively. `split`
    converts it to rectangular batches, which are all that the other methods of the protocol see.
    """

    #: The length of each scope; None if the batch is rectangular.
    sizes: Array | None
    #: The attributes, named as constructor arguments, with a value per scope entry and per factor.
    _entry_arguments: tuple[str, ...] = ()
    _factor_arguments: tuple[str, ...] = ()

    def _set_scopes(self, scopes: RaggedLike, sizes: ArrayLike | None) -> None:
        what = f"{type(self).__name__} {self._scopes_argument}"
        if sizes is None:
            scopes, sizes = flatten_ragged_rows(scopes, what)
        if sizes is None:
            array = as_variables(scopes, what)
            is_one_scope = array.ndim == 1 and len(array)
            self.scopes, self.sizes = (
                as_scopes(freeze(array[None]) if is_one_scope else array, what),
                None,
            )
            return
        self.scopes = freeze(as_variables(scopes, what).reshape(-1, 1))
        self.sizes = freeze(as_indices(sizes, "sizes").astype(np.int64).reshape(-1))
        if (self.sizes < 0).any() or self.sizes.sum() != len(self.scopes):
            raise ModelError(f"sizes must be lengths that sum to the {len(self.scopes)} {what}")

    def _as_row_values(self, values: ArrayLike, name: str) -> Reals:
        return as_float64(as_weights(values, len(self), f"{type(self).__name__} {name}"))

    def _as_entry_values(self, values: RaggedLike, name: str) -> Reals:
        return as_float64(self._as_entries(values, name, as_costs))

    def _as_entries(self, values: RaggedLike, name: str, convert: Callable[..., Array]) -> Array:
        """Convert a scalar, or values in the layout of the scopes, to the shape of `scopes`."""
        what, shape = f"{type(self).__name__} {name}", self.scopes.shape
        values, sizes = flatten_ragged_rows(values, what)
        array = convert(values, what)
        if self.sizes is None:
            is_valid = sizes is None and array.shape in ((), shape[1:], shape)
            expected = f"have shape {shape[1:]} or {shape}"
        else:
            is_valid = not array.ndim or (array.size == len(array) == shape[0])
            is_valid &= sizes is None or np.array_equal(sizes, self.sizes)
            array = array.reshape(-1, 1) if is_valid else array
            expected = "have a list per scope, of that scope's length"
        if not is_valid:
            actual = f"shape {array.shape}" if sizes is None else f"the lengths {sizes}"
            raise ModelError(f"{what} must be a scalar or {expected}, not {actual}")
        return freeze(array if array.shape == shape else np.broadcast_to(array, shape).copy())

    def __len__(self) -> int:
        return len(self.scopes if self.sizes is None else self.sizes)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self.arrays()), ()

    @property
    def order(self) -> int:
        """The length of the longest scope."""
        return int(self.scopes.shape[1] if self.sizes is None else self.sizes.max(initial=0))

    def arrays(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {self._scopes_argument: self.scopes}
        arrays |= {name: getattr(self, name) for name in self._entry_arguments}
        arrays |= {name: getattr(self, name) for name in self._factor_arguments}
        return arrays if self.sizes is None else arrays | {"sizes": self.sizes}

    def _with_arguments(self, **arguments: ArrayLike) -> Self:
        return type(self)(**self.arrays() | arguments)

    def select(self, rows: Array, scopes: Array | None = None) -> Self:
        rows = np.arange(len(self))[rows]
        if self.sizes is None:
            arguments = {name: freeze(array[rows]) for name, array in self.arrays().items()}
        else:
            sizes = self.sizes[rows]
            entries = expand_ranges(self.sizes.cumsum()[rows] - sizes, sizes)
            arguments = self._gather_arguments(rows, entries) | {"sizes": sizes}
        if scopes is not None:
            arguments[self._scopes_argument] = scopes
        return type(self)(**arguments)

    def _gather_arguments(self, rows: Array, entries: Array) -> dict[str, Array]:
        """Return the constructor arguments of `rows`, with the flat scope entries `entries`."""
        arrays = self.arrays()
        names = self._scopes_argument, *self._entry_arguments
        arguments = {name: freeze(arrays[name].reshape(-1)[entries]) for name in names}
        return arguments | {name: freeze(arrays[name][rows]) for name in self._factor_arguments}

    def _iter_parts(self, sizes: Array, entries: Array) -> Iterator[tuple[Array, Self]]:
        """Yield rows with their rectangular batch. Row f has the next `sizes[f]` of `entries`."""
        starts = sizes.cumsum() - sizes
        for (size,), rows in partition_rows(sizes[:, None]):
            part_entries = entries[starts[rows, None] + np.arange(size)]
            yield rows, type(self)(**self._gather_arguments(rows, part_entries))

    @functools.cached_property
    def _parts(self) -> list[tuple[Array, Self]]:
        assert self.sizes is not None
        return list(self._iter_parts(self.sizes, np.arange(len(self.scopes))))

    def _retain_entries(self, is_retained: Mask) -> list[Self]:
        """Remove scope entries, and return a batch for each resulting order."""
        if is_retained.all():
            return [self]
        sizes, entries = is_retained.sum(axis=1), np.flatnonzero(is_retained)
        return [part for _, part in self._iter_parts(sizes, entries)]

    def _sum_repeated_entries(self, values: Reals) -> Reals:
        """Move the `values` of each repeated variable to one of its entries, and 0 to the rest."""
        order = self.scopes.argsort(axis=1, kind="stable")
        is_first = np.diff(np.take_along_axis(self.scopes, order, axis=1), prepend=-1) != 0
        entries = order + self.order * np.arange(len(self))[:, None]
        sums = np.zeros(values.shape)
        sums.flat[entries[is_first]] = np.add.reduceat(
            values.flat[entries.ravel()], np.flatnonzero(is_first)
        )
        return sums

    def split(self, n_labels: Array) -> Iterable[Factors]:
        return [self] if self.sizes is None else [part for _, part in self._parts]

    def get_merge_key(self) -> Hashable:
        return tuple(array.shape[1:] for array in self.arrays().values())

    def concatenate(self, others: Sequence[Self]) -> Self:
        parts = [batch.arrays() for batch in (self, *others)]
        return type(self)(
            **{key: freeze(np.concatenate([p[key] for p in parts])) for key in parts[0]}
        )

    def condition(self, assignment: Assignment, unary: Reals | None) -> tuple[float, list[Factors]]:
        return 0.0, list(self._fix_entries(*assignment.select(self.scopes)))

    @abstractmethod
    def _fix_entries(self, is_fixed: Mask, labels: Indices, scopes: Indices) -> Iterable[Factors]:
        """Condition the factors on an `Assignment`, whose arrays are given for each scope entry."""

    def scale_negative_costs(self, factor: float) -> Iterable[Factors]:
        return [self]

    @abstractmethod
    def _compute_costs(self, rows: Array | slice, labels: Array) -> Reals:
        """Evaluate the factors `rows`, each at one row of the C-contiguous uint32 `labels`."""

    def at(self, labels: ArrayLike) -> Reals:
        return self.compute_costs(self._as_labels(labels))

    def compute_costs(self, labels: Indices) -> Reals:
        if self.sizes is None:
            return self._compute_costs(slice(None), labels.take(self.scopes))
        costs = np.empty(len(self))
        for rows, part in self._parts:
            costs[rows] = part.compute_costs(labels)
        return costs

    def gather_costs(self, rows: Array | int, labels: Sequence[Array]) -> Reals:
        rows, tuples = stack_label_tuples(rows, labels)
        return self._compute_costs(rows.reshape(-1), tuples).reshape(rows.shape)

    def _locate_entry(self, is_selected: Mask) -> tuple[int, int]:
        index, variable = super()._locate_entry(is_selected)
        row = index if self.sizes is None else self.sizes.cumsum().searchsorted(index, "right")
        return int(row), variable


def stack_label_tuples(rows: Array | int, labels: Sequence[Array]) -> tuple[Array, Array]:
    """Broadcast the arguments of `gather_costs` to rows, and one flat list of label tuples."""
    shape = np.broadcast_shapes(np.shape(rows), *{np.shape(column) for column in labels})
    tuples = np.empty((*shape, len(labels)), np.uint32)
    for index, column in enumerate(labels):
        tuples[..., index] = column
    all_rows = np.broadcast_to(rows, shape)
    return all_rows, tuples.reshape(all_rows.size, len(labels))
