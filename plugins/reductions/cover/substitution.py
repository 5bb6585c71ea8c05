"""Pairwise covers (Anthony, Boros, Crama and Gruber 2017), with the least safe penalties.

An auxiliary w replaces the product u v in several terms. Let P be the sum of their positive
coefficients, and N that of the magnitudes of their negative ones. A wrong w gains at most P where
u v = 1, and at most N where u v = 0, and the penalty

    P (u v + w (1 - u - v)) + N w (2 - u - v)

charges exactly that. If w is part of a later pair, the terms of that pair count for w too.

The product of two spins is a parity, so its penalty is a cubic term and takes a second auxiliary.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Reals

from .bipartition import cover_by_bipartition, is_nearly_optimal
from .greedy import NONE, index_pairs, substitute_greedily
from .search import mark_replaced_pairs, select_steps

#: Terms are covered, lowest degree first, while they have this many pairs of positions in total.
_MAX_OCCURRENCES = 2**25


class Cover(NamedTuple):
    """A polynomial whose pairs have been replaced by variables, appended in topological order."""

    #: The rewritten polynomial, penalties included.
    polynomial: of.Polynomial
    #: The two variables that each appended one replaces.
    pairs: Indices
    is_spin: bool

    def extend_labels(self, labels: Array) -> Array:
        """Append the label of each pair's product to the `labels` of the earlier variables."""
        extended = np.append(labels, np.zeros(len(self.pairs), labels.dtype))
        multiply = np.equal if self.is_spin else np.logical_and
        # Each pass settles one more level of nested pairs.
        while ((products := multiply(*extended[self.pairs.T])) != extended[len(labels) :]).any():
            extended[len(labels) :] = products
        return extended


def cover_pairs(polynomial: of.Polynomial, run: of.Run, *, is_spin: bool = False) -> Cover:
    """Replace the pairs of `polynomial` that take fewer auxiliaries than private gadgets would."""
    n, batches, occurrence_count = polynomial.n_variables, [], 0
    for degree, batch in polynomial.terms.items():
        occurrence_count += len(batch) * math.comb(degree, 2)
        if degree > 2 and occurrence_count <= _MAX_OCCURRENCES:
            batches.append(batch)
    if sum(map(len, batches)) < 2:
        return Cover(polynomial, np.empty((0, 2), np.uint32), is_spin)

    candidates, selected_steps = _select_cover(batches, n, is_spin, run)
    is_used = mark_replaced_pairs(selected_steps, len(candidates))
    new_index = np.concatenate([np.arange(n), n - 1 + is_used.cumsum()]).astype(np.uint32)
    pairs = new_index[candidates[is_used]]

    covered = {batch.order for batch in batches}
    terms = [batch for batch in polynomial.monomials() if batch.order not in covered]
    gains = []
    for batch, steps in zip(batches, selected_steps, strict=True):
        scopes = batch.scopes.astype(np.int32)
        for step in steps.T:
            rows = np.flatnonzero(step != NONE)
            indices, coefficients = new_index[n + step[rows]] - n, batch.coefficients[rows]
            _replace_pairs(scopes, rows, indices, pairs, n)
            gains.append(
                of.Monomials((2 * indices + (coefficients < 0))[:, None], abs(coefficients))
            )
        degrees = batch.order - sum(step != NONE for step in steps.T)
        for degree in np.flatnonzero(np.bincount(degrees)).tolist():
            rows = np.flatnonzero(degrees == degree)
            terms.append(of.Monomials(scopes.take(rows, 0)[:, :degree], batch.coefficients[rows]))

    totals = of.Polynomial.from_monomials(2 * len(pairs), gains)
    triples = np.column_stack([pairs, np.arange(n, n + len(pairs), dtype=np.uint32)])
    iter_penalties = _iter_spin_penalties if is_spin else _iter_penalties
    terms += iter_penalties(triples, *totals.linear.reshape(-1, 2).T)
    # A penalty that was rounded down lets a wrong auxiliary gain the error, twice over spins.
    slack = polynomial.slack + 2 * totals.slack
    return Cover(of.Polynomial.from_monomials(n + len(pairs), terms, slack), pairs, is_spin)


def _select_cover(
    batches: list[of.Monomials], variable_count: int, is_spin: bool, run: of.Run
) -> tuple[Array, list[Array]]:
    """Return candidate pairs, and for each batch those to replace, as `select_steps` does."""
    scopes = [batch.scopes for batch in batches]
    index = index_pairs(scopes, variable_count)
    if steps := None if is_spin else cover_by_bipartition(scopes, index, run):
        pair_count = int(mark_replaced_pairs(steps, len(index.pairs)).sum())
        cubic_count = sum(len(batch) for batch in batches if batch.order == 3)
        if is_nearly_optimal(pair_count, cubic_count, variable_count):
            return index.pairs, steps
    greedy = substitute_greedily(scopes, index, run)
    return greedy.pairs, select_steps(batches, greedy, steps, is_spin, run)


@of.kernel
def _replace_pairs(scopes: Array, rows: Array, indices: Indices, pairs: Indices, n: int) -> None:
    """In each of `rows`, replace the pair `indices[k]` by its variable, and pad with `NONE`."""
    for k in range(len(rows)):
        u, v, degree = pairs[indices[k], 0], pairs[indices[k], 1], 0
        for i in range(scopes.shape[1]):
            variable, scopes[rows[k], i] = scopes[rows[k], i], NONE
            if variable != v:
                scopes[rows[k], degree] = n + indices[k] if variable == u else variable
                degree += 1


def _iter_penalties(triples: Indices, positive: Reals, negative: Reals) -> Iterator[of.Monomials]:
    yield of.Monomials(triples[:, :2], positive)
    for weights, constant in (positive, 1), (negative, 2):
        yield of.Monomials(triples[:, 2:], constant * weights)
        yield of.Monomials(triples[:, [0, 2]], -weights)
        yield of.Monomials(triples[:, [1, 2]], -weights)


def _iter_spin_penalties(triples: Indices, *magnitudes: Reals) -> Iterator[of.Monomials]:
    """Yield (P + N) (1 - u v w)."""
    for weights in magnitudes:
        yield of.Monomials(triples[:, :0], weights)
        yield of.Monomials(triples, -weights)
