"""Conversion between models and the dense tables of file formats and other libraries."""

from .bayesian import extract_conditional_tables, find_cycle, is_normalized
from .tables import (
    MAX_POTENTIAL_COST,
    DenseTables,
    build_batch,
    compute_potentials,
    expand_tables,
    iter_simple_batches,
    split_tables,
)

__all__ = [
    "MAX_POTENTIAL_COST",
    "DenseTables",
    "build_batch",
    "compute_potentials",
    "expand_tables",
    "extract_conditional_tables",
    "find_cycle",
    "is_normalized",
    "iter_simple_batches",
    "split_tables",
]
