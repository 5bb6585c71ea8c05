"""The reduction with logarithmically many auxiliaries (Boros, Crama and Rodriguez-Heck 2020).

Let t of a term's variables be 0, let the auxiliaries encode an integer y, and let z = t - 2y. The
minimum of (z - 1)(z - 2) / 2 over y is 1 if t = 0, and otherwise 0.
"""

import attrs

import oriframe as of
from oriframe.plugin_api import list_counter_steps

from .standard_gadget import AuxiliaryFactory, Variables, build_standard_gadget


@attrs.frozen
class Log(of.TermwiseReduction):
    """Uses ceil(log2 d) - 1 auxiliaries for a positive term of degree d, and 1 for a negative."""

    paper = (
        "Boros, Crama and Rodriguez-Heck, Compact quadratizations for pseudo-Boolean functions, "
        "2020"
    )

    def gadget(self, x: Variables, new: AuxiliaryFactory, sign: int) -> of.Expression:
        if sign < 0:
            return build_standard_gadget(x, new, sign)
        y = sum(step * new() for step in list_counter_steps(len(x)))
        z = of.Expression.of(len(x) - sum(x) - 2 * y)
        return (z - 1) * (z - 2) / 2
