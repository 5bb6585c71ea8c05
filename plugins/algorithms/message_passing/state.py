"""A pairwise model and its messages, as flat arrays for kernels."""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import (
    SUM_ERROR,
    Array,
    CacheKey,
    Indices,
    Reals,
    are_equal_arrays,
    freeze,
    simd,
)

from ..graph.pair_costs import get_edges, require_pairwise
from .edge_costs import (
    STENCIL,
    EdgeCosts,
    build_edge_costs,
    estimate_message_work,
    find_static_radius,
)
from .ragged_state import RaggedState
from .sweep_order import SweepOrder, build_sweep_order
from .workspace import Workspace, allocate_workspace

#: From this size of a model, float32 and a kernel for its label count are worthwhile.
_MIN_SPECIALISED_ENTRIES = 2**18
#: A label count is static only if a row fits in this many SIMD registers.
_MAX_ROW_REGISTERS = 8
#: With fewer labels, a float64 row already fits in one register.
_MIN_FLOAT32_LABELS = 5
#: Edge costs between the reciprocal and this value neither overflow nor underflow in float32.
_MAX_FLOAT32_COST = 1e10
#: A message above the dtype's maximum to this power is not restored, since sums could overflow.
_MAX_RESTORED_POWER = 0.6
#: The endpoints and the messages of a session's previous solve.
_MESSAGES_KEY = CacheKey[tuple[Indices, Reals]]()


class MessageState(NamedTuple):
    """A pairwise model and its messages, from `create_message_state`. Pass it to kernels.

    Attributes
    ----------
    order : SweepOrder
        `order.endpoints[slot]` is the variable at a slot; there are two slots per edge.
    n_labels : ndarray
        The label count of each variable.
    messages : ndarray
        All messages, as one flat array. `get_message_offset` locates that of a slot.
    message_work : int
        The work of one `compute_message`, for `oriframe.check_cancelled`.
    """

    spec: simd.VectorSpec
    order: SweepOrder
    costs: EdgeCosts
    n_labels: Array
    #: Flat, with `max_labels` entries per variable.
    unary: Reals
    max_labels: int
    messages: Reals
    #: The message of a slot is row `slot >> row_shift`.
    row_shift: int
    message_work: int
    #: The model's constant plus what was subtracted from the unaries, and its rounding error.
    offset: float
    offset_error: float


def create_message_state(
    model: of.Model,
    *,
    allow_float32: bool = False,
    order: SweepOrder | None = None,
    share_rows: bool = False,
    normalize_unary: bool = True,
) -> MessageState:
    """Create zero messages for a pairwise model.

    Parameters
    ----------
    model : Model
        A model of order at most 2. Label counts may differ, and costs may be `inf`.
    allow_float32 : bool
        Use float32 for a large model whose costs allow it. That is up to twice as fast, but the
        rounding margin of a bound is then too wide for most proofs.
    order : SweepOrder, optional
        For the built-in solvers. By default a variable's position is its index.
    share_rows : bool
        Store one message per edge, for a schedule in which each message replaces the opposite one.
    normalize_unary : bool
        Subtract each unary's minimum, so that beliefs stay small.

    Returns
    -------
    MessageState

    Raises
    ------
    UnsupportedModelError
        If the model has a factor of order 3 or more.
    LimitError
        If the messages would have more than `2 * limits.UNARY_ENTRIES` entries.
    """
    require_pairwise(model)
    order = order or build_sweep_order(get_edges(model), np.arange(model.n_variables))
    dtype = np.float32 if allow_float32 and _can_use_float32(model) else np.float64
    unary, offset, offset_error = _convert_unary(model, dtype, normalize_unary)
    label_count, lane_count = model.max_labels, simd.REGISTER_BYTES // unary.itemsize
    row_count = len(order.slots) >> share_rows
    row_length = label_count + -label_count % lane_count
    costs = build_edge_costs(model, dtype)
    is_static = (
        _is_large(model)
        and label_count <= _MAX_ROW_REGISTERS * lane_count
        and STENCIL not in costs.layouts["method"]  # its shifts need rows in memory
    )
    if is_static:
        lane_count = row_length = 2 if label_count == 2 else row_length
    limits.check_limit(row_count * row_length, 2 * limits.UNARY_ENTRIES, "message entries")
    static_values = (label_count, find_static_radius(costs)) if is_static else (0, -1)
    return MessageState(
        spec=simd.make_vector_spec(dtype.__name__, lane_count, *static_values),
        order=order,
        costs=costs,
        n_labels=model.n_labels,
        unary=freeze(unary.reshape(-1)),
        max_labels=label_count,
        messages=simd.allocate_aligned_zeros(row_count, row_length, dtype).reshape(-1),
        row_shift=int(share_rows),
        message_work=estimate_message_work(costs, label_count),
        offset=offset,
        offset_error=offset_error,
    )


