"""The time and peak memory of each method on sparse label sets and mixed label counts."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import oriframe as of

from ..compact_instances import make_texturing
from ..measurement import measure_peak_rss, time_call
from ..reporting import Row, format_energy, print_table
from ..seeds import create_rng


def make_ring(variable_count: int, label_count: int, seed: int = 0) -> of.Model:
    """Return a ring of binary variables with random tables, but for one with many labels."""
    rng, variables = create_rng(seed), np.arange(variable_count)
    edges = np.column_stack([variables, np.roll(variables, -1)])
    factors = [
        of.Table(edges[:1], rng.random((1, label_count, 2))),
        of.Table(edges[1:-1], rng.random((variable_count - 2, 2, 2))),
        of.Table(edges[-1:], rng.random((1, 2, label_count))),
    ]
    return of.Model(np.where(variables, 2, label_count), factors)


def _build_texturing(face_count: int, view_count: int, **options: bool) -> of.Model:
    return make_texturing(face_count, view_count, **options).build_model()


def _solve(build_model: Callable[[], of.Model], pipeline: str) -> tuple[float, float, float]:
    seconds, result = time_call(of.solve, build_model(), pipeline, threads=1)
    return seconds, result.energy, result.lower_bound


def _measure() -> Iterator[Row]:
    texturing = partial(_build_texturing, 200_000, 500)
    cases = {
        "texturing, 200,000 faces": (texturing, ["rrr", "auto"]),
        "the same, shuffled": (partial(texturing, is_shuffled=True), ["rrr", "auto"]),
        "texturing, 10^6 faces": (partial(_build_texturing, 10**6, 3000), ["auto"]),
        "texturing, 8,000 faces": (partial(_build_texturing, 8000, 200), ["auto", "combilp"]),
        "ring, 10^4 variables and labels": (partial(make_ring, 10**4, 10**4), ["auto", "trws"]),
        "ring, 10^6 variables and labels": (partial(make_ring, 10**6, 10**6), ["auto"]),
    }
    for name, (build_model, pipelines) in cases.items():
        for pipeline in pipelines:
            _solve(build_model, pipeline)  # compilation would add to the time and the memory
            megabytes, (seconds, energy, bound) = measure_peak_rss(_solve, build_model, pipeline)
            gap = f"{1 - bound / energy:.3%}" if bound > -np.inf else "no bound"
            yield name, f"`{pipeline}`", seconds, megabytes, format_energy(energy), gap


def run_suite() -> None:
    columns = ["model", "pipeline", "s, with kernel loading", "peak MB", "energy", "gap"]
    print_table("Sparse label sets", columns, _measure())
