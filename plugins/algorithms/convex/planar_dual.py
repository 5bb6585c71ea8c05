"""The minimum of convex pairwise costs on a grid, as a minimum-cost flow (Costantini, 1998).

Each edge starts at its best label difference. Differences belong to a labelling only if they sum to
0 around every face of the grid, and a face's sum is its residue. Changing one difference by 1 moves
a unit of residue between the two faces of that edge, so successive shortest paths cancel the
residues at the least cost. The potentials of the faces then give optimal flows for `JumpMoves`.

Unary costs and the range of the labels are ignored.
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    RANDOM_ACCESS_WORK,
    Adjacency,
    Array,
    Indices,
    Reals,
    build_adjacency,
)

from ..key_heap import pop_key, push_key
from .best_differences import find_best_differences
from .costs import OrderedEdges
from .jumps import get_difference_cost

#: The searches may scan each arc this many times on average.
_MAX_PASSES = 100


class _Dual(NamedTuple):
    """A node for each face. Arc 2e raises the difference of edge e, and arc 2e + 1 lowers it."""

    adjacency: Adjacency
    #: The face that each arc leaves.
    tails: Indices
    #: The cost of each arc.
    slopes: Reals
    differences: Array
    residues: Array
    potentials: Reals


class _Search(NamedTuple):
    """The arrays of Dijkstra's algorithm. Between searches, every distance is `inf`."""

    distances: Reals
    #: The same memory as int64, which has the same order.
    keys: Array
    parent_arcs: Array
    #: The faces that have a finite distance.
    reached: Array
    heap: Array


def solve_grid_dual(
    model: of.Model, edges: OrderedEdges, run: of.Run
) -> tuple[Array, Reals] | None:
    """Return labels centred in their range, and the flow of each edge.

    Return None if the graph is no 4-connected grid, or if the searches fail or take too long.
    """
    if (shape := _find_grid_shape(model.n_variables, edges.edges)) is None:
        return None
    token, label_counts = run.create_token(), model.n_labels.astype(np.int64)
    differences, slopes = find_best_differences(edges, label_counts, token)
    faces, count = _list_faces(shape, edges.edges), (shape[0] - 1) * (shape[1] - 1) + 1
    outflows, inflows = (np.bincount(column, differences, count) for column in faces.T)
    residues, potentials = (inflows - outflows).astype(np.int64), np.zeros(count)
    adjacency = build_adjacency(count, faces)
    dual = _Dual(adjacency, faces.ravel(), slopes.ravel(), differences, residues, potentials)
    distances, heap = np.full(count, np.inf), np.empty(faces.size + 2, np.int64)
    parent_arcs, reached = np.empty((2, count + 1), np.int64)
    search = _Search(distances, distances.view(np.int64), parent_arcs, reached, heap)
    # In raster order, the unmatched residues drift apart, and the last searches are longer.
    sources = run.rng.permutation(np.flatnonzero(residues > 0))
    if not _cancel_residues(edges, label_counts, dual, search, sources, token):
        return None
    labels = _sum_differences(shape, edges.edges, differences)
    labels += (label_counts - 1 - labels.min() - labels.max()) // 2
    return labels.clip(0, label_counts - 1), potentials[faces[:, 1]] - potentials[faces[:, 0]]


def _find_grid_shape(variable_count: int, edges: Indices) -> tuple[int, int] | None:
    """Return the shape of the grid in row-major order whose edges are `edges`, each once."""
    lower, upper = np.minimum(*edges.T).astype(np.int64), np.maximum(*edges.T)
    width = int((upper - lower).max(initial=1))
    height, remainder = divmod(variable_count, width)
    if remainder or width == 1 or len(edges) != 2 * variable_count - height - width:
        return None
    is_vertical = upper - lower == width
    is_grid_edge = is_vertical | ((upper - lower == 1) & (upper % width != 0))
    is_grid = is_grid_edge.all() and np.bincount(2 * lower + is_vertical).max() == 1
    return (height, width) if is_grid else None


