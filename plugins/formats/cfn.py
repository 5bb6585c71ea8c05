"""Cost function networks, in toulbar2's relaxed JSON."""

import itertools
import math
import re
from collections.abc import Sequence

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import SAFETY_MARGIN, Array, Reals

from ..algorithms.conversion import expand_tables, iter_simple_batches
from .support.cfn_reader import FULL_DIGIT_COUNT, read_network
from .support.cost_functions import split_default_costs
from .support.keywords import MAX_INTEGER
from .support.streams import format_rows

#: What toulbar2 can read as a name.
_NAME = re.compile(r'(?![-+.0-9])[^\s/#\[\]{}",:\\\x00-\x1f]+')
#: The numbers from `repr` that a file cannot hold as they are.
_SPECIAL_NUMBER = re.compile(rb"-?inf|-?(?<![\d.])[\d.]++e[-+]\d+")


@attrs.frozen
class CFN(of.Format):
    """toulbar2's cost function networks: decimal costs, names, a bound, and either sense."""

    suffixes = (".cfn",)
    stores = frozenset({"names", "upper_bound", "negated"})

    def read(self, data: bytes) -> of.Model:
        return read_network(data)

    def write(self, model: of.Model) -> bytes:
        variables, sign = _format_variables(model), -1 if model.negated else 1
        batches = list(iter_simple_batches(model))
        functions: list[tuple[str, Array, Reals]] = []
        tabulated = []
        for batch in batches:
            if (parts := _describe_without_tables(batch, model.n_labels)) is None:
                tabulated.append(batch)
            functions += parts or ()
        functions += itertools.starmap(_describe_tables, expand_tables(model, tabulated))
        body = b"".join(_format_functions(*function, sign) for function in functions)
        # Strict JSON needs a name for each function.
        numbers = itertools.count()
        body = b",".join(b'\n"f%d": %b' % (next(numbers), line) for line in body.splitlines())
        bound = _format_bound(model, [costs for _, _, costs in functions], sign)
        header = f'{{"problem": {{"name": "model", "mustbe": "{bound}"}},\n'
        return f'{header}"variables": {variables},\n"functions": {{'.encode() + body + b"}}\n"


def _build_template(item: str, count: int) -> str:
    return f"[{', '.join([item] * count)}]"


def _format_variables(model: of.Model) -> str:
    domains: Sequence[object] = model.n_labels.tolist()
    if model.states is not None:
        domains = list(map(_format_domain, model.states))
    if model.names is None:
        return f"[{', '.join(map(str, domains))}]"
    pairs = zip(map(_quote_name, model.names), domains, strict=True)
    return f"{{{','.join(f'\n{name}: {domain}' for name, domain in pairs)}}}"


def _format_domain(states: Sequence[object]) -> str:
    if list(map(str, states)) == list(map(str, range(len(states)))):
        return str(len(states))
    if len(set(states)) < len(states):
        raise of.FormatError("CFN needs distinct names for the states of a variable. Use .npz.")
    return f"[{', '.join(map(_quote_name, states))}]"


def _quote_name(name: object) -> str:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise of.FormatError(
            f"CFN cannot store the name {name!r}: a name is a string that does not start with a "
            'digit or one of -+. and has no white space and none of /#[]{}",:\\. Use .npz, or '
            "convert to .LG first, which drops the names."
        )
    return f'"{name}"'


def _describe_tables(scopes: Array, tables: Reals) -> tuple[str, Array, Reals]:
    """Return a %-template, the scopes and the costs: all of them, or tuples if that is shorter."""
    labels, costs = split_default_costs(tables)
    # Above order 2, the reader may turn tuples into clauses, which subtracts the default cost.
    if 2 * (labels.size + costs.shape[1]) > (size := tables[0].size) or labels.shape[1] > 2:
        return f'"costs": {_build_template("%r", size)}', scopes, tables.reshape(-1, size)
    tuples = format_rows("%d, " * labels.shape[1] + "%%r, ", labels).decode()[:-2]
    return f'"defaultcost": %r, "costs": [{tuples}]', scopes, costs


