"""A maximum flow by search trees, with `push_max_flow` as a fallback."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import Network

from .boykov_kolmogorov import (
    FINISHED,
    SCAN_LIMIT_REACHED,
    STEP_LIMIT_REACHED,
    UNLIMITED,
    Trees,
    Workspace,
    augment_paths,
    initialise_trees,
)
from .long_paths import get_closure_budget, is_closure_graph, push_max_flow
from .stencil import AnyNetwork

#: Search steps between decisions on whether to switch to the fallback.
_STEPS_PER_CHECK = 2**16
#: More steps than this per root mean that paths are long, so the fallback is faster.
_MAX_STEPS_PER_ROOT = 4
#: The fallback also takes over if those steps scan all the arcs this many times, as hubs make them.
_MAX_PASSES = 32


def complete_max_flow(
    network: Network, trees: Trees, workspace: Workspace, token: of.CancellationToken
) -> Workspace:
    """Push a maximum flow in place, from valid `trees`, and return a workspace to reuse."""
    if not try_tree_search(network, trees, workspace, token):
        push_max_flow(network, token)
        workspace = Workspace.allocate(len(network.excess))
        initialise_trees(network, trees, workspace)
        workspace.clear_sink_queue()
        augment_paths(network, trees, workspace, UNLIMITED, UNLIMITED, token)
    return workspace


def try_tree_search(
    network: AnyNetwork, trees: Trees, workspace: Workspace, token: of.CancellationToken
) -> bool:
    """Augment to a maximum flow, or return False once the fallback promises to be faster."""
    step_count, scan_budget = 0, get_closure_budget(network)
    while status := augment_paths(network, trees, workspace, _STEPS_PER_CHECK, scan_budget, token):
        if is_closure_graph(network):  # its trees grow far from few roots, so only scans count
            if status == STEP_LIMIT_REACHED:
                scan_budget = get_closure_budget(network)
                status = augment_paths(network, trees, workspace, UNLIMITED, scan_budget, token)
            return status == FINISHED
        if status == SCAN_LIMIT_REACHED:
            if scan_budget >= (max_budget := _MAX_PASSES * len(network.arcs)):
                return False
            scan_budget = max_budget
            continue
        step_count += _STEPS_PER_CHECK
        if step_count > _MAX_STEPS_PER_ROOT * np.count_nonzero(network.excess != 0):
            return False
    return True
