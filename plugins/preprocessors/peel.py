"""Exact elimination of low-degree variables (Larrosa 2000).

Each is replaced by a table over its neighbours, which holds its minimum cost. That can lower the
neighbours' degrees in turn, so trees and chains are eliminated entirely.
"""

import math
from collections.abc import Iterator

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Mask, canonicalize_factors, freeze, partition_rows

from ..algorithms.elimination import (
    Buckets,
    OrderingRule,
    build_buckets,
    compute_greedy_ordering,
    decode_assignment,
    eliminate_variables,
)
from ..algorithms.estimates import rate_smoothness
from ..algorithms.graph.factor_graph import flatten_interactions, get_orders
from ..algorithms.graph.flat_unary import flatten_unary
from ..algorithms.graph.submodels import build_induced_model

#: The maximum total size of the messages: 1 GB of float64.
_MAX_TOTAL_ENTRIES = 2.0**27
#: `auto` peels a model if at least this fraction of its variables has a low degree.
_MIN_PEELED_FRACTION = 0.1


@attrs.frozen
class Peel(of.Preprocessor):
    """Eliminates, exactly, the variables that have few neighbours.

    Parameters
    ----------
    degree : int
        The maximum number of neighbours. From 3 on, a pairwise model may gain factors of that
        order.
    entries : int
        The maximum size of the table that replaces a variable.
    """

    paper = "Larrosa 2000"
    accepts = of.Accepts(consecutive_labels=True)

    degree: int = attrs.field(
        default=2, validator=[attrs.validators.ge(0), attrs.validators.le(24)]
    )
    entries: int = attrs.field(default=1024, validator=attrs.validators.ge(1))

    def gives(self, traits: of.Traits) -> of.Traits:
        return attrs.evolve(traits, order=max(traits.order, self.degree * (traits.order > 1)))

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        model = structure.model
        is_peeled = structure.degrees <= self.degree // max(model.traits.order - 1, 1)
        if model.has_label_gaps or is_peeled.mean() < _MIN_PEELED_FRACTION:
            return None
        work = 1e6 + 500 * structure.link_count + 5 * structure.table_entry_count
        return of.Estimate(
            self, work, "many variables of low degree", 1.1 - rate_smoothness(structure)
        )

    def simplify(self, problem: of.Problem, run: of.Run) -> of.Simplified:
        model = problem.model
        factors, unary, n = flatten_interactions(model), flatten_unary(model), model.n_variables
        rule = OrderingRule(
            np.zeros(n), self.degree, math.log2(self.entries), _MAX_TOTAL_ENTRIES, size_weight=1.0
        )
        ordering = compute_greedy_ordering(model.n_labels, factors, rule, run)
        buckets = run.in_time(model, build_buckets, model.n_labels, factors, ordering)
        if not len(buckets.order):
            return of.Simplified.to(problem)
        eliminate_variables(buckets, unary, run)
        is_core = buckets.rank >= len(buckets.order)

        def lift(solution: of.Solution) -> of.Solution:
            labels, persistent = np.empty(n, np.uint32), np.empty(n, bool)
            labels[is_core], persistent[is_core] = solution.labels, solution.persistent
            decode_assignment(buckets, unary, labels)
            _propagate_persistency(buckets, persistent)
            return of.Solution(labels, solution.lower_bound, persistent)

        core = build_induced_model(model, is_core, model.canonical.constant)
        batches = [*core.factors, *_iter_core_messages(buckets, is_core)]
        core = of.Model.from_canonical(core.n_labels, canonicalize_factors(core.n_labels, batches))
        init = None if problem.init is None else freeze(problem.init[is_core])
        return of.Simplified([of.Problem(core, init)], lift)


def _iter_core_messages(buckets: Buckets, is_core: Mask) -> Iterator[of.Table]:
    """Yield the messages over core variables only, as tables in the core's numbering."""
    factors, core_index = buckets.factors, np.cumsum(is_core) - 1
    messages = np.arange(len(factors.weight) - len(buckets.order), len(factors.weight))
    for (order,), rows in partition_rows(get_orders(factors)[messages, None]):
        scopes = factors.variable[factors.start[messages[rows], None] + np.arange(order)]
        is_within_core = is_core[scopes].all(axis=1)
        scopes, offsets = scopes[is_within_core], factors.offset[messages[rows[is_within_core]]]
        for shape, group in partition_rows(buckets.n_labels[scopes]):
            costs = factors.pool[offsets[group, None] + np.arange(math.prod(shape))]
            yield of.Table(core_index[scopes[group]], costs.reshape(-1, *shape))


@of.kernel
def _propagate_persistency(buckets: Buckets, persistent: Mask) -> None:
    """An eliminated variable is persistent if all variables of its separator are."""
    factors = buckets.factors
    for i in range(1, len(buckets.order) + 1):
        v, message = buckets.order[-i], len(factors.weight) - i
        persistent[v] = True
        for u in factors.variable[factors.start[message] : factors.start[message + 1]]:
            persistent[v] &= persistent[u]
