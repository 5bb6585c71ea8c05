"""A satisfiability solver with conflict-driven clause learning (Eén and Sörensson 2003).

Literal 2x says that the Boolean variable x is true, and 2x + 1 that it is false. Clauses lie one
after another in an arena, each with a header. A clause watches its first two literals, and the
clauses that watch a literal form a linked list through their headers.
"""

from typing import Any, NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Mask, expand_ranges, u32

from ..priority_queue import ROOT, PriorityQueue, create_priority_queue, set_key
from ..records import define_record

UNDECIDED, SATISFIABLE, UNSATISFIABLE = range(3)
#: A header has the next clause in each of the two watch lists, the literal count, and the number of
#: decision levels of a learnt clause (Audemard and Simon 2009).
_SIZE, _LEVEL_COUNT, _HEADER_SIZE = 2, 3, 4
#: The capacity for learnt clauses: 64 MB.
_LEARNT_CAPACITY = 2**24
#: A learnt clause with at most this many levels survives reductions of the arena.
_MAX_KEPT_LEVEL_COUNT = 4
#: The conflicts between restarts are this number times the Luby sequence.
_RESTART_UNIT = 64
#: The conflicts before the first reduction. Each later interval is longer by a tenth of this.
_FIRST_REDUCTION = 3000
_ACTIVITY_GROWTH, _MAX_ACTIVITY = 1.05, 1e100

_BOOLEAN = define_record("level reason phase is_seen level_stamp", "activity")
#: The arena has given clauses up to `learnt_start`, older learnt ones up to `recent_start`,
#: and others up to `end`. Literals of the trail before `head` have been propagated.
_COUNTERS = define_record(
    "learnt_start recent_start end head trail_count level work conflict_count restart_at "
    "restart_count luby_term reduce_at reduction_count",
    "increment",
)


class Formula(NamedTuple):
    """The clauses and the state of their search."""

    counters: Any
    arena: Array
    #: For each literal: the first clause that watches it, or -1; and 1 if true, -1 if false, or 0.
    watches: Array
    values: Array
    booleans: Array
    #: The true literals, in the order of their assignment.
    trail: Array
    #: The unassigned variables, and some others, by falling activity.
    queue: PriorityQueue


def create_formula(literals: Array, sizes: Array, phases: Mask) -> Formula:
    """Create a formula from consecutive clauses of `sizes`. Variables first try their `phases`."""
    n, starts = len(phases), np.cumulative_sum(sizes + _HEADER_SIZE, include_initial=True)
    arena = np.zeros(starts[-1] + _LEARNT_CAPACITY + 2 * n, np.int32)
    arena[starts[:-1] + _SIZE] = sizes
    arena[expand_ranges(starts[:-1] + _HEADER_SIZE, sizes)] = literals
    counters, booleans = np.zeros(1, _COUNTERS)[0], np.zeros(n, _BOOLEAN)
    counters["learnt_start"] = counters["recent_start"] = counters["end"] = starts[-1]
    counters["increment"] = counters["luby_term"] = counters["restart_count"] = 1
    booleans["phase"] = 2 * np.arange(n) + ~phases
    booleans["activity"] = np.bincount(literals >> 1, minlength=n) / max(len(literals), 1)
    watches, values = np.empty(2 * n, np.int32), np.zeros(2 * n, np.int8)
    trail = np.empty(n, np.int32)
    return Formula(counters, arena, watches, values, booleans, trail, create_priority_queue(n))


@of.kernel
def advance_formula(formula: Formula, max_work: int, token: of.CancellationToken) -> int:
    """Search until `counters.work` reaches `max_work`. A solution is left in `values`."""
    counters, queue, old_work = formula.counters, formula.queue, formula.counters.work
    while counters.work < max_work:
        of.check_cancelled(token, counters.work - old_work)
        old_work, literal, reason = counters.work, -1, -1
        is_due = counters.conflict_count >= counters.reduce_at or _is_arena_full(formula)
        if is_due and not counters.level and not _rebuild_watches(formula, token):
            return UNSATISFIABLE
        conflict, level = _propagate_units(formula, token), counters.level
        if conflict >= 0 and not level:
            return UNSATISFIABLE
        if conflict >= 0:
            reason, level = counters.end, _learn_clause(formula, conflict)
            literal = formula.arena[reason + _HEADER_SIZE]
        elif level and (is_due or counters.conflict_count >= counters.restart_at):
            level = 0
            _schedule_restart(formula)
        else:
            while queue.key[ROOT] < np.inf and literal < 0:
                x = np.int64(queue.item[ROOT])
                set_key(queue, x, np.inf)
                counters.work += 16
                if not formula.values[2 * x]:
                    literal = formula.booleans[x].phase
            if literal < 0:
                return SATISFIABLE
            counters.level = level = level + 1
        _backjump(formula, level)
        if literal >= 0:
            _assign_literal(formula, literal, reason)
    return UNDECIDED


