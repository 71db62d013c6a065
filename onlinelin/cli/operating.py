"""What the operator's commands share: their options, their questions and their output."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from onlinelin.cli.display import plain_table
from onlinelin.errors import InvalidInput

if TYPE_CHECKING:
    from rich.console import RenderableType

    from onlinelin.operations.history import Stored
    from onlinelin.sharing.store import Store

Name = Annotated[str, Argument(help="The learner's name.", metavar="NAME")]
Url = Annotated[
    str | None,
    Option(
        envvar="ONLINELIN_URL",
        help="The store, such as redis://host:6379/0. The variable keeps a password out of ps.",
        metavar="URL",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
Wait = Annotated[
    float | None, Option(help="How long a decision awaits its outcome.", metavar="SECONDS")
]
MissingLoss = Annotated[
    str | None,
    Option(help="The loss of a decision that is never answered, or 'drop'.", metavar="LOSS"),
]
Retention = Annotated[
    int | None, Option(help="How much log the store keeps.", metavar="BYTES", min=0)
]


@contextmanager
def store_at(url: str | None) -> Iterator["Store"]:
    from onlinelin.operations.history import visit

    if not url:
        raise InvalidInput("Name the store with --url, or with the variable ONLINELIN_URL.")
    with visit(url) as store:
        yield store


@contextmanager
def learner_at(url: str | None, name: str) -> Iterator["Stored"]:
    from onlinelin.operations.history import Stored

    if "://" in name:  # Other errors would show the name, and so the password.
        raise InvalidInput("Give the learner's name here, and the store's URL with --url.")
    with store_at(url) as store:
        yield Stored(store, name)


def missing(text: str | None) -> Any:
    """`missing_loss`, from its option."""
    from onlinelin.serving.definition import UNSET

    try:
        return UNSET if text is None else None if text.lower() in ("drop", "none") else float(text)
    except ValueError:
        raise InvalidInput(f"--missing-loss must be a number or 'drop'; got {text!r}.") from None


def confirm(warning: str, yes: bool) -> None:
    if yes:
        return
    try:
        agreed = typer.confirm(f"{warning} Go on?", err=True)
    except typer.Abort:
        agreed = False
        typer.echo(err=True)
    if not agreed:
        sys.exit(
            "Nothing was changed."
            + " To go on without asking, pass --yes." * (not sys.stdin.isatty())
        )


def show(document: Any, as_json: bool, lines: "Iterable[RenderableType]") -> None:
    """Print the document for a program, or the lines for a person."""
    if as_json:
        typer.echo(json.dumps(document, indent=2, allow_nan=False))
        return
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    for line in lines:
        console.print(line, soft_wrap=isinstance(line, str))


def table(headings: list[str], rows: Iterable[Iterable[str]]) -> "RenderableType":
    made = plain_table(*headings)
    for row in rows:
        made.add_row(*row)
    return made


def printable(text: str) -> str:
    """Users' text must not reach the terminal with control characters in it."""
    return text if text.isprintable() and text else repr(text)


def figure(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
