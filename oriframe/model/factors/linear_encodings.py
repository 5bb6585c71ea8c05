"""Encodings of bounds on integer sums, with auxiliary variables and factors of low order.

- A chain of partial sums is a tree, so its relaxation is tight, but it needs a short range of sums.
- A network of binary adders has linear size for any coefficients.
- A square with slack bits is pairwise, binary and free of hard constraints, as a QUBO must be.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ... import limits
from ...jit import kernel
from ...numerics import Array, Indices, Reals, partition_rows
from .base import Factors
from .cost_values import multiply_costs
from .encoder import Encoder, check_encoded_size, list_column_pairs
from .function import Function
from .long_scopes import expand_numbers
from .monomials import Monomials
from .pairwise import Pairwise
from .table import Table, build_constants
from .unary import Unary

#: A chain is used if it has at most this many states, or at most `_MAX_CHAIN_ENTRIES` entries.
_MAX_SHORT_CHAIN_STATES = 8
_MAX_CHAIN_ENTRIES = 2**23
#: Up to this label count, one table converts a label to all its bits.
_MAX_TABULATED_LABELS = 16


class IntegerSums(NamedTuple):
    """Row f costs `penalty[f]` times the distance of its sum from `[lower[f], upper[f]]`.

    The coefficients are nonzero int64. The bounds are integers or infinite, in ascending order.
    """

    scopes: Indices
    coefficients: Array
    lower: Reals
    upper: Reals
    penalty: Reals

    def select(self, rows: Array) -> Self:
        return type(self)(*(array[rows] for array in self))  # type: ignore[arg-type]

    def compute_term_ranges(self, n_labels: Array) -> tuple[Array, Array]:
        """Return the smallest and the largest value of each term."""
        extremes = self.coefficients * (n_labels[self.scopes] - 1)
        return np.minimum(extremes, 0), np.maximum(extremes, 0)


def round_bounds(sums: IntegerSums) -> IntegerSums:
    """Return rows with integer bounds and the same total cost as `sums`, whose bounds are real.

    A hard bound is rounded inwards. The distance from a fractional soft bound is a convex
    combination of those from the two adjacent integers, so each gets a one-sided row.
    """
    is_hard, infinity = sums.penalty == np.inf, np.full(len(sums.lower), np.inf)
    lower = np.where(is_hard, np.ceil(sums.lower), sums.lower)
    upper = np.where(is_hard, np.floor(sums.upper), sums.upper)
    is_integer = (lower == np.ceil(lower)) & (upper == np.floor(upper)) & (lower <= upper)
    parts = [sums._replace(lower=lower, upper=upper).select(is_integer)]
    for bounds, is_upper in (lower, False), (upper, True):
        is_split = ~is_integer & np.isfinite(bounds)
        fractions = np.where(is_split, bounds, 0) % 1
        for rounded, shares in (np.floor(bounds), 1 - fractions), (np.ceil(bounds), fractions):
            low, high = (-infinity, rounded) if is_upper else (rounded, infinity)
            part = sums._replace(
                lower=low, upper=high, penalty=multiply_costs(sums.penalty, shares)
            )
            parts.append(part.select(is_split & (shares > 0)))
    return IntegerSums(*map(np.concatenate, zip(*parts, strict=True)))


def encode_sums(sums: IntegerSums, encoder: Encoder) -> Iterator[Factors]:
    """Encode each row as a chain if that is small, and otherwise with adders."""
    first_sums, last_sums = _compute_windows(sums, encoder.n_labels)
    state_counts = np.maximum((last_sums - first_sums).max(axis=1) + 1, 2)
    entry_counts = state_counts**2.0 * encoder.n_labels[sums.scopes].sum(axis=1)
    is_long = state_counts > _MAX_SHORT_CHAIN_STATES
    is_chain = ~is_long | (entry_counts[is_long].sum() <= _MAX_CHAIN_ENTRIES)
    for (state_count,), rows in partition_rows(np.where(is_chain, state_counts, 0)[:, None]):
        if state_count:
            windows = first_sums[rows], last_sums[rows]
            yield from _encode_chains(sums.select(rows), *windows, state_count, encoder)
        else:
            yield from _encode_adders(sums.select(rows), encoder)


# The chain of partial sums


def _compute_windows(sums: IntegerSums, n_labels: Array) -> tuple[Array, Array]:
    """Return the range to which the sum of the first i terms is clipped, for i = 0 to k.

    Beyond it, the side on which the full sum lies is decided, so the excess can be paid at once.
    An infinite bound is replaced by the other one, and its excess is free.
    """
    low, high = (
        np.cumulative_sum(terms, axis=1, include_initial=True)
        for terms in sums.compute_term_ranges(n_labels)
    )
    lower = np.where(np.isfinite(sums.lower), sums.lower, sums.upper)[:, None]
    upper = np.where(np.isfinite(sums.upper), sums.upper, sums.lower)[:, None]
    first_sums = np.clip(lower - (high[:, -1:] - high), low, high)
    last_sums = np.clip(upper - (low[:, -1:] - low), low, high)
    return first_sums.astype(np.int64), last_sums.astype(np.int64)


def _encode_chains(
    sums: IntegerSums, first_sums: Array, last_sums: Array, state_count: int, encoder: Encoder
) -> Iterator[Factors]:
    """Auxiliary i of a row is its clipped partial sum, minus `first_sums[i]`."""
    scopes, coefficients, lower, upper, penalty = sums
    partial_sums = np.zeros(first_sums.shape, np.int64)
    _accumulate_clipped(coefficients * encoder.labels[scopes], first_sums, last_sums, partial_sums)
    chain = encoder.add_variables(state_count, partial_sums - first_sums)
    states = np.arange(state_count)
    yield Unary(np.tile(np.where(states, np.inf, 0), (len(chain), 1)), chain[:, 0])
    totals = first_sums[:, -1:] + states
    distances = np.maximum(lower[:, None] - totals, totals - upper[:, None]).clip(0)
    yield Unary(multiply_costs(penalty[:, None], distances), chain[:, -1])

    for (label_count,), entries in partition_rows(encoder.n_labels[scopes].reshape(-1, 1)):
        limits.check_limit(
            len(entries) * label_count * state_count**2, limits.TABLE_ENTRIES, "table entries"
        )
        row, i = np.divmod(entries[:, None, None], scopes.shape[1])
        values = first_sums[row, i] + states[:, None] + coefficients[row, i] * range(label_count)
        clipped = values.clip(first_sums[row, i + 1], last_sums[row, i + 1])
        is_paid = np.isfinite(np.where(values > clipped, upper[row], lower[row]))
        costs = multiply_costs(penalty[row], np.abs(values - clipped) * is_paid)
        is_next = (clipped - first_sums[row, i + 1])[..., None] == states
        triples = np.stack([chain[row, i], scopes[row, i], chain[row, i + 1]], axis=-1)
        yield Table(triples.reshape(-1, 3), np.where(is_next, costs[..., None], np.inf))


@kernel
def _accumulate_clipped(terms: Array, first_sums: Array, last_sums: Array, out: Array) -> None:
    for row in range(len(terms)):
        for i in range(terms.shape[1]):
            value = out[row, i] + terms[row, i]
            out[row, i + 1] = min(max(value, first_sums[row, i + 1]), last_sums[row, i + 1])


# The network of adders


class _Bits(NamedTuple):
    """Binary variables: bit j adds `weights[j]`, which is positive, to the sum of `rows[j]`."""

    rows: Array
    variables: Array
    weights: Array
    #: The start label of each variable.
    labels: Array

    def select(self, indices: Array) -> Self:
        return type(self)(*(array[indices] for array in self))


def _concatenate_bits(parts: list[_Bits]) -> _Bits:
    return _Bits(*map(np.concatenate, zip(*parts, strict=True)))


class _Circuit:
    """Builds gates, each a table that forbids wrong outputs, and evaluates them at the start."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.factors: list[Factors] = []

    def add_gates(self, inputs: Array, labels: Array, outputs: Array) -> tuple[Array, Array]:
        """Give each row of `inputs`, with these start `labels`, the bits `outputs[*labels]`.

        Returns the new variables and their start labels, with a row for each gate.
        """
        output_labels, output_count = outputs[*labels.T], outputs.shape[-1]
        variables = self.encoder.add_variables(2, output_labels)
        table = np.full((*outputs.shape[:-1], *[2] * output_count), np.inf)
        table[*np.indices(outputs.shape[:-1]), *np.moveaxis(outputs, -1, 0)] = 0
        self.factors.append(Table(np.column_stack([inputs, variables]), table))
        return variables, output_labels

    def expand_terms(self, sums: IntegerSums) -> _Bits:
        """Return bits that sum to each row's sum, minus the smallest value of that sum."""
        parts, encoder = [], self.encoder
        variables, coefficients = sums.scopes.ravel(), sums.coefficients.ravel()
        keys = np.column_stack([encoder.n_labels[variables], coefficients < 0])
        for (label_count, is_negative), entries in partition_rows(keys):
            bits = variables[entries, None]
            labels, powers = encoder.labels[bits], np.arange((label_count - 1).bit_length())
            if label_count > _MAX_TABULATED_LABELS:
                zero_label = label_count - 1 if is_negative else 0
                labels = np.abs(labels - zero_label) >> powers & 1
                bits = encoder.add_variables(2, labels)
                edges = np.column_stack([variables[entries].repeat(len(powers)), bits.ravel()])
                function = partial(_forbid_wrong_bits, zero_label, len(powers))
                self.factors.append(Function(edges, function))
            elif label_count != 2 or is_negative:
                values = np.arange(label_count)[:: -1 if is_negative else 1, None]
                bits, labels = self.add_gates(bits, labels, values >> powers & 1)
            rows = np.repeat(entries // sums.scopes.shape[1], len(powers))
            weights = np.abs(coefficients[entries, None]) << powers
            parts.append(_Bits(rows, bits.ravel(), weights.ravel(), labels.ravel()))
        return _concatenate_bits(parts)

    def sum_bits(self, bits: _Bits) -> _Bits:
        """Return the binary digits of each row's sum: at most one bit for each power of two."""
        digit_count = int(np.bitwise_count(bits.weights).sum())
        check_encoded_size(digit_count, "Linear")
        digits, power = [bits.select(np.arange(0))], 1
        carries: list[_Bits] = []
        while carries or power <= bits.weights.max(initial=0):
            column = _concatenate_bits(
                [bits.select(np.flatnonzero(bits.weights & power)), *carries]
            )
            carries = []
            while len(np.unique(column.rows)) < len(column.rows):
                column = self._compress_column(column, carries)
            digits.append(column._replace(weights=np.full(len(column.rows), power)))
            power *= 2
        return _concatenate_bits(digits)

    def _compress_column(self, column: _Bits, carries: list[_Bits]) -> _Bits:
        """Add the bits of each row in triples, or as a pair if it has two. Appends to `carries`."""
        column = column.select(column.rows.argsort(kind="stable"))
        first = column.rows.searchsorted(column.rows)
        counts = column.rows.searchsorted(column.rows, "right") - first
        ranks = np.arange(len(first)) - first
        input_counts = np.where(counts == 2, 2, np.where(ranks < counts // 3 * 3, 3, 1))
        parts = [column.select(np.flatnonzero(input_counts == 1))]
        for input_count in 2, 3:
            inputs = np.flatnonzero(input_counts == input_count).reshape(-1, input_count)
            if len(inputs):
                totals = np.indices([2] * input_count).sum(axis=0)[..., None]
                variables, labels = self.add_gates(
                    column.variables[inputs], column.labels[inputs], totals >> [0, 1] & 1
                )
                heads = column.select(inputs[:, 0])
                parts.append(heads._replace(variables=variables[:, 0], labels=labels[:, 0]))
                carries.append(heads._replace(variables=variables[:, 1], labels=labels[:, 1]))
        return _concatenate_bits(parts)

    def charge_excess(self, digits: _Bits, thresholds: Reals, penalty: Reals) -> None:
        """Charge `penalty` times the amount by which each row's digits exceed its threshold.

        With a power of two P above the digits, ``digits + P - 1 - threshold`` has the digit P if
        there is an excess, and its lower digits are then the excess minus 1.
        """
        maxima = np.bincount(digits.rows, digits.weights, len(thresholds))
        is_active = thresholds < maxima
        self.factors.append(build_constants(multiply_costs(penalty, -thresholds.clip(max=0))))
        rows, power = np.flatnonzero(is_active), 1 << int(maxima.max()).bit_length()
        ones = self.encoder.add_variables(2, labels := np.ones(len(rows), np.int64))
        self.factors.append(Unary(np.tile([np.inf, 0], (len(rows), 1)), ones))
        offsets = power - 1 - thresholds[rows].clip(0).astype(np.int64)
        inputs = [digits.select(is_active[digits.rows]), _Bits(rows, ones, offsets, labels)]
        total = self.sum_bits(_concatenate_bits(inputs))
        overflow, rest = total.select(total.weights == power), total.select(total.weights < power)
        costs = np.column_stack([np.zeros(len(overflow.rows)), penalty[overflow.rows]])
        self.factors.append(Unary(costs, overflow.variables))
        rest = rest.select(penalty[rest.rows] < np.inf)
        overflow = overflow.select(overflow.rows.argsort())
        edges = [overflow.variables[overflow.rows.searchsorted(rest.rows)], rest.variables]
        weights = penalty[rest.rows] * rest.weights
        self.factors.append(Pairwise(np.column_stack(edges), [[0, 0], [0, 1]], weights))


def _forbid_wrong_bits(zero_label: int, bit_count: int, rows: Array, labels: Array) -> Array:
    """Edge e ties its second end to bit ``e % bit_count`` of the distance from `zero_label`."""
    expected = np.abs(labels[:, 0] - zero_label) >> rows % bit_count & 1
    return np.where(labels[:, 1] == expected, 0, np.inf)


def _encode_adders(sums: IntegerSums, encoder: Encoder) -> list[Factors]:
    circuit = _Circuit(encoder)
    minima = sums.compute_term_ranges(encoder.n_labels)[0].sum(axis=1)
    digits = circuit.sum_bits(circuit.expand_terms(sums))
    circuit.charge_excess(digits, sums.upper - minima, sums.penalty)
    # The complemented digits have an excess where the digits have a deficit.
    variables, labels = circuit.add_gates(
        digits.variables[:, None], digits.labels[:, None], np.array([[1], [0]])
    )
    complements = digits._replace(variables=variables[:, 0], labels=labels[:, 0])
    maxima = np.bincount(digits.rows, digits.weights, len(minima))
    circuit.charge_excess(complements, maxima - (sums.lower - minima), sums.penalty)
    return circuit.factors


# The square with slack bits


def encode_squares(sums: IntegerSums, encoder: Encoder, hard_penalty: float) -> Iterator[Factors]:
    """Encode rows by finite pairwise factors and binary auxiliaries.

    The residual is t = sum - lower - slack - excess + deficit, and a row costs
    ``penalty * (excess + deficit + t * t)``. For an integer t that is never below the distance. If
    the bounds differ, ``t * (t - 1) / 2`` replaces the square, so the slack has one value less.
    A hard row has no excess or deficit, and `hard_penalty` as its penalty.
    """
    is_hard = sums.penalty == np.inf
    sums = sums._replace(penalty=np.where(is_hard, hard_penalty, sums.penalty))
    low, high = (terms.sum(axis=1) for terms in sums.compute_term_ranges(encoder.n_labels))
    totals = (sums.coefficients * encoder.labels[sums.scopes]).sum(axis=1)
    lower, upper = (np.clip(bound, low, high).astype(np.int64) for bound in sums[2:4])
    yield build_constants(sums.penalty * np.maximum(sums.lower - high, low - sums.upper).clip(0))
    is_wide = upper > lower
    slack_range = upper - lower - is_wide
    # Each auxiliary number has its range, its start value, its sign in t and its unit cost.
    numbers = [
        (slack_range, np.clip(totals - lower, 0, slack_range), -1, 0),
        ((high - upper) * ~is_hard, (totals - upper).clip(0), -1, 1),
        ((lower - low) * ~is_hard, (lower - totals).clip(0), 1, 1),
    ]
    ranges, values = (np.column_stack([number[k] for number in numbers]) for k in (0, 1))
    for bit_counts, rows in partition_rows(np.frexp(ranges)[1]):
        scopes, coefficients, _, _, penalty = sums.select(rows)
        for k, (*_, sign, unit_cost) in enumerate(numbers):
            weights, labels = expand_numbers(ranges[rows, k], values[rows, k], bit_counts[k])
            bits = encoder.add_variables(2, labels)
            yield Monomials(bits.reshape(-1, 1), (unit_cost * penalty[:, None] * weights).ravel())
            scopes = np.hstack([scopes, bits])
            coefficients = np.hstack([coefficients, sign * weights])
        weights = penalty / (1 + is_wide[rows])
        yield from _expand_squares(
            scopes, coefficients, lower[rows], is_wide[rows], weights, encoder
        )


def _expand_squares(
    scopes: Array,
    coefficients: Array,
    offsets: Array,
    gaps: Array,
    weights: Reals,
    encoder: Encoder,
) -> Iterator[Factors]:
    """Yield ``weights * t * (t - gaps)`` for ``t = sum(coefficients * labels) - offsets``."""
    first, second = list_column_pairs(scopes, "Linear")
    offsets = offsets.astype(np.float64)
    yield build_constants(weights * offsets * (offsets + gaps))
    labels = np.arange(encoder.n_labels[scopes].max(), dtype=np.float64)
    terms = coefficients[..., None] * labels
    costs = weights[:, None, None] * terms * (terms - (2 * offsets + gaps)[:, None, None])
    yield Unary(costs.reshape(scopes.size, -1), scopes.ravel())
    edges = np.stack([scopes[:, first], scopes[:, second]], axis=-1).reshape(-1, 2)
    products = 2 * weights[:, None] * coefficients[:, first] * coefficients[:, second]
    yield Pairwise(edges, np.outer(labels, labels), products.ravel())
