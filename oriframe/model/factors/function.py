"""Factors whose costs are computed on demand, and the lazy views that other types fall back on."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...errors import ModelError, OriframeError, OutOfTimeError, PluginError
from ...numerics import Array, Indices, Reals, freeze, partition_rows
from .arguments import as_returned_costs, as_scopes
from .assignment import Assignment
from .base import Factors
from .probing import flatten_tuples
from .scopes import partition_by_repetition

type CostFunction = Callable[[Array, Array], ArrayLike]

#: With this many tuples the overhead of a call is small, and its arrays fit in the CPU cache.
_MIN_CHUNK_SIZE = 2**14
#: Each call of a view on a type that has only `at` takes as long as evaluating all its factors.
_MAX_CHUNK_COUNT = 16


class Function(Factors):
    """Factor f costs what ``function(rows, labels)`` returns for its row and its labels.

    No table is stored: a move evaluates only the label tuples between which it chooses.

    Parameters
    ----------
    scopes : array_like, shape (m, k)
        The variables of each factor.
    function : callable
        Takes t factor indices and a (t, k) array of labels, both of int64, and returns t costs. It
        must be deterministic, and may be called from several threads. `inf` forbids.

    Attributes
    ----------
    function : callable
        The function.

    Raises
    ------
    ModelError
        If `scopes` has the wrong shape, or `function` is not callable.
    """

    function: CostFunction

    def __init__(self, scopes: ArrayLike, function: CostFunction) -> None:
        if not callable(function):
            raise ModelError(f"Function needs a callable of (rows, labels), not {function!r}")
        self.scopes, self.function = as_scopes(scopes, "Function scopes"), function

    @staticmethod
    def wrap(batch: Factors) -> Function:
        """Return the factors of `batch` as a `Function` that calls its `gather_costs`."""
        if type(batch) is Function:
            return batch
        return Function.from_gather(batch.scopes, batch.gather_costs)

    @staticmethod
    def from_gather(scopes: Indices, gather_costs: Callable[..., Reals]) -> Function:
        """Create factors from a function with the arguments of `Factors.gather_costs`."""
        return Function(scopes, partial(_call_gather, gather_costs))

    def arrays(self) -> dict[str, Any]:
        return {"scopes": self.scopes, "function": self.function}

    def at(self, labels: ArrayLike) -> Reals:
        return self.compute_costs(self._as_labels(labels))

    def check(self, n_labels: Array) -> None:
        self._check_scopes(len(n_labels))

    def compute_costs(self, labels: Indices) -> Reals:
        costs, size = np.empty(len(self)), get_chunk_size(len(self))
        for start in range(0, len(self), size):
            rows = np.arange(start, stop := min(start + size, len(self)))
            costs[start:stop] = self.gather_costs(
                rows, list(labels.take(self.scopes[start:stop].T))
            )
        return costs

    def gather_costs(self, rows: Array | int, labels: Sequence[Array]) -> Reals:
        rows, tuples, shape = flatten_tuples(rows, labels)
        if not len(rows):
            return np.empty(shape)
        try:
            costs = self.function(rows, tuples)
        except OriframeError, OutOfTimeError, MemoryError:
            raise
        except Exception as error:  # otherwise the calling solver would be named as the cause
            owner = f"a cost function of rows {rows.shape} and labels {tuples.shape}"
            raise PluginError.from_exception(owner, error) from error
        return as_returned_costs(costs, len(rows), "the function of a Function").reshape(shape)

    def select(self, rows: Array, scopes: Array | None = None) -> Function:
        scopes = freeze(self.scopes.take(rows, axis=0)) if scopes is None else scopes
        return Function(scopes, partial(_call_selected, self.function, np.array(rows, np.int64)))

    def condition_rows(self, rows: Array, assignment: Assignment) -> Iterator[Factors]:
        is_fixed, labels, scopes = assignment.select(self.scopes.take(rows, axis=0))
        for pattern, group in partition_rows(is_fixed):
            free_columns = np.flatnonzero(np.logical_not(pattern))
            selected = self.select(rows[group]).function
            function = partial(_call_conditioned, selected, labels[group], free_columns)
            yield Function(scopes[group][:, free_columns], function)

    def relabel(self, offsets: Array, labels: Array) -> Function:
        starts = offsets[self.scopes]
        return Function(self.scopes, partial(_call_relabelled, self.function, starts, labels))

    def iter_diagonals(self) -> Iterator[Function]:
        """Yield the same factors with each variable of a scope in one column."""
        for first_columns, rows in partition_by_repetition(self.scopes):
            distinct, columns = np.unique(first_columns, return_inverse=True)
            function = partial(_call_with_columns, self.select(rows).function, columns)
            yield Function(self.scopes[rows][:, distinct], function)

    def map_costs(self, transform: Callable[[Reals, float], Reals], argument: float) -> Function:
        """Return the factors whose costs are ``transform(costs, argument)``."""
        return Function(self.scopes, partial(_call_transformed, self, transform, argument))


def get_chunk_size(factor_count: int) -> int:
    """Return how many of `factor_count` factors to pass to one call of `Factors.gather_costs`."""
    return max(_MIN_CHUNK_SIZE, factor_count // _MAX_CHUNK_COUNT)


Factors._as_function = Function.wrap


# Views are partial applications of these functions, and not closures, so that they can be pickled.


def _call_gather(gather: Callable[..., Reals], rows: Array, labels: Array) -> ArrayLike:
    return gather(rows, list(labels.T))


def _call_selected(
    function: CostFunction, selected: Array, rows: Array, labels: Array
) -> ArrayLike:
    return function(selected[rows], labels)


def _call_conditioned(
    function: CostFunction, fixed_labels: Array, free_columns: Array, rows: Array, labels: Array
) -> ArrayLike:
    tuples = fixed_labels[rows].astype(np.int64)
    tuples[:, free_columns] = labels
    return function(rows, tuples)


def _call_relabelled(
    function: CostFunction, starts: Array, old_labels: Array, rows: Array, labels: Array
) -> ArrayLike:
    return function(rows, old_labels[starts[rows] + labels].astype(np.int64))


def _call_with_columns(
    function: CostFunction, columns: Array, rows: Array, labels: Array
) -> ArrayLike:
    return function(rows, labels[:, columns])


def _call_transformed(
    batch: Function,
    transform: Callable[[Reals, float], Reals],
    argument: float,
    rows: Array,
    labels: Array,
) -> ArrayLike:
    return transform(batch.gather_costs(rows, list(labels.T)), argument)
