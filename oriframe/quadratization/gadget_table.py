"""The candidate gadgets for the terms of one degree, in flat arrays."""

# As strings, the names that only the type checker imports do not break `inspect.signature`.
from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import attrs
import numpy as np

from .. import limits
from ..components import Reduction, Registry
from ..numerics import Array, Mask, Reals, group_rows
from ..runtime import create_loader
from .expression import Expression
from .gadget import AuxiliaryFactory, Gadget

if TYPE_CHECKING:
    from .termwise import TermwiseReduction

#: The maximum degree of a term. Its gadgets are built in Python, one entry at a time.
MAX_DEGREE = 2**14


class GadgetEntries(NamedTuple):
    """The concatenated fields of several gadgets, as a kernel argument."""

    #: Gadget g has the entries `start[g]` to `start[g + 1]`.
    start: Array
    #: Positions as in `GadgetTable.pairs`, then the gadget's private auxiliaries.
    slots: Array
    weights: Reals
    #: For an entry that is a shared edge, its row in `GadgetTable.pairs`.
    pair_index: Array
    constant: Reals
    #: The number of private auxiliaries.
    auxiliary_count: Array
    private_edge_count: Array


@attrs.frozen(eq=False)
class GadgetTable:
    """The candidate gadgets for the terms of one degree.

    Attributes
    ----------
    gadgets : tuple of Gadget
        Those for negative terms, then those for positive terms.
    first, count : ndarray, shape (2,)
        The index of the first gadget, and the number of gadgets, for negative and positive terms.
    pairs : ndarray, shape (pair_count, 2)
        The pairs of positions that at least one gadget joins. The positions are those of the scope,
        then one for each of `products`.
    shared_weights : ndarray, shape (len(gadgets), pair_count)
        The coefficient of each pair in each gadget.
    entries : GadgetEntries
        The gadgets in flat arrays.
    products : tuple of tuple of int
        The `Gadget.products` of all the gadgets, by length and then in lexicographic order.
    uses_product : ndarray of bool, shape (len(gadgets), len(products))
        Whether each gadget has each of those shared auxiliaries.
    """

    gadgets: tuple[Gadget, ...]
    first: Array
    count: Array
    pairs: Array
    shared_weights: Reals
    entries: GadgetEntries
    products: tuple[tuple[int, ...], ...]
    uses_product: Mask


@functools.lru_cache(maxsize=256)
def build_gadget_table(
    candidates: tuple[TermwiseReduction, ...],
    degree: int,
    signs: tuple[int, ...],
    registry: Registry,
) -> GadgetTable:
    """Collect the gadgets of several reductions. The result is cached.

    Parameters
    ----------
    candidates : tuple of TermwiseReduction
        If none has a gadget for a sign, the `fallback` of the first is used.
    degree : int
        The degree of the terms, at least 3.
    signs : tuple of int
        `(-1,)`, `(1,)` or `(-1, 1)`.
    registry : Registry
        Resolves the name of the fallback.

    Returns
    -------
    GadgetTable

    Raises
    ------
    LimitError
        If `degree` or a gadget is too large.
    PluginError
        If a gadget is incorrect.
    """
    limits.check_limit(degree, MAX_DEGREE, "degree of a term")
    gadgets = tuple(
        g for sign in signs for g in _collect_gadgets(candidates, degree, sign, registry)
    )
    count = np.array([sum(g.sign == sign for g in gadgets) for sign in (-1, 1)])
    entry_counts = [len(g.weights) for g in gadgets]
    products = tuple(sorted({p for g in gadgets for p in g.products}, key=lambda p: (len(p), p)))
    columns = {product: column for column, product in enumerate(products)}
    uses_product, slots = np.zeros((len(gadgets), len(products)), bool), []
    for gadget, is_used in zip(gadgets, uses_product, strict=True):
        shared = np.array([columns[product] for product in gadget.products], np.int64)
        private = len(products) + np.arange(gadget.n_auxiliaries - len(shared))
        positions = np.concatenate([np.arange(degree), degree + shared, degree + private])
        slots.append(np.sort(positions[gadget.slots]))
        is_used[shared] = True
    entries = GadgetEntries(
        start=np.cumsum([0, *entry_counts]),
        slots=np.concatenate(slots),
        weights=np.concatenate([g.weights for g in gadgets]),
        pair_index=np.zeros(sum(entry_counts), np.int64),
        constant=np.array([g.constant for g in gadgets]),
        auxiliary_count=np.array([g.n_auxiliaries - len(g.products) for g in gadgets]),
        private_edge_count=np.array([g.is_private.sum() for g in gadgets]),
    )
    is_shared = np.concatenate([g.is_shared for g in gadgets])
    pairs, entries.pair_index[is_shared] = group_rows(entries.slots[is_shared].astype(np.uint32))
    shared_weights = np.zeros((len(gadgets), len(pairs)))
    rows = np.repeat(np.arange(len(gadgets)), entry_counts)
    shared_weights[rows[is_shared], entries.pair_index[is_shared]] = entries.weights[is_shared]
    first = np.array([0, count[0] * (1 in signs)])
    return GadgetTable(
        gadgets, first, count, pairs, shared_weights, entries, products, uses_product
    )


def _collect_gadgets(
    candidates: Sequence[TermwiseReduction], degree: int, sign: int, registry: Registry
) -> list[Gadget]:
    if gadgets := [g for candidate in candidates for g in _build_gadgets(candidate, degree, sign)]:
        return gadgets
    fallback = create_loader(registry).load_component(Reduction, candidates[0].fallback)
    return _build_gadgets(cast("TermwiseReduction", fallback), degree, sign)


def _build_gadgets(reduction: TermwiseReduction, degree: int, sign: int) -> list[Gadget]:
    if degree > (reduction.accepts.order or degree):
        return []
    new = AuxiliaryFactory(degree, reduction.name)
    result = reduction.gadget([*map(Expression.variable, range(degree))], new, sign)
    expressions = [] if result is None else result if isinstance(result, list) else [result]
    return [
        Gadget.from_expression(e, degree, sign, reduction.name, new.products) for e in expressions
    ]
