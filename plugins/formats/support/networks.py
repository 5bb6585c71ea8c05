"""Validation and model building for all Bayesian network formats.

A reader collects `Variable` and `Definition` records. `build_model` checks the structure and the
sizes, and only then expands the tables. A probability p costs -ln p, and in each scope the child
is the last variable.
"""

import array
import contextlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import Reals, freeze

from ...algorithms.conversion import build_batch, find_cycle, is_normalized
from .text import make_error

_SMALL_EXPONENT = re.compile(r"-\d{3}")


class Variable(NamedTuple):
    """A declared variable. `states` maps each state name to its label, in label order."""

    line: int
    name: str
    states: dict[str, int]


class Definition(NamedTuple):
    """A conditional probability table that has not been expanded yet.

    `expand` takes the variables of the scope (the parents, then the child) and returns one row of
    probabilities per parent configuration, with the last parent changing fastest.
    """

    line: int
    child: str
    parents: Sequence[str]
    expand: Callable[[list[Variable]], Reals]


def make_variable(line: int, name: str, states: Sequence[str]) -> Variable:
    """Return a checked variable. If no state has a name, the states are "0", "1", ..."""
    if not name:
        raise make_error(line, "a variable has no name")
    if not states:
        raise make_error(line, f"variable {name!r} has no states")
    limits.check_limit(len(states), limits.LABELS, "states", f"See {name!r} at line {line}.")
    if not any(states):
        states = [str(label) for label in range(len(states))]
    labels = {state: label for label, state in enumerate(states)}
    if len(labels) < len(states):
        raise make_error(line, f"variable {name!r} repeats the state {_find_duplicate(states)!r}")
    return Variable(line, name, labels)


def get_label(line: int, variable: Variable, state: str) -> int:
    """Return the label of the state of `variable` that `line` names."""
    if (label := variable.states.get(state)) is None:
        raise make_error(line, f"variable {variable.name!r} has no state {state[:40]!r}")
    return label


def count_rows(scope: list[Variable]) -> int:
    """Return the number of parent configurations of `scope`."""
    return math.prod(len(parent.states) for parent in scope[:-1])


def require_count(line: int, actual: int, expected: int, subject: str) -> None:
    """Raise FormatError unless `subject` has the `expected` number of entries."""
    if actual != expected:
        raise make_error(line, f"{subject} must have {expected} entries, not {actual}")


def parse_probabilities(line: int, text: str) -> array.array[float]:
    """Parse the finite, non-negative numbers in `text`, which starts at `line`.

    White space and commas separate them. No kernel is used: loading one takes longer than parsing
    a typical network.
    """
    text = text.replace(",", " ")
    with contextlib.suppress(ValueError):
        values = array.array("d", map(float, text.split()))
        # Only a number with a three-digit exponent or a long run of zeros can underflow to 0.
        is_suspect = "-" in text and (min(values) < 0 or _SMALL_EXPONENT.search(text))
        if sum(values) <= limits.COST and not is_suspect and "0" * 200 not in text:
            return values
    for offset, row in enumerate(text.split("\n")):
        for token in row.split():
            _check_probability(line + offset, token)
    return values


def _check_probability(line: int, token: str) -> None:
    try:
        value = float(token)
    except ValueError:
        raise make_error(line, f"expected a probability, not {token[:40]!r}") from None
    if not 0 <= value <= limits.COST:
        raise make_error(line, f"a probability must be finite and at least 0, not {token[:40]}")
    if value == 0 and re.match(r"[^eE1-9]*+[1-9]", token):
        raise make_error(line, f"the probability {token[:40]} is below the range of float64")


def parse_table(line: int, text: str, scope: list[Variable], child_slowest: bool = False) -> Reals:
    """Parse a full table, in which the child changes fastest unless `child_slowest` is set.

    Rows need not sum to 1. A table is rejected if they do only in the opposite axis order.
    """
    values, child = np.frombuffer(parse_probabilities(line, text)), scope[-1]
    state_count = len(child.states)
    subject = f"the table of {child.name!r}"
    require_count(line, len(values), count_rows(scope) * state_count, subject)
    rows, transposed = values.reshape(-1, state_count), values.reshape(state_count, -1).T
    if child_slowest:
        rows, transposed = transposed, rows
    if len(rows) > 1 and not is_normalized(rows) and is_normalized(transposed):
        expected = "slowest" if child_slowest else "fastest"
        raise make_error(
            line,
            f"{subject} has the wrong axis order: the child must change {expected} in this "
            "format, but the probabilities sum to 1 only in the opposite order",
        )
    return rows


