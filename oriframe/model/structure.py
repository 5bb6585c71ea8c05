"""The properties of a model from which components estimate their work."""

import functools
import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ..numerics import SAFETY_MARGIN, Array, find_components, get_extremes
from .factors import Factors, Pairwise, Potts
from .model import Model
from .topology import GridTopology

#: The costs of a model are classified from about this many moves.
_SAMPLE_SIZE = 1024
#: Factors of a higher order are not sampled, since each scope column costs a NumPy call.
_MAX_SAMPLED_ORDER = 8
#: Only so many of the largest batches are sampled.
_MAX_SAMPLED_BATCHES = 12


class Structure:
    """The size, the graph and the class of costs of a model, for `Solver.estimate_work`.

    Each property is computed on first use, in linear time, and shared by all components.

    Parameters
    ----------
    model : Model
        The model to analyse.

    Attributes
    ----------
    model : Model
        The model.
    variable_count : int
        The number of variables.
    factor_count : int
        The number of factors of order 2 or more.
    link_count : int
        The total size of their scopes.
    """

    def __init__(self, model: Model) -> None:
        self.model, self._batches = model, model.canonical.interactions
        self.variable_count = model.n_variables
        self.factor_count = sum(map(len, self._batches))
        self.link_count = sum(len(batch) * batch.order for batch in self._batches)
        self._results: dict[object, Any] = {}

    def analyse[R](self, function: Callable[[Structure], R]) -> R:
        """Return ``function(self)``, which is called only once for this model.

        Parameters
        ----------
        function : callable
            A further analysis, defined at module level so that it is the same object in each call.
        """
        if function not in self._results:
            self._results[function] = function(self)
        return cast(R, self._results[function])

    @property
    def mean_degree(self) -> float:
        """The mean number of factors of order 2 or more at a variable."""
        return self.link_count / max(self.variable_count, 1)

    @functools.cached_property
    def degrees(self) -> Array:
        """The number of factors of order 2 or more at each variable."""
        degrees = np.zeros(self.variable_count, np.int64)
        for batch in self._batches:
            grid = _get_topology(batch)
            counts = grid.compute_degrees() if grid else np.bincount(batch.scopes.ravel())
            degrees[: len(counts)] += counts
        return degrees

    @functools.cached_property
    def component_sizes(self) -> Array:
        """The number of variables in each connected component."""
        grids = filter(None, map(_get_topology, self._batches))
        if any(math.prod(grid.shape) == self.variable_count for grid in grids):
            return np.array([self.variable_count])
        scopes = (batch.scopes for batch in self._batches)
        sizes = np.bincount(find_components(np.ones(self.variable_count, bool), scopes)[0])
        return sizes[sizes > 0]

    @functools.cached_property
    def label_count(self) -> int:
        """The sum of ``model.allowed_counts``."""
        return int(self.model.allowed_counts.sum())

    @functools.cached_property
    def link_label_count(self) -> float:
        """The sum over the links of their variables' allowed labels: the size of all messages."""
        if self._has_equal_label_counts:
            return float(self.link_count * self.model.max_labels)
        return float(self.degrees @ self.model.allowed_counts)

    @functools.cached_property
    def table_entry_count(self) -> float:
        """The entries of all factors of order 2 or more, if each had a table. It may be `inf`."""
        if self._has_equal_label_counts and self.model.traits.order <= _MAX_SAMPLED_ORDER:
            return sum(len(b) * float(self.model.max_labels) ** b.order for b in self._batches)
        return float(sum(b.count_table_entries(self.model.allowed_counts) for b in self._batches))

    @functools.cached_property
    def frustration(self) -> float:
        """The fraction of a sample of swap moves that are not submodular, ignoring ties.

        It is 0 for metric, convex and binary submodular costs, and about 0.5 for random ones.
        Factors with more than eight variables are not sampled.
        """
        batches = [batch for batch in self._batches if batch.order <= _MAX_SAMPLED_ORDER]
        batches = sorted(batches, key=len)[-_MAX_SAMPLED_BATCHES:]
        factor_count, rng = sum(map(len, batches)), np.random.default_rng(0)
        samples = [
            _sample_moves(batch, self.model.n_labels, len(batch) / factor_count, rng)
            for batch in batches
        ]
        violated, satisfied = np.reshape(samples, (-1, 2)).sum(axis=0)
        return (
            float(violated / (violated + satisfied))
            if violated + satisfied
            else 0.5 * bool(batches)
        )

    @property
    def _has_equal_label_counts(self) -> bool:
        model = self.model
        return model.min_labels == model.max_labels and not model.canonical.is_sparse


def _get_topology(batch: Factors) -> GridTopology | None:
    return batch.topology if isinstance(batch, Potts | Pairwise) else None


def _sample_moves(
    batch: Factors, n_labels: Array, share: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Test E(a, a) + E(b, b) <= E(a, b) + E(b, a), for two labels and two parts of a scope.

    Returns `share` times the fractions of the tests that fail and that hold strictly.
    """
    size = int(share * _SAMPLE_SIZE) + 1
    rows = rng.integers(len(batch), size=size)
    low, high = get_extremes(n_labels)  # equal counts spare a grid its edge array
    counts = n_labels[batch.scopes[rows]].min(axis=1) if low < high else np.full(size, int(low))
    a = rng.integers(counts)
    b = (a + 1 + rng.integers(np.maximum(counts - 1, 1))) % counts
    is_first = np.arange(batch.order)[:, None] < rng.integers(1, batch.order, size=size)
    corners = np.array([[a, b, a, b], [a, b, b, a]])
    labels = [np.where(mask, *corners) for mask in is_first]
    costs = batch.gather_costs(rows, labels).astype(np.float64)
    diagonal, off_diagonal = costs[:2].sum(axis=0), costs[2:].sum(axis=0)
    margin = SAFETY_MARGIN * np.abs(np.where(costs < np.inf, costs, 0)).sum(axis=0)
    is_violated, is_satisfied = diagonal > off_diagonal + margin, diagonal + margin < off_diagonal
    return share * float(is_violated.mean()), share * float(is_satisfied.mean())
