"""Min-marginals and the k best labellings, from the messages of one elimination.

Given the labels of its separator, a label's regret is its cost in its bucket minus the least such
cost. The energy of a labelling is the minimum energy plus the regrets of all its labels.
The buckets must cover all the variables of a feasible model, and have their messages computed.

Min-marginals take one pass from the last bucket to the first. For the k best, the labellings are
partitioned (Lawler, 1972; Nilsson, 1998): each differs from an earlier one by a step to the next
best label of one variable, after which the variables that are decoded later have no regret.
"""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Reals, freeze

from ..graph.factor_graph import compute_entry_index, find_stride
from .buckets import Buckets, sum_label_costs
from .tables import find_argmin, increment_labels


class _Decoding(NamedTuple):
    labels: Indices
    #: By rank: the rise in regret from the variable's label to its next best.
    steps: Reals


def compute_bucket_min_marginals(buckets: Buckets, unary: Reals, run: of.Run) -> Reals:
    """Return the min-marginals minus the minimum energy, in O(`Ordering.work` * width) time."""
    n_labels, factors = buckets.n_labels, buckets.factors
    gaps = np.full((len(n_labels), n_labels.max()), np.inf)
    separator_gaps = np.full(len(factors.pool) - factors.offset[-len(n_labels)], np.inf)
    labels, scratch = np.zeros(len(n_labels), np.uint32), np.empty(gaps.shape[1])
    _distribute_regrets(buckets, unary, separator_gaps, labels, scratch, gaps, run.create_token())
    return gaps


@of.kernel
def _distribute_regrets(
    buckets: Buckets,
    unary: Reals,
    separator_gaps: Reals,
    labels: Indices,
    scratch: Reals,
    gaps: Reals,
    token: of.CancellationToken,
) -> None:
    """`separator_gaps` has the least total regret for each entry of each message."""
    factors = buckets.factors
    first_message = len(factors.weight) - len(buckets.order)
    base = factors.offset[first_message]
    for rank in range(len(buckets.order) - 1, -1, -1):
        v, message = buckets.order[rank], first_message + rank
        scope = factors.variable[factors.start[message] : factors.start[message + 1]]
        costs, entry, has_next = scratch[: buckets.n_labels[v]], factors.offset[message], True
        while has_next:
            of.check_cancelled(token, 4)
            gap = separator_gaps[entry - base] if len(scope) else 0.0
            if gap < np.inf:
                of.check_cancelled(token, sum_label_costs(buckets, unary, v, labels, costs))
                minimum = costs[find_argmin(costs)]
                for label in range(len(costs)):
                    costs[label] = (costs[label] - minimum) + gap
                    gaps[v, label] = min(gaps[v, label], costs[label])
                f = buckets.first_factor[v]
                while f >= first_message:  # the messages precede the model's factors
                    start = compute_entry_index(factors, f, labels) - base
                    stride = find_stride(factors, f, v)
                    for label in range(len(costs)):
                        index = np.uint64(start + label * stride)
                        separator_gaps[index] = min(separator_gaps[index], costs[label])
                    f = buckets.next_factor[f]
            entry, has_next = entry + 1, increment_labels(buckets.n_labels, scope, labels)


def iter_bucket_labellings(
    buckets: Buckets, unary: Reals, count: int, run: of.Run
) -> Iterator[Indices]:
    """Yield the `count` best labellings in order. Each takes one decoding pass at most."""
    n, token = len(buckets.order), run.create_token()
    scratch = np.empty(buckets.n_labels.max())
    # An entry is a labelling's total regret, its parent, and its index in the parent's
    # successors. A parent has only its best remaining successor in the heap.
    heap: list[tuple[float, int, int]] = []
    parents: list[tuple[Indices, Array, Reals]] = []

    def push_successor(parent: int, index: int) -> None:
        if index < len(regrets := parents[parent][2]):
            heapq.heappush(heap, (float(regrets[index]), parent, index))

    optimum = current = _Decoding(np.zeros(n, np.uint32), np.empty(n))
    regret, rank = 0.0, n
    for remaining in range(count, 0, -1):
        run.require_time()
        _decode_successor(buckets, unary, optimum, rank, current, scratch, token)
        yield freeze(current.labels.copy())
        steps = current.steps[: rank + 1]
        ranks = np.flatnonzero(steps < np.inf)
        if len(ranks) > remaining:
            ranks = ranks[steps[ranks].argpartition(remaining)[:remaining]]
        ranks = ranks[steps[ranks].argsort(kind="stable")]
        parents.append((current.labels, ranks, regret + steps[ranks]))
        push_successor(len(parents) - 1, 0)
        if not heap:
            return
        regret, parent, index = heapq.heappop(heap)
        push_successor(parent, index + 1)
        labels, ranks, _ = parents[parent]
        current, rank = _Decoding(labels.copy(), np.empty(n)), int(ranks[index])


@of.kernel
def _decode_successor(
    buckets: Buckets,
    unary: Reals,
    optimum: _Decoding,
    start: int,
    out: _Decoding,
    scratch: Reals,
    token: of.CancellationToken,
) -> None:
    """Advance the variable of rank `start` to its next best label, and decode the lower ranks.

    A variable whose separator has the labels of `optimum` is copied from it. If `start` is the
    variable count, all are decoded.
    """
    factors, n = buckets.factors, len(out.labels)
    for rank in range(min(start, n - 1), -1, -1):
        v, message = buckets.order[rank], len(factors.weight) - n + rank
        is_changed = start in (rank, n)
        for slot in range(factors.start[message], factors.start[message + 1]):
            u = factors.variable[slot]
            is_changed |= out.labels[u] != optimum.labels[u]
        if not is_changed:
            out.labels[v], out.steps[rank] = optimum.labels[v], optimum.steps[rank]
            continue
        costs, previous = scratch[: buckets.n_labels[v]], out.labels[v]
        out.labels[v] = 0
        of.check_cancelled(token, sum_label_costs(buckets, unary, v, out.labels, costs))
        if rank == start:
            previous_cost = costs[previous]
            for label in range(len(costs)):
                if costs[label] < previous_cost or (
                    costs[label] == previous_cost and label <= previous
                ):
                    costs[label] = np.inf
        out.labels[v] = best = find_argmin(costs)
        cost, costs[best] = costs[best], np.inf
        out.steps[rank] = costs[find_argmin(costs)] - cost
