"""Bucket elimination along a given order (Bertelè and Brioschi 1972; Dechter 1999).

A factor belongs to the bucket of its first eliminated variable. The bucket of v sends the message

    m(separator) = min over x_v of (v's unary + the bucket's factors),

which is a factor like any other. A backward pass over the order then gives each variable its best
label. A message is computed in cache-sized blocks: its last few variables, the inner ones, span a
block, and the labellings of the outer ones are enumerated.
"""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, Reals

from ..graph.factor_graph import FlatFactors, compute_entry_index
from ..graph.flat_unary import compute_label_starts
from .ordering import Ordering
from .tables import (
    add_label_costs,
    add_table_costs,
    extend_array,
    find_argmin,
    find_bucket,
    increment_labels,
    sort_scope,
)

#: The maximum number of message entries in a block.
_MAX_BLOCK_SIZE = 512
#: The maximum of the block size times the label count of the eliminated variable.
_MAX_SCRATCH_SIZE = 2**14


class Buckets(NamedTuple):
    """The buckets of an elimination order, and their messages.

    Attributes
    ----------
    n_labels : ndarray
        The label count of each variable.
    label_starts : ndarray
        The index of each variable's first entry in the flat unary costs.
    order : ndarray
        The eliminated variables, in order.
    rank : ndarray
        Each variable's index in `order`; at least `len(order)` if it is not eliminated.
    factors : FlatFactors
        The model's factors, followed by the message of each bucket.
    first_factor, next_factor : ndarray
        The factors in each variable's bucket, as a linked list that ends at -1.
    """

    n_labels: Array
    label_starts: Array
    order: Indices
    rank: Array
    factors: FlatFactors
    first_factor: Array
    next_factor: Array


class _Scratch(NamedTuple):
    #: By label and block entry: the sum of the factors with no outer variable, for every block.
    invariant_sums: Reals
    #: The same with the factors that have both inner and outer variables, for the current block.
    block_sums: Reals
    #: By label: the sum of the factors that have outer variables only.
    label_sums: Reals
    offsets: Array
    #: The current labels of the outer variables. All others are 0.
    labels: Indices


def build_buckets(
    n_labels: Array, factors: FlatFactors, ordering: Ordering, reserved_count: int = 0
) -> Buckets:
    """Assign the factors to buckets, and allocate the messages.

    Parameters
    ----------
    n_labels : ndarray
        The label count of each variable.
    factors : FlatFactors
        The model's interactions.
    ordering : Ordering
        An order of some or all variables, computed for `factors`.
    reserved_count : int, default 0
        Uninitialised entries to append to the pool of `factors`, for the caller to fill.

    Returns
    -------
    Buckets
        Buckets whose messages are uninitialised until `eliminate_variables` is called.
    """
    order, start, separator = ordering[:3]
    rank = np.arange(len(order), len(order) + len(n_labels))
    rank[order] = np.arange(len(order))
    # The messages' strides and offsets are placeholders, which `_fill_buckets` overwrites.
    factors_and_messages = FlatFactors(
        np.concatenate([factors.start, factors.start[-1] + start[1:]]),
        np.concatenate([factors.variable, separator]),
        np.concatenate([factors.stride, separator]),
        np.concatenate([factors.weight, np.ones(len(order))]),
        np.concatenate([factors.offset, order]),
        extend_array(factors.pool, reserved_count + int(ordering.entry_count)),
    )
    lists = np.full(len(n_labels), -1), np.empty(len(factors.weight) + len(order), np.int64)
    starts = compute_label_starts(n_labels)
    buckets = Buckets(n_labels, starts, order, rank, factors_and_messages, *lists)
    _fill_buckets(buckets, len(factors.pool) + reserved_count)
    return buckets


@of.kernel
def _fill_buckets(buckets: Buckets, pool_size: int) -> None:
    factors = buckets.factors
    for f in range(len(factors.weight)):
        if f >= len(factors.weight) - len(buckets.order):
            # With scopes sorted by rank, a bucket reads its messages in long contiguous runs.
            factors.offset[f] = pool_size
            pool_size += sort_scope(factors, f, buckets.rank, buckets.n_labels)
        scope = factors.variable[factors.start[f] : factors.start[f + 1]]
        if len(scope):
            v = find_bucket(scope, buckets.rank)
            buckets.next_factor[f], buckets.first_factor[v] = buckets.first_factor[v], f


def eliminate_variables(buckets: Buckets, unary: Reals, run: of.Run) -> None:
    """Compute every message, in time proportional to `Ordering.work`.

    Parameters
    ----------
    buckets : Buckets
        From `build_buckets`. Its messages are overwritten.
    unary : ndarray
        The flat unary costs, with `n_labels[v]` entries for each variable v.
    run : Run
        The run whose time limit applies.

    Raises
    ------
    OutOfTimeError
        If `run` expires.
    """
    variable_count, max_labels = len(buckets.n_labels), buckets.n_labels.max(initial=1)
    scratch = _Scratch(
        invariant_sums=np.empty(max(_MAX_SCRATCH_SIZE, max_labels)),
        block_sums=np.empty(max(_MAX_SCRATCH_SIZE, max_labels)),
        label_sums=np.empty(max_labels),
        offsets=np.empty(_MAX_BLOCK_SIZE, np.uint64),
        labels=np.zeros(variable_count, np.uint32),
    )
    _compute_messages(buckets, unary, scratch, run.create_token())


