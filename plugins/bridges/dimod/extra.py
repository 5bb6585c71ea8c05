"""The optional dependency dimod."""

from typing import Any

import oriframe as of
from oriframe.plugin_api import pause_timer

DIMOD = of.Extra("dimod", "dimod")


def import_dimod(caller: str) -> Any:
    """Return the dimod module; raise ConfigError, naming `caller`, if it is not installed."""
    DIMOD.require(caller)
    with pause_timer():
        import dimod
    return dimod
