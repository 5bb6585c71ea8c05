"""Integer linear programming with HiGHS, in a worker process.

HiGHS has absolute tolerances. The costs are scaled until those are a negligible fraction of the
span (see `solve_with_rescaling`), and that fraction is subtracted from the bound.
"""

import functools
import logging
import math
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import HIGHS_FACTOR_ERROR, HIGHS_GAP_ERROR, SEARCH_ERROR, Mask, Reals

from ...algorithms.estimates import count_steps
from ...algorithms.search.global_rows import GLOBAL_TYPES
from ...algorithms.search.polytope import NATIVE_TYPES, Programme, estimate_column_count
from ...algorithms.search.rescaling import Outcome, report_outcome, solve_with_rescaling
from ...algorithms.workers.pool import run_in_worker
from ...algorithms.workers.server import Publish

if TYPE_CHECKING:
    from highspy import Highs

#: HiGHS is asked to stop up to this many seconds early, so that its process need not be killed.
_TIME_MARGIN = 0.2
#: HiGHS has stalled after this many seconds without a callback, plus the time of one LP.
_MIN_STALL_TIMEOUT = 5.0
#: The time of one LP, per row and column: about 50 times what the simplex method usually needs.
_STALL_SECONDS_PER_ENTRY = 3e-6
#: Its maximum, per unit of `root_work`.
_STALL_SECONDS_PER_WORK = 2e-9
#: In the root node, HiGHS calls back this often up to the first LP, and then in each round of cuts.
_SETUP_CALLBACKS, _CUT_ROUND_WORK_PER_NONZERO = 3, 5000
#: Each of these in turn divides the scale and multiplies the timeout, until HiGHS does not stall.
#: The second still meets the tolerance where the span is at most the magnitude of the answer.
_SCALE_DIVISORS = (1, 10, 100)
#: The largest value of HiGHS's option `mip_max_nodes`.
_MAX_NODES = 2**31 - 1
#: The search is serial, and HiGHS's idle threads would double the time of a small call.
_FIXED_OPTIONS = {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0}
#: With the default of 1e-6, a label that is almost 0 times a coefficient of 1e6 would relax a row.
_LINEAR_FEASIBILITY_TOLERANCE = 1e-9
#: The modules that a worker imports outside the time limit.
_WORKER_MODULES = ("highspy", "scipy.sparse", __name__)
#: The work of starting a worker, and the most columns that `auto` gives one.
_STARTUP_WORK, _MAX_COLUMNS = 5e8, 2**17

_logger = logging.getLogger(__name__)


@attrs.frozen
class MILP(of.Solver):
    """Branch and cut by HiGHS on the local polytope with shared pairs.

    Parameters
    ----------
    nodes : float
        Without a time limit, it stops after this many nodes of the search tree.
    root_work : float
        Without a time limit, it also stops if the root node takes about this much work, in the
        unit of `Estimate.work`.
    """

    paper = "Huangfu and Hall 2018"
    accepts = of.Accepts(factor_types=NATIVE_TYPES, consecutive_labels=True)
    exact = True
    gives_bound = True

    nodes: float = attrs.field(default=math.inf, validator=attrs.validators.ge(1))
    root_work: float = attrs.field(default=math.inf, validator=attrs.validators.gt(0))

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        model = structure.model
        if (column_count := structure.analyse(_count_columns)) > _MAX_COLUMNS:
            return None
        is_linear = all(isinstance(batch, GLOBAL_TYPES) for batch in model.canonical.interactions)
        # Beside other factors the relaxation is often weak, and each node is slow.
        node_work = column_count * (2e3 if is_linear else 1e5)
        nodes = count_steps(budget, _STARTUP_WORK, node_work, 1e9 / node_work if is_linear else 1)
        if model.traits.factor_types.isdisjoint((of.Linear, of.AllDifferent)):
            priority = (0.5 if model.traits.hard_constraints else 0.1) * min(
                2**14 / column_count, 1
            )
        else:
            priority = min((2**15 if is_linear else 2**11) / column_count, 32 if is_linear else 4)
        work = _STARTUP_WORK + nodes * node_work / (8 if is_linear and not budget else 1)
        solver = attrs.evolve(self, nodes=nodes, root_work=2 * work)
        return of.Estimate(solver, work, "a small linear programme", priority)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        programme = run.in_time(problem.model, Programme, problem.model, run)
        run.record(columns=len(programme.costs), rows=len(programme.row_lower))
        nodes = self.nodes if run.remaining == math.inf else math.inf
        options: dict[str, float] = {
            "mip_max_nodes": int(min(nodes, _MAX_NODES)),
            # Without hard constraints, ICM has a feasible labelling already.
            "mip_heuristic_run_feasibility_jump": problem.model.traits.hard_constraints,
        }
        if of.Linear in problem.model.traits.factor_types:
            options["mip_feasibility_tolerance"] = _LINEAR_FEASIBILITY_TOLERANCE
        root_work = self.root_work if run.remaining == math.inf else math.inf
        search = functools.partial(
            _run_branch_and_cut, problem.model, programme, options, root_work
        )
        return solve_with_rescaling(search, programme.floors, programme.list_costs(), problem, run)


def _count_columns(structure: of.Structure) -> float:
    if structure.label_count + structure.factor_count > _MAX_COLUMNS:
        return math.inf
    return estimate_column_count(structure.model)


