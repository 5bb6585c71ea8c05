"""The energy of a labelling, kept current while a few labels and unary costs change."""

import math
from collections.abc import Iterator

import numpy as np

from ..numerics import (
    MAX_TURNOVER_RATIO,
    SUM_ERROR,
    Array,
    Indices,
    Reals,
    Tolerance,
    cache_per_array,
    count_masked_variables,
    expand_ranges,
    freeze,
    get_extremes,
    group_by_key,
    has_exact_sums,
    is_integer_valued,
)
from .canonical import Canonical
from .factors import Factors, SparseUnary
from .factors.summation import CostSum, sum_array
from .label_space import LabelSpace
from .model import Model
from .unary_edits import merge_edits

#: Wider factors are found by a scan: cliques come in a batch per size, each with its own index.
_MAX_NARROW_ORDER = 4


class EnergyTracker:
    """Adds the costs that a labelling starts to pay, and subtracts those that it no longer pays.

    The sum has twice the precision of float64, so its error is of second order in the turnover:
    the magnitude of all the terms so far. `is_accurate` tells whether that is still negligible.

    Attributes
    ----------
    energy : float
        The energy of the current labels; `inf` if they are forbidden.
    """

    def __init__(self, model: Model, labels: Indices) -> None:
        batches = model.merged_factors
        form = model.with_factors(b for b in batches if b.order == 1).canonical
        self._unary = _SparseCosts(form) if form.is_sparse else form.unary.astype(np.float64)
        self._narrow_batches = [b for b in batches if 1 < b.order <= _MAX_NARROW_ORDER and len(b)]
        self._wide_batches = [b for b in batches if b.order > _MAX_NARROW_ORDER]
        self._is_integral = model.is_integral
        self.energy = self._remainder = self._magnitude = self._turnover = 0.0
        for batch in form.unary_factors, *(b for b in batches if b.order != 1):
            self._add_sums(batch.sum_costs(labels), (0.0, 0.0, 0.0))

    @property
    def tolerance(self) -> Tolerance:
        """As `Model.get_tolerance`."""
        return Tolerance(self._magnitude, self._is_integral)

    @property
    def is_accurate(self) -> bool:
        """Whether `energy` is finite, and as accurate as an evaluation of the entire model."""
        if has_exact_sums(self._turnover, self._is_integral):
            return True
        return self._turnover <= MAX_TURNOVER_RATIO * abs(self.energy) < math.inf

    def bound_changes(self, variables: Indices, rows: Reals) -> Reals:
        """Return for each variable a lower bound on what `rows` add to the cost of any label."""
        indices, labels = (rows < np.inf).nonzero()
        old, new = self._unary[variables[indices], labels], rows[indices, labels]
        bounds = np.full(len(rows), np.inf)
        np.minimum.at(bounds, indices, new - old - SUM_ERROR * (abs(new) + abs(old)))
        return bounds

    def update(
        self, variables: Indices, rows: Reals, moved: Array, old_labels: Array, labels: Array
    ) -> float:
        """Give `variables` the unary costs `rows`, and change the labels at the indices `moved`.

        Returns by how much `labels` cost more than `old_labels`, both with the new costs.
        """
        self._is_integral = self._is_integral and is_integer_valued(rows)
        unary, touched = self._unary, _sort_distinct(np.concatenate([variables, moved]))
        before, after = old_labels[touched].astype(np.intp), labels[touched].astype(np.intp)
        old_costs: list[Reals] = [unary[touched, before]]
        unary[variables] = rows
        costs: list[Reals] = [unary[touched, after]]
        increase = -float(unary[touched, before].sum()) + float(costs[0].sum())
        for old, new in self._iter_changed_costs(moved, old_labels, labels) if len(moved) else ():
            old_costs.append(old)
            costs.append(new)
            increase += float(new.sum(dtype=float) - old.sum(dtype=float))
        self._add_sums(*(sum_array(np.concatenate(c, dtype=float)) for c in (costs, old_costs)))
        return increase

    def _iter_changed_costs(self, moved: Array, *labellings: Array) -> Iterator[list[Reals]]:
        """Per batch, yield each labelling's costs of the factors with a variable in `moved`."""
        for batch in self._narrow_batches:
            rows = _list_incident_factors(batch, moved)
            columns = batch.scopes.take(rows, axis=0).T.astype(np.intp, order="C")
            scope_labels = (labels.take(columns).astype(np.intp) for labels in labellings)
            yield [batch.gather_costs(rows, list(labels)) for labels in scope_labels]
        if self._wide_batches:
            is_moved = labellings[0] != labellings[1]
            labellings = tuple(freeze(labels.astype(np.uint32)) for labels in labellings)
            for batch in self._wide_batches:
                if len(rows := count_masked_variables(is_moved, batch.scopes).nonzero()[0]):
                    yield list(map(batch.select(rows).compute_costs, labellings))

    def _add_sums(self, added: CostSum, removed: CostSum) -> None:
        self._magnitude += added[2] - removed[2]
        self._turnover += added[2] + removed[2]
        if self._turnover == math.inf:
            self.energy = math.inf
            return
        terms = [self.energy, self._remainder, added[0], added[1], -removed[0], -removed[1]]
        self.energy = math.fsum(terms)
        self._remainder = math.fsum([*terms, -self.energy])


class _SparseCosts:
    """The unary costs of a sparse model, with the two kinds of indexing that the tracker uses."""

    def __init__(self, form: Canonical) -> None:
        self._initial = form.unary_factors
        self._edits: list[Factors] = []
        #: For each variable, its row in the one batch of `_edits`, or -1.
        self._rows = np.full(len(self._initial), -1)

    def __getitem__(self, pairs: tuple[Array, Array]) -> Reals:
        variables, labels = pairs
        costs, rows = self._initial.gather_costs(variables, [labels]), self._rows[variables]
        for batch in self._edits:
            costs[rows >= 0] = batch.gather_costs(rows[rows >= 0], [labels[rows >= 0]])
        return costs

    def __setitem__(self, variables: Indices, rows: Reals) -> None:
        edit = SparseUnary.from_space(LabelSpace.from_dense(rows), variables[:, None])
        self._edits = merge_edits([*self._edits, edit], len(self._rows))
        for batch in self._edits:
            self._rows[batch.scopes[:, 0]] = np.arange(len(batch))


def _list_incident_factors(batch: Factors, variables: Array) -> Array:
    """Return the distinct rows of `batch` whose scopes contain any of `variables`."""
    first, entries = _index_scopes(batch.scopes)
    variables = variables[variables < len(first) - 1]
    starts = first[variables]
    positions = expand_ranges(starts, first[variables + 1] - starts)
    return _sort_distinct(entries.take(positions) // np.uint32(batch.order)).astype(np.intp)


@cache_per_array
def _index_scopes(scopes: Array) -> tuple[Array, Indices]:
    return group_by_key(scopes.reshape(-1), int(get_extremes(scopes)[1]) + 1)


def _sort_distinct(values: Array) -> Array:
    """Sort `values` in place and drop the repeats, several times faster than `np.unique`."""
    values.sort()
    is_first = np.ones(len(values), bool)
    is_first[1:] = values[1:] != values[:-1]
    return values[is_first]
