"""A bridge to CP-SAT of OR-Tools, which combines clause learning with branch and cut.

It solves the integer programme of `milp`, from whose rows its presolve recovers the clauses and the
exactly-one constraints. It takes only integers, so costs are scaled and rounded down, and rows are
widened by their rounding errors. Its bound is therefore valid.
"""

import functools
import math
from typing import Any

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    Array,
    canonicalize_factors,
    iter_dense_tables,
    lower_model,
    subtract_table_minima,
)

from ...algorithms.search.polytope import MAX_COLUMNS, NATIVE_TYPES, Programme
from ...algorithms.search.rescaling import Outcome, report_outcome, solve_with_rescaling
from ...algorithms.workers.pool import run_in_worker
from ...algorithms.workers.server import Publish

#: The span and the activity of each row are below 2**_EXACT_BITS, so float64 holds them exactly.
_EXACT_BITS = 53
#: CP-SAT refuses an objective whose terms can sum to 2**62.
_OBJECTIVE_BITS = 61
#: CP-SAT's own time limit is this many seconds early, so that the worker can be reused.
_TIME_MARGIN = 0.05
_WORKER_MODULES = "ortools.sat.python.cp_model", "scipy.sparse", __name__


@attrs.frozen
class CPSAT(of.Solver):
    """Clause learning with branch and cut, by the external solver CP-SAT.

    Parameters
    ----------
    workers : int
        The number of CP-SAT's subsolvers, each in a thread. With more than 1, runs may differ.
    """

    paper = "Perron, Didier and Gay 2023"
    extra = of.Extra("ortools", "ortools")
    accepts = of.Accepts(factor_types=NATIVE_TYPES, consecutive_labels=True)
    exact = True
    gives_bound = True

    workers: int = attrs.field(default=1, validator=attrs.validators.in_(range(1, 1025)))

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        model = problem.model
        if any(_has_inexact_distances(b, model.n_labels) for b in model.canonical.interactions):
            types = tuple(cls for cls in NATIVE_TYPES if cls is not of.Linear)
            lowered = lower_model(model, types, problem.start, consecutive_labels=True)
            solution = self.minimise(of.Problem(lowered.model, lowered.labels), run)
            return of.Solution(lowered.lift(solution.labels), solution.lower_bound)
        programme = run.in_time(model, Programme, run.in_time(model, _extract_clauses, model), run)
        run.record(columns=len(programme.costs), rows=len(programme.row_lower))
        search = functools.partial(self._run_search, model, programme)
        return solve_with_rescaling(search, programme.floors, programme.list_costs(), problem, run)

    def _run_search(
        self, model: of.Model, programme: Programme, span: float, run: of.Run
    ) -> Outcome:
        parameters = {
            "num_workers": self.workers,
            "linearization_level": 2,  # by default its LP omits the rows of the local polytope
            "random_seed": int(run.rng.integers(2**31)),
            "max_time_in_seconds": max(0.9 * run.remaining, run.remaining - _TIME_MARGIN),
        }
        task = functools.partial(_solve_with_cpsat, programme, span, parameters)
        report = functools.partial(report_outcome, model, run)
        outcome = run_in_worker(task, run, modules=_WORKER_MODULES, on_partial=report)
        return (outcome or Outcome()).subtract_input_error(model, span)


def _has_inexact_distances(batch: of.Factors, n_labels: Array) -> bool:
    """Return whether a soft sum's distance can be a fraction, or too large for a column."""
    if not isinstance(batch, of.Linear):
        return False
    values = np.column_stack([batch.coefficients, batch.lower, batch.upper])
    low, high = batch.compute_sum_ranges(n_labels)
    is_inexact = (values != values.round()).any(axis=1) | (high - low >= 2.0**_EXACT_BITS)
    return bool(is_inexact[batch.penalty < np.inf].any())


def _extract_clauses(model: of.Model) -> of.Model:
    """Replace by clauses each table with at most one soft entry, unless nearly all are hard.

    Clause learning is many times slower on a column for each entry.
    """
    form, batches = model.canonical, []
    for batch in form.interactions:
        if (
            not isinstance(batch, of.Table | of.Pairwise)
            or batch.count_table_entries(model.n_labels) > MAX_COLUMNS
        ):
            batches.append(batch)
            continue
        for scopes, tables in iter_dense_tables(batch, model.n_labels):
            minima, excesses = subtract_table_minima(tables)
            rows = excesses.reshape(len(tables), -1)
            is_clausal = ((rows > 0) & (rows < np.inf)).sum(axis=1) <= 1
            is_clausal &= 4 * np.count_nonzero(rows, axis=1) <= 3 * rows.shape[1]
            entries = np.argwhere(excesses := excesses[is_clausal])
            batches += [
                of.Clauses(scopes[is_clausal][entries[:, 0]], entries[:, 1:], excesses[*entries.T]),
                of.Table([[]], math.fsum(minima[is_clausal])),
                of.Table(scopes[~is_clausal], tables[~is_clausal]),
            ]
    form = canonicalize_factors(model.n_labels, [form.unary_factors, *batches], form.constant)
    return of.Model.from_canonical(model.n_labels, form)


