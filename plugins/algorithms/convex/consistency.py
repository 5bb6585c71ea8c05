"""Arc consistency, which decides the feasibility of submodular hard constraints.

The allowed pairs of such an edge are closed under taking minima. So once every label has a support
on every edge, the least label of each variable gives a feasible labelling.
"""

import numpy as np

import oriframe as of
from oriframe.plugin_api import Adjacency, Indices, Mask, build_adjacency

from ..graph.pair_costs import get_table_entry
from .costs import OrderedEdges


def find_feasible_labels(model: of.Model, edges: OrderedEdges, run: of.Run) -> Mask:
    """Return the labels that occur in feasible labellings. If there is none, a row is empty."""
    is_allowed = model.canonical.unary < np.inf
    if edges.costs.pool.max(initial=0) == np.inf:
        count = model.n_variables
        adjacency, queue = build_adjacency(count, edges.edges), np.arange(count, dtype=np.uint32)
        _propagate_supports(
            edges, adjacency, is_allowed, queue, np.ones(count, bool), run.create_token()
        )
    return is_allowed


@of.kernel
def _propagate_supports(
    edges: OrderedEdges,
    adjacency: Adjacency,
    is_allowed: Mask,
    queue: Indices,
    is_queued: Mask,
    token: of.CancellationToken,
) -> None:
    """Revise the neighbours of each queued variable. `queue` is a ring buffer that starts full."""
    offsets, neighbours, arcs = adjacency
    front, back = 0, len(queue)
    while front < back:
        i, front = queue[front % len(queue)], front + 1
        is_queued[i] = False
        for k in range(offsets[i], offsets[i + 1]):
            j = neighbours[k]
            if (
                _revise_arc(edges, arcs[k], is_allowed[i], is_allowed[j], token)
                and not is_queued[j]
            ):
                queue[back % len(queue)], back, is_queued[j] = j, back + 1, True


@of.kernel
def _revise_arc(
    edges: OrderedEdges, arc: int, supports: Mask, labels: Mask, token: of.CancellationToken
) -> bool:
    """Remove the `labels` at the head of `arc` that have no support, and return if any had none."""
    table, has_changed, least_support = edges.costs.table[arc // 2], False, 0
    for label in range(len(labels)):
        if not labels[label]:
            continue
        labels[label] = False
        for support in range(least_support, len(supports)):  # the least support never decreases
            a, b = (label, support) if arc % 2 else (support, label)
            if supports[support] and get_table_entry(edges.costs, table, a, b) < np.inf:
                labels[label], least_support = True, support
                break
        has_changed |= not labels[label]
        of.check_cancelled(token, 1 if labels[label] else len(supports))
    return has_changed
