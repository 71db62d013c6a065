"""What could lose a learner's state, and how much room it will need."""

from dataclasses import dataclass

from onlinelin.operations.history import Stored
from onlinelin.operations.summary import Summary
from onlinelin.operations.times import span
from onlinelin.serving import rules
from onlinelin.serving.records import HEADER
from onlinelin.serving.store import ENTRY_HEAD, ENTRY_TIME

# What Redis adds to an open ticket: its key in a hash and in a list, and their bookkeeping.
_LEDGER_OVERHEAD = 110


@dataclass(frozen=True)
class Checkup:
    name: str
    facts: dict[str, str]
    problems: list[str]
    used_bytes: int | None
    free_bytes: int | None
    retention: int
    rate: float | None
    """The decisions a second that the forecasts assume."""
    forecast_bytes: int
    """With a full log, and no decision answered before it expires."""
    log_seconds: float | None
    """How far back a full log reaches."""


def examine(stored: Stored, rate: float | None = None) -> Checkup:
    """`rate` is in decisions a second; by default, that of the latest decisions."""
    summary, found = Summary(stored, window=0), stored.store.diagnose(stored.name)
    standing, problems = summary.standing, list(found.problems)
    defined = standing.setup.definition
    wait, rate = defined.wait or 0.0, rate or summary.rate
    ticket = summary.ticket_bytes or HEADER.size + 8 * defined.actions.width
    record = ticket + 8 * (1 + defined.feedback.width) + ENTRY_HEAD.size + ENTRY_TIME.size
    log = found.retention + max(rules.SNAPSHOT_EVERY, standing.snapshot_bytes)
    snapshots = (rules.CHECKPOINTS + 1) * standing.snapshot_bytes
    forecast = round(log + snapshots + (rate or 0) * wait * (ticket + _LEDGER_OVERHEAD))
    reach = found.retention / record / rate if rate else None

    growth = forecast - (found.used_bytes or 0)
    if found.free_bytes is not None and growth > found.free_bytes:
        problems.append(
            f"It may grow by {growth / 1e6:,.1f} MB, and the store has {found.free_bytes / 1e6:,.1f} "
            "MB free. Give the store more room, or shorten `wait` or `retention`."
        )
    if reach is not None and reach < 2 * wait:
        problems.append(
            f"At this rate the log reaches back {span(reach)}, and outcomes take up to "
            f"{span(wait)}, so exports will have gaps. Raise `retention`: back up, then restore "
            "with --retention."
        )
    if standing.setup.frozen:
        problems.append("It is frozen, so it learns nothing. Run unfreeze when outcomes are sound.")
    return Checkup(
        stored.name,
        found.facts,
        problems,
        found.used_bytes,
        found.free_bytes,
        found.retention,
        rate,
        forecast,
        reach,
    )
