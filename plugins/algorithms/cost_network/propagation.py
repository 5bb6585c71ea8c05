"""The task loop that enforces existential directional arc consistency (de Givry et al. 2005).

*Directional*: in each table, the labels of the variable of lowest rank have full supports.
*Existential*: each variable has a label of cost 0 with full supports in all its tables. If tables
share several variables, only the first counts a neighbour's unary costs (Lee and Leung 2010).
"""

import oriframe as of
from oriframe.plugin_api import u32

from ..key_heap import pop_key
from .all_different import revise_all_different
from .constraints import revise_clause, revise_linear
from .elimination import collect_neighbours, combine_tables, remove_dominated_labels
from .network import (
    CLAUSE,
    DOMINATE,
    ELIMINATE,
    FORBIDDEN,
    GAIN_BITS,
    LINEAR,
    MERGE,
    PRUNE,
    REVISE,
    SUPPORT,
    SUPPORT_LABEL,
    TABLE,
    TASK_BITS,
    TASK_MASK,
    UPDATE,
    Network,
    get_gap,
    normalize_costs,
    queue_elimination,
    queue_factor,
    queue_update,
    queue_variable,
    set_cell,
)
from .tables import (
    MAX_SCAN_SIZE,
    collect_axes,
    find_support,
    has_cached_support,
    list_entries,
    revise_pair,
    revise_table,
)

#: A change of the gap divided by ``2**_IGNORED_COST_BITS`` is ignored at first. That amount doubles
#: after each `_TASKS_PER_SLOT` tasks for each slot of the network.
_IGNORED_COST_BITS, _TASKS_PER_SLOT = 24, 2


@of.kernel
def _pop_task(net: Network) -> tuple[int, int]:
    """Remove the most urgent task, and return its kind and its subject."""
    key = pop_key(net.tasks)
    kind, subject = key >> 2 * TASK_BITS, key & TASK_MASK
    if kind in (REVISE, MERGE):
        net.factors[u32(subject)].tasks &= ~(1 << kind)
    else:
        net.variables[u32(subject)].tasks &= ~(1 << kind)
    return kind, subject


@of.kernel
def run_task(net: Network, token: of.CancellationToken) -> None:
    """Run the most urgent task, or discard it after a conflict."""
    kind, subject = _pop_task(net)
    net.control.clock += 1
    net.control.work += 24
    if get_gap(net) <= 0:
        return
    # Tables that share variables can pump a cost around a cycle in tiny steps. The threshold
    # doubles while the propagation goes on, which ends that.
    net.control.task_count += 1
    doubling_count = net.control.task_count // (_TASKS_PER_SLOT * net.state.slot_count)
    net.control.ignored_cost = get_gap(net) - 1 >> max(_IGNORED_COST_BITS - doubling_count, 0)
    if kind in (UPDATE, SUPPORT):
        if kind == UPDATE or not _find_support_label(net, subject, token):
            _revise_factors(net, subject, kind == SUPPORT, token)
    elif kind == REVISE:
        _revise_constraint(net, subject, token)
    elif kind == PRUNE:
        _prune_domains(net)
    elif kind == DOMINATE:
        remove_dominated_labels(net, subject)
    else:
        order = collect_neighbours(net, subject) if kind == ELIMINATE else _list_scope(net, subject)
        if order >= 0:
            combine_tables(net, order, subject if kind == ELIMINATE else -1)


@of.kernel
def _list_scope(net: Network, f: int) -> int:
    """List and mark the free variables of table f; return their count, or -1 if it cannot merge."""
    if not net.factors[u32(f)].is_active:
        return -1
    order, entry_count = collect_axes(net, f, -1, net.control.clock)
    net.variables[u32(net.axes[0].variable)].mark = net.control.clock
    return order if entry_count <= MAX_SCAN_SIZE else -1


@of.kernel
def _get_other_slot(net: Network, s: int) -> int:
    """Return the slot that forms a pair with slot s."""
    return int(2 * net.factors[u32(net.slots[u32(s)].factor)].first + 1 - s)


@of.kernel
def _has_lowest_rank(net: Network, f: int, v: int) -> bool:
    """Return whether no free variable of factor f has a lower rank than variable v."""
    factor, rank = net.factors[u32(f)], net.variables[u32(v)].rank
    for s in range(factor.first, factor.first + factor.order):
        w = net.slots[u32(s)].variable
        if net.variables[u32(w)].rank < rank and net.domains[u32(w)].size > 1:
            return False
    return True


