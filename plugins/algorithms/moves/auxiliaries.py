"""Label costs and P^n cliques as edges to auxiliary variables, for pairwise methods."""

from collections.abc import Iterator

import numpy as np

import oriframe as of
from oriframe.plugin_api import Encoder, Indices, Lowered, lower_model

#: The auxiliary variables of cliques need a table of this many labels squared.
_MAX_CLIQUE_LABELS = 2**10
#: A label cost has an edge for each variable and label, all of which each expansion reads.
_MAX_SWITCHED_LABELS, _MAX_SWITCH_EDGES = 16, 2**22


class _SwitchedLabelCost(of.LabelCost):
    def encode(self, encoder: Encoder) -> Iterator[of.Factors]:
        """An auxiliary with the label l pays for l, or else every variable with that label pays.

        Unlike a binary switch, it turns on in the expansion of l, and off in any other. So the
        expansions are submodular, and are those of the label cost.
        """
        variables, labels = self.scopes[0], np.flatnonzero(self.costs)
        label_count = max(len(self.costs), 2)
        is_on = labels[:, None] == np.arange(label_count)
        is_used = np.isin(labels, encoder.labels[variables])
        switches = encoder.add_variables(label_count, np.where(is_used, labels, labels == 0))
        yield of.Unary(self.costs[labels, None] * is_on, switches)
        for label, switch, row in zip(labels, switches, is_on, strict=True):
            users = variables[encoder.n_labels[variables] > label]
            edges = np.column_stack([users, np.full_like(users, switch)])
            yield of.Pairwise(edges, np.outer(row, ~row), self.costs[label])


def lower_global_factors(model: of.Model, labels: Indices | None = None) -> Lowered | None:
    """Return `model` and `labels` with auxiliaries; None if it is sparse or too large."""
    form = model.canonical
    edge_count = sum(
        batch.order * model.max_labels
        for batch in form.interactions
        if isinstance(batch, of.LabelCost)
    )
    max_labels = _MAX_SWITCHED_LABELS if edge_count else _MAX_CLIQUE_LABELS
    if form.is_sparse or model.max_labels > max_labels or edge_count > _MAX_SWITCH_EDGES:
        return None
    batches = (
        _SwitchedLabelCost(batch.costs, batch.scopes) if isinstance(batch, of.LabelCost) else batch
        for batch in form.interactions
    )
    native_types = of.Function, of.Difference, of.WeightedTable
    switched = of.Model.from_canonical(model.n_labels, form.with_interactions(batches))
    lowered = lower_model(switched, native_types, labels, pairwise=True)
    return None if lowered.space else lowered
