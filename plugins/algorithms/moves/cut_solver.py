"""Moves on a pairwise model by minimum cuts (Boykov, Veksler and Zabih, 2001)."""

from collections.abc import Hashable
from typing import Any

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Cache, Indices, InitialFlows, Mask, MaxFlow, Network, freeze

from ..flow import get_flow_graph, try_min_cut
from ..flow.precision import compute_finite_magnitude
from ..flow.tiled_flow import TiledEngine
from ..graph.cost_layout import has_cost_layouts
from .gathered_costs import GatheredCosts
from .network import (
    FROM_OFFSETS,
    FROM_RESIDUALS,
    FROM_SCRATCH,
    Move,
    MoveState,
    stamp_neighbourhoods,
)
from .stored_costs import StoredCosts

#: If a larger fraction of the variables has changed, setting all capacities beats updating them.
_MAX_UPDATED_FRACTION = 1 / 3


@attrs.define(eq=False)
class StoredFlow:
    """A residual network that is reused from cut to cut."""

    network: Network
    engine_cache: Cache = attrs.field(factory=Cache)
    #: The solver's `clock` at the last cut, or 0 if that cut did not finish.
    timestamp: int = 0


class MoveCutSolver:
    """The current labels, and moves whose networks are each built from scratch.

    Attributes
    ----------
    state : MoveState
        The unary costs, and the labels, which moves update in place.
    initial_flows : InitialFlows or None
        Flows for the moves whose keys are labels.
    truncated_moves : set
        The keys of the moves with a non-submodular edge, whose cut may have missed an improvement.
    """

    def __init__(self, model: of.Model, labels: Indices, engine: MaxFlow, run: of.Run) -> None:
        self.initial_flows: InitialFlows | None = None
        self.truncated_moves: set[Hashable] = set()
        self._engine, self._graph = engine, get_flow_graph(model, run)
        self._load_model(model, labels)
        self._shared_flow = StoredFlow(self._graph.create_network(self._dtype))
        self._unary_offset = np.empty(self._graph.edges.size, self._dtype)
        #: A logical clock, and its value at the last change at each variable or its edges.
        self._clock, self._changed_at = 1, np.zeros(model.n_variables, np.uint32)

    def try_move(self, key: Hashable, zero: Indices, one: Indices, run: of.Run) -> bool:
        """Make the move from the current labels `zero` if it lowers the energy, and say if so."""
        source_side = self._solve_move(key, Move(zero, one, self._unary_offset), run)
        if source_side is None:
            return False
        nodes = source_side.nonzero()[0]
        return self._try_changes(nodes, one[nodes])

    def try_labels(self, labels: Array) -> bool:
        """Adopt `labels` if they lower the energy, and say if so."""
        nodes = np.flatnonzero(labels != self.state.labels)
        return self._try_changes(nodes, labels[nodes])

    def _load_model(self, model: of.Model, labels: Indices) -> None:
        self._model, unary = model, model.canonical.unary
        current_cost = of.Unary(unary).at(freeze(labels.view())).astype(unary.dtype)
        self.state = MoveState(unary, labels.copy(), current_cost)
        costs_type = StoredCosts if has_cost_layouts(model) else GatheredCosts
        self._edge_costs: StoredCosts | GatheredCosts = costs_type(model, self._graph, self.state)
        self._dtype = self._edge_costs.capacity_dtype
        is_exact = costs_type is StoredCosts and model.is_integral
        self._tiled_engine = TiledEngine(self._graph, self._engine, is_exact)
        self._proposal = labels.copy()
        #: Limits hinted flows: on an edge of huge capacity, they could round the unary costs away.
        self._max_flow = np.float64(model.n_variables * compute_finite_magnitude(unary))

    def _mark_changed(self, nodes: Array) -> None:
        self._clock += 1
        stamp_neighbourhoods(self._shared_flow.network, nodes, self._changed_at, self._clock)

    def _try_changes(self, nodes: Array, labels: Array) -> bool:
        if not len(nodes):
            return False
        state = self.state
        self._proposal[nodes] = labels
        if not self._edge_costs.try_accept(self._shared_flow.network, self._proposal, nodes):
            self._proposal[nodes] = state.labels[nodes]
            return False
        self._adopt_proposal(nodes)
        return True

    def _adopt_proposal(self, nodes: Array) -> None:
        state, labels = self.state, self._proposal[nodes]
        state.labels[nodes], state.current_cost[nodes] = labels, state.unary[nodes, labels]
        self._mark_changed(nodes)

    def _solve_move(self, key: Any, move: Move, run: of.Run) -> Mask | None:
        """Choose a network and an initial flow, and return the source side of the cut."""
        flow_origin = FROM_OFFSETS if self._load_initial_flows(key) else FROM_SCRATCH
        return self._cut_network(self._shared_flow, key, move, run, flow_origin)

    def _load_initial_flows(self, label: int) -> bool:
        """Write the hinted flows of `label`, if there are any, to the unary offsets."""
        if self.initial_flows is None:
            return False
        flows, offsets = self.initial_flows.get_flows(label), self._unary_offset[::2]
        if np.shape(flows) != offsets.shape:
            raise of.PluginError(
                f"InitialFlows.get_flows({label}) returned the shape {np.shape(flows)}; "
                f"expected {offsets.shape}, one flow per edge"
            )
        flows = np.minimum(np.maximum(flows, -self._max_flow), self._max_flow)
        # Cuts on integer costs are exact, in float32 too, but only if the flows are integers.
        is_integral = self._dtype is np.float32 or self._model.is_integral
        offsets[:] = np.rint(flows, out=flows) if is_integral else flows
        return True

    def _cut_network(
        self, flow: StoredFlow, key: Hashable, move: Move, run: of.Run, flow_origin: int | None
    ) -> Mask | None:
        """Set the capacities and cut. With no `flow_origin`, update only those that changed."""
        network, changed_nodes = flow.network, None
        if flow_origin is None and flow.timestamp:
            is_changed = self._changed_at > flow.timestamp
            if np.count_nonzero(is_changed) < _MAX_UPDATED_FRACTION * len(is_changed):
                changed_nodes = is_changed.nonzero()[0].astype(np.uint32)
        if changed_nodes is None:
            self.truncated_moves.discard(key)
        flow.timestamp, origin = 0, FROM_RESIDUALS if flow_origin is None else flow_origin
        try:
            is_truncated = self._edge_costs.set_capacities(
                network, move, origin, changed_nodes, run
            )
        except of.OutOfTimeError:
            return None
        if self._edge_costs.update_penalty():  # every network has the old one
            self._mark_changed(np.arange(len(self._changed_at)))
            return self._cut_network(flow, key, move, run, FROM_SCRATCH)
        if is_truncated:
            self.truncated_moves.add(key)
        if changed_nodes is None:
            source_side = self._tiled_engine.try_min_cut(network, run, flow.engine_cache)
        else:
            source_side = try_min_cut(self._engine, network, run, flow.engine_cache, changed_nodes)
        flow.timestamp = 0 if source_side is None else self._clock
        return source_side
