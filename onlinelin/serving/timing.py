"""Using the time that a block of code takes as the loss."""

from collections.abc import Callable

from onlinelin.errors import InvalidInput
from onlinelin.serving.definition import Definition


class Stopwatch:
    def __init__(self, definition: Definition, clock: Callable[[], float]) -> None:
        if definition.missing_loss is None:
            raise InvalidInput(
                "timed() counts an exception as `missing_loss`, and this learner has none, so a "
                "backend that always fails would never be avoided. Create it with your timeout "
                "in seconds as both `wait` and `missing_loss`."
            )
        if definition.plain_range[0] > definition.plain_range[1]:
            raise InvalidInput("timed() gives one number, and this learner's feedback has more.")
        self._bounds, self._missing_loss = definition.plain_range, definition.missing_loss
        self._clock = clock
        self._start = 0.0

    def start(self) -> None:
        self._start = self._clock()

    def loss(self, failed: bool) -> float:
        """The seconds since `start`. They are clipped: the request has already been served."""
        low, high = self._bounds
        return self._missing_loss if failed else min(max(self._clock() - self._start, low), high)
