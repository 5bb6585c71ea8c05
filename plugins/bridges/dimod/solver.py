"""A dimod sampler as a solver."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

import oriframe as of
from oriframe import limits

from .conversion import to_dimod
from .extra import DIMOD, import_dimod

#: ExactSolver holds all 2^n samples in memory.
_MAX_EXACT_VARIABLES = 24


def _validate_sampler(_: object, field: attrs.Attribute[object], value: object) -> None:
    # Accepting the name of a class would let a config file run arbitrary code.
    if value is not None and (isinstance(value, type) or not hasattr(value, "sample")):
        raise ValueError(f"`{field.name}` must be a sampler object, given from Python")


@attrs.frozen
class Dimod(of.Solver):
    """Any dimod sampler, given as an object; by default its ExactSolver.

    Parameters
    ----------
    sampler : dimod.Sampler, optional
        The sampler. It can be given only from Python, because a config file never runs code.
    parameters : dict
        Keyword arguments of its `sample` method. A `seed` parameter defaults to one that is
        derived from the solve's seed.
    """

    extra = DIMOD
    accepts = of.Accepts(order=2, labels=2)

    sampler: Any = attrs.field(default=None, validator=_validate_sampler, eq=id)
    parameters: Mapping[str, Any] = attrs.field(factory=dict, hash=False)

    def minimise(self, problem: of.Problem, run: of.Run) -> of.Solution:
        model = problem.model
        if run.expired:
            return of.Solution(np.zeros(model.n_variables, np.uint32))
        if (sampler := self.sampler) is None:
            advice = "Give a `sampler` other than dimod's ExactSolver."
            limits.check_limit(model.n_variables, _MAX_EXACT_VARIABLES, "variables", advice)
            sampler = import_dimod("the solver dimod").ExactSolver()
        defaults = {"seed": int(run.rng.integers(2**31))} if "seed" in sampler.parameters else {}
        unnamed = of.Model.from_canonical(model.n_labels, of.soften(model).canonical)
        samples = sampler.sample(to_dimod(unnamed), **{**defaults, **self.parameters})
        run.record(samples=len(samples))
        best = samples.first.sample
        return of.Solution(np.array([best[v] for v in range(model.n_variables)], np.uint32))
