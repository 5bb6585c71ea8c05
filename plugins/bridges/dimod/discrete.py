"""Conversion of dimod's discrete quadratic models, in which each case is a label."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Reals, expand_ranges, group_rows, partition_rows

from .extra import import_dimod

#: Tables of one shape with more entries than this, in all and per listed bias, become `Clauses`.
_MAX_ENTRIES, _MAX_ENTRIES_PER_BIAS = 2**24, 64


def convert_discrete_model(dqm: Any) -> of.Model:
    """Return a model with the energies and names of a `DiscreteQuadraticModel`."""
    # The subclass with named cases refuses this call, but stores its biases in the same way.
    base = import_dimod("from_dimod").DiscreteQuadraticModel
    starts, linear, (*cases, biases), names, offset = base.to_numpy_vectors(dqm, True)
    counts = np.diff(starts.astype(np.int64), append=len(linear))
    variables = np.repeat(np.arange(len(counts), dtype=np.uint32), counts)
    labels = expand_ranges(np.zeros_like(counts), counts)
    pairs = np.sort(np.column_stack(cases))
    factors = [
        of.Table([[]], offset),
        of.SparseUnary(variables, labels, linear),
        *_iter_interactions(variables[pairs], labels[pairs], biases, counts),
    ]
    return of.Model(counts, factors, names=names, states=list(map(dqm.get_cases, names)))


def _iter_interactions(
    scopes: Array, labels: Array, biases: Reals, counts: Array
) -> Iterator[of.Factors]:
    """Yield a batch for each table shape, given the two variables and labels of each bias."""
    for shape, rows in partition_rows(counts[scopes]):
        edges, edge_indices = group_rows(scopes[rows])
        if len(edges) * shape[0] * shape[1] > max(_MAX_ENTRIES, _MAX_ENTRIES_PER_BIAS * len(rows)):
            yield of.Clauses(scopes[rows], labels[rows], biases[rows])
        else:
            tables = np.zeros((len(edges), *shape))
            tables[edge_indices, *labels[rows].T] = biases[rows]
            yield of.Table(edges, tables)
