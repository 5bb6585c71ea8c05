"""The families of the regret benchmark, and the single methods that may be best on each."""

from collections.abc import Callable
from typing import NamedTuple

import oriframe as of

from ...compact_instances import make_line_fitting, make_texturing
from ...computed_instances import make_phase_unwrapping, make_seams, make_second_order_stereo
from ...polynomials import make_delaunay_model
from ..constraints import make_knapsack, make_size_prior
from . import generators as g
from . import held_out_images as hi
from . import held_out_networks as hn


class Family(NamedTuple):
    make_model: Callable[[int], of.Model]
    #: The arguments of `make_model` for the small, the medium and the large model.
    sizes: tuple[int, int, int]
    #: The names of the plausible solvers and presets, which run with their default options.
    candidates: str
    time_limit: float | None = None


TUNING_FAMILIES = {
    "seams": Family(lambda k: make_seams(step=k, tabulate=True), (12, 4, 2), "rrr trws"),
    "phase unwrapping": Family(make_phase_unwrapping, (32, 96, 192), "jump trws"),
    "surface detection": Family(g.make_surface_detection, (16, 40, 80), "ishikawa trws"),
    "convex denoising": Family(g.make_convex_denoising, (24, 64, 160), "jump trws"),
    "optical flow": Family(g.make_optical_flow, (20, 8, 4), "rrr trws"),
    "second-order stereo": Family(make_second_order_stereo, (16, 8, 4), "expansion srmp"),
    "dense QUBO, 1 s": Family(g.make_dense_qubo, (500, 1200, 2500), "tabu anneal", 1),
    "max-cut, 1 s": Family(g.make_unit_max_cut, (800, 2000, 8000), "tabu anneal", 1),
    "small components": Family(g.make_small_components, (2000, 22_000, 200_000), "elimination"),
    "hubs": Family(g.make_hubs, (4000, 40_000, 400_000), "elimination"),
    "one large domain": Family(g.make_large_domain_ring, (10**3, 10**4, 10**5), "elimination"),
    "grid colouring": Family(g.make_grid_colouring, (20, 80, 260), "anneal lns combilp"),
    "planted 3-SAT": Family(g.make_planted_sat, (1000, 10_000, 100_000), "anneal"),
    "one long clause": Family(g.make_long_clause, (16, 20, 24), "icm elimination"),
    "multicut": Family(g.make_multicut, (8, 14, 20), "anneal expansion tabu"),
    "sudoku": Family(g.make_sudoku, (0, 1, 2), "hbfs milp"),
    "pairwise assignment": Family(g.make_pairwise_assignment, (15, 40, 60), "hbfs anneal tabu"),
    "segmentation": Family(g.make_colour_segmentation, (4, 2, 1), "rrr trws"),
    "texturing": Family(
        lambda n: make_texturing(n, 500).build_model(), (5000, 40_000, 200_000), "expansion trws"
    ),
    "line fitting": Family(
        lambda n: make_line_fitting(n, n // 10).build_model(), (500, 2000, 6000), "expansion"
    ),
    "size prior": Family(lambda k: make_size_prior(k, 500)[0](), (32, 128, 512), "lagrangian"),
    "knapsack": Family(lambda n: make_knapsack(n, 3)[0](), (30, 100, 1000), "milp lagrangian"),
    "Delaunay": Family(
        lambda n: make_delaunay_model(n, 0, tables=True), (2000, 20_000, 100_000), "combilp"
    ),
    "dense QUBO": Family(g.make_dense_qubo, (250, 1000, 4000), "tabu anneal"),
    "spin glass": Family(g.make_spin_glass, (6, 16, 40), "anneal tabu lns combilp"),
    "random tables": Family(g.make_random_table_grid, (12, 40, 120), "anneal lns combilp"),
    "second-order chain": Family(g.make_second_order_chain, (5000, 50_000, 300_000), "elimination"),
    "inpainting": Family(g.make_inpainting, (32, 96, 200), "rrr trws"),
    "independent set": Family(g.make_independent_set, (200, 3000, 30_000), "anneal tabu lns"),
    "frequency assignment": Family(g.make_frequency_assignment, (60, 800, 5000), "anneal tabu"),
    "weighted Max-SAT": Family(g.make_weighted_max_sat, (200, 3000, 20_000), "anneal tabu"),
    "parity decoding": Family(g.make_parity_decoding, (200, 2000, 10_000), "srmp combilp anneal"),
    "dense CRF": Family(g.make_dense_crf, (1000, 10_000, 50_000), "rrr trws"),
    "side chains": Family(g.make_side_chains, (100, 1000, 5000), "combilp anneal hbfs"),
    "graph matching": Family(g.make_graph_matching, (25, 60, 120), "trws anneal tabu lns"),
    "pattern prior": Family(g.make_pattern_prior, (24, 80, 200), "combilp anneal"),
    "ladder": Family(g.make_ladder, (1000, 10_000, 60_000), "elimination"),
    "communities": Family(g.make_community_detection, (200, 2000, 8000), "anneal tabu"),
    "volume labelling": Family(g.make_volume_labelling, (16, 40, 72), "rrr trws"),
    "complete tables": Family(g.make_complete_tables, (20, 80, 250), "anneal tabu"),
    "scale-free Ising": Family(
        g.make_scale_free_ising, (2000, 30_000, 200_000), "anneal combilp lns"
    ),
}

HELD_OUT_FAMILIES = {
    "deconvolution": Family(hi.make_deconvolution, (24, 80, 200), "anneal qpbo combilp"),
    "texture synthesis": Family(hi.make_texture_synthesis, (8, 20, 48), "trws anneal lns"),
    "hue denoising": Family(hi.make_hue_denoising, (32, 100, 250), "trws rrr"),
    "tiered scene": Family(hi.make_tiered_scene, (32, 120, 400), "trws rrr"),
    "halftoning": Family(hi.make_halftoning, (24, 100, 300), "anneal tabu"),
    "binary tomography": Family(hi.make_tomography, (12, 32, 80), "lagrangian anneal"),
    "superpixels": Family(hi.make_superpixel_labelling, (8, 3, 1), "expansion"),
    "jigsaw": Family(hi.make_jigsaw, (5, 8, 12), "anneal tabu trws"),
    "articulated pose": Family(hi.make_articulated_pose, (40, 150, 500), "trws combilp anneal"),
    "map labels": Family(hn.make_map_labelling, (200, 3000, 40_000), "combilp anneal lns"),
    "exam timetable": Family(hn.make_exam_timetable, (60, 400, 2000), "anneal tabu"),
    "facility layout": Family(hn.make_facility_layout, (12, 25, 50), "anneal tabu"),
    "set cover": Family(hn.make_set_cover, (200, 2000, 20_000), "milp anneal tabu"),
    "graph bisection": Family(hn.make_graph_bisection, (100, 1500, 20_000), "anneal lagrangian"),
    "portfolio": Family(hn.make_asset_selection, (50, 300, 1200), "anneal tabu"),
    "diagnosis": Family(hn.make_diagnosis, (100, 1000, 10_000), "combilp anneal"),
    "factorial HMM": Family(hn.make_factorial_hmm, (100, 2000, 20_000), "elimination anneal"),
    "skip-chain tags": Family(hn.make_skip_chain, (500, 10_000, 100_000), "trws combilp"),
    "haplotypes": Family(hn.make_haplotype_assembly, (300, 5000, 60_000), "anneal qpbo lns"),
    "tracking": Family(hn.make_tracking, (10, 60, 400), "combilp trws anneal"),
    "nurse roster": Family(hn.make_nurse_roster, (8, 30, 120), "anneal tabu milp"),
}
