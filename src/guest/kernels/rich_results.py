"""Gives values the forms that programs can read: JSON, a data frame's columns, and a chart's data.

The Python kernel loads it at its first use. It never imports a library that the user has not.
"""

from __future__ import annotations

import base64
import contextlib
import datetime
import functools
import math
import re
import sys
from typing import Any

MAX_DEPTH = 50


def plain_data(value: Any, depth: int = 0) -> Any:
    """Turns anything into what JSON can hold."""
    if value is None or isinstance(value, (str, bool)):
        return value
    if isinstance(value, int):
        return value if abs(value) < 1e300 else "<a very large integer>"
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if depth == MAX_DEPTH:
        return "..."
    if isinstance(value, dict):
        return {str(key): plain_data(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain_data(item, depth + 1) for item in value]
    if type(value).__name__ in ("NaTType", "NAType"):
        return None
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if type(value).__module__.startswith("numpy") and hasattr(value, "tolist"):
        return plain_data(value.tolist(), depth + 1)
    return str(value)


def is_a(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def has_no_cycle(value: Any) -> bool:
    with contextlib.suppress(ValueError, RecursionError):
        sys.modules["json"].dumps(value, skipkeys=True, default=lambda _: None)
        return True
    return False


def further_forms(value: Any) -> dict[str, Any]:
    """Those that IPython does not give. A value that defeats this still has its others."""
    with contextlib.suppress(Exception):
        if isinstance(value, (list, dict)) and has_no_cycle(value):
            return {"application/json": value}
        if is_a(value, "pandas", "DataFrame"):
            columns = {name: column.tolist() for name, column in value.items()}
            return {"application/vnd.paddock.columns+json": columns}
        if is_a(value, "matplotlib.figure", "Figure"):
            return {"application/vnd.paddock.chart+json": chart_of_figure(value)}
    return {}


def remember_boxes(axes_class: Any) -> None:
    """A box plot is drawn as loose lines, so its figures are taken as they are given."""
    draw = axes_class.bxp

    @functools.wraps(draw)
    def draw_and_remember(
        axes: Any, bxpstats: Any, *arguments: Any, **options: Any
    ) -> Any:
        drawn = draw(axes, bxpstats, *arguments, **options)
        boxes = axes.__dict__.setdefault("paddock_boxes", [])
        boxes += zip(bxpstats, drawn["medians"])
        return drawn

    axes_class.bxp = draw_and_remember


def chart_of_figure(figure: Any) -> dict[str, Any]:
    plots = [axes for axes in figure.get_axes() if axes.get_label() != "<colorbar>"]
    if len(plots) == 1:
        return chart_of_axes(plots[0])
    title = figure._suptitle.get_text() if figure._suptitle else None
    charts = [chart_of_axes(axes) for axes in plots]
    return {"type": "superchart", "title": title, "elements": charts}


def chart_of_axes(axes: Any) -> dict[str, Any]:
    kinds = (box_chart, pie_chart, bar_chart, line_chart, scatter_chart)
    chart = next(filter(None, (kind(axes) for kind in kinds)), None)
    unknown = {"type": "unknown", "elements": []}
    return {"title": axes.get_title() or None, **(chart or unknown)}


def labels_of(x_axis: Any, y_axis: Any) -> dict[str, Any]:
    labels = {}
    for name, axis in (("x", x_axis), ("y", y_axis)):
        text = axis.get_label_text()
        unit = re.search(r"\s\((.*?)\)|\[(.*?)]", text)
        labels[f"{name}_label"] = text or None
        labels[f"{name}_unit"] = unit and (unit[1] or unit[2])
    return labels


def name_of(artist: Any, kind: str, number: int) -> str:
    label = str(artist.get_label() or "_")
    return f"{kind} {number}" if label.startswith("_") else label


def category_at(axis: Any, position: float) -> str:
    """The label of the nearest tick where ticks name things, and otherwise the position."""
    ticks = list(zip(axis.get_ticklocs(), axis.get_ticklabels()))
    is_named = type(axis.get_major_locator()).__name__ in (
        "StrCategoryLocator",
        "FixedLocator",
    )
    if is_named and ticks:
        _, label = min(ticks, key=lambda tick: float(abs(tick[0] - position)))
        return str(label.get_text())
    value = value_at(axis, position)
    return value if isinstance(value, str) else f"{value:g}"


def scale_of(axis: Any) -> str:
    converter = (
        axis.get_converter() if hasattr(axis, "get_converter") else axis.converter
    )
    kind = type(converter).__name__
    if "Date" in kind:
        return "datetime"
    return "categorical" if "Category" in kind else str(axis.get_scale())


def value_at(axis: Any, position: float) -> Any:
    scale = scale_of(axis)
    if scale == "datetime" and math.isfinite(position):
        return sys.modules["matplotlib.dates"].num2date(position).isoformat()
    if scale == "categorical" and math.isfinite(position):
        return axis.get_major_formatter()(position)
    return float(position)


def point_chart(
    axes: Any, kind: str, series: list[tuple[str, Any]]
) -> dict[str, Any] | None:
    if not series:
        return None
    chart: dict[str, Any] = {"type": kind, **labels_of(axes.xaxis, axes.yaxis)}
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        chart[f"{name}_scale"] = scale = scale_of(axis)
        chart[f"{name}_ticks"] = [
            value_at(axis, tick) if scale == "datetime" else float(tick)
            for tick in axis.get_ticklocs()
        ]
        chart[f"{name}_tick_labels"] = [
            text.get_text() for text in axis.get_ticklabels()
        ]
    chart["elements"] = [
        {
            "label": label,
            "points": [
                [value_at(axes.xaxis, x), value_at(axes.yaxis, y)] for x, y in points
            ],
        }
        for label, points in series
    ]
    return chart


def data_of(axes: Any, artists: Any) -> list[Any]:
    """Without rules such as that of axhline, which are not placed by data."""
    return [artist for artist in artists if artist.get_transform() is axes.transData]


def point_sets(axes: Any) -> list[Any]:
    kind = sys.modules["matplotlib.collections"].PathCollection
    return [points for points in axes.collections if isinstance(points, kind)]


def line_chart(axes: Any) -> dict[str, Any] | None:
    if point_sets(axes) or axes.patches or axes.images:
        return None
    lines = [line for line in data_of(axes, axes.lines) if len(line.get_xydata())]
    series = [
        (name_of(line, "Line", at), line.get_xydata()) for at, line in enumerate(lines)
    ]
    return point_chart(axes, "line", series)


def scatter_chart(axes: Any) -> dict[str, Any] | None:
    series = [
        (name_of(points, "Dataset", at), points.get_offsets().tolist())
        for at, points in enumerate(point_sets(axes))
    ]
    return point_chart(axes, "scatter", series)


def bar_chart(axes: Any) -> dict[str, Any] | None:
    kind = sys.modules["matplotlib.container"].BarContainer
    groups = [group for group in axes.containers if isinstance(group, kind)]
    if not groups:
        return None
    # The categories count as x, whichever way the bars lie.
    along = 1 if groups[0].orientation == "horizontal" else 0
    categories, values = (axes.yaxis, axes.xaxis) if along else (axes.xaxis, axes.yaxis)
    elements = [
        {
            "label": category_at(categories, bar.get_center()[along]),
            "group": name_of(group, "Group", at),
            "value": value,
        }
        for at, group in enumerate(groups)
        for bar, value in zip(group.patches, group.datavalues)
    ]
    return {"type": "bar", **labels_of(categories, values), "elements": elements}


def pie_chart(axes: Any) -> dict[str, Any] | None:
    elements = [
        {
            "label": wedge.get_label(),
            "angle": round(float(abs(wedge.theta2 - wedge.theta1)), 4),
            "radius": wedge.r,
        }
        for wedge in axes.patches
        if is_a(wedge, "matplotlib.patches", "Wedge")
    ]
    return {"type": "pie", "elements": elements} if elements else None


def box_chart(axes: Any) -> dict[str, Any] | None:
    boxes = [box for box in getattr(axes, "paddock_boxes", []) if box[1] in axes.lines]
    if not boxes:
        return None
    (x_start, _), (x_end, _) = boxes[0][1].get_xydata()
    along = 1 if x_start == x_end else 0
    categories, values = (axes.yaxis, axes.xaxis) if along else (axes.xaxis, axes.yaxis)
    elements = [
        {
            "label": category_at(categories, median.get_xydata()[:, along].mean()),
            "min": figures["whislo"],
            "first_quartile": figures["q1"],
            "median": figures["med"],
            "third_quartile": figures["q3"],
            "max": figures["whishi"],
            "outliers": figures.get("fliers", []),
        }
        for figures, median in boxes
    ]
    return {
        "type": "box_and_whisker",
        **labels_of(categories, values),
        "elements": elements,
    }
