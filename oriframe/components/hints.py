"""Hints by which a stage passes flows or requests to a later one.

A preprocessor attaches a hint with `Problem.with_hint`, and a solver reads it with
`Problem.get_hint` or ignores it. A poor hint may cost time, but never correctness.
"""

from collections.abc import Callable

import attrs

from ..model import Model
from ..numerics import Indices, Reals


@attrs.frozen
class FlowRecycling:
    """A request to start each expansion from the maximum flow of an earlier one.

    `expansion` then stores a flow for each label, between cycles and between the solves of a
    session.

    Attributes
    ----------
    max_bytes : float
        The memory limit of the stored networks. The labels that exceed it share one network,
        whose flow passes from each expansion to the next. With 0, all labels do.
    """

    max_bytes: float


@attrs.frozen
class InitialFlows:
    """For each label, the flow from which an expansion of that label starts.

    The edges are the rows of ``batch.scopes`` for each batch of ``model.canonical.interactions``,
    in that order. In the expansion of label a from the labels x, the source side takes a. An edge
    (i, j) with the costs V has the capacity ``V(a, x[j]) - V(x[i], x[j])`` from i to j, and
    ``V(x[i], a) - V(a, a)`` from j to i. A positive flow runs from i to j: it moves excess, the
    gain of taking a, from i to j.

    Flows need not be conserved or feasible. The solver clips each to its edge's capacities, NaN
    and infinities included, and adds any imbalance to the excesses of the nodes. So the flows
    change the work of a cut, but not its minimum. If the costs are integers, it rounds the flows,
    and the labels are the same as without the hint. Otherwise, rounding may break ties differently.

    `expansion` reads the flows of a label before each of its cuts or, with `FlowRecycling`, before
    the first cut on the label's own network.

    Attributes
    ----------
    model : Model
        The pairwise model that the flows belong to. A solver ignores the hint unless it cuts this
        very object, so a later stage that changes the model discards the hint.
    get_flows : callable
        ``get_flows(label)`` returns an array with one flow per edge. Any other shape is an error.
    """

    model: Model
    get_flows: Callable[[int], Reals]


@attrs.frozen
class Resumption:
    """A notice that the solver may be called again on the same model object, with a larger budget.

    The solver can then store its state in `Run.memory`, with the model, and continue from it.
    """


@attrs.frozen
class WarmStartRequest:
    """An upstream hint by which a preprocessor asks an earlier one for a `WarmStartCandidate`."""


@attrs.frozen(eq=False)
class WarmStartCandidate:
    """Labels and flows that one preprocessor offers to a later one. Solvers ignore it.

    `reduce` attaches it if `reuse` follows. If the model is still ``flows.model``, `reuse`
    attaches `flows`, and makes `labels` the warm start unless the present one is at least as good.

    Attributes
    ----------
    labels : read-only uint32 array of shape (n_variables,)
        A labelling of ``flows.model``.
    flows : InitialFlows
        The flows for each label.
    """

    labels: Indices
    flows: InitialFlows
