"""`Model`: the label counts of the variables, and batches of factors."""

import functools
import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..errors import ModelError
from ..numerics import (
    CANCELLATION_RATIO,
    SLICE_LENGTH,
    Array,
    Indices,
    Tolerance,
    are_equal_arrays,
    as_integers,
    check_entries,
    copy_array,
    format_first_index,
    freeze,
    get_extremes,
    is_shareable,
    map_slices,
)
from ..packages import is_built_in
from .batches import merge_batches, split_batches
from .canonical import Canonical, canonicalize_factors
from .cost_ranges import has_infinite_costs
from .cost_statistics import CostStatistics, compute_statistics
from .factors import Factors, LabelCost, Unary, build_constants
from .factors.names import resolve_names
from .factors.summation import SlicedSum
from .grids import as_grid_costs, as_mask, build_grid_factors, use_grid_threads
from .normalization import normalize_factors
from .table_pool import TablePool, pool_tables
from .traits import Traits

#: Up to this many batches, merging them would cost more than iterating over them.
_MAX_UNMERGED_BATCHES = 8
#: Called with each result of `Model.from_canonical`. The conformance kit registers its validator.
canonical_validators: list[Callable[[Model], None]] = []


class Model:
    """An immutable energy function: the sum of the costs of all the factors.

    Parameters
    ----------
    n_labels : array_like, shape (n,)
        The label count of each variable.
    factors : iterable of Factors
        The batches of factors.
    shape : sequence of int, optional
        The shape in which labellings are returned; by default (n,).
    names : sequence of str, optional
        A distinct name for each variable. A scope may give a string name in place of an index.
    states : sequence of sequence of str, optional
        For each variable, a name for each label.
    upper_bound : float
        A labelling whose costs sum to this value or more is forbidden.
    negated : bool, default False
        Whether the costs are the negated scores of a maximisation problem. The energy is minimised
        either way; `Result.objective` and files then show its negative.
    mask : array_like of bool, in the shape `shape`, optional
        The variables that take part, as in `grid`, which also removes the costs of the others.

    Attributes
    ----------
    n_labels : ndarray of int32, shape (n,)
        The label counts, read-only.
    n_variables : int
        The number of variables, n.
    min_labels, max_labels : int
        The smallest and the largest label count.
    factors : tuple of Factors
        The batches, as they were given, with indices in place of names.

    Raises
    ------
    ModelError
        If an argument is invalid. The message names the batch and the row.
    LimitError
        If the model exceeds a limit in `oriframe.limits`.
    """

    #: The last two labellings with their energies and magnitudes. Every stage evaluates the
    #: initial labelling and the solution again.
    _evaluations: tuple[tuple[Indices, tuple[float, float]], ...] = ()
    #: The last result of `as_labels`, which needs no second check or copy.
    _checked_labels: Indices | None = None

    # Construction

    def __init__(
        self,
        n_labels: ArrayLike,
        factors: Iterable[Factors] = (),
        *,
        shape: Sequence[int] | None = None,
        names: Sequence[str] | None = None,
        states: Sequence[Sequence[str]] | None = None,
        upper_bound: float = math.inf,
        negated: bool = False,
        mask: ArrayLike | None = None,
    ) -> None:
        self.upper_bound, self.negated = _as_upper_bound(upper_bound), bool(negated)
        self.n_labels = _as_label_counts(n_labels)
        self.n_variables = n = len(self.n_labels)
        self.min_labels, self.max_labels = map(int, get_extremes(self.n_labels) if n else (1, 1))
        self.factors = (factors,) if isinstance(factors, Factors) else tuple(factors)
        self.shape = (n,) if shape is None else tuple(map(int, shape))
        self.names = None if names is None else tuple(names)
        self.states = None if states is None else tuple(map(tuple, states))
        if shape is not None and (math.prod(self.shape) != n or min(self.shape, default=0) < 0):
            raise ModelError(f"shape {self.shape} does not hold {n} variables")
        if self.names is not None and not len(self.names) == n == len(set(self.names)):
            raise ModelError(f"names must be {n} different names, one for each variable")
        if self.states is not None and list(map(len, self.states)) != self.n_labels.tolist():
            raise ModelError("states must hold, for each variable, one name for each label")
        self.mask = None if mask is None else freeze(as_mask(mask, self.shape))
        batches = list(self.factors)
        for index, batch in enumerate(batches):
            try:
                if not isinstance(batch, Factors):
                    raise ModelError("expected a batch of factors, such as Unary, Potts or Table")
                if batch._placeholders:
                    batch = batches[index] = resolve_names(batch, self._name_indices, self.states)
                if self.mask is not None and type(batch) is LabelCost and batch.whole:
                    batch = batches[index] = LabelCost(batch.costs, np.flatnonzero(self.mask))
                if not is_built_in(type(batch)):  # kernels trust the scopes
                    batch._check_scopes(n)
                batch.check(self.n_labels)
            except ModelError as error:
                raise ModelError(f"batch {index} ({type(batch).__name__}): {error}") from None
        self.factors = tuple(batches)

    @functools.cached_property
    def _name_indices(self) -> dict[str, int] | None:
        return None if self.names is None else {name: v for v, name in enumerate(self.names)}

    @classmethod
    def grid(
        cls,
        unary: ArrayLike | Unary,
        pairwise: ArrayLike | None = None,
        weights: ArrayLike | Sequence[ArrayLike] | Callable[[Array, Array], ArrayLike] = 1,
        *,
        connectivity: int | None = None,
        mask: ArrayLike | None = None,
        label_axis: int = -1,
        threads: int | None = None,
    ) -> Self:
        """Create a grid of any dimension, with an edge between each two neighbours.

        Parameters
        ----------
        unary : array_like of shape (..., L), or Unary
            The cost of each label at each cell, or the result of `Unary.from_probabilities`.
        pairwise : array_like, shape (L, L), optional
            The cost of each pair of labels on an edge; by default Potts.
        weights : float, sequence of array_like, or callable
            The multiplier of the edges. A sequence has a scalar or an array for each direction,
            shaped like the grid less 1 along each axis that the direction crosses. The axes come
            first, and then the diagonals by length and value: (1, -1) and (1, 1) in an image. A
            function takes two arrays, the flat cell indices of the edges' ends.
        connectivity : int, optional
            The neighbour count of an interior cell: 4 or 8 for an image; 6, 18 or 26 for a volume.
            The default is the smallest.
        mask : array_like of bool, in the shape of the grid, optional
            The cells that take part. The others remain variables, but have no costs and no edges,
            so their labels have no meaning. Batches and updates ignore their costs, `solve_k_best`
            does not vary them, and they are not among the default variables of a `LabelCost`.
        label_axis : int, default -1
            The axis of `unary` that runs over the labels.
        threads : int, optional
            The number of threads that copy and check large arrays; by default one for each core.

        Returns
        -------
        Model
            A model whose `shape` is that of the grid.

        Raises
        ------
        ModelError
            If a shape does not match or a cost is invalid.
        ConfigError
            If `threads` is invalid.
        """
        costs = as_grid_costs(unary, label_axis)
        with use_grid_threads(costs, threads):
            cells, pairs = build_grid_factors(costs, pairwise, weights, connectivity, mask)
            n_labels = freeze(np.full(len(cells), costs.shape[-1], np.int32))
            return cls(n_labels, [cells, pairs], shape=costs.shape[:-1], mask=mask)

    @classmethod
    def from_canonical(
        cls, n_labels: ArrayLike, form: Canonical, *, names: Sequence[str] | None = None
    ) -> Self:
        """Create a model from an energy in canonical form, without scanning its factors.

        Parameters
        ----------
        n_labels : array_like, shape (n,)
            The label count of each variable.
        form : Canonical
            The energy. It is validated only within `oriframe.testing.check`.
        names : sequence of str, optional
            A distinct name for each variable.

        Returns
        -------
        Model
        """
        model = cls(n_labels, names=names)
        model.factors = (form.unary_factors, *form.interactions)
        if form.constant:
            model.factors += (build_constants(form.constant),)
        vars(model)["canonical"] = form
        for validate in canonical_validators:
            validate(model)
        return model

    def with_factors(self, factors: Iterable[Factors]) -> Model:
        """Return a model with these label counts and other `factors`, which are not validated."""
        model = Model(self.n_labels)
        model.factors = tuple(factors)
        return model

    def with_upper_bound(self, upper_bound: float) -> Self:
        """Return a model with the same factors and another upper bound.

        Parameters
        ----------
        upper_bound : float
            A labelling whose costs sum to this value or more is forbidden. `inf` sets no bound.

        Returns
        -------
        Model
        """
        if (upper_bound := _as_upper_bound(upper_bound)) == self.upper_bound:
            return self
        model = object.__new__(type(self))
        vars(model).update(vars(self), upper_bound=upper_bound)  # no cached value depends on it
        return model

    def with_added_factors(self, factors: Factors | Iterable[Factors]) -> Model:
        """Return a model with further `factors`, and this shape, mask, names, bound and sense."""
        added = [factors] if isinstance(factors, Factors) else factors
        return Model(self.n_labels, [*self.factors, *added], **self._get_options())

    def _get_options(self) -> dict[str, Any]:
        names = "shape", "names", "states", "upper_bound", "negated", "mask"
        return {name: getattr(self, name) for name in names}

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Model, **self._get_options()), (self.n_labels, self.factors)

    def __repr__(self) -> str:
        grid = f" in a {'x'.join(map(str, self.shape))} grid" if len(self.shape) > 1 else ""
        low, high = self.min_labels, self.max_labels
        order = max((batch.order for batch in self.factors), default=0)
        return (
            f"<Model: {self.n_variables} variables{grid}, "
            f"{high if low == high else f'{low} to {high}'} labels, "
            f"{self.n_factors} factors of order up to {order}"
            f"{', negated from a maximisation' * self.negated}>"
        )

    # Evaluation

    def as_labels(self, labels: ArrayLike, what: str = "labels") -> Indices:
        """Validate a labelling and convert it to the form that kernels take.

        Parameters
        ----------
        labels : array_like
            One label per variable, flat or in the model's `shape`.
        what : str
            The name of the argument, for error messages.

        Returns
        -------
        ndarray of uint32, shape (n,)
            A read-only copy.

        Raises
        ------
        ModelError
            If the shape is wrong or a label is out of range.
        """
        if (checked := self._checked_labels) is not None and labels is checked:
            return checked
        for evaluated, _ in self._evaluations:
            if labels is evaluated:
                return evaluated
        array = as_integers(labels, what)
        if array.shape not in (self.shape, (self.n_variables,)):
            raise ModelError(f"{what} must have shape {self.shape}, not {array.shape}")
        low, high = get_extremes(array)
        if low < 0 or high >= self.min_labels:
            counts = self.n_labels.reshape(array.shape)
            if (is_invalid := (array < 0) | (array >= counts)).any():
                raise ModelError(
                    f"{what}{format_first_index(is_invalid)} is {array[is_invalid][0]}, "
                    f"but that variable's labels are 0 to {counts[is_invalid][0] - 1}"
                )
        self._checked_labels = checked = freeze(copy_array(array, np.uint32).reshape(-1))
        return checked

    def energy(self, labels: ArrayLike) -> float:
        """Compute the energy of a labelling, with compensated summation in float64.

        Parameters
        ----------
        labels : array_like
            One label per variable, flat or in the model's `shape`.

        Returns
        -------
        float
            The energy; `inf` if the labelling is forbidden.

        Raises
        ------
        ModelError
            If the shape is wrong or a label is out of range.
        """
        energy, _ = self._evaluate(labels)
        return math.inf if energy >= self.upper_bound else energy

    def tolerance(self, labels: ArrayLike) -> float:
        """Return by how much `labels` may exceed the optimum if a solver proves them optimal."""
        return self.normalized.get_tolerance(self.as_labels(labels)).value

    def get_tolerance(self, labels: ArrayLike) -> Tolerance:
        """Return the rule by which a solver of this model closes a gap at `labels`.

        Unlike `tolerance` it counts constants: in a subproblem they are costs of fixed variables.
        """
        return Tolerance(self._evaluate(labels)[1], self.is_integral)

    def _evaluate(self, labels: ArrayLike) -> tuple[float, float]:
        checked = self.as_labels(labels)
        for evaluated, sums in self._evaluations:
            if checked is evaluated:
                return sums
        sums = _sum_costs(self._evaluated_factors, checked)
        self._evaluations = ((checked, sums), *self._evaluations[:1])
        return sums

    @functools.cached_property
    def _evaluated_factors(self) -> tuple[Factors | TablePool, ...]:
        """`merged_factors`, but with ragged batches entire and tables pooled, if they are many."""
        if len(merged := self.merged_factors) <= _MAX_UNMERGED_BATCHES:
            return merged
        ragged = [b for b in self.factors if b._evaluates_ragged and is_built_in(type(b))]
        if not 0 < len(ragged) < _MAX_UNMERGED_BATCHES:
            return pool_tables(merged)
        others = self.with_factors(b for b in self.factors if not any(b is r for r in ragged))
        return *ragged, *pool_tables(others.merged_factors)

    # Equivalent forms of the energy

    @functools.cached_property
    def merged_factors(self) -> tuple[Factors, ...]:
        """The same factors in few batches with rectangular scopes, however they were given."""
        batches = tuple(split_batches(self.factors, self.n_labels))
        return batches if len(batches) <= _MAX_UNMERGED_BATCHES else tuple(merge_batches(batches))

    @functools.cached_property
    def canonical(self) -> Canonical:
        """The same energy in the canonical form, which solvers read."""
        return canonicalize_factors(self.n_labels, self.merged_factors)

    @property
    def normalized(self) -> Model:
        """The model that solvers receive: no constants, dominant offsets or cancelling unaries."""
        return self._normalization[0] or self

    @property
    def offset_terms(self) -> list[float]:
        """Terms whose exact sum is the difference between this energy and that of `normalized`."""
        return self._normalization[1]

    @functools.cached_property
    def _normalization(self) -> tuple[Model | None, list[float]]:
        """None stands for this model, to which a reference would form a cycle."""
        factors, terms = normalize_factors(self.merged_factors, self.n_labels, self.cost_statistics)
        return None if factors is None else self.with_factors(factors), terms

    # Properties of the energy

    @functools.cached_property
    def n_factors(self) -> int:
        """The number of factors in all the batches."""
        return sum(map(len, self.factors))

    @functools.cached_property
    def traits(self) -> Traits:
        """The properties that components declare their support for."""
        form = self.canonical
        costs = form.label_space.costs if form.is_sparse else form.unary
        may_forbid = form.is_sparse or get_extremes(costs)[1] == np.inf
        # The padding of short rows does not count.
        forbids_labels = may_forbid and np.isfinite(costs).sum() < self.n_labels.sum()
        has_constraints = bool(form.constant == np.inf or forbids_labels or self.forbids_jointly)
        order = max((batch.order for batch in form.interactions), default=1)
        return Traits(order, self.max_labels, has_constraints, form.factor_types)

    @functools.cached_property
    def allowed_counts(self) -> Array:
        """The labels that solvers consider per variable: `n_labels`, or fewer in a sparse model."""
        form = self.canonical
        return freeze(form.label_space.counts.astype(np.int32)) if form.is_sparse else self.n_labels

    @property
    def has_label_gaps(self) -> bool:
        """Whether the model is sparse, and not merely because its label counts differ."""
        return not are_equal_arrays(self.allowed_counts, self.n_labels)

    @functools.cached_property
    def forbids_jointly(self) -> bool:
        """Whether any factor of order 2 or more is known to have a cost of `inf`."""
        return any(has_infinite_costs(b, self.n_labels) for b in self.canonical.interactions)

    @functools.cached_property
    def is_integral(self) -> bool:
        """Whether every finite cost is known to be an integer."""
        return all(batch.is_integral() for batch in self.merged_factors)

    @functools.cached_property
    def cost_statistics(self) -> CostStatistics:
        """The magnitudes of the factors' offsets and of the differences between their costs."""
        return compute_statistics(self.merged_factors, self.n_labels)

    def has_structure_of(self, other: Model) -> bool:
        """Return whether `other` has the same label counts and the same scopes in each batch."""
        left, right = ([m.n_labels, *(b.scopes for b in m.merged_factors)] for m in (self, other))
        return len(left) == len(right) and all(map(are_equal_arrays, left, right, strict=True))


