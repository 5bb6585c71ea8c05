"""Evidence: variables whose labels are observed."""

import contextlib
import difflib
import math
import numbers
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelError
from ..numerics import Array, Reals
from .factors import Factors, SparseUnary, Unary
from .model import Model

#: A mapping from variables to labels, each given by its index or by its name.
Evidence = Mapping[Any, Any]

#: Evidence on a variable with more labels lists the allowed ones, instead of a cost for each.
_MAX_DENSE_LABELS = 64
#: Beyond this many variables times labels, `observe_rows` keeps a sparse model sparse.
_MAX_DENSE_ROW_ENTRIES = 2**16
#: The text of an integer that fits int64.
_INTEGER_PATTERN = re.compile(r"-?[0-9]{1,18}")
#: Separates the allowed labels within one text.
_LABEL_SEPARATOR = "|"
#: What other programs write for a missing value. Each is also a plausible name of a state.
_MISSING_VALUE_TEXTS = {"na", "n/a", "nan", "null", "none", "<na>", "?"}


def observe(model: Model, evidence: Evidence) -> Model:
    """Forbid all but the observed labels of each observed variable.

    Parameters
    ----------
    model : Model
        The model.
    evidence : mapping or pandas.Series
        For each variable a label, or a collection of allowed labels; both by index or by name.
        None, NaN and `pandas.NA` leave the variable unobserved.

    Returns
    -------
    Model
        A model with the same variables. Labellings that agree with `evidence` keep their energies.

    Raises
    ------
    ModelError
        If `evidence` has a variable or a label that the model lacks.
    """
    resolver = _Resolver(model)
    pairs = [resolver.find_labels(key, value) for key, value in _get_pairs(evidence)]
    constraints = _build_constraints(pairs, model.n_labels)
    return model.with_added_factors([constraints]) if len(constraints) else model


def _build_constraints(pairs: list[tuple[int, list[int]]], n_labels: Array) -> Unary | SparseUnary:
    """Return factors that allow only the given labels of each variable, which may be repeated."""
    pairs = [(variable, labels) for variable, labels in pairs if labels]
    variables = [variable for variable, _ in pairs]
    if (width := int(n_labels[variables].max(initial=0))) <= _MAX_DENSE_LABELS:
        costs = np.full((len(variables), width), np.inf)
        for row, (_, labels) in enumerate(pairs):
            costs[row, labels] = 0
        return Unary(costs, variables)
    allowed: dict[int, set[int]] = {}
    for variable, labels in pairs:
        allowed[variable] = set(labels) & allowed.get(variable, set(labels))
    triplets = [
        (variable, label, 0 if labels else np.inf)
        for variable, labels in allowed.items()
        for label in labels or [0]
    ]
    return SparseUnary(*zip(*triplets, strict=True))


def observe_rows(
    model: Model, rows: Iterable[Evidence] | Mapping[Any, Evidence]
) -> Reals | list[Factors]:
    """Convert many rows of evidence to the `unaries` of `solve_batch`.

    Parameters
    ----------
    model : Model
        The model.
    rows : pandas.DataFrame, iterable of mapping, or mapping of mapping
        Each row is evidence as for `observe`. The index of a data frame, or the keys of a mapping,
        name the rows in errors. `read_evidence_rows` reads such a mapping from a CSV file.

    Returns
    -------
    ndarray, shape (rows, *model.shape, model.max_labels), or list of Factors
        `inf` for each label that a row forbids, and otherwise 0. A sparse model with more than
        65,536 variables times labels gets a batch of order 1 for each row instead.

    Raises
    ------
    ModelError
        If a row has a variable or a label that the model lacks. The message names both.
    """
    named_rows, resolver = list(_iter_named_rows(rows)), _Resolver(model)
    shape = len(named_rows), model.n_variables, model.max_labels
    if math.prod(shape[1:]) > _MAX_DENSE_ROW_ENTRIES and model.canonical.is_sparse:
        resolved = (_resolve_row(resolver.find_labels, *row) for row in named_rows)
        return [_build_constraints(pairs, model.n_labels) for pairs in resolved]
    what = "rows times variables times labels"
    limits.check_limit(math.prod(shape), limits.UNARY_ENTRIES, what, "Split the rows.")
    unaries = np.zeros(shape, np.float32)
    for unary, row in zip(unaries, named_rows, strict=True):
        for variable, costs in filter(None, _resolve_row(resolver.get_costs, *row)):
            unary[variable] += costs
    return unaries.reshape(len(unaries), *model.shape, model.max_labels)


def _resolve_row[R](resolve: Callable[[Any, Any], R], row_name: Any, evidence: Any) -> list[R]:
    """Call `resolve` on each cell of a row, and add the row and the column to its errors."""
    pairs: Sequence[tuple[Any, Any]] = ()
    cells = []
    try:
        for key, value in (pairs := _get_pairs(evidence)):
            cells.append(resolve(key, value))
    except ModelError as error:
        column = f", column {pairs[len(cells)][0]!r}" if pairs else ""
        raise ModelError(f"row {row_name!r}{column}: {error}") from None
    return cells


def _iter_named_rows(rows: Any) -> Iterator[tuple[Any, Any]]:
    if hasattr(rows, "itertuples"):  # unlike `iterrows`, it keeps the type of each column
        columns = list(rows.columns)
        if len(set(columns)) < len(columns):
            raise ModelError(
                f"the column {rows.columns[rows.columns.duplicated()][0]!r} is repeated"
            )
        for name, *values in rows.itertuples(name=None):
            yield name, dict(zip(columns, values, strict=True))
    elif isinstance(rows, Mapping):
        yield from rows.items()
    elif isinstance(rows, Iterable) and not isinstance(rows, str | bytes):
        yield from enumerate(rows)
    else:
        raise ModelError(
            f"rows must be a data frame or mappings, not {type(rows).__name__}; "
            "read a CSV file with read_evidence_rows"
        )


