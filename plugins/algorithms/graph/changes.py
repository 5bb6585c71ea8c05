"""The variables at which two consecutive models of a session differ."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import Mask, are_equal_arrays

#: Above this many changed factors per variable, listing them would cost more than it saves.
_MAX_CHANGED_FRACTION = 1 / 3


def find_changed_variables(old: of.Model, new: of.Model) -> Mask | None:
    """Return the variables at which the costs of two pairwise models may differ.

    The result is None if the models also differ in structure.
    """
    before, after = ([of.Unary(m.canonical.unary), *m.canonical.interactions] for m in (old, new))
    if len(before) != len(after) or not are_equal_arrays(old.n_labels, new.n_labels):
        return None
    is_changed = np.zeros(new.n_variables, bool)
    for old_batch, new_batch in zip(before, after, strict=True):
        scopes = old_batch.scopes
        if type(old_batch) is not type(new_batch) or not are_equal_arrays(scopes, new_batch.scopes):
            return None
        old_arrays, new_arrays = old_batch.arrays(), new_batch.arrays()
        if not isinstance(new_batch, of.Unary | of.Potts | of.Pairwise | of.Table):
            # It is unknown which arrays have a row per factor, and what data a callable reads.
            if isinstance(new_batch, of.Function) or not all(
                map(are_equal_arrays, old_arrays.values(), new_arrays.values(), strict=True)
            ):
                is_changed[scopes] = True
            continue
        if "table" in old_arrays and not are_equal_arrays(old_arrays["table"], new_arrays["table"]):
            is_changed[scopes] = True
        name = "weights" if "weights" in old_arrays else "costs"
        differs = old_arrays[name] != new_arrays[name]
        row_size, count = differs[0].size, np.count_nonzero(differs)
        if count > _MAX_CHANGED_FRACTION * new.n_variables * row_size:
            is_changed[:] = True
        elif count:
            is_changed[scopes[np.flatnonzero(differs) // row_size]] = True
    return is_changed
