"""The factor types. Each object is a batch: a few arrays that hold many factors."""

from .all_different import AllDifferent
from .assignment import Assignment
from .base import Factors
from .clauses import Clauses
from .cost_values import CostValues
from .difference import Difference
from .encoder import Encoder
from .function import Function, get_chunk_size
from .higher_order_potts import HigherOrderPotts
from .label_cost import LabelCost
from .linear import Linear
from .long_scopes import list_counter_steps
from .monomials import Monomials, project_monomials
from .pairwise import Pairwise, Potts
from .parities import Parities, extract_parities
from .sparse_unary import SparseUnary
from .table import Table, build_constants
from .unary import Unary
from .weighted_table import WeightedTable

#: The types that every component takes. It receives any other type only if it declares it.
BASIC_TYPES: tuple[type[Factors], ...] = Unary, Potts, Pairwise, Table, Monomials

__all__ = [
    "BASIC_TYPES",
    "AllDifferent",
    "Assignment",
    "Clauses",
    "CostValues",
    "Difference",
    "Encoder",
    "Factors",
    "Function",
    "HigherOrderPotts",
    "LabelCost",
    "Linear",
    "Monomials",
    "Pairwise",
    "Parities",
    "Potts",
    "SparseUnary",
    "Table",
    "Unary",
    "WeightedTable",
    "build_constants",
    "extract_parities",
    "get_chunk_size",
    "list_counter_steps",
    "project_monomials",
]
