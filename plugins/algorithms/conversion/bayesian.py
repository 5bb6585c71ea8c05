"""A model as a Bayesian network, in which the child is the last variable of each scope."""

import graphlib
from collections.abc import Iterable

import numpy as np

import oriframe as of
from oriframe.plugin_api import Reals

from .tables import compute_potentials, expand_tables, split_tables

#: A row counts as a distribution if its sum is this close to 1; files round to as few as 2 digits.
_ROW_SUM_TOLERANCE = 0.0101


def extract_conditional_tables(model: of.Model) -> list[tuple[list[int], Reals]]:
    """Return each variable's scope and probabilities, or raise ModelError if there are none."""
    groups = expand_tables(model)
    children = sorted(s[-1] if s else -1 for group in groups for s in group.scopes.tolist())
    if children != list(range(model.n_variables)):
        raise of.ModelError(
            "not a Bayesian network: each variable must be last in exactly one scope"
        )
    tables = split_tables(groups, compute_potentials(groups))
    for scope, probabilities in tables:
        if not is_normalized(probabilities):
            raise of.ModelError(
                f"not a Bayesian network: the table of variable {scope[-1]} does not sum to 1"
            )
    if (index := find_cycle(scope for scope, _ in tables)) is not None:
        raise of.ModelError(f"not a Bayesian network: variable {index} is on a directed cycle")
    return sorted(tables, key=lambda table: table[0][-1])


def is_normalized(probabilities: Reals) -> bool:
    """Return whether `probabilities` sum to 1 over the last axis, up to a file's rounding."""
    return bool(np.abs(probabilities.sum(axis=-1) - 1).max() <= _ROW_SUM_TOLERANCE)


def find_cycle(scopes: Iterable[list[int]]) -> int | None:
    """Return a variable on a directed cycle, or None if the network is acyclic."""
    try:
        graphlib.TopologicalSorter({scope[-1]: scope[:-1] for scope in scopes}).prepare()
    except graphlib.CycleError as error:
        return int(error.args[1][0])
    return None
