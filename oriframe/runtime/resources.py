"""The thread budget of a branch, and the random streams that make results independent of it."""

import functools

import numpy as np


class Resources:
    """The thread budget and the random stream of one branch of a solve."""

    def __init__(self, thread_count: int, seed: int | np.random.Generator) -> None:
        self.thread_count = thread_count
        self._seed = seed

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        # Seeding takes as long as a small stage, and most solvers draw no random numbers.
        return np.random.default_rng(self._seed)

    def reseed(self) -> Resources:
        return Resources(self.thread_count, self._seed)

    def split(self, item_count: int, worker_count: int) -> list[Resources]:
        """Return resources for `item_count` items, of which `worker_count` run at a time."""
        return [
            Resources(self.thread_count // worker_count, rng) for rng in self.rng.spawn(item_count)
        ]
