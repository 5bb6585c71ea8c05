"""The time that a config, the command line and each file format add to the library's solve."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import oriframe as of

from ..compact_instances import make_line_fitting, make_texturing
from ..measurement import time_call
from ..pairwise_instances import make_volume
from ..qubo_instances import make_beasley
from ..reporting import Row, print_table
from ..seeds import create_rng


def _make_image(side_length: int, label_count: int) -> of.Model:
    """Return a Potts model of noisy diagonal bands, with integer costs."""
    bands = np.indices((side_length, side_length)).sum(axis=0) // 40 % label_count
    observed = bands + create_rng(0).normal(0, 0.8, bands.shape)
    costs = 5 * (observed[..., None] - np.arange(label_count)) ** 2
    return of.Model.grid(costs.astype(np.int32), weights=14)


def _run_command(*arguments: object) -> None:
    command = [sys.executable, "-m", "oriframe", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def _measure_model(
    model: of.Model, pipeline: str, suffixes: list[str], directory: Path
) -> Iterator[Row]:
    config_path, result_path = directory / "pipeline.toml", directory / "result.json"
    config_path.write_text(of.Pipeline.from_config(pipeline).to_toml() or 'solver = "auto"')
    for suffix in suffixes:
        write_seconds, _ = time_call(of.write, model, path := directory / f"model{suffix}")
        # The first solve loads the kernels. Each gets a new model, which has cached nothing.
        durations = []
        for config in pipeline, pipeline, config_path:
            read_seconds, loaded = time_call(of.read, path)
            durations.append(time_call(of.solve, loaded, config, threads=1)[0])
        arguments = "solve", path, "-p", config_path, "--threads", 1, "-o", result_path
        command_seconds, _ = time_call(_run_command, *arguments)
        megabytes = path.stat().st_size / 1e6
        yield suffix, megabytes, write_seconds, read_seconds, *durations[1:], command_seconds


def _measure(directory: Path) -> Iterator[Row]:
    image, qubo = _make_image(400, 8), make_beasley(2000, 0.1, create_rng(0)).build_model()
    for name, model, pipeline, suffixes in [
        ("4x4 grid", _make_image(4, 8), "auto", [".npz"]),
        ("400x400 grid, 8 labels", image, "auto", [".npz"]),
        ("400x400 grid, 8 labels", image, "rrr", [".npz", ".wcsp", ".cfn"]),
        ("200x200 grid, 8 labels", _make_image(200, 8), "rrr", [".uai"]),
        ("100^3 binary volume", make_volume(100).build_model(), "auto", [".npz", ".wcsp"]),
        ("100,000 faces", make_texturing(100_000, 400).build_model(), "rrr", [".npz"]),
        ("5,000 points, label costs", make_line_fitting(5000, 100).build_model(), "rrr", [".npz"]),
        ("QUBO, 2,000 variables", qubo, "anneal", [".npz", ".qubo"]),
    ]:
        for row in _measure_model(model, pipeline, suffixes, directory):
            yield name, f"`{pipeline}`", *row


def run_suite() -> None:
    columns = ["model", "pipeline", "format", "MB", "write s", "read s"]
    columns += ["solve s", "solve with TOML s", "`oriframe solve` s"]
    with tempfile.TemporaryDirectory() as directory:
        print_table("Interfaces, one run of each", columns, _measure(Path(directory)))
