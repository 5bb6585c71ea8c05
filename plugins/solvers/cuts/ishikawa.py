"""The exact minimum of a multi-label submodular model by a layered cut (Ishikawa, 2003)."""

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import LabelSpace, MaxFlow

from ...algorithms.convex.consistency import find_feasible_labels
from ...algorithms.convex.costs import (
    NATIVE_TYPES,
    NonconvexError,
    OrderedEdges,
    build_submodular_edges,
)
from ...algorithms.convex.layered_cut import solve_layered
from ...algorithms.convex.sampling import is_sample_linear, is_sample_submodular
from ...algorithms.graph.parallel_edges import merge_parallel_edges
from ...algorithms.message_passing.work import estimate_iteration_work
from ...algorithms.roof_duality.normal_form import build_normal_form
from ...algorithms.roof_duality.submodular_cut import solve_submodular

#: The estimated work for each edge and label.
_WORK_PER_EDGE_LABEL = 1000
#: In `auto`, `warm_up` may take this multiple of that work, and at least so many iterations. Under
#: noisy unary costs the cut takes 5 to 50 times its estimate, and `trws` gives the proof sooner.
_WARM_UP_RATIO, _MIN_WARM_UP = 4, 100
#: Linear costs have arcs only within layers, and their one cut is faster than a proof by `trws`.
_LINEAR_WARM_UP = 10
#: Each edge and label takes about 100 bytes. Above the first count of them, the priority in `auto`
#: falls, and above the second `auto` builds no graph.
_MAX_PREFERRED_EDGE_LABELS, _MAX_AUTO_EDGE_LABELS = 2**23, 2**25


@attrs.frozen
class Ishikawa(of.Solver):
    """A minimum cut of a layered graph: exact where the pairwise costs are convex in the labels.

    The unary costs are arbitrary. An arc between layers is stored only once a cut has crossed it.

    Parameters
    ----------
    maxflow : MaxFlow
        The maximum-flow engine.
    warm_up : int
        Iterations of `trws` before the cut. They often prove the optimum sooner, and give an
        answer if the time runs out. A model with a `Function` has none.
    """

    paper = "Ishikawa (2003); Schlesinger and Flach (2006)"
    accepts = of.Accepts(order=2, submodular=True, factor_types=NATIVE_TYPES)
    gives_bound = True

    maxflow: MaxFlow = "bk"  # type: ignore[assignment]
    warm_up: int = attrs.field(default=0, validator=attrs.validators.ge(0))

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        if not structure.analyse(is_sample_submodular):
            return None
        if (size := structure.link_label_count / 2) > _MAX_AUTO_EDGE_LABELS:
            return None
        work, iteration_work = (
            _WORK_PER_EDGE_LABEL * size,
            structure.analyse(estimate_iteration_work),
        )
        iterations = max(int(_WARM_UP_RATIO * work / iteration_work), _MIN_WARM_UP)
        if size <= _MAX_PREFERRED_EDGE_LABELS and structure.analyse(is_sample_linear):
            iterations = _LINEAR_WARM_UP
        solver = attrs.evolve(self, warm_up=iterations)
        priority = min(_MAX_PREFERRED_EDGE_LABELS / size, 1)
        return of.Estimate(solver, work, "the costs are submodular", priority, is_conclusive=True)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        model = problem.model
        if model.max_labels == 2:  # one layer, which a session can update
            form = build_normal_form(model, run)
            if form.is_nonsubmodular.any():
                raise NonconvexError(form.graph.edges[form.is_nonsubmodular.argmax()])
            return solve_submodular(form, self.maxflow, run)
        edges, initial = _build_edges(model, run), of.Solution(problem.start)
        if self.warm_up and of.Function not in model.canonical.factor_types:
            initial = run.alone().solve({"use": "trws", "iterations": self.warm_up}, problem)
        if initial.is_proved:
            return initial
        try:
            return self._cut_layers(model, edges, run)
        except of.OutOfTimeError:
            return initial

    def _cut_layers(self, model: of.Model, edges: OrderedEdges, run: of.Run) -> of.Solution:
        is_feasible = find_feasible_labels(model, edges, run)
        if not is_feasible.any(axis=1).all():
            return of.Solution.proved(np.zeros(model.n_variables, np.uint32))
        space = LabelSpace.from_dense(np.where(is_feasible, model.canonical.unary, np.inf))
        labels, error = solve_layered(edges, space, model.is_integral, self.maxflow, run)
        return of.Solution(labels, model.energy(labels) - error)


def _build_edges(model: of.Model, run: of.Run) -> OrderedEdges:
    try:
        return build_submodular_edges(model, run)
    except NonconvexError:  # a sum of parallel edges can be submodular
        if (merged := merge_parallel_edges(model)) is model:
            raise
        return build_submodular_edges(merged, run)