def create_workspace(state: MessageState) -> Workspace:
    """Allocate the temporary rows for one thread.

    Parameters
    ----------
    state : MessageState

    Returns
    -------
    Workspace
    """
    lane_count = state.spec.itemsize // state.unary.itemsize
    row_length = state.max_labels + -state.max_labels % lane_count
    return allocate_workspace(row_length, state.unary.dtype.type)


def restore_messages(state: MessageState | RaggedState, run: of.Run) -> None:
    """In a session, start from the previous solve's messages, and cache these for the next.

    It does nothing outside a session, or if the edges or the label count have changed.

    Parameters
    ----------
    state : MessageState
        A new state, whose messages are overwritten.
    run : Run
    """
    if not run.in_session:
        return
    endpoints, messages = run.memory.get(_MESSAGES_KEY) or (state.order.endpoints, np.empty(0))
    has_same_size = messages.shape == state.messages.shape
    if has_same_size and are_equal_arrays(endpoints, state.order.endpoints):
        # This also drops `inf`: a label that the previous model forbade may now be allowed.
        limit = np.finfo(state.messages.dtype).max ** _MAX_RESTORED_POWER
        np.copyto(state.messages, messages, where=(-limit < messages) & (messages < limit))
    run.memory[_MESSAGES_KEY] = state.order.endpoints, state.messages


def _is_large(model: of.Model) -> bool:
    """Compare the work of a sweep with that of a 4-connected grid, which has 2 edges a variable."""
    edge_count = sum(map(len, model.canonical.interactions))
    return max(model.n_variables, edge_count / 2) * model.max_labels >= _MIN_SPECIALISED_ENTRIES


def _can_use_float32(model: of.Model) -> bool:
    """Return whether float32 would be much faster, and neither overflow nor underflow."""
    interactions = model.canonical.interactions
    is_large = _is_large(model) and model.max_labels >= _MIN_FLOAT32_LABELS
    return bool(is_large and interactions) and all(
        1 / _MAX_FLOAT32_COST < max(float(costs.max()), -float(costs.min())) < _MAX_FLOAT32_COST
        for batch in interactions
        for costs in batch.list_costs(model.n_labels) or ()
        if costs is not None
    )


def _convert_unary(model: of.Model, dtype: type, normalize: bool) -> tuple[Reals, float, float]:
    """Return the unaries in `dtype`, non-negative if `normalize`, with the offset and its error."""
    constant, unary, _ = model.canonical
    if not normalize or (_is_large(model) and unary.dtype == dtype and unary.min() >= 0):
        return unary.astype(dtype, copy=False), float(constant), 0.0
    normalized: Reals = np.empty(unary.shape, dtype)
    minima = np.empty(len(unary))
    _subtract_row_minima(unary, float(np.finfo(dtype).max) / 4, normalized, minima)
    return normalized, constant + float(minima.sum()), SUM_ERROR * float(np.abs(minima).sum())


@of.kernel
def _subtract_row_minima(unary: Reals, max_cost: float, normalized: Reals, minima: Reals) -> None:
    """Finite results are clipped to `max_cost`, so that none overflows to `inf`."""
    for variable in range(len(unary)):
        minimum = np.inf
        for label in range(unary.shape[1]):
            minimum = min(minimum, unary[variable, label])
        minima[variable] = minimum = minimum if minimum < np.inf else 0.0
        for label in range(unary.shape[1]):
            cost = unary[variable, label] - minimum
            normalized[variable, label] = min(cost, max_cost) if cost < np.inf else cost
