"""Covering a graph's edges with spanning subgraphs of small treewidth.

Each subgraph lies within a k-tree that is grown as Prim's algorithm grows a tree: the next node is
the one whose edges into some clique of k nodes have the largest weight, and an edge weighs more the
less often it has been covered. Width 1 gives forests. Width 2 includes every outer-planar graph.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Adjacency, Array, Mask, Reals, build_adjacency, freeze

from ..priority_queue import ROOT, PriorityQueue, create_priority_queue, set_key

#: The work units of one binary search among the edges, or one update of the queue.
_LOOKUP_WORK = 64


class Subgraph(NamedTuple):
    has_edge: Mask
    #: The step at which each node was added. Eliminating in reverse attains the width.
    position: Array


class _KTree(NamedTuple):
    """A k-tree under construction."""

    #: The graph's edges as the sorted integers `smaller node * node count + larger node`.
    edge_codes: Array
    edge_weights: Reals
    #: Row v is v followed by the clique that it has joined or would best join, padded with -1.
    bags: Array
    #: The indices of the edges from v to those nodes, or -1.
    bag_edges: Array
    #: The nodes adjacent to the k-tree, keyed by the negated weight of their `bag_edges`.
    queue: PriorityQueue


def iter_subgraphs(
    node_count: int, edge_codes: Array, width: int, run: of.Run
) -> Iterator[Subgraph]:
    """Yield subgraphs of treewidth at most `width`, until `run` expires with OutOfTimeError.

    While some edge is uncovered, each subgraph covers a new one.
    """
    edges = np.column_stack(np.divmod(edge_codes, node_count)).astype(np.uint32)
    graph, cover_counts = build_adjacency(node_count, freeze(edges)), np.zeros(len(edges))
    while True:
        run.require_time()
        # One new edge outweighs any `width` covered ones.
        weights = run.rng.uniform(1, 1.2, len(edges)) / (1 + 1.5 * width * cover_counts)
        bags, bag_edges = np.full((2, node_count, width + 1), -1)
        bags[:, 0], position = np.arange(node_count), np.full(node_count, -1)
        all_nodes = run.rng.permutation(node_count)
        uncovered_ends = run.rng.permutation(edge_codes[cover_counts == 0] // node_count)
        tree = _KTree(edge_codes, weights, bags, bag_edges, create_priority_queue(node_count))
        _grow_tree(graph, tree, np.append(uncovered_ends, all_nodes), position, run.create_token())
        has_edge = np.zeros(len(edges), bool)
        has_edge[bag_edges[bag_edges >= 0]] = True
        cover_counts += has_edge
        yield Subgraph(has_edge, position)


@of.kernel
def _grow_tree(
    graph: Adjacency, tree: _KTree, roots: Array, position: Array, token: of.CancellationToken
) -> None:
    """Add every node, starting a new component at the next of `roots` when the queue is empty."""
    queue, root_index = tree.queue, 0
    for step in range(len(position)):
        of.check_cancelled(token, _LOOKUP_WORK)
        while position[roots[root_index]] >= 0:
            root_index += 1
        u = np.int64(queue.item[ROOT]) if queue.key[ROOT] < np.inf else roots[root_index]
        position[u] = step
        set_key(queue, u, np.inf)
        for v in graph.head[graph.first[u] : graph.first[u + 1]]:
            if position[v] < 0:
                of.check_cancelled(token, _LOOKUP_WORK * tree.bags.shape[1])
                _update_best_clique(tree, np.int64(v), tree.bags[u])


@of.kernel
def _update_best_clique(tree: _KTree, v: np.int64, bag: Array) -> None:
    """Attach `v` to `bag` without its lightest node, if that improves on `v`'s best clique."""
    total_weight, min_weight, dropped = 0.0, np.inf, 0
    for k, u in enumerate(bag):
        edge = _find_edge(tree, u, v)
        weight = tree.edge_weights[edge] if edge >= 0 else 0.0
        total_weight += weight
        if weight <= min_weight:
            min_weight, dropped = weight, k
    if min_weight - total_weight < tree.queue.key[len(tree.bags) + v]:
        set_key(tree.queue, v, min_weight - total_weight)
        for k in range(1, len(bag)):
            u = bag[k - 1] if k <= dropped else bag[k]
            tree.bags[v, k], tree.bag_edges[v, k] = u, _find_edge(tree, u, v)


@of.kernel
def _find_edge(tree: _KTree, u: np.int64, v: np.int64) -> int:
    """Return the index of the edge between `u` and `v`, or -1."""
    code = min(u, v) * len(tree.bags) + max(u, v)
    edge = int(np.searchsorted(tree.edge_codes, code))
    return edge if edge < len(tree.edge_codes) and tree.edge_codes[edge] == code else -1
