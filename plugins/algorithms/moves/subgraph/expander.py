"""Expansion moves, each on a network of its own."""

import functools
from collections.abc import Iterator

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    Array,
    Cache,
    Indices,
    MaxFlow,
    Network,
    Reals,
    build_adjacency,
    expand_ranges,
    group_by_key,
    select_penalty,
)

from ...flow.boykov_kolmogorov import SINK, SOURCE, prepare_workspace
from ...graph.edge_evaluator import EdgeEvaluator
from ..label_index import replace_rows
from .network import MoveGraph, add_cliques, add_edge_costs
from .search import ADD_OTHER_TERMS, BUILD, CUT, EVALUATE, FOUND, MAX_SMALL_NODES, Cut, find_move
from .selection import NOW, Labelling, Selection, relabel_variables
from .terms import Terms, build_terms, classify_interactions


class SubgraphExpander:
    """The current labels of a model, and the expansions that change them.

    Its methods raise OutOfTimeError once the run expires, and leave the labels valid.

    Attributes
    ----------
    terms : Terms
        The costs.
    state : Labelling
        The labels, which moves update in place. At first, all are a label that no term names.
    truncated_moves : set of int
        The labels with a non-submodular edge, whose cuts may have missed an improvement.
    """

    def __init__(self, model: of.Model, engine: MaxFlow, run: of.Run) -> None:
        self.truncated_moves: set[int] = set()
        self._engine, self._run, self._token = engine, run, run.create_token()
        self._batches = classify_interactions(model)
        self.terms = terms = build_terms(model, self._batches)
        self._selection, self._graph = Selection.allocate(terms), MoveGraph.allocate(terms)
        self._cut = Cut.allocate(self._graph)
        n, usage = model.n_variables, np.zeros(terms.label_costs.costs.shape, np.int64)
        usage[:, -1] = np.diff(terms.label_costs.scopes.offsets)
        self.state = Labelling(
            labels=np.full(n, usage.shape[1] - 1, np.uint32),
            costs=np.zeros(n),
            changed_at=np.ones(n, np.uint32),
            usage=usage,
            used_at=np.zeros(usage.shape[1], np.int64),
            expanded_at=np.zeros(model.max_labels, np.int64),
            clock=np.ones(2, np.int64),
        )

    def set_labels(self, labels: Indices, costs: Reals) -> None:
        """Replace the labels, whose unary costs are the finite `costs`."""
        if len(changed := np.flatnonzero(labels != self.state.labels).astype(np.uint32)):
            relabel_variables(*self._context, changed, labels[changed], costs[changed])

    def replace_unary(self, variables: Indices, rows: Reals, labels: Indices, run: of.Run) -> None:
        """Give `variables` the unary costs `rows` and the allowed `labels`, and switch to `run`."""
        self._run, self._token = run, run.create_token()
        index = replace_rows(self.terms.label_index, variables, rows, len(self.state.labels))
        self.terms, costs = (
            self.terms._replace(label_index=index),
            rows[np.arange(len(rows)), labels],
        )
        relabel_variables(*self._context, variables.copy(), labels, costs)

    def run_cycle(self, order: Array) -> int:
        """Expand each label of `order` in turn. Return how many moves lowered the energy."""
        improvement_count = 0
        for label, variables in self.iter_moves(order):
            costs = self._selection.new_costs[variables]
            relabel_variables(*self._context, variables, np.full_like(variables, label), costs)
            if not self.terms.cliques.penalties.size and label not in self.truncated_moves:
                self.state.expanded_at[label] = self.state.clock[NOW]  # the move was optimal
            improvement_count += 1
        return improvement_count

    def iter_moves(self, order: Array) -> Iterator[tuple[int, Indices]]:
        """Yield each label of `order` whose expansion gains, and the fewest variables to move."""
        graph, has_other_edges = self._graph, bool(self._batches.other_edges)
        options = has_other_edges, MAX_SMALL_NODES if self._engine.name == "bk" else 0, self._token
        workspace = prepare_workspace(self._cut.workspace, MAX_SMALL_NODES)
        self._cut = cut = self._cut._replace(workspace=workspace)
        step, min_gain, count = BUILD, 0.0, 0
        while len(order):
            index, step, new_count, clique_count = find_move(
                graph, cut, *self._context, order, step, min_gain, *options
            )
            order, count, min_gain = order[index:], new_count or count, 0.0 if index else min_gain
            if step == ADD_OTHER_TERMS:
                step, min_gain = CUT, self._add_other_terms(int(order[0]), count, clique_count)
            elif step == CUT:
                step = EVALUATE
                self._cut_with_engine()
            elif step == FOUND:
                is_moved = cut.trees.side[:count] == SOURCE
                yield int(order[0]), self._selection.variables[:count][is_moved]
                order, step, min_gain = order[1:], BUILD, 0.0

    @property
    def _context(self) -> tuple[Terms, Labelling, Selection]:
        return self.terms, self.state, self._selection

    def _cut_with_engine(self) -> None:
        """Store the smallest source side of a minimum cut, and leave `_graph` unchanged."""
        graph = self._graph
        node_count, arc_count = graph.sizes.tolist()
        tails, excess = graph.tails[:arc_count], graph.excess[:node_count].copy()
        adjacency = build_adjacency(node_count, tails.reshape(-1, 2))
        tails.setflags(write=False)
        network = Network(*adjacency, tails, graph.capacities[:arc_count].copy(), excess)
        is_source = self._engine.compute_min_cut(network, self._run, Cache())
        self._cut.trees.side[:node_count] = np.where(is_source, np.uint8(SOURCE), np.uint8(SINK))

    def _add_other_terms(self, label: int, count: int, clique_count: int) -> float:
        """Complete the network of `count` variables, and return the gain of the empty move."""
        penalty = self._add_other_edges(count, label) if self._batches.other_edges else None
        if not clique_count:
            return 0.0
        penalty = penalty or self._compute_penalty(count, 0.0)
        return add_cliques(self._graph, *self._context, clique_count, label, penalty)

    def _add_other_edges(self, count: int, label: int) -> float:
        """Evaluate and add the edges that are not Potts. Return the penalty that replaces `inf`."""
        selection, (scopes, offsets, incidences) = self._selection, self._other_edges
        variables = selection.variables[:count]
        starts = offsets[variables]
        edges = np.unique(incidences[expand_ranges(starts, offsets[1:][variables] - starts)] >> 1)
        ends = scopes[edges]
        is_selected = selection.selected_at[ends] == self.state.clock[NOW]
        nodes = np.where(is_selected, selection.nodes[ends].astype(np.int64), -1)
        labels = self.state.labels[ends]
        evaluate = EdgeEvaluator(self._batches.other_edges).evaluate
        corners = [[False, False], [True, False], [False, True], [True, True]]
        costs = np.array(
            [evaluate(edges, np.where(is_selected & c, label, labels)) for c in corners]
        )
        penalty = self._compute_penalty(count, np.abs(costs).sum(where=costs < np.inf))
        if add_edge_costs(self._graph, nodes, np.minimum(costs, penalty)):
            self.truncated_moves.add(label)
        return penalty

    def _compute_penalty(self, count: int, edge_magnitude: float) -> float:
        """Return a power of two above the range of the finite costs in the move."""
        magnitude = self._graph.magnitude[:count].sum() + edge_magnitude + self.terms.max_total
        return select_penalty(float(magnitude))

    @functools.cached_property
    def _other_edges(self) -> tuple[Indices, Array, Indices]:
        """The scopes of the edges that are not Potts, and their flat indices by variable."""
        scopes = np.concatenate([batch.scopes for batch in self._batches.other_edges])
        return scopes, *group_by_key(scopes.ravel(), len(self.state.labels))
