"""Order Reduction Inference (Gallagher, Batra and Parikh 2011).

Each term's gadget is chosen by minimising a second energy. The ORI graph has a node for each term
of degree 3 or more, whose label selects its gadget. The edge between two of the model's variables
gets the coefficient

    p = the original coefficient + the contributions of the gadgets of all terms that contain both,

and the objective's cost of p is a factor over those terms. Edges to private auxiliaries give
unaries. A linear coefficient, and the number of terms that use a shared auxiliary, are sums of the
same kind, and become factors if the objective has a cost for them.

An edge is crowded if that factor would be too large, or of too high an order for the solver. The
graph then estimates its cost by unaries, and a descent on the exact objective follows.
"""

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Terms, build_gadget_table

from .descent import run_descent, run_smoothed_descent
from .graph import build_graph
from .nodes import build_label_table, build_nodes


@attrs.frozen
class Ori(of.Reduction):
    """Chooses each term's gadget so that the pairwise model is as easy as possible.

    Parameters
    ----------
    candidates : tuple of TermwiseReduction
        The reductions whose gadgets each term chooses among.
    objective : ORIObjective
        What the choice minimises.
    solver : Solver
        Solves the ORI graph. If it accepts any order, the edges of three or more terms are exact.
    """

    paper = "Gallagher, Batra and Parikh, Inference for order reduction in MRFs, CVPR 2011"

    candidates: tuple[of.TermwiseReduction, ...] = attrs.field(
        default=("complemented", "orders"), validator=attrs.validators.min_len(1)
    )
    objective: of.ORIObjective = "roof"  # type: ignore[assignment]
    solver: of.Solver = attrs.field(default={"use": "trws", "iterations": 3})  # type: ignore[assignment]

    def passes(self, option: str, traits: of.Traits) -> of.Traits | None:
        if option != "solver":
            return None
        gadgets = build_gadget_table(self.candidates, 3, (-1, 1), of.default_registry())
        label_count = build_label_table(gadgets, self.objective).label_counts.max()
        return of.Traits(2, int(label_count), hard_constraints=False)

    def reduce(self, model: of.Model, run: of.Run) -> of.Reduced:
        terms = run.in_time(model, Terms.from_model, model, self.candidates, run)
        if not terms.groups:
            return terms.apply_gadgets([])
        nodes = run.in_time(model, build_nodes, terms, self.objective)
        is_pairwise = not self._solver_accepts_higher_order(nodes.unary.shape[1])
        graph, crowded_count = run.in_time(model, build_graph, nodes, is_pairwise, run)
        self.solver.check(graph.traits, "the ORI graph")
        solution = run.solve(self.solver, of.Problem(graph))
        labels, objective = solution.labels, solution.energy
        if crowded_count:
            results = [run_descent(nodes, labels, run)]
            if self.objective.auxiliary_cost and terms.products:
                results.append(run_smoothed_descent(nodes, run.rng.integers(graph.n_labels), run))
            labels, objective = min(results, key=lambda result: result[1])
        run.record(terms=len(labels), crowded=crowded_count, objective=objective)
        gadgets = nodes.gadgets[np.arange(len(labels)), labels]
        choices = [gadgets[group_range.terms] for group_range in nodes.ranges]
        return run.in_time(model, terms.apply_gadgets, choices)

    def _solver_accepts_higher_order(self, label_count: int) -> bool:
        try:
            self.solver.check(of.Traits(3, label_count, hard_constraints=False), "")
        except of.UnsupportedModelError:
            return False
        return True
