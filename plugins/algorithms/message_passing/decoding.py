"""Sequential rounding of pairwise messages to a labelling (Kolmogorov 2006)."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import Indices, Reals, simd

from ..graph.differences import POWER
from .edge_costs import EdgeCosts, get_layout
from .min_convolution import fill_profile
from .state import MessageState, create_workspace
from .sweep_executor import Span, run_sweep
from .updates import compute_partial_belief
from .workspace import Index, Workspace, get_vector_offsets, localise_workspace


def decode_messages(
    state: MessageState, workspace: Workspace, run: of.Run
) -> tuple[Indices, float]:
    """Round the messages to a labelling, in O(edges * labels).

    Each variable in turn takes its best label, given the labels of the earlier variables and the
    messages from the later ones.

    Parameters
    ----------
    state : MessageState
    workspace : Workspace
    run : Run

    Returns
    -------
    labels : ndarray of uint32
    energy_estimate : float
        Their energy in the precision of `state`, for `Incumbent.update_labels`.

    Raises
    ------
    OutOfTimeError
        If `run` expires.
    """
    labels = np.empty(len(state.n_labels), np.uint32)

    def decode_span(span: Span, token: of.CancellationToken) -> float:
        scratch = create_workspace(state) if span.front else workspace
        return _select_labels(state, scratch, labels, span.start, span.length, span.step, token)

    return labels, sum(run_sweep(state.order, decode_span, run, backward=False)) + state.offset


@of.kernel
def _select_labels(
    state: MessageState,
    workspace: Workspace,
    labels: Indices,
    first: int,
    count: int,
    step: int,
    token: of.CancellationToken,
) -> float:
    spec, order, costs = state.spec, state.order, state.costs
    energy, workspace = 0.0, localise_workspace(spec, workspace)
    for index in range(count):
        position = np.uint64(first + index * step)
        variable = order.variables[position]
        start, middle = order.offsets[2 * position], order.offsets[2 * position + 1]
        later_count = np.int64(order.offsets[2 * position + 2]) - middle
        compute_partial_belief(state, position, middle, later_count, workspace)
        label_count = state.n_labels[variable]
        of.check_cancelled(token, 1 + ((np.int64(middle) - start + 1) * label_count >> 3))
        best_label, best_cost = 0, np.inf
        for k in get_vector_offsets(spec, workspace):
            edge_costs = simd.broadcast(spec, 0)
            i = np.int64(start)
            while i < (middle if k < label_count else start):
                slot = np.uint32(order.slots[np.uint64(i)] ^ 1)
                label = int(np.int64(labels[order.endpoints[slot]]))
                row = _load_row(spec, costs, costs.differences, slot, label, k, workspace)
                edge_costs = edge_costs + row * costs.weights[np.uint32(slot >> 1)]
                i = simd.increment_without_unrolling(i)
            totals = simd.load(spec, workspace.belief, k) + edge_costs
            totals = simd.mask_lanes(totals, label_count - k)
            simd.store(workspace.message, k, edge_costs)
            minimum = simd.reduce_min(totals)
            if minimum < best_cost:
                best_label, best_cost = k + simd.find_lane(totals, minimum), minimum
        labels[variable] = best_label
        unary = state.unary[np.uint64(variable * state.max_labels + best_label)]
        energy += np.float64(unary) + workspace.message[np.uint64(best_label)]
    return energy


@of.kernel
def _load_row(
    spec: simd.VectorSpec,
    costs: EdgeCosts,
    differences: Reals | None,
    slot: Index,
    label: int,
    k: int,
    workspace: Workspace,
) -> simd.Vector:
    """Load the unweighted costs of `label` at `slot`, for the opposite labels from k on."""
    layout, edge = get_layout(costs, slot), np.uint32(slot >> 1)
    if differences is not None:  # noqa: SIM102, Numba prunes only a test of its own
        if differences[edge, POWER]:
            fill_profile(differences, slot, label - k, simd.get_lane_count(spec), workspace.profile)
            return simd.load(spec, workspace.profile, 0)
    start = layout.start + edge * layout.edge_stride + label * layout.row_stride
    return simd.load(spec, costs.pool, start + k)
