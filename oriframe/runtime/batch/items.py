"""The validated input of a batch, and the energies of its items."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ...errors import ModelError
from ...jit import kernel
from ...model import BASIC_TYPES, Factors, Model, Unary, lower_model
from ...model.factors.arguments import check_costs
from ...numerics import (
    CANCELLATION_RATIO,
    Array,
    Indices,
    Mask,
    Reals,
    add_compensated,
    as_costs,
    as_integers,
    as_numbers,
    freeze,
    sum_rounding_down,
)
from ..confirmation import compute_total_negative_mass

#: Factors of other types than the basic ones are tabulated for a batch up to this many entries.
_MAX_TABLE_ENTRIES = 2**20
#: Nor is a type with an encoding tabulated if its mean table has more entries than this.
_MAX_FACTOR_ENTRIES = 2**13


class SharedModel(NamedTuple):
    """The model of a batch as solvers receive it: normalized, and in basic types if they fit."""

    model: Model
    #: A lower bound on what normalization has removed from every energy.
    offset: float
    negative_mass: float
    has_basic_types: bool

    @classmethod
    def from_model(cls, original: Model) -> Self:
        model, offset_terms = original.normalized, original.offset_terms
        others = [b for b in model.canonical.interactions if not isinstance(b, BASIC_TYPES)]
        entry_count = sum(_count_shared_entries(batch, model.n_labels) for batch in others)
        if others and entry_count <= _MAX_TABLE_ENTRIES:
            lowered = lower_model(model, keep_numbering=True).model
            model, offset_terms = lowered.normalized, offset_terms + lowered.offset_terms
        offset, negative_mass = sum_rounding_down(offset_terms), compute_total_negative_mass(model)
        return cls(model, offset, negative_mass, entry_count <= _MAX_TABLE_ENTRIES)


def _count_shared_entries(batch: Factors, n_labels: Array) -> float:
    """Return the table entries of `batch`; `inf` if its encoding is faster to solve."""
    entry_count = batch.count_table_entries(n_labels)
    is_large = entry_count > _MAX_FACTOR_ENTRIES * len(batch)
    return math.inf if is_large and type(batch).encode is not Factors.encode else entry_count


@attrs.frozen(eq=False, slots=False)
class Items:
    """Item b is `model` plus the unary costs `unaries[b]`.

    Attributes
    ----------
    unaries : ndarray of shape (items, n_variables, max_labels)
        Valid costs, in the caller's dtype. Those beyond a variable's label count are ignored. If
        `is_dense` is false, it is an object array with a batch of factors for each item.
    init : uint32 ndarray of shape (items, n_variables), optional
        Valid labellings.
    first_index : int
        The index of the first item in the caller's batch.
    """

    model: Model
    unaries: Array
    init: Indices | None
    first_index: int = 0

    @classmethod
    def from_arguments(cls, model: Model, unaries: Any, init: ArrayLike | None) -> Self:
        """Validate the arguments of `solve_batch`, without a copy of `unaries` if possible."""
        costs = _as_unaries(model, unaries)
        return cls(model, costs, None if init is None else _as_init(model, init, len(costs)))

    def __len__(self) -> int:
        return len(self.unaries)

    @property
    def is_dense(self) -> bool:
        """Whether `unaries` holds costs, which `get_costs` and batch functions need."""
        return bool(self.unaries.dtype != object)

    def split(self, size: int) -> list[Self]:
        """Return consecutive parts of at most `size` items."""
        return [
            attrs.evolve(
                self,
                unaries=self.unaries[start : start + size],
                init=None if self.init is None else self.init[start : start + size],
                first_index=self.first_index + start,
            )
            for start in range(0, len(self), size)
        ]

    def get_costs(self, index: int | slice = slice(None)) -> Reals:
        """Return a float64 copy of `unaries[index]`, padded with `inf`."""
        costs = self.unaries[index].astype(np.float64, order="C")
        if self.model.min_labels < self.model.max_labels:
            costs[..., self._is_padding] = np.inf
        return freeze(costs)

    def build_model(self, index: int) -> Model:
        """Return the model of one item."""
        model = self.model
        if not self.is_dense:
            return model.with_added_factors(self.unaries[index])
        return model.with_added_factors([Unary(self.get_costs(index))] if model.n_variables else [])

    @functools.cached_property
    def _is_padding(self) -> Mask:
        return np.arange(self.model.max_labels) >= self.model.n_labels[:, None]


def evaluate_items(model: Model, costs: Reals, labels: Indices) -> tuple[list[float], list[float]]:
    """Return the energy and the magnitude of `labels[b]` in `model` plus the unaries `costs[b]`."""
    parts = [np.take_along_axis(costs, labels[:, :, None], axis=2)[:, :, 0]]
    for batch in model.merged_factors:
        columns = [labels.take(variables, axis=1) for variables in batch.scopes.T]
        part = batch.gather_costs(np.arange(len(batch)), columns)
        parts.append(np.broadcast_to(part, (len(labels), len(batch))))
    paid = np.ascontiguousarray(np.concatenate(parts, axis=1))
    _sum_rows(paid, energies := np.empty(len(paid)), magnitudes := np.empty(len(paid)))
    # As in `Model.energy`: one compensation term may be too few for a sum that cancels.
    for b in np.flatnonzero(magnitudes > CANCELLATION_RATIO * np.abs(energies)):
        energies[b] = math.fsum(paid[b])
    return energies.tolist(), magnitudes.tolist()


@kernel
def _sum_rows(costs: Reals, sums: Reals, magnitudes: Reals) -> None:
    for row in range(len(costs)):
        total = compensation = magnitude = 0.0
        for cost in costs[row]:
            total, compensation = add_compensated(total, compensation, cost)
            magnitude += abs(cost)
        sums[row], magnitudes[row] = total + compensation if total < np.inf else total, magnitude


def _as_unaries(model: Model, unaries: Any) -> Array:
    item_shape = (*model.shape, model.max_labels)
    flat_shape = (model.n_variables, model.max_labels)
    if hasattr(unaries, "columns"):
        raise ModelError("unaries must be costs; convert a table of evidence with observe_rows")
    if isinstance(unaries, list | tuple) and any(isinstance(item, Factors) for item in unaries):
        return _as_factor_items(model, unaries)
    if isinstance(unaries, list | tuple):
        for index, unary in enumerate(unaries):
            shape = as_numbers(unary, f"unaries[{index}]").shape
            if shape not in (item_shape, flat_shape):
                raise ModelError(f"unaries[{index}] must have shape {item_shape}, not {shape}")
    array = as_numbers(unaries, "unaries")
    if array.shape[1:] not in (item_shape, flat_shape) and array.shape != (0,):
        expected = ", ".join(map(str, item_shape))
        raise ModelError(f"unaries must have shape (items, {expected}), not {array.shape}")
    if model.mask is not None and len(array):
        array = np.where(model.mask.reshape(*array.shape[1:-1], 1), array, array.dtype.type(0))
    if (array.dtype.kind != "f" and array.itemsize == 8) or array.itemsize > 8:
        array = as_costs(array, "unaries")  # rejects what float64 would round
    check_costs(array, "unaries")
    return array.reshape(len(array), *flat_shape)


def _as_factor_items(model: Model, batches: Sequence[Any]) -> Array:
    empty = Model(model.n_labels, names=model.names, states=model.states)
    for index, batch in enumerate(batches):
        try:
            if isinstance(batch, Factors):  # before `order`, which trusts the scopes
                empty.with_added_factors(batch)
        except ModelError as error:
            raise ModelError(f"unaries[{index}]: {error}") from None
        if not (isinstance(batch, Factors) and batch.order == 1):
            raise ModelError(f"unaries[{index}] must be a batch of order 1, like the other items")
    return np.fromiter(batches, object, len(batches))


def _as_init(model: Model, init: ArrayLike, item_count: int) -> Indices:
    array, flat_shape = as_integers(init, "init"), (item_count, model.n_variables)
    if array.shape not in ((item_count, *model.shape), flat_shape):
        if array.shape in (model.shape, flat_shape[1:]):
            return np.broadcast_to(model.as_labels(array, "init"), flat_shape)
        if array.size or item_count:
            raise ModelError(
                f"init must have shape {(item_count, *model.shape)}, or {model.shape} for all "
                f"items, not {array.shape}"
            )
    labels = array.reshape(flat_shape)
    for index in np.flatnonzero(((labels < 0) | (labels >= model.n_labels)).any(axis=1)):
        model.as_labels(array[index], f"init[{index}]")  # raises ModelError
    return labels.astype(np.uint32)
