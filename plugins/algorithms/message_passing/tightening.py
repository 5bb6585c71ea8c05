"""Triplets that would raise a stalled bound (Sontag et al. 2008; Sontag, Choe and Li 2012).

A mesh first gets all its faces. Then, given a labelling, a pair is attractive if its belief is
lowest where both or neither of its variables change label, and repulsive otherwise. A cycle with an
odd number of repulsive pairs is frustrated, and triplets that cover it gain its weakest coupling.
With more than two labels that test is incomplete, so triangles are also minimised over all labels.
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    RANDOM_ACCESS_WORK,
    SAFETY_MARGIN,
    Adjacency,
    Array,
    Indices,
    Reals,
    build_adjacency,
    freeze,
    group_rows,
)

from ..graph.factor_graph import FlatFactors, get_orders
from .regions import RegionGraph
from .workspace import Index

#: The arcs that a search may follow per pair.
_MAX_SEARCH_ARCS = 2000
#: Longer cycles are not triangulated.
_MAX_CYCLE_LENGTH = 32
#: The minimum coupling along a cycle, as fractions of that of its first pair, tried in turn.
_COUPLING_FRACTIONS = 0.3, 0.03, 0.001
#: The triangle search reads this many table entries per entry of the regions.
_TRIANGLE_WORK_PER_ENTRY = 32
#: The triangle search may always read this many table entries.
_BASE_TRIANGLE_WORK = 2**20
#: A triangle must gain its pair's excess cost divided by this.
_TRIANGLE_GAIN_DIVISOR = 100
#: A graph with more face triplets per pair is not a mesh.
_MAX_FACES_PER_PAIR = 3
#: Replaces `inf` in thresholds.
_MAX_FINITE_COST = 1e300


class _PairGraph(NamedTuple):
    """The graph of the pair regions, with their beliefs."""

    edges: Indices
    adjacency: Adjacency
    n_labels: Array
    #: The start of each pair's table in `beliefs`.
    offsets: Array
    beliefs: Reals
    #: The extra cost if exactly one variable changes its label; negative for a repulsive pair.
    couplings: Reals
    #: The belief at the labelling.
    excess_costs: Reals


class _SearchBuffers(NamedTuple):
    """Arrays indexed by state: 2v + p is variable v after p (mod 2) repulsive pairs."""

    #: The identifier of the last search that reached each state.
    visited_by: Array
    predecessors: Array
    queue: Array


def find_face_triplets(factors: FlatFactors, variable_count: int, run: of.Run) -> Indices:
    """Return new triplets over all triangles and squares; none unless the graph is a mesh."""
    _, edges = _select_scopes(factors, 2)
    adjacency = build_adjacency(variable_count, edges)
    triplets = np.empty((_MAX_FACES_PER_PAIR * len(edges), 3), np.uint32)
    if np.square(np.diff(adjacency.first), dtype=float).sum() > _MAX_SEARCH_ARCS * len(edges):
        return triplets[:0]
    run.require_time()
    marks = np.full((4, variable_count), -1)
    count = _list_faces(adjacency, marks, triplets, run.create_token())
    return _remove_duplicates(factors, triplets[:count], run)


def find_frustrated_triplets(
    graph: RegionGraph, n_labels: Array, labels: Indices, run: of.Run
) -> Indices:
    """Return new triplets, those with the largest expected gain first."""
    factors, variable_count, token = graph.factors, len(n_labels), run.create_token()
    regions, edges = _select_scopes(factors, 2)
    offsets = np.cumulative_sum(graph.sizes[regions], dtype=np.int64, include_initial=True)
    outputs = np.empty(offsets[-1]), np.empty(len(edges)), np.empty(len(edges))
    pairs = _PairGraph(edges, build_adjacency(variable_count, edges), n_labels, offsets, *outputs)
    _compute_pair_beliefs(graph, regions, labels, pairs, token)

    strengths = np.abs(pairs.couplings[np.isfinite(pairs.couplings)])
    noise = SAFETY_MARGIN * float(strengths.mean()) if len(strengths) else 0.0
    triplets = np.empty((variable_count // 2 + 4 * _MAX_CYCLE_LENGTH, 3), np.uint32)
    buffers = _SearchBuffers(*np.full((3, 2 * variable_count), -1))
    repulsive = _sort_descending(-pairs.couplings, noise)
    found = triplets[: _cover_frustrated_cycles(pairs, repulsive, buffers, triplets, token)].copy()
    if n_labels.max() > 2:
        violated, slots = _sort_descending(pairs.excess_costs, noise), np.full(variable_count, -1)
        max_work = _TRIANGLE_WORK_PER_ENTRY * len(factors.pool) + _BASE_TRIANGLE_WORK
        count = _select_triangles(pairs, violated, noise, max_work, slots, triplets, token)
        found = np.concatenate([triplets[:count], found])
    return _remove_duplicates(factors, found, run)


def _select_scopes(factors: FlatFactors, order: int) -> tuple[Array, Indices]:
    rows = np.flatnonzero(get_orders(factors) == order)
    return rows, factors.variable[factors.start[rows, None] + np.arange(order)]


def _sort_descending(values: Reals, threshold: float) -> Array:
    """Return the indices of the `values` above `threshold`, largest first."""
    indices = np.flatnonzero(values > threshold)
    return indices[np.argsort(-values[indices], kind="stable")]


def _remove_duplicates(factors: FlatFactors, triplets: Indices, run: of.Run) -> Indices:
    """Return the distinct `triplets` that are not yet regions."""
    _, existing = _select_scopes(factors, 3)
    run.require_time()
    sorted_scopes = freeze(np.sort(np.concatenate([existing, triplets])))
    run.require_time()
    distinct, groups = group_rows(sorted_scopes)
    return distinct[int(groups[: len(existing)].max()) + 1 if len(existing) else 0 :]


@of.kernel
def _append_triplet(triplets: Indices, count: int, a: Index, b: Index, c: Index) -> int:
    triplets[count, 0], triplets[count, 1], triplets[count, 2] = a, b, c
    return count + 1


@of.kernel
def _list_faces(
    adjacency: Adjacency, marks: Array, triplets: Indices, token: of.CancellationToken
) -> int:
    """Follow each path u, v, w whose smallest variable is u. Return 0 if `triplets` overflows."""
    first, head, count = adjacency.first, adjacency.head, 0
    adjacent_to_u, adjacent_to_v, reached_from, via = marks[0], marks[1], marks[2], marks[3]
    for u in range(len(first) - 1):
        for v in head[first[u] : first[u + 1]]:
            adjacent_to_u[v] = u
        for v in head[first[u] : first[u + 1]]:
            of.check_cancelled(token, RANDOM_ACCESS_WORK * (first[v + 1] - first[v]))
            for w in head[first[v] : first[v + 1]]:
                adjacent_to_v[w] = v
            for w in head[first[v] : first[v + 1]]:
                if min(v, w) <= u or (adjacent_to_u[w] == u and w < v):
                    continue
                if count + 2 > len(triplets):
                    return 0
                if adjacent_to_u[w] == u:
                    count = _append_triplet(triplets, count, u, v, w)
                elif reached_from[w] != u:
                    reached_from[w], via[w] = u, v
                elif adjacent_to_v[via[w]] != v:  # otherwise two triangles cover this square
                    count = _append_triplet(triplets, count, u, v, w)
                    count = _append_triplet(triplets, count, u, via[w], w)
    return count


@of.kernel
def _compute_pair_beliefs(
    graph: RegionGraph,
    regions: Array,
    labels: Indices,
    pairs: _PairGraph,
    token: of.CancellationToken,
) -> None:
    """A pair's belief is its table plus its parents' min-marginals, normalized to minimum 0."""
    pool, beliefs = graph.factors.pool, pairs.beliefs
    for edge in range(len(regions)):
        region, offset = regions[edge], pairs.offsets[edge]
        row, column = labels[pairs.edges[edge, 0]], labels[pairs.edges[edge, 1]]
        column_count = pairs.n_labels[pairs.edges[edge, 1]]
        even_min = odd_min = np.inf  # by the number of variables that change their label
        of.check_cancelled(token, RANDOM_ACCESS_WORK * graph.sizes[region])
        for b in range(graph.sizes[region]):
            cost = pool[graph.factors.offset[region] + b]
            for i in range(graph.first_link[region], graph.first_link[region + 1]):
                link, minimum = graph.links[i], np.inf
                for k in range(link.start + b * link.length, link.start + (b + 1) * link.length):
                    minimum = min(minimum, pool[link.table + graph.entries[k]])
                cost += minimum
                of.check_cancelled(token, link.length)
            beliefs[offset + b] = cost
            if (b // column_count == row) == (b % column_count == column):
                even_min = min(even_min, cost)
            else:
                odd_min = min(odd_min, cost)
        for b in range(offset, pairs.offsets[edge + 1]):
            beliefs[b] -= min(even_min, odd_min)
        pairs.couplings[edge] = odd_min - even_min
        pairs.excess_costs[edge] = beliefs[offset + row * column_count + column]


@of.kernel
def _cover_frustrated_cycles(
    pairs: _PairGraph,
    repulsive: Array,
    buffers: _SearchBuffers,
    triplets: Indices,
    token: of.CancellationToken,
) -> int:
    """Triangulate a short frustrated cycle through each `repulsive` pair; return the count."""
    count = search_id = 0
    for edge in repulsive:
        if count + _MAX_CYCLE_LENGTH > len(triplets):
            break
        source, target = 2 * np.int64(pairs.edges[edge, 0]), 2 * np.int64(pairs.edges[edge, 1])
        for fraction in _COUPLING_FRACTIONS:
            search_id += 1
            min_coupling = min(-pairs.couplings[edge], _MAX_FINITE_COST) * fraction
            if _find_path(pairs, source, target, min_coupling, search_id, buffers, token):
                count = _triangulate_path(target, buffers, triplets, count)
                break
    return count


@of.kernel
def _find_path(
    pairs: _PairGraph,
    source: np.int64,
    target: np.int64,
    min_coupling: float,
    search_id: int,
    buffers: _SearchBuffers,
    token: of.CancellationToken,
) -> bool:
    """Search breadth first from state `source`, and return whether `target` was reached."""
    adjacency, (visited_by, predecessors, queue) = pairs.adjacency, buffers
    queue[0], visited_by[source], predecessors[source] = source, search_id, -1
    head, tail, arc_count = 0, 1, 0
    while head < tail and arc_count < _MAX_SEARCH_ARCS:
        state = queue[head]
        head += 1
        for arc in range(adjacency.first[state >> 1], adjacency.first[(state >> 1) + 1]):
            arc_count += 1
            of.check_cancelled(token, RANDOM_ACCESS_WORK)
            coupling = pairs.couplings[adjacency.slot[arc] >> 1]
            successor = 2 * np.int64(adjacency.head[arc]) + ((state & 1) ^ (coupling < 0))
            if abs(coupling) >= min_coupling and visited_by[successor] != search_id:
                visited_by[successor], predecessors[successor] = search_id, state
                queue[tail] = successor
                tail += 1
                if successor == target:
                    return True
    return False


@of.kernel
def _triangulate_path(
    state: np.int64, buffers: _SearchBuffers, triplets: Indices, count: int
) -> int:
    """Append a triangle strip over the path that ends at `state`, and return the new `count`."""
    path, length = buffers.queue, 0
    while state >= 0:
        path[length], state = state >> 1, buffers.predecessors[state]
        length += 1
    left, right = 0, length - 1
    while right - left > 1 and length <= _MAX_CYCLE_LENGTH:
        a, b = path[left], path[right]
        if path[left + 1] < path[right - 1]:
            left += 1
            c = path[left]
        else:
            right -= 1
            c = path[right]
        if a != b and a != c and b != c:
            count = _append_triplet(triplets, count, a, b, c)
    return count


@of.kernel
def _select_triangles(
    pairs: _PairGraph,
    violated: Array,
    noise: float,
    max_work: int,
    slots_from_u: Array,
    triplets: Indices,
    token: of.CancellationToken,
) -> int:
    """List the triangle with the largest gain on each `violated` pair (u, v); return the count."""
    first, head, slots = pairs.adjacency
    count = work = 0
    for edge in violated:
        if count == len(triplets) or work > max_work:
            break
        u, v = pairs.edges[edge, 0], pairs.edges[edge, 1]
        of.check_cancelled(token, 2 * (first[u + 1] - first[u] + first[v + 1] - first[v]))
        for arc in range(first[u], first[u + 1]):
            slots_from_u[head[arc]] = slots[arc]
        excess_cost = min(pairs.excess_costs[edge], _MAX_FINITE_COST)
        best_w, best_gain = np.int64(-1), max(noise, excess_cost / _TRIANGLE_GAIN_DIVISOR)
        for arc in range(first[v], first[v + 1]):
            w = head[arc]
            if slots_from_u[w] >= 0:
                v_slot = np.int64(slots[arc])
                gain = _minimise_triangle(pairs, edge, slots_from_u[w], v_slot, w, best_gain)
                if gain > best_gain:
                    best_w, best_gain = np.int64(w), gain
                entry_count = (pairs.offsets[edge + 1] - pairs.offsets[edge]) * pairs.n_labels[w]
                work += entry_count
                of.check_cancelled(token, entry_count)
        for arc in range(first[u], first[u + 1]):
            slots_from_u[head[arc]] = -1
        if best_w >= 0:
            count = _append_triplet(triplets, count, u, v, best_w)
    return count


@of.kernel
def _minimise_triangle(
    pairs: _PairGraph, edge: int, u_slot: int, v_slot: np.int64, w: int, cutoff: float
) -> float:
    """Return the minimum of the summed beliefs of (u, v), (u, w) and (v, w), if above `cutoff`."""
    u_count, v_count = pairs.n_labels[pairs.edges[edge, 0]], pairs.n_labels[pairs.edges[edge, 1]]
    w_count, minimum = pairs.n_labels[w], np.inf
    uw_offset, vw_offset = pairs.offsets[u_slot >> 1], pairs.offsets[v_slot >> 1]
    for a in range(u_count):
        for b in range(v_count):
            cost = pairs.beliefs[pairs.offsets[edge] + a * v_count + b]
            for c in range(w_count if cost < minimum and minimum > cutoff else 0):
                uw = uw_offset + (c * u_count + a if u_slot & 1 else a * w_count + c)
                vw = vw_offset + (c * v_count + b if v_slot & 1 else b * w_count + c)
                minimum = min(minimum, cost + pairs.beliefs[uw] + pairs.beliefs[vw])
    return minimum
