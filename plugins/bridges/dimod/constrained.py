"""Conversion of dimod's constrained quadratic models.

A constraint that is linear, with a hard or a linear penalty, is a `Linear` factor. Any other is a
table if that is small. Otherwise each product in it gets an auxiliary variable, and a quadratic
penalty becomes the square of the sum and a slack.
"""

import math
from typing import Any, NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import CONSTRAINT_TOLERANCE, Reals

from .variables import Quadratic, Variables

#: A constraint with up to this many labellings is a table.
_MAX_TABLE_ENTRIES = 2**12
#: The multipliers that are tried to make the coefficients under a quadratic penalty integers.
_SCALES = 1, 2, 4, 10, 100, 1000
#: Otherwise the slack has this many bits, so that the square of its step is a rounding error.
_MAX_SLACK_BITS = 27


class _Constraint(NamedTuple):
    """Costs `weight` times the distance of a sum from its bounds, to the given `power`."""

    variables: list[int]
    coefficients: list[float]
    #: The two variables and the coefficient of each product in the sum.
    products: list[tuple[int, int, float]]
    lower: float
    upper: float
    weight: float
    power: int


def convert_constrained_model(cqm: Any) -> of.Model:
    """Return a model with the names of `cqm`, which forbids what its hard constraints forbid."""
    converter = _Converter(Variables(cqm))
    converter.add_objective(cqm.objective)
    for comparison in cqm.constraints.values():
        converter.add_constraint(comparison)
    return converter.build_model()


