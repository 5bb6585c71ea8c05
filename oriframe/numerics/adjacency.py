"""The adjacency lists of an undirected graph, in compressed sparse row form."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .arrays import Indices, freeze
from .grouping import init_group_cursors


class Adjacency(NamedTuple):
    """Two opposite arcs for each edge, grouped by tail node.

    Attributes
    ----------
    first : ndarray of uint32, shape (n + 1,)
        The arcs that leave node i are ``range(first[i], first[i + 1])``, in edge order.
    head : ndarray of uint32, shape (2m,)
        The node that each arc enters.
    slot : ndarray of uint32, shape (2m,)
        2e if the arc runs from the first node of edge e to the second, and otherwise 2e + 1.
    """

    first: Indices
    head: Indices
    slot: Indices


def build_adjacency(node_count: int, edges: Indices) -> Adjacency:
    """Build the adjacency lists of a graph with a counting sort, in O(n + m).

    Parameters
    ----------
    node_count : int
        The number of nodes, n.
    edges : ndarray of uint32, shape (m, 2)
        Node indices below n. They are not checked.

    Returns
    -------
    Adjacency
    """
    first = np.zeros(node_count + 2, np.uint32)
    head, slot = np.empty(edges.size, np.uint32), np.empty(edges.size, np.uint32)
    fill_adjacency(freeze(edges.reshape(-1)), first, head, slot)
    return Adjacency(first[:-1], head, slot)


@kernel
def fill_adjacency(endpoints: Indices, first: Indices, head: Indices, slot: Indices) -> None:
    """Do the work of `build_adjacency` within a kernel.

    Parameters
    ----------
    endpoints : ndarray of uint32, shape (2m,)
        The two nodes of each edge.
    first : ndarray of uint32, shape (n + 2,)
        Zeros on entry. On return, ``first[:-1]`` is `Adjacency.first`.
    head, slot : ndarray of uint32, shape (2m,)
        Receive `Adjacency.head` and `Adjacency.slot`.
    """
    init_group_cursors(endpoints, first)
    cursor = first[1:]
    for i in range(len(endpoints)):
        arc = cursor[endpoints[i]]
        cursor[endpoints[i]] = arc + 1
        head[arc], slot[arc] = endpoints[np.uint32(i ^ 1)], i
