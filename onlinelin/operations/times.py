"""Times and durations, as an operator types and reads them."""

import re
from datetime import UTC, datetime

from onlinelin.errors import InvalidInput

_UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([dhms])(?: ago)?")
_EPOCH = re.compile(r"\d{10}(\.\d+)?")


def stamp(time: float, precision: str = "seconds") -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def span(seconds: float) -> str:
    """Such as `45s`, `30m` or `2.5h`."""
    unit = next((unit for unit, size in _UNITS.items() if seconds >= 2 * size), "s")
    return f"{round(seconds / _UNITS[unit], 3 if seconds < 1 else 1):g}{unit}"


def read_time(text: str, now: float) -> float:
    """From ISO 8601 (local time unless it has a zone), seconds since 1970, or such as `15m`."""
    text = text.strip()
    try:
        if ago := _DURATION.fullmatch(text):
            time = now - float(ago[1]) * _UNITS[ago[2]]
        else:
            time = (
                float(text) if _EPOCH.fullmatch(text) else datetime.fromisoformat(text).timestamp()
            )
        stamp(time)  # Refuses a year that cannot be written.
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"{text!r:.80} is not a time. Give one such as {stamp(now)}, or how long ago, such as "
            "90s, 15m, 2h or 1d."
        ) from None
    return time
