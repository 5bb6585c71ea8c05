"""The network of an expansion on the selected variables.

A variable on the source side takes the label a. The network bounds the change of energy from
above, and is tight at the empty move. Edges are split as in `moves.network`. The other terms are
minima of a penalty P and linear functions, for which there are two kinds of auxiliary node:

- a join node for min(P, offset + slope * (number of its variables that do not move)),
- a stay node for min(P, offset + slope * (number of its variables that move)).

A label cost (Delong et al., 2012) has a stay node if a is unused, and a join node for each label
that can vanish. A robust P^n clique (Kohli, Ladicky and Torr, 2009) has a join node for a and a
stay node for its commonest other label. An arc of capacity P between the two makes their sum the
minimum of both terms, so the paper's size condition is needed only to ignore the other labels.
"""

from typing import NamedTuple, Self

import numpy as np

import oriframe as of
from oriframe.plugin_api import SUM_ERROR, Array, Indices, Reals, u32

from ..network import make_submodular
from .selection import LAST_CHANGE, NOW, Labelling, Selection, select_variables
from .terms import Terms

#: The indices into `MoveGraph.sizes`.
NODES, ARCS = range(2)


class MoveGraph(NamedTuple):
    """A network under construction. Its first nodes are the selected variables."""

    #: The numbers of nodes and of arcs.
    sizes: Array
    tails: Indices
    capacities: Reals
    excess: Reals
    #: The sum of the absolute terms of each excess, which bounds its rounding error.
    magnitude: Reals
    #: Scratch space: a count for each label, which is 0 between cliques.
    label_counts: Reals
    #: The auxiliary node of each label-cost factor and label, and the time when it was created.
    label_nodes: Array
    label_node_at: Indices

    @classmethod
    def allocate(cls, terms: Terms) -> Self:
        """Allocate for the largest move. Pages that no move reaches are never committed."""
        shape, clique_count = terms.label_costs.costs.shape, len(terms.cliques.penalties)
        member_count = len(terms.cliques.scopes.factors) + len(terms.label_costs.scopes.factors)
        node_count = len(terms.max_savings) + 2 * clique_count + shape[0] * shape[1]
        arc_count = len(terms.edges.neighbours) + 4 * member_count + 2 * clique_count
        return cls(
            sizes=np.zeros(2, np.int64),
            tails=np.empty(arc_count, np.uint32),
            capacities=np.empty(arc_count),
            excess=np.empty(node_count),
            magnitude=np.empty(node_count),
            label_counts=np.zeros(shape[1]),
            label_nodes=np.empty(shape, np.int64),
            label_node_at=np.zeros(shape, np.uint32),
        )


@of.kernel
def start_network(
    graph: MoveGraph,
    terms: Terms,
    state: Labelling,
    selection: Selection,
    label: int,
    token: of.CancellationToken,
) -> tuple[int, int, float]:
    """Add the expansion of `label`, except for its cliques and the edges that are not Potts.

    Return its numbers of variables and of cliques, and the least label cost that it incurs.
    """
    since = state.expanded_at[label]
    if since >= state.clock[LAST_CHANGE]:
        return 0, 0, 0.0
    state.clock[NOW] = state.expanded_at[label] = now = state.clock[NOW] + 1
    count, clique_count = select_variables(terms, state, selection, label, since, now, token)
    _add_variables(graph, terms, state, selection, count, label, now)
    return count, clique_count, _add_label_costs(graph, terms, state, selection, count, label, now)


