"""The exception hierarchy, and the messages that all layers share."""

import difflib
import numbers
from collections.abc import Iterable
from typing import Any, Self


class OriframeError(Exception):
    """The base class of every error about a user's input."""


class ModelError(OriframeError, ValueError):
    """A model or a labelling is malformed."""


class ConfigError(OriframeError, ValueError):
    """A pipeline or an argument of a solve is malformed."""


class UnsupportedModelError(ConfigError):
    """A component does not support the model that it would receive."""


class FormatError(OriframeError, ValueError):
    """A file cannot be read or written."""


class LimitError(OriframeError, ValueError):
    """The input exceeds a limit, such as one in `oriframe.limits`."""


class PluginError(OriframeError):
    """A plugin failed to load, raised an exception, or violated its contract."""

    @classmethod
    def from_exception(cls, owner: str, error: BaseException) -> Self:
        """Create the error that reports an unexpected exception from the plugin `owner`."""
        return cls(f"{owner} raised {type(error).__name__}: {error}")


class OutOfTimeError(Exception):
    """Ends a stage that has no solution at its deadline. `Run.solve` catches it."""


def format_unknown_name(what: str, name: object, allowed: Iterable[str]) -> str:
    """Format the error message for a name that is not one of `allowed`.

    Parameters
    ----------
    what : str
        The kind of name, such as ``"solver"``.
    name : object
        The rejected name.
    allowed : iterable of str
        The valid names.

    Returns
    -------
    str
        A message with the closest valid name, if one is close, and the list of all.
    """
    names = sorted(allowed)
    matches = difflib.get_close_matches(str(name).lower(), names, n=1)
    suggestion = f" Did you mean {matches[0]!r}?" if matches else ""
    return f"unknown {what} {name!r}.{suggestion} Allowed: {', '.join(names) or 'none'}."


def require_number(name: str, value: Any, number_type: Any, minimum: int) -> None:
    """Raise ConfigError unless `value` is a `number_type` of at least `minimum`."""
    if isinstance(value, bool) or not (isinstance(value, number_type) and value >= minimum):
        expected = "an integer" if number_type is numbers.Integral else "a number"
        raise ConfigError(f"{name} must be {expected} >= {minimum}, not {value!r}")
