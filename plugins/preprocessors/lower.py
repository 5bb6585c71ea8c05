"""An explicit lowering stage, so that the solvers after it share one converted model."""

import math

import attrs

import oriframe as of

#: A lowered model of this size, plus so many entries for each link, is used from the start.
_MIN_SIZE, _ENTRIES_PER_LINK = 2**16, 8
#: `auto` lowers an unproved model always up to the first size, and never above the second.
_MAX_CHOSEN_SIZE, _MAX_SIZE = 2**20, 2**26
#: The table entries that slow down the solvers as much as an auxiliary edge does.
_ENTRIES_PER_AUXILIARY_EDGE = 512
#: `milp` and `anneal` do better on the rows of an integer programme than on their tables.
_INTEGER_PROGRAMME_PRIORITY = 1 / 256


@attrs.frozen
class Lower(of.Preprocessor):
    """Converts every factor to the five basic types, and sparse label sets to label ranges."""

    accepts = of.Accepts(consecutive_labels=True)
    keeps = of.Keeps.EVERY_ENERGY

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        model = structure.model
        types = model.traits.factor_types - {of.SparseUnary}
        if not types and not (model.has_label_gaps and model.allowed_counts.max() <= 2):
            return None
        batches = [batch for batch in model.canonical.interactions if type(batch) in types]
        size = sum(_estimate_lowered_size(batch, model) for batch in batches)
        if size > _MAX_SIZE:
            return None
        # Small tables are faster than any other form.
        link_count = sum(batch.scopes.size for batch in batches)
        is_small = size <= _MIN_SIZE + _ENTRIES_PER_LINK * link_count
        priority = 1000 if is_small else min(_MAX_CHOSEN_SIZE / size, 1)
        if all(isinstance(batch, of.Linear) for batch in model.canonical.interactions):
            priority = min(priority, _INTEGER_PROGRAMME_PRIORITY)
        return of.Estimate(self, 100 * size, "more solvers take the basic types", priority)

    def simplify(self, problem: of.Problem, run: of.Run) -> of.Simplified:
        # The core has lowered `problem`.
        return of.Simplified.to(problem)


def _estimate_lowered_size(batch: of.Factors, model: of.Model) -> float:
    """Return the table entries of `batch` or its encoding; `inf` if it is best left as it is."""
    entry_count = batch.count_table_entries(model.allowed_counts)
    has_encoding = type(batch).encode is not of.Factors.encode
    if not has_encoding or entry_count <= max(32 * batch.scopes.size, _MIN_SIZE):
        return entry_count
    if isinstance(batch, of.Linear | of.AllDifferent):
        return math.inf
    return _ENTRIES_PER_AUXILIARY_EDGE * float(model.allowed_counts[batch.scopes].sum())
