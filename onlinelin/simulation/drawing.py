"""Charts as SVG. They hold no text of the user's, and touch no state of Matplotlib's."""

import base64
import io
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from onlinelin.actions import ActionSet
from onlinelin.simulation.page import Chart, Shares

COLOURS = [to_hex(colormaps["tab20"](i)) for i in (*range(0, 20, 2), *range(1, 20, 2))]
# Another family, so that an arm is not mistaken for an algorithm. The last is for "others".
_UNIT_COLOURS = [to_hex(colormaps["Set3"](i)) for i in (4, 3, 6, 5, 2, 0, 9, 11, 7, 10, 1, 8)]
_MOST_PANELS = 24


def lines(chart: Chart) -> str:
    axes = _axes(5.4, 3.5, chart.across)
    for curve, colour in zip(chart.curves, cycle(COLOURS)):
        axes.plot(curve.x, curve.y, color=colour, linewidth=1.6)
        if curve.low is not None:
            axes.fill_between(curve.x, curve.low, curve.high, color=colour, alpha=0.18, linewidth=0)
    for bound, colour in zip(chart.bounds, cycle(COLOURS)):
        axes.plot(bound.x, bound.y, color=colour, linewidth=1.1, linestyle="--")
    bounded = any((bound.y > 0).any() for bound in chart.bounds)
    if bounded and all((curve.y > 0).all() for curve in chart.curves):
        axes.set_yscale("log", nonpositive="mask")  # Bounds are often ten times the regret.
    axes.grid(alpha=0.25)
    return _image(axes)


def panels(
    shares: list[Shares], actions: ActionSet
) -> tuple[list[tuple[Any, str]], list[tuple[str, str]]]:
    """The name and colour of each of the most used arms, and the name and image of each panel."""
    if not shares:
        return [], []
    names = {number: name for name, number in actions.numbers.items()}
    used = np.sum([np.abs(panel.table).sum(axis=0) for panel in shares], axis=0)
    room = len(_UNIT_COLOURS) - (len(used) > len(_UNIT_COLOURS))
    shown = np.argsort(-used, kind="stable")[:room]
    labels = [names.get(unit, f"number {unit}") for unit in shown]
    labels += ["others"] * (bool(names) and len(shown) < len(used))
    images = [(panel.name, _panel(panel, shown, bool(names))) for panel in shares[:_MOST_PANELS]]
    return list(zip(labels, _UNIT_COLOURS, strict=False)), images


def _panel(panel: Shares, shown: Any, stacked: bool) -> str:
    axes = _axes(3.5, 2.2, panel.across)
    edges = panel.edges if len(panel.table) > 1 else panel.edges[[0, -1]]
    table = np.vstack([panel.table, panel.table[-1]])
    layers = table[:, shown].T
    if stacked:
        others = table.sum(axis=1) - layers.sum(axis=0)
        axes.stackplot(edges, *layers, others, colors=_UNIT_COLOURS, step="post", linewidth=0)
        axes.set_ylim(0, 1)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.set_prop_cycle(color=_UNIT_COLOURS)
        axes.step(edges, layers.T, where="post")
    return _image(axes)


def _axes(width: float, height: float, across: str) -> Any:
    axes = Figure((width, height), layout="constrained").subplots()
    axes.set_xlabel(across, size=9)
    axes.margins(x=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return axes


def _image(axes: Any) -> str:
    svg = io.BytesIO()
    axes.figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
