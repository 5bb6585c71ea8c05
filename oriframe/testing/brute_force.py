"""Exhaustive evaluation of small models, independent of the code that solvers use."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from .. import limits
from ..model import Model
from ..numerics import Array
from .reference_costs import compute_reference_costs, iter_rectangular_batches

#: Distinct variables in increasing order, and a table with an axis for each.
Term = tuple[tuple[int, ...], Array]
#: The largest table that is enumerated.
_MAX_LABELLINGS = 2**22
_MAX_QUICK_LABELLINGS = 2**14


def iter_terms(model: Model) -> Iterator[Term]:
    """Yield each factor as a dense table."""
    for variables, weight, values in iter_weighted_terms(model):
        yield variables, multiply_costs(weight, values)


def multiply_costs(weight: float, values: Array) -> Array:
    """Multiply in extended precision, with 0 times `inf` equal to 0."""
    if weight == 1:
        return values
    return np.asarray(np.where(values != 0, weight, 0) * (values if weight else 0), np.longdouble)


def iter_weighted_terms(model: Model) -> Iterator[tuple[tuple[int, ...], float, Array]]:
    """Yield the variables, the weight and the unweighted table of each factor.

    A built-in type is evaluated from its definition, and any other type by `at` alone.
    """
    label_counts = model.n_labels.tolist()
    for batch in iter_rectangular_batches(model):
        for row, scope in enumerate(batch.scopes.tolist()):
            variables = tuple(sorted(set(scope)))
            shape = [label_counts[v] for v in variables]
            limits.check_limit(size := math.prod(shape), _MAX_LABELLINGS, "table entries")
            axes = np.indices(shape).reshape(len(shape), size)
            labels = [axes[variables.index(v)] for v in scope]
            if (reference := compute_reference_costs(batch, row, labels)) is None:
                labellings = np.zeros((size, model.n_variables), np.int64)
                labellings[:, variables] = axes.T
                reference = 1, [batch.at(labelling)[row] for labelling in labellings]
            weight, values = reference
            yield variables, float(weight), np.asarray(values, np.longdouble).reshape(shape)


def energies(model: Model, first: int | None = None) -> Array:
    """Compute the energy of every labelling by enumeration.

    Parameters
    ----------
    model : Model
        A small model.
    first : int, optional
        Only this many leading variables get an axis. The others are minimised over by variable
        elimination, so 0 gives the optimum of any model of small width.

    Returns
    -------
    ndarray of longdouble
        An array with one axis per variable, and `inf` for a forbidden labelling.

    Raises
    ------
    LimitError
        If a table would have more than 2**22 entries.
    """
    total = sum_terms(iter_terms(model), model.n_labels.tolist(), first, np.longdouble)
    total[total >= model.upper_bound] = np.inf
    return total


def compute_magnitudes(model: Model) -> Array:
    """Compute, for every labelling, the sum of the absolute finite costs that it pays."""
    terms = ((scope, np.where(t == np.inf, 0, np.abs(t))) for scope, t in iter_terms(model))
    return sum_terms(terms, model.n_labels.tolist(), None, np.longdouble).astype(np.float64)


def sum_terms(
    terms: Iterable[Term], label_counts: list[int], first: int | None, dtype: type
) -> Array:
    """Add `terms` in `dtype`, and minimise over all but the `first` variables."""
    terms, axis_count = list(terms), len(label_counts) if first is None else first
    remaining = set(range(axis_count, len(label_counts)))
    while remaining:
        buckets = {v: {v}.union(*(scope for scope, _ in terms if v in scope)) for v in remaining}
        remaining.remove(variable := min(remaining, key=lambda v: len(buckets[v])))
        axes = sorted(buckets[variable])
        joint = _add_tables([t for t in terms if variable in t[0]], axes, label_counts, dtype)
        message = np.asarray(joint.min(axes.index(variable)), dtype)
        terms = [term for term in terms if variable not in term[0]]
        terms.append((tuple(v for v in axes if v != variable), message))
    return _add_tables(terms, list(range(axis_count)), label_counts, dtype)


def _add_tables(terms: list[Term], axes: list[int], label_counts: list[int], dtype: type) -> Array:
    shape = [label_counts[v] for v in axes]
    limits.check_limit(math.prod(shape), _MAX_LABELLINGS, "labellings for brute force")
    total: Array = np.zeros([1] * len(shape), dtype)
    # In this order each sum gains one axis at a time, so most additions are small.
    ordered = sorted(terms, key=lambda term: term[0][::-1])
    for _, group in itertools.groupby(ordered, key=lambda term: term[0][-1:]):
        subtotal: Array = np.zeros([1] * len(shape), dtype)
        for scope, table in group:
            aligned = table.reshape([label_counts[v] if v in scope else 1 for v in axes])
            subtotal = np.asarray(subtotal + aligned, dtype)
        total = np.asarray(total + subtotal, dtype)
    return np.broadcast_to(total, shape).copy()


def is_enumerable(model: Model) -> bool:
    """Return whether the exact energies of all labellings take only milliseconds to compute."""
    return math.prod(model.n_labels.tolist()) <= _MAX_QUICK_LABELLINGS


def is_submodular(model: Model) -> bool:
    """Return whether f(min(x, y)) + f(max(x, y)) <= f(x) + f(y) in every factor f."""
    for _, f in iter_terms(model):
        tuples = np.argwhere(np.ones(f.shape, bool))
        for x in tuples:
            meets, joins = np.minimum(x, tuples).T, np.maximum(x, tuples).T
            if np.any(f[*meets] + f[*joins] > f[*x] + f[*tuples.T]):
                return False
    return True


def is_forest(model: Model) -> bool:
    """Return whether the distinct scopes form no cycle."""
    roots = list(range(model.n_variables))
    for scope in {scope for scope, _ in iter_terms(model)}:
        joined = {roots[v] for v in scope}
        if len(joined) < len(scope):
            return False
        roots = [min(joined) if root in joined else root for root in roots]
    return True
