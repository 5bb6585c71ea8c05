"""The kernels from which message-passing schedules are built."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import simd

from .min_convolution import min_convolve
from .state import MessageState
from .workspace import Index, Workspace, get_row_length, get_vector_offsets


@of.kernel
def get_degree(state: MessageState, position: Index) -> int:
    """Return the number of slots of a variable.

    Parameters
    ----------
    state : MessageState
    position : int
        The variable's index, or its position if `state` was created with an `order`.

    Returns
    -------
    int
    """
    offsets = state.order.offsets
    return int(np.int64(offsets[np.uint32(2 * position + 2)]) - offsets[np.uint32(2 * position)])


@of.kernel
def get_slot(state: MessageState, position: Index, index: Index) -> np.uint32:
    """Return one slot of a variable. Those of edges to earlier variables come first.

    Parameters
    ----------
    state : MessageState
    position : int
        The variable's index, or its position if `state` was created with an `order`.
    index : int
        Less than `get_degree(state, position)`.

    Returns
    -------
    uint32
    """
    start = state.order.offsets[np.uint32(2 * position)]
    return np.uint32(state.order.slots[np.uint32(start + index)])


@of.kernel
def get_message_offset(state: MessageState, slot: Index, workspace: Workspace) -> int:
    """Locate a message, for updates that the other kernels do not cover.

    An entry may be set to any finite value, but to `inf` only where `compute_message` gave `inf`.

    Parameters
    ----------
    state : MessageState
    slot : int
    workspace : Workspace

    Returns
    -------
    int
        `state.messages[offset + label]` is the message at `slot` for `label`.
    """
    return int(np.int64(slot) >> (state.row_shift & 1)) * get_row_length(state.spec, workspace)


@of.kernel
def compute_belief(state: MessageState, position: Index, workspace: Workspace) -> float:
    """Set `workspace.belief` to a variable's unary plus all its messages, in O(degree * labels).

    Parameters
    ----------
    state : MessageState
    position : int
        The variable's index, or its position if `state` was created with an `order`.
    workspace : Workspace

    Returns
    -------
    float
        The minimum of the belief. A label that is forbidden or does not exist has belief `inf`.
    """
    start = np.int64(state.order.offsets[np.uint32(2 * position)])
    return compute_partial_belief(state, position, start, get_degree(state, position), workspace)


@of.kernel
def compute_partial_belief(
    state: MessageState, position: Index, start: Index, count: Index, workspace: Workspace
) -> float:
    """Like `compute_belief`, with only the `count` slots from `state.order.slots[start]`."""
    spec, static_label_count = state.spec, simd.get_static_label_count(state.spec)
    label_count = static_label_count if static_label_count else state.max_labels
    unary_offset = state.order.variables[position] * label_count
    minima = simd.broadcast(spec, np.inf)
    for k in get_vector_offsets(spec, workspace):
        belief = simd.load_masked(spec, state.unary, unary_offset + k, label_count - k)
        i = 0
        while i < count:
            offset = get_message_offset(state, state.order.slots[np.uint64(start + i)], workspace)
            belief = belief + simd.load(spec, state.messages, offset + k)
            # Unrolling is faster only for the four neighbours of a pixel.
            i = i + 1 if static_label_count and count == 4 else simd.increment_without_unrolling(i)
        simd.store(workspace.belief, k, belief)
        minima = simd.minimum(minima, belief)
    minimum: float = simd.reduce_min(minima)
    return minimum


@of.kernel
def compute_message(state: MessageState, slot: Index, weight: float, workspace: Workspace) -> float:
    """Set `workspace.message` to the min-sum message from `slot` to the opposite slot.

    `message[b] = min over a of weight * belief[a] - incoming[a] + cost(a, b)`, where `incoming` is
    the message at `slot`. Labels with belief `inf` are skipped. With L labels this takes O(L) for
    Potts and quadratic costs, O(L log L) for linear costs, truncated or not, also between vectors,
    and at most O(L^2).

    Parameters
    ----------
    state : MessageState
    slot : int
        A slot of the variable whose belief is in `workspace.belief`, which is left unchanged.
    weight : float
        The positive factor of the belief: 1 in belief propagation.
    workspace : Workspace

    Returns
    -------
    float
        The minimum of the message.
    """
    spec, row_length = state.spec, get_row_length(state.spec, workspace)
    offset = get_message_offset(state, slot, workspace)
    minima = simd.broadcast(spec, np.inf)
    for k in get_vector_offsets(spec, workspace):
        incoming = simd.load(spec, state.messages, offset + k)
        source = simd.load(spec, workspace.belief, k) * weight - incoming
        if simd.get_static_radius(spec) < 0:  # otherwise all messages are finite
            source = simd.minimum(source, np.inf)  # maps the NaN of inf - inf to inf
        simd.store(workspace.source, row_length + k, source)
        minima = simd.minimum(minima, source)
    source_min = simd.reduce_min(minima)
    return min_convolve(
        spec, state.costs, slot, state.order.endpoints, state.n_labels, source_min, workspace
    )


@of.kernel
def store_message(state: MessageState, slot: Index, minimum: float, workspace: Workspace) -> None:
    """Set the message at `slot` to `workspace.message - minimum`.

    Parameters
    ----------
    state : MessageState
    slot : int
        The receiving slot: the opposite of the one passed to `compute_message`.
    minimum : float
        The result of `compute_message`, to normalize the message, or 0.
    workspace : Workspace
    """
    offset = get_message_offset(state, slot, workspace)
    for k in get_vector_offsets(state.spec, workspace):
        simd.store(
            state.messages, offset + k, simd.load(state.spec, workspace.message, k) - minimum
        )


@of.kernel
def subtract_belief(state: MessageState, slot: Index, weight: float, workspace: Workspace) -> None:
    """Subtract `weight * (belief - min(belief))` from the message at `slot`.

    This moves a fraction of a variable's belief into an edge. Labels with belief `inf` are skipped.

    Parameters
    ----------
    state : MessageState
    slot : int
        A slot of the variable whose belief is in `workspace.belief`, which is left unchanged.
    weight : float
        The non-negative fraction.
    workspace : Workspace
    """
    spec, offset = state.spec, get_message_offset(state, slot, workspace)
    minima = simd.broadcast(spec, np.inf)
    for k in get_vector_offsets(spec, workspace):
        minima = simd.minimum(minima, simd.load(spec, workspace.belief, k))
    minimum = simd.reduce_min(minima)
    for k in get_vector_offsets(spec, workspace):
        excess = (simd.load(spec, workspace.belief, k) - minimum) * weight
        message = simd.load(spec, state.messages, offset + k)
        # `excess * 0` is NaN at a forbidden label, where `minimum` then selects the old message.
        simd.store(state.messages, offset + k, simd.minimum(message - excess + excess * 0, message))
