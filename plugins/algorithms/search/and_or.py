"""Depth-first AND/OR branch and bound with context caching (Marinescu and Dechter 2009).

The pseudo-tree comes from an elimination order: a variable's parent is the first eliminated
variable of its separator. Once a variable and its ancestors have labels, its children's subtrees
are independent. Each depends only on its context, the labels of its separator, under which its
value is cached. The mini-bucket messages that leave a subtree sum to a lower bound on that value.
"""

import math
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Reals, group_by_key

from ..elimination import Ordering
from ..elimination.minibuckets import MiniBuckets
from ..elimination.tables import add_label_costs, find_argmin
from ..graph.factor_graph import FlatFactors
from ..graph.flat_unary import compute_label_starts
from ..records import define_record

#: A step budget is rounded up to a multiple of this, since a shorter search gains little.
_STEP_GRANULARITY = 2**13
#: A step budget that no search can exhaust.
_UNLIMITED_STEPS = 2**62
#: With the label -1, `value` is only a lower bound.
_CACHE_ENTRY = np.dtype(
    [("context", np.int64), ("value", np.float64), ("node", np.int32), ("label", np.int32)]
)
#: A node's stack frame. Only values below `limit` matter. `total` is a lower bound under the
#: current label, with exact values for the children before `child`. `value` is the minimum total,
#: and `label` the best label, or -1.
_FRAME = define_record("label child context", "limit total value")


class _Lists(NamedTuple):
    """List k is `items[start[k]:start[k + 1]]`."""

    start: Array
    items: Array


class _PseudoTree(NamedTuple):
    """The last node is a dummy root with one label, the parent of the components' roots."""

    n_labels: Array
    parent: Array
    children: _Lists
    separators: _Lists
    factors: FlatFactors
    #: The model's factors in each node's bucket.
    bucket_factors: _Lists
    #: The messages that leave each node's subtree.
    outgoing_messages: _Lists


class _State(NamedTuple):
    labels: Indices
    #: A lower bound on each node's subtree under each of its labels; `inf` once that is searched.
    label_bounds: Reals
    #: A lower bound on each node's subtree under each label of its parent.
    child_bounds: Reals
    #: Where each node's entries start in `label_bounds` and in `child_bounds`.
    label_starts: Array
    child_starts: Array
    frames: Array
    #: A direct-mapped hash table of `_CACHE_ENTRY`.
    cache: Array


def _group_items(keys: Array, items: Array, key_count: int) -> _Lists:
    start, indices = group_by_key(keys, key_count)
    return _Lists(start, items[indices].astype(np.int64, copy=False))


def _build_pseudo_tree(buckets: MiniBuckets, ordering: Ordering, run: of.Run) -> _PseudoTree:
    root, factor_count = len(buckets.order), buckets.first_message[0]
    order = buckets.order.astype(np.int64)
    separator_owners = np.repeat(order, np.diff(ordering.start))
    parent_rank = np.full(root, root)
    np.minimum.at(parent_rank, separator_owners, buckets.rank[ordering.separator])
    parent = np.append(order, root)[parent_rank]

    # A message leaves the subtree of every node on the path from its sender to its receiver.
    nodes = [np.repeat(order, np.diff(buckets.first_message))]
    messages = [np.arange(factor_count, buckets.first_message[-1])]
    while len(nodes[-1]):
        run.require_time()
        is_in_transit = parent[nodes[-1]] != buckets.bucket[messages[-1]]
        nodes.append(parent[nodes[-1][is_in_transit]])
        messages.append(messages[-1][is_in_transit])
    return _PseudoTree(
        np.append(buckets.n_labels, 1),
        parent,
        _group_items(parent, np.arange(root), root + 1),
        _group_items(separator_owners, ordering.separator, root + 1),
        buckets.factors,
        _group_items(buckets.bucket[:factor_count], np.arange(factor_count), root + 1),
        _group_items(np.concatenate(nodes), np.concatenate(messages), root + 1),
    )


