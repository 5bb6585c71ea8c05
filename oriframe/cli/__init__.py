"""The `oriframe` command. Each subcommand has its own module."""

import atexit
import contextlib
import gc
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Annotated

import typer

from .. import files
from ..errors import OriframeError
from . import compare, compilation, convert, info, lift, new_plugin, plugins, quadratize, solve
from .command import StrictCommand
from .terminal import print_line

app = typer.Typer(
    help="MAP inference in higher-order and multi-label Markov random fields.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "solve": solve.solve_model,
    "info": info.describe_model,
    "convert": convert.convert_model,
    "quadratize": quadratize.quadratize_model,
    "lift": lift.lift_labels,
    "compare": compare.compare_pipelines,
    "compile": compilation.fill_kernel_cache,
    "plugins": plugins.list_plugins,
    "new-plugin": new_plugin.create_plugin,
}
for _name, _function in _COMMANDS.items():
    app.command(_name, cls=StrictCommand)(_function)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"oriframe {version('oriframe')}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    show_version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line. An error in the input exits with code 2 and no traceback."""
    # At exit, the interpreter would spend a quarter of a small solve on collecting Numba's objects.
    atexit.register(gc.freeze)
    try:
        try:
            app(arguments, prog_name="oriframe")
        finally:
            _flush_stdout()
    except (OriframeError, MemoryError, OSError) as error:
        message = f"out of memory. {error}".strip() if isinstance(error, MemoryError) else error
        print_line(f"error: {message}", "red", stderr=True)
        raise SystemExit(2) from None


def _flush_stdout() -> None:
    """Raise FormatError if redirected output cannot be written, for example on a full disk."""
    with files.prefix_errors_with_path("standard output"):
        try:
            print(end="", flush=True)
        except OSError:
            with contextlib.suppress(OSError):
                sys.stdout.close()  # prevents a second failing flush at interpreter exit
            raise
