"""The linear assignment problem, by shortest augmenting paths."""

import attrs

import oriframe as of

from ...algorithms.constraints.matching import is_assignment_problem, match_labels


@attrs.frozen
class Assignment(of.Solver):
    """Exact on unary costs with `AllDifferent` factors whose scopes are disjoint."""

    paper = "Jonker and Volgenant 1987; Crouse 2016"
    accepts = of.Accepts(factor_types=(of.AllDifferent, of.SparseUnary), matching=True)
    exact = True
    gives_bound = True

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        form = structure.model.canonical
        if of.AllDifferent not in form.factor_types or not is_assignment_problem(form.interactions):
            return None
        return of.Estimate(self, 100 * structure.label_count, "a matching", is_conclusive=True)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        form = problem.model.canonical
        if not is_assignment_problem(form.interactions):
            raise of.UnsupportedModelError(
                "the model must have only unary costs and AllDifferent factors with disjoint "
                "scopes. Use milp or auto."
            )
        labels = match_labels(form.interactions, form.label_space, run)
        return of.Solution.proved(problem.start if labels is None else labels)
