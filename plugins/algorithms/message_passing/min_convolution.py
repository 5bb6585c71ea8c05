"""Min-convolution across one edge: message(b) = min over a of source(a) + weight * table[a, b].

A band of radius r takes r shifts of the source; Potts has radius 0. A wide linear table takes
shifts by 1, 2, 4, ..., and a wide quadratic one a distance transform (Felzenszwalb and
Huttenlocher 2006). A distance between vectors takes the shifts of a stencil.
Any other table is read row by row. A `Difference` edge with an offset uses the same methods: the
transforms are evaluated at shifted positions, and rows come from one profile.
"""

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Reals, simd

from ..graph.differences import OFFSET, POWER, TRUNCATION, compute_difference_cost
from .edge_costs import (
    BAND,
    DENSE,
    LINEAR,
    MAX_BAND_RADIUS_IN_MEMORY,
    STENCIL,
    TERM_HEADER_SIZE,
    EdgeCosts,
    get_layout,
)
from .workspace import Index, Workspace, get_row_length, get_vector_offsets

#: Up to this row length, reading a repulsive Potts table is faster than the scalar method.
_MAX_DENSE_REPULSIVE_LENGTH = 16
#: Up to this row length, reading a `Difference` row by row is faster than a distance transform.
_MAX_DENSE_DIFFERENCE_LENGTH = 48
#: In registers, reading a table is faster than a band whose radius exceeds this fraction of a row.
_MAX_BAND_FRACTION = 1 / 3


@of.kernel
def min_convolve(
    spec: simd.VectorSpec,
    costs: EdgeCosts,
    slot: Index,
    endpoints: Indices,
    n_labels: Array,
    source_min: float,
    workspace: Workspace,
) -> float:
    """Convolve `workspace.source` at `slot` into `workspace.message`, and return its minimum."""
    edge = np.uint32(slot >> 1)
    weight = costs.weights[edge]
    if simd.get_static_radius(spec) >= 0:
        ceiling = simd.broadcast(spec, source_min) + simd.broadcast(spec, costs.truncation) * weight
        _convolve_band(
            spec, costs.pool, 0, simd.get_static_radius(spec), weight, ceiling, workspace
        )
        return source_min
    return _convolve_edge(
        spec, costs, costs.differences, slot, endpoints, n_labels, source_min, workspace
    )


@of.kernel
def _convolve_edge(
    spec: simd.VectorSpec,
    costs: EdgeCosts,
    differences: Reals | None,
    slot: Index,
    endpoints: Indices,
    n_labels: Array,
    source_min: float,
    workspace: Workspace,
) -> float:
    edge, layout = np.uint32(slot >> 1), get_layout(costs, slot)
    weight = costs.weights[edge]
    row_count, column_count = n_labels[endpoints[slot]], n_labels[endpoints[np.uint32(slot ^ 1)]]
    if differences is not None:  # noqa: SIM102, Numba prunes only a test of its own
        if differences[edge, POWER]:
            return _convolve_difference(
                spec, differences, slot, weight, row_count, column_count, source_min, workspace
            )
    is_repulsive_potts = layout.row_stride < 0 and weight < 0
    if is_repulsive_potts and get_row_length(spec, workspace) > _MAX_DENSE_REPULSIVE_LENGTH:
        return _convolve_repulsive_potts(weight, source_min, workspace)
    # Static rows have only the band, dense and linear methods, so that no other is compiled.
    is_static = simd.get_static_label_count(spec) > 0
    is_wide = is_static and layout.radius > _MAX_BAND_FRACTION * simd.get_lane_count(spec)
    if layout.method == DENSE or weight < 0 or (is_wide and layout.method != LINEAR):
        start = layout.start + edge * layout.edge_stride
        return _convolve_dense(
            spec, costs.pool, start, layout.row_stride, weight, row_count, column_count, workspace
        )
    ceiling = simd.broadcast(spec, source_min) + simd.broadcast(spec, layout.truncation) * weight
    is_narrow = layout.method == LINEAR and layout.radius <= MAX_BAND_RADIUS_IN_MEMORY
    if layout.method == BAND or (is_narrow and not is_static):
        _convolve_band(spec, costs.pool, layout.start, layout.radius, weight, ceiling, workspace)
        return source_min
    slope = np.float64(weight) * costs.pool[layout.start + 1]
    if layout.method == STENCIL and not is_static:
        terms = costs.pool[layout.stencil_start :]
        _convolve_stencil(spec, terms, layout.radius, layout.row_stride, weight, workspace)
    elif layout.method == LINEAR or slope == 0 or is_static:
        _convolve_linear(spec, layout.radius, slope, workspace)
    else:
        _convolve_quadratic(slope, 0.0, workspace)
    for k in get_vector_offsets(spec, workspace):
        truncated = simd.minimum(simd.load(spec, workspace.message, k), ceiling)
        simd.store(workspace.message, k, truncated)
    return source_min


