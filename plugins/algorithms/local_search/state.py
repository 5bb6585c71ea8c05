"""A labelling with the cost of every single-variable move, updated incrementally."""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Reals

from ..graph.factor_graph import compute_entry_index, get_entry_cost, get_scope_size, is_clause
from .aggregates import Aggregates, Deltas, compute_deltas, update_statistics
from .neighbourhood import SearchGraph
from .search import BEST, CURRENT


class SearchState(NamedTuple):
    labels: Indices
    #: The index in the label space of each variable's label.
    pairs: Array
    #: The cost of a variable's unary and tables, if it alone moved to a pair.
    local_costs: Reals
    #: `local_costs` plus the change in the aggregates, as of the last `update_move_costs` of the
    #: variable. Without aggregates it is the same array.
    move_costs: Reals
    #: The index in the pool that each table reads.
    entry: Array
    #: For each clause, the count of its true literals times 2^32, plus the XOR of their variables,
    #: which identifies a single one. A monomial is a clause that label 1 violates.
    true_literals: Array
    #: The best labels since the last restart.
    best_labels: Indices
    #: The `CURRENT` and `BEST` energies, relative to that at the last restart.
    energies: Reals
    #: The same for the number of violated aggregates and black boxes, which `energies` omits.
    violations: Reals
    #: The cost of a violated table or black box.
    penalty: float
    scratch: Deltas
    rng_state: Array


@of.kernel
def recompute_costs(
    graph: SearchGraph,
    aggregates: Aggregates | None,
    state: SearchState,
    token: of.CancellationToken,
) -> None:
    """Compute the entries, local costs and move costs for `state.labels`."""
    (space, factors, links), labels = graph, state.labels
    for f in range(len(factors.weight)):
        of.check_cancelled(token, 2 * get_scope_size(factors, f))
        state.entry[f], state.true_literals[f] = compute_entry_index(factors, f, labels), 0
        for slot in range(np.uint64(factors.start[f]), np.uint64(factors.start[f + 1])):
            u = factors.variable[slot]
            is_true = (labels[u] == 0) == (factors.stride[slot] > 0)
            state.true_literals[f] = (state.true_literals[f] ^ u * is_true) + is_true * (1 << 32)
    for v in range(len(labels)):
        for pair in range(np.uint64(space.offsets[v]), np.uint64(space.offsets[v + 1])):
            of.check_cancelled(token, 2 * (links.first[v + 1] - links.first[v]) + 1)
            cost, step = space.costs[pair], np.int64(space.labels[pair]) - labels[v]
            for link in range(np.uint64(links.first[v]), np.uint64(links.first[v + 1])):
                f = links.factor[link]
                cost += get_entry_cost(factors, f, state.entry[f] + step * links.stride[link])
            state.local_costs[pair] = cost
        if aggregates is not None:
            update_move_costs(graph, aggregates, state, v, token)


@of.kernel
def update_move_costs(
    graph: SearchGraph,
    aggregates: Aggregates,
    state: SearchState,
    v: int,
    token: of.CancellationToken,
) -> int:
    """Update the move costs of v, leave their violations in `state.scratch`; count the work."""
    begin, deltas = graph.space.offsets[v], state.scratch
    work = compute_deltas(aggregates, graph.space, v, state.pairs[v], state.penalty, deltas, token)
    for k in range(graph.space.offsets[v + 1] - begin):
        change = deltas.cost[k] + deltas.violations[k]
        state.move_costs[begin + k] = state.local_costs[begin + k] + change
    return work


