"""Commands that make a learner or change its course. None of them loses anything."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from onlinelin.cli.operating import (
    Json,
    MissingLoss,
    Name,
    Retention,
    Url,
    Wait,
    learner_at,
    missing,
    show,
)
from onlinelin.cli.specs import ALGORITHM_HELP, parse_algorithm
from onlinelin.errors import AlreadyExists, InvalidInput

if TYPE_CHECKING:
    from onlinelin.serving.controls import Setup

Arm = Annotated[str, Argument(help="The arm's name; for an edge, FROM>TO.", metavar="ARM")]


def create(
    name: Name,
    arms: Annotated[list[str], Argument(help="The arms' names.", metavar="ARM...")],
    wait: Wait,
    missing_loss: MissingLoss,
    algorithm: Annotated[str, Option(help=ALGORITHM_HELP, metavar="SPEC")] = "default",
    features: Annotated[
        Path | None, Option(help="A line of comma-separated numbers for each arm.", metavar="FILE")
    ] = None,
    loss_range: Annotated[
        tuple[float, float] | None,
        Option(help="The least and greatest possible loss. Clicks: -1 0.", metavar="LOW HIGH"),
    ] = None,
    min_probability: Annotated[float, Option(help="The least chance of any eligible arm.")] = 0,
    retention: Retention = None,
    integers: Annotated[bool, Option("--integers", help="The arms' names are integers.")] = False,
    exist_ok: Annotated[
        bool, Option("--exist-ok", help="Accept a learner of this name if it matches.")
    ] = False,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Make a shared learner. For clicks, try --wait 1800 --missing-loss 0."""
    import numpy as np

    from onlinelin.actions import Arms
    from onlinelin.sharing import connecting

    try:
        names = list(map(int, arms)) if integers else arms
        rows = np.loadtxt(features, delimiter=",", encoding="utf-8-sig") if features else None
    except (ValueError, OSError) as error:
        raise InvalidInput(f"Cannot read the arms or their features: {error}") from None
    with learner_at(url, name) as stored:
        created = name not in stored.store.names()
        if not (created or exist_ok):
            raise AlreadyExists(f"{name!r} exists, and was left alone. --exist-ok checks it.")
        connecting.create(
            stored.store,
            name,
            Arms(names, rows),
            parse_algorithm(algorithm),
            wait=wait,
            missing_loss=missing(missing_loss),
            exist_ok=exist_ok,
            loss_range=loss_range,
            min_probability=min_probability,
            retention=connecting.RETENTION if retention is None else retention,
        ).close()
        facts = stored.standing().overview()
    done = f"Created {name!r}" if created else f"{name!r} already exists, as asked"
    line = f"{done}: {facts['algorithm']} on {facts['actions']}."
    show({"name": name, "created": created} | facts, as_json, [line])


def pause(name: Name, arm: Arm, url: Url = None, as_json: Json = False) -> None:
    """Stop choosing an arm. Its outcomes in flight still count."""
    _set_paused(True, url, name, arm, as_json)


def resume(name: Name, arm: Arm, url: Url = None, as_json: Json = False) -> None:
    """Choose a paused arm again."""
    _set_paused(False, url, name, arm, as_json)


def add_arm(
    name: Name,
    arm: Annotated[
        str, Argument(help="Its name: an integer, if it and all the others are.", metavar="ARM")
    ],
    features: Annotated[
        str | None, Option(help="Such as 1,0.5, if the other arms have them.", metavar="NUMBERS")
    ] = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Add an arm, and keep all that has been learned."""
    from onlinelin.operations.steering import name_for, steer
    from onlinelin.serving.controls import AddArm

    try:
        row = None if features is None else list(map(float, features.split(",")))
    except ValueError:
        raise InvalidInput(f"--features must be numbers such as 1,0.5; got {features!r}.") from None
    with learner_at(url, name) as stored:
        new = name_for(stored.standing().setup, arm)
        _report(name, steer(stored, AddArm(new, row, {})), f"Added {new!r} to {name!r}.", as_json)


def freeze(name: Name, url: Url = None, as_json: Json = False) -> None:
    """Keep serving and logging, but stop learning: for when outcomes cannot be trusted."""
    _set_frozen(
        True, f"Froze {name!r}. It serves and logs, and does not learn.", url, name, as_json
    )


def unfreeze(name: Name, url: Url = None, as_json: Json = False) -> None:
    """Learn again, but never from a decision that was made while frozen."""
    _set_frozen(False, f"{name!r} is learning again.", url, name, as_json)


def _set_paused(paused: bool, url: str | None, name: str, arm: str, as_json: bool) -> None:
    from onlinelin.operations.steering import name_for, steer
    from onlinelin.serving.controls import Pause, Resume

    with learner_at(url, name) as stored:
        found = name_for(stored.standing().setup, arm)
        setup = steer(stored, (Pause if paused else Resume)(found))
    _report(name, setup, f"{'Paused' if paused else 'Resumed'} {found!r} in {name!r}.", as_json)


def _set_frozen(frozen: bool, done: str, url: str | None, name: str, as_json: bool) -> None:
    from onlinelin.operations.steering import steer
    from onlinelin.serving.controls import SetFrozen

    with learner_at(url, name) as stored:
        _report(name, steer(stored, SetFrozen(frozen)), done, as_json)


def _report(name: str, setup: "Setup", done: str, as_json: bool) -> None:
    numbers = setup.definition.actions.numbers
    paused = [arm for arm, number in numbers.items() if number in setup.paused]
    document = {"name": name, "arms": list(numbers), "paused": paused, "frozen": setup.frozen}
    show(document, as_json, [done])


COMMANDS = [create, pause, resume, add_arm, freeze, unfreeze]
