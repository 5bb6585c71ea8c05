"""A cost function network whose changes can be undone.

The cost of a labelling is `state.bound`, plus its unary costs, plus the reduced costs of the active
factors. All are non-negative integers. Tables never change: the reduced cost of an entry is the
entry minus a shift for each of its labels. Labels are indices into a row of the label space.
"""

from typing import Any, NamedTuple

import oriframe as of
from oriframe.plugin_api import Array, u32

from ..key_heap import push_key
from ..records import define_record

#: The cost of a forbidden table entry, and the unary cost of a removed label.
FORBIDDEN = 2**62
#: The kinds of factors.
TABLE, CLAUSE, LINEAR, ALL_DIFFERENT = range(4)
#: The kinds of tasks, most urgent first. `REVISE` and `MERGE` apply to a factor, `PRUNE` to the
#: whole network, and the others to a variable.
UPDATE, REVISE, MERGE, ELIMINATE, SUPPORT, PRUNE, DOMINATE = range(7)
#: A task's key consists of its kind, its priority and its subject, the last two of this many bits.
TASK_BITS = 28
TASK_MASK = 2**TASK_BITS - 1
#: A gain of less than the gap divided by ``2**GAIN_BITS`` is ignored. Otherwise the bound could
#: converge in a huge number of tiny steps.
GAIN_BITS = 14
#: A variable with more factors is not eliminated.
MAX_ELIMINATED_DEGREE = 12


#: What a decision saves by copying. The counts are the used lengths of the network's arrays, and
#: `pruned_gap` is the gap at which all the domains were last pruned.
STATE = define_record(
    "bound pruned_gap free_count eliminated_count factor_count slot_count cell_count entry_count "
    "trail_count"
)
#: What backtracking leaves alone. Labellings that cost `cutoff` or more are pruned. `clock` counts
#: revisions, `culprit` is the last factor that moved a cost, and `has_overflowed` is set by a shift
#: beyond `max_shift`. Elimination may create tables of `max_table_size` live entries.
#: `task_count` restarts at each node, and a change of up to `ignored_cost` triggers no revision.
CONTROL = define_record(
    "cutoff clock work culprit max_shift has_overflowed max_table_size task_count ignored_cost"
)
#: The live label count (0 once eliminated), an upper bound on the live unary costs, and the label
#: that is known to have a full support in every table.
DOMAIN = define_record("size max_cost support")
SIZE, MAX_COST, SUPPORT_LABEL = range(3)
#: `first` is the cell of label 0, and `count` the initial domain size. Costs flow towards a lower
#: `rank`. The clock was `changed_at` when a cost last changed, `raised_at` when a cost of 0 rose,
#: and `shrunk_at` when a label was removed. `tasks` has a bit for each queued task, and `weight`
#: counts conflicts.
VARIABLE = define_record(
    "first count rank degree changed_at raised_at shrunk_at mark tasks label weight"
)
#: A factor has `order` slots from `first`. `offset` indexes its table, or the cost of a clause, in
#: `entries`. The other kinds keep their state in `cell_count` cells from `cell`.
FACTOR = define_record(
    "kind first order offset is_active revised_at mark tasks cell cell_count",
    "lower upper penalty margin",
)
#: A variable of a factor's scope, linked to the variable's other slots. Slot v is the head of the
#: list of variable v. `cell` is the shift of label 0. In a clause, `stride` is the label of its
#: tuple, and the matched label in an all-different constraint.
SLOT = define_record("variable factor next previous stride cell", "coefficient")
#: A dimension of the table that is being enumerated. `cell` is -1 if it has no shifts.
AXIS = define_record("variable stride cell uses_unary")


class Network(NamedTuple):
    """The arrays of a network. Those of factors have spare capacity, which is used as a stack."""

    state: Any
    control: Any
    variables: Array
    factors: Array
    slots: Array
    entries: Array
    #: Everything that `trail` restores: domains, unary costs, shifts and the states of constraints.
    cells: Array
    #: A view of the first cells.
    domains: Array
    #: Parallel to `cells`. Beside unary costs, the live labels and then the removed ones. Beside
    #: the shifts of a pair's table, each label's last support. In a constraint, each label's value.
    labels: Array
    #: Rows of a cell and its old value, or of a factor's complement and its old `is_active`.
    trail: Array
    #: The variables that may be unassigned come first.
    free_variables: Array
    #: The eliminated variables, in order.
    eliminated_variables: Array
    #: A heap of tasks.
    tasks: Array
    #: Scratch space.
    axes: Array
    offsets: Array
    addends: Array
    sums: Array
    group: Array
    matching: Array


@of.kernel
def get_gap(net: Network) -> int:
    """Return the cost that a labelling may still not reach; 0 or less after a conflict."""
    return int(net.control.cutoff - net.state.bound)


@of.kernel
def _record_change(net: Network, subject: int, old_value: int) -> None:
    """Append a row to the trail. If it is full, the count still grows, and `propagate` stops."""
    row = u32(min(net.state.trail_count, len(net.trail) - 1))
    net.trail[row, 0], net.trail[row, 1] = subject, old_value
    net.state.trail_count += 1


@of.kernel
def set_cell(net: Network, cell: int, value: int) -> None:
    """Change a cell reversibly."""
    _record_change(net, cell, net.cells[u32(cell)])
    net.cells[u32(cell)] = value


@of.kernel
def queue_variable(net: Network, kind: int, v: int, priority: int) -> None:
    """Queue a task for variable v, unless it is queued. A lower `priority` runs first."""
    variable = net.variables[u32(v)]
    if not variable.tasks >> kind & 1:
        variable.tasks |= 1 << kind
        push_key(net.tasks, (kind << TASK_BITS | priority) << TASK_BITS | v)


