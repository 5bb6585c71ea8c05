"""Figures 5 to 7 of the paper: the energy that each solver reaches after each reduction."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import sem

import oriframe as of

from ...reporting import print_table
from .setup import MODEL_COUNTS, REDUCTIONS, format_mean, make_models, measure_column

SOLVERS = {
    "BP": "bp",
    "TRW": "trws",
    "QPBO+TRW": {"use": "qpbo", "then": "trws"},
    "OPD": {"use": "opd", "iterations": 100},
}
#: OPD takes 20 times as long as the other solvers, so it solves only this many models of each set.
OPD_MODEL_COUNTS = {"coefficients": (500, 10, 3), "tables": (40, 10, 3)}
COMPARED_PAIRS = [("ORI6", "ISH"), ("ORI6", "random"), ("ORIas", "ASYM"), ("ori", "ORI6")]
PLOT_PATH = Path("build/plots/ori-energies.png")


def _compute_optimum(model: of.Model) -> float:
    result = of.solve(model, threads=1) if model.n_variables <= 200 else None
    if result is None or result.status != "optimal":
        result = of.solve(model, "milp")
    assert result.gap < 1e-6
    return result.energy


def _measure_excesses(models: list[of.Model], opd_model_count: int) -> dict[str, np.ndarray]:
    """Return for each solver the energies above the optima, indexed by reduction and model."""
    optima, excesses = np.array([*map(_compute_optimum, models)]), {}
    for name, solver in SOLVERS.items():
        count = opd_model_count if name == "OPD" else len(models)
        energies = measure_column("energy", models[:count], solver, reduction=REDUCTIONS)
        excesses[name] = energies - optima[:count]
    return excesses


def _plot_bars(axes: Axes, title: str, excesses: dict[str, np.ndarray]) -> None:
    for index, name in enumerate(REDUCTIONS):
        samples = [by_reduction[index] for by_reduction in excesses.values()]
        positions = np.arange(len(samples)) + (index - len(REDUCTIONS) // 2) / 10
        axes.bar(positions, [*map(np.mean, samples)], 0.09, yerr=[*map(sem, samples)], label=name)
    axes.set(title=title, xticks=range(len(excesses)), xticklabels=list(excesses))


def report_energies() -> None:
    figure = Figure((14, 7), layout="constrained")
    for subplots, cost_type in zip(figure.subplots(2, 3), MODEL_COUNTS, strict=True):
        rows = []
        sets = zip(subplots, MODEL_COUNTS[cost_type], OPD_MODEL_COUNTS[cost_type], strict=True)
        for axes, point_count, opd_model_count in sets:
            by_solver = _measure_excesses(make_models(point_count, cost_type), opd_model_count)
            _plot_bars(axes, f"D{point_count}, random {cost_type}", by_solver)
            for solver, excesses in by_solver.items():
                named = dict(zip(REDUCTIONS, excesses, strict=True))
                differences = [format_mean(named[a] - named[b], 2) for a, b in COMPARED_PAIRS]
                rows.append([f"D{point_count}", solver, *map(format_mean, excesses), *differences])
        columns = ["models", "solver", *REDUCTIONS, *(f"{a} - {b}" for a, b in COMPARED_PAIRS)]
        print_table(f"Energy above the optimum, random {cost_type}", columns, rows)
    figure.supylabel("energy above the optimum")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=9)
    PLOT_PATH.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(PLOT_PATH)
