"""Exact variable elimination (Bertelè and Brioschi 1972).

Time and memory are exponential in the width of the order that is found.
"""

import math
from collections.abc import Iterator

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import BatchFunction, Indices, MinMarginals, Reals

from ...algorithms.batches.elimination import BatchElimination
from ...algorithms.elimination import (
    ENTRIES_PER_MEGABYTE,
    Buckets,
    build_buckets,
    decode_assignment,
    eliminate_variables,
    find_best_ordering,
)
from ...algorithms.elimination.regrets import (
    compute_bucket_min_marginals,
    iter_bucket_labellings,
)
from ...algorithms.elimination.width_estimate import SAMPLE_SIZE, sample_width
from ...algorithms.estimates import rate_smoothness
from ...algorithms.graph.factor_graph import flatten_interactions
from ...algorithms.graph.flat_unary import flatten_unary

#: The table entries of the first turn in `auto`, and of the last.
_MIN_ENTRIES, _MAX_ENTRIES = 2**17, 2**26
#: The last turn on a large model may instead have this many entries for each label.
_MAX_ENTRIES_PER_LABEL = 128
#: No turn has the memory for a table over more bits. The mean degree is at most twice the width.
_MAX_BITS = 26


@attrs.frozen
class Elimination(of.Solver):
    """Eliminates the variables one by one. Exact, for models of small treewidth.

    Parameters
    ----------
    megabytes : float
        The memory limit of its tables. A model that needs more is refused with a LimitError.
    """

    paper = "Bertelè and Brioschi 1972"
    accepts = of.Accepts(consecutive_labels=True)
    exact = True
    gives_bound = True

    megabytes: float = attrs.field(
        default=2048.0, validator=[attrs.validators.gt(0), attrs.validators.le(2**30)]
    )

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        model, n = structure.model, structure.variable_count
        min_entries, order = _MIN_ENTRIES + 8.0 * structure.label_count, model.traits.order
        if order > _MAX_BITS or (n > 64 and structure.mean_degree > 2 * _MAX_BITS * order**2 / 4):
            return None
        for batch in model.canonical.interactions:  # the first bucket of a long table
            if batch.order > 2:
                min_entries += batch.count_table_entries(model.n_labels) / len(batch) / 2
        priority = min(2**12 / max(structure.link_count, 1), 1)
        if n > 2 * SAMPLE_SIZE and structure.factor_count:
            if _is_wide_grid(structure):
                return None
            entries_per_variable, boundary_size = structure.analyse(sample_width)
            min_entries += n * entries_per_variable
            # A long boundary may belong to a tree, but more often to a random graph.
            priority = min(2 * _MAX_BITS / (boundary_size + 1), 1) ** 2
        max_entries: float = max(_MAX_ENTRIES, _MAX_ENTRIES_PER_LABEL * structure.label_count)
        if max_entries < 2 * min_entries < math.inf:  # no heuristic comes close on frustrated costs
            own_entries = self.megabytes * ENTRIES_PER_MEGABYTE * (1 - rate_smoothness(structure))
            max_entries = max(max_entries, min(2 * min_entries, own_entries))
        if min_entries > max_entries:
            return None
        ordering_work, entry_work = 300 * structure.link_count, 2 * structure.label_count / n
        # Powers of 4 halve the number of searches for an order that fail.
        exponent = math.ceil(
            math.log(
                max((budget - ordering_work) / entry_work, 4 * min_entries - 3 * _MIN_ENTRIES), 4
            )
        )
        entries = min(4.0**exponent, max_entries)
        solver = attrs.evolve(self, megabytes=entries / ENTRIES_PER_MEGABYTE)
        work = ordering_work + entries * entry_work
        priority = min(priority, 1 / 4) if budget else priority
        return of.Estimate(solver, work, "the treewidth may be small", priority, is_conclusive=True)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        return of.Solution.proved(_decode_optimum(*self._eliminate_all(problem.model, run)))

    def prepare_batch(self, model: of.Model, run: of.Run) -> BatchFunction | None:
        return BatchElimination.prepare(model, run, max(self.megabytes * ENTRIES_PER_MEGABYTE, 1))

    def compute_min_marginals(self, model: of.Model, run: of.Run) -> MinMarginals:
        buckets, unary = self._eliminate_all(model, run)
        gaps = compute_bucket_min_marginals(buckets, unary, run)
        return MinMarginals(_decode_optimum(buckets, unary), gaps)

    def iter_best_labellings(self, model: of.Model, count: int, run: of.Run) -> Iterator[Indices]:
        return iter_bucket_labellings(*self._eliminate_all(model, run), count, run)

    def _eliminate_all(self, model: of.Model, run: of.Run) -> tuple[Buckets, Reals]:
        factors, unary = flatten_interactions(model), flatten_unary(model)
        # An entry per label of each variable is free: the model itself takes as much.
        max_entries = self.megabytes * ENTRIES_PER_MEGABYTE + unary.size
        ordering = find_best_ordering(model.n_labels, factors, max_entries, max_entries / 8, run)
        if ordering is None:
            run.require_time()
            raise of.LimitError(
                f"elimination found no order whose tables fit in the limit of {self.megabytes:g} "
                "MB. Raise `megabytes`, or choose another solver, such as milp or auto."
            )
        width = np.diff(ordering.start).max()
        run.record(width=width, megabytes=ordering.entry_count / ENTRIES_PER_MEGABYTE)
        eliminate_variables(buckets := build_buckets(model.n_labels, factors, ordering), unary, run)
        return buckets, unary


def _is_wide_grid(structure: of.Structure) -> bool:
    """Whether the model is probably a full grid whose cross-section is too large for a table."""
    n, shape = structure.variable_count, structure.model.shape
    return structure.mean_degree > 3 and n / max(shape) > _MAX_BITS


def _decode_optimum(buckets: Buckets, unary: Reals) -> Indices:
    labels = np.empty(len(buckets.order), np.uint32)
    decode_assignment(buckets, unary, labels)
    return labels
