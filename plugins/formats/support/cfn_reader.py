"""The reader of CFN files. One pattern matches each table, and all costs are parsed together."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import EXACT_INTEGER_LIMIT, Array, Reals, freeze, partition_rows

from . import decimals
from .cfn_text import WORD, Cursor
from .cost_functions import (
    TupleLists,
    apply_bound,
    build_listed_batches,
    build_table_batch,
    read_tuples,
)
from .keywords import Parameters, read_keyword_function
from .streams import NumberStream, find_invalid_token, find_repeated_row

#: A bound with this many digits is as precise as float64, and then no cost is truncated.
FULL_DIGIT_COUNT = 17
_NUMBER = r"[-+]?+(?:[\d.]++(?:[eE][-+]?+\d++)?+|inf)"
_BOUND = re.compile(r"([<>])([-+]?(?=\.?\d)(\d*)\.?(\d*))", re.ASCII)
_SCOPE = rf"\s*+(?P<name>{WORD})?+\s*+\[\s*+(?:scope)?+\s*+\[(?P<scope>[^\[\]]*+)\]\s*+"
_FUNCTION_START = re.compile(_SCOPE)
_TABLE = re.compile(
    rf"{_SCOPE}(?:(?:defaultcost\s++|(?={_NUMBER}\s*+\[))(?P<default>{WORD})\s*+)?+"
    r"(?:costs(?=[\s\[])\s*+)?+"
    rf"(?:\[(?P<costs>[^\[\]]*+)\]|(?P<source>{WORD}))\s*+\]"
)
#: A run of domains that are given by their sizes, without a variable's name.
_DOMAIN_SIZES = re.compile(r"(?:\s*+[1-9][0-9]{0,6}+(?![^\s\]]))*+")
_LETTER = re.compile(r"[^\s0-9.+-]")


class _Costs(NamedTuple):
    """How the numbers of a file become costs to minimise."""

    sign: int
    #: The number of decimals, beyond which toulbar2 truncates. None for full precision.
    precision: int | None
    #: The upper bound on the energy, and the cost from which a single function reaches it.
    bound: float
    threshold: float = math.inf

    def convert_values(self, values: Reals) -> Reals:
        costs = np.where(values == np.inf, np.inf, self.sign * values + 0.0)
        if self.precision is not None:
            scale = 10.0**self.precision
            is_short = abs(costs) < EXACT_INTEGER_LIMIT / scale
            short = costs[is_short]
            units = (short * scale).round()
            costs[is_short] = (units - np.sign(units) * (abs(units / scale) > abs(short))) / scale
        return self.apply_threshold(costs)

    def apply_threshold(self, costs: Reals) -> Reals:
        return np.where(costs >= self.threshold, np.inf, costs)


class _Variables:
    """The names and the domains of the variables."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor, start = cursor, cursor.offset
        self._indices: dict[str, int] = {}
        self._domains: list[dict[str, int]] = []
        counts: list[int] = []
        for _ in cursor.iter_items("variables"):
            if (match := _DOMAIN_SIZES.match(cursor.text, cursor.offset)) and match[0]:
                counts += map(int, sizes := match[0].split())
                self._domains += [{}] * len(sizes)
                cursor.offset = match.end()
                continue
            if (token := cursor.peek_token()) != "[" and not token.startswith(tuple("-0123456789")):
                name = cursor.read_word("a variable")
                if self._indices.setdefault(name, len(counts)) != len(counts):
                    raise cursor.make_error(f"two variables have the name {name!r}")
            counts.append(self._read_domain(start))
        cursor.require_unbroken_strings(start)
        self.n_labels = np.array(counts, np.int64)

    def _read_domain(self, start: int) -> int:
        """Read the state names, or their count, which is negative for an interval."""
        cursor, states = self._cursor, []
        if cursor.peek_token() == "[":
            states = [cursor.read_word("the name of a state") for _ in cursor.iter_items("")]
            count = len(states)
        elif re.fullmatch(r"-?[0-9]{1,30}", cursor.peek_token()):
            count = abs(int(cursor.read_token()))
        else:
            cursor.require_unbroken_strings(start)
            raise cursor.make_syntax_error("a domain: its size or its state names")
        self._domains.append(dict(zip(states, itertools.count())))
        if len(self._domains[-1]) < len(states):
            cursor.require_unbroken_strings(start)
            raise cursor.make_error("a domain has two states with the same name")
        if not 1 <= count <= limits.LABELS:
            raise cursor.make_error(f"a domain size must be from 1 to {limits.LABELS}, not {count}")
        return count

    def get_names(self) -> list[str] | None:
        """Return the variable names, with the index in place of a missing one."""
        names = {index: name for name, index in self._indices.items()}
        return [names.get(v, str(v)) for v in range(len(self._domains))] if names else None

    def get_states(self) -> list[list[str]] | None:
        """Return the state names in the same way."""
        if not any(self._domains):
            return None
        limits.check_limit(int(self.n_labels.sum()), limits.TABLE_ENTRIES, "state names")
        pairs = zip(self._domains, self.n_labels, strict=True)
        return [list(domain or map(str, range(count))) for domain, count in pairs]

    def find_variable(self, token: str, offset: int) -> int:
        """Return the variable that has the name or the index `token`."""
        if (index := self._indices.get(token)) is not None:
            return index
        if token.isdecimal() and len(token) < 20 and int(token) < len(self._domains):
            return int(token)
        raise self._cursor.make_error(f"{token[:40]!r} is not a variable", offset)

    def read_scope(self, match: re.Match[str]) -> list[int]:
        """Return the scope of a function."""
        return [self.find_variable(token, match.start("scope")) for token in match["scope"].split()]

    def read_scopes(self, matches: list[re.Match[str]]) -> tuple[Array, Array]:
        """Return the concatenated scopes of functions, and their lengths."""
        texts = [match["scope"] for match in matches]
        orders = np.fromiter(map(len, map(str.split, texts)), np.int64, len(texts))
        indices = dict(zip(map(str, range(len(self._domains))), itertools.count())) | self._indices
        try:
            return np.fromiter(map(indices.__getitem__, " ".join(texts).split()), np.int64), orders
        except KeyError:  # an error to locate, or an index with leading zeros
            variables = itertools.chain.from_iterable(map(self.read_scope, matches))
            return np.fromiter(variables, np.int64), orders

    def replace_states(self, text: str, scope: list[int]) -> str:
        """Return a list of tuples with labels in place of state names."""
        tokens, step = text.split(), len(scope) + 1
        for column, variable in enumerate(scope):
            domain = self._domains[variable]
            tokens[column::step] = [str(domain.get(word, word)) for word in tokens[column::step]]
        return " ".join(tokens)


