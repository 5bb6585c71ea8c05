"""The conversion of the arguments of `Model.grid` to factors."""

import contextlib
import math
import numbers
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..errors import ModelError, require_number
from ..numerics import (
    SLICE_LENGTH,
    Array,
    ThreadPool,
    as_costs,
    as_numbers,
    concatenate_costs,
    count_masked_variables,
    count_threads,
    freeze,
)
from .factors import Factors, Pairwise, Potts, Unary
from .topology import (
    GridTopology,
    Step,
    get_edge_shapes,
    get_grid_edges,
    list_axis_steps,
    list_steps,
)

#: A smaller grid gets its edge array at once, and so shares the kernels of all other small models.
_MIN_IMPLICIT_CELLS = 2**14


@contextlib.contextmanager
def use_grid_threads(costs: Array, threads: int | None) -> Iterator[None]:
    """Activate a pool of `threads` threads in a `with` block, if the grid of `costs` is large."""
    if threads is not None:
        require_number("threads", threads, numbers.Integral, minimum=1)
    if costs.size <= SLICE_LENGTH:
        yield
        return
    with ThreadPool(count_threads(threads)) as pool, pool.activate():
        yield


def build_grid_factors(
    costs: Array,
    pairwise: ArrayLike | None,
    weights: Any,
    connectivity: int | None,
    mask: ArrayLike | None,
) -> tuple[Unary, Factors]:
    """Return the unary factors and the edges for the arguments of `Model.grid`."""
    shape = costs.shape[:-1]
    limits.check_limit(n := math.prod(shape), limits.VARIABLES, "variable count")
    steps = list_axis_steps(len(shape))
    if connectivity is not None:
        steps += list_steps(len(shape), connectivity, "connectivity")[len(steps) :]
    is_implicit = mask is None and n >= _MIN_IMPLICIT_CELLS
    edges: Any = GridTopology(shape, steps) if is_implicit else get_grid_edges(shape, steps)
    if isinstance(pairwise, int | float):
        raise ModelError(f"pairwise must be a table; for a Potts model pass weights={pairwise}")
    if not callable(weights):
        weights = _flatten_weights(shape, steps, weights)
    if mask is not None:
        is_inside = as_mask(mask, shape)
        costs = np.where(is_inside[..., None], costs, 0)
        is_kept = count_masked_variables(is_inside.reshape(-1), edges) == 2
        edges = freeze(edges.compress(is_kept, axis=0))
        weights = weights[is_kept] if np.ndim(weights) else weights
    if callable(weights):
        ends = (get_grid_edges(shape, steps) if is_implicit else edges).T
        weights = weights(*ends.astype(np.int64))
    pairs = Potts(edges, weights) if pairwise is None else Pairwise(edges, pairwise, weights)
    return Unary(costs.reshape(n, costs.shape[-1])), pairs


def as_grid_costs(unary: ArrayLike | Unary, label_axis: int) -> Array:
    """Return the unary costs with the labels on the last axis."""
    if isinstance(unary, Unary):
        if not unary.whole:
            raise ModelError("a Unary for a grid must not have `variables`")
        unary = unary.costs.reshape(unary.input_shape)
    costs = as_numbers(unary, "unary", limits.UNARY_ENTRIES)
    if costs.ndim < 2:
        raise ModelError(f"unary must have shape (..., labels), not {costs.shape}")
    if not isinstance(label_axis, int | np.integer) or not -costs.ndim <= label_axis < costs.ndim:
        raise ModelError(f"label_axis must be an axis of unary {costs.shape}, not {label_axis!r}")
    return costs if label_axis == -1 else np.moveaxis(costs, label_axis, -1)


def as_mask(mask: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Return a boolean copy of `mask`, which must have the shape `shape`."""
    array = as_numbers(mask, "mask")
    if array.shape != shape:
        raise ModelError(f"mask must have the grid's shape {shape}, not {array.shape}")
    return array.astype(bool)


def _flatten_weights(shape: tuple[int, ...], steps: Sequence[Step], weights: Any) -> Array:
    """Convert the `weights` of `Model.grid` to a scalar, or to one weight per grid edge."""
    if not isinstance(weights, list | tuple):
        weights = as_numbers(weights, "weights")
        if not weights.ndim:
            return np.asarray(weights)
    edge_shapes, parts = get_edge_shapes(shape, steps), list(weights)
    if len(shape) == 1 and len(parts) != 1:
        parts = [weights]
    if len(parts) != len(steps):
        kind = "axis" if len(steps) == len(shape) else f"direction of {list(steps)}"
        raise ModelError(
            f"weights must be a scalar, or one array per {kind} with the shapes {edge_shapes}, "
            f"not {len(parts)} items"
        )
    arrays = []
    for index, (part, expected) in enumerate(zip(parts, edge_shapes, strict=True)):
        array = as_numbers(part, f"weights[{index}]")
        if array.shape not in ((), expected):
            raise ModelError(f"weights[{index}] must have shape {expected}, not {array.shape}")
        if not array.ndim:  # an error names the scalar, not an entry of its broadcast
            as_costs(array, f"weights[{index}]")
        arrays.append(np.broadcast_to(array, expected))
    return concatenate_costs(arrays, "weights")
