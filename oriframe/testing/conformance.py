"""The entry points of the kit: selecting the cases of a component, and reporting a failure."""

import itertools
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from ..components import (
    Component,
    Format,
    MaxFlow,
    Preprocessor,
    Reduction,
    Solver,
    default_registry,
)
from ..config import DEFAULT_ORI_REDUCTION, Config, to_config_value
from ..errors import ConfigError, UnsupportedModelError
from ..model import Factors, Model, lower_model
from ..packages import is_built_in
from ..runtime import Pipeline, create_loader
from .brute_force import is_enumerable
from .case_source import format_case
from .cases import Case, random_case
from .declarations import (
    check_declaration_names,
    declares_bound,
    is_exact_on,
    iter_components,
    may_lose_proof,
    may_refuse,
    takes,
)
from .edge_cases import user_cases
from .errors import ConformanceError
from .factor_checks import check_factors, iter_factor_cases
from .format_checks import check_format, check_sample_file, iter_format_cases
from .instrumentation import enable_runtime_checks
from .maxflow_checks import check_maxflow
from .preprocessor_checks import check_preprocessor
from .query_checks import check_optional_methods
from .reduction_checks import check_reduction
from .shrinking import shrink_case
from .solver_checks import check_solver

Subject = Config | Component | type[Component] | type[Factors]
#: The kinds that are checked directly, other than solvers.
_BASE_CLASSES = {base.kind: base for base in (Reduction, Preprocessor, MaxFlow, Format)}
#: After this many consecutive rejections, a component is taken to accept no random case.
_MAX_REJECTIONS = 500


def check(
    subject: Subject, *, cases: int = 100, seed: int = 0, samples: Iterable[Any] = ()
) -> None:
    """Check a component against its declarations, by comparison with brute force.

    The component is given each of `user_cases()` that it accepts, and random cases. A max-flow
    engine is given random networks instead, and a factor type random models with its
    `create_example`. During the check, third-party kernels check their
    indices, and `Model.from_canonical` validates its arguments.

    Parameters
    ----------
    subject : Component, class, str or dict
        A solver, pipeline, reduction, objective, preprocessor, max-flow engine or format: as an
        object, a class, a name or a config. Or a factor type, as a class or a name.
    cases : int
        The number of random cases.
    seed : int
        The seed of the random cases.
    samples : iterable of bytes or of Model
        For a format: the contents of valid files, of which damaged copies are read. A format that
        cannot write needs them for a meaningful check. For a factor type: small models that have
        it, which are needed if it does not define `create_example`.

    Raises
    ------
    ConformanceError
        If the component violates its contract. The message has the smallest failing case.
    ConfigError
        If `subject` is not a component that can be checked.
    """
    __tracebackhide__ = True
    if factor_type := _find_factor_type(subject):
        for name, case in iter_factor_cases(factor_type, samples, cases, seed):
            _check_and_shrink(factor_type, case, name)
        return
    component = _load_subject(subject)
    if isinstance(component, MaxFlow):
        with enable_runtime_checks():
            for index in range(cases):
                check_maxflow(component, np.random.default_rng([seed, index]))
        return
    random_cases = _iter_random_cases(component, seed)
    if isinstance(component, Format):
        random_cases = iter_format_cases(component, seed)
        for data in samples:
            check_sample_file(component, data, cases, np.random.default_rng(seed))
    for name, case in user_cases().items():
        if takes(component, case):
            _check_and_shrink(component, case, name)
    for index, case in itertools.islice(random_cases, cases):
        _check_and_shrink(component, case, f"random case {index} of seed {seed}")


def check_case(subject: Subject, case: Case | Model) -> None:
    """Check a component on one case, such as the one that a failure printed.

    Parameters
    ----------
    subject : Component, class, str or dict
        As in `check`, except for a max-flow engine, which takes no model.
    case : Case or Model
        The input.

    Raises
    ------
    ConformanceError
        If the component violates its contract.
    UnsupportedModelError
        If the declarations of the component do not admit `case`.
    """
    __tracebackhide__ = True
    case = Case(case) if isinstance(case, Model) else case
    if factor_type := _find_factor_type(subject):
        _check_and_shrink(factor_type, case, "the given case")
        return
    component = _load_subject(subject)
    if isinstance(component, MaxFlow) or not takes(component, case):
        raise UnsupportedModelError(f"{component.name} does not accept {case.model}")
    _check_and_shrink(component, case, "the given case")


def _find_factor_type(subject: Any) -> type[Factors] | None:
    if isinstance(subject, Factors):
        raise ConfigError(
            f"expected the class {type(subject).__name__}, not a batch; give a small model that "
            "has the batch in `samples`"
        )
    if _get_kind(subject) != Factors.kind:
        return None
    factor_type: type[Factors] = (
        default_registry().find(Factors.kind, subject) if isinstance(subject, str) else subject
    )
    return factor_type


