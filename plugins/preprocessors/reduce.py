"""The Reduce step of Alahari, Kohli and Torr (2008): fix the labels that Kovtun's test proves."""

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    CacheKey,
    FlowRecycling,
    InitialFlows,
    Mask,
    MaxFlow,
    WarmStartCandidate,
    WarmStartRequest,
    count_masked_variables,
    freeze,
    lower_model,
)

from ..algorithms.estimates import rate_smallness, rate_smoothness
from ..algorithms.graph.changes import find_changed_variables
from ..algorithms.graph.cost_layout import has_cost_layouts
from ..algorithms.graph.pair_costs import get_edges, is_potts
from ..algorithms.kovtun.general import run_general_test
from ..algorithms.kovtun.indexed import run_indexed_test, supports_indexed_test
from ..algorithms.kovtun.potts import run_potts_test, run_single_cut_test
from ..algorithms.kovtun.result import PersistencyResult
from ..algorithms.kovtun.sampling import sample_patches
from ..algorithms.moves.label_index import GLOBAL_TYPES, requires_label_index

#: From this size, the benefit of the test is estimated first, and a single cut precedes it.
_MIN_LARGE_VARIABLES = 2**14
#: On a large model, fixing a smaller fraction costs more than it saves recycled expansions.
_MIN_USEFUL_FRACTION = 0.3
#: Conditioning strengthens the test a little, so it is repeated after fixing this fraction.
_MIN_REPEAT_FRACTION = 0.25
#: In a session, recycling alone is faster if costs changed at a smaller fraction of the variables.
_MIN_CHANGED_FRACTION = 0.25
#: `Function` edges are tabulated up to this many entries, or only a few if `recycle` follows.
_MAX_TABULATED_ENTRIES, _MAX_OPTIONAL_ENTRIES = 2**26, 2**16
#: Before `recycle`, a model that is read by label is tested only up to this many allowed labels.
_MAX_OPTIONAL_PAIRS = 2**14
#: The fraction of its priority in `auto` that remains on a small model, where it saves little time.
_SMALL_PRIORITY_FRACTION = 0.01

_PREVIOUS_MODEL = CacheKey[of.Model]()