def _list_faces(shape: tuple[int, int], edges: Indices) -> Indices:
    """Return the faces to the left and to the right of each edge. Face 0 is the outer one."""
    (height, width), (first, second) = shape, edges.T
    inner = np.arange(1, (height - 1) * (width - 1) + 1, dtype=np.uint32)
    faces = np.pad(inner.reshape(height - 1, width - 1), 1)
    lower, upper = np.minimum(first, second), np.maximum(first, second)
    is_vertical = upper - lower == width
    # An edge borders the face above and left of `upper`, and that below and right of `lower`.
    near, far = faces[:-1, :-1].ravel()[upper], faces[1:, 1:].ravel()[lower]
    is_reversed = is_vertical != (first > second)
    return np.column_stack([np.where(is_reversed, far, near), np.where(is_reversed, near, far)])


def _sum_differences(shape: tuple[int, int], edges: Indices, differences: Array) -> Array:
    """Return the labels that have `differences`, summed down the first column and along rows."""
    first, second = edges.T.astype(np.int64)
    increments = np.zeros((*shape, 2), np.int64)
    slots = 2 * np.maximum(first, second) + (abs(first - second) > 1)
    increments.flat[slots] = np.where(first > second, differences, -differences)
    return (increments[:, :1, 1].cumsum(axis=0) + increments[..., 0].cumsum(axis=1)).ravel()


@of.kernel
def _cancel_residues(
    edges: OrderedEdges,
    label_counts: Array,
    dual: _Dual,
    search: _Search,
    sources: Array,
    token: of.CancellationToken,
) -> bool:
    """Send each unit of positive residue to the nearest negative one. Return whether all were."""
    scan_budget = _MAX_PASSES * len(dual.tails)
    for source in sources:
        while dual.residues[source] > 0:
            face, scan_count = _find_shortest_path(dual, search, source, token)
            scan_budget -= scan_count
            if face < 0 or scan_budget < 0:
                return False
            dual.residues[source] -= 1
            dual.residues[face] += 1
            while face != source:
                arc = search.parent_arcs[face]
                e, step, face = arc >> 1, 1 - 2 * (arc & 1), int(np.int64(dual.tails[arc]))
                dual.differences[e] += step
                cost = get_difference_cost(edges, label_counts, e, dual.differences[e])
                next_cost = get_difference_cost(edges, label_counts, e, dual.differences[e] + step)
                dual.slopes[arc], dual.slopes[arc ^ 1] = next_cost - cost, -dual.slopes[arc]
    return True


@of.kernel
def _find_shortest_path(
    dual: _Dual, search: _Search, source: int, token: of.CancellationToken
) -> tuple[int, int]:
    """Return the nearest face with a negative residue, or -1, and the number of arcs scanned.

    The new potentials keep every reduced cost non-negative, and make those of the path 0. A key of
    the heap is a distance whose last bits are replaced by its face, and only faces with a larger
    truncated distance are relaxed, so none is settled twice.
    """
    (first, heads, arcs), potentials = dual.adjacency, dual.potentials
    distances, keys, parent_arcs, reached, heap = search
    face_mask = 1
    while face_mask < len(distances):
        face_mask = 2 * face_mask + 1
    distances[source], reached[0], heap[0], heap[1] = 0.0, source, 1, source
    target, reached_count, scan_count = -1, 1, 0
    while heap[0]:
        key = pop_key(heap)
        face = key & face_mask
        if key != keys[face] & ~face_mask | face:
            continue
        if dual.residues[face] < 0:
            target = face
            break
        degree = int(np.int64(first[face + 1] - first[face]))
        of.check_cancelled(token, RANDOM_ACCESS_WORK * degree)
        scan_count += degree
        for k in range(first[face], first[face + 1]):
            head = np.int64(heads[k])
            reduced_cost = dual.slopes[arcs[k]] + potentials[face] - potentials[head]
            distance = distances[face] + (0.0 if reduced_cost < 0 else reduced_cost)
            if keys[head] | face_mask > key | face_mask and distance < distances[head]:
                reached[reached_count] = head
                reached_count += distances[head] == np.inf
                distances[head], parent_arcs[head] = distance, arcs[k]
                push_key(heap, keys[head] & ~face_mask | head)
    target_distance = distances[target]
    for face in reached[:reached_count]:
        potentials[face] += min(distances[face] - target_distance, 0.0)
        distances[face] = np.inf
    return target, scan_count
