"""Arguments and options that several subcommands have."""

from pathlib import Path
from typing import Annotated

import typer

from ..components import load_plugin

ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model file. Its suffix selects the format.")
]
EvidenceOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--evidence",
        "-e",
        metavar="E",
        help="NAME=STATE, or a file: UAI, .json, or for solve a .csv of many rows. Repeatable.",
    ),
]
FormatName = Annotated[
    str | None, typer.Option("--format", metavar="NAME", help="Read MODEL as this format.")
]
TimeLimit = Annotated[
    float | None,
    typer.Option("--time-limit", "-t", metavar="S", min=0, help="Seconds, without compilation."),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Equal seeds give equal results.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="PATH=VALUE", help="Override an option, as in solver.cycles=2; repeatable."
    ),
]


def _load_plugins(paths: list[Path] | None) -> list[Path] | None:
    for path in paths or ():
        load_plugin(path)
    return paths


#: The files are loaded while the arguments are parsed, so a command need not read this one.
PluginFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin",
        metavar="FILE",
        callback=_load_plugins,
        help="Load the components of a Python file; repeatable.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