@of.kernel
def _convolve_difference(
    spec: simd.VectorSpec,
    differences: Reals,
    slot: Index,
    weight: float,
    row_count: int,
    column_count: int,
    source_min: float,
    workspace: Workspace,
) -> float:
    edge, row_length = np.uint32(slot >> 1), get_row_length(spec, workspace)
    power, profile, message = differences[edge, POWER], workspace.profile, workspace.message
    is_short = simd.get_static_label_count(spec) or row_length <= _MAX_DENSE_DIFFERENCE_LENGTH
    if is_short or weight <= 0 or (power != 1 and power != 2):
        fill_profile(differences, slot, row_count - 1, row_count + column_count - 1, profile)
        return _convolve_dense(
            spec, profile, row_count - 1, -1, weight, row_count, column_count, workspace
        )
    slope = np.float64(weight)
    offset = -differences[edge, OFFSET] if slot & 1 else differences[edge, OFFSET]
    if power == 2:
        _convolve_quadratic(slope, offset, workspace)
    else:  # the transform at `b - offset` follows from those at the two nearest labels
        _convolve_linear(spec, row_count - 1, slope, workspace)
        for a in range(row_count):
            profile[a] = message[a]
        for b in range(column_count):
            below = int(min(max(b - offset, 0), row_count - 1))
            above = min(below + 1, row_count - 1)
            message[b] = min(
                profile[below] + slope * abs(below - b + offset),
                profile[above] + slope * abs(above - b + offset),
            )
    ceiling = simd.broadcast(spec, source_min + slope * differences[edge, TRUNCATION])
    minima = simd.broadcast(spec, np.inf)
    for k in get_vector_offsets(spec, workspace):
        truncated = simd.minimum(simd.load(spec, message, k), ceiling)
        truncated = simd.mask_lanes(truncated, column_count - k)
        simd.store(message, k, truncated)
        minima = simd.minimum(minima, truncated)
    minimum: float = simd.reduce_min(minima)
    return minimum


@of.kernel
def fill_profile(differences: Reals, slot: Index, label: int, count: int, profile: Reals) -> None:
    """Set `profile[b]`, for b < `count`, to the cost of `label` at `slot` and b opposite."""
    edge, sign = int(np.int64(slot >> 1)), -1 if slot & 1 else 1
    for b in range(count):
        profile[np.uint64(b)] = compute_difference_cost(differences, edge, sign * (label - b))


@of.kernel
def _convolve_dense(
    spec: simd.VectorSpec,
    pool: Reals,
    start: int,
    row_stride: int,
    weight: float,
    row_count: int,
    column_count: int,
    workspace: Workspace,
) -> float:
    row_length = get_row_length(spec, workspace)
    minima = simd.broadcast(spec, np.inf)
    for k in get_vector_offsets(spec, workspace):
        message = simd.broadcast(spec, np.inf)
        a = 0
        while a < (row_count if k < column_count else 0):
            cost = simd.load(spec, pool, start + a * row_stride + k) * weight
            message = simd.minimum(cost + workspace.source[np.uint64(row_length + a)], message)
            a = simd.increment_without_unrolling(a)
        message = simd.mask_lanes(message, column_count - k)
        simd.store(workspace.message, k, message)
        minima = simd.minimum(minima, message)
    minimum: float = simd.reduce_min(minima)
    return minimum


@of.kernel
def _convolve_band(
    spec: simd.VectorSpec,
    pool: Reals,
    start: int,
    radius: int,
    weight: float,
    ceiling: simd.Vector,
    workspace: Workspace,
) -> None:
    row_length = get_row_length(spec, workspace)
    for k in get_vector_offsets(spec, workspace):
        below = above = simd.load(spec, workspace.source, row_length + k)
        message = simd.minimum(below, ceiling)
        distance = 0
        while distance < radius:
            distance += 1
            if simd.get_static_label_count(spec):
                below, above = simd.shift_up(below, 1), simd.shift_down(above, 1)
            else:
                below = simd.load(spec, workspace.source, row_length + k - distance)
                above = simd.load(spec, workspace.source, row_length + k + distance)
            cost = weight * pool[np.uint64(start + distance)]
            message = simd.minimum(simd.minimum(below, above) + cost, message)
        simd.store(workspace.message, k, message)


