"""Sequential tree-reweighted message passing, TRW-S (Kolmogorov 2006).

A variable with p edges behind it and q ahead sends 1 / max(p, q) of its belief along each edge
ahead. The minima of those messages and of the remaining beliefs add up to a lower bound.

Unaries and messages are non-negative, so the rounding error at a label is a few ulps of that
label's belief. Each variable reduces its weight by that much, which makes the bound valid in any
precision and for costs of mixed magnitudes.
"""

import logging

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    MESSAGE_ROUNDING_COUNT,
    POLL_INTERVAL,
    Reals,
    add_compensated,
    simd,
)

from ..graph.factor_graph import flatten_interactions
from ..graph.flat_unary import build_full_space, remove_padding
from ..graph.pair_costs import get_edges
from .decoding import decode_messages
from .dual_ascent import DualAscent
from .edge_costs import compute_unit_error
from .incumbent import Incumbent
from .ragged_dual import RaggedTrwsDual
from .reparametrisation import Reparametrisation
from .sequential_dual import BoundSum, SequentialDual, compute_spread_bound
from .state import MessageState, create_message_state, create_workspace, restore_messages
from .sweep_executor import Span
from .sweep_order import build_two_front_order
from .updates import compute_message, compute_partial_belief, store_message
from .workspace import Index, Workspace, localise_workspace

#: Cheap visits are counted for cancellation in blocks: a check per pixel would add 4% to a sweep.
_VISITS_PER_CHECK = 64
#: From this much work per message, every visit is checked.
_MIN_EXPENSIVE_MESSAGE_WORK = 1024
#: The degree of a pixel. Variables of higher degree check for cancellation after each message.
_GRID_DEGREE = 4

_logger = logging.getLogger(__name__)


def create_trws_dual(model: of.Model, run: of.Run) -> DualAscent:
    """Return TRW-S with the message layout that suits a pairwise model."""
    return RaggedTrwsDual(model, run) if model.canonical.is_sparse else TrwsDual(model, run)


class TrwsDual(SequentialDual[MessageState]):
    """TRW-S with a row of `max_labels` entries for each message."""

    def __init__(self, model: of.Model, run: of.Run) -> None:
        self._model = model
        order = run.once(build_two_front_order, get_edges(model), model.n_labels)
        state = create_message_state(model, allow_float32=True, order=order, share_rows=True)
        restore_messages(state, run)
        self._set_state(state)

    def _set_state(self, state: MessageState) -> None:
        self._workspaces = create_workspace(state), create_workspace(state)
        self._unit_error = compute_unit_error(state.costs)
        self._iteration_work = state.message_work * (
            2 * len(state.n_labels) + len(state.order.slots)
        )
        # If possible, poll only between iterations, so that cancelled messages have one direction.
        is_short = self._iteration_work <= POLL_INTERVAL
        self._state = state._replace(message_work=0) if is_short else state
        self.sweep_work = state.messages.size / 2
        self._rounding_loss = 0.0

    def _get_float64_state(self) -> MessageState:
        """Return the state, or a float64 copy of it."""
        old = self._state
        if old.unary.dtype == np.float64:
            return old
        new = create_message_state(self._model, order=old.order, share_rows=True)
        target, source = (s.messages.reshape(len(s.costs.weights), -1) for s in (new, old))
        target[:, : old.max_labels] = source[:, : old.max_labels]
        return new

    def _run_sweeps(
        self, sweep_count: int, needs_bound: bool, span: Span, token: of.CancellationToken
    ) -> BoundSum:
        front, start, count, step = span
        arguments = self._unit_error, self._workspaces[front], self._iteration_work, token
        return _run_sweeps(self._state, sweep_count, needs_bound, start, count, step, *arguments)

    def propose_labels(self, incumbent: Incumbent, run: of.Run) -> None:
        incumbent.update_labels(*decode_messages(self._state, self._workspaces[0], run))
        is_float32 = self._state.unary.dtype == np.float32
        if is_float32 and incumbent.gap < 2 * self._rounding_loss and not incumbent.is_proved:
            _logger.debug("trws switches to float64: the gap is within float32 rounding")
            self._set_state(self._get_float64_state())

    def reparametrise(self, run: of.Run) -> Reparametrisation:
        self._repair_messages()
        state, n_labels = self._get_float64_state(), self._model.n_labels
        unary = np.empty((len(n_labels), state.max_labels))
        shifts = np.empty((len(state.order.slots), state.max_labels))
        sums = np.zeros((2, len(unary)))
        _spread_beliefs(state, create_workspace(state), unary, shifts, sums, run.create_token())
        return Reparametrisation(
            build_full_space(n_labels, remove_padding(unary, n_labels)),
            flatten_interactions(self._model),
            shifts.reshape(-1),
            np.arange(0, shifts.size, state.max_labels),
            *compute_spread_bound(state, compute_unit_error(state.costs), sums),
        )


