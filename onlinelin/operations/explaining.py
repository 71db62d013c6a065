"""What became of one decision."""

from typing import Any

import numpy as np

from onlinelin.operations.batch import Batch
from onlinelin.operations.history import Stored
from onlinelin.operations.standing import Standing
from onlinelin.operations.tickets import Tickets
from onlinelin.operations.times import stamp
from onlinelin.serving.query import read_features
from onlinelin.serving.records import FEATURES_END, WAITING, Flag, Settled, issued_at
from onlinelin.sharing.rules import GAP_SECONDS


def explain(stored: Stored, id: str) -> dict[str, Any] | None:
    """Plain data about a decision; None if this learner did not issue that id."""
    key = stored.standing().signer.key_of(id)
    if not key:
        return None
    decided_at = issued_at(key)
    about = {"id": id, "learner": stored.name, "decided_at": stamp(decided_at, "microseconds")}
    # The ledger is read first: a decision that leaves it after that is in the log.
    ticket, standing = stored.store.open_ticket(stored.name, key), stored.standing()
    if ticket:
        expires_at = decided_at + (standing.setup.definition.wait or 0)
        open = {"state": "open", "expires_at": stamp(expires_at)}
        return about | _choice(standing.unsettled(Tickets.parse(ticket))) | open
    found = _search(stored, standing, key)
    if found is None:
        return about | {"state": "not in the store"}
    loss = float(found.losses[0])
    outcome = {
        "state": Settled(found.settled[0]).name.lower(),
        "settled_at": stamp(found.settled_at[0], "microseconds"),
        "loss": None if np.isnan(loss) else loss,
    }
    return about | _choice(found) | outcome


def _search(stored: Stored, standing: Standing, key: bytes) -> Batch | None:
    first, _ = stored.position_before(issued_at(key) - GAP_SECONDS)
    for page in stored.pages(first, standing.cursor):
        batch = standing.read([entry for entry in page.entries if key in entry.body])[0]
        if key in batch.keys:
            return batch.take(np.array([batch.keys.index(key)]))
    return None


def _choice(one: Batch) -> dict[str, Any]:
    action = one.actions[0] if one.named[0] else None
    features, arm_features = read_features(one.records.section(FEATURES_END)[0][0])
    return {
        "action": action.tolist() if isinstance(action, np.ndarray) else action,
        "probability": float(one.probabilities[0]),
        "measure": "density" if one.flagged(Flag.DENSITY)[0] else "mass",
        "eligible": one.eligible()[0][0],
        "context": one.contexts[0],
        "features": features or None,
        "arm_features": arm_features or None,
        "open_then": int(one.records.integer(WAITING)[0]),
        "stale": bool(one.flagged(Flag.STALE)[0]),
        "frozen": bool(one.flagged(Flag.FROZEN)[0]),
    }
