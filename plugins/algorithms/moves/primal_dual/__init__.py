"""Expansions that keep a flow for each edge and label, and search only where an excess is left."""

from .solver import PrimalDualCutSolver

__all__ = ["PrimalDualCutSolver"]
