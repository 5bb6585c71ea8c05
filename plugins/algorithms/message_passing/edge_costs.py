"""The edge tables of a pairwise model, each classified by its fastest min-convolution."""

from typing import Any, NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import PROFILE_ERROR, Array, Indices, Interaction, Reals, freeze

from ..graph.differences import build_edge_layout, stack_differences
from ..records import define_record
from .stencils import Stencil, count_terms, find_stencil
from .workspace import Index

#: Min-convolution methods. A band is a function of |a - b| that is constant beyond a radius.
BAND, DENSE, LINEAR, QUADRATIC, STENCIL = range(5)
#: Up to this radius, one shift per distance is faster than the specialised method.
_MAX_BAND_RADIUS = {LINEAR: 4, QUADRATIC: 96}
#: The same for a linear table whose rows are not in registers, where each pass waits for a store.
MAX_BAND_RADIUS_IN_MEMORY = 12
#: Kernels are specialised for a common radius up to this value.
_MAX_STATIC_RADIUS = 3
#: Up to this label count, reading a Potts table with mixed signs is faster than branching on each.
_MAX_DENSE_POTTS_LABELS = 4
#: Entries after the last table, so that a vector can be loaded from its last entry.
_POOL_PADDING = 64
_LAYOUT_DTYPE = define_record(
    "method radius start edge_stride row_stride stencil_start", "truncation"
)
#: A term of a stencil is stored as its shift, whether it ends a pass, and two rows of costs.
TERM_HEADER_SIZE = 2


class EdgeCosts(NamedTuple):
    """Each table is stored in both orientations, so that a row is contiguous from either slot.

    With `layout = get_layout(costs, slot)` and `e = slot >> 1`, label a at `slot` and label b at
    the opposite slot cost
    `weights[e] * pool[layout.start + e * layout.edge_stride + a * layout.row_stride + b]`.
    """

    weights: Reals
    #: The batch of each edge, up to the first edge of the last batch.
    batch_indices: Indices
    #: Two records per batch, one for each orientation.
    layouts: Array
    pool: Reals
    #: The truncation of the first batch.
    truncation: float
    #: A row per edge. The costs of a `Difference` edge come from it, and not from `pool`.
    differences: Reals | None


class _Profile(NamedTuple):
    method: int
    #: The largest distance whose cost is below `truncation`, or the stencil's number of terms.
    radius: int = 0
    truncation: float = 0.0
    stencil: Stencil | None = None


def build_edge_costs(model: of.Model, dtype: type) -> EdgeCosts:
    """Return the costs of `get_edges(model)`."""
    batches = model.canonical.interactions
    weights, layouts, tables = [], [], []
    first_edge = pool_size = 0
    for batch in batches:
        layout = build_edge_layout(batch, model.max_labels)
        method, radius, truncation, stencil = _classify_batch(batch, model.max_labels)
        stencil_start = pool_size
        if stencil:
            tables.append((pool_size, terms := _flatten_stencil(stencil)))
            pool_size += terms.size
        for table, start, edge_stride, (row_stride, _), _ in layout, layout.transpose():
            start += pool_size - first_edge * edge_stride
            strides = edge_stride, row_stride
            layouts.append((method, radius, start, *strides, stencil_start, truncation))
            tables.append((pool_size, table))
            pool_size += table.size
        weights.append(layout.weights)
        first_edge += len(batch)
    pool: Reals = np.zeros(pool_size + _POOL_PADDING, dtype)
    for start, table in tables:
        pool[start : start + table.size].reshape(table.shape)[...] = table
    if len(weights) != 1 or weights[0].dtype != dtype:
        weights = [np.concatenate([np.empty(0), *weights], dtype=dtype)]
    lengths = [*map(len, batches[:-1]), 1]
    batch_indices = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
    truncation = layouts[0][-1] if layouts else 0.0
    differences = stack_differences(batches, list(map(len, batches)))
    return EdgeCosts(
        freeze(weights[0]),
        batch_indices,
        np.array(layouts, _LAYOUT_DTYPE),
        pool,
        truncation,
        differences,
    )


