"""Line and bar charts for the HTML reports. The SVG ones do not escape their labels, so pass them no user text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lexarray.report.page import escape
from lexarray.report.tables import show_spaces

_WIDTH, _HEIGHT = 520, 280
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 500, 14, 236  # the plot area
_COLORS = ("#2563b0", "#d9701a")


@dataclass(frozen=True)
class Axis:
    label: str
    high: float
    low: float = 0
    format: str = ",.0f"
    logarithmic: bool = False

    def position(self, value: float, start: int, end: int) -> float:
        """The coordinate of a value, if the axis runs from `start` to `end`."""
        if self.logarithmic:
            fraction = math.log(value) / math.log(max(self.high, 2))
        else:
            fraction = (value - self.low) / ((self.high - self.low) or 1)
        return round(start + fraction * (end - start), 1)

    def ticks(self) -> list[float]:
        """Powers of ten, or up to six multiples of a round step."""
        if self.logarithmic:
            return [10**power for power in range(int(math.log10(self.high)) + 1)]
        min_step = ((self.high - self.low) or 1) / 5
        magnitude = 10 ** math.floor(math.log10(min_step))
        step = min(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= min_step)
        step = max(step, 1) if self.format == ",.0f" else step
        return [step * index for index in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)]


def _x(axis: Axis, value: float) -> float:
    return axis.position(value, _LEFT, _RIGHT)


def _y(axis: Axis, value: float) -> float:
    return axis.position(value, _BOTTOM, _TOP)


def _text(x: float, y: float, text: str, anchor: str = "middle", color: str = "#5b6675") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{color}">{text}</text>'


def _chart(title: str, x_axis: Axis, y_axis: Axis, shapes: Sequence[str]) -> str:
    axes = [f'<path d="M{_LEFT} {_y(y_axis, tick)}H{_RIGHT}" stroke="#e3e6eb"/>' for tick in y_axis.ticks()]
    axes += [_text(_LEFT - 6, _y(y_axis, tick) + 4, format(tick, y_axis.format), "end") for tick in y_axis.ticks()]
    axes += [_text(_x(x_axis, tick), _BOTTOM + 17, format(tick, x_axis.format)) for tick in x_axis.ticks()]
    axes.append(_text((_LEFT + _RIGHT) / 2, _HEIGHT - 6, x_axis.label))
    svg = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">{"".join([*axes, *shapes])}</svg>'
    return f'<section class="chart"><h2>{title}: {y_axis.label}</h2>{svg}</section>'


def line_chart(title: str, x_axis: Axis, y_axis: Axis, lines: Mapping[str, Sequence[tuple[float, float]]]) -> str:
    """`lines` has the points of one or two lines, by their names in the legend."""
    shapes = []
    for index, (name, points) in enumerate(lines.items()):
        path = " ".join(f"{_x(x_axis, x)},{_y(y_axis, y)}" for x, y in [points[0], *points])  # so that one point shows
        style = f'fill="none" stroke="{_COLORS[index]}" stroke-width="2.5" stroke-linecap="round"'
        shapes.append(f'<polyline points="{path}" {style}/>')
        shapes.append(_text(_RIGHT - 80 * (len(lines) - index - 1), _HEIGHT - 6, name, "end", _COLORS[index]))
    return _chart(title, x_axis, y_axis, shapes)


def bar_chart(title: str, x_axis: Axis, y_axis: Axis, bars: Sequence[tuple[float, float, float]]) -> str:
    """Each bar is given as (left edge, right edge, height)."""
    style = f'fill="{_COLORS[0]}" stroke="#fff" stroke-width=".5"'
    paths = (f"M{_x(x_axis, left)} {_BOTTOM}V{_y(y_axis, top)}H{_x(x_axis, right)}" for left, right, top in bars)
    return _chart(title, x_axis, y_axis, [f'<path d="{path}V{_BOTTOM}z" {style}/>' for path in paths])


def word_chart(title: str, weights: Sequence[tuple[str, float]]) -> str:
    """A horizontal bar for each word. This chart is a table that escapes its text, so it can show user text."""
    max_weight = max((weight for _, weight in weights), default=1)
    rows = "".join(
        f'<tr><td>{escape(show_spaces(word))}</td><td class="bar"><div style="width:{100 * weight / max_weight:.0f}%;'
        f'background:{_COLORS[0]}"></div></td><td class="n">{weight:.1f}</td></tr>'
        for word, weight in weights
    )
    return f'<section class="words"><h2>{escape(title)}</h2><table>{rows}</table></section>'
