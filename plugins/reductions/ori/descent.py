"""Coordinate descent on ORI's exact objective, for any number of terms per edge.

It maintains each edge's coefficient, and so needs no tables. A greedy colouring finds terms that
share no edge, and those are updated together.
"""

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, partition_rows

from .nodes import Nodes

#: The maximum number of passes over all terms.
_MAX_SWEEPS = 3
#: The number of colours that an edge records in its bit mask.
_MASK_BITS = 62
#: Further colours wrap around. Some terms of one edge are then updated together, and may overshoot.
_MAX_COLOURS = 256


def run_descent(nodes: Nodes, start: Array, run: of.Run) -> tuple[Array, float]:
    """Return the labels that the descent from `start` reaches, and their objective."""
    sums = nodes.sums
    labels, coefficients = start.astype(np.intp), sums.initial.copy()
    partitions = run.once(_partition_by_colour, *sums.indices)
    blocks = []
    for edges, (term_rows, incidences, label_count), partition in zip(
        sums.indices, nodes.ranges, partitions, strict=True
    ):
        # Indexed by term, pair and label.
        added = nodes.contributions[incidences, :label_count].reshape(*edges.shape, label_count)
        current = added[np.arange(len(added)), :, labels[term_rows]]
        coefficients += np.bincount(edges.ravel(), current.ravel(), len(coefficients))
        blocks += [(rows + term_rows.start, edges[rows], added[rows]) for rows in partition]

    for _ in range(_MAX_SWEEPS):
        previous_labels = labels.copy()
        for rows, edges, added in blocks:
            if run.expired:
                break
            block_rows = np.arange(len(rows))
            current = added[block_rows, :, labels[rows]]
            edge_costs = sums.compute_costs(
                edges, (coefficients[edges] - current)[..., None] + added
            )
            costs = np.einsum("tel->tl", edge_costs) + nodes.unary[rows, : added.shape[2]]
            labels[rows] = best = costs.argmin(axis=1)
            np.add.at(coefficients, edges.ravel(), (added[block_rows, :, best] - current).ravel())
        if np.array_equal(previous_labels, labels):
            break
    unary_cost = nodes.unary[np.arange(len(labels)), labels].sum()
    edge_costs = sums.compute_costs(np.arange(len(coefficients)), coefficients)
    return labels, float(unary_cost + edge_costs.sum())


def run_smoothed_descent(nodes: Nodes, start: Array, run: of.Run) -> tuple[Array, float]:
    """Descend with concave costs for the uses of shared auxiliaries, and then with the exact ones.

    No single term can release an auxiliary that many use, so the exact objective has wide plateaus.
    """
    for exponent in 0.5, 0.25, 0:
        smoothed = nodes._replace(sums=nodes.sums._replace(use_exponent=exponent))
        start, objective = run_descent(smoothed, start, run)
    return start, objective


def _partition_by_colour(*edge_indices: Indices) -> list[list[Array]]:
    """Return, for each term group, the term indices of each colour."""
    partitions = []
    for edges in edge_indices:
        colours = np.empty(len(edges), np.int64)
        masks, overflow_counts = np.zeros((2, int(edges.max(initial=0)) + 1), np.int64)
        _assign_colours(edges, masks, overflow_counts, colours)
        partitions.append([rows for _, rows in partition_rows(colours[:, None] % _MAX_COLOURS)])
    return partitions


@of.kernel
def _assign_colours(edges: Indices, masks: Array, overflow_counts: Array, colours: Array) -> None:
    """Colour greedily. An edge records its low colours in a mask, and of the others the highest."""
    for t in range(len(edges)):
        used = overflow = colour = 0
        for edge in edges[t]:
            used, overflow = used | masks[edge], max(overflow, overflow_counts[edge])
        while colour < _MASK_BITS and used >> colour & 1:
            colour += 1
        for edge in edges[t]:
            if colour < _MASK_BITS:
                masks[edge] |= 1 << colour
            else:
                overflow_counts[edge] = overflow + 1
        colours[t] = colour if colour < _MASK_BITS else _MASK_BITS + overflow