@of.kernel
def _add_variables(
    graph: MoveGraph,
    terms: Terms,
    state: Labelling,
    selection: Selection,
    count: int,
    label: int,
    now: int,
) -> None:
    """Start the network of `count` variables with their unary costs and Potts edges."""
    edges, labels = terms.edges, state.labels
    graph.sizes[NODES], graph.sizes[ARCS] = count, 0
    for node in range(count):
        i = selection.variables[node]
        excess = state.costs[i] - selection.new_costs[i]
        magnitude = abs(state.costs[i]) + abs(selection.new_costs[i])
        for k in range(edges.offsets[i], edges.offsets[i + 1]):
            j, weight = edges.neighbours[k], edges.weights[k]
            cost = weight * (labels[i] != labels[j])
            magnitude += weight
            if selection.selected_at[j] != now:
                excess += cost - weight * (labels[j] != label)
                continue
            excess += cost / 2
            if i < j and weight > 0:
                _add_edge(graph, node, selection.nodes[j], weight - cost / 2, weight - cost / 2)
        graph.excess[node] = 0 if abs(excess) < SUM_ERROR * magnitude else excess
        graph.magnitude[node] = magnitude


@of.kernel
def add_edge_costs(graph: MoveGraph, nodes: Array, costs: Reals) -> bool:
    """Add edges with `costs[:, e]` at 00, 10, 01 and 11; return whether any is not submodular.

    The node of an end that cannot move is -1.
    """
    is_truncated = False
    for edge in range(len(nodes)):
        i, j, a = nodes[edge, 0], nodes[edge, 1], costs[0, edge]
        p, q, d = costs[1, edge] - a, costs[2, edge] - a, costs[3, edge] - a
        if i >= 0 and j >= 0:
            corners = a, costs[1, edge], costs[2, edge], costs[3, edge]
            p, q, total, _, is_raised = make_submodular(corners)
            is_truncated |= is_raised
            forward = min(max(p - d / 2, 0.0), total)
            _add_edge(graph, i, j, forward, total - forward)
            p, q = p - forward, q - (total - forward)
        for node, offset in (i, p), (j, q):
            if node >= 0:
                graph.excess[node] -= offset
                graph.magnitude[node] += abs(a) + abs(offset)
    return is_truncated


@of.kernel
def _add_label_costs(
    graph: MoveGraph,
    terms: Terms,
    state: Labelling,
    selection: Selection,
    count: int,
    label: int,
    now: int,
) -> float:
    """Add the label costs that the move can incur or save. Return the least that it incurs."""
    scopes, costs = terms.label_costs.scopes, terms.label_costs.costs
    first_node, min_opening_cost = graph.sizes[NODES], np.inf
    for node in range(count):
        i = selection.variables[node]
        old, opening_cost = int(np.int64(state.labels[i])), 0.0
        for k in range(scopes.factor_offsets[i], scopes.factor_offsets[i + 1]):
            f = scopes.factors[k]
            if costs[f, label] > 0 and state.usage[f, label] == 0:
                stay = _get_label_node(graph, f, label, -1.0, costs[f, label], now)
                _add_edge(graph, node, stay, costs[f, label], 0.0)
                opening_cost += costs[f, label]
            if costs[f, old] > 0 and selection.removable_at[old] == now:
                join = _get_label_node(graph, f, old, 1.0 - state.usage[f, old], costs[f, old], now)
                graph.excess[join] += 1
                _add_edge(graph, join, node, costs[f, old], 0.0)
        min_opening_cost = min(min_opening_cost, opening_cost)
    # So far, these excesses count multiples of the cost, which avoids rounding.
    for node in range(first_node, graph.sizes[NODES]):
        graph.excess[node] *= graph.magnitude[node]
    return min_opening_cost


@of.kernel
def cancel_excesses(graph: MoveGraph, count: int) -> float:
    """Augment along single arcs into the `count` variables, and return the total excess left."""
    excess, capacities, total = graph.excess, graph.capacities, 0.0
    for arc in range(graph.sizes[ARCS]):
        tail, head = graph.tails[u32(arc)], graph.tails[u32(arc ^ 1)]
        flow = min(excess[tail], capacities[u32(arc)], -excess[head])
        if flow > 0 and head < count:
            excess[tail], excess[head] = excess[tail] - flow, excess[head] + flow
            capacities[u32(arc)] -= flow
            capacities[u32(arc ^ 1)] += flow
    for node in range(graph.sizes[NODES]):
        total += max(excess[node], 0.0)
    return total


