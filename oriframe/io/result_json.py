"""A result as JSON, with null for infinite values."""

import json
from typing import Any

import attrs

from ..components import Result
from ..serialization import to_json_value


def format_result_json(result: Result) -> str:
    """Format a result as the JSON object that `oriframe solve --json` prints.

    Parameters
    ----------
    result : Result
        The result of a solve.

    Returns
    -------
    str
        One line of strict JSON.
    """
    return json.dumps(build_result_record(result), allow_nan=False)


def build_result_record(result: Result) -> dict[str, Any]:
    """Return the object that `format_result_json` formats."""
    fields = "status", "energy", "lower_bound", "gap", "relative_gap", "tolerance", "seconds"
    record = {name: to_json_value(getattr(result, name)) for name in fields}
    if result.negated:
        record |= {"sense": "maximise", "objective": to_json_value(result.objective)}
    record["stages"] = [to_json_value(attrs.asdict(stage)) for stage in result.stages]
    record |= {"labels": result.labels.tolist(), "persistent": result.persistent.tolist()}
    if result.names or result.states:
        record["by_name"] = to_json_value(result.by_name())
    return record
