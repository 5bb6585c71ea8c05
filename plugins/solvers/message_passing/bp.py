"""Loopy min-sum belief propagation (Pearl 1988; Felzenszwalb and Huttenlocher 2006).

m(i -> j)(b) = min over a of unary(a) + cost(a, b) + the messages into i from all but j.
On a graph with cycles it need not converge, so the best decoded labelling is kept.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Literal, NamedTuple

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Indices, Reals, simd

from ...algorithms.graph.pair_costs import get_edges
from ...algorithms.message_passing import (
    Incumbent,
    MessageState,
    Workspace,
    compute_belief,
    compute_message,
    create_message_state,
    create_workspace,
    decode_messages,
    get_message_offset,
    restore_messages,
)
from ...algorithms.message_passing.ragged_state import create_ragged_state, create_ragged_workspace
from ...algorithms.message_passing.ragged_updates import UpdateRule, decode_ragged, sweep_ragged
from ...algorithms.message_passing.sweep_executor import Span, Visitor, run_sweep
from ...algorithms.message_passing.sweep_order import SweepOrder, build_two_front_order
from ...algorithms.message_passing.workspace import get_vector_offsets, localise_workspace

#: Iterations between decodings. It is odd, so that a period of two is not taken for convergence.
_DECODING_INTERVAL = 5


@attrs.frozen
class Bp(of.Solver):
    """Loopy belief propagation. It gives no bound, and `trws` is nearly always better.

    Parameters
    ----------
    iterations : int
        The maximum number of iterations, each of which sends every message once. The solver stops
        earlier when the decoded labels no longer change.
    damping : float
        The weight of the old message in each update, in [0, 1).
    schedule : {"sequential", "parallel"}
        "sequential" sweeps forward and backward with the newest messages; "parallel" computes all
        messages from those of the previous iteration.
    """

    paper = "Felzenszwalb and Huttenlocher 2006, Efficient belief propagation for early vision"
    accepts = of.Accepts(order=2, factor_types=(of.SparseUnary, of.Difference))

    iterations: int = attrs.field(default=50, validator=attrs.validators.ge(1))
    damping: float = attrs.field(
        default=0.0, validator=[attrs.validators.ge(0), attrs.validators.lt(1)]
    )
    schedule: Literal["sequential", "parallel"] = "sequential"

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        model, incumbent = problem.model, Incumbent(problem, run)
        order = run.once(build_two_front_order, get_edges(model), model.n_labels)
        is_parallel = self.schedule == "parallel"
        prepare = _prepare_sparse if model.canonical.is_sparse else _prepare_dense
        messages, output, visit, decode = prepare(
            model, order, is_parallel, float(self.damping), run
        )
        previous_labels = None
        with contextlib.suppress(of.OutOfTimeError):
            for iteration in range(1, self.iterations + 1):
                run_sweep(order, visit, run, backward=False)
                if is_parallel:
                    messages[:] = output
                else:
                    run_sweep(order, visit, run, backward=True)
                run.record(iterations=iteration)
                if iteration % _DECODING_INTERVAL == 1 or iteration == self.iterations:
                    labels, energy_estimate = decode()
                    incumbent.update_labels(labels, energy_estimate)
                    if previous_labels is not None and np.array_equal(previous_labels, labels):
                        break
                    previous_labels = labels
        return incumbent.to_solution()


class _Propagation(NamedTuple):
    messages: Reals
    #: Where `visit` writes: `messages`, or a copy for the parallel schedule.
    output: Reals
    visit: Visitor[object]
    decode: Callable[[], tuple[Indices, float]]


def _prepare_dense(
    model: of.Model, order: SweepOrder, is_parallel: bool, damping: float, run: of.Run
) -> _Propagation:
    state = create_message_state(model, allow_float32=True, order=order)
    restore_messages(state, run)
    workspaces = create_workspace(state), create_workspace(state)
    output = state.messages.copy() if is_parallel else state.messages

    def visit_span(span: Span, token: of.CancellationToken) -> None:
        _send_messages(
            state, output, is_parallel, damping, *span[1:], workspaces[span.front], token
        )

    decode = functools.partial(decode_messages, state, workspaces[0], run)
    return _Propagation(state.messages, output, visit_span, decode)


def _prepare_sparse(
    model: of.Model, order: SweepOrder, is_parallel: bool, damping: float, run: of.Run
) -> _Propagation:
    state = create_ragged_state(model, order, run)
    restore_messages(state, run)
    workspaces = [create_ragged_workspace(state, model) for _ in range(2)]
    output = state.messages.copy() if is_parallel else state.messages
    rule = UpdateRule(output, damping=damping, is_parallel=is_parallel)

    def visit_span(span: Span, token: of.CancellationToken) -> None:
        sweep_ragged(state, rule, *span[1:], workspaces[span.front], token)

    decode = functools.partial(decode_ragged, state, workspaces[0], run)
    return _Propagation(state.messages, output, visit_span, decode)


@of.kernel
def _send_messages(
    state: MessageState,
    output: Reals,
    is_parallel: bool,
    damping: float,
    start: int,
    count: int,
    step: int,
    workspace: Workspace,
    token: of.CancellationToken,
) -> None:
    """Write to `output` the messages to the neighbours ahead, or to all if `is_parallel`."""
    spec, offsets = state.spec, state.order.offsets
    workspace = localise_workspace(spec, workspace)
    for visit in range(count):
        position = np.uint32(start + visit * step)
        compute_belief(state, position, workspace)
        of.check_cancelled(token, state.message_work)
        first = offsets[2 * position if is_parallel or step < 0 else 2 * position + 1]
        for i in range(first, offsets[2 * position + (2 if step > 0 else 1)]):
            slot = state.order.slots[i]
            minimum = compute_message(state, slot, 1.0, workspace)
            offset = get_message_offset(state, slot ^ 1, workspace)
            for k in get_vector_offsets(spec, workspace):
                new = (simd.load(spec, workspace.message, k) - minimum) * (1 - damping)
                damped = new + simd.load(spec, state.messages, offset + k) * damping
                simd.store(output, offset + k, simd.minimum(damped, np.inf))
            of.check_cancelled(token, state.message_work)
