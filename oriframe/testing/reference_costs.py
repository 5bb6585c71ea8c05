"""The definitions of the built-in factor types, written apart from the code that solvers run."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..model import (
    AllDifferent,
    Clauses,
    Difference,
    Factors,
    Function,
    HigherOrderPotts,
    LabelCost,
    Linear,
    Model,
    Monomials,
    Pairwise,
    Parities,
    Potts,
    SparseUnary,
    Table,
    Unary,
    WeightedTable,
)
from ..numerics import CONSTRAINT_TOLERANCE, MAX_INTEGER_SUM_MARGIN, Array


def iter_rectangular_batches(model: Model) -> Iterator[Factors]:
    """Yield the batches of `model`, with explicit scopes of one length in each."""
    for batch in model.factors:
        # A `Difference` is rectangular, and its `split` replaces the definition by a table.
        yield from [batch] if type(batch) is Difference else batch.split(model.n_labels)


def compute_reference_costs(
    batch: Factors, row: int, labels: Sequence[Array]
) -> tuple[float, Any] | None:
    """Evaluate a factor with a rectangular scope, at one int64 vector of labels per scope column.

    Returns a weight and the values that it multiplies, since their product may need 106 bits. None
    if the type is not built in: a subclass may have other costs.
    """
    if type(batch) not in COST_ARGUMENTS:
        return None
    match batch:
        case Unary():
            return 1, batch.costs[row][*labels]
        case SparseUnary():
            pairs = slice(*batch.space.offsets[row : row + 2])
            costs = dict(zip(batch.space.labels[pairs], batch.space.costs[pairs], strict=True))
            return 1, [costs.get(label, math.inf) for label in labels[0].tolist()]
        case Potts():
            return batch.weights[row], labels[0] != labels[1]
        case Pairwise() | WeightedTable():
            return batch.weights[row], batch.table[*labels]
        case Table():
            return 1, batch.tables[row][*labels]
        case Monomials():
            return batch.coefficients[row], math.prod(labels)
        case Function():
            tuples = np.array(labels, np.int64).reshape(len(labels), -1 if labels else 1).T
            return 1, batch.function(np.full(len(tuples), row), tuples)
        case Difference():
            distance = np.abs(labels[0] - labels[1] + np.float64(batch.offsets[row]))
            truncation = np.broadcast_to(batch.truncation, len(batch))[row]
            return batch.weights[row], np.minimum(distance**batch.power, truncation)
        case LabelCost():
            counts = _count_labels(labels, len(batch.costs))
            return 1, np.where(counts, batch.costs.astype(np.longdouble), 0).sum(axis=-1)
        case HigherOrderPotts():
            fixed_counts = batch.fixed_counts[row].astype(int)
            members = [*labels, *np.repeat(batch.fixed_labels[row], fixed_counts)]
            outlier_count = len(members) - _count_labels(members).max(axis=-1)
            linear = np.where(outlier_count, np.float64(batch.slopes[row]), 0) * outlier_count
            return 1, np.minimum(batch.penalties[row], linear)
        case Linear():
            total = sum(c * x for c, x in zip(batch.coefficients[row], labels, strict=True))
            distance = np.maximum(batch.lower[row] - total, total - batch.upper[row])
            if batch.penalty[row] == math.inf:
                return math.inf, distance > _compute_margin(batch, row, total)
            return batch.penalty[row], np.maximum(distance, 0)
        case AllDifferent():
            return math.inf, _count_labels(labels).max(axis=-1) > 1
        case Clauses():
            pairs_of_labels = zip(labels, batch.labels[row], strict=True)
            return batch.weights[row], math.prod(x == label for x, label in pairs_of_labels)
        case Parities():
            return 1, batch.costs[row][sum(labels) % 2]
    return None


def _compute_margin(batch: Linear, row: int, total: Any) -> Any:
    """Return the distance beyond its bounds that a hard constraint allows at the sums `total`."""
    coefficients, tolerance = batch.coefficients[row], batch.tolerance[row]
    nearest_bound = np.clip(total, batch.lower[row], batch.upper[row])
    margin = tolerance * (np.abs(nearest_bound) + np.abs(coefficients).sum())
    is_exact = tolerance <= CONSTRAINT_TOLERANCE and (coefficients % 1 == 0).all()
    return np.minimum(margin, MAX_INTEGER_SUM_MARGIN) if is_exact else margin


def _count_labels(labels: Sequence[Array], label_count: int | None = None) -> Array:
    """Count, along a new last axis, the scope entries that have each label."""
    stacked = np.array(np.broadcast_arrays(*labels), np.int64)
    values = np.arange(stacked.max(initial=0) + 1 if label_count is None else label_count)
    return np.asarray((stacked[..., None] == values).sum(axis=0))


#: For each built-in type, the constructor arguments that are measured in units of cost.
COST_ARGUMENTS: dict[type[Factors], tuple[str, ...]] = {
    Unary: ("costs",),
    SparseUnary: ("costs",),
    Potts: ("weights",),
    Pairwise: ("weights",),
    Table: ("costs",),
    WeightedTable: ("weights",),
    Monomials: ("coefficients",),
    Function: (),
    Difference: ("weights",),
    LabelCost: ("costs",),
    HigherOrderPotts: ("penalties", "slopes"),
    Linear: ("penalty",),
    AllDifferent: (),
    Clauses: ("weights",),
    Parities: ("costs",),
}