def _get_pairs(evidence: Any) -> list[tuple[Any, Any]]:
    if hasattr(evidence, "columns"):
        raise ModelError("evidence must be one row; for a data frame, use observe_rows")
    if not hasattr(evidence, "items"):  # a pandas row is not a Mapping
        raise ModelError(f"evidence must map variables to labels, not be {type(evidence).__name__}")
    return list(evidence.items())


def _is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")  # its missing values exist only if it has been imported
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return True
    return isinstance(value, float | np.floating) and math.isnan(value)


class _Resolver:
    """Finds the variables and the labels that evidence names in one model."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._variables = _NameIndex(model.names, model.n_variables, "variable", "the model")
        self._costs: dict[object, tuple[int, Reals] | None] = {}

    def find_labels(self, key: Any, value: Any) -> tuple[int, list[int]]:
        """Return the variable `key` and its allowed labels; none if `value` is missing."""
        model, variable = self._model, self._variables.find_index(key)
        states, count = model.states and model.states[variable], int(model.n_labels[variable])
        index = _NameIndex(states, count, "label", f"variable {key!r}")
        # A name comes first: a state may be None, a tuple, or text with the separator.
        if (label := index.get_index(value)) is not None:
            return variable, [label]
        if _is_missing(value):
            return variable, []
        if isinstance(value, str):
            value = [part.strip() for part in value.split(_LABEL_SEPARATOR)]
        value = value.tolist() if isinstance(value, np.ndarray) else value
        if isinstance(value, bytes | Mapping) or not isinstance(value, Collection):
            value = [value]
        if not len(value):
            raise ModelError(f"the evidence allows no label of variable {key!r}")
        return variable, [index.find_index(label) for label in value]

    def get_costs(self, key: Any, value: Any) -> tuple[int, Reals] | None:
        """Return the variable `key` and each label's cost given `value`; None if it is missing."""
        value = math.nan if isinstance(value, float) and math.isnan(value) else value
        cache_key = type(key), key, type(value), value
        try:
            return self._costs[cache_key]
        except KeyError, TypeError:  # a list of labels is not hashable
            variable, labels = self.find_labels(key, value)
        costs = np.full(self._model.max_labels, np.inf, np.float32)
        costs[labels] = 0
        entry = (variable, costs) if labels else None
        if isinstance(value, str | numbers.Number | np.generic) or _is_missing(value):
            self._costs[cache_key] = entry
        return entry


def _parse_integer(key: Any) -> Any:
    """Convert "3" and 3.0, which JSON keys and values may be, to 3. Other keys are unchanged."""
    is_float = isinstance(key, float | np.floating) and key.is_integer()
    is_text = isinstance(key, str) and _INTEGER_PATTERN.fullmatch(key)
    return int(key) if is_float or is_text else key


class _NameIndex:
    """The variables, or the labels of one variable, by name or by index."""

    def __init__(self, names: Sequence[Any] | None, count: int, what: str, owner: str) -> None:
        self.count, self.what, self.owner = count, what, owner
        indices = {name: index for index, name in enumerate(names or ())}
        self.indices = {_parse_integer(name): index for name, index in indices.items()} | indices
        # With the names 1, 2, 3, the key 1 would be ambiguous if it could also be an index.
        self.accepts_index = not any(isinstance(name, numbers.Number) for name in self.indices)

    def get_index(self, key: Any) -> int | None:
        """Return the index that `key` denotes, or None."""
        if isinstance(key, bool | np.bool_):
            return self._find_boolean(bool(key))
        if (index := self._find_name_or_index(key)) is not None or not isinstance(key, str):
            return index
        # Spreadsheets write True as TRUE, and pandas writes 1 as 1.0 in a column with gaps.
        if key.lower() in ("true", "false"):
            return self._find_boolean(key.lower() == "true")
        return self._find_name_or_index(_parse_integer(key.removesuffix(".0")))

    def find_index(self, key: Any) -> int:
        """Return the index that `key` denotes, or raise ModelError."""
        if (index := self.get_index(key)) is not None:
            return index
        names = {str(name): name for name in self.indices}
        matches = difflib.get_close_matches(str(key), names, cutoff=0)
        allowed = [f"0 to {self.count - 1}"] * self.accepts_index
        allowed += [f"named such as {', '.join(repr(names[c]) for c in matches)}"] * bool(matches)
        is_placeholder = self.what == "label" and str(key).lower() in _MISSING_VALUE_TEXTS
        advice = ". Leave a missing value blank." if is_placeholder else ""
        raise ModelError(
            f"the evidence has {self.what} {key!r}, "
            f"but {self.owner} has the {self.what}s {', '.join(allowed)}{advice}"
        )

    def _find_boolean(self, value: bool) -> int | None:
        """Match a boolean by name, not as an index: the state "True" often comes first."""
        if not self.indices:
            return int(value) if self.what == "label" and self.count == 2 else None
        for name, index in self.indices.items():
            if str(name).lower() == str(value).lower():
                return index
        return self.indices.get(int(value))

    def _find_name_or_index(self, key: Any) -> int | None:
        number = _parse_integer(key)
        for candidate in key, number:
            with contextlib.suppress(KeyError, TypeError):
                return self.indices[candidate]
        is_index = self.accepts_index and isinstance(number, numbers.Integral)
        return int(number) if is_index and int(number) in range(self.count) else None
