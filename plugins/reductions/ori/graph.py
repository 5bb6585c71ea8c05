"""The ORI graph as a model. Its structure is cached while the terms' scopes are unchanged.

An edge here is any of the `Sums`, of which the edges of the pairwise model are the usual case.
"""

import math
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import (
    Array,
    Canonical,
    Indices,
    Reals,
    freeze,
    group_by_key,
    partition_rows,
)

from .nodes import Nodes

#: Factors of order 3 and more are added, lowest order first, up to this many entries in total.
_MAX_HIGHER_ORDER_ENTRIES = 2**22
#: Tables are built in chunks of this many entries, which fit in the processor's cache.
_CHUNK_ENTRIES = 2**15


class _Batch(NamedTuple):
    """One factor for each of `edges`, over the terms `scopes` that have `incidences` with it."""

    edges: Array
    incidences: Indices
    scopes: Indices
    shape: tuple[int, ...]


class _Structure(NamedTuple):
    n_labels: Array
    batches: list[_Batch]
    #: The incidences that become unaries: those of an edge with one term, or of a crowded edge.
    unary_batch: _Batch
    crowded_count: int
    #: The edges that no gadget contributes to.
    constant_edges: Array


def build_graph(nodes: Nodes, is_pairwise: bool, run: of.Run) -> tuple[of.Model, int]:
    """Return the ORI graph, and the number of crowded edges, whose costs it only estimates."""
    sums = nodes.sums
    label_counts = [group_range.label_count for group_range in nodes.ranges]
    parameters = np.array([len(sums.initial), is_pairwise, *label_counts])
    structure = run.once(_build_structure, parameters, *sums.indices)
    batches = tuple(
        of.Table(batch.scopes, _build_tables(batch, nodes)) for batch in structure.batches
    )

    # Each term of a crowded edge assumes that the other terms contribute their mean.
    edges, incidences, scopes, _ = structure.unary_batch
    contributions = nodes.contributions.take(incidences, axis=0)
    means = contributions.sum(axis=1) / structure.n_labels[scopes]
    baseline = sums.initial[edges] + (np.bincount(edges, means)[edges] - means)
    unary = nodes.unary.copy()
    for label, costs in enumerate(sums.compute_costs(edges, contributions + baseline[:, None]).T):
        unary[:, label] += np.bincount(scopes, costs, len(unary))

    constants = sums.compute_costs(structure.constant_edges, sums.initial[structure.constant_edges])
    canonical = Canonical(float(constants.sum()), freeze(unary), batches)
    return of.Model.from_canonical(structure.n_labels, canonical), structure.crowded_count


def _build_tables(batch: _Batch, nodes: Nodes) -> Reals:
    original, shape = nodes.sums.initial[batch.edges], np.array(batch.shape)
    tables = np.empty((len(original), math.prod(batch.shape)))
    step = _CHUNK_ENTRIES // tables.shape[1] + 1
    for start in range(0, len(tables), step):
        rows = slice(start, start + step)
        chunk = tables[rows]
        _sum_contributions(
            original[rows], batch.incidences[rows], nodes.contributions, shape, chunk
        )
        chunk[:] = nodes.sums.compute_costs(batch.edges[rows], chunk)
    return freeze(tables.reshape(-1, *batch.shape))


def _build_structure(parameters: Array, *edge_indices: Indices) -> _Structure:
    """`parameters` is the edge count, whether the graph is pairwise, and each group's labels."""
    edge_count, is_pairwise, *label_counts = parameters.tolist()
    term_counts = [len(indices) for indices in edge_indices]
    n_labels = np.repeat(label_counts, term_counts)
    pair_counts = np.repeat([indices.shape[1] for indices in edge_indices], term_counts)
    # The term and the edge of each incidence.
    term = np.repeat(np.arange(len(pair_counts), dtype=np.uint32), pair_counts)
    edge = np.concatenate([indices.ravel() for indices in edge_indices])
    first, incidences_by_edge = group_by_key(edge, edge_count)
    orders, max_order = np.diff(first), 2
    if not is_pairwise:
        max_order = _select_max_order(
            orders, np.bincount(edge, np.log2(n_labels)[term], edge_count)
        )

    batches = []
    for order in range(2, max_order + 1):
        edges = np.flatnonzero(orders == order)
        incidences = np.column_stack([incidences_by_edge[first[edges] + k] for k in range(order)])
        scopes = term.take(incidences)
        batches += [
            _Batch(edges[rows], incidences.take(rows, 0), freeze(scopes.take(rows, 0)), shape)
            for shape, rows in partition_rows(n_labels.take(scopes))
        ]
    entry_count = sum(len(batch.edges) * math.prod(batch.shape) for batch in batches)
    limits.check_limit(entry_count, limits.TABLE_ENTRIES, "entry count of the ORI graph")

    is_crowded = orders > max_order
    incidences = np.flatnonzero(((orders == 1) | is_crowded)[edge]).astype(np.uint32)
    unary_batch = _Batch(edge[incidences], incidences, term[incidences], ())
    crowded_count = int(np.count_nonzero(is_crowded))
    return _Structure(n_labels, batches, unary_batch, crowded_count, np.flatnonzero(orders == 0))


def _select_max_order(orders: Array, log2_sizes: Array) -> int:
    """Return the highest order within the entry budget, given each edge's order and table size."""
    sizes = np.where(orders > 2, 2 ** np.minimum(log2_sizes, 64), 0)
    totals = np.cumsum(np.bincount(orders, sizes))[: limits.TABLE_ORDER + 1]
    return max(int(np.count_nonzero(totals <= _MAX_HIGHER_ORDER_ENTRIES)) - 1, 2)


@of.kernel
def _sum_contributions(
    original: Reals, incidences: Indices, contributions: Reals, shape: Array, output: Reals
) -> None:
    """Set `output[f]` to the edge's coefficient at each joint label of factor f, in C order."""
    for f in range(len(original)):
        output[f, 0], stride = original[f], 1
        for k in range(len(shape) - 1, -1, -1):
            for label in range(shape[k] - 1, -1, -1):
                contribution = contributions[incidences[f, k], np.uint64(label)]
                for entry in range(stride):
                    total = output[f, np.uint64(entry)] + contribution
                    output[f, np.uint64(label * stride + entry)] = total
            stride *= shape[k]
