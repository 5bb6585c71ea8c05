"""A labelling that minimises the convex costs of a spanning forest's edges, by merging regions.

Edges join the forest in the order of their margin: the cost of the second best label difference
over the best. This is quality-guided phase unwrapping. After each round, the edges between two
regions become one, so that their noise averages out (Jenkinson 2003).
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import RANDOM_ACCESS_WORK, SAFETY_MARGIN, Array, Reals

from .best_differences import find_best_differences
from .costs import OrderedEdges

#: A round takes this fraction of the edges, and at least this many.
_ROUND_FRACTION, _MIN_ROUND_SIZE = 1 / 4, 256


class _Parabolas(NamedTuple):
    """Edges that each cost `weights` times the squared distance of a - b from `centres`."""

    tails: Array
    heads: Array
    weights: Reals
    centres: Reals


def integrate_differences(model: of.Model, edges: OrderedEdges, run: of.Run) -> Array:
    """Return labels centred in their range for each component. Unary costs are ignored."""
    token, label_counts = run.create_token(), model.n_labels.astype(np.int64)
    parabolas, region_count = _fit_parabolas(edges, label_counts, token), model.n_variables
    regions, labels = np.arange(region_count), np.zeros(region_count, np.int64)
    while len(parabolas.weights):
        run.require_time()
        tails, heads, weights, centres = parabolas
        differences = np.rint(centres).astype(np.int64)
        margins = np.abs(weights * (0.5 - np.abs(centres - differences)))
        # The leading bits of a positive float give a key that NumPy sorts in linear time.
        order = (~(margins.view(np.uint64) >> 47).astype(np.uint16)).argsort(kind="stable")
        order = order[: max(int(_ROUND_FRACTION * len(order)), _MIN_ROUND_SIZE)]
        roots, offsets = np.arange(region_count), np.zeros(region_count, np.int64)
        _join_trees(tails, heads, order, differences, roots, offsets, token)
        indices = (np.cumsum(roots == np.arange(region_count)) - 1)[roots]
        labels, regions = labels + offsets[regions], indices[regions]
        region_count, centres = int(indices.max()) + 1, centres - offsets[tails] + offsets[heads]
        contracted = _Parabolas(indices[tails], indices[heads], weights, centres)
        parabolas = _merge_parallel_edges(contracted, region_count)
    lowest, highest = np.zeros((2, region_count), np.int64)
    np.minimum.at(lowest, regions, labels)
    np.maximum.at(highest, regions, labels)
    labels += (label_counts - 1 - (lowest + highest)[regions]) // 2
    return labels.clip(0, label_counts - 1)


def _fit_parabolas(
    edges: OrderedEdges, label_counts: Array, token: of.CancellationToken
) -> _Parabolas:
    """Interpolate each edge's costs at its best difference and on either side of it."""
    differences, slopes = find_best_differences(edges, label_counts, token)
    max_slope = slopes.max(where=slopes < np.inf, initial=0) or 1
    right, left = np.fmin(slopes.T / max_slope, 1) + SAFETY_MARGIN  # also replaces `inf` and NaN
    centres = differences + (left - right) / (left + right) / 2
    tails, heads = edges.edges.T.astype(np.int64, order="C")
    return _Parabolas(tails, heads, left + right, centres)


def _merge_parallel_edges(parabolas: _Parabolas, node_count: int) -> _Parabolas:
    """Add up the parabolas between each two nodes, and drop the loops."""
    rows = np.flatnonzero(parabolas.tails != parabolas.heads)
    tails, heads, weights, centres = (array[rows] for array in parabolas)
    keys = np.minimum(tails, heads) * node_count + np.maximum(tails, heads)
    keys, groups = np.unique(keys, return_inverse=True)
    moments = np.bincount(groups, weights * np.where(tails < heads, centres, -centres))
    sums = np.bincount(groups, weights)
    return _Parabolas(keys // node_count, keys % node_count, sums, moments / sums)


@of.kernel
def _join_trees(
    tails: Array,
    heads: Array,
    order: Array,
    differences: Array,
    parents: Array,
    offsets: Array,
    token: of.CancellationToken,
) -> None:
    """Run Kruskal's algorithm. `offsets` holds each variable's label minus its parent's.

    At the end every parent is a root.
    """
    for e in order:
        of.check_cancelled(token, 4 * RANDOM_ACCESS_WORK)
        first_root, first_offset = _find_root(parents, offsets, tails[e])
        second_root, second_offset = _find_root(parents, offsets, heads[e])
        root_difference = differences[e] - first_offset + second_offset
        if first_root > second_root:
            parents[first_root], offsets[first_root] = second_root, root_difference
        elif first_root < second_root:
            parents[second_root], offsets[second_root] = first_root, -root_difference
    for i in range(len(parents)):  # a parent precedes its children
        offsets[i] += offsets[parents[i]]
        parents[i] = parents[parents[i]]


@of.kernel
def _find_root(parents: Array, offsets: Array, i: int) -> tuple[int, int]:
    """Return the root of i and i's offset from it, and halve the path."""
    offset = 0
    while parents[i] != i:
        offsets[i] += offsets[parents[i]]
        parents[i] = parents[parents[i]]
        offset, i = offset + offsets[i], parents[i]
    return i, offset
