"""Weighted constraint satisfaction problems, in toulbar2's format.

After the header and the label counts, each cost function is its arity, its scope, a default cost,
a tuple count, and those tuples, each with its cost. A negative arity declares a shared function,
and the tuple count -k refers to the k-th shared function, including its default cost. A function
in intension has -1 for its default cost, and then a keyword and its parameters.
"""

import math
import re
from collections.abc import Iterator

import attrs
import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import Array, Reals, group_rows, partition_rows

from ..algorithms.conversion import expand_tables, iter_simple_batches
from .support.cost_functions import (
    TupleLists,
    apply_bound,
    build_listed_batches,
    read_tuples,
    split_default_costs,
    sum_max_costs,
)
from .support.keywords import MAX_INTEGER, Parameters, read_keyword_function
from .support.streams import TextStream, format_integers, format_rows

#: The index of the upper bound, which is the last number of the header.
_UPPER_BOUND_INDEX = 3
_KEYWORD_START = re.compile(r"-1\s+[a-zA-Z<>=]", re.ASCII)
_WORD = re.compile(r"(?<!\S)[a-zA-Z<>=!][!-~]*+", re.ASCII)

#: Functions with one %-template, and a row of integers and a row of costs for each.
type _Group = tuple[str, Array, Reals]


class _WCSPStream(TextStream):
    """In a file that has keywords, each word has the value NaN."""

    def _get_numeric_text(self) -> str:
        return _WORD.sub("nan", self.text) if _KEYWORD_START.search(self.text) else self.text


class _Parameters(Parameters):
    def __init__(self, stream: TextStream, index: int) -> None:
        self._stream, self.index, self.keyword = stream, index, "a cost function"
        self.keyword = self.read_word("keyword")

    def read_word(self, tag: str) -> str:
        self.index += 1
        self._stream.require_length(self.index, f"{tag} of {self.keyword!r}")
        return self._stream.get_token(self.index - 1)

    def read_cost(self, tag: str) -> float:
        self.read_word(tag)
        return float(_read_costs(self._stream, np.array([self.index - 1]))[0])

    def iter_list(self, tag: str, length: int | None = None) -> Iterator[None]:
        for _ in range(self.read_integer(tag, 0) if length is None else length):
            yield

    def read_variable(self, tag: str) -> int:
        return self.read_integer(tag, 0)

    def skip_solver_state(self) -> None:
        self.index += 3 * np.array_equal(self._stream.values[self.index :][:3], [0, 0, 0])

    def make_error(self, cause: str) -> of.FormatError:
        return self._stream.make_error(self.index - 1, cause)


@attrs.frozen
class WCSP(of.Format):
    """Weighted CSPs: integer costs, whose sum must be below the upper bound."""

    suffixes = (".wcsp",)
    stores = frozenset({"upper_bound"})

    def read(self, data: bytes) -> of.Model:
        stream = _WCSPStream(data, title_pattern=".+")
        variable_count = stream.read_integer(0, "the number of variables", 0, limits.VARIABLES)
        function_count = stream.read_integer(2, "the number of cost functions", 0, limits.FACTORS)
        start = _UPPER_BOUND_INDEX + 1
        sizes = stream.values[start : start + variable_count]
        np.abs(sizes, out=sizes)  # a negative size declares an interval
        n_labels = stream.read_label_counts(start, variable_count)
        if not (bound := stream.values[_UPPER_BOUND_INDEX]) >= 0:
            cause = (
                f"the upper bound must be at least 0, not {stream.get_token(_UPPER_BOUND_INDEX)}"
            )
            raise stream.make_error(_UPPER_BOUND_INDEX, cause)
        heads, batches = _read_functions(stream, start + variable_count, function_count, n_labels)
        orders = np.abs(stream.values[heads]).astype(np.int64)
        sources = _resolve_shared_functions(stream, heads, orders)
        # Functions that share a table get a batch of their own; the others have the key 0.
        keys = np.where(np.bincount(sources)[sources] > 1, sources + 1, 0)
        groups = [
            _read_lists(stream, scopes[rows], shape, heads[sources[functions]])
            for shape, factors, scopes in stream.iter_scopes(heads, orders, n_labels)
            for (key,), rows in partition_rows(keys[factors, None])
            for functions in [factors[rows[:1] if key else rows]]
        ]
        return apply_bound(of.Model(n_labels, build_listed_batches(groups) + batches), bound)

    def write(self, model: of.Model) -> bytes:
        batches = list(iter_simple_batches(model))
        clauses = [batch for batch in batches if isinstance(batch, of.Clauses) and batch.order]
        tables = expand_tables(model, [batch for batch in batches if batch not in clauses])
        groups = [
            (_build_template(labels), scopes, costs)
            for scopes, dense_costs in tables
            for labels, costs in [split_default_costs(dense_costs)]
        ]
        reward_batches = []
        for batch in clauses:
            if batch.weights.min() < 0:
                reward_batches.append(batch)
                continue
            template = f"{batch.order}{' %d' * batch.order} 0 1\n{'%d ' * batch.order}%d\n"
            groups.append((template, np.hstack([batch.scopes, batch.labels]), batch.weights))
        if reward_batches:
            groups = _add_reward_clauses(groups, reward_batches)
        functions = [*clauses, *(of.Table(*group) for group in tables)]
        max_energy = max(sum_max_costs(functions, model.n_labels), 0)
        bound = min(max_energy + 1, max(np.ceil(model.upper_bound), 0))
        if bound > MAX_INTEGER or any(((c < 0) | (c != np.rint(c))).any() for *_, c in groups):
            raise of.FormatError(
                "WCSP stores only integer costs from 0, with a sum below 2^53. Use .cfn or .npz."
            )
        function_count = sum(len(costs) for *_, costs in groups)
        header = f"model {model.n_variables} {model.max_labels} {function_count} {int(bound)}\n"
        parts = [header.encode(), format_integers(model.n_labels)]
        for template, integers, costs in groups:
            rows = np.minimum(costs, bound).reshape(len(costs), -1)
            parts.append(format_rows(template, np.hstack([integers, rows])))
        return b"".join(parts)


