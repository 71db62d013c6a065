"""What could lose a learner's state, and how much room it will need."""

from collections.abc import Iterator
from dataclasses import dataclass

from onlinelin.errors import InvalidState, NotFound
from onlinelin.operations.history import Stored
from onlinelin.operations.summary import Summary
from onlinelin.operations.times import span
from onlinelin.serving.controls import Setup
from onlinelin.serving.entries import ENTRY_HEAD, ENTRY_TIME
from onlinelin.serving.records import HEADER
from onlinelin.sharing import rules
from onlinelin.sharing.store import Diagnosis, Store

# What Redis adds to an open ticket: its key in a hash and in a list, and their bookkeeping.
_LEDGER_OVERHEAD = 110


@dataclass(frozen=True)
class Forecast:
    name: str
    used_bytes: int | None
    retention: int
    rate: float | None
    """The decisions a second that it assumes."""
    forecast_bytes: int
    """With a full log, and no decision answered before it expires."""
    log_seconds: float | None
    """How far back a full log reaches."""


@dataclass(frozen=True)
class Checkup:
    facts: dict[str, str]
    free_bytes: int | None
    learners: list[Forecast]
    problems: list[str]


def examine(store: Store, name: str | None = None, rate: float | None = None) -> Checkup:
    """One learner, or all. `rate` is in decisions a second; by default, that of the latest."""
    names = [name] if name else store.names()
    server = store.diagnose(names[0] if names else "any")
    problems, forecasts = list(server.problems), []
    for each in names:
        try:
            summary = Summary(Stored(store, each), window=0)
        except (InvalidState, NotFound) as error:
            if name:
                raise
            problems.append(f"{each!r} cannot be read. {error}")
            continue
        found = store.diagnose(each)  # In a cluster, each may be on a server of its own.
        forecasts.append(_forecast(each, summary, found, rate or summary.rate))
        problems += [*found.problems, *_concerns(summary.standing.setup, forecasts[-1])]
    growth = sum(one.forecast_bytes - (one.used_bytes or 0) for one in forecasts)
    if server.free_bytes is not None and growth > server.free_bytes:
        problems.append(
            f"The store has {server.free_bytes / 1e6:,.1f} MB free, and may need "
            f"{growth / 1e6:,.1f} MB more. Give it more room, or shorten `wait` or `retention`."
        )
    return Checkup(server.facts, server.free_bytes, forecasts, list(dict.fromkeys(problems)))


def _forecast(name: str, summary: Summary, found: Diagnosis, rate: float | None) -> Forecast:
    standing, defined = summary.standing, summary.standing.setup.definition
    ticket = summary.ticket_bytes or HEADER.size + 8 * defined.actions.width
    record = ticket + 8 * (1 + defined.feedback.width) + ENTRY_HEAD.size + ENTRY_TIME.size
    log = found.retention + max(rules.SNAPSHOT_EVERY, standing.snapshot_bytes)
    snapshots = (rules.CHECKPOINTS + 1) * standing.snapshot_bytes
    ledger = (rate or 0) * (defined.wait or 0) * (ticket + _LEDGER_OVERHEAD)
    reach = found.retention / record / rate if rate else None
    total = round(log + snapshots + ledger)
    return Forecast(name, found.used_bytes, found.retention, rate, total, reach)


def _concerns(setup: Setup, forecast: Forecast) -> Iterator[str]:
    wait, reach = setup.definition.wait or 0, forecast.log_seconds
    if reach is not None and reach < 2 * wait:
        yield (
            f"The log of {forecast.name!r} will reach back {span(reach)}, and outcomes take up to "
            f"{span(wait)}, so exports will have gaps. To keep more, back it up and restore it "
            "with --retention."
        )
    if setup.frozen:
        yield f"{forecast.name!r} is frozen, so it learns nothing until you unfreeze it."