def _sum_costs(batches: Sequence[Factors | TablePool], labels: Indices) -> tuple[float, float]:
    """Return the sum of the costs of a labelling, and the sum of their absolute values."""
    terms, magnitude = [], 0.0
    for batch in batches:
        if len(batch) > SLICE_LENGTH and isinstance(batch, SlicedSum):
            sums = map_slices(functools.partial(batch._sum_rows, labels), len(batch))
        else:
            sums = [batch.sum_costs(labels)]
        for total, compensation, part_magnitude in sums:
            terms += [total, compensation]
            magnitude += part_magnitude
    if magnitude == math.inf:
        return magnitude, magnitude
    energy = math.fsum(terms)
    if magnitude > CANCELLATION_RATIO * abs(energy):  # one compensation term may be too few
        energy = math.fsum(np.concatenate([batch.compute_costs(labels) for batch in batches]))
    return energy, magnitude


def _as_upper_bound(value: float) -> float:
    if value is math.inf:  # the default, for every model that a solver builds
        return value
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    number = value.item() if isinstance(value, np.generic) else value
    if not is_number or not (number == math.inf or abs(number) <= limits.COST):
        raise ModelError(
            f"upper_bound must be a number of magnitude at most {limits.COST:g}, or inf, "
            f"not {value!r}"
        )
    return float(number)


def _as_label_counts(values: ArrayLike) -> Array:
    counts = as_integers(values, "n_labels", limits.VARIABLES)
    if counts.ndim != 1:
        raise ModelError(
            f"n_labels must hold one count per variable, such as [3] * n, not shape {counts.shape}"
        )
    low, high = get_extremes(counts)
    if low < 1:
        check_entries(counts, counts < 1, "n_labels", "1 or more")
    limits.check_limit(high, limits.LABELS, "label count")
    return counts if is_shareable(counts, np.int32) else freeze(counts.astype(np.int32))
