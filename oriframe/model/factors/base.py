"""`Factors`: the protocol of a batch of factors, with a fallback for each optional method."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...errors import ModelError
from ...numerics import (
    Array,
    Indices,
    Mask,
    Reals,
    as_indices,
    count_masked_variables,
    freeze,
    get_extremes,
    is_shareable,
    partition_rows,
)
from .arguments import as_returned_costs
from .assignment import Assignment
from .cost_values import CostValues, replace_infinity, scale_negative_entries
from .names import FactorsMeta, Placeholders
from .probing import probe_costs
from .scopes import has_repeated_variables
from .summation import CostSum, sum_array

if TYPE_CHECKING:
    from .encoder import Encoder
    from .function import Function

#: Scopes, then one table per factor and None, or one shared table and its weights.
type WeightedTables = tuple[Indices, Reals, Reals | None]

#: The labelling at which factors of order 0 are evaluated.
NO_LABELS = freeze(np.empty(0, np.uint32))
#: Tables are evaluated in chunks of about this many entries, which bounds the temporary arrays.
_CHUNK_ENTRIES = 2**18


class Factors(ABC, metaclass=FactorsMeta):
    """A batch of factors of one type.

    A subclass sets `scopes`, and defines `arrays`, `at` and `check`. Every other method has a
    fallback that is built on `at`. A type overrides it for speed, or to stay compact.

    Attributes
    ----------
    scopes : ndarray of uint32, shape (m, order)
        Row f lists the variables of factor f.
    name : str
        The name of the type in files and listings. The default is the class name in lower case.
    paper : str
        The reference for the type.
    """

    scopes: Indices
    kind: ClassVar[str] = "factor"
    name: ClassVar[str]
    paper: ClassVar[str] = ""
    #: Set if the constructor was given names, which only a model can resolve.
    _placeholders: dict[str, Placeholders] | None = None
    #: The constructor argument that lists a label for each entry of the scopes argument.
    _labels_argument: str | None = None
    #: The constructor argument that becomes `scopes`.
    _scopes_argument = "scopes"
    #: The other constructor arguments that have a row per factor. None if they are unknown.
    _row_arguments: tuple[str, ...] | None = None
    #: Whether `sum_costs` is faster on the batch as given than on the results of `split`.
    _evaluates_ragged = False

    #: Returns the factors as a `Function`, whose methods are the fallbacks. That subclass sets it.
    _as_function: ClassVar[Callable[[Factors], Function]]

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()

    def __len__(self) -> int:
        return len(self.scopes)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} factors of order {self.order}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self.arrays().values())

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        reduced = self.__reduce__()
        return (*reduced, {"_placeholders": self._placeholders}) if self._placeholders else reduced

    @property
    def order(self) -> int:
        """The number of variables in each scope."""
        return int(self.scopes.shape[1])

    # Required methods

    @abstractmethod
    def arrays(self) -> dict[str, Any]:
        """Return the constructor's arguments, by name and in order."""

    @abstractmethod
    def at(self, labels: ArrayLike) -> Reals:
        """Evaluate each factor.

        Parameters
        ----------
        labels : array_like
            A labelling of the entire model, in any shape.

        Returns
        -------
        ndarray of float64, shape (m,)
            The cost of each factor.

        Raises
        ------
        ModelError
            If a variable of a scope has no label, or a label that is out of range.
        """

    @abstractmethod
    def check(self, n_labels: Array) -> None:
        """Validate the batch against a model's variables.

        Parameters
        ----------
        n_labels : ndarray, shape (n,)
            The label count of each variable.

        Raises
        ------
        ModelError
            If a variable is out of range, a shape does not match, or a cost is invalid.
        """

    # Evaluation

    def compute_costs(self, labels: Indices) -> Reals:
        """Return ``at(labels)`` for a result of `Model.as_labels`, and validate the costs."""
        # Signed labels, so that their differences do not wrap around.
        costs = self.at(labels.astype(np.int64))
        return as_returned_costs(costs, len(self), f"{type(self).__name__}.at")

    def sum_costs(self, labels: Indices) -> CostSum:
        """Sum the costs of all the factors.

        Parameters
        ----------
        labels : ndarray of uint32, shape (n,)
            A result of `Model.as_labels`. It is not checked again.

        Returns
        -------
        total, compensation : float
            The rounded sum and its rounding error, which is NaN if `total` is infinite.
        magnitude : float
            The sum of the absolute costs.
        """
        return sum_array(self.compute_costs(labels))

    def gather_costs(self, rows: Array | int, labels: Sequence[Array]) -> Reals:
        """Evaluate factors at arbitrary label tuples.

        Parameters
        ----------
        rows : ndarray or int
            The indices of the factors.
        labels : sequence of ndarray
            One array of valid labels for each scope column, of any integer dtype. They broadcast
            with each other and with `rows`.

        Returns
        -------
        ndarray
            The costs, in the broadcast shape.
        """
        return probe_costs(self.compute_costs, self.scopes, rows, labels)

    def count_table_entries(self, n_labels: Array) -> float:
        """Count the entries of all the factors' dense tables; `inf` if that overflows a float."""
        with np.errstate(over="ignore"):
            if 0 < len(n_labels) <= self.scopes.size and n_labels.min() == n_labels.max():
                return float(len(self) * np.float64(n_labels[0]) ** self.order)
            return float(n_labels[self.scopes.T].prod(axis=0, dtype=np.float64).sum())

    def iter_weighted_tables(self, n_labels: Array) -> Iterator[WeightedTables]:
        """Yield the factors of each table shape, with a shared table where the type has one.

        Parameters
        ----------
        n_labels : ndarray, shape (n,)
            The label count of each variable.

        Yields
        ------
        scopes : ndarray of uint32, shape (m, k)
            The scopes of the factors.
        tables : ndarray, shape (m, L1, ..., Lk) or (1, L1, ..., Lk)
            One table per factor, or one that they share; float32 or float64.
        weights : ndarray of shape (m,), or None
            The multiplier of the shared table for each factor. None for a table per factor.

        Raises
        ------
        LimitError
            If the tables of one shape would exceed `limits.TABLE_ENTRIES`.
        """
        for shape, rows in self._partition_by_shape(n_labels):
            size = math.prod(shape)
            limits.check_limit(len(rows) * size, limits.TABLE_ENTRIES, "table entries")
            # Each chunk has all the rows, since a call may take as long for a few of them.
            tables, step = np.empty((len(rows), size)), max(_CHUNK_ENTRIES // len(rows), 1)
            for start in range(0, size, step):
                entries = np.arange(start, min(start + step, size))
                labels = np.unravel_index(entries, shape) if shape else ()
                tables[:, start : start + step] = self.gather_costs(rows[:, None], labels)
            yield self.scopes[rows], freeze(tables.reshape(len(rows), *shape)), None

    # Properties of the costs

    def list_costs(self, n_labels: Array) -> CostValues | None:
        """Return values that span each factor's costs; None if only enumeration would tell."""
        return None

    def is_integral(self) -> bool:
        """Return whether every finite cost is known to be an integer."""
        return False

    # Equivalent batches

    def split(self, n_labels: Array) -> Iterable[Factors]:
        """Return the same factors in batches whose `scopes` are explicit and rectangular.

        A type overrides this if its scopes differ in length, or default to all the variables. Apart
        from the required methods, the core calls only those of the returned batches.
        """
        return (self,)

    def get_merge_key(self) -> Hashable:
        """Return a key that is equal for the batches of this type that `concatenate` can merge."""
        return id(self)

    def concatenate(self, others: Sequence[Self]) -> Self:
        """Return one batch with these factors and those of `others`, which have the same key."""
        parts, arguments = [batch.arrays() for batch in (self, *others)], self.arrays()
        for name in self._scopes_argument, *(self._row_arguments or ()):
            arguments[name] = freeze(np.concatenate([part[name] for part in parts]))
        return type(self)(**arguments)

    def simplify(self, n_labels: Array) -> Iterable[Factors] | None:
        """Apply one rewrite rule of the canonical form, in which no scope repeats a variable.

        Returns
        -------
        iterable of Factors, or None
            Batches with the same sum, which are simplified in turn. None if no rule applies.
        """
        if has_repeated_variables(self.scopes):
            return self._as_function().iter_diagonals()
        return None

    def encode(self, encoder: Encoder) -> Iterable[Factors] | None:
        """Express the factors by simpler ones, for a solver that does not take this type.

        Parameters
        ----------
        encoder : Encoder
            The source of auxiliary variables.

        Returns
        -------
        iterable of Factors, or None
            Batches whose sum, minimised over the auxiliary variables, equals the sum of these
            factors at every labelling. None if the type has no encoding but its dense tables.
        """
        return None

    def quadratize(self, encoder: Encoder, penalty: float) -> Iterable[Factors] | None:
        """Express the factors by pairwise ones with finite costs, for a QUBO.

        Parameters
        ----------
        encoder : Encoder
            The source of auxiliary variables. They must be binary if those of the scopes are.
        penalty : float
            The least cost of a labelling that a factor forbids.

        Returns
        -------
        iterable of Factors, or None
            As for `encode`. None if the factors are to be quadratized from their tables.
        """
        return None

    # Derived batches

    def select(self, rows: Array, scopes: Array | None = None) -> Factors:
        """Return a subset of the factors.

        Parameters
        ----------
        rows : ndarray of int
            The indices of the factors.
        scopes : ndarray, shape (len(rows), order), optional
            Scopes to replace those of the selected factors.

        Returns
        -------
        Factors
            For a built-in type, a batch of the same type.
        """
        if scopes is None:
            scopes = freeze(self.scopes.take(rows, axis=0))
        if self._row_arguments is None:
            return self._as_function().select(rows, scopes)
        arguments = self.arrays()
        for name in self._row_arguments:
            arguments[name] = freeze(arguments[name].take(rows, axis=0))
        return type(self)(**arguments | {self._scopes_argument: scopes})

    def crop(self, max_labels: int) -> Factors:
        """Return the same factors for a model whose largest label count is `max_labels`."""
        return self

    def condition(self, assignment: Assignment, unary: Reals | None) -> tuple[float, list[Factors]]:
        """Express the factors as functions of the free variables.

        Parameters
        ----------
        assignment : Assignment
            The fixed variables.
        unary : ndarray of float64, shape (free variables, max_labels), or None
            Unary costs may be added to this array instead of being returned. None in a sparse
            model.

        Returns
        -------
        constant : float
            The total cost of the factors with no free variable.
        batches : list of Factors
            The other factors, with the new indices in their scopes.
        """
        fixed_counts = count_masked_variables(assignment.is_fixed, self.scopes)
        constant, batches = 0.0, []
        if len(rows := np.flatnonzero(fixed_counts == self.order)):
            labels = list(assignment.labels.take(self.scopes.take(rows, axis=0).T))
            constant = float(self.gather_costs(rows, labels).sum(dtype=np.float64))
        if len(rows := np.flatnonzero(fixed_counts == 0)):
            scopes = assignment.new_index.take(self.scopes.take(rows, axis=0))
            batches.append(self.select(rows, freeze(scopes)))
        if len(rows := np.flatnonzero(fixed_counts % self.order)):
            batches += self.condition_rows(rows, assignment)
        return constant, batches

    def condition_rows(self, rows: Array, assignment: Assignment) -> Iterable[Factors]:
        """Do the same for the factors `rows`, which have both fixed and free variables."""
        return self._as_function().condition_rows(rows, assignment)

    def relabel(self, offsets: Array, labels: Array) -> Factors:
        """Return the factors with label k of variable v standing for ``labels[offsets[v] + k]``."""
        return self._as_function().relabel(offsets, labels)

    def remove_offsets(self) -> tuple[Factors, list[float]]:
        """Return the batch less the costs that every labelling pays, and terms with that sum."""
        return self, []

    def scale_negative_costs(self, factor: float) -> Iterable[Factors]:
        """Return batches whose sum is that of these factors with each negative cost scaled."""
        return [self._as_function().map_costs(scale_negative_entries, factor)]

    def soften(self, penalty: float) -> Iterable[Factors]:
        """Return batches with the same finite costs, and at least `penalty` in place of `inf`."""
        return [self._as_function().map_costs(replace_infinity, penalty)]

    # Testing

    @classmethod
    def create_example(cls, rng: np.random.Generator, n_labels: Array) -> Factors | None:
        """Create a small random batch, with which `oriframe.testing.check` tests this type.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of randomness.
        n_labels : ndarray, shape (n,)
            The label counts of a few variables. They may differ, and may be 1.

        Returns
        -------
        Factors or None
            None if the type does not apply to these label counts.
        """
        return None

    # For subclasses

    def _partition_by_shape(self, n_labels: Array) -> Iterator[tuple[tuple[int, ...], Array]]:
        """Yield each table shape, if it is within the limits, with the rows that have it."""
        for shape, rows in partition_rows(n_labels[self.scopes]):
            limits.check_limit(math.prod(shape), limits.TABLE_ENTRIES, "table entries")
            yield shape, rows

    def _as_labels(self, labels: ArrayLike, label_counts: ArrayLike = limits.LABELS) -> Indices:
        """Flatten `labels`, and check them against `label_counts`, one count per scope column."""
        if isinstance(labels, np.ndarray) and labels.ndim == 1 and is_shareable(labels, np.uint32):
            return labels  # from `Model.as_labels`, which has checked them
        flat = as_indices(labels, "labels").reshape(-1)
        low, high = get_extremes(self.scopes)
        if low < 0 or high >= len(flat):
            raise ModelError(
                f"labels has {len(flat)} entries, but the factors have the variables "
                f"{low:.0f} to {high:.0f}"
            )
        selected = flat[self.scopes]
        if (is_invalid := (selected < 0) | (selected >= np.asarray(label_counts))).any():
            variable = self.scopes[is_invalid][0]
            raise ModelError(f"labels[{variable}] is {flat[variable]}, which is out of range")
        return freeze(flat.astype(np.uint32, copy=False))

    def _check_scopes(self, variable_count: int) -> None:
        scopes = getattr(self, "scopes", None)
        if not (isinstance(scopes, np.ndarray) and scopes.ndim == 2):
            raise ModelError("the attribute `scopes` must be set to a NumPy array of shape (m, k)")
        if scopes.dtype.kind not in "iu":
            raise ModelError(f"the attribute `scopes` must hold integers, not {scopes.dtype}")
        low, high = get_extremes(scopes)
        if scopes.size and not (low >= 0 and high < variable_count):
            row, variable = self._locate_entry((scopes < 0) | (scopes >= variable_count))
            valid_range = f"variables are 0 to {variable_count - 1}"
            raise ModelError(
                f"row {row} names variable {variable}, but the model's "
                + (valid_range if variable_count else "variable count is 0")
            )

    def _locate_entry(self, is_selected: Mask) -> tuple[int, int]:
        """Return the row and the variable of the first selected entry of `scopes`."""
        row, column = np.argwhere(is_selected)[0]
        return int(row), int(self.scopes[row, column])

    def _check_label_counts(self, is_valid: Array, n_labels: Array, reason: str) -> None:
        """Raise ModelError for the first row of `is_valid` that has a false entry."""
        if not is_valid.all():
            row = np.argwhere(~is_valid)[0, 0]
            scope = self.scopes[row]
            raise ModelError(
                f"row {row} has the variables {scope.tolist()} with label counts "
                f"{tuple(n_labels[scope].tolist())}, but {reason}"
            )
