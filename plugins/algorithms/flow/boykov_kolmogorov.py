"""Augmenting paths between two search trees (Boykov and Kolmogorov, 2004).

The source tree grows from the nodes with an excess, and the sink tree from those with a deficit.
An arc between the trees completes an augmenting path. A node whose tree arc is saturated becomes
an orphan, and is adopted by another parent or freed. The cut is known once the source tree cannot
grow, so the sink tree need not be completed. After a change of capacities, the trees are repaired
around the changed nodes (Kohli and Torr, 2007).

Kernels that return a node, an arc or a depth are annotated with `Any`: the value is a uint32.
"""

from typing import Any, NamedTuple, Self

import numpy as np

import oriframe as of
from oriframe.plugin_api import RANDOM_ACCESS_WORK, Array, Indices, Network, u32

from .stencil import AnyNetwork, count_arcs, get_arc, get_slots, get_tail

#: The values of `Trees.side`. With these, `parent[i] ^ side[i]` is the arc that carries flow:
#: towards the parent in the sink tree, and away from it in the source tree.
SINK, SOURCE, FREE = range(3)
#: The results of `augment_paths`.
FINISHED, STEP_LIMIT_REACHED, SCAN_LIMIT_REACHED = range(3)
#: A limit of `augment_paths` that is never reached.
UNLIMITED = 2**62

#: The parent arc of a root.
ROOT = u32(2**32 - 1)
#: The parent arc of an orphan.
ORPHAN = u32(2**32 - 2)
#: The result of a search for an arc or a depth that found none.
_NOT_FOUND = u32(2**32 - 1)
#: The index of the queue of orphans. The queues of active nodes are indexed by side.
_ORPHAN_QUEUE = 2
#: The indices into `Workspace.clock`.
_NOW, _CUT_START = range(2)


class Trees(NamedTuple):
    """The search trees of one network."""

    #: The tree of each node: SINK, SOURCE or FREE.
    side: Array
    #: The arc from each node to its parent, or `ROOT` or `ORPHAN`.
    parent: Indices
    #: The head of that arc, for a stencil, on which it would take a division to find.
    parent_node: Indices | None = None

    @classmethod
    def allocate(cls, node_count: int) -> Self:
        """Allocate trees, which `initialise_trees` must then fill."""
        return cls(np.empty(node_count, np.uint8), np.empty(node_count, np.uint32))


class Workspace(NamedTuple):
    """Scratch arrays, which networks of equal node count can share while the queues are empty."""

    #: Each node's depth in its tree, as of its timestamp.
    depth: Indices
    timestamp: Indices
    #: The current time, which each augmentation advances, and the time when this cut started.
    clock: Indices
    #: Three ring buffers: the active nodes of either tree, and the orphans.
    queues: Indices
    front: Indices
    back: Indices
    #: Bit `side` is set while the node is in that side's queue.
    active_bits: Array

    def clear_sink_queue(self) -> None:
        """Keep the sink tree from growing. Once no path is left, the source tree gives the cut."""
        self.active_bits[:] &= 1 << SOURCE
        self.front[SINK] = self.back[SINK]

    def with_own_queues(self, node_count: int) -> Self:
        """Return a workspace for another thread, which searches `node_count` nodes of its own."""
        front, back = np.zeros((2, 3), np.uint32)
        queues = np.empty((3, node_count + 1), np.uint32)
        return self._replace(clock=self.clock.copy(), queues=queues, front=front, back=back)

    @classmethod
    def allocate(cls, node_count: int, zeros: Indices | None = None) -> Self:
        """Allocate a workspace with empty queues, whose timestamps are `zeros` if given."""
        return cls(
            depth=np.empty(node_count, np.uint32),
            timestamp=np.zeros(node_count, np.uint32) if zeros is None else zeros,
            clock=np.zeros(2, np.uint32),
            queues=np.empty((3, node_count + 1), np.uint32),
            front=np.zeros(3, np.uint32),
            back=np.zeros(3, np.uint32),
            active_bits=np.zeros(node_count, np.uint8),
        )