@of.kernel
def apply_move(
    graph: SearchGraph,
    aggregates: Aggregates | None,
    state: SearchState,
    v: int,
    pair: int,
    token: of.CancellationToken,
) -> int:
    """Move v to `pair`, and return the work. A cancellation leaves only `best_labels` valid."""
    (space, factors, links), old_pair = graph, state.pairs[np.uint64(v)]
    delta = state.local_costs[np.uint64(pair)] - state.local_costs[np.uint64(old_pair)]
    if aggregates is not None:
        violations, cost = update_statistics(aggregates, space, v, old_pair, pair)
        state.violations[CURRENT] += violations
        delta += cost
    state.energies[CURRENT] += delta
    label = space.labels[np.uint64(pair)]
    step, work = np.int64(label) - state.labels[np.uint64(v)], 1
    for link in range(np.uint64(links.first[v]), np.uint64(links.first[v + 1])):
        f, shift = links.factor[link], step * links.stride[link]
        if is_clause(factors, f):
            link_work = _update_clause(graph, state, f, v, shift, token)
        else:
            link_work = _update_table(graph, state, f, v, shift)
        work += link_work
        of.check_cancelled(token, link_work)
        state.entry[f] += shift
    state.labels[np.uint64(v)], state.pairs[np.uint64(v)] = label, pair
    return work


@of.kernel
def _update_table(graph: SearchGraph, state: SearchState, f: int, v: int, shift: int) -> int:
    """Update the local costs of the other variables of `f`, whose entry moves by `shift`."""
    factors, pool, weight, work = graph.factors, graph.factors.pool, graph.factors.weight[f], 0
    for slot in range(np.uint64(factors.start[f]), np.uint64(factors.start[f + 1])):
        u, stride = factors.variable[slot], factors.stride[slot]
        if u != v:
            base = state.entry[f] - state.labels[u] * stride
            begin, end = graph.space.offsets[u], graph.space.offsets[u + 1]
            for pair in range(np.uint64(begin), np.uint64(end)):
                entry = base + graph.space.labels[pair] * stride
                delta = pool[np.uint64(entry + shift)] - pool[np.uint64(entry)]
                state.local_costs[pair] += weight * delta
            work += end - begin + 2
    return work


@of.kernel
def _update_clause(
    graph: SearchGraph,
    state: SearchState,
    f: int,
    v: int,
    step: int,
    token: of.CancellationToken,
) -> int:
    """The same for a binary clause, which affects u only if no other literal but v's is true."""
    factors, offsets, old = graph.factors, graph.space.offsets, state.true_literals[f]
    state.true_literals[f] = (old ^ v) - step * (1 << 32)
    other_true_count, delta = (old >> 32) - (step > 0), factors.weight[f] * step
    # Branch-free, since the count is unpredictable: unless it is 1, this adds 0 to variable 0.
    u = np.uint64(((old & 0xFFFFFFFF) ^ v * (step > 0)) * (other_true_count == 1))
    # If u has only one pair, its local cost does not matter.
    other_pair = offsets[u] + offsets[u + np.uint64(1)] - 1 - state.pairs[u]
    state.local_costs[np.uint64(other_pair)] += delta * (other_true_count == 1)
    if other_true_count == 0:
        begin, end = factors.start[f], factors.start[np.uint64(f + 1)]
        of.check_cancelled(token, end - begin)
        for slot in range(np.uint64(begin), np.uint64(end)):
            member = factors.variable[slot]
            state.local_costs[np.uint64(state.pairs[member])] += delta * (member != v)
    return 4


@of.kernel
def save_if_best(state: SearchState) -> None:
    """Save the labels if they violate fewer constraints than the best, or as many and cost less."""
    violations, energies = state.violations, state.energies
    if (violations[CURRENT], energies[CURRENT]) < (violations[BEST], energies[BEST]):
        violations[BEST], energies[BEST] = violations[CURRENT], energies[CURRENT]
        for v in range(len(state.labels)):
            state.best_labels[v] = state.labels[v]


@of.kernel
def draw_uniform(state: SearchState) -> float:
    """Return a random number in [0, 1), by Marsaglia's xorshift."""
    x = state.rng_state[0]
    x ^= x << np.uint64(13)
    x ^= x >> np.uint64(7)
    state.rng_state[0] = x = x ^ x << np.uint64(17)
    return float(x >> np.uint64(11)) * 2.0**-53
