"""Polynomials, gadgets, binary encoding and lifting."""

from .api import quadratize
from .encoding import decode_labels, encode_labels, encode_model
from .expression import Expression
from .gadget import Gadget
from .gadget_table import GadgetTable, build_gadget_table
from .lifting import Lifter
from .objective import ORIObjective
from .polynomial import Polynomial, substitute_variables
from .quadratized import Coefficients, Quadratized
from .spins import compute_spin_polynomial, spin_products
from .terms import TermGroup, Terms
from .termwise import TermwiseReduction

__all__ = [
    "Coefficients",
    "Expression",
    "Gadget",
    "GadgetTable",
    "Lifter",
    "ORIObjective",
    "Polynomial",
    "Quadratized",
    "TermGroup",
    "Terms",
    "TermwiseReduction",
    "build_gadget_table",
    "compute_spin_polynomial",
    "decode_labels",
    "encode_labels",
    "encode_model",
    "quadratize",
    "spin_products",
    "substitute_variables",
]