class _TableStream(NumberStream):
    """The numbers of all the tables. Each has its default cost, if any, and then its list."""

    def __init__(
        self, cursor: Cursor, matches: list[re.Match[str]], lists: list[str], costs: _Costs
    ) -> None:
        self._cursor, self._matches, self._costs = cursor, matches, costs
        self.is_sparse = np.array([bool(match["default"]) for match in matches], bool)
        texts = [f"{m['default'] or ''} {text} " for m, text in zip(matches, lists, strict=True)]
        text, text_starts = "".join(texts), np.cumsum([0, *map(len, texts)])
        try:
            self.values = decimals.parse_numbers(text)
        except ValueError:
            offset, token = find_invalid_token(text)
            table = int(text_starts.searchsorted(offset, "right")) - 1
            match = self._find_token(table, len(text[text_starts[table] : offset].split()))
            cause = f"expected a number or a state name, not {token[:40]!r}"
            raise cursor.make_error(cause, match.start()) from None
        #: The index of each table's first number, and the length of its list.
        self._starts = decimals.find_token_offsets(text).searchsorted(text_starts)
        self._lengths = np.diff(self._starts) - self.is_sparse

    def read_dense_tables(self, shape: tuple[int, ...], tables: Array) -> Reals:
        """Return the `tables` that list every cost."""
        limits.check_limit(len(shape), limits.TABLE_ORDER, "the arity of a table")
        limits.check_limit(size := math.prod(shape), limits.TABLE_ENTRIES, "table entries")
        for table in tables[self._lengths[tables] != size]:
            cause = f"a table of shape {shape} needs {size} costs, not {self._lengths[table]}"
            raise self.make_table_error(table, cause)
        return self._read_costs(self._starts[tables, None] + np.arange(size)).reshape(-1, *shape)

    def read_lists_of_tuples(
        self, scopes: Array, shape: tuple[int, ...], tables: Array
    ) -> TupleLists:
        """Return the `tables` that have a default cost."""
        starts = self._starts[tables]
        counts, remainders = divmod(self._lengths[tables], len(shape) + 1)
        for table in tables[remainders != 0]:
            raise self.make_table_error(table, f"each tuple needs {len(shape)} labels and a cost")
        owners, labels, indices = read_tuples(self, starts + 1, counts, shape)
        if (row := find_repeated_row(np.column_stack([owners, labels]))) is not None:
            raise self.make_error(indices[row], f"the tuple {labels[row].tolist()} is listed twice")
        defaults, costs = self._read_costs(starts), self._read_costs(indices)
        return TupleLists(scopes, shape, defaults, owners, labels, costs)

    def _read_costs(self, indices: Array) -> Reals:
        costs = self._costs.convert_values(self.values[indices])
        for index in indices[~(costs >= -limits.COST)]:
            raise self.make_error(index, f"{self.get_token(index)[:40]} is not a valid cost")
        return costs

    def make_table_error(self, table: int, cause: str) -> of.FormatError:
        """Return the error for `cause` at the scope of a table."""
        return self._cursor.make_error(cause, self._matches[table].start("scope"))

    def _find_token(self, table: int, rank: int) -> re.Match[str]:
        match, pattern = self._matches[table], re.compile(WORD)
        spans = [match.span(group) for group in ("default", "costs") if match[group]]
        tokens = (token for span in spans for token in pattern.finditer(self._cursor.text, *span))
        return next(itertools.islice(tokens, rank, None))

    def _find_value(self, index: int) -> re.Match[str]:
        table = int(self._starts.searchsorted(index, "right")) - 1
        return self._find_token(table, index - self._starts[table])

    def format_location(self, index: int) -> str:
        return f"line {self._cursor.count_lines(self._find_value(index).start())}"

    def get_token(self, index: int) -> str:
        return self._find_value(index)[0]


