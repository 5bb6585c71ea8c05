"""The two ways to shorten a long scope: a counter in auxiliary bits, and a chain."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ... import limits
from ...numerics import Array, Indices

#: The order of the links into which a long scope is divided. A selector variable has this many
#: labels at most, and a quadratization of this order needs one auxiliary.
LINK_ORDER = 4


def expand_numbers(ranges: Array, values: Array, bit_count: int) -> tuple[Array, Array]:
    """Return the weights of bits whose sums are exactly 0 to `ranges`, and the bits of `values`."""
    powers = np.arange(bit_count)
    weights = np.minimum(1 << powers, ranges[:, None] - (1 << powers) + 1)
    values = np.minimum(values, ranges)[:, None]
    has_last_bit = values >> max(bit_count - 1, 0) > 0
    labels = (values - has_last_bit * weights[:, -1:].sum(axis=1, keepdims=True)) >> powers & 1
    labels[:, -1:] = has_last_bit[:, :bit_count]
    return weights, labels


def list_counter_steps(order: int) -> list[int]:
    """Return the weights of the auxiliaries of a logarithmic gadget.

    Parameters
    ----------
    order : int
        The number of variables, at least 3.

    Returns
    -------
    list of int
        ceil(log2 order) - 1 weights, whose subsets sum to each of 0 to (order - 1) // 2. They are
        powers of two, but for the last, which is as small as possible.
    """
    max_count = (order - 1) // 2
    weights, _ = expand_numbers(np.array([max_count]), np.array([0]), max_count.bit_length())
    return list(map(int, weights[0]))


def is_clique_too_large(scopes: Indices) -> bool:
    """Return whether `scopes` must be divided, since an edge for each pair exceeds the limit."""
    count, order = scopes.shape
    return bool(order > LINK_ORDER and count * math.comb(order, 2) > limits.ENCODED_FACTORS)


class Chain:
    """The division of scopes of length `order` into links, each two of which share an auxiliary.

    Attributes
    ----------
    cuts : ndarray
        For each auxiliary, the number of scope entries before it.
    """

    def __init__(self, order: int) -> None:
        # The first and the last link have one auxiliary, and so room for one more entry.
        self.cuts = np.arange(LINK_ORDER - 1, order - 1, LINK_ORDER - 2)

    def divide(self, entries: Array, auxiliary_entries: ArrayLike) -> tuple[Array, Array]:
        """Return the rows of all the full links, and those of the last links.

        `entries` has a value for each scope entry. `auxiliary_entries` has two for each auxiliary:
        for the link that it ends, and for the one that it starts.
        """
        rows = np.insert(entries, self.cuts.repeat(2), auxiliary_entries, axis=1)
        width = len(self.cuts) * LINK_ORDER
        return rows[:, :width].reshape(-1, LINK_ORDER), rows[:, width:]
