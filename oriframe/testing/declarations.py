"""The declarations of a component: their spelling, and what they imply for one case."""

import difflib
import inspect
import math
from collections.abc import Iterator

import attrs

from ..components import Component, Reduction, Solver
from ..config import get_options, to_config_value
from ..errors import UnsupportedModelError
from ..model import Model, compute_magnitude_bound, lower_model
from ..packages import is_built_in
from ..runtime import Pipeline
from .brute_force import is_forest, is_submodular
from .cases import Case
from .errors import ConformanceError

#: Leaves 27 bits for the penalties and the gadgets of a reduction before sums round.
_MAX_EXACT_MAGNITUDE = 2**26


def iter_components(component: Component) -> Iterator[Component]:
    """Yield `component`, and then every component nested in its options."""
    yield component
    for _, inner in component.inner():
        yield from iter_components(inner)


def check_declaration_names(component: Component) -> None:
    """Raise ConformanceError if a class attribute resembles a declaration that is not set."""
    declarations, attributes = set[str](), set[str]()
    for base in type(component).__mro__:
        (declarations if is_built_in(base) else attributes).update(
            name for name, value in vars(base).items() if _may_be_declaration(name, value)
        )
    for name in sorted(attributes - declarations):
        if matches := difflib.get_close_matches(name, declarations - attributes, cutoff=0.8):
            raise ConformanceError(
                "misspelt declaration",
                f"{component.name} has the class attribute {name!r}, which oriframe ignores. "
                f"Did you mean {matches[0]!r}? If not, rename it to '_{name}'.",
            )


def _may_be_declaration(name: str, value: object) -> bool:
    """Return False for a private name, a method, the slot of an option, and a number."""
    is_member = inspect.isroutine(value) or inspect.ismemberdescriptor(value)
    return not (name.startswith("_") or is_member or type(value) in (int, float))


def lower_for(component: Component, model: Model) -> Model:
    """Return the model that `component` receives when a pipeline solves `model`."""
    if not component.accepts.needs_lowering(model.traits.factor_types):
        return model
    return lower_model(model, component.accepts.factor_types).model


def _get_models(case: Case) -> list[Model]:
    return [case.model] if case.earlier is None else [case.model, case.earlier]


def takes(component: Component, case: Case) -> bool:
    """Return whether the declarations of a component admit a case.

    Parameters
    ----------
    component : Component
        A solver, pipeline, reduction or preprocessor.
    case : Case
        Both its `model` and its `earlier` model must be accepted.

    Returns
    -------
    bool
    """
    models, parts = _get_models(case), list(iter_components(component))
    # A component that needs a model lowered is checked against the result.
    models += [
        lower_model(model).model
        for model in models
        if any(part.accepts.needs_lowering(model.traits.factor_types) for part in parts)
    ]
    for model in models:
        traits = model.traits
        if isinstance(component, Reduction):
            if set(model.n_labels) != {2}:
                return False
            traits = attrs.evolve(traits, hard_constraints=False)
        try:
            component.check(traits, "")
        except UnsupportedModelError:
            return False
    return True


def may_refuse(component: Component, case: Case) -> bool:
    """Return whether `case` can violate a declaration that components check for themselves."""
    outer, *inner = (part.accepts for part in iter_components(component))
    # The models that an inner component receives are unknown here, and so are the label counts of
    # the auxiliary variables that a lowering adds after other stages.
    return any(a.submodular or a.forest or a.matching for a in inner) or any(
        (model.traits.factor_types and any(a.labels for a in inner))
        or (outer.submodular and not is_submodular(model))
        or (outer.forest and not is_forest(model))
        or (outer.matching and model.canonical.interactions)
        for model in _get_models(case)
    )


def may_lose_proof(component: Component, case: Case) -> bool:
    """Return whether `component` rewrites costs with rounding, which small integers avoid."""
    model, parts = case.model.normalized, iter_components(component)
    is_rewriting = any(getattr(part, "rounds", isinstance(part, Reduction)) for part in parts)
    return is_rewriting and not (
        model.is_integral and compute_magnitude_bound(model) < _MAX_EXACT_MAGNITUDE
    )


def is_exact_on(solver: Solver, case: Case) -> bool:
    """Return whether `solver`, with its options, must prove an optimum of `case`."""
    if isinstance(solver, Pipeline):
        return is_exact_on(solver.solver, case) and not may_lose_proof(solver, case)
    # `exact` does not hold with a budget that is unlimited by default.
    options = get_options(type(solver))
    is_limited = any(options[name].default == math.inf for name in _get_given_options(solver))
    inner_solvers = _iter_given_solvers(solver)
    return solver.exact and not is_limited and all(is_exact_on(s, case) for s in inner_solvers)


def declares_bound(solver: Solver) -> bool:
    """Return whether `solver`, with its options, must give a finite lower bound."""
    if isinstance(solver, Pipeline):
        return declares_bound(solver.solver)
    return solver.gives_bound and all(map(declares_bound, _iter_given_solvers(solver)))


def _get_given_options(solver: Solver) -> set[str]:
    """Return the options that differ from the defaults, which the declarations describe."""
    config = to_config_value(solver)
    return set(config) - {"use"} if isinstance(config, dict) else set()


def _iter_given_solvers(solver: Solver) -> Iterator[Solver]:
    names = _get_given_options(solver)
    return (inner for name, inner in solver.inner() if name in names and isinstance(inner, Solver))
