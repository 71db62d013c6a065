"""The features of one request, as they ride in a ticket.

The section is empty if there are none. Otherwise it holds four counts: of context values, of
their ids (0 for an array, whose values go by position), and of the columns and rows of the arms'
features. The values follow, then the ids, then the rows. Whatever is left is the features' names,
for logs: UTF-8, each followed by a zero byte.
"""

from typing import NamedTuple

from onlinelin.parts.compiled import Floats, compiled

COUNTS = 4


class Request(NamedTuple):
    values: Floats
    ids: Floats  # Positive whole numbers below 2**48, each a hash of a feature's name.
    columns: int
    rows: Floats  # Arm i's features start at i * columns. Arms added since the draw have none.


@compiled
def request_of(section: Floats) -> Request:
    """Views of a ticket's features. None reaches past the section, whatever it holds."""
    values = ids = columns = rows = 0
    if len(section) >= COUNTS:
        values, ids, columns, rows = (
            int(section[0]),
            int(section[1]),
            int(section[2]),
            int(section[3]),
        )
    rest = section[COUNTS:]
    return Request(
        rest[:values], rest[values:][:ids], columns, rest[values:][ids:][: rows * columns]
    )
