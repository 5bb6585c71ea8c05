"""The base classes of components."""

# As strings, the names that only the type checker imports do not break `inspect.signature`.
from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import attrs

from ..errors import ConfigError, UnsupportedModelError
from ..model import Model, Structure, Traits
from ..numerics import Array
from ..packages import is_built_in
from .batch import BatchFunction
from .declarations import Accepts, Extra, Keeps
from .estimate import Estimate
from .problem import MinMarginals, Problem, Reduced, Simplified, Solution
from .updates import UpdateFunction

if TYPE_CHECKING:
    from ..runtime import Run


@attrs.frozen
class Component(ABC):
    """The base of all components: a frozen attrs class whose fields are its options.

    Listings show the first line of a subclass's docstring, and take the descriptions of its
    options from the `Parameters` section.

    Attributes
    ----------
    kind : str
        The namespace of `name`, such as "solver". The base class of each kind sets it.
    name : str
        The name in configs. The default is the class name in lower case.
    paper : str
        The reference for the method.
    extra : Extra or None
        The optional package that the component needs.
    accepts : Accepts
        The models that the component accepts.
    renumbers : bool
        Whether the models that it passes on may index variables or labels differently.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    paper: ClassVar[str] = ""
    extra: ClassVar[Extra | None] = None
    accepts: ClassVar[Accepts] = Accepts()
    renumbers: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()

    def passes(self, option: str, traits: Traits) -> Traits | None:
        """Describe the models that this component passes to an inner one.

        Parameters
        ----------
        option : str
            The option that holds the inner component.
        traits : Traits
            The traits of this component's own model.

        Returns
        -------
        Traits or None
            The traits of the inner component's models, by default `traits`. None skips its check.
        """
        return traits

    def check(self, traits: Traits, where: str) -> None:
        """Verify that this component and all inner ones accept a model.

        Parameters
        ----------
        traits : Traits
            The traits of the model.
        where : str
            The dotted path of this component in the config, for errors.

        Raises
        ------
        UnsupportedModelError
            If a component does not accept the model that it would receive.
        ConfigError
            As `check_numbering` does.
        """
        if self.accepts.needs_lowering(traits.factor_types):
            return  # the lowered model is checked once it exists
        if objection := self.accepts.objection(traits):
            raise UnsupportedModelError(f"{where}: {self.name} {objection}")
        for option, inner in self.inner():
            if inner_traits := self.passes(option, traits):
                self.check_numbering(inner, f"{where}.{option}")
                inner.check(inner_traits, f"{where}.{option}")

    def check_numbering(self, receiver: Component, where: str) -> None:
        """Raise `ConfigError` if this renumbers a model whose indices `receiver` depends on."""
        if self.renumbers and isinstance(receiver, Solver) and receiver.needs_numbering:
            index_user = receiver._index_user or receiver
            advice = f" If {self.name} keeps all indices, set `renumbers = False` in its class."
            raise ConfigError(
                f"{where}: the options of {index_user.name} refer to the model's "
                f"variables and labels by index, but {self.name} may renumber or remove them. "
                f"Run it outside {self.name}, for example as another solver of a `chain`."
                + ("" if is_built_in(type(self)) else advice)
            )

    def inner(self) -> Iterator[tuple[str, Component]]:
        """Yield the option name and the component for each component among the options."""
        for name in _get_non_scalar_fields(self.__class__):
            value = getattr(self, name)
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, Component):
                    yield name, item


@functools.cache
def _get_non_scalar_fields(component_class: Any) -> tuple[str, ...]:
    """Return the fields that `Component.inner` must inspect; it runs many times per solve."""
    fields = attrs.fields(component_class)
    return tuple(field.name for field in fields if field.type not in (bool, int, float, int | None))


class Solver(Component):
    """A component that finds a labelling, and optionally a lower bound and persistent variables.

    Attributes
    ----------
    exact : bool
        Whether, given enough time, it proves its answer optimal up to rounding.
    gives_bound : bool
        Whether it returns a finite lower bound.
    is_stage : bool
        False only for a pipeline, whose parts are the stages and whose answer is already verified.
    """

    kind = "solver"
    exact: ClassVar[bool] = False
    gives_bound: ClassVar[bool] = False
    is_stage: ClassVar[bool] = True

    @property
    def needs_numbering(self) -> bool:
        """Whether its options, or an inner solver's, refer to variables or labels by index.

        If so, variables with one label are not removed, and no component that `renumbers` may
        precede or contain it.
        """
        return self._index_user is not None

    @functools.cached_property
    def _index_user(self) -> Solver | None:
        """The innermost solver within this one that `needs_numbering`, if there is one."""
        for _, inner in self.inner():
            if isinstance(inner, Solver) and inner.needs_numbering:
                return inner._index_user or inner
        return None

    @abstractmethod
    def minimise(self, problem: Problem, run: Run) -> Solution:
        """Minimise the energy of a model.

        Parameters
        ----------
        problem : Problem
            A model with at least one variable, each with at least two labels, and its warm start.
        run : Run
            Poll `run.expired` about every 20 ms, and return the best answer once it is true.

        Returns
        -------
        Solution
            The labels, and any lower bound and persistency mask. `Run.solve` verifies it.

        Raises
        ------
        UnsupportedModelError
            If the model is not submodular or not a forest, where `accepts` requires that.
        """

    def estimate_work(self, structure: Structure, budget: float) -> Estimate | None:
        """Say whether this solver suits a model, and at what cost. Defining it joins `auto`.

        It is called often, so it must be fast, and deterministic. A solver with an `extra` does
        not take part.

        Parameters
        ----------
        structure : Structure
            The analysis of a model that `accepts` allows, with no factor type to be converted.
        budget : float
            The work to aim for: 0 for the shortest call that is useful, and then twice the work
            of the previous call. A solver that has no budget ignores it.

        Returns
        -------
        Estimate or None
            None, the default, if the solver does not apply.
        """
        return None

    def prepare_batch(self, model: Model, run: Run) -> BatchFunction | None:
        """Do once the work that all the items of `solve_batch` share. Overriding it is optional.

        Parameters
        ----------
        model : Model
            The items' model, whose unary costs they replace. Its interactions have basic types,
            or types in `accepts` if their tables would be large. A variable may have one label.
        run : Run
            The run of this stage.

        Returns
        -------
        callable or None
            A function from a `BatchProblem` and a `Run` to a `BatchSolution`, which several threads
            may call at once. With None, the default, `minimise` is called in a loop.
        """
        return None

    def prepare_updates(self, problem: Problem, run: Run) -> UpdateFunction | None:
        """Prepare to follow `Session.update_unary` in time proportional to each change. Optional.

        Parameters
        ----------
        problem : Problem
            A model of the factor types in `accepts`, with two or more labels for each variable, and
            as `init` the session's last labels, which are feasible.
        run : Run
            The run of this stage, whose `memory` is that of `minimise`. Figures that are recorded
            on it are repeated in each update.

        Returns
        -------
        callable or None
            A function of distinct, ascending variables, their new float64 rows of
            ``model.canonical.unary``, and a `Run`. Every row has a finite cost, and the changes
            accumulate. It returns an `UpdateSolution`, or None to have `minimise` called on the
            changed model; it is then not called again. With None, the default, `minimise` solves
            every update.
        """
        return None

    def compute_min_marginals(self, model: Model, run: Run) -> MinMarginals:
        """Compute exact min-marginals for `oriframe.compute_min_marginals`. Optional.

        Parameters
        ----------
        model : Model
            A model of the five basic factor types, with two or more labels for each variable.
        run : Run
            Call `run.require_time` in long steps.

        Returns
        -------
        MinMarginals

        Raises
        ------
        UnsupportedModelError
            If the solver has no exact method for the model, which is the default.
        """
        raise UnsupportedModelError("computes no min-marginals. Choose `auto`.")

    def bound_min_marginals(self, model: Model, run: Run) -> MinMarginals:
        """Like `compute_min_marginals`, the default, but the gaps need only be lower bounds.

        The labels must be feasible, and need not be optimal. `oriframe.solve_k_best` uses the
        bounds to discard labels if `iter_best_labellings` refuses the entire model.
        """
        return self.compute_min_marginals(model, run)

    def iter_best_labellings(self, model: Model, count: int, run: Run) -> Iterator[Array]:
        """Enumerate labellings exactly for `oriframe.solve_k_best`. Optional.

        Parameters
        ----------
        model : Model
            A feasible model of the kind that `compute_min_marginals` receives.
        count : int
            The number of labellings.
        run : Run
            Call `run.require_time` in long steps.

        Returns
        -------
        iterator of ndarray
            The `count` best labellings by rising energy, or all the feasible ones if fewer.

        Raises
        ------
        UnsupportedModelError
            If the solver has no exact method for the model, which is the default.
        """
        raise UnsupportedModelError("enumerates no labellings. Choose `auto`.")


class Preprocessor(Component):
    """A component that transforms a problem into easier ones.

    Attributes
    ----------
    keeps : Keeps
        What the transformation preserves.
    rounds : bool
        Whether the new costs are rounded sums of the model's, which can invalidate a proof.
    """

    kind = "preprocessor"
    renumbers = True
    keeps: ClassVar[Keeps] = Keeps.ONE_OPTIMUM
    rounds: ClassVar[bool] = False

    @property
    def is_optional_in_batch(self) -> bool:
        """Whether it only saves time, so that `solve_batch` and `update_unary` may skip it."""
        return False

    def record_skip(self, run: Run) -> None:
        """Set the figures of this stage for an update that skips it. By default there are none."""

    @abstractmethod
    def simplify(self, problem: Problem, run: Run) -> Simplified:
        """Transform a problem into independent subproblems.

        Parameters
        ----------
        problem : Problem
            A model with at least one variable, each with at least two labels, and its warm start.
        run : Run
            Once `run.expired`, return what has been achieved, or ``Simplified.to(problem)``.

        Returns
        -------
        Simplified
            The subproblems, and the function that lifts their solutions.
        """

    def estimate_work(self, structure: Structure, budget: float) -> Estimate | None:
        """Like `Solver.estimate_work`. `auto` continues on the subproblems, and calls it once."""
        return None

    def gives(self, traits: Traits) -> Traits:
        """Return the traits of the subproblems of a model with `traits`."""
        return traits

    def get_upstream_hints(self) -> tuple[object, ...]:
        """Return hints for the preprocessors that precede this one in a pipeline.

        The pipeline attaches them to the problem of each such preprocessor. They announce what
        this one will do, or request a by-product that it can use.
        """
        return ()


class Reduction(Component):
    """A component that transforms a binary model of any order into a pairwise one.

    Attributes
    ----------
    keeps : Keeps
        What the transformation preserves.
    """

    kind = "reduction"
    renumbers = True
    accepts = Accepts(labels=2)
    keeps: ClassVar[Keeps] = Keeps.EVERY_ENERGY

    @abstractmethod
    def reduce(self, model: Model, run: Run) -> Reduced:
        """Reduce a model to a pairwise one.

        Parameters
        ----------
        model : Model
            A model in which every variable has two labels and every cost is finite.
        run : Run
            Call `run.require_time` in long steps.

        Returns
        -------
        Reduced
            A binary pairwise model whose first variables are those of `model`.
        """
