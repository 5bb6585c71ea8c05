"""Sampled tests of convexity, which reject most other models without compiling a kernel."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Reals

#: The number of samples from each batch.
_SAMPLE_SIZE = 256
#: The relative violation that a sample tolerates: more than the rounding of float32 costs.
_SAMPLE_TOLERANCE = 16 * float(np.finfo(np.float32).eps)


def is_sample_submodular(structure: of.Structure) -> bool:
    """Test V(a, b) + V(c, d) <= V(a, d) + V(c, b) for a <= c and b <= d, beyond two labels."""
    if structure.model.canonical.is_sparse:  # the convex solvers read the dense unary costs
        return False
    model, rng = structure.model, np.random.default_rng(0)
    batches = model.canonical.interactions
    if model.max_labels == 2 or not batches or (len(batches) == 1 and type(batches[0]) is of.Potts):
        return False
    for batch in batches:
        rows, (a, c), (b, d) = _sample_rectangles(batch, model, rng)
        costs = batch.gather_costs(rows, [np.array([a, c, a, c]), np.array([b, d, d, b])])
        if not _is_at_most(costs[0] + costs[1], costs[2] + costs[3], costs):
            return False
    return True


def is_sample_linear(structure: of.Structure) -> bool:
    """Test that pairwise costs are finite, and separable on each side of a = b, like |a - b|."""
    model, rng = structure.model, np.random.default_rng(0)
    for batch in model.canonical.interactions:
        rows, (a, c), (b, d) = _sample_rectangles(batch, model, rng)
        costs = batch.gather_costs(rows, [np.array([a, c, a, c]), np.array([b, d, d, b])])
        sums = (costs[::2] + costs[1::2])[:, (c <= b) | (d <= a)]
        if not (np.isfinite(costs).all() and _is_at_most(sums, sums[::-1], costs)):
            return False
    return True


def is_sample_toeplitz(structure: of.Structure) -> bool:
    """Test that pairwise costs depend only on a - b."""
    model, rng = structure.model, np.random.default_rng(0)
    for batch in model.canonical.interactions:
        rows, (_, a), (_, b) = _sample_rectangles(batch, model, rng)
        shifts = np.array([0 * a, np.minimum(a, b)])
        costs = batch.gather_costs(rows, [a - shifts, b - shifts])
        if not _is_at_most(costs, costs[::-1], costs):
            return False
    return True


def is_sample_convex(structure: of.Structure) -> bool:
    """Test that pairwise costs are convex in a - b, and that unary costs are convex."""
    if not (structure.analyse(is_sample_submodular) and structure.analyse(is_sample_toeplitz)):
        return False
    model, rng = structure.model, np.random.default_rng(0)
    variables = rng.integers(model.n_variables, size=_SAMPLE_SIZE)
    low, high = np.sort(rng.integers(model.n_labels[variables], size=(2, _SAMPLE_SIZE)), axis=0)
    labels = np.array([(low + high) // 2, (low + high + 1) // 2, low, high])
    costs = model.canonical.unary_factors.gather_costs(variables, [labels])
    return _is_at_most(costs[0] + costs[1], costs[2] + costs[3], costs)


def _sample_rectangles(
    batch: of.Factors, model: of.Model, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return random edges, and two ascending labels for each of their two variables."""
    rows = rng.integers(len(batch), size=_SAMPLE_SIZE)
    label_counts = model.n_labels[batch.scopes[rows].T]
    labels = np.sort(rng.integers(label_counts[:, None], size=(2, 2, _SAMPLE_SIZE)), axis=1)
    return rows, labels[0], labels[1]


def _is_at_most(left: Reals, right: Reals, costs: Reals) -> bool:
    magnitude = np.abs(costs).max(where=costs < np.inf, initial=0)
    return bool((left <= right + _SAMPLE_TOLERANCE * magnitude).all())
