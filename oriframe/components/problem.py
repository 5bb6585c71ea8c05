"""The values that pass between the stages of a pipeline."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from ..model import Model, condition
from ..model.small_components import minimise_small_components
from ..numerics import Array, Indices, Mask, Reals, freeze


@attrs.frozen(eq=False)
class Problem:
    """The input of a solver or a preprocessor.

    Attributes
    ----------
    model : Model
        The energy to minimise.
    init : ndarray of shape (n_variables,), optional
        The warm start. The verified answer is never worse than it.
    hints : mapping
        Further starting information, such as flows, by class. A component may ignore it.
    """

    model: Model
    init: Indices | None = None
    hints: Mapping[type, Any] = attrs.field(factory=dict)

    @property
    def start(self) -> Indices:
        """`init`, or else the label of least unary cost for each variable."""
        if self.init is not None:
            return self.init
        return self.model.canonical.find_cheapest_labels()

    def get_hint[H](self, hint_type: type[H]) -> H | None:
        """Return the hint of class `hint_type`, or None if the problem has none."""
        return self.hints.get(hint_type)

    def with_hint(self, hint: object) -> Self:
        """Return this problem with `hint`, which replaces any hint of the same class."""
        return type(self)(self.model, self.init, {**self.hints, type(hint): hint})


@attrs.frozen(eq=False)
class Solution:
    """The answer of a solver.

    Attributes
    ----------
    labels : array_like of shape (n_variables,)
        The label of each variable.
    lower_bound : float, default -inf
        A lower bound on the minimum energy.
    persistent : bool ndarray of shape (n_variables,), optional
        The variables that are proved to take these labels, jointly, in one optimum.
    energy : float
        The energy of `labels`. `Run.solve` computes it, and ignores a value from the solver.
    """

    labels: Array
    lower_bound: float = -np.inf
    persistent: Mask | None = None
    energy: float = attrs.field(default=np.nan, kw_only=True)

    @classmethod
    def proved(cls, labels: Array) -> Self:
        """Claim that `labels` is optimal; if its energy is `inf`, that the model is infeasible."""
        return cls(labels, persistent=np.ones(len(labels), bool))

    @property
    def n_persistent(self) -> int:
        """The number of persistent variables."""
        return 0 if self.persistent is None else int(np.count_nonzero(self.persistent))

    @property
    def is_proved(self) -> bool:
        """Whether every variable is persistent, so that `labels` is optimal."""
        return self.n_persistent == len(self.labels)


class MinMarginals(NamedTuple):
    """The answer of `Solver.compute_min_marginals`.

    Attributes
    ----------
    labels : ndarray of shape (n_variables,)
        An optimal labelling. If it is forbidden, the model is infeasible and `gaps` is ignored.
    gaps : float64 ndarray of shape (n_variables, max_labels)
        The least energy with each variable at each label, minus the energy of `labels`.
    """

    labels: Array
    gaps: Reals


@attrs.frozen(eq=False)
class Simplified:
    """The answer of a preprocessor.

    Attributes
    ----------
    problems : sequence of Problem
        Independent subproblems.
    lift : callable
        Takes one verified `Solution` for each of `problems`, as positional arguments, and returns
        a solution of the original problem.
    """

    problems: Sequence[Problem]
    lift: Callable[..., Solution]

    @classmethod
    def to(cls, problem: Problem) -> Self:
        """Pass on `problem`, which has the original model but may have a new start or hints."""
        return cls([problem], lambda solution: solution)

    @classmethod
    def fixing(cls, problem: Problem, fixed: Mask, labels: Array) -> Self:
        """Remove variables whose optimal labels are proved.

        Parameters
        ----------
        problem : Problem
            The original problem.
        fixed : bool ndarray of shape (n_variables,)
            The variables that take their `labels`, jointly, in one optimum.
        labels : ndarray of shape (n_variables,)
            Entries outside `fixed` are ignored.

        Returns
        -------
        Simplified
            One subproblem, over the other variables. Lifting marks `fixed` as persistent.
        """
        if not fixed.any():
            return cls.to(problem)
        free = np.flatnonzero(~fixed)

        def lift(solution: Solution) -> Solution:
            all_labels, persistent = labels.astype(np.uint32), fixed.copy()
            all_labels[free] = solution.labels
            if solution.persistent is not None:
                persistent[free] = solution.persistent
            return Solution(all_labels, solution.lower_bound, persistent)

        init = None if problem.init is None else freeze(problem.init[free])
        return cls([Problem(condition(problem.model, fixed, labels), init, problem.hints)], lift)

    @classmethod
    def chain(cls, steps: Sequence[Simplified]) -> Self:
        """Compose one or more `steps`, each made from the only subproblem of the one before."""
        lifts = [step.lift for step in reversed(steps)]

        def lift(solution: Solution) -> Solution:
            for lift_step in lifts:
                solution = lift_step(solution)
            return solution

        return cls(steps[-1].problems, lift)


@attrs.frozen(eq=False)
class Reduced:
    """The answer of a reduction.

    Attributes
    ----------
    model : Model
        A binary pairwise model: the original variables, then the auxiliary ones.
    n_original : int
        The number of original variables.
    slack : float, default 0
        A bound on the change of any energy that rounding in the new coefficients causes.
    append_shared : callable, optional
        Appends to the original variables' labels the best labels of the auxiliaries that terms
        share, which must be the first ones. `extend` finds the others.
    """

    model: Model
    n_original: int
    slack: float = 0.0
    append_shared: Callable[[Array], Array] | None = None

    def lift(self, labels: Array) -> Array:
        """Return the entries of `labels` that belong to the original variables."""
        return labels[: self.n_original]

    def extend(self, labels: Array) -> Indices:
        """Append to the original variables' `labels` the auxiliaries' best labels given those.

        Auxiliaries that are connected in groups of more than 8 are each optimised in isolation.
        """
        known = labels if self.append_shared is None else self.append_shared(labels)
        is_known = np.arange(self.model.n_variables) < len(known)
        extended = np.zeros(len(is_known), np.uint32)
        extended[is_known] = known
        extended[~is_known] = minimise_small_components(condition(self.model, is_known, extended))
        return freeze(extended)
