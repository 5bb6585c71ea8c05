"""Simulated annealing (Kirkpatrick et al. 1983; Geman and Geman 1984).

Each variable in turn draws a label with weight exp(-cost / temperature), or in a binary pairwise
model flips by the Metropolis rule. The temperature falls geometrically between two quantiles of the
costs of leaving a local minimum, so the schedule needs no tuning at any scale of costs. From a
forbidden start, a first phase runs at the far higher temperatures where only the violated
constraints matter.
"""

import contextlib
import math

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import SOLVER_ERROR

from ...algorithms.estimates import count_steps
from ...algorithms.local_search.qubo import is_qubo
from ...algorithms.local_search.search import Search, draw_labels
from ...algorithms.local_search.selection import create_search
from ...algorithms.local_search.work import estimate_sweep_work, rate_local_search

#: The number of sweeps if neither `sweeps` nor a time limit is given.
_DEFAULT_SWEEPS = 1000
#: The sweeps of the first of a series of schedules, and the ratio of each to the one before.
_FIRST_SWEEPS, _SWEEP_RATIO = 16, 8
#: The bounds on the number of temperatures in a schedule, and the labels that one should visit.
_MIN_TEMPERATURES, _MAX_TEMPERATURES, _LABELS_PER_TEMPERATURE = 24, 200, 2**16
#: The visits at the first temperature under a time limit, which measure the speed.
_MIN_TIMED_STEP = 2**12
#: The bounds on the fraction of the remaining time that cooling takes. A descent follows it.
_MIN_COOLING_FRACTION, _MAX_COOLING_FRACTION = 0.8, 0.98
#: The approximate maximum number of moves whose costs determine the temperatures.
_MAX_SAMPLE_SIZE = 100_003
#: In `auto`, the first schedule is shortened to this much work.
_MAX_FIRST_TURN_WORK = 2e10


@attrs.frozen
class Anneal(of.Solver):
    """Simulated annealing, for models of any order.

    Parameters
    ----------
    sweeps : int, optional
        The number of visits to each variable. Under a shorter time limit it cools faster. The
        default without a time limit is 1000, repeated on a small model. With a limit, ever
        longer schedules run until the last fills it, or until two in a row gain nothing.
    until_feasible : bool
        Whether to stop at the first labelling that violates no hard constraint.
    """

    paper = "Kirkpatrick et al. 1983; Geman and Geman 1984"
    accepts = of.Accepts(factor_types=(of.Factors,))

    sweeps: int | None = attrs.field(
        default=None, validator=attrs.validators.optional(attrs.validators.ge(1))
    )
    until_feasible: bool = False

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        if self.until_feasible and not structure.model.forbids_jointly:
            return None
        sweep_work, setup_work = (
            structure.analyse(estimate_sweep_work),
            1e6 + 100 * structure.link_count,
        )
        if self.until_feasible:  # it usually needs a small part of its sweeps
            sweep_work /= 32
            min_count, priority = min(16 + structure.link_count / 64, _DEFAULT_SWEEPS), 1.0
        else:
            min_count, priority = _DEFAULT_SWEEPS, 2 * rate_local_search(structure)
            if not is_qubo(structure.model):
                min_count = min(max(_MAX_FIRST_TURN_WORK / sweep_work, 32), min_count)
        sweeps = count_steps(budget, setup_work, sweep_work, min_count)
        reason = "hard constraints" if self.until_feasible else "frustrated costs"
        return of.Estimate(
            attrs.evolve(self, sweeps=sweeps),
            setup_work + sweeps * sweep_work,
            reason,
            priority,
            # Only a feasible start is of use, and one schedule shows whether it needs one.
            restarts=not (structure.model.forbids_jointly and (budget or self.until_feasible)),
            max_work=math.inf if self.until_feasible else setup_work + min_count * sweep_work,
        )

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        if self.until_feasible and problem.model.energy(problem.start) < math.inf:
            return of.Solution(problem.start)
        start_time, search = run.seconds, create_search(problem, run)
        sweeps = self.sweeps or (_DEFAULT_SWEEPS if run.remaining == math.inf else math.inf)
        with contextlib.suppress(of.OutOfTimeError):
            search.descend(problem.start, run)
            search.update_incumbent(run)
            annealer = _Annealer(search, run.seconds - start_time)
            is_final = self.until_feasible or not search.magnitude
            if not search.is_feasible:
                annealer.find_feasible(sweeps, run if is_final else run.limited(run.remaining / 2))
            if not (is_final or search.is_optimal):
                if problem.model.traits.hard_constraints:
                    search.descend(search.incumbent, run)
                annealer.minimise(sweeps, run)
                is_default = self.sweeps is None and sweeps < math.inf
                for _ in range(search.default_schedule_count - 1 if is_default else 0):
                    search.descend(draw_labels(problem.model, run), run)
                    annealer.minimise(sweeps, run)
        search.update_incumbent(run)
        return of.Solution(search.incumbent)


