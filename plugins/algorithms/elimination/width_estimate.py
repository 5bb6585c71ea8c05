"""An estimate of the tables that elimination needs, from one neighbourhood of a large model."""

import math

import numpy as np

import oriframe as of
from oriframe.plugin_api import Mask, expand_ranges, group_by_key

from ..graph.factor_graph import flatten_interactions
from ..graph.submodels import build_induced_model
from .ordering import compute_greedy_ordering, create_min_fill_rule

#: The variables of the neighbourhood. So many of a mesh have a treewidth of over 20.
SAMPLE_SIZE = 1024
#: A neighbourhood that is not full at this radius is thin.
_MAX_RADIUS = 48
#: A neighbourhood that needs a larger table, in bits, shows that elimination does not apply.
_MAX_BITS = 18


def sample_width(structure: of.Structure) -> tuple[float, int]:
    """Eliminate the variables of one neighbourhood, without its tables.

    Returns
    -------
    entries_per_variable : float
        The mean size of its messages; `inf` if one is too large.
    boundary_size : int
        The number of its variables that have factors outside it.
    """
    sample = build_induced_model(structure.model, is_sampled := _sample_neighbourhood(structure))
    boundary_size = np.count_nonzero(structure.degrees[is_sampled] > of.Structure(sample).degrees)
    count = sample.n_variables
    rule, factors = create_min_fill_rule(count, _MAX_BITS), flatten_interactions(sample)
    ordering = compute_greedy_ordering(sample.allowed_counts, factors, rule, of.Run())
    is_complete = len(ordering.order) == count
    return ordering.entry_count / count if is_complete else math.inf, int(boundary_size)


def _sample_neighbourhood(structure: of.Structure) -> Mask:
    """Search breadth-first from a variable of a central factor."""
    n = structure.variable_count
    scope_arrays = [b.scopes for b in structure.model.canonical.interactions]
    incidences = [group_by_key(scopes.ravel(), n) for scopes in scope_arrays]
    largest = max(scope_arrays, key=len)
    is_reached, frontier = np.zeros(n, bool), largest[int(0.382 * len(largest)), :1]
    free_count = SAMPLE_SIZE
    for _ in range(_MAX_RADIUS):
        is_reached[frontier], free_count = True, free_count - len(frontier)
        parts = []
        for scopes, (first, links) in zip(scope_arrays, incidences, strict=True):
            counts = np.minimum(first[frontier + 1] - first[frontier], SAMPLE_SIZE)
            rows = links[expand_ranges(first[frontier], counts)] // scopes.shape[1]
            parts.append(scopes[rows].ravel())
        neighbours = np.concatenate(parts)
        if not len(frontier := np.unique(neighbours[~is_reached[neighbours]])[:free_count]):
            break
    return is_reached
