"""Soft arc consistency on tables (Cooper and Schiex 2004; de Givry et al. 2005).

A label's *support* in a table is a live entry with that label and reduced cost 0. A *full support*
also has unary cost 0 at its other labels. A revision gives full supports to the labels of one
variable, and supports to those of the others.
"""

import oriframe as of
from oriframe.plugin_api import u32

from .network import (
    FORBIDDEN,
    Network,
    deactivate_factor,
    get_gap,
    normalize_costs,
    project_cost,
)

#: A table of order 3 or more is revised once it has at most this many live entries.
MAX_SCAN_SIZE = 2**16


@of.kernel
def has_cached_support(net: Network, s: int, other: int, label: int, max_unary: int) -> bool:
    """Return whether the last support of `label`, in slot s of a pair's table, is still one.

    The unary cost of the support, a label of the slot `other`, may be at most `max_unary`.
    """
    slot, other_slot, cells = net.slots[u32(s)], net.slots[u32(other)], net.cells
    support = net.labels[u32(slot.cell + label)]
    if cells[u32(net.variables[u32(other_slot.variable)].first + support)] > max_unary:
        return False
    index = net.factors[u32(slot.factor)].offset + label * slot.stride + support * other_slot.stride
    shift = cells[u32(slot.cell + label)] + cells[u32(other_slot.cell + support)]
    return bool(net.entries[u32(index)] == shift)


@of.kernel
def find_support(net: Network, s: int, other: int, label: int, unary_weight: int) -> int:
    """Cache the best support of `label` in slot s of a pair's table, and return its cost.

    The cost includes the unary cost in the slot `other` if `unary_weight` is 1.
    """
    slot, other_slot, cells = net.slots[u32(s)], net.slots[u32(other)], net.cells
    first = net.variables[u32(other_slot.variable)].first
    size = net.domains[u32(other_slot.variable)].size
    row = net.factors[u32(slot.factor)].offset + label * slot.stride
    stride, first_shift, shift = other_slot.stride, other_slot.cell, cells[u32(slot.cell + label)]
    min_cost, support = FORBIDDEN + shift, net.labels[u32(first)]
    for index in range(first, first + size):
        b = net.labels[u32(index)]
        cost = net.entries[u32(row + b * stride)] - cells[u32(first_shift + b)]
        cost += unary_weight * cells[u32(first + b)]
        if cost < min_cost:
            min_cost, support = cost, b
            if cost == shift:
                break
    net.labels[u32(slot.cell + label)] = support
    net.control.work += 4 + size
    return int(min_cost - shift)


@of.kernel
def revise_pair(net: Network, target: int, source: int) -> None:
    """Revise a table of order 2, with full supports for the slot `target`."""
    f = net.slots[u32(target)].factor
    factor, is_decided = net.factors[u32(f)], False
    revised_at, factor.revised_at = factor.revised_at, net.control.clock
    for unary_weight in range(1, -1, -1):
        v, w = net.slots[u32(target)].variable, net.slots[u32(source)].variable
        is_decided = net.domains[u32(w)].size == 1
        other = net.variables[u32(w)]
        if is_decided or (other.raised_at if unary_weight else other.shrunk_at) > revised_at:
            first, count, is_changed = net.variables[u32(v)].first, 0, False
            max_unary = 0 if unary_weight else FORBIDDEN - 1
            for index in range(first, first + net.domains[u32(v)].size):
                label = net.labels[u32(index)]
                if not has_cached_support(net, target, source, label, max_unary):
                    cost = find_support(net, target, source, label, unary_weight)
                    if cost > 0:
                        project_cost(net, v, net.slots[u32(target)].cell, label, cost)
                        net.offsets[u32(count)], is_changed = label, True
                        count += cost < get_gap(net)
            net.control.work += 4 * net.domains[u32(v)].size
            if is_changed:
                net.control.culprit = f
                if unary_weight and count:
                    _extend_costs(net, target, source, count)
                normalize_costs(net, v)
        if is_decided or get_gap(net) <= 0:
            break
        target, source = source, target
    if is_decided:
        deactivate_factor(net, f)


@of.kernel
def _extend_costs(net: Network, target: int, source: int, count: int) -> None:
    """Move unary costs of `source` into the table, so that no reduced cost is negative.

    Only the rows of the first `count` labels in `net.offsets` can be negative.
    """
    slot, other_slot, cells = net.slots[u32(target)], net.slots[u32(source)], net.cells
    w, offset = other_slot.variable, net.factors[u32(slot.factor)].offset
    first, size, stride = net.variables[u32(w)].first, net.domains[u32(w)].size, slot.stride
    net.control.work += size * count
    for index in range(first, first + size):
        b = net.labels[u32(index)]
        if cells[u32(first + b)] == 0:
            continue
        column = offset + b * other_slot.stride
        min_cost = shift = cells[u32(other_slot.cell + b)]
        for k in range(count):
            a = net.offsets[u32(k)]
            cost = net.entries[u32(column + a * stride)] - cells[u32(slot.cell + a)]
            if cost < min_cost:
                min_cost, net.labels[u32(other_slot.cell + b)] = cost, a
        if min_cost < shift:
            project_cost(net, w, other_slot.cell, b, min_cost - shift)


