"""The standard gadget, on which most term-wise reductions are built.

With S the sum of a term's d variables, and minimising over the auxiliaries w:

    -prod x = w (d - 1 - S)                                       (Freedman and Drineas 2005)
    +prod x = S (S - 1) / 2 + sum_i w_i (c_i (2i - S) - 1)        (Ishikawa 2009)

where i runs to floor((d - 1) / 2), and c_i is 1 for the last i of an odd d, else 2.
"""

from collections.abc import Callable, Sequence

import oriframe as of

type Variables = Sequence[of.Expression]
type AuxiliaryFactory = Callable[..., of.Expression]

#: Above this degree a reduction returns one gadget, since alternatives would be too large for ORI.
MAX_DEGREE_WITH_ALTERNATIVES = 8


def build_standard_gadget(x: Variables, new: AuxiliaryFactory, sign: int) -> of.Expression:
    """Return the gadget of `sign * prod x`. Each of `x` is a variable or its complement."""
    d, total = len(x), of.Expression.of(sum(x))
    if sign < 0:
        return new() * (d - 1 - total)
    slopes = {i: 1 if 2 * i + 1 == d else 2 for i in range(1, (d + 1) // 2)}
    return total * (total - 1) / 2 + sum(
        new() * (c * (2 * i - total) - 1) for i, c in slopes.items()
    )
