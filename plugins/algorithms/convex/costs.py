"""The edges of a model with convex or submodular costs, as flat arrays.

A table that depends only on the difference of its labels is stored as its profile: one entry for
each diagonal, which `PairCosts` reads with the row stride -1.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import (
    RELATIVE_TOLERANCE,
    SECOND_DIFFERENCE_ERROR,
    UNIT_ROUNDOFF,
    Array,
    Indices,
    Reals,
    freeze,
)

from ..graph.differences import stack_differences
from ..graph.pair_costs import PairCosts
from .table_checks import are_rows_convex, extract_profiles, find_nonsubmodular_table

#: The factor types that are read here besides the basic ones.
NATIVE_TYPES = of.Difference, of.Function, of.SparseUnary
#: Factors that store no table are tabulated in chunks of about this many entries.
_CHUNK_ENTRIES = 2**20


class OrderedEdges(NamedTuple):
    """Edges whose costs are submodular in the order of the labels."""

    edges: Indices
    #: The weights are finite and not negative, and `differences` is never None.
    costs: PairCosts
    #: For each table, the second difference up to which rounding cannot be told from 0.
    noise: Reals

    @classmethod
    def from_arrays(cls, edges: Array, weight: Reals, table: Array, *others: Array) -> Self:
        """Take over the fields of `PairCosts`, then `noise`, in the types that kernels expect."""
        start, stride, pool, differences, noise = map(freeze, others)
        edges, table = (freeze(array.astype(np.uint32, copy=False)) for array in (edges, table))
        return cls(edges, PairCosts(freeze(weight), table, start, stride, pool, differences), noise)


class _Tables(NamedTuple):
    """One table, or one for each edge of a group."""

    #: A row of entries for each table.
    entries: Reals
    #: The index of entry (0, 0) in a row, and the distance from there to entry (1, 0).
    start: int
    stride: int
    noise: Reals


class NonconvexError(of.UnsupportedModelError):
    """The costs of an edge are not convex in the order of the labels."""

    def __init__(self, scope: Array) -> None:
        super().__init__(
            f"the model must be submodular, but between variables {scope[0]} and {scope[1]} the "
            "costs are not convex in the order of the labels. Use expansion."
        )


def find_convex_edges(model: of.Model, run: of.Run) -> OrderedEdges | None:
    """Return the edges if all unary costs are convex, and all others convex in a - b; else None.

    Where a table has that form only up to rounding, its profile is a lower bound on it.
    """
    unary, token = freeze(model.canonical.unary), run.create_token()

    def compress_tables(scopes: Indices, tables: Reals) -> _Tables:
        tolerance = _get_tolerance(tables, model)
        profiles = _try_profiles(tables, tolerance, token)
        if profiles is None or not are_rows_convex(profiles.entries, tolerance, token):
            raise NonconvexError(scopes[0])
        return profiles

    try:
        edges = _collect_edges(model, compress_tables)
    except NonconvexError:
        return None
    return edges if are_rows_convex(unary, _get_tolerance(unary, model), token) else None


def build_submodular_edges(model: of.Model, run: of.Run) -> OrderedEdges:
    """Return the edges, or raise NonconvexError if one of them is not submodular."""
    token = run.create_token()

    def check_tables(scopes: Indices, tables: Reals) -> _Tables:
        noise, columns = np.zeros(len(tables)), np.empty(tables.shape[2], np.uint32)
        if (index := find_nonsubmodular_table(tables, noise, columns, token)) >= 0:
            raise NonconvexError(scopes[index])
        if profiles := _try_profiles(tables, 0.0, token):
            return profiles._replace(noise=noise)
        return _Tables(tables.reshape(len(tables), -1), 0, tables.shape[2], noise)

    return _collect_edges(model, check_tables)


def _get_tolerance(costs: Reals, model: of.Model) -> float:
    """Return the relative deviation from convexity that is attributed to rounding."""
    roundoff_ratio = float(np.finfo(costs.dtype).eps) / 2 / UNIT_ROUNDOFF
    tolerance = max(RELATIVE_TOLERANCE, SECOND_DIFFERENCE_ERROR * roundoff_ratio)
    return 0.0 if model.is_integral else tolerance


def _try_profiles(tables: Reals, tolerance: float, token: of.CancellationToken) -> _Tables | None:
    count, row_count, column_count = tables.shape
    profiles = np.empty((count, row_count + column_count - 1))
    if not extract_profiles(tables, tolerance, profiles, np.empty(profiles.shape[1]), token):
        return None
    return _Tables(freeze(profiles), row_count - 1, -1, np.zeros(count))


def _collect_edges(model: of.Model, convert: Callable[[Indices, Reals], _Tables]) -> OrderedEdges:
    """Concatenate all the batches, with the tables that `convert` returns for them."""
    no_integers, no_reals = np.empty(0, np.int64), np.empty(0)
    no_costs = no_reals, *[no_integers] * 3, no_reals, np.empty((0, 3))
    parts: list[tuple[Any, ...]] = [(np.empty((0, 2), np.uint32), *no_costs, no_reals)]
    table_count = pool_size = 0
    for batch in model.canonical.interactions:
        for scopes, weights, tables in _iter_groups(batch, model, convert):
            count, size = tables.entries.shape
            table = table_count + np.arange(len(scopes)) % count
            start = pool_size + tables.start + size * np.arange(count)
            stride, entries = np.full(count, tables.stride), tables.entries.reshape(-1)
            differences = np.zeros((count, 3)) if size else stack_differences([batch], [count])
            parts.append(
                (scopes, weights, table, start, stride, entries, differences, tables.noise)
            )
            table_count, pool_size = table_count + count, pool_size + len(entries)
            limits.check_limit(pool_size, 2 * limits.TABLE_ENTRIES, "table entries")
    return OrderedEdges.from_arrays(*map(_concatenate_parts, zip(*parts, strict=True)))


def _concatenate_parts(arrays: tuple[Array, ...]) -> Array:
    """Concatenate an empty array, which sets the dtype, and the others. A single one is shared."""
    if len(arrays) == 2:
        return np.ascontiguousarray(arrays[1], np.result_type(*arrays))
    return np.concatenate(arrays)


def _iter_groups(
    batch: of.Factors, model: of.Model, convert: Callable[[Indices, Reals], _Tables]
) -> Iterator[tuple[Indices, Reals, _Tables]]:
    """Yield scopes, weights and tables. Those of a convex `Difference` have no entries."""
    if isinstance(batch, of.Difference) and batch.power >= 1 and batch.weights.min() >= 0:
        max_costs = (model.max_labels - 1 + np.abs(batch.offsets)) ** batch.power
        if (max_costs <= batch.truncation).all():
            noise = SECOND_DIFFERENCE_ERROR * max_costs * (batch.power == 1)
            yield batch.scopes, batch.weights, _Tables(np.empty((len(batch), 0)), 0, 0, noise)
            return
    is_soft_potts = isinstance(batch, of.Potts) and 0 < batch.weights[0] < np.inf
    if is_soft_potts and model.n_labels[batch.scopes[0]].min() > 2:  # saves building a table
        raise NonconvexError(batch.scopes[0])
    for chunk in _iter_chunks(batch, model.max_labels):
        for group in chunk.iter_weighted_tables(model.n_labels):
            for scopes, tables, weights in _normalize_weights(*group):
                yield scopes, weights, convert(scopes, freeze(np.ascontiguousarray(tables)))


def _iter_chunks(batch: of.Factors, max_labels: int) -> Iterator[of.Factors]:
    if isinstance(batch, of.Potts | of.Pairwise | of.Table):
        yield batch
        return
    # The first edge rules out most batches.
    bounds = np.arange(1, len(batch), max(_CHUNK_ENTRIES // max_labels**2, 1))
    yield from map(batch.select, np.split(np.arange(len(batch)), bounds))


def _normalize_weights(
    scopes: Indices, tables: Reals, weights: Reals | None
) -> Iterator[tuple[Indices, Reals, Reals]]:
    """Yield the same costs with weights that are positive and finite."""
    if weights is None:
        yield scopes, tables, np.ones(len(scopes))
        return
    if (rows := (weights > 0) & (weights < np.inf)).any():
        yield scopes[rows], tables, weights[rows]
    if (rows := weights < 0).any():
        yield scopes[rows], -tables, -weights[rows]
    if (rows := weights == np.inf).any():
        yield scopes[rows], np.where(tables, np.inf, 0), np.ones(np.count_nonzero(rows))
