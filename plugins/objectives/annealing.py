"""The objectives of an annealer's user: the number of variables, and the coefficients' range."""

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Reals

#: Magnitudes are clamped to this value, so that sums of their powers stay finite.
_MAX_MAGNITUDE = 1e30


@attrs.frozen
class Auxiliaries(of.ORIObjective):
    """The number of auxiliary variables. A shared one counts once."""

    auxiliary_cost = 1.0

    def edge_costs(self, coefficients: Reals) -> Reals:
        return np.zeros_like(coefficients)


@attrs.frozen
class Range(of.ORIObjective):
    """The sum of a power of the linear and quadratic coefficients, which the largest dominate.

    Parameters
    ----------
    power : int
        From 1 to 8. The higher it is, the closer the objective is to the largest magnitude.
    """

    power: int = attrs.field(default=4, validator=[attrs.validators.ge(1), attrs.validators.le(8)])

    def edge_costs(self, coefficients: Reals) -> Reals:
        return np.minimum(np.abs(coefficients), _MAX_MAGNITUDE) ** self.power

    def linear_costs(self, coefficients: Reals) -> Reals:
        return self.edge_costs(coefficients)
