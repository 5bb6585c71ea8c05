"""The simulated annealer of dwave-samplers."""

import time

import dimod
from dwave.samplers import SimulatedAnnealingSampler

from ..qubo_instances import Qubo


def anneal_qubo(qubo: Qubo, reads: int, sweeps: int, seed: int) -> float:
    """Return the least energy of `reads` independent runs."""
    quadratic = *qubo.edges.T, qubo.quadratic.astype(float)
    model = dimod.BQM.from_numpy_vectors(qubo.linear.astype(float), quadratic, 0.0, "BINARY")
    samples = SimulatedAnnealingSampler().sample(
        model, num_reads=reads, num_sweeps=sweeps, seed=seed
    )
    return float(samples.record.energy.min())


def anneal_for_duration(model: dimod.BQM, seconds: float) -> dimod.SampleSet:
    """Return the reads, with the default schedule, that start within `seconds` of CPU time."""
    deadline = time.process_time() + seconds
    return SimulatedAnnealingSampler().sample(
        model, num_reads=1000, seed=0, interrupt_function=lambda: time.process_time() > deadline
    )
