"""The iteration loop of block-coordinate dual ascent: when to decode, tighten and stop."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

import oriframe as of
from oriframe.plugin_api import CacheKey, Resumption

from .incumbent import Incumbent
from .reparametrisation import Reparametrisation

#: The relaxation is tightened once an iteration closes at most this fraction of the gap.
_SLOW_GAP_FRACTION = 5e-3
#: An iteration that closes at most this fraction of the gap has stalled.
_STALLED_GAP_FRACTION = 1e-5
#: Ascent stops after this many consecutive decodings with no gain in energy or bound.
_MAX_STALLED_CHECKS = 3
#: The iterations before the first tightening.
_FIRST_TIGHTENING_ITERATION = 4
#: The minimum iterations between two tightenings.
_TIGHTENING_INTERVAL = 24
#: Above this many table entries per sweep, labels are decoded about half as often.
_MAX_FREQUENT_DECODING_WORK = 2**20
#: Up to this many iterations in total, as in a warm start, labels are decoded only at the end.
_MAX_WARM_UP_ITERATIONS = 2
#: The work of an iteration and of a tightening, per unit of `sweep_work`.
_ITERATION_WORK, _TIGHTENING_WORK = 5, 60


class DualAscent(ABC):
    """Messages whose updates never decrease their lower bound."""

    iteration_count = 0
    triplet_count = 0
    #: The approximate work so far, in the unit of `Estimate.work`, and the limit on it.
    work, max_work = 0.0, np.inf
    #: The approximate cost of a sweep, in table entries.
    sweep_work: float
    _stalled_checks = 0
    _next_tightening = _FIRST_TIGHTENING_ITERATION
    _is_slow = False

    @abstractmethod
    def iterate(self, count: int, run: of.Run) -> float:
        """Run `count` forward and backward sweeps, or until `run` expires; return a valid bound."""

    @abstractmethod
    def propose_labels(self, incumbent: Incumbent, run: of.Run) -> None:
        """Update `incumbent` with the decoded labels, or raise OutOfTimeError."""

    @abstractmethod
    def reparametrise(self, run: of.Run) -> Reparametrisation:
        """Spread the energy above the bound evenly over the factors, or raise OutOfTimeError."""

    def tighten(self, gap: float, run: of.Run) -> bool:
        """Tighten the relaxation and return whether it changed, or raise OutOfTimeError."""
        return False

    def run_iterations(self, incumbent: Incumbent, max_iterations: int, run: of.Run) -> bool:
        """Return True on reaching `max_iterations` in total; False on any other end."""
        while not (
            run.expired or incumbent.is_proved or self._stalled_checks >= _MAX_STALLED_CHECKS
        ):
            if self.iteration_count >= max_iterations:
                return True
            if self.work >= self.max_work:
                break
            with contextlib.suppress(of.OutOfTimeError):
                self._run_batch(incumbent, max_iterations, run)
        return False

    def _run_batch(self, incumbent: Incumbent, max_iterations: int, run: of.Run) -> None:
        """Tighten if it is due, run a batch of iterations, decode, and measure the progress."""
        completed = self.iteration_count
        if self._is_slow and completed >= self._next_tightening:
            self._next_tightening = completed + _TIGHTENING_INTERVAL
            self.work += _TIGHTENING_WORK * self.sweep_work
            if self.tighten(incumbent.gap, run):
                self._stalled_checks = 0
        count = min(1 + completed // 2, 10 + completed // 20)
        if self.sweep_work > _MAX_FREQUENT_DECODING_WORK:
            count = 2 * count - 1
        if max_iterations <= _MAX_WARM_UP_ITERATIONS:
            count = max_iterations
        count = min(count, max_iterations - completed)
        old_energy, old_bound = incumbent.energy, incumbent.bound
        incumbent.update_bound(self.iterate(count, run))
        self.iteration_count += count
        self.work += count * _ITERATION_WORK * self.sweep_work * (2 if self.triplet_count else 1)
        if incumbent.bound < np.inf:
            self.propose_labels(incumbent, run)
        gain = incumbent.bound - old_bound
        scale = count * (incumbent.gap if incumbent.gap < np.inf else abs(incumbent.bound))
        self._is_slow = gain <= _SLOW_GAP_FRACTION * scale
        has_improved = incumbent.energy < old_energy or gain > _STALLED_GAP_FRACTION * scale
        self._stalled_checks = 0 if has_improved else self._stalled_checks + 1


_STORED_ASCENT = CacheKey[tuple[of.Model, object, DualAscent]]()


def resume_ascent(
    problem: of.Problem,
    run: of.Run,
    create: Callable[[of.Model, of.Run], DualAscent],
    options: object = None,
) -> DualAscent:
    """Under the hint `Resumption`, return the last ascent with this model and these `options`."""
    if problem.get_hint(Resumption) is None:
        return create(problem.model, run)
    stored = run.memory.pop(_STORED_ASCENT, None)
    if stored is None or stored[0] is not problem.model or stored[1] != options:
        del stored  # frees its messages before the new ones are allocated
        stored = problem.model, options, create(problem.model, run)
    run.memory[_STORED_ASCENT] = stored
    return stored[2]
