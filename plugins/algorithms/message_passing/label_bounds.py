"""Lower bounds on min-marginals, from the reduced costs of the factors around each variable."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Reals

from ..graph.factor_graph import get_orders
from ..graph.flat_tables import advance_entry
from .reparametrisation import Reparametrisation, get_reduced_cost


def compute_label_bounds(dual: Reparametrisation, run: of.Run) -> Reals:
    """Return a bound on the energy above `dual.bound` for each pair of a space with all labels."""
    n_labels = dual.space.counts.astype(np.int32)
    costs, order = dual.space.costs.copy(), int(get_orders(dual.factors).max(initial=0))
    digits, minima = np.zeros(order, np.int64), np.empty((order, n_labels.max()))
    _add_factor_minima(dual, n_labels, digits, minima, costs, run.create_token())
    return dual.rounding_factor * costs


@of.kernel
def _add_factor_minima(
    dual: Reparametrisation,
    n_labels: Array,
    digits: Array,
    minima: Reals,
    costs: Reals,
    token: of.CancellationToken,
) -> None:
    factors = dual.factors
    for f in range(len(factors.offset)):
        scope = factors.variable[factors.start[f] : factors.start[f + 1]]
        for axis, v in enumerate(scope):
            for label in range(n_labels[v]):
                minima[axis, label] = np.inf
        entry = factors.offset[f]
        while entry >= 0:
            of.check_cancelled(token, 2 * len(scope))
            cost = get_reduced_cost(dual, f, entry, digits)
            for axis in range(len(scope)):
                minima[axis, digits[axis]] = min(minima[axis, digits[axis]], cost)
            entry = advance_entry(factors, f, n_labels, digits, entry)
        for axis, v in enumerate(scope):
            for label in range(n_labels[v]):
                costs[dual.space.offsets[v] + label] += minima[axis, label]
