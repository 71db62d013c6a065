"""Commands that only look: `list`, `explain` and `doctor`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from onlinelin.cli.operating import Json, Url, printable, show, store_at, table
from onlinelin.errors import InvalidState, NotFound

if TYPE_CHECKING:
    from onlinelin.operations.doctor import Checkup


def learners(url: Url = None, as_json: Json = False) -> None:
    """List the learners in a store."""
    from onlinelin.operations.history import Stored

    found: list[dict[str, Any]] = []
    with store_at(url) as store:
        for name in store.names():
            try:
                found.append({"name": name} | Stored(store, name).standing().overview())
            except (InvalidState, NotFound) as error:
                found.append({"name": name, "error": str(error)})
    rows = [
        [
            printable(one["name"]),
            one["algorithm"],
            f"{one['decisions']:,}",
            f"{one['open']:,}",
            "frozen" if one["frozen"] else "learning",
        ]
        for one in found
        if "error" not in one
    ]
    lines = [table(["Name", "Algorithm", "Decisions", "Open", "State"], rows)] if rows else []
    lines += [f"{printable(one['name'])}: {one['error']}" for one in found if "error" in one]
    show(found, as_json, lines or ["The store has no learners."])


def explain(
    id: Annotated[str, Argument(help="A decision's id.", metavar="ID")],
    name: Annotated[str | None, Option(help="Its learner. By default, each is tried.")] = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Show what a decision chose, with what chance, and what became of it."""
    from onlinelin.operations import explaining
    from onlinelin.operations.history import Stored

    with store_at(url) as store:
        for each in [name] if name else store.names():
            try:
                if found := explaining.explain(Stored(store, each), id.strip()):
                    return show(found, as_json, _explanation(found))
            except (InvalidState, NotFound):
                if name:
                    raise
    raise NotFound(
        f"{'That learner did not issue' if name else 'No learner here issued'} this id. It may be "
        "mistyped or forged, or from a learner that was deleted."
    )


def _explanation(found: dict[str, Any]) -> Iterator[str]:
    for field, value in found.items():
        if value is not None and value is not False:
            yield f"{field.replace('_', ' '):14}{printable('yes' if value is True else str(value))}"
    if "action" not in found:
        yield "The id is genuine, but has been trimmed or restored away, or has yet to be sent."


def doctor(
    name: Annotated[
        str | None, Argument(help="A learner; by default, all.", metavar="NAME")
    ] = None,
    rate: Annotated[
        float | None,
        Option(help="Decisions a second to forecast for; by default, the latest.", min=0, max=1e9),
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 if there is a problem.")] = False,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Check persistence and eviction, and forecast memory."""
    from onlinelin.operations.doctor import examine

    with store_at(url) as store:
        found = examine(store, name, rate)
    show(asdict(found), as_json, _checkup(found))
    if strict and found.problems:
        raise typer.Exit(1)


def _checkup(found: "Checkup") -> Iterator[str]:
    from onlinelin.operations.times import span

    yield from (f"{fact}: {value}" for fact, value in found.facts.items())
    for one in found.learners:
        uses = "" if one.used_bytes is None else f"uses {one.used_bytes / 1e6:,.1f} MB, and "
        pace = f" at {one.rate:,.1f} decisions a second" if one.rate else " with a full log"
        reach = f" Its log then reaches back {span(one.log_seconds)}." if one.log_seconds else ""
        yield f"{one.name} {uses}will need up to {one.forecast_bytes / 1e6:,.1f} MB{pace}.{reach}"
    yield from (f"Problem: {problem}" for problem in found.problems)
    if not found.problems:
        yield "No problems found."


learners.__name__ = "list"
COMMANDS = [learners, explain, doctor]
