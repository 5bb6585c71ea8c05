"""Alpha-expansion (Boykov, Veksler and Zabih, 2001): any set of variables may take one label."""

import functools
from collections.abc import Sequence

import attrs
import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import (
    BatchFunction,
    FlowRecycling,
    Indices,
    InitialFlows,
    Reals,
    UpdateFunction,
    UpdateSolution,
    freeze,
    prepare_stage_updates,
)

from ...algorithms.batches.expansion import BatchCut, BatchExpansion
from ...algorithms.batches.pair_graph import build_pair_graph
from ...algorithms.estimates import rate_smoothness
from ...algorithms.graph.cost_layout import has_cost_layouts
from ...algorithms.moves.auxiliaries import lower_global_factors
from ...algorithms.moves.compact_recycling import CompactRecyclingCutSolver, has_compact_flows
from ...algorithms.moves.cut_solver import MoveCutSolver
from ...algorithms.moves.label_index import (
    GLOBAL_TYPES,
    has_global_factors,
    is_sparse_potts,
    list_allowed_labels,
    prefers_label_index,
)
from ...algorithms.moves.primal_dual import PrimalDualCutSolver
from ...algorithms.moves.recycling import RecyclingCutSolver
from ...algorithms.moves.subgraph import classify_interactions
from .base import MoveMaker
from .descent import Descent
from .indexed_descent import IndexedDescent

#: About this many variables are sampled to rank the labels by frequency.
_SAMPLE_SIZE = 2**14
#: With fewer variables, a network per label is as fast as duals, and has fewer kernels to compile.
_MIN_DUAL_VARIABLES = 2**12
#: Under `auto`, the insertion moves number as many as the cycles that would take this much work.
_INSERTION_WORK = 1.5e7


