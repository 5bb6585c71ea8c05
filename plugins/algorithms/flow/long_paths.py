"""The choice of an algorithm for networks whose paths are too long for search trees."""

import logging

import oriframe as of
from oriframe.plugin_api import Reals

from .pseudoflow import run_pseudoflow
from .push_relabel import run_push_relabel
from .sampling import estimate_median_magnitude, sample_values
from .stencil import AnyNetwork

_logger = logging.getLogger(__name__)

#: In a closure graph, the median capacity exceeds the median excess by at least this factor.
_MIN_CLOSURE_RATIO = 1000
#: Few nodes may have an excess, so this many are sampled.
_NODE_SAMPLE_SIZE = 4096
#: Search trees may scan all arcs of a closure graph this many times, or at least this many arcs.
_MAX_CLOSURE_PASSES, _MIN_SCAN_BUDGET = 3, 2**20


def push_max_flow(network: AnyNetwork, token: of.CancellationToken) -> None:
    """Push flow in place until no excess can reach a deficit.

    Both algorithms spend most of their time on the side that they push from, so that is the side
    with fewer terminals. Pseudoflow is faster unless excesses are large enough to split its trees.
    """
    excesses, deficits = network.excess[network.excess > 0], network.excess[network.excess < 0]
    is_reversed = len(excesses) > len(deficits)
    splits_trees = _compute_capacity_ratio(network, deficits if is_reversed else excesses) < 1
    name = "push-relabel" if splits_trees else "pseudoflow"
    _logger.debug("bk switches to %s on a network of %d nodes", name, len(network.excess))
    if is_reversed:
        _reverse_arcs(network.residual, network.excess)
    try:
        (run_push_relabel if splits_trees else run_pseudoflow)(network, token)
    finally:
        if is_reversed:
            _reverse_arcs(network.residual, network.excess)


def is_closure_graph(network: AnyNetwork) -> bool:
    """Return whether most arcs of `network` are in effect infinite, from a sample."""
    excesses = sample_excesses(network)
    return _compute_capacity_ratio(network, excesses[excesses != 0]) >= _MIN_CLOSURE_RATIO


def sample_excesses(network: AnyNetwork) -> Reals:
    """Return the excesses of a few thousand evenly spaced nodes."""
    return sample_values(network.excess, _NODE_SAMPLE_SIZE)


def get_closure_budget(network: AnyNetwork) -> int:
    """Return how many arcs the search trees may scan before pseudoflow takes a closure graph."""
    return max(_MAX_CLOSURE_PASSES * len(network.residual), _MIN_SCAN_BUDGET)


def _compute_capacity_ratio(network: AnyNetwork, excesses: Reals) -> float:
    """Divide the median capacity by the median magnitude of `excesses`. Zeros do not count."""
    median_excess = estimate_median_magnitude(excesses)
    return median_excess and estimate_median_magnitude(network.residual) / median_excess


@of.kernel
def _reverse_arcs(residual: Reals, excess: Reals) -> None:
    for arc in range(0, len(residual), 2):
        residual[arc], residual[arc + 1] = residual[arc + 1], residual[arc]
    for i in range(len(excess)):
        excess[i] = -excess[i]
