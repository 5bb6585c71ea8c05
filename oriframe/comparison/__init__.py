"""Comparing pipelines: every pipeline on every model, as tables and plots."""

from .jobs import Source
from .journal import Journal
from .plot import PLOT
from .rows import Row
from .runner import compare
from .summary import Summary, SummaryRow
from .table import Comparison
from .variants import build_variants

__all__ = [
    "PLOT",
    "Comparison",
    "Journal",
    "Row",
    "Source",
    "Summary",
    "SummaryRow",
    "build_variants",
    "compare",
]
