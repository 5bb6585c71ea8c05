"""Hybrid best-first search (Allouche et al. 2015), with restarts.

A *dive* takes the open node of least bound, and searches it depth first for a limited number of
backtracks. The branches that it leaves become open nodes. The variable to branch on is the one of
the last conflict (Lecoutre et al. 2009), or else has the most conflicts for its domain size
(Boussemart et al. 2004).
"""

from typing import Any, NamedTuple

import oriframe as of
from oriframe.plugin_api import Array, u32

from ..key_heap import pop_key, push_key
from ..records import define_record
from .elimination import decode_labels
from .network import (
    FORBIDDEN,
    Network,
    add_cost,
    get_gap,
    normalize_costs,
    queue_elimination,
    undo_changes,
)
from .propagation import queue_pruning, run_task

#: Why `advance_search` has returned.
PAUSED, AT_ROOT, COMPLETE, OVERFLOWED = range(4)
#: The low bits of a key in the heap of open nodes identify the node.
NODE_BITS = 21
#: A domain with more live labels is split in two. Otherwise one label is tried against the others.
_MAX_UNSPLIT_SIZE = 10

#: A decision keeps the labels from `low` to `high` of `variable`, or the others if `is_refuted`.
#: As a node of the tree, it has a `parent` (-1 for the root) and a lower `bound`.
DECISION = define_record("variable low high is_refuted parent bound")
#: `bound` is the global lower bound, and keys in the heap hold bounds without their last
#: `key_shift` bits. `slack` is subtracted from a new labelling's cost for the cutoff. `node` is the
#: open node of the dive, and `depth` its decision count. `replay_work` went into returning to open
#: nodes since the work `search_start`. The first dive that ends after `restart_at` restarts.
PROGRESS = define_record(
    "bound key_shift slack is_at_root max_root_table_size node node_count depth backtrack_count "
    "max_backtracks dive_start replay_work search_start restart_at conflict_variable "
    "decision_count solution_count"
)


class Tree(NamedTuple):
    """The state of the search."""

    progress: Any
    #: The decisions of the dive.
    path: Array
    #: The network's state before each decision. The last element is that of the root.
    states: Array
    #: The network's current state, as an array of one element.
    current_state: Array
    nodes: Array
    #: A heap of the open nodes.
    open_nodes: Array
    best_labels: Array


@of.kernel
def advance_search(net: Network, tree: Tree, max_work: int, token: of.CancellationToken) -> int:
    """Search until `net.control.work` reaches `max_work`. After an exception, it cannot resume."""
    progress, control = tree.progress, net.control
    old_work = control.work
    while control.work < max_work:
        of.check_cancelled(token, control.work - old_work)
        old_work = control.work
        if progress.is_at_root:
            net.state.trail_count, progress.bound = 0, max(progress.bound, net.state.bound)
        if control.has_overflowed or net.state.trail_count >= len(net.trail):
            return OVERFLOWED
        queue_pruning(net)
        if net.tasks[0]:
            run_task(net, token)
            continue
        control.task_count = 0
        if progress.dive_start >= 0:
            progress.replay_work += control.work - progress.dive_start
            progress.dive_start = -1
        if get_gap(net) > 0 and progress.is_at_root:
            if control.max_table_size >= progress.max_root_table_size:
                return AT_ROOT
            control.max_table_size *= 2
            for index in range(net.state.free_count):
                queue_elimination(net, net.free_variables[index])
            continue
        if get_gap(net) > 0 and _branch(net, tree):
            node, decisions = progress.depth - 1, tree.path
        elif progress.is_at_root:
            progress.bound = control.cutoff
            return COMPLETE
        elif _backtrack(net, tree):
            node, decisions = progress.depth - 1, tree.path
        elif _select_open_node(net, tree):
            node, decisions = progress.node, tree.nodes
        else:
            progress.bound = control.cutoff
            return COMPLETE
        while node >= 0:
            _apply_decision(net, decisions, node)
            node = decisions[u32(node)].parent
    return PAUSED


@of.kernel
def _select_variable(net: Network, tree: Tree) -> int:
    """Return the variable to branch on, or -1 if none is free."""
    state, best, max_score = net.state, tree.progress.conflict_variable, -1.0
    if best >= 0 and net.domains[u32(best)].size > 1:
        return int(best)
    best = tree.progress.conflict_variable = -1
    net.control.work += 3 * state.free_count
    for index in range(state.free_count - 1, -1, -1):
        v = net.free_variables[u32(index)]
        domain, variable = net.domains[u32(v)], net.variables[u32(v)]
        if domain.size < 2:
            state.free_count -= 1
            net.free_variables[u32(index)] = net.free_variables[u32(state.free_count)]
            net.free_variables[u32(state.free_count)] = v
            continue
        score = (1 + variable.weight) * variable.degree / domain.size
        if score > max_score or (
            score == max_score and domain.max_cost > net.domains[u32(best)].max_cost
        ):
            best, max_score = v, score
    return int(best)


