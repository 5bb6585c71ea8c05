"""The reductions, model sets and statistics that the experiments share."""

from typing import Any

import numpy as np
from scipy.stats import sem

import oriframe as of

from ...polynomials import ORI6, make_delaunay_model

REDUCTIONS: dict[str, Any] = {
    "KZ": "kz",
    "VSUB": "vsub",
    "ISH": "ish",
    "ASYM": "asym1",
    "random": "random",
    "ORIe": ORI6 | {"candidates": ["kz", "vsub", "ish"]},
    "ORIas": ORI6 | {"candidates": ["asym1", "asym2", "asym3"]},
    "ORI6": ORI6,
    "ori": "ori",
}
#: By cost type and point count. The first sizes are the paper's; tables are a second generator.
MODEL_COUNTS = {
    "coefficients": {50: 500, 200: 500, 1000: 10},
    "tables": {50: 200, 200: 50, 1000: 10},
}


def make_models(point_count: int, cost_type: str = "coefficients") -> list[of.Model]:
    """Return the Delaunay models on `point_count` points. The seed of each model is its index."""
    seeds, tables = range(MODEL_COUNTS[cost_type][point_count]), cost_type == "tables"
    return [make_delaunay_model(point_count, seed, tables=tables) for seed in seeds]


def measure_column(column: str, models: list[of.Model], pipeline: Any, **sweep: Any) -> np.ndarray:
    """Return a column of a comparison, as an array that is indexed by variant and model."""
    rows = of.compare(models, [pipeline], sweep=sweep).rows
    assert not any(row.error for row in rows), {row.error for row in rows}
    return np.reshape([getattr(row, column) for row in rows], (len(models), -1)).T


def format_mean(samples: Any, decimal_count: int = 1) -> str:
    """Return "mean ± standard error"."""
    return f"{np.mean(samples):.{decimal_count}f} ± {sem(samples):.{decimal_count}f}"
