"""A partial labelling."""

from typing import NamedTuple

from ...numerics import Array, Indices, Mask


class Assignment(NamedTuple):
    """The labels of some variables, on which factors are conditioned.

    Attributes
    ----------
    is_fixed : ndarray of bool, shape (n,)
        The variables that have a label.
    labels : ndarray of uint32, shape (n,)
        Their labels; 0 for a free variable.
    new_index : ndarray of uint32, shape (n,)
        The index of each free variable in the conditioned model.
    """

    is_fixed: Mask
    labels: Indices
    new_index: Indices

    def select(self, variables: Array) -> Assignment:
        """Return the entries of `variables`, in the shape of that array."""
        return Assignment._make(array.take(variables) for array in self)
