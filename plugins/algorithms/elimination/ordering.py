"""Greedy elimination orders: min-fill, min-size and cutsets.

Eliminating a variable makes a clique of its neighbours, its separator. Min-fill next eliminates the
variable that adds the fewest edges. Here a variable weighs the base-2 logarithm of its label count,
in bits, and an edge the product of its ends' weights. The scores are updated incrementally.
"""

import contextlib
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Mask, Reals

from ..graph.factor_graph import FlatFactors, get_orders
from ..priority_queue import ROOT, PriorityQueue, create_priority_queue, set_key
from ..records import define_record

#: The work units of one step on the graph, which probes a hash table or updates the queue.
_WORK_PER_STEP = 24
#: The approximate number of table entries that can be computed in the time of one step.
_ENTRIES_PER_STEP = 8
#: Absorbs the rounding error of the running sums of weights.
_BITS_TOLERANCE = 1e-6
_COUNTERS = define_record("arcs eliminated steps", "entries work")


class Ordering(NamedTuple):
    """An elimination order of some or all variables.

    Attributes
    ----------
    order : ndarray
        The eliminated variables, in order.
    start, separator : ndarray
        The separator of `order[i]` is `separator[start[i]:start[i + 1]]`.
    entry_count : float
        The total size of the tables over the separators.
    work : float
        The same with each eliminated variable's labels, which elimination time is proportional to.
    search_work : float
        The cost of finding the order, in the unit of `work`.
    """

    order: Indices
    start: Array
    separator: Indices
    entry_count: float
    work: float
    search_work: float


class OrderingRule(NamedTuple):
    """How `compute_greedy_ordering` selects the next variable, and when it stops.

    Attributes
    ----------
    bias : ndarray
        A float64 term of each variable's score. The variable of minimum score is next.
    max_degree : int
        A variable with more neighbours is not eliminated.
    max_bits : float
        A variable whose neighbours weigh more is not eliminated.
    max_entries : float
        The search stops before `Ordering.entry_count` exceeds this.
    fill_weight : float
        The coefficient in the score of the weight of the fill-in edges.
    size_weight : float
        The coefficient in the score of the weight of the neighbours.
    builds_cutset : bool
        Remove neighbours of a variable until it is within the limits. They are not eliminated,
        and form a cutset. It requires `fill_weight` to be 0.
    """

    bias: Reals
    max_degree: int
    max_bits: float = np.inf
    max_entries: float = np.inf
    fill_weight: float = 0.0
    size_weight: float = 0.0
    builds_cutset: bool = False


class _Graph(NamedTuple):
    """The graph during elimination. Adjacency lists are linked, and end at arc 0."""

    first_arc: Array
    next_arc: Array
    head: Indices
    #: The edges, as a hash set with linear probing.
    edge_keys: Array
    is_removed: Mask
    degree: Array
    #: The weight of each variable, of its neighbours, and of the edges missing among those.
    bits: Reals
    neighbour_bits: Reals
    fill: Reals
    queue: PriorityQueue
    #: One record of `_COUNTERS`.
    counters: Array


def create_min_fill_rule(
    variable_count: int, max_bits: float, max_entries: float = np.inf
) -> OrderingRule:
    """Return the rule of min-fill, with ties broken by the size of the separator."""
    bias = np.zeros(variable_count)
    return OrderingRule(
        bias, int(max_bits), max_bits, max_entries, fill_weight=1.0, size_weight=0.01
    )


def compute_greedy_ordering(
    n_labels: Array, factors: FlatFactors, rule: OrderingRule, run: of.Run
) -> Ordering:
    """Order as many variables as `rule` and the time limit allow.

    Parameters
    ----------
    n_labels : ndarray
        The label count of each variable.
    factors : FlatFactors
        The factors whose scopes define the graph.
    rule : OrderingRule
        The score and the limits.
    run : Run
        If it expires, the order found so far is returned.

    Returns
    -------
    Ordering
    """
    # An integer limit would compile a second specialisation.
    rule = rule._replace(max_bits=float(rule.max_bits), max_entries=float(rule.max_entries))
    variable_count, scope_sizes = len(n_labels), get_orders(factors)
    scope_sizes = scope_sizes[scope_sizes <= rule.max_degree + 1]
    capacity = int(scope_sizes @ (scope_sizes - 1)) + 4 * variable_count + 1024
    while True:
        graph = _create_empty_graph(n_labels, capacity)
        order, start = np.empty(variable_count, np.uint32), np.zeros(variable_count + 1, np.int64)
        separator = np.empty(capacity, np.uint32)
        arguments = graph, n_labels, factors, rule._replace(bias=rule.bias.copy())
        with contextlib.suppress(of.OutOfTimeError):
            run.require_time()
            if not _order_variables(*arguments, order, start, separator, run.create_token()):
                capacity *= 4
                continue
        _, count, steps, entries, work = graph.counters[0].item()
        lists = order[:count], start[: count + 1], separator[: start[count]]
        return Ordering(*lists, entries, work, steps * _ENTRIES_PER_STEP)


