"""The dual of SRMP (Kolmogorov 2015) on a model of any order, with tightening by triplets.

Ascent can stall at a non-differentiable point, so the minima are smoothed after each tightening.

Costs move in place and stay non-negative, so a sweep's rounding changes a labelling's energy by a
few ulps of its excess over the bound. The bound is lowered by that much.
"""

import contextlib
import math

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    BOUND_ROUNDING_COUNT,
    UNIT_ROUNDOFF,
    Array,
    Indices,
    Reals,
)

from ..elimination.tables import find_argmin
from ..graph.cuthill_mckee import build_neighbour_matrix, compute_cuthill_mckee_order
from ..graph.factor_graph import (
    FlatFactors,
    Incidence,
    build_incidence,
    compute_entry_index,
    flatten_interactions,
    get_orders,
)
from ..graph.flat_tables import (
    advance_entry,
    append_unaries,
    append_zero_tables,
    select_factors,
)
from ..graph.flat_unary import build_full_space, flatten_unary, list_labels
from .dual_ascent import DualAscent
from .incumbent import Incumbent
from .monomial_chains import split_long_monomials
from .region_updates import BACKWARD, FORWARD, UNIFORM, sweep_regions
from .regions import build_region_graph
from .reparametrisation import Reparametrisation
from .tightening import find_face_triplets, find_frustrated_triplets

#: The uniform sweeps that spread the reduced costs before `reparametrise` returns them.
_UNIFORM_SWEEP_COUNT = 3
#: The smoothing after a tightening, as a multiple of the gap per region.
_INITIAL_SMOOTHING = 8
#: The smoothing is multiplied by this at each sweep.
_SMOOTHING_DECAY = 0.96
#: The sweeps without smoothing before the bound is read.
_EXACT_SWEEP_COUNT = 4
#: Smaller models are swept in index order; larger ones in a bandwidth-reducing order, which gives
#: long chains and local memory access.
_MIN_REORDERED_VARIABLES = 64
#: Added to the model's table entries in the triplet budget, so that small models can be tightened.
_BASE_TRIPLET_ENTRIES = 2**16
#: The fixed cost of a link in a sweep, in table entries.
_LINK_WORK = 16


def exceeds_dense_table_limit(model: of.Model, max_entries: float) -> bool:
    """Return whether the model is pairwise and its dense tables exceed `max_entries` entries."""
    entry_counts = (
        b.count_table_entries(model.allowed_counts) for b in model.canonical.interactions
    )
    return model.traits.order <= 2 and sum(entry_counts) > max_entries


