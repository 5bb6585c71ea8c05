"""The Bayesian Interchange Format, version 0.15 (Cozman 1998).

A `probability` block holds either a `table`, in which the child changes slowest, or rows that name
their parent states, with an optional `default` row for the remaining configurations.
"""

import functools
import itertools
import re
from typing import NamedTuple

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Reals

from ..algorithms.conversion import extract_conditional_tables
from .support import networks
from .support.networks import Definition, Variable
from .support.text import make_error
from .support.tokenizer import Tokenizer

_COMMENT = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?+"
_STRING = r'"[^"]*+"'
_BLOCK_KEYWORD = re.compile(r"^[ \t]*+(network|variable|probability)\b", re.I | re.M)
#: A property is free text: it can hold "//", braces and unbalanced quotes.
_PROPERTY = re.compile(r'(?:\s*+"[^"]*+"\s*+(?=;)|(?:"[^"\n]*+"|[^;])*+);?')
_NAME = re.compile(r'"([^"]*+)"|([^\s,|"]++)')
_PLAIN_NAME = re.compile(r"[\w.+<>=-]++(?:/[\w.+<>=-]++)*+")


class _Entry(NamedTuple):
    """A statement of a probability block. `states` is the text between a row's parentheses."""

    line: int
    keyword: str
    states: str
    numbers: str


@attrs.frozen
class BIF(of.Format):
    """Bayesian networks in the Bayesian Interchange Format."""

    suffixes = (".bif",)
    stores = frozenset({"names"})

    def read(self, data: bytes) -> of.Model:
        tokenizer = Tokenizer(data, _COMMENT, _STRING)
        variables, definitions = [], []
        while header := _read_block_header(tokenizer):
            line, keyword, text = header
            if keyword == "variable":
                variables.append(_read_variable(tokenizer, line, text))
            elif keyword == "probability":
                definitions.append(_read_definition(tokenizer, line, text))
            elif (token := _read_keyword(tokenizer)) != "}":
                raise tokenizer.make_syntax_error("'property' or '}'", token)
        return networks.build_model(variables, definitions)

    def write(self, model: of.Model) -> bytes:
        tables = extract_conditional_tables(model)
        names, states = networks.format_names(model, lambda s: s.isprintable() and '"' not in s)
        names, states = _quote_names(names), list(map(_quote_names, states))
        lines = ["network unknown {", "}"]
        for name, state_names in zip(names, states, strict=True):
            declaration = f"  type discrete [ {len(state_names)} ] {{ {', '.join(state_names)} }};"
            lines += [f"variable {name} {{", declaration, "}"]
        for (*parents, child), probabilities in tables:
            condition = " | " + ", ".join(names[v] for v in parents) if parents else ""
            lines.append(f"probability ( {names[child]}{condition} ) {{")
            configurations = itertools.product(*(states[v] for v in parents))
            rows = probabilities.reshape(-1, len(states[child])).tolist()
            for configuration, row in zip(configurations, rows, strict=True):
                prefix = f"({', '.join(configuration)})" if parents else "table"
                lines.append(f"  {prefix} {', '.join(map(repr, row))};")
            lines.append("}")
        return "\n".join([*lines, ""]).encode()


def _quote_names(names: list[str]) -> list[str]:
    return [name if _PLAIN_NAME.fullmatch(name) else f'"{name}"' for name in names]


def _read_block_header(tokenizer: Tokenizer) -> tuple[int, str, str] | None:
    """Return the next block's line, keyword and remaining header, or None at the end.

    The specification allows free text between blocks.
    """
    text, delimiter = tokenizer.read_statement()
    while delimiter == ";":
        text, delimiter = tokenizer.read_statement()
    if not delimiter:
        return None
    if delimiter == "}":
        raise make_error(tokenizer.line, "'}' closes no block")
    if not (matches := list(_BLOCK_KEYWORD.finditer(text))):
        header = text.rstrip().rpartition("\n")[2].strip()
        raise tokenizer.make_syntax_error("a network, variable or probability block", header or "{")
    header = text[matches[-1].end() :]
    return tokenizer.line - header.count("\n"), matches[-1][1].lower(), header.strip()


def _read_keyword(tokenizer: Tokenizer) -> str:
    """Return, in lower case, the first token of the next statement that is not a property."""
    while (token := tokenizer.read_token().lower()) in ("property", ";"):
        if token == "property":
            tokenizer.read_pattern(_PROPERTY)
    return token


