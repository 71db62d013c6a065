"""Commands that save a learner, or destroy some of it. Those ask first, and save it first."""

import secrets
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

from typer import Argument, Option

from onlinelin.cli.operating import (
    Json,
    MissingLoss,
    Name,
    Retention,
    Url,
    Wait,
    Yes,
    confirm,
    learner_at,
    missing,
    show,
)
from onlinelin.errors import InvalidInput, InvalidState, NotFound

if TYPE_CHECKING:
    from onlinelin.operations.history import Stored

SaveTo = Annotated[
    Path, Option("--backup-dir", help="Where to save the learner first.", metavar="DIRECTORY")
]
NoBackup = Annotated[bool, Option("--no-backup", help="Do not save the learner first.")]


def backup(
    name: Name,
    file: Annotated[
        Path | None,
        Argument(help="A file or a directory; by default, this directory.", metavar="FILE"),
    ] = None,
    yes: Yes = False,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Save a learner with its open decisions. Keep the file private: it can sign ids."""
    with learner_at(url, name) as stored:
        if file and file.is_file():
            confirm(f"This replaces {file}.", yes)
        path = _save(stored, file or Path())
    document = {"name": name, "backup": str(path), "bytes": path.stat().st_size}
    show(document, as_json, [f"Saved {name!r} to {path}."])


def restore(
    name: Name,
    file: Annotated[Path, Argument(help="A backup, or a saved Learner.", metavar="FILE")],
    wait: Wait = None,
    missing_loss: MissingLoss = None,
    retention: Retention = None,
    backup_dir: SaveTo = Path(),
    no_backup: NoBackup = False,
    yes: Yes = False,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Publish a saved learner under a name, in place of any that has it."""
    from onlinelin.operations import restoring

    with learner_at(url, name) as stored:
        try:
            learner = restoring.loaded(file.read_bytes(), wait, missing(missing_loss))
        except OSError as error:
            raise InvalidInput(f"Cannot read {file}: {error.strerror}.") from None
        saved, exists = None, name in stored.store.names()
        if exists:
            theirs = f"{learner.algorithm!r} on {learner.actions!r}, {learner.status().decisions:,}"
            confirm(
                f"This replaces {_described(stored)} and its log with {file} ({theirs} decisions).",
                yes,
            )
            saved = _save_first(stored, None if no_backup else backup_dir)
        restoring.restore(stored.store, name, learner, replace=exists, retention=retention).close()
        facts = stored.standing().overview()
    done = f"Restored {name!r}: {facts['decisions']:,} decisions, {facts['open']:,} of them open."
    show({"name": name, "backup": saved} | facts, as_json, [done, *_undo(saved)])


def rollback(
    name: Name,
    to: Annotated[
        str,
        Option(
            help="Such as 2027-01-02T18:00Z, or how long ago: 90s, 15m, 2h, 1d.", metavar="TIME"
        ),
    ],
    backup_dir: SaveTo = Path(),
    no_backup: NoBackup = False,
    yes: Yes = False,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Go back to the model of an earlier time. Arms, pauses, counts and the log stay."""
    from onlinelin.operations.steering import model_at, steer
    from onlinelin.operations.times import read_time, span, stamp

    with learner_at(url, name) as stored:
        now = stored.standing().now
        then = read_time(to, now)
        earlier = model_at(stored, then)
        confirm(
            f"{name!r} will forget the {earlier.forgotten:,} decisions settled since "
            f"{stamp(then)}, {span(now - then)} ago.",
            yes,
        )
        saved = _save_first(stored, None if no_backup else backup_dir)
        steer(stored, earlier.control, earlier.seen)
    document = {"name": name, "to": stamp(then), "forgotten": earlier.forgotten, "backup": saved}
    show(document, as_json, [f"Rolled {name!r} back to {stamp(then)}.", *_undo(saved)])


def delete(
    name: Name,
    backup_dir: SaveTo = Path(),
    no_backup: NoBackup = False,
    yes: Yes = False,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Remove a learner and its log from the store."""
    with learner_at(url, name) as stored:
        if name not in stored.store.names() and not stored.store.diagnose(name).used_bytes:
            stored.standing()  # Says which names there are.
        confirm(f"This deletes {_described(stored)} and its log.", yes)
        saved = _save_first(stored, None if no_backup else backup_dir)
        stored.store.delete(name)
    document = {"name": name, "deleted": True, "backup": saved}
    show(document, as_json, [f"Deleted {name!r}.", *_undo(saved)])


def _save(stored: "Stored", path: Path) -> Path:
    from onlinelin.operations import restoring
    from onlinelin.operations.files import PRIVATE, replacing

    if path.is_dir():
        when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        path /= f"{quote(stored.name, safe=''):.100}-{when}-{secrets.token_hex(2)}.backup"
    state = restoring.backup(stored)
    with replacing(path, PRIVATE) as file:
        file.write(state)
    return path


def _save_first(stored: "Stored", directory: Path | None) -> str | None:
    if directory is None:
        return None
    try:
        if not directory.is_dir():
            raise InvalidInput(f"{directory} is not a directory.")
        return str(_save(stored, directory))
    except (InvalidInput, NotFound) as error:
        raise type(error)(
            f"Nothing was changed, since it could not be saved first. {error} "
            "Pass --no-backup to go on without a copy."
        ) from None


def _described(stored: "Stored") -> str:
    try:
        facts = stored.standing().overview()
    except (InvalidState, NotFound):
        return f"{stored.name!r} (which cannot be read)"
    return f"{stored.name!r} ({facts['decisions']:,} decisions, {facts['open']:,} open)"


def _undo(saved: str | None) -> list[str]:
    return [f"To undo this, restore {saved}"] if saved else []


COMMANDS = [backup, restore, rollback, delete]