def _add_reward_clauses(groups: list[_Group], batches: list[of.Clauses]) -> list[_Group]:
    """Add a function for each scope of `batches`, and move its minimum cost to the constant."""
    constants = [costs for _, integers, costs in groups if not integers.size]
    groups = [group for group in groups if group[1].size]
    for batch in batches:
        for scope, rows in partition_rows(batch.scopes):
            labels, tuple_indices = group_rows(batch.labels[rows])
            costs = np.append(0, np.bincount(tuple_indices, batch.weights[rows]))
            constants.append(costs.min())
            groups.append((_build_template(labels), np.array([scope]), costs[None] - costs.min()))
    constant = math.fsum(np.concatenate(constants, axis=None))
    return [*groups, ("0 %d 0\n", np.empty((1, 0)), np.array([[constant]]))]


def _build_template(labels: Array) -> str:
    """Return the %-template of a function that lists `labels`: its scope, default and costs."""
    count, order = labels.shape
    tuples = format_rows("%d " * order + "%%d\n", labels).decode()
    return f"{order}{' %d' * order} %d {count}\n{tuples}"


def _read_functions(
    stream: TextStream, start: int, count: int, n_labels: Array
) -> tuple[Array, list[of.Factors]]:
    """Return the start index of each function that lists tuples, and the factors of the others."""
    stream.require_length(start + 3 * count, f"the {count} cost functions")
    heads, batches = np.empty(count + 1, np.int64), []
    is_listed, f = np.ones(count, bool), 0
    while True:
        f += _locate_functions(stream.values, start, heads[f:])
        if f == count:
            break
        # This function has a keyword, or else an invalid header, which raises.
        head = int(heads[f])
        stream.require_length(head + 1, f"cost function {f}")
        order = abs(stream.read_integer(head, "an arity", -limits.VARIABLES, limits.VARIABLES))
        stream.require_length(head + order + 3, f"cost function {f}")
        if stream.values[head + order + 1] != -1:
            stream.read_integer(head + order + 2, "a tuple count", -count, limits.FILE_BYTES)
        indices = head + 1 + np.arange(order)
        scope = stream.read_integers(indices, "a scope's variable", 0, len(n_labels) - 1)
        parameters = _Parameters(stream, head + order + 2)
        batches += read_keyword_function(scope, n_labels, parameters)
        is_listed[f], start, f = False, parameters.index, f + 1
    stream.require_end(heads[count], f"cost function {count - 1}")
    return heads[:count][is_listed], batches


@of.kernel
def _locate_functions(values: Reals, start: int, heads: Array) -> int:
    """Fill `heads` with the start of each cost function; return the number of valid headers."""
    heads[0] = start
    for f in range(len(heads) - 1):
        if heads[f] >= len(values) or not _is_integer(values[heads[f]], limits.VARIABLES):
            return f
        order = int(abs(values[heads[f]]))
        count_index = heads[f] + order + 2
        if count_index >= len(values) or not _is_integer(values[count_index], limits.FILE_BYTES):
            return f
        heads[f + 1] = count_index + 1 + max(int(values[count_index]), 0) * (order + 1)
    return len(heads) - 1


@of.kernel
def _is_integer(value: float, max_magnitude: int) -> bool:
    return abs(value) <= max_magnitude and value == int(value)


def _resolve_shared_functions(stream: TextStream, heads: Array, orders: Array) -> Array:
    """Return, for each cost function, the index of the one that lists its tuples."""
    count_indices = heads + orders + 2
    is_reference = stream.values[count_indices] < 0
    shared = np.flatnonzero((stream.values[heads] < 0) & ~is_reference)
    subject = "a shared function's index"
    references = stream.read_integers(count_indices[is_reference], subject, -len(shared), -1)
    sources = np.arange(len(heads))
    sources[is_reference] = shared[-references - 1]
    if (is_mismatch := orders[sources] != orders).any():
        raise stream.make_error(heads[is_mismatch][0], "the shared function has a different arity")
    return sources


def _read_lists(
    stream: TextStream, scopes: Array, shape: tuple[int, ...], heads: Array
) -> TupleLists:
    """Read the default costs and the tuples of the functions that start at `heads`."""
    default_indices = heads + len(shape) + 1
    counts = stream.values[default_indices + 1].astype(np.int64)
    owners, labels, indices = read_tuples(stream, default_indices + 2, counts, shape)
    defaults, costs = _read_costs(stream, default_indices), _read_costs(stream, indices)
    return TupleLists(scopes, shape, defaults, owners, labels, costs)


def _read_costs(stream: TextStream, indices: Array) -> Reals:
    """Return the costs at `indices`, with `inf` for those that reach the upper bound."""
    costs = np.full(len(indices), np.inf)
    is_finite = ~(stream.values[indices] >= stream.values[_UPPER_BOUND_INDEX])
    subject = "a cost below the upper bound"
    costs[is_finite] = stream.read_integers(indices[is_finite], subject, 0, MAX_INTEGER)
    return costs