@of.kernel
def _run_sweeps(
    state: MessageState,
    sweep_count: int,
    needs_bound: bool,
    start: int,
    count: int,
    step: int,
    unit_error: float,
    workspace: Workspace,
    iteration_work: int,
    token: of.CancellationToken,
) -> BoundSum:
    """Implement `SequentialDual._run_sweeps`."""
    offsets, workspace = state.order.offsets, localise_workspace(state.spec, workspace)
    total = compensation = magnitude = 0.0
    block_size = _VISITS_PER_CHECK if state.message_work < _MIN_EXPENSIVE_MESSAGE_WORK else 1
    for remaining in range(sweep_count - 1, -1, -1):
        is_summed = needs_bound and not remaining
        for i in range(count):
            if not i & (block_size - 1):
                of.check_cancelled(token, 3 * block_size * state.message_work)
            position = np.uint32(start + i * step)
            first = np.int64(offsets[np.uint32(2 * position)])
            middle = np.int64(offsets[np.uint32(2 * position + 1)])
            end = np.int64(offsets[np.uint32(2 * position + 2)])
            first_out, out_degree = (first, middle - first) if step < 0 else (middle, end - middle)
            if (
                simd.get_static_label_count(state.spec)
                and not is_summed
                and end - first == _GRID_DEGREE
                and out_degree == 2
            ):
                # Constant degrees let the compiler remove all loops for an interior pixel.
                _update_variable(
                    state, position, first, _GRID_DEGREE, first_out, 2, unit_error, workspace, token
                )
                continue
            term, term_magnitude = _update_variable(
                state,
                position,
                first,
                end - first,
                first_out,
                out_degree,
                unit_error,
                workspace,
                token,
            )
            if is_summed:
                total, compensation = add_compensated(total, compensation, term)
                magnitude += term_magnitude
        start, step = start + (count - 1) * step, -step
        if remaining and not remaining % 2:
            of.check_cancelled(token, iteration_work)
    return total + compensation, magnitude


@of.kernel
def _update_variable(
    state: MessageState,
    position: Index,
    first: Index,
    degree: Index,
    first_out: Index,
    out_degree: Index,
    unit_error: float,
    workspace: Workspace,
    token: of.CancellationToken,
) -> BoundSum:
    """Send along `out_degree` slots from `first_out`, of the `degree` slots from `first`."""
    chain_count = int(max(out_degree, degree - out_degree, 1))
    weight = (1 - unit_error * (int(degree) + MESSAGE_ROUNDING_COUNT)) / chain_count
    belief_min = compute_partial_belief(state, position, first, degree, workspace)
    total = magnitude = weight * (chain_count - int(out_degree)) * belief_min
    for i in range(out_degree):
        slot = state.order.slots[np.uint64(first_out + i)]
        minimum = compute_message(state, slot, weight, workspace)
        store_message(state, slot, minimum, workspace)  # `slot` and `slot ^ 1` share a row
        total += minimum
        magnitude += abs(minimum)
        if degree > _GRID_DEGREE:
            of.check_cancelled(token, state.message_work)
    return total, magnitude


@of.kernel
def _spread_beliefs(
    state: MessageState,
    workspace: Workspace,
    unary: Reals,
    shifts: Reals,
    sums: Reals,
    token: of.CancellationToken,
) -> None:
    """Sweep forward, splitting each belief evenly between its variable and all its edges.

    The messages are unchanged. Column p of `sums` receives the `BoundSum` of position p.
    """
    order, label_count, belief = state.order, unary.shape[1], workspace.belief
    for position in range(len(unary)):
        of.check_cancelled(token, label_count)
        first, middle = order.offsets[2 * position], order.offsets[2 * position + 1]
        end = order.offsets[2 * position + 2]
        compute_partial_belief(state, position, np.int64(middle), np.int64(end) - middle, workspace)
        minimum = np.inf
        for a in range(label_count):
            for i in range(first, middle):
                belief[a] -= shifts[order.slots[i], a]
            minimum = min(minimum, belief[a])
        sums[0, position] = sums[1, position] = minimum
        weight = 1 / (end - first + 1)
        for a in range(label_count):
            belief[a] -= minimum
            unary[order.variables[position], a] = cost = belief[a] * weight
            for i in range(first, middle):
                slot = order.slots[i]
                shifts[slot, a] = cost + shifts[slot, a] if cost < np.inf else cost
        for i in range(middle, end):
            slot = order.slots[i]
            minimum = compute_message(state, slot, weight, workspace)
            sums[0, position] += minimum
            sums[1, position] += abs(minimum)
            of.check_cancelled(token, state.message_work + 2 * label_count)
            for a in range(label_count):
                shifts[slot, a] = workspace.source[len(belief) + a] - minimum
                shifts[slot ^ 1, a] = minimum - workspace.message[a]
