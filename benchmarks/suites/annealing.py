"""Reductions against `dimod.make_quadratic`: auxiliaries, time and annealed energy."""

import statistics
from collections.abc import Iterator
from typing import NamedTuple

import dimod
import numpy as np

import oriframe as of
from oriframe_plugins.bridges.dimod import to_dimod

from .. import annealing_instances as instances
from ..measurement import time_best_of_three, time_call
from ..parity_instances import make_labs
from ..peers.dwave import anneal_for_duration
from ..reporting import Row, print_table

#: The annealer's CPU time for each reduction, and for each of dimod's penalty strengths.
_ANNEALING_SECONDS = 0.3
#: dimod's penalty strengths, as multiples of the largest coefficient of a term that it reduces.
_STRENGTHS = 0.5, 1, 1.5, 2, 3, 5, 8
_REDUCTIONS = "balanced", "compact", "ori", "ish"


class _Family(NamedTuple):
    name: str
    model: of.Model
    is_spin: bool = False


def _iter_families(seed: int) -> Iterator[_Family]:
    yield _Family("dense cubic, 40", instances.make_dense_cubic(40, seed))
    yield _Family("sparse quartic, 100", instances.make_sparse_quartic(100, seed))
    yield _Family(f"LABS, {20 + 5 * seed}", make_labs(20 + 5 * seed), True)
    yield _Family("MAX-3-SAT, 100", instances.make_max_3_sat(100, seed))
    yield _Family("long parities, 60", instances.make_long_parities(60, seed), True)


def _count_auxiliaries(model: of.Model, reduction: object) -> int:
    return of.quadratize(model, reduction).report()["auxiliaries"]


def _run_dimod(polynomial: dimod.BinaryPolynomial) -> int:
    quadratic = dimod.make_quadratic(polynomial, 1.0, polynomial.vartype)
    return quadratic.num_variables - len(polynomial.variables)


def _measure_auxiliaries() -> Iterator[Row]:
    ori, ratios = {"use": "ori", "candidates": ["pairs", "log"], "objective": "auxiliaries"}, []
    for name, model, is_spin in _iter_families(0):
        counts = [_count_auxiliaries(model, config) for config in ("compact", ori, "balanced")]
        peer_count = _run_dimod(to_dimod(model, is_spin))
        ratios.append(counts[0] / peer_count)
        yield name, peer_count, *counts, ratios[-1]
    yield "geometric mean", "", "", "", "", statistics.geometric_mean(ratios)


def _measure_times() -> Iterator[Row]:
    for name, model, is_spin in (
        _Family("dense cubic, 107", instances.make_dense_cubic(107, 0)),
        _Family("sparse quartic, 50,000", instances.make_sparse_quartic(50_000, 0)),
        _Family("LABS, 135", make_labs(135), True),
    ):
        polynomial = to_dimod(model, is_spin)
        peer_seconds, peer_count = time_call(_run_dimod, polynomial)
        seconds, reduced = time_best_of_three(of.quadratize, model, "compact")
        term_count = sum(len(term) > 2 for term in polynomial)
        count = reduced.report()["auxiliaries"]
        yield (
            name,
            term_count,
            peer_count,
            count,
            peer_seconds,
            seconds,
            peer_seconds / seconds,
        )


def _anneal_reduction(model: of.Model, reduction: str) -> list[float]:
    reduced = of.quadratize(model, reduction)
    samples = anneal_for_duration(to_dimod(reduced), _ANNEALING_SECONDS)
    return [model.energy(labels) for labels in reduced.lift(samples)]


def _anneal_dimod(model: of.Model, is_spin: bool) -> Iterator[list[float]]:
    polynomial = to_dimod(model, is_spin)
    scale = max(abs(coefficient) for term, coefficient in polynomial.items() if len(term) > 2)
    for strength in _STRENGTHS:
        quadratic = dimod.make_quadratic(polynomial, strength * scale, polynomial.vartype)
        samples = anneal_for_duration(quadratic, _ANNEALING_SECONDS)
        columns = [samples.variables.index(v) for v in range(model.n_variables)]
        yield [
            model.energy(labels) for labels in (samples.record.sample[:, columns] > 0).astype(int)
        ]


def _format_energies(*runs: list[float]) -> str:
    """Return the best least energy and the best mean energy of `runs`."""
    return f"{min(map(min, runs)):g} ({min(map(np.mean, runs)):.1f})"


def _measure_energies() -> Iterator[Row]:
    for seed in 0, 1:
        for name, model, is_spin in _iter_families(seed):
            energies = [_format_energies(_anneal_reduction(model, r)) for r in _REDUCTIONS]
            yield name, seed, _format_energies(*_anneal_dimod(model, is_spin)), *energies


def run_suite() -> None:
    columns = [
        "model",
        "dimod",
        "`compact`",
        "`ori`, `auxiliaries`",
        "`balanced`",
        "`compact` ratio",
    ]
    print_table("Auxiliaries", columns, _measure_auxiliaries())
    columns = ["model", "seed", "dimod, best strength", *(f"`{name}`" for name in _REDUCTIONS)]
    print_table("Annealed energy: least (mean)", columns, _measure_energies())
    columns = ["model", "terms above degree 2", "dimod auxiliaries", "`compact` auxiliaries"]
    print_table("Time", [*columns, "dimod s", "`compact` s", "ratio"], _measure_times())
