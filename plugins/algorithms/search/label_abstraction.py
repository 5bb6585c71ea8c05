"""CombiLP's relaxation: labels are merged into classes, which are split until it is exact.

Each variable's labels are ranked, and all from rank k - 1 on form one class, whose cost in each
factor is the minimum over its labels. A variable with k = 1 is left out. The optimum over classes
is thus a lower bound, and a proof if the first label of each selected class costs no more.

Reference: Haller, Swoboda and Savchynskyy (2018), "Exact MAP-inference by confining combinatorial
search with LP relaxation".
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    SOLVER_ERROR,
    Array,
    Indices,
    Mask,
    Reals,
    canonicalize_factors,
    freeze,
    partition_rows,
)

from ..graph.factor_graph import (
    FlatFactors,
    Incidence,
    build_incidence,
    get_orders,
    get_scope_size,
)
from ..graph.flat_tables import create_zero_tables, select_factors
from ..graph.flat_unary import build_full_space, list_labels
from ..message_passing.reparametrisation import Reparametrisation, get_reduced_cost

#: Ties let each optimum move just beyond the split variables, so the neighbourhood that is split
#: with them grows by one hop after this many rounds.
_ROUNDS_PER_HOP = 3
#: Once this fraction of the variables is split, omitting the rest saves less than more rounds cost.
_MAX_SPLIT_FRACTION = 0.7


class Subproblem(NamedTuple):
    """The model over the classes of `variables`."""

    model: of.Model
    variables: Array
    #: The indices of the factors that it covers, and their tables over the classes.
    factor_indices: Array
    tables: FlatFactors


class LabelAbstraction:
    """The classes of each variable: initially one, represented by its label in `labels`."""

    def __init__(self, dual: Reparametrisation, labels: Indices) -> None:
        self._dual, space = dual, dual.space
        variable_count, factor_count = len(labels), len(dual.factors.offset)
        self._links = build_incidence(variable_count, dual.factors)
        self._label_counts = space.counts.astype(np.int32)
        #: The index in the space of the first label of each variable's selected class.
        self._entries = space.find_pairs_or_cheapest(labels)
        self.class_counts = np.ones(variable_count, np.int32)
        self.round_count = 0
        self._classes = np.zeros(variable_count, np.uint32)
        #: These two are defined only for the variables that have been split.
        self._indices_by_rank, self._ranks = np.zeros((2, len(space.costs)), np.uint32)
        #: The cost of each factor and each unary at the selected classes.
        self._factor_costs, self._unary_costs = np.zeros(factor_count), np.zeros(variable_count)
        #: The variables and factors whose cost at `labels` may exceed that at the classes.
        self._unchecked = np.arange(variable_count), np.arange(factor_count)
        self._digits = np.zeros(get_orders(dual.factors).max(initial=0), np.int64)

    @property
    def labels(self) -> Indices:
        """The first label of each variable's selected class."""
        return self._dual.space.labels[self._entries]

    def compute_bound(self, subproblem_bound: float) -> float:
        """Return the model's lower bound, given one for the last subproblem of `refine_classes`."""
        excess = float(self._factor_costs.sum() + self._unary_costs.sum()) + subproblem_bound
        return self._dual.bound + excess * (self._dual.rounding_factor - SOLVER_ERROR)

    def refine_classes(self, tolerance: float, run: of.Run) -> Subproblem | None:
        """Split the classes that underestimate a cost by more than `tolerance`, if there are any.

        The subproblem covers their variables, and all that they reach through split variables.
        """
        dual, counts = self._dual, self.class_counts
        (variables, factor_indices), variable_count = self._unchecked, len(counts)
        is_selected = np.zeros(variable_count, bool)
        max_costs = self._unary_costs[variables] + tolerance
        is_selected[variables] = dual.space.costs[self._entries[variables]] > max_costs
        _mark_underestimated(
            self._dual,
            factor_indices,
            self._entries,
            self._factor_costs,
            tolerance,
            self._digits,
            is_selected,
        )
        is_selected &= (self._classes == counts - 1) & (counts < self._label_counts)
        if not is_selected.any():
            return None
        is_covered = np.zeros(len(self._factor_costs), bool)
        queue, token = np.empty(variable_count, np.uint32), run.create_token()
        self._split_classes(np.flatnonzero(is_selected))
        is_sparse = (counts > 1).mean() < _MAX_SPLIT_FRACTION
        hop_count = self.round_count // _ROUNDS_PER_HOP if is_sparse else variable_count
        graph = dual.factors, self._links
        _expand_selection(*graph, counts == 1, hop_count, is_selected, is_covered, queue, token)
        self._split_classes(np.flatnonzero(is_selected & (counts == 1)))
        _expand_selection(*graph, counts > 1, variable_count, is_selected, is_covered, queue, token)
        variables, factor_indices = np.flatnonzero(is_selected), np.flatnonzero(is_covered)
        self._unchecked = variables, factor_indices
        self._factor_costs[factor_indices] = self._unary_costs[variables] = 0
        self.round_count += 1
        return self._build_subproblem(variables, factor_indices, run)

    def _split_classes(self, variables: Array) -> None:
        space, counts = self._dual.space, self.class_counts
        unranked = variables[counts[variables] == 1]
        for (label_count,), rows in partition_rows(self._label_counts[unranked, None]):
            starts, indices = space.offsets[unranked[rows], None], np.arange(label_count)
            entries = starts + indices
            keys = np.where(
                entries == self._entries[unranked[rows], None], -1, space.costs[entries]
            )
            self._indices_by_rank[entries] = ranked = np.argsort(keys, axis=1, kind="stable")
            self._ranks[starts + ranked] = indices
        counts[variables] = np.minimum(2 * counts[variables] + 1, self._label_counts[variables])

    def _build_subproblem(self, variables: Array, factor_indices: Array, run: of.Run) -> Subproblem:
        counts = self.class_counts
        tables, _ = create_zero_tables(self._dual.factors, factor_indices, counts, run)
        tables.pool[:] = np.inf
        _project_factors(
            self._dual,
            factor_indices,
            self._ranks,
            counts,
            self._digits,
            tables,
            run.create_token(),
        )
        n_labels = counts[variables]
        entries = self._find_class_entries(variables.repeat(n_labels), list_labels(n_labels))
        space = build_full_space(n_labels, self._dual.space.costs[entries])
        unary = canonicalize_factors(n_labels, [of.SparseUnary.from_space(space)]).unary_factors
        new_indices = np.zeros(len(counts), np.uint32)
        new_indices[variables] = np.arange(len(variables))
        batches = [unary, *_build_batches(tables, counts, new_indices)]
        return Subproblem(of.Model(n_labels, batches), variables, factor_indices, tables)

    def _find_class_entries(self, variables: Array, classes: Array) -> Array:
        """Return the index in the space of the first label of each class."""
        starts = self._dual.space.offsets[variables]
        return np.asarray(starts + self._indices_by_rank[starts + classes])

    def get_classes(self, subproblem: Subproblem, labels: Indices) -> Indices:
        """Return the labelling of `subproblem` whose classes contain `labels`."""
        variables = subproblem.variables
        ranks = self._ranks[self._dual.space.find_pairs_or_cheapest(labels)[variables]]
        return subproblem.model.as_labels(np.minimum(ranks, self.class_counts[variables] - 1))

    def select_classes(self, subproblem: Subproblem, classes: Array) -> None:
        """Adopt `classes`, an optimum of `subproblem`."""
        _, variables, factor_indices, tables = subproblem
        self._classes[variables] = classes
        self._entries[variables] = entries = self._find_class_entries(variables, classes)
        self._unary_costs[variables] = self._dual.space.costs[entries]
        steps = tables.stride * self._classes[tables.variable]
        entries = tables.offset + np.add.reduceat(steps, tables.start[:-1])
        self._factor_costs[factor_indices] = tables.pool[entries]


