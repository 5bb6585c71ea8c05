"""Formulas in conjunctive normal form, as Max-SAT: the energy is the weight of the false clauses.

A clause is its literals and then 0. In a weighted file it starts with its weight. A hard clause has
at least the `top` weight of the problem line or, in the form of 2022, which has no such line, `h`.
In an unweighted file, `x` starts an XOR clause, which is true if an odd number of its literals are.
"""

import re
from collections.abc import Iterable, Iterator

import attrs
import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import Array, Mask, Reals

from ..algorithms.conversion import expand_tables, iter_simple_batches
from .support.dimacs_text import DimacsStream, require_binary_variables
from .support.keywords import MAX_INTEGER
from .support.streams import format_rows

_HARD_MARK = re.compile(r"\n[ \t]*+h(?=\s)")
_XOR_MARK = re.compile(r"\n[ \t]*+x")
#: SATLIB's files end with this line and a stray 0.
_END_MARK = re.compile(r"\n[ \t]*+%\s*+0?\s*+\x1a?\s*+\Z")


@attrs.frozen
class CNF(of.Format):
    """DIMACS formulas. Each false clause costs 1, so a formula is satisfiable at energy 0."""

    suffixes = (".cnf",)

    def read(self, data: bytes) -> of.Model:
        return _read_formula(data, is_header_required=True)

    def write(self, model: of.Model) -> bytes:
        require_binary_variables(model, "CNF")
        parts, clause_count = [], 0
        for mark, literals, weights in _iter_cnf_clauses(model):
            if (weights != 1).any():
                raise of.FormatError(
                    f"every clause of a CNF file costs 1, but the model has the cost "
                    f"{weights[weights != 1][0]:g}. Use .wcnf or .npz."
                )
            parts.append(format_rows(mark + "%d " * literals.shape[1] + "0\n", literals))
            clause_count += len(literals)
        return b"".join([f"p cnf {model.n_variables} {clause_count}\n".encode(), *parts])


@attrs.frozen
class WCNF(of.Format):
    """Weighted partial Max-SAT, with or without a problem line. It is written without one."""

    suffixes = (".wcnf",)

    def read(self, data: bytes) -> of.Model:
        return _read_formula(data, is_header_required=False)

    def write(self, model: of.Model) -> bytes:
        require_binary_variables(model, "WCNF")
        parts, max_variable = [b"c weighted partial Max-SAT\n"], 0
        for literals, weights in _iter_clauses(model, iter_simple_batches(model)):
            is_hard, template = weights == np.inf, "%d " * literals.shape[1] + "0\n"
            soft = weights[~is_hard]
            if (is_invalid := (soft < 0) | (soft > MAX_INTEGER) | (soft != soft.round())).any():
                raise of.FormatError(
                    f"WCNF stores only integer costs from 0 to 2^53, not {soft[is_invalid][0]:g}. "
                    "Use .cfn or .npz."
                )
            soft_rows = np.column_stack([soft.astype(np.int64), literals[~is_hard]])
            parts.append(format_rows(f"h {template}", literals[is_hard]))
            parts.append(format_rows(f"%d {template}", soft_rows))
            max_variable = int(np.abs(literals).max(initial=max_variable))
        if max_variable < model.n_variables:  # only a clause can declare the last variable
            parts.append(f"h {model.n_variables} -{model.n_variables} 0\n".encode())
        return b"".join(parts)


def _read_formula(data: bytes, is_header_required: bool) -> of.Model:
    stream = DimacsStream(data)
    if "%" in stream.text:
        stream.text = _END_MARK.sub("\n", stream.text)
    if is_weighted := stream.title == "wcnf" or not (stream.title or is_header_required):
        stream.text = _HARD_MARK.sub("\ninf", f"\n{stream.text}")[1:]
    elif "x" in stream.text:
        stream.text = _XOR_MARK.sub("\ninf ", stream.text)
    if stream.title == "wcnf":
        stream.require_header("p wcnf VARIABLES CLAUSES [TOP]", 2, 3)
    elif not is_weighted:
        stream.require_header("p cnf VARIABLES CLAUSES", 2)
    variable_count, clause_count = limits.VARIABLES, None
    if stream.title:
        variable_count = stream.read_integer(0, "the number of variables", 0, limits.VARIABLES)
        clause_count = stream.read_integer(1, "the number of clauses", 0, limits.FACTORS)

    starts, stops = _locate_clauses(stream, is_weighted, clause_count)
    is_literal = np.arange(len(stream.values) + 1) >= stream.header_length
    is_literal[stops] = is_literal[-1] = False
    weights = _read_weights(stream, starts) if is_weighted else np.ones(len(starts))
    has_prefix = is_weighted | (stream.values[starts] == np.inf)
    is_literal[starts[has_prefix]] = False
    indices = np.flatnonzero(is_literal)
    literals = stream.read_integers(indices, "a literal", -variable_count, variable_count)
    if not stream.title:
        variable_count = int(np.abs(literals).max(initial=0))
    clauses = of.Clauses.from_literals(literals, weights, sizes=stops - starts - has_prefix)
    has_xor = not is_weighted and has_prefix.any()
    factors = _extract_xor_clauses(clauses, has_prefix) if has_xor else [clauses]
    return of.Model(np.full(variable_count, 2, np.int32), factors)