class AndOrSearch:
    """The search for a labelling that costs less than a limit. No cost may be negative.

    Attributes
    ----------
    bound : float
        A lower bound on the minimum cost.
    labels : ndarray
        The greedy labelling under the mini-bucket bounds, or the optimum once it has been found.
    """

    def __init__(
        self, buckets: MiniBuckets, ordering: Ordering, cache_size: int, run: of.Run
    ) -> None:
        node_count = len(buckets.order) + 1
        self._tree = tree = _build_pseudo_tree(buckets, ordering, run)
        label_starts = compute_label_starts(tree.n_labels)
        child_starts = compute_label_starts(tree.n_labels[tree.parent])
        self._state = _State(
            np.zeros(node_count, np.uint32),
            np.empty(label_starts[-1]),
            np.empty(child_starts[-1]),
            label_starts,
            child_starts,
            np.zeros(node_count, _FRAME),
            np.zeros(1 << cache_size.bit_length(), _CACHE_ENTRY),
        )
        self._top_down = np.append(node_count - 1, buckets.order[::-1].astype(np.int64))
        self.bound = _assign_greedily(self._tree, self._state, self._top_down, run.create_token())
        self.labels = self._state.labels[:-1].copy()

    def solve(self, limit: float, max_steps: float, run: of.Run) -> bool:
        """Search below `limit`; return False if `max_steps` is reached or `run` expires first."""
        tree, state, token = self._tree, self._state, run.create_token()
        steps = math.ceil(min(max_steps, _UNLIMITED_STEPS) / _STEP_GRANULARITY) * _STEP_GRANULARITY
        try:
            run.require_time()
            if not _solve_nodes(tree, state, self._top_down[:1], limit, steps, token):
                return False
            self.bound = float(state.frames["value"][-1])
            if state.frames["label"][-1] >= 0:
                _solve_nodes(tree, state, self._top_down[1:], 2 * limit, _UNLIMITED_STEPS, token)
                self.labels = state.labels[:-1].copy()
        except of.OutOfTimeError:
            return False
        return True


@of.kernel
def _assign_greedily(
    tree: _PseudoTree, state: _State, top_down: Array, token: of.CancellationToken
) -> float:
    """Give each node the label with the lowest bound, and return the bound of the root."""
    for v in top_down:
        _expand_node(tree, state, v, token)
        state.labels[v] = find_argmin(
            state.label_bounds[state.label_starts[v] : state.label_starts[v + 1]]
        )
    return float(state.label_bounds[-1])


@of.kernel
def _solve_nodes(
    tree: _PseudoTree,
    state: _State,
    goals: Array,
    limit: float,
    max_steps: int,
    token: of.CancellationToken,
) -> bool:
    """Solve each node of `goals` below `limit`; False if that takes more than `max_steps` steps.

    The root gives the optimum's value. The other nodes then give their best labels in turn, given
    their ancestors' labels, mostly from the cache.
    """
    goal_index, v = 0, goals[0]
    state.frames[v].limit = limit
    for _ in range(max_steps):
        of.check_cancelled(token, 32)
        is_cached = _open_frame(tree, state, v)
        if not is_cached:
            _expand_node(tree, state, v, token)
        while True:
            of.check_cancelled(token, tree.n_labels[v])
            child = -1 if is_cached else _select_child(tree, state, v)
            if child >= 0:
                v = child
                break
            _cache_value(state, v)
            if v == goals[goal_index]:
                state.labels[v], goal_index = max(state.frames[v].label, 0), goal_index + 1
                if state.frames[v].label < 0 or goal_index == len(goals):
                    return True
                v = goals[goal_index]
                state.frames[v].limit = limit
                break
            _propagate_value(state, v, tree.parent[v])
            v, is_cached = tree.parent[v], False
    return False


