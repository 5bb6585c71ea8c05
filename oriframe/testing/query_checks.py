"""The contracts of a solver's optional methods for batches and queries, checked on one case."""

import contextlib
import math

import numpy as np

from ..components import Solution, Solver
from ..model import Model, Unary
from ..numerics import RELATIVE_TOLERANCE, Reals
from ..queries.dispatch import REFUSALS, dispatch_enumeration, dispatch_min_marginals
from ..runtime import Run, solve_batch
from .cases import Case
from .errors import require
from .fixed_point import compute_rounded_energies
from .oracle import Oracle, compute_enumerated_magnitude

#: The number of labellings to enumerate, and of items in a batch.
_COUNT = 3
#: One in this many random cases is checked.
_CASE_INTERVAL = 3


def check_optional_methods(solver: Solver, case: Case) -> None:
    """Check each optional method that `solver` overrides, unless it refuses the model."""
    if case.seed % _CASE_INTERVAL:
        return
    checks = {
        "prepare_batch": _check_batch,
        "compute_min_marginals": _check_min_marginals,
        "bound_min_marginals": _check_min_marginal_bounds,
        "iter_best_labellings": _check_enumeration,
    }
    for name, check in checks.items():
        if getattr(type(solver), name) is not getattr(Solver, name):
            with contextlib.suppress(*REFUSALS):
                check(solver, case.model.normalized)


def _check_batch(solver: Solver, model: Model) -> None:
    rng, shape = np.random.default_rng(0), (_COUNT, model.n_variables, model.max_labels)
    unaries = rng.integers(-3, 4, shape) * 2.0 ** math.frexp(model.cost_statistics.typical_step)[1]
    if solver.accepts.hard_constraints:
        unaries[-1, rng.random(shape[1:]) < 0.2] = np.inf
    unaries[:, np.arange(model.max_labels) >= model.n_labels[:, None]] = np.inf
    for unary, result in zip(unaries, solve_batch(model, unaries, solver, threads=1), strict=True):
        item = model.with_factors([*model.factors, Unary(unary)])
        labels, persistent = result.labels.ravel(), result.persistent.ravel()
        if result.tolerance < math.inf:
            solution = Solution(labels, result.lower_bound, persistent, energy=result.energy)
            context = f"in a batch item with the unary costs {unary.tolist()}, "
            Oracle(item).check_claims(solution, result.tolerance, context)


def _check_min_marginals(solver: Solver, model: Model, *, is_exact: bool = True) -> None:
    if (table := compute_rounded_energies(model)).min() == math.inf:
        return
    expected = np.full((model.n_variables, model.max_labels), np.inf)
    for variable, count in enumerate(model.n_labels):
        expected[variable, :count] = np.moveaxis(table, variable, 0).reshape(count, -1).min(axis=1)
    labels, gaps = dispatch_min_marginals(solver, model, Run(), exact=is_exact)
    require((energy := model.energy(labels)) < math.inf, "wrong min-marginals", "forbidden labels")
    actual = gaps + energy
    is_valid = _are_close(actual if is_exact else np.maximum(actual, expected), expected, model)
    evidence = f"got {actual.tolist()}, but the min-marginals are {expected.tolist()}"
    require(is_valid, "wrong min-marginals", evidence)


def _check_min_marginal_bounds(solver: Solver, model: Model) -> None:
    _check_min_marginals(solver, model, is_exact=False)


def _check_enumeration(solver: Solver, model: Model) -> None:
    table = compute_rounded_energies(model)
    if not len(expected := np.sort(table[table < np.inf])[:_COUNT]):
        return
    found = dict.fromkeys(map(tuple, dispatch_enumeration(solver, model, _COUNT, Run())))
    actual = np.array([table[labels] for labels in found][:_COUNT])
    evidence = f"got the energies {actual.tolist()}, but the lowest are {expected.tolist()}"
    require(_are_close(actual, expected, model), "wrong ranking", evidence)


def _are_close(actual: Reals, expected: Reals, model: Model) -> bool:
    tolerance = RELATIVE_TOLERANCE * compute_enumerated_magnitude(model)
    return actual.shape == expected.shape and np.allclose(actual, expected, 0, tolerance)
