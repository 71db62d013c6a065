"""What comparisons and experiments both report, as text or as one HTML file.

Users' names reach the file only through the template, which escapes them, and never a chart.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from onlinelin.actions import ActionSet
from onlinelin.errors import InvalidInput, MissingExtra
from onlinelin.evaluation.intervals import Estimate
from onlinelin.parts.compiled import Floats


class Curve(NamedTuple):
    x: NDArray[Any]
    y: Floats
    low: Floats | None = None
    high: Floats | None = None


class Chart(NamedTuple):
    """Its curves, and its bounds if it has any, are in the order of the table's rows."""

    title: str
    across: str
    curves: Sequence[Curve]
    bounds: Sequence[Curve] = ()
    caption: str = ""


class Shares(NamedTuple):
    name: str
    across: str
    edges: NDArray[Any]
    table: Floats  # A row for each span between edges, and a column for each arm or coordinate.


@dataclass(frozen=True)
class Page:
    title: str
    subject: str
    verdict: str
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]

    def text(self) -> str:
        cells = [list(map(printable, row)) for row in (self.headings, *self.rows)]
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = (
            "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in cells
        )
        prose = map(printable, [self.verdict, *self.notes])
        return "\n".join([printable(self.subject), *map(str.rstrip, lines), *prose])

    def write(
        self,
        path: str | PathLike[str],
        charts: list[Chart],
        shares: list[Shares],
        actions: ActionSet,
    ) -> None:
        require_plots()
        import jinja2

        from onlinelin.simulation import drawing

        source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
        units, panels = drawing.panels(shares, actions)
        html = jinja2.Template(source, autoescape=True).render(
            page=self,
            colours=drawing.COLOURS,
            charts=[(chart, drawing.lines(chart)) for chart in charts],
            on_arms=bool(actions.numbers),
            units=units,
            panels=panels,
        )
        try:
            Path(path).write_text(html, encoding="utf-8", errors="replace")
        except OSError as error:
            raise InvalidInput(f"The report was not written: {error}") from None


def require_plots() -> None:
    if not (find_spec("matplotlib") and find_spec("jinja2")):
        raise MissingExtra("A report needs Matplotlib and Jinja: pip install 'onlinelin[plots]'")


def printable(text: str) -> str:
    """Control characters must not reach a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def plain(record: Any) -> dict[str, Any]:
    """A dataclass as JSON can hold it."""
    return asdict(
        record,
        dict_factory=lambda fields: {
            name: None if value in (math.inf, -math.inf) else value for name, value in fields
        },
    )


def spread(estimate: Estimate) -> str:
    half = estimate.high - estimate.value
    value, reach = _rounded(half, estimate.value, half)
    return f"{value} ± {reach}" if math.isfinite(half) else value


def interval(estimate: Estimate) -> str:
    width = estimate.high - estimate.low
    low, high = _rounded(width, estimate.low, estimate.high)
    return f"{low} to {high}" if math.isfinite(width) else "unknown"


def _rounded(error: float, *numbers: float) -> list[str]:
    """To two significant digits of the error."""
    if not 1e-9 * max(map(abs, numbers)) < error < math.inf:
        return [f"{round(number, 9):z,.7g}" for number in numbers]
    return [f"{number:z,.{max(0, 1 - math.floor(math.log10(error)))}f}" for number in numbers]
