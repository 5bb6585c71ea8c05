"""The interface of the objectives of Order Reduction Inference."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from ..components import Component
from ..numerics import Reals
from .gadget import Gadget


class ORIObjective(Component):
    """A measure of how hard a pairwise model is to solve, which the reduction `ori` minimises.

    It is the sum of `edge_costs` over the model's edges, `linear_costs` over its variables,
    `gadget_cost` over its gadgets, and `auxiliary_cost` over its auxiliaries.

    Attributes
    ----------
    auxiliary_cost : float
        The cost of each auxiliary variable, 0 by default. A shared one is paid once.
    """

    kind = "objective"
    auxiliary_cost: ClassVar[float] = 0.0

    @abstractmethod
    def edge_costs(self, coefficients: Reals) -> Reals:
        """Return the cost of the edge `p * x * y` for each coefficient p.

        Parameters
        ----------
        coefficients : ndarray
            Of any shape. An edge with p > 0 is not submodular.

        Returns
        -------
        ndarray
            Finite costs, in the same shape.
        """

    def linear_costs(self, coefficients: Reals) -> Reals:
        """Return the cost of the linear term `a * x` for each coefficient a. The default is 0.

        Parameters
        ----------
        coefficients : ndarray
            Of any shape. They belong to original and to auxiliary variables.

        Returns
        -------
        ndarray
            Finite costs, in the same shape.
        """
        return np.zeros_like(coefficients)

    def gadget_cost(self, gadget: Gadget) -> float:
        """Return the cost of a gadget apart from its edges. The default is 0.

        Parameters
        ----------
        gadget : Gadget
            A candidate for some term.

        Returns
        -------
        float
            A finite cost, which is multiplied by the magnitude of the term's coefficient.
        """
        return 0.0
