"""The choice of the variables in an expansion's network. Neither rule loses an optimal move.

Dominance: a variable stays out if its unary cost would rise by at least the most that its
interactions can save. Locality: a connected component of the remaining candidates stays out if
nothing at or next to it has changed since the label's previous expansion.
"""

from typing import NamedTuple, Self

import numpy as np

import oriframe as of
from oriframe.plugin_api import RANDOM_ACCESS_WORK, Array, Indices, Reals

from .terms import Terms

#: The indices into `Labelling.clock`.
NOW, LAST_CHANGE = range(2)


class Labelling(NamedTuple):
    """The current labels, and what is derived from them."""

    labels: Indices
    #: The unary cost of each variable's label.
    costs: Reals
    #: The time when a label last changed at each variable or in one of its edges or cliques.
    changed_at: Indices
    #: For each label-cost factor and label, the number of the factor's variables with that label.
    usage: Array
    #: The time when a variable last took or left each label, and when it was last expanded.
    used_at: Array
    expanded_at: Array
    #: The current logical time, and that of the last change.
    clock: Array


class Selection(NamedTuple):
    """The variables of one move. An entry is valid if its timestamp is the time of that move."""

    #: The variable of each node, and the node of each selected variable.
    variables: Indices
    nodes: Indices
    candidate_at: Indices
    selected_at: Indices
    #: At the candidates, the unary cost of the expanded label.
    new_costs: Reals
    #: The cliques that have a selected variable.
    cliques: Indices
    visited_at: Indices
    #: Like `Labelling.usage`, but of the variables that allow the expanded label.
    candidate_counts: Array
    #: The least that those variables lose by moving, apart from label costs.
    loss: Reals
    counted_at: Indices
    #: The last time when a move might have saved a cost of each label.
    removable_at: Indices

    @classmethod
    def allocate(cls, terms: Terms) -> Self:
        """Allocate arrays whose timestamps are 0."""
        n, clique_count = len(terms.max_savings), len(terms.cliques.penalties)
        shape = terms.label_costs.costs.shape
        return cls(
            variables=np.empty(n, np.uint32),
            nodes=np.empty(n, np.uint32),
            candidate_at=np.zeros(n, np.uint32),
            selected_at=np.zeros(n, np.uint32),
            new_costs=np.empty(n),
            cliques=np.empty(clique_count, np.uint32),
            visited_at=np.zeros(clique_count, np.uint32),
            candidate_counts=np.empty(shape, np.int64),
            loss=np.empty(shape),
            counted_at=np.zeros(shape, np.uint32),
            removable_at=np.zeros(shape[1], np.uint32),
        )


@of.kernel
def select_variables(
    terms: Terms,
    state: Labelling,
    selection: Selection,
    label: int,
    since: int,
    now: int,
    token: of.CancellationToken,
) -> tuple[int, int]:
    """Select the candidates that are connected to a change after the time `since`.

    Return the numbers of variables and of cliques.
    """
    index, edges, scopes = terms.label_index, terms.edges, terms.cliques.scopes
    start, stop = index.offsets[label], index.offsets[label + 1]
    of.check_cancelled(token, RANDOM_ACCESS_WORK * (stop - start))
    has_label_costs = len(state.usage) > 0
    is_stale = (
        has_label_costs and _find_removable_labels(terms, state, selection, label, now) > since
    )
    node = count = clique_count = 0
    for entry in range(start, stop):
        i, cost = index.variables[entry], index.costs[entry]
        max_gain = state.costs[i] - cost + terms.max_savings[i]
        if has_label_costs and selection.removable_at[state.labels[i]] == now:
            max_gain += terms.label_costs.totals[state.labels[i]]
        if max_gain > 0 and state.labels[i] != label:
            selection.candidate_at[i], selection.new_costs[i] = now, cost
            is_changed = state.changed_at[i] > since
            is_stale |= is_changed
            if is_changed or has_label_costs:  # label costs connect all the candidates
                count = _select_candidate(selection, i, count, now)
    if not is_stale:
        return 0, 0
    while node < count and (len(scopes.factors) or not has_label_costs):
        i, node = selection.variables[node], node + 1
        for k in range(edges.offsets[i], edges.offsets[i + 1]):
            count = _select_candidate(selection, edges.neighbours[k], count, now)
        for k in range(scopes.factor_offsets[i], scopes.factor_offsets[i + 1]):
            clique = scopes.factors[k]
            if selection.visited_at[clique] != now:
                selection.visited_at[clique], selection.cliques[clique_count] = now, clique
                clique_count += 1
                for member in range(scopes.offsets[clique], scopes.offsets[clique + 1]):
                    count = _select_candidate(selection, scopes.variables[member], count, now)
    return count, clique_count


