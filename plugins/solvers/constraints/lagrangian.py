"""Lagrangian relaxation of `Linear`, `AllDifferent` and `LabelCost` factors.

Each row is replaced by a multiplier times its violation, and each label cost by fixed shares. That
changes only the unary costs. An inner solver minimises the rest, from the flows or messages of its
last call. Its bound holds for the model at any multipliers.
"""

import contextlib
import math
from typing import Any

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    MULTIPLIER_ERROR,
    Canonical,
    Indices,
    Reals,
    compute_magnitude_bound,
    freeze,
    transfer_certificate,
)

from ...algorithms.constraints.label_shares import add_label_shares
from ...algorithms.constraints.matching import is_assignment_problem, match_labels
from ...algorithms.constraints.multipliers import DualPoint, SubgradientSearch, TangentSearch
from ...algorithms.constraints.rows import CONSTRAINT_TYPES, build_constraint_rows
from ...algorithms.estimates import count_steps, rate_smallness

_RELAXED_TYPES = *CONSTRAINT_TYPES, of.LabelCost
#: After this fraction of a time limit no new multipliers are tried, which leaves time for repair.
_ASCENT_TIME_FRACTION = 0.4
#: A repair raises each penalty through these multiples of its multiplier, so that the cheapest
#: changes come first.
_PENALTY_RATIOS = 1.03, 1.1, 1.3, 1.7, 2.5, 4, 16, 256


@attrs.frozen
class Lagrangian(of.Solver):
    """Moves constraints and label costs into the unary costs, for labels and a bound.

    Parameters
    ----------
    solver : Solver
        Solves the model without its `Linear`, `AllDifferent` and `LabelCost` factors, once for each
        value of the multipliers.
    iterations : int
        The maximum number of such solves.
    """

    paper = "Held, Wolfe and Crowder 1974; Lim, Jung and Kohli 2010"
    # The error of the bound is known only for types that list their costs.
    accepts = of.Accepts(
        factor_types=(
            *_RELAXED_TYPES,
            of.HigherOrderPotts,
            of.SparseUnary,
            of.Difference,
            of.WeightedTable,
        )
    )
    gives_bound = True

    solver: of.Solver = "auto"  # type: ignore[assignment]
    iterations: int = attrs.field(default=100, validator=attrs.validators.ge(1))

    def passes(self, option: str, traits: of.Traits) -> of.Traits | None:
        return None if traits.factor_types & set(_RELAXED_TYPES) else traits

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        model = structure.model
        if model.traits.factor_types.isdisjoint((*_RELAXED_TYPES, of.HigherOrderPotts)):
            return None
        others = [b for b in model.canonical.interactions if not isinstance(b, _RELAXED_TYPES)]
        if model.traits.factor_types.isdisjoint(CONSTRAINT_TYPES):  # there are no multipliers
            inner: Any = {"use": "trws", "iterations": 3}
            solver = attrs.evolve(self, solver=inner, iterations=1)
            work = 50 * structure.link_label_count
            return (
                None if budget else of.Estimate(solver, work, "a bound for label costs and cliques")
            )
        if any(batch.order > 2 for batch in others):
            bounding = {"use": "srmp", "iterations": 10, "tightening": 0}
        else:
            bounding = (
                {"use": "qpbo"} if model.max_labels == 2 else {"use": "trws", "iterations": 10}
            )
        iteration_work = 3e5 + 30 * structure.link_label_count
        iterations = count_steps(budget, 0, iteration_work, 30 + 170 * rate_smallness(structure))
        chain: Any = {"use": "chain", "solvers": [bounding, "icm"]}
        solver = attrs.evolve(self, solver=chain, iterations=iterations)
        return of.Estimate(solver, iterations * iteration_work, "long constraints", priority=4)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        model = problem.model
        if not any(isinstance(b, _RELAXED_TYPES) for b in model.canonical.interactions):
            return run.solve(self.solver, problem)
        ascent_run = run.limited(run.remaining * _ASCENT_TIME_FRACTION)
        dual = _Dual(problem, self.solver, run)
        search_type = TangentSearch if len(dual.rows.lower) == 1 else SubgradientSearch
        search = search_type(dual.rows, dual.cost_step)
        multipliers: Reals | None = np.zeros(len(dual.rows.lower))
        for iteration in range(1, self.iterations + 1):
            if multipliers is None or dual.is_finished or (iteration > 1 and ascent_run.expired):
                break
            point = dual.evaluate_multipliers(multipliers)
            run.record(iterations=iteration)
            multipliers = search.propose_multipliers(point, dual.energy) if point else None
        with contextlib.suppress(of.OutOfTimeError):
            # Without constraints there is nothing to repair, and a warm start is a better answer.
            for point in search.candidates if len(dual.rows.lower) or problem.init is None else ():
                dual.repair_labels(point)
        return dual.create_solution()


