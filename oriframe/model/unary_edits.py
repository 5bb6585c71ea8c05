"""A model in which the unary costs of some variables have been replaced."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..numerics import (
    Array,
    Mask,
    Reals,
    freeze,
)
from .batches import merge_batches
from .factors import Factors, SparseUnary, Unary
from .label_space import LabelSpace
from .model import Model

#: Beyond this many batches, the recorded edits are merged.
_MAX_EDIT_COUNT = 256


class UnaryEdits:
    """Records replacements in time proportional to their size, and builds the model on demand.

    The unary costs of a variable are all its factors of order 1, of any type.
    """

    def __init__(self, base: Model) -> None:
        self.base = base
        self._model: Model | None = base
        #: The batches in the order of their arrival, and their rows since the last merge.
        self._edits: list[Factors] = []
        self._row_count = 0

    def record(self, edit: Unary | SparseUnary) -> None:
        """Let `edit`, which is valid and repeats no variable, replace its variables' costs."""
        self._edits.append(edit)
        self._model, self._row_count = None, self._row_count + len(edit)
        if self._row_count > self.base.n_variables or len(self._edits) > _MAX_EDIT_COUNT:
            self._merge_edits()

    @property
    def model(self) -> Model:
        """`base` with all the replacements. It shares the factors of order 2 or more."""
        if self._model is None:
            self._merge_edits()
            self._model = _with_factors(self.base, self._replace_factors())
        return self._model

    def build_model_with(self, parts: list[Factors]) -> Model:
        """Return `model` with `parts` in place of the factors of order 1 of their variables."""
        kept = _remove_unary_factors(self.model, parts)
        return _with_factors(self.base, kept + parts)

    def _merge_edits(self) -> None:
        self._edits, self._row_count = merge_edits(self._edits, self.base.n_variables), 0

    def _replace_factors(self) -> list[Factors]:
        batches = self.base.merged_factors
        whole = next((b for b in batches if isinstance(b, Unary) and b.whole), None)
        if whole is None:
            return _remove_unary_factors(self.base, self._edits) + self._edits
        is_kept, costs = _mask_other_variables(self.base, self._edits), whole.costs
        for edit in self._edits:
            costs = _overwrite_rows(costs, edit.scopes[:, 0], tabulate_rows(edit, costs.shape[1]))
        index = batches.index(whole)
        before, after = (
            keep_unary_factors(b, is_kept) for b in (batches[:index], batches[index + 1 :])
        )
        return [*before, Unary(costs), *after]


def merge_edits(edits: Sequence[Factors], variable_count: int) -> list[Factors]:
    """Return a few batches that have the last row of each variable in `edits`."""
    is_kept, rows = np.ones(variable_count, bool), []
    for edit in reversed(edits):
        rows += keep_unary_factors([edit], is_kept)
        is_kept[edit.scopes] = False
    merged = list(merge_batches(batch for batch in rows if isinstance(batch, Unary)))
    if sparse := [batch for batch in rows if isinstance(batch, SparseUnary)]:
        arrays = ((b.scopes, b.space.counts, b.space.labels, b.space.costs) for b in sparse)
        scopes, *space = map(np.concatenate, zip(*arrays, strict=True))
        batch = SparseUnary.from_space(LabelSpace.create(*space), scopes)
        merged.append(batch.select(scopes[:, 0].argsort(kind="stable")))
    return merged


def tabulate_rows(edit: Factors, width: int) -> Reals:
    """Return the costs of a `Unary` or a `SparseUnary` as rows of `width` columns."""
    if isinstance(edit, SparseUnary):
        return edit.space.to_dense(width)
    assert isinstance(edit, Unary)
    return _pad_rows(edit.costs, width)


def _mask_other_variables(model: Model, batches: Iterable[Factors]) -> Mask:
    is_other = np.ones(model.n_variables, bool)
    for batch in batches:
        is_other[batch.scopes] = False
    return is_other


def _remove_unary_factors(model: Model, batches: Iterable[Factors]) -> list[Factors]:
    return keep_unary_factors(model.merged_factors, _mask_other_variables(model, batches))


def keep_unary_factors(batches: Iterable[Factors], is_kept: Mask) -> list[Factors]:
    """Return `batches` without the factors of order 1 of the variables that are not kept."""
    factors = []
    for batch in batches:
        if batch.order != 1:
            factors.append(batch)
        elif len(kept := np.flatnonzero(is_kept[batch.scopes[:, 0]])):
            factors.append(batch if len(kept) == len(batch) else batch.select(kept))
    return factors


def _with_factors(base: Model, factors: Iterable[Factors]) -> Model:
    """Return a model with valid `factors`, and all the other attributes of `base`."""
    model = base.with_factors(factors)
    vars(model).update(base._get_options())
    return model


def _overwrite_rows(costs: Reals, variables: Array, rows: Reals) -> Reals:
    """Return a copy of `costs` with `rows`, in float32 only if both are exact in it."""
    result = costs.astype(costs.dtype if is_representable(rows, costs) else np.float64)
    result[variables] = rows
    return freeze(result)


def is_representable(values: Reals, target: Reals) -> bool:
    """Return whether the array `target` could store `values` without rounding them."""
    with np.errstate(over="ignore", under="ignore"):
        return target.dtype == np.float64 or bool((values.astype(target.dtype) == values).all())


def _pad_rows(rows: Reals, width: int) -> Reals:
    """Return `rows` with `width` columns, of which the added ones are `inf`."""
    if (extra_width := width - rows.shape[1]) <= 0:
        return rows
    return np.pad(rows, [(0, 0), (0, extra_width)], constant_values=np.inf)