@of.kernel
def _revise_factors(net: Network, v: int, is_target: bool, token: of.CancellationToken) -> None:
    """Revise the factors that a change of variable v affects.

    If `is_target`, give full supports to all the labels of v instead, which raises the bound.
    """
    variable, control = net.variables[u32(v)], net.control
    control.clock += 1
    mark, s = control.clock, net.slots[u32(v)].next
    while s != v and get_gap(net) > 0:
        f = net.slots[u32(s)].factor
        factor, old_work = net.factors[u32(f)], control.work
        is_assigned = net.domains[u32(v)].size == 1
        control.clock += 1
        control.work += 12
        is_shrunk = variable.shrunk_at > factor.revised_at
        is_raised = variable.raised_at > factor.revised_at
        if factor.kind != TABLE:
            if not is_target and (is_shrunk or (is_raised and factor.kind != LINEAR)):
                queue_factor(net, REVISE, f)
        elif factor.order == 2:
            other = _get_other_slot(net, s)
            neighbour = net.variables[u32(net.slots[u32(other)].variable)]
            is_first = variable.rank < neighbour.rank and not is_assigned
            is_due = is_assigned or is_shrunk or (is_raised and not is_first)
            if is_target:
                is_due, is_first = not is_first and neighbour.mark != mark, True
                if is_due:
                    neighbour.mark, factor.revised_at = mark, -1
            if is_due:
                revise_pair(net, s if is_first else other, other if is_first else s)
                if is_target:
                    factor.revised_at = -1
            if is_first and not is_target:
                w = net.slots[u32(other)].variable
                if not has_cached_support(net, other, s, net.domains[u32(w)].support, 0):
                    queue_variable(net, SUPPORT, w, 0)
        else:
            is_first = _has_lowest_rank(net, f, v)
            if not is_first if is_target else is_assigned or is_shrunk or is_raised > is_first:
                revise_table(net, f, v if is_target else -1, mark if is_target else control.clock)
                if is_target:
                    factor.revised_at = -1
            if factor.is_active and not is_target:
                if is_assigned:
                    queue_factor(net, MERGE, f)
                for other in range(factor.first, factor.first + factor.order):
                    w = net.slots[u32(other)].variable
                    if net.domains[u32(w)].size > 1:
                        queue_variable(net, SUPPORT, w, 0)
                        if is_assigned:
                            queue_elimination(net, w)
        of.check_cancelled(token, control.work - old_work)
        s = net.slots[u32(s)].next
    if is_target:
        queue_update(net, v)
    elif net.domains[u32(v)].size > 1:
        queue_variable(net, SUPPORT, v, 0)


@of.kernel
def _find_support_label(net: Network, v: int, token: of.CancellationToken) -> bool:
    """Find a label of variable v with full supports. Return False if they would raise the bound."""
    first, size = net.variables[u32(v)].first, net.domains[u32(v)].size
    old_label, max_gain = net.domains[u32(v)].support, get_gap(net) >> GAIN_BITS
    if size < 2:
        return True
    queue_variable(net, DOMINATE, v, 0)
    for index in range(-1, size):
        label = old_label if index < 0 else net.labels[u32(first + index)]
        cost, s = net.cells[u32(first + label)], net.slots[u32(v)].next
        if index >= 0 and label == old_label:
            continue
        net.control.clock += 1
        mark, old_work = net.control.clock, net.control.work
        while s != v and cost <= max_gain:
            cost += _compute_support_cost(net, s, label, mark)
            s = net.slots[u32(s)].next
        of.check_cancelled(token, net.control.work - old_work)
        if cost <= max_gain:
            if label != old_label:
                set_cell(net, 3 * v + SUPPORT_LABEL, label)
            return True
    return False


@of.kernel
def _compute_support_cost(net: Network, s: int, label: int, mark: int) -> int:
    """Return what a full support for `label` in slot s would add to its unary cost."""
    slot = net.slots[u32(s)]
    factor = net.factors[u32(slot.factor)]
    net.control.work += 8
    if factor.kind != TABLE:
        return 0
    if factor.order == 2:
        other = _get_other_slot(net, s)
        neighbour = net.variables[u32(net.slots[u32(other)].variable)]
        if net.variables[u32(slot.variable)].rank < neighbour.rank or neighbour.mark == mark:
            return 0
        neighbour.mark = mark
        if has_cached_support(net, s, other, label, 0):
            return 0
        return find_support(net, s, other, label, 1)
    if _has_lowest_rank(net, slot.factor, slot.variable):
        return 0
    axis_count, entry_count = collect_axes(net, slot.factor, slot.variable, mark)
    if entry_count > MAX_SCAN_SIZE:
        return 0
    cost, step = FORBIDDEN, label * slot.stride
    for t in range(list_entries(net, slot.factor, 1, axis_count, axis_count)):
        cost = min(cost, net.entries[net.offsets[u32(t)] + step] + net.addends[u32(t)])
    return int(cost - net.cells[u32(slot.cell + label)])


@of.kernel
def _revise_constraint(net: Network, f: int, token: of.CancellationToken) -> None:
    """Revise a factor that is not a table."""
    factor = net.factors[u32(f)]
    if not factor.is_active:
        return
    factor.revised_at, net.control.culprit = net.control.clock, f
    if factor.kind == CLAUSE:
        revise_clause(net, f)
    elif factor.kind == LINEAR:
        revise_linear(net, f)
    else:
        revise_all_different(net, f, token)
    for s in range(factor.first, factor.first + factor.order):
        v = net.slots[u32(s)].variable
        if net.variables[u32(v)].changed_at == net.control.clock:
            normalize_costs(net, v)


@of.kernel
def queue_pruning(net: Network) -> None:
    """Queue `_prune_domains` if the gap has changed since it last ran."""
    if get_gap(net) > 0 and get_gap(net) != net.state.pruned_gap:
        queue_variable(net, PRUNE, 0, 0)


@of.kernel
def _prune_domains(net: Network) -> None:
    """Remove the labels whose unary cost reaches the gap."""
    net.state.pruned_gap = gap = get_gap(net)
    net.control.work += 2 * net.state.free_count
    for index in range(net.state.free_count):
        v = net.free_variables[u32(index)]
        if net.domains[u32(v)].max_cost >= gap and net.domains[u32(v)].size > 1:
            normalize_costs(net, v)
