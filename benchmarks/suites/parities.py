"""Products of spins: the default pipeline, and each step of the round trip through dimod."""

import math
from collections.abc import Iterator

import dimod
import numpy as np

import oriframe as of
from oriframe_plugins.bridges.dimod import from_dimod, to_dimod

from ..measurement import time_best_of_three
from ..parity_instances import make_labs, make_spin_glass, make_xorsat
from ..reporting import Row, format_energy, print_table
from ..seeds import create_rng

TERM_COUNT, SAMPLE_COUNT = 200_000, 20


def _measure_solves() -> Iterator[Row]:
    for name, model in {
        "LABS, 20 spins": make_labs(20),
        "LABS, 40 spins": make_labs(40),
        "3-XOR-SAT, 10,000 variables, 20,000 equations": make_xorsat(10_000, 20_000, 3),
        "3-XOR-SAT, 100,000 variables, 70,000 equations": make_xorsat(100_000, 70_000, 3),
        "30-XOR-SAT, 2,000 variables and constraints": make_xorsat(2000, 2000, 30, math.inf),
        "3-XOR-SAT, 300 variables, 1% of 900 negated": make_xorsat(300, 900, 3, noise=0.01),
        "3-spin glass, 2,000 spins, 6,000 terms": make_spin_glass(2000, 6000, 3),
        "20-spin glass, 100 spins and terms": make_spin_glass(100, 100, 20),
    }.items():
        seconds, result = time_best_of_three(lambda model=model: of.solve(model, threads=1))
        yield name, result.status, format_energy(result.energy), seconds


def _measure_round_trip() -> Iterator[Row]:
    polynomial = to_dimod(make_spin_glass(TERM_COUNT // 10, TERM_COUNT, 4), spins=True)
    seconds, model = time_best_of_three(from_dimod, polynomial)
    yield "`from_dimod`", seconds
    seconds, reduced = time_best_of_three(of.quadratize, model)
    yield "`quadratize`", seconds
    seconds, bqm = time_best_of_three(to_dimod, reduced)
    yield "`to_dimod`", seconds
    values = create_rng(0).integers(2, size=(SAMPLE_COUNT, len(bqm)), dtype=np.int8)
    samples = dimod.SampleSet.from_samples((values, bqm.variables), "BINARY", 0)
    yield f"`lift`, {SAMPLE_COUNT} samples", time_best_of_three(reduced.lift, samples)[0]


def run_suite() -> None:
    print_table("`auto` on parities", ["model", "status", "energy", "s"], _measure_solves())
    print_table(f"{TERM_COUNT:,} products of 4 spins", ["step", "s"], _measure_round_trip())
