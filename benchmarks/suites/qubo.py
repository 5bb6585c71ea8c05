"""QUBO and max-cut: oriframe in half the time of dwave-samplers' simulated annealer."""

from collections.abc import Iterator

import numpy as np

import oriframe as of

from ..measurement import time_call
from ..peers.dwave import anneal_qubo
from ..qubo_instances import (
    Qubo,
    make_beasley,
    make_max_cut,
    make_planar_edges,
    make_random_edges,
    make_torus_edges,
)
from ..reporting import Row, print_table
from ..seeds import create_rng

_PIPELINES = "auto", "anneal", "tabu"
#: The peer's reads and sweeps, and the number of seeds over which energies are averaged.
_BUDGETS = (1, 1000, 5), (10, 1000, 2), (1, 20_000, 2)


def _iter_instances() -> Iterator[tuple[str, Qubo]]:
    rng = create_rng(0)
    yield "QUBO, 2,500, 10% dense", make_beasley(2500, 0.1, rng)
    yield "QUBO, 1,000, complete", make_beasley(1000, 1, rng)
    for name, edges, weights in (
        ("complete, 800", make_random_edges(800, 1, rng), "normal"),
        ("random, 800, 6% dense", make_random_edges(800, 0.06, rng), "1"),
        ("random, 2,000, 1% dense", make_random_edges(2000, 0.01, rng), "+-1"),
        ("torus, 800", make_torus_edges(100, 8), "+-1"),
        ("torus, 3,000", make_torus_edges(50, 60), "normal"),
        ("planar, 800", make_planar_edges(800, rng), "1"),
    ):
        yield f"max-cut, {name}, weights {weights}", make_max_cut(edges, weights, rng)


def _measure_energies() -> Iterator[Row]:
    for name, qubo in _iter_instances():
        for pipeline in _PIPELINES:  # loads the kernels
            of.solve(qubo.build_model(), pipeline, time_limit=0.1)
        for reads, sweeps, seed_count in _BUDGETS:
            seeds = range(seed_count)
            runs = [time_call(anneal_qubo, qubo, reads, sweeps, seed) for seed in seeds]
            (seconds, _), peer_energy = min(runs), np.mean([energy for _, energy in runs])
            row = [name, f"{reads} x {sweeps}", seconds, f"{peer_energy:.1f}"]
            for pipeline in _PIPELINES:
                energies = [
                    of.solve(qubo.build_model(), pipeline, time_limit=seconds / 2, seed=seed).energy
                    for seed in seeds
                ]
                row.append(f"{np.mean(energies) - peer_energy:+.1f}")
            yield row


def run_suite() -> None:
    columns = ["model", "reads x sweeps", "peer s", "peer energy"]
    columns += [f"`{pipeline}` - peer" for pipeline in _PIPELINES]
    print_table("Mean energy in half the peer's time", columns, _measure_energies())
