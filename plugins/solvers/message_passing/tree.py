"""Dynamic programming on a forest: one sweep of messages to the roots, then backtracking."""

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, MinMarginals, Reals, freeze, group_rows

from ...algorithms.graph.pair_costs import get_edges
from ...algorithms.graph.parallel_edges import merge_parallel_edges
from ...algorithms.message_passing import (
    MessageState,
    Workspace,
    compute_belief,
    compute_message,
    create_message_state,
    create_workspace,
    decode_messages,
    get_degree,
    get_slot,
    store_message,
)
from ...algorithms.message_passing.ragged_state import create_ragged_state, create_ragged_workspace
from ...algorithms.message_passing.ragged_updates import UpdateRule, decode_ragged, sweep_ragged
from ...algorithms.message_passing.sweep_order import SweepOrder, build_sweep_order


@attrs.frozen
class Tree(of.Solver):
    """Exact on chains, trees and forests, in time linear in the labels for Potts and the like."""

    paper = "Felzenszwalb and Huttenlocher 2005, Pictorial structures for object recognition"
    accepts = of.Accepts(order=2, forest=True, factor_types=(of.SparseUnary, of.Difference))
    exact = True
    gives_bound = True

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        if structure.factor_count >= structure.variable_count:
            return None
        work = 100 * structure.link_count + 5 * structure.link_label_count
        return of.Estimate(self, work, "fewer edges than variables", is_conclusive=True)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        model = problem.model
        order = run.once(_build_tree_order, get_edges(model), model.n_labels)
        if order is None:
            _require_forest(model)
            if model.has_label_gaps:  # parallel edges may be merged into tables
                return run.solve({"preprocess": ["lower"], "solver": self}, problem)
            model, order = _merge_and_order(model)
        # Without normalization, an entry is a sum of costs that one labelling pays, so its rounding
        # error is relative to that labelling's magnitude.
        solve = _solve_sparse if model.canonical.is_sparse else _solve_dense
        return of.Solution.proved(solve(model, order, run))

    def compute_min_marginals(self, model: of.Model, run: of.Run) -> MinMarginals:
        if (order := _build_tree_order(get_edges(model), model.n_labels)) is None:
            _require_forest(model)
            model, order = _merge_and_order(model)
        gaps = np.empty((model.n_variables, model.max_labels))
        return MinMarginals(_solve_dense(model, order, run, gaps), gaps)


def _require_forest(model: of.Model) -> None:
    pairs, _ = group_rows(np.sort(get_edges(model)))
    if _build_tree_order(pairs, model.n_labels) is None:
        raise of.UnsupportedModelError(
            "the graph has a cycle, and only forests are accepted. Choose `trws` or `auto`."
        )


def _merge_and_order(model: of.Model) -> tuple[of.Model, SweepOrder]:
    """Return a forest without its parallel edges, and an order with parents first."""
    model = merge_parallel_edges(model)
    order = _build_tree_order(get_edges(model), model.n_labels)
    assert order is not None
    return model, order


def _solve_dense(
    model: of.Model, order: SweepOrder, run: of.Run, gaps: Reals | None = None
) -> Indices:
    """Return an optimum, and fill `gaps` with each min-marginal minus the optimal energy."""
    state = create_message_state(model, order=order, share_rows=True, normalize_unary=False)
    workspace = create_workspace(state)
    _send_messages(state, workspace, np.empty((0, 0)), run.create_token())
    labels, _ = decode_messages(state, workspace, run)
    if gaps is not None:
        _send_messages(state, workspace, gaps, run.create_token())
    return labels


def _solve_sparse(model: of.Model, order: SweepOrder, run: of.Run) -> Indices:
    state = create_ragged_state(model, order, run, share_rows=True, normalize_unary=False)
    workspace, count = create_ragged_workspace(state, model), model.n_variables
    rule = UpdateRule(state.messages, normalizes=False)
    sweep_ragged(state, rule, count - 1, count, -1, workspace, run.create_token())
    return decode_ragged(state, workspace, run)[0]


def _build_tree_order(edges: Indices, n_labels: Array) -> SweepOrder | None:
    """Return an order with parents first; None if there is a cycle or a repeated edge."""
    degrees, neighbour_xors, queue = np.zeros((3, len(n_labels)), np.uint32)
    is_forest = _remove_leaves(freeze(edges), degrees, neighbour_xors, queue) == len(n_labels)
    return build_sweep_order(edges, queue[::-1]) if is_forest else None


@of.kernel
def _remove_leaves(
    edges: Indices, degrees: Indices, neighbour_xors: Indices, queue: Indices
) -> int:
    """Move leaves to `queue` until none remains. The XOR of a leaf's neighbours is its parent."""
    for edge in range(len(edges)):
        for end in range(2):
            degrees[edges[edge, end]] += 1
            neighbour_xors[edges[edge, end]] ^= edges[edge, 1 - end]
    head = tail = 0
    for variable in range(len(degrees)):
        if degrees[variable] <= 1:
            queue[tail] = variable
            tail += 1
    while head < tail:
        leaf = queue[head]
        head += 1
        if degrees[leaf]:
            parent = neighbour_xors[leaf]
            degrees[parent] -= 1
            neighbour_xors[parent] ^= leaf
            if degrees[parent] == 1:
                queue[tail] = parent
                tail += 1
    return tail


@of.kernel
def _send_messages(
    state: MessageState, workspace: Workspace, gaps: Reals, token: of.CancellationToken
) -> None:
    """Send to the roots if `gaps` is empty. Otherwise send back to the leaves, and fill `gaps`."""
    offsets, count = state.order.offsets, len(state.n_labels)
    for step in range(count):
        position = step if len(gaps) else count - 1 - step
        start, stop = 0, np.int64(offsets[2 * position + 1]) - offsets[2 * position]
        # An edge stores only its latest message, which `compute_message` takes out of the belief.
        minimum = compute_belief(state, position, workspace)
        if len(gaps):
            start, stop = stop, get_degree(state, position)
            for label in range(gaps.shape[1]):
                gaps[state.order.variables[position], label] = workspace.belief[label] - minimum
        for index in range(start, stop):
            of.check_cancelled(token, 2 * state.message_work)
            slot = get_slot(state, position, index)
            compute_message(state, slot, 1.0, workspace)
            store_message(state, slot ^ 1, 0.0, workspace)
