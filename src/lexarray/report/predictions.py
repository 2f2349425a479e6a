"""Predictions as a table for people to read."""

from collections.abc import Iterable
from typing import IO, Any

from lexarray.report.tables import printable, shortened


def write_table(batches: Iterable[Iterable[tuple[str, Any, float]]], classes: list[Any], file: IO[str]) -> None:
    """Each item is a text, its label and that label's probability. Only a terminal gets long texts cut."""
    from rich.cells import cell_len, set_cell_size

    width, is_cut = max(cell_len(printable(label)) for label in ["label", *classes]), file.isatty()
    file.write(f"{'label':<{width}}  probability  text\n")
    for predictions in batches:
        for text, label, probability in predictions:
            text = printable(shortened(text, 80) if is_cut else text)
            file.write(f"{set_cell_size(printable(label), width)}  {probability:>11.3f}  {text}\n")
        file.flush()
