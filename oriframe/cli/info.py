"""`oriframe info`."""

import json
from collections import Counter
from typing import Any

import numpy as np

from ..model import Model
from .arguments import AsJson, EvidenceOptions, FormatName, ModelFile, PluginFiles
from .evidence import read_observed_model
from .terminal import print_record


def describe_model(
    model_file: ModelFile,
    evidence: EvidenceOptions = None,
    as_json: AsJson = False,
    format: FormatName = None,
    plugin_files: PluginFiles = None,
) -> None:
    """Describe a model: its size, its factors and their detected structure."""
    summary = _summarize_model(read_observed_model(model_file, evidence, format))
    if as_json:
        print(json.dumps(summary))
    else:
        print_record({name: _format_value(value) for name, value in summary.items()})


def _summarize_model(model: Model) -> dict[str, Any]:
    orders, factor_types = Counter[str](), Counter[str]()
    for batch in sorted(model.merged_factors, key=lambda batch: batch.order):
        orders[f"order {batch.order}"] += len(batch)
    for batch in model.canonical.interactions:
        factor_types[type(batch).__name__] += len(batch)
    label_counts = model.n_labels
    if model.canonical.is_sparse:
        label_counts = model.allowed_counts.clip(1)
        factor_types["SparseUnary"] = model.n_variables
    return {
        "variables": model.n_variables,
        "shape": list(model.shape),
        "min_labels": int(model.n_labels.min(initial=model.max_labels)),
        "max_labels": model.max_labels,
        "log10_labellings": round(float(np.log10(label_counts).sum()), 2),
        "factors": model.n_factors,
        "orders": dict(orders),
        "max_order": model.traits.order,
        "solved_as": dict(factor_types),
        "hard_constraints": model.traits.hard_constraints,
        "integer_costs": model.is_integral,
        "named": model.names is not None,
    } | ({"sense": "maximise; the energy is the negated objective"} if model.negated else {})


def _format_value(value: object) -> object:
    match value:
        case bool():
            return "yes" if value else "no"
        case dict():
            return ", ".join(f"{key}: {count}" for key, count in value.items()) or "none"
        case list():
            return " x ".join(map(str, value))
    return value
