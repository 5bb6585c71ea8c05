"""The label difference that each edge with a convex cost prefers by itself."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import RANDOM_ACCESS_WORK, Array, Reals

from .costs import OrderedEdges
from .jumps import get_difference_cost


def find_best_differences(
    edges: OrderedEdges, label_counts: Array, token: of.CancellationToken
) -> tuple[Array, Reals]:
    """Descend from the difference 0. Return each minimum, and the costs of steps of 1 and -1."""
    differences, slopes = np.empty(len(edges.edges), np.int64), np.empty(edges.edges.shape)
    _descend_differences(edges, label_counts, differences, slopes, token)
    return differences, slopes


@of.kernel
def _descend_differences(
    edges: OrderedEdges,
    label_counts: Array,
    differences: Array,
    slopes: Reals,
    token: of.CancellationToken,
) -> None:
    for e in range(len(differences)):
        difference = 0
        cost = get_difference_cost(edges, label_counts, e, 0)
        for side in range(2):
            direction = 1 - 2 * side
            while True:
                of.check_cancelled(token, RANDOM_ACCESS_WORK)
                next_cost = get_difference_cost(edges, label_counts, e, difference + direction)
                if not next_cost < cost:
                    break
                slopes[e, 1 - side] = cost - next_cost
                cost, difference = next_cost, difference + direction
            slopes[e, side] = next_cost - cost
        differences[e] = difference
