"""A model of any order as flat arrays, in which kernels read every factor type in the same way."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Interaction, Mask, Reals, freeze, init_group_cursors

from .cost_layout import build_cost_layout


class FlatFactors(NamedTuple):
    """Factor f costs ``weight[f] * pool[offset[f] + sum of stride * label over its slots]``.

    Attributes
    ----------
    start : ndarray of int64, shape (m + 1,)
        The scope of factor f has the slots ``range(start[f], start[f + 1])``.
    variable : ndarray of uint32
        The variable in each slot.
    stride : ndarray of int64
        The stride of each slot. See `CostLayout` for those of Potts factors and monomials.
    weight : ndarray of float64, shape (m,)
        The multiplier of each factor.
    offset : ndarray of int64, shape (m,)
        The index in `pool` of each factor's entry for the all-zero labels.
    pool : ndarray of float64
        The entries of all the tables.
    """

    start: Array
    variable: Indices
    stride: Array
    weight: Reals
    offset: Array
    pool: Reals


class Incidence(NamedTuple):
    """The links from each variable to its factors, in compressed sparse row form.

    Attributes
    ----------
    first : ndarray of int64, shape (n + 1,)
        Variable v has the links ``range(first[v], first[v + 1])``.
    factor : ndarray of uint32
        The factor of each link.
    stride : ndarray of int64
        The variable's stride in that factor.
    """

    first: Array
    factor: Indices
    stride: Array


class FactorGraph(NamedTuple):
    """The canonical form of a model without its constant. Kernels must not modify it.

    Attributes
    ----------
    n_labels : ndarray of int32, shape (n,)
        The label count of each variable.
    unary : ndarray of float64, shape (n, max_labels)
        The unary costs.
    factors : FlatFactors
        The factors of order 2 or more.
    links : Incidence
        The factors of each variable.
    """

    n_labels: Array
    unary: Reals
    factors: FlatFactors
    links: Incidence


def build_factor_graph(model: of.Model) -> FactorGraph:
    """Build the factor graph of a model, in time linear in its size.

    Parameters
    ----------
    model : Model
        A model of any order.

    Returns
    -------
    FactorGraph
    """
    factors = flatten_interactions(model)
    links = build_incidence(model.n_variables, factors)
    unary = freeze(np.ascontiguousarray(model.canonical.unary, np.float64))
    return FactorGraph(model.n_labels, unary, factors, links)


def flatten_interactions(model: of.Model) -> FlatFactors:
    """Flatten the interactions of `model.canonical`, in batch order."""
    return flatten_batches(model.canonical.interactions, model.max_labels)


def flatten_batches(
    batches: Sequence[Interaction], max_labels: int, run: of.Run | None = None
) -> FlatFactors:
    """Flatten canonical batches of at most `max_labels` labels, unless `run` expires first."""
    count, slot_count = sum(map(len, batches)), sum(batch.scopes.size for batch in batches)
    start, offset = np.full(count + 1, slot_count), np.empty(count, np.int64)
    variable, stride = np.empty(slot_count, np.uint32), np.empty(slot_count, np.int64)
    weight, pools = np.empty(count), [np.empty(0)]
    rows = slots = slice(0, 0)
    pool_size = 0
    for batch in batches:
        if run:
            run.require_time()
        layout = build_cost_layout(batch, max_labels)
        rows = slice(rows.stop, rows.stop + len(batch))
        slots = slice(slots.stop, slots.stop + batch.scopes.size)
        start[rows], weight[rows] = np.arange(slots.start, slots.stop, batch.order), layout.weights
        offset[rows] = pool_size + layout.start
        if layout.step:
            offset[rows] += np.arange(0, layout.values.size, layout.step)
        variable[slots] = batch.scopes.reshape(-1)
        stride[slots].reshape(batch.scopes.shape)[:] = layout.strides
        pools.append(layout.values.reshape(-1))
        pool_size += layout.values.size
    return FlatFactors(start, variable, stride, weight, offset, np.concatenate(pools))


def get_orders(factors: FlatFactors) -> Array:
    """Return the scope size of each factor."""
    return np.diff(factors.start)


def build_incidence(variable_count: int, factors: FlatFactors) -> Incidence:
    """List the factors of each variable, in ascending order, with a counting sort."""
    first, count = np.zeros(variable_count + 2, np.int64), len(factors.variable)
    links = Incidence(first, np.empty(count, np.uint32), np.empty(count, np.int64))
    _fill_incidence(factors, links)
    return links._replace(first=first[:-1])


@of.kernel
def _fill_incidence(factors: FlatFactors, links: Incidence) -> None:
    init_group_cursors(factors.variable, links.first)
    cursor = links.first[1:]
    for f in range(len(factors.weight)):
        for slot in range(factors.start[f], factors.start[f + 1]):
            v = factors.variable[slot]
            links.factor[cursor[v]], links.stride[cursor[v]] = f, factors.stride[slot]
            cursor[v] += 1


@of.kernel
def compute_entry_index(factors: FlatFactors, f: int, labels: Indices) -> int:
    """Return the index in `factors.pool` that factor f reads under the labelling `labels`."""
    entry: int = factors.offset[f]
    for slot in range(np.uint64(factors.start[f]), np.uint64(factors.start[f + 1])):
        entry += factors.stride[slot] * labels[factors.variable[slot]]
    return entry


@of.kernel
def get_entry_cost(factors: FlatFactors, f: int, entry: int) -> float:
    """Return the cost of factor f at `entry`, an index from `compute_entry_index`."""
    cost: float = factors.weight[f] * factors.pool[np.uint64(entry)]
    return cost


@of.kernel
def get_scope_size(factors: FlatFactors, f: int) -> int:
    """Return the order of factor f."""
    return int(factors.start[np.uint64(f + 1)] - factors.start[f])


@of.kernel
def find_stride(factors: FlatFactors, f: int, v: int) -> int:
    """Return the stride of variable v in factor f; 0 if it is not in the scope."""
    for slot in range(factors.start[f], factors.start[f + 1]):
        if factors.variable[slot] == v:
            return int(factors.stride[slot])
    return 0


@of.kernel
def is_clause(factors: FlatFactors, f: int) -> bool:
    """Return whether factor f is a monomial or a binary clause, of order 3 or more."""
    # The first two strides of a table are never both 1, and Potts has order 2.
    first, strides = np.uint64(factors.start[f]), factors.stride
    if get_scope_size(factors, f) < 3:
        return False
    return bool(abs(strides[first] * strides[first + np.uint64(1)]) == 1)


@of.kernel
def mark_neighbours(factors: FlatFactors, links: Incidence, v: int, marks: Mask) -> None:
    """Set `marks` for every variable of every factor of variable v."""
    for f in links.factor[links.first[v] : links.first[v + 1]]:
        for u in factors.variable[factors.start[f] : factors.start[f + 1]]:
            marks[u] = True