def prepare_workspace(previous: Workspace | None, node_count: int) -> Workspace:
    """Return a workspace with no valid depths: `previous`, if its size and its clock allow."""
    if previous is None or len(previous.depth) != node_count or previous.clock[_NOW] > 2**31:
        previous = Workspace.allocate(node_count)
    previous.clock[:] = previous.clock[_NOW] + 1
    return previous


@of.kernel
def start_from_sources(trees: Trees, workspace: Workspace, nodes: Indices) -> None:
    """Start a cut from `nodes`, the only ones whose excess has a residual arc to leave by.

    Every other node must be a root: of the source tree if it has an excess, else of the sink tree.
    The search then reads only the part of the network that the flow reaches.
    """
    now = workspace.clock[_NOW] + 1
    workspace.clock[_NOW] = workspace.clock[_CUT_START] = now
    for i in nodes:
        trees.side[i], workspace.depth[i], workspace.timestamp[i] = SOURCE, 0, now
        _activate_node(workspace, SOURCE, i)


@of.kernel
def activate_nodes(trees: Trees, workspace: Workspace, nodes: Indices) -> None:
    """Queue `nodes`, which are in valid trees, for growth."""
    for i in nodes:
        if trees.parent[i] == ROOT:
            workspace.depth[i], workspace.timestamp[i] = 0, workspace.clock[_NOW]
        _activate_node(workspace, trees.side[i], i)


