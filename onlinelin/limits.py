"""The stated limits. Each lies above real use and keeps one mistake from exhausting a machine."""

from onlinelin.errors import LimitExceeded

ARMS = 1_000_000
FEATURE_COLUMNS = 4_096
FEATURE_CELLS = 20_000_000
FEATURE_RANK = 512
DIMENSION = 10_000
NAME = 200
CONTEXTS = 100_000
CONTEXT_BYTES = 2**28  # For the models of all context keys together.
CONTEXT_KEY = 256
REQUEST_FEATURES = 65_536
FEATURE_NAME = 1_000
POLICIES = 10_000  # A decision holds a number for each.
BATCH = 1_000_000
BATCH_BYTES = 2**30
OPEN_WITHOUT_WAIT = 1_000_000
OPEN = 20_000_000
# Squares and importance weights of such a loss still fit in a float.
LOSS = 1e100


def check(what: str, count: int, limit: int, advice: str = "") -> None:
    """Refuse `count` of `what` past `limit`."""
    if count > limit:
        raise LimitExceeded(f"{count:,} {what} is past the limit of {limit:,}. {advice}".rstrip())
