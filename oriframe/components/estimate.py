"""What a component expects to cost, by which `auto` schedules it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import attrs

if TYPE_CHECKING:
    from .interfaces import Component


@attrs.frozen
class Estimate:
    """The answer of `Solver.estimate_work` or `Preprocessor.estimate_work`.

    Attributes
    ----------
    component : Component
        What to run: the component itself, or a copy whose options fit the budget.
    work : float
        The expected cost. A work unit is about a nanosecond of one core.
    reason : str
        Why it applies, in a few words, for the stage figure `reason`.
    priority : float, default 1
        Its share of the work. With 1 or more it is a method of choice, and runs at least once
        unless the gap closes first. With 0.01 it waits until others have had 100 times its work.
        With 0 it does not run.
    is_conclusive : bool, default False
        Whether the call will either prove its answer or quickly refuse the model.
    restarts : bool, default False
        Whether the solver is called as if it ran alone: with the solve's seed and no warm start.
        Its answer then replaces the best labels in each region where it is better.
    max_work : float, default inf
        The total work up to which its gains prolong a solve that has no time limit: about that of
        its default options.
    """

    component: Component
    work: float = attrs.field(converter=float, validator=attrs.validators.ge(0))
    reason: str
    priority: float = attrs.field(default=1.0, converter=float, validator=attrs.validators.ge(0))
    is_conclusive: bool = False
    restarts: bool = False
    max_work: float = math.inf
