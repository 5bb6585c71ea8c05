"""Text for terminals: escaping and tables."""

import io
from collections.abc import Container, Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

#: A console width at which no line is wrapped.
UNLIMITED_WIDTH = 10_000


def escape_control_characters(text: object) -> str:
    """Return `text` with each non-printable character replaced by its escape sequence."""
    if (text := str(text)).isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def format_table(
    rows: Iterable[Sequence[object]],
    columns: Sequence[str] = (),
    right_aligned: Container[str] = (),
    console: Console | None = None,
) -> str:
    """Format `rows` for `console`, or as plain text. Cells are never parsed as markup."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[Text(escape_control_characters(cell)) for cell in row] for row in rows]
    table = Table(box=None, show_header=bool(columns), pad_edge=False)
    for name in columns or [""] * max(map(len, cells), default=0):
        header = Text(escape_control_characters(name))
        table.add_column(
            header, justify="right" if name in right_aligned else "left", overflow="fold"
        )
    for row in cells:
        table.add_row(*row)
    console = console or Console(
        file=io.StringIO(), width=UNLIMITED_WIDTH, color_system=None, force_jupyter=False
    )
    with console.capture() as captured:
        console.print(table)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())
