"""Greedy substitution: replace the pair that the most terms contain, until no two terms share one.

A replaced pair is a new variable, so it can be part of a later pair. Counts only decrease, so a
bucket queue with lazy reinsertion finds each maximum. The time is linear in the number of
occurrences, which are the pairs of positions in a term.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, group_rows

#: Marks an unused slot, and the end of a linked list.
NONE = -1
#: For degrees 3 and 4, the three sets of occurrences whose replacement makes a term quadratic.
PAIRINGS = {3: [[0], [1], [2]], 4: [[0, 5], [1, 4], [2, 3]]}


class PairIndex(NamedTuple):
    """The pairs of variables that occur in some batches of terms, and possibly others."""

    variable_count: int
    #: The two variables of each pair.
    pairs: Array
    #: For each batch, the pair at each two positions of each term, ordered as `list_positions`.
    occurrences: list[Array]


class Substitutions(NamedTuple):
    """The result of the greedy method. Pair p is the variable `variable_count + p`."""

    variable_count: int
    #: The two variables of each pair: the original pairs, then those with a replaced variable.
    pairs: Array
    #: The number of terms that contain each original pair.
    counts: Array
    #: As in `PairIndex`.
    occurrences: list[Array]
    #: For each batch, the pairs replaced in each term, in order and padded with `NONE`.
    steps: list[Array]


class _Terms(NamedTuple):
    #: Term t has the entries `first[t]` to `first[t + 1]` of `slots` and `steps`.
    first: Array
    slots: Array
    steps: Array
    #: The current number of variables of each term.
    degree: Array
    #: From `first_occurrence[t]` on, the current pair at each two slots of term t.
    first_occurrence: Array
    occurrences: Array


class _Pairs(NamedTuple):
    variables: Array
    #: The number of terms of degree 3 or more that contain each pair.
    term_count: Array
    #: The linked list of the terms that have contained each pair. A link is (term, next link).
    first_link: Array
    links: Array
    #: The linked list of the pairs in each bucket of the queue.
    bucket_head: Array
    next_in_bucket: Array
    #: For each variable, its pair with the most recently replaced pair, if that exists.
    latest: Array


def list_positions(degree: int) -> Array:
    """Return the pairs of positions i < j, with (i, j) in row `j (j - 1) / 2 + i`."""
    return np.column_stack(np.tril_indices(degree, -1)[::-1])


def index_pairs(batches: Sequence[Indices], variable_count: int) -> PairIndex:
    """Number the pairs of variables in `batches` of ascending scopes."""
    positions = [list_positions(scopes.shape[1]) for scopes in batches]
    shapes = [(len(scopes), len(pairs)) for scopes, pairs in zip(batches, positions, strict=True)]
    if variable_count**2 <= sum(map(math.prod, shapes)):  # listing all pairs is faster than hashing
        occurrences = [
            (scopes * (scopes - 1) // 2).take(pairs[:, 1], 1) + scopes.take(pairs[:, 0], 1)
            for scopes, pairs in zip(batches, positions, strict=True)
        ]
        return PairIndex(variable_count, list_positions(variable_count), occurrences)
    parts = [s.take(pairs, 1).reshape(-1, 2) for s, pairs in zip(batches, positions, strict=True)]
    distinct, indices = group_rows(np.concatenate(parts))
    return PairIndex(variable_count, distinct, _split_by_shape(indices, shapes))


def substitute_greedily(batches: Sequence[Indices], index: PairIndex, run: of.Run) -> Substitutions:
    """Run the greedy method on `batches` of ascending scopes, each of one degree above 2."""
    variable_count, original_pairs, occurrences = index
    degrees, term_counts = np.array([scopes.shape[::-1] for scopes in batches]).T
    slots = np.concatenate([scopes.ravel() for scopes in batches], dtype=np.int32)
    current = np.concatenate([part.ravel() for part in occurrences], dtype=np.int32)
    terms = _Terms(
        np.append(0, degrees.repeat(term_counts).cumsum()),
        slots,
        np.full(len(slots), NONE, np.int32),
        degrees.astype(np.int16).repeat(term_counts),
        np.append(0, (degrees * (degrees - 1) // 2).repeat(term_counts).cumsum()),
        current,
    )
    # A term that drops to a degree k of 3 or more gains k - 1 occurrences.
    new_count = int(((degrees - 1) * (degrees - 2) // 2 - 1) @ term_counts)
    capacity = len(original_pairs) + new_count
    pairs = _Pairs(
        np.empty((capacity, 2), np.int64),
        np.zeros(capacity, np.int32),
        np.full(capacity, NONE, np.int32),
        np.empty((len(current) + new_count, 2), np.int32),
        np.full(term_counts.sum() + 1, NONE, np.int32),
        np.empty(capacity, np.int32),
        np.full(variable_count + capacity, NONE, np.int32),
    )
    pairs.variables[: len(original_pairs)] = original_pairs
    counts = np.bincount(current, minlength=len(original_pairs))
    cursors = counts.cumsum() - counts
    pair_count = _substitute_pairs(terms, pairs, cursors, variable_count, run.create_token())
    return Substitutions(
        variable_count,
        pairs.variables[:pair_count],
        counts,
        occurrences,
        _split_by_shape(terms.steps, [scopes.shape for scopes in batches]),
    )


def _split_by_shape(values: Array, shapes: Sequence[tuple[int, ...]]) -> list[Array]:
    """Return consecutive parts of `values` as matrices of the given `shapes`."""
    parts = np.split(values, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


@of.kernel
def _substitute_pairs(
    terms: _Terms, pairs: _Pairs, cursors: Array, variable_count: int, token: of.CancellationToken
) -> int:
    """Replace pairs by decreasing count, and return the final number of pairs.

    The links of original pair p are stored from `cursors[p]` on, so that they share cache lines.
    """
    for t in range(len(terms.degree)):
        for k in range(terms.first_occurrence[t], terms.first_occurrence[t + 1]):
            _add_link(pairs, cursors[terms.occurrences[k]], terms.occurrences[k], t)
            cursors[terms.occurrences[k]] += 1
    pair_count, link_count = len(cursors), len(terms.occurrences)
    queued_count, bucket = 0, len(terms.degree)
    while bucket > 1:
        for p in range(pair_count - 1, queued_count - 1, -1):
            _enqueue_pair(pairs, p)
        queued_count, best = pair_count, pairs.bucket_head[bucket]
        if best == NONE:
            bucket -= 1
            continue
        pairs.bucket_head[bucket] = pairs.next_in_bucket[best]
        if pairs.term_count[best] < bucket:
            _enqueue_pair(pairs, best)
            continue
        link = pairs.first_link[best]
        while link != NONE:
            t, link = pairs.links[link, 0], pairs.links[link, 1]
            of.check_cancelled(token, 4 * terms.degree[t])
            if terms.degree[t] > 2:
                pair_count, link_count = _replace_pair(
                    terms, pairs, t, best, variable_count + best, pair_count, link_count
                )
    return pair_count


@of.kernel
def _replace_pair(
    terms: _Terms, pairs: _Pairs, t: int, pair: int, new: int, pair_count: int, link_count: int
) -> tuple[int, int]:
    """Replace `pair` by `new` if term t still has it. Return the counts of pairs and of links."""
    start, size = terms.first[t], terms.first[t + 1] - terms.first[t]
    i = j = NONE
    for k in range(size):
        i = k if terms.slots[start + k] == pairs.variables[pair, 0] else i
        j = k if terms.slots[start + k] == pairs.variables[pair, 1] else j
    if i == NONE or j == NONE:
        return pair_count, link_count
    terms.steps[start + size - terms.degree[t]] = pair
    terms.slots[start + i], terms.slots[start + j] = new, NONE
    terms.degree[t] -= 1
    for k in range(size):
        other = terms.slots[start + k]
        if k == i or other == NONE:
            continue
        retained = terms.first_occurrence[t] + _get_occurrence_index(i, k)
        removed = terms.first_occurrence[t] + _get_occurrence_index(j, k)
        pairs.term_count[terms.occurrences[retained]] -= 1
        pairs.term_count[terms.occurrences[removed]] -= 1
        if terms.degree[t] > 2:
            if pairs.latest[other] == NONE or pairs.variables[pairs.latest[other], 1] != new:
                pairs.variables[pair_count, 0], pairs.variables[pair_count, 1] = other, new
                pairs.latest[other] = pair_count
                pair_count += 1
            terms.occurrences[retained] = pairs.latest[other]
            _add_link(pairs, link_count, pairs.latest[other], t)
            link_count += 1
    return pair_count, link_count


@of.kernel
def _get_occurrence_index(i: int, j: int) -> int:
    return max(i, j) * (max(i, j) - 1) // 2 + min(i, j)


@of.kernel
def _add_link(pairs: _Pairs, link: int, pair: int, t: int) -> None:
    pairs.links[link, 0], pairs.links[link, 1] = t, pairs.first_link[pair]
    pairs.first_link[pair] = link
    pairs.term_count[pair] += 1


@of.kernel
def _enqueue_pair(pairs: _Pairs, pair: int) -> None:
    pairs.next_in_bucket[pair] = pairs.bucket_head[pairs.term_count[pair]]
    pairs.bucket_head[pairs.term_count[pair]] = pair
