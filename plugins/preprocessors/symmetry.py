"""Removal of surplus labels from a clustering, in which all labels are interchangeable.

Two clusters that no repulsive edge joins can share a label at no cost. So some optimum has such an
edge between every two of its k labels, and k (k - 1) / 2 is at most the number of those edges.
"""

import math

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Reals

#: It takes one pass over the edges and speeds up every other method, so it precedes them.
_PRIORITY = 1000


@attrs.frozen
class Symmetry(of.Preprocessor):
    """Reduces the label count of a Potts model in which no variable prefers a label."""

    accepts = of.Accepts(factor_types=(of.SparseUnary,))

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        if _count_needed_labels(structure.model) == structure.model.max_labels:
            return None
        return of.Estimate(self, 10 * structure.link_count, "interchangeable labels", _PRIORITY)

    def simplify(self, problem: of.Problem, run: of.Run) -> of.Simplified:
        model, form = problem.model, problem.model.canonical
        run.record(labels=(label_count := _count_needed_labels(model)))
        if label_count == model.max_labels:
            return of.Simplified.to(problem)
        constants = of.Unary(form.unary[:, :label_count]), of.Table([[]], form.constant)
        reduced = of.Model([label_count] * model.n_variables, [*constants, *form.interactions])
        init = None
        if problem.init is not None:
            clusters = np.unique(problem.init, return_inverse=True)[1]
            init = reduced.as_labels(clusters % label_count)
        return of.Simplified([of.Problem(reduced, init)], lambda solution: solution)


def _count_needed_labels(model: of.Model) -> int:
    """Return a number of labels, at most `model.max_labels`, with which an optimum is attained."""
    form = model.canonical
    batches = [batch for batch in form.interactions if isinstance(batch, of.Potts)]
    is_uniform = model.min_labels == model.max_labels > 2 and not form.is_sparse
    if not is_uniform or len(batches) < len(form.interactions) or _has_preference(form.unary):
        return model.max_labels
    repulsive_count = sum(int(np.count_nonzero(batch.weights < 0)) for batch in batches)
    return min(max((1 + math.isqrt(1 + 8 * repulsive_count)) // 2, 2), model.max_labels)


def _has_preference(unary: Reals) -> bool:
    """The first row is tested first, since it decides for most models."""
    return any((rows != rows[:, :1]).any() for rows in (unary[:1], unary))
