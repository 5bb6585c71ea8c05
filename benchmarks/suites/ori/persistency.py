"""The percentage of persistent variables: figure 8 of the paper, and methods that it lacks."""

from ...polynomials import (
    make_coefficient_model,
    make_patch_scopes,
    make_table_model,
    make_triangle_scopes,
)
from ...reporting import print_table
from ...seeds import create_rng
from .setup import MODEL_COUNTS, REDUCTIONS, format_mean, make_models, measure_column

D50_MODEL_COUNT, STRONG_UNARY_MODEL_COUNT = 200, 20
_PROBING = {"use": "qpbo", "probe": True}
_LATER_REDUCTIONS = {name: REDUCTIONS[name] for name in ("ISH", "ORI6", "ori")} | {
    "fgbz": "fgbz",
    "fgbz, then ori": {"use": "fgbz", "then": "ori"},
    "fgbz from degree 4, then ori": {"use": "fgbz", "then": "ori", "from_degree": 4},
    "elc": "elc",
    "elc, then ori": {"use": "elc", "then": "ori"},
}
#: `icm` proves nothing, so after `persist` the proved variables are the fixed ones.
LATER_METHODS = {
    **{name: {"reduction": config, "solver": "qpbo"} for name, config in _LATER_REDUCTIONS.items()},
    "ori with probing": {"reduction": "ori", "solver": _PROBING},
    "persist with ori": {"preprocess": {"use": "persist", "reduction": "ori"}, "solver": "icm"},
    "persist": {"preprocess": "persist", "solver": "icm"},
    "persist with probing": {"preprocess": {"use": "persist", "solver": _PROBING}, "solver": "icm"},
}


def report_qpbo_persistency() -> None:
    rows = []
    for cost_type, model_counts in MODEL_COUNTS.items():
        for point_count in model_counts:
            models = make_models(point_count, cost_type)
            percentages = 100 * measure_column("proved", models, "qpbo", reduction=REDUCTIONS)
            rows.append([f"D{point_count} {cost_type}", *map(format_mean, percentages)])
    print_table("Percentage of variables that QPBO labels", ["models", *REDUCTIONS], rows)


def report_later_methods() -> None:
    """Compare `fgbz` and `elc`, alone and combined with ORI, with probing and `persist`."""
    rngs = [create_rng(seed) for seed in range(STRONG_UNARY_MODEL_COUNT)]
    patches = make_patch_scopes(12)
    model_sets = {
        "D50": make_models(50)[:D50_MODEL_COUNT],
        "cubic tables": [make_table_model(make_triangle_scopes(200, rng), rng, 4) for rng in rngs],
        "quartic coefficients": [make_coefficient_model(patches, rng, 3) for rng in rngs],
        "quartic tables": [make_table_model(patches, rng, 10) for rng in rngs],
    }
    rows = (
        [
            name,
            *(
                format_mean(100 * measure_column("proved", s, method)[0])
                for s in model_sets.values()
            ),
        ]
        for name, method in LATER_METHODS.items()
    )
    print_table(
        "Percentage of persistent variables, by later methods", ["method", *model_sets], rows
    )