def has_dense_messages(batch: of.Factors) -> bool:
    """Return whether a message along an edge of `batch` reads an entire table."""
    if isinstance(batch, of.Pairwise):
        return _classify_batch(batch, len(batch.table)).method == DENSE
    return isinstance(batch, of.Table)


def count_band_passes(batch: of.Factors, label_count: int) -> int:
    """Return about how many vectorised passes over the labels a message takes, unless dense."""
    if not isinstance(batch, of.Pairwise):
        return 0
    method, radius, _, _ = _classify_batch(batch, label_count)
    max_radii = _MAX_BAND_RADIUS | {LINEAR: MAX_BAND_RADIUS_IN_MEMORY}
    return 2 * min(radius, max_radii.get(method, radius))


def _classify_batch(batch: Interaction, label_count: int) -> _Profile:
    if isinstance(batch, of.Potts):
        is_dense = label_count <= _MAX_DENSE_POTTS_LABELS and batch.weights.min() < 0
        return _Profile(DENSE if is_dense else BAND, 0, 1.0)
    if not isinstance(batch, of.Pairwise):
        return _Profile(DENSE)
    profile, table = _classify_table(batch.table), batch.table
    if profile.method == DENSE and len(table) == label_count and (stencil := find_stencil(table)):
        return _Profile(STENCIL, count_terms(stencil), float(table.max()), stencil)
    return profile


def _flatten_stencil(stencil: Stencil) -> Reals:
    """Return a row for each term: the header, the costs upwards, and the costs downwards."""
    return np.array(
        [
            np.concatenate([[shift, index == len(terms)], costs, np.roll(costs, shift)])
            for terms in stencil
            for index, (shift, costs) in enumerate(terms, 1)
        ]
    )


def _classify_table(table: Reals) -> _Profile:
    costs = table[0]
    truncation = float(costs[-1])
    is_toeplitz = np.array_equal(table[1:, 1:], table[:-1, :-1]) and np.array_equal(table, table.T)
    if not (is_toeplitz and costs[0] == costs.min() == 0 < truncation == costs.max()):
        return _Profile(DENSE)
    radius = int(np.flatnonzero(costs < truncation)[-1])
    for method, power in (LINEAR, 1), (QUADRATIC, 2):
        if radius > _MAX_BAND_RADIUS[method] and costs[1] * (radius + 1) ** power >= truncation:
            expected = costs[1] * np.arange(radius + 1) ** power
            if np.allclose(costs[: radius + 1], expected, rtol=PROFILE_ERROR, atol=0):
                return _Profile(method, radius, truncation)
    return _Profile(BAND, radius, truncation)


def find_static_radius(costs: EdgeCosts) -> int:
    """Return the radius if all edges share one narrow band with a finite truncation, else -1."""
    if len(costs.layouts) != 2 or costs.layouts[0]["method"] != BAND or costs.weights.min() < 0:
        return -1
    radius = int(costs.layouts[0]["radius"])
    return radius if radius <= _MAX_STATIC_RADIUS and costs.truncation < np.inf else -1


def compute_unit_error(costs: EdgeCosts) -> float:
    """Return the relative error per operation of a message. Passes take up to twice as many."""
    has_passes = not {LINEAR, STENCIL}.isdisjoint(costs.layouts["method"].tolist())
    may_have_passes = has_passes or costs.differences is not None
    return float(np.finfo(costs.pool.dtype).eps) / (1 if may_have_passes else 2)


def estimate_message_work(costs: EdgeCosts, label_count: int) -> int:
    """Return the work of one message for `check_cancelled`; a unit is 8 vectorised operations."""
    methods = costs.layouts["method"].tolist()
    is_band = {BAND, STENCIL}.issuperset(methods) and costs.weights.min(initial=0) >= 0
    pass_count = costs.layouts["radius"].max(initial=0) / 2 if is_band else label_count / 4
    return int(3 + label_count * (1 + pass_count) / 8)


@of.kernel
def get_layout(costs: EdgeCosts, slot: Index) -> Any:
    """Return the record of `costs.layouts` whose rows are the labels at `slot`."""
    edge = min(int(np.int64(slot >> 1)), len(costs.batch_indices) - 1)
    return costs.layouts[np.uint32(2 * costs.batch_indices[np.uint32(edge)] + (slot & 1))]
