"""Batches with label costs and P^n cliques, solved as pairwise models with auxiliary variables."""

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import BatchFunction, Interaction

from ..moves.auxiliaries import lower_global_factors
from ..moves.label_index import GLOBAL_TYPES
from .pair_graph import MAX_VARIABLES


def lower_batch_model(model: of.Model) -> of.Model | None:
    """Return a small `model` with auxiliaries for its factors of `GLOBAL_TYPES`; else None."""
    form, n = model.canonical, model.n_variables
    has_encodings = all(isinstance(b, (Interaction, *GLOBAL_TYPES)) for b in form.interactions)
    if not (has_encodings and n <= MAX_VARIABLES and (lowered := lower_global_factors(model))):
        return None
    # The items replace these costs, so no factor may have been merged into them.
    unary = lowered.model.canonical.unary[:n, : model.max_labels]
    return lowered.model if np.array_equal(unary, form.unary) else None


@attrs.frozen(eq=False)
class BatchLowering:
    """A batch function that calls `inner` on `model`, which `lower_batch_model` has returned."""

    model: of.Model
    inner: BatchFunction

    def __call__(self, problem: of.BatchProblem, run: of.Run) -> of.BatchSolution:
        item_count, n, label_count = problem.unaries.shape
        unaries = np.tile(self.model.canonical.unary.astype(np.float64), (item_count, 1, 1))
        unaries[:, :n, :label_count], init = problem.unaries, None
        if problem.init is not None:
            init = np.hstack([problem.init, unaries[:, n:].argmin(axis=2).astype(np.uint32)])
        is_integral = problem.is_integral & self.model.is_integral
        lowered = of.BatchProblem(self.model, unaries, init, is_integral, problem.negative_masses)
        solution = self.inner(lowered, run)
        persistent = np.broadcast_to(solution.persistent, solution.labels.shape)
        return attrs.evolve(solution, labels=solution.labels[:, :n], persistent=persistent[:, :n])
