"""A sparse pairwise model and its messages, each as long as a variable's list of allowed labels."""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe import limits
from oriframe.plugin_api import SUM_ERROR, Array, Indices, LabelSpace, Mask, Reals, simd

from ..graph.pair_costs import PairCosts, build_pair_costs
from .sweep_order import SweepOrder

#: Rows are padded to a multiple of this many entries, which are processed together.
LANE_COUNT = 4


class RaggedState(NamedTuple):
    """The counterpart of `MessageState` in which entry k stands for the k-th allowed label."""

    spec: simd.VectorSpec
    order: SweepOrder
    costs: PairCosts
    is_potts: Mask
    space: LabelSpace
    #: What is subtracted from each variable's unary costs.
    unary_minima: Reals
    messages: Reals
    #: The message of a slot starts at `row_starts[slot >> row_shift]`.
    row_starts: Indices
    row_shift: int
    #: The model's constant plus the sum of `unary_minima`, and its rounding error.
    offset: float
    offset_error: float


class RaggedWorkspace(NamedTuple):
    """The temporary arrays of one thread."""

    belief: Reals
    message: Reals
    #: The input of a min-convolution, followed by `inf`.
    source: Reals
    #: For each label id, 1 plus its pair at the last variable given to `index_labels` that has it.
    last_pairs: Indices


def create_ragged_state(
    model: of.Model,
    order: SweepOrder,
    run: of.Run,
    *,
    share_rows: bool = False,
    normalize_unary: bool = True,
) -> RaggedState:
    """Create zero messages, with the options of `create_message_state`."""
    form = model.canonical
    space, batches = form.label_space, form.interactions
    lengths = _pad_length(space.counts.astype(np.uint32)).take(order.endpoints)
    if share_rows:
        lengths = np.maximum(lengths[::2], lengths[1::2])
    limits.check_limit(int(lengths.sum()), limits.UNARY_ENTRIES, "message entries")
    row_starts = np.cumulative_sum(lengths, dtype=np.uint32, include_initial=True)
    minima = space.costs[space.find_cheapest_pairs()]
    minima[(minima == np.inf) | (not normalize_unary)] = 0
    is_potts = np.array([isinstance(batch, of.Potts) for batch in batches], bool)
    return RaggedState(
        spec=simd.make_vector_spec("float64", LANE_COUNT),
        order=order,
        costs=build_pair_costs(model, run),
        is_potts=is_potts.repeat([len(batch) for batch in batches]),
        space=space,
        unary_minima=minima,
        messages=simd.allocate_aligned_zeros(1, int(row_starts[-1]), np.float64)[0],
        row_starts=row_starts,
        row_shift=int(share_rows),
        offset=form.constant + float(minima.sum()),
        offset_error=SUM_ERROR * float(np.abs(minima).sum()),
    )


def create_ragged_workspace(state: RaggedState, model: of.Model) -> RaggedWorkspace:
    """Allocate the temporary arrays for one thread."""
    length = _pad_length(state.space.counts.max()) + 1
    belief, message, source = np.full((3, length), np.inf)
    return RaggedWorkspace(belief, message, source, np.zeros(model.max_labels, np.uint32))


def _pad_length(lengths: Array) -> Array:
    padded: Array = (lengths + (LANE_COUNT - 1)) // LANE_COUNT * LANE_COUNT
    return padded
