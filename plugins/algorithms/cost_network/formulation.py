"""A model as the arrays of a cost function network, with non-negative costs in floating point."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import (
    EPSILON,
    SEARCH_ERROR,
    Array,
    LabelSpace,
    Reals,
    expand_ranges,
    has_exact_sums,
    is_integer_valued,
    tabulate_batch,
    u32,
)

from ..graph.factor_graph import FlatFactors, flatten_batches, get_entry_cost, get_orders
from ..graph.flat_unary import subtract_unary_minima
from .cliques import extract_all_different
from .network import ALL_DIFFERENT, CLAUSE, FACTOR, LINEAR, SLOT, TABLE

#: The most entries of all tables together, over the allowed labels: 512 MB in two copies.
MAX_TABLE_ENTRIES = 2**25
#: A clause or a linear constraint with at most this many entries becomes a table.
_MAX_TABULATED_SIZE = 16
#: A common step of the costs is sought among this many first, and may divide a cost this often.
_STEP_SAMPLE_SIZE, _MAX_STEP_COUNT = 2**10, 2**20


class Formulation(NamedTuple):
    """The energy is `floor` plus non-negative costs.

    Attributes
    ----------
    space : LabelSpace
        The model's variables and then auxiliary ones. Each has a label of cost 0.
    factors, slots : ndarray of FACTOR and SLOT
        Their `first` and `cell` count from the first slot and the first cell of a factor.
    entries : ndarray of float64
        The tables, and the costs of the clauses.
    values : ndarray of uint32
        The part of `Network.labels` that belongs to factors.
    floor : float
        `inf` if one factor forbids every labelling.
    max_excess : float
        An upper bound on the amount by which a finite energy exceeds `floor`.
    step : float
        That amount is a multiple of `step`, within `SEARCH_ERROR`; 0 if no such number is known.
    """

    space: LabelSpace
    factors: Array
    slots: Array
    entries: Reals
    values: Array
    floor: float
    max_excess: float
    step: float


def formulate_model(model: of.Model, run: of.Run) -> Formulation:
    """Convert the canonical form of `model`, unless `run` expires first."""
    form, n_labels = model.canonical, model.n_labels
    batches = form.interactions
    if model.traits.hard_constraints:
        batches = tuple(extract_all_different(batches, n_labels, run))
    tables: list[Any] = []
    clauses, constraints = [], []
    for part in (part for batch in batches for part in _iter_parts(batch, n_labels)):
        if isinstance(part, of.Clauses):
            clauses.append(part)
        elif isinstance(part, of.Linear | of.AllDifferent):
            constraints.append(part)
        else:
            tables.append(part)
    space, implications = _encode_rewards(form.label_space, clauses)
    builder = _Builder(space, form.constant)
    builder.add_tables(flatten_batches(tables, model.max_labels, run), run)
    for edges, labels in implications:
        builder.add_implications(edges, labels)
    for batch in clauses:
        builder.add_clauses(batch)
    for constraint in constraints:
        run.require_time()
        if isinstance(constraint, of.Linear):
            builder.add_linear(constraint, n_labels)
        else:
            builder.add_all_different(constraint.scopes)
    return builder.build(model.is_integral)


def _iter_parts(batch: of.Factors, n_labels: Array) -> Iterator[of.Factors]:
    """Yield the factors of `batch` as tables, clauses and constraints."""
    if isinstance(batch, of.Monomials | of.Clauses | of.Linear):
        if batch.count_table_entries(n_labels) <= _MAX_TABULATED_SIZE * len(batch):
            yield from tabulate_batch(batch, n_labels)
        elif isinstance(batch, of.Monomials):
            yield of.Clauses(batch.scopes, np.ones_like(batch.scopes), batch.coefficients)
        else:
            yield batch
    elif (
        type(batch) is of.Table and batch.order > 2 and math.prod(batch.shape) > _MAX_TABULATED_SIZE
    ):
        rows = batch.costs.reshape(-1, math.prod(batch.shape))
        is_clause = (np.count_nonzero(rows, axis=1) == 1) & (rows.max(axis=1) > 0)
        is_clause = np.broadcast_to(is_clause, len(batch))
        if is_clause.any():
            indices = np.broadcast_to(rows.argmax(axis=1), len(batch))[is_clause]
            weights = np.broadcast_to(rows.max(axis=1), len(batch))[is_clause]
            labels = np.column_stack(np.unravel_index(indices, batch.shape))
            yield of.Clauses(batch.scopes[is_clause], labels, weights)
        if not is_clause.all():
            yield batch.select(np.flatnonzero(~is_clause)) if is_clause.any() else batch
    else:
        yield batch


def _encode_rewards(
    space: LabelSpace, clauses: Sequence[of.Clauses]
) -> tuple[LabelSpace, list[tuple[Array, Array]]]:
    """Give each clause of negative weight a binary variable, whose label 1 requires its tuple.

    Also return the arguments of `_Builder.add_implications` for each batch.
    """
    implications = []
    for batch in clauses:
        scopes, labels, weights = batch.scopes, batch.labels, batch.weights
        if not len(rows := np.flatnonzero(weights < 0)):
            continue
        variables = np.repeat(len(space.offsets) - 1 + np.arange(len(rows)), scopes.shape[1])
        edges = np.column_stack([variables, scopes[rows].ravel()])
        implications.append((edges, labels[rows].ravel()))
        space = LabelSpace.create(
            np.append(space.counts, np.full(len(rows), 2)),
            np.append(space.labels, np.tile([0, 1], len(rows))),
            np.append(space.costs, np.column_stack([np.zeros(len(rows)), weights[rows]])),
        )
    return space, implications


class _Builder:
    """Collects the arrays of a `Formulation`, one batch of factors at a time."""

    def __init__(self, space: LabelSpace, constant: float) -> None:
        self._counts = space.counts
        minima, costs = subtract_unary_minima(space)
        self._space = space._replace(costs=costs)
        self._floors = [np.array([constant]), minima]
        finite_costs = np.where(costs < np.inf, costs, 0)
        self._max_excess = float(np.maximum.reduceat(finite_costs, space.offsets[:-1]).sum())
        self._factors: list[Array] = []
        self._slots: list[Array] = []
        self._entries: list[Reals] = []
        self._values: list[Array] = []

    def _add_factors(
        self, kind: int, orders: Array, variables: Array, cell_counts: Array | int
    ) -> tuple[Array, Array]:
        """Append factors that have `cell_counts` cells each, and one for each of their labels."""
        factors, slots = np.zeros(len(orders), FACTOR), np.zeros(len(variables), SLOT)
        factors["kind"], factors["order"], factors["cell_count"] = kind, orders, cell_counts
        factors["first"] = sum(map(len, self._slots)) + np.cumsum(orders) - orders
        slots["variable"] = variables
        counts = np.append(self._counts[variables] * (kind != CLAUSE), factors["cell_count"])
        cells = sum(map(len, self._values)) + np.cumsum(counts) - counts
        slots["cell"], factors["cell"] = cells[: len(slots)], cells[len(slots) :]
        factors["offset"] = sum(map(len, self._entries))
        self._factors.append(factors)
        self._slots.append(slots)
        self._values.append(np.zeros(counts.sum(), np.uint32))
        return factors, slots

    def _add_batch(self, kind: int, scopes: Array, cell_counts: Array | int) -> tuple[Array, Array]:
        orders = np.full(len(scopes), scopes.shape[1])
        return self._add_factors(kind, orders, scopes.ravel(), cell_counts)

    def _check_entry_count(self, added_count: float) -> None:
        count = sum(map(len, self._entries)) + added_count
        limits.check_limit(count, MAX_TABLE_ENTRIES, "table entries", "Choose combilp or auto.")

    def add_tables(self, tables: FlatFactors, run: of.Run) -> None:
        sizes = np.multiply.reduceat(self._counts[tables.variable], tables.start[:-1], dtype=float)
        self._check_entry_count(sizes.sum())
        factors, slots = self._add_factors(TABLE, get_orders(tables), tables.variable, 0)
        factors["offset"] = np.cumsum(sizes) - sizes
        entries, ranges = np.empty(int(sizes.sum())), np.empty((2, len(factors)))
        space = self._space._replace(costs=entries)
        _fill_tables(tables, space, factors, slots, ranges, run.create_token())
        self._entries.append(entries)
        self._floors.append(ranges[0])
        self._max_excess += ranges[1].sum()

    def add_implications(self, edges: Array, labels: Array) -> None:
        """Add tables in which label 1 of each first variable requires `labels` of the second."""
        counts = self._counts[edges[:, 1]]
        self._check_entry_count(entry_count := 2 * int(counts.sum()))
        factors, slots = self._add_batch(TABLE, edges, 0)
        starts = 2 * (np.cumsum(counts) - counts)
        factors["offset"] += starts
        slots["stride"][::2], slots["stride"][1::2] = counts, 1
        pairs, _ = self._space.list_pairs(edges[:, 1])
        is_forbidden = self._space.labels[pairs] != labels.repeat(counts)
        self._entries.append(entries := np.zeros(entry_count))
        entries[expand_ranges(starts + counts, counts)[is_forbidden]] = np.inf

    def add_clauses(self, clauses: of.Clauses) -> None:
        pairs = self._space.find_pairs(clauses.scopes, clauses.labels)
        rows = np.flatnonzero((clauses.weights > 0) & (pairs >= 0).all(axis=1))
        factors, slots = self._add_batch(CLAUSE, clauses.scopes[rows], 1)
        factors["offset"] += np.arange(len(rows))
        slots["stride"] = pairs[rows].ravel() - self._space.offsets[slots["variable"]]
        self._entries.append(weights := clauses.weights[rows].astype(np.float64))
        self._max_excess += weights[weights < np.inf].sum()

    def add_linear(self, batch: of.Linear, n_labels: Array) -> None:
        factors, slots = self._add_batch(LINEAR, batch.scopes, 1)
        slots["coefficient"] = batch.coefficients.ravel()
        pairs, _ = self._space.list_pairs(slots["variable"])
        self._values[-1][: len(pairs)] = self._space.labels[pairs]
        factors["lower"], factors["upper"] = batch.lower, batch.upper
        factors["penalty"] = batch.penalty
        low, high = batch.compute_sum_ranges(n_labels)
        magnitudes = high - low
        if not has_exact_sums(magnitudes.max(), is_integer_valued(batch.coefficients)):
            factors["margin"] = (batch.order + 2) * EPSILON * magnitudes
        distances = np.maximum(batch.lower - low, high - batch.upper).clip(0)
        self._max_excess += np.where(batch.penalty < np.inf, batch.penalty, 0) @ distances

    def add_all_different(self, scopes: Array) -> None:
        entries, pairs = self._space.enumerate_pairs(scopes)
        rows = entries // scopes.shape[1]
        keys, values = np.unique(rows << 32 | self._space.labels[pairs], return_inverse=True)
        value_counts = np.bincount(keys >> 32)
        self._add_batch(ALL_DIFFERENT, scopes, value_counts)
        self._values[-1][: len(pairs)] = values - (np.cumsum(value_counts) - value_counts)[rows]

    def build(self, is_integral: bool) -> Formulation:
        floors = np.concatenate(self._floors)
        factors = np.concatenate(self._factors)
        entries = self._entries[0] if len(self._entries) == 1 else np.concatenate(self._entries)
        step = float(is_integral)
        if (
            self._max_excess
            and not np.isfinite(factors["penalty"][factors["kind"] == LINEAR]).any()
        ):
            step = _find_common_step([self._space.costs, entries], is_integral)
        return Formulation(
            self._space,
            factors,
            np.concatenate(self._slots),
            entries,
            np.concatenate(self._values),
            math.fsum(floors[floors != 0].tolist()),
            float(self._max_excess),
            step,
        )


def _find_common_step(arrays: Sequence[Reals], is_integral: bool) -> float:
    """Return the least positive cost if it divides the others; else 1 for integers, or 0."""
    # Most models fail the test on a sample, which avoids the passes over their tables.
    for size in _STEP_SAMPLE_SIZE, None:
        costs = np.concatenate([a[:size][(a[:size] > 0) & (a[:size] < np.inf)] for a in arrays])
        step = float(costs.min()) if len(costs) else 0.0
        max_errors = 0 if is_integral else SEARCH_ERROR * costs
        if costs.max(initial=0) > _MAX_STEP_COUNT * step or (
            (abs(costs - (costs / step).round() * step) > max_errors).any()
        ):
            return float(is_integral)
    return step


@of.kernel
def _fill_tables(
    tables: FlatFactors,
    space: LabelSpace,
    factors: Array,
    slots: Array,
    ranges: Reals,
    token: of.CancellationToken,
) -> None:
    """Write each table over the allowed labels to `space.costs`, less its minimum.

    Set the strides of `slots`. `ranges` receives each minimum, and the largest finite remainder.
    """
    entries = space.costs
    for f in range(len(factors)):
        first, end, offset, size = tables.start[f], tables.start[f + 1], factors[f].offset, 1
        source = tables.offset[f]
        for s in range(end - 1, first - 1, -1):
            v, slots[s].stride = slots[s].variable, size
            size *= space.offsets[v + 1] - space.offsets[v]
            source += tables.stride[s] * space.labels[space.offsets[v]]
        min_cost, max_cost, v = np.inf, 0.0, slots[end - 1].variable
        labels, stride = (
            space.labels[space.offsets[v] : space.offsets[v + 1]],
            tables.stride[end - 1],
        )
        source -= stride * labels[0]
        for row in range(offset, offset + size, len(labels)):
            for k, label in enumerate(labels):
                entries[u32(row + k)] = cost = get_entry_cost(tables, f, source + stride * label)
                min_cost = cost if cost < min_cost else min_cost
            of.check_cancelled(token, 8 + 2 * len(labels))
            for s in range(end - 2, first - 1, -1):  # `next` is a digit of a mixed-radix counter
                slot = slots[s]
                start = space.offsets[slot.variable]
                source -= tables.stride[s] * space.labels[start + slot.next]
                is_last = start + slot.next + 1 == space.offsets[slot.variable + 1]
                slot.next = 0 if is_last else slot.next + 1
                source += tables.stride[s] * space.labels[start + slot.next]
                if not is_last:
                    break
        for entry in range(offset, offset + size if min_cost < np.inf else 0):
            entries[u32(entry)] = cost = entries[u32(entry)] - min_cost
            max_cost = cost if max_cost < cost < np.inf else max_cost
        ranges[0, f], ranges[1, f] = min_cost, max_cost