@of.kernel
def collect_axes(net: Network, f: int, target: int, mark: int) -> tuple[int, int]:
    """List the free variables of factor f in `net.axes` by rank, after `target` unless it is -1.

    Each axis after the first uses its unary costs, unless its variable has `mark`, which it then
    gets. Return the number of axes and of live entries.
    """
    factor, axes = net.factors[u32(f)], net.axes
    start = count = int(target >= 0)
    axes[0].variable, size = target, 1
    for s in range(factor.first, factor.first + factor.order):
        v = net.slots[u32(s)].variable
        size *= net.domains[u32(v)].size
        if v != target and net.domains[u32(v)].size > 1:
            k, rank = count, net.variables[u32(v)].rank
            while k > start and net.variables[u32(axes[u32(k - 1)].variable)].rank > rank:
                axes[u32(k)].variable = axes[u32(k - 1)].variable
                k -= 1
            axes[u32(k)].variable = v
            count += 1
    if count == 0:
        axes[0].variable, count = net.slots[u32(factor.first)].variable, 1
    axes[0].uses_unary = 0
    for k in range(1, count):
        variable = net.variables[u32(axes[u32(k)].variable)]
        axes[u32(k)].uses_unary, variable.mark = variable.mark != mark, mark
    return count, size


@of.kernel
def list_entries(net: Network, f: int, start: int, stop: int, axis_count: int) -> int:
    """Enumerate table f over the live labels of the axes from `start` to `stop`, the first fastest.

    `net.offsets` receives the entries' indices, and `net.addends` the unary costs in use minus the
    shifts. Variables of f that are on no axis must be assigned. Return the number of entries.
    """
    factor, axes, offsets, addends = net.factors[u32(f)], net.axes, net.offsets, net.addends
    offsets[0], addends[0], count = factor.offset, 0, 1
    for k in range(axis_count):
        axes[u32(k)].stride, axes[u32(k)].cell = 0, -1
    for s in range(factor.first, factor.first + factor.order):
        slot, k = net.slots[u32(s)], 0
        while k < axis_count and axes[u32(k)].variable != slot.variable:
            k += 1
        if k < axis_count:
            axes[u32(k)].stride, axes[u32(k)].cell = slot.stride, slot.cell
        else:
            label = net.labels[u32(net.variables[u32(slot.variable)].first)]
            offsets[0] += label * slot.stride
            addends[0] -= net.cells[u32(slot.cell + label)]
    for k in range(start, stop):
        axis = axes[u32(k)]
        first, size = net.variables[u32(axis.variable)].first, net.domains[u32(axis.variable)].size
        for index in range(size - 1, -1, -1):
            label = net.labels[u32(first + index)]
            step, addend = label * axis.stride, axis.uses_unary * net.cells[u32(first + label)]
            if axis.cell >= 0:
                addend -= net.cells[u32(axis.cell + label)]
            for t in range(count):
                offsets[u32(index * count + t)] = offsets[u32(t)] + step
                addends[u32(index * count + t)] = addends[u32(t)] + addend
        count *= size
    net.control.work += 16 * factor.order + 3 * count
    return count


@of.kernel
def revise_table(net: Network, f: int, target: int, mark: int) -> None:
    """Revise a table of any order: take in unary costs, then project onto each axis in turn.

    `target` and `mark` are those of `collect_axes`.
    """
    axis_count, count = collect_axes(net, f, target, mark)
    if count > MAX_SCAN_SIZE and axis_count > 1:
        return
    net.factors[u32(f)].revised_at = net.control.clock
    list_entries(net, f, 0, axis_count, axis_count)
    minima, projected, start = net.sums, net.addends, 0
    for t in range(count):
        minima[u32(t)] = net.entries[net.offsets[u32(t)]] + net.addends[u32(t)]
    # Each level of `minima` is the one before, minimised over its last axis.
    for k in range(axis_count - 1, 0, -1):
        end, size = start + count, net.domains[u32(net.axes[u32(k)].variable)].size
        count //= size
        for t in range(count):
            cost = FORBIDDEN
            for index in range(size):
                cost = min(cost, minima[u32(start + index * count + t)])
            minima[u32(end + t)] = cost
        start = end
    count, projected[0], gap, changed_axes = 1, 0, get_gap(net), 0
    for k in range(axis_count):
        axis = net.axes[u32(k)]
        first, size = net.variables[u32(axis.variable)].first, net.domains[u32(axis.variable)].size
        start -= count * size if k else 0
        for index in range(size - 1, -1, -1):
            cost = FORBIDDEN
            for t in range(count):
                if projected[u32(t)] < FORBIDDEN:
                    cost = min(cost, minima[u32(start + index * count + t)] - projected[u32(t)])
            for t in range(count):
                total = min(projected[u32(t)] + min(cost, gap), FORBIDDEN)
                projected[u32(index * count + t)] = total if cost < gap else FORBIDDEN
            label = net.labels[u32(first + index)]
            if cost < gap:
                cost -= axis.uses_unary * net.cells[u32(first + label)]
            if cost:
                project_cost(net, axis.variable, axis.cell, label, cost)
                changed_axes |= (cost > 0) << k
        count *= size
    if axis_count == 1:
        deactivate_factor(net, f)
    for k in range(axis_count):
        if changed_axes >> k & 1:
            net.control.culprit = f
            normalize_costs(net, net.axes[u32(k)].variable)