@attrs.frozen
class Expansion(MoveMaker):
    """Alpha-expansion for factors of any order, metric or not.

    Parameters
    ----------
    insertions : int
        Under a `LabelCost`, the maximum number of moves that insert an unused label and then try
        to remove others. They follow the expansions, and each takes about as long as three cycles.
    """

    paper = "Boykov, Veksler and Zabih (2001)"

    insertions: int = attrs.field(default=0, validator=attrs.validators.ge(0), kw_only=True)

    def estimate_work(self, structure: of.Structure, budget: float) -> of.Estimate | None:
        model, batches = structure.model, structure.model.canonical.interactions
        if model.max_labels == 2 and model.traits.order <= 2:  # a move would be the entire model
            return None
        has_cuts = all(batch.order == 2 or isinstance(batch, GLOBAL_TYPES) for batch in batches)
        label_work = 15.0 if has_cuts else 700.0
        if not (has_cost_layouts(model) or has_global_factors(model)):
            label_work += 100
        label_work *= 1 + 16 * structure.frustration  # such moves need QPBO
        cycle_work = label_work * (structure.link_label_count + 2000 * model.max_labels)
        # TRW-S leaves little for a third cycle to gain, where its messages are cheap.
        follows_trws = has_cuts and not model.traits.factor_types and not budget
        follows_trws &= not any(isinstance(batch, of.Table) for batch in batches)
        # A renumbered copy of a sparse model would double the peak memory.
        solver = attrs.evolve(
            self, cycles=2 if follows_trws else None, renumber=not model.canonical.is_sparse
        )
        if of.LabelCost in model.traits.factor_types:
            solver = attrs.evolve(solver, insertions=int(_INSERTION_WORK / cycle_work))
        work = cycle_work * (2 if follows_trws else 4)
        priority = 2 * rate_smoothness(structure)
        if all(isinstance(batch, of.Potts) for batch in batches):  # a clustering, of either sign
            priority = max(priority, min(model.max_labels / 16, 1))
        if model.max_labels == 2 and has_cost_layouts(model):  # combilp does more
            tables = (batch for batch in batches if not isinstance(batch, of.Monomials))
            work += 500 * sum(batch.count_table_entries(model.n_labels) for batch in tables)
            priority /= 4
        return of.Estimate(solver, work, "neighbours prefer similar labels", priority)

    def list_moves(self, model: of.Model, labels: Indices) -> Sequence[int]:
        # Frequent labels change the most variables, so later labels' flows stay valid after them.
        counts = np.bincount(labels[:: len(labels) // _SAMPLE_SIZE | 1], minlength=model.max_labels)
        keys = list_allowed_labels(model)
        return list(keys[np.argsort(-counts[keys], kind="stable")].tolist())

    def build_choices(
        self, key: int, labels: Indices, model: of.Model, run: of.Run
    ) -> tuple[Indices, Indices]:
        if model.min_labels > key:
            return labels, np.full_like(labels, key)
        return labels, np.where(model.n_labels > key, np.uint32(key), labels)

    def improve_labels(self, problem: of.Problem, labels: Indices, run: of.Run) -> Indices:
        model = problem.model
        is_indexed = prefers_label_index(model) and not classify_interactions(model).unsupported
        if self.move is not None or not (is_indexed or is_sparse_potts(model)):
            return super().improve_labels(problem, labels, run)

        def solve_moves(keys: Sequence[int], labels: Indices) -> Indices:
            descent = Descent(model, keys, 1, self.build_choices, self._pipelines, run)
            return descent.run_pipeline_moves(labels)

        descent = IndexedDescent(model, self.maxflow, self.warm_up > 0, run, self.insertions)
        if problem.init is None:
            labels = descent.improve_start(labels)
        return descent.run_cycles(labels, self.list_moves(model, labels), self.cycles, solve_moves)

    def create_cut_solver(self, problem: of.Problem, labels: Indices, run: of.Run) -> MoveCutSolver:
        model, flows = problem.model, problem.get_hint(InitialFlows)
        if recycling := problem.get_hint(FlowRecycling):
            solver = self._get_recycling_solver(model, labels, recycling, run)
        else:
            solver = super().create_cut_solver(problem, labels, run)
        solver.initial_flows = flows if flows and flows.model is model else None
        return solver

    def prepare_batch(self, model: of.Model, run: of.Run) -> BatchFunction | None:
        # The kernel has the moves of this class and the default engine built in.
        is_default = type(self) is Expansion and self.move is None and self.maxflow.name == "bk"
        if not is_default or not (graph := build_pair_graph(model)):
            return None
        return (
            BatchCut.prepare(graph) if model.max_labels == 2 else BatchExpansion(graph, self.cycles)
        )

    def prepare_updates(self, problem: of.Problem, run: of.Run) -> UpdateFunction | None:
        model, labels = problem.model, problem.start
        if type(self) is not Expansion or not model.canonical.interactions:
            return None
        is_pairwise = model.traits.order == 2 and has_cost_layouts(model)
        if is_pairwise and model.max_labels == 2:
            return prepare_stage_updates(self._pipelines.select_solver(model), problem, run)
        if self.move is not None or self.cycles or model.forbids_jointly:
            return None
        if prefers_label_index(model):
            return self._prepare_indexed_updates(problem, run)
        if not (is_pairwise and (recycling := problem.get_hint(FlowRecycling))):
            return None
        if not _fits_duals(model, recycling):
            return None
        solver = self._resume_solver(PrimalDualCutSolver, model, labels, run)
        solver.prepare_duals(run)
        if solver.truncated_moves:
            return None
        # An update may allow a label that has no move yet.
        order = list(dict.fromkeys([*self.list_moves(model, labels), *range(model.max_labels)]))
        return functools.partial(solver.update_unary, order)

    def _prepare_indexed_updates(self, problem: of.Problem, run: of.Run) -> UpdateFunction | None:
        model, batches = problem.model, classify_interactions(problem.model)
        if batches.unsupported:
            return None
        # Without stored flows, a label cost spreads any change everywhere.
        if (update := self._prepare_lowered_updates(problem, run)) or batches.label_costs:
            return update
        return IndexedDescent(model, self.maxflow, False, run).prepare_updates(problem.start)

    def _prepare_lowered_updates(self, problem: of.Problem, run: of.Run) -> UpdateFunction | None:
        """Add auxiliary variables, because only edges have flows to recycle."""
        if (lowered := lower_global_factors(problem.model, problem.start)) is None:
            return None
        inner = attrs.evolve(problem, model=lowered.model, init=lowered.labels)
        if (update := self.prepare_updates(inner, run)) is None:
            return None
        padding = [(0, 0), (0, lowered.model.max_labels - problem.model.max_labels)]

        def update_lowered(variables: Indices, costs: Reals, run: of.Run) -> UpdateSolution | None:
            answer = update(variables, freeze(np.pad(costs, padding, constant_values=np.inf)), run)
            return answer and answer._replace(labels=lowered.lift(answer.labels))

        return update_lowered

    def _get_recycling_solver(
        self, model: of.Model, labels: Indices, recycling: FlowRecycling, run: of.Run
    ) -> MoveCutSolver:
        prefers_duals = run.in_session or model.n_variables >= _MIN_DUAL_VARIABLES
        prefers_duals &= self.maxflow.name == "bk" and has_cost_layouts(model)
        if prefers_duals and _fits_duals(model, recycling):
            return self._resume_solver(PrimalDualCutSolver, model, labels, run)
        if not run.in_session and has_compact_flows(model):
            return CompactRecyclingCutSolver(model, labels, self.maxflow, run, recycling.max_bytes)
        return self._resume_solver(RecyclingCutSolver, model, labels, run, recycling.max_bytes)

    def _resume_solver[S: (PrimalDualCutSolver, RecyclingCutSolver)](
        self, solver_type: type[S], model: of.Model, labels: Indices, run: of.Run, *options: float
    ) -> S:
        """Return the session's solver if it can switch to `model`, or else a new one."""
        solver = run.memory.pop(MoveCutSolver, None)
        if not (isinstance(solver, solver_type) and solver.try_resume(model, labels)):
            del solver  # free its flows before the new ones are allocated
            solver = solver_type(model, labels, self.maxflow, run, *options)
        if run.in_session:
            run.memory[MoveCutSolver] = solver
        return solver


def _fits_duals(model: of.Model, recycling: FlowRecycling) -> bool:
    """Return whether the memory limits allow a flow for each edge and label."""
    max_bytes = min(recycling.max_bytes, 8 * limits.UNARY_ENTRIES)
    return PrimalDualCutSolver.count_bytes(model) <= max_bytes
