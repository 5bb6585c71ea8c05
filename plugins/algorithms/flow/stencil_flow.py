"""The minimum cut of a stencil: rounds of levelling, and then a search."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import Mask

from .boykov_kolmogorov import FINISHED, SOURCE, UNLIMITED, augment_paths
from .chains import push_along_chains
from .levelling import MIN_SEARCH_PASSES, Schedule, level_in_rounds
from .long_paths import is_closure_graph, push_max_flow, sample_excesses
from .max_flow import try_tree_search
from .stencil import StencilNetwork
from .stencil_levelling import level_stencil, round_network, transfer_flow
from .stencil_search import Roots, find_roots, search_regions, start_search

#: A stencil is a volume if it has at least its diameter to this power of nodes.
_MIN_VOLUME_DIMENSION = 2.5
#: A search step takes about as long as levelling this many edges.
_EDGES_PER_SEARCH_STEP = 500
#: Paths are short if more than this fraction of the nodes have an excess or a deficit.
_MIN_TERMINAL_FRACTION = 1 / 4
#: With fewer, levelling needs growing roots that fill this much of a section through a volume,
#: or this much of an image. A few scribbles do not.
_MIN_SECTION_FRACTION, _MIN_ROOT_FRACTION = 1 / 2, 1 / 64
#: The expected search steps per growing root after levelling, with short and with long paths.
_SHORT_PATH_STEPS, _LONG_PATH_STEPS = 6, 24
#: Without levelling, `push_max_flow` takes over after this many steps per node and per terminal.
_MAX_STEPS_PER_NODE, _MAX_STEPS_PER_TERMINAL = 1 / 4, 2


def compute_stencil_cut(network: StencilNetwork, unit: float, run: of.Run) -> Mask:
    """Push a maximum flow in place, and return the smallest source side of a minimum cut.

    `unit` is the flow unit of levelling.
    """
    if (roots := _try_search(network, unit, run)) is None:
        push_max_flow(network, run.create_token())
        trees, workspace = start_search(roots := find_roots(network, run), run)
        workspace.clear_sink_queue()
        augment_paths(network, trees, workspace, UNLIMITED, UNLIMITED, run.create_token())
    return np.asarray(roots.side == SOURCE)


def _try_search(network: StencilNetwork, unit: float, run: of.Run) -> Roots | None:
    """Return the sides of finished search trees, or None if paths are too long for them."""
    size, diameter = len(network.excess), _estimate_diameter(network)
    terminal_fraction = float(np.mean(sample_excesses(network) != 0))
    # While waves of flow cross a volume, the roots are no fewer. In an image they take too long.
    min_passes = 2 * diameter if diameter**_MIN_VOLUME_DIMENSION <= size else 0
    if is_closure_graph(network):  # levelling does not converge on these
        push_along_chains(network, run.create_token())
        search = start_search(roots := find_roots(network, run), run)
        return roots if try_tree_search(network, *search, run.create_token()) else None
    if terminal_fraction > _MIN_TERMINAL_FRACTION:
        return _level_and_search(network, unit, min_passes, _SHORT_PATH_STEPS, run)
    roots = find_roots(network, run)
    min_fraction = _MIN_SECTION_FRACTION / diameter if min_passes else _MIN_ROOT_FRACTION
    if roots.growing_count > min_fraction * size:
        return _level_and_search(network, unit, min_passes, _LONG_PATH_STEPS, run)
    max_steps = int(size * (_MAX_STEPS_PER_NODE + _MAX_STEPS_PER_TERMINAL * terminal_fraction))
    search = start_search(roots, run)
    status = augment_paths(network, *search, max_steps, UNLIMITED, run.create_token())
    return roots if status == FINISHED else None


def _level_and_search(
    network: StencilNetwork, unit: float, min_passes: int, steps_per_root: int, run: of.Run
) -> Roots | None:
    """Alternate levelling and searches until a search finishes, or levelling stalls."""
    steps_per_pass = len(network.residual) / (2 * _EDGES_PER_SEARCH_STEP)
    schedule = Schedule(MIN_SEARCH_PASSES, min_passes, steps_per_pass / steps_per_root)
    pass_count, root_count, has_stalled = 0, len(network.excess), False
    roots = None

    def run_passes(rounded: StencilNetwork, count: int) -> int:
        nonlocal roots
        level_stencil(rounded, count, run)
        roots = find_roots(rounded, run)
        return roots.growing_count

    while not has_stalled:
        rounded = round_network(network, unit, run)
        pass_count, root_count, has_stalled = level_in_rounds.function(
            run_passes, rounded, schedule, pass_count, root_count
        )
        transfer_flow(rounded, network, unit, run)
        is_exact = rounded is network
        del rounded  # frees its memory for the search
        if root_count <= pass_count * schedule.roots_per_pass:
            roots = roots if is_exact and roots else find_roots(network, run)
            if search_regions(network, roots, run, int(pass_count * steps_per_pass)):
                return roots
    return None


def _estimate_diameter(network: StencilNetwork) -> int:
    """Return the longest side of a grid that has the steps of `network`."""
    strides = np.array([1, *network.steps.tolist(), len(network.excess)])
    return int((strides[1:] // strides[:-1]).max())
