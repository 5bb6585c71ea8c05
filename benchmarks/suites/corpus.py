"""The time that the default pipeline takes to a proof, against toulbar2 at its better setting.

Both use one thread, and reading is not timed. Each time has `TIME_OFFSET` added for the ratio, and
no proof counts as twice the limit. The whole suite takes about ten minutes, most of it in toulbar2.
ORIFRAME_MODELS, a regular expression, selects models by file name.
"""

import math
import os
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import oriframe as of

from ..constraint_instances import make_assignment, make_circuit, make_queens, make_sudoku
from ..datasets import get_data_path, iter_corpus
from ..peers import toulbar2
from ..reporting import Row, format_energy, print_table

TIME_LIMIT = 10
TIME_OFFSET = 0.02
#: The absolute and relative accuracy of the reference energies.
REFERENCE_TOLERANCE = 1e-5
GENERATORS: dict[str, Callable[[], of.Model]] = {
    "sudoku, 17 clues": make_sudoku,
    "40 queens": partial(make_queens, 40),
    "40x40 assignment": partial(make_assignment, 40),
    "circuit, 3,000 gates": partial(make_circuit, 100, 3000, 60),
}


def _time_default_pipeline(model: of.Model) -> tuple[float, of.Result]:
    """Time a solve of a copy, which has no cached forms, after one that loads the kernels."""
    of.solve(model, time_limit=0.2, threads=1)
    result = of.solve(model.with_factors(model.factors), time_limit=TIME_LIMIT, threads=1)
    return result.seconds, result


def _iter_models(pattern: str) -> Iterator[tuple[str, of.Model, Path | None, float]]:
    """Yield each model, its file if toulbar2 reads that format, and its reference energy or inf."""
    for file_name, model, reference in iter_corpus(r"\.(uai|LG|wcsp)", pattern):
        path = get_data_path(f"models/{file_name}")
        yield path.name, model, path if ".wcsp" in file_name else None, reference
    for directory in "search", "toulbar2":
        for path in sorted(get_data_path(directory).iterdir()):
            if path.suffix != ".tsv" and re.search(pattern, path.name):
                yield path.name, of.read(path), path if directory == "toulbar2" else None, math.inf


def _compare_solvers(ratios: list[float], counts: Counter[str]) -> Iterator[Row]:
    """Yield one row per model, and accumulate the summary in `ratios` and `counts`."""
    for name, model, path, reference in _iter_models(os.getenv("ORIFRAME_MODELS", "")):
        seconds, result = _time_default_pipeline(model)
        if path:
            peer = toulbar2.solve_file(path, TIME_LIMIT)
        else:
            peer = toulbar2.solve_model(model, TIME_LIMIT)
        is_optimal = result.status == "optimal"
        seconds = seconds if is_optimal else 2.0 * TIME_LIMIT
        peer_seconds = peer.seconds if peer.is_optimal else 2.0 * TIME_LIMIT
        ratios.append((peer_seconds + TIME_OFFSET) / (seconds + TIME_OFFSET))
        threshold = reference + REFERENCE_TOLERANCE * max(abs(reference), 1)
        counts["proved by `auto`"] += is_optimal
        counts["proved by toulbar2"] += peer.is_optimal
        counts["proved by toulbar2 only"] += peer.is_optimal and not is_optimal
        counts["with a reference energy"] += reference < math.inf
        counts["`auto`'s energy above the reference"] += result.energy > threshold
        counts["`auto`'s bound above the reference"] += result.lower_bound > threshold
        energy = format_energy(result.energy)
        yield name.removesuffix(".gz"), model.n_variables, energy, seconds, peer_seconds, ratios[-1]


def _solve_generated_models() -> Iterator[Row]:
    for name, make_model in GENERATORS.items():
        seconds, result = _time_default_pipeline(model := make_model())
        yield name, model.n_variables, result.status, seconds


def run_suite() -> None:
    columns = ["model", "variables", "status", "s"]
    print_table("Constraints as plain tables", columns, _solve_generated_models())
    ratios: list[float] = []
    counts = Counter[str]()
    columns = ["model", "variables", "energy", "auto s", "toulbar2 s", "ratio"]
    print_table(f"Time to a proof, limit {TIME_LIMIT} s", columns, _compare_solvers(ratios, counts))
    if ratios:
        row = len(ratios), statistics.geometric_mean(ratios), min(ratios)
        print_table("Summary", ["models", "geometric mean of the ratios", "least ratio"], [row])
        print_table("Counts", ["models", "count"], counts.items())