@of.kernel
def _get_label_node(
    graph: MoveGraph, f: int, label: int, excess: float, cost: float, now: int
) -> int:
    if graph.label_node_at[f, label] != now:
        graph.label_node_at[f, label] = now
        graph.label_nodes[f, label] = _add_node(graph, excess, cost)
    node: int = graph.label_nodes[f, label]
    return node


@of.kernel
def add_cliques(
    graph: MoveGraph,
    terms: Terms,
    state: Labelling,
    selection: Selection,
    count: int,
    label: int,
    max_cost: float,
) -> float:
    """Add `count` cliques, with `max_cost` for `inf`. Return the gain of the empty move."""
    cliques, scopes, counts = terms.cliques, terms.cliques.scopes, graph.label_counts
    empty_move_gain, now = 0.0, state.clock[NOW]
    for clique in selection.cliques[:count]:
        members = scopes.variables[scopes.offsets[clique] : scopes.offsets[clique + 1]]
        fixed = range(cliques.fixed_offsets[clique], cliques.fixed_offsets[clique + 1])
        size, selected_count = np.float64(len(members)), 0
        for k in fixed:
            counts[cliques.fixed_labels[k]] = cliques.fixed_counts[k]
            size += cliques.fixed_counts[k]
        for i in members:
            counts[state.labels[i]] += 1
            selected_count += selection.selected_at[i] == now
        joined_count, counts[label] = counts[label], 0
        mode, mode_count = label, 0.0  # the commonest label other than `label`
        for i in members:
            mode, mode_count = _pop_count(counts, state.labels[i], mode, mode_count)
        for k in fixed:
            mode, mode_count = _pop_count(counts, cliques.fixed_labels[k], mode, mode_count)
        penalty = min(cliques.penalties[clique], max_cost)
        slope = min(cliques.slopes[clique], penalty)
        join_cost = slope * (size - joined_count - selected_count)
        stay_cost = min(slope * (size - mode_count), penalty)
        empty_move_gain += max(stay_cost - slope * (size - joined_count), 0.0)
        join = _add_node(graph, penalty - join_cost, penalty) if join_cost < penalty else -1
        stay = _add_node(graph, stay_cost - penalty, penalty) if stay_cost < penalty else -1
        if join >= 0 and stay >= 0:
            _add_edge(graph, join, stay, penalty, 0.0)
        for i in members:
            if selection.selected_at[i] == now:
                if join >= 0:
                    _add_edge(graph, join, selection.nodes[i], slope, 0.0)
                if stay >= 0 and state.labels[i] == mode:
                    _add_edge(graph, selection.nodes[i], stay, slope, 0.0)
    return empty_move_gain


@of.kernel
def _pop_count(counts: Reals, label: int, best: int, best_count: float) -> tuple[int, float]:
    """Reset the count of `label`. Return it with its label if it exceeds `best_count`."""
    count, counts[label] = counts[label], 0
    return (int(np.int64(label)), count) if count > best_count else (best, best_count)


@of.kernel
def _add_node(graph: MoveGraph, excess: float, magnitude: float) -> int:
    node: int = graph.sizes[NODES]
    graph.sizes[NODES] = node + 1
    graph.excess[node], graph.magnitude[node] = excess, magnitude
    return node


@of.kernel
def _add_edge(graph: MoveGraph, tail: int, head: int, forward: float, reverse: float) -> None:
    arc = u32(graph.sizes[ARCS])
    graph.sizes[ARCS] += 2
    graph.tails[arc], graph.tails[u32(arc + 1)] = tail, head
    graph.capacities[arc], graph.capacities[u32(arc + 1)] = forward, reverse
