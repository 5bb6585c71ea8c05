"""Fast-PD (Komodakis, Tziritas and Paragios, 2008).

Each edge has a dual variable for each label: its flow in that label's expansion, which follows the
moves of all other labels. An expansion starts only from the variables whose excess may have become
positive since the last one, so its work shrinks as the duals converge.

Each maximum flow is first pushed within the tiles, in parallel, then within shifted tiles, and last
in the entire network. So the moves are those of plain expansions.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import (
    Array,
    Indices,
    MaxFlow,
    Reals,
    UpdateSolution,
    is_integer_valued,
    is_representable,
)

from ...flow.precision import bound_edge_capacities, fits_float32
from ...graph.changes import find_changed_variables
from ...graph.tiles import list_tile_edges, shift_tiles, split_variables
from ..cut_solver import MoveCutSolver
from ..network import find_incident_edges
from ..stored_costs import StoredCosts, propose_single_moves
from .duals import BLOCK_SIZE, Duals, RangeCache, adopt_proposal, clip_flows, flag_excesses
from .levelling import level_tile, select_unit
from .search import Expansion, Search, cut_entire_network, discharge_nodes

#: A tile is levelled if it has more than this many positive excesses per variable in two blocks.
_MIN_LEVELLED_EXCESSES = 1 / 2
#: With fewer variables, levelling takes longer to start than the searches that it saves.
_MIN_LEVELLED_VARIABLES = 2**11
#: With fewer excesses per tile, an expansion gains nothing from threads or from the engine.
_MIN_PARALLEL_ROOTS = 2**8
#: An expansion of a large model goes to the engine if this fraction of its excesses is positive.
_MAX_SEARCHED_FRACTION = 1 / 8
#: Above this fraction of the variables, a scan of all the flags beats looking up the pending ones.
_MAX_LISTED_FRACTION = 1 / 16
#: The duals are rebuilt after an edge's cost changes by more flow units: that rounds loads away.
_MAX_CHANGE_UNITS = 2.0**44
#: If the cheapest labels cut more than the first fraction of the edges, the first move is a plain
#: one. So are the next, for up to a cycle, while the labels cut a fraction between the two.
_NOISY_CUT_FRACTION, _SMOOTH_CUT_FRACTION = 1 / 2, 1 / 8
#: The number of variables or edges from which that is estimated.
_SAMPLE_SIZE = 2**9


class PrimalDualCutSolver(MoveCutSolver):
    """Expansions that start from the dual solution which the earlier ones have built."""

    #: For each label, arrays that cover its flagged variables. Empty until `prepare_duals`.
    _pending: list[list[Indices]]

    def __init__(self, model: of.Model, labels: Indices, engine: MaxFlow, run: of.Run) -> None:
        super().__init__(model, labels, engine, run)
        edge_count, n = len(self._graph.edges), model.n_variables
        limits.check_limit(
            edge_count * model.max_labels, limits.UNARY_ENTRIES, "balances", "Use expansion."
        )
        self._network = self._graph.create_network()
        self._duals = Duals.allocate(model, edge_count, self._dtype)
        self._blocks = np.arange(len(self._duals.flags))
        self._search, self._is_touched = Search.allocate(n), np.zeros(n, bool)
        self._tiles = split_variables(n, self._graph.edges)
        self._tilings = (self._tiles, shift_tiles(self._tiles)) if len(self._tiles) > 1 else ()
        self._variables = np.arange(n, dtype=np.uint32)
        #: In float32, all flows are multiples of this. It is None while there are no flows.
        self._quantum: float | None = None
        #: How many more moves may be plain ones. While those change most of the labels, each would
        #: have to adapt the flows of all labels, and would undo their levelling.
        self._plain_move_count = model.max_labels if self._has_noisy_labels() else 0

    @staticmethod
    def count_bytes(model: of.Model) -> int:
        """Return the most memory that the flows and loads of `model` can take."""
        edge_count = sum(map(len, model.canonical.interactions))
        return 8 * (edge_count + model.n_variables) * (model.max_labels + BLOCK_SIZE - 1)

    def try_resume(self, model: of.Model, labels: Indices) -> bool:
        """Switch to other costs and labels. If that fails, return False: the solver is unusable."""
        if (is_changed := find_changed_variables(self._model, model)) is None:
            return False
        nodes = np.flatnonzero(is_changed | (labels != self.state.labels)).astype(np.uint32)
        is_local = len(nodes) < _MAX_LISTED_FRACTION * len(labels) and not self.truncated_moves
        pending, had_updates = self._pending if is_local else [], self._unary is not None
        dtypes, token = (self._dtype, self.state.unary.dtype), of.CancellationToken(lambda: None)
        if pending:
            edges = find_incident_edges(self._network, nodes).astype(np.uint32)
            self._clip_flows(edges, 0.0, -1.0, token)
        self._load_model(model, labels)
        self.truncated_moves.clear()
        if (self._dtype, self.state.unary.dtype) != dtypes:
            return False
        if pending:
            self._pending, self._cache = pending, self._clip_flows(edges, 0.0, 1.0, token)
            ends = np.append(nodes, self._graph.edges[edges])
            self._add_pending(self._variables if had_updates else ends)
        return self._get_min_quantum() <= (self._quantum or np.inf)

    def try_move(self, key: Any, zero: Indices, one: Indices, run: of.Run) -> bool:
        if not self._plain_move_count:
            return self._try_expansion(key, run)
        is_improved = super().try_move(key, zero, one, run)
        is_smoothing = _SMOOTH_CUT_FRACTION < self._sample_cut_fraction() <= _NOISY_CUT_FRACTION
        self._plain_move_count = self._plain_move_count - 1 if is_smoothing else 0
        return is_improved

    def update_unary(
        self, order: Sequence[int], variables: Indices, costs: Reals, run: of.Run
    ) -> UpdateSolution | None:
        """Replace unary costs, and expand the labels in `order` until no move lowers the energy.

        Return None if the dtypes cannot hold `costs`, or a move is not submodular.
        """
        if not is_representable(costs, self.state.unary) or (
            self._dtype is np.float32 and not fits_float32(costs, self._graph, self._pair_costs)
        ):
            return None
        self._replace_unary(variables, costs)
        keys, outcomes = itertools.cycle(order), []
        while (not self._pending or any(self._pending)) and not run.expired:
            outcomes.append(self._try_expansion(next(keys), run))
        run.record(moves=len(outcomes), improvements=sum(outcomes))
        return None if self.truncated_moves else UpdateSolution(self.state.labels)

    def prepare_duals(self, run: of.Run) -> None:
        """Make the flows feasible for the current costs and labels, or raise OutOfTimeError."""
        if self._pending:
            return
        duals, share, self._plain_move_count = self._duals, 0.0, 0
        if self._quantum is not None:
            duals.loads.fill(0)
        elif self.initial_flows:
            for label in range(self._model.max_labels):
                self._load_initial_flows(label)
                duals.flows[label // BLOCK_SIZE, :, label % BLOCK_SIZE] = self._unary_offset[::2]
        else:
            share = 0.5  # equal offsets at both ends
        unit = select_unit(self._model, self._graph.edges)
        self._max_change = _MAX_CHANGE_UNITS * (unit or np.inf)
        is_levelled = unit and len(self._variables) >= _MIN_LEVELLED_VARIABLES
        unit = max(unit, self._get_min_quantum()) if is_levelled else 0.0
        self._quantum, duals.is_truncated[:] = min(self._quantum or 0.5, unit or 0.5), False

        def clip_tile(tile: range, token: of.CancellationToken) -> tuple[Indices, Indices]:
            edges = list_tile_edges(self._network, tile)
            self._clip_flows(edges[0], share, 1.0, token)
            return edges

        inner, crossing = zip(*run.map_kernel(clip_tile, [*zip(self._tiles)]), strict=True)
        self._cache = self._clip_flows(np.concatenate(crossing), share, 1.0, run.create_token())
        tasks = [
            (tile, edges, self._blocks[first : first + 2], unit)
            for tile, edges in zip(self._tiles, inner, strict=True)
            for first in self._blocks[::2]
        ]
        run.map_kernel(self._flag_and_level, tasks)
        self._pending = [[self._variables] for _ in range(self._model.max_labels)]
        self.truncated_moves.update(np.flatnonzero(duals.is_truncated).tolist())

    def _has_noisy_labels(self) -> bool:
        """Return whether a large model is at its cheapest labels, and most neighbours differ."""
        unary, labels, costs = self.state
        if len(labels) < _MIN_LEVELLED_VARIABLES:
            return False
        step = len(labels) // _SAMPLE_SIZE | 1
        is_cheapest = np.array_equal(costs[::step], unary[::step].min(axis=1))
        return is_cheapest and self._sample_cut_fraction() > _NOISY_CUT_FRACTION

    def _sample_cut_fraction(self) -> float:
        """Estimate the fraction of the edges whose ends have different labels."""
        edges = self._graph.edges
        labels = self.state.labels[edges[:: len(edges) // _SAMPLE_SIZE | 1]]
        return float(np.mean(labels[:, 0] != labels[:, 1]))

    def _clip_flows(
        self, edges: Indices, share: float, sign: float, token: of.CancellationToken
    ) -> RangeCache:
        """Call `clip_flows` with a new cache, and return that."""
        cache = RangeCache.allocate(self._duals)
        arguments = self._network, self._pair_costs, self._duals, cache, self.state.labels
        clip_flows(*arguments, edges, share, sign, token)
        return cache

    def _flag_and_level(
        self, tile: range, edges: Indices, blocks: Array, unit: float, token: of.CancellationToken
    ) -> None:
        state, duals, span = self.state, self._duals, slice(tile.start, tile.stop)
        flag_excesses(state, duals, self._variables[span], blocks)
        max_count = _MIN_LEVELLED_EXCESSES * len(tile)
        if unit and np.bitwise_count(duals.flags[blocks, span]).sum() > max_count:
            level_tile(
                self._network, state, self._pair_costs, duals, tile, edges, blocks, unit, token
            )
            flag_excesses(state, duals, self._variables[span], blocks)

    def _get_min_quantum(self) -> float:
        """Return the least power of two in whose multiples the dtype holds every load, or 0."""
        if self._dtype is not np.float32:
            return 0.0
        return float(np.spacing(np.float32(bound_edge_capacities(self._graph, self._pair_costs))))

    def _load_model(self, model: of.Model, labels: Indices) -> None:
        super()._load_model(model, labels)
        assert isinstance(self._edge_costs, StoredCosts)
        self._stored_costs, self._pair_costs = self._edge_costs, self._edge_costs.pair_costs
        self._pending = []
        self._unary: Reals | None = None

    def _replace_unary(self, variables: Indices, costs: Reals) -> None:
        if self._unary is None:
            self._unary = self.state.unary.copy()
            (view := self._unary.view()).setflags(write=False)  # as the kernels were compiled for
            self.state = self._stored_costs.state = self.state._replace(unary=view)
        self._unary[variables] = costs
        self._tiled_engine.is_exact &= is_integer_valued(costs)
        # Expansions would take each of these variables through several labels, with a search each.
        cheapest = costs.argmin(axis=1)
        arguments = self._network, self.state, self._pair_costs, self._proposal
        propose_single_moves(*arguments, variables, cheapest)
        is_moved = self._proposal[variables] != self.state.labels[variables]
        self._adopt_proposal(variables[is_moved].astype(np.intp))
        self._add_pending(variables.copy())

    def _try_expansion(self, label: int, run: of.Run) -> bool:
        try:
            self.prepare_duals(run)
            if not self._pending[label]:
                return False
            nodes = self._find_source_side(label, run)
        except of.OutOfTimeError:
            self._search.marks.fill(0)
            self._duals.flags.fill(2**BLOCK_SIZE - 1)
            self._pending = [[self._variables] for _ in self._pending]
            return False
        is_improved = self._try_changes(nodes, np.full(len(nodes), label, np.uint32))
        if self._pending:
            self._pending[label] = []
        return is_improved

    def _find_source_side(self, label: int, run: of.Run) -> Array:
        """Push a maximum flow, and return the ascending variables that gain by taking `label`."""
        roots, n = self._list_roots(label), len(self._variables)
        if not len(roots):
            return roots
        self._duals.flags[label // BLOCK_SIZE, roots] &= ~np.uint8(1 << label % BLOCK_SIZE)
        arguments = self._network, self.state, self._pair_costs, self._duals, self._search, label
        move, outcomes = Expansion(*arguments, 0, n), []
        if len(roots) > max(_MIN_PARALLEL_ROOTS, _MAX_SEARCHED_FRACTION * n):
            return cut_entire_network(move, self._tiled_engine, run)
        for tiles in self._tilings:
            if len(roots) >= _MIN_PARALLEL_ROOTS * len(self._tiles):
                tasks = [(Expansion(*arguments, tile.start, tile.stop), roots) for tile in tiles]
                outcomes += run.map_kernel(discharge_nodes, tasks)
                roots = np.concatenate([outcome.remaining for outcome in outcomes[-len(tiles) :]])
        outcomes.append(discharge_nodes(move, roots, run.create_token()))
        closed = np.sort(np.concatenate([outcome.closed for outcome in outcomes]))
        self._search.marks[closed] = 0
        if len(outcomes[-1].remaining):
            return cut_entire_network(move, self._tiled_engine, run)
        return closed.astype(np.intp)

    def _list_roots(self, label: int) -> Indices:
        """Return the variables that are flagged for `label`, possibly with repetitions."""
        flags, bit = self._duals.flags[label // BLOCK_SIZE], 1 << label % BLOCK_SIZE
        if sum(map(len, self._pending[label])) > _MAX_LISTED_FRACTION * len(flags):
            return np.flatnonzero(flags & bit > 0).astype(np.uint32)
        nodes = np.concatenate(self._pending[label])
        return nodes.compress(flags.take(nodes) & bit > 0)

    def _adopt_proposal(self, nodes: Array) -> None:
        if self._quantum is None:
            super()._adopt_proposal(nodes)
            return
        arguments = self._network, self.state, self._pair_costs, self._duals, self._cache
        touched = self._search.roots
        count, change = adopt_proposal(*arguments, self._proposal, nodes, self._is_touched, touched)
        self._add_pending(touched[:count].copy())
        if change > self._max_change:
            self._duals.flows.fill(0)
            self._pending = []

    def _add_pending(self, nodes: Indices) -> None:
        self.truncated_moves.update(np.flatnonzero(self._duals.is_truncated).tolist())
        flag_excesses(self.state, self._duals, nodes, self._blocks)
        for arrays in self._pending if len(nodes) else ():
            arrays.append(nodes)
