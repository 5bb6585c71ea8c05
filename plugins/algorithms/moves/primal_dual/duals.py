"""The flows of all the expansions of one labelling.

In the notation of `moves.network`, the flow of label l on an edge is its unary offset c_i, which
lies between D - Q and P - A. The arc from i has the residual capacity P - A - c_i, and its reverse
has c_i - (D - Q). A variable's load is the sum of its offsets, and its excess is what l saves in
unary cost, minus the load. No expansion lowers the energy once no excess is positive.

The labels are stored in blocks, each of which is one SIMD vector.
"""

from typing import NamedTuple, Self

import numpy as np

import oriframe as of
from oriframe.plugin_api import SUM_ERROR, Array, Indices, Mask, Network, Reals, simd, u32

from ...graph.pair_costs import PairCosts, get_pair_cost, get_table_entry
from ..network import MoveState

#: The number of labels in a block.
BLOCK_SIZE = 8
#: The number of entries in a `RangeCache`, a power of two.
_CACHE_SIZE = 2**12


class Duals(NamedTuple):
    """The dual variables of Fast-PD."""

    #: The vectors of a block's flows, and of its unary costs.
    spec: simd.VectorSpec
    unary_spec: simd.VectorSpec
    #: Shapes (blocks, edges, BLOCK_SIZE) and (blocks, variables, BLOCK_SIZE).
    flows: Reals
    loads: Reals
    #: Shape (blocks, variables): a bit for each label of the block, set if its excess may be > 0.
    flags: Array
    n_labels: Array
    #: Per label: whether its expansion has had an edge that is not submodular.
    is_truncated: Mask

    @classmethod
    def allocate(cls, model: of.Model, edge_count: int, dtype: type) -> Self:
        """Allocate zero flows, which `clip_flows` must then make feasible."""
        block_count = -(-model.max_labels // BLOCK_SIZE)
        flows, loads = (
            simd.allocate_aligned_zeros(block_count * count, BLOCK_SIZE, dtype).reshape(
                block_count, count, BLOCK_SIZE
            )
            for count in (edge_count, model.n_variables)
        )
        spec, unary_spec = (
            simd.make_vector_spec(array.dtype.name, BLOCK_SIZE)
            for array in (flows, model.canonical.unary)
        )
        flags = np.empty((block_count, model.n_variables), np.uint8)
        return cls(
            spec, unary_spec, flows, loads, flags, model.n_labels, np.zeros(model.max_labels, bool)
        )


class RangeCache(NamedTuple):
    """A direct-mapped cache of `get_flow_ranges` at unit weight, for one thread."""

    keys: Array
    ranges: Reals

    @classmethod
    def allocate(cls, duals: Duals) -> Self:
        """Allocate an empty cache."""
        ranges = np.empty((_CACHE_SIZE, 3, BLOCK_SIZE), duals.flows.dtype)
        return cls(np.full((_CACHE_SIZE, 2), -1), ranges)


@of.kernel
def get_excess(state: MoveState, duals: Duals, i: int, label: int) -> float:
    """Return the excess of variable i in the expansion of `label`; 0 if it is negligible."""
    cost = np.float64(state.current_cost[i])
    load = np.float64(duals.loads[u32(label // BLOCK_SIZE), i, u32(label % BLOCK_SIZE)])
    excess = cost - state.unary[i, u32(label)] - load
    is_significant = abs(excess) > SUM_ERROR * (abs(cost) + abs(load))
    return excess if is_significant & (state.labels[i] != label) else 0.0


@of.kernel
def load_deficits(state: MoveState, duals: Duals, i: int, block: int) -> simd.Vector:
    """Return the negated excesses of variable i in a block, with `inf` past the last label."""
    first, row = block * BLOCK_SIZE, state.unary[i]
    costs = simd.convert(
        duals.spec, simd.load_masked(duals.unary_spec, row, first, len(row) - first)
    )
    return costs - state.current_cost[i] + simd.load(duals.spec, duals.loads[block, i], 0)


@of.kernel
def flag_excesses(state: MoveState, duals: Duals, nodes: Indices, blocks: Array) -> None:
    """Update the flags of `nodes` in `blocks`."""
    for i in nodes:
        for block in blocks:
            duals.flags[block, i] = simd.pack_negative_lanes(load_deficits(state, duals, i, block))


@of.kernel
def get_flow_ranges(
    network: Network,
    costs: PairCosts,
    duals: Duals,
    cache: RangeCache,
    labels: Indices,
    edge: int,
    block: int,
) -> tuple[simd.Vector, simd.Vector, simd.Vector]:
    """Return D - Q, P - A and D - A of an edge, for a block of expansions from `labels`.

    Where the edge is not submodular, the first two are replaced by their mean.
    """
    i, j = network.tails[u32(2 * edge)], network.tails[u32(2 * edge + 1)]
    a, b, weight = int(np.int64(labels[i])), int(np.int64(labels[j])), costs.weight[edge]
    table, sign = int(np.int64(costs.table[edge])), int(weight > 0) - int(weight < 0)
    last_i, last_j = duals.n_labels[i] - 1, duals.n_labels[j] - 1
    table_key, label_key = (block << 34) + (table << 2) + sign + 1, (a << 32) + b
    slot = u32((67 * a + b + 1543 * block + 409 * table + 2011 * sign) & (_CACHE_SIZE - 1))
    last, ranges = len(duals.is_truncated) - 1, cache.ranges[slot]
    is_cacheable = min(last_i, last_j) == last
    if not is_cacheable & (cache.keys[slot, 0] == table_key) & (cache.keys[slot, 1] == label_key):
        cache.keys[slot, 0], cache.keys[slot, 1] = table_key if is_cacheable else -1, label_key
        current, lane = sign * get_table_entry(costs, table, a, b), 0
        while lane < BLOCK_SIZE:
            label = min(block * BLOCK_SIZE + lane, last)
            first, second = min(label, last_i), min(label, last_j)
            both = sign * get_table_entry(costs, table, first, second)
            low = both - sign * get_table_entry(costs, table, a, second)
            high = sign * get_table_entry(costs, table, first, b) - current
            # If one variable lacks the label, only the other's offset matters.
            high = low if first < label else high
            low = high if second < label else low
            if low > high:
                if low - high > SUM_ERROR * (abs(low) + abs(high)):
                    duals.is_truncated[label] = True
                low = high = (low + high) / 2
            ranges[0, lane], ranges[1, lane], ranges[2, lane] = low, high, both - current
            lane = simd.increment_without_unrolling(lane)
    spec, scale = duals.spec, abs(weight)
    return (
        simd.load(spec, ranges[0], 0) * scale,
        simd.load(spec, ranges[1], 0) * scale,
        simd.load(spec, ranges[2], 0) * scale,
    )


@of.kernel
def add_to_row(duals: Duals, row: Reals, vector: simd.Vector) -> None:
    """Add `vector` to the flows or loads of one block."""
    simd.store(row, 0, simd.load(duals.spec, row, 0) + vector)


@of.kernel
def clip_flows(
    network: Network,
    costs: PairCosts,
    duals: Duals,
    cache: RangeCache,
    labels: Indices,
    edges: Indices,
    share: float,
    sign: float,
    token: of.CancellationToken,
) -> None:
    """Add `share` of D - A to the flows of `edges`, clip them, and add the offsets to the loads.

    With a `sign` of -1, the offsets are subtracted instead.
    """
    for block in range(len(duals.flows)):
        flows, loads = duals.flows[block], duals.loads[block]
        for edge in edges:
            of.check_cancelled(token, BLOCK_SIZE)
            low, high, total = get_flow_ranges(network, costs, duals, cache, labels, edge, block)
            flow = simd.load(duals.spec, flows[edge], 0) + total * share
            flow = simd.maximum(simd.minimum(flow, high), low)
            simd.store(flows[edge], 0, flow)
            add_to_row(duals, loads[network.tails[u32(2 * edge)]], flow * sign)
            add_to_row(duals, loads[network.tails[u32(2 * edge + 1)]], (total - flow) * sign)


@of.kernel
def adopt_proposal(
    network: Network,
    state: MoveState,
    costs: PairCosts,
    duals: Duals,
    cache: RangeCache,
    proposal: Indices,
    nodes: Array,
    is_touched: Mask,
    touched: Indices,
) -> tuple[int, float]:
    """Adopt the labels of `proposal` at `nodes`, and adapt the flows of their edges.

    List `nodes` and their neighbours in `touched`, and return their count. Also return the
    largest change of an edge's cost, on which the rounding error of the loads depends.
    """
    labels, count, max_change = state.labels, 0, 0.0
    for node in nodes:
        touched[count], is_touched[node], count = node, True, count + 1
    for node in nodes:
        for k in range(network.offsets[node], network.offsets[node + 1]):
            neighbour, edge = network.neighbours[k], u32(network.arcs[k] >> 1)
            if node > neighbour and proposal[neighbour] != labels[neighbour]:
                continue  # each edge once
            if not is_touched[neighbour]:
                touched[count], is_touched[neighbour], count = neighbour, True, count + 1
            i, j = network.tails[u32(2 * edge)], network.tails[u32(2 * edge + 1)]
            shift = duals.flows[proposal[i] // BLOCK_SIZE, edge, proposal[i] % BLOCK_SIZE]
            saving = get_pair_cost(costs, edge, labels[i], labels[j])
            saving -= get_pair_cost(costs, edge, proposal[i], proposal[j])
            max_change = max(max_change, abs(saving))
            for block in range(len(duals.flows)):
                low, high, _ = get_flow_ranges(network, costs, duals, cache, proposal, edge, block)
                old = simd.load(duals.spec, duals.flows[block, edge], 0)
                new = simd.maximum(simd.minimum(old - shift, high), low)
                simd.store(duals.flows[block, edge], 0, new)
                add_to_row(duals, duals.loads[block, i], new - old)
                add_to_row(duals, duals.loads[block, j], old - new + saving)
    for node in nodes:
        labels[node], state.current_cost[node] = proposal[node], state.unary[node, proposal[node]]
    for i in touched[:count]:
        is_touched[i] = False
    return count, max_change
