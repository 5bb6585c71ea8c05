"""Range moves (Veksler, 2007): the variables with labels in an interval choose among those labels.

A truncated convex cost is convex within a short interval, so the best such move is a layered cut.
The variables may also step just outside of it, where a convex upper bound replaces the costs.
"""

from collections.abc import Iterator

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    RELATIVE_TOLERANCE,
    SECOND_DIFFERENCE_ERROR,
    Array,
    LabelSpace,
    Mask,
    MaxFlow,
    Reals,
)

from .costs import OrderedEdges
from .layered_cut import solve_layered

#: The labels on either side of the interval that a move may also choose.
_MARGIN = 2
#: In a move, `inf` becomes this multiple of the largest finite cost.
_PENALTY_RATIO = 2.0**10
#: The number of edges of each batch from which the convex range is estimated.
_SAMPLE_SIZE = 16


def estimate_convex_range(model: of.Model) -> int:
    """Return the median number of labels within which a sample of the edges has convex costs."""
    counts = []
    for batch in model.canonical.interactions:
        rows = np.linspace(0, len(batch) - 1, _SAMPLE_SIZE, dtype=np.int64)
        profiles = _soften_costs(_gather_profiles(model, batch, rows, 0, model.max_labels))
        counts.append((_is_tight(_bound_profiles(profiles), profiles).sum(axis=1) + 1) // 2)
    return max(int(np.median(np.concatenate(counts))), 2)


def propose_range_move(
    model: of.Model, labels: Array, interval: range, engine: MaxFlow, run: of.Run
) -> Array:
    """Return the int64 `labels` after the move, which can be worse unless costs are as above."""
    run.require_time()
    is_free = (interval.start <= labels) & (labels < interval.stop)
    if not len(variables := np.flatnonzero(is_free)):
        return labels
    start, stop = max(interval.start - _MARGIN, 0), min(interval.stop + _MARGIN, model.max_labels)
    new_index, choices = np.cumsum(is_free) - 1, np.arange(start, stop)
    unary = model.canonical.unary[variables, start:stop].astype(np.float64)
    for neighbours, costs in _iter_border_costs(model, labels, is_free, choices):
        np.add.at(unary, new_index[neighbours], costs)
    unary = np.where(choices < model.n_labels[variables, None], _soften_costs(unary), np.inf)

    parts = []
    for batch in model.canonical.interactions:
        run.require_time()
        rows = np.flatnonzero(is_free[batch.scopes[:, 0]] & is_free[batch.scopes[:, 1]])
        parts.append((batch.scopes[rows], _gather_profiles(model, batch, rows, start, stop)))
    scopes, profiles = map(np.concatenate, zip(*parts, strict=True))
    profiles = run.in_time(model, _soften_costs, profiles)
    bounds = run.in_time(model, _bound_profiles, profiles)
    # An edge that is truncated now can only become cheaper, so it is left out.
    current = np.arange(len(scopes)), len(choices) - 1 - labels[scopes[:, 0]] + labels[scopes[:, 1]]
    is_convex = _is_tight(bounds[current], profiles[current])
    edges = _wrap_profiles(new_index[scopes[is_convex]], bounds[is_convex])
    positions, _ = solve_layered(edges, LabelSpace.from_dense(unary), False, engine, run)
    proposal = labels.copy()
    proposal[variables] = start + positions
    return proposal


def _iter_border_costs(
    model: of.Model, labels: Array, is_free: Mask, choices: Array
) -> Iterator[tuple[Array, Reals]]:
    """Yield the free variables of the edges with one fixed end, and the costs of their choices."""
    for batch in model.canonical.interactions:
        for direction in 1, -1:
            near, far = batch.scopes.T[::direction]
            rows = np.flatnonzero(is_free[near] > is_free[far])[:, None]
            columns = [np.minimum(choices, model.n_labels[near[rows]] - 1), labels[far[rows]]]
            if len(rows):
                yield near[rows[:, 0]], batch.gather_costs(rows, columns[::direction])


def _gather_profiles(
    model: of.Model, batch: of.Factors, rows: Array, start: int, stop: int
) -> Reals:
    """Return the first column, reversed, and the first row of the tables on these labels."""
    offsets = np.arange(start - stop + 1, stop - start)
    if not len(rows):
        return np.empty((0, len(offsets)))
    columns = [start + np.maximum(sign * offsets, 0) for sign in (-1, 1)]
    if model.min_labels < stop:
        last_labels = model.n_labels[batch.scopes[rows].T, None] - 1
        columns = list(map(np.minimum, columns, last_labels, strict=True))
    return batch.gather_costs(rows[:, None], columns).astype(np.float64, copy=False)


def _soften_costs(costs: Reals) -> Reals:
    magnitude = np.abs(costs).max(where=costs < np.inf, initial=0)
    return np.asarray(np.minimum(costs, _PENALTY_RATIO * (magnitude or 1)))


def _bound_profiles(profiles: Reals) -> Reals:
    """Return convex upper bounds: away from each row's minimum, the slope never falls."""
    bounds = np.empty(profiles.shape)
    _accumulate_slopes(np.ascontiguousarray(profiles), profiles.argmin(axis=1), bounds)
    return bounds


@of.kernel
def _accumulate_slopes(profiles: Reals, minimum_indices: Array, bounds: Reals) -> None:
    for row in range(len(profiles)):
        start = minimum_indices[row]
        bounds[row, start] = minimum = profiles[row, start]
        for side in range(2):
            step, slope, total = 1 - 2 * side, 0.0, 0.0
            for k in range(start + step, -1 if side else profiles.shape[1], step):
                slope = max(slope, profiles[row, k] - profiles[row, k - step])
                total += slope
                bounds[row, k] = minimum + total


def _is_tight(bounds: Reals, costs: Reals) -> Mask:
    return np.asarray(bounds - costs <= RELATIVE_TOLERANCE * np.abs(costs))


def _wrap_profiles(scopes: Array, profiles: Reals) -> OrderedEdges:
    count, size = profiles.shape
    indices = np.arange(count)
    tables = indices, size * indices + size // 2, np.full(count, -1), profiles.reshape(-1)
    noise = SECOND_DIFFERENCE_ERROR * np.abs(profiles).max(axis=1)
    return OrderedEdges.from_arrays(scopes, np.ones(count), *tables, np.zeros((count, 3)), noise)
