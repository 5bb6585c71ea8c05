"""The expected work of single-variable moves, and how well they suit a model."""

import oriframe as of

from ..estimates import rate_smallness, rate_smoothness
from .neighbourhood import classify_batches
from .qubo import is_qubo

#: A factor with more neighbours than this is seldom a table, and its update is then constant work.
_MAX_UPDATED_NEIGHBOURS = 2
#: The fraction of the variables whose constraints change their weights in a move of tabu search.
_REWEIGHTED_FRACTION = 1 / 4


def estimate_sweep_work(structure: of.Structure) -> float:
    """Return the work of one visit to each variable."""
    model = structure.model
    if is_qubo(model):
        return 3 * structure.variable_count + structure.link_count / 8
    # A visit evaluates each label, and a move updates the labels of all the neighbours.
    neighbour_count = min(model.traits.order - 1, _MAX_UPDATED_NEIGHBOURS)
    work = 10.0 * structure.variable_count + 5 * structure.label_count
    work += 1.8 * neighbour_count**2 * structure.link_label_count
    batches, mean_labels = classify_batches(model), structure.label_count / model.n_variables
    work += sum(100 * batch.scopes.size for batch in batches.aggregates)
    for batch in batches.black_boxes:  # a NumPy call for each variable of a factor, at least
        work += batch.order * (1e5 + 20 * batch.scopes.size * mean_labels)
    return work


def estimate_aggregate_scan_work(structure: of.Structure) -> float:
    """Return the work that the aggregate factors add to a move of tabu search."""
    batches, n = classify_batches(structure.model).aggregates, structure.variable_count
    variable_work = 6 * sum(batch.scopes.size for batch in batches) * structure.label_count / n**2
    neighbour_count = sum(batch.scopes.size * batch.order for batch in batches) / n
    stale_count = min(neighbour_count + _REWEIGHTED_FRACTION * n, n)
    return stale_count * variable_work + 4 * sum(map(len, batches))


def rate_local_search(structure: of.Structure) -> float:
    """Return a rating near 1 for frustrated costs, and near 0 where cuts move entire regions."""
    rating = min(1 / 64 + 1.1 * (1 - rate_smoothness(structure)), 1)
    model = structure.model
    # Such factors are too long to be sampled, and cuts handle only the others.
    is_constrained = not model.traits.factor_types.isdisjoint((of.Linear, of.AllDifferent))
    suits_cuts = not model.traits.factor_types.isdisjoint((of.LabelCost, of.HigherOrderPotts))
    if is_constrained:  # at any size, multipliers may fail to break a symmetry
        return max(rating, 1 / 2)
    if model.traits.order > 8 and not suits_cuts:
        return max(rating, rate_smallness(structure) / 2)
    return rating
