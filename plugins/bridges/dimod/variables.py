"""Variables whose labels stand for evenly spaced integers, and quadratic costs of their values."""

import itertools
import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import Array, Reals, expand_ranges, partition_rows


class Quadratic(NamedTuple):
    """The sum of `constant`, of ``linear[t] * v[variables[t]]`` and of the weighted products."""

    constant: float
    variables: Array
    linear: Reals
    #: The two variables of each product, which may be the same.
    pairs: Array
    weights: Reals


class Variables:
    """The variables of a model under construction.

    Attributes
    ----------
    indices : dict
        The index of each variable's name.
    domains : list of range
        The values of each variable, by label.
    """

    def __init__(self, cqm: Any) -> None:
        self.indices = {name: index for index, name in enumerate(cqm.variables)}
        self.domains = [_get_domain(cqm, name) for name in self.indices]
        candidates = (f"aux{number}" for number in itertools.count())
        self._new_names = (name for name in candidates if name not in self.indices)

    def add_auxiliary(self, domain: range) -> int:
        """Append a variable under a new name, and return its index."""
        self.indices[next(self._new_names)] = index = len(self.domains)
        self.domains.append(domain)
        return index

    def get_values(self, variable: int) -> Reals:
        """Return the value of each label of `variable`."""
        domain = self.domains[variable]
        return np.arange(domain.start, domain.stop, domain.step, dtype=np.float64)

    def tabulate_domains(self) -> Array:
        """Return the first value, the step and the label count of each variable, as three rows."""
        rows = [(domain.start, domain.step, len(domain)) for domain in self.domains]
        return np.array(rows, np.int64).reshape(-1, 3).T

    def build_costs(self, quadratic: Quadratic) -> Iterator[of.Factors]:
        """Yield factors that cost `quadratic`."""
        (starts, steps, counts), n = self.tabulate_domains(), len(self.domains)
        limits.check_limit(counts.sum(), limits.UNARY_ENTRIES, "values of all the variables")
        is_square = quadratic.pairs[:, 0] == quadratic.pairs[:, 1]
        linear = np.bincount(quadratic.variables, quadratic.linear, n)
        squares = np.bincount(quadratic.pairs[is_square, 0], quadratic.weights[is_square], n)
        owners, labels = np.repeat(np.arange(n), counts), expand_ranges(0 * counts, counts)
        values = starts[owners] + steps[owners] * labels
        yield of.Table([[]], quadratic.constant)
        yield of.SparseUnary(owners, labels, (linear[owners] + squares[owners] * values) * values)

        pairs, weights = quadratic.pairs[~is_square], quadratic.weights[~is_square]
        numbers: dict[range, int] = {}
        kinds = np.array([numbers.setdefault(d, len(numbers)) for d in self.domains], np.uint32)
        for _, rows in partition_rows(kinds[pairs]):
            yield of.Pairwise(pairs[rows], self.multiply_values(*pairs[rows[0]]), weights[rows])

    def multiply_values(self, first: int, second: int) -> Reals:
        """Return the table of the product of two variables."""
        self.check_table_size([first, second])
        return np.outer(self.get_values(first), self.get_values(second))

    def count_labellings(self, scope: list[int]) -> int:
        """Return the number of entries in a table over `scope`."""
        return math.prod(len(self.domains[variable]) for variable in scope)

    def check_table_size(self, scope: list[int]) -> None:
        """Raise LimitError, with the names of `scope`, if a table over it would be too large."""
        if (count := self.count_labellings(scope)) > limits.TABLE_ENTRIES:
            names = list(self.indices)
            what = f"table entries for {', '.join(repr(names[v]) for v in scope)}"
            limits.check_limit(count, limits.TABLE_ENTRIES, what, "Narrow their bounds.")

    def build_model(self, factors: list[of.Factors]) -> of.Model:
        """Return the model of these variables, with their values as states."""
        values = {domain: tuple(domain) for domain in set(self.domains)}
        names: Any = list(self.indices)
        states: Any = [values[domain] for domain in self.domains]
        return of.Model(np.array(list(map(len, states)), int), factors, names=names, states=states)


def _get_domain(cqm: Any, name: Hashable) -> range:
    match cqm.vartype(name).name:
        case "BINARY":
            return range(2)
        case "SPIN":
            return range(-1, 2, 2)
        case "INTEGER":
            lower, upper = math.ceil(cqm.lower_bound(name)), math.floor(cqm.upper_bound(name))
            if not 0 <= upper - lower < limits.LABELS:
                raise of.UnsupportedModelError(
                    f"the integer variable {name!r} ranges from {lower} to {upper}, but a variable "
                    f"has 1 to {limits.LABELS} values. Set its lower_bound and upper_bound."
                )
            return range(lower, upper + 1)
    raise of.UnsupportedModelError(
        f"the variable {name!r} is real, but only binary, spin and bounded integer variables are "
        "supported. Fix it, or replace it by a multiple of an integer variable."
    )