def _create_empty_graph(n_labels: Array, arc_capacity: int) -> _Graph:
    variable_count = len(n_labels)
    return _Graph(
        first_arc=np.zeros(variable_count, np.int64),
        next_arc=np.empty(arc_capacity, np.int64),
        head=np.empty(arc_capacity, np.uint32),
        edge_keys=np.zeros(1 << arc_capacity.bit_length(), np.int64),
        is_removed=np.zeros(variable_count, bool),
        degree=np.zeros(variable_count, np.int64),
        bits=np.log2(n_labels),
        neighbour_bits=np.zeros(variable_count),
        fill=np.zeros(variable_count),
        queue=create_priority_queue(variable_count),
        counters=np.zeros(1, _COUNTERS),
    )


@of.kernel
def _order_variables(
    graph: _Graph,
    n_labels: Array,
    factors: FlatFactors,
    rule: OrderingRule,
    order: Indices,
    start: Array,
    separator: Indices,
    token: of.CancellationToken,
) -> bool:
    """Build the graph and eliminate its variables. Return False if the arcs overflow."""
    counters = graph.counters[0]
    _add_factors(graph, rule, factors, token)
    while graph.queue.key[ROOT] < np.inf:
        v, i = np.int64(graph.queue.item[ROOT]), counters.eliminated
        neighbours = separator[start[i] : start[i] + graph.degree[v]]
        _list_neighbours(graph, v, neighbours)
        of.check_cancelled(token, _WORK_PER_STEP * (2 * len(neighbours) + 1))
        if _exceeds_limits(graph, rule, v):
            v = _select_cutset_variable(graph, rule, neighbours)
            neighbours = separator[start[i] : start[i] + graph.degree[v]]
            _list_neighbours(graph, v, neighbours)
            counters.steps += len(neighbours)
            of.check_cancelled(token, _WORK_PER_STEP * len(neighbours))
        else:
            table_size = 1.0
            for u in neighbours:
                table_size *= n_labels[u]
            if counters.entries + table_size > rule.max_entries:
                break
            if counters.arcs + len(neighbours) * len(neighbours) >= len(graph.head):
                return False
            order[i], start[i + 1], counters.eliminated = v, start[i] + len(neighbours), i + 1
            counters.entries += table_size
            counters.work += table_size * n_labels[v]
            _add_clique(graph, rule, neighbours, token)
        _remove_variable(graph, rule, v, neighbours)
        counters.steps += 1
    return True


@of.kernel
def _add_factors(
    graph: _Graph, rule: OrderingRule, factors: FlatFactors, token: of.CancellationToken
) -> None:
    """Make a clique of each scope, and queue the variables. The initial capacity suffices."""
    graph.counters[0].steps += len(factors.weight) + 2
    for f in range(len(factors.weight)):
        of.check_cancelled(token, _WORK_PER_STEP)
        scope = factors.variable[factors.start[f] : factors.start[f + 1]]
        if len(scope) <= rule.max_degree + 1:
            _add_clique(graph, rule, scope, token)
        else:
            for u in scope:
                rule.bias[u] = np.inf
    for v in range(len(graph.degree)):
        of.check_cancelled(token, _WORK_PER_STEP)
        _update_score(graph, rule, np.int64(v))


@of.kernel
def _update_score(graph: _Graph, rule: OrderingRule, v: np.int64) -> None:
    score = rule.fill_weight * graph.fill[v] + rule.size_weight * graph.neighbour_bits[v]
    is_excluded = _exceeds_limits(graph, rule, v) and not rule.builds_cutset
    set_key(graph.queue, v, np.inf if is_excluded else score + rule.bias[v])


