"""The cover by the pairs within two classes of variables, which takes about half of all pairs.

Any three variables have two in one class. Four variables form two such pairs if an even number of
them is in each class, so the classes solve a linear system over GF(2). For low-autocorrelation
sequences they are the even and the odd positions, a structure that the greedy method misses.
"""

import math
from collections.abc import Sequence

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Mask

from .greedy import PAIRINGS, PairIndex

#: The number of random solutions, of which the one with the most equal classes is used.
_SAMPLE_COUNT = 64
#: A cover is nearly optimal if it exceeds the lower bound by at most this factor.
_MAX_BOUND_RATIO = 1.03


def cover_by_bipartition(
    batches: Sequence[Indices], index: PairIndex, run: of.Run
) -> list[Array] | None:
    """Return for each batch the pairs to replace in each term; None if no two classes exist."""
    is_dense = index.variable_count**2 <= sum(map(len, batches))  # the classes take O(n^2) time
    if not is_dense or batches[-1].shape[1] not in PAIRINGS:
        return None
    quartic_scopes = batches[-1] if batches[-1].shape[1] == 4 else np.empty((0, 4), np.uint32)
    if (classes := _find_classes(quartic_scopes, index.variable_count, run)) is None:
        return None
    is_within_class = classes[index.pairs[:, 0]] == classes[index.pairs[:, 1]]
    steps = []
    for scopes, occurrences in zip(batches, index.occurrences, strict=True):
        first, second, third = (occurrences[:, columns] for columns in PAIRINGS[scopes.shape[1]])
        other = np.where(is_within_class[second[:, :1]], second, third)
        steps.append(np.where(is_within_class[first[:, :1]], first, other))
    return steps


def is_nearly_optimal(pair_count: int, cubic_count: int, variable_count: int) -> bool:
    """Compare `pair_count` with a lower bound on any cover of `cubic_count` distinct triples.

    The m pairs outside a cover form at least m (4 m - n^2) / (3 n) triangles (Moon and Moser
    1962), and none of those can be a term.
    """
    n, absent_count = variable_count, math.comb(variable_count, 3) - cubic_count
    max_unused_count = (n**2 + math.sqrt(n**4 + 48 * n * absent_count)) / 8
    return pair_count <= _MAX_BOUND_RATIO * (math.comb(n, 2) - max_unused_count)


def _find_classes(scopes: Indices, variable_count: int, run: of.Run) -> Mask | None:
    """Return a class for each variable, such that each of `scopes` has an even count in both.

    Bit k of `basis[v]` is the class of v in basis vector k of the solutions. Only equations that
    a sampled solution violates are eliminated, so a dense system takes a few passes.
    """
    basis, rng = [1 << variable for variable in range(variable_count)], np.random.default_rng(0)
    while (classes := _sample_classes(basis, rng)) is not None:
        first, second, third, fourth = classes[scopes].T
        if not len(violated := np.flatnonzero(first ^ second ^ third ^ fourth)):
            return classes
        for a, b, c, d in scopes[rng.choice(violated, 2 * variable_count)].tolist():
            if odd_vectors := basis[a] ^ basis[b] ^ basis[c] ^ basis[d]:
                run.require_time()
                pivot = odd_vectors & -odd_vectors
                basis = [bits ^ odd_vectors if bits & pivot else bits for bits in basis]
    return None


def _sample_classes(basis: list[int], rng: np.random.Generator) -> Mask | None:
    """Return the most balanced of some sums of basis vectors; None if a class is below a third."""
    byte_count = len(basis) // 8 + 1
    rows = np.frombuffer(b"".join(bits.to_bytes(byte_count) for bits in basis), np.uint8)
    selections = rng.integers(256, size=(_SAMPLE_COUNT, 1, byte_count), dtype=np.uint8)
    sums = np.bitwise_xor.reduce(selections & rows.reshape(-1, byte_count), axis=2)
    samples: Mask = np.bitwise_count(sums) % 2 == 1
    imbalances = abs(2 * samples.sum(axis=1) - len(basis))
    return samples[imbalances.argmin()] if 3 * imbalances.min() <= len(basis) else None
