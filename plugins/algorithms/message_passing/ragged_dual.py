"""TRW-S on a sparse model, in time and memory that follow its allowed labels."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import UNIT_ROUNDOFF, Array, Reals, freeze

from ..graph.factor_graph import flatten_interactions
from ..graph.pair_costs import get_edges
from ..graph.renumbering import sort_edges
from .incumbent import Incumbent
from .ragged_state import RaggedState, RaggedWorkspace, create_ragged_state, create_ragged_workspace
from .ragged_updates import (
    UpdateRule,
    compute_ragged_belief,
    compute_ragged_message,
    count_labels,
    decode_ragged,
    index_labels,
    sweep_ragged,
)
from .reparametrisation import Reparametrisation
from .sequential_dual import BoundSum, SequentialDual, compute_spread_bound
from .state import restore_messages
from .sweep_executor import Span
from .sweep_order import build_sweep_order, build_two_front_order


class RaggedTrwsDual(SequentialDual[RaggedState]):
    """The counterpart of `TrwsDual` for a sparse model."""

    _unit_error = UNIT_ROUNDOFF

    def __init__(self, model: of.Model, run: of.Run) -> None:
        if local_order := sort_edges(model, run):
            model, variables = local_order
            order = build_sweep_order(get_edges(model), variables)
        else:
            order = run.once(build_two_front_order, get_edges(model), model.n_labels)
        self._model, self._state = model, create_ragged_state(model, order, run, share_rows=True)
        restore_messages(self._state, run)
        self._workspaces = [create_ragged_workspace(self._state, model) for _ in range(2)]
        self.sweep_work = self._state.messages.size

    def _run_sweeps(
        self, sweep_count: int, needs_bound: bool, span: Span, token: of.CancellationToken
    ) -> BoundSum:
        front, start, count, step = span
        state, rule = self._state, UpdateRule(self._state.messages, self._unit_error)
        for _ in range(sweep_count):
            sums = sweep_ragged(state, rule, start, count, step, self._workspaces[front], token)
            start, step = start + (count - 1) * step, -step
        return sums

    def propose_labels(self, incumbent: Incumbent, run: of.Run) -> None:
        incumbent.update_labels(*decode_ragged(self._state, self._workspaces[0], run))

    def reparametrise(self, run: of.Run) -> Reparametrisation:
        self._repair_messages()
        state, workspace = self._state, create_ragged_workspace(self._state, self._model)
        lengths = state.space.counts[state.order.endpoints]
        starts = np.cumulative_sum(lengths, dtype=np.int64, include_initial=True)
        unary, shifts = np.empty(len(state.space.costs)), np.empty(starts[-1])
        sums = np.zeros((2, self._model.n_variables))
        _spread_beliefs(state, workspace, unary, shifts, starts, sums, run.create_token())
        return Reparametrisation(
            state.space._replace(costs=freeze(unary)),
            flatten_interactions(self._model),
            shifts,
            starts,
            *compute_spread_bound(state, self._unit_error, sums),
        )


@of.kernel
def _spread_beliefs(
    state: RaggedState,
    workspace: RaggedWorkspace,
    unary: Reals,
    shifts: Reals,
    starts: Array,
    sums: Reals,
    token: of.CancellationToken,
) -> None:
    """Sweep forward, splitting each belief evenly between its variable and all its edges."""
    order, belief = state.order, workspace.belief
    for position, variable in enumerate(order.variables):
        first, middle = order.offsets[2 * position], order.offsets[2 * position + 1]
        end, label_count = order.offsets[2 * position + 2], count_labels(state, variable)
        compute_ragged_belief(
            state, variable, int(np.int64(middle)), int(np.int64(end)), workspace, token
        )
        minimum, weight = np.inf, 1 / (end - first + 1)
        for a in range(label_count):
            of.check_cancelled(token, 2 * (middle - first))
            for slot in order.slots[first:middle]:
                belief[a] -= shifts[starts[slot] + a]
            minimum = min(minimum, belief[a])
        sums[0, position] = sums[1, position] = minimum
        for a in range(label_count):
            belief[a] -= minimum
            unary[state.space.offsets[variable] + a] = cost = belief[a] * weight
            for slot in order.slots[first:middle]:
                index = starts[slot] + a
                shifts[index] = cost + shifts[index] if cost < np.inf else cost
        index_labels(state, variable, workspace)
        for slot in order.slots[middle:end]:
            minimum = compute_ragged_message(state, slot, weight, workspace, token)
            sums[0, position] += minimum
            sums[1, position] += abs(minimum)
            for a in range(label_count):
                shifts[starts[slot] + a] = workspace.source[a] - minimum
            for b in range(count_labels(state, order.endpoints[slot ^ 1])):
                shifts[starts[slot ^ 1] + b] = minimum - workspace.message[b]