def _describe_without_tables(
    batch: of.Factors, n_labels: Array
) -> list[tuple[str, Array, Reals]] | None:
    """Return functions that equal `batch`; None if it needs tables.

    Each group is a %-template, the scopes followed by the template's integers, and its costs.
    """
    scopes, order, no_costs = batch.scopes, batch.order, np.empty((len(batch), 0))
    if isinstance(batch, of.Clauses):
        template = f'"defaultcost": 0, "costs": [{"%d, " * order}%r]'
        return [(template, np.hstack([scopes, batch.labels]), batch.weights[:, None])]
    if isinstance(batch, of.AllDifferent) and order > 1:
        return [('"type": "alldiff", "params": {}', scopes, no_costs)]
    if not (isinstance(batch, of.Linear) and _is_knapsack(batch, n_labels)):
        return None
    template = '"type": "knapsack", "params": {"capacity": %d, "weights": '
    template += f"{_build_template('%d', order)}}}"
    sides = (batch.lower, batch.coefficients), (-batch.upper, -batch.coefficients)
    return [
        (template, np.column_stack([scopes, bounds, weights])[is_bounded], no_costs[is_bounded])
        for bounds, weights in sides
        if (is_bounded := bounds > -np.inf).any()
    ]


def _is_knapsack(batch: of.Linear, n_labels: Array) -> bool:
    """Return whether the factors are hard, and have binary variables and integer parameters."""
    values = np.column_stack([batch.coefficients, batch.lower, batch.upper])
    is_integer = (values == values.round()) & ((abs(values) <= MAX_INTEGER) | np.isinf(values))
    is_binary = batch.order > 1 and (n_labels[batch.scopes] == 2).all()
    return bool(is_binary and is_integer.all() and batch.penalty.min() == np.inf)


def _format_functions(template: str, integers: Array, costs: Reals, sign: int) -> bytes:
    """Return a line for each function. The first `integers` are its scope."""
    scope = _build_template("%d", integers.shape[1] - template.count("%d"))
    rows = np.hstack([integers, sign * costs.astype(np.float64) + 0.0])
    lines = format_rows(f'{{"scope": {scope}, {template}}}\n', rows)
    is_special = (abs(costs) >= 1e16) | ((abs(costs) < 1e-4) & (costs != 0))
    return _SPECIAL_NUMBER.sub(_respell_number, lines) if is_special.any() else lines


def _respell_number(match: re.Match[bytes]) -> bytes:
    """toulbar2 takes no exponent, and forbids a tuple with `inf` in either sense."""
    if match[0].endswith(b"inf"):
        return b'"inf"'
    return np.format_float_positional(float(match[0]), trim="0").encode()


def _format_bound(model: of.Model, cost_arrays: list[Reals], sign: int) -> str:
    """Return `mustbe`, with the fewest decimals that hold all costs, or else full precision."""
    costs = np.concatenate([[0.0], *(array[array < np.inf] for array in cost_arrays)])
    magnitudes = (abs(array).max(axis=1, initial=0, where=array < np.inf) for array in cost_arrays)
    max_energy = sum(float(row.sum(dtype=np.float64)) for row in magnitudes)
    bound = min(model.upper_bound, math.floor(max_energy * (1 + SAFETY_MARGIN)) + 1.0)
    integer_digit_count = len(str(int(abs(bound))))
    for precision in range(FULL_DIGIT_COUNT - integer_digit_count - 1):
        scale = 10.0**precision
        if ((costs * scale).round() / scale == costs).all():
            units = round(bound * scale)
            rounded = (units + (units / scale < bound)) / scale
            return f"{'<>'[sign < 0]}{sign * rounded + 0.0:.{precision}f}"
    precision = max(FULL_DIGIT_COUNT - integer_digit_count, 1)
    return "<>"[sign < 0] + np.format_float_positional(sign * bound + 0.0, min_digits=precision)