def _extract_xor_clauses(clauses: of.Clauses, is_xor: Mask) -> list[of.Factors]:
    """Convert the rows `is_xor` of a ragged batch, in which an odd number of literals must hold."""
    xors = clauses.select(np.flatnonzero(is_xor))
    assert xors.sizes is not None
    rows = np.repeat(np.arange(len(xors)), xors.sizes)
    false_parities = np.bincount(rows, xors.labels.ravel(), len(xors))[:, None] % 2
    parities = of.Parities(xors.scopes, false_parities == [0, 1], sizes=xors.sizes)
    return [clauses.select(np.flatnonzero(~is_xor)), parities]


def _locate_clauses(
    stream: DimacsStream, is_weighted: bool, clause_count: int | None
) -> tuple[Array, Array]:
    """Return the index at which each clause starts, and that of the 0 which ends it."""
    first, length = stream.header_length, len(stream.values)
    stops = np.append(first - 1, first + np.flatnonzero(stream.values[first:] == 0))
    if is_weighted:  # in a run of zeros, every second one is a weight
        ranks = np.arange(len(stops))
        run_starts = np.where(np.diff(stops, prepend=first - 3) > 1, ranks, 0)
        stops = stops[(ranks - np.maximum.accumulate(run_starts)) % 2 == 0]
    if stops[-1] < length - 1:  # the last 0 may be left out if the clauses are counted
        if len(stops) != clause_count:
            raise stream.make_error(length, "the last clause does not end with 0")
        stops = np.append(stops, length)
    if clause_count not in (None, len(stops) - 1):
        raise stream.make_error(
            1, f"the problem line declares {clause_count} clauses, but {len(stops) - 1} follow"
        )
    return stops[:-1] + 1, stops[1:]


def _read_weights(stream: DimacsStream, indices: Array) -> Reals:
    weights, top = stream.values[indices], np.inf
    if stream.header_length == 3 and not (top := stream.values[2]) > 0:
        raise stream.make_error(2, f"the top weight must be positive, not {stream.get_token(2)}")
    is_hard = weights >= top
    if (is_invalid := ~(is_hard | (weights >= 0) & (weights <= MAX_INTEGER))).any():
        index = indices[is_invalid][0]
        cause = f"a soft weight must be from 0 to {MAX_INTEGER}, not {stream.get_token(index)}"
        raise stream.make_error(index, cause)
    return np.where(is_hard, np.inf, weights)


def _iter_cnf_clauses(model: of.Model) -> Iterator[tuple[str, Array, Reals]]:
    """Yield the mark, literals and weights of clauses, with XOR clauses for each parity."""
    for batch in iter_simple_batches(model):
        if isinstance(batch, of.Parities) and batch.order:
            rows, parities = np.nonzero(batch.costs)
            literals = batch.scopes[rows].astype(np.int64) + 1
            literals[:, 0] *= 1 - 2 * parities
            yield "x", literals, batch.costs[rows, parities]
        else:
            yield from (("", *clauses) for clauses in _iter_clauses(model, [batch]))


def _iter_clauses(model: of.Model, batches: Iterable[of.Factors]) -> Iterator[tuple[Array, Reals]]:
    """Yield the literals and the weights of a clause for each non-zero cost of `batches`."""
    for batch in batches:
        groups: list[tuple[Array, Array | int, Reals]] = []
        if isinstance(batch, of.Clauses):
            groups.append((batch.scopes, batch.labels, batch.weights))
        elif isinstance(batch, of.Monomials):
            groups.append((batch.scopes, 1, batch.coefficients))
        else:
            for scopes, tables in expand_tables(model, [batch]):
                entries = np.argwhere(tables)
                groups.append((scopes[entries[:, 0]], entries[:, 1:], tables[*entries.T]))
        for scopes, labels, weights in groups:
            literals = (scopes.astype(np.int64) + 1) * np.where(labels, -1, 1)
            yield literals[weights != 0], weights[weights != 0]
