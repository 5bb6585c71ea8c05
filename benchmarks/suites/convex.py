"""Ordered labels: phase unwrapping against PUMA, convex and truncated costs, and optical flow."""

from collections.abc import Iterator

import numpy as np

from ..convex_instances import (
    load_restoration,
    make_optical_flow,
    make_surface_detection,
    make_wrapped_phase,
)
from ..instances import Grid, solve_instance
from ..measurement import measure_peak_rss, time_best_of_three, time_call
from ..middlebury import load_stereo
from ..peers import puma
from ..reporting import Row, format_energy, print_table


def _measure_unwrapping() -> Iterator[Row]:
    for name, instance in (
        ("512^2, `Difference`", make_wrapped_phase(512)),
        ("256^2, twice the noise, `Difference`", make_wrapped_phase(256, noise=0.2)),
        ("512^2, a table per edge", make_wrapped_phase(512).tabulate_costs()),
    ):
        peer_seconds, peer_labels = time_call(puma.solve_instance, instance)
        seconds, result = time_best_of_three(solve_instance, instance, "auto")
        energies = instance.build_model().energy(peer_labels), result.energy
        yield (
            name,
            peer_seconds,
            peer_seconds / seconds,
            *map(format_energy, energies),
            result.status,
        )


def _iter_cases() -> Iterator[tuple[str, Grid, list[str]]]:
    yield "surface detection, 100^2 x 60", make_surface_detection(), ["auto"]
    yield "house", load_restoration("house"), ["auto"]
    labels, unary = np.arange(16), load_stereo("tsukuba").unary[::2, ::2]
    yield (
        "Tsukuba, 144x192, quadratic",
        Grid(unary, (labels[:, None] - labels) ** 2, 10),
        ["ishikawa"],
    )
    unary, table, _ = load_stereo("venus")
    yield "Venus, 192x217", Grid(unary[::2, ::2], table, 50), ["rrr", "range"]


def _solve_twice(instance: Grid, pipeline: str) -> tuple[float, float, str]:
    """Solve a corner first, so that kernels are loaded."""
    solve_instance(Grid(instance.unary[:70, :70], instance.pairwise, 1), pipeline)
    seconds, result = time_call(solve_instance, instance, pipeline)
    return seconds, result.energy, result.status


def _measure_cases() -> Iterator[Row]:
    for name, instance, pipelines in _iter_cases():
        for pipeline in pipelines:
            megabytes, (seconds, energy, status) = measure_peak_rss(
                _solve_twice, instance, pipeline
            )
            yield name, f"`{pipeline}`", seconds, megabytes, format_energy(energy), status


def _measure_flow() -> Iterator[Row]:
    for window in 7, 15, 21:
        instance = make_optical_flow(window)
        seconds, result = time_best_of_three(
            solve_instance, instance, {"use": "trws", "iterations": 5}
        )
        yield f"{window}x{window}", seconds, 1e3 * seconds / window**2, format_energy(result.energy)


def run_suite() -> None:
    columns = ["model", "PUMA s", "`auto` ratio", "PUMA energy", "energy", "status"]
    print_table("Phase unwrapping, 24 labels", columns, _measure_unwrapping())
    columns = ["model", "pipeline", "s", "peak MB", "energy", "status"]
    print_table("Convex and truncated convex costs", columns, _measure_cases())
    columns = ["labels", "s", "ms per label", "energy"]
    print_table("Optical flow, 120x214, 5 iterations of `trws`", columns, _measure_flow())
