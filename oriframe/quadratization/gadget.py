"""Gadgets: quadratics that equal one product of variables once minimised over their auxiliaries."""

from collections.abc import Mapping
from typing import Self

import attrs
import numpy as np

from ..errors import PluginError
from ..numerics import Array, Mask, Reals, freeze
from .expression import Expression

#: Gadgets with up to this many variables, auxiliaries included, are verified at every labelling.
_MAX_VERIFIED_VARIABLES = 14


class AuxiliaryFactory:
    """The argument `new` of a gadget, which creates auxiliary variables.

    Attributes
    ----------
    products : dict of int to tuple of int
        For each shared auxiliary, the positions of the term's variables whose product it is.
    """

    def __init__(self, degree: int, owner: str) -> None:
        self.products: dict[int, tuple[int, ...]] = {}
        self._shared: dict[tuple[int, ...], int] = {}
        self._degree = self._variable_count = degree
        self._owner = owner

    def __call__(self, *operands: Expression) -> Expression:
        """Return a new private auxiliary, or the shared one for the product of `operands`.

        Parameters
        ----------
        *operands : Expression
            Variables of the term or shared auxiliaries. All gadgets that ask for the same product
            of original variables get one auxiliary, and must be minimal where it has that value.

        Returns
        -------
        Expression
        """
        positions = tuple(sorted({i for operand in operands for i in self._get_positions(operand)}))
        if len(positions) == 1:
            return Expression.variable(positions[0])
        if positions in self._shared:
            return Expression.variable(self._shared[positions])
        index = self._variable_count
        self._variable_count += 1
        if positions:
            self._shared[positions], self.products[index] = index, positions
        return Expression.variable(index)

    def _get_positions(self, operand: Expression) -> tuple[int, ...]:
        match [([*scope], weight) for scope, weight in Expression.of(operand).terms.items()]:
            case [([index], 1)] if index < self._degree or index in self.products:
                return self.products.get(index, (index,))
        raise PluginError(
            f"{self._owner}: each argument of `new` must be one of `x` or a shared auxiliary"
        )


@attrs.frozen(eq=False)
class Gadget:
    """The quadratic `constant + sum of weights[e] * y[i] * y[j]`, where `slots[e] = (i, j)`.

    Attributes
    ----------
    degree : int
        The degree of the term that it replaces. The term's variables are `y[:degree]`.
    sign : int
        The sign of that term, 1 or -1.
    n_auxiliaries : int
        The number of auxiliary variables, which are `y[degree:]`.
    constant : float
        The constant of the quadratic.
    slots : ndarray of int64, shape (entry_count, 2)
        Index pairs with `i <= j`. An entry with `i == j` is linear.
    weights : ndarray of float64, shape (entry_count,)
        The coefficient of each entry.
    products : tuple of tuple of int
        The first `len(products)` auxiliaries are shared between terms. Each stands for the product
        of the term's variables at these positions.
    """

    degree: int
    sign: int
    n_auxiliaries: int
    constant: float
    slots: Array
    weights: Reals
    products: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def from_expression(
        cls,
        expression: Expression,
        degree: int,
        sign: int,
        owner: str,
        products: Mapping[int, tuple[int, ...]] | None = None,
    ) -> Self:
        """Convert and verify the expression that a reduction returned.

        Parameters
        ----------
        expression : Expression
            Variables from index `degree` on are auxiliaries.
        degree, sign : int
            Those of the term.
        owner : str
            The name of the reduction, for error messages.
        products : mapping, optional
            `AuxiliaryFactory.products`.

        Returns
        -------
        Gadget

        Raises
        ------
        PluginError
            If `expression` is not quadratic, or its minimum over the auxiliaries is not the term,
            or is not attained with each shared auxiliary at its product. The minimum is checked
            for up to 14 variables.
        """
        subject = f"{owner}: the gadget for degree {degree} and sign {sign:+d}"
        if not isinstance(expression, Expression):
            raise PluginError(f"{subject} must be an Expression, not {expression!r}")
        terms = {scope: weight for scope, weight in expression.terms.items() if weight}
        constant = terms.pop(frozenset(), 0)
        if max(map(len, terms), default=0) > 2:
            raise PluginError(f"{subject} multiplies more than two variables")
        slots = np.array([(min(scope), max(scope)) for scope in terms], np.int64).reshape(-1, 2)
        variables, products = np.union1d(np.arange(degree), slots), products or {}
        shared = [index for index in variables.tolist() if index in products]
        order = np.argsort((variables >= degree) & ~np.isin(variables, shared), kind="stable")
        slots = freeze(np.sort(order.argsort()[np.searchsorted(variables, slots)]))
        weights = freeze(np.array([*terms.values()], np.float64))
        positions = tuple(products[index] for index in shared)
        gadget = cls(
            degree, sign, len(variables) - degree, float(constant), slots, weights, positions
        )
        if len(variables) <= _MAX_VERIFIED_VARIABLES:
            gadget._verify_minima(subject)
        return gadget

    def _verify_minima(self, subject: str) -> None:
        variable_count = self.degree + self.n_auxiliaries
        y = np.indices((2,) * variable_count, bool).reshape(variable_count, -1)
        values = self.constant + self.weights @ y[self.slots].all(axis=1)
        is_consistent = np.ones(len(values), bool)
        for index, positions in enumerate(self.products, self.degree):
            is_consistent &= y[index] == y[[*positions]].all(axis=0)
        for is_allowed, condition in (
            (True, ""),
            (is_consistent, " with shared auxiliaries at their products"),
        ):
            minima = np.where(is_allowed, values, np.inf).reshape(2**self.degree, -1).min(axis=1)
            expected = self.sign * (np.arange(len(minima)) == len(minima) - 1)
            if (mismatches := np.flatnonzero(minima != expected)).size:
                index = mismatches[0]
                x = [int(bit) for bit in f"{index:0{self.degree}b}"]
                raise PluginError(
                    f"{subject} has the minimum value {minima[index]} at x = {x}{condition}, "
                    f"not {expected[index]}"
                )

    @property
    def first_private(self) -> int:
        """The index in `y` of the first auxiliary that is not shared."""
        return self.degree + len(self.products)

    @property
    def is_shared(self) -> Mask:
        """For each entry, whether it is an edge that other terms can have too."""
        left, right = self.slots.T
        return np.asarray((left < right) & (right < self.first_private))

    @property
    def is_private(self) -> Mask:
        """For each entry, whether it is an edge to a private auxiliary."""
        left, right = self.slots.T
        return np.asarray((left < right) & (right >= self.first_private))

    @property
    def mean(self) -> float:
        """The mean value over all labellings, including those of the auxiliaries."""
        probabilities = np.where(self.slots[:, 0] == self.slots[:, 1], 0.5, 0.25)
        return self.constant + float(self.weights @ probabilities)
