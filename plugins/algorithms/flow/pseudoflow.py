"""The pseudoflow algorithm, highest label first (Hochbaum, 2008; Chandran and Hochbaum, 2009).

The nodes form trees in which only the root has an excess or a deficit. A tree with an excess is
attached to a node of lower label, and its excess is pushed to that node's root. An arc that cannot
take it all splits the tree. Nodes that unsaturated arcs join thus move as one, which suits closure
graphs: their arcs are infinite, and push-relabel moves an excess back and forth along them.

Labels never fall from a root to its leaves, and no residual arc descends by more than one label.
"""

from typing import Any, NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import RANDOM_ACCESS_WORK, Indices, u32

from .push_relabel import compute_distances
from .stencil import AnyNetwork, get_arc, get_slots

#: No node.
_NONE = u32(2**32 - 1)
#: The columns of `_Forest.links`. Roots are linked in their bucket through `_NEXT`.
_PARENT, _PARENT_ARC, _CHILD, _NEXT, _PREVIOUS, _NEXT_CHILD, _SLOT = range(7)
#: A row of 32 bytes lies within a cache line.
_LINK_COUNT = 8
#: The columns of `_Forest.levels`.
_COUNT, _FIRST_ROOT, _LAST_ROOT = range(3)


class _Forest(NamedTuple):
    #: A lower bound on each node's distance to a deficit; n if it has no path to one.
    label: Indices
    #: Per node: its tree, and the child and the slot at which its scan resumes.
    links: Indices
    #: Per label: the number of nodes, and a queue of the roots with an excess.
    levels: Indices


def run_pseudoflow(network: AnyNetwork, token: of.CancellationToken) -> None:
    """Push flow in place until no excess can reach a deficit."""
    node_count = len(network.excess)
    forest = _Forest(
        label=np.empty(node_count, np.uint32),
        links=np.empty((node_count, _LINK_COUNT), np.uint32),
        levels=np.empty((node_count + 1, 3), np.uint32),
    )
    _process_roots(network, forest, np.empty(node_count, np.uint32), token)


@of.kernel
def _initialise_forest(
    network: AnyNetwork, forest: _Forest, queue: Indices, token: of.CancellationToken
) -> Any:
    """Make each node a root, labelled by its exact distance. Return the highest queued label."""
    label, links, levels = forest
    for i in range(len(label)):
        links[i, _PARENT], links[i, _CHILD], links[i, _SLOT] = _NONE, _NONE, 0
        levels[i, _COUNT], levels[i, _FIRST_ROOT] = 0, _NONE
    level = np.int64(0)
    for i in queue[: compute_distances(network, label, queue, token)]:
        levels[label[i], _COUNT] += 1
        if network.excess[i] > 0:
            level = _enqueue_root(forest, i)
    return level


@of.kernel
def _process_roots(
    network: AnyNetwork, forest: _Forest, queue: Indices, token: of.CancellationToken
) -> None:
    """Merge the root of highest label into another tree, or else raise it, until none is left."""
    label, links, levels = forest
    node_count, level = len(label), _initialise_forest(network, forest, queue, token)
    while level >= 0:
        root = levels[level, _FIRST_ROOT]
        if root == _NONE:
            level -= 1
            continue
        levels[level, _FIRST_ROOT] = links[root, _NEXT]
        # No path to a deficit crosses a label that no node has.
        is_cut_off = level > 0 and levels[level - 1, _COUNT] == 0
        new_label = node_count if is_cut_off else level + 1
        # Depth-first through the nodes with the root's label, which are raised on the way back.
        i, arc, head = root, _NONE, _NONE
        while head == _NONE and i != _NONE:
            links[i, _NEXT_CHILD] = links[i, _CHILD]
            if not is_cut_off:
                head, arc = _find_merger_arc(network, forest, i, token)
            while head == _NONE and i != _NONE:
                child = links[i, _NEXT_CHILD]
                while child != _NONE and label[child] != level and not is_cut_off:
                    child = links[child, _NEXT]
                if child != _NONE:
                    links[i, _NEXT_CHILD], i = links[child, _NEXT], child
                    break
                levels[label[i], _COUNT] -= 1
                levels[new_label, _COUNT] += 1
                label[i], links[i, _SLOT], i = new_label, 0, links[i, _PARENT]
        if head != _NONE:
            _attach_tree(links, i, head, arc)
            level = max(level, _push_excess(network, forest, root, token))
        elif new_label < node_count:
            level = _enqueue_root(forest, root)


