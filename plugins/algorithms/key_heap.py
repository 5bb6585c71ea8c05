"""A binary min-heap of int64 keys. Element 0 of its array is the number of keys."""

import oriframe as of
from oriframe.plugin_api import Array, u32


@of.kernel
def push_key(heap: Array, key: int) -> None:
    """Insert `key`. The array must have capacity for it."""
    heap[0] += 1
    node = heap[0]
    while node > 1 and heap[u32(node >> 1)] > key:
        heap[u32(node)] = heap[u32(node >> 1)]
        node >>= 1
    heap[u32(node)] = key


@of.kernel
def pop_key(heap: Array) -> int:
    """Remove and return the smallest key."""
    min_key: int = heap[1]
    key, node = heap[u32(heap[0])], 1
    heap[0] -= 1
    count = heap[0]
    while 2 * node <= count:
        # A missing right child reads as `key`, which is still stored after the last element.
        child = 2 * node + (heap[u32(2 * node + 1)] < heap[u32(2 * node)])
        if heap[u32(child)] >= key:
            break
        heap[u32(node)], node = heap[u32(child)], child
    heap[u32(node)] = key
    return min_key
