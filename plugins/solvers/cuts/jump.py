"""The exact minimum of a convex energy by jump moves (Kolmogorov and Shioura, 2009)."""

import contextlib
import math

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Array

from ...algorithms.convex.consistency import find_feasible_labels
from ...algorithms.convex.costs import NATIVE_TYPES, OrderedEdges, find_convex_edges
from ...algorithms.convex.jumps import JumpMoves
from ...algorithms.convex.planar_dual import solve_grid_dual
from ...algorithms.convex.sampling import is_sample_convex
from ...algorithms.convex.spanning_tree import integrate_differences

#: The work of reading an edge. No other method gives a good labelling sooner, so the estimate omits
#: all later steps, and a short time limit does not rule this solver out.
_WORK_PER_EDGE = 30
#: The first flows are rounded to about this fraction of a mean term's share of the tolerance.
_QUANTUM_FRACTION = 1 / 8


@attrs.frozen
class Jump(of.Solver):
    """Adds a step to the best subset of labels: exact where all costs are convex in the labels.

    The unary costs must be convex, and each pairwise cost a convex function of the difference of
    its labels. The step starts large and is halved. Each cut has one node for each variable. A
    4-connected grid starts from a minimum-cost flow between its faces, and may need no cut.

    Parameters
    ----------
    fallback : Solver
        The solver for a model that is not of this form.
    """

    paper = "Bioucas-Dias and Valadao (2007); Kolmogorov and Shioura (2009)"
    accepts = of.Accepts(order=2, submodular=True, factor_types=NATIVE_TYPES)
    gives_bound = True

    fallback: of.Solver = "ishikawa"  # type: ignore[assignment]

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        if not structure.analyse(is_sample_convex):
            return None
        work = _WORK_PER_EDGE * structure.factor_count
        return of.Estimate(self, work, "all costs are convex", is_conclusive=True)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        model = problem.model
        if (edges := find_convex_edges(model, run)) is None:
            return run.solve(self.fallback, problem)
        labels, flows = solve_grid_dual(model, edges, run) or (
            integrate_differences(model, edges, run),
            np.zeros(len(edges.edges)),
        )
        if model.energy(start := _choose_start(problem, labels, edges, run)) == math.inf:
            return of.Solution.proved(start)
        moves, bound = JumpMoves(model, edges, start, flows, run), -math.inf
        with contextlib.suppress(of.OutOfTimeError):
            if flows.any() and not model.canonical.unary.any():  # the start may be optimal
                bound = moves.compute_lower_bound()
                if model.get_tolerance(moves.labels).closes_gap(bound, moves.energy):
                    return of.Solution(moves.labels, min(bound, moves.energy))
            for exponent in range((model.max_labels // 2).bit_length() - 1, 0, -1):
                _repeat_moves(moves, 2**exponent, _select_quantum(model, moves), run)
            # The later passes only remove rounding errors from the flows.
            for quantum in _select_quantum(model, moves), 0.0, 0.0:
                _repeat_moves(moves, 1, quantum, run)
                bound = max(bound, moves.compute_lower_bound())
                if model.get_tolerance(moves.labels).closes_gap(bound, moves.energy):
                    break
        return of.Solution(moves.labels, min(bound, moves.energy))


def _choose_start(problem: of.Problem, labels: Array, edges: OrderedEdges, run: of.Run) -> Array:
    """Return the better of `labels` and `problem.start`, or else any feasible labelling."""
    model = problem.model
    start = min(problem.start, model.as_labels(labels), key=model.energy)
    if model.energy(start) < math.inf:
        return start
    return find_feasible_labels(model, edges, run).argmax(axis=1)


def _select_quantum(model: of.Model, moves: JumpMoves) -> float:
    """Return a power of two whose rounding errors leave the gap closable; 0 for exact sums."""
    share = model.get_tolerance(moves.labels).value / (model.n_variables + model.n_factors)
    return share and 2.0 ** math.floor(math.log2(share)) * _QUANTUM_FRACTION


def _repeat_moves(moves: JumpMoves, step: int, quantum: float, run: of.Run) -> None:
    """Move up while that gains, then down. No move down can make a move up gain again."""
    for signed_step in step, -step:
        while moves.try_move(signed_step, quantum):
            run.report(moves.energy)
