"""The edges of a pairwise model and their costs, as flat arrays."""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import (
    Array,
    Indices,
    Reals,
    freeze,
    get_chunk_size,
    get_value_range,
)

from .differences import POWER, build_edge_layout, compute_difference_cost, stack_differences

#: A `Function` is tabulated in chunks of about this many entries at most.
_MAX_CHUNK_ENTRIES = 2**18


class PairCosts(NamedTuple):
    """Edge e costs ``weight[e] * pool[start[t] + a * stride[t] + b]``, where ``t = table[e]``.

    Attributes
    ----------
    weight : ndarray, shape (m,)
        The multiplier of each edge.
    table : ndarray of uint32, shape (m,)
        The index of each edge's table.
    start : ndarray of int64
        The index in `pool` of each table's entry (0, 0).
    stride : ndarray of int64
        The row stride of each table; -1 for Potts, as in `CostLayout`.
    pool : ndarray of float64
        The entries of all the tables.
    differences : ndarray of float64, or None
        If the model has `Difference` edges, the parameters from which `get_pair_cost` computes
        their tables, which are not in `pool`.
    """

    weight: Reals
    table: Indices
    start: Array
    stride: Array
    pool: Reals
    differences: Reals | None = None


def require_pairwise(model: of.Model) -> None:
    """Raise UnsupportedModelError if `model` has a factor of order 3 or more."""
    for batch in model.canonical.interactions:  # `model.traits` would scan the unary costs
        if batch.order > 2:
            raise of.UnsupportedModelError(
                f"expected a model of order at most 2, got order {model.traits.order}"
            )


def get_edges(model: of.Model) -> Indices:
    """Return the edges of a pairwise model.

    Parameters
    ----------
    model : Model
        A model of order at most 2.

    Returns
    -------
    ndarray of uint32, shape (m, 2)
        The scopes of ``model.canonical.interactions``, in batch order. Edges may be parallel.

    Raises
    ------
    UnsupportedModelError
        If the model has a factor of order 3 or more.
    """
    require_pairwise(model)
    scopes = [batch.scopes for batch in model.canonical.interactions]
    return _concatenate(scopes or [np.empty((0, 2), np.uint32)])


def is_potts(model: of.Model) -> bool:
    """Return whether every interaction is Potts with a non-negative weight."""
    batches = model.canonical.interactions
    return all(isinstance(b, of.Potts) and get_value_range(b.weights)[0] == 0 for b in batches)


def build_pair_costs(model: of.Model, run: of.Run | None = None) -> PairCosts:
    """Build the costs of ``get_edges(model)``, without expanding shared tables.

    A `Function` is evaluated at every pair of labels.

    Parameters
    ----------
    model : Model
        A model of order at most 2.
    run : Run, optional
        Its deadline ends the evaluation of a large `Function` with `OutOfTimeError`.

    Returns
    -------
    PairCosts

    Raises
    ------
    UnsupportedModelError
        If the model has a factor of order 3 or more.
    """
    require_pairwise(model)
    batches = model.canonical.interactions
    table = np.zeros(sum(map(len, batches)), np.uint32)
    weights, starts, strides, pools = [], [], [], []
    edge_count = table_count = pool_size = 0
    for batch in batches:
        if isinstance(batch, of.Function):
            weight, start, stride, pool = _tabulate_function(batch, model.n_labels, run)
        else:
            weight, start, stride, pool = _read_layout(batch, model.max_labels)
        if table_count or len(start) > 1:  # otherwise the zero pages are never allocated
            table[edge_count : edge_count + len(batch)] = table_count + np.arange(len(start))
        weights.append(weight)
        starts.append(pool_size + start)
        strides.append(stride)
        pools.append(pool)
        edge_count += len(batch)
        table_count += len(start)
        pool_size += len(pool)
    weight, pool = (_concatenate(arrays or [np.empty(0)]) for arrays in (weights, pools))
    start, stride = (
        _concatenate(arrays or [np.empty(0, np.int64)]) for arrays in (starts, strides)
    )
    differences = stack_differences(batches, list(map(len, starts)))
    return PairCosts(weight, table, start, stride, pool, differences)


def _read_layout(batch: of.Factors, max_labels: int) -> tuple[Reals, Array, Array, Reals]:
    """Return the fields `weight`, `start`, `stride` and `pool` for one batch."""
    layout = build_edge_layout(batch, max_labels)
    indices = np.arange(len(batch) if layout.step or isinstance(batch, of.Difference) else 1)
    start, stride = layout.start + layout.step * indices, np.full(len(indices), layout.strides[0])
    return layout.weights, start, stride, layout.values.reshape(-1).astype(np.float64, copy=False)


def _tabulate_function(
    batch: of.Function, n_labels: Array, run: of.Run | None
) -> tuple[Reals, Array, Array, Reals]:
    """Return the same fields, with a table of its own shape for each edge."""
    stride = n_labels[batch.scopes[:, 1]].astype(np.int64)
    bounds = np.cumulative_sum(n_labels[batch.scopes[:, 0]] * stride, include_initial=True)
    limits.check_limit(int(bounds[-1]), limits.TABLE_ENTRIES, "table entries")
    pool = np.empty(bounds[-1])
    step = max(min(get_chunk_size(len(batch)), _MAX_CHUNK_ENTRIES * len(batch) // len(pool)), 1)
    for first in range(0, len(batch), step):
        if first and run:
            run.require_time()
        chunk_bounds = bounds[first : first + step + 1]
        rows = first + np.arange(len(chunk_bounds) - 1).repeat(np.diff(chunk_bounds))
        entries = np.arange(chunk_bounds[0], chunk_bounds[-1])
        pool[entries] = batch.gather_costs(rows, np.divmod(entries - bounds[rows], stride[rows]))
    return np.ones(len(batch)), bounds[:-1], stride, pool


def _concatenate(arrays: list[Array]) -> Array:
    return freeze(arrays[0] if len(arrays) == 1 else np.concatenate(arrays))


@of.kernel
def get_pair_cost(costs: PairCosts, e: int, a: int, b: int) -> float:
    """Return the cost of edge e if its first variable takes label a and its second label b."""
    cost: float = costs.weight[e] * get_table_entry(costs, costs.table[e], a, b)
    return cost


@of.kernel
def get_table_entry(costs: PairCosts, t: int, a: int, b: int) -> float:
    """Return entry (a, b) of table t."""
    return _get_entry(costs, costs.differences, t, a, b)


@of.kernel
def _get_entry(costs: PairCosts, differences: Reals | None, t: int, a: int, b: int) -> float:
    if differences is not None:  # noqa: SIM102, Numba prunes only a test of its own
        if differences[t, POWER]:
            return compute_difference_cost(differences, t, int(np.int64(a) - np.int64(b)))
    index = costs.start[t] + np.int64(a) * costs.stride[t] + np.int64(b)
    entry: float = costs.pool[np.uint64(index)]
    return entry
