"""The minimum cut of a large submodular binary grid, without adjacency lists."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import MaxFlow, Reals, freeze, get_value_range, is_integer_valued

from ..flow.stencil import Edges, find_steps
from ..flow.stencil_building import EdgeBatch, build_stencil_network
from ..flow.stencil_flow import compute_stencil_cut
from ..graph.pair_costs import build_pair_costs, get_edges
from .normal_form import normalize_costs, replace_infinities

#: Smaller models gain too little to pay for the compilation of more kernels.
_MIN_VARIABLES = 2**14


def try_stencil_cut(model: of.Model, engine: MaxFlow, run: of.Run) -> of.Solution | None:
    """Minimise a binary pairwise model, or return None unless it is a large submodular stencil.

    Other engines than `bk`, and the flows that a session stores, need an explicit `Network`.
    """
    node_count, interactions = model.n_variables, model.canonical.interactions
    if node_count < _MIN_VARIABLES or engine.name != "bk" or run.in_session:
        return None
    if any(isinstance(b, of.Potts) and get_value_range(b.weights)[0] < 0 for b in interactions):
        return None
    steps = find_steps(node_count, [get_implicit_edges(batch) for batch in interactions])
    if steps is None or (costs := _compute_capacities(model)) is None:
        return None
    unary, batches = costs
    arrays = [unary, *(array for b in batches for array in (b.weights, np.array(b.factors)))]
    is_integral = all(map(is_integer_valued, arrays))
    try:
        network, unit = build_stencil_network(steps, unary, batches, is_integral, run)
        source_side = compute_stencil_cut(network, unit, run)
    except of.OutOfTimeError:
        return of.Solution(unary[:, 0] > unary[:, 1])
    return of.Solution.proved(source_side[steps[-1] :][:node_count])


def get_implicit_edges(batch: of.Factors) -> Edges:
    """Return the grid of `batch` if it has one in which no two directions have the same step."""
    topology = batch.topology if isinstance(batch, of.Potts | of.Pairwise) else None
    return topology if topology and 2 not in topology.shape else batch.scopes


def _compute_capacities(model: of.Model) -> tuple[Reals, list[EdgeBatch]] | None:
    """Return the unary costs and finite capacities, or None if the model is not submodular."""
    batches = list(map(_read_capacities, model.canonical.interactions))
    if all(batches):
        return model.canonical.unary, list(filter(None, batches))
    edges = get_edges(model)
    unary, capacity, is_nonsubmodular = normalize_costs(
        model, edges, build_pair_costs(model), np.float64
    )
    if is_nonsubmodular.any():
        return None
    unary, capacity, _ = replace_infinities(unary, capacity)
    return freeze(unary), [EdgeBatch(edges, freeze(capacity))]


def _read_capacities(batch: of.Factors) -> EdgeBatch | None:
    """Return the capacities if they are multiples of the weights, and leave no unary costs."""
    if not isinstance(batch, of.Potts | of.Pairwise) or get_value_range(batch.weights)[0] < 0:
        return None
    if isinstance(batch, of.Potts):
        return EdgeBatch(get_implicit_edges(batch), batch.weights)
    (a, b), (c, d) = batch.table[:2, :2].tolist()
    if not (a == d <= min(b, c) and max(b, c) < np.inf):
        return None
    return EdgeBatch(get_implicit_edges(batch), batch.weights, (c - a, b - a))
