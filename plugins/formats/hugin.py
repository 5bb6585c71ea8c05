"""Hugin's NET language, for networks of discrete chance nodes.

In the `data` of a potential the child changes fastest, then the last parent. As in Hugin, the
entries are weights that each row normalizes, and a potential with an empty body is uniform.
"""

import functools
import itertools
import re
from typing import NamedTuple

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Reals

from .support import networks
from .support.networks import Definition, Variable
from .support.text import make_error
from .support.tokenizer import Tokenizer

_COMMENT = r"%[^\n]*+"
_STRING = r'"(?:[^"\\]++|\\[\s\S])*+"'
_LIST_ITEM = re.compile(rf'{_STRING}|[^\s,()"]++')
_INNERMOST_LIST = re.compile(r"\(([^()]*+)\)")
_UNSUPPORTED_NODES = ("continuous", "decision", "utility", "function", "instance", "temporal")
#: A row whose sum is this close to 1 holds rounded probabilities and is not normalized.
_ROUNDED_SUM_TOLERANCE = 1e-4


class _Attribute(NamedTuple):
    """The unparsed value of an attribute, and the line at which it starts."""

    line: int
    text: str


@attrs.frozen
class NET(of.Format):
    """Hugin's Bayesian networks."""

    suffixes = (".net",)

    def read(self, data: bytes) -> of.Model:
        tokenizer = Tokenizer(data, _COMMENT, _STRING)
        variables, definitions = [], []
        token = tokenizer.read_token()
        # A class without instances is a plain network, with its attributes among its nodes.
        if is_class := token.lower() == "class":
            tokenizer.read_until("{")
            token = tokenizer.read_token()
        while token != ("}" if is_class else ""):
            keyword = token.lower()
            if keyword in _UNSUPPORTED_NODES:
                name = tokenizer.read_token()
                name = tokenizer.read_token() if name.lower() in ("node", "clone") else name
                raise make_error(tokenizer.line, f"{keyword} node {name[:80]!r} is not supported")
            if keyword == "node":
                variables.append(_read_node(tokenizer))
            elif keyword == "potential":
                definitions.append(_read_potential(tokenizer))
            elif keyword == "net":
                tokenizer.expect_token("{")
                _read_attributes(tokenizer)
            elif is_class and keyword.isidentifier() and keyword != "discrete":
                _read_value(tokenizer, keyword)
            elif keyword != "discrete":
                raise tokenizer.make_syntax_error("'net', 'node' or 'potential'", token)
            token = tokenizer.read_token()
        if is_class and (token := tokenizer.read_token()):
            cause = f"only one class is supported, but {token[:40]!r} follows it"
            raise make_error(tokenizer.line, cause)
        return networks.build_model(variables, definitions)


def _read_attributes(tokenizer: Tokenizer) -> dict[str, _Attribute]:
    """Read `name = value;` statements up to the closing brace. Names are put in lower case."""
    attributes: dict[str, _Attribute] = {}
    while (name := tokenizer.read_token().lower()) != "}":
        if not re.match(r"\w", name):
            raise tokenizer.make_syntax_error("an attribute name or '}'", name)
        if name in attributes and name in ("states", "data"):
            raise make_error(tokenizer.line, f"the attribute {name!r} is given twice")
        attributes[name] = _read_value(tokenizer, name)
    return attributes


def _read_value(tokenizer: Tokenizer, name: str) -> _Attribute:
    tokenizer.expect_token("=")
    value = _Attribute(tokenizer.line, tokenizer.read_until(";"))
    if name != "model_data" and "=" in value.text and "=" in re.sub(_STRING, "", value.text):
        raise make_error(value.line, f"the attribute {name[:40]!r} must end with ';'")
    return value


def _split_list(text: str) -> list[str]:
    return list(map(_unquote_string, _LIST_ITEM.findall(text)))


def _unquote_string(token: str) -> str:
    if not token.startswith('"'):
        return token
    return re.sub(r'\\(["\\])', r"\1", token[1:-1]) if "\\" in token else token[1:-1]


def _read_node(tokenizer: Tokenizer) -> Variable:
    line, header = tokenizer.line, tokenizer.read_until("{").strip()
    if len(names := _split_list(header)) != 1:
        raise make_error(line, f"expected one node name, not {header[:80]!r}")
    attributes = _read_attributes(tokenizer)
    if "temporal_clone" in attributes:
        cause = f"node {names[0]!r} has a temporal_clone: dynamic networks are not supported"
        raise make_error(line, cause)
    states, values, subtype = (
        _split_list(attributes[key].text) if key in attributes else []
        for key in ("states", "state_values", "subtype")
    )
    if not any(states):  # Hugin leaves the labels of numeric and boolean nodes empty
        if subtype == ["boolean"]:
            values = ["false", "true"]
        elif subtype == ["interval"]:
            values = [f"{low} - {high}" for low, high in itertools.pairwise(values)]
        if len(values) == len(states) or not states:
            states = values
    return networks.make_variable(line, names[0], states)


def _read_potential(tokenizer: Tokenizer) -> Definition:
    line, header = tokenizer.line, tokenizer.read_until("{").strip()
    children, _, parents = map(_split_list, header.partition("|"))
    if not (children and header.startswith("(") and header.endswith(")")):
        raise make_error(line, f"expected '( child | parents )', not {header[:80]!r}")
    if len(children) > 1:
        raise make_error(line, "a potential with several children is not supported")
    attributes = _read_attributes(tokenizer)
    if attributes and "data" not in attributes:
        cause = f"the potential of {children[0]!r} has no data"
        if "model_data" in attributes:
            cause += ", and expressions (model_data) are not supported: generate its table in Hugin"
        raise make_error(line, cause)
    expand = functools.partial(_expand_data, attributes.get("data"))
    return Definition(line, children[0], parents, expand)


def _expand_data(data: _Attribute | None, scope: list[Variable]) -> Reals:
    state_count = len(scope[-1].states)
    if data is None:
        return np.full((1, state_count), 1 / state_count)
    rows = networks.parse_table(data.line, data.text.replace("(", " ").replace(")", " "), scope)
    for match in _INNERMOST_LIST.finditer(data.text):
        if (count := len(match[1].replace(",", " ").split())) % state_count:
            line = data.line + data.text.count("\n", 0, match.start())
            networks.require_count(line, count, state_count, f"a row of {scope[-1].name!r}")
    sums = rows.sum(axis=1, keepdims=True)
    is_weighted = (np.abs(sums - 1) > _ROUNDED_SUM_TOLERANCE) & (sums > 0)
    return np.divide(rows, sums, out=rows, where=is_weighted)
