"""An indexed priority queue over the items 0 to n - 1, as a tournament tree."""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Indices, Reals

#: The index of the root node, which holds the minimum key and its item.
ROOT = 1


class PriorityQueue(NamedTuple):
    """Node k has the children 2k and 2k + 1, and item i is the leaf n + i."""

    #: The minimum key in each node's subtree.
    key: Reals
    #: The item that has that key.
    item: Indices


def create_priority_queue(item_count: int) -> PriorityQueue:
    """Create an empty queue. An item whose key is `inf` is not queued."""
    return PriorityQueue(np.full(2 * item_count, np.inf), np.empty(2 * item_count, np.uint32))


@of.kernel
def set_key(queue: PriorityQueue, item: np.int64, key: float) -> None:
    """Insert, update or remove `item` in O(log n) time."""
    node = len(queue.key) // 2 + item
    while node and (queue.key[node] != key or queue.item[node] != item):
        queue.key[node], queue.item[node] = key, item
        winner = (node & ~1) + (queue.key[node | 1] < queue.key[node & ~1])
        key, item, node = queue.key[winner], queue.item[winner], node // 2
