"""The expected work of TRW-S."""

import oriframe as of

from .edge_costs import count_band_passes, has_dense_messages

#: The work per label covers a min-convolution of this many passes.
_INCLUDED_PASSES = 4


def estimate_iteration_work(structure: of.Structure) -> float:
    """Return the work of a forward and a backward sweep over a pairwise model."""
    model = structure.model
    is_vectorised = not model.canonical.factor_types
    label_work = 1.2 if is_vectorised else 12
    work = 1e4 + 8 * structure.link_count + label_work * structure.link_label_count
    for batch in model.canonical.interactions:
        if has_dense_messages(batch):
            entry_work = 0.2 if is_vectorised and isinstance(batch, of.Pairwise) else 2
            work += entry_work * structure.table_entry_count * len(batch) / structure.factor_count
        elif (pass_count := count_band_passes(batch, model.max_labels)) > _INCLUDED_PASSES:
            work += 0.7 * (pass_count - _INCLUDED_PASSES) * model.max_labels * len(batch)
    return work