@attrs.frozen
class _Annealer:
    search: Search
    #: An upper estimate of the time that the descent and evaluation after a schedule take.
    setup_seconds: float

    def find_feasible(self, max_sweeps: float, run: of.Run) -> None:
        """Run ever longer schedules until the incumbent is feasible."""
        # A violated constraint costs three to six times this.
        search, magnitude, sweeps = self.search, self.search.magnitude or 0.5, 0
        first_sweeps = _FIRST_SWEEPS * (_SWEEP_RATIO if search.can_focus else 1)
        max_sweeps = min(max_sweeps, max(search.max_useful_steps, _DEFAULT_SWEEPS))
        with contextlib.suppress(of.OutOfTimeError):
            # A descent from equal labels is a greedy colouring, whatever the costs prefer.
            search.descend(np.zeros_like(search.incumbent), run)
            search.update_incumbent(run)
            while sweeps < max_sweeps and not search.is_feasible:
                sweeps = int(min(sweeps * _SWEEP_RATIO or first_sweeps, max_sweeps))
                if search.can_focus:
                    # Focused sweeps are cheap, and need more noise (Seitz, Alava and Orponen 2005).
                    count = int(min(sweeps * _SWEEP_RATIO, max_sweeps))
                    self._run_schedule(
                        3.5 * magnitude, 1.4 * magnitude, count, run, is_focused=True
                    )
                if not search.is_feasible:
                    self._run_schedule(2 * magnitude, magnitude / 4, sweeps, run)
        search.update_incumbent(run)

    def minimise(self, sweeps: float, run: of.Run) -> None:
        """Run one schedule of `sweeps`, or if that is `inf` a series that fills the time limit."""
        initial, final = _estimate_temperatures(self.search)
        if sweeps < math.inf:
            self._run_schedule(initial, final, int(sweeps), run)
            return
        sweeps, best_score, stall_count = _FIRST_SWEEPS, None, 0
        while stall_count < 2 and not self.search.is_optimal:
            start_time = run.seconds
            self._run_schedule(initial, final, sweeps, run)
            score = self.search.compute_score(self.search.get_best_labels())
            if best_score is None or score < best_score:
                best_score, stall_count = score, 0
            else:
                stall_count += sweeps >= _DEFAULT_SWEEPS
            sweeps, seconds = sweeps * _SWEEP_RATIO, (run.seconds - start_time) * _SWEEP_RATIO
            if stall_count < 2 and seconds * _SWEEP_RATIO > run.remaining:
                self._run_schedule(initial, final, sweeps, run, fills_time=True)
                return

    def _run_schedule(
        self,
        initial: float,
        final: float,
        sweeps: int,
        run: of.Run,
        *,
        fills_time: bool = False,
        is_focused: bool = False,
    ) -> None:
        """Cool from the `initial` to the `final` temperature, then descend to a local minimum."""
        search, start_time, remaining = self.search, run.seconds, run.remaining
        run.require_time()  # so `remaining` is positive
        duration = max(
            _MIN_COOLING_FRACTION * remaining,
            _MAX_COOLING_FRACTION * remaining - self.setup_seconds,
        )
        visit, visit_count = 0, sweeps * search.model.n_variables
        max_step = min(
            visit_count // _MIN_TEMPERATURES, _LABELS_PER_TEMPERATURE // search.model.max_labels
        )
        max_step = max(max_step, visit_count // _MAX_TEMPERATURES, 1)
        end = math.inf if fills_time else visit_count
        # If the sweeps would overrun the time limit, elapsed time drives the schedule.
        while (elapsed := (run.seconds - start_time) / duration) < 1 and visit < end:
            timed_step = visit / elapsed / _MIN_TEMPERATURES if elapsed else math.inf
            step = int(min(max_step, max(timed_step, _MIN_TIMED_STEP)))
            temperature = initial * (final / initial) ** max((visit + step / 2) / end, elapsed)
            visit = search.sample(temperature, visit, visit + step, is_focused, run)
            run.require_time()
        search.update_incumbent(run)
        search.descend(search.get_labels(), run)
        search.update_incumbent(run)


def _estimate_temperatures(search: Search) -> tuple[float, float]:
    """Return the initial and final temperatures, from the uphill moves at a local minimum."""
    deltas, magnitude = search.list_deltas(), search.magnitude
    deltas = deltas[:: len(deltas) // _MAX_SAMPLE_SIZE + 1]
    # A delta above the magnitude bound is a penalty, and one far below it is rounding error.
    deltas = np.sort(deltas[(deltas > SOLVER_ERROR * magnitude) & (deltas <= 2 * magnitude)])
    initial, final = (
        factor * float(deltas[int(quantile * len(deltas))] if len(deltas) else magnitude)
        for quantile, factor in (search.initial_temperature, search.final_temperature)
    )
    return initial, final
