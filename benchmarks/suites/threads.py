"""The speed-up of two threads over one on large grids. It needs two idle cores."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from skimage import data, transform

from ..cut_instances import make_grabcut, make_seeded_volume
from ..instances import Grid, solve_instance
from ..measurement import time_best_of_three
from ..middlebury import load_stereo
from ..pairwise_instances import make_segmentation, make_volume
from ..reporting import Row, print_table


def _iter_cases() -> Iterator[tuple[str, Grid, list[str]]]:
    yield "160^3 volume", make_volume(160), ["graphcut", "auto"]
    yield "128^3, seeds", make_seeded_volume(128), ["graphcut"]
    yield "cat, GrabCut, 8 neighbours", make_grabcut(data.chelsea()), ["graphcut"]
    image = transform.resize(data.astronaut(), (1024, 1024), preserve_range=True)
    yield "colours, 1024^2, 8 labels", make_segmentation(image, 8), ["rrr", "auto"]
    yield "Tsukuba", load_stereo("tsukuba"), ["rrr", "auto"]
    yield "Teddy", load_stereo("teddy"), ["rrr", "auto"]


def _solve_twice(grid: Grid, pipeline: str) -> None:
    """Run two serial solves at once, whose speed-up is what the machine allows."""
    with ThreadPoolExecutor(2) as executor:
        list(executor.map(solve_instance, [grid] * 2, [pipeline] * 2))


def _measure_speedups() -> Iterator[Row]:
    for name, grid, pipelines in _iter_cases():
        for pipeline in pipelines:
            serial_seconds, serial = time_best_of_three(solve_instance, grid, pipeline)
            seconds, result = time_best_of_three(solve_instance, grid, pipeline, 2)
            if (serial.labels != result.labels).any():
                raise AssertionError(f"{name}: the labels of {pipeline} depend on the thread count")
            limit = 2 * serial_seconds / time_best_of_three(_solve_twice, grid, pipeline)[0]
            yield name, f"`{pipeline}`", serial_seconds, seconds, serial_seconds / seconds, limit


def run_suite() -> None:
    columns = ["model", "pipeline", "one thread s", "two threads s", "speed-up", "two solves"]
    print_table("Threads, model building included", columns, _measure_speedups())
