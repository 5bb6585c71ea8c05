"""Edge arrays for `Potts` and `Pairwise`, from an adjacency matrix or a grid shape."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelError
from ..numerics import RELATIVE_TOLERANCE, Array, Indices, Reals, as_numbers, freeze
from .topology import get_edge_shapes, get_grid_edges, list_steps


def sparse_edges(matrix: Any) -> tuple[Indices, Array]:
    """Convert an adjacency matrix to edges and weights.

    Parameters
    ----------
    matrix : array_like or SciPy sparse matrix, shape (n, n)
        The weights. An edge may be stored in one direction or in both, and counts once. The
        diagonal is ignored.

    Returns
    -------
    edges : ndarray of uint32, shape (m, 2)
        The pairs (i, j) with i < j and a non-zero weight.
    weights : ndarray, shape (m,)
        Their weights.

    Raises
    ------
    ModelError
        If the matrix is not square, or the two directions of an edge have different weights.
    """
    from scipy import sparse

    if not sparse.issparse(matrix):
        matrix = as_numbers(matrix, "matrix")
    try:
        entries = sparse.coo_array(matrix, copy=True)
    except (ValueError, TypeError) as error:
        raise ModelError(f"expected a matrix, such as one of scipy.sparse: {error}") from None
    if entries.ndim != 2 or entries.shape[0] != entries.shape[1]:
        raise ModelError(f"an adjacency matrix must be square, not of shape {entries.shape}")
    # Duplicate entries are summed, which must not overflow.
    if entries.dtype.kind in "iu" and entries.dtype.itemsize < 8:
        entries.data = entries.data.astype(np.int64)
    entries = entries.tocsr().tocoo()
    is_edge = (entries.row != entries.col) & (entries.data != 0)
    pairs, weights = np.sort(np.column_stack(entries.coords)[is_edge]), entries.data[is_edge]
    keys = pairs[:, 0].astype(np.int64) * entries.shape[0] + pairs[:, 1]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    if len(asymmetric := np.flatnonzero(~_are_equal_weights(weights, weights[first][inverse]))):
        i, j = pairs[asymmetric[0]]
        raise ModelError(
            f"the entries [{i}, {j}] and [{j}, {i}] differ. Resolve the asymmetry, for example "
            "with (matrix + matrix.T) / 2 or scipy.sparse.triu(matrix)."
        )
    return freeze(pairs[first].astype(np.uint32)), weights[first]


def _are_equal_weights(a: Array, b: Array) -> Array:
    """Compare integers exactly, and floats up to the rounding of a computed symmetric matrix."""
    if a.dtype.kind != "f":
        return np.asarray(a == b)
    relative_tolerance = max(RELATIVE_TOLERANCE, 8 * float(np.finfo(a.dtype).eps))
    return np.isclose(a, b, relative_tolerance, 0, equal_nan=True)


def neighbour_edges(shape: Sequence[int], neighbours: int) -> tuple[Indices, Reals]:
    """Build the edges of a grid with a given neighbourhood.

    Parameters
    ----------
    shape : sequence of int
        The shape of the grid, whose cells are indexed in C order.
    neighbours : int
        The neighbour count of an interior cell: 4 or 8 for an image; 6, 18 or 26 for a volume.

    Returns
    -------
    edges : ndarray of uint32, shape (m, 2)
        The pairs of neighbouring cells.
    lengths : ndarray, shape (m,)
        The Euclidean length of each edge.

    Raises
    ------
    ModelError
        If `shape` is invalid, or no neighbourhood in its dimension has that many cells.
    """
    shape, steps = tuple(shape), list_steps(len(shape), neighbours, "neighbours")
    if min(shape) < 0:
        raise ModelError(f"a grid has sides of at least 0, not the shape {shape}")
    limits.check_limit(math.prod(shape), limits.VARIABLES, "variable count")
    edges, counts = get_grid_edges(shape, steps), map(math.prod, get_edge_shapes(shape, steps))
    return edges, np.repeat(np.linalg.norm(steps, axis=1), list(counts))
