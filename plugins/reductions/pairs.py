"""Substitution by auxiliaries that terms share: a pairwise cover, stated term by term.

Each term brings its own part of the penalty on w = u v. Summed over the terms that share w, those
parts are the least safe penalty, which `cover/substitution.py` derives.
"""

from collections import deque

import attrs

import oriframe as of

from .standard_gadget import MAX_DEGREE_WITH_ALTERNATIVES, AuxiliaryFactory, Variables


@attrs.frozen
class Pairs(of.TermwiseReduction):
    """For ORI: replaces pairs by shared auxiliaries, in every pairing up to degree 4."""

    paper = (
        "Anthony, Boros, Crama and Gruber, Quadratic reformulations of nonlinear binary "
        "optimization problems, 2017"
    )

    def gadget(self, x: Variables, new: AuxiliaryFactory, sign: int) -> list[of.Expression]:
        if len(x) == 4:
            orders = [x, [x[0], x[2], x[1], x[3]], [x[0], x[3], x[1], x[2]]]
        else:
            count = len(x) if len(x) <= MAX_DEGREE_WITH_ALTERNATIVES else 1
            orders = [[*x[k:], *x[:k]] for k in range(count)]
        return [_build_pair_gadget(order, new, sign) for order in orders]


def _build_pair_gadget(x: Variables, new: AuxiliaryFactory, sign: int) -> of.Expression:
    """Multiply neighbours, level by level, until two operands remain."""
    operands, penalties = deque(x), []
    while len(operands) > 2:
        u, v = operands.popleft(), operands.popleft()
        operands.append(w := new(u, v))
        penalties.append(u * v + w * (1 - u - v) if sign > 0 else w * (2 - u - v))
    return sign * operands[0] * operands[1] + sum(penalties)
