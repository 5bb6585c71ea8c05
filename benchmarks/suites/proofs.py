"""The time that `combilp` and `auto` take to prove optimality, against HiGHS and toulbar2."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import oriframe as of

from ..datasets import GEOMSURF_FILE, decompress_model
from ..measurement import time_best_of_three
from ..middlebury import load_stereo
from ..peers import highs, toulbar2
from ..polynomials import make_triangle_scopes
from ..reporting import Row, format_energy, print_table
from ..seeds import create_rng

POINT_COUNTS = 1000, 10_000, 100_000
MAX_HIGHS_POINT_COUNT = 10_000


class PeerResult(NamedTuple):
    name: str
    seconds: float
    labels: Any


def _measure_pipelines(
    title: str,
    build_model: Callable[[], of.Model],
    peer: PeerResult | None = None,
    time_limit: float | None = None,
) -> Iterator[Row]:
    def build_and_solve(pipeline: str) -> of.Result:
        return of.solve(build_model(), pipeline, threads=1, time_limit=time_limit)

    for pipeline in "combilp", "auto":
        seconds, result = time_best_of_three(build_and_solve, pipeline)
        row = title, pipeline, result.status, format_energy(result.energy), seconds
        if peer is None:
            yield *row, "", "", "", ""
        else:
            peer_energy = format_energy(build_model().energy(peer.labels))
            yield *row, peer.name, peer_energy, peer.seconds, peer.seconds / seconds


def _measure_delaunay(point_count: int) -> Iterator[Row]:
    rng = create_rng(0)
    scopes = make_triangle_scopes(point_count, rng)
    costs = rng.normal(size=(len(scopes), 2, 2, 2))
    peer = None
    if point_count <= MAX_HIGHS_POINT_COUNT:
        timing = time_best_of_three(highs.solve_triangle_tables, point_count, scopes, costs)
        peer = PeerResult("HiGHS", *timing)
    return _measure_pipelines(
        f"Delaunay tables, {point_count} points",
        lambda: of.Model(np.full(point_count, 2), [of.Table(scopes, costs)]),
        peer,
    )


def _measure_geomsurf() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory:
        path = decompress_model(GEOMSURF_FILE, Path(directory))
        model = of.read(path)
        results = [toulbar2.solve_file(path, time_limit=10) for _ in range(3)]
    peer = PeerResult("toulbar2", min(result.seconds for result in results), results[0].labels)
    return _measure_pipelines("GeomSurf-7", lambda: of.Model(model.n_labels, model.factors), peer)


def _measure_all_models() -> Iterator[Row]:
    for point_count in POINT_COUNTS:
        yield from _measure_delaunay(point_count)
    yield from _measure_geomsurf()
    yield from _measure_pipelines("Tsukuba", load_stereo("tsukuba").build_model, time_limit=60)


def run_suite() -> None:
    print_table(
        "Optimality proofs, file reading excluded",
        ["model", "pipeline", "status", "energy", "s", "peer", "peer energy", "peer s", "ratio"],
        _measure_all_models(),
    )