@of.kernel
def _branch(net: Network, tree: Tree) -> bool:
    """Append a decision to the path, or else store the complete labelling and return False."""
    progress, v = tree.progress, _select_variable(net, tree)
    if v < 0:
        decode_labels(net)
        for v in range(len(net.domains)):
            tree.best_labels[v] = net.variables[v].label
        net.control.cutoff, net.control.culprit = net.state.bound - progress.slack, -1
        progress.solution_count += 1
        return False
    first, size = net.variables[u32(v)].first, net.domains[u32(v)].size
    label = tree.best_labels[u32(v)]
    if label < 0 or net.cells[u32(first + label)] == FORBIDDEN:
        label = net.domains[u32(v)].support
    low = high = label
    if size > _MAX_UNSPLIT_SIZE:
        for index in range(first, first + size):
            low, high = min(low, net.labels[u32(index)]), max(high, net.labels[u32(index)])
        middle = (low + high) // 2
        low, high = (low, middle) if label <= middle else (middle + 1, high)
    decision = tree.path[u32(progress.depth)]
    decision.variable, decision.low, decision.high = v, low, high
    decision.is_refuted, decision.parent, decision.bound = 0, -1, net.state.bound
    tree.states[u32(progress.depth)] = tree.current_state[0]
    progress.depth += 1
    progress.decision_count += 1
    return True


@of.kernel
def _apply_decision(net: Network, decisions: Array, index: int) -> None:
    """Remove the labels that a decision excludes."""
    decision = decisions[u32(index)]
    v, first = decision.variable, net.variables[u32(decision.variable)].first
    net.control.clock += 1
    for member in range(first, first + net.domains[u32(v)].size):
        label = net.labels[u32(member)]
        if (decision.low <= label <= decision.high) == decision.is_refuted:
            add_cost(net, v, label, FORBIDDEN)
    normalize_costs(net, v)


@of.kernel
def _restore_state(net: Network, tree: Tree, index: int) -> None:
    undo_changes(net, tree.states[u32(index)].trail_count)
    tree.current_state[0] = tree.states[u32(index)]
    net.control.culprit = -1


@of.kernel
def _backtrack(net: Network, tree: Tree) -> bool:
    """After a conflict, refute the last decision that allows it. Return False to end the dive."""
    progress, path = tree.progress, tree.path
    if net.control.culprit >= 0:
        factor = net.factors[u32(net.control.culprit)]
        for s in range(factor.first, factor.first + factor.order):
            net.variables[u32(net.slots[u32(s)].variable)].weight += 1
        if progress.depth and not path[u32(progress.depth - 1)].is_refuted:
            progress.conflict_variable = path[u32(progress.depth - 1)].variable
    while progress.depth:
        decision = path[u32(progress.depth - 1)]
        if not decision.is_refuted and decision.bound < net.control.cutoff:
            break
        progress.depth -= 1
    progress.backtrack_count += 1
    has_capacity = progress.node_count + 2 * progress.depth <= len(tree.nodes)
    if not progress.depth or (progress.backtrack_count > progress.max_backtracks and has_capacity):
        return False
    _restore_state(net, tree, progress.depth - 1)
    path[u32(progress.depth - 1)].is_refuted = 1
    return True


@of.kernel
def _select_open_node(net: Network, tree: Tree) -> bool:
    """End the dive, and start another or restart. Return False if no node is open."""
    progress, control, nodes = tree.progress, net.control, tree.nodes
    parent = progress.node
    node_bound = nodes[u32(parent)].bound if parent >= 0 else progress.bound
    for decision in tree.path[: progress.depth]:
        for is_refuted in range(1, decision.is_refuted - 1, -1):
            index = progress.node_count
            node = nodes[u32(index)]
            node.variable, node.low, node.high = decision.variable, decision.low, decision.high
            node.is_refuted, node.parent = is_refuted, parent
            node.bound = max(decision.bound, node_bound)
            progress.node_count += 1
            if is_refuted > decision.is_refuted:  # of equal bounds, the latest node is first
                key = node.bound >> progress.key_shift
                push_key(tree.open_nodes, (key + 1 << NODE_BITS) - 1 - index)
        parent = progress.node_count - 1
    _restore_state(net, tree, len(tree.states) - 1)
    progress.depth = progress.backtrack_count = 0
    progress.node = -1
    while progress.node < 0:
        if not tree.open_nodes[0]:
            return False
        key = pop_key(tree.open_nodes)
        index = ~key & 2**NODE_BITS - 1
        if nodes[u32(index)].bound < control.cutoff:
            progress.node = index
            progress.bound = max(progress.bound, key >> NODE_BITS << progress.key_shift)
    work = control.work - progress.search_start
    if control.work >= progress.restart_at:
        progress.is_at_root, progress.node = 1, -1
        return True
    if 10 * progress.replay_work > work:
        progress.max_backtracks = min(2 * progress.max_backtracks, 2**14)
    elif 20 * progress.replay_work < work:
        progress.max_backtracks = max(progress.max_backtracks // 2, 1)
    progress.dive_start = control.work
    return True
