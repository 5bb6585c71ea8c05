"""Component interfaces, the data that they exchange, and the registry."""

from .batch import BatchFunction, BatchProblem, BatchSolution
from .cache import Cache, CacheKey
from .declarations import Accepts, Extra, Keeps
from .estimate import Estimate
from .flow import MaxFlow, Network
from .format import Format
from .hints import FlowRecycling, InitialFlows, Resumption, WarmStartCandidate, WarmStartRequest
from .hookspecs import hookimpl
from .interfaces import Component, Preprocessor, Reduction, Solver
from .plugin_files import PluginFile, get_plugin_files, load_plugin
from .problem import MinMarginals, Problem, Reduced, Simplified, Solution
from .registry import ComponentClass, Registry, components_in, default_registry, register
from .result import Progress, Result, Size, Stage
from .updates import UpdateFunction, UpdateSolution

__all__ = [
    "Accepts",
    "BatchFunction",
    "BatchProblem",
    "BatchSolution",
    "Cache",
    "CacheKey",
    "Component",
    "ComponentClass",
    "Estimate",
    "Extra",
    "FlowRecycling",
    "Format",
    "InitialFlows",
    "Keeps",
    "MaxFlow",
    "MinMarginals",
    "Network",
    "PluginFile",
    "Preprocessor",
    "Problem",
    "Progress",
    "Reduced",
    "Reduction",
    "Registry",
    "Result",
    "Resumption",
    "Simplified",
    "Size",
    "Solution",
    "Solver",
    "Stage",
    "UpdateFunction",
    "UpdateSolution",
    "WarmStartCandidate",
    "WarmStartRequest",
    "components_in",
    "default_registry",
    "get_plugin_files",
    "hookimpl",
    "load_plugin",
    "register",
]
