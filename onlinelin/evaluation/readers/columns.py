"""Which column of a table plays which role."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onlinelin.errors import InvalidInput

# Only names that leave no doubt. A role's own name wins over the others. "weight" is missing on
# purpose: in a bandit log it is as likely to be an importance weight as a sampling weight.
SPELLINGS = {
    "action": ("action", "arm", "item_id", "action_id", "arm_id", "chosen_action", "variant"),
    "probability": ("probability", "prob", "propensity", "propensity_score", "pscore"),
    "loss": ("loss", "cost"),
    "reward": ("reward", "click", "clicks", "clicked", "conversion", "converted"),
    "context": ("context",),
    "eligible": ("eligible",),
    "features": ("features",),
    "measure": ("measure",),
    "settled": ("settled",),
}
# An export has the first two columns, and the others then go with its `features`.
EXPORT_MARKS, EXPORT_FEATURES = {"measure", "settled"}, ("feature_names", "arm_features")
SLATE_COLUMNS = ("marginals", "feedback")  # The first marks a log of slates.
OPEN_BANDIT = {"item_id", "position", "click", "propensity_score"}


class Wanted(NamedTuple):
    """What the user said about the log."""

    named: Mapping[str, str]
    features: bool | Sequence[str]
    uniform: bool


class Layout(NamedTuple):
    """Positions in the header."""

    header: Sequence[str]
    roles: Mapping[str, int]
    features: Sequence[int]
    open_bandit: bool

    @property
    def exported(self) -> bool:
        return self.roles.keys() >= EXPORT_MARKS

    @property
    def used(self) -> list[int]:
        return sorted({*self.roles.values(), *self.features})


def plain(name: str) -> str:
    """A header with its case, spaces and punctuation taken out of account."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def recognised(header: Sequence[str], wanted: Wanted) -> int:
    """How many roles these cells could name."""
    names = set(map(plain, header))
    spellings = SPELLINGS | {role: (plain(name),) for role, name in wanted.named.items()}
    return sum(not names.isdisjoint(options) for options in spellings.values())


def find_layout(header: Sequence[str], wanted: Wanted) -> Layout:
    names = list(map(plain, header))
    listing = f"The columns are {list(header[:20])}{' and more' * (len(header) > 20)}."

    def only(places: list[int], role: str) -> int:
        if len(places) > 1:
            rivals = [header[place] for place in places]
            raise InvalidInput(f"any of {rivals} could be the {role}. Name one, or rename them.")
        return places[0]

    def find(name: str, role: str) -> int:
        exact = [place for place, cell in enumerate(header) if cell == name]
        places = exact or [place for place, cell in enumerate(names) if cell == plain(name)]
        if not places:
            raise InvalidInput(f"there is no column {name!r} for the {role}. {listing}")
        return only(places, role)

    roles = {role: find(name, role) for role, name in wanted.named.items()}
    given = set(roles) | ({"loss", "reward"} if {"loss", "reward"} & set(roles) else set())
    if wanted.features is not True:
        given.add("features")
    free = {place: name for place, name in enumerate(names) if place not in roles.values()}
    for role, spellings in SPELLINGS.items():
        own = [place for place, name in free.items() if name == role]
        places = own or [place for place, name in free.items() if name in spellings]
        if places and role not in given:
            roles[role] = only(places, role)
    if roles.keys() >= EXPORT_MARKS | {"features"}:
        roles |= {name: place for place, name in free.items() if name in EXPORT_FEATURES}
    if SLATE_COLUMNS[0] in free.values():
        roles |= {name: place for place, name in free.items() if name in SLATE_COLUMNS}

    if "action" not in roles:
        raise InvalidInput(f"no column is clearly the action. Name it with action=. {listing}")
    if ("loss" in roles) == ("reward" in roles):
        raise InvalidInput(
            "no single column is clearly the outcome. Name one with loss= if lower is better, "
            f"or with reward= if higher is. {listing}"
        )
    if "probability" not in roles and not wanted.uniform:
        raise InvalidInput(
            "no column is clearly the probability with which each action was chosen, and every "
            "estimate depends on it. Name it with probability=, or if actions were drawn "
            f"uniformly at random, say so with uniform=True. {listing}"
        )
    if "probability" in roles and wanted.uniform:
        column = header[roles["probability"]]
        raise InvalidInput(f"the log has probabilities, in {column!r}. Leave out uniform=True.")

    open_bandit = set(names) >= OPEN_BANDIT
    features = []
    if open_bandit:
        # Its probabilities are for an item in a given position, so the position is the context.
        roles.setdefault("context", names.index("position"))
    if not isinstance(wanted.features, bool):
        features = [find(name, "features") for name in wanted.features]
    elif wanted.features and open_bandit:
        features = [place for place, name in enumerate(names) if name.startswith("user_")]
    return Layout(header, roles, features, open_bandit)