@of.kernel
def initialise_trees(network: Network, trees: Trees, workspace: Workspace) -> None:
    """Make a root of each node with a terminal arc, and activate the roots that can grow."""
    tails, excess, now = network.tails, network.excess, workspace.clock[_NOW]
    for i in range(len(excess)):
        trees.side[i] = (excess[i] > 0) * SOURCE + (excess[i] == 0) * FREE
        trees.parent[i], workspace.depth[i], workspace.timestamp[i] = ROOT, 0, now
    for edge in range(len(tails) // 2):
        forward, reverse = u32(2 * edge), u32(2 * edge + 1)
        if trees.side[tails[forward]] != trees.side[tails[reverse]]:
            for arc in forward, reverse:
                side, other_side = trees.side[tails[arc]], trees.side[tails[u32(arc ^ 1)]]
                has_capacity = network.residual[arc if side == SOURCE else u32(arc ^ 1)] > 0
                if has_capacity & ((side == SOURCE) | (other_side == FREE)):
                    _activate_node(workspace, side, tails[arc])


@of.kernel
def repair_trees(
    network: Network, trees: Trees, workspace: Workspace, changed_nodes: Indices
) -> None:
    """Make the trees valid again. No node is orphaned twice, so the queue cannot overflow."""
    excess, now = network.excess, workspace.clock[_NOW]
    for i in changed_nodes:
        if excess[i] != 0:
            trees.parent[i], workspace.depth[i], workspace.timestamp[i] = ROOT, 0, now
    for i in changed_nodes:
        side = SOURCE if excess[i] > 0 else SINK
        if excess[i] != 0 and trees.side[i] != side:
            if trees.side[i] != FREE:
                _free_node(network, trees, workspace, i)
            trees.side[i] = side
    for i in changed_nodes:
        side, arc = trees.side[i], trees.parent[i]
        if side == FREE:
            continue
        _activate_node(workspace, side, i)
        if excess[i] == 0 and arc != ORPHAN and (arc == ROOT or not network.residual[arc ^ side]):
            _append_orphan(trees, workspace, i)


@of.kernel
def augment_paths(
    network: AnyNetwork,
    trees: Trees,
    workspace: Workspace,
    max_steps: int,
    scan_budget: int,
    token: of.CancellationToken,
) -> int:
    """Grow, augment and adopt until the flow is maximum or a limit is reached, and return which.

    The limits are `max_steps` growth steps, and `scan_budget` scanned arcs. After either,
    another call resumes the search.
    """
    side, i, found_path = SINK, u32(0), False
    for step in range(UNLIMITED):
        while not _is_empty(workspace, _ORPHAN_QUEUE):
            orphan = _dequeue_node(workspace, _ORPHAN_QUEUE)
            scan_budget -= _count_scan(network, orphan, token)
            _adopt_orphan(network, trees, workspace, orphan, token)
        if scan_budget < 0:
            if found_path:
                _activate_node(workspace, side, i)
            return SCAN_LIMIT_REACHED
        if not (found_path and trees.side[i] == side):
            if step > max_steps:
                return STEP_LIMIT_REACHED
            if _is_empty(workspace, SOURCE):
                break
            side = SOURCE if side == SINK or _is_empty(workspace, SINK) else SINK
            i = u32(_dequeue_node(workspace, side))
            workspace.active_bits[i] &= ~(1 << side)
        scan_budget -= _count_scan(network, i, token)
        arc = (
            _grow_tree(network, trees, workspace, side, i) if trees.side[i] == side else _NOT_FOUND
        )
        found_path = arc != _NOT_FOUND
        if found_path:
            _augment_path(network, trees, workspace, arc, token)
            workspace.clock[_NOW] += 1
    while not _is_empty(workspace, SINK):
        workspace.active_bits[_dequeue_node(workspace, SINK)] = 0
    return FINISHED


@of.kernel
def _count_scan(network: AnyNetwork, i: int, token: of.CancellationToken) -> int:
    """Count a scan of node i as work, and return its degree."""
    degree = count_arcs(network, i)
    of.check_cancelled(token, RANDOM_ACCESS_WORK * (degree + 1))
    return degree


@of.kernel
def _grow_tree(network: AnyNetwork, trees: Trees, workspace: Workspace, side: int, i: int) -> Any:
    """Add the free neighbours of i to its tree, until an arc from source to sink tree is found."""
    timestamp, depth = workspace.timestamp[i], workspace.depth[i] + 1
    for k in get_slots(network, i):
        j, arc = get_arc(network, i, k)
        reverse = u32(arc ^ 1)
        if network.residual[u32(reverse ^ side)] > 0:
            if trees.side[j] == FREE:
                trees.side[j] = side
                _activate_node(workspace, side, j)
            elif trees.side[j] != side:
                return u32(reverse ^ side)
            elif not (
                workspace.depth[j] > depth
                and workspace.clock[_CUT_START] <= workspace.timestamp[j] <= timestamp
            ):
                continue  # otherwise j is certainly deeper than i, so it is not an ancestor of i
            trees.parent[j], workspace.timestamp[j], workspace.depth[j] = reverse, timestamp, depth
            _set_parent_node(trees.parent_node, j, i)
    return _NOT_FOUND


@of.kernel
def _augment_path(
    network: AnyNetwork,
    trees: Trees,
    workspace: Workspace,
    bridge: int,
    token: of.CancellationToken,
) -> None:
    """Push the bottleneck capacity along the path from root to root through the arc `bridge`."""
    residual, excess = network.residual, network.excess
    flow, length = residual[bridge], 0
    for side in range(2):
        i = get_tail(network, u32(bridge ^ side ^ 1))
        while trees.parent[i] != ROOT:
            arc = trees.parent[i]
            flow = min(flow, residual[u32(arc ^ side)])
            i, length = _get_parent(network, trees.parent_node, i, arc), length + 1
        flow = min(flow, abs(excess[i]))
    of.check_cancelled(token, RANDOM_ACCESS_WORK * length)
    residual[bridge] -= flow
    residual[u32(bridge ^ 1)] += flow
    for side in range(2):
        i = get_tail(network, u32(bridge ^ side ^ 1))
        while trees.parent[i] != ROOT:
            arc = trees.parent[i]
            residual[u32(arc ^ side ^ 1)] += flow
            residual[u32(arc ^ side)] -= flow
            if residual[u32(arc ^ side)] == 0:
                _prepend_orphan(trees, workspace, i)
            i = _get_parent(network, trees.parent_node, i, arc)
        excess[i] -= flow if side == SOURCE else -flow
        if excess[i] == 0:
            _prepend_orphan(trees, workspace, i)


@of.kernel
def _adopt_orphan(
    network: AnyNetwork, trees: Trees, workspace: Workspace, i: int, token: of.CancellationToken
) -> None:
    """Give orphan i the shallowest parent that is connected to a root, or else free it."""
    side, best_arc, min_depth = trees.side[i], ORPHAN, _NOT_FOUND
    for k in get_slots(network, i):
        j, arc = get_arc(network, i, k)
        if (trees.side[j] == side) & (network.residual[u32(arc ^ side)] > 0):
            depth, length = _compute_depth(network, trees, workspace, j)
            of.check_cancelled(token, RANDOM_ACCESS_WORK * length)
            if depth < min_depth:
                best_arc, min_depth = arc, depth
                _set_parent_node(trees.parent_node, i, j)
    if best_arc == ORPHAN:
        _free_node(network, trees, workspace, i)
    else:
        trees.parent[i] = best_arc
        workspace.timestamp[i], workspace.depth[i] = workspace.clock[_NOW], min_depth + 1


@of.kernel
def _compute_depth(network: AnyNetwork, trees: Trees, workspace: Workspace, node: int) -> Any:
    """Return the depth of `node`, or `_NOT_FOUND` below an orphan, and the arcs followed.

    The depths on its path are cached.
    """
    timestamp, now = workspace.timestamp, workspace.clock[_NOW]
    i, length = node, u32(0)
    while timestamp[i] != now:
        arc = trees.parent[i]
        if arc == ORPHAN:
            return _NOT_FOUND, length
        if arc == ROOT:
            timestamp[i], workspace.depth[i] = now, 0
        else:
            i, length = _get_parent(network, trees.parent_node, i, arc), u32(length + 1)
    depth = ancestor_depth = u32(length + workspace.depth[i])
    i = node
    while timestamp[i] != now:
        timestamp[i], workspace.depth[i] = now, ancestor_depth
        i = _get_parent(network, trees.parent_node, i, trees.parent[i])
        ancestor_depth = u32(ancestor_depth - 1)
    return depth, length


@of.kernel
def _get_parent(network: AnyNetwork, parent_node: Indices | None, i: int, arc: int) -> Any:
    """Return the parent of node i, whose parent arc is `arc`."""
    if parent_node is None:
        return get_tail(network, u32(arc ^ 1))
    return parent_node[i]


@of.kernel
def _set_parent_node(parent_node: Indices | None, i: int, parent: int) -> None:
    if parent_node is not None:
        parent_node[i] = parent


@of.kernel
def _free_node(network: AnyNetwork, trees: Trees, workspace: Workspace, i: int) -> None:
    """Remove i from its tree, orphan its children, and activate the nodes that can reclaim it."""
    side = trees.side[i]
    trees.side[i] = FREE
    for k in get_slots(network, i):
        j, arc = get_arc(network, i, k)
        if trees.side[j] == side:
            if network.residual[u32(arc ^ side)] > 0:
                _activate_node(workspace, side, j)
            if trees.parent[j] == arc ^ 1:
                _append_orphan(trees, workspace, j)


@of.kernel
def _activate_node(workspace: Workspace, side: int, i: int) -> None:
    if not workspace.active_bits[i] & (1 << side):
        workspace.active_bits[i] |= 1 << side
        _enqueue_node(workspace, side, i)


@of.kernel
def _append_orphan(trees: Trees, workspace: Workspace, i: int) -> None:
    trees.parent[i] = ORPHAN
    _enqueue_node(workspace, _ORPHAN_QUEUE, i)


@of.kernel
def _prepend_orphan(trees: Trees, workspace: Workspace, i: int) -> None:
    """Put orphans nearer the root first: their adoption gives those below more candidates."""
    front = workspace.front[_ORPHAN_QUEUE]
    workspace.front[_ORPHAN_QUEUE] = (front if front else workspace.queues.shape[1]) - 1
    workspace.queues[_ORPHAN_QUEUE, workspace.front[_ORPHAN_QUEUE]] = i
    trees.parent[i] = ORPHAN


@of.kernel
def _enqueue_node(workspace: Workspace, queue: int, i: int) -> None:
    back = workspace.back[queue]
    workspace.queues[queue, back] = i
    workspace.back[queue] = back + 1 if back + 1 < workspace.queues.shape[1] else 0


@of.kernel
def _dequeue_node(workspace: Workspace, queue: int) -> Any:
    front = workspace.front[queue]
    workspace.front[queue] = front + 1 if front + 1 < workspace.queues.shape[1] else 0
    return workspace.queues[queue, front]


@of.kernel
def _is_empty(workspace: Workspace, queue: int) -> bool:
    return bool(workspace.front[queue] == workspace.back[queue])
