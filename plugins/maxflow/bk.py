"""The default engine: Boykov-Kolmogorov, after levelling, with fallbacks for long paths."""

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Cache, Indices, Mask, MaxFlow, Network

from ..algorithms.flow.boykov_kolmogorov import (
    SOURCE,
    Trees,
    Workspace,
    initialise_trees,
    prepare_workspace,
    repair_trees,
)
from ..algorithms.flow.edge_levelling import level_excesses
from ..algorithms.flow.max_flow import complete_max_flow


@attrs.frozen
class BK(MaxFlow):
    """Boykov-Kolmogorov search trees, restartable after a change."""

    paper = "Boykov and Kolmogorov (2004); Kohli and Torr (2007)"
    updates_residuals = True

    def compute_min_cut(
        self, network: Network, run: of.Run, cache: Cache, changed_nodes: Indices | None = None
    ) -> Mask:
        node_count, token = len(network.excess), run.create_token()
        # A cancelled search leaves nodes queued, so only a finished one stores its workspace.
        workspace = prepare_workspace(run.memory.pop(Workspace, None), node_count)
        if changed_nodes is None or (trees := cache.get(Trees)) is None:
            trees = cache[Trees] = Trees.allocate(node_count)
            level_excesses(network, token)
            initialise_trees(network, trees, workspace)
        else:
            repair_trees(network, trees, workspace, changed_nodes)
        run.memory[Workspace] = complete_max_flow(network, trees, workspace, token)
        return np.asarray(trees.side == SOURCE)
