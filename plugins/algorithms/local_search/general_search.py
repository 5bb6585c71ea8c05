"""The search of a model with factors of any type, on its allowed labels."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    Array,
    Indices,
    Reals,
    compute_magnitude_bound,
    has_infinite_costs,
)

from .constraints import MAX_CHAIN_LENGTH
from .descent import descend_in_place
from .gibbs import sample_labels
from .neighbourhood import Batches, Neighbourhood, classify_batches
from .search import Search, draw_labels
from .state import SearchState, recompute_costs
from .tabu_moves import AggregateCache, apply_best_moves

#: The ratio of the longest phase of tabu search to the shortest.
_PHASE_LENGTH_RATIO = 10
#: A move that evaluates black boxes takes about this many times as long as another.
_BLACK_BOX_SLOWDOWN = 20
#: The least weight of a constraint in tabu search, relative to the mean magnitude of a variable.
_MIN_TABU_WEIGHT = 1e-3
#: Under hard aggregates a phase ends with this many visits of a cold sampler per move.
_VISITS_PER_TABU_MOVE = 16
#: The number of random labellings from which the magnitude of a black box is estimated.
_PROBE_COUNT = 3


class GeneralSearch(Search):
    """The search of any model."""

    initial_temperature = 0.5, 1 / 2
    final_temperature = 0.05, 1 / 8

    def __init__(self, model: of.Model, start: Indices, run: of.Run) -> None:
        super().__init__(model, start)
        batches = classify_batches(model)
        self.magnitude = _estimate_magnitude(model, batches, run)
        penalty = 4 * (self.magnitude or 0.5)
        tables: list[of.Factors] = []
        for batch in batches.tables:
            tables += (
                batch.soften(penalty) if has_infinite_costs(batch, model.n_labels) else [batch]
            )
        self._neighbourhood = Neighbourhood.build(model, batches._replace(tables=tables), run)
        graph, aggregates, black_boxes = self._neighbourhood
        if black_boxes:
            self.default_moves //= _BLACK_BOX_SLOWDOWN
            self.default_schedule_count = 1
        self.can_focus = aggregates is None
        self._is_constrained = bool(aggregates and len(aggregates.hard_factors))
        if self._is_constrained:
            # A swap trades one change in cost for another, so it changes the energy much less.
            self.final_temperature = 0.05, 1 / 64
        local_costs = np.empty(len(graph.space.labels))
        self.state = SearchState(
            labels=self.incumbent.copy(),
            pairs=np.empty(len(start), np.int64),
            local_costs=local_costs,
            move_costs=np.empty_like(local_costs) if aggregates else local_costs,
            entry=np.empty(len(graph.factors.weight), np.int64),
            true_literals=np.empty(len(graph.factors.weight), np.int64),
            best_labels=self.incumbent.copy(),
            energies=np.empty(2),
            violations=np.empty(2),
            penalty=penalty,
            scratch=self._neighbourhood.create_deltas(),
            rng_state=run.rng.integers(1, 2**63, 1, np.uint64),
        )
        self._min_weight = _MIN_TABU_WEIGHT * penalty / len(start)
        self._trail = np.empty((MAX_CHAIN_LENGTH, 2), np.int64)

    def get_labels(self) -> Array:
        return self.state.labels.copy()

    def get_best_labels(self) -> Array:
        return self.state.best_labels.copy()

    def restart(self, labels: Array, run: of.Run) -> None:
        if aggregates := self._neighbourhood.aggregates:
            aggregates.factors["weight"][aggregates.hard_factors] = 0
        self._assign_labels(labels, run)

    def _assign_labels(self, labels: Array, run: of.Run) -> None:
        """Restart with the present weights of the constraints."""
        (graph, aggregates, black_boxes), state = self._neighbourhood, self.state
        state.labels[:] = state.best_labels[:] = labels
        state.pairs[:] = self._neighbourhood.assign_labels(state.labels, run)
        state.best_labels[:], state.energies[:], state.violations[:] = state.labels, 0, 0
        if black_boxes:
            black_boxes.refresh_all(state.labels, run)
        recompute_costs(graph, aggregates, state, run.create_token())

    def descend(self, labels: Array, run: of.Run) -> None:
        self.state.best_labels[:] = labels
        descend_in_place(self._neighbourhood, self.state.best_labels, run)
        self.restart(self.state.best_labels, run)

    def list_deltas(self) -> Reals:
        costs, counts = self.state.move_costs, self._neighbourhood.graph.space.counts
        deltas = costs - costs[self.state.pairs].repeat(counts)
        # Constraint weights are still 0, so a move with a negative delta may be forbidden.
        return np.abs(deltas) if self._is_constrained else deltas

    def sample(
        self, temperature: float, visit: int, end: int, is_focused: bool, run: of.Run
    ) -> int:
        (graph, aggregates, black_boxes), state = self._neighbourhood, self.state
        if black_boxes:
            black_boxes.refresh_level(visit % len(state.labels), state.labels, run)
        # Only a violated table can make a local cost exceed half of the penalty.
        min_cost = state.penalty / 2 if is_focused else -np.inf
        arguments = graph, aggregates, state, self._trail, temperature, min_cost
        return sample_labels(*arguments, visit, end, run.create_token())

    def run_tabu_phase(self, max_moves: int, run: of.Run) -> int:
        n = len(self.incumbent)
        # No one tenure or length suits all models, so each phase draws its own.
        tenure = 4 + n * 0.4 * run.rng.random() ** 2
        length = int(max(n, 32) * 3 * _PHASE_LENGTH_RATIO ** run.rng.random() ** 2)
        self.apply_tabu_moves(move_count := min(length, max_moves), tenure, run)
        if self._is_constrained:  # the sampler has the compound moves
            self.sample(self._min_weight, 0, move_count * _VISITS_PER_TABU_MOVE, False, run)
        self.update_incumbent(run)
        run.require_time()
        is_perturbed = run.rng.random(n) < run.rng.random()
        random_labels = draw_labels(self.model, run)
        self._assign_labels(np.where(is_perturbed, random_labels, self.incumbent), run)
        return move_count

    def apply_tabu_moves(self, move_count: int, tenure: float, run: of.Run) -> None:
        """Make the best move `move_count` times, with tenures of up to `tenure` moves."""
        (graph, aggregates, black_boxes), state = self._neighbourhood, self.state
        tabu_until, token = np.zeros(len(state.local_costs), np.int64), run.create_token()
        cache = AggregateCache.create(aggregates, state)
        arguments = graph, aggregates, state, cache, tabu_until, tenure, self._min_weight
        step = 1 if black_boxes else move_count
        for move in range(0, move_count, step):
            apply_best_moves(*arguments, move, move + step, token)
            if black_boxes:
                black_boxes.refresh_all(state.labels, run)


def _estimate_magnitude(model: of.Model, batches: Batches, run: of.Run) -> float:
    """Return `compute_magnitude_bound`, with a positive estimate for any black boxes."""
    if not batches.black_boxes:
        return compute_magnitude_bound(model)
    form = model.canonical.with_interactions([*batches.tables, *batches.aggregates])
    magnitude = compute_magnitude_bound(of.Model.from_canonical(model.n_labels, form))
    for _ in range(_PROBE_COUNT):
        labels = draw_labels(model, run)
        for batch in batches.black_boxes:
            costs = run.in_time(model, batch.compute_costs, labels)
            magnitude += float(np.abs(costs).sum(where=costs < np.inf))
    return magnitude or 1.0
