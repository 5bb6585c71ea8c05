"""Other ways to write a long term as the product of two of the greedy cover's auxiliaries.

The greedy method gives each term one sequence of pairs. In a dense polynomial many terms can also
be split between auxiliaries that were created for others, which makes some auxiliaries redundant.
"""

import numpy as np

from oriframe.plugin_api import Array, Indices

from .greedy import NONE, Substitutions

#: A set of variables is a bit mask. Long terms rarely overlap in a polynomial with more variables.
_MAX_VARIABLES = 63
#: The number of splits that are tested in one batch.
_MAX_SPLITS = 2**22


def find_splits(scopes: Indices, greedy: Substitutions, max_count: int) -> Array:
    """Return the pairs to replace for up to `max_count` splits of each term, padded with `NONE`."""
    term_count, degree = scopes.shape
    plans = np.full((term_count, max_count, degree - 2), NONE, np.int32)
    if greedy.variable_count > _MAX_VARIABLES or term_count << degree - 1 > _MAX_SPLITS:
        return plans
    masks, steps = _list_products(greedy, degree - 2)
    bits = 1 << scopes.astype(np.int64)
    is_member = np.arange(1, 2 ** (degree - 1)) >> np.arange(degree)[:, None] & 1
    parts = np.stack([bits @ is_member, bits @ (1 - is_member)])
    indices = masks[:-1].searchsorted(parts)
    terms, splits = np.nonzero((masks[indices] == parts).all(axis=0))
    ranks = np.arange(len(terms)) - terms.searchsorted(terms)
    terms, splits, ranks = (array[ranks < max_count] for array in (terms, splits, ranks))
    # A pair has a higher index than its operands, so the ascending order is topological.
    halves = [steps[half[terms, splits]] for half in indices]
    plans[terms, ranks] = np.sort(np.hstack(halves))[:, 2 - degree :]
    return plans


def _list_products(greedy: Substitutions, width: int) -> tuple[Array, Array]:
    """Return the ascending masks of variables and replaced pairs, and the pairs that build each."""
    variable_count = greedy.variable_count
    masks = {variable: 1 << variable for variable in range(variable_count)}
    steps: dict[int, list[int]] = {variable: [] for variable in masks}
    for pair in np.setdiff1d(np.concatenate(greedy.steps, axis=None), NONE).tolist():
        u, v = greedy.pairs[pair].tolist()
        masks[variable_count + pair] = masks[u] | masks[v]
        steps[variable_count + pair] = [*steps[u], *steps[v], pair]
    order = sorted((key for key in masks if len(steps[key]) <= width), key=masks.__getitem__)
    padded = [steps[key] + [NONE] * (width - len(steps[key])) for key in order]
    return np.array([masks[key] for key in order]), np.array(padded)
