"""The cheapest labelling under `AllDifferent` factors, as a bipartite matching."""

from collections.abc import Sequence

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, LabelSpace, Reals

from .rows import group_by_label
from .sparse_matching import match_sparse_rows

#: The matching is solved on a dense matrix if at least one in this many entries is allowed.
_SPARSITY_RATIO = 8


def is_assignment_problem(batches: Sequence[of.Factors]) -> bool:
    """Return whether all `batches` are `AllDifferent`, and all their scopes are disjoint."""
    if not all(isinstance(batch, of.AllDifferent) for batch in batches):
        return False
    variables = np.concatenate([np.empty(0, np.uint32), *(b.scopes.ravel() for b in batches)])
    return bool(np.bincount(variables).max(initial=0) <= 1)


def match_labels(batches: Sequence[of.Factors], space: LabelSpace, run: of.Run) -> Indices | None:
    """Minimise the costs of `space` with distinct labels in each of the disjoint scopes.

    Returns None if that is infeasible. Raises OutOfTimeError if `run` expires.
    """
    labels = space.find_cheapest_labels()
    for batch in batches:
        rows, pairs = space.enumerate_pairs(batch.scopes)
        _, columns = group_by_label(rows // batch.order, space.labels[pairs])
        if (matched := _match_rows(rows, columns, space.costs[pairs], run)) is None:
            return None
        labels[batch.scopes.ravel()] = space.labels[pairs[columns == matched[rows]]]
    return labels


def _match_rows(rows: Array, columns: Array, costs: Reals, run: of.Run) -> Array | None:
    """Return the column of each row in the cheapest full matching; None if there is none."""
    shape = rows[-1] + 1, columns.max() + 1
    if shape[0] > shape[1] or np.inf in costs:
        return None
    if len(costs) * _SPARSITY_RATIO < shape[0] * shape[1]:
        return match_sparse_rows(rows, columns, costs, run)
    from scipy.optimize import linear_sum_assignment

    matrix = np.full(shape, np.inf)
    matrix[rows, columns] = costs
    try:
        return np.asarray(linear_sum_assignment(matrix)[1])
    except ValueError:  # the matrix has no full matching
        return None
