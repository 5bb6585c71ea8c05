"""The reduction for annealers: square gadgets whose signs leave no thermal bias.

With a sign t_i for each spin, such that K t_1 t_2 t_3 t_4 > 0, and an auxiliary spin w,

    K s_1 s_2 s_3 s_4 = |K| ((t_1 s_1 + t_2 s_2 + t_3 s_3 + t_4 s_4 - 2 w)^2 / 2 - 1).

A cubic term is the case where one spin is 1. The best w is the majority of the first three
t_i s_i, so terms that agree on those form a group, which shares w and the signs.

An annealer's original variables freeze while the auxiliaries still fluctuate. Averaged over those,
a gadget adds the couplings |K| t_i t_j, whose sums can outweigh the polynomial's own. The signs
are chosen to make these sums a least-squares fit of the polynomial's own couplings instead.

Longer products of spins and clauses take logarithmic gadgets, and longer monomials those of `ish`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    Array,
    Indices,
    Reals,
    group_by_key,
    group_rows,
)

from .cover.greedy import NONE, list_positions
from .mixed_polynomial import ACCEPTS_PRODUCTS, MixedPolynomial

#: The most terms in a group. A larger group takes a stiffer penalty, and so freezes earlier.
_MAX_GROUP_SIZE = 6
#: The gadgets' couplings are fitted to this multiple of the polynomial's own.
_GAIN = 1.5
#: The fit takes as many sweeps as visit this many terms, within a range.
_WORK_BUDGET, _MIN_SWEEPS, _MAX_SWEEPS = 2**21, 3, 200
#: The temperature of its first sweep, relative to the squared couplings of the average group.
_INITIAL_TEMPERATURE = 0.5
#: The orders of a scope that put each of its triples first.
_ROTATIONS = np.array([[0, 1, 2, 3], [0, 1, 3, 2], [0, 2, 3, 1], [1, 2, 3, 0]])
#: Stands for the spin that is always 1.
_UNIT_SPIN = 2**32 - 1
#: The pairs of positions in a scope.
_PAIRS = list_positions(4)
#: The signs t_1 to t_4 that each label gives a positive term. A negative term negates t_4.
_SIGNS = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]], np.float64)


class _Groups(NamedTuple):
    """Products of four spins. Group g has the terms `first[g]` to `first[g + 1]`."""

    first: Array
    scopes: Indices
    coefficients: Reals
    #: A cubic monomial is a multiple of the sum of all products of its spins. For one, this is the
    #: coefficient of each pair in the scope and of the constant. For a quartic product it is 0.
    lower_coefficients: Reals


@attrs.frozen
class Balanced(of.Reduction):
    """For annealers: small groups of terms share gadgets, whose thermal biases cancel."""

    accepts = ACCEPTS_PRODUCTS

    def reduce(self, model: of.Model, run: of.Run) -> of.Reduced:
        form = run.in_time(model, MixedPolynomial.from_model, model, run).extract_parities(run)
        terms = dict(form.binary.terms)
        cubic = terms.pop(3, of.Monomials(np.empty((0, 3)), 0.0))
        quartic = [batch for batch in form.spin_terms if batch.order == 4]
        if len(cubic) or quartic:
            spin_cubic = of.Monomials(cubic.scopes, cubic.coefficients / np.float64(8))
            groups = _group_terms([spin_cubic, *quartic])
            binary = attrs.evolve(form.binary, terms=terms)
            gadgets = _iter_gadget_terms(
                groups, _select_signs(groups, binary, run), model.n_variables
            )
            variable_count = model.n_variables + len(groups.first) - 1
            longer = (batch for batch in form.spin_terms if batch.order > 4)
            spins = of.Polynomial.from_monomials(variable_count, [*gadgets, *longer])
            form = attrs.evolve(form, binary=binary).with_spin_terms(spins)
        return form.reduce_termwise(model.n_variables, "ish", run)


def _group_terms(batches: list[of.Monomials]) -> _Groups:
    """Group products of three or four spins by a common triple, which comes first in each scope."""
    scopes = np.concatenate([_pad_scopes(batch, 4) for batch in batches])
    coefficients = np.concatenate([batch.coefficients for batch in batches])
    lower = np.where(scopes[:, 3] == _UNIT_SPIN, coefficients, 0)
    triples, indices = group_rows(scopes.take(_ROTATIONS[:, :3], axis=1).reshape(-1, 3))
    groups, rotations = np.full((2, len(scopes)), NONE)
    group_count = _assign_groups(*group_by_key(indices, len(triples)), groups, rotations)
    first, order = group_by_key(groups, group_count)
    scopes = np.take_along_axis(scopes, _ROTATIONS[rotations], axis=1)
    return _Groups(first, scopes.take(order, axis=0), coefficients[order], lower[order])


def _pad_scopes(batch: of.Monomials, width: int) -> Indices:
    return np.pad(batch.scopes, [(0, 0), (0, width - batch.order)], constant_values=_UNIT_SPIN)


@of.kernel
def _assign_groups(first: Array, members: Indices, groups: Array, rotations: Array) -> int:
    """Form the largest groups first, and return their count. Member 4t + r is term t, rotated."""
    group_count = 0
    for size in range(_MAX_GROUP_SIZE, 0, -1):
        for triple in range(len(first) - 1):
            free_count = 0
            for e in range(first[triple], first[triple + 1]):
                free_count += groups[members[e] // 4] == NONE
            quota = free_count - free_count % size
            for e in range(first[triple], first[triple + 1]):
                t = members[e] // 4
                if quota and groups[t] == NONE:
                    groups[t], rotations[t] = group_count, members[e] % 4
                    quota -= 1
                    group_count += quota % size == 0
    return group_count


def _index_couplings(groups: _Groups, polynomial: of.Polynomial) -> tuple[Indices, Reals]:
    """Return the edge of each pair in each scope, and each edge's coupling apart from the gadgets.

    The couplings are those of the terms up to degree 3. A field is a coupling to the unit spin.
    """
    n, pairs = polynomial.n_variables, polynomial.get_quadratic_terms()
    quarters = pairs.coefficients / np.float64(4)
    fields = polynomial.linear / 2 + np.bincount(pairs.scopes.ravel(), quarters.repeat(2), n)
    left, right = (groups.scopes.take(columns, axis=1) for columns in _PAIRS.T)
    lower, upper = np.minimum(left, right), np.maximum(left, right)
    is_pair = upper != _UNIT_SPIN
    rows = np.concatenate([pairs.scopes, np.column_stack([lower[is_pair], upper[is_pair]])])
    distinct, indices = group_rows(rows)
    edges = lower  # the field of variable i is edge i
    edges[is_pair] = n + indices[len(pairs) :]
    couplings = np.concatenate([fields, quarters, np.zeros(len(distinct) - len(pairs))])
    weights = groups.lower_coefficients.repeat(len(_PAIRS))
    return edges, couplings + np.bincount(edges.ravel(), weights, len(couplings))


def _select_signs(groups: _Groups, polynomial: of.Polynomial, run: of.Run) -> Reals:
    """Return the four signs of each term."""
    edges, couplings = _index_couplings(groups, polynomial)
    # Scaled, so that the squares of huge or tiny coefficients stay in range.
    scale = max(abs(groups.coefficients).max(), abs(couplings).max())
    coefficients, residuals = groups.coefficients[:, None] / scale, couplings / scale * -_GAIN
    weights = np.where(_PAIRS[:, 1] == 3, coefficients, abs(coefficients))
    labels, products = np.full(len(groups.first) - 1, NONE), _SIGNS[:, _PAIRS].prod(axis=2)
    # Few sweeps suffice where few terms meet at an edge.
    density = edges.size / np.count_nonzero(np.bincount(edges.ravel()))
    sweep_count = max(int(min(density**2 / 2, _WORK_BUDGET / len(edges), _MAX_SWEEPS)), _MIN_SWEEPS)
    initial = _INITIAL_TEMPERATURE * (weights**2).sum() / len(labels)
    for temperature in np.linspace(initial, 0, sweep_count):
        run.require_time()
        noise = temperature * run.rng.gumbel(size=(len(labels), len(_SIGNS)))
        _update_labels(groups.first, edges, weights, products, noise, residuals, labels)
    signs: Reals = _SIGNS[labels.repeat(np.diff(groups.first))]
    signs[:, 3] *= np.sign(groups.coefficients)
    return signs


@of.kernel
def _update_labels(
    first: Array,
    edges: Indices,
    weights: Reals,
    products: Reals,
    noise: Reals,
    residuals: Reals,
    labels: Array,
) -> None:
    """Give each group in turn the label that minimises the squared `residuals`, less its `noise`.

    With label l, term t adds `weights[t, k] * products[l, k]` to `residuals[edges[t, k]]`.
    """
    for g in range(len(labels)):
        old = labels[g]
        for t in range(first[g], first[g + 1] if old != NONE else 0):
            for k in range(6):
                residuals[edges[t, k]] -= weights[t, k] * products[old, k]
        best_cost, labels[g] = np.inf, 0
        for label in range(len(products)):
            cost = -noise[g, label]
            for t in range(first[g], first[g + 1]):
                for k in range(6):
                    cost += residuals[edges[t, k]] * weights[t, k] * products[label, k]
            if cost < best_cost:
                best_cost, labels[g] = cost, label
        for t in range(first[g], first[g + 1]):
            for k in range(6):
                residuals[edges[t, k]] += weights[t, k] * products[labels[g], k]


def _iter_gadget_terms(
    groups: _Groups, signs: Reals, first_auxiliary: int
) -> Iterator[of.Monomials]:
    """Yield the gadgets' terms over spins."""
    auxiliaries = first_auxiliary + np.arange(len(groups.first) - 1).repeat(np.diff(groups.first))
    columns = [*groups.scopes.T, auxiliaries.astype(np.uint32)]
    slopes, magnitudes = [*signs.T, -2], abs(groups.coefficients)
    # The squares of the spins give the constant 4 |K| - |K|. Each part is exact.
    for constants in 4 * magnitudes, -magnitudes, groups.lower_coefficients:
        yield of.Monomials(groups.scopes[:, :0], constants)
    for i, j in list_positions(5):
        weights = magnitudes * slopes[i] * slopes[j] + (groups.lower_coefficients if j < 4 else 0)
        lower, upper = np.minimum(columns[i], columns[j]), np.maximum(columns[i], columns[j])
        rows = np.flatnonzero((upper != _UNIT_SPIN) & (weights != 0))
        yield of.Monomials(np.column_stack([lower[rows], upper[rows]]), weights[rows])
        rows = np.flatnonzero(upper == _UNIT_SPIN)
        yield of.Monomials(lower[rows, None], weights[rows])
