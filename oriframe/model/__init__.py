"""Models, factors, the canonical form and model transforms."""

from .batches import split_batches
from .canonical import Canonical, Interaction, canonicalize_factors, list_derived_unaries
from .conditioning import condition
from .cost_ranges import compute_min_costs, compute_negative_mass, has_infinite_costs
from .edges import neighbour_edges, sparse_edges
from .energy_tracker import EnergyTracker
from .evidence import Evidence, observe, observe_rows
from .factors import (
    BASIC_TYPES,
    AllDifferent,
    Assignment,
    Clauses,
    CostValues,
    Difference,
    Encoder,
    Factors,
    Function,
    HigherOrderPotts,
    LabelCost,
    Linear,
    Monomials,
    Pairwise,
    Parities,
    Potts,
    SparseUnary,
    Table,
    Unary,
    WeightedTable,
    build_constants,
    extract_parities,
    get_chunk_size,
    list_counter_steps,
    project_monomials,
)
from .factors.arguments import as_scopes, as_weights
from .label_space import LabelSpace, find_pair
from .lowering import Lowered, lower_model, tabulate_batch
from .magnitude import compute_magnitude_bound
from .model import Model, canonical_validators
from .penalty_form import build_penalty_form, has_quadratic_form, recognise_parities
from .structure import Structure
from .tables import iter_dense_tables, subtract_table_minima
from .topology import GridTopology, get_grid_edges
from .traits import Traits
from .transforms import restrict, select_penalty, soften
from .unary_arguments import as_unary_batches, as_unary_rows
from .unary_changes import find_unary_changes
from .unary_edits import UnaryEdits, is_representable, tabulate_rows
from .upper_bound import is_upper_bound_reachable, require_no_upper_bound

__all__ = [
    "BASIC_TYPES",
    "AllDifferent",
    "Assignment",
    "Canonical",
    "Clauses",
    "CostValues",
    "Difference",
    "Encoder",
    "EnergyTracker",
    "Evidence",
    "Factors",
    "Function",
    "GridTopology",
    "HigherOrderPotts",
    "Interaction",
    "LabelCost",
    "LabelSpace",
    "Linear",
    "Lowered",
    "Model",
    "Monomials",
    "Pairwise",
    "Parities",
    "Potts",
    "SparseUnary",
    "Structure",
    "Table",
    "Traits",
    "Unary",
    "UnaryEdits",
    "WeightedTable",
    "as_scopes",
    "as_unary_batches",
    "as_unary_rows",
    "as_weights",
    "build_constants",
    "build_penalty_form",
    "canonical_validators",
    "canonicalize_factors",
    "compute_magnitude_bound",
    "compute_min_costs",
    "compute_negative_mass",
    "condition",
    "extract_parities",
    "find_pair",
    "find_unary_changes",
    "get_chunk_size",
    "get_grid_edges",
    "has_infinite_costs",
    "has_quadratic_form",
    "is_representable",
    "is_upper_bound_reachable",
    "iter_dense_tables",
    "list_counter_steps",
    "list_derived_unaries",
    "lower_model",
    "neighbour_edges",
    "observe",
    "observe_rows",
    "project_monomials",
    "recognise_parities",
    "require_no_upper_bound",
    "restrict",
    "select_penalty",
    "soften",
    "sparse_edges",
    "split_batches",
    "subtract_table_minima",
    "tabulate_batch",
    "tabulate_rows",
]
