"""Section 3.3 of the paper: the choice of ORI's objective, and how well TRW-S minimises it."""

import numpy as np

import oriframe as of

from ...reporting import print_table
from .setup import REDUCTIONS, format_mean, make_models, measure_column


def _measure_edges(model: of.Model, reduction: object) -> tuple[int, float]:
    """Return the count and the total weight of the non-submodular edges after `reduction`."""
    weights = of.quadratize(model, reduction).coefficients.weights
    return np.count_nonzero(weights > 0), weights[weights > 0].sum()


def report_objectives() -> None:
    reductions = {"random": "random"} | {
        f"ORI6, {name}": REDUCTIONS["ORI6"] | {"objective": name} for name in ("count", "magnitude")
    }
    models, rows = make_models(50), []
    energies = measure_column("energy", models, "trws", reduction=reductions)
    for (name, reduction), change in zip(reductions.items(), energies - energies[0], strict=True):
        counts, weights = np.transpose([_measure_edges(model, reduction) for model in models])
        rows.append([name, format_mean(counts), format_mean(weights), format_mean(change, 2)])
    columns = ["reduction", "count", "weight", "TRW energy minus that of random"]
    print_table("Non-submodular edges on D50", columns, rows)


def _compute_orias_objective(model: of.Model, **options: object) -> float:
    result = of.solve(model, {"reduction": REDUCTIONS["ORIas"] | options, "solver": "icm"})
    return result.stages[0].figures["objective"]


def _is_trws_exact(model: of.Model) -> bool:
    objective = _compute_orias_objective(model)
    return objective <= _compute_orias_objective(model, solver="elimination") * (1 + 1e-9)


def report_trws_exactness() -> None:
    percentage = format_mean([100 * _is_trws_exact(model) for model in make_models(50)])
    print_table("ORIas graphs of D50 that TRW-S solves exactly", ["percentage"], [[percentage]])
