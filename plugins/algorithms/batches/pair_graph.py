"""The structure that the batch methods for pairwise models share."""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Adjacency, Array, Indices, Interaction, build_adjacency, freeze

from ..graph.pair_costs import PairCosts, build_pair_costs, get_edges

#: Larger models are solved one at a time: the cost of a call is then negligible, and the methods
#: for one model use less memory and are faster with many labels.
MAX_VARIABLES = 2**12
_MAX_MESSAGE_ENTRIES = 2**18


class PairGraph(NamedTuple):
    """The label counts and the edges of a pairwise model."""

    n_labels: Array
    edges: Indices
    adjacency: Adjacency
    costs: PairCosts


def build_pair_graph(model: of.Model) -> PairGraph | None:
    """Return the graph of a small pairwise model with finite tables; else None."""
    if (
        model.traits.order != 2
        or not all(isinstance(batch, Interaction) for batch in model.canonical.interactions)
        or model.forbids_jointly
        or model.n_variables > MAX_VARIABLES
        or sum(map(len, model.canonical.interactions)) * model.max_labels > _MAX_MESSAGE_ENTRIES
    ):
        return None
    edges, costs = get_edges(model), build_pair_costs(model)
    costs = costs._replace(weight=freeze(costs.weight.astype(np.float64)))
    return PairGraph(model.n_labels, edges, build_adjacency(model.n_variables, edges), costs)