@of.kernel
def _find_merger_arc(
    network: AnyNetwork, forest: _Forest, i: int, token: of.CancellationToken
) -> tuple[Any, Any]:
    """Return the head and the index of a residual arc from i to a lower label, or `_NONE`."""
    slots, label = get_slots(network, i), forest.label[i]
    start = u32(slots.start + forest.links[i, _SLOT])
    for k in range(start, u32(slots.stop)):
        j, arc = get_arc(network, i, k)
        if (forest.label[j] < label) & (network.residual[arc] > 0):
            forest.links[i, _SLOT] = k - slots.start
            return j, arc
    of.check_cancelled(token, RANDOM_ACCESS_WORK * (len(slots) + 1))
    return _NONE, _NONE


@of.kernel
def _attach_tree(links: Indices, i: Any, parent: Any, arc: Any) -> None:
    """Make i a child of `parent` through `arc`, and reverse the path from i to its old root."""
    while i != _NONE:
        old_parent, old_arc = links[i, _PARENT], links[i, _PARENT_ARC]
        if old_parent != _NONE:
            _detach_node(links, i)
        sibling = links[parent, _CHILD]
        links[i, _PARENT], links[i, _PARENT_ARC], links[parent, _CHILD] = parent, arc, i
        links[i, _NEXT], links[i, _PREVIOUS] = sibling, _NONE
        if sibling != _NONE:
            links[sibling, _PREVIOUS] = i
        i, parent, arc = old_parent, i, u32(old_arc ^ 1)


@of.kernel
def _push_excess(network: AnyNetwork, forest: _Forest, i: Any, token: of.CancellationToken) -> Any:
    """Push the excess of i towards its root, and return the highest label of a new root."""
    links, residual, level = forest.links, network.residual, np.int64(0)
    flow, network.excess[i], length = network.excess[i], 0, 1
    while flow > 0 and links[i, _PARENT] != _NONE:
        parent, arc = links[i, _PARENT], links[i, _PARENT_ARC]
        if residual[arc] < flow:
            network.excess[i], flow = flow - residual[arc], residual[arc]
            _detach_node(links, i)
            level = max(level, _enqueue_root(forest, i))
        residual[arc] -= flow
        residual[u32(arc ^ 1)] += flow
        i, length = parent, length + 1
    previous_excess = network.excess[i]
    network.excess[i] += flow
    if previous_excess <= 0 < network.excess[i]:
        level = max(level, _enqueue_root(forest, i))
    of.check_cancelled(token, RANDOM_ACCESS_WORK * length)
    return level


@of.kernel
def _detach_node(links: Indices, i: Any) -> None:
    previous, following = links[i, _PREVIOUS], links[i, _NEXT]
    if previous == _NONE:
        links[links[i, _PARENT], _CHILD] = following
    else:
        links[previous, _NEXT] = following
    if following != _NONE:
        links[following, _PREVIOUS] = previous
    links[i, _PARENT] = _NONE


@of.kernel
def _enqueue_root(forest: _Forest, i: Any) -> Any:
    """Append i to the queue of its label, and return that label."""
    label, levels = forest.label[i], forest.levels
    if levels[label, _FIRST_ROOT] == _NONE:
        levels[label, _FIRST_ROOT] = i
    else:
        forest.links[levels[label, _LAST_ROOT], _NEXT] = i
    levels[label, _LAST_ROOT], forest.links[i, _NEXT] = i, _NONE
    return np.int64(label)