def _run_branch_and_cut(
    model: of.Model,
    programme: Programme,
    options: Mapping[str, float],
    root_work: float,
    span: float,
    run: of.Run,
) -> Outcome:
    remaining = run.remaining
    time_limit = max(0.9 * remaining, remaining - _TIME_MARGIN)
    entry_count = len(programme.row_lower) * len(programme.costs)
    lp_seconds = min(_STALL_SECONDS_PER_ENTRY * entry_count, _STALL_SECONDS_PER_WORK * root_work)
    task = functools.partial(
        _solve_with_highs,
        programme,
        span,
        {**options, "time_limit": time_limit},
        _MIN_STALL_TIMEOUT + lp_seconds,
        root_work,
    )
    report = functools.partial(report_outcome, model, run)
    return run_in_worker(task, run, modules=_WORKER_MODULES, on_partial=report) or Outcome()


def _solve_with_highs(
    programme: Programme,
    span: float,
    options: Mapping[str, float],
    stall_timeout: float,
    root_work: float,
    publish: Publish[Outcome],
) -> Outcome:
    """Run HiGHS in the worker process, and publish each better incumbent and lower bound.

    Where the duals are about as large as the scaled span, their rounding errors can exceed HiGHS's
    tolerance, and its simplex method then cycles. No option limits those iterations, so each
    callback postpones the time limit by `stall_timeout`. After a stall, a coarser scale is tried,
    unless `root_work` is finite. That work is counted in callbacks, which are deterministic.
    """
    import highspy

    error = HIGHS_GAP_ERROR + HIGHS_FACTOR_ERROR * len(programme.floors)
    deadline, best = time.monotonic() + options["time_limit"], Outcome()
    is_open = (programme.costs <= span) | (programme.max_distances > 0)
    statuses, callback_count = highspy.HighsModelStatus, 0
    results = statuses.kOptimal, statuses.kTimeLimit, statuses.kSolutionLimit, statuses.kInterrupt

    def unscale_bound(dual_bound: float) -> float:
        # An infinite bound proves nothing until the status says that the programme is infeasible.
        bound = (dual_bound - error) / scaled_span * span if math.isfinite(dual_bound) else 0.0
        return max(bound, best.bound)

    def postpone_time_limit(running_time: float) -> None:
        # An LP that has timed out must end the search, so a limit that has passed stays.
        if running_time <= highs.getOptionValue("time_limit")[1]:
            remaining = max(deadline - time.monotonic(), 0)
            timeout = min(remaining, stall_timeout * divisor)
            highs.setOptionValue("time_limit", running_time + timeout)

    def publish_incumbent(event: highspy.HighsCallbackEvent) -> None:
        nonlocal best
        labels = programme.decode_labels(event.data_out.mip_solution)
        publish(best := Outcome(labels, unscale_bound(event.data_out.mip_dual_bound)))

    def publish_bound(event: highspy.HighsCallbackEvent) -> None:
        nonlocal best, callback_count
        postpone_time_limit(event.data_out.running_time)
        callback_count += 1
        if not event.data_out.mip_node_count and callback_count > max_root_callbacks:
            event.interrupt()
        if (bound := unscale_bound(event.data_out.mip_dual_bound)) > best.bound:
            publish(best := Outcome(best.labels, bound))

    for divisor in _SCALE_DIVISORS if root_work == math.inf else _SCALE_DIVISORS[:1]:
        scaled_span = error / SEARCH_ERROR / divisor
        with highspy.Highs() as highs:  # type: ignore[no-untyped-call]
            for name, value in {**_FIXED_OPTIONS, **options}.items():
                highs.setOptionValue(name, value)
            scaled_costs = np.where(is_open, programme.costs, 0) / span * scaled_span
            _pass_model(highs, programme, scaled_costs, is_open)
            round_work = _CUT_ROUND_WORK_PER_NONZERO * max(highs.getNumNz(), 1)
            max_root_callbacks = _SETUP_CALLBACKS + root_work / round_work
            highs.cbMipImprovingSolution.subscribe(publish_incumbent)
            highs.cbMipInterrupt.subscribe(publish_bound)
            postpone_time_limit(0)
            highs.run()
            status, solution = highs.getModelStatus(), highs.getSolution()
            if status == statuses.kInfeasible:
                return Outcome(bound=math.inf)
            if status not in results:
                _logger.warning("HiGHS failed with status %s; its bound is not used", status.name)
                return Outcome(best.labels)
            values = np.array(solution.col_value)
            labels = programme.decode_labels(values) if solution.value_valid else best.labels
            best = Outcome(labels, unscale_bound(highs.getInfo().mip_dual_bound))
        if status != statuses.kTimeLimit or time.monotonic() > deadline - _TIME_MARGIN:
            break
        _logger.info("HiGHS stalled at a scaled span of %g", scaled_span)
    return best


def _pass_model(highs: Highs, programme: Programme, costs: Reals, is_open: Mask) -> None:
    """Give `highs` the programme with these `costs`, and the columns not `is_open` fixed at 0."""
    import highspy

    matrix = programme.build_matrix()
    row_count, column_count = matrix.shape
    # A distance has one entry, the scale of its row, which HiGHS may drop or reject as extreme.
    is_distance, units = programme.max_distances > 0, np.ones(column_count)
    entries = matrix.indptr[:-1][is_distance]
    units[is_distance] = 1 / abs(matrix.data[entries])
    matrix.data[entries] = np.sign(matrix.data[entries])
    is_integer = np.arange(column_count) < programme.n_labels.sum()
    status = highs.passModel(
        column_count,
        row_count,
        matrix.nnz,
        int(highspy.MatrixFormat.kColwise),
        int(highspy.ObjSense.kMinimize),
        0.0,
        costs * units,
        np.zeros(column_count),
        np.where(is_distance, np.inf, is_open),
        programme.row_lower,
        programme.row_upper,
        matrix.indptr,
        matrix.indices,
        matrix.data,
        is_integer.astype(np.int32),
    )
    if status == highspy.HighsStatus.kError:
        raise RuntimeError(f"HiGHS rejected a programme of {column_count} columns")
