"""Dead-end elimination by Goldstein's criterion (Goldstein 1994).

Label a of a variable is a dead end if a reference label b is never worse:

    unary(a) - unary(b) + sum over factors of min over contexts of (cost(a) - cost(b)) >= 0.

A context is a labelling, by live labels, of a factor's other variables under which a is allowed.
If some factor has none, the sum is infinite, so hard constraints propagate by the same rule. Only
the few labels with the lowest bounds are tried as b.
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    EPSILON,
    SAFETY_MARGIN,
    Array,
    Indices,
    LabelSpace,
    Mask,
    Reals,
    build_adjacency,
)

from ..graph.factor_graph import (
    FlatFactors,
    Incidence,
    build_incidence,
    flatten_interactions,
    get_entry_cost,
    get_scope_size,
    is_clause,
    mark_neighbours,
)
from ..graph.pair_costs import get_edges, is_potts
from ..graph.potts_dominance import PottsDominance

#: The maximum number of reference labels per visit to a variable.
_MAX_REFERENCES = 3
#: A variable is skipped if one comparison of its labels would read more costs than this.
_MAX_COMPARISON_SIZE = 2**22


class Domains(NamedTuple):
    #: The first `live_count[v]` entries of variable v are its live labels, in ascending order.
    space: LabelSpace
    live_count: Array
    #: The warm start, in which a dead end is replaced by the label that dominates it.
    start: Indices
    is_stale: Mask


class _Graph(NamedTuple):
    factors: FlatFactors
    links: Incidence


class _Scratch(NamedTuple):
    """All but `context` have an element per live label of one variable."""

    #: A lower bound on the label's cost; `inf` once it has been the reference.
    label_bounds: Reals
    #: The minimum by which the label costs more than the reference, in total.
    excess: Reals
    #: The same in one factor.
    factor_excess: Reals
    #: The sum of the absolute terms of `excess`, which bounds its rounding error.
    magnitude: Reals
    #: For each variable of a factor's scope, an index into its live labels.
    context: Array


def create_dominance_test(model: of.Model) -> PottsDominance | None:
    """Return the quick test for dead ends of a sparse Potts model; None for any other."""
    if not (model.canonical.is_sparse and model.canonical.interactions and is_potts(model)):
        return None
    adjacency = build_adjacency(model.n_variables, get_edges(model))
    return PottsDominance.from_model(model, adjacency, 1 + SAFETY_MARGIN)


def eliminate_dead_ends(model: of.Model, start: Indices, run: of.Run) -> Domains:
    """Remove dead ends until none is found. Raise OutOfTimeError if `run` expires."""
    factors, space = flatten_interactions(model), model.canonical.label_space
    labels = space.labels[space.find_pairs_or_cheapest(start)]
    if dominance := create_dominance_test(model):
        space = dominance.drop_dominated_pairs(labels)
    graph, label_counts = _Graph(factors, build_incidence(model.n_variables, factors)), space.counts
    domains = Domains(
        space._replace(labels=space.labels.copy(), costs=space.costs.copy()),
        label_counts.astype(np.int32),
        labels,
        np.ones(model.n_variables, bool),
    )
    max_labels = label_counts.max()
    scratch = _Scratch._make([*np.empty((4, max_labels)), np.zeros(model.traits.order, np.int64)])
    run.require_time()
    _prune_domains(graph, domains, scratch, run.create_token())
    run.require_time()
    return domains


@of.kernel
def _prune_domains(
    graph: _Graph, domains: Domains, scratch: _Scratch, token: of.CancellationToken
) -> None:
    """Visit the variables cyclically until none is stale."""
    v = skipped_count = 0
    while skipped_count < len(domains.live_count):
        skipped_count += 1
        if domains.is_stale[v]:
            old_count, reference = domains.live_count[v], -1
            of.check_cancelled(token, skipped_count + _MAX_REFERENCES * old_count)
            if old_count > 1 and _count_reads(graph, domains, v, token) <= _MAX_COMPARISON_SIZE:
                error = (graph.links.first[v + 1] - graph.links.first[v] + 1) * EPSILON
                # The first comparison has no reference, and gives the labels' bounds.
                for _ in range(min(old_count, _MAX_REFERENCES) + 1):
                    _compute_excess(graph, domains, scratch, v, reference, token)
                    reference = _remove_dominated(domains, scratch, v, reference, error)
                    if reference < 0:
                        break
            if domains.live_count[v] < old_count:
                mark_neighbours(graph.factors, graph.links, v, domains.is_stale)
            domains.is_stale[v], skipped_count = False, 0
        v = v + 1 if v + 1 < len(domains.live_count) else 0


@of.kernel
def _count_reads(graph: _Graph, domains: Domains, v: int, token: of.CancellationToken) -> float:
    """Count the costs that one comparison of the labels of `v` reads."""
    factors, links, total = graph.factors, graph.links, 0.0
    for f in links.factor[links.first[v] : links.first[v + 1]]:
        scope, table_size = factors.variable[factors.start[f] : factors.start[f + 1]], 1.0
        of.check_cancelled(token, len(scope))
        for u in scope:
            table_size *= domains.live_count[u]
        total += 4 if is_clause(factors, f) else table_size
    return total


@of.kernel
def _compute_excess(
    graph: _Graph,
    domains: Domains,
    scratch: _Scratch,
    v: int,
    reference: int,
    token: of.CancellationToken,
) -> None:
    """Compute each live label's excess over that of index `reference`, or over 0 if it is -1."""
    factors, links = graph.factors, graph.links
    _, excess, factor_excess, magnitude, context = scratch
    labels, costs = _get_live_entries(domains, v)
    reference_cost = costs[reference] if reference >= 0 else 0.0
    for k in range(len(labels)):
        excess[k] = _subtract_cost(costs[k], reference_cost)
        magnitude[k] = abs(excess[k])
    for link in range(links.first[v], links.first[v + 1]):
        f, stride = links.factor[link], links.stride[link]
        factor_excess[: len(labels)], has_next = np.inf, True
        while has_next:
            entry, has_next = _advance_context(graph, domains, context, f, v)
            if reference >= 0:
                reference_cost = get_entry_cost(factors, f, entry + labels[reference] * stride)
            for k, a in enumerate(labels):
                cost = get_entry_cost(factors, f, entry + a * stride)
                factor_excess[k] = min(factor_excess[k], _subtract_cost(cost, reference_cost))
            of.check_cancelled(token, len(labels) + get_scope_size(factors, f) + 4)
        for k in range(len(labels)):
            is_forbidden = max(excess[k], factor_excess[k]) == np.inf
            excess[k] = np.inf if is_forbidden else excess[k] + factor_excess[k]
            magnitude[k] += abs(factor_excess[k])


