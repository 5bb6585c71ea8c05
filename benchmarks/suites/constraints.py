"""`Linear` and `AllDifferent` under the default pipeline, against a method written for each."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import optimize
from skimage import data

import oriframe as of

from ..instances import Grid
from ..measurement import time_best_of_three
from ..pairwise_instances import make_segmentation
from ..peers import pymaxflow
from ..reporting import Row, format_energy, print_table
from ..seeds import create_rng

#: A model builder, and a peer that returns labels.
type Instance = tuple[Callable[[], of.Model], Callable[[], np.ndarray]]

_BISECTION_STEPS = 20


def make_size_prior(side_length: int, penalty: float, fraction: float = 0.3) -> Instance:
    """A binary segmentation that pays `penalty` for each pixel by which its area is off target."""
    step = 512 // side_length
    grid = make_segmentation(data.astronaut()[::step, ::step], 2)
    n = side_length**2
    target = round(fraction * n)

    def build_model() -> of.Model:
        prior = of.Linear(np.arange(n), 1, target, target, penalty)
        return of.Model(np.full(n, 2), [*grid.build_model().factors, prior])

    model = build_model()

    def bisect_multiplier() -> np.ndarray:
        high = min(penalty, 512)
        low, candidates = -high, []
        for _ in range(_BISECTION_STEPS):
            price = (low + high) / 2
            priced = Grid(grid.unary + np.array([0, price]), None, grid.weights)
            candidates.append(pymaxflow.solve_instance(priced).ravel())
            low, high = (price, high) if candidates[-1].sum() > target else (low, price)
        return min(candidates[-8:], key=model.energy)

    return build_model, bisect_multiplier


def make_assignment(size: int, seed: int = 0) -> Instance:
    """A square assignment problem with uniform costs."""
    costs = create_rng(seed).random((size, size))
    return (
        lambda: of.Model([size] * size, [of.Unary(costs), of.AllDifferent(np.arange(size))]),
        lambda: optimize.linear_sum_assignment(costs)[1],
    )


def make_knapsack(item_count: int, row_count: int, seed: int = 0) -> Instance:
    """A knapsack with `row_count` capacities, and weights of up to a million."""
    rng = create_rng(seed)
    weights = rng.integers(1, 10**6, (row_count, item_count))
    values, capacities = rng.integers(1, 1000, item_count), weights.sum(axis=1) // 3

    def build_model() -> of.Model:
        scopes = np.broadcast_to(np.arange(item_count), weights.shape)
        rewards = of.Unary(np.outer(values, [0, -1]))
        return of.Model([2] * item_count, [rewards, of.Linear(scopes, weights, upper=capacities)])

    def solve_with_highs() -> np.ndarray:
        rows = optimize.LinearConstraint(weights, ub=capacities)
        options = {"mip_rel_gap": 0}
        result = optimize.milp(
            -values, integrality=1, bounds=(0, 1), constraints=rows, options=options
        )
        return result.x.round()

    return build_model, solve_with_highs


INSTANCES = {
    "size prior, 32x32; bisection": partial(make_size_prior, 32, 500),
    "size prior, 512x512; bisection": partial(make_size_prior, 512, 500),
    "exact size, 128x128; bisection": partial(make_size_prior, 128, np.inf, 0.7),
    "assignment, 100; SciPy": partial(make_assignment, 100),
    "assignment, 1,000; SciPy": partial(make_assignment, 1000),
    "knapsack, 1,000 items; HiGHS": partial(make_knapsack, 1000, 1),
    "5 knapsacks, 60 items; HiGHS": partial(make_knapsack, 60, 5),
}


def _measure_instances() -> Iterator[Row]:
    for name, make_instance in INSTANCES.items():
        build_model, solve_with_peer = make_instance()
        peer_seconds, labels = time_best_of_three(solve_with_peer)
        seconds, result = time_best_of_three(lambda b=build_model: of.solve(b(), threads=1))
        energies = build_model().energy(labels), result.energy, result.lower_bound
        yield name, peer_seconds, seconds, *map(format_energy, energies)


def run_suite() -> None:
    columns = ["model; peer", "peer s", "`auto` s", "peer energy", "`auto` energy", "`auto` bound"]
    print_table("Linear and all-different constraints", columns, _measure_instances())
