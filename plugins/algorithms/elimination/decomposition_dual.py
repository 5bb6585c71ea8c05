"""The Lagrangian dual of a decomposition of a pairwise model into subgraphs of small treewidth.

The costs are split evenly among copies of the model, each with only some of the edges. The sum of
the copies' minima is a lower bound, and stays one under multipliers that sum to zero over the
copies of each node and of each edge (Komodakis, Paragios and Tziritas 2007).
"""

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import MULTIPLIER_ERROR, Array, Mask, Reals, freeze

from ..chunks import iter_chunks
from ..graph.factor_graph import FlatFactors, flatten_interactions
from ..graph.flat_unary import build_full_space, compute_label_starts, flatten_unary
from .buckets import build_buckets, compute_minimum, decode_assignment, eliminate_variables
from .ordering import OrderingRule, compute_greedy_ordering
from .subgraph_cover import iter_subgraphs


class DecompositionDual:
    """The disjoint union of the copies, and their multipliers.

    A cell is a label of a node, or a pair of labels of an edge that is in several copies. The
    nodes' cells come first.
    """

    def __init__(self, model: of.Model, width: int, min_copies: int, run: of.Run) -> None:
        original, n = flatten_interactions(model), model.n_variables
        scopes = original.variable.reshape(-1, 2)
        ends = np.sort(scopes).astype(np.int64)
        edge_codes, factor_edge = np.unique(ends[:, 0] * n + ends[:, 1], return_inverse=True)
        has_edge, positions = _cover_edges(model, edge_codes, width, min_copies, run)
        copy_count, edge_copy_counts = len(has_edge), has_edge.sum(axis=0)

        # An edge that is in several copies gets a table of multipliers in each.
        copy, edge = np.nonzero(has_edge & (edge_copy_counts > 1))
        shared_edges = np.column_stack(np.divmod(edge_codes[edge], n))
        row_counts, self._column_counts = model.n_labels[shared_edges.T].astype(np.int64)
        table_sizes = row_counts * self._column_counts
        self._table_starts = compute_label_starts(table_sizes)
        _check_size(edge_entry_count := int(self._table_starts[-1]), "multipliers")
        self._shared_edges = shared_edges + n * copy[:, None]
        run.require_time()
        _, first_use, shared_index, edge_counts = np.unique(
            edge, return_index=True, return_inverse=True, return_counts=True
        )
        node_cell_count = int(model.n_labels.sum())
        first_cells = node_cell_count + compute_label_starts(table_sizes[first_use])[shared_index]
        #: The cell that each multiplier belongs to.
        self._cell = np.empty(node_cell_count * copy_count + edge_entry_count, np.int64)
        node_cells, edge_cells = np.split(self._cell, [node_cell_count * copy_count])
        for cells in node_cells.reshape(copy_count, -1):
            run.require_time()
            cells[:] = np.arange(node_cell_count)
        for chunk in iter_chunks(edge_entry_count, run):
            entries = np.arange(chunk.start, chunk.stop)
            rows = self._table_starts.searchsorted(entries, "right") - 1
            edge_cells[chunk] = first_cells[rows] + entries - self._table_starts[rows]
        self._copy_counts = np.repeat(
            np.append(copy_count, edge_counts).astype(np.uint32),
            np.append(node_cell_count, table_sizes[first_use]),
        )
        self._multipliers = np.zeros(len(self._cell))

        # The edges' multipliers follow the original costs in the pool. `solve_copies` writes them.
        run.require_time()
        self._pool_start = len(original.pool)
        copy, f = np.nonzero(has_edge[:, factor_edge])
        multiplier_strides = np.column_stack([self._column_counts, np.ones_like(edge)])
        factors = FlatFactors(
            2 * np.arange(len(f) + len(edge) + 1),
            np.append(scopes[f] + n * copy[:, None], self._shared_edges).astype(np.uint32),
            np.append(original.stride.reshape(-1, 2)[f], multiplier_strides),
            np.append(original.weight[f] / edge_copy_counts[factor_edge[f]], np.ones(len(edge))),
            np.append(original.offset[f], self._pool_start + self._table_starts[:-1]),
            original.pool,
        )
        run.require_time()
        n_labels = freeze(np.tile(model.n_labels, copy_count))
        rule = OrderingRule(bias=-positions.ravel().astype(np.float64), max_degree=n)
        ordering = compute_greedy_ordering(n_labels, factors, rule, run)
        run.require_time()  # only an expired run leaves the order incomplete
        _check_size(ordering.entry_count, "table entries")
        self._buckets = build_buckets(n_labels, factors, ordering, edge_entry_count)
        self._constant = model.canonical.constant
        self._space = build_full_space(model.n_labels, flatten_unary(model) / copy_count)
        self._label_starts = compute_label_starts(n_labels)
        #: The minimiser of each copy.
        self.labels = np.zeros((copy_count, n), np.uint32)

    def solve_copies(self, run: of.Run) -> tuple[float, Reals, Reals]:
        """Minimise every copy. Raise OutOfTimeError if `run` expires.

        Return the lower bound, the fraction of each cell's copies that select it, and the
        subgradient, projected so that it sums to zero over each cell's copies.
        """
        run.require_time()
        labels = self.labels.reshape(-1)
        on_nodes, on_edges = np.split(self._multipliers, self._label_starts[-1:])
        unary = freeze((self._space.costs + on_nodes.reshape(len(self.labels), -1)).reshape(-1))
        edge_pool = self._buckets.factors.pool[self._pool_start :]
        for chunk in iter_chunks(len(on_edges), run):
            edge_pool[chunk] = on_edges[chunk]
        eliminate_variables(self._buckets, unary, run)
        decode_assignment(self._buckets, unary, labels)

        a, b = labels[self._shared_edges.T].astype(np.int64)
        edge_indices = len(on_nodes) + self._table_starts[:-1] + a * self._column_counts + b
        selected = np.append(self._label_starts[:-1] + labels, edge_indices)
        counts = np.bincount(self._cell[selected], minlength=len(self._copy_counts))
        fractions = counts / self._copy_counts
        subgradient, magnitude = np.empty(len(self._cell)), 0.0
        for chunk in iter_chunks(len(subgradient), run):
            subgradient[chunk] = -fractions[self._cell[chunk]]
            magnitude += float(np.abs(self._multipliers[chunk]).sum())
        subgradient[selected] += 1
        error = MULTIPLIER_ERROR * magnitude
        return self._constant + compute_minimum(self._buckets) - error, fractions, subgradient

    def decode_votes(self, votes: Reals) -> Array:
        """Return the labelling that takes, at each node, the cell with the most `votes`."""
        space = self._space._replace(costs=freeze(-votes[: len(self._space.costs)]))
        return space.find_cheapest_labels()

    def update_multipliers(self, direction: Reals, step: float, run: of.Run) -> None:
        """Add `step * direction`. After an OutOfTimeError, the multipliers are invalid."""
        # Rounding error must not accumulate in the sums that the bound assumes to be zero.
        means = np.zeros(len(self._copy_counts))
        for chunk in iter_chunks(len(direction), run):
            self._multipliers[chunk] += step * direction[chunk]
            np.add.at(means, self._cell[chunk], self._multipliers[chunk])
        means /= self._copy_counts
        for chunk in iter_chunks(len(direction), run):
            self._multipliers[chunk] -= means[self._cell[chunk]]


def _check_size(size: float, quantity: str) -> None:
    limits.check_limit(size, limits.TABLE_ENTRIES, quantity, "Choose a smaller width, or trws.")


def _cover_edges(
    model: of.Model, edge_codes: Array, width: int, min_copies: int, run: of.Run
) -> tuple[Mask, Array]:
    """Return, for each copy, the mask of its edges and the positions of its nodes."""
    masks, positions, is_covered = [], [], np.zeros(len(edge_codes), bool)
    for has_edge, position in iter_subgraphs(model.n_variables, edge_codes, width, run):
        # Trees gain nothing by sharing an edge.
        masks.append(has_edge & ~is_covered if width == 1 else has_edge)
        positions.append(position)
        _check_size(len(masks) * int(model.n_labels.sum()), "table entries")
        is_covered |= has_edge
        if is_covered.all() and not 1 < len(masks) < min_copies:
            break
    return np.array(masks), np.array(positions)