def build_model(variables: list[Variable], definitions: list[Definition]) -> of.Model:
    """Return the model of a network. Variables are numbered in the order of `variables`."""
    scopes = _resolve_scopes(variables, definitions)
    groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
    entry_count = 0
    for index, (definition, scope) in enumerate(zip(definitions, scopes, strict=True)):
        location = f"See the table of {definition.child!r} at line {definition.line}."
        limits.check_limit(len(scope), limits.TABLE_ORDER, "variables in a scope", location)
        shape = tuple(len(variables[v].states) for v in scope)
        entry_count += math.prod(shape)
        limits.check_limit(entry_count, limits.TABLE_ENTRIES, "table entries", location)
        groups[shape].append(index)

    batches = []
    for shape, indices in groups.items():
        tables = np.empty((len(indices), math.prod(shape[:-1]), shape[-1]))
        for table, index in zip(tables, indices, strict=True):
            table[...] = definitions[index].expand([variables[v] for v in scopes[index]])
        if not (is_complete := tables.any(axis=2).all(axis=1)).all():
            line, child, *_ = definitions[indices[is_complete.argmin()]]
            raise make_error(line, f"the table of {child!r} has a row of zeros")
        with np.errstate(divide="ignore"):
            np.subtract(0.0, np.log(tables, out=tables), out=tables)
        batch_scopes = np.array([scopes[index] for index in indices])
        batches.append(build_batch(batch_scopes, freeze(freeze(tables).reshape(-1, *shape))))
    states = [tuple(variable.states) for variable in variables]
    names = [variable.name for variable in variables]
    return of.Model(list(map(len, states)), batches, names=names, states=states)


def _resolve_scopes(variables: list[Variable], definitions: list[Definition]) -> list[list[int]]:
    """Return each definition's scope. Each variable needs one definition, and no cycle."""
    if not variables:
        raise make_error(1, "the file declares no variable")
    indices: dict[str, int] = {}
    for index, (line, name, _) in enumerate(variables):
        if indices.setdefault(name, index) != index:
            raise make_error(line, f"variable {name!r} is declared twice")
    scopes: list[list[int]] = []
    definition_lines: dict[int, int] = {}
    for line, child, parents, _ in definitions:
        names = [*parents, child]
        for name in names:
            if name not in indices:
                raise make_error(line, f"variable {name[:80]!r} is not declared")
        if len(set(names)) < len(names):
            raise make_error(line, f"the table of {child!r} repeats {_find_duplicate(names)!r}")
        if indices[child] in definition_lines:
            raise make_error(line, f"variable {child!r} has a second table")
        definition_lines[indices[child]] = line
        scopes.append([indices[name] for name in names])
    for index, (line, name, _) in enumerate(variables):
        if index not in definition_lines:
            raise make_error(line, f"variable {name!r} has no table of probabilities")
    if (index_on_cycle := find_cycle(scopes)) is not None:
        cause = f"variable {variables[index_on_cycle].name!r} is on a directed cycle"
        raise make_error(definition_lines[index_on_cycle], cause)
    return scopes


def _find_duplicate(names: Iterable[str]) -> str:
    return Counter(names).most_common(1)[0][0]


def format_names(
    model: of.Model, is_valid: Callable[[str], bool]
) -> tuple[list[str], list[list[str]]]:
    """Return the variable names and state names to write; each must satisfy `is_valid`."""
    if not model.n_variables:
        raise of.FormatError("a network file must have at least one variable")
    names = [str(name) for name in model.names or (f"v{k}" for k in range(model.n_variables))]
    states = [
        list(map(str, variable_states))
        for variable_states in model.states or map(range, model.n_labels)
    ]
    for group in (names, *states):
        if len(set(group)) < len(group):
            raise of.FormatError(f"the name {_find_duplicate(group)!r} would be written twice")
        for name in group:
            if not (name and is_valid(name)):
                raise of.FormatError(f"this format cannot represent the name {name!r}")
    return names, states
