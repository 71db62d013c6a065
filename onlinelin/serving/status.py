"""A learner's counts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Status:
    """`decisions` is the sum of `observed`, `expired`, `cancelled` and `open`."""

    decisions: int
    observed: int
    expired: int
    """Settled with `missing_loss`, or dropped if that is None."""
    cancelled: int
    open: int
    held: int
    """Settled, and waiting for older decisions before they are learned from."""
    duplicate: int
    late: int
    unknown: int
    """With `duplicate` and `late`: the outcomes that changed nothing."""
    paused: tuple[object, ...]
    frozen: bool
    unrecorded: int = 0
    """Decisions that this handle served in an outage and had no room to keep."""
    history_changes: int = 0
    """How often this handle found the store's history replaced, and reloaded."""
