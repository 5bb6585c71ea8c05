"""Quadratic unconstrained binary optimisation, in qbsolv's format.

After the problem line, `i i w` costs w if variable i is 1, and `i j w` if both i and j are 1. The
format has no constant, so one is written as a comment that other programs ignore.
"""

import re

import attrs
import numpy as np

import oriframe as of
from oriframe import limits

from .support.dimacs_text import DimacsStream, require_binary_variables
from .support.streams import find_repeated_row, format_rows

_CONSTANT_COMMENT = "c oriframe constant"
_CONSTANT = re.compile(rf"{_CONSTANT_COMMENT} (-?\d+\.?\d*(?:e[-+]\d+)?)\s".encode())
#: The first field of the problem line, which may be a word.
_TOPOLOGY = re.compile(r"\S+")


@attrs.frozen
class QUBO(of.Format):
    """qbsolv's QUBO files: the linear and the quadratic terms of binary variables."""

    suffixes = (".qubo",)
    rounds = True

    def read(self, data: bytes) -> of.Model:
        stream = DimacsStream(data)
        stream.require_header("p qubo TOPOLOGY MAX_NODES NODES COUPLERS", 4)
        stream.text = _TOPOLOGY.sub("", stream.text, count=1)
        variable_count = stream.read_integer(0, "the number of variables", 0, limits.VARIABLES)
        node_count = stream.read_integer(1, "the number of nodes", 0, variable_count)
        term_count = node_count + stream.read_integer(2, "the coupler count", 0, limits.FACTORS)
        stream.require_end(3 + 3 * term_count, f"the {term_count} nodes and couplers")
        starts = 3 + 3 * np.arange(term_count)
        pairs = stream.read_integers(starts[:, None] + [0, 1], "a node", 0, variable_count - 1)
        weights = stream.values[starts + 2]
        if not (is_finite := np.isfinite(weights)).all():
            index = starts[~is_finite][0] + 2
            raise stream.make_error(
                index, f"a weight must be finite, not {stream.get_token(index)}"
            )
        if (row := find_repeated_row(np.sort(pairs))) is not None:
            cause = f"the term of the nodes {pairs[row].tolist()} is given twice; add the weights"
            raise stream.make_error(starts[row], cause)
        is_linear = pairs[:, 0] == pairs[:, 1]
        factors: list[of.Factors] = [
            of.Monomials(pairs[is_linear, :1], weights[is_linear]),
            of.Monomials(pairs[~is_linear], weights[~is_linear]),
        ]
        if constant := _CONSTANT.search(data):
            factors.append(of.Table([[]], float(constant[1])))
        return of.Model(np.full(variable_count, 2, np.int32), factors)

    def write(self, model: of.Model) -> bytes:
        require_binary_variables(model, "QUBO")
        if model.traits.order > 2 or model.traits.hard_constraints:
            raise of.FormatError(
                "QUBO stores only finite costs of order up to 2. Quadratize the model, or use .npz."
            )
        polynomial, count = of.Polynomial.from_model(model).without_zeros(), model.n_variables
        couplers = polynomial.get_quadratic_terms()
        header = f"p qubo 0 {count} {count} {len(couplers)}\n"
        if polynomial.constant:
            header = f"{_CONSTANT_COMMENT} {float(polynomial.constant)!r}\n{header}"
        nodes = np.column_stack([np.arange(count), np.arange(count), polynomial.linear])
        pairs = np.column_stack([np.sort(couplers.scopes), couplers.coefficients])
        return header.encode() + format_rows("%d %d %r\n", np.vstack([nodes, pairs]))