@of.kernel
def _exceeds_limits(graph: _Graph, rule: OrderingRule, v: np.int64) -> bool:
    exceeds_bits = graph.neighbour_bits[v] > rule.max_bits + _BITS_TOLERANCE
    return bool(exceeds_bits or graph.degree[v] > rule.max_degree)


@of.kernel
def _select_cutset_variable(graph: _Graph, rule: OrderingRule, candidates: Indices) -> np.int64:
    """Return the candidate whose neighbours weigh most, counting its bias."""
    best = candidates[0]
    for v in candidates:
        if graph.neighbour_bits[v] + rule.bias[v] > graph.neighbour_bits[best] + rule.bias[best]:
            best = v
    return np.int64(best)


@of.kernel
def _skip_removed(graph: _Graph, arc: int) -> int:
    """Return the first arc from `arc` on whose head has not been removed, or 0."""
    while arc and graph.is_removed[graph.head[arc]]:
        arc = graph.next_arc[arc]
    return arc


@of.kernel
def _list_neighbours(graph: _Graph, v: np.int64, neighbours: Indices) -> None:
    arc = graph.first_arc[v]
    for k in range(len(neighbours)):
        arc = _skip_removed(graph, arc)
        neighbours[k], arc = graph.head[arc], graph.next_arc[arc]


@of.kernel
def _find_edge_slot(graph: _Graph, a: np.int64, b: np.int64) -> tuple[np.int64, np.int64]:
    """Return the slot of `edge_keys` that holds the edge or is free for it, and the edge's key."""
    key, mask = min(a, b) << 31 | max(a, b), len(graph.edge_keys) - 1
    slot = (key * 0x1E3779B97F4A7C15 >> 29) & mask
    while graph.edge_keys[slot] and graph.edge_keys[slot] != key:
        slot = (slot + 1) & mask
    return slot, key


@of.kernel
def _add_clique(
    graph: _Graph, rule: OrderingRule, clique: Indices, token: of.CancellationToken
) -> None:
    for i in range(len(clique)):
        for j in range(i):
            steps = _add_edge(graph, rule, np.int64(clique[i]), np.int64(clique[j]))
            graph.counters[0].steps += steps
            of.check_cancelled(token, _WORK_PER_STEP * steps)


@of.kernel
def _add_edge(graph: _Graph, rule: OrderingRule, a: np.int64, b: np.int64) -> int:
    """Add the edge unless it exists, update the fill-in weights, and return the step count."""
    slot, key = _find_edge_slot(graph, a, b)
    if graph.edge_keys[slot]:
        return 1
    if graph.degree[a] > graph.degree[b]:
        a, b = b, a
    counters, bits, common_bits, steps = graph.counters[0], graph.bits, 0.0, 1
    arc = graph.first_arc[a] = _skip_removed(graph, graph.first_arc[a])
    while arc and rule.fill_weight:
        u, steps = np.int64(graph.head[arc]), steps + 1
        if graph.edge_keys[_find_edge_slot(graph, u, b)[0]]:
            common_bits += bits[u]
            graph.fill[u] -= bits[a] * bits[b]
            if counters.eliminated:  # the variables are queued only once the graph is built
                _update_score(graph, rule, u)
        graph.next_arc[arc] = _skip_removed(graph, graph.next_arc[arc])
        arc = graph.next_arc[arc]
    graph.edge_keys[slot] = key
    for tail, head in (a, b), (b, a):
        graph.fill[tail] += bits[head] * (graph.neighbour_bits[tail] - common_bits)
        graph.neighbour_bits[tail] += bits[head]
        graph.degree[tail] += 1
        counters.arcs += 1
        graph.head[counters.arcs], graph.next_arc[counters.arcs] = head, graph.first_arc[tail]
        graph.first_arc[tail] = counters.arcs
    return steps


@of.kernel
def _remove_variable(graph: _Graph, rule: OrderingRule, v: np.int64, neighbours: Indices) -> None:
    """Remove `v`. The fill-in weights stay exact only if its `neighbours` are a clique."""
    graph.is_removed[v] = True
    set_key(graph.queue, v, np.inf)
    for u in neighbours:
        graph.neighbour_bits[u] -= graph.bits[v]
        graph.degree[u] -= 1
        nonadjacent_bits = graph.neighbour_bits[u] - (graph.neighbour_bits[v] - graph.bits[u])
        graph.fill[u] -= graph.bits[v] * nonadjacent_bits
        _update_score(graph, rule, np.int64(u))
