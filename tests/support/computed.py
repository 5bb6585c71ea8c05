"""Random models with `Difference`, `Function`, weighted tables and a user's own factor type."""

import numpy as np

import oriframe as of
from oriframe.model import get_grid_edges


class LookUp(of.Factors):
    """A table per factor, with only the required methods."""

    def __init__(self, scopes, costs):
        self.scopes, self.costs = np.asarray(scopes, np.uint32), costs

    def arrays(self):
        return {"scopes": self.scopes, "costs": self.costs}

    def at(self, labels):
        return self.costs[np.arange(len(self)), *np.ravel(labels)[self.scopes.T]]

    def check(self, n_labels):
        pass


def as_function(scopes, tables):
    return of.Function(scopes, lambda rows, labels: tables[rows, *labels.T])


def make_random_scopes(rng, variable_count, factor_count, order):
    return np.array([rng.permutation(variable_count)[:order] for _ in range(factor_count)])


def make_difference(rng, edges, label_count, has_negative_weights=False):
    """Return a random `Difference`, and a `Table` of the same costs from its formula."""
    m, power = len(edges), rng.choice([0.5, 1, 2, 3])
    weights = rng.integers(-has_negative_weights, 4, m)
    offsets = rng.uniform(-label_count, label_count, m).round(rng.choice([0, 1, 9]))
    truncation = rng.choice([0, 1.5, label_count, np.inf], m)
    a, b = np.indices((label_count, label_count))
    tables = [
        w * np.minimum(np.abs(a - b + offset) ** power, cap)
        for w, offset, cap in zip(weights, offsets, truncation, strict=True)
    ]
    return of.Difference(edges, weights, power, offsets, truncation), of.Table(edges, tables)


def make_seams(side, frame_count=6, seed=0):
    """Return the unary costs, edges and metric tables of frames that each cover a strip."""
    rng, edges = np.random.default_rng(seed), get_grid_edges((side, side))
    colours = rng.random((side * side, frame_count, 3))
    distances = np.linalg.norm(colours[:, :, None] - colours[:, None], axis=-1)
    columns = np.arange(side * side)[:, None] % side / (side - 1)
    is_covered = np.abs(columns - np.linspace(0, 1, frame_count)) < 1.5 / frame_count
    return np.where(is_covered, 0, np.inf), edges, distances[edges].sum(axis=1)