class _Parameters(Parameters):
    def __init__(self, cursor: Cursor, variables: _Variables, costs: _Costs) -> None:
        self._cursor, self._variables, self._costs = cursor, variables, costs
        cursor.skip_token("type")
        self.keyword = cursor.read_word("the type of a function")
        cursor.skip_token("params")
        cursor.expect_token("[", "the start of 'params'")

    def read_word(self, tag: str) -> str:
        self._cursor.skip_token(tag)
        return self._cursor.read_word(f"{tag} of {self.keyword!r}")

    def read_cost(self, tag: str) -> float:
        word = self.read_word(tag)
        is_number = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+|inf)", word)
        if not (
            is_number and (cost := self._costs.convert_values(np.array([float(word)]))[0]) >= 0
        ):
            sign = "negative" if self._costs.sign < 0 else "positive"
            raise self.make_error(f"{tag} of {self.keyword!r} must be {sign}, not {word[:40]!r}")
        return float(cost)

    def iter_list(self, tag: str, length: int | None = None) -> Iterator[None]:
        for _ in self._cursor.iter_items(tag):
            is_nested = self._cursor.skip_token("[")
            yield
            if is_nested:
                self._cursor.expect_token("]", f"the end of an item of {tag!r}")

    def read_variable(self, tag: str) -> int:
        return self._variables.find_variable(self.read_word(tag), self._cursor.offset)

    def skip_solver_state(self) -> None:
        if self._cursor.peek_token() == "]":
            return
        is_empty = not any(True for _ in self._cursor.iter_items("deltacosts"))
        tags = "lb", "assigneddeltas"
        if not is_empty or any(self.read_word(tag).strip("0.") for tag in tags):
            raise self.make_unsupported_error("with costs that toulbar2 has moved into it")

    def make_error(self, cause: str) -> of.FormatError:
        return self._cursor.make_error(cause)


def read_network(data: bytes) -> of.Model:
    """Parse the contents of a CFN file."""
    cursor = Cursor(data)
    cursor.expect_token("[", "the opening brace of a CFN")
    if cursor.peek_token() in ("variables", "functions"):
        raise cursor.make_syntax_error("the fields in the order problem, variables, functions")
    costs, variables = _read_problem(cursor), _Variables(cursor)
    tables, keyword_functions = _locate_functions(cursor)
    cursor.skip_token("]")  # the files of toulbar2's tutorials lack the last brace
    cursor.expect_token("", "the end of the file")
    batches, costs = _read_tables(cursor, variables, tables, costs)
    for match in keyword_functions:
        cursor.offset, scope = match.end(), np.array(variables.read_scope(match), np.int64)
        parameters = _Parameters(cursor, variables, costs)
        batches += read_keyword_function(scope, variables.n_labels, parameters)
        cursor.expect_token("]", f"the end of the parameters of {parameters.keyword!r}")
    names, states = variables.get_names(), variables.get_states()
    model = of.Model(
        variables.n_labels, batches, names=names, states=states, negated=costs.sign < 0
    )
    # Energies are multiples of the last decimal, so no rounding decides whether they reach this.
    return apply_bound(model, costs.bound - (0.5 / 10**costs.precision if costs.precision else 0))


