"""Reversible simplifications: merging tables, and eliminating variables and dominated labels.

See Larrosa (2000) on variable elimination during search, and de Givry, Prestwich and O'Sullivan
(2013) on dead-end elimination beside soft arc consistency.
"""

import oriframe as of
from oriframe.plugin_api import u32

from .network import (
    FORBIDDEN,
    MAX_ELIMINATED_DEGREE,
    SIZE,
    SUPPORT_LABEL,
    TABLE,
    Network,
    activate_factor,
    add_cost,
    deactivate_factor,
    get_gap,
    normalize_costs,
    queue_update,
    set_cell,
)
from .tables import MAX_SCAN_SIZE, collect_axes, list_entries

#: The most entries of a new table, those of removed labels included.
_MAX_STORED_SIZE = 2**18
#: A table with more live entries is not scanned for dominated labels.
_MAX_DOMINANCE_SCAN_SIZE = 256
#: An elimination scans the factors of each neighbour, so beside a hub it would take quadratic time.
_MAX_NEIGHBOUR_DEGREE = 1024


@of.kernel
def collect_neighbours(net: Network, v: int) -> int:
    """List the free neighbours of variable v in `net.axes`, and mark them with the clock.

    Return their count, or -1 if v should not be eliminated.
    """
    variable, count, size = net.variables[u32(v)], 0, 1
    if net.domains[u32(v)].size < 2 or variable.degree > MAX_ELIMINATED_DEGREE:
        return -1
    variable.mark, s = net.control.clock, net.slots[u32(v)].next
    while s != v:
        factor = net.factors[u32(net.slots[u32(s)].factor)]
        if factor.kind != TABLE:
            return -1
        net.control.work += 4 * factor.order
        for other in range(factor.first, factor.first + factor.order):
            w = net.slots[u32(other)].variable
            if net.domains[u32(w)].size > 1 and net.variables[u32(w)].mark != net.control.clock:
                net.variables[u32(w)].mark = net.control.clock
                net.axes[u32(count)].variable = w
                count, size = count + 1, size * net.domains[u32(w)].size
                is_too_slow = size * net.domains[u32(v)].size > MAX_SCAN_SIZE
                is_too_slow |= net.variables[u32(w)].degree > _MAX_NEIGHBOUR_DEGREE
                if is_too_slow or (count > 2 and size > net.control.max_table_size):
                    return -1
        s = net.slots[u32(s)].next
    return count


@of.kernel
def _collect_covered_tables(net: Network, axis_count: int) -> int:
    """List in `net.group` the tables whose free variables are all axes; return their count.

    The variables of the axes must be marked with the clock. Such a table has two free variables, so
    the longest list can be skipped.
    """
    count = longest = 0
    for k in range(axis_count):
        degree = net.variables[u32(net.axes[u32(k)].variable)].degree
        if degree > net.variables[u32(net.axes[u32(longest)].variable)].degree:
            longest = k
    for k in range(axis_count):
        v = net.axes[u32(k)].variable
        s = v if k == longest else net.slots[u32(v)].next
        while s != v:
            f = net.slots[u32(s)].factor
            factor = net.factors[u32(f)]
            is_covered = factor.kind == TABLE and factor.mark != net.control.clock
            other, factor.mark = factor.first, net.control.clock
            while is_covered and other < factor.first + factor.order:
                w = net.slots[u32(other)].variable
                is_covered = (
                    net.variables[u32(w)].mark == net.control.clock or net.domains[u32(w)].size == 1
                )
                other += 1
            net.group[u32(count)] = f
            count += is_covered
            net.control.work += 6
            s = net.slots[u32(s)].next
    return count


@of.kernel
def combine_tables(net: Network, order: int, v: int) -> None:
    """Replace the tables over the first `order` axes and variable v by their sum, minimised over v.

    If v is -1, no variable is eliminated. Nothing changes if the network lacks the capacity.
    """
    state, axes, gap = net.state, net.axes, get_gap(net)
    axis_count, axes[u32(order)].variable = order + (v >= 0), v
    for k in range(axis_count):
        axes[u32(k)].uses_unary = 0
    if not has_capacity(net, order):
        return
    table_count = _collect_covered_tables(net, axis_count)
    if v < 0 and table_count == 1 and (order > 2 or net.factors[u32(net.group[0])].order == 2):
        return
    new_table, count = create_table(net, order) if order else -1, 0
    for index in range(table_count + (order > 0)):
        is_result = index == table_count
        f = new_table if is_result else net.group[u32(index)]
        count = list_entries(net, f, 0, order if is_result else axis_count, axis_count)
        for t in range(0 if is_result else count):
            cost = min(net.entries[net.offsets[u32(t)]] + net.addends[u32(t)], gap)
            net.sums[u32(t)] = min(net.sums[u32(t)] + cost, gap) if index else cost
    for t in range(count):
        cost = net.sums[u32(t)] if v < 0 else gap
        if v >= 0:
            first = net.variables[u32(v)].first
            for index in range(net.domains[u32(v)].size):
                unary = net.cells[u32(first + net.labels[u32(first + index)])]
                cost = min(cost, net.sums[u32(index * count + t)] + unary)
        net.entries[net.offsets[u32(t)]] = cost if cost < gap else FORBIDDEN
    if v >= 0:
        set_cell(net, 3 * v + SIZE, 0)
        net.eliminated_variables[u32(state.eliminated_count)] = v
        state.eliminated_count += 1
    for index in range(table_count):
        deactivate_factor(net, net.group[u32(index)])
    if order:
        activate_factor(net, new_table)
        queue_update(net, axes[0].variable)


