"""toulbar2's keyword cost functions, as far as a factor type has exactly their costs.

Each reader takes the function's scope, the label counts of that scope and its parameters.
"""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import EXACT_INTEGER_LIMIT, Array

#: For each comparator, the lower and the upper bound of a sum less the right-hand side.
_COMPARATOR_BOUNDS = {
    "==": (0, 0),
    "=": (0, 0),
    "<=": (-math.inf, 0),
    "<": (-math.inf, -1),
    ">=": (0, math.inf),
    ">": (1, math.inf),
}
#: Larger integers may have been rounded by parsing.
MAX_INTEGER = int(EXACT_INTEGER_LIMIT) - 1


class Parameters(ABC):
    """A cursor over the parameters of one function. A `tag` is a parameter's name in a CFN."""

    keyword: str

    @abstractmethod
    def read_word(self, tag: str) -> str:
        """Return the next token."""

    @abstractmethod
    def read_cost(self, tag: str) -> float:
        """Return a non-negative cost to minimise; `inf` if it reaches the file's bound."""

    @abstractmethod
    def iter_list(self, tag: str, length: int | None = None) -> Iterator[None]:
        """Yield before each item of a list. `length` is given if a WCSP omits it."""

    @abstractmethod
    def read_variable(self, tag: str) -> int:
        """Return the index of the next variable."""

    @abstractmethod
    def skip_solver_state(self) -> None:
        """Advance over the empty state that toulbar2 appends to a knapsack which it saves."""

    @abstractmethod
    def make_error(self, cause: str) -> of.FormatError:
        """Return the error for `cause` at the cursor."""

    def read_integer(self, tag: str, low: int = -MAX_INTEGER, high: int = MAX_INTEGER) -> int:
        """Return the next integer, which must be from `low` to `high`."""
        word = self.read_word(tag)
        digits = word[word.startswith(("-", "+")) :]
        if not (digits.isdecimal() and len(digits) < 20 and low <= int(word) <= high):
            requirement = f"{tag} of {self.keyword!r} must be an integer from {low} to {high}"
            raise self.make_error(f"{requirement}, not {word[:40]!r}")
        return int(word)

    def make_unsupported_error(self, variant: str) -> of.FormatError:
        """Return the error for a `variant` of the keyword that no factor type matches."""
        return self.make_error(f"unsupported cost function keyword {self.keyword!r} {variant}")


def read_keyword_function(
    scope: Array, n_labels: Array, parameters: Parameters
) -> list[of.Factors]:
    """Return factors with the costs of the function ``parameters.keyword`` on `scope`."""
    if (read := _READERS.get(parameters.keyword)) is None:
        raise parameters.make_unsupported_error(f"(supported: {' '.join(_READERS)})")
    if not len(scope):
        raise parameters.make_error(f"the scope of {parameters.keyword!r} is empty")
    return read(scope, n_labels[scope], parameters)


def _require_edge(scope: Array, parameters: Parameters) -> None:
    if len(scope) != 2:
        raise parameters.make_error(f"{parameters.keyword!r} needs 2 variables, not {len(scope)}")


def _read_comparison(scope: Array, counts: Array, parameters: Parameters) -> list[of.Factors]:
    """x compares with y + cst. A violation costs its size up to delta, and is forbidden beyond."""
    _require_edge(scope, parameters)
    lower, upper = np.add(_COMPARATOR_BOUNDS[parameters.keyword], parameters.read_integer("cst"))
    delta = parameters.read_integer("delta", 0)
    bounds = [lower - delta, lower], [upper + delta, upper]
    return [of.Linear([scope] * 2, [1, -1], *bounds, [np.inf, min(delta, 1)])]


def _read_disjunction(scope: Array, counts: Array, parameters: Parameters) -> list[of.Factors]:
    _require_edge(scope, parameters)
    limits.check_limit(math.prod(counts.tolist()), limits.TABLE_ENTRIES, "table entries")
    first_length, second_length = parameters.read_integer("cstx"), parameters.read_integer("csty")
    x, y = np.indices(counts.tolist(), sparse=True)
    is_disjoint = (x >= y + second_length) | (y >= x + first_length)
    return [of.Table([scope], np.where(is_disjoint, 0, parameters.read_cost("penalty")))]


def _read_all_different(scope: Array, counts: Array, parameters: Parameters) -> list[of.Factors]:
    if parameters.keyword == "alldiff":
        return [of.AllDifferent([scope])]
    metric, cost = parameters.read_word("metric"), parameters.read_cost("cost")
    if cost == math.inf:
        return [of.AllDifferent([scope])]
    if metric not in ("dec", "decbi"):
        raise parameters.make_unsupported_error(f"with the metric {metric!r} and a finite cost")
    limits.check_limit(math.comb(len(scope), 2), limits.ENCODED_FACTORS, "pairs of variables")
    limits.check_limit(int(counts.max()) ** 2, limits.TABLE_ENTRIES, "table entries")
    edges = scope[np.column_stack(np.triu_indices(len(scope), 1))]
    return [of.Pairwise(edges, np.eye(counts.max()), cost)]


