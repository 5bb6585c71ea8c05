"""The interface through which annealing and tabu search drive a labelling."""

import functools
import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Reals, compute_min_costs

#: The indices into the `energies` of a search state.
CURRENT, BEST = range(2)
#: One call of `Search.sample` returns after about this much work, even within a sweep.
MAX_WORK_PER_TEMPERATURE = 2**21
#: Below this number of labels in all, annealing repeats its default schedule up to this many times.
_SMALL_SIZE, _MAX_SCHEDULE_COUNT = 512, 8


class Score(NamedTuple):
    """The rank of a labelling: its number of infinite costs, and then the sum of the others."""

    violation_count: int
    cost: float


class Search(ABC):
    """A labelling that moves one variable at a time, in a model whose `inf` is a penalty.

    The running sums of a search accumulate rounding error, so they only guide it. The model itself
    is evaluated before an incumbent is accepted. Every method may raise OutOfTimeError, after which
    only `update_incumbent` and `restart` are valid.

    Attributes
    ----------
    incumbent : ndarray of uint32
        The best labels so far.
    incumbent_score : Score
        Their score.
    magnitude : float
        A bound on the absolute value of the finite costs of a labelling; for black boxes an
        estimate.
    """

    magnitude: float
    #: The initial temperature, as a quantile of the uphill moves at a local minimum and a factor.
    initial_temperature: tuple[float, float]
    #: The final temperature, in the same form.
    final_temperature: tuple[float, float]
    #: The default number of moves in tabu search.
    default_moves = 100_000
    #: Whether `sample` can be focused.
    can_focus = False

    def __init__(self, model: of.Model, start: Indices) -> None:
        self.model, self.incumbent = model, start.astype(np.uint32)
        self.incumbent_score = self.compute_score(self.incumbent)
        #: How many times annealing runs its default schedule, which is short on a small model.
        self.default_schedule_count = min(
            max(_SMALL_SIZE // int(model.n_labels.sum()), 1), _MAX_SCHEDULE_COUNT
        )

    @property
    def is_feasible(self) -> bool:
        """Whether the incumbent violates no hard constraint."""
        return not self.incumbent_score.violation_count

    @property
    def is_optimal(self) -> bool:
        """Whether the incumbent has the least cost of every factor, as in a satisfied formula."""
        return self.is_feasible and self.incumbent_score.cost <= self._min_energy

    @functools.cached_property
    def _min_energy(self) -> float:
        form, n_labels = self.model.canonical, self.model.n_labels
        minima = (compute_min_costs(b, n_labels) for b in (form.unary_factors, *form.interactions))
        return form.constant + sum(float(costs.sum(dtype=np.float64)) for costs in minima)

    @property
    def max_useful_steps(self) -> int:
        """A number of moves or sweeps that far exceeds the number of labellings, or is huge."""
        counts = self.model.allowed_counts
        return 64 * math.prod(counts[counts > 1][:56].tolist())

    def compute_score(self, labels: Indices) -> Score:
        """Evaluate the model at `labels`."""
        if (energy := self.model.energy(labels)) < np.inf:
            return Score(0, energy)
        form, labels = self.model.canonical, self.model.as_labels(labels)
        batches = form.unary_factors, *form.interactions
        costs = np.concatenate([[form.constant], *(b.compute_costs(labels) for b in batches)])
        is_finite = costs < np.inf
        return Score(max(int((~is_finite).sum()), 1), float(costs[is_finite].sum()))

    def update_incumbent(self, run: of.Run) -> None:
        """Accept and report the best labels since the last restart, if they are an improvement."""
        labels = self.get_best_labels()
        is_new = (labels != self.incumbent).any()
        if is_new and (score := self.compute_score(labels)) < self.incumbent_score:
            self.incumbent, self.incumbent_score = labels, score
            run.report(np.inf if score.violation_count else score.cost)

    @abstractmethod
    def get_labels(self) -> Array:
        """Return a copy of the current labels."""

    @abstractmethod
    def get_best_labels(self) -> Array:
        """Return a copy of the best labels since the last restart."""

    @abstractmethod
    def restart(self, labels: Array, run: of.Run) -> None:
        """Continue from `labels`."""

    @abstractmethod
    def descend(self, labels: Array, run: of.Run) -> None:
        """Restart from a local minimum that is no worse than `labels`."""

    @abstractmethod
    def list_deltas(self) -> Reals:
        """Return the change in energy of each single-variable move, just after a restart."""

    @abstractmethod
    def sample(
        self, temperature: float, visit: int, end: int, is_focused: bool, run: of.Run
    ) -> int:
        """Resample the variables cyclically, up to visit `end`; return the next visit's index.

        If it `is_focused`, only the variables of violated constraints move.
        """

    @abstractmethod
    def run_tabu_phase(self, max_moves: int, run: of.Run) -> int:
        """Make at most `max_moves` tabu moves, update the incumbent and perturb; count them."""


def draw_labels(model: of.Model, run: of.Run) -> Indices:
    """Draw one of the allowed labels of each variable."""
    space = model.canonical.label_space
    return space.labels[space.offsets[:-1] + run.rng.integers(space.counts)]