def _read_problem(cursor: Cursor) -> _Costs:
    subject = "'problem', with a name and a bound such as \"<100.00\""
    words = [cursor.read_word(subject) for _ in cursor.iter_items("problem")]
    if not (matches := [match for word in words if (match := _BOUND.fullmatch(word))]):
        raise cursor.make_error(f"expected {subject}")
    comparator, number, integer_digits, fraction_digits = matches[-1].groups()
    is_truncating = len(integer_digits + fraction_digits) < FULL_DIGIT_COUNT
    sign = 1 if comparator == "<" else -1
    return _Costs(sign, len(fraction_digits) if is_truncating else None, sign * float(number))


def _locate_functions(cursor: Cursor) -> tuple[list[re.Match[str]], list[re.Match[str]]]:
    """Return a match for each table, and one up to the end of each other function's scope."""
    tables, others = [], []
    for _ in cursor.iter_items("functions"):
        start = cursor.offset
        while match := _TABLE.match(cursor.text, cursor.offset):
            tables.append(match)
            cursor.offset = match.end()
        if cursor.offset > start:
            continue
        if not (match := _FUNCTION_START.match(cursor.text, cursor.offset)):
            raise cursor.make_syntax_error("a function that starts with its scope")
        others.append(match)
        cursor.offset = match.end()
        if cursor.peek_token() in ("costs", "defaultcost", "["):
            cause = "expected an optional 'defaultcost', a flat list of 'costs' and a closing brace"
            raise cursor.make_error(cause)
        cursor.skip_token("type")
        cursor.read_word("the costs or the type of a function")
        cursor.skip_token("params")
        cursor.skip_list()
        cursor.expect_token("]", "the end of a function")
    return tables, others


def _find_sources(cursor: Cursor, matches: list[re.Match[str]]) -> Array:
    """Return, for each table, the index of the one that lists its costs."""
    sources = np.arange(len(matches))
    if not any(match["source"] for match in matches):
        return sources
    indices = {match["name"]: f for f, match in enumerate(matches) if not match["source"]}
    for f, match in enumerate(matches):
        if name := match["source"]:
            if name not in indices or match["default"]:
                cause = f"{name[:40]!r} is not a list of costs, or a function that has one"
                raise cursor.make_error(cause, match.start("source"))
            sources[f] = indices[name]
    return sources


def _iter_groups(
    stream: _TableStream, variables: Array, orders: Array, sources: Array, n_labels: Array
) -> Iterator[tuple[Array, tuple[int, ...], Array]]:
    """Yield scopes with one shape and layout, and their tables: one each, or one for all."""
    # Functions that share a table get a batch of their own; the others have the key 0.
    keys = np.where(np.bincount(sources)[sources] > 1, sources + 1, 0)
    columns, starts = (keys, orders, stream.is_sparse[sources]), orders.cumsum() - orders
    for (key, order, _), members in partition_rows(np.column_stack(columns)):
        scopes = variables[starts[members, None] + np.arange(order)]
        for shape, rows in partition_rows(n_labels[scopes]):
            if key and key - 1 not in members[rows]:
                raise stream.make_table_error(
                    members[rows[0]], "the shared table has another shape"
                )
            yield scopes[rows], shape, sources[members[rows[:1] if key else rows]]


def _read_tables(
    cursor: Cursor, variables: _Variables, matches: list[re.Match[str]], costs: _Costs
) -> tuple[list[of.Factors], _Costs]:
    """Return the factors of the tables, and `costs` with the threshold that they imply."""
    flat_scopes, sources = variables.read_scopes(matches), _find_sources(cursor, matches)
    lists = [
        variables.replace_states(text, variables.read_scope(match))
        if match["default"] and _LETTER.search(text)
        else text
        for match in matches
        for text in [match["costs"] or ""]
    ]
    stream = _TableStream(cursor, matches, lists, costs)
    dense, sparse, min_energy = [], [], 0.0
    for scopes, shape, indices in _iter_groups(stream, *flat_scopes, sources, variables.n_labels):
        if stream.is_sparse[indices[0]]:
            sparse.append(group := stream.read_lists_of_tuples(scopes, shape, indices))
            np.minimum.at(minima := group.defaults.copy(), group.owners, group.costs)
        else:
            dense.append((scopes, tables := stream.read_dense_tables(shape, indices)))
            minima = tables.reshape(len(tables), -1).min(axis=1)
        min_energy += float(minima.clip(max=0).sum()) * (len(scopes) // len(indices))
    costs = costs._replace(threshold=costs.bound - min_energy)
    sparse = [
        group._replace(
            defaults=costs.apply_threshold(group.defaults), costs=costs.apply_threshold(group.costs)
        )
        for group in sparse
    ]
    batches = [
        build_table_batch(scopes, freeze(costs.apply_threshold(tables))) for scopes, tables in dense
    ]
    return batches + build_listed_batches(sparse), costs
