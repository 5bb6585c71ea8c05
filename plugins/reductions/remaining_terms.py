"""The last step of a partial reduction: delegating the remaining terms to another reduction."""

from collections.abc import Sequence

import oriframe as of


def reduce_remaining_terms(
    polynomial: of.Polynomial,
    original_count: int,
    reduction: object,
    run: of.Run,
    factors: Sequence[of.Factors] = (),
) -> of.Reduced:
    """Make `polynomial` plus `factors` pairwise. Auxiliaries start at `original_count`."""
    model = polynomial.without_zeros().to_model()
    if factors:
        model = model.with_factors([*model.factors, *factors])
    if model.traits.order <= 2:
        return of.Reduced(model, original_count, polynomial.slack)
    reduced = run.reduce(reduction, model)
    append_shared = reduced.append_shared if model.n_variables == original_count else None
    slack = polynomial.slack + reduced.slack
    return of.Reduced(reduced.model, original_count, slack, append_shared)
