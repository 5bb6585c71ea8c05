"""The speed of order reduction: against dimod, by model size, and by the solver inside ORI."""

from collections.abc import Iterator
from typing import Any

import dimod
import numpy as np

import oriframe as of
from oriframe.quadratization import Terms
from oriframe_plugins.algorithms.message_passing.trws_dual import TrwsDual
from oriframe_plugins.reductions.ori.graph import build_graph
from oriframe_plugins.reductions.ori.nodes import build_nodes

from ..measurement import measure_peak_allocation, time_best_of_three
from ..polynomials import ORI6, make_delaunay_model, make_triangle_scopes
from ..reporting import Row, print_table
from ..seeds import create_rng

TERM_COUNT = 200_000
POINT_COUNTS = 200, 1000
ORI_GRAPH_SOLVERS = {"icm": "icm"} | {
    f"trws, {count}": {"use": "trws", "iterations": count} for count in (1, 3, 10, 100)
}


def _make_scattered_scopes(term_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return uniformly random triples of distinct variables. They rarely share a pair."""
    scopes = np.sort(rng.integers(term_count // 2, size=(term_count, 3)))
    return np.unique(scopes[(np.diff(scopes) > 0).all(axis=1)], axis=0)


def _quadratize_terms(scopes: np.ndarray, weights: np.ndarray, reduction: str) -> of.Quadratized:
    model = of.Model(np.full(scopes.max() + 1, 2), [of.Monomials(scopes, weights)])
    return of.quadratize(model, reduction)


def _compare_with_dimod() -> Iterator[Row]:
    rng = create_rng(0)
    cases = {
        "mesh": make_triangle_scopes(TERM_COUNT // 2, rng),
        "scattered": _make_scattered_scopes(TERM_COUNT, rng),
    }
    for name, scopes in cases.items():
        weights = rng.normal(size=len(scopes))
        terms = dict(zip(map(tuple, scopes.tolist()), weights.tolist(), strict=True))
        peer_seconds, bqm = time_best_of_three(dimod.make_quadratic, terms, 10.0, "BINARY")
        yield name, "dimod", peer_seconds, 1.0, bqm.num_variables - len(np.unique(scopes))
        for reduction in "ish", "ori":
            seconds, reduced = time_best_of_three(_quadratize_terms, scopes, weights, reduction)
            yield name, reduction, seconds, peer_seconds / seconds, reduced.report()["auxiliaries"]


def _measure_scaling() -> Iterator[Row]:
    rng = create_rng(0)
    for term_count in TERM_COUNT // 10, TERM_COUNT, TERM_COUNT * 10:
        scopes = make_triangle_scopes(term_count // 2, rng)
        weights = rng.normal(size=len(scopes))
        row: list[float] = [len(scopes)]
        for reduction in "ish", "ori":
            seconds = time_best_of_three(_quadratize_terms, scopes, weights, reduction)[0]
            peak_bytes = measure_peak_allocation(_quadratize_terms, scopes, weights, reduction)
            row += [seconds / len(scopes) * 1e6, peak_bytes // len(scopes)]
        yield row


def _measure_ori_graph_solvers(reduction: Any, model: of.Model) -> np.ndarray:
    """Return three percentages for each of `ORI_GRAPH_SOLVERS`.

    They are the objective's excess over the optimum, the solve time, and the time to build and
    solve the ORI graph. Times are relative to 100 TRW-S iterations on the reduced model.
    """
    ori: Any = of.Run().load_component(of.Reduction, reduction)
    terms = Terms.from_model(model, ori.candidates, of.Run())
    build_seconds, (graph, _) = time_best_of_three(
        lambda: build_graph(build_nodes(terms, ori.objective), True, of.Run())
    )
    optimum = of.solve(graph, "milp").energy
    # The solver `trws` stops when its bound stalls, so the iterations are run directly.
    reduced = of.quadratize(model, reduction).model
    baseline = time_best_of_three(lambda: TrwsDual(reduced, of.Run()).iterate(100, of.Run()))[0]
    rows = []
    for solver in ORI_GRAPH_SOLVERS.values():
        seconds, result = time_best_of_three(of.Pipeline.from_config(solver).solve, graph)
        excess = result.energy / optimum - 1
        rows.append([excess, seconds / baseline, (seconds + build_seconds) / baseline])
    return np.abs(100 * np.array(rows)).round(3)


def _compare_ori_graph_solvers() -> Iterator[Row]:
    for point_count in POINT_COUNTS:
        models = [make_delaunay_model(point_count, seed) for seed in range(3)]
        for name, reduction in ("ORI6", ORI6), ("ori", "ori"):
            samples = [_measure_ori_graph_solvers(reduction, model) for model in models]
            means = np.mean(samples, axis=0).tolist()
            for solver, row in zip(ORI_GRAPH_SOLVERS, means, strict=True):
                yield f"D{point_count}", name, solver, *row


def run_suite() -> None:
    print_table(
        f"Quadratizing {TERM_COUNT:,} cubic terms",
        ["terms", "method", "s", "ratio", "auxiliaries"],
        _compare_with_dimod(),
    )
    print_table(
        "Time and peak allocation per term of a mesh",
        ["terms", "ish, µs", "ish, bytes", "ori, µs", "ori, bytes"],
        _measure_scaling(),
    )
    print_table(
        "Solvers of the ORI graph; times in % of 100 TRW-S iterations on the reduced model",
        ["models", "reduction", "solver", "% above the optimum", "solve", "build and solve"],
        _compare_ori_graph_solvers(),
    )
