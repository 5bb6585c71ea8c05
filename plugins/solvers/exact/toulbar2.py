"""A bridge to toulbar2, a branch-and-bound solver for cost function networks.

toulbar2 takes integer costs. They are scaled as for `milp` and rounded down, so its bound is valid.
"""

import contextlib
import functools
import math
import os
import tempfile
from pathlib import Path

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices

from ...algorithms.search.rescaling import Outcome, solve_with_rescaling
from ...algorithms.search.shifted_tables import build_shifted_tables
from ...algorithms.workers.pool import run_in_worker
from ...algorithms.workers.server import Publish

#: Every cost is below 2**_COST_BITS, so that toulbar2's 64-bit sums cannot overflow.
_COST_BITS = 53
#: The seconds that toulbar2 has after SIGINT to return its lower bound.
_GRACE_PERIOD = 0.08


@attrs.frozen
class Toulbar2(of.Solver):
    """Branch and bound with soft arc consistency, by the external solver toulbar2."""

    paper = "Hurley et al. 2016"
    extra = of.Extra("pytoulbar2", "toulbar2")
    accepts = of.Accepts(consecutive_labels=True)
    exact = True
    gives_bound = True

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        floors, tables = run.in_time(problem.model, build_shifted_tables, problem.model, run)
        costs = np.concatenate([table.costs for table in tables], axis=None)
        search = functools.partial(_run_search, problem.model, tables)
        return solve_with_rescaling(search, floors, costs, problem, run)


def _run_search(model: of.Model, tables: list[of.Table], span: float, run: of.Run) -> Outcome:
    n_labels = model.n_labels
    seed, modules = int(run.rng.integers(2**31)), ("pytoulbar2", __name__)
    with tempfile.NamedTemporaryFile(prefix="oriframe-", delete_on_close=False) as log:
        task = functools.partial(_solve_with_toulbar2, n_labels, tables, span, seed, Path(log.name))
        outcome = run_in_worker(task, run, modules=modules, grace_period=_GRACE_PERIOD)
        outcome = outcome or Outcome(_parse_last_solution(log.read(), len(n_labels)))
    return outcome.subtract_input_error(model, span)


def _parse_last_solution(log: bytes, variable_count: int) -> Indices | None:
    """Return the last complete labelling that toulbar2 printed before it was killed."""
    for line in reversed(log.split(b"\n")[:-1]):
        fields = line.split()
        if len(fields) == variable_count and all(map(bytes.isdigit, fields)):
            return np.array(list(map(int, fields)), np.uint32)
    return None


def _solve_with_toulbar2(
    n_labels: Array,
    tables: list[of.Table],
    span: float,
    seed: int,
    log_path: Path,
    publish: Publish[Outcome],
) -> Outcome:
    """Run toulbar2 in the worker process. It has no callbacks, so incumbents go to `log_path`."""
    import pytoulbar2

    with log_path.open("ab") as log:
        os.dup2(log.fileno(), 1)
    # The parent has the file open. Without a name, it cannot outlast a parent that is killed.
    with contextlib.suppress(PermissionError):  # Windows
        log_path.unlink()
    shift = _COST_BITS - 1 - math.frexp(span)[1]
    top = math.floor(math.ldexp(span, shift)) + 1
    # VAC stays off: on costs of very different magnitudes, it converges in tiny steps.
    network = pytoulbar2.CFN(top, seed=seed)
    for v, label_count in enumerate(n_labels):
        network.AddVariable(f"x{v}", range(label_count))
    for batch in tables:
        costs = batch.costs.reshape(len(batch), -1).astype(np.float64)
        scaled = np.where(costs <= span, np.floor(np.ldexp(np.minimum(costs, span), shift)), top)
        for scope, row in zip(batch.scopes, scaled, strict=True):
            network.AddFunction(scope.tolist(), row.tolist())
    # Only with a time limit does SIGINT end the search cleanly.
    best = network.Solve(showSolutions=1, timeLimit=2**30)
    bound = network.GetDDualBound() if network.Option.limited else best[1] if best else top
    labels = np.array(best[0], np.uint32) if best else None
    return Outcome(labels, math.inf if bound >= top else math.ldexp(max(bound, 0), -shift))