class SrmpDual(DualAscent):
    """SRMP on dense tables. Triplets may add `tightening` times as many entries."""

    def __init__(self, model: of.Model, tightening: float, run: of.Run) -> None:
        self._original_count, model = model.n_variables, split_long_monomials(model)
        self._n_labels, count = model.n_labels, model.n_variables
        self._bound_terms, self._bound_error = [model.canonical.constant], 0.0
        #: The relative rounding error of any labelling's excess over the bound.
        self._relative_error = 0.0
        self._smoothing = 0.0
        factors = run.in_time(model, flatten_interactions, model)
        self._rank: Array = np.arange(count)
        if count >= _MIN_REORDERED_VARIABLES:
            neighbours = run.in_time(model, build_neighbour_matrix, count, factors)
            self._rank = run.in_time(model, compute_cuthill_mckee_order, neighbours)[1]
            del neighbours
        self._set_factors(append_unaries(factors, model.n_labels, flatten_unary(model)), run)
        self._triplet_budget = tightening * (len(self._graph.factors.pool) + _BASE_TRIPLET_ENTRIES)

    def _set_factors(self, factors: FlatFactors, run: of.Run) -> None:
        """Rebuild the region graph. If OutOfTimeError is raised, nothing has changed."""
        run.require_time()
        graph, minima = build_region_graph(factors, self._n_labels, self._rank, run)
        run.require_time()
        incidence = build_incidence(len(self._n_labels), graph.factors)
        run.require_time()
        orders, parent_counts = get_orders(graph.factors), np.diff(graph.first_link)
        self._graph, self._incidence = graph, incidence
        self._variable_regions = np.flatnonzero(orders == 1)
        link_entries = np.repeat(graph.sizes, parent_counts) * graph.links["length"]
        self.sweep_work = 1 + float(link_entries.sum()) + _LINK_WORK * len(graph.links)
        self._sweep_error = UNIT_ROUNDOFF * float(parent_counts.max() + orders.max() ** 2 + 4)
        # A region is the sum of no more factors than any of its variables has.
        self._relative_error += UNIT_ROUNDOFF * float(np.bincount(factors.variable).max() + 2)
        self._add_bound_term(float(minima.sum()), float(np.abs(minima).sum()))
        self._digits = np.zeros(orders.max(), np.int64)
        self._scratch = np.empty(max(graph.sizes[orders <= 2].max(), 2 * self._n_labels.max()))

    def _add_bound_term(self, term: float, magnitude: float) -> None:
        self._bound_terms.append(term)
        error = self._relative_error + 2 * BOUND_ROUNDING_COUNT * UNIT_ROUNDOFF
        self._bound_error += magnitude * error

    def _compute_bound(self) -> float:
        terms = self._bound_terms
        return math.inf if math.inf in terms else math.fsum(terms) - self._bound_error

    def _run_sweep(self, direction: int, run: of.Run, smoothing: float = 0.0) -> bool:
        """Return False if the model is proved infeasible, or raise OutOfTimeError."""
        run.require_time()
        self._relative_error += self._sweep_error
        gain = np.zeros(1)
        try:
            sweep_regions(
                self._graph, direction, smoothing, self._scratch, gain, run.create_token()
            )
        finally:
            self._add_bound_term(float(gain[0]), abs(float(gain[0])))
        return bool(gain[0] < np.inf)

    def iterate(self, count: int, run: of.Run) -> float:
        with contextlib.suppress(of.OutOfTimeError):
            for remaining in reversed(range(2 * count)):
                self._smoothing *= _SMOOTHING_DECAY
                smoothing = self._smoothing if remaining >= _EXACT_SWEEP_COUNT else 0.0
                if not self._run_sweep(FORWARD if remaining % 2 else BACKWARD, run, smoothing):
                    break
        return self._compute_bound()

    def _decode_labels(self, run: of.Run) -> Indices:
        factors, labels = self._graph.factors, np.zeros(len(self._n_labels), np.uint32)
        variables = factors.variable[factors.start[self._variable_regions]]
        buffers = self._n_labels.copy(), self._digits.copy(), self._scratch
        _select_labels(factors, self._incidence, variables, *buffers, labels, run.create_token())
        return labels

    def propose_labels(self, incumbent: Incumbent, run: of.Run) -> None:
        incumbent.update_labels(self._decode_labels(run)[: self._original_count])

    def tighten(self, gap: float, run: of.Run) -> bool:
        if self._triplet_budget <= 0:
            return False
        graph, n_labels = self._graph, self._n_labels
        self._smoothing = _INITIAL_SMOOTHING * gap / len(graph.sizes) if gap < np.inf else 0.0
        if not self.triplet_count:
            faces = find_face_triplets(graph.factors, len(n_labels), run)
            if self._add_triplets(faces, run, require_all=True):
                return True
        return self._run_sweep(UNIFORM, run) and self._add_triplets(
            find_frustrated_triplets(graph, n_labels, self._decode_labels(run), run), run
        )

    def _add_triplets(self, triplets: Indices, run: of.Run, *, require_all: bool = False) -> bool:
        """Add the leading triplets that fit in the budget, and return whether there were any."""
        entry_counts = np.cumsum(self._n_labels[triplets].prod(axis=1, dtype=float))
        count = int(np.searchsorted(entry_counts, self._triplet_budget))
        if not count or (require_all and count < len(triplets)):
            return False
        self._set_factors(append_zero_tables(self._graph.factors, triplets[:count]), run)
        self._triplet_budget -= entry_counts[count - 1]
        self.triplet_count += count
        return True

    def reparametrise(self, run: of.Run) -> Reparametrisation:
        for _ in range(_UNIFORM_SWEEP_COUNT):
            self._run_sweep(UNIFORM, run)
        factors, n_labels, regions = self._graph.factors, self._n_labels, self._variable_regions
        offsets = np.empty(len(n_labels), np.int64)
        offsets[factors.variable[factors.start[regions]]] = factors.offset[regions]
        return Reparametrisation(
            build_full_space(
                n_labels, factors.pool[offsets.repeat(n_labels) + list_labels(n_labels)]
            ),
            select_factors(factors, np.flatnonzero(get_orders(factors) > 1)),
            np.empty(0),
            np.empty(0, np.int64),
            self._compute_bound(),
            1 - self._relative_error,
        )


@of.kernel
def _select_labels(
    factors: FlatFactors,
    incidence: Incidence,
    variables: Indices,
    n_labels: Array,
    digits: Array,
    scratch: Reals,
    labels: Indices,
    token: of.CancellationToken,
) -> None:
    """Give each variable in turn the label that minimises its regions, given the earlier labels.

    `labels` is zero on entry. A labelled variable gets `n_labels` 1, so enumeration skips its axis.
    """
    for variable in variables:
        count, n_labels[variable] = n_labels[variable], 1
        totals, minima = scratch[:count], scratch[count : 2 * count]
        totals[:] = 0
        for link in range(incidence.first[variable], incidence.first[variable + 1]):
            f, stride = incidence.factor[link], incidence.stride[link]
            minima[:] = np.inf
            entry = compute_entry_index(factors, f, labels)
            while entry >= 0:
                of.check_cancelled(token, count)
                for label in range(count):
                    cost = factors.pool[np.uint64(entry + label * stride)]
                    minima[np.uint64(label)] = min(minima[np.uint64(label)], cost)
                entry = advance_entry(factors, f, n_labels, digits, entry)
            for label in range(count):
                totals[label] += minima[label]
        labels[variable] = find_argmin(totals)
