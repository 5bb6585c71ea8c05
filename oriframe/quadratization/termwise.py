"""The base class of reductions that replace each term by a gadget."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

from ..components import Reduced, Reduction
from ..config import DEFAULT_REDUCTION
from ..model import Model
from ..runtime import Run
from .expression import Expression
from .terms import Terms


class TermwiseReduction(Reduction):
    """A reduction that is defined by its gadget alone. Any subclass is a candidate for `ori`.

    Attributes
    ----------
    fallback : str
        The name of the term-wise reduction for the terms that `gadget` does not cover.
    """

    fallback: ClassVar[str] = DEFAULT_REDUCTION

    @abstractmethod
    def gadget(
        self, x: Sequence[Expression], new: Callable[..., Expression], sign: int
    ) -> Expression | list[Expression] | None:
        """Return a quadratic whose minimum over its auxiliaries is `sign` times the product of `x`.

        Parameters
        ----------
        x : sequence of Expression
            The term's variables, at least three.
        new : callable
            `new()` returns a private auxiliary variable. `new(x[i], x[j], ...)` returns the one
            that all terms share for that product; the gadget must be minimal where it has the
            product's value. An argument may itself be a shared auxiliary.
        sign : int
            1 or -1.

        Returns
        -------
        Expression, list of Expression, or None
            None leaves the term to `fallback`. `ori` chooses among a list; `reduce` uses its first.
        """

    def reduce(self, model: Model, run: Run) -> Reduced:
        """Replace each term of degree 3 or more by its first gadget."""
        terms = run.in_time(model, Terms.from_model, model, (self,), run)
        return terms.apply_gadgets([group.table.first[group.is_positive] for group in terms.groups])
