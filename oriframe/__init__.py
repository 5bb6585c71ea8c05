"""MAP inference in higher-order and multi-label Markov random fields, built from plugins.

Build a `Model` from factors or `read` one, and pass it to `solve`. Plugins also use
`oriframe.plugin_api`, and are tested with `oriframe.testing`.
"""

import typing as _typing

from .components import (
    Accepts,
    BatchProblem,
    BatchSolution,
    Component,
    Estimate,
    Extra,
    Format,
    Keeps,
    Preprocessor,
    Problem,
    Progress,
    Reduced,
    Reduction,
    Registry,
    Result,
    Simplified,
    Solution,
    Solver,
    Stage,
    components_in,
    default_registry,
    hookimpl,
    load_plugin,
    register,
)
from .errors import (
    ConfigError,
    FormatError,
    LimitError,
    ModelError,
    OriframeError,
    OutOfTimeError,
    PluginError,
    UnsupportedModelError,
)
from .io import read, read_evidence_rows, read_labels, read_result, write
from .jit import CancellationToken, check_cancelled, kernel
from .model import (
    AllDifferent,
    Clauses,
    Difference,
    Factors,
    Function,
    HigherOrderPotts,
    LabelCost,
    Linear,
    Model,
    Monomials,
    Pairwise,
    Parities,
    Potts,
    SparseUnary,
    Structure,
    Table,
    Traits,
    Unary,
    WeightedTable,
    condition,
    neighbour_edges,
    observe,
    observe_rows,
    restrict,
    soften,
    sparse_edges,
)
from .quadratization import (
    Expression,
    Gadget,
    Lifter,
    ORIObjective,
    Polynomial,
    Quadratized,
    TermwiseReduction,
    quadratize,
    spin_products,
)
from .queries import Ranking, compute_min_marginals, solve_k_best
from .runtime import Pipeline, Run, Session, solve, solve_batch

if _typing.TYPE_CHECKING:
    from .comparison import Comparison, compare
else:

    def __getattr__(name: str) -> object:
        # Most programs compare no pipelines, so they do not pay for importing that package.
        if name not in ("Comparison", "compare"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import comparison

        return getattr(comparison, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Accepts",
    "AllDifferent",
    "BatchProblem",
    "BatchSolution",
    "CancellationToken",
    "Clauses",
    "Comparison",
    "Component",
    "ConfigError",
    "Difference",
    "Estimate",
    "Expression",
    "Extra",
    "Factors",
    "Format",
    "FormatError",
    "Function",
    "Gadget",
    "HigherOrderPotts",
    "Keeps",
    "LabelCost",
    "Lifter",
    "LimitError",
    "Linear",
    "Model",
    "ModelError",
    "Monomials",
    "ORIObjective",
    "OriframeError",
    "OutOfTimeError",
    "Pairwise",
    "Parities",
    "Pipeline",
    "PluginError",
    "Polynomial",
    "Potts",
    "Preprocessor",
    "Problem",
    "Progress",
    "Quadratized",
    "Ranking",
    "Reduced",
    "Reduction",
    "Registry",
    "Result",
    "Run",
    "Session",
    "Simplified",
    "Solution",
    "Solver",
    "SparseUnary",
    "Stage",
    "Structure",
    "Table",
    "TermwiseReduction",
    "Traits",
    "Unary",
    "UnsupportedModelError",
    "WeightedTable",
    "check_cancelled",
    "compare",
    "components_in",
    "compute_min_marginals",
    "condition",
    "default_registry",
    "hookimpl",
    "kernel",
    "load_plugin",
    "neighbour_edges",
    "observe",
    "observe_rows",
    "quadratize",
    "read",
    "read_evidence_rows",
    "read_labels",
    "read_result",
    "register",
    "restrict",
    "soften",
    "solve",
    "solve_batch",
    "solve_k_best",
    "sparse_edges",
    "spin_products",
    "write",
]
