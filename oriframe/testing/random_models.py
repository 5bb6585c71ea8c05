"""Small random models with any factor types, canonical or not, at any scale."""

from collections.abc import Iterator

import attrs
import numpy as np

from ..components import Accepts, default_registry
from ..model import (
    BASIC_TYPES,
    Factors,
    Model,
    Monomials,
    Pairwise,
    Potts,
    SparseUnary,
    Table,
    Unary,
    build_constants,
)
from ..numerics import Array
from .random_factors import CostSampler, create_random_batch

#: Keeps the enumeration of a model to about a millisecond.
_MAX_LABELLINGS = 1500
#: The label counts of small sparse models, and the most allowed labels of a variable in each.
_SPARSE_SHAPES = ((17, 17, 17), 2), ((24, 24, 2), 3), ((24, 24, 2), 3), ((40, 2, 2, 3, 2), 4)
#: The largest label count of an example of a factor type, and the most labellings of its model.
_MAX_EXAMPLE_LABELS, _MAX_EXAMPLE_LABELLINGS = 5, 260


def random_model(seed: int | np.random.Generator, accepts: Accepts | None = None) -> Model:
    """Generate a random model that is small enough for brute force.

    Parameters
    ----------
    seed : int or numpy.random.Generator
        The source of randomness.
    accepts : Accepts, optional
        The class of models to draw from. By default the model can have the five basic factor
        types, order up to 5, mixed label counts, repeated variables, `inf`, and costs from 1e-12 to
        1e12. `accepts.factor_types` adds batches of other types, and `SparseUnary` sparse models.

    Returns
    -------
    Model
    """
    rng, accepts = np.random.default_rng(seed), accepts or Accepts()
    max_labels = min(int(rng.choice([2, 2, 3, 4, 5])), accepts.labels or 5)
    order = min(
        int(rng.choice([2, 2, 3, 3, 4, 5] if max_labels == 2 else [2, 2, 3])), accepts.order or 5
    )
    label_counts = (
        np.full(12, max_labels) if rng.random() < 0.7 else rng.integers(1, max_labels + 1, 12)
    )
    label_counts = label_counts[label_counts.cumprod() <= _MAX_LABELLINGS][: rng.integers(2, 11)]
    factor_types = _list_factor_types(accepts)
    label_sets = None
    may_be_sparse = SparseUnary in factor_types and accepts.hard_constraints and not accepts.labels
    if may_be_sparse and (len(factor_types) == 1 or rng.random() < 0.35):
        label_counts, label_sets = _sample_label_sets(rng)
        order = min(order, 2)
    sampler = CostSampler(
        rng,
        is_integral=rng.random() < 0.5,
        scale=float(rng.choice([1, 1, 1, 0.1, 1e-4, 1e-9, 1e-12, 1e12])),
        outlier_rate=float(rng.choice([0, 0, 0, 0.05, 0.2])),
        forbidden_rate=float(rng.choice([0, 0, 0.05, 0.25])) * accepts.hard_constraints,
    )
    n, width = len(label_counts), int(label_counts.max())
    unary = sampler.forbid_entries(sampler.sample_signed(n, width)) * rng.choice([1, 1, 0.25])
    unary[np.arange(width) >= label_counts[:, None]] = np.inf
    variables = rng.integers(n, size=n)
    factors: list[Factors] = [
        Unary(unary) if rng.random() < 0.8 else Unary(unary[variables], variables)
    ]
    if label_sets is not None:
        factors = [SparseUnary(*label_sets.T, unary[*label_sets.T])]  # type: ignore[call-arg]
    if other_types := [cls for cls in factor_types if cls is not SparseUnary]:
        max_order = accepts.order or n
        for index in rng.integers(len(other_types), size=rng.choice([1, 1, 2])):
            batch = create_random_batch(other_types[index], label_counts, sampler, max_order)
            factors += [] if batch is None else [batch]
        order = int(rng.choice([1, min(order, 2), order]))
    for scopes in _iter_scopes(rng, n, order, accepts.forest):
        factors += (_iter_submodular_factors if accepts.submodular else _iter_general_factors)(
            scopes, label_counts, sampler
        )
    if rng.random() < 0.2:
        factors.append(build_constants(sampler.sample_signed()))
    return Model(label_counts, factors)


def _list_factor_types(accepts: Accepts) -> list[type[Factors]]:
    """List the types that `accepts` declares. `Factors` stands for all the registered ones."""
    if Factors not in accepts.factor_types:
        return list(accepts.factor_types)
    registered = sorted(default_registry().components["factor"].items())
    return [cls for _, cls in registered if cls not in BASIC_TYPES]


def _sample_label_sets(rng: np.random.Generator) -> tuple[Array, Array]:
    """Return label counts, and so few allowed (variable, label) pairs that a model is sparse."""
    shape, max_allowed = _SPARSE_SHAPES[rng.integers(len(_SPARSE_SHAPES))]
    # The labels come from a small pool, so that neighbours can agree.
    pool = np.r_[0, 1, rng.choice(np.arange(2, shape[0]), max_allowed - 1, replace=False)]
    label_counts = rng.permutation(shape)
    pairs = [
        (v, label)
        for v, count in enumerate(label_counts)
        for label in rng.permutation(pool[pool < count])[: max_allowed - (rng.random() < 0.2)]
    ]
    return label_counts, rng.permutation(np.array(pairs))


