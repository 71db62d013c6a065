"""How the demo and comparisons look in a terminal."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress
    from rich.table import Table


def progress_bar() -> "Progress":
    """It goes to standard error, only if that is a terminal, and leaves nothing behind."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    label = TextColumn("{task.description}", markup=False)
    columns = BarColumn(12), TaskProgressColumn(), TimeElapsedColumn(), label
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def plain_table(name: str, *figures: str) -> "Table":
    """A column of names, and then columns of numbers."""
    from rich import box
    from rich.table import Column, Table

    columns = (Column(heading, justify="right", overflow="fold") for heading in figures)
    return Table(Column(name, overflow="fold"), *columns, box=box.SIMPLE_HEAD, pad_edge=False)
