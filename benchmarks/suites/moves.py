"""Multi-label models: `expansion`, `rrr` and `swap` against bkgco, all run to convergence."""

from collections.abc import Iterator

from skimage import data

from ..instances import Graph, Grid, solve_instance
from ..measurement import measure_peak_rss, time_best_of_three
from ..middlebury import load_stereo
from ..pairwise_instances import make_mesh, make_segmentation
from ..peers import bkgco
from ..reporting import Row, format_energy, print_table


def _iter_instances() -> Iterator[tuple[str, Grid | Graph]]:
    astronaut = make_segmentation(data.astronaut(), 5)
    yield "colours, 512^2, 5 labels", astronaut
    yield "colours, float costs", astronaut.to_float_costs()
    yield "colours, 400x600, 8 labels", make_segmentation(data.coffee(), 8)
    yield "mesh, 200,000 points, 8 labels", make_mesh(200_000, 8)
    yield "Tsukuba", load_stereo("tsukuba")
    yield "Tsukuba, Potts", load_stereo("tsukuba", potts=True)
    yield "Tsukuba, float costs", load_stereo("tsukuba").to_float_costs()
    yield "Tsukuba, shuffled graph", load_stereo("tsukuba").to_shuffled_graph()
    yield "Tsukuba, 5x5 windows", load_stereo("tsukuba", window_size=5)
    yield "Venus, Potts", load_stereo("venus", potts=True)
    yield "Teddy", load_stereo("teddy")
    yield "Cones", load_stereo("cones")


def _measure_expansion() -> Iterator[Row]:
    for name, instance in _iter_instances():
        peer_seconds, peer_labels = time_best_of_three(bkgco.solve_instance, instance)
        peer_energy = instance.build_model().energy(peer_labels)
        row = [name, peer_seconds, format_energy(peer_energy)]
        for pipeline in "expansion", "rrr":
            seconds, result = time_best_of_three(solve_instance, instance, pipeline)
            row += [peer_seconds / seconds, f"{result.energy / peer_energy - 1:+.2%}"]
        yield row


def _measure_swap_and_overheads() -> Iterator[Row]:
    grid = load_stereo("tsukuba")
    peer_seconds, peer_labels = time_best_of_three(bkgco.solve_instance, grid, "swap")
    seconds, result = time_best_of_three(solve_instance, grid, "swap")
    energy_change = result.energy / grid.build_model().energy(peer_labels) - 1
    comparison = f"{peer_seconds / seconds:.3g}x, energy {energy_change:+.2%}"
    yield "`swap` against bkgco's swap, Tsukuba", comparison
    megabytes, _ = measure_peak_rss(solve_instance, load_stereo("teddy"), "rrr")
    yield "peak MB of `rrr`, Teddy", megabytes
    for name in "tsukuba", "teddy":
        _, result = time_best_of_three(lambda name=name: solve_instance(load_stereo(name), "rrr"))
        fraction = result.stages[0].seconds / result.seconds
        yield f"fraction of `rrr`'s time spent in `reduce`, {name}", f"{fraction:.1%}"


def run_suite() -> None:
    columns = ["model", "bkgco s", "bkgco energy"]
    for name in "`expansion`", "`rrr`":
        columns += [f"{name} ratio", f"{name} energy"]
    print_table("Expansion", columns, _measure_expansion())
    print_table("Swap and overheads", ["quantity", "value"], _measure_swap_and_overheads())
