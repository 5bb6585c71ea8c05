"""The nodes of the ORI graph: the gadget, unary cost and edge contributions of each label.

An incidence is a term together with one of the sums that its gadget can add to. Incidences are
numbered in the order of the flattened `Sums.indices`.
"""

import functools
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import Array, GadgetTable, Indices, Reals, Terms

from .sums import Sums, build_sums, compute_checked_costs, list_linear_weights, list_sum_weights


class LabelTable(NamedTuple):
    """A gadget table as labels. Gadgets with equal weights in all sums are one label."""

    #: The label of each gadget.
    label: Array
    #: The number of labels for negative and for positive terms.
    label_counts: Array
    #: The distinct weights of the edges, and of the linear terms, of private auxiliaries.
    private_edge_weights: Reals
    private_linear_weights: Reals
    #: For each of those how often it occurs in each gadget, then the gadgets' auxiliary counts.
    private_counts: Reals
    #: `ORIObjective.gadget_cost` of each gadget.
    gadget_costs: Reals
    #: `first` and `count` of the `GadgetTable`, which a kernel cannot take.
    first_gadget: Array
    gadget_count: Array
    #: What each gadget adds to each of a term's sums.
    shared_weights: Reals


@functools.lru_cache(maxsize=256)
def build_label_table(table: GadgetTable, objective: of.ORIObjective) -> LabelTable:
    """Merge the gadgets of `table` into labels, and evaluate what depends only on the gadget."""
    labels_by_sign: tuple[dict[bytes, int], ...] = {}, {}
    label, sum_weights = [], list_sum_weights(table, objective)
    for gadget, shared_weights in zip(table.gadgets, sum_weights, strict=True):
        labels = labels_by_sign[gadget.sign > 0]
        label.append(labels.setdefault(shared_weights.tobytes(), len(labels)))
    edge_weights, edge_counts = _count_values([g.weights[g.is_private] for g in table.gadgets])
    linear_weights, linear_counts = _count_values(list_linear_weights(table, objective))
    gadget_costs = np.array([objective.gadget_cost(gadget) for gadget in table.gadgets], np.float64)
    if not np.isfinite(gadget_costs).all():
        raise of.PluginError(f"{objective.name} must give each gadget a finite cost")
    return LabelTable(
        np.array(label),
        np.array([len(labels) for labels in labels_by_sign]),
        edge_weights,
        linear_weights,
        np.vstack([edge_counts, linear_counts, table.entries.auxiliary_count], dtype=np.float64),
        gadget_costs,
        table.first,
        table.count,
        sum_weights,
    )


def _count_values(arrays: list[Reals]) -> tuple[Reals, Array]:
    """Return the distinct values, and in each column how often they occur in one of `arrays`."""
    distinct = np.unique(np.concatenate(arrays))
    return distinct, np.column_stack([(distinct[:, None] == a).sum(axis=1) for a in arrays])


class GroupRange(NamedTuple):
    """The rows of `Nodes` that belong to one term group, and that group's label count."""

    terms: slice
    incidences: slice
    label_count: int


class Nodes(NamedTuple):
    """The data of all nodes, with one column per label."""

    sums: Sums
    ranges: list[GroupRange]
    #: For each term, the cost of its gadget apart from the sums.
    unary: Reals
    #: For each term, the index of the gadget in its group's table.
    gadgets: Indices
    #: For each incidence, what the gadget adds to the sum.
    contributions: Reals


def build_nodes(terms: Terms, objective: of.ORIObjective) -> Nodes:
    """Create one node for each term."""
    tables = [build_label_table(group.table, objective) for group in terms.groups]
    sums = build_sums(terms, objective)
    ranges, term_count, incidence_count = [], 0, 0
    for indices, table in zip(sums.indices, tables, strict=True):
        rows = slice(term_count, term_count + len(indices))
        incidences = slice(incidence_count, incidence_count + indices.size)
        ranges.append(GroupRange(rows, incidences, int(table.label_counts.max())))
        term_count, incidence_count = rows.stop, incidences.stop
    width = max(group_range.label_count for group_range in ranges)
    entry_count = max(term_count, incidence_count) * width
    limits.check_limit(entry_count, limits.TABLE_ENTRIES, "entry count of the ORI graph")
    nodes = Nodes(
        sums,
        ranges,
        unary=np.full((term_count, width), np.inf),
        gadgets=np.zeros((term_count, width), np.uint32),
        contributions=np.zeros((incidence_count, width)),
    )
    for group, table, (rows, incidences, _) in zip(terms.groups, tables, ranges, strict=True):
        _fill_nodes(
            table,
            group.magnitudes,
            group.is_positive,
            _compute_private_costs(table, group.magnitudes, objective),
            nodes.unary[rows],
            nodes.gadgets[rows],
            nodes.contributions[incidences],
        )
    if objective.auxiliary_cost:  # a use counts 1 whatever the magnitude of the term
        is_use = np.concatenate([indices.ravel() for indices in sums.indices]) >= sums.first_use
        nodes.contributions[is_use] = nodes.contributions[is_use] > 0
    return nodes


def _compute_private_costs(
    table: LabelTable, magnitudes: Reals, objective: of.ORIObjective
) -> Reals:
    """Return, for each row of `table.private_counts`, its cost in each term."""
    rows = [
        compute_checked_costs(objective, "edge", np.outer(table.private_edge_weights, magnitudes))
    ]
    if len(weights := table.private_linear_weights):
        rows.append(compute_checked_costs(objective, "linear", np.outer(weights, magnitudes)))
    if objective.auxiliary_cost:
        rows.append(objective.auxiliary_cost * (magnitudes > 0))
    return np.ascontiguousarray(np.vstack(rows) if len(rows) > 1 else rows[0])


@of.kernel
def _fill_nodes(
    table: LabelTable,
    magnitudes: Reals,
    is_positive: Array,
    private_costs: Reals,
    unary: Reals,
    gadgets: Indices,
    contributions: Reals,
) -> None:
    """Give each label of each term the cheapest of its gadgets."""
    pair_count = table.shared_weights.shape[1]
    label_count = max(table.label_counts[0], table.label_counts[1])
    for t in range(len(magnitudes)):
        sign_index = is_positive[t]
        first = table.first_gadget[sign_index]
        for g in range(first, first + table.gadget_count[sign_index]):
            cost = magnitudes[t] * table.gadget_costs[g]
            for w in range(len(private_costs)):
                cost += table.private_counts[w, g] * private_costs[w, t]
            if cost < unary[t, table.label[g]]:
                unary[t, table.label[g]], gadgets[t, table.label[g]] = cost, g
        # Unused labels repeat the first, so that the graph's shape does not depend on the signs.
        for label in range(table.label_counts[sign_index], label_count):
            unary[t, label], gadgets[t, label] = unary[t, 0], gadgets[t, 0]
        for pair in range(pair_count):
            for label in range(label_count):
                weight = table.shared_weights[gadgets[t, label], pair]
                contributions[t * pair_count + pair, label] = magnitudes[t] * weight
