"""Message updates over the allowed labels only, for TRW-S, belief propagation and trees.

With p and q allowed labels at its ends, a Potts edge takes O(p + q) and any other O(p * q).
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import MESSAGE_ROUNDING_COUNT, Indices, Reals, add_compensated, simd

from ..graph.pair_costs import get_pair_cost
from .ragged_state import LANE_COUNT, RaggedState, RaggedWorkspace
from .workspace import Index


class UpdateRule(NamedTuple):
    """How `sweep_ragged` computes a message. The defaults are those of belief propagation."""

    #: The messages that are written: those of the state, or a copy.
    output: Reals
    #: If positive, beliefs have the weights of TRW-S, reduced for this error per operation.
    unit_error: float = 0.0
    #: The weight of the old message.
    damping: float = 0.0
    #: Whether messages go to all neighbours, and not only to those ahead.
    is_parallel: bool = False
    normalizes: bool = True


@of.kernel
def sweep_ragged(
    state: RaggedState,
    rule: UpdateRule,
    start: int,
    count: int,
    step: int,
    workspace: RaggedWorkspace,
    token: of.CancellationToken,
) -> tuple[float, float]:
    """Visit `count` positions from `start`; return their part of the TRW-S bound, and its scale."""
    order, spec = state.order, state.spec
    total = compensation = magnitude = 0.0
    for visit in range(count):
        position = np.uint64(start + visit * step)
        variable = order.variables[position]
        first = int(np.int64(order.offsets[np.uint32(2 * position)]))
        middle = int(np.int64(order.offsets[np.uint32(2 * position + 1)]))
        end = int(np.int64(order.offsets[np.uint32(2 * position + 2)]))
        first_out = first if rule.is_parallel or step < 0 else middle
        end_out = end if step > 0 else middle
        out_degree, weight = end_out - first_out, 1.0
        chain_count = max(out_degree, end - first - out_degree, 1)
        if rule.unit_error:
            weight = (1 - rule.unit_error * (end - first + MESSAGE_ROUNDING_COUNT)) / chain_count
        belief_min = compute_ragged_belief(state, variable, first, end, workspace, token)
        term = term_magnitude = weight * (chain_count - out_degree) * belief_min
        if out_degree:
            index_labels(state, variable, workspace)
            for i in range(first_out, end_out):
                slot = order.slots[np.uint64(i)]
                minimum = compute_ragged_message(state, slot, weight, workspace, token)
                shift = minimum if rule.normalizes else 0.0
                offset = _get_row_start(state, slot ^ 1)
                for k in range(0, count_labels(state, order.endpoints[slot ^ 1]), LANE_COUNT):
                    message = simd.load(spec, workspace.message, k) - shift
                    if rule.damping:
                        old = simd.load(spec, state.messages, offset + k)
                        message = message * (1 - rule.damping) + old * rule.damping
                    simd.store(rule.output, offset + k, simd.minimum(message, np.inf))
                term += minimum
                term_magnitude += abs(minimum)
        total, compensation = add_compensated(total, compensation, term)
        magnitude += term_magnitude
    return total + compensation, magnitude


@of.kernel
def count_labels(state: RaggedState, variable: Index) -> int:
    """Return the number of allowed labels of a variable."""
    offsets = state.space.offsets
    return int(np.int64(offsets[np.uint32(variable + 1)]) - np.int64(offsets[np.uint32(variable)]))


@of.kernel
def _get_row_start(state: RaggedState, slot: Index) -> int:
    """Return the index in `state.messages` of the message at `slot`."""
    return int(np.int64(state.row_starts[np.uint32(slot >> state.row_shift)]))


@of.kernel
def index_labels(state: RaggedState, variable: Index, workspace: RaggedWorkspace) -> None:
    """Enter a variable's labels in `workspace.last_pairs`, which need not be cleared afterwards."""
    pair = np.uint64(state.space.offsets[variable])
    while pair < np.uint64(state.space.offsets[np.uint32(variable + 1)]):
        workspace.last_pairs[state.space.labels[pair]] = pair + np.uint64(1)
        pair = simd.increment_without_unrolling(pair)


@of.kernel
def compute_ragged_belief(
    state: RaggedState,
    variable: Index,
    first: int,
    end: int,
    workspace: RaggedWorkspace,
    token: of.CancellationToken,
) -> float:
    """Sum the unary and the messages at `order.slots[first:end]`, and return the minimum."""
    spec, label_count = state.spec, count_labels(state, variable)
    start, minima = np.int64(state.space.offsets[variable]), simd.broadcast(state.spec, np.inf)
    for k in range(0, label_count, LANE_COUNT):
        belief = simd.load_masked(spec, state.space.costs, start + k, label_count - k)
        belief, i = belief - state.unary_minima[variable], first
        while i < end:
            offset = _get_row_start(state, state.order.slots[np.uint64(i)])
            belief = belief + simd.load(spec, state.messages, offset + k)
            i = simd.increment_without_unrolling(i)
        belief = simd.minimum(belief, np.inf)  # the padding of a message is arbitrary
        simd.store(workspace.belief, k, belief)
        minima = simd.minimum(minima, belief)
        of.check_cancelled(token, 2 * (end - first + LANE_COUNT))
    minimum: float = simd.reduce_min(minima)
    return minimum


