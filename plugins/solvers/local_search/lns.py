"""Large-neighbourhood search: fix some variables, and solve for all the others exactly.

The fixed variables are a random cutset, just large enough that the rest has a small treewidth
(Hamze and de Freitas 2004; Selby 2014). On a sparse model that leaves most variables free. The
treewidth grows whenever the search stalls.
"""

import contextlib
import math

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Mask, freeze

from ...algorithms.elimination import OrderingRule, compute_greedy_ordering
from ...algorithms.estimates import count_steps, rate_smoothness, rate_sparsity
from ...algorithms.graph.factor_graph import flatten_interactions

#: The maximum number of free variables in a factor or a separator.
_MAX_WIDTH = 24
#: The table size of the first neighbourhoods.
_INITIAL_TABLE_SIZE = 16
#: The factor by which the table size grows when the search stalls.
_TABLE_GROWTH_FACTOR = 4
#: `auto` does not run it on a model whose dense tables would have more entries.
_MAX_TABLE_ENTRIES = 2**30


@attrs.frozen
class LNS(of.Solver):
    """Improves a labelling by solving large submodels of small treewidth exactly.

    Parameters
    ----------
    solver : Solver
        The solver of each neighbourhood.
    entries : int
        The neighbourhoods grow until eliminating one variable takes a table of this size.
    patience : int
        The number of consecutive neighbourhoods without an improvement after which they grow,
        or the search ends.
    rounds : int
        The maximum number of neighbourhoods.
    """

    paper = "Hamze and de Freitas 2004; Selby 2014"
    accepts = of.Accepts(factor_types=(of.SparseUnary,))
    renumbers = True

    solver: of.Solver = "elimination"  # type: ignore[assignment]  # resolved by the config loader
    entries: int = attrs.field(default=4096, validator=attrs.validators.ge(2))
    patience: int = attrs.field(default=8, validator=attrs.validators.ge(1))
    rounds: int = attrs.field(default=200, validator=attrs.validators.ge(1))

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        if structure.table_entry_count > _MAX_TABLE_ENTRIES:
            return None
        round_work = 1e6 + 600 * structure.link_count + 3 * structure.table_entry_count
        rounds = count_steps(budget, 0, round_work, 4)
        entries, patience = min(64 * rounds, 2**14), max(rounds // 16, 2)
        solver = attrs.evolve(self, entries=entries, patience=patience, rounds=rounds)
        priority = 0.9 * rate_sparsity(structure) ** 2 * (1 - rate_smoothness(structure) * 7 / 8)
        work, max_work = rounds * round_work, self.rounds * round_work
        return of.Estimate(solver, work, "a sparse graph", priority, max_work=max_work)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        model, labels = problem.model, run.solve("icm", problem).labels
        # Every neighbourhood of a forbidden labelling may be infeasible, so penalties replace inf.
        objective = (
            model if model.energy(labels) < math.inf else of.soften(model, keep_label_sets=True)
        )
        energy, stall_count = objective.energy(labels), 0
        table_size = max(min(_INITIAL_TABLE_SIZE, self.entries), int(model.allowed_counts.max()))
        for _ in range(self.rounds):
            if run.expired or (is_fixed := _sample_cutset(objective, table_size, run)).all():
                break
            submodel = of.condition(objective, is_fixed, labels)
            with contextlib.suppress(of.LimitError):
                solution = run.solve(self.solver, of.Problem(submodel, freeze(labels[~is_fixed])))
                if not is_fixed.any() and solution.is_proved:
                    return of.Solution.proved(solution.labels)
                labels = labels.copy()
                labels[~is_fixed] = solution.labels
            previous_energy, energy = energy, objective.energy(labels)
            stall_count = 0 if energy < previous_energy else stall_count + 1
            run.record(entries=table_size, free=submodel.n_variables)
            run.report(model.energy(labels) if run.is_observed else math.inf)
            if stall_count and not is_fixed.any():  # no neighbourhood is larger
                break
            if stall_count == self.patience:
                if table_size >= self.entries:
                    break
                table_size, stall_count = min(_TABLE_GROWTH_FACTOR * table_size, self.entries), 0
        return of.Solution(labels)


def _sample_cutset(model: of.Model, max_table_size: int, run: of.Run) -> Mask:
    """Draw variables without which the others can be eliminated within `max_table_size`."""
    is_fixed, max_bits = np.zeros(model.n_variables, bool), math.log2(max_table_size)
    for batch in model.canonical.interactions:
        if batch.order > _MAX_WIDTH:
            is_fixed[run.rng.permuted(batch.scopes, axis=1)[:, _MAX_WIDTH:]] = True
    labels = model.canonical.find_cheapest_labels() if is_fixed.any() else None
    submodel = model if labels is None else of.condition(model, is_fixed, labels)
    noise = run.rng.random(submodel.n_variables) * max_bits
    rule = OrderingRule(noise, _MAX_WIDTH, max_bits, size_weight=1.0, builds_cutset=True)
    ordering = compute_greedy_ordering(
        submodel.allowed_counts, flatten_interactions(submodel), rule, run
    )
    free_variables = np.flatnonzero(~is_fixed)[ordering.order]
    is_fixed[:], is_fixed[free_variables] = True, False
    return is_fixed
