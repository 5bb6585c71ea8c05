"""The Recycle step of Alahari, Kohli and Torr (2008): expansions reuse their earlier flows."""

from typing import Literal

import attrs

import oriframe as of
from oriframe.plugin_api import FlowRecycling


@attrs.frozen
class Recycle(of.Preprocessor):
    """Makes `expansion` store its flows, and update only what changed.

    Parameters
    ----------
    graphs : {"per-label", "single"}
        One flow for each label, or a single one that passes from label to label.
    megabytes : float
        The memory limit of the flows. The labels that exceed it share one flow.
    """

    paper = "Alahari, Kohli and Torr (2008)"
    accepts = of.Accepts(factor_types=(of.Factors,))
    keeps = of.Keeps.EVERY_ENERGY
    renumbers = False

    graphs: Literal["per-label", "single"] = "per-label"
    megabytes: float = attrs.field(default=2048.0, validator=attrs.validators.ge(0))

    @property
    def is_optional_in_batch(self) -> bool:
        return True

    def get_upstream_hints(self) -> tuple[FlowRecycling]:
        return (FlowRecycling(self.megabytes * 2**20 if self.graphs == "per-label" else 0),)

    def simplify(self, problem: of.Problem, run: of.Run) -> of.Simplified:
        return of.Simplified.to(problem.with_hint(*self.get_upstream_hints()))
