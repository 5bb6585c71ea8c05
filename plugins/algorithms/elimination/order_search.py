"""The search for a cheap elimination order: randomised min-fill, and one banded order."""

import math

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array

from ..graph.cuthill_mckee import build_neighbour_matrix, compute_cuthill_mckee_order
from ..graph.factor_graph import FlatFactors, get_orders
from .ordering import Ordering, OrderingRule, compute_greedy_ordering, create_min_fill_rule

#: The maximum number of orders that are tried.
_MAX_ATTEMPTS = 200
#: The fixed cost of one attempt, in the unit of `Ordering.work`.
_ATTEMPT_WORK = 2**17
#: The search may cost this fraction of the elimination along the best order so far.
_MAX_SEARCH_FRACTION = 0.25


def find_best_ordering(
    n_labels: Array, factors: FlatFactors, max_entries: float, max_work: float, run: of.Run
) -> Ordering | None:
    """Find the cheapest of several orders of all variables.

    Parameters
    ----------
    n_labels : ndarray
        The label count of each variable.
    factors : FlatFactors
        The factors whose scopes define the graph.
    max_entries : float
        The maximum total size of the messages.
    max_work : float
        The budget of the search, in the unit of `Ordering.work`. The search ends sooner once it
        has cost a fixed fraction of the elimination.
    run : Run
        The source of random numbers and of the time limit.

    Returns
    -------
    Ordering or None
        None if no order within `max_entries` was found in time.
    """
    variable_count, bits = len(n_labels), math.log2(max_entries)
    if _is_too_dense(variable_count, factors, int(bits)):
        return None
    rule = min_fill = create_min_fill_rule(variable_count, bits, max_entries)
    best, work = None, 0.0
    for attempt in range(_MAX_ATTEMPTS):
        if attempt == 1:  # on grids and strips, a banded order is narrower than min-fill's
            _, rank = compute_cuthill_mckee_order(build_neighbour_matrix(variable_count, factors))
            rule = OrderingRule(rank.astype(np.float64), int(bits), bits, max_entries)
        elif attempt > 1:
            rule = min_fill._replace(bias=run.rng.random(variable_count) * run.rng.uniform(0, 4))
        ordering = compute_greedy_ordering(n_labels, factors, rule, run)
        if len(ordering.order) == variable_count and (best is None or ordering.work < best.work):
            best = ordering
        work += ordering.search_work
        is_sufficient = best and work + _ATTEMPT_WORK > _MAX_SEARCH_FRACTION * best.work
        if is_sufficient or run.expired or (attempt and work > max_work):
            break
    return best


def _is_too_dense(variable_count: int, factors: FlatFactors, width: int) -> bool:
    """A graph of treewidth `width` has at most `width` edges per variable."""
    scope_sizes, max_arcs = get_orders(factors), 2 * width * variable_count
    return scope_sizes.max(initial=0) > width + 1 or bool(
        scope_sizes @ (scope_sizes - 1) > max_arcs
        and build_neighbour_matrix(variable_count, factors).nnz - variable_count > max_arcs
    )
