"""The propagators of clauses and of linear constraints. Callers normalize the unary costs."""

import oriframe as of
from oriframe.plugin_api import u32

from .network import (
    FORBIDDEN,
    GAIN_BITS,
    Network,
    add_cost,
    deactivate_factor,
    get_gap,
    set_cell,
)


@of.kernel
def revise_clause(net: Network, f: int) -> None:
    """Propagate a factor that has a cost only where every variable *matches* its tuple.

    If each free variable pays some amount not to match, the least of these is moved to the bound.
    The factor's cell is the total that was moved. Its reduced cost is then that total times one
    less than the number of variables that do not match, plus its cost if all do.
    """
    factor, cells = net.factors[u32(f)], net.cells
    moved = cells[u32(factor.cell)]
    gain, free_count, satisfying_slot = net.entries[factor.offset] - moved, 0, -1
    for s in range(factor.first, factor.first + factor.order):
        slot = net.slots[u32(s)]
        first, size = net.variables[u32(slot.variable)].first, net.domains[u32(slot.variable)].size
        if cells[u32(first + slot.stride)] == FORBIDDEN:
            satisfying_slot = s
            break
        free_count += size > 1
        min_cost = FORBIDDEN
        for index in range(first, first + size):
            if net.labels[u32(index)] != slot.stride:
                min_cost = min(min_cost, cells[u32(first + net.labels[u32(index)])])
        gain = min(gain, min_cost)
    net.control.work += 8 * factor.order
    matching_amount = other_amount = 0
    if satisfying_slot >= 0:
        other_amount = moved
    elif free_count == 0 or gain >= get_gap(net):
        net.state.bound += min(gain, get_gap(net))
    elif free_count == 1:
        matching_amount = net.entries[factor.offset] - moved
    elif gain > get_gap(net) >> GAIN_BITS:
        other_amount = -gain
        net.state.bound += gain
        set_cell(net, factor.cell, moved + gain)
    if matching_amount or other_amount:
        for s in range(factor.first, factor.first + factor.order):
            slot = net.slots[u32(s)]
            v, first = slot.variable, net.variables[u32(slot.variable)].first
            for index in range(first, first + net.domains[u32(v)].size):
                label = net.labels[u32(index)]
                amount = other_amount
                if label == slot.stride:
                    amount = matching_amount * (net.domains[u32(v)].size > 1)
                if amount and s != satisfying_slot:
                    add_cost(net, v, label, amount)
    if satisfying_slot >= 0 or free_count < 2:
        deactivate_factor(net, f)


@of.kernel
def _compute_term_range(net: Network, s: int) -> tuple[float, float]:
    """Return the extremes of the term of slot s of a linear constraint, over the live labels."""
    slot = net.slots[u32(s)]
    first = net.variables[u32(slot.variable)].first
    low = high = slot.coefficient * net.labels[u32(slot.cell + net.labels[u32(first)])]
    for index in range(first + 1, first + net.domains[u32(slot.variable)].size):
        term = slot.coefficient * net.labels[u32(slot.cell + net.labels[u32(index)])]
        low, high = min(low, term), max(high, term)
    return low, high


@of.kernel
def _bound_violation_cost(net: Network, f: int, low: float, high: float) -> int:
    """Return a lower bound on the cost of linear factor f, if its sum is from `low` to `high`."""
    factor = net.factors[u32(f)]
    distance = max(factor.lower - high, low - factor.upper) - factor.margin
    return int(min(factor.penalty * distance, FORBIDDEN)) if distance > 0 else 0


@of.kernel
def revise_linear(net: Network, f: int) -> None:
    """Propagate the bounds of a sum. The factor's cell is the cost that was moved to the bound."""
    factor, low, high, free_count = net.factors[u32(f)], 0.0, 0.0, 0
    for s in range(factor.first, factor.first + factor.order):
        term_low, term_high = _compute_term_range(net, s)
        low, high = low + term_low, high + term_high
        free_count += net.domains[u32(net.slots[u32(s)].variable)].size > 1
    net.control.work += 16 * factor.order
    moved = net.cells[u32(factor.cell)]
    gain = min(_bound_violation_cost(net, f, low, high) - moved, get_gap(net))
    if gain > 0:
        net.state.bound, moved = net.state.bound + gain, moved + gain
        set_cell(net, factor.cell, moved)
    for s in range(factor.first, factor.first + factor.order):
        slot = net.slots[u32(s)]
        first, size = net.variables[u32(slot.variable)].first, net.domains[u32(slot.variable)].size
        term_low, term_high = _compute_term_range(net, s)
        for index in range(first, first + size * (size > 1)):
            label = net.labels[u32(index)]
            term = slot.coefficient * net.labels[u32(slot.cell + label)]
            cost = _bound_violation_cost(net, f, low - term_low + term, high - term_high + term)
            cost -= moved
            if cost > 0 and (free_count == 1 or cost >= get_gap(net) - net.cells[first + label]):
                add_cost(net, slot.variable, label, cost)
    if free_count < 2 or (factor.lower <= low and high <= factor.upper):
        deactivate_factor(net, f)
