"""Expansions of a Potts model with sparse label sets, an entire cycle in one kernel.

Split symmetrically, an edge of weight w has the capacity w in both directions if its ends have
equal labels. Otherwise it has w / 2, and adds w / 2 to the excess of each end. Neither depends on
the expanded label, so all moves share one network. A move sets only the excesses of the variables
that allow its label: the others remain sinks of infinite capacity, and those that have the label
are sources of infinite capacity. The search starts at the few nodes with an excess, and afterwards
only the arcs that it has reached are restored.
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    SUM_ERROR,
    Array,
    Cache,
    Indices,
    MaxFlow,
    Network,
    Reals,
    u32,
)

from ..flow import get_flow_graph
from ..flow.boykov_kolmogorov import (
    FINISHED,
    ORPHAN,
    ROOT,
    SINK,
    SOURCE,
    Trees,
    Workspace,
    augment_paths,
    prepare_workspace,
    start_from_sources,
)
from ..graph.potts_dominance import PottsDominance
from .label_index import LabelIndex, build_label_index, replace_rows
from .network import stamp_neighbourhoods

#: A cut goes to the engine, which can switch algorithms, after this many search steps per variable
#: of the model, or this many scans per arc of the model.
_MAX_PASSES = 16
#: Once a variable does not gain from its cheapest label, a label that costs more by this multiple
#: of its support cannot add to the gain of an expansion.
_SUPPORT_RATIO = 2.0
#: The dominated pairs are dropped if that keeps at most this fraction.
_MAX_KEPT_FRACTION = 1 / 2
#: The indices into `_State.counters`.
_TIME, _IMPROVEMENTS = range(2)


class _State(NamedTuple):
    labels: Indices
    #: The unary cost of each variable's label, and that plus half the cost of its edges.
    costs: Reals
    shares: Reals
    weights: Reals
    #: When each variable or a neighbour last changed, and when each label was last expanded.
    changed_at: Indices
    expanded_at: Indices
    counters: Array
    #: Scratch space: lists of variables, and of entries of the label index.
    sources: Indices
    seeds: Indices
    entries: Array


class PottsExpander:
    """The current labels of a Potts model with non-negative weights, and its expansions.

    It has the interface of `SubgraphExpander`.
    """

    #: Every move is submodular.
    truncated_moves = frozenset[int]()

    def __init__(self, model: of.Model, engine: MaxFlow, run: of.Run) -> None:
        n, graph = model.n_variables, get_flow_graph(model, run)
        self._engine, self._run = engine, run
        self._space, self._label_count = model.canonical.label_space, model.max_labels
        self._dominance = PottsDominance.from_model(model, graph.adjacency, _SUPPORT_RATIO)
        self._network = graph.create_network()
        self._network.excess[:] = -np.inf
        self._trees = Trees(np.full(n, SINK, np.uint8), np.full(n, ROOT))
        self._workspace = Workspace.allocate(n)
        self.state = _State(
            labels=np.zeros(n, np.uint32),
            costs=np.empty(n),
            shares=np.empty(n),
            weights=self._dominance.weights,
            changed_at=np.zeros(n, np.uint32),
            expanded_at=np.zeros(model.max_labels, np.uint32),
            counters=np.zeros(2, np.int64),
            sources=np.empty(n + 1, np.uint32),
            seeds=np.empty(n + 1, np.uint32),
            entries=np.empty(n + 1, np.int64),
        )

    def set_labels(self, labels: Indices, costs: Reals) -> None:
        """Replace the labels, whose unary costs are the finite `costs`."""
        state = self.state
        state.counters[_TIME] += 1
        state.labels[:], state.costs[:], state.changed_at[:] = labels, costs, state.counters[_TIME]
        _restore_changed_nodes(self._network, state)
        space, dominance = self._space, self._dominance
        self._is_pruned = dominance.estimate_kept_fraction() <= _MAX_KEPT_FRACTION
        if self._is_pruned:
            space = dominance._replace(omits_isolated=True).drop_dominated_pairs(state.labels)
        self._index = build_label_index(space, self._label_count)

    def replace_unary(self, variables: Indices, rows: Reals, labels: Indices, run: of.Run) -> None:
        """Give `variables` the unary costs `rows` and the allowed `labels`, and switch to `run`."""
        state, self._run = self.state, run
        if self._is_pruned:  # a pair is no longer dominated if a neighbour gains its label
            self._index, self._is_pruned = build_label_index(self._space, self._label_count), False
        self._index = replace_rows(self._index, variables, rows, len(state.labels))
        state.labels[variables], state.costs[variables] = labels, rows[np.arange(len(rows)), labels]
        state.counters[_TIME] += 1
        nodes, time = variables.astype(np.intp), int(state.counters[_TIME])
        stamp_neighbourhoods(self._network, nodes, state.changed_at, time)
        _restore_changed_nodes(self._network, state)

    def run_cycle(self, order: Array) -> int:
        """Expand each label of `order` in turn. Return how many moves lowered the energy."""
        state, network, trees = self.state, self._network, self._trees
        max_passes, is_cut = _MAX_PASSES if self._engine.name == "bk" else 0, False
        state.counters[_IMPROVEMENTS] = 0
        while True:
            self._workspace = prepare_workspace(
                None if is_cut else self._workspace, len(trees.side)
            )
            count = _expand_labels(
                network,
                trees,
                self._workspace,
                self._index,
                state,
                order,
                is_cut,
                max_passes,
                self._run.create_token(),
            )
            if not len(order := order[count:]):
                return int(state.counters[_IMPROVEMENTS])
            copy = network._replace(residual=network.residual.copy(), excess=network.excess.copy())
            is_source, is_cut = self._engine.compute_min_cut(copy, self._run, Cache()), True
            trees.side[:], trees.parent[is_source] = np.where(is_source, SOURCE, SINK), ORPHAN


@of.kernel
def _expand_labels(
    network: Network,
    trees: Trees,
    workspace: Workspace,
    index: LabelIndex,
    state: _State,
    order: Array,
    is_cut: bool,
    max_passes: int,
    token: of.CancellationToken,
) -> int:
    """Make moves until a cut exceeds `max_passes`, and return how many were completed.

    If `is_cut`, `trees` already holds the cut of the first.
    """
    for position in range(len(order)):
        label = order[position]
        start, stop = index.offsets[label], index.offsets[label + 1]
        variables, costs = index.variables[start:stop], index.costs[start:stop]
        if position or not is_cut:
            of.check_cancelled(token, 8 * len(variables))
            if not _has_changed(state, variables, state.expanded_at[label]):
                continue
            source_count, seed_count = _set_excesses(network, state, variables, costs, label)
            seed_count = _drain_sources(network, trees, state, source_count, seed_count)
            root_count = _drain_seeds(network, state, seed_count)
            start_from_sources(trees, workspace, state.sources[:root_count])
            max_steps, scan_budget = (
                max_passes * len(state.labels) - 1,
                max_passes * len(network.arcs),
            )
            status = augment_paths(network, trees, workspace, max_steps, scan_budget, token)
            for i in state.seeds[:seed_count]:
                trees.parent[i] = ORPHAN
            if status != FINISHED:
                return position
        _finish_move(network, trees, state, variables, costs, label)
    return len(order)


@of.kernel
def _has_changed(state: _State, variables: Indices, time: int) -> bool:
    for i in variables:  # Numba has no generator expressions
        if state.changed_at[i] > time:
            return True
    return False


@of.kernel
def _set_excesses(
    network: Network, state: _State, variables: Indices, costs: Reals, label: int
) -> tuple[int, int]:
    """List and count the sources, which have `label`, and the seeds, which have a finite excess."""
    source_count = seed_count = 0
    for entry in range(len(variables)):
        i = variables[entry]
        is_source, excess = state.labels[i] == label, state.shares[i] - costs[entry]
        network.excess[i] = excess
        state.sources[u32(source_count)] = state.seeds[u32(seed_count)] = i
        source_count += is_source
        seed_count += (excess > 0) > is_source
    return source_count, seed_count


@of.kernel
def _drain_sources(
    network: Network, trees: Trees, state: _State, source_count: int, seed_count: int
) -> int:
    """Saturate the arcs that leave the sources, and return the new number of seeds."""
    for i in state.sources[:source_count]:
        network.excess[i], trees.side[i], trees.parent[i] = np.inf, SOURCE, ROOT
        for k in range(network.offsets[i], network.offsets[i + 1]):
            j = network.neighbours[k]
            if state.labels[j] != state.labels[i]:
                arc, excess = network.arcs[k], network.excess[j]
                flow, network.residual[arc] = network.residual[arc], 0
                network.excess[j], state.seeds[u32(seed_count)] = excess + flow, j
                seed_count += (excess + flow > 0) > (excess > 0)
    return seed_count


@of.kernel
def _drain_seeds(network: Network, state: _State, seed_count: int) -> int:
    """Augment along single arcs. List the seeds that keep an excess as sources, and count them."""
    root_count = 0
    for i in state.seeds[:seed_count]:
        excess = network.excess[i]
        for k in range(network.offsets[i], network.offsets[i + 1]):
            j, arc = network.neighbours[k], network.arcs[k]
            flow = max(min(excess, network.residual[arc], -network.excess[j]), 0.0)
            excess -= flow
            network.excess[j] += flow
            network.residual[arc] -= flow
            network.residual[u32(arc ^ 1)] += flow
        network.excess[i], state.sources[u32(root_count)] = excess, i
        root_count += excess > 0
    return root_count


@of.kernel
def _finish_move(
    network: Network, trees: Trees, state: _State, variables: Indices, costs: Reals, label: int
) -> None:
    """Move the source side if that gains more than the rounding error, and restore the network."""
    labels, reached_count, moved_count = state.labels, 0, 0
    for entry in range(len(variables)):
        i = variables[entry]
        network.excess[i], state.seeds[u32(reached_count)] = -np.inf, i
        state.entries[u32(moved_count)] = entry
        is_source = trees.side[i] == SOURCE
        reached_count += (trees.parent[i] != ROOT) | is_source
        moved_count += is_source & (labels[i] != label)
    gain = magnitude = 0.0
    for entry in state.entries[:moved_count]:
        i = variables[entry]
        gain, magnitude = gain + (state.costs[i] - costs[entry]), magnitude + abs(state.costs[i])
        for k in range(network.offsets[i], network.offsets[i + 1]):
            j, weight = network.neighbours[k], state.weights[u32(network.arcs[k] >> 1)]
            cost, has_label = weight * (labels[i] != labels[j]), labels[j] == label
            gain += cost - weight if trees.side[j] != SOURCE else cost if has_label else cost / 2
            magnitude += cost
    if gain > SUM_ERROR * magnitude:
        state.counters[_TIME] += 1
        state.counters[_IMPROVEMENTS] += 1
        for entry in state.entries[:moved_count]:
            labels[variables[entry]], state.costs[variables[entry]] = label, costs[entry]
        for entry in state.entries[:moved_count]:
            i = variables[entry]
            state.changed_at[i] = state.counters[_TIME]
            for j in network.neighbours[network.offsets[i] : network.offsets[i + 1]]:
                if trees.side[j] != SOURCE and state.changed_at[j] != state.counters[_TIME]:
                    _restore_node(network, state, j)
                state.changed_at[j] = state.counters[_TIME]
    state.expanded_at[label] = state.counters[_TIME]
    for i in state.seeds[:reached_count]:
        trees.side[i], trees.parent[i] = SINK, ROOT
        _restore_node(network, state, i)


@of.kernel
def _restore_node(network: Network, state: _State, i: int) -> None:
    """Set the share of variable i and the capacities of its edges from the current labels."""
    share = state.costs[i]
    for k in range(network.offsets[i], network.offsets[i + 1]):
        arc = network.arcs[k]
        weight = state.weights[u32(arc >> 1)]
        half_cost = 0.5 * weight * (state.labels[i] != state.labels[network.neighbours[k]])
        network.residual[arc] = network.residual[u32(arc ^ 1)] = weight - half_cost
        share += half_cost
    state.shares[i] = share


@of.kernel
def _restore_changed_nodes(network: Network, state: _State) -> None:
    for i in range(len(state.labels)):
        if state.changed_at[i] == state.counters[_TIME]:
            _restore_node(network, state, u32(i))
