"""Expansions that recycle each label's flow and search trees (Alahari, Kohli and Torr, 2008)."""

import logging
from typing import Any

import numpy as np

import oriframe as of
from oriframe.plugin_api import Indices, Mask, MaxFlow

from ..graph.changes import find_changed_variables
from .cut_solver import MoveCutSolver, StoredFlow
from .network import FROM_OFFSETS, FROM_RESIDUALS, Move

_logger = logging.getLogger(__name__)

#: The size of the default engine's search trees.
_TREE_BYTES_PER_NODE = 5
#: Past this, the uint32 timestamps could overflow during another solve.
_MAX_CLOCK = 2**31


class RecyclingCutSolver(MoveCutSolver):
    """Expansions whose work is proportional to what changed since the label's previous one."""

    def __init__(
        self, model: of.Model, labels: Indices, engine: MaxFlow, run: of.Run, max_bytes: float
    ) -> None:
        super().__init__(model, labels, engine, run)
        self._newest_network = self._shared_flow.network
        arrays = self._newest_network.residual, self._newest_network.excess
        flow_bytes = sum(a.nbytes for a in arrays) + _TREE_BYTES_PER_NODE * model.n_variables
        flow_count = int(min(model.max_labels, max_bytes // flow_bytes))
        _logger.debug("%d of %d labels get a flow of their own", flow_count, model.max_labels)
        # One allocation for all the networks, because a large one gets huge pages.
        blocks = (np.empty((flow_count, len(array)), self._dtype) for array in arrays)
        self._unused_networks = list(map(self._graph.wrap_capacities, *blocks, strict=True))
        self._flows: dict[int, StoredFlow] = {}

    def try_resume(self, model: of.Model, labels: Indices) -> bool:
        """Switch to other costs and labels. If that fails, return False: the solver is unusable."""
        if (is_changed := find_changed_variables(self._model, model)) is None:
            return False
        previous_labels, previous_dtype = self.state.labels, self._dtype
        self._load_model(model, labels)
        if self._dtype != previous_dtype or self._clock > _MAX_CLOCK:
            return False
        self._mark_changed(np.flatnonzero(previous_labels != labels))
        self._changed_at[np.flatnonzero(is_changed)] = self._clock
        return True

    def _solve_move(self, key: Any, move: Move, run: of.Run) -> Mask | None:
        if flow := self._flows.get(key):
            return self._cut_network(flow, key, move, run, None)
        if not self._unused_networks:
            return self._cut_network(self._shared_flow, key, move, run, FROM_RESIDUALS)
        flow = self._flows[key] = StoredFlow(self._unused_networks.pop())
        # The costs of the current labels are common to all moves, and so is much of the flow.
        flow.network.residual[:] = self._newest_network.residual
        self._newest_network = flow.network
        flow_origin = FROM_OFFSETS if self._load_initial_flows(key) else FROM_RESIDUALS
        return self._cut_network(flow, key, move, run, flow_origin)
