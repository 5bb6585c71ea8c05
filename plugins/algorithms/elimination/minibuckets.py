"""Mini-bucket elimination with moment matching, whose messages are lower bounds.

A bucket whose table would be too large is split, and each mini-bucket sends its own message
(Dechter and Rish 2003). The mini-buckets first shift costs until they have the same min-marginals
on their common variables, which tightens the bound (Ihler, Flerova, Dechter and Otten 2012).
"""

import math
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import RANDOM_ACCESS_WORK, Array, Indices, Reals

from ..graph.factor_graph import FlatFactors, get_orders
from .tables import add_table_costs, extend_array, find_bucket, sort_scope


class MiniBuckets(NamedTuple):
    """The mini-buckets of an elimination order of all variables."""

    n_labels: Array
    order: Indices
    #: Each variable's index in `order`.
    rank: Array
    #: The model's factors, followed by the message of each mini-bucket.
    factors: FlatFactors
    #: The bucket of `order[i]` sends the messages `first_message[i]` to `first_message[i + 1]`.
    first_message: Array
    #: The labelling count of the variables common to those messages, which lead their scopes.
    common_size: Array
    #: The table size of each factor.
    table_size: Array
    #: The variable whose bucket holds each factor; the variable count for an empty scope.
    bucket: Array
    #: The factors that each message sums, as a linked list that ends at -1.
    first_factor: Array
    next_factor: Array


class _Scratch(NamedTuple):
    """Arrays with an element per variable."""

    #: The list of the bucket's factors that are in no mini-bucket yet, by decreasing table size.
    first_pending: Array
    #: The last message whose scope has the variable.
    last_message: Array
    #: The number of the current bucket's messages whose scope has the variable.
    message_count: Array
    sort_key: Array


def partition_buckets(
    n_labels: Array, factors: FlatFactors, order: Indices, max_table_size: int, run: of.Run
) -> MiniBuckets:
    """Split the buckets by first fit, without allocating the messages' tables.

    A mini-bucket's table exceeds `max_table_size` only if one of its factors does. Every variable
    must be in some factor.
    """
    variable_count, factor_count = len(n_labels), len(factors.weight)
    # A message lacks a variable that its factors have, so each slot causes at most one message.
    max_messages = len(factors.variable)
    max_scope_size = max(int(math.log2(max_table_size)), int(get_orders(factors).max()))
    factors_and_messages = FlatFactors(
        extend_array(factors.start, max_messages),
        extend_array(factors.variable, max_messages * max_scope_size),
        extend_array(factors.stride, max_messages * max_scope_size),
        np.concatenate([factors.weight, np.ones(max_messages)]),
        extend_array(factors.offset, max_messages),
        factors.pool,
    )
    run.require_time()
    buckets = MiniBuckets(
        n_labels,
        order,
        np.argsort(order),
        factors_and_messages,
        *np.full((2, variable_count + 1), factor_count),
        *np.empty((4, factor_count + max_messages), np.int64),
    )
    scratch = _Scratch(*np.full((2, variable_count), -1), *np.zeros((2, variable_count), np.int64))
    _partition_buckets(buckets, scratch, max_table_size, run.create_token())
    end = buckets.first_message[-1]
    return buckets._replace(table_size=buckets.table_size[:end], bucket=buckets.bucket[:end])


@of.kernel
def _partition_buckets(
    buckets: MiniBuckets, scratch: _Scratch, max_table_size: int, token: of.CancellationToken
) -> None:
    factors, inserted_count, pool_size = buckets.factors, 0, len(buckets.factors.pool)
    for i in range(len(buckets.order) + 1):
        first = end = buckets.first_message[i]
        for f in range(inserted_count, first):
            _insert_factor(buckets, scratch, f, token)
        if i == len(buckets.order):
            break
        while scratch.first_pending[buckets.order[i]] >= 0:
            _fill_mini_bucket(buckets, scratch, buckets.order[i], end, max_table_size, token)
            end += 1
        inserted_count, buckets.first_message[i + 1] = first, end
        buckets.common_size[i] = _find_common_variables(buckets, scratch, first, end)
        for message in range(first, end):
            factors.offset[message] = pool_size
            pool_size += sort_scope(factors, message, scratch.sort_key, buckets.n_labels)


@of.kernel
def _insert_factor(
    buckets: MiniBuckets, scratch: _Scratch, f: int, token: of.CancellationToken
) -> None:
    """Insert `f` into the pending list of its first eliminated variable."""
    scope = buckets.factors.variable[buckets.factors.start[f] : buckets.factors.start[f + 1]]
    of.check_cancelled(token, RANDOM_ACCESS_WORK * len(scope))
    buckets.table_size[f], buckets.bucket[f] = 1, len(buckets.order)
    for u in scope:
        buckets.table_size[f] *= buckets.n_labels[u]
    if len(scope):
        v = buckets.bucket[f] = find_bucket(scope, buckets.rank)
        previous, following = -1, scratch.first_pending[v]
        while following >= 0 and buckets.table_size[following] > buckets.table_size[f]:
            of.check_cancelled(token, RANDOM_ACCESS_WORK)
            previous, following = following, buckets.next_factor[following]
        buckets.next_factor[f] = following
        _link_pending(buckets, scratch, v, previous, f)