@of.kernel
def queue_factor(net: Network, kind: int, f: int) -> None:
    """Queue a task for factor f, unless it is queued."""
    factor = net.factors[u32(f)]
    if not factor.tasks >> kind & 1:
        factor.tasks |= 1 << kind
        priority = min(factor.order, TASK_MASK)
        push_key(net.tasks, (kind << TASK_BITS | priority) << TASK_BITS | f)


@of.kernel
def queue_update(net: Network, v: int) -> None:
    """Queue the revision of the factors of variable v. Higher ranks run first."""
    queue_variable(net, UPDATE, v, TASK_MASK - net.variables[u32(v)].rank)


@of.kernel
def add_cost(net: Network, v: int, label: int, amount: int) -> None:
    """Add to the unary cost of a live label. After an increase, `normalize_costs` must follow."""
    variable = net.variables[u32(v)]
    cost = net.cells[u32(variable.first + label)]
    variable.changed_at = net.control.clock
    if cost == 0 and amount > net.control.ignored_cost:
        variable.raised_at = net.control.clock
    set_cell(net, variable.first + label, cost + min(amount, FORBIDDEN - cost))


@of.kernel
def project_cost(net: Network, v: int, first_shift: int, label: int, amount: int) -> None:
    """Move `amount` from a table to a unary cost; the other way if it is negative."""
    add_cost(net, v, label, amount)
    if amount < get_gap(net):  # otherwise the label is about to be removed
        shift = net.cells[u32(first_shift + label)] + amount
        net.control.has_overflowed |= abs(shift) > net.control.max_shift
        set_cell(net, first_shift + label, shift)


@of.kernel
def normalize_costs(net: Network, v: int) -> None:
    """Move the least unary cost of variable v to the bound, and remove those that reach the gap."""
    variable, cells, labels = net.variables[u32(v)], net.cells, net.labels
    first, old_size, gap = variable.first, net.domains[u32(v)].size, get_gap(net)
    min_cost = FORBIDDEN
    for index in range(first, first + old_size):
        min_cost = min(min_cost, cells[u32(first + labels[u32(index)])])
    if min_cost >= gap:
        net.state.bound = net.control.cutoff
        return
    size, max_cost = old_size, 0
    for index in range(first + old_size - 1, first - 1, -1):
        label = labels[u32(index)]
        cost = cells[u32(first + label)]
        if cost >= gap:
            size -= 1
            labels[u32(index)], labels[u32(first + size)] = labels[u32(first + size)], label
        else:
            max_cost = max(max_cost, cost - min_cost)
        if cost >= gap or min_cost:
            set_cell(net, first + label, FORBIDDEN if cost >= gap else cost - min_cost)
    net.state.bound += min_cost
    net.control.work += 4 * old_size
    if max_cost > net.domains[u32(v)].max_cost or size < old_size:
        set_cell(net, 3 * v + MAX_COST, max_cost)
    if size < old_size:
        set_cell(net, 3 * v + SIZE, size)
        variable.shrunk_at = net.control.clock + 1  # the factor under revision is revised again
    if size < old_size or variable.raised_at == net.control.clock:
        queue_update(net, v)


@of.kernel
def _relink_factor(net: Network, f: int, is_active: int) -> None:
    """Insert or remove the slots of factor f, as dancing links.

    The list of an eliminated variable keeps its factors, from which its label is decoded.
    """
    factor, slots = net.factors[u32(f)], net.slots
    factor.is_active = is_active
    for s in range(factor.first, factor.first + factor.order):
        slot = slots[u32(s)]
        if net.domains[u32(slot.variable)].size:
            slots[u32(slot.previous)].next = s if is_active else slot.next
            slots[u32(slot.next)].previous = s if is_active else slot.previous
            net.variables[u32(slot.variable)].degree += 2 * is_active - 1


@of.kernel
def activate_factor(net: Network, f: int) -> None:
    """Add the new factor f at the end of its variables' lists."""
    factor = net.factors[u32(f)]
    for s in range(factor.first, factor.first + factor.order):
        slot = net.slots[u32(s)]
        slot.factor, slot.next = f, slot.variable
        slot.previous = net.slots[u32(slot.variable)].previous
    factor.revised_at = -1
    _record_change(net, ~f, 0)
    _relink_factor(net, f, 1)


@of.kernel
def deactivate_factor(net: Network, f: int) -> None:
    """Remove factor f, whose costs are accounted for elsewhere."""
    _record_change(net, ~f, 1)
    _relink_factor(net, f, 0)
    factor = net.factors[u32(f)]
    for s in range(factor.first, factor.first + factor.order):
        queue_elimination(net, net.slots[u32(s)].variable)


@of.kernel
def queue_elimination(net: Network, v: int) -> None:
    """Queue an attempt to eliminate variable v, if it is free and its degree is small."""
    degree = net.variables[u32(v)].degree
    if net.domains[u32(v)].size > 1 and degree <= MAX_ELIMINATED_DEGREE:
        queue_variable(net, ELIMINATE, v, 0)


@of.kernel
def undo_changes(net: Network, trail_count: int) -> None:
    """Undo the rows of the trail from `trail_count` on. The caller restores `state`."""
    net.control.work += 2 * (net.state.trail_count - trail_count)
    for row in range(net.state.trail_count - 1, trail_count - 1, -1):
        subject, old_value = net.trail[u32(row), 0], net.trail[u32(row), 1]
        if subject >= 0:
            net.cells[u32(subject)] = old_value
        else:
            _relink_factor(net, ~subject, old_value)
