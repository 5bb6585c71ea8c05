"""`auto` against the best single built-in method, on many families at three sizes each.

The target is an energy within 0.2% of that method's, in at most 3 times its time plus 0.3 s, and
further resident memory of at most 8 times the model's arrays plus 128 MB. The best method has the
lowest energy, and is the fastest of those that tie. The held-out families came after `auto`.
ORIFRAME_FAMILIES, a regular expression, selects families by name, and ORIFRAME_SIZES selects
sizes: "small" by default, or a list such as "small,medium,large".
"""

import math
import os
import re
import threading
from collections import Counter
from collections.abc import Iterator, Mapping

import oriframe as of

from ...measurement import measure_rss_growth
from ...reporting import Row, format_energy, print_table
from .families import HELD_OUT_FAMILIES, TUNING_FAMILIES, Family

SIZE_NAMES = "small", "medium", "large"
#: The seconds after which a solve of each size is stopped. It does not see them as a time limit.
TIMEOUTS = 1.5, 4, 12
MAX_EXCESS, MAX_TIME_RATIO, TIME_ALLOWANCE = 0.002, 3, 0.3
MAX_MEMORY_RATIO, MEGABYTE_ALLOWANCE = 8, 128
#: Energies with a smaller relative difference tie.
TIE_EXCESS = 1e-9


def solve_with_timeout(family: Family, model: of.Model, name: str, timeout: float) -> of.Result:
    stop = threading.Event()

    def check_timeout(progress: of.Progress) -> None:  # its clock excludes compilation
        if progress.seconds > timeout:
            stop.set()

    copy = of.Model(model.n_labels, model.factors, shape=model.shape)  # without cached analyses
    return of.solve(
        copy, name, time_limit=family.time_limit, threads=1, stop=stop, observers=[check_timeout]
    )


def compute_excess(energy: float, reference: float) -> float:
    """Return the relative amount by which `energy` exceeds `reference`."""
    if energy == reference or math.isinf(reference):
        return 0.0 if energy == reference else -math.inf
    return (energy - reference) / (abs(reference) or 1)


def find_best_method(
    family: Family, model: of.Model, lower_bound: float, timeout: float
) -> tuple[str, of.Result]:
    """Run the candidates. Once one has reached the optimum, the others get only its time."""
    results: dict[str, of.Result] = {}
    for name in family.candidates.split():
        result = results[name] = solve_with_timeout(family, model, name, timeout)
        lower_bound = max(lower_bound, result.lower_bound)
        if math.isclose(result.energy, lower_bound, rel_tol=TIE_EXCESS, abs_tol=TIE_EXCESS):
            timeout = min(timeout, result.seconds)
    min_energy = min(result.energy for result in results.values())
    ties = (n for n, r in results.items() if compute_excess(r.energy, min_energy) <= TIE_EXCESS)
    name = min(ties, key=lambda name: results[name].seconds)
    return name, results[name]


def _measure_family(family: Family, size: int, timeout: float) -> tuple[Row, list[str]]:
    """Return the measurements on one model, and the targets that `auto` misses."""
    model = family.make_model(size)
    solve_with_timeout(family, model, "auto", timeout / 4)  # kernels take memory when they load
    peak_megabytes, auto = measure_rss_growth(
        solve_with_timeout, family, model, "auto", 4 * timeout
    )
    method, best = find_best_method(family, model, auto.lower_bound, timeout)
    megabytes = sum(a.nbytes for batch in model.factors for a in batch.arrays().values()) / 2**20
    excess = compute_excess(auto.energy, best.energy)
    max_seconds = MAX_TIME_RATIO * (family.time_limit or best.seconds) + TIME_ALLOWANCE
    is_missed = {
        "energy": excess > MAX_EXCESS,
        "time": auto.seconds > max_seconds,
        "memory": peak_megabytes > MAX_MEMORY_RATIO * megabytes + MEGABYTE_ALLOWANCE,
    }
    row = [f"{megabytes:.1f}", f"`{method}`", format_energy(best.energy), best.seconds]
    row += [f"{excess:+.2%}", auto.seconds, peak_megabytes, auto.status]
    return row, [target for target in is_missed if is_missed[target]]


def _measure_families(families: Mapping[str, Family], counts: Counter[str]) -> Iterator[Row]:
    size_names = os.getenv("ORIFRAME_SIZES", "small").split(",")
    pattern = re.compile(os.getenv("ORIFRAME_FAMILIES", ""))
    for name, family in families.items():
        for size, size_name, timeout in zip(family.sizes, SIZE_NAMES, TIMEOUTS, strict=True):
            if size_name in size_names and pattern.search(name):
                row, misses = _measure_family(family, size, timeout)
                counts.update(["models", *(f"{miss} missed" for miss in misses)])
                yield name, size_name, *row, ", ".join(misses)


def run_suite() -> None:
    columns = ["family", "size", "model MB", "best method", "energy", "s"]
    columns += ["`auto` energy", "`auto` s", "`auto` peak MB", "`auto` status", "missed"]
    for title, families in (
        ("Tuning families", TUNING_FAMILIES),
        ("Held-out families", HELD_OUT_FAMILIES),
    ):
        counts: Counter[str] = Counter()
        print_table(title, columns, _measure_families(families, counts))
        print("\n" + "; ".join(f"{name}: {count}" for name, count in counts.items()))
