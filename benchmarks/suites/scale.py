"""The per-call overhead on tiny models, and the time and memory of `auto` on very large ones."""

import contextlib
import time
from collections.abc import Callable, Iterator
from unittest import mock

from skimage import data, transform

import oriframe as of
from oriframe.jit import Kernel

from ..instances import Grid, solve_instance
from ..measurement import measure_peak_rss, time_call
from ..pairwise_instances import make_segmentation, make_volume
from ..polynomials import make_delaunay_model
from ..reporting import Row, print_table
from ..seeds import create_rng

type ModelBuilder = Callable[[], of.Model]

#: The pipelines whose overhead is measured, by label count.
OVERHEAD_PIPELINES = {
    2: ["graphcut", "qpbo", "auto"],
    4: ["auto", "rrr", "expansion", "trws", "elimination", "icm"],
}
#: Each large model is solved with its full variable count divided by each of these.
SIZE_DIVISORS = 16, 1


@contextlib.contextmanager
def _time_kernel_calls() -> Iterator[list[float]]:
    """Yield a one-element list that accumulates the seconds spent inside kernels."""
    total_seconds, original_call = [0.0], Kernel.__call__

    def call_and_time(kernel: Kernel, *args: object) -> object:
        start_time = time.perf_counter()
        value = original_call(kernel, *args)
        total_seconds[0] += time.perf_counter() - start_time
        return value

    with mock.patch.object(Kernel, "__call__", call_and_time):
        yield total_seconds


def _measure_overheads() -> Iterator[Row]:
    rng = create_rng(0)
    for label_count, pipelines in OVERHEAD_PIPELINES.items():
        grid = Grid(rng.random((10, 10, label_count)), None, 0.2)
        for pipeline in pipelines:
            samples = []
            for _ in range(50):
                with _time_kernel_calls() as kernel_seconds:
                    seconds, _result = time_call(solve_instance, grid, pipeline)
                samples.append((seconds - kernel_seconds[0], seconds))
            yield pipeline, label_count, *(1e3 * seconds for seconds in min(samples))


def _prepare_image(size_divisor: int) -> ModelBuilder:
    side_length = 2048 // int(size_divisor**0.5)
    image = transform.resize(data.astronaut(), (side_length, side_length), preserve_range=True)
    noisy_image = image + create_rng(0).normal(0, 8, image.shape)
    return make_segmentation(noisy_image, 8).build_model


def _prepare_volume(size_divisor: int) -> ModelBuilder:
    return make_volume(round(256 / size_divisor ** (1 / 3))).build_model


def _prepare_delaunay(size_divisor: int) -> ModelBuilder:
    model = make_delaunay_model(10**6 // size_divisor, 0, tables=True)
    return lambda: model


def _build_and_solve(prepare_input: Callable[[int], ModelBuilder], size_divisor: int) -> Row:
    build_seconds, model = time_call(prepare_input(size_divisor))
    result = of.solve(model, threads=1)
    seconds = build_seconds + result.seconds
    return model.n_variables, seconds, result.status, f"{result.relative_gap:.2%}"


def _measure_large_models() -> Iterator[Row]:
    for name, prepare_input in (
        ("image, 8 labels", _prepare_image),
        ("volume", _prepare_volume),
        ("Delaunay tables", _prepare_delaunay),
    ):
        for size_divisor in SIZE_DIVISORS:
            megabytes, row = measure_peak_rss(_build_and_solve, prepare_input, size_divisor)
            yield name, *row, megabytes


def run_suite() -> None:
    print_table(
        "Per-call overhead on 100 variables",
        ["pipeline", "labels", "ms outside kernels", "total ms"],
        _measure_overheads(),
    )
    print_table(
        "`auto` on large models",
        ["model", "variables", "s", "status", "gap", "peak MB"],
        _measure_large_models(),
    )
