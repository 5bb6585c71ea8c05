"""Building components from names, tables and TOML files, and describing their options."""

from .defaults import (
    DEFAULT_FORMAT,
    DEFAULT_ORI_REDUCTION,
    DEFAULT_QUADRATIZATION,
    DEFAULT_REDUCTION,
    DEFAULT_SOLVER,
)
from .export import to_config_value
from .loader import Config, Loader
from .metadata import (
    describe_declarations,
    describe_parameters,
    get_description,
    get_install_command,
    get_summary,
)
from .options import get_options, is_resolved
from .overrides import apply_overrides
from .schema import build_config_schema
from .toml_files import format_toml

__all__ = [
    "DEFAULT_FORMAT",
    "DEFAULT_ORI_REDUCTION",
    "DEFAULT_QUADRATIZATION",
    "DEFAULT_REDUCTION",
    "DEFAULT_SOLVER",
    "Config",
    "Loader",
    "apply_overrides",
    "build_config_schema",
    "describe_declarations",
    "describe_parameters",
    "format_toml",
    "get_description",
    "get_install_command",
    "get_options",
    "get_summary",
    "is_resolved",
    "to_config_value",
]
