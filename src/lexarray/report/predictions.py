"""Writes predictions row by row, so that users' text stays text in a terminal and in a spreadsheet."""

import csv
import json
from collections.abc import Callable, Iterable
from typing import IO, Any, TypeAlias

from lexarray.report.tables import printable, printable_json, shortened

Prediction: TypeAlias = tuple[str, Any, float]  # the text, its label, and that label's probability


def _write_table(predictions: Iterable[Prediction], classes: list[Any], file: IO[str]) -> None:
    from rich.cells import cell_len, set_cell_size

    width = max(cell_len(printable(label)) for label in ["label", *classes])
    file.write(f"{'label':<{width}}  probability  text\n")
    for text, label, probability in predictions:
        file.write(
            f"{set_cell_size(printable(label), width)}  {probability:>11.3f}  {printable(shortened(text, 80))}\n"
        )


def _write_jsonl(predictions: Iterable[Prediction], classes: list[Any], file: IO[str]) -> None:
    for text, label, probability in predictions:
        record = {"label": label, "probability": round(probability, 6), "text": text}
        file.write(printable_json(json.dumps(record, ensure_ascii=False)) + "\n")


def _write_csv(predictions: Iterable[Prediction], classes: list[Any], file: IO[str]) -> None:
    on_terminal = file.isatty()

    def inert(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        # A spreadsheet computes a cell that starts like a formula, unless an apostrophe stands first.
        if value.startswith(("\t", "\r")) or value.lstrip().startswith(tuple("=+-@＝＋－＠")):
            value = "'" + value
        return printable(value) if on_terminal else value

    # Quoting every text keeps one with a semicolon or a tab in one cell, whatever the spreadsheet splits on.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    file.write("label,probability,text\n")
    for text, label, probability in predictions:
        plain_number = isinstance(label, str) and label.lstrip("+-").isdecimal()
        writer.writerow([label if plain_number else inert(label), round(probability, 6), inert(text)])


WRITERS: dict[str, Callable[[Iterable[Prediction], list[Any], IO[str]], None]] = {
    "table": _write_table,
    "jsonl": _write_jsonl,
    "csv": _write_csv,
}
