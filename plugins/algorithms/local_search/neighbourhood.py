"""A model as local search reads it: allowed labels, tables, aggregates and black boxes."""

from typing import Any, NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    Array,
    Indices,
    LabelSpace,
    canonicalize_factors,
    freeze,
    tabulate_batch,
)

from ..graph.factor_graph import (
    FlatFactors,
    Incidence,
    build_incidence,
    flatten_batches,
)
from .aggregates import AGGREGATE_TYPES, Aggregates, Deltas, build_aggregates, reset_statistics
from .black_boxes import BlackBoxes

_TABLE_TYPES = of.Potts, of.Pairwise, of.Table, of.WeightedTable, of.Monomials, of.Parities
#: A batch of black boxes is tabulated within these counts of entries, in all and per scope entry.
_MAX_ENTRIES, _MAX_ENTRIES_PER_SLOT = 2**22, 2**14
#: Bounds the time for which fixed variables are propagated through `AllDifferent`.
_MAX_PROPAGATION_ROUNDS = 16


class SearchGraph(NamedTuple):
    """The allowed labels of a model, and its factors that are tables."""

    space: LabelSpace
    factors: FlatFactors
    links: Incidence


class Neighbourhood(NamedTuple):
    """What evaluates the single-variable moves of a model.

    Kernels take None for absent `aggregates`, and are then compiled without the code for them.
    """

    graph: SearchGraph
    aggregates: Aggregates | None
    black_boxes: BlackBoxes | None

    @classmethod
    def build(cls, model: of.Model, batches: Batches, run: of.Run) -> Neighbourhood:
        """Build the arrays, in time and memory that follow the allowed labels of each scope."""
        space = _drop_taken_labels(model.canonical.label_space, batches.aggregates, run)
        if space.costs.max() == np.inf:  # only in variables that have no choice
            space = space._replace(costs=freeze(np.where(space.costs < np.inf, space.costs, 0)))
        factors = flatten_batches(batches.tables, model.max_labels, run)
        graph = SearchGraph(space, factors, build_incidence(model.n_variables, factors))
        if not (others := batches.aggregates + batches.black_boxes):
            return cls(graph, None, None)
        aggregates = build_aggregates(space, others, run)
        if not batches.black_boxes:
            return cls(graph, aggregates, None)
        return cls(graph, aggregates, BlackBoxes(batches.black_boxes, aggregates, space, run))

    def assign_labels(self, labels: Indices, run: of.Run) -> Array:
        """Reset the aggregates for `labels`, and return the pair of each variable.

        A forbidden label is replaced, in place, by its variable's cheapest.
        """
        space = self.graph.space
        pairs = space.find_pairs_or_cheapest(labels)
        labels[:] = space.labels[pairs]
        if self.aggregates:
            reset_statistics(self.aggregates, space, pairs, run)
            self.aggregates.is_outdated[:] = self.black_boxes is not None
        return pairs

    def create_deltas(self) -> Deltas:
        """Allocate the deltas of the moves of one variable."""
        return Deltas(*np.empty((3, self.graph.space.counts.max())))


class Batches(NamedTuple):
    """The interactions of a model, by the way in which a move evaluates them."""

    tables: list[Any]
    aggregates: list[of.Factors]
    black_boxes: list[of.Factors]


def classify_batches(model: of.Model) -> Batches:
    """Partition the interactions of `model`."""
    batches = Batches([], [], [])
    for batch in model.canonical.interactions:
        is_binary_clause = isinstance(batch, of.Clauses) and model.n_labels[batch.scopes].max() == 2
        if is_binary_clause or isinstance(batch, _TABLE_TYPES):
            batches.tables.append(batch)
        elif isinstance(batch, AGGREGATE_TYPES):
            batches.aggregates.append(batch)
        else:
            batches.black_boxes.append(batch)
    return batches


def tabulate_small_factors(model: of.Model) -> of.Model:
    """Return the same energy, with tables in place of the black boxes whose tables are small."""
    form, n_labels = model.canonical, model.n_labels
    small_batches = [
        batch
        for batch in classify_batches(model).black_boxes
        if batch.count_table_entries(n_labels)
        <= min(_MAX_ENTRIES, _MAX_ENTRIES_PER_SLOT * batch.scopes.size)
    ]
    if not small_batches:
        return model
    small_ids = set(map(id, small_batches))  # a subclass may define `==` on its arrays
    batches = [batch for batch in form.interactions if id(batch) not in small_ids]
    batches += [table for batch in small_batches for table in tabulate_batch(batch, n_labels)]
    tabulated = canonicalize_factors(n_labels, [form.unary_factors, *batches], form.constant)
    return of.Model.from_canonical(n_labels, tabulated)


def _drop_taken_labels(space: LabelSpace, batches: list[of.Factors], run: of.Run) -> LabelSpace:
    """Drop the labels that an `AllDifferent` reserves for a variable that has no other.

    A search would otherwise spend its time on labellings that clash only with such variables.
    """
    scope_arrays = [batch.scopes for batch in batches if isinstance(batch, of.AllDifferent)]
    for _ in range(_MAX_PROPAGATION_ROUNDS if scope_arrays else 0):
        is_fixed, is_taken = space.counts == 1, np.zeros(len(space.labels), bool)
        for scopes in scope_arrays:
            run.require_time()
            scopes = scopes[is_fixed[scopes].any(axis=1)]
            entries, pairs = space.enumerate_pairs(scopes)
            keys = entries // scopes.shape[1] << 32 | space.labels[pairs]
            is_only = is_fixed[scopes].take(entries)
            is_taken[pairs[~is_only & np.isin(keys, keys[is_only])]] = True
        if not is_taken.any():
            break
        space = space._replace(costs=freeze(np.where(is_taken, np.inf, space.costs)))
        space = space.drop_forbidden()
    return space
