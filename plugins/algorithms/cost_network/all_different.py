"""The propagator of an all-different constraint, with the bound of the assignment problem.

The factor has a cell for each value: a price, which is paid if no variable takes the value. The
*rows* of the assignment problem are the variables, and one dummy for each unused value, whose costs
are the prices. The Hungarian method makes a perfect matching free, and adds its cost to the bound.
"""

import oriframe as of
from oriframe.plugin_api import u32

from ..records import define_record
from .network import (
    FORBIDDEN,
    GAIN_BITS,
    SUPPORT,
    SUPPORT_LABEL,
    Network,
    add_cost,
    deactivate_factor,
    get_gap,
    queue_variable,
    set_cell,
)

#: Element i describes row i and value i. `owner` is the value's row, or -1. The reduced cost of a
#: row at a value is its cost, minus the row's `gain`, plus the value's `surcharge`.
MATCHING = define_record("gain owner surcharge distance predecessor is_visited")


@of.kernel
def revise_all_different(net: Network, f: int, token: of.CancellationToken) -> None:
    """Remove the values that are taken, and apply the assignment bound. The caller normalizes."""
    factor, matching = net.factors[u32(f)], net.matching
    value_count, free_count = factor.cell_count, 0
    if value_count < factor.order:
        net.state.bound = net.control.cutoff
        return
    for value in range(value_count):
        matching[value].owner, matching[value].gain, matching[value].surcharge = -1, 0, 0
    for row in range(factor.order):
        slot = net.slots[u32(factor.first + row)]
        if net.domains[u32(slot.variable)].size == 1:
            label = net.labels[u32(net.variables[u32(slot.variable)].first)]
            matching[net.labels[u32(slot.cell + label)]].owner = row
        else:
            free_count += 1
    if _remove_taken_values(net, f):
        return
    # The last matching is kept where it is still free. The other rows are listed in `net.group`.
    count, row = 0, factor.order
    for index in range(factor.order):
        slot = net.slots[u32(factor.first + index)]
        column = matching[net.labels[u32(slot.cell + slot.stride)]]
        is_free = net.cells[u32(net.variables[u32(slot.variable)].first + slot.stride)] == 0
        if is_free and column.owner < 0:
            column.owner = index
        net.group[u32(count)] = index
        count += column.owner != index and net.domains[u32(slot.variable)].size > 1
    for value in range(value_count):
        if row < value_count and matching[value].owner < 0 and not net.cells[factor.cell + value]:
            matching[value].owner, row = row, row + 1
    total = 0
    for index in range(count + value_count - row):
        start_row = net.group[u32(index)] if index < count else row + index - count
        total += _augment_matching(net, f, start_row, get_gap(net) - total, token)
        if total >= get_gap(net):
            net.state.bound = net.control.cutoff
            return
    is_applied = total > (get_gap(net) >> GAIN_BITS if free_count else 0)
    _store_matching(net, f, is_applied)
    net.state.bound += total * is_applied
    if not free_count:
        deactivate_factor(net, f)


@of.kernel
def _remove_taken_values(net: Network, f: int) -> bool:
    """Forbid each owned value in the other rows. Return whether any label was live."""
    factor, is_changed = net.factors[u32(f)], False
    for row in range(factor.order):
        slot = net.slots[u32(factor.first + row)]
        first, size = net.variables[u32(slot.variable)].first, net.domains[u32(slot.variable)].size
        net.control.work += 8 + 3 * size
        for index in range(first, first + size):
            label = net.labels[u32(index)]
            owner = net.matching[net.labels[u32(slot.cell + label)]].owner
            if owner >= 0 and owner != row:
                add_cost(net, slot.variable, label, FORBIDDEN)
                is_changed = True
    return is_changed


@of.kernel
def _augment_matching(
    net: Network, f: int, start_row: int, gap: int, token: of.CancellationToken
) -> int:
    """Match `start_row` along a shortest path, and return its length, or `gap` if that is less."""
    factor, matching = net.factors[u32(f)], net.matching
    value_count, row, value, length = factor.cell_count, start_row, -1, 0
    for column in matching[:value_count]:
        column.distance, column.is_visited = gap, 0
    while row >= 0:
        is_dummy = row >= factor.order
        slot = net.slots[u32(factor.first + (0 if is_dummy else row))]
        first = net.variables[u32(slot.variable)].first
        for index in range(value_count if is_dummy else net.domains[u32(slot.variable)].size):
            if is_dummy:
                column, cost = matching[u32(index)], net.cells[u32(factor.cell + index)]
            else:
                label = net.labels[u32(first + index)]
                column = matching[net.labels[u32(slot.cell + label)]]
                cost = net.cells[u32(first + label)]
            distance = length + cost - matching[u32(row)].gain + column.surcharge
            if distance < column.distance:
                column.distance, column.predecessor = distance, value
        min_key = FORBIDDEN
        for index in range(value_count):
            column = matching[u32(index)]
            key = 2 * column.distance + (column.owner >= 0)  # a tie goes to an unmatched value
            if key < min_key and not column.is_visited:
                min_key, value = key, index
        net.control.work += 4 * value_count
        of.check_cancelled(token, 4 * value_count)
        length = min_key >> 1
        if length >= gap:
            return gap
        matching[u32(value)].is_visited, row = 1, matching[u32(value)].owner
    matching[u32(start_row)].gain += length
    for column in matching[:value_count]:
        if column.is_visited and column.owner >= 0:
            column.surcharge += length - column.distance
            matching[u32(column.owner)].gain += length - column.distance
    while value >= 0:
        predecessor = matching[u32(value)].predecessor
        owner = start_row if predecessor < 0 else matching[u32(predecessor)].owner
        matching[u32(value)].owner, value = owner, predecessor
    return length


@of.kernel
def _store_matching(net: Network, f: int, is_applied: bool) -> None:
    """Remember the matched labels. If `is_applied`, replace the costs by the reduced ones."""
    factor, matching = net.factors[u32(f)], net.matching
    for row in range(factor.order):
        slot = net.slots[u32(factor.first + row)]
        v, first = slot.variable, net.variables[u32(slot.variable)].first
        for index in range(first, first + net.domains[u32(v)].size):
            label = net.labels[u32(index)]
            column = matching[net.labels[u32(slot.cell + label)]]
            if column.owner == row:
                slot.stride = label
            if is_applied and column.surcharge != matching[row].gain:
                add_cost(net, v, label, column.surcharge - matching[row].gain)
        if net.domains[u32(v)].support != slot.stride:
            set_cell(net, 3 * v + SUPPORT_LABEL, slot.stride)
            queue_variable(net, SUPPORT, v, 0)
    if is_applied and factor.cell_count > factor.order:
        for value in range(factor.cell_count):
            change = matching[value].surcharge - matching[factor.order].gain
            if change:
                set_cell(net, factor.cell + value, net.cells[factor.cell + value] + change)
