"""`onlinelin export`: a shared learner's decisions as a file."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from onlinelin.cli.operating import Json, Name, Url, Yes, confirm, learner_at, show
from onlinelin.errors import InvalidInput

if TYPE_CHECKING:
    from onlinelin.operations.exporting import Export


def export(
    name: Name,
    file: Annotated[Path, Argument(help="Ends in .parquet, .jsonl or .csv.", metavar="FILE")],
    bookmark: Annotated[
        Path | None,
        Option(help="Continue from this file if it exists, and then update it.", metavar="FILE"),
    ] = None,
    yes: Yes = False,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Write a learner's settled decisions, up to the oldest that is still open."""
    from rich.console import Console

    from onlinelin.operations import exporting
    from onlinelin.operations.files import replacing

    try:
        after = bookmark.read_text() if bookmark and bookmark.exists() else None
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Cannot read the bookmark {bookmark}: {error}") from None
    if bookmark and bookmark.resolve() == file.resolve():
        raise InvalidInput("The export and its bookmark need a file each.")
    if file.is_file() and after is None:
        confirm(f"This replaces {file}.", yes)
    # The bookmark moves only once the rows are on disk, so a crash can repeat rows but loses none.
    with (
        learner_at(url, name) as stored,
        replacing(bookmark) if bookmark else nullcontext() as marker,
        Console(stderr=True).status("Exporting") as spinner,
    ):
        done = exporting.export(
            (stored.store, name),
            file,
            after=after,
            progress=lambda rows: spinner.update(f"Exporting: {rows:,} rows"),
        )
        if marker:
            marker.write(f"{done.bookmark}\n".encode())
    document = _document(name, file, done)
    show(document, as_json, _report(document))
    if gap := document["gap"]:
        count = gap["decisions"]
        lost = (
            "The learner's history was replaced"
            if count is None
            else f"{count:,} decisions are missing"
        )
        typer.echo(f"Warning: {lost}. The log is complete only from {gap['until']}.", err=True)


def _document(name: str, file: Path, done: "Export") -> dict[str, Any]:
    from onlinelin.operations.times import stamp

    return {"name": name, "file": str(file), **vars(done)} | {
        "cut": done.cut and stamp(done.cut),
        "gap": done.gap and {"decisions": done.gap.decisions, "until": stamp(done.gap.until)},
    }


def _report(done: dict[str, Any]) -> Iterator[str]:
    yield f"Wrote {done['rows']:,} decisions to {done['file']}."
    if done["cut"]:
        yield (
            f"Held back from {done['cut']} on: {done['open']:,} open decisions, and "
            f"{done['held']:,} settled ones that would bias the log without them."
        )


COMMANDS = [export]
