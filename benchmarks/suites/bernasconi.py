"""Low-autocorrelation binary sequences: dense quartic models with known optima (Mertens 1996).

The energy of the spins s is the sum over k >= 1 of (sum_i s_i s_{i+k})^2. `auto` proves optimality
only for the smallest model, so each run is stopped when it reaches the optimal energy.
"""

import itertools
import threading

import oriframe as of

from ..parity_instances import make_labs
from ..reporting import Row, print_table

#: The optimal energy for each sequence length.
OPTIMAL_ENERGIES = {20: 26, 25: 36, 30: 59, 35: 73, 40: 108}
TIME_LIMIT = 120
SEED_COUNT = 3


def _make_model(length: int) -> of.Model:
    """Return the energy as a polynomial in 0/1 variables."""
    return of.Polynomial.from_model(make_labs(length)).without_zeros().to_model()


def _measure_time_to_optimum(length: int, seed: int) -> Row:
    model, optimum = _make_model(length), OPTIMAL_ENERGIES[length]
    stop, times = threading.Event(), []

    def stop_at_optimum(progress: of.Progress) -> None:
        if progress.energy <= optimum:
            times.append(progress.seconds)
            stop.set()

    result = of.solve(
        model, time_limit=TIME_LIMIT, seed=seed, threads=1, stop=stop, observers=[stop_at_optimum]
    )
    seconds = times[0] if times else "not reached"
    return length, model.n_factors, seed, optimum, int(result.energy), seconds


def run_suite() -> None:
    cases = itertools.product(OPTIMAL_ENERGIES, range(SEED_COUNT))
    print_table(
        f"Bernasconi models, time limit {TIME_LIMIT} s",
        ["variables", "terms", "seed", "optimum", "`auto` energy", "seconds to the optimum"],
        itertools.starmap(_measure_time_to_optimum, cases),
    )
