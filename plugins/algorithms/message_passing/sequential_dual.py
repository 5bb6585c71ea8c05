"""The part of TRW-S that does not depend on how messages are stored: sweeps and the bound."""

import functools
from abc import abstractmethod

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    BOUND_ROUNDING_COUNT,
    FLOAT32_UNDERFLOW_ERROR,
    MESSAGE_ROUNDING_COUNT,
    SLACK_ROUNDING_COUNT,
    Reals,
)

from .dual_ascent import DualAscent
from .ragged_state import RaggedState
from .state import MessageState
from .sweep_executor import Span, run_sweep

#: A part of the bound, and the sum of the absolute values of its terms.
BoundSum = tuple[float, float]


class SequentialDual[S: (MessageState, RaggedState)](DualAscent):
    """TRW-S on a pairwise model. Between iterations, all messages point to earlier variables."""

    _state: S
    #: The relative error of one operation.
    _unit_error: float
    #: Approximately how much the last bound was lowered to cover rounding.
    _rounding_loss = 0.0
    #: Whether a sweep was cancelled, so that some messages point to later variables.
    _is_interrupted = False

    @abstractmethod
    def _run_sweeps(
        self, sweep_count: int, needs_bound: bool, span: Span, token: of.CancellationToken
    ) -> BoundSum:
        """Visit `span` `sweep_count` times, in alternating directions.

        If `needs_bound`, return the last sweep's part of the bound.
        """

    def iterate(self, count: int, run: of.Run) -> float:
        self._repair_messages()
        order = self._state.order
        try:
            if order.fronts_end:
                for sweep in range(1, 2 * count + 1):
                    is_last, is_backward = sweep == 2 * count, sweep % 2 == 0
                    visit = functools.partial(self._run_sweeps, 1, is_last)
                    sums = run_sweep(order, visit, run, backward=is_backward, split_fronts=is_last)
            else:
                span = Span(0, 0, len(order.variables), 1)
                sums = [self._run_sweeps(2 * count, True, span, run.create_token())]
        except of.OutOfTimeError:
            self._is_interrupted = True
            return -np.inf
        total, magnitude = map(sum, zip(*sums, strict=True))
        rounding_count = MESSAGE_ROUNDING_COUNT + 2 * BOUND_ROUNDING_COUNT
        self._rounding_loss = rounding_count * self._unit_error * magnitude
        return _compute_bound(self._state, self._unit_error, total, magnitude)

    def _repair_messages(self) -> None:
        """Any finite messages are valid, but an `inf` that is read at the wrong end is not."""
        if self._is_interrupted:
            messages, self._is_interrupted = self._state.messages, False
            messages[~np.isfinite(messages)] = 0


def compute_spread_bound(
    state: MessageState | RaggedState, unit_error: float, sums: Reals
) -> tuple[float, float]:
    """Return the bound and rounding factor of a reparametrisation, from a `BoundSum` per column."""
    total, magnitude = sums.sum(axis=1).tolist()
    error = unit_error * (int(np.diff(state.order.offsets[::2]).max()) + SLACK_ROUNDING_COUNT)
    bound = _compute_bound(state, unit_error, total, magnitude)
    return bound - error * magnitude if bound < np.inf else bound, 1 - error


def _compute_bound(
    state: MessageState | RaggedState, unit_error: float, total: float, magnitude: float
) -> float:
    if not total < np.inf:  # NaN also arises only from a variable with no allowed label
        return np.inf
    is_float32 = state.messages.dtype == np.float32
    underflow = FLOAT32_UNDERFLOW_ERROR * len(state.order.slots) if is_float32 else 0.0
    margin = BOUND_ROUNDING_COUNT * unit_error * magnitude
    return state.offset + total - margin - state.offset_error - underflow
