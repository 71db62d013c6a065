"""Every error says what happened, whether anything changed, and what to do."""


class OnlinelinError(Exception):
    """The base of every error that onlinelin raises."""


class InvalidInput(OnlinelinError, ValueError):
    """An argument or a file was refused. Nothing changed."""


class LimitExceeded(InvalidInput):
    """A request is past one of the stated limits. Nothing changed."""


class InvalidState(InvalidInput):
    """Stored state is truncated, altered, or from a newer release."""


class MissingExtra(OnlinelinError, ImportError):
    """A feature needs an optional dependency that is not installed."""


class StoreError(OnlinelinError):
    """A shared store did not do what was asked."""


class StoreUnavailable(StoreError):
    """The store refused, hung, or could not write. Retrying the same call is safe."""


class NotFound(StoreError):
    """The store holds no learner of that name."""


class AlreadyExists(StoreError):
    """The store already holds a learner of that name, and it was left alone."""


class HistoryChanged(StoreUnavailable):
    """The store no longer holds the history that this worker has seen. Nothing was written."""
