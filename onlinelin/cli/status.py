"""`onlinelin status`: how a learner is doing."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from onlinelin.cli.operating import Json, Name, Url, figure, learner_at, printable, show, table

if TYPE_CHECKING:
    from rich.console import RenderableType

    from onlinelin.operations.summary import Arm, Summary

MOST_ARMS_SHOWN = 30


def status(
    name: Name,
    window: Annotated[
        float, Option(help="How long a period the mean losses are of.", metavar="SECONDS")
    ] = 3_600,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Show a learner's counts, and each arm's share of traffic and mean loss."""
    from onlinelin.checks import seconds
    from onlinelin.operations.summary import Summary

    with learner_at(url, name) as stored:
        summary = Summary(stored, seconds(window, "--window"))
    arms = summary.arms()
    show(_document(name, summary, arms), as_json, _report(name, summary, arms))


def _document(name: str, summary: "Summary", arms: "list[Arm]") -> dict[str, Any]:
    from onlinelin.operations.times import stamp

    standing = summary.standing
    return {
        "name": name,
        **standing.overview(),
        "paused": [arm.name for arm in arms if arm.paused],
        "now": stamp(standing.now),
        "last_update": summary.last_update and stamp(summary.last_update),
        "oldest_open": stamp(summary.end) if standing.open else None,
        "shares_of": len(summary.recent),
        "window": [stamp(summary.start), stamp(summary.end)],
        "outcomes": summary.outcomes,
        "held": summary.held,
        "mean_loss": summary.mean_loss,
        "arms": list(map(asdict, arms)),
    }


def _report(name: str, summary: "Summary", arms: "list[Arm]") -> Iterator["RenderableType"]:
    from onlinelin.operations.batch import label
    from onlinelin.operations.times import span, stamp

    standing, facts = summary.standing, summary.standing.overview()
    now, wait, missing = standing.now, facts["wait"], facts["missing_loss"]
    state = "FROZEN: it serves and logs, and does not learn" if facts["frozen"] else "learning"
    yield f"{name}: {facts['algorithm']} on {printable(facts['actions'])}, {state}."
    fate = "is dropped" if missing is None else f"expires with a loss of {missing:g}"
    yield f"A decision with no outcome in {span(wait)} {fate}."
    counts = (f"{facts[how]:,} {how}" for how in ("observed", "expired", "cancelled", "open"))
    yield f"Decisions: {facts['decisions']:,} ({', '.join(counts)})."
    if any(standing.refused.values()):
        refused = (f"{count:,} {why}" for why, count in standing.refused.items())
        yield f"Outcomes that changed nothing: {', '.join(refused)}."
    if standing.open:
        overdue = " It is overdue, and expires once traffic resumes." * (
            now - summary.end > wait + 1
        )
        yield f"The oldest open decision is {span(now - summary.end)} old.{overdue}"
    if last := summary.last_update:
        yield f"Last update: {stamp(last)}, {span(max(now - last, 0))} ago."

    if len(arms) > MOST_ARMS_SHOWN:
        yield f"The {MOST_ARMS_SHOWN} paused or busiest of {len(arms):,} arms. --json has them all."
        arms = sorted(arms, key=lambda arm: (not arm.paused, -(arm.share or 0)))[:MOST_ARMS_SHOWN]
    rows = [
        [
            printable(label(arm.name)) + " (paused)" * arm.paused,
            figure(arm.share, ".1%"),
            figure(arm.mean_loss, "z.4g"),
            f"{arm.outcomes:,}",
        ]
        for arm in arms
    ]
    rows.append(["(all)", "", figure(summary.mean_loss, "z.4g"), f"{summary.outcomes:,}"])
    yield table(["Arm", "Share", "Mean loss", "Outcomes"], rows)
    if summary.recent and any(arm.share for arm in arms):
        since = span(max(now - summary.recent.decided_at.min(), 0))
        yield f"Shares are of the latest {len(summary.recent):,} decisions, over the last {since}."
    if summary.outcomes:
        yield f"Losses are of decisions from {stamp(summary.start)} to {stamp(summary.end)}."
    if summary.held:
        yield f"{summary.held:,} newer outcomes are left out until all older decisions settle."


COMMANDS = [status]
