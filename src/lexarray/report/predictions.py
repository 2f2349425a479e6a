"""Prints predictions as an aligned table."""

from collections.abc import Iterable
from typing import IO, Any

from lexarray.base.printable import printable
from lexarray.report.tables import shorten


def print_predictions(
    batches: Iterable[Iterable[tuple[str, dict[str, Any]]]], names: list[str], classes: list[Any], file: IO[str]
) -> None:
    """Each item of a batch is a text and its cells, which have these `names`. A terminal gets long texts truncated."""
    from rich.cells import cell_len

    label_width, is_terminal = max((cell_len(printable(label)) for label in classes), default=0), file.isatty()
    widths = {name: max(len(name), label_width if name.startswith("label") else 8) for name in names if name != "words"}

    def write_line(cells: dict[str, Any], text: str) -> None:
        padded = []
        for name, width in widths.items():
            is_label = name.startswith("label")
            cell = printable(_format_cell(cells[name], "" if is_label else ".6g" if name == "value" else ".3f"))
            padding = " " * (width - cell_len(cell))
            padded.append(cell + padding if is_label else padding + cell)
        file.write("  ".join([*padded, printable(shorten(text, 80) if is_terminal else text)]) + "\n")

    write_line({name: name for name in names}, "text")
    for batch in batches:
        for text, cells in batch:
            write_line(cells, text)
            if "words" in cells:
                write_line(dict.fromkeys(names, ""), f"  because of: {_format_cell(cells['words'], '')}")
        file.flush()


def _format_cell(cell: Any, float_spec: str) -> str:
    if isinstance(cell, list):
        return ", ".join(_format_cell(item, float_spec) for item in cell) or "-"
    return "-" if cell is None else format(cell, float_spec if isinstance(cell, float) else "")
