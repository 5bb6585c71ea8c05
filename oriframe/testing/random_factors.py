"""Random costs, and random batches of any factor type."""

import functools
from collections.abc import Callable

import attrs
import numpy as np

from ..model import (
    AllDifferent,
    Clauses,
    Difference,
    Factors,
    Function,
    HigherOrderPotts,
    LabelCost,
    Linear,
    Monomials,
    Pairwise,
    Parities,
    Potts,
    SparseUnary,
    Table,
    Unary,
    WeightedTable,
)
from ..numerics import Array


@attrs.frozen
class CostSampler:
    """A source of costs. Integers cause ties, and outliers dominate the other costs."""

    rng: np.random.Generator
    is_integral: bool
    scale: float
    outlier_rate: float
    forbidden_rate: float

    def sample_magnitudes(self, *shape: int) -> Array:
        rng = self.rng
        values = rng.integers(0, 6, shape) if self.is_integral else rng.exponential(2, shape)
        is_outlier = rng.random(shape) < self.outlier_rate
        return np.asarray(values * np.where(is_outlier, 1e12, self.scale))

    def sample_signed(self, *shape: int) -> Array:
        magnitudes = self.sample_magnitudes(*shape)
        return np.asarray(magnitudes - self.scale * self.rng.integers(0, 4, shape))

    def forbid_entries(self, costs: Array) -> Array:
        return np.where(self.rng.random(costs.shape) < self.forbidden_rate, np.inf, costs)

    def sample_costs(self, *shape: int) -> Array:
        """Sample costs of either sign, of which some may be `inf`."""
        return self.forbid_entries(self.sample_signed(*shape))

    def sample_penalties(self, *shape: int) -> Array:
        """Sample non-negative costs, of which some may be `inf`."""
        return self.forbid_entries(self.sample_magnitudes(*shape))


def create_random_batch(
    factor_type: type[Factors], n_labels: Array, sampler: CostSampler, max_order: int
) -> Factors | None:
    """Create a batch of `factor_type`; None if it has no example for these label counts."""
    if create := _GENERATORS.get(factor_type):
        return create(n_labels, sampler, max_order)
    return factor_type.create_example(sampler.rng, n_labels)


def _sample_scope(rng: np.random.Generator, n: int, order: int) -> Array:
    return rng.choice(n, order, replace=bool(order > n or rng.random() < 0.1))


def _sample_scopes(rng: np.random.Generator, n: int, order: int) -> Array:
    row_count = rng.integers(1, 2 * n + 1 if order == 2 else 4)
    return np.array([_sample_scope(rng, n, order) for _ in range(row_count)])


def _sample_ragged_scopes(rng: np.random.Generator, n: int, max_order: int) -> list[Array]:
    orders = rng.integers(1, min(max_order, n) + 1, (2, rng.integers(1, 4))).max(axis=0)
    return [_sample_scope(rng, n, order) for order in orders]


def _sample_order(rng: np.random.Generator, max_order: int) -> int:
    return min(int(rng.choice([1, 2, 2, 2, 3, 3])), max_order)


