"""Predictions as a table for people to read."""

from collections.abc import Iterable
from typing import IO, Any

from lexarray.base.printable import printable
from lexarray.report.tables import shortened


def print_predictions(
    batches: Iterable[Iterable[tuple[str, dict[str, Any]]]], names: list[str], classes: list[Any], file: IO[str]
) -> None:
    """Each item is a text and its answers, by these names. Only a terminal gets long texts cut."""
    from rich.cells import cell_len

    longest, is_cut = max((cell_len(printable(label)) for label in classes), default=0), file.isatty()
    widths = {name: max(len(name), longest if name.startswith("label") else 8) for name in names if name != "words"}

    def line(cells: dict[str, Any], text: str) -> str:
        padded = []
        for name, width in widths.items():
            cell = printable(
                _spelled(cells[name], ".3f" if name.startswith("prob") else ".6g" if name == "value" else "")
            )
            gap = " " * (width - cell_len(cell))
            padded.append(cell + gap if name.startswith("label") else gap + cell)
        return "  ".join([*padded, printable(shortened(text, 80) if is_cut else text)]) + "\n"

    file.write(line({name: name for name in names}, "text"))
    for answers in batches:
        for text, cells in answers:
            file.write(line(cells, text))
            if "words" in cells:
                file.write(line(dict.fromkeys(names, ""), f"  because of: {_spelled(cells['words'], '')}"))
        file.flush()


def _spelled(cell: Any, shape: str) -> str:
    if isinstance(cell, list):
        return ", ".join(_spelled(one, shape) for one in cell) or "-"
    return "-" if cell is None else format(cell, shape if isinstance(cell, float) else "")