@of.kernel
def _convolve_repulsive_potts(weight: float, source_min: float, workspace: Workspace) -> float:
    """With a negative weight, each label pairs with the best different label."""
    row_length = len(workspace.message)
    best_label, second_min = -1, np.inf
    for a in range(row_length):
        if best_label < 0 and workspace.source[row_length + a] == source_min:
            best_label = a
        else:
            second_min = min(second_min, workspace.source[row_length + a])
        workspace.message[a] = source_min + weight
    workspace.message[best_label] = min(source_min, second_min + weight)
    return source_min + weight


@of.kernel
def _convolve_linear(
    spec: simd.VectorSpec, radius: int, slope: float, workspace: Workspace
) -> None:
    """Every distance is a sum of powers of two, and its cost is the sum of their costs."""
    row_length, rows = get_row_length(spec, workspace), workspace.source
    read_offset, write_offset, distance = row_length, 3 * row_length, 1
    if simd.get_static_label_count(spec):
        row = simd.load(spec, rows, read_offset)
        while distance <= radius:
            shifted = simd.minimum(simd.shift_up(row, distance), simd.shift_down(row, distance))
            row, distance = simd.minimum(shifted + slope * distance, row), 2 * distance
        simd.store(workspace.message, 0, row)
        return
    while distance <= radius:
        cost = simd.broadcast(spec, slope * distance)
        for k in get_vector_offsets(spec, workspace):
            below = simd.load(spec, rows, read_offset + k - distance)
            above = simd.load(spec, rows, read_offset + k + distance)
            shifted = simd.minimum(below, above) + cost
            simd.store(
                rows,
                write_offset + k,
                simd.minimum(shifted, simd.load(spec, rows, read_offset + k)),
            )
        read_offset, write_offset = write_offset, 8 * row_length - write_offset
        distance *= 2
    for k in get_vector_offsets(spec, workspace):
        simd.store(workspace.message, k, simd.load(spec, rows, read_offset + k))


@of.kernel
def _convolve_stencil(
    spec: simd.VectorSpec,
    terms: Reals,
    term_count: int,
    label_count: int,
    weight: float,
    workspace: Workspace,
) -> None:
    """Apply the passes in turn. Padding lanes may get any value, which no finite cost reads."""
    row_length, rows = get_row_length(spec, workspace), workspace.source
    read_offset, starts_pass = row_length, True
    for term in range(term_count):
        header = term * (TERM_HEADER_SIZE + 2 * label_count)
        shift, ends_pass, start = (
            int(terms[header]),
            terms[header + 1] > 0,
            header + TERM_HEADER_SIZE,
        )
        write_offset = 5 * row_length if read_offset == 3 * row_length else 3 * row_length
        base_offset = read_offset if starts_pass else write_offset
        for k in get_vector_offsets(spec, workspace):
            above = simd.load(spec, terms, start + k) * weight
            below = simd.load(spec, terms, start + label_count + k) * weight
            above = above + simd.load(spec, rows, read_offset + k + shift)
            below = below + simd.load(spec, rows, read_offset + k - shift)
            # In this order, the NaN of a zero weight times `inf` is dropped.
            message = simd.minimum(
                above, simd.minimum(below, simd.load(spec, rows, base_offset + k))
            )
            simd.store(rows, write_offset + k, message)
        read_offset, starts_pass = write_offset if ends_pass else read_offset, ends_pass
    for k in get_vector_offsets(spec, workspace):
        message = simd.mask_lanes(simd.load(spec, rows, read_offset + k), label_count - k)
        simd.store(workspace.message, k, message)


@of.kernel
def _convolve_quadratic(slope: float, offset: float, workspace: Workspace) -> None:
    """Build the lower envelope of one parabola per label on a stack, then evaluate it."""
    row_length, apexes, boundaries = len(workspace.message), workspace.apexes, workspace.boundaries
    top = -1
    for a in range(row_length):
        height = np.float64(workspace.source[row_length + a])
        if height == np.inf:
            continue
        intersection = -np.inf
        while top >= 0:
            difference = height - workspace.source[row_length + apexes[top]]
            intersection = (difference / (slope * (a - apexes[top])) + a + apexes[top]) / 2
            if intersection > boundaries[top]:
                break
            top -= 1
        top += 1
        apexes[top], boundaries[top] = a, intersection if top else -np.inf
    for b in range(row_length - 1, -1, -1):
        while top > 0 and boundaries[top] > b - offset:
            top -= 1
        a = apexes[top] if top >= 0 else b
        distance = a - b + offset
        workspace.message[b] = workspace.source[row_length + a] + slope * distance * distance