def _create_unary(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors:
    variables = sampler.rng.integers(len(n_labels), size=len(n_labels))
    costs = sampler.sample_costs(len(n_labels), width := n_labels.max())
    return Unary(np.where(np.arange(width) < n_labels[variables, None], costs, np.inf), variables)


def _create_sparse_unary(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors:
    pairs = np.argwhere(np.arange(n_labels.max()) < n_labels[:, None])
    pairs = sampler.rng.permutation(pairs)[: sampler.rng.integers(1, len(pairs) + 1)]
    return SparseUnary(*pairs.T, sampler.sample_costs(len(pairs)))  # type: ignore[call-arg]


def _create_potts(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors:
    edges = _sample_scopes(sampler.rng, len(n_labels), 2)
    return Potts(edges, sampler.sample_costs(len(edges)))


def _create_pairwise(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors:
    edges, width = _sample_scopes(sampler.rng, len(n_labels), 2), n_labels.max()
    table = attrs.evolve(sampler, scale=1, outlier_rate=0).sample_costs(width, width)
    return Pairwise(edges, table, sampler.sample_magnitudes(len(edges)))


def _sample_table_scopes(n_labels: Array, rng: np.random.Generator, max_order: int) -> Array:
    """Sample scopes whose tables have one shape."""
    scopes = _sample_scopes(rng, len(n_labels), _sample_order(rng, max_order))
    return np.asarray(scopes[(n_labels[scopes] == n_labels[scopes[0]]).all(axis=1)])


def _create_table(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors:
    scopes = _sample_table_scopes(n_labels, sampler.rng, max_order)
    rows = [len(scopes)] * (sampler.rng.random() < 0.7)
    return Table(scopes, sampler.sample_costs(*rows, *n_labels[scopes[0]]))


def _create_weighted_table(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors:
    scopes = _sample_table_scopes(n_labels, sampler.rng, max_order)
    table = attrs.evolve(sampler, scale=1, outlier_rate=0).sample_costs(*n_labels[scopes[0]])
    sample_weights = sampler.sample_magnitudes if np.inf in table else sampler.sample_signed
    return WeightedTable(scopes, table, sample_weights(len(scopes)))


def _create_monomials(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors | None:
    if not len(binary := np.flatnonzero(n_labels == 2)):
        return None
    scopes = _sample_scopes(sampler.rng, len(binary), _sample_order(sampler.rng, max_order))
    return Monomials(binary[scopes], sampler.sample_costs(len(scopes)))


def _create_function(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors:
    scopes = _sample_scopes(sampler.rng, len(n_labels), _sample_order(sampler.rng, max_order))
    tables = sampler.sample_costs(len(scopes), *n_labels[scopes].max(axis=0))
    return Function(scopes, functools.partial(_get_table_entries, tables))


def _get_table_entries(tables: Array, rows: Array, labels: Array) -> Array:
    return np.asarray(tables[rows, *labels.T])


def _create_difference(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors:
    rng = sampler.rng
    edges = _sample_scopes(rng, len(n_labels), 2)
    sample_weights = sampler.sample_penalties if rng.random() < 0.8 else sampler.sample_costs
    offsets = rng.integers(-2, 3, len(edges)) * rng.choice([0, 1, 0.5])
    truncation = rng.choice([np.inf, 1, 2, 4.5], len(edges) if rng.random() < 0.3 else None)
    power = float(rng.choice([1, 1, 2, 2, 0.5, 1.5]))
    return Difference(edges, sample_weights(len(edges)), power, offsets, truncation)


def _create_label_cost(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors:
    rng, n = sampler.rng, len(n_labels)
    costs = sampler.sample_penalties(n_labels.max())
    if n <= max_order and rng.random() < 0.5:
        return LabelCost(costs)
    return LabelCost(costs, _sample_ragged_scopes(rng, n, max_order)[0])


def _create_higher_order_potts(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors:
    cliques = _sample_ragged_scopes(sampler.rng, len(n_labels), max_order)
    slopes = sampler.sample_magnitudes(len(cliques)) if sampler.rng.random() < 0.6 else np.inf
    return HigherOrderPotts(cliques, 2 * sampler.sample_penalties(len(cliques)), slopes)


def _create_linear(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors:
    rng, n = sampler.rng, len(n_labels)
    scopes = _sample_scopes(rng, n, int(rng.integers(1, min(max_order, n) + 1)))[:3]
    # Multiples of a power of two, so that no rounding decides whether a constraint holds.
    coefficients = rng.choice([1, 1, 1, 2, 3, -1, 0], scopes.shape) * rng.choice([1, 1, 0.25])
    attained = (coefficients * rng.integers(n_labels[scopes])).sum(axis=1)
    below, above = rng.choice([0, 0, 1, np.inf], (2, len(scopes)))
    is_hard = sampler.forbidden_rate and rng.random() < 0.7
    penalty = np.inf if is_hard else sampler.sample_magnitudes(len(scopes))
    return Linear(scopes, coefficients, attained - below, attained + above, penalty)


def _create_all_different(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors | None:
    if not sampler.forbidden_rate:
        return None
    max_order = min(max_order, max(n_labels.max(), 2))
    return AllDifferent(_sample_ragged_scopes(sampler.rng, len(n_labels), max_order))


def _create_clauses(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors:
    scopes = _sample_ragged_scopes(sampler.rng, len(n_labels), max_order)
    labels = [sampler.rng.integers(n_labels[scope]) for scope in scopes]
    return Clauses(scopes, labels, sampler.sample_costs(len(scopes)))


def _create_parities(n_labels: Array, sampler: CostSampler, max_order: int) -> Factors | None:
    if not len(binary := np.flatnonzero(n_labels == 2)):
        return None
    scopes = [binary[scope] for scope in _sample_ragged_scopes(sampler.rng, len(binary), max_order)]
    return Parities(scopes, sampler.sample_costs(len(scopes), 2))


_GENERATORS: dict[type[Factors], Callable[[Array, CostSampler, int], Factors | None]] = {
    Unary: _create_unary,
    SparseUnary: _create_sparse_unary,
    Potts: _create_potts,
    Pairwise: _create_pairwise,
    Table: _create_table,
    WeightedTable: _create_weighted_table,
    Monomials: _create_monomials,
    Function: _create_function,
    Difference: _create_difference,
    LabelCost: _create_label_cost,
    HigherOrderPotts: _create_higher_order_potts,
    Linear: _create_linear,
    AllDifferent: _create_all_different,
    Clauses: _create_clauses,
    Parities: _create_parities,
}
