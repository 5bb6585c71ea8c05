"""An initial flow for a stencil that is a closure graph: a maximum flow on each chain of arcs.

In surface detection (Li et al., 2006), a chain of infinite arcs is one column of the volume, and
its excesses are the differences of the costs. The flow cancels all but a few of them.
"""

import numpy as np

import oriframe as of
from oriframe.plugin_api import u32

from .stencil import StencilNetwork, get_arc


def push_along_chains(network: StencilNetwork, token: of.CancellationToken) -> None:
    """Push every excess along the slot of most capacity, and return what meets no deficit."""
    step_count = len(network.steps)
    edges = network.residual.reshape(step_count, -1, 2)
    slot = int(np.argmax([edges[..., end].sum(axis=1, dtype=float) for end in range(2)]))
    _push_excesses(network, slot, token)
    _push_excesses(network, (slot + step_count) % (2 * step_count), token)


@of.kernel
def _push_excesses(network: StencilNetwork, slot: int, token: of.CancellationToken) -> None:
    """Push as much as possible along the arcs of `slot`, from the start of each chain."""
    residual, excess, padding = network.residual, network.excess, np.int64(network.steps[-1])
    for k in range(padding, len(excess) - padding):
        of.check_cancelled(token, 1)
        i = u32(k if slot < len(network.steps) else len(excess) - 1 - k)
        j, arc = get_arc(network, i, slot)
        flow = min(max(excess[i], 0), residual[arc])
        excess[i] -= flow
        excess[j] += flow
        residual[arc] -= flow
        residual[u32(arc ^ 1)] += flow
