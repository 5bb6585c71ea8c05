"""The penalty form of a model: finite costs of the basic types, ready to be quadratized.

A type that defines `quadratize` gives its own pairwise form, which is far smaller than the
polynomial of its tables or of its general encoding.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..numerics import EPSILON, Indices, freeze, has_exact_sums
from .canonical import canonicalize_factors
from .cost_ranges import compute_negative_mass, has_infinite_costs
from .factors import BASIC_TYPES, Encoder, Factors, Unary, build_constants, extract_parities
from .lowering import lower_model, tabulate_batch
from .magnitude import compute_magnitude_bound
from .model import Model
from .transforms import compute_penalty, soften


class PenaltyForm(NamedTuple):
    """A model without hard constraints, whose first variables are the original ones.

    Attributes
    ----------
    model : Model
        Minimised over the auxiliary variables, it has the original energy at a feasible labelling,
        and more than any of those at a forbidden one.
    labels : ndarray of uint32
        The labelling of `model` that extends the given one.
    slack : float
        A bound on the rounding error of any energy of `model`.
    """

    model: Model
    labels: Indices
    slack: float


def has_quadratic_form(batch: Factors) -> bool:
    """Return whether `batch` has a higher order, and a pairwise form of its own."""
    return batch.order > 2 and type(batch).quadratize is not Factors.quadratize


def recognise_parities(model: Model) -> Model:
    """Return the same energy, with each parity table of order 4 or more as `Parities`."""
    form, batches = model.canonical, list[Factors]()
    for batch in form.interactions:
        batches += extract_parities(batch) if batch.order > 3 else [batch]
    if list(map(id, batches)) == list(map(id, form.interactions)):
        return model
    form = form.with_interactions(batches)
    return Model.from_canonical(model.n_labels, form).with_upper_bound(model.upper_bound)


def build_penalty_form(
    model: Model, labels: Indices | None = None, native_types: tuple[type[Factors], ...] = ()
) -> PenaltyForm:
    """Convert a model to the five basic types, with penalties in place of hard constraints.

    Parameters
    ----------
    model : Model
        A model with factors of any type. Its labels keep their numbers.
    labels : ndarray of uint32, shape (n,), optional
        A labelling to extend. The default has the cheapest label of each variable.
    native_types : tuple of type, default ()
        The types that are only softened, provided that the result is binary.

    Returns
    -------
    PenaltyForm

    Raises
    ------
    UnsupportedModelError
        If a type has no encoding, and its tables would exceed `limits.TABLE_ENTRIES`.
    """
    form = model.canonical
    labels = form.find_cheapest_labels() if labels is None else labels
    if all(isinstance(batch, BASIC_TYPES) for batch in form.interactions):
        return PenaltyForm(soften(model), labels, 0.0)
    # Without the unary costs, whose forbidden labels would be renumbered.
    others = model.with_factors(b for b in form.interactions if not has_quadratic_form(b))
    if (lowered := lower_model(others, native_types, labels)).space is not None:
        lowered = lower_model(others, native_types, labels, keep_numbering=True)
    if native_types and lowered.model.max_labels > 2:
        return build_penalty_form(model, labels)
    encoder = Encoder(lowered.model.n_labels, lowered.labels)
    unary = Unary(form.unary, form.unary_factors.scopes)
    basic = [build_constants(form.constant), unary, *lowered.model.factors]
    structured = [batch for batch in form.interactions if has_quadratic_form(batch)]

    def build_model(batches: list[Factors]) -> Model:
        merged = canonicalize_factors(encoder.n_labels, batches)
        return Model.from_canonical(encoder.n_labels, merged)

    penalty = compute_penalty(build_model(basic + structured))
    retained = [batch for batch in structured if isinstance(batch, native_types)]
    converted = (batch for batch in structured if not isinstance(batch, native_types))
    parts = [part for batch in converted for part in _iter_basic_parts(batch, encoder, penalty)]
    hard_parts = [part for part in parts if has_infinite_costs(part, encoder.n_labels)]
    softened = soften(build_model(basic + hard_parts + retained), penalty=penalty)
    # These come last, or an `inf` would absorb the unary terms that keep a square non-negative.
    finite_parts = [part for part in parts if not has_infinite_costs(part, encoder.n_labels)]
    result, slack = build_model([*softened.factors, *finite_parts]), 0.0
    if compute_negative_mass(parts, result.n_labels):  # large terms cancel, as in a square
        magnitude = compute_magnitude_bound(result) + abs(result.canonical.constant)
        slack = 0.0 if has_exact_sums(magnitude, result.is_integral) else 2 * EPSILON * magnitude
    return PenaltyForm(result, freeze(encoder.labels.astype(labels.dtype)), slack)


def _iter_basic_parts(batch: Factors, encoder: Encoder, penalty: float) -> Iterator[Factors]:
    if isinstance(batch, BASIC_TYPES):
        yield batch
    elif len(batch):
        parts = batch.quadratize(encoder, penalty)
        for part in tabulate_batch(batch, encoder.n_labels) if parts is None else parts:
            yield from _iter_basic_parts(part, encoder, penalty)
