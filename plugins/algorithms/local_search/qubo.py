"""A binary pairwise model as a matrix, with the one-flip gains of a labelling.

The energy is ``constant + sum(h[v] * x[v]) + sum(J[u, v] * x[u] * x[v] for u < v)``. The field of v
is ``h[v] + sum(J[u, v] * x[u])``, so a flip adds one row of J to the fields, or subtracts it.
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    EPSILON,
    Array,
    Indices,
    Reals,
    build_adjacency,
    is_integer_valued,
)

from ..graph.pair_costs import get_edges
from .search import CURRENT

#: A dense row is updated as fast as a sparse one that has an entry per this many bytes of it.
_DENSE_BYTES_PER_ENTRY = 32


class Qubo(NamedTuple):
    """The symmetric matrix J in compressed sparse row form, and a labelling with its fields."""

    #: Row v is ``couplings[first[v] : first[v + 1]]``.
    first: Array
    #: The column of each coupling; empty if the rows are dense.
    columns: Indices
    #: int16 with int32 `fields` if those are exact, and otherwise both are float64.
    couplings: Array
    fields: Array
    #: 1 - 2x, so that flipping v changes the energy by ``signs[v] * fields[v]``.
    signs: Array
    #: A change in energy of less than this may be rounding error.
    errors: Reals
    #: The `CURRENT` and `BEST` energies, relative to that of the all-zero labelling.
    energies: Reals


def is_qubo(model: of.Model) -> bool:
    """Return whether `model` is binary and pairwise, with an edge and only basic types."""
    form = model.canonical
    orders = {batch.order for batch in form.interactions}
    return model.min_labels == model.max_labels == 2 and orders == {2} and not form.factor_types


def build_qubo(model: of.Model, run: of.Run) -> Qubo:
    """Build the matrix of a binary pairwise model with finite costs, at the all-zero labelling."""
    n, edges = model.n_variables, get_edges(model)
    fields, couplings = _compute_coefficients(model, run)
    row_sums = np.abs(fields) + _sum_by_variable(n, edges, *(np.abs(couplings),) * 2)
    is_narrow = is_integer_valued(couplings) and is_integer_valued(fields)
    is_narrow &= bool(row_sums.max() < 2**31 and np.abs(couplings).max() < 2**15)
    run.require_time()
    dtype = np.dtype(np.int16 if is_narrow else np.float64)
    couplings = couplings.astype(dtype, copy=False)
    is_dense = n * n * dtype.itemsize <= edges.size * _DENSE_BYTES_PER_ENTRY
    matrix = np.zeros(n * n if is_dense else 0, dtype)
    if is_dense and _fill_matrix(matrix, n, edges, couplings, run.create_token()):
        rows = np.arange(n + 1) * n, np.empty(0, np.uint32), matrix
    else:
        first, columns, slots = build_adjacency(n, edges)
        rows = first.astype(np.int64), columns, couplings[slots >> 1]
    fields = fields.astype(np.int32 if is_narrow else np.float64)
    errors = row_sums * (0 if is_narrow else n * EPSILON)
    return Qubo(*rows, fields, np.ones(n, np.int8), errors, np.zeros(2))


def _compute_coefficients(model: of.Model, run: of.Run) -> tuple[Reals, Reals]:
    """Return h, and the entry of J for each of ``get_edges(model)``."""
    unary, couplings = model.canonical.unary, []
    linear = np.subtract(unary[:, 1], unary[:, 0], dtype=np.float64)
    for batch in model.canonical.interactions:
        run.require_time()
        batch_couplings, *slopes = _compute_edge_terms(batch)
        linear += _sum_by_variable(len(linear), batch.scopes, *slopes)
        couplings.append(batch_couplings)
    return linear, np.concatenate(couplings)


def _compute_edge_terms(batch: of.Factors) -> tuple[Reals, Reals, Reals]:
    """Return the coefficients of x * y, x and y in the costs of binary edges."""
    rows = np.arange(len(batch))
    c00, c01, c10, c11 = (
        np.asarray(batch.gather_costs(rows, list(np.array(labels)[:, None])), np.float64)
        for labels in np.ndindex(2, 2)
    )
    return (c11 - c10) - (c01 - c00), c10 - c00, c01 - c00


def _sum_by_variable(variable_count: int, edges: Indices, tails: Reals, heads: Reals) -> Reals:
    tail_sums = np.bincount(edges[:, 0], tails, variable_count)
    return tail_sums + np.bincount(edges[:, 1], heads, variable_count)


@of.kernel
def _fill_matrix(
    matrix: Array, n: int, edges: Indices, couplings: Array, token: of.CancellationToken
) -> bool:
    """Add the couplings to the flat `matrix`; return False if parallel edges overflow an entry."""
    for e in range(len(edges)):
        of.check_cancelled(token, 8)
        u, v = np.int64(edges[e, 0]), np.int64(edges[e, 1])
        total = matrix[u * n + v] + couplings[e]
        matrix[u * n + v] = matrix[v * n + u] = total
        if matrix[u * n + v] != total:
            return False
    return True


@of.kernel
def flip_variable(qubo: Qubo, v: int) -> int:
    """Flip variable v, and return the work."""
    fields, couplings, sign = qubo.fields, qubo.couplings, qubo.signs[np.uint64(v)]
    begin, end = np.uint64(qubo.first[np.uint64(v)]), np.uint64(qubo.first[np.uint64(v + 1)])
    qubo.energies[CURRENT] += sign * fields[np.uint64(v)]
    qubo.signs[np.uint64(v)] = -sign
    if len(qubo.columns):
        for entry in range(begin, end):
            fields[qubo.columns[entry]] += sign * couplings[entry]
        return int(np.int64(end - begin)) + 8
    for u in range(end - begin):
        fields[u] += sign * couplings[begin + u]
    return len(fields) // 4 + 8