@of.kernel
def has_capacity(net: Network, order: int) -> bool:
    """Return whether a table over the first `order` axes can be created."""
    state, stored_size, cell_count = net.state, 1, 0
    for k in range(order):
        label_count = net.variables[u32(net.axes[u32(k)].variable)].count
        stored_size = min(stored_size * label_count, 2 * _MAX_STORED_SIZE)
        cell_count += label_count
    return bool(
        stored_size <= min(_MAX_STORED_SIZE, len(net.entries) - state.entry_count)
        and state.cell_count + cell_count <= len(net.cells)
        and state.slot_count + order <= len(net.slots)
        and state.factor_count < len(net.factors)
    )


@of.kernel
def create_table(net: Network, order: int) -> int:
    """Allocate an inactive table over the first `order` axes, with no shifts; return its index."""
    state = net.state
    factor, stride = net.factors[u32(state.factor_count)], 1
    factor.kind, factor.first, factor.order = TABLE, state.slot_count, order
    factor.offset = state.entry_count
    for k in range(order):
        slot = net.slots[u32(state.slot_count + k)]
        slot.variable, slot.stride, slot.cell = net.axes[u32(k)].variable, stride, state.cell_count
        label_count = net.variables[u32(slot.variable)].count
        for cell in range(slot.cell, slot.cell + label_count):
            net.cells[u32(cell)] = net.labels[u32(cell)] = 0
        state.cell_count += label_count
        stride *= label_count
    state.factor_count += 1
    state.slot_count += order
    state.entry_count += stride
    return int(state.factor_count - 1)


@of.kernel
def decode_labels(net: Network) -> None:
    """Set the `label` of every variable, once each is assigned or eliminated."""
    for v in range(len(net.domains)):
        net.variables[v].label = net.labels[net.variables[v].first]
    for index in range(net.state.eliminated_count - 1, -1, -1):
        v, min_cost = net.eliminated_variables[index], FORBIDDEN
        variable, best_label, gap = net.variables[v], 0, net.control.cutoff
        for label in range(variable.count):
            variable.label = label
            cost, s = net.cells[variable.first + label], net.slots[v].next
            while s != v and cost < gap:
                factor = net.factors[net.slots[s].factor]
                entry = factor.offset
                for slot in net.slots[factor.first : factor.first + factor.order]:
                    entry += slot.stride * net.variables[slot.variable].label
                    cost -= net.cells[slot.cell + net.variables[slot.variable].label]
                cost += net.entries[entry]
                s = net.slots[s].next
            if cost < min_cost:
                min_cost, best_label = cost, label
        variable.label = best_label
    net.control.work += 16 * len(net.domains)


@of.kernel
def remove_dominated_labels(net: Network, v: int) -> None:
    """Remove each label of variable v that is never better than its support label."""
    first, size = net.variables[u32(v)].first, net.domains[u32(v)].size
    reference, gap = net.cells[u32(3 * v + SUPPORT_LABEL)], get_gap(net)
    if size < 2 or net.cells[u32(first + reference)]:
        return
    # Each candidate's margin is its unary cost, less the most that it saves in each table so far.
    candidates, margins, count = net.group, net.sums, 0
    for index in range(first, first + size):
        label = net.labels[u32(index)]
        candidates[u32(count)], margins[u32(count)] = label, net.cells[u32(first + label)]
        count += label != reference
    s = net.slots[u32(v)].next
    while s != v and count:
        slot = net.slots[u32(s)]
        if net.factors[u32(slot.factor)].kind != TABLE:
            return
        axis_count, entry_count = collect_axes(net, slot.factor, v, net.control.clock)
        if entry_count > _MAX_DOMINANCE_SCAN_SIZE * size:
            return
        for k in range(axis_count):
            net.axes[u32(k)].uses_unary = 0
        context_count = list_entries(net, slot.factor, 1, axis_count, axis_count)
        old_count, count = count, 0
        for index in range(old_count):
            label, saving = candidates[u32(index)], -gap
            shift = net.cells[u32(slot.cell + label)]
            for t in range(context_count):
                row, addend = net.offsets[u32(t)], net.addends[u32(t)]
                cost = net.entries[row + label * slot.stride] + addend - shift
                if cost < gap:
                    addend -= net.cells[u32(slot.cell + reference)]
                    saving = max(saving, net.entries[row + reference * slot.stride] + addend - cost)
                    if saving > margins[u32(index)]:
                        break
            margin = margins[u32(index)] - max(saving, 0)
            candidates[u32(count)], margins[u32(count)] = label, margin
            count += margin >= 0
        net.control.work += 4 * old_count
        s = slot.next
    for index in range(count):
        add_cost(net, v, candidates[u32(index)], FORBIDDEN)
    if count:
        normalize_costs(net, v)