@of.kernel
def _hash_context(state: _State, v: int) -> int:
    mixed = (state.frames[v].context + v * 0x2545F4914F6CDD1D) * 0x1E3779B97F4A7C15
    return int(mixed >> 36 & (len(state.cache) - 1))


@of.kernel
def _open_frame(tree: _PseudoTree, state: _State, v: int) -> bool:
    """Initialise the frame of `v`, and return whether the cache has its result."""
    frame, context = state.frames[v], 0
    for u in tree.separators.items[tree.separators.start[v] : tree.separators.start[v + 1]]:
        context = context * tree.n_labels[u] + state.labels[u]
    # Context 0 marks an empty cache entry.
    frame.context, frame.total, frame.value, frame.label = context + 1, np.inf, np.inf, -1
    entry = state.cache[_hash_context(state, v)]
    is_match = entry.node == v and entry.context == frame.context
    if is_match and (entry.label >= 0 or entry.value >= frame.limit):
        frame.value, frame.label = entry.value, entry.label
        return True
    return False


@of.kernel
def _cache_value(state: _State, v: int) -> None:
    frame, entry = state.frames[v], state.cache[_hash_context(state, v)]
    entry.node, entry.context, entry.value, entry.label = v, frame.context, frame.value, frame.label


@of.kernel
def _expand_node(tree: _PseudoTree, state: _State, v: int, token: of.CancellationToken) -> None:
    """Compute the bounds of `v` and of its children under each label of `v`."""
    state.labels[v] = 0
    bounds = state.label_bounds[state.label_starts[v] : state.label_starts[v + 1]]
    _sum_factors(tree.factors, tree.bucket_factors, v, state.labels, v, bounds, token)
    for child in tree.children.items[tree.children.start[v] : tree.children.start[v + 1]]:
        child_bounds = state.child_bounds[state.child_starts[child] : state.child_starts[child + 1]]
        _sum_factors(
            tree.factors, tree.outgoing_messages, child, state.labels, v, child_bounds, token
        )
        for label in range(len(bounds)):
            bounds[label] += child_bounds[label]


@of.kernel
def _sum_factors(
    factors: FlatFactors,
    lists: _Lists,
    k: int,
    labels: Indices,
    v: int,
    out: Reals,
    token: of.CancellationToken,
) -> None:
    """Write the total cost of the factors in list `k` under each label of `v`."""
    out[:] = 0
    for f in lists.items[lists.start[k] : lists.start[k + 1]]:
        of.check_cancelled(token, len(out) + 8)
        add_label_costs(factors, f, labels, v, out)


@of.kernel
def _select_child(tree: _PseudoTree, state: _State, v: int) -> int:
    """Return the next child to solve, under this label or the next best; -1 once `v` is solved."""
    frame = state.frames[v]
    bounds = state.label_bounds[state.label_starts[v] : state.label_starts[v + 1]]
    while not (frame.total < frame.limit and frame.child < tree.children.start[v + 1]):
        if frame.total < frame.limit:
            frame.limit, frame.label = frame.total, state.labels[v]
        frame.value = min(frame.value, frame.total)
        label = find_argmin(bounds)
        frame.total, frame.child = bounds[label], tree.children.start[v]
        if frame.total >= frame.limit:
            frame.value = min(frame.value, frame.total)
            return -1
        state.labels[v], bounds[label] = label, np.inf
    child: int = tree.children.items[frame.child]
    child_bound = state.child_bounds[state.child_starts[child] + state.labels[v]]
    state.frames[child].limit = frame.limit - frame.total + child_bound
    return child


@of.kernel
def _propagate_value(state: _State, child: int, v: int) -> None:
    """Replace the bound of `child` by its value in the total of its parent `v`."""
    frame = state.frames[v]
    child_bound = state.child_bounds[state.child_starts[child] + state.labels[v]]
    frame.total += state.frames[child].value - child_bound
    frame.child += 1
    if state.frames[child].label < 0:  # it reached its limit, even if the rounded sum does not
        frame.total = max(frame.total, frame.limit)
