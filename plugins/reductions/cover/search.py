"""Selection of the pairs to pay for, by simulated annealing from the greedy cover.

This is an ORI graph with label costs. A term either takes a private gadget, or one of its plans:
a list of pairs to replace. Each pair is paid once, however many plans use it. The plans of a term
are the greedy one and three that make it quadratic: with original pairs up to degree 4, and with
the auxiliaries of the greedy cover above that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Mask, Reals, group_by_key

from .greedy import NONE, PAIRINGS, Substitutions
from .splits import find_splits

#: Plan k of term t has the index `_PLAN_COUNT * t + k`. The last plan is the greedy one.
_PLAN_COUNT = 4
#: The number of plan entries that all the sweeps together may visit.
_WORK_BUDGET = 2**22
#: Annealing is skipped if the budget allows fewer sweeps than the minimum.
_MIN_SWEEPS, _MAX_SWEEPS = 16, 512
_MAX_DESCENT_SWEEPS = 6
#: The temperature of the first sweep, per plan of the average pair, and that of the last sweep.
_INITIAL_TEMPERATURE, _FINAL_TEMPERATURE = 0.05, 0.1


class _Graph(NamedTuple):
    #: Candidate pair c belongs to the plans `plans[first[c] : first[c + 1]]`, in ascending order.
    first: Array
    plans: Array
    #: For each term, the number of private auxiliaries that a plan saves.
    savings: Array
    pair_cost: int
    is_selected: Array
    #: For each plan, the number of its pairs that are not selected.
    missing_counts: Array
    #: For each term, the number of its plans that miss no pair.
    complete_counts: Array


def count_private_auxiliaries(degree: Array | int, is_reward: Array | bool = False) -> Array:
    """Return the auxiliary count of a logarithmic gadget; `is_reward` marks negative products."""
    counts = np.frexp((np.maximum(degree, 1) - 1) // 2)[1]
    return np.where(is_reward, np.minimum(counts, 1), counts)


def mark_replaced_pairs(steps: Sequence[Array], pair_count: int) -> Mask:
    """Return which of `pair_count` pairs occur in `steps`, which are padded with `NONE`."""
    is_replaced = np.zeros(pair_count + 1, bool)
    for pairs in steps:
        is_replaced[pairs] = True
    return is_replaced[:-1]


def select_steps(
    batches: Sequence[of.Monomials],
    greedy: Substitutions,
    other_steps: list[Array] | None,
    is_spin: bool,
    run: of.Run,
) -> list[Array]:
    """Return for each batch the pairs to replace in each term, in order and padded with `NONE`.

    `other_steps` is another cover in that form, which is used if it is cheaper after a descent.
    """
    tables, savings = zip(
        *(_build_plans(batch, index, greedy, is_spin) for index, batch in enumerate(batches)),
        strict=True,
    )
    plans, pairs = _list_entries(tables)
    is_candidate = mark_replaced_pairs([pairs], len(greedy.pairs))
    first, order = group_by_key((is_candidate.cumsum() - 1)[pairs], int(is_candidate.sum()))
    term_savings = np.concatenate(savings, dtype=np.int8)
    sizes = np.bincount(plans, minlength=_PLAN_COUNT * len(term_savings)).astype(np.int16)
    graph = _Graph(
        first,
        plans[order],
        term_savings,
        pair_cost=1 + is_spin,
        is_selected=np.zeros(len(first) - 1, bool),
        missing_counts=sizes.copy(),
        complete_counts=np.zeros(len(term_savings), np.int8),
    )

    def mark_candidates(steps: list[Array]) -> Mask:
        return mark_replaced_pairs(steps, len(greedy.pairs))[is_candidate]

    alternative = mark_candidates(other_steps) if other_steps else None
    _anneal_selection(graph, mark_candidates(greedy.steps), alternative, run)

    is_complete = ((graph.missing_counts == 0) & (sizes > 0)).reshape(-1, _PLAN_COUNT)
    choices, is_covered = is_complete.argmax(axis=1), graph.complete_counts > 0
    selected, start = [], 0
    for table in tables:
        rows = slice(start, start := start + len(table))
        indices = np.arange(len(table)) * _PLAN_COUNT + choices[rows]
        steps = table.reshape(-1, table.shape[2]).take(indices, axis=0)
        selected.append(np.where(is_covered[rows, None], steps, NONE))
    return selected


def _build_plans(
    batch: of.Monomials, index: int, greedy: Substitutions, is_spin: bool
) -> tuple[Array, Array]:
    """Return the plans of a batch, in shape (m, plan count, degree - 2), and each term's saving."""
    steps, degree = greedy.steps[index][:, :-2], batch.order
    table = np.full((len(batch), _PLAN_COUNT, degree - 2), NONE, np.int32)
    if degree in PAIRINGS:
        # A pair that no other term has costs as much as a private gadget.
        is_shared = greedy.counts > 1
        for plan, columns in enumerate(PAIRINGS[degree]):
            pairs = greedy.occurrences[index][:, columns]
            is_useful = is_shared[pairs[:, 0]] & is_shared[pairs[:, -1]]
            table[:, plan] = np.where(is_useful[:, None], pairs.view(np.int32), NONE)
        if degree == 4:
            table[:, -1] = np.where(steps[:, 1:] == NONE, NONE, steps)
        return table, np.ones(len(batch), np.int8)
    table[:, :-1] = find_splits(batch.scopes, greedy, _PLAN_COUNT - 1)
    is_reward, greedy_degrees = (batch.coefficients < 0) & (not is_spin), 2 + (steps == NONE).sum(1)
    greedy_counts = count_private_auxiliaries(greedy_degrees, is_reward)
    least_counts = np.where(table[:, 0, 0] == NONE, greedy_counts, 0)
    savings = count_private_auxiliaries(degree, is_reward) - least_counts
    table[:, -1] = np.where(((savings > 0) & (greedy_counts == least_counts))[:, None], steps, NONE)
    return table, savings


