"""Running a pipeline and verifying its result."""

from .arguments import SolveOptions, check_solve_arguments
from .batch import solve_batch
from .certificates import compute_persistency_error, transfer_certificate
from .certification import solve_certified
from .dask_client import connect_to_dask
from .pipeline import Pipeline, create_loader, override_pipeline, solve
from .progress import Observer
from .run import Run
from .session import Session
from .updates import prepare_stage_updates
from .verification import verify_solution

__all__ = [
    "Observer",
    "Pipeline",
    "Run",
    "Session",
    "SolveOptions",
    "check_solve_arguments",
    "compute_persistency_error",
    "connect_to_dask",
    "create_loader",
    "override_pipeline",
    "prepare_stage_updates",
    "solve",
    "solve_batch",
    "solve_certified",
    "transfer_certificate",
    "verify_solution",
]
