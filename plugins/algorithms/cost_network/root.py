"""Transformations at the root of the search, which are too costly for its other nodes."""

import oriframe as of
from oriframe.plugin_api import Array, u32

from .elimination import create_table, has_capacity
from .network import (
    FORBIDDEN,
    MERGE,
    REVISE,
    TABLE,
    Network,
    activate_factor,
    deactivate_factor,
    get_gap,
    normalize_costs,
    project_cost,
    queue_elimination,
    queue_factor,
    queue_update,
)
from .tables import MAX_SCAN_SIZE, collect_axes, list_entries


@of.kernel
def queue_all_tasks(net: Network, is_new: bool) -> None:
    """Queue the revision of every factor. If the network `is_new`, link its factors first."""
    for f in range(net.state.factor_count):
        factor = net.factors[f]
        if is_new:
            activate_factor(net, f)
        if factor.is_active:
            factor.revised_at = -1
            queue_factor(net, MERGE if factor.kind == TABLE else REVISE, f)
    for v in range(len(net.domains)):
        if net.domains[v].size:
            normalize_costs(net, v)
            queue_update(net, v)
            queue_elimination(net, v)


@of.kernel
def substitute_bijections(net: Network, token: of.CancellationToken) -> int:
    """Where a pair's table allows only a bijection, move one variable's tables to the other.

    That variable is left with one neighbour, so it can be eliminated (Zhang et al. 2008). Return
    the number of tables that were replaced. The network must be arc consistent.
    """
    old_count = net.state.factor_count
    for f in range(old_count):
        factor, old_work = net.factors[f], net.control.work
        if not factor.is_active or factor.kind != TABLE or factor.order != 2:
            continue
        kept, dropped = factor.first, factor.first + 1
        if _get_degree(net, kept) < _get_degree(net, dropped):
            kept, dropped = dropped, kept
        v, w = net.slots[dropped].variable, net.slots[kept].variable
        s = net.slots[v].next if _find_bijection(net, kept, dropped) else v
        while s != v:
            if s != dropped and net.factors[net.slots[s].factor].kind == TABLE:
                _substitute_variable(net, s, w)
            of.check_cancelled(token, net.control.work - old_work)
            s, old_work = net.slots[s].next, net.control.work
        of.check_cancelled(token, net.control.work - old_work)
    return int(net.state.factor_count - old_count)


@of.kernel
def _get_degree(net: Network, s: int) -> int:
    return int(net.variables[net.slots[s].variable].degree)


@of.kernel
def _find_bijection(net: Network, s: int, other: int) -> bool:
    """List in `net.group` the one partner of each live label of slot s, if each has just one."""
    slot, other_slot = net.slots[s], net.slots[other]
    size, offset = net.domains[slot.variable].size, net.factors[slot.factor].offset
    first, other_first = (
        net.variables[slot.variable].first,
        net.variables[other_slot.variable].first,
    )
    if net.domains[other_slot.variable].size != size:
        return False
    for index in range(size):
        count, row = 0, offset + net.labels[first + index] * slot.stride
        for partner in net.labels[other_first : other_first + size]:
            if net.entries[row + partner * other_slot.stride] < FORBIDDEN:
                count, net.group[index] = count + 1, partner
        net.control.work += size
        if count != 1:
            return False
    return True


@of.kernel
def _substitute_variable(net: Network, s: int, w: int) -> None:
    """Replace the table of slot s by one on variable w, whose partners are in `net.group`."""
    slot, axes = net.slots[s], net.axes
    axis_count, count = collect_axes(net, slot.factor, w, 0)
    order = 0
    for k in range(axis_count):
        axes[order].variable, axes[k].uses_unary = axes[k].variable, 0
        order += axes[k].variable != slot.variable
    if count > MAX_SCAN_SIZE or not has_capacity(net, order):
        return
    new_table, gap = create_table(net, order), get_gap(net)
    # The old variable is an extra axis that is not enumerated.
    axes[order].variable = slot.variable
    count = list_entries(net, slot.factor, 0, order, order + 1)
    for t in range(count):
        label = net.group[t % net.domains[w].size]
        cost = net.entries[net.offsets[t] + label * slot.stride] + net.addends[t]
        net.sums[t] = cost - net.cells[slot.cell + label]
    for t in range(list_entries(net, new_table, 0, order, order)):
        net.entries[net.offsets[t]] = net.sums[t] if net.sums[t] < gap else FORBIDDEN
    deactivate_factor(net, slot.factor)
    activate_factor(net, new_table)


@of.kernel
def pass_messages(net: Network, order: Array, direction: int, token: of.CancellationToken) -> None:
    """Run one sweep of sequential reweighted message passing (Kolmogorov 2015) over the tables.

    Each variable of `order` collects the min-marginals of the tables that have an earlier variable,
    and shares its costs among those that have a later one. Ranks rise if `direction` is 1.
    """
    for v in order:
        first, old_work = net.variables[v].first, net.control.work
        incoming_count = outgoing_count = net.state.trail_count = 0
        s = net.slots[v].next if net.domains[v].size > 1 and get_gap(net) > 0 else v
        while s != v:
            slot = net.slots[u32(s)]
            if net.factors[u32(slot.factor)].kind == TABLE:
                axis_count, count = collect_axes(net, slot.factor, v, 0)
                has_earlier = has_later = False
                for k in range(1, axis_count):
                    net.axes[k].uses_unary = 0
                    step = net.variables[net.axes[k].variable].rank - net.variables[v].rank
                    has_earlier |= step * direction < 0
                    has_later |= step * direction > 0
                if count <= MAX_SCAN_SIZE or axis_count == 2:
                    net.group[outgoing_count] = s
                    outgoing_count += has_later
                    incoming_count += has_earlier
                    if has_earlier:
                        _project_min_marginals(net, s, axis_count)
            of.check_cancelled(token, net.control.work - old_work)
            s, old_work = slot.next, net.control.work
        if incoming_count:
            normalize_costs(net, v)
        for index in range(first, first + net.domains[v].size * (get_gap(net) > 0)):
            label = net.labels[index]
            share = net.cells[first + label] // max(incoming_count, outgoing_count, 1)
            for k in range(outgoing_count if share else 0):
                project_cost(net, v, net.slots[net.group[k]].cell, label, -share)
            net.control.work += 2 * outgoing_count


@of.kernel
def _project_min_marginals(net: Network, s: int, axis_count: int) -> None:
    """Give a support to each label of slot s, whose variable is the first of `net.axes`."""
    slot = net.slots[u32(s)]
    first, size = net.variables[u32(slot.variable)].first, net.domains[u32(slot.variable)].size
    count = list_entries(net, slot.factor, 1, axis_count, axis_count)
    for index in range(first, first + size):
        label, cost = net.labels[u32(index)], FORBIDDEN
        for t in range(count):
            entry = net.entries[u32(net.offsets[u32(t)] + label * slot.stride)]
            cost = min(cost, entry + net.addends[u32(t)])
        project_cost(net, slot.variable, slot.cell, label, cost - net.cells[u32(slot.cell + label)])
    net.control.work += size * (count + 8) // 2
