"""Random changes that make a model numerically ill-conditioned."""

import math

import numpy as np

from ..model import Factors, Model, Pairwise, Potts, Table, Unary, build_constants

#: The ratios of an added cost to the typical cost step, on both sides of the float64 precision.
_SCALE_RATIOS = (1e3, 1e6, 2.0**35, 1e12, 1e14, 1e15, 1e16, 1e20, 1e24)


def make_ill_conditioned(model: Model, rng: np.random.Generator) -> Model:
    """Add offsets, costs that cancel, or costs up to 1e24 times the others; or several of those."""
    scale = 2.0 ** round(math.log2(model.cost_statistics.typical_step or 1))
    unit = max(scale, 1) if model.is_integral else scale
    factors = list(model.factors)
    for defect in rng.permutation(3)[: rng.choice([1, 1, 2, 3])]:
        magnitude = unit * float(rng.choice(_SCALE_RATIOS))
        if defect == 0:
            factors = [_add_offsets(batch, magnitude, rng) for batch in factors]
            factors.append(build_constants(magnitude * rng.integers(-1, 2)))
        elif defect == 1:
            factors += _make_cancelling_factors(model, magnitude, rng)
        else:
            for _ in range(rng.integers(1, 4)):
                factors.append(_make_indicator(model, magnitude * rng.choice([1, 1, 3, -1]), rng))
    return Model(model.n_labels, [factors[index] for index in rng.permutation(len(factors))])


def _add_offsets(batch: Factors, magnitude: float, rng: np.random.Generator) -> Factors:
    multiples = [[1], [-1], [0, 0, 1], [-1, 1]][rng.integers(4)]
    if isinstance(batch, Pairwise) and (batch.weights < np.inf).all():
        return Pairwise(
            batch.scopes, batch.table + magnitude * rng.choice(multiples), batch.weights
        )
    if not isinstance(batch, Unary | Table):
        return batch
    is_shared = isinstance(batch, Table) and batch.shared
    shape = () if is_shared else (len(batch), *[1] * batch.order)
    costs = batch.costs + magnitude * rng.choice(multiples, shape)
    return type(batch)(**batch.arrays() | {"costs": costs})


def _make_indicator(model: Model, cost: float, rng: np.random.Generator) -> Unary:
    """A unary that charges `cost` for one label of one variable."""
    variable = rng.integers(model.n_variables)
    count = model.n_labels[variable]
    return Unary([np.where(np.arange(count) == rng.integers(count), cost, 0)], [variable])


def _make_cancelling_factors(
    model: Model, magnitude: float, rng: np.random.Generator
) -> list[Factors]:
    """Costs of opposite signs: on one variable, on one edge, or on both ends of an edge."""
    edges = [edge for batch in model.merged_factors if batch.order == 2 for edge in batch.scopes]
    if not edges or (kind := rng.integers(3)) == 0:
        unary = _make_indicator(model, magnitude, rng)
        return [unary, Unary(-unary.costs, unary.scopes)]
    edge = edges[rng.integers(len(edges))]
    if kind == 1:
        return [Potts([edge], magnitude), Potts([edge], -magnitude)]
    first, second = ([np.arange(model.n_labels[v]) == 0] for v in edge)
    return [
        Unary(np.where(first, magnitude, 0), edge[:1]),
        Unary(np.where(second, -magnitude, 0), edge[1:]),
        Potts([edge], 2 * magnitude),
    ]