def _scale_objective(programme: Programme, span: float) -> tuple[Array, Array, float]:
    """Return the upper bound and the integer cost of each column, and the unit of those costs."""
    with np.errstate(divide="ignore", over="ignore"):
        max_counts = span / abs(programme.costs)  # a cost of -0.0 would give -inf
    uppers = np.floor(np.minimum(np.maximum(programme.max_distances, 1), max_counts))
    costs = np.where(uppers > 0, programme.costs, 0)
    exponents = math.frexp(span)[1], math.frexp(costs @ uppers)[1]
    shift = min(_EXACT_BITS - 1 - exponents[0], _OBJECTIVE_BITS - exponents[1])
    integers = np.ldexp(costs, shift).astype(np.int64)
    divisor = max(int(np.gcd.reduce(integers)), 1)
    return uppers.astype(np.int64), integers // divisor, math.ldexp(divisor, -shift)


def _scale_rows(programme: Programme, uppers: Array) -> tuple[Any, Array, Array]:
    """Return a CSR matrix of coprime integers, and the bounds of rows that are no tighter."""
    matrix = programme.build_matrix().tocsr()
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    widths = uppers[matrix.indices]
    shifts = _EXACT_BITS - np.frexp(abs(matrix) @ np.maximum(uppers, 1))[1]
    scaled = np.ldexp(matrix.data, shifts[rows])
    integers, divisors = scaled.round().astype(np.int64), np.zeros(len(shifts), np.int64)
    errors = np.ceil(np.bincount(rows, abs(scaled - integers) * widths, len(shifts))).astype(
        np.int64
    )
    np.gcd.at(divisors, rows, integers)
    divisors = divisors.clip(1)
    limit = 2.0 ** (_EXACT_BITS + 2)
    with np.errstate(over="ignore"):
        bounds = np.ldexp([-programme.row_lower, programme.row_upper], shifts).clip(-limit, limit)
    negated_lower, upper = (np.floor(bounds).astype(np.int64) + errors) // divisors
    matrix.data = integers // divisors[rows]
    return matrix, -negated_lower, upper


def _solve_with_cpsat(
    programme: Programme, span: float, parameters: dict[str, float], publish: Publish[Outcome]
) -> Outcome:
    """Run CP-SAT in the worker process, and publish each better incumbent and lower bound."""
    from ortools.sat.python import cp_model

    uppers, costs, unit = _scale_objective(programme, span)
    matrix, row_lower, row_upper = _scale_rows(programme, uppers)
    if (row_lower > row_upper).any():
        return Outcome(None, math.inf)
    model, solver, best = cp_model.CpModel(), cp_model.CpSolver(), Outcome()
    for upper in uppers.tolist():
        model.proto.variables.add().domain.extend([0, upper])
    starts, columns, values = (a.tolist() for a in (matrix.indptr, matrix.indices, matrix.data))
    for row, domain in enumerate(zip(row_lower.tolist(), row_upper.tolist(), strict=True)):
        linear, entries = model.proto.constraints.add().linear, slice(starts[row], starts[row + 1])
        linear.vars.extend(columns[entries])
        linear.coeffs.extend(values[entries])
        linear.domain.extend(domain)
    if costs.any():
        model.proto.objective.vars.extend(np.flatnonzero(costs).tolist())
        model.proto.objective.coeffs.extend(costs[costs > 0].tolist())

    def decode_labels(response: Any) -> Array:
        return programme.decode_labels(np.fromiter(response.solution, np.float64))

    def publish_bound(bound: float) -> None:
        nonlocal best
        publish(best := best._replace(bound=max(best.bound, bound * unit)))

    class Callback(cp_model.CpSolverSolutionCallback):  # type: ignore[misc]
        def on_solution_callback(self) -> None:
            nonlocal best
            publish(best := best._replace(labels=decode_labels(self.response_proto)))

    for name, value in parameters.items():
        setattr(solver.parameters, name, value)
    solver.best_bound_callback = publish_bound
    status = solver.solve(model, Callback())
    if status == cp_model.MODEL_INVALID:
        raise RuntimeError(f"CP-SAT refuses the model: {model.validate()}")
    if status == cp_model.INFEASIBLE:
        return Outcome(None, math.inf)
    if status == cp_model.UNKNOWN:
        return best
    response = solver.response_proto
    return Outcome(decode_labels(response), response.inner_objective_lower_bound * unit)
