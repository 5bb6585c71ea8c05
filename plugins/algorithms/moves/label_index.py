"""The inverted index of a label space, and the models whose moves are built from it."""

from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe.plugin_api import Array, Indices, LabelSpace, Mask, Reals, init_group_cursors, u32

from ..graph.pair_costs import is_potts

#: The types of any order that moves take through auxiliary variables.
GLOBAL_TYPES = of.LabelCost, of.HigherOrderPotts
#: With up to this many labels, recycled flows on the dense unary costs beat evaluating edges anew.
_MAX_RECYCLED_LABELS = 32
#: Up to this many entries, the dense unary costs of a sparse model take little time and memory.
_MAX_DENSE_ENTRIES = 2**22
#: A dense Potts model counts as sparse if so many sampled variables allow this fraction of labels.
_SAMPLE_SIZE, _MAX_ALLOWED_FRACTION = 2**8, 1 / 3


def has_global_factors(model: of.Model) -> bool:
    """Return whether `model` has a `LabelCost` or a `HigherOrderPotts`."""
    return not model.canonical.factor_types.isdisjoint(GLOBAL_TYPES)


def is_sparse_potts(model: of.Model) -> bool:
    """Return whether `model` is Potts, and forbids enough labels for expansions by label index."""
    if model.canonical.is_sparse:
        return is_potts(model)
    if model.max_labels <= _MAX_RECYCLED_LABELS or not model.traits.hard_constraints:
        return False
    sample = model.canonical.unary[:: model.n_variables // _SAMPLE_SIZE | 1]
    return bool((sample < np.inf).mean() <= _MAX_ALLOWED_FRACTION) and is_potts(model)


def prefers_label_index(model: of.Model) -> bool:
    """Return whether moves should read the label space of `model`, not its dense unary costs."""
    if not model.canonical.is_sparse:
        return has_global_factors(model)
    return model.max_labels > _MAX_RECYCLED_LABELS or is_potts(model) or has_global_factors(model)


def requires_label_index(model: of.Model) -> bool:
    """Return whether methods on the dense unary costs cannot take `model`, or not cheaply."""
    is_large = model.n_variables * model.max_labels > _MAX_DENSE_ENTRIES
    return prefers_label_index(model) and (
        is_large or has_global_factors(model) or model.forbids_jointly
    )


def list_allowed_labels(model: of.Model) -> Array:
    """Return the ascending labels that some variable may take; of a dense model, all labels."""
    if not model.canonical.is_sparse:
        return np.arange(model.max_labels)
    is_allowed = np.zeros(model.max_labels, bool)
    is_allowed[model.canonical.label_space.labels] = True
    return np.flatnonzero(is_allowed)


class LabelIndex(NamedTuple):
    """The variables that allow label l are at ``offsets[l]:offsets[l + 1]``."""

    offsets: Array
    variables: Indices
    costs: Reals


def build_label_index(space: LabelSpace, label_count: int) -> LabelIndex:
    """Transpose `space` with a counting sort."""
    offsets, size = np.zeros(label_count + 2, np.int64), len(space.labels)
    index = LabelIndex(offsets, np.empty(size, np.uint32), np.empty(size))
    _fill_label_index(*space, index)
    return index


def replace_rows(
    index: LabelIndex, variables: Indices, costs: Reals, variable_count: int
) -> LabelIndex:
    """Return an index in which `variables` have the finite entries of the rows `costs`."""
    added = build_label_index(LabelSpace.from_dense(costs), len(index.offsets) - 2)
    added.variables[:] = variables[added.variables]
    is_replaced, size = np.zeros(variable_count, bool), len(index.costs) + len(added.costs)
    is_replaced[variables] = True
    merged = LabelIndex(np.zeros_like(index.offsets), np.empty(size, np.uint32), np.empty(size))
    size = _merge_indices(index, is_replaced, added, merged)
    return LabelIndex(merged.offsets, merged.variables[:size], merged.costs[:size])


@of.kernel
def _merge_indices(
    old: LabelIndex, is_replaced: Mask, added: LabelIndex, merged: LabelIndex
) -> int:
    size = 0
    for label in range(len(old.offsets) - 2):
        for entry in range(u32(old.offsets[label]), u32(old.offsets[label + 1])):
            i = old.variables[entry]
            merged.variables[u32(size)], merged.costs[u32(size)] = i, old.costs[entry]
            size += not is_replaced[i]
        for entry in range(added.offsets[label], added.offsets[label + 1]):
            merged.variables[size], merged.costs[size] = added.variables[entry], added.costs[entry]
            size += 1
        merged.offsets[label + 1] = size
    return size


@of.kernel
def _fill_label_index(offsets: Array, labels: Indices, costs: Reals, index: LabelIndex) -> None:
    init_group_cursors(labels, index.offsets)
    cursors = index.offsets[1:]
    for i in range(len(offsets) - 1):
        for k in range(offsets[i], offsets[i + 1]):
            entry = np.uint64(cursors[labels[k]])
            cursors[labels[k]] += 1
            index.variables[entry], index.costs[entry] = i, costs[k]
