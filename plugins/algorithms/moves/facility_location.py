"""Labels that are good for the unary and label costs alone: uncapacitated facility location.

A local search opens a label, closes one, or does both at once. With each variable's cheapest and
second cheapest open label, one pass over a closed label's variables evaluates all its exchanges
(Whitaker, 1983). No expansion makes such an exchange if the variables of the closed label need to
go to several others.
"""

import contextlib
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, LabelSpace, Mask, Reals, freeze

from .label_index import LabelIndex

#: The limit on passes over all the labels. The search usually converges sooner.
_MAX_PASSES = 8


class _Assignment(NamedTuple):
    #: Whether each label is open. The last stands for paying for a label alone, and always is.
    is_open: Mask
    opening_costs: Reals
    #: What each variable pays for the last label.
    fallback_costs: Reals
    #: Each variable's cheapest and second cheapest open label, and their costs.
    labels: Array
    costs: Reals
    #: The rise of the unary costs if an open label closes.
    closing_losses: Reals
    #: Scratch space: how much of that the label under evaluation prevents.
    avoided_losses: Reals


def locate_facilities(
    space: LabelSpace, index: LabelIndex, label_costs: Reals, token: of.CancellationToken
) -> Indices:
    """Return allowed labels for which the unary costs plus the used `label_costs` are low."""
    cheapest = space.find_cheapest_pairs()
    cheapest_labels, label_count = space.labels[cheapest], len(label_costs)
    fallback_costs = space.costs[cheapest] + label_costs[cheapest_labels]
    assignment = _Assignment(
        is_open=np.arange(label_count + 1) == label_count,
        opening_costs=np.append(label_costs, -np.inf),
        fallback_costs=fallback_costs,
        labels=np.full((len(cheapest), 2), label_count),
        costs=np.column_stack([fallback_costs, fallback_costs]),
        closing_losses=np.zeros(label_count + 1),
        avoided_losses=np.zeros(label_count + 1),
    )
    with contextlib.suppress(of.OutOfTimeError):  # every label is allowed at any time
        for _ in range(_MAX_PASSES):
            if not _try_labels(assignment, space, index, token):
                break
    labels = assignment.labels[:, 0]
    return freeze(np.where(labels < label_count, labels, cheapest_labels).astype(np.uint32))


def rank_removals(index: LabelIndex, label_costs: Reals, labels: Indices, costs: Reals) -> Array:
    """Sort the used labels that have a cost by the unary and label costs of their removal."""
    is_used = np.bincount(labels, minlength=len(label_costs)) > 0
    _, other_costs = _find_other_labels(index, labels)
    losses = np.bincount(labels, other_costs - costs, len(label_costs)) - label_costs
    candidates = np.flatnonzero(is_used & (label_costs > 0))
    return candidates[losses[candidates].argsort(kind="stable")]


def remove_label(
    index: LabelIndex, labels: Indices, costs: Reals, label: int
) -> tuple[Indices, Reals]:
    """Move the variables of `label` to their cheapest other used label; return labels and costs.

    `costs` are the unary costs of `labels`. A variable that allows no such label gets `inf`.
    """
    other_labels, other_costs = _find_other_labels(index, labels)
    return np.where(labels == label, other_labels, labels), np.where(
        labels == label, other_costs, costs
    )


def rank_insertions(index: LabelIndex, label_costs: Reals, labels: Indices, costs: Reals) -> Array:
    """Sort the unused labels that lower a unary cost by the costs of their insertion."""
    label_count = len(index.offsets) - 1
    owners = np.arange(label_count).repeat(np.diff(index.offsets))
    gains = np.bincount(owners, (costs[index.variables] - index.costs).clip(0), label_count)
    gains[labels] = 0
    candidates = np.flatnonzero((gains > 0) & (label_costs[:label_count] < np.inf))
    return candidates[(label_costs[candidates] - gains[candidates]).argsort(kind="stable")]


def insert_label(
    index: LabelIndex, labels: Indices, costs: Reals, label: int
) -> tuple[Indices, Reals]:
    """Give `label` to the variables whose unary `costs` it lowers; return labels and costs."""
    new_labels, new_costs = labels.copy(), costs.copy()
    _offer_used_labels(index, np.array([label]), labels, new_labels, new_costs)
    return new_labels, new_costs


