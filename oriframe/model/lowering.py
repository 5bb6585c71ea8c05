"""Lowering: an equivalent model that has only the factor types that a component takes."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .. import limits
from ..errors import UnsupportedModelError
from ..numerics import Array, Indices, Reals, count_masked_variables, expand_ranges, freeze
from .canonical import Canonical, canonicalize_factors
from .factors import BASIC_TYPES, Encoder, Factors, Function, SparseUnary, Table
from .hidden_variables import encode_table_entries
from .label_space import LabelSpace
from .model import Model
from .tables import iter_dense_tables
from .unary_sum import sum_unaries

#: A factor whose table has at most this many entries for each of its variables is not encoded.
_MAX_ENTRIES_PER_VARIABLE = 32
#: A sparse model may be padded with `inf` up to this many variables times labels.
_MAX_PADDED_ENTRIES = 2**21
#: Tables of up to this many entries take milliseconds, and are built even after the deadline.
_MAX_UNPOLLED_ENTRIES = 2**18


class Lowered(NamedTuple):
    """A lowered model. Its first variables are the original ones, and the others are auxiliary.

    Attributes
    ----------
    model : Model
        Its energy, minimised over the auxiliary variables, is the original energy.
    labels : ndarray of uint32
        The labelling of `model` that extends the given one.
    n_original : int
        The number of original variables.
    space : LabelSpace or None
        If the allowed labels were renumbered from 0, the original label of each.
    """

    model: Model
    labels: Indices
    n_original: int
    space: LabelSpace | None

    def lift(self, labels: Array) -> Array:
        """Return the original labelling that `labels`, a labelling of `model`, stands for."""
        labels = labels[: self.n_original]
        if self.space is None:
            return labels
        return self.space.labels.take(self.space.offsets[: self.n_original] + labels)


def lower_model(
    model: Model,
    native_types: tuple[type[Factors], ...] = (),
    labels: Indices | None = None,
    *,
    keep_numbering: bool = False,
    consecutive_labels: bool = False,
    pairwise: bool = False,
    poll: Callable[[], None] | None = None,
) -> Lowered:
    """Convert the factors of other types than the basic ones and `native_types`.

    Parameters
    ----------
    model : Model
        The model.
    native_types : tuple of type, default ()
        The types that may remain. With `Function`, a type that is not encoded becomes one.
    labels : ndarray of uint32, shape (n,), optional
        A labelling to convert. The default has the cheapest label of each variable.
    keep_numbering : bool, default False
        If true, no variable is added and no label is renumbered.
    consecutive_labels : bool, default False
        If true, a result with a `SparseUnary` allows all the labels of each variable.
    pairwise : bool, default False
        If true, a type that has an encoding becomes factors of order 2, however short its scopes.
    poll : callable, optional
        Called between the chunks of large tables, such as `Run.require_time`.

    Returns
    -------
    Lowered

    Raises
    ------
    UnsupportedModelError
        If a type has no encoding, and its tables would exceed `limits.TABLE_ENTRIES`.
    """
    form, kept_types = model.canonical, (*BASIC_TYPES, *native_types)
    labels = form.find_cheapest_labels() if labels is None else labels
    encoder = Encoder(model.n_labels, labels, form.label_space if model.has_label_gaps else None)
    space, takes_sparse = None, issubclass(SparseUnary, kept_types)
    takes_gaps = takes_sparse and not consecutive_labels
    if not keep_numbering:
        form = _encode_factors(form, kept_types, encoder, model.allowed_counts, pairwise)
    if issubclass(Function, kept_types):
        form = form.with_interactions(  # a `Function` needs no table
            b if isinstance(b, kept_types) else Function.wrap(b) for b in form.interactions
        )
    takes_gaps = takes_gaps and all(isinstance(batch, kept_types) for batch in form.interactions)
    if consecutive_labels and model.n_variables * model.max_labels <= _MAX_PADDED_ENTRIES:
        # Padding keeps the native types, which renumbering would have to encode.
        other_types = form.factor_types - {SparseUnary}
        keep_numbering |= bool(other_types) and all(issubclass(t, kept_types) for t in other_types)
    if model.has_label_gaps and not (takes_gaps or keep_numbering):
        # The other types depend on the values of labels, so they cannot be renumbered.
        form = _encode_factors(form, BASIC_TYPES, encoder, model.allowed_counts, pairwise)
    n_labels, start = freeze(encoder.n_labels.astype(np.int32)), encoder.labels
    if form.is_sparse and not takes_gaps and len(form.label_space.labels) < n_labels.sum():
        if keep_numbering:
            takes_sparse = False
        else:
            space = form.label_space
            n_labels, form = _renumber_labels(form, n_labels)
            start = space.find_pairs_or_cheapest(start) - space.offsets[:-1]
    if form.is_sparse and not takes_sparse:
        form = Canonical(form.constant, form.unary, form.interactions)
    form = _tabulate_factors(form, kept_types, n_labels, poll)
    lowered = Model.from_canonical(n_labels, form).with_upper_bound(model.upper_bound)
    return Lowered(lowered, freeze(start.astype(np.uint32)), model.n_variables, space)


def _encode_factors(
    form: Canonical,
    kept_types: tuple[type[Factors], ...],
    encoder: Encoder,
    allowed_counts: Array,
    pairwise: bool,
) -> Canonical:
    """Replace the batches that have an encoding, unless their tables are small."""

    def iter_encoded(batch: Factors) -> Iterator[Factors]:
        parts = None
        if len(batch) and not isinstance(batch, kept_types):
            counts = encoder.n_labels if batch.scopes.max() >= n else allowed_counts
            max_entries = _MAX_ENTRIES_PER_VARIABLE * batch.scopes.size
            if (pairwise and batch.order > 2) or batch.count_table_entries(counts) > max_entries:
                parts = batch.encode(encoder)
        if parts is None:
            yield batch
        for part in parts or ():
            if pairwise and isinstance(part, Table) and part.order > 2:
                yield from encode_table_entries(part, encoder)
            else:
                yield from iter_encoded(part)

    n = len(allowed_counts)
    batches = [part for batch in form.interactions for part in iter_encoded(batch)]
    if list(map(id, batches)) == list(map(id, form.interactions)):
        return form
    return canonicalize_factors(encoder.n_labels, [form.unary_factors, *batches], form.constant)


def _renumber_labels(form: Canonical, n_labels: Array) -> tuple[Array, Canonical]:
    """Return the label counts and the form in which the allowed labels are numbered from 0."""
    space = form.label_space
    counts = freeze(space.counts.astype(np.int32))
    is_renumbered, max_labels = counts < n_labels, int(counts.max())
    batches = []
    for batch in form.interactions:
        is_changed = count_masked_variables(is_renumbered, batch.scopes) > 0
        if not is_changed.all():
            batches.append(batch.select(np.flatnonzero(~is_changed)).crop(max_labels))
        if is_changed.any():
            changed = batch if is_changed.all() else batch.select(np.flatnonzero(is_changed))
            batches.append(changed.relabel(space.offsets, space.labels))
    indices = expand_ranges(np.zeros_like(counts), counts)
    unary = SparseUnary.from_space(LabelSpace.create(counts, indices, space.costs))
    return counts, Canonical(
        form.constant, sum_unaries([unary], counts), tuple(batches), max_labels
    )


def _tabulate_factors(
    form: Canonical,
    kept_types: tuple[type[Factors], ...],
    n_labels: Array,
    poll: Callable[[], None] | None,
) -> Canonical:
    if all(isinstance(batch, kept_types) for batch in form.interactions):
        return form
    batches: list[Factors] = []
    for batch in form.interactions:
        batches += (
            [batch] if isinstance(batch, kept_types) else tabulate_batch(batch, n_labels, poll)
        )
    tables = canonicalize_factors(n_labels, [form.unary_factors, *batches], form.constant)
    return Canonical(tables.constant, tables.unary, tables.interactions)


def tabulate_batch(
    batch: Factors, n_labels: Array, poll: Callable[[], None] | None = None
) -> list[Factors]:
    """Convert factors of any type to tables.

    Parameters
    ----------
    batch : Factors
        Factors with rectangular scopes.
    n_labels : ndarray, shape (n,)
        The label count of each variable.
    poll : callable, optional
        As in `lower_model`.

    Returns
    -------
    list of Table
        One batch for each table shape.

    Raises
    ------
    UnsupportedModelError
        If the tables would exceed `limits.TABLE_ENTRIES`.
    """
    if (entry_count := batch.count_table_entries(n_labels)) > limits.TABLE_ENTRIES:
        raise UnsupportedModelError(
            f"{len(batch)} {type(batch).__name__} factors of order {batch.order} would need "
            f"{entry_count:.4g} table entries, more than oriframe.limits.TABLE_ENTRIES"
        )

    def gather_costs(rows: Array, labels: Sequence[Array]) -> Reals:
        if poll:
            poll()
        return batch.gather_costs(rows, labels)

    is_enumerated = type(batch).iter_weighted_tables is Factors.iter_weighted_tables
    is_polled = poll and is_enumerated and entry_count > _MAX_UNPOLLED_ENTRIES
    source = Function.from_gather(batch.scopes, gather_costs) if is_polled else batch
    return [Table(scopes, tables) for scopes, tables in iter_dense_tables(source, n_labels)]
