"""UAI reading speed against toulbar2, and a read, write and solve check of the corpus."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import oriframe as of

from ..datasets import GEOMSURF_FILE, decompress_model, iter_corpus
from ..measurement import time_best_of_three
from ..peers import toulbar2
from ..reporting import Row, format_energy, print_table
from ..seeds import create_rng

GRID_SIDE_LENGTHS = 30, 100, 300
CORPUS_FILES = [
    "bayes/water.uai.gz",
    "linkage/pedigree9.uai.gz",
    GEOMSURF_FILE,
    "grids/grid80x80.f5.uai.gz",
    "segmentation/Segmentation_20.uai.gz",
    "protein/pdb1i24.uai.gz",
    "protein/1cb6.LG.gz",
]
TIME_LIMIT = 10


def _write_input_files(output_directory: Path) -> Iterator[Path]:
    rng = create_rng(0)
    for side_length in GRID_SIDE_LENGTHS:
        edges, _ = of.neighbour_edges((side_length, side_length), 4)
        factors = [
            of.Unary(rng.random((side_length**2, 3))),
            of.Table(edges, rng.random((len(edges), 3, 3))),
        ]
        path = output_directory / f"grid{side_length}x{side_length}.uai"
        of.write(of.Model([3] * side_length**2, factors), path)
        yield path
    for file_name in CORPUS_FILES:
        yield decompress_model(file_name, output_directory)


def _measure_reading(directory: Path) -> Iterator[Row]:
    for path in _write_input_files(directory):
        seconds, _ = time_best_of_three(of.read, path)
        peer_seconds = min(toulbar2.time_reading(path) for _ in range(3))
        megabytes = path.stat().st_size / 1e6
        speedup = peer_seconds / seconds
        yield path.name, megabytes, seconds, megabytes / seconds, peer_seconds, speedup


def _check_models_equal(actual: of.Model, expected: of.Model, file_name: str) -> None:
    assert (actual.names, actual.states) == (expected.names, expected.states), file_name
    for actual_batch, expected_batch in zip(actual.factors, expected.factors, strict=True):
        arrays = actual_batch.arrays().values(), expected_batch.arrays().values()
        assert all(map(np.array_equal, *arrays, strict=True)), file_name
    labels = create_rng(0).integers(expected.n_labels)
    assert actual.energy(labels) == expected.energy(labels), file_name


def _check_corpus(directory: Path) -> Iterator[Row]:
    """Round-trip every model through .npz, and solve those that the suite `corpus` omits."""
    model_count = 0
    for file_name, model, optimum in iter_corpus():
        of.write(model, directory / "model.npz")
        reloaded = of.read(directory / "model.npz")
        _check_models_equal(reloaded, model, file_name)
        model_count += 1
        if file_name.endswith((".bif.gz", ".h5", ".wcsp.gz")):
            result = of.solve(reloaded, time_limit=TIME_LIMIT, threads=1)
            reached = "yes" if np.isclose(result.energy, optimum, 1e-5, 1e-5) else "no"
            energies = format_energy(result.energy), format_energy(optimum)
            yield file_name, *energies, reached, result.status, result.seconds
    yield f"{model_count} models read, and unchanged by an .npz round trip", *[""] * 5


def run_suite() -> None:
    with tempfile.TemporaryDirectory() as directory:
        print_table(
            "Reading UAI files",
            ["file", "MB", "oriframe s", "MB/s", "toulbar2 s", "ratio"],
            _measure_reading(Path(directory)),
        )
        print_table(
            f"Other formats, solved by `auto` with a time limit of {TIME_LIMIT} s",
            ["model", "energy", "optimum", "reached", "status", "s"],
            _check_corpus(Path(directory)),
        )
