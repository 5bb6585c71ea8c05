"""Binary models: `graphcut` against PyMaxflow, and `qpbo` against thinqpbo."""

import numpy as np
import skimage.data

from ..cut_instances import (
    divide_costs,
    make_grabcut,
    make_scribbles,
    make_seeded_volume,
    make_surface_closure,
)
from ..instances import Graph, Grid, solve_instance
from ..measurement import measure_peak_rss, time_best_of_three
from ..pairwise_instances import make_frustrated_grid, make_scribble_segmentation, make_volume
from ..peers import pymaxflow, thinqpbo
from ..reporting import Row, format_energy, print_table

PEERS = {
    "graphcut": ("pymaxflow", pymaxflow.solve_instance),
    "auto": ("pymaxflow", pymaxflow.solve_instance),
    "qpbo": ("thinqpbo", thinqpbo.solve_instance),
}


def _compare_with_peer(name: str, grid: Grid | Graph, pipeline: str) -> Row:
    peer_name, solve_with_peer = PEERS[pipeline]
    instance = grid.to_graph() if isinstance(grid, Grid) and "edge list" in name else grid
    seconds, result = time_best_of_three(solve_instance, instance, pipeline)
    peer_seconds, peer_labels = time_best_of_three(solve_with_peer, grid)
    peer_energy = grid.build_model().energy(np.maximum(peer_labels, 0))
    megabytes = measure_peak_rss(solve_instance, instance, pipeline)[0]
    peer_megabytes = measure_peak_rss(solve_with_peer, grid)[0]
    timings = seconds, peer_name, peer_seconds, peer_seconds / seconds
    energies = format_energy(result.energy), format_energy(peer_energy)
    return name, pipeline, *timings, *energies, f"{megabytes} / {peer_megabytes}"


def run_suite() -> None:
    cases = [
        ("10^3 volume", make_volume(10), "graphcut"),
        ("100^3 volume", make_volume(100), "graphcut"),
        ("100^3, 4x the weights", make_volume(100, seed=1, mean_weight=100), "graphcut"),
        ("100^3, float costs", make_volume(100, seed=2).to_float_costs(), "graphcut"),
        ("100^3, float costs, edge list", make_volume(100, seed=3).to_float_costs(), "auto"),
        ("512^2, two scribbles", make_scribble_segmentation(512), "graphcut"),
        ("coffee, two scribbles", make_scribbles(skimage.data.coffee()), "graphcut"),
        ("rocket, float scribbles", divide_costs(make_scribbles(skimage.data.rocket())), "auto"),
        ("80^3, seeds", make_seeded_volume(80), "graphcut"),
        ("80^3, seeds, float costs", divide_costs(make_seeded_volume(80, seed=1)), "auto"),
        ("48^3, seeds, 26 neighbours", make_seeded_volume(48, 2, connectivity=26), "graphcut"),
        ("48^3, the same, float costs", divide_costs(make_seeded_volume(48, 3, 26)), "graphcut"),
        ("cat, GrabCut, 8 neighbours", make_grabcut(skimage.data.chelsea()), "graphcut"),
        # PyMaxflow takes minutes on 100^2 x 64.
        ("surface detection, 50^2 x 32", make_surface_closure(50, 32), "graphcut"),
        ("512^2, 10% repulsive", make_frustrated_grid(512), "qpbo"),
        ("512^2, 2% repulsive", make_frustrated_grid(512, repulsive_fraction=0.02, seed=1), "qpbo"),
    ]
    columns = ["model", "pipeline", "s", "peer", "peer s", "ratio"]
    columns += ["energy", "peer energy", "peak MB, oriframe / peer"]
    print_table("Binary models", columns, (_compare_with_peer(*case) for case in cases))
