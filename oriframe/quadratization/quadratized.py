"""The result of `quadratize`."""

import functools
from typing import Any, NamedTuple

import attrs
import numpy as np

from ..model import Model
from ..numerics import Indices, Mask, Reals
from .lifting import Lifter
from .polynomial import Polynomial
from .samples import Answer
from .spins import compute_spin_polynomial


class Coefficients(NamedTuple):
    """The quadratic `offset + linear @ y + sum of weights[e] * y[i] * y[j]`.

    Attributes
    ----------
    offset : float
        The constant.
    linear : ndarray, shape (n,)
        The coefficient of each variable.
    edges : ndarray of uint32, shape (m, 2)
        `edges[e] = (i, j)`, with i < j.
    weights : ndarray, shape (m,)
        The nonzero coefficient of each edge.
    slack : float
        A bound on the rounding error of any energy, relative to the original model.
    """

    offset: float
    linear: Reals
    edges: Indices
    weights: Reals
    slack: float


@attrs.frozen(eq=False)
class Quadratized:
    """A binary pairwise model, and the map from its labellings to those of the original model.

    Attributes
    ----------
    model : Model
        The pairwise model. Label 0 corresponds to the spin -1. It has names if the original has.
    lifter : Lifter
        The map, which can be saved.
    spins : bool
        Whether `coefficients` are over spins instead of 0/1 variables.
    slack : float
        A bound on the rounding error of any energy of `model`; 0 if the arithmetic was exact.
    """

    model: Model
    lifter: Lifter
    spins: bool
    slack: float

    def lift(self, labels: Answer, *, check: bool = True, by_name: bool | None = None) -> Any:
        """Return the original model's labels for an answer or a sample set; see `Lifter.lift`."""
        return self.lifter.lift(labels, check=check, by_name=by_name)

    def is_feasible(self, labels: Answer) -> Mask:
        """Return whether each answer lifts to a feasible labelling; see `Lifter.is_feasible`."""
        return self.lifter.is_feasible(labels)

    @functools.cached_property
    def coefficients(self) -> Coefficients:
        """The model as a QUBO, or as an Ising model if `spins` is true."""
        polynomial = (compute_spin_polynomial if self.spins else Polynomial.from_model)(self.model)
        pairs = polynomial.without_zeros().get_quadratic_terms()
        weights, slack = pairs.coefficients.astype(np.float64), self.slack + polynomial.slack
        return Coefficients(polynomial.constant, polynomial.linear, pairs.scopes, weights, slack)

    def report(self) -> dict[str, Any]:
        """Summarize the pairwise model.

        Returns
        -------
        dict
            The counts `variables`, `auxiliaries`, `fixed`, `edges` and `nonsubmodular_edges`; the
            nonzero magnitudes `smallest_coefficient` and `largest_coefficient`; and `slack`.
        """
        _, linear, _, weights, slack = self.coefficients
        magnitudes = np.abs(np.concatenate([linear[linear != 0], weights]))
        return {
            "variables": self.model.n_variables,
            "auxiliaries": self.model.n_variables - int(self.lifter.widths.sum()),
            "fixed": int(np.count_nonzero(self.lifter.widths == 0)),
            "edges": len(weights),
            "nonsubmodular_edges": int(np.count_nonzero(weights > 0)),
            "smallest_coefficient": float(magnitudes.min()) if len(magnitudes) else 0.0,
            "largest_coefficient": float(magnitudes.max(initial=0)),
            "slack": slack,
        }