def _find_other_labels(index: LabelIndex, labels: Indices) -> tuple[Indices, Reals]:
    other_labels, other_costs = labels.copy(), np.full(len(labels), np.inf)
    _offer_used_labels(
        index, np.flatnonzero(np.bincount(labels)), labels, other_labels, other_costs
    )
    return other_labels, other_costs


@of.kernel
def _offer_used_labels(
    index: LabelIndex, used_labels: Array, labels: Indices, others: Indices, other_costs: Reals
) -> None:
    for label in used_labels:
        for entry in range(index.offsets[label], index.offsets[label + 1]):
            i = index.variables[entry]
            if index.costs[entry] < other_costs[i] and labels[i] != label:
                others[i], other_costs[i] = label, index.costs[entry]


@of.kernel
def _try_labels(
    state: _Assignment, space: LabelSpace, index: LabelIndex, token: of.CancellationToken
) -> bool:
    """Make each label's best improving change, and return whether there was any."""
    is_changed = False
    for label in range(len(state.is_open) - 1):
        start, stop = index.offsets[label], index.offsets[label + 1]
        of.check_cancelled(token, 4 * (stop - start))
        closed = -1
        if state.is_open[label]:
            closed = label if state.closing_losses[label] < state.opening_costs[label] else -1
        else:
            gain, partner = _evaluate_opening(state, index, label)
            if gain > 0:
                closed, state.is_open[label], is_changed = partner, True, True
                for entry in range(start, stop):
                    _offer_label(state, index.variables[entry], label, index.costs[entry])
        if closed >= 0:
            state.is_open[closed], is_changed = False, True
            for i in index.variables[index.offsets[closed] : index.offsets[closed + 1]]:
                if state.labels[i, 0] == closed or state.labels[i, 1] == closed:
                    of.check_cancelled(token, space.offsets[i + 1] - space.offsets[i])
                    _reassign_variable(state, space, i)
    return is_changed


@of.kernel
def _evaluate_opening(state: _Assignment, index: LabelIndex, label: int) -> tuple[float, int]:
    """Return the gain of opening `label`, and the label that is best closed with it, or -1."""
    gain, best_saving, partner = -state.opening_costs[label], 0.0, -1
    start, stop = index.offsets[label], index.offsets[label + 1]
    for entry in range(start, stop):
        i, cost = index.variables[entry], index.costs[entry]
        if cost < state.costs[i, 1]:
            old = state.labels[i, 0]
            gain += max(state.costs[i, 0] - cost, 0.0)
            state.avoided_losses[old] += state.costs[i, 1] - max(cost, state.costs[i, 0])
            saving = (
                state.opening_costs[old] - state.closing_losses[old] + state.avoided_losses[old]
            )
            if saving > best_saving:
                best_saving, partner = saving, old
    for i in index.variables[start:stop]:
        state.avoided_losses[np.uint64(state.labels[i, 0])] = 0
    return gain + best_saving, partner


@of.kernel
def _offer_label(state: _Assignment, i: int, label: int, cost: float) -> None:
    labels, costs = state.labels, state.costs
    if cost < costs[i, 1]:
        state.closing_losses[labels[i, 0]] -= costs[i, 1] - costs[i, 0]
        if cost < costs[i, 0]:
            labels[i, 0], label, costs[i, 0], cost = label, labels[i, 0], cost, costs[i, 0]
        labels[i, 1], costs[i, 1] = label, cost
        state.closing_losses[labels[i, 0]] += costs[i, 1] - costs[i, 0]


@of.kernel
def _reassign_variable(state: _Assignment, space: LabelSpace, i: int) -> None:
    state.closing_losses[state.labels[i, 0]] -= state.costs[i, 1] - state.costs[i, 0]
    state.labels[i, 0] = state.labels[i, 1] = len(state.is_open) - 1
    state.costs[i, 0] = state.costs[i, 1] = state.fallback_costs[i]
    for pair in range(space.offsets[i], space.offsets[i + 1]):
        if state.is_open[space.labels[pair]]:
            _offer_label(state, i, int(np.int64(space.labels[pair])), space.costs[pair])