def _list_entries(tables: Sequence[Array]) -> tuple[Array, Array]:
    """Return the plan and the pair of each entry of `tables`, by ascending plan."""
    plans, pairs, plan_count = [], [], 0
    for table in tables:
        indices = np.flatnonzero(table != NONE)
        plans.append(plan_count + indices // table.shape[2])
        pairs.append(table.ravel()[indices])
        plan_count += len(table) * _PLAN_COUNT
    return np.concatenate(plans, dtype=np.int32), np.concatenate(pairs)


def _anneal_selection(graph: _Graph, start: Mask, alternative: Mask | None, run: of.Run) -> None:
    """Leave `graph` in the cheapest selection found, which may be the empty one."""

    def restore_selection(selection: Array) -> int:
        return _flip_pairs(graph, np.where(selection != graph.is_selected, np.inf, -np.inf))

    # Descent comes first, so that the result is never worse than the greedy cover.
    cost, affordable_count = restore_selection(start), _WORK_BUDGET // (len(graph.plans) + 1)
    for _ in range(min(affordable_count + 1, _MAX_DESCENT_SWEEPS)):
        run.require_time()
        # These thresholds accept half of the flips that leave the cost unchanged.
        cost += (change := _flip_pairs(graph, run.rng.random(len(start)) - 0.5))
        if not change:
            break
    best_cost, best_selection = min(cost, 0), graph.is_selected & (cost < 0)
    sweep_count = min(affordable_count, 4 * len(graph.plans), _MAX_SWEEPS)
    if sweep_count >= _MIN_SWEEPS:
        initial = _INITIAL_TEMPERATURE * len(graph.plans) / len(start)
        for temperature in np.geomspace(initial, _FINAL_TEMPERATURE, sweep_count):
            run.require_time()
            cost += _flip_pairs(graph, temperature * run.rng.logistic(size=len(start)))
            if cost < best_cost:
                best_cost, best_selection = cost, graph.is_selected.copy()
    if alternative is not None:
        cost += restore_selection(alternative)
        if cost + _flip_pairs(graph, np.zeros(len(start))) < best_cost:
            return
    restore_selection(best_selection)


@of.kernel
def _flip_pairs(graph: _Graph, thresholds: Reals) -> int:
    """Flip each pair that changes the cost by less than its threshold; return the total change."""
    total = 0
    for c in range(len(thresholds)):
        if thresholds[c] == -np.inf:
            continue
        step = -1 if graph.is_selected[c] else 1
        savings, term, repeats = 0, -1, 0
        for e in range(graph.first[c], graph.first[c + 1]):
            plan = graph.plans[e]
            if graph.missing_counts[plan] == max(step, 0):  # the flip completes or breaks the plan
                repeats = repeats + 1 if plan // _PLAN_COUNT == term else 1
                term = plan // _PLAN_COUNT
                if graph.complete_counts[term] == (repeats if step < 0 else 1 - repeats):
                    savings += graph.savings[term]
        change = step * (graph.pair_cost - savings)
        if change < thresholds[c]:
            total += change
            graph.is_selected[c] = step > 0
            for e in range(graph.first[c], graph.first[c + 1]):
                plan = graph.plans[e]
                if graph.missing_counts[plan] == max(step, 0):
                    graph.complete_counts[plan // _PLAN_COUNT] += step
                graph.missing_counts[plan] -= step
    return total
