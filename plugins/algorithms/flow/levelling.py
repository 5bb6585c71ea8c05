"""An initial flow from over-relaxed diffusion of the excesses, with no path search.

Noisy unary costs scatter small excesses and deficits, which a search would match one path at a
time. Levelling is successive over-relaxation on the sum of the squared excesses. At the minimum of
that sum, no residual arc leads to a lower excess, so the flow is maximum (Chambolle, 2005). After a
few passes entire regions have one sign, and only their borders need a search.

This module is the algorithm. `edge_levelling` and `stencil_levelling` traverse the edges.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import oriframe as of
from oriframe.plugin_api import simd

#: All but 2**-this of the difference of two excesses is pushed. Above 1/2, flow travels further.
RELAXATION_SHIFT = 3
#: Levelling has stalled if a round leaves more than this fraction of the roots.
_STALL_RATIO = 0.8
#: A search may take as long as all the passes before it, and at least as long as this many.
MIN_SEARCH_PASSES = 8


class Schedule(NamedTuple):
    """The parameters of `level_in_rounds`, which depend on the speed of the traversal."""

    #: The passes of the first round. A later round adds half of the passes so far, if that is more.
    round_passes: int
    #: Levelling does not count as stalled before this many passes.
    min_passes: int
    #: The number of roots from which a search takes as long as one pass.
    roots_per_pass: float


@of.kernel
def compute_flow(difference: Any, min_flow: Any, max_flow: Any, unit: float, shift: int) -> Any:
    """Return the flow of an edge whose tail's excess exceeds its head's by `difference`.

    The flow is a multiple of `unit`, or else one of its limits. The first three arguments are
    floats of one type, or vectors of integers with a `unit` of 1.
    """
    flow = simd.subtract_fraction(difference, shift, unit)
    return simd.maximum(simd.minimum(flow, max_flow), min_flow)  # replaces the NaN of inf - inf


@of.kernel
def level_in_rounds(
    run_passes: Callable[[Any, int], int],
    state: Any,
    schedule: Schedule,
    pass_count: int,
    root_count: int,
) -> tuple[int, int, bool]:
    """Level until a search is cheap enough, or until levelling stalls.

    ``run_passes(state, count)`` makes `count` passes, and estimates the number of roots from which
    a search would start. Returns the new `pass_count` and `root_count`, and whether levelling has
    stalled. If `run_passes` is not a kernel, call ``level_in_rounds.function``.
    """
    while True:
        round_passes = max(schedule.round_passes, pass_count // 2)
        previous_count, root_count = root_count, run_passes(state, round_passes)
        pass_count += round_passes
        has_stalled = (
            pass_count >= schedule.min_passes and root_count >= _STALL_RATIO * previous_count
        )
        max_roots = max(pass_count, MIN_SEARCH_PASSES) * schedule.roots_per_pass
        if has_stalled or root_count <= max_roots:
            return pass_count, root_count, has_stalled