@of.kernel
def _link_pending(buckets: MiniBuckets, scratch: _Scratch, v: int, previous: int, f: int) -> None:
    """Make `f` follow `previous` in the pending list of `v`, or lead it if `previous` is -1."""
    if previous < 0:
        scratch.first_pending[v] = f
    else:
        buckets.next_factor[previous] = f


@of.kernel
def _fill_mini_bucket(
    buckets: MiniBuckets,
    scratch: _Scratch,
    v: int,
    message: int,
    max_table_size: int,
    token: of.CancellationToken,
) -> None:
    """Take the largest pending factor of `v` and all others that fit; write the message's scope."""
    factors, first_factor = buckets.factors, -1
    slot, size = factors.start[message], np.int64(buckets.n_labels[v])
    previous, f, scratch.last_message[v] = -1, scratch.first_pending[v], message
    while f >= 0:
        scope = factors.variable[factors.start[f] : factors.start[f + 1]]
        following, new_size = buckets.next_factor[f], size
        of.check_cancelled(token, RANDOM_ACCESS_WORK * len(scope))
        for u in scope:
            new_size *= 1 if scratch.last_message[u] == message else buckets.n_labels[u]
        if first_factor < 0 or new_size <= max_table_size or new_size == size:
            for u in scope:
                if scratch.last_message[u] != message:
                    scratch.last_message[u], factors.variable[slot], slot = message, u, slot + 1
                    scratch.message_count[u] += 1
            _link_pending(buckets, scratch, v, previous, following)
            buckets.next_factor[f], first_factor, size = first_factor, f, new_size
        else:
            previous = f
        f = following
    buckets.first_factor[message], factors.start[message + 1] = first_factor, slot


@of.kernel
def _find_common_variables(buckets: MiniBuckets, scratch: _Scratch, first: int, end: int) -> int:
    """Key the variables of messages `first` to `end`, common ones first; count their labellings."""
    factors, common_size = buckets.factors, 1
    for u in factors.variable[factors.start[first] : factors.start[end]]:
        if scratch.message_count[u]:  # the first occurrence of u
            is_common = scratch.message_count[u] == end - first
            scratch.sort_key[u] = buckets.rank[u] - is_common * len(buckets.order)
            common_size *= buckets.n_labels[u] if is_common else 1
            scratch.message_count[u] = 0
    return common_size


def count_message_entries(buckets: MiniBuckets) -> int:
    return int(buckets.table_size[buckets.first_message[0] :].sum())


def compute_messages(buckets: MiniBuckets, run: of.Run) -> MiniBuckets:
    """Return `buckets` with the messages' tables. Raise OutOfTimeError if `run` expires."""
    run.require_time()
    pool = extend_array(buckets.factors.pool, count_message_entries(buckets))
    buckets = buckets._replace(factors=buckets.factors._replace(pool=pool))
    label_counts = np.repeat(buckets.n_labels[buckets.order], np.diff(buckets.first_message))
    max_size = (buckets.table_size[buckets.first_message[0] :] * label_counts).max()
    scratch = np.empty(max_size), np.empty(max_size), np.empty(max_size, np.uint64)
    _send_messages(buckets, *scratch, run.create_token())
    return buckets


@of.kernel
def _send_messages(
    buckets: MiniBuckets, table: Reals, means: Reals, offsets: Array, token: of.CancellationToken
) -> None:
    """A row of `table` is a labelling of the bucket's variable and the common variables."""
    for i, v in enumerate(buckets.order):
        count = buckets.first_message[i + 1] - buckets.first_message[i]
        common_size = buckets.common_size[i] if count > 1 else 1
        row_count = common_size * buckets.n_labels[v]
        means[:row_count] = 0
        # A split bucket is summed twice: for the mean of its min-marginals, and for its messages.
        for step in range(0 if count > 1 else count, 2 * count):
            message = buckets.first_message[i] + step % count
            _sum_mini_bucket(buckets, v, message, table, offsets, token)
            costs = buckets.factors.pool[buckets.factors.offset[message] :]
            size = buckets.table_size[message]
            costs[:size], row_size = np.inf, size // common_size
            for r in range(row_count):
                row = table[r * row_size : (r + 1) * row_size]
                min_marginal = _compute_minimum(row) if count > 1 else 0.0
                if step < count:
                    means[r] += min_marginal / count
                elif means[r] < np.inf:
                    out = costs[r % common_size * row_size :]
                    for j in range(len(row)):
                        out[j] = min(out[j], row[j] - min_marginal + means[r])


@of.kernel
def _sum_mini_bucket(
    buckets: MiniBuckets,
    v: int,
    message: int,
    table: Reals,
    offsets: Array,
    token: of.CancellationToken,
) -> None:
    """Write the sum of a mini-bucket's factors to `table`, over `v` and the message's scope."""
    factors, size = buckets.factors, buckets.n_labels[v] * buckets.table_size[message]
    scope = factors.variable[factors.start[message] : factors.start[message + 1]]
    table[:size], f = 0, buckets.first_factor[message]
    while f >= 0:
        add_table_costs(factors, f, factors.offset[f], v, scope, buckets.n_labels, offsets, table)
        of.check_cancelled(token, size + 32)
        f = buckets.next_factor[f]


@of.kernel
def _compute_minimum(costs: Reals) -> float:
    minimum = np.inf
    for cost in costs:
        minimum = min(minimum, cost)
    return minimum