def _split_names(text: str, expected_count: int | None = None) -> list[str]:
    """Split a list of names. Unquoted names can hold spaces or commas if that gives
    `expected_count`, as in `very low, high` or `[0,1], (1,2]`.
    """
    names = [quoted or unquoted for quoted, unquoted in _NAME.findall(text)]
    if expected_count and len(names) > expected_count and '"' not in text:
        for separator in (",", ", "):
            if len(parts := text.split(separator)) == expected_count:
                return [" ".join(part.split()) for part in parts]
    return names


def _read_variable(tokenizer: Tokenizer, line: int, header: str) -> Variable:
    if len(names := _split_names(header)) != 1:
        raise make_error(line, f"expected one variable name, not {header[:80]!r}")
    if (token := _read_keyword(tokenizer)) != "type":
        raise tokenizer.make_syntax_error("'type'", token)
    if (kind := tokenizer.read_token()).lower() != "discrete":
        cause = f"variable {names[0]!r} has the unsupported type {kind[:40]!r}"
        raise make_error(tokenizer.line, cause)
    size = tokenizer.read_until("{").strip()
    if not (match := re.fullmatch(r"\[\s*+(\d{1,18})\s*+\]", size)):
        raise tokenizer.make_syntax_error("a state count such as '[ 2 ]'", size or "{")
    states = _split_names(tokenizer.read_until("}"), state_count := int(match[1]))
    subject = f"the state list of {names[0]!r}"
    networks.require_count(tokenizer.line, len(states), state_count, subject)
    if (token := _read_keyword(tokenizer)) != "}":
        raise tokenizer.make_syntax_error("'property' or '}'", token)
    return networks.make_variable(line, names[0], states)


def _read_definition(tokenizer: Tokenizer, line: int, header: str) -> Definition:
    names = _split_names(header[1:-1])
    if not (names and header.startswith("(") and header.endswith(")")):
        raise make_error(line, f"expected '( child | parents )', not {header[:80]!r}")
    children = re.sub(_STRING, " name ", header[1:-1]).partition("|")
    if children[1] and len(_split_names(children[0])) != 1:
        raise make_error(line, "a table with no child or several children is not supported")
    entries = []
    while (keyword := _read_keyword(tokenizer)) != "}":
        if keyword not in ("(", "table", "default"):
            raise tokenizer.make_syntax_error("'table', 'default', a row or '}'", keyword)
        entry_line, states, numbers = tokenizer.line, "", tokenizer.read_until(";")
        if keyword == "(":
            states, parenthesis, numbers = numbers.rpartition(")")
            if not parenthesis:
                raise make_error(entry_line, "the parent states of a row must end with ')'")
        entries.append(_Entry(entry_line, keyword, states, numbers))
    return Definition(line, names[0], names[1:], functools.partial(_expand_entries, line, entries))


def _expand_entries(line: int, entries: list[_Entry], scope: list[Variable]) -> Reals:
    *parents, child = scope
    if len(entries) == 1 and entries[0].keyword == "table":
        return networks.parse_table(entries[0].line, entries[0].numbers, scope, child_slowest=True)
    table = np.empty((networks.count_rows(scope), len(child.states)))
    subject = f"a row of the table of {child.name!r}"
    rows = {}  # by row index; the default row has the key None
    for entry in entries:
        if entry.keyword == "table":
            cause = f"the 'table' of {child.name!r} cannot be combined with other entries"
            raise make_error(entry.line, cause)
        index = _get_row_index(entry, parents) if entry.keyword == "(" else None
        if index in rows:
            raise make_error(entry.line, f"{subject} is given twice")
        rows[index] = networks.parse_probabilities(entry.line, entry.numbers)
        networks.require_count(entry.line, len(rows[index]), len(child.states), subject)
    if None in rows:
        table[:] = rows.pop(None)
    elif len(rows) < len(table):
        configurations = enumerate(itertools.product(*(parent.states for parent in parents)))
        missing = ", ".join(next(states for k, states in configurations if k not in rows))
        raise make_error(line, f"the table of {child.name!r} has no row ({missing}) and no default")
    if rows:
        table[np.array(list(rows))] = np.frombuffer(b"".join(rows.values())).reshape(len(rows), -1)
    return table


def _get_row_index(entry: _Entry, parents: list[Variable]) -> int:
    states = _split_names(entry.states, len(parents))
    networks.require_count(entry.line, len(states), len(parents), "the list of parent states")
    index = 0
    for parent, state in zip(parents, states, strict=True):
        index = index * len(parent.states) + networks.get_label(entry.line, parent, state)
    return index