@of.kernel
def _compute_messages(
    buckets: Buckets, unary: Reals, scratch: _Scratch, token: of.CancellationToken
) -> None:
    factors, n_labels = buckets.factors, buckets.n_labels
    for i, v in enumerate(buckets.order):
        message = len(factors.weight) - len(buckets.order) + i
        scope = factors.variable[factors.start[message] : factors.start[message + 1]]
        split, block_size = _split_scope(n_labels, scope, v)
        outer, inner = scope[:split], scope[split:]
        for label in range(n_labels[v]):
            cost = unary[buckets.label_starts[v] + label]
            scratch.invariant_sums[label * block_size : (label + 1) * block_size] = cost
        # The first pass sums the invariant factors. One call site keeps the compile time low.
        entry, is_invariant, has_next = factors.offset[message], True, True
        while has_next:
            buffer = scratch.invariant_sums if is_invariant else scratch.block_sums
            sums = buffer[: n_labels[v] * block_size]
            _sum_bucket(buckets, scratch, v, inner, sums, is_invariant, token)
            if not (is_invariant and split):
                block = factors.pool[entry : entry + block_size]
                _minimise_over_labels(sums, scratch.label_sums[: n_labels[v]], block)
                entry += block_size
                has_next = increment_labels(n_labels, outer, scratch.labels)
            is_invariant = False


@of.kernel
def _split_scope(n_labels: Array, scope: Indices, v: int) -> tuple[int, int]:
    """Return the number of outer variables and the block size of `v`'s message."""
    max_size = min(_MAX_BLOCK_SIZE, _MAX_SCRATCH_SIZE // n_labels[v])
    split, block_size = len(scope), 1
    while split and block_size * n_labels[scope[split - 1]] <= max_size:
        split, block_size = split - 1, block_size * n_labels[scope[split - 1]]
    return split, block_size


@of.kernel
def _sum_bucket(
    buckets: Buckets,
    scratch: _Scratch,
    v: int,
    inner: Indices,
    sums: Reals,
    is_invariant: bool,
    token: of.CancellationToken,
) -> None:
    """Add the factors with no outer variable to `sums` if `is_invariant`, else sum all factors."""
    factors, rank, label_count = buckets.factors, buckets.rank, buckets.n_labels[v]
    for k in range(np.uint64(0 if is_invariant else len(sums))):
        sums[k] = scratch.invariant_sums[k]
    scratch.label_sums[:label_count] = 0
    min_inner_rank = rank[inner[0]] if len(inner) else 2 * len(rank)
    of.check_cancelled(token, len(sums) + 32)
    f = buckets.first_factor[v]
    while f >= 0:
        has_inner = has_outer = False
        for u in factors.variable[factors.start[f] : factors.start[f + 1]]:
            has_inner |= rank[u] >= min_inner_rank
            has_outer |= u != v and rank[u] < min_inner_rank
        if has_outer != is_invariant and (has_inner or is_invariant):
            entry = compute_entry_index(factors, f, scratch.labels)
            add_table_costs(factors, f, entry, v, inner, buckets.n_labels, scratch.offsets, sums)
            of.check_cancelled(token, len(sums))
        elif has_outer != is_invariant:
            add_label_costs(factors, f, scratch.labels, v, scratch.label_sums[:label_count])
        of.check_cancelled(token, label_count + 16)
        f = buckets.next_factor[f]


@of.kernel
def _minimise_over_labels(sums: Reals, label_sums: Reals, out: Reals) -> None:
    out[:] = np.inf
    for label, label_sum in enumerate(label_sums):
        row = sums[label * len(out) : (label + 1) * len(out)]
        for j in range(len(out)):
            out[j] = min(out[j], row[j] + label_sum)


def decode_assignment(buckets: Buckets, unary: Reals, labels: Indices) -> None:
    """Give the eliminated variables their best labels, by a backward pass.

    Parameters
    ----------
    buckets : Buckets
        Buckets whose messages have been computed.
    unary : ndarray
        The unary costs that `eliminate_variables` was given.
    labels : ndarray
        One uint32 label per variable. Those of the eliminated variables are written, and the
        others are read.
    """
    scratch = np.empty(buckets.n_labels.max(initial=1))
    _decode_labels(buckets, unary, scratch, labels)


@of.kernel
def _decode_labels(buckets: Buckets, unary: Reals, scratch: Reals, labels: Indices) -> None:
    for v in buckets.order[::-1]:
        labels[v], costs = 0, scratch[: buckets.n_labels[v]]
        sum_label_costs(buckets, unary, v, labels, costs)
        labels[v] = find_argmin(costs)


@of.kernel
def sum_label_costs(buckets: Buckets, unary: Reals, v: int, labels: Indices, costs: Reals) -> int:
    """Set `costs` to v's bucket at each of its labels; return the work. Needs `labels[v]` = 0."""
    for label in range(len(costs)):
        costs[label] = unary[buckets.label_starts[v] + label]
    f, work = buckets.first_factor[v], 0
    while f >= 0:
        add_label_costs(buckets.factors, f, labels, v, costs)
        f, work = buckets.next_factor[f], work + len(costs) + 16
    return work


def compute_minimum(buckets: Buckets) -> float:
    """Compute the minimum energy, without the model's constant.

    Parameters
    ----------
    buckets : Buckets
        Buckets of all variables, whose messages have been computed.

    Returns
    -------
    float
        The sum of the messages with an empty scope.
    """
    factors, message_count = buckets.factors, len(buckets.order)
    is_constant = np.diff(factors.start[-message_count - 1 :]) == 0
    return float(factors.pool[factors.offset[-message_count:][is_constant]].sum())
