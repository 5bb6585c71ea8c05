"""The start-up latency of the command line: imports, kernel loading and kernel compilation."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import oriframe as of

from ..measurement import time_best_of_three, time_call
from ..reporting import Row, print_table
from ..seeds import create_rng

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"
DEMO_MODEL = EXAMPLES_DIRECTORY / "surfaces.uai.gz"
DEMO_PIPELINE = EXAMPLES_DIRECTORY / "ori.toml"
BASELINE_CODE = "import numba, scipy.sparse"
COMPILATION_CODE = f"{BASELINE_CODE}; numba.njit(lambda x: x + 1)(1)"
#: The example of the README.
GRID_CODE = """
import numpy as np, oriframe as of
costs = np.random.default_rng(0).random({shape})
of.solve(of.Model.grid(costs, weights=0.3), "{pipeline}", time_limit=10)
"""


def _run_python(*arguments: object, **environment: str) -> None:
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def _measure_warm_starts(directory: Path) -> Iterator[Row]:
    rng = create_rng(0)
    tiny_path, small_path = directory / "tiny.uai", directory / "small.uai"
    of.write(of.Model.grid(rng.random((2, 2, 3))), tiny_path)
    of.write(of.Model.grid(rng.random((10, 10, 3)), weights=0.3), small_path)
    baseline_seconds, _ = time_best_of_three(_run_python, "-c", BASELINE_CODE)
    yield f'python -c "{BASELINE_CODE}"', baseline_seconds, 1.0, ""
    for title, arguments, target_ratio in [
        ("--help", ("--help",), "under 1"),
        ("plugins", ("plugins",), ""),
        ("solve, 4 variables", ("solve", tiny_path), "at most 4"),
        ("solve, 100 variables", ("solve", small_path), "at most 4"),
        ("solve, the demo", ("solve", DEMO_MODEL, "-p", DEMO_PIPELINE), ""),
    ]:
        seconds, _ = time_best_of_three(_run_python, "-m", "oriframe", *arguments)
        yield f"oriframe {title}", seconds, seconds / baseline_seconds, target_ratio


def _measure_cold_starts() -> Iterator[Row]:
    """Time each program with an empty kernel cache, and again with the cache that it leaves."""
    unit_seconds, _ = time_best_of_three(_run_python, "-c", COMPILATION_CODE)
    yield "Numba compiles a trivial function", unit_seconds, 1.0, ""
    for title, arguments in [
        ("`auto`, 20 variables", ("-c", GRID_CODE.format(shape=(4, 5, 4), pipeline="auto"))),
        ("`auto`, 30x40", ("-c", GRID_CODE.format(shape=(30, 40, 4), pipeline="auto"))),
        ("`rrr`, 30x40", ("-c", GRID_CODE.format(shape=(30, 40, 4), pipeline="rrr"))),
        ("the demo", ("-m", "oriframe", "solve", DEMO_MODEL, "-p", DEMO_PIPELINE)),
    ]:
        with tempfile.TemporaryDirectory() as directory:
            first_seconds, _ = time_call(_run_python, *arguments, NUMBA_CACHE_DIR=directory)
            second_seconds, _ = time_call(_run_python, *arguments, NUMBA_CACHE_DIR=directory)
        yield title, first_seconds, first_seconds / unit_seconds, second_seconds


def run_suite() -> None:
    with tempfile.TemporaryDirectory() as directory:
        print_table(
            "Start-up with a warm kernel cache",
            ["command", "s", "ratio", "target ratio"],
            _measure_warm_starts(Path(directory)),
        )
    print_table(
        "Start-up with an empty kernel cache",
        ["program", "first run s", "ratio", "second run s"],
        _measure_cold_starts(),
    )
