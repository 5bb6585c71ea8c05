"""The model syntax of the UAI inference competitions, which `.uai` and `.LG` files share.

A model is a title, the label counts, the scopes, and a table per scope in which the last variable
changes fastest. An entry p costs -ln p, or -p in a file of logarithms.
"""

import decimal
import math
import re

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import Array, Reals, freeze

from ...algorithms.conversion import MAX_POTENTIAL_COST, DenseTables, build_batch
from .streams import TextStream, format_integers, format_rows

#: A number outside the range of float64 matches one of these.
_EXTREME_NUMBER_PATTERNS = tuple(map(re.compile, [r"e[-+]?\d{3}", r"E[-+]?\d{3}", "0" * 200]))
_HASH_COMMENT = re.compile(r"#[^\n]*")
_C_COMMENT = re.compile(r"\n[ \t]*+c[^\n]*")
#: How far from 1 the rounded probabilities of one distribution may sum.
_NORMALISATION_TOLERANCE = 0.02


class UAIStream(TextStream):
    """A comment runs from `#` to the end of the line, or is a line that starts with `c`."""

    def _strip_comments(self, text: str) -> str:
        # Neither character occurs in a number or a title, so other files skip both substitutions.
        if "#" in text:
            text = _HASH_COMMENT.sub("", text)
        if "c" in text:
            text = _C_COMMENT.sub("\n", f"\n{text}")[1:]
        return text


def parse_model(data: bytes, is_logarithmic: bool) -> of.Model:
    """Parse a MARKOV or BAYES network."""
    stream = UAIStream(data, title_pattern="MARKOV|BAYES")
    if not stream.title:
        raise of.FormatError("line 1: a UAI model starts with MARKOV or BAYES")
    variable_count = stream.read_integer(0, "the number of variables", 0, limits.VARIABLES)
    n_labels = stream.read_label_counts(1, variable_count)
    factor_count = stream.read_integer(
        variable_count + 1, "the number of factors", 0, limits.FACTORS
    )
    heads, orders, stop = stream.read_lists(variable_count + 2, factor_count, "scope")
    groups = list(stream.iter_scopes(heads, orders, n_labels))

    table_sizes = np.empty(factor_count)
    for shape, factors, _ in groups:
        table_sizes[factors] = math.prod(shape)
    starts = _locate_tables(stream, stop, table_sizes)
    costs = _compute_costs(stream, starts, is_logarithmic)
    batches, conditionals = [], []
    for shape, factors, scopes in groups:
        tables = sliding_window_view(costs, math.prod(shape))[starts[factors] + 1]
        batches.append(build_batch(scopes, freeze(tables.reshape(-1, *shape))))
        if len(shape) > 1 and stream.title.upper() == "BAYES":
            conditionals.append((factors, tables, shape[-1]))
    if (factor := _find_transposed_table(conditionals)) is not None:
        raise stream.make_error(
            starts[factor],
            f"wrong axis order in the table of factor {factor}: in UAI the child, last in the "
            "scope, changes fastest, but this file's tables sum to 1 only over the slowest axis, "
            "as pgmpy's UAIWriter writes them. Export the network as BIF instead, or change BAYES "
            "to MARKOV to read the tables as they are.",
        )
    return of.Model(n_labels, batches)


def _find_transposed_table(conditionals: list[tuple[Array, Reals, int]]) -> int | None:
    """Return the first factor that is normalized only with its child as the slowest axis.

    Each item holds factor indices, their flat cost tables and the child's label count. The result
    is None unless every table is normalized that way, so unnormalized networks still load.
    """
    transposed: list[int] = []
    for factors, costs, label_count in conditionals:
        with np.errstate(over="ignore"):
            entries = np.exp(-costs)
            slowest = entries.reshape(len(costs), label_count, -1).sum(axis=1)
            if (slowest_error := np.abs(slowest - 1).max(axis=1)).max() > _NORMALISATION_TOLERANCE:
                return None
        fastest = entries.reshape(len(costs), -1, label_count).sum(axis=2)
        # A nearly uniform table is almost normalized both ways; rounding must not decide it.
        transposed += factors[np.abs(fastest - 1).max(axis=1) > 2 * slowest_error + 1e-3].tolist()
    return min(transposed, default=None)


def _locate_tables(stream: TextStream, first_index: int, sizes: Reals) -> Array:
    """Return the index of each table's stated size, which must equal `sizes`, and of the end."""
    bounds = np.cumsum(np.concatenate([[first_index], sizes + 1]))
    starts = bounds[bounds < len(stream.values)].astype(np.int64)[: len(sizes)]
    if (is_mismatch := stream.values[starts] != sizes[: len(starts)]).any():
        factor = is_mismatch.argmax()
        raise stream.make_error(
            starts[factor],
            f"the scope of factor {factor} needs {sizes[factor]:.0f} entries, but its table begins "
            f"with {stream.get_token(starts[factor])}"
            + (", or the previous table has the wrong length" if factor else ""),
        )
    complete_count = np.sum(bounds <= len(stream.values)) - 1
    stream.require_length(bounds[-1], f"the table of factor {complete_count}")
    stream.require_end(bounds[-1], "the last table")
    return bounds.astype(np.int64)


def _compute_costs(stream: TextStream, starts: Array, is_logarithmic: bool) -> Reals:
    """Convert every value of the stream, table entry or not, to a cost."""
    with np.errstate(divide="ignore", invalid="ignore"):
        costs = stream.values.copy() if is_logarithmic else np.log(stream.values)
        np.subtract(0.0, costs, out=costs)
    # An entry such as 1e-400 has a finite cost, although it underflows to 0 in float64.
    is_extreme = (costs > MAX_POTENTIAL_COST) | (costs < -MAX_POTENTIAL_COST)
    is_extreme[: starts[0]] = False
    extreme = () if is_logarithmic else np.flatnonzero(is_extreme)
    if len(extreme) and any(pattern.search(stream.text) for pattern in _EXTREME_NUMBER_PATTERNS):
        context = decimal.Context(prec=20, traps=[])
        for index in map(int, extreme):
            costs[index] = -float(decimal.Decimal(stream.get_token(index), context).ln(context))
    if len(invalid := np.flatnonzero(~(costs >= -limits.COST))):
        factor, token = np.searchsorted(starts, invalid[0]) - 1, stream.get_token(invalid[0])
        rule = (
            "a logarithm must be a number or -inf"
            if is_logarithmic
            else "an entry must be finite and at least 0. For logarithms, name the file .LG"
        )
        raise stream.make_error(invalid[0], f"factor {factor} has the entry {token}, but {rule}")
    return costs


def format_model(model: of.Model, tables: list[DenseTables], entries: list[Reals]) -> bytes:
    """Return a MARKOV network with the scopes of `tables`, and `entries` as their values."""
    parts = [b"MARKOV\n%d\n" % model.n_variables, format_integers(model.n_labels)]
    parts.append(b"%d\n" % sum(map(len, entries)))
    for scopes, _ in tables:
        parts.append(format_rows(f"{scopes.shape[1]}{' %d' * scopes.shape[1]}\n", scopes))
    for values in entries:
        rows = values.reshape(len(values), -1)
        parts.append(format_rows(f"\n{rows.shape[1]}\n{' %r' * rows.shape[1]}\n", rows))
    return b"".join(parts)
