"""A model's factors as dense tables of costs or of potentials."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import Array, Indices, Reals, iter_dense_tables, split_batches

#: exp(-cost) is a normal float64 up to this magnitude of the cost.
MAX_POTENTIAL_COST = 708
#: exp(-cost) preserves 12 digits of a cost of at least this magnitude.
_MIN_ACCURATE_COST = 1e-4
#: A smaller cost must survive the round trip through exp(-cost) with this relative error.
_MAX_RELATIVE_ERROR = 1e-6


class DenseTables(NamedTuple):
    """Factors with one table shape: `scopes` of shape (m, k), `costs` of shape (m, L1, ..., Lk)."""

    scopes: Indices
    costs: Reals


def iter_simple_batches(model: of.Model) -> Iterator[of.Factors]:
    """Yield the model's batches, canonicalizing only those in which a scope repeats a variable."""
    for batch in filter(len, split_batches(model.factors, model.n_labels)):
        if np.diff(np.sort(batch.scopes)).all():
            yield batch
        else:
            canonical = of.Model(model.n_labels, [batch]).canonical
            yield from filter(len, of.Model.from_canonical(model.n_labels, canonical).factors)


def expand_tables(
    model: of.Model,
    batches: Iterable[of.Factors] | None = None,
    advice: str = "Only .npz stores a model's structure.",
) -> list[DenseTables]:
    """Return a table for each factor of `batches`; by default, of `iter_simple_batches(model)`."""
    batches = list(iter_simple_batches(model) if batches is None else batches)
    if counts := [batch.count_table_entries(model.n_labels) for batch in batches]:
        largest = batches[np.argmax(counts)]
        cause = f"The most are those of {type(largest).__name__} factors of order {largest.order}."
        limits.check_limit(sum(counts), limits.TABLE_ENTRIES, "table entries", f"{cause} {advice}")
    return [
        DenseTables(*group)
        for batch in batches
        for group in iter_dense_tables(batch, model.n_labels)
    ]


def build_batch(scopes: Array, costs: Array) -> of.Factors:
    """Return the batch with one table per scope: a Unary for order 1, and otherwise a Table."""
    return of.Unary(costs, scopes) if scopes.shape[1] == 1 else of.Table(scopes, costs)


def compute_potentials(tables: list[DenseTables]) -> list[Reals]:
    """Return exp(-cost) for each group of tables; raise FormatError if a cost would be lost."""
    max_magnitude = max(
        (np.abs(costs).max(initial=0, where=costs < np.inf) for _, costs in tables), default=0
    )
    # A relative rounding error of 1e-16 in a potential is an absolute one in its cost.
    if max_magnitude > MAX_POTENTIAL_COST or 0 < max_magnitude < _MIN_ACCURATE_COST:
        raise of.FormatError(
            f"the largest cost has magnitude {max_magnitude:.4g}, but exp(-cost) is accurate only "
            f"from {_MIN_ACCURATE_COST} to {MAX_POTENTIAL_COST}. Use .LG or .npz."
        )
    potentials = [np.exp(-costs) for _, costs in tables]
    for (_, costs), values in zip(tables, potentials, strict=True):
        # A small cost that was read as -ln p converts back exactly, so the round trip is tested.
        is_small = np.abs(costs) < _MIN_ACCURATE_COST
        small, restored = costs[is_small], 0.0 - np.log(values[is_small])
        if (is_lost := np.abs(restored - small) > _MAX_RELATIVE_ERROR * np.abs(small)).any():
            raise of.FormatError(
                f"the cost {small[is_lost][0]:.7g} would become {restored[is_lost][0]:.7g} when "
                "stored as exp(-cost). Use .LG or .npz."
            )
    return potentials


def split_tables(tables: list[DenseTables], values: list[Reals]) -> list[tuple[list[int], Reals]]:
    """Return each factor's scope and its table from `values`, which parallels `tables`."""
    return [
        factor
        for (scopes, _), group in zip(tables, values, strict=True)
        for factor in zip(scopes.tolist(), group, strict=True)
    ]