@of.kernel
def compute_ragged_message(
    state: RaggedState,
    slot: int,
    weight: float,
    workspace: RaggedWorkspace,
    token: of.CancellationToken,
) -> float:
    """Like `compute_message`, after `index_labels`. The result is at most the message's minimum."""
    spec, sender = state.spec, state.order.endpoints[slot]
    receiver = state.order.endpoints[np.uint32(slot ^ 1)]
    row_count, column_count = count_labels(state, sender), count_labels(state, receiver)
    offset, minima = _get_row_start(state, slot), simd.broadcast(spec, np.inf)
    for k in range(0, row_count, LANE_COUNT):
        incoming = simd.load(spec, state.messages, offset + k)
        source = simd.load(spec, workspace.belief, k) * weight - incoming
        source = simd.minimum(source, np.inf)  # maps the NaN of inf - inf to inf
        simd.store(workspace.source, k, source)
        minima = simd.minimum(minima, source)
    of.check_cancelled(token, row_count + 2 * column_count + 8)
    if state.is_potts[np.uint32(slot >> 1)]:
        edge_weight = state.costs.weight[np.uint32(slot >> 1)]
        source_min = simd.reduce_min(minima)
        return _convolve_potts(state, sender, receiver, edge_weight, source_min, workspace)
    labels, minimum = state.space.labels, np.inf
    rows, columns = state.space.offsets[sender], state.space.offsets[receiver]
    for b in range(column_count):
        of.check_cancelled(token, 2 * row_count)
        column, best = labels[np.uint64(columns + b)], np.inf
        for a in range(row_count):
            cost = _get_slot_cost(state, slot, labels[np.uint64(rows + a)], column)
            best = min(best, workspace.source[np.uint64(a)] + cost)
        workspace.message[np.uint64(b)], minimum = best, min(minimum, best)
    return minimum


@of.kernel
def _convolve_potts(
    state: RaggedState,
    sender: Index,
    receiver: Index,
    weight: float,
    source_min: float,
    workspace: RaggedWorkspace,
) -> float:
    """Each label of `receiver` pairs with the same label of `sender`, or with its best other."""
    source, row_count = workspace.source, count_labels(state, sender)
    ceiling, source[row_count] = source_min + weight, np.inf
    best, best_message = -1, ceiling
    if weight < 0:  # the best label cannot use `ceiling`, which is its own cost plus `weight`
        second_min = np.inf
        for a in range(row_count):
            if best < 0 and source[a] == source_min:
                best = a
            else:
                second_min = min(second_min, source[a])
        best_message = min(source_min, second_min + weight)
    rows, columns, b = state.space.offsets[sender], state.space.offsets[receiver], 0
    column_count = count_labels(state, receiver)
    while b < column_count:
        index = workspace.last_pairs[state.space.labels[np.uint64(columns + b)]] - rows - 1
        # A label that the sender lacks has a pair outside its row, and reads the final `inf`.
        index = index if 0 <= index < row_count else row_count
        cost = min(source[np.uint64(index)], ceiling)
        workspace.message[np.uint64(b)] = best_message if index == best else cost
        b = simd.increment_without_unrolling(b)
    return min(source_min, ceiling)


@of.kernel
def _get_slot_cost(state: RaggedState, slot: int, label: int, opposite_label: int) -> float:
    """Return the cost of an edge with `label` at `slot` and `opposite_label` at `slot ^ 1`."""
    a, b = (opposite_label, label) if slot & 1 else (label, opposite_label)
    return get_pair_cost(state.costs, slot >> 1, a, b)


def decode_ragged(
    state: RaggedState, workspace: RaggedWorkspace, run: of.Run
) -> tuple[Indices, float]:
    """Like `decode_messages`; the labels are the model's ids."""
    labels = np.zeros(len(state.unary_minima), np.uint32)
    return labels, _select_labels(state, workspace, labels, run.create_token()) + state.offset


@of.kernel
def _select_labels(
    state: RaggedState, workspace: RaggedWorkspace, labels: Indices, token: of.CancellationToken
) -> float:
    order, space, edge_costs, energy = state.order, state.space, workspace.message, 0.0
    for position in range(len(labels)):
        variable = order.variables[position]
        middle = int(np.int64(order.offsets[2 * position + 1]))
        end = int(np.int64(order.offsets[2 * position + 2]))
        compute_ragged_belief(state, variable, middle, end, workspace, token)
        start, label_count = space.offsets[variable], count_labels(state, variable)
        edge_costs[:label_count] = 0
        for slot in order.slots[order.offsets[2 * position] : middle]:
            of.check_cancelled(token, 2 * label_count)
            opposite_label = labels[order.endpoints[slot ^ 1]]
            for k in range(label_count):
                label = space.labels[np.uint64(start + k)]
                edge_costs[k] += _get_slot_cost(state, slot, label, opposite_label)
        best, best_cost = 0, np.inf
        for k in range(label_count):
            if workspace.belief[k] + edge_costs[k] < best_cost:
                best, best_cost = k, workspace.belief[k] + edge_costs[k]
        labels[variable] = space.labels[start + best]
        energy += space.costs[start + best] - state.unary_minima[variable] + edge_costs[best]
    return energy