@of.kernel
def _get_live_entries(domains: Domains, v: int) -> tuple[Indices, Reals]:
    start = domains.space.offsets[v]
    end = start + domains.live_count[v]
    return domains.space.labels[start:end], domains.space.costs[start:end]


@of.kernel
def _subtract_cost(cost: float, reference_cost: float) -> float:
    return cost - reference_cost if cost < np.inf else np.inf


@of.kernel
def _advance_context(
    graph: _Graph, domains: Domains, context: Array, f: int, v: int
) -> tuple[int, bool]:
    """Return the entry of `f` under `context` with `v` at 0, and whether a next context exists.

    `context` is a mixed-radix counter, which is incremented in the same pass.
    """
    factors, has_next = graph.factors, False
    entry, first_slot = factors.offset[f], factors.start[f]
    # The only clauses here are monomials, whose extremes are at their first and last contexts.
    increments_all = is_clause(factors, f)
    for k, u in enumerate(factors.variable[factors.start[f] : factors.start[f + 1]]):
        if u != v:
            label = domains.space.labels[np.uint64(domains.space.offsets[u] + context[k])]
            entry += factors.stride[first_slot + k] * label
            if increments_all or not has_next:
                context[k] = context[k] + 1 if context[k] + 1 < domains.live_count[u] else 0
                has_next |= context[k] > 0
    return entry, has_next


@of.kernel
def _remove_dominated(
    domains: Domains, scratch: _Scratch, v: int, reference: int, error: float
) -> int:
    """Remove the labels that `reference` dominates, and return the next reference, or -1."""
    bounds, excess, _, magnitude, _ = scratch
    labels, costs = _get_live_entries(domains, v)
    count, best, reference_label = 0, 0, labels[max(reference, 0)]
    for k, a in enumerate(labels):
        if not (reference >= 0 and k != reference and excess[k] >= error * magnitude[k]):
            bounds[count] = excess[k] if reference < 0 else np.inf if k == reference else bounds[k]
            best = count if bounds[count] < bounds[best] else best
            labels[count], costs[count], count = a, costs[k], count + 1
        elif domains.start[v] == a:
            domains.start[v] = reference_label
    domains.live_count[v] = count
    return best if count > 1 and (reference < 0 or bounds[best] < np.inf) else -1