def _load_subject(subject: Any) -> Component:
    component = _build_component(subject)
    for part in iter_components(component):
        check_declaration_names(part)
    return component


def _build_component(subject: Any) -> Component:
    kind = _get_kind(subject)
    if kind == "solver":
        pipeline = Pipeline.from_config(subject)
        return pipeline if pipeline.preprocess or pipeline.reduction else pipeline.solver
    if kind == "objective":
        return _build_component({"use": DEFAULT_ORI_REDUCTION, "objective": subject})
    if kind not in _BASE_CLASSES:
        raise ConfigError(f"a {kind} cannot be checked alone; check a solver that uses it")
    return create_loader().load_component(_BASE_CLASSES[kind], subject)


def _get_kind(subject: Any) -> str:
    name = subject.get("use") if isinstance(subject, Mapping) else subject
    if not isinstance(name, str):
        return getattr(subject, "kind", "solver")
    registry = default_registry()
    kinds = [kind for kind, components in registry.components.items() if name in components]
    return "solver" if not kinds or "solver" in kinds or name in registry.presets else kinds[0]


def _iter_random_cases(component: Component, seed: int) -> Iterator[tuple[int, Case]]:
    """Yield the random cases that `component` takes, each with its index."""
    declared = [part.accepts for part in iter_components(component)]
    restricted = attrs.evolve(
        component.accepts,
        submodular=any(accepts.submodular for accepts in declared),
        forest=any(accepts.forest for accepts in declared),
    )
    # Every fifth case ignores these two, which the component must check for itself.
    general = attrs.evolve(restricted, submodular=False, forest=False)
    native_types = (
        component.solver if isinstance(component, Pipeline) else component
    ).accepts.factor_types
    last_accepted = -1
    for index in itertools.count():
        factor_types = native_types if index % 3 == 2 else ()
        if index % 12 == 10:  # the core lowers these
            factor_types = (Factors,)
        accepts = attrs.evolve(restricted if index % 5 else general, factor_types=factor_types)
        case = random_case(np.random.default_rng([seed, index]), accepts)
        if takes(component, case) and _is_checkable(component, case):
            yield (last_accepted := index), case
        elif index - last_accepted == _MAX_REJECTIONS:
            raise ConformanceError("nothing checked", f"{component.name} accepts no random model")


def _is_checkable(component: Component, case: Case) -> bool:
    """Return False if brute force would have to solve a model with many auxiliary variables."""
    models = [model for model in (case.model, case.earlier) if model and model.traits.factor_types]
    # A plugin's solver may itself enumerate, and so may a library that receives only tables.
    is_scalable = (
        isinstance(component, Solver)
        and is_built_in(type(component))
        and (not component.extra or bool(component.accepts.factor_types))
    )
    return is_scalable or all(is_enumerable(lower_model(m).model) for m in models)


@enable_runtime_checks()
def _find_violation(component: Component | type[Factors], case: Case) -> ConformanceError | None:
    try:
        match component:
            case type():
                check_factors(component, case)
            case Reduction():
                check_reduction(component, case)
            case Preprocessor():
                check_preprocessor(component, case, is_exact=not may_lose_proof(component, case))
            case Solver():
                is_exact, gives_bound = is_exact_on(component, case), declares_bound(component)
                check_solver(component, case, is_exact=is_exact, gives_bound=gives_bound)
                check_optional_methods(component, case)
            case Format():
                check_format(component, case)
    except ConformanceError as violation:
        return violation
    except Exception as error:
        is_refusal = isinstance(error, UnsupportedModelError) and isinstance(component, Component)
        if is_refusal and may_refuse(component, case):  # type: ignore[arg-type]
            return None
        is_false_bound = "returned the lower bound" in str(error)
        promise = "false bound" if is_false_bound else f"raised {type(error).__name__}"
        wrapped = ConformanceError(promise, str(error))
        wrapped.__cause__ = error
        return wrapped
    return None


def _check_and_shrink(component: Component | type[Factors], case: Case, name: str) -> None:
    __tracebackhide__ = True
    if (first := _find_violation(component, case)) is None:
        return

    def is_failing(candidate: Case) -> bool:
        is_taken = isinstance(component, type) or takes(component, candidate)
        violation = _find_violation(component, candidate) if is_taken else None
        return violation is not None and violation.promise == first.promise

    smallest = shrink_case(case, is_failing)
    subject = component.name if isinstance(component, type) else to_config_value(component)
    violation = _find_violation(component, smallest) or first
    raise ConformanceError(
        violation.promise,
        f"{violation.evidence}\n\n{subject!r} fails on {name!r}, "
        f"which shrinks to\n\n{textwrap.indent(format_case(smallest), '    ')}",
    ) from violation.__cause__
