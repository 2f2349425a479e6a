"""Line and bar charts. Those in SVG show only numbers and our own words."""

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lexarray.base.printable import printable
from lexarray.report.tables import visible

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 520, 280, 58, 500, 14, 236
_COLOURS = ("#2563b0", "#d9701a")


@dataclass(frozen=True)
class Axis:
    label: str
    high: float
    low: float = 0
    format: str = ",.0f"
    logarithmic: bool = False

    def share(self, value: float) -> float:
        if self.logarithmic:
            return math.log(value) / math.log(max(self.high, 2))
        return (value - self.low) / ((self.high - self.low) or 1)

    def ticks(self) -> list[float]:
        if self.logarithmic:
            return [10**power for power in range(int(math.log10(self.high)) + 1)]
        rough = ((self.high - self.low) or 1) / 5
        step = min(
            size for size in (unit * 10 ** math.floor(math.log10(rough)) for unit in (1, 2, 5, 10)) if size >= rough
        )
        step = max(step, 1) if self.format == ",.0f" else step
        return [step * at for at in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)]


def _x(axis: Axis, value: float) -> float:
    return round(_LEFT + axis.share(value) * (_RIGHT - _LEFT), 1)


def _y(axis: Axis, value: float) -> float:
    return round(_BOTTOM - axis.share(value) * (_BOTTOM - _TOP), 1)


def _text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#5b6675") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def _chart(title: str, across: Axis, up: Axis, shapes: Sequence[str]) -> str:
    parts = [f'<path d="M{_LEFT} {_y(up, tick)}H{_RIGHT}" stroke="#e3e6eb"/>' for tick in up.ticks()]
    parts += [_text(_LEFT - 6, _y(up, tick) + 4, format(tick, up.format), "end") for tick in up.ticks()]
    parts += [_text(_x(across, tick), _BOTTOM + 17, format(tick, across.format)) for tick in across.ticks()]
    parts.append(_text((_LEFT + _RIGHT) / 2, _HEIGHT - 6, across.label))
    drawing = (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">{"".join([*parts, *shapes])}</svg>'
    )
    return f'<section class="chart"><h2>{title}: {up.label}</h2>{drawing}</section>'


def line_chart(title: str, across: Axis, up: Axis, lines: Mapping[str, Sequence[tuple[float, float]]]) -> str:
    shapes = []
    for at, (name, points) in enumerate(lines.items()):
        path = " ".join(f"{_x(across, x)},{_y(up, y)}" for x, y in [points[0], *points])
        shapes.append(
            f'<polyline points="{path}" fill="none" stroke="{_COLOURS[at]}" stroke-width="2.5" stroke-linecap="round"/>'
        )
        shapes.append(_text(_RIGHT - 80 * (len(lines) - at - 1), _HEIGHT - 6, name, "end", _COLOURS[at]))
    return _chart(title, across, up, shapes)


def bar_chart(title: str, across: Axis, up: Axis, bars: Sequence[tuple[float, float, float]]) -> str:
    """Each bar is its left and right edge and its height."""
    shapes = [
        f'<path d="M{_x(across, left)} {_BOTTOM}V{_y(up, height)}H{_x(across, right)}V{_BOTTOM}z" fill="{_COLOURS[0]}" '
        'stroke="#fff" stroke-width=".5"/>'
        for left, right, height in bars
    ]
    return _chart(title, across, up, shapes)


def word_chart(title: str, weights: Sequence[tuple[str, float]]) -> str:
    """A bar for each word. This one shows users' text, and escapes it."""
    most = max((weight for _, weight in weights), default=1)
    rows = "".join(
        f'<tr><td>{html.escape(printable(visible(word)))}</td><td class="bar">'
        f'<div style="width:{100 * weight / most:.0f}%;background:{_COLOURS[0]}"></div></td>'
        f'<td class="n">{weight:.1f}</td></tr>'
        for word, weight in weights
    )
    return f'<section class="words"><h2>{html.escape(printable(title))}</h2><table>{rows}</table></section>'