@of.kernel
def _select_candidate(selection: Selection, i: int, count: int, now: int) -> int:
    """Give variable i a node if it is a candidate without one, and return the new node count."""
    if (selection.candidate_at[i] != now) | (selection.selected_at[i] == now):
        return count
    selection.selected_at[i], selection.nodes[i], selection.variables[count] = now, count, i
    return count + 1


@of.kernel
def _find_removable_labels(
    terms: Terms, state: Labelling, selection: Selection, label: int, now: int
) -> int:
    """Stamp the labels that some factor's variables can all leave at a loss below its costs.

    Return the last time when a variable took or left one of them, or `label`.
    """
    index, scopes, totals = terms.label_index, terms.label_costs.scopes, terms.label_costs.totals
    candidate_counts, loss, used_at = (
        selection.candidate_counts,
        selection.loss,
        int(state.used_at[label]),
    )
    for entry in range(index.offsets[label], index.offsets[label + 1]):
        i = index.variables[entry]
        old = state.labels[i]
        min_loss = max(index.costs[entry] - state.costs[i] - terms.max_savings[i], 0.0)
        for k in range(scopes.factor_offsets[i], scopes.factor_offsets[i + 1]):
            f = scopes.factors[k]
            if selection.counted_at[f, old] != now:
                selection.counted_at[f, old], candidate_counts[f, old], loss[f, old] = now, 0, 0.0
            candidate_counts[f, old] += 1
            loss[f, old] += min_loss
            if candidate_counts[f, old] == state.usage[f, old] and loss[f, old] < totals[old]:
                selection.removable_at[old], used_at = now, max(used_at, state.used_at[old])
    return used_at


@of.kernel
def relabel_variables(
    terms: Terms,
    state: Labelling,
    selection: Selection,
    variables: Indices,
    labels: Indices,
    costs: Reals,
) -> None:
    """Give `variables` the `labels`, whose unary costs are `costs`, and stamp what that affects."""
    edges, cliques, scopes = terms.edges, terms.cliques.scopes, terms.label_costs.scopes
    state.clock[NOW] = state.clock[LAST_CHANGE] = now = state.clock[NOW] + 1
    for index in range(len(variables)):
        i, label = variables[index], labels[index]
        for k in range(scopes.factor_offsets[i], scopes.factor_offsets[i + 1]):
            state.usage[scopes.factors[k], state.labels[i]] -= 1
            state.usage[scopes.factors[k], label] += 1
        state.used_at[state.labels[i]] = state.used_at[label] = state.changed_at[i] = now
        state.labels[i], state.costs[i] = label, costs[index]
        for k in range(edges.offsets[i], edges.offsets[i + 1]):
            state.changed_at[edges.neighbours[k]] = now
        for k in range(cliques.factor_offsets[i], cliques.factor_offsets[i + 1]):
            clique = cliques.factors[k]
            if selection.visited_at[clique] != now:
                selection.visited_at[clique] = now
                for member in range(cliques.offsets[clique], cliques.offsets[clique + 1]):
                    state.changed_at[cliques.variables[member]] = now
