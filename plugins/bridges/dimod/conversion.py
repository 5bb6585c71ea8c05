"""Conversion between models and dimod's models."""

import itertools
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Reals, compute_spin_polynomial, partition_rows

from .constrained import convert_constrained_model
from .discrete import convert_discrete_model
from .extra import import_dimod

_SPIN_STATES: tuple[Any, ...] = (-1, 1)


def from_dimod(source: Any) -> of.Model:
    """Convert a dimod model to a model with the same energies.

    Parameters
    ----------
    source : dimod model
        A `BinaryQuadraticModel`, `BinaryPolynomial`, `DiscreteQuadraticModel`, `QuadraticModel` or
        `ConstrainedQuadraticModel`. Integer variables must have bounds.

    Returns
    -------
    Model
        Its `names` are dimod's variables, and its `states` are their values. A long constraint
        that is quadratic, or has a quadratic penalty, appends auxiliary variables; the energies are
        then equal at the best labels of those.

    Raises
    ------
    ModelError
        If `source` has another type.
    UnsupportedModelError
        If a variable is real, or is an integer with too wide a range.
    """
    dimod = import_dimod("from_dimod")
    if isinstance(source, dimod.BinaryQuadraticModel):
        names = list(source.variables)
        linear, (rows, columns, weights), offset = source.to_numpy_vectors(names)
        terms = [
            (np.empty((1, 0)), [offset]),
            (np.arange(len(names))[:, None], linear),
            (np.column_stack([rows, columns]), weights),
        ]
        return _build_binary_model(names, terms, source.vartype is dimod.SPIN)
    if isinstance(source, dimod.BinaryPolynomial):
        # The order of a set differs between processes, and a heuristic's result depends on it.
        names = sorted(
            source.variables, key=lambda v: (0, v) if isinstance(v, Integral) else (1, repr(v))
        )
        return _build_binary_model(names, _iter_terms(source, names), source.vartype is dimod.SPIN)
    if isinstance(source, dimod.DiscreteQuadraticModel):
        return convert_discrete_model(source)
    if isinstance(source, dimod.QuadraticModel):
        source = dimod.ConstrainedQuadraticModel.from_quadratic_model(source)
    if isinstance(source, dimod.ConstrainedQuadraticModel):
        return convert_constrained_model(source)
    raise of.ModelError(
        "expected a BinaryPolynomial, or a binary, discrete or constrained quadratic model of "
        f"dimod, not {type(source).__name__}"
    )


def _iter_terms(polynomial: Any, names: list[Any]) -> Iterator[tuple[Array, Reals]]:
    """Yield the ascending scopes and the coefficients of each degree."""
    terms, indices = list(polynomial), {name: index for index, name in enumerate(names)}
    coefficients = np.fromiter(map(polynomial.__getitem__, terms), np.float64, len(terms))
    degrees = np.fromiter(map(len, terms), np.int64, len(terms))
    entries = np.fromiter(map(indices.__getitem__, itertools.chain.from_iterable(terms)), np.uint32)
    starts = degrees.cumsum() - degrees
    for (degree,), rows in partition_rows(degrees[:, None]):
        yield np.sort(entries[starts[rows, None] + np.arange(degree)]), coefficients[rows]


def _build_binary_model(names: list[Any], terms: Iterable[Any], is_spin: bool) -> of.Model:
    factors = [(of.spin_products if is_spin else of.Monomials)(*term) for term in terms]
    states: Any = [_SPIN_STATES if is_spin else (0, 1)] * len(names)
    return of.Model(np.full(len(names), 2), factors, names=names, states=states)


def to_dimod(model: of.Model | of.Quadratized, spins: bool | None = None) -> Any:
    """Convert a binary model to a dimod model with the same energies and variable names.

    Parameters
    ----------
    model : Model or Quadratized
        A model with two labels per variable and finite costs, or a result of `quadratize`.
    spins : bool, optional
        Whether the result is over spins. By default it is if all states of `model` are (-1, 1), or
        if it was quadratized with `spins`.

    Returns
    -------
    dimod.BinaryQuadraticModel or dimod.BinaryPolynomial
        A polynomial only if a term has degree 3 or more.

    Raises
    ------
    UnsupportedModelError
        If `model` is not binary, or forbids a labelling.
    LimitError
        If the polynomial would exceed `limits.POLYNOMIAL_TERMS`.
    """
    dimod = import_dimod("to_dimod")
    if isinstance(model, of.Quadratized):
        spins = model.spins if spins is None else spins
        model = model.model
    if (model.n_labels != 2).any() or model.traits.hard_constraints:
        raise of.UnsupportedModelError(
            "dimod requires two labels per variable and finite costs; see oriframe.quadratize"
        )
    if spins is None:
        spins = set(model.states or ()) == {_SPIN_STATES}
    polynomial, vartype = _expand_model(model, spins), "SPIN" if spins else "BINARY"
    names = model.names or range(model.n_variables)
    if max(polynomial.terms, default=2) == 2:
        pairs = polynomial.get_quadratic_terms()
        quadratic = (*pairs.scopes.T.astype(np.int64), pairs.coefficients.astype(np.float64))
        linear, offset = np.array(polynomial.linear), polynomial.constant
        return dimod.BinaryQuadraticModel.from_numpy_vectors(
            linear, quadratic, offset, vartype, variable_order=names
        )
    name_array, terms = np.fromiter(names, object), dict[frozenset[Any], float]()
    for batch in polynomial.monomials():
        keys = map(frozenset, name_array[batch.scopes].tolist())
        terms.update(zip(keys, batch.coefficients.tolist(), strict=True))
    return dimod.BinaryPolynomial(terms, vartype)


def _expand_model(model: of.Model, spins: bool) -> of.Polynomial:
    expand = compute_spin_polynomial if spins else of.Polynomial.from_model
    try:
        return expand(model).without_zeros()
    except (of.LimitError, of.UnsupportedModelError) as error:
        has_products = not spins and of.Parities in model.traits.factor_types
        advice = "Pass spins=True, or quadratize" if has_products else "Quadratize"
        raise type(error)(f"{str(error).rstrip('.')}. {advice} the model first.") from None
