"""`quadratize`: conversion of any model to a binary pairwise one, for an external solver."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from ..components import Problem, Reduction, Registry, Solution, Solver
from ..config import DEFAULT_QUADRATIZATION
from ..model import (
    Model,
    build_penalty_form,
    condition,
    has_infinite_costs,
    is_upper_bound_reachable,
    lower_model,
    recognise_parities,
    tabulate_batch,
)
from ..numerics import Array, Mask, expand_ranges
from ..runtime import Pipeline, Run, check_solve_arguments, create_loader
from .encoding import encode_model
from .lifting import Lifter
from .quadratized import Quadratized


def quadratize(
    model: Model,
    reduction: object = DEFAULT_QUADRATIZATION,
    *,
    preprocess: Sequence[object] = (),
    spins: bool = False,
    seed: int = 0,
    registry: Registry | None = None,
) -> Quadratized:
    """Convert a model to a binary pairwise one whose minima lift to those of `model`.

    There is no penalty to tune. Variables with one allowed label are omitted, and `lift` restores
    them. Of a sparse model, only the allowed labels are encoded.

    Parameters
    ----------
    model : Model
        Of any order, with any label counts and hard constraints.
    reduction : str, mapping or Reduction
        A name, a table with `use`, or a component. The default suits an annealer, `compact` gives
        the fewest auxiliaries, and `ori` suits QPBO.
    preprocess : sequence of str, mapping or Preprocessor
        The variables that these prove are omitted too.
    spins : bool
        If true, the coefficients are over -1/+1 variables, and a binary model's labels are lifted
        to spins.
    seed : int
        Seeds the components that use random numbers.
    registry : Registry, optional
        Resolves the names of components. The default is `default_registry()`.

    Returns
    -------
    Quadratized

    Raises
    ------
    ConfigError
        If `reduction`, `preprocess` or `seed` is invalid.
    LimitError
        If the encoding or the polynomial would be too large.
    """
    check_solve_arguments(model, time_limit=None, seed=seed, threads=None)
    component = create_loader(registry).load_component(Reduction, reduction, "reduction")
    unbounded = model.with_upper_bound(math.inf)
    # Only the allowed labels of a sparse model are encoded. Lowering may append variables.
    lowered = lower_model(unbounded) if model.has_label_gaps else None
    unbounded = lowered.model if lowered else unbounded
    is_fixed, base = _find_fixed_variables(unbounded, preprocess, seed, registry)
    remainder = condition(unbounded, is_fixed, base) if is_fixed.any() else unbounded

    native_types = component.accepts.factor_types
    binary, _, slack = build_penalty_form(recognise_parities(remainder), None, native_types)
    if binary.max_labels > 2:
        binary, encoding_slack = encode_model(binary)
        slack += encoding_slack
    if binary.traits.order > 2:
        component.check(binary.traits, "reduction")
        reduced = Run(seed=seed, registry=registry).reduce(component, binary)
        binary, slack = reduced.model, slack + reduced.slack

    widths = np.where(is_fixed, 0, unbounded.n_labels - 1)[: model.n_variables]
    base, labels = base[: model.n_variables], None
    if lowered and (space := lowered.space):
        starts = space.offsets[: model.n_variables] + base
        labels = space.labels[expand_ranges(starts, widths + 1)].astype(np.int64)
        base = space.labels[starts].astype(np.int64)
    lifter = Lifter(
        binary.n_variables,
        base.reshape(model.shape),
        widths=widths.reshape(model.shape),
        spins=bool(spins) and model.max_labels <= 2,
        constraints=_extract_constraints(model, remainder),
        names=model.names,
        states=model.states,
        labels=labels,
    )
    binary = Model.from_canonical(binary.n_labels, binary.canonical, names=lifter.answer_names)
    return Quadratized(binary, lifter, bool(spins), slack)


def _find_fixed_variables(
    model: Model, preprocess: Sequence[object], seed: int, registry: Registry | None
) -> tuple[Mask, Array]:
    """Return which variables have a known optimal label, and those labels, with 0 elsewhere."""
    is_fixed, labels = np.zeros(model.n_variables, bool), np.zeros(model.n_variables, np.int64)
    if model.min_labels == 1 or model.traits.hard_constraints:
        is_allowed = np.isfinite(model.canonical.unary)
        is_fixed, labels = is_allowed.sum(axis=1) <= 1, is_allowed.argmax(axis=1)
    if preprocess:
        config = {"preprocess": preprocess, "solver": _NullSolver()}
        result = Pipeline.from_config(config, registry).solve(model, seed=seed)
        is_proved = result.persistent.ravel()
        is_fixed, labels = is_fixed | is_proved, np.where(is_proved, result.labels.ravel(), labels)
    return is_fixed, labels * is_fixed


@attrs.frozen
class _NullSolver(Solver):
    """Proves nothing, so that every persistent variable is proved by a preprocessor."""

    def minimise(self, problem: Problem, run: Run) -> Solution:
        return Solution(np.zeros(problem.model.n_variables, np.uint32))


def _extract_constraints(model: Model, remainder: Model) -> Model | None:
    """Return the part of `model` that can forbid a lifted labelling, or None if nothing can.

    `remainder` is `model` conditioned on the fixed variables.
    """
    if is_upper_bound_reachable(model):
        return Model(model.n_labels, model.merged_factors, upper_bound=model.upper_bound)
    n_labels, batches = model.n_labels, []
    for batch in model.merged_factors:
        if batch.list_costs(n_labels) is None:  # only its tables show what it forbids
            batches += [
                t for t in tabulate_batch(batch, n_labels) if has_infinite_costs(t, n_labels)
            ]
        elif remainder.traits.hard_constraints and has_infinite_costs(batch, n_labels):
            batches.append(batch)
    return Model(n_labels, batches) if batches else None
