"""`read_log`: the one door for files and data frames. Polars is imported only behind it."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec

from onlinelin.errors import InvalidInput, MissingExtra
from onlinelin.evaluation.log import Log, Name
from onlinelin.evaluation.rules import Range, checked_range


def read_log(
    path: object,
    *,
    action: str | None = None,
    probability: str | None = None,
    loss: str | None = None,
    reward: str | None = None,
    weight: str | None = None,
    context: str | None = None,
    features: bool | Sequence[str] = True,
    actions: Sequence[Name] | None = None,
    loss_range: Range | None = None,
    uniform: bool = False,
    skip_bad_rows: bool = False,
    progress: Callable[[int], object] | None = None,
) -> Log:
    """Read and check a log, from a file (plain or gzipped) or a data frame.

    The format is told from the content: Parquet, CSV, JSON Lines, DSJSON or Vowpal Wabbit text.
    Rows are taken to be in the order of their decisions. The source is read once, here; rows
    that do not fit in a small share of memory wait in a temporary file.

    Args:
        action, probability, loss, reward, weight, context: A table's columns, where their names
            are not obvious. Name either a loss or a reward.
        features: The columns that describe each request. True takes those that the format
            defines, and False saves the time to read them.
        actions: Every action, in order, for when some were never chosen.
        loss_range: The least and the greatest possible loss. Clicks have (-1, 0).
        uniform: States that a log with no probabilities chose uniformly among eligible actions.
        skip_bad_rows: Count bad rows in `Log.left_out` instead of stopping at the first.
        progress: Called now and then with the number of rows read so far.
    """
    if find_spec("polars") is None:
        raise MissingExtra("Reading a log needs Polars. Run: pip install 'onlinelin[logs]'")
    from onlinelin.evaluation.readers.builder import Builder
    from onlinelin.evaluation.readers.columns import Wanted
    from onlinelin.evaluation.readers.formats import opened

    if loss is not None and reward is not None:
        raise InvalidInput("Name either a loss column or a reward column, and not both.")
    named = {
        "action": action,
        "probability": probability,
        "loss": loss,
        "reward": reward,
        "weight": weight,
        "context": context,
    }
    wanted = Wanted(
        {role: name for role, name in named.items() if name is not None},
        [features] if isinstance(features, str) else features,
        uniform,
    )
    stated = checked_range(loss_range)
    with opened(path, wanted) as source:
        builder = Builder(source, stated, skip_bad_rows)
        for frame in source.frames:
            builder.add(frame)
            if progress is not None:
                progress(builder.rows)
        return builder.finish(actions)