def create_factor_model(factor_type: type[Factors], rng: np.random.Generator) -> Model | None:
    """Generate unary costs and an example of `factor_type`; None if it has none this time."""
    max_labels = rng.choice([2, *range(2, _MAX_EXAMPLE_LABELS + 1)])
    counts = np.full(6, max_labels) if rng.random() < 0.7 else rng.integers(1, max_labels + 1, 6)
    counts = counts[counts.cumprod() <= _MAX_EXAMPLE_LABELLINGS][: rng.integers(3, 7)]
    sampler = CostSampler(rng, rng.random() < 0.5, 1, 0, float(rng.choice([0, 0.2])))
    batch = create_random_batch(factor_type, counts, sampler, len(counts))
    return None if batch is None else add_random_unary(Model(counts, [batch]), rng)


def add_random_unary(model: Model, rng: np.random.Generator) -> Model:
    """Return `model` with small integer costs added for each label."""
    is_label = np.arange(model.max_labels) < model.n_labels[:, None]
    unary = Unary(np.where(is_label, rng.integers(6, size=is_label.shape), np.inf))
    return Model(model.n_labels, [unary, *model.factors])


def _iter_scopes(rng: np.random.Generator, n: int, order: int, is_forest: bool) -> Iterator[Array]:
    """Yield the scopes of each batch."""
    if order < 2:
        return
    if is_forest:
        edges = rng.permutation(n)[np.array([(v, rng.integers(v)) for v in range(1, n)])]
        edges = rng.permuted(edges[rng.random(n - 1) < 0.9], axis=1)
        yield from np.array_split(edges, rng.integers(1, 3))
        if rng.random() < 0.3:
            yield edges[:1, ::-1]
        return
    for batch in range(rng.integers(1, 4)):
        k = order if batch == 0 else rng.integers(2, order + 1)
        m = rng.integers(1, 2 * n + 1 if k == 2 else n + 1 if k == 3 else 3)
        allows_repeats = bool(k > n or rng.random() < 0.15)
        yield np.array([rng.choice(n, k, replace=allows_repeats) for _ in range(m)])


def _iter_general_factors(
    scopes: Array, label_counts: Array, sampler: CostSampler
) -> Iterator[Factors]:
    rng, (m, k), width = sampler.rng, scopes.shape, label_counts.max()
    kind = rng.integers(5)
    weights = sampler.sample_magnitudes(m) if rng.random() < 0.6 else sampler.sample_signed(m)
    if kind < 2 and k == 2:
        yield Potts(scopes, sampler.forbid_entries(weights))
    elif kind == 2 and k == 2:
        steps = np.abs(np.subtract.outer(*[np.arange(width)] * 2)) ** rng.integers(1, 3)
        yield Pairwise(scopes, np.minimum(steps, rng.choice([2, 4, 99])), weights)
    elif kind == 3 and k == 2:
        table = sampler.forbid_entries(
            attrs.evolve(sampler, scale=1, outlier_rate=0).sample_signed(width, width)
        )
        yield Pairwise(scopes, table, np.abs(weights))
    elif (kind < 3 or rng.random() < 0.3) and (label_counts[scopes] == 2).all():
        yield Monomials(scopes, sampler.forbid_entries(sampler.sample_signed(m)))
    elif label_counts.min() == width:
        shape = [m] * (rng.random() < 0.8) + [width] * k
        yield Table(scopes, sampler.forbid_entries(sampler.sample_signed(*shape)))
    else:
        yield from (
            Table([s], sampler.forbid_entries(sampler.sample_signed(1, *label_counts[s])))
            for s in scopes
        )


def _iter_submodular_factors(
    scopes: Array, label_counts: Array, sampler: CostSampler
) -> Iterator[Factors]:
    rng, (m, k), width = sampler.rng, scopes.shape, label_counts.max()
    kind = rng.integers(3)
    if k > 2:
        binary = scopes[(label_counts[scopes] == 2).all(axis=1)]
        yield Monomials(binary, -sampler.sample_magnitudes(len(binary)))
    elif kind == 0 and width == 2:
        yield Potts(scopes, sampler.forbid_entries(sampler.sample_magnitudes(m)))
    elif kind == 1:
        steps = np.subtract.outer(*[np.arange(width)] * 2)
        table = np.abs(steps) ** rng.integers(1, 3)
        is_ordered = rng.random() < 2 * sampler.forbidden_rate
        yield Pairwise(
            scopes, np.where(is_ordered & (steps > 0), np.inf, table), sampler.sample_magnitudes(m)
        )
    else:
        for scope in scopes:  # sums of second differences, none of them positive
            rows, columns = label_counts[scope]
            table = -sampler.sample_magnitudes(rows, columns).cumsum(axis=0).cumsum(axis=1)
            yield Table(
                [scope], table + sampler.sample_signed(rows, 1) + sampler.sample_signed(columns)
            )


def create_bayesian_network(rng: np.random.Generator) -> Model:
    """Generate a small Bayesian network: one conditional table per variable, the child last."""
    label_counts, factors = rng.integers(2, 4, rng.integers(1, 6)), []
    for child, count in enumerate(label_counts):
        parents = rng.permutation(child)[: rng.integers(3)]
        probabilities = rng.dirichlet(np.ones(count), tuple(label_counts[parents]))
        factors.append(Table([[*parents, child]], -np.log(probabilities[None])))
    return Model(label_counts, factors)
