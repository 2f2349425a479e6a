"""Shows a fitted model in a notebook: the table of its layers, and its learning curves."""

from typing import Any

from lexarray.base.errors import InputError
from lexarray.base.figures import new_figure, save_figure
from lexarray.base.types import PathLike
from lexarray.classify.model import History, Layer


class Summary(str):
    """The text of a table with a line for each layer. A notebook displays it as a table."""

    __slots__ = ()
    __repr__ = str.__str__

    def _repr_html_(self) -> str:
        header = "".join(f"<th>{name}</th>" for name in ("layer", "shape", "parameters"))
        cells = (map(str.strip, _cells(line)) for line in self.splitlines())
        rows = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in cells)
        return f"<table><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>"


_SHAPE_WIDTH, _COUNT_WIDTH = 20, 16


def summary(layers: list[Layer]) -> Summary:
    layers = [*layers, Layer("total", (), sum(layer.parameters for layer in layers))]
    width = max(len(layer.name) for layer in layers)
    lines = (
        f"{name:<{width}}{' x '.join(map(str, shape)):>{_SHAPE_WIDTH}}{count:>{_COUNT_WIDTH},}"
        for name, shape, count in layers
    )
    return Summary("\n".join(lines))


def _cells(line: str) -> tuple[str, str, str]:
    start = len(line) - _SHAPE_WIDTH - _COUNT_WIDTH
    return line[:start], line[start:-_COUNT_WIDTH], line[-_COUNT_WIDTH:]


def curves(history: History, metric: str) -> dict[str, list[tuple[float, float]]]:
    """The (epoch, value) pairs of the training rows and of any validation rows. Empty for the linear model."""
    epochs, keys = (
        [row for row in history if "epoch" in row],
        {"training": metric, "validation": f"validation_{metric}"},
    )
    points = {name: [(row["epoch"], row[key]) for row in epochs if key in row] for name, key in keys.items()}
    return {name: own for name, own in points.items() if own}


def plot_history(history: History, metric: str, path: PathLike | None) -> Any:
    if not curves(history, "loss"):
        remedy = "For its score by the number of training rows, use lexarray train --html."
        raise InputError(f"The linear model has no epochs to plot. {remedy}")
    figure = new_figure(9, 3.5)
    for axes, name in zip(figure.subplots(1, 2), ("loss", metric), strict=True):
        for label, points in curves(history, name).items():
            axes.plot(*zip(*points, strict=True), marker=".", label=label)
        axes.set(xlabel="epoch", ylabel=name)
        axes.locator_params("x", integer=True, min_n_ticks=1)
        axes.legend()
    save_figure(figure, path)
    return figure
