"""Removal of the costs that every labelling pays, so that solvers do not round at their scale."""

from collections.abc import Sequence

import numpy as np

from ..numerics import Array
from .cancelling_unaries import merge_cancelling_unaries
from .cost_statistics import CostStatistics, compute_statistics
from .factors import Factors
from .factors.base import NO_LABELS


def normalize_factors(
    batches: Sequence[Factors], n_labels: Array, statistics: CostStatistics
) -> tuple[list[Factors] | None, list[float]]:
    """Merge cancelling unaries, and remove constants and dominant offsets.

    Returns the new batches, or None if the energy needs no change, and terms whose exact sum is
    what was removed.
    """
    merged = batches
    if statistics.has_negative:
        merged = merge_cancelling_unaries(batches, n_labels, statistics)
    if is_merged := merged is not batches:
        statistics = compute_statistics(merged, n_labels)
    has_offsets = statistics.has_dominant_offsets
    normalized, terms = [], []
    for batch in merged:
        if not batch.order and np.inf not in (costs := batch.compute_costs(NO_LABELS)):
            terms += costs.tolist()
        else:
            shifted, offsets = batch.remove_offsets() if has_offsets and len(batch) else (batch, [])
            normalized.append(shifted)
            terms += offsets
    return normalized if is_merged or any(terms) else None, terms