@attrs.frozen
class Reduce(of.Preprocessor):
    """Fixes the variables that Kovtun's cuts prove in a pairwise model, and skips other models.

    Parameters
    ----------
    always : bool
        Run even where `recycle` follows and would be faster alone.
    maxflow : MaxFlow
        The maximum-flow engine.
    """

    paper = "Kovtun (2003); Alahari, Kohli and Torr (2008); Gridchyn and Kolmogorov (2013)"
    accepts = of.Accepts(
        factor_types=(of.Function, of.Difference, of.WeightedTable, of.SparseUnary, *GLOBAL_TYPES)
    )

    always: bool = False
    maxflow: MaxFlow = "bk"  # type: ignore[assignment]

    @property
    def is_optional_in_batch(self) -> bool:
        return not self.always

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        model = structure.model
        if (
            model.max_labels == 2
            or model.traits.order > 2
            or model.traits.factor_types - {of.Difference}
        ):
            return None
        work, priority = 2e6 + 15 * structure.link_label_count, 8 * rate_smoothness(structure) ** 2
        priority *= max(1 - rate_smallness(structure), _SMALL_PRIORITY_FRACTION)
        return of.Estimate(self, work, "neighbours prefer similar labels", priority)

    def record_skip(self, run: of.Run) -> None:
        run.record(fixed=0.0, skipped="few costs changed")

    def simplify(self, problem: of.Problem, run: of.Run) -> of.Simplified:
        model = problem.model
        if model.mask is None or run.in_session or requires_label_index(model):
            return self._simplify_by_test(problem, run)
        # The test fixes no variable whose labels are tied, as they are outside a mask.
        is_isolated = ~model.mask.ravel()
        for batch in model.canonical.interactions:
            is_isolated[batch.scopes] = False
        first = of.Simplified.fixing(problem, is_isolated, model.canonical.find_cheapest_labels())
        if is_isolated.all():
            run.record(fixed=1.0)
            return first
        second = self._simplify_by_test(first.problems[0], run)
        run.record(fixed=1 - second.problems[0].model.n_variables / model.n_variables)
        return of.Simplified.chain([first, second])

    def _simplify_by_test(self, problem: of.Problem, run: of.Run) -> of.Simplified:
        model, store_flows = problem.model, problem.get_hint(WarmStartRequest) is not None
        is_large = model.n_variables >= _MIN_LARGE_VARIABLES
        may_skip = not self.always and problem.get_hint(FlowRecycling) is not None
        if requires_label_index(model) or (model.canonical.is_sparse and is_potts(model)):
            return self._simplify_indexed(problem, may_skip, run)
        if model.traits.order > 2:
            return _skip_stage(problem, "the model is not pairwise", run)
        if not has_cost_layouts(model):
            return self._simplify_functions(problem, may_skip, run)
        is_optional = is_large and may_skip
        previous_model, run.memory[_PREVIOUS_MODEL] = run.memory.get(_PREVIOUS_MODEL), model
        if is_optional and (reason := self._find_reason_to_skip(model, previous_model, run)):
            return _skip_stage(problem, reason, run)

        if is_optional and run.in_session and previous_model is None:
            # The next frame needs flows on the entire graph, so no variable is removed.
            result = self._run_test(model, run, store_flows)
            run.record(fixed=result.is_persistent.mean())
            problem = _attach_warm_start(problem, model, result, np.ones(model.n_variables, bool))
            return of.Simplified([problem], lambda solution: _apply_persistency(solution, result))

        steps = [of.Simplified.to(problem)]
        if is_large and model.max_labels > 2 and is_potts(model):
            result = run_single_cut_test(model, self.maxflow, run)
            if result.is_persistent.mean() >= _MIN_USEFUL_FRACTION:
                steps.append(of.Simplified.fixing(problem, result.is_persistent, result.labels))
        remainder = steps[-1].problems[0]
        while (tested := remainder.model).n_variables:
            # Only the entire model's graph is cached: a later stage or frame will request it.
            result = self._run_test(tested, run if tested is model else run.alone(), store_flows)
            steps.append(of.Simplified.fixing(remainder, result.is_persistent, result.labels))
            remainder = _attach_warm_start(
                steps[-1].problems[0], tested, result, ~result.is_persistent
            )
            if is_optional or result.is_persistent.mean() < _MIN_REPEAT_FRACTION:
                break
        run.record(fixed=1 - remainder.model.n_variables / model.n_variables)
        return of.Simplified([remainder], of.Simplified.chain(steps).lift)

    def _simplify_indexed(self, problem: of.Problem, may_skip: bool, run: of.Run) -> of.Simplified:
        """Test a model with sparse label sets, label costs or P^n cliques."""
        model = problem.model
        if may_skip and len(model.canonical.label_space.labels) > _MAX_OPTIONAL_PAIRS:
            return _skip_stage(problem, "the expansions are faster alone", run)
        if not supports_indexed_test(model):
            return _skip_stage(problem, "the test needs Potts edges and soft cliques", run)
        return _fix_persistent_labels(problem, run_indexed_test(model, self.maxflow, run), run)

    def _simplify_functions(
        self, problem: of.Problem, may_skip: bool, run: of.Run
    ) -> of.Simplified:
        """Test the tables of the `Function` edges, which the remaining model does not keep."""
        model = problem.model
        functions = [b for b in model.canonical.interactions if isinstance(b, of.Function)]
        entry_count = sum(batch.count_table_entries(model.n_labels) for batch in functions)
        if entry_count > (_MAX_OPTIONAL_ENTRIES if may_skip else _MAX_TABULATED_ENTRIES):
            return _skip_stage(problem, "the test needs every cost of a Function", run)
        tabulated = lower_model(model, (of.Difference,), keep_numbering=True).model
        result = self._run_test(tabulated, run.alone(), store_flows=False)
        return _fix_persistent_labels(problem, result, run)

    def _run_test(self, model: of.Model, run: of.Run, store_flows: bool) -> PersistencyResult:
        run_test = run_potts_test if is_potts(model) else run_general_test
        return run_test(model, self.maxflow, run, store_flows)

    def _find_reason_to_skip(
        self, model: of.Model, previous_model: of.Model | None, run: of.Run
    ) -> str | None:
        is_changed = (
            None if previous_model is None else find_changed_variables(previous_model, model)
        )
        if is_changed is not None and is_changed.mean() < _MIN_CHANGED_FRACTION:
            return "few costs changed"
        result = self._run_test(sample_patches(model, run), run.alone(), store_flows=False)
        if result.is_persistent.mean() < _MIN_USEFUL_FRACTION:
            return "little is fixed in a sample"
        return None


def _skip_stage(problem: of.Problem, reason: str, run: of.Run) -> of.Simplified:
    run.record(fixed=0.0, skipped=reason)
    return of.Simplified.to(problem)


def _fix_persistent_labels(
    problem: of.Problem, result: PersistencyResult, run: of.Run
) -> of.Simplified:
    run.record(fixed=result.is_persistent.mean())
    return of.Simplified.fixing(problem, result.is_persistent, result.labels)


def _attach_warm_start(
    problem: of.Problem, tested: of.Model, result: PersistencyResult, is_free: Mask
) -> of.Problem:
    """Offer the labels and flows of `result` for `problem`, the part `is_free` of `tested`."""
    if (get_flows := result.get_flows) is None:
        return problem
    edges = np.flatnonzero(count_masked_variables(is_free, get_edges(tested)) == 2)
    flows = InitialFlows(problem.model, lambda label: get_flows(label, edges))
    return problem.with_hint(WarmStartCandidate(freeze(result.labels[is_free]), flows))


def _apply_persistency(solution: of.Solution, result: PersistencyResult) -> of.Solution:
    """Overwrite `solution` with the persistent labels, which never raises the energy."""
    labels = np.where(result.is_persistent, result.labels, solution.labels)
    persistent = result.is_persistent | np.asarray(solution.persistent)
    return of.Solution(labels, solution.lower_bound, persistent)
