"""The allocation of a network and of a search tree.

Their spare capacity takes no memory until it is used.
"""

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array

from ..graph.flat_unary import list_labels
from .all_different import MATCHING
from .formulation import Formulation
from .network import AXIS, CONTROL, DOMAIN, FORBIDDEN, STATE, VARIABLE, Network
from .scaling import Scale
from .tables import MAX_SCAN_SIZE
from .tree_search import DECISION, NODE_BITS, PROGRESS, Tree

#: The factors, slots and cells have capacity for this many times their initial count.
_CAPACITY_RATIO = 6
#: The capacity for the entries of new tables: 128 MB.
_SPARE_ENTRY_COUNT = 2**24
#: NumPy's limit on the order of a table, and an axis for a variable outside it.
_MAX_AXIS_COUNT = 65


def create_network(formulation: Formulation, scale: Scale, trail_size: int, run: of.Run) -> Network:
    """Create a network whose factors are not linked yet."""
    space, counts = formulation.space, formulation.space.counts
    n, first_factor_cell = len(counts), 3 * len(counts) + len(space.costs)
    cell_count = first_factor_cell + len(formulation.values)
    factor_count, slot_count = len(formulation.factors), n + len(formulation.slots)

    cells = np.zeros(_CAPACITY_RATIO * cell_count, np.int64)
    domains, labels = cells[: 3 * n].view(DOMAIN), np.zeros(len(cells), np.uint32)
    domains["size"], domains["max_cost"] = counts, FORBIDDEN
    scale.scale_costs(space.costs, cells[3 * n : first_factor_cell], run)
    labels[3 * n : first_factor_cell] = list_labels(counts)
    labels[first_factor_cell:cell_count] = formulation.values
    variables = np.zeros(n, VARIABLE)
    variables["first"], variables["count"] = 3 * n + space.offsets[:-1], counts
    variables["rank"] = np.arange(n)

    factors = _copy_with_capacity(formulation.factors, 0, _CAPACITY_RATIO * (factor_count + n))
    factors["first"][:factor_count] += n
    factors["cell"][:factor_count] += first_factor_cell
    factors["penalty"][:factor_count] = scale.scale_penalties(formulation.factors["penalty"])
    slots = _copy_with_capacity(formulation.slots, n, _CAPACITY_RATIO * slot_count)
    slots["cell"][n:slot_count] += first_factor_cell
    slots["next"][:n] = slots["previous"][:n] = np.arange(n)
    entries = np.empty((entry_count := len(formulation.entries)) + _SPARE_ENTRY_COUNT, np.int64)
    scale.scale_costs(formulation.entries, entries[:entry_count], run)

    state = np.array([(0, -1, n, 0, factor_count, slot_count, cell_count, entry_count, 0)], STATE)
    control = np.zeros(1, CONTROL)[0]
    control["cutoff"], scratch_size = scale.top, max(MAX_SCAN_SIZE, int(counts.max()))
    return Network(
        *(state[0], control, variables, factors, slots, entries, cells, domains, labels),
        trail=np.empty((trail_size, 2), np.int64),
        free_variables=np.arange(n),
        eliminated_variables=np.empty(n, np.int64),
        tasks=np.zeros(4 * n + len(factors) + 3, np.int64),
        axes=np.zeros(_MAX_AXIS_COUNT, AXIS),
        offsets=np.empty(scratch_size, np.int64),
        addends=np.empty(scratch_size, np.int64),
        sums=np.empty(2 * scratch_size, np.int64),
        group=np.empty(max(scratch_size, len(factors) + 1), np.int64),
        matching=np.zeros(formulation.factors["cell_count"].max(initial=0), MATCHING),
    )


def _copy_with_capacity(records: Array, start: int, size: int) -> Array:
    copy = np.zeros(size, records.dtype)
    copy[start : start + len(records)] = records
    return copy


def create_tree(net: Network, scale: Scale) -> Tree:
    """Create the state of a search that is at the root of `net`."""
    progress = np.zeros(1, PROGRESS)[0]
    progress["slack"], progress["is_at_root"], progress["dive_start"] = scale.slack, 1, -1
    progress["key_shift"] = max(scale.top.bit_length() + NODE_BITS - 62, 0)
    max_depth = int(net.variables["count"].sum())
    return Tree(
        progress,
        path=np.empty(max_depth, DECISION),
        states=np.empty(max_depth + 1, STATE),
        current_state=net.state.base,
        nodes=np.empty(2**NODE_BITS, DECISION),
        open_nodes=np.empty(2**NODE_BITS + 2, np.int64),
        best_labels=np.full(len(net.domains), -1),
    )
