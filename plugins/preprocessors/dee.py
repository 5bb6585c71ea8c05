"""Dead-end elimination as a preprocessor: the model is restricted to the labels that survive."""

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    Array,
    LabelSpace,
    canonicalize_factors,
    expand_ranges,
    freeze,
    tabulate_batch,
)

from ..algorithms.elimination.dead_ends import create_dominance_test, eliminate_dead_ends
from ..algorithms.estimates import rate_smoothness, rate_sparsity
from ..algorithms.graph.flat_unary import build_full_space, flatten_unary

#: A long monomial is read without its table, and a larger table is skipped.
_MAX_ENTRIES_PER_LINK = 2**21
#: If at most this fraction of the labels survive a quick test, any solver gains from their removal.
_MAX_KEPT_FRACTION = 1 / 4


@attrs.frozen
class DEE(of.Preprocessor):
    """Removes forbidden and dominated labels, and fixes the variables that have one label left."""

    paper = "Goldstein 1994"
    accepts = of.Accepts(factor_types=(of.SparseUnary,))

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        dominance = create_dominance_test(structure.model)
        if dominance and dominance.estimate_kept_fraction() <= _MAX_KEPT_FRACTION:
            work = 2e6 + 4 * structure.link_label_count
            return of.Estimate(self, work, "most labels are dominated", priority=2)
        entry_count = min(structure.table_entry_count, _MAX_ENTRIES_PER_LINK * structure.link_count)
        if structure.model.traits.hard_constraints:
            priority, reason = max(1 - rate_smoothness(structure), 1 / 8) / 4, "hard constraints"
        else:
            priority, reason = rate_sparsity(structure) / 16, "some labels may be dominated"
        work = 2e6 + 400 * structure.link_count + 32 * entry_count
        return of.Estimate(self, work, reason, priority)

    def simplify(self, problem: of.Problem, run: of.Run) -> of.Simplified:
        space, live_counts, start, _ = eliminate_dead_ends(problem.model, problem.start, run)
        run.record(labels_dropped=(problem.model.allowed_counts - live_counts).sum())
        if problem.init is not None:
            problem = attrs.evolve(problem, init=freeze(start))
        is_free, starts = live_counts > 1, space.offsets[:-1]
        fixed = of.Simplified.fixing(problem, ~is_free, space.labels[starts])
        if not is_free.any():
            return fixed
        live_labels = space.labels[expand_ranges(starts[is_free], live_counts[is_free])]
        restricted = _restrict_labels(fixed.problems[0], live_labels, live_counts[is_free])
        return of.Simplified.chain([fixed, restricted])


def _restrict_labels(problem: of.Problem, live_labels: Array, live_counts: Array) -> of.Simplified:
    """Remove the dead labels, given the concatenated live ones, where no table must be copied.

    A model with label gaps just lists fewer labels. In any other, the live labels are renumbered,
    for each variable whose factors all have tables of their own.
    """
    model, form = problem.model, problem.model.canonical
    variables = np.arange(model.n_variables).repeat(live_counts)
    if model.has_label_gaps:
        costs = form.unary_factors.gather_costs(variables, [live_labels])
        listed = LabelSpace.create(live_counts, live_labels, costs)
        restricted = _build_model(model, model.n_labels, listed, list(form.interactions))
        return of.Simplified.to(of.Problem(restricted, problem.init))

    shared = [b for b in form.interactions if not isinstance(b, of.Table) or b.shared]
    is_renumbered = live_counts < model.n_labels
    for batch in shared:
        is_renumbered[batch.scopes] = False
    if not is_renumbered.any():
        return of.Simplified.to(problem)
    full = build_full_space(model.n_labels, flatten_unary(model))
    is_retained = ~is_renumbered.repeat(model.n_labels)
    is_retained[full.offsets[variables] + live_labels] = True
    counts = np.where(is_renumbered, live_counts, model.n_labels)
    space = LabelSpace.create(counts, full.labels[is_retained], full.costs[is_retained])
    batches = [batch.crop(counts.max()) for batch in shared]
    for batch in form.interactions:
        if batch not in shared:
            batches += tabulate_batch(batch.relabel(space.offsets, space.labels), counts)
    restricted = _build_model(model, counts, build_full_space(counts, space.costs), batches)
    if (init := problem.init) is not None:
        init = restricted.as_labels(space.find_pairs_or_cheapest(init) - space.offsets[:-1])

    def lift(solution: of.Solution) -> of.Solution:
        return attrs.evolve(solution, labels=space.labels[space.offsets[:-1] + solution.labels])

    return of.Simplified([of.Problem(restricted, init)], lift)


def _build_model(
    model: of.Model, n_labels: Array, space: LabelSpace, interactions: list[of.Factors]
) -> of.Model:
    """Return the model with the constant of `model`, and the unary costs of `space`."""
    batches = [of.SparseUnary.from_space(space), *interactions]
    form = canonicalize_factors(n_labels, batches, model.canonical.constant)
    return of.Model.from_canonical(n_labels, form)