@of.kernel
def _is_arena_full(formula: Formula) -> bool:
    return bool(formula.counters.end > formula.counters.learnt_start + _LEARNT_CAPACITY // 2)


@of.kernel
def _schedule_restart(formula: Formula) -> None:
    """Advance the Luby sequence by Knuth's reluctant doubling."""
    counters = formula.counters
    if counters.restart_count & -counters.restart_count == counters.luby_term:
        counters.restart_count, counters.luby_term = counters.restart_count + 1, 1
    else:
        counters.luby_term *= 2
    counters.restart_at = counters.conflict_count + _RESTART_UNIT * counters.luby_term


@of.kernel
def _assign_literal(formula: Formula, literal: int, reason: int) -> None:
    counters, boolean = formula.counters, formula.booleans[u32(literal >> 1)]
    formula.values[u32(literal)], formula.values[u32(literal ^ 1)] = 1, -1
    boolean.level, boolean.reason, boolean.phase = counters.level, reason, literal
    formula.trail[u32(counters.trail_count)] = literal
    counters.trail_count += 1


@of.kernel
def _backjump(formula: Formula, level: int) -> None:
    counters = formula.counters
    while counters.trail_count:
        x = np.int64(formula.trail[u32(counters.trail_count - 1)] >> 1)
        if formula.booleans[u32(x)].level <= level:
            break
        formula.values[u32(2 * x)] = formula.values[u32(2 * x + 1)] = 0
        set_key(formula.queue, x, -formula.booleans[u32(x)].activity)
        counters.trail_count -= 1
        counters.work += 6
    counters.level, counters.head = level, min(counters.head, counters.trail_count)


@of.kernel
def _watch_clause(formula: Formula, clause: int, index: int | np.int64) -> None:
    literal = u32(formula.arena[u32(clause + _HEADER_SIZE + index)])
    formula.arena[u32(clause + index)], formula.watches[literal] = formula.watches[literal], clause


@of.kernel
def _rebuild_watches(formula: Formula, token: of.CancellationToken) -> bool:
    """Drop old learnt clauses of many levels, and watch the rest. Return False on a conflict."""
    counters, arena = formula.counters, formula.arena
    is_full, source, end = _is_arena_full(formula), 0, 0
    for x in range(len(formula.booleans)):
        formula.watches[2 * x] = formula.watches[2 * x + 1] = -1
        set_key(formula.queue, np.int64(x), -formula.booleans[x].activity)
    while source < counters.end:
        length = _HEADER_SIZE + arena[source + _SIZE]
        of.check_cancelled(token, 4 * length)
        is_useful = arena[source + _LEVEL_COUNT] <= _MAX_KEPT_LEVEL_COUNT
        is_kept = source < counters.learnt_start or (
            not is_full and (is_useful or source >= counters.recent_start)
        )
        if length == _HEADER_SIZE + 1:
            literal = arena[source + _HEADER_SIZE]
            if formula.values[literal] < 0:
                return False
            if not formula.values[literal]:
                _assign_literal(formula, literal, -1)
        if is_kept:
            for k in range(length):
                arena[end + k] = arena[source + k]
            for index in range(2 * (length > _HEADER_SIZE + 1)):
                _watch_clause(formula, end, index)
            end += length
        source += length
    counters.work += source
    counters.end, counters.recent_start, counters.head = end, end, 0
    interval = _FIRST_REDUCTION + counters.reduction_count * _FIRST_REDUCTION // 10
    counters.reduce_at = counters.conflict_count + interval
    counters.reduction_count += 1
    return True


@of.kernel
def _propagate_units(formula: Formula, token: of.CancellationToken) -> int:
    """Assign the last literal of each clause whose others are false. Return a conflict, or -1."""
    counters, arena, values = formula.counters, formula.arena, formula.values
    while counters.head < counters.trail_count:
        false_literal = formula.trail[u32(counters.head)] ^ 1
        counters.head += 1
        clause, link, work = formula.watches[u32(false_literal)], -1, 4
        while clause >= 0:
            first = clause + _HEADER_SIZE
            index = np.int64(arena[u32(first)] != false_literal)
            other, successor = arena[u32(first + 1 - index)], arena[u32(clause + index)]
            k, end = (
                first + 2,
                first + (arena[u32(clause + _SIZE)] if values[u32(other)] < 1 else 0),
            )
            while k < end and values[u32(arena[u32(k)])] < 0:
                k += 1
            work += 1 + k - first
            if k < end:
                arena[u32(first + index)], arena[u32(k)] = arena[u32(k)], false_literal
                _watch_clause(formula, clause, index)
                if link < 0:
                    formula.watches[u32(false_literal)] = successor
                else:
                    arena[u32(link)] = successor
            elif values[u32(other)] < 0:
                return int(clause)
            else:
                link = clause + index
                if not values[u32(other)]:
                    _assign_literal(formula, other, clause)
            clause = successor
        counters.work += work
        of.check_cancelled(token, work)
    return -1


@of.kernel
def _learn_clause(formula: Formula, conflict: int) -> int:
    """Append the clause of the first unique implication point; return its backjump level."""
    counters, arena, booleans = formula.counters, formula.arena, formula.booleans
    first = counters.end + _HEADER_SIZE
    end, open_count, position, pivot = first + 1, 0, counters.trail_count, -1
    while open_count or pivot < 0:
        counters.work += 4 * arena[conflict + _SIZE]
        for k in range(arena[conflict + _SIZE]):
            literal = arena[u32(conflict + _HEADER_SIZE + k)]
            boolean = booleans[u32(literal >> 1)]
            if literal != pivot and boolean.level and not boolean.is_seen:
                boolean.is_seen, boolean.activity = 1, boolean.activity + counters.increment
                arena[u32(end)] = literal
                end += boolean.level < counters.level
                open_count += boolean.level == counters.level
        position -= 1
        while not booleans[u32(formula.trail[u32(position)] >> 1)].is_seen:
            position -= 1
        pivot, open_count = formula.trail[position], open_count - 1
        conflict, booleans[pivot >> 1].is_seen = booleans[pivot >> 1].reason, 0
    arena[first] = pivot ^ 1
    counters.conflict_count += 1
    level = _finish_clause(formula, end)
    counters.increment *= _ACTIVITY_GROWTH
    if counters.increment > _MAX_ACTIVITY:
        counters.increment /= _MAX_ACTIVITY
        for x in range(len(booleans)):
            booleans[x].activity /= _MAX_ACTIVITY
        counters.reduce_at = 0  # which queues every variable with its new activity
    return level


@of.kernel
def _finish_clause(formula: Formula, end: int) -> int:
    """Shorten and watch the new clause, which ends at `end`. Return its second highest level."""
    counters, arena, booleans = formula.counters, formula.arena, formula.booleans
    clause = counters.end
    first = clause + _HEADER_SIZE
    kept_end, max_level, level_count = first + 1, 0, 1
    for k in range(first + 1, end):
        boolean = booleans[u32(arena[k] >> 1)]
        is_implied, reason = boolean.reason >= 0, boolean.reason
        for index in range(arena[reason + _SIZE] if is_implied else 0):
            antecedent = booleans[u32(arena[u32(reason + _HEADER_SIZE + index)] >> 1)]
            is_implied &= antecedent.is_seen > 0 or antecedent.level == 0
        if not is_implied:
            arena[kept_end], arena[k] = arena[k], arena[kept_end]
            if boolean.level > max_level:
                max_level = boolean.level
                arena[first + 1], arena[kept_end] = arena[kept_end], arena[first + 1]
            level_count += booleans[boolean.level].level_stamp != counters.conflict_count
            booleans[boolean.level].level_stamp = counters.conflict_count
            kept_end += 1
    for k in range(first + 1, end):
        booleans[u32(arena[k] >> 1)].is_seen = 0
    counters.work += 8 * (end - first)
    if max_level:
        arena[clause + _SIZE], arena[clause + _LEVEL_COUNT] = kept_end - first, level_count
        for index in range(2):
            _watch_clause(formula, clause, index)
        counters.end = kept_end
    return max_level