class _Converter:
    """Collects the costs and the constraints, which become few large batches."""

    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._costs: list[Quadratic] = []
        self._sums: list[_Constraint] = []
        #: The scopes and the tables of each shape.
        self._tables: dict[tuple[int, ...], list[tuple[list[int], Reals]]] = {}
        #: The auxiliary variable of each product.
        self._products: dict[tuple[int, int], int] = {}

    def add_objective(self, objective: Any) -> None:
        variables, coefficients, products = self._read_terms(objective)
        columns = np.array(products, np.float64).reshape(-1, 3)
        linear = np.array(variables, np.int64), np.array(coefficients, np.float64)
        pairs = columns[:, :2].astype(np.int64)
        self._costs.append(Quadratic(objective.offset, *linear, pairs, columns[:, 2]))

    def add_constraint(self, comparison: Any) -> None:
        lhs, sense = comparison.lhs, comparison.sense.value
        bound = comparison.rhs - lhs.offset
        bounds = -math.inf if sense == "<=" else bound, math.inf if sense == ">=" else bound
        power = 2 if lhs.penalty() == "quadratic" else 1
        constraint = _Constraint(*self._read_terms(lhs), *bounds, lhs.weight(), power)
        if power == 1 and not constraint.products:
            self._sums.append(constraint)
        elif self._is_table_smaller(constraint):
            self._add_table(constraint.variables, self._tabulate_constraint(constraint))
        elif power == 1:
            self._sums.append(self._replace_products(constraint))
        else:
            self._add_square(self._replace_products(constraint))

    def build_model(self) -> of.Model:
        constants, *arrays = zip(*self._costs, strict=True)
        costs = Quadratic(math.fsum(constants), *map(np.concatenate, arrays))
        factors = [*self._variables.build_costs(costs)]
        factors += (of.Table(*zip(*rows, strict=True)) for rows in self._tables.values())
        return self._variables.build_model(factors + self._build_sums())

    def _read_terms(self, expression: Any) -> tuple[list[int], list[float], list[Any]]:
        """The linear terms list every variable of `expression`, some with the coefficient 0."""
        indices, linear = self._variables.indices, list(expression.iter_linear())
        products = expression.iter_quadratic() if expression.num_interactions else ()
        return (
            [indices[name] for name, _ in linear],
            [bias for _, bias in linear],
            [(indices[u], indices[v], bias) for u, v, bias in products if bias],
        )

    def _is_table_smaller(self, constraint: _Constraint) -> bool:
        count = self._variables.count_labellings
        # The auxiliary of a product has about as many labels as the pair has labellings.
        product_entries = sum(count([u, v]) ** 2 for u, v, _ in constraint.products)
        return count(constraint.variables) <= max(_MAX_TABLE_ENTRIES, product_entries // 4)

    def _tabulate_constraint(self, constraint: _Constraint) -> Reals:
        scope, (lower, upper, weight, power) = constraint.variables, constraint[3:]
        self._variables.check_table_size(scope)
        values = dict(zip(scope, np.ix_(*map(self._variables.get_values, scope)), strict=True))
        terms = [c * values[v] for v, c in zip(scope, constraint.coefficients, strict=True)]
        terms += [c * values[u] * values[v] for u, v, c in constraint.products]
        sums = sum(terms, np.zeros(()))
        distances = np.maximum(lower - sums, sums - upper).clip(0)
        if weight < math.inf:
            return np.asarray(weight * distances**power)
        return np.where(distances > CONSTRAINT_TOLERANCE * sum(map(abs, terms)), np.inf, 0)

    def _add_table(self, scope: list[int], table: Reals) -> None:
        self._tables.setdefault(table.shape, []).append((scope, table))

    def _replace_products(self, constraint: _Constraint) -> _Constraint:
        auxiliaries = [self._define_product(*sorted(pair)) for *pair, _ in constraint.products]
        coefficients = constraint.coefficients + [bias for *_, bias in constraint.products]
        variables = constraint.variables + auxiliaries
        return constraint._replace(variables=variables, coefficients=coefficients, products=[])

    def _define_product(self, first: int, second: int) -> int:
        """Return a variable that a hard constraint makes equal to the product of two others."""
        if (first, second) not in self._products:
            variables, scope = self._variables, sorted({first, second})
            if first == second:
                values = variables.get_values(first) ** 2
            else:
                values = variables.multiply_values(first, second)
            low, high = int(values.min()), int(values.max())
            step = int(np.gcd.reduce(values.ravel().astype(np.int64) - low)) or 1
            product = variables.add_auxiliary(range(low, high + 1, step))
            variables.check_table_size([*scope, product])
            is_equal = values[..., None] == variables.get_values(product)
            self._add_table([*scope, product], np.where(is_equal, 0, np.inf))
            self._products[first, second] = product
        return self._products[first, second]

    def _add_square(self, constraint: _Constraint) -> None:
        """With t the excess of a sum, max(t, 0)^2 is the least (t + s)^2 over a slack s >= 0."""
        sign = -1 if constraint.upper == math.inf else 1
        constant = constraint.lower if sign < 0 else -constraint.upper
        variables, slopes = constraint.variables, sign * np.array(constraint.coefficients)
        if constraint.lower < constraint.upper:
            ends = [(d[0], d[-1]) for d in map(self._variables.domains.__getitem__, variables)]
            max_slack = -constant - (slopes[:, None] * ends).min(axis=1).sum()
            steps = _list_slack_steps(np.append(slopes, constant), max_slack)
            variables = variables + [self._variables.add_auxiliary(range(2)) for _ in steps]
            slopes = np.append(slopes, steps)
        columns, weight = np.column_stack(np.triu_indices(len(slopes))), constraint.weight
        weights = weight * slopes[columns].prod(axis=1) * (1 + (columns[:, 0] < columns[:, 1]))
        scope, linear = np.array(variables), 2 * weight * constant * slopes
        self._costs.append(Quadratic(weight * constant**2, scope, linear, scope[columns], weights))

    def _build_sums(self) -> list[of.Factors]:
        if not self._sums:
            return []
        scopes, coefficient_lists, _, lower, upper, weights, _ = zip(*self._sums, strict=True)
        sizes = list(map(len, scopes))
        entries = np.array([variable for scope in scopes for variable in scope], np.int64)
        coefficients = np.array([c for row in coefficient_lists for c in row], np.float64)
        starts, steps, _ = self._variables.tabulate_domains()[:, entries]
        rows = np.repeat(np.arange(len(sizes)), sizes)
        offsets = np.bincount(rows, coefficients * starts, len(sizes))
        bounds = lower - offsets, upper - offsets
        return [of.Linear(entries, coefficients * steps, *bounds, weights, sizes=sizes)]


def _list_slack_steps(coefficients: Reals, max_slack: float) -> Reals:
    """Return weights of bits whose sums cancel any sum of `coefficients` from -`max_slack` to 0."""
    if max_slack <= 0:
        return np.empty(0)
    for scale in _SCALES:
        if (np.round(coefficients * scale) / scale == coefficients).all():
            return np.asarray(2.0 ** np.arange(round(max_slack * scale).bit_length()) / scale)
    return np.asarray(max_slack / 2.0 ** np.arange(_MAX_SLACK_BITS))