def _build_batches(tables: FlatFactors, counts: Array, new_indices: Indices) -> list[of.Table]:
    """Return the non-zero `tables` as batches, over the variables with more than one class."""
    nonzero = np.flatnonzero(np.maximum.reduceat(tables.pool, tables.offset))
    tables = select_factors(tables, nonzero)
    is_split = counts[tables.variable] > 1
    rows = np.repeat(np.arange(len(nonzero)), get_orders(tables))[is_split]
    columns = np.arange(len(rows)) - np.searchsorted(rows, rows)
    shapes, scopes = np.zeros((2, len(nonzero), columns.max(initial=0) + 1), np.uint32)
    variables = tables.variable[is_split]
    shapes[rows, columns], scopes[rows, columns] = counts[variables], new_indices[variables]
    batches = []
    for padded_shape, group in partition_rows(shapes):
        shape = [count for count in padded_shape if count]
        costs = tables.pool[tables.offset[group, None] + np.arange(np.prod(shape))]
        batches.append(of.Table(scopes[group, : len(shape)], freeze(costs.reshape(-1, *shape))))
    return batches


@of.kernel
def _mark_underestimated(
    dual: Reparametrisation,
    factor_indices: Array,
    entries: Array,
    class_costs: Reals,
    tolerance: float,
    digits: Array,
    is_marked: Mask,
) -> None:
    """Mark the variables of each factor that costs more at `entries` than in `class_costs`."""
    factors, space = dual.factors, dual.space
    for f in factor_indices:
        start, end, entry = factors.start[f], factors.start[f + 1], factors.offset[f]
        for slot in range(start, end):
            v = factors.variable[slot]
            digits[slot - start] = entries[v] - space.offsets[v]
            entry += factors.stride[slot] * space.labels[entries[v]]
        cost = get_reduced_cost(dual, f, entry, digits)
        for slot in range(start, end):
            is_marked[factors.variable[slot]] |= cost > class_costs[f] + tolerance
            digits[slot - start] = 0


