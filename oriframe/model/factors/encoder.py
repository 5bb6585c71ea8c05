"""The auxiliary variables that factor types add when lowered, and the size limit of encodings."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...numerics import Array, Indices
from ..label_space import LabelSpace


class Encoder:
    """The variables of a model that is being lowered.

    Parameters
    ----------
    n_labels : ndarray, shape (n,)
        The label count of each variable.
    labels : ndarray, shape (n,)
        A labelling, which is extended to the auxiliary variables to serve as the warm start.
    space : LabelSpace, optional
        The allowed labels, if the model has label gaps. An encoding need not cover the others.
    """

    def __init__(self, n_labels: Array, labels: Array, space: LabelSpace | None = None) -> None:
        self._count, self.space = len(n_labels), space
        self._columns = np.array([n_labels, labels], np.int64).reshape(2, -1)

    @property
    def n_labels(self) -> Array:
        """The label count of each variable so far, as int64."""
        return self._columns[0, : self._count]

    @property
    def labels(self) -> Array:
        """The starting label of each variable so far, as int64."""
        return self._columns[1, : self._count]

    def add_variables(self, label_counts: ArrayLike, start_labels: ArrayLike) -> Indices:
        """Add auxiliary variables.

        Parameters
        ----------
        label_counts : array_like
            The label count of each new variable.
        start_labels : array_like
            The best label of each new variable given `labels`. It broadcasts with `label_counts`.

        Returns
        -------
        ndarray of uint32
            The indices of the new variables, in the broadcast shape.
        """
        counts, labels = np.broadcast_arrays(label_counts, start_labels)
        start, stop = self._count, self._count + counts.size
        limits.check_limit(stop, limits.VARIABLES, "variable count")
        if stop > self._columns.shape[1]:
            self._columns = np.pad(self._columns, [(0, 0), (0, stop)])
        self._columns[:, start:stop], self._count = (counts.ravel(), labels.ravel()), stop
        return np.arange(start, stop, dtype=np.uint32).reshape(counts.shape)


def check_encoded_size(factor_count: int, type_name: str) -> None:
    """Raise LimitError if an encoding of factors of the type `type_name` would be too large."""
    what = f"factors in the encoding of {type_name}"
    advice = "Choose a solver that takes this type natively, such as auto."
    limits.check_limit(factor_count, limits.ENCODED_FACTORS, what, advice)


def list_column_pairs(scopes: Array, type_name: str) -> tuple[Array, Array]:
    """Return the columns of each pair within a scope, for an encoding with an edge per pair."""
    check_encoded_size(len(scopes) * math.comb(scopes.shape[1], 2), type_name)
    first, second = np.triu_indices(scopes.shape[1], 1)
    return first, second
