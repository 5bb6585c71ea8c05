"""The sums to which the gadgets of several terms add, and their costs under an objective.

They are numbered in three ranges: the coefficient of each shared edge; the linear coefficient of
each original or shared variable; and the number of terms that use each shared auxiliary. The last
two are empty unless the objective has a cost for them.
"""

from typing import Literal, NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, GadgetTable, Indices, Reals, Terms


class Sums(NamedTuple):
    """The sums of one polynomial."""

    objective: of.ORIObjective
    #: The value of each sum before any gadget is added.
    initial: Reals
    #: For each term group, the sums of each term, in the columns of `list_sum_weights`.
    indices: list[Indices]
    first_linear: int
    first_use: int
    #: A shared auxiliary that k terms use costs `k ** use_exponent` times `auxiliary_cost`.
    use_exponent: float = 0.0

    def compute_costs(self, indices: Array, values: Reals) -> Reals:
        """Return the costs if the sums `indices` had `values`, which may have more axes."""
        if self.first_linear == len(self.initial):
            return compute_checked_costs(self.objective, "edge", values)
        is_edge, is_use = indices < self.first_linear, indices >= self.first_use
        is_linear, costs, counts = ~(is_edge | is_use), np.empty(values.shape), values[is_use]
        costs[is_edge] = compute_checked_costs(self.objective, "edge", values[is_edge])
        costs[is_linear] = compute_checked_costs(self.objective, "linear", values[is_linear])
        costs[is_use] = (
            self.objective.auxiliary_cost * (counts > 0) * abs(counts) ** self.use_exponent
        )
        return costs


def compute_checked_costs(
    objective: of.ORIObjective, kind: Literal["edge", "linear"], coefficients: Reals
) -> Reals:
    """Return the costs of edges or of linear terms; raise PluginError if they are invalid."""
    compute = objective.edge_costs if kind == "edge" else objective.linear_costs
    costs = np.asarray(compute(coefficients) if coefficients.size else coefficients, np.float64)
    if costs.shape != coefficients.shape or not np.isfinite(costs.sum()):
        noun = "edge" if kind == "edge" else "linear term"
        raise of.PluginError(f"{objective.name} must give each {noun} a finite cost")
    return costs


def build_sums(terms: Terms, objective: of.ORIObjective) -> Sums:
    """Number the sums that `objective` depends on."""
    original_count = terms.polynomial.n_variables
    zeros = np.zeros(terms.shared_variable_count - original_count)
    initial, columns = terms.edge_coefficients, [[group.edge_indices] for group in terms.groups]
    first_linear = len(initial)
    if _has_linear_costs(objective):
        initial = np.concatenate([initial, terms.polynomial.linear, zeros])
        for group, parts in zip(terms.groups, columns, strict=True):
            parts.append(first_linear + group.variables)
    first_use = len(initial)
    if objective.auxiliary_cost:
        initial = np.concatenate([initial, zeros])
        for group, parts in zip(terms.groups, columns, strict=True):
            parts.append(first_use + group.variables[:, group.scopes.shape[1] :] - original_count)
    indices = [np.hstack(parts) if len(parts) > 1 else parts[0] for parts in columns]
    return Sums(objective, initial, indices, first_linear, first_use)


def list_sum_weights(table: GadgetTable, objective: of.ORIObjective) -> Reals:
    """Return what each gadget adds to each sum of a term of magnitude 1."""
    parts = [table.shared_weights]
    if _has_linear_costs(objective):
        parts.append(np.array([linear[: _count_shared(table)] for linear in _list_linear(table)]))
    if objective.auxiliary_cost:
        parts.append(table.uses_product.astype(np.float64))
    return np.hstack(parts)


def list_linear_weights(table: GadgetTable, objective: of.ORIObjective) -> list[Reals]:
    """Return each gadget's linear coefficients of private auxiliaries, if those have a cost."""
    if not _has_linear_costs(objective):
        return [np.empty(0)] * len(table.gadgets)
    return [linear[_count_shared(table) :] for linear in _list_linear(table)]


def _has_linear_costs(objective: of.ORIObjective) -> bool:
    return type(objective).linear_costs is not of.ORIObjective.linear_costs


def _count_shared(table: GadgetTable) -> int:
    return table.gadgets[0].degree + len(table.products)


def _list_linear(table: GadgetTable) -> list[Reals]:
    """Return each gadget's linear coefficient at each of its positions."""
    start, (left, right) = table.entries.start, table.entries.slots.T
    linear_weights = table.entries.weights * (left == right)
    return [
        np.bincount(left[a:b], linear_weights[a:b], _count_shared(table) + count)
        for a, b, count in zip(start[:-1], start[1:], table.entries.auxiliary_count, strict=True)
    ]