@of.kernel
def _expand_selection(
    factors: FlatFactors,
    links: Incidence,
    is_eligible: Mask,
    hop_count: int,
    is_selected: Mask,
    is_covered: Mask,
    queue: Indices,
    token: of.CancellationToken,
) -> None:
    """Select eligible variables within `hop_count` hops, and mark the factors that are crossed."""
    head = tail = 0
    for v in range(len(is_selected)):
        queue[tail] = v
        tail += is_selected[v]
    while hop_count and head < tail:
        hop_count, frontier, head = hop_count - 1, queue[head:tail], tail
        for v in frontier:
            for f in links.factor[links.first[v] : links.first[v + 1]]:
                of.check_cancelled(token, 2 * get_scope_size(factors, f))
                is_covered[f] = True
                for u in factors.variable[factors.start[f] : factors.start[f + 1]]:
                    if is_eligible[u] and not is_selected[u]:
                        is_selected[u], queue[tail] = True, u
                        tail += 1


@of.kernel
def _project_factors(
    dual: Reparametrisation,
    factor_indices: Array,
    ranks: Indices,
    class_counts: Array,
    digits: Array,
    tables: FlatFactors,
    token: of.CancellationToken,
) -> None:
    """Set each entry of `tables` to the minimum reduced cost over the labels of its classes."""
    factors, offsets, labels = dual.factors, dual.space.offsets, dual.space.labels
    for row in range(len(factor_indices)):
        f, start = factor_indices[row], tables.start[row]
        last = tables.start[row + 1] - 1 - start
        v, stride = tables.variable[start + last], factors.stride[factors.start[f] + last]
        merged_class, class_stride = class_counts[v] - 1, tables.stride[start + last]
        first, label_count = np.uint64(offsets[v]), offsets[v + 1] - offsets[v]
        has_next = True
        while has_next:
            of.check_cancelled(token, 2 * label_count)
            entry, index = factors.offset[f], tables.offset[row]
            for axis in range(last):
                u = tables.variable[start + axis]
                k = np.uint64(offsets[u] + digits[axis])
                entry += factors.stride[factors.start[f] + axis] * labels[k]
                index += tables.stride[start + axis] * min(np.int64(ranks[k]), class_counts[u] - 1)
            merged_min = np.inf  # kept in a register, since most labels of v are in this class
            for b in range(label_count):
                digits[np.uint64(last)], k = b, first + np.uint64(b)
                cost = get_reduced_cost(dual, f, entry + labels[k] * stride, digits)
                if ranks[k] < merged_class:
                    _update_min(tables.pool, index + ranks[k] * class_stride, cost)
                else:
                    merged_min = min(merged_min, cost)
            _update_min(tables.pool, index + merged_class * class_stride, merged_min)
            has_next, digits[last] = False, 0
            for axis in range(last - 1, -1, -1):  # increment a mixed-radix counter
                u = tables.variable[start + axis]
                has_next = digits[axis] + 1 < offsets[u + 1] - offsets[u]
                digits[axis] = digits[axis] + 1 if has_next else 0
                if has_next:
                    break


@of.kernel
def _update_min(pool: Reals, index: int, cost: float) -> None:
    pool[np.uint64(index)] = min(pool[np.uint64(index)], cost)
