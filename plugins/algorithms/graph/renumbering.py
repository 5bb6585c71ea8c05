"""Renumbering of a large model in reverse Cuthill-McKee order, for memory locality."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, build_adjacency, freeze, group_by_key

from .cuthill_mckee import build_pattern_matrix, compute_cuthill_mckee_order

#: Up to this many variables, all of them fit in the CPU cache whatever their order.
_MAX_CACHED_VARIABLES = 2**14
#: The number of factors from which locality is estimated.
_SAMPLE_SIZE = 61
#: An order is local if consecutive factors typically span less than this fraction of the indices.
_MAX_LOCAL_SPAN = 1 / 16
#: A factor of higher order, such as a label cost, says nothing about which variables are close.
_MAX_LOCAL_ORDER = 16


class _Permutation(NamedTuple):
    """The variables' order and rank, and each batch's row order and renumbered scopes."""

    order: Array
    rank: Array
    rows: list[Array]
    scopes: list[Indices]


def _find_permutation(
    model: of.Model, batches: Sequence[of.Factors], run: of.Run
) -> _Permutation | None:
    """Return None if the order is local or cannot be made so."""
    n, scopes = model.n_variables, [batch.scopes for batch in batches]
    if n <= _MAX_CACHED_VARIABLES or not scopes or _has_locality(scopes, n):
        return None
    permutation = run.once(_compute_permutation, model.n_labels, *scopes)
    return permutation if _has_locality(permutation.scopes, n) else None


def sort_edges(model: of.Model, run: of.Run) -> tuple[of.Model, Array] | None:
    """Return the model with its edges sorted by a local order of the variables, and that order.

    Unlike `renumber_problem`, it keeps the variables' indices, and so copies no unary cost.
    """
    form = model.canonical
    if not (permutation := _find_permutation(model, form.interactions, run)):
        return None
    batches = (b.select(r) for b, r in zip(form.interactions, permutation.rows, strict=True))
    return of.Model.from_canonical(
        model.n_labels, form.with_interactions(batches)
    ), permutation.order


def renumber_problem(problem: of.Problem, run: of.Run) -> of.Simplified | None:
    """Renumber the variables and factors; None if the order is local or cannot be made so."""
    model, form = problem.model, problem.model.canonical
    batches = [batch for batch in form.interactions if batch.order <= _MAX_LOCAL_ORDER]
    if not (permutation := _find_permutation(model, batches, run)):
        return None
    order, rank, rows, scopes = permutation
    batches = [b.select(r, s) for b, r, s in zip(batches, rows, scopes, strict=True)]
    wide_batches = (batch for batch in form.interactions if batch.order > _MAX_LOCAL_ORDER)
    batches += [b.select(np.arange(len(b)), freeze(rank.take(b.scopes))) for b in wide_batches]
    form = form.select_variables(order, model.n_labels[order], form.constant, tuple(batches))
    renumbered = of.Model.from_canonical(model.n_labels[order], form)
    init = None if problem.init is None else freeze(problem.init[order])

    def lift(solution: of.Solution) -> of.Solution:
        persistent = None if solution.persistent is None else solution.persistent[rank]
        return of.Solution(solution.labels[rank], solution.lower_bound, persistent)

    return of.Simplified([of.Problem(renumbered, init, problem.hints)], lift)


def _has_locality(scope_arrays: list[Indices], variable_count: int) -> bool:
    """Return whether the variables of two consecutive factors typically have close indices."""
    scopes = max(scope_arrays, key=len)
    rows = np.arange(0, len(scopes), len(scopes) // _SAMPLE_SIZE + 1)
    spans = np.ptp(np.column_stack([scopes[rows], scopes[rows - 1]]), axis=1)
    return bool(np.median(spans) < _MAX_LOCAL_SPAN * variable_count)


def _compute_permutation(n_labels: Array, *scope_arrays: Indices) -> _Permutation:
    n = len(n_labels)
    # A path through each scope connects the same variables as a clique, with fewer edges.
    edges = np.concatenate([s[:, k : k + 2] for s in scope_arrays for k in range(s.shape[1] - 1)])
    first, head, _ = build_adjacency(n, edges)
    neighbours = build_pattern_matrix(first.view(np.int32), head.view(np.int32), n)
    order, rank = compute_cuthill_mckee_order(neighbours)
    renumbered = [rank.take(scopes) for scopes in scope_arrays]
    rows = [group_by_key(scopes[:, 0], n)[1].astype(np.intp) for scopes in renumbered]
    sorted_scopes = [freeze(s.take(r, axis=0)) for s, r in zip(renumbered, rows, strict=True)]
    return _Permutation(order, rank, rows, sorted_scopes)
