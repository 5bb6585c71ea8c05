"""The sum of the factors of order 1: a dense array, or a label space if that is much smaller."""

import math
from collections.abc import Sequence

import numpy as np

from .. import limits
from ..jit import kernel
from ..numerics import (
    Array,
    Indices,
    Reals,
    expand_ranges,
    freeze,
    get_extremes,
    two_sum,
)
from .factors import Factors, SparseUnary, Unary
from .label_space import LabelSpace
from .tables import iter_dense_tables

#: A model is sparse if fewer than one in this many entries of its dense unary array are allowed.
_SPARSITY_RATIO = 8


def sum_unaries(batches: Sequence[Factors], n_labels: Array) -> Unary | SparseUnary:
    """Return one batch for all the variables. The rows of a `Unary` may have surplus columns."""
    min_labels, max_labels = map(int, get_extremes(n_labels) if len(n_labels) else (1, 1))
    shape = len(n_labels), max_labels
    listed = [batch for batch in batches if isinstance(batch, SparseUnary)]
    if listed or min_labels * _SPARSITY_RATIO < max_labels:
        counts = np.array(n_labels, np.int64)
        for batch in listed:
            counts[batch.scopes[:, 0]] = batch.space.counts
        if (pair_count := int(counts.sum())) * _SPARSITY_RATIO < math.prod(shape):
            limits.check_limit(pair_count, limits.UNARY_ENTRIES, "allowed labels")
            return SparseUnary.from_space(_sum_sparse(batches, listed, counts))
    total = _sum_dense(batches, n_labels, shape)
    may_be_sparse = max_labels > _SPARSITY_RATIO and get_extremes(total)[1] == np.inf
    if may_be_sparse and np.count_nonzero(total < np.inf) * _SPARSITY_RATIO < total.size:
        return SparseUnary.from_space(LabelSpace.from_dense(total))
    return Unary(total)


def _sum_dense(batches: Sequence[Factors], n_labels: Array, shape: tuple[int, int]) -> Reals:
    match batches:
        case [Unary(whole=True, costs=costs)] if costs.shape == shape:
            return costs
    limits.check_limit(math.prod(shape), limits.UNARY_ENTRIES, "variables times labels")
    parts = [part for batch in batches for part in _list_rows(batch, n_labels, shape[1])]
    total = np.zeros(shape)
    can_cancel = any(get_extremes(costs)[0] < 0 for _, costs in parts)
    compensation = np.zeros(shape if can_cancel else (0, 0))
    for scopes, costs in parts:
        _add_rows(total, compensation, scopes, costs)
    if can_cancel:
        np.add(total, compensation, out=total, where=total < np.inf)
    if get_extremes(n_labels)[0] < shape[1]:
        total[np.arange(shape[1]) >= n_labels[:, None]] = np.inf
    return freeze(total)


def _list_rows(batch: Factors, n_labels: Array, width: int) -> list[tuple[Indices, Reals]]:
    """Return the scopes and the dense costs of `batch`, in one or more parts."""
    if isinstance(batch, Unary):
        return [(batch.scopes, batch.costs)]
    if isinstance(batch, SparseUnary):
        return [(batch.scopes, batch.space.to_dense(width))]
    return [(freeze(s), freeze(costs)) for s, costs in iter_dense_tables(batch, n_labels)]


def _sum_sparse(batches: Sequence[Factors], listed: list[SparseUnary], counts: Array) -> LabelSpace:
    """Sum `batches` at the candidate labels: those of the last of `listed` that has a variable."""
    if (
        len(batches) == 1
        and listed
        and np.array_equal(listed[0].scopes[:, 0], np.arange(len(counts)))
    ):
        return listed[0].space.drop_forbidden()
    labels = expand_ranges(np.zeros_like(counts), counts).astype(np.uint32)
    space = LabelSpace.create(counts, labels.view(), np.empty(0))
    for source in listed:
        pairs, final_counts = space.list_pairs(source.scopes[:, 0])
        is_final = final_counts == source.space.counts  # a later batch overwrites any other row
        source_labels = source.space.labels[np.repeat(is_final, source.space.counts)]
        labels[pairs[np.repeat(is_final, final_counts)]] = source_labels
    total, compensation = np.zeros((2, len(labels), 1))
    for batch in batches:
        rows, pairs = space.enumerate_pairs(batch.scopes)
        costs = batch.gather_costs(rows, [labels[pairs]])
        scopes = freeze(pairs.astype(np.uint32)[:, None])
        _add_rows(total, compensation, scopes, freeze(costs.astype(np.float64)[:, None]))
    costs = np.where(total < np.inf, total + compensation, total).reshape(-1)
    return space._replace(costs=freeze(costs)).drop_forbidden()


@kernel
def _add_rows(total: Reals, compensation: Reals, scopes: Indices, costs: Reals) -> None:
    for f in range(len(scopes)):
        for label in range(min(total.shape[1], costs.shape[1])):
            v = scopes[f, 0]
            total[v, label], error = two_sum(total[v, label], np.float64(costs[f, label]))
            if len(compensation):
                compensation[v, label] += error
