"""Factors whose cost is a function of one statistic of their labels, which a move updates in O(1).

Each costs ``weight * min(distance ** power, truncation)``, where the distance is that of the
statistic from an interval. A weight of `inf` makes the rest a graded violation: how far a sum is
from its bounds, or how many variables repeat a label.

Tables push their changes to the local costs of their scopes. That would take O(scope) here, so an
aggregate is instead evaluated when a move of one of its variables is considered.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    SAFETY_MARGIN,
    Array,
    Indices,
    LabelSpace,
    Mask,
    Reals,
    add_compensated,
    group_by_key,
)

AGGREGATE_TYPES = (
    of.Difference,
    of.Linear,
    of.LabelCost,
    of.AllDifferent,
    of.HigherOrderPotts,
    of.Clauses,
)
#: The statistics: the sum of coefficient times label, the sum of the values of the labels in use,
#: the count of the commonest label, and the count of the labels that equal their coefficients. A
#: black box has none, and only outdates its scope.
LINEAR_SUM, USED_LABEL_SUM, MAX_COUNT, MATCH_COUNT, BLACK_BOX = range(5)

#: `weight` is finite: a hard factor has a weight that a search may adapt, in multiples of `unit`.
_FACTOR_DTYPE = np.dtype(
    [
        *((name, np.float64) for name in ("lower", "upper", "power", "truncation", "weight")),
        *((name, np.float64) for name in ("unit", "statistic", "compensation")),
        *((name, np.int64) for name in ("begin", "end")),
        ("kind", np.uint8),
        ("is_hard", np.bool_),
    ],
    align=True,
)


class Deltas(NamedTuple):
    """The effect of moving one variable to each of its allowed labels."""

    violations: Reals
    cost: Reals
    #: A sum of absolute terms that bounds the rounding error of `cost`.
    magnitude: Reals


class Aggregates(NamedTuple):
    """The aggregates and black boxes of a model, with their statistics under one labelling."""

    #: One record for each factor. Its scope has the slots ``range(begin, end)``.
    factors: Array
    #: The indices of the hard constraints.
    hard_factors: Array
    #: The variable, the factor and the coefficient of each slot.
    variable: Indices
    factor: Indices
    coefficient: Reals
    #: Variable v has the slots ``slots[first[v] : first[v + 1]]``.
    first: Array
    slots: Indices
    #: A factor has a counter for each label that its scope allows. That of the variable's k-th pair
    #: is ``counter[counter_start[slot] + k]``.
    counter_start: Array
    counter: Indices
    counts: Array
    #: The value of each counter's label for `USED_LABEL_SUM`; its initial count for `MAX_COUNT`.
    values: Reals
    #: ``histogram[begin + c - 1]`` counters of a `MAX_COUNT` factor have the count c > 0.
    histogram: Array
    #: The sums over the black boxes of each pair, which are valid unless its variable is outdated.
    black_boxes: Deltas
    is_outdated: Mask
    #: The order in which to visit the variables.
    order: Indices


def build_aggregates(space: LabelSpace, batches: Sequence[of.Factors], run: of.Run) -> Aggregates:
    """Build the arrays for `batches`, in which other types are black boxes."""
    variable_count = len(space.offsets) - 1
    records = [_describe_batch(batch) for batch in batches]
    factors, sizes = np.concatenate(records), np.concatenate([r["end"] for r in records])
    factors = factors.astype(_FACTOR_DTYPE, copy=False)
    factors["end"] = np.cumsum(sizes)
    factors["begin"] = factors["end"] - sizes
    variable = np.concatenate([b.scopes.reshape(-1).astype(np.uint32) for b in batches])
    factor = np.repeat(np.arange(len(factors), dtype=np.uint32), sizes)
    coefficient = np.concatenate([_get_coefficients(batch).reshape(-1) for batch in batches])

    is_counted = np.isin(factors["kind"], (USED_LABEL_SUM, MAX_COUNT))[factor]
    counter_start = np.append(0, np.cumsum(space.counts[variable] * is_counted))
    # Only the pages of `owners` that get a counter are ever allocated.
    counter = np.empty(counter_start[-1], np.uint32)
    owners = np.empty((len(counter), 2), np.uint32)
    last_counters = np.full(int(space.labels.max()) + 1, -1)
    counter_count = _assign_counters(
        space, variable, factor, counter_start, counter, owners, last_counters, run.create_token()
    )
    values = _get_counter_values(batches, *owners[:counter_count].T)

    has_black_boxes = (factors["kind"] == BLACK_BOX).any()
    return Aggregates(
        factors,
        np.flatnonzero(factors["is_hard"]),
        variable,
        factor,
        coefficient,
        *group_by_key(variable, variable_count),
        counter_start,
        counter,
        np.empty(counter_count, np.int32),
        values,
        np.empty(len(variable), np.int32),
        Deltas(*np.zeros((3, len(space.labels) * has_black_boxes))),
        np.zeros(variable_count, bool),
        np.arange(variable_count, dtype=np.uint32),
    )


def _describe_batch(batch: of.Factors) -> Array:
    """Return the records of `batch`, with the order in place of `end`."""
    fields: dict[str, object] = {"power": 1, "truncation": np.inf, "upper": np.inf, "unit": 1}
    match batch:
        case of.Difference():
            fields |= {"kind": LINEAR_SUM, "lower": -batch.offsets, "upper": -batch.offsets}
            fields |= {"weight": batch.weights, "power": batch.power}
            fields["truncation"] = batch.truncation
        case of.Linear():
            fields |= {"kind": LINEAR_SUM, "lower": batch.lower, "upper": batch.upper}
            fields |= {"weight": batch.penalty, "unit": 1 / np.abs(batch.coefficients).mean(axis=1)}
        case of.LabelCost():
            fields |= {"kind": USED_LABEL_SUM, "upper": 0, "weight": 1}
        case of.AllDifferent():
            fields |= {"kind": USED_LABEL_SUM, "lower": batch.order, "weight": np.inf}
        case of.HigherOrderPotts():
            fixed_counts, slopes = batch.fixed_counts, batch.slopes
            size = batch.order + fixed_counts.sum(axis=1) - fixed_counts.max(axis=1, initial=0)
            fields |= {"kind": MAX_COUNT, "lower": size, "weight": slopes}
            fields["truncation"] = batch.penalties / np.where(slopes < np.inf, slopes, 1)
        case of.Clauses():
            fields |= {"kind": MATCH_COUNT, "upper": batch.order - 1, "weight": batch.weights}
        case _:
            fields["kind"] = BLACK_BOX
    records = np.zeros(len(batch), _FACTOR_DTYPE)
    for name, value in (fields | {"end": batch.order}).items():
        records[name] = value
    records["is_hard"] = is_hard = records["weight"] == np.inf
    records["weight"][is_hard] = 0
    return records


def _get_coefficients(batch: of.Factors) -> Reals:
    if isinstance(batch, of.Linear):
        return batch.coefficients
    if isinstance(batch, of.Clauses):
        return batch.labels.astype(np.float64)
    signs = [1.0, -1.0] if isinstance(batch, of.Difference) else 0.0
    return np.broadcast_to(signs, batch.scopes.shape)


def _get_counter_values(batches: Sequence[of.Factors], factors: Array, labels: Array) -> Reals:
    """Return `Aggregates.values`, given the factor, in ascending order, and the label of each."""
    values, first_factor = np.ones(len(labels)), 0
    for batch in batches:
        part = slice(*np.searchsorted(factors, [first_factor, first_factor + len(batch)]))
        if isinstance(batch, of.LabelCost):
            values[part] = batch.costs[labels[part]]
        elif isinstance(batch, of.HigherOrderPotts):
            # Counts are relative to the largest fixed one, which the maximum cannot fall below.
            rows, max_counts = factors[part] - first_factor, batch.fixed_counts.max(1, initial=0)
            values[part] = batch.count_fixed_members(rows, labels[part]) - max_counts[rows]
        first_factor += len(batch)
    return values


@of.kernel
def _assign_counters(
    space: LabelSpace,
    variable: Indices,
    factor: Indices,
    counter_start: Array,
    counter: Indices,
    owners: Indices,
    last_counters: Array,
    token: of.CancellationToken,
) -> int:
    """Fill `counter`, and `owners` with the factor and the label of each; return their number."""
    count = 0
    for slot in range(len(variable)):
        begin, end = counter_start[slot], counter_start[slot + 1]
        of.check_cancelled(token, end - begin + 1)
        for k in range(end - begin):
            label = space.labels[space.offsets[variable[slot]] + k]
            if last_counters[label] < 0 or owners[last_counters[label], 0] != factor[slot]:
                last_counters[label], owners[count, 0], owners[count, 1] = (
                    count,
                    factor[slot],
                    label,
                )
                count += 1
            counter[begin + k] = last_counters[label]
    return count


def reset_statistics(aggregates: Aggregates, space: LabelSpace, pairs: Array, run: of.Run) -> None:
    """Compute the statistics for the labelling in which variable v has the pair ``pairs[v]``."""
    aggregates.histogram[:] = aggregates.counts[:] = 0
    aggregates.factors["statistic"] = aggregates.factors["compensation"] = 0
    _insert_variables(aggregates, space, pairs, run.create_token())


@of.kernel
def _insert_variables(
    aggregates: Aggregates, space: LabelSpace, pairs: Array, token: of.CancellationToken
) -> None:
    for slot in range(len(aggregates.variable)):
        of.check_cancelled(token, 8)
        _add_member(aggregates, space, slot, pairs[aggregates.variable[slot]], 1)


@of.kernel
def update_statistics(
    aggregates: Aggregates, space: LabelSpace, v: int, old_pair: int, new_pair: int
) -> tuple[float, float]:
    """Move v between two pairs; return the changes in violated constraints and in finite cost."""
    sums, violations, cost = aggregates.black_boxes, 0.0, 0.0
    if len(sums.cost):
        violations = sums.violations[new_pair] - sums.violations[old_pair]
        cost = sums.cost[new_pair] - sums.cost[old_pair]
    for slot in aggregates.slots[aggregates.first[v] : aggregates.first[v + 1]]:
        factor = aggregates.factors[aggregates.factor[slot]]
        old_statistic, was_violated = factor.statistic, is_violated(factor)
        for sign in range(-1, 2, 2):
            _add_member(
                aggregates, space, int(np.int64(slot)), old_pair if sign < 0 else new_pair, sign
            )
        violations += int(is_violated(factor)) - int(was_violated)
        if not factor.is_hard:
            cost += _compute_cost(factor, factor.statistic) - _compute_cost(factor, old_statistic)
    return violations, cost


@of.kernel
def _add_member(aggregates: Aggregates, space: LabelSpace, slot: int, pair: int, sign: int) -> None:
    """Add the label of `pair` to the statistic of the factor of `slot`, or with -1 remove it."""
    factor, v, step = aggregates.factors[aggregates.factor[slot]], aggregates.variable[slot], 0.0
    if factor.kind == LINEAR_SUM:
        step = aggregates.coefficient[slot] * space.labels[pair]
    elif factor.kind == MATCH_COUNT:
        step = 1.0 * (aggregates.coefficient[slot] == space.labels[pair])
    elif factor.kind == BLACK_BOX:
        # Only a removal outdates the scope, so that a reset takes linear time.
        for u in aggregates.variable[factor.begin : factor.end * (sign < 0)]:
            aggregates.is_outdated[u] |= u != v
    else:
        counter = aggregates.counter[aggregates.counter_start[slot] + pair - space.offsets[v]]
        count = aggregates.counts[counter] + (sign > 0)  # with the variable
        aggregates.counts[counter] += sign
        if factor.kind == USED_LABEL_SUM:
            step = aggregates.values[counter] * (count == 1)
        elif count + aggregates.values[counter] > 0:
            count += int(aggregates.values[counter])
            index = factor.begin + count - 1
            aggregates.histogram[index] += sign
            aggregates.histogram[index - (count > 1)] -= sign * (count > 1)
            is_emptied = count == factor.statistic and aggregates.histogram[index] == 0
            step = 1.0 if count > factor.statistic or is_emptied else 0.0
    total, compensation = add_compensated(factor.statistic, 0.0, sign * step)
    factor.statistic, factor.compensation = add_compensated(
        total, 0.0, compensation + factor.compensation
    )


@of.kernel
def is_violated(factor: np.record) -> bool:
    """Return whether `factor` is a hard constraint that the labelling violates."""
    is_outside = (factor.statistic < factor.lower) | (factor.statistic > factor.upper)
    return bool(factor.is_hard & is_outside)


@of.kernel
def _compute_cost(factor: np.record, statistic: float) -> float:
    distance = max(factor.lower - statistic, statistic - factor.upper, 0.0)
    if factor.power != 1:
        distance = distance * distance if factor.power == 2 else distance**factor.power
    cost: float = factor.weight * min(distance, factor.truncation)
    return cost


@of.kernel
def _add_slot_deltas(
    aggregates: Aggregates, space: LabelSpace, slot: int, pair: int, deltas: Deltas
) -> None:
    """Add the effect on the factor of `slot` of each move of its variable, which is at `pair`."""
    factor, v = aggregates.factors[aggregates.factor[slot]], aggregates.variable[slot]
    begin, counts, values = space.offsets[v], aggregates.counts, aggregates.values
    kind, statistic, coefficient = factor.kind, factor.statistic, aggregates.coefficient[slot]
    counters = aggregates.counter[aggregates.counter_start[slot] :]
    old_cost, rest = _compute_cost(factor, statistic), statistic  # the statistic without v
    if kind == BLACK_BOX:
        return
    if kind == LINEAR_SUM:
        rest -= coefficient * space.labels[pair]
    elif kind == MATCH_COUNT:
        rest -= coefficient == space.labels[pair]
    else:
        counter = counters[pair - begin]
        if kind == USED_LABEL_SUM:
            rest -= values[counter] * (counts[counter] == 1)
        elif counts[counter] + values[counter] == statistic > 0:
            rest -= aggregates.histogram[factor.begin + int(statistic) - 1] == 1
    for k in range(np.uint64(space.offsets[v + 1] - begin)):
        if kind == LINEAR_SUM:
            new = rest + coefficient * space.labels[np.uint64(begin) + k]
        elif kind == MATCH_COUNT:
            new = rest + (coefficient == space.labels[np.uint64(begin) + k])
        elif kind == USED_LABEL_SUM:
            new = rest + values[counters[k]] * (counts[counters[k]] == 0)
        else:
            new = max(rest, counts[counters[k]] + values[counters[k]] + 1)
        new_cost = _compute_cost(factor, new)
        is_changed = (new_cost != old_cost) & (np.int64(k) != pair - begin)
        magnitude = abs(old_cost) + abs(new_cost) + abs(factor.weight) * (abs(new) + abs(statistic))
        if factor.is_hard:
            # The margin keeps rounding errors from passing for progress.
            error = SAFETY_MARGIN * (old_cost + new_cost)
            deltas.violations[k] += (new_cost - old_cost + error) * is_changed
        else:
            deltas.cost[k] += (new_cost - old_cost) * is_changed
            deltas.magnitude[k] += magnitude * is_changed


@of.kernel
def compute_deltas(
    aggregates: Aggregates,
    space: LabelSpace,
    v: int,
    pair: int,
    black_box_weight: float,
    deltas: Deltas,
    token: of.CancellationToken,
) -> int:
    """Set `deltas` to the effect on these factors of each move of v from `pair`; count the work."""
    sums, begin, count = aggregates.black_boxes, space.offsets[v], space.offsets[v + 1]
    count -= begin
    for k in range(count):
        deltas.violations[k] = deltas.cost[k] = deltas.magnitude[k] = 0
        if len(sums.cost) and begin + k != pair:
            violations = sums.violations[begin + k] - sums.violations[pair]
            deltas.violations[k] = black_box_weight * violations
            deltas.cost[k] = sums.cost[begin + k] - sums.cost[pair]
            deltas.magnitude[k] = sums.magnitude[begin + k] + sums.magnitude[pair]
    for slot in aggregates.slots[aggregates.first[v] : aggregates.first[v + 1]]:
        of.check_cancelled(token, 4 * count + 8)
        _add_slot_deltas(aggregates, space, int(np.int64(slot)), pair, deltas)
    return int((aggregates.first[v + 1] - aggregates.first[v] + 1) * (4 * count + 8))