class _Dual:
    """The relaxed problems of a model, with the best labels and the best bound so far."""

    def __init__(self, problem: of.Problem, solver: of.Solver, run: of.Run) -> None:
        self._model = model = problem.model
        self._solver, self._run, self._inner_run = solver, run, run.with_persistent_memory()
        batches = model.canonical.interactions
        # The `Linear` batches come first, so that their factors are the first rows.
        self._constraints = [b for t in CONSTRAINT_TYPES for b in batches if isinstance(b, t)]
        self._others = tuple(b for b in batches if not isinstance(b, _RELAXED_TYPES))
        self._label_costs = [b for b in batches if isinstance(b, of.LabelCost)]
        self._space = model.canonical.label_space
        for batch in self._label_costs:
            self._space = add_label_shares(batch, self._space, run)
        self.rows = build_constraint_rows(self._constraints, self._space)
        self.cost_step = (
            self._relax_rows(np.zeros(len(self.rows.lower))).cost_statistics.typical_step or 1.0
        )
        self._warm_start, self.labels = problem.init, model.as_labels(problem.start)
        self.energy = model.energy(self.labels)
        self._best: tuple[of.Solution, of.Model] | None = None

    @property
    def is_finished(self) -> bool:
        """Whether the run has expired, or the bound has reached the energy."""
        if self._run.expired or self._best is None:
            return self._run.expired
        bound, model = self._best[0].lower_bound, self._model
        if self.energy == math.inf:  # the dual of an infeasible model can grow without limit
            constant = model.canonical.constant
            return bound > constant + abs(constant) + 2 * compute_magnitude_bound(model)
        return model.get_tolerance(self.labels).closes_gap(bound, self.energy)

    def _compute_costs(self, multipliers: Reals) -> Reals:
        """Add the multipliers to the unary cost of each pair, and round down."""
        rows, costs = self.rows, self._space.costs
        terms = rows.values * multipliers[rows.rows]
        totals = costs + np.bincount(rows.pairs, terms - MULTIPLIER_ERROR * abs(terms), len(costs))
        return np.nextafter(totals, -np.inf, out=totals, where=totals != costs)

    def _relax_rows(self, multipliers: Reals) -> of.Model:
        model, form = self._model, self._model.canonical
        unary, constant = form.unary_factors, form.constant
        if multipliers.any() or self._label_costs:
            space = self._space._replace(costs=freeze(self._compute_costs(multipliers)))
            if form.is_sparse:
                unary = of.SparseUnary.from_space(space)
            elif len(space.costs) == form.unary.size:
                unary = of.Unary(freeze(space.costs.reshape(form.unary.shape)))
            else:
                unary = of.Unary(space.to_dense(model.max_labels))
            terms = multipliers * self._get_active_bounds(multipliers, 0)
            constant -= math.fsum(terms) + MULTIPLIER_ERROR * float(abs(terms).sum())
        form = Canonical(constant, unary, self._others, model.max_labels)
        return of.Model.from_canonical(model.n_labels, form)

    def _get_active_bounds(self, multipliers: Reals, default: Reals | float) -> Reals:
        """Return the bound that each multiplier prices, and `default` where it is 0."""
        return np.select(
            [multipliers > 0, multipliers < 0], [self.rows.upper, self.rows.lower], default
        )

    def _compute_sums(self, labels: Indices) -> Reals:
        is_chosen = self._space.labels == np.repeat(labels, self._space.counts)
        return self.rows.sum_rows(self.rows.values * is_chosen[self.rows.pairs])

    def evaluate_multipliers(self, multipliers: Reals) -> DualPoint | None:
        """Solve the relaxed problem. Returns None if no feasible labelling of it was found."""
        relaxed, rows = self._relax_rows(multipliers), self.rows
        if self._others:
            solution = self._inner_run.solve(self._solver, of.Problem(relaxed, self._warm_start))
        else:
            labels = relaxed.as_labels(relaxed.canonical.find_cheapest_labels())
            solution = of.Solution(labels, energy := relaxed.energy(labels), energy=energy)
        if self._best is None or solution.lower_bound > self._best[0].lower_bound:
            self._best = solution, relaxed
        self._warm_start = solution.labels
        self._update_incumbent(solution.labels)
        if solution.energy == math.inf:
            return None
        sums = self._compute_sums(solution.labels)
        slopes = sums - self._get_active_bounds(multipliers, sums.clip(rows.lower, rows.upper))
        return DualPoint(multipliers, solution.labels, solution.energy, slopes)

    def _update_incumbent(self, labels: Indices) -> None:
        if (energy := self._model.energy(labels)) < self.energy:
            self.labels, self.energy = labels, energy
            self._run.report(energy)

    def repair_labels(self, point: DualPoint) -> None:
        """Move from a relaxed solution to a local minimum of the model, by rising penalties."""
        if self.is_finished:
            return
        model, rows, labels = self._model, self.rows, point.labels
        matched = [batch for batch in self._constraints if isinstance(batch, of.AllDifferent)]
        if matched and is_assignment_problem(matched):
            # Leaving the relaxed solution costs a step, which stands for the other factors.
            is_changed = self._space.labels != np.repeat(labels, self._space.counts)
            costs = self._compute_costs(point.multipliers) + self.cost_step * is_changed
            space = self._space._replace(costs=freeze(costs))
            if (found := match_labels(matched, space, self._run)) is not None:
                labels = model.as_labels(found)
        run = self._run.alone()
        for ratio in _PENALTY_RATIOS if len(matched) < len(self._constraints) else ():
            if not rows.compute_violations(self._compute_sums(labels)).any():
                break
            priced = self._limit_penalties(point.multipliers, ratio)
            labels = run.solve("icm", of.Problem(priced, labels)).labels
        self._update_incumbent(run.solve("icm", of.Problem(model, labels)).labels)

    def _limit_penalties(self, multipliers: Reals, ratio: float) -> of.Model:
        """Return the model with each `Linear` penalty at most `ratio` times its multiplier."""
        form, batches, start = self._model.canonical, [*self._others, *self._label_costs], 0
        for batch in self._constraints:
            if isinstance(batch, of.Linear):
                prices = abs(multipliers[start : (start := start + len(batch))])
                units = self.cost_step / abs(batch.coefficients).mean(axis=1)
                penalty = np.minimum(batch.penalty, ratio * np.where(prices, prices, units))
                batches.append(of.Linear(**batch.arrays() | {"penalty": penalty}))
            else:
                batches.append(batch)
        return of.Model.from_canonical(self._model.n_labels, form.with_interactions(batches))

    def create_solution(self) -> of.Solution:
        """Return the best labels, with the best bound less the error of the inner solver."""
        if self._best is None:
            return of.Solution(self.labels)
        solution, relaxed = self._best
        if solution.lower_bound == math.inf:
            return of.Solution.proved(self.labels)
        self._run.record(slack=0.0)  # the relaxed costs cancel, as those of a reduction do
        is_proved = np.zeros(len(self.labels), bool)
        return transfer_certificate(solution, relaxed, 0.0, self._model, self.labels, is_proved)