def _read_penalty(parameters: Parameters) -> float:
    """Read a metric and a cost, and return the cost of each unit of violation."""
    metric, cost = parameters.read_word("metric"), parameters.read_cost("cost")
    if cost < math.inf and metric not in ("lin", "var"):
        raise parameters.make_unsupported_error(f"with the metric {metric!r} and a finite cost")
    return cost


def _read_sum(scope: Array, counts: Array, parameters: Parameters) -> list[of.Factors]:
    """The sum of the labels compares with a number, or for `wvarsum` with the last label."""
    penalty, comparator = _read_penalty(parameters), parameters.read_word("comparator")
    if comparator not in _COMPARATOR_BOUNDS:
        raise parameters.make_unsupported_error(f"with the comparator {comparator!r}")
    coefficients, target = np.ones(len(scope)), 0
    if parameters.keyword == "wvarsum":
        coefficients[-1] = -1
    else:
        target = parameters.read_integer("to")
    lower, upper = np.add(_COMPARATOR_BOUNDS[comparator], target)
    return [of.Linear([scope], coefficients, lower, upper, penalty)]


def _linearize_weights(
    counts: Array, weights: list[dict[int, int]], parameters: Parameters
) -> tuple[list[int], int]:
    """Return the coefficients and the constant of a sum that has a weight for some labels."""
    offsets = [row.get(0, 0) for row in weights]
    slopes = [row.get(1, 0) - offset for row, offset in zip(weights, offsets, strict=True)]
    for count, row, offset, slope in zip(counts, weights, offsets, slopes, strict=True):
        # If a row with a few weights is linear at its first labels, it is 0 at all of them.
        labels = [*range(min(count, len(row) + 2)), *(label for label in row if label < count)]
        if any(row.get(label, 0) != offset + slope * label for label in labels):
            raise parameters.make_unsupported_error("whose sum is not linear in the labels")
    return slopes, sum(offsets)


def _read_among(scope: Array, counts: Array, parameters: Parameters) -> list[of.Factors]:
    """The number of variables whose labels are in a set is within bounds."""

    def read_bounds() -> tuple[int, int]:
        return (lower := parameters.read_integer("min")), parameters.read_integer("max", lower)

    penalty = _read_penalty(parameters)
    bounds = None if parameters.keyword == "wamong" else read_bounds()
    weights = {parameters.read_integer("values", 0): 1 for _ in parameters.iter_list("values")}
    lower, upper = bounds or read_bounds()
    slopes, offset = _linearize_weights(counts, [weights] * len(scope), parameters)
    return [of.Linear([scope], slopes, lower - offset, upper - offset, penalty)]


def _read_knapsack(scope: Array, counts: Array, parameters: Parameters) -> list[of.Factors]:
    """The weighted sum of binary variables is at least the capacity."""
    if counts.max() > 2:
        raise parameters.make_unsupported_error("on a variable with more than 2 labels")
    capacity = parameters.read_integer("capacity")
    weights = [
        parameters.read_integer("weights") for _ in parameters.iter_list("weights", len(scope))
    ]
    if len(weights) != len(scope):
        raise parameters.make_error(f"{len(scope)} variables have {len(weights)} weights")
    return [of.Linear([scope], weights, capacity)]


def _read_label_knapsack(scope: Array, counts: Array, parameters: Parameters) -> list[of.Factors]:
    """The same with a weight for each label, listed by variable or (`knapsackv`) in triplets."""
    capacity, tag = parameters.read_integer("capacity"), "weightedvalues"
    weights: dict[int, dict[int, int]] = {variable: {} for variable in scope.tolist()}
    if len(weights) < len(scope):
        raise parameters.make_unsupported_error("whose scope repeats a variable")
    iter_items = functools.partial(parameters.iter_list, tag)
    if parameters.keyword == "knapsackv":
        variables = (parameters.read_variable(tag) for _ in iter_items())
    else:
        variables = (variable for variable in weights for _ in iter_items())
    for variable in variables:
        if (row := weights.get(variable)) is None:
            raise parameters.make_error(f"variable {variable} is not in the scope")
        label = parameters.read_integer(tag, 0)
        row[label] = row.get(label, 0) + parameters.read_integer(tag)
    parameters.skip_solver_state()
    slopes, offset = _linearize_weights(counts, list(weights.values()), parameters)
    return [of.Linear([scope], slopes, capacity - offset)]


_READERS: dict[str, Callable[[Array, Array, Parameters], list[of.Factors]]] = {
    **dict.fromkeys(("=", "<=", "<", ">=", ">"), _read_comparison),
    "disj": _read_disjunction,
    **dict.fromkeys(
        ("alldiff", "salldiff", "salldiffdp", "salldiffkp", "walldiff"), _read_all_different
    ),
    **dict.fromkeys(("wsum", "wvarsum"), _read_sum),
    **dict.fromkeys(("samong", "samongdp", "wamong"), _read_among),
    "knapsack": _read_knapsack,
    **dict.fromkeys(("knapsackp", "knapsackv"), _read_label_knapsack),
}
