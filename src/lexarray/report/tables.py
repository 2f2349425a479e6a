"""Tables for the terminal and HTML. Cells can contain user text, so they are never read as markup or escape codes."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lexarray.base.printable import printable
from lexarray.report.page import escape


def shorten(text: object, size: int = 60) -> str:
    text = str(text)
    return text if len(text) <= size else text[: size - 1] + "…"


def show_spaces(token: str) -> str:
    """Shortens a token, and makes a space at either end visible."""
    return re.sub("^ | $", "␣", shorten(token))


@dataclass(frozen=True)
class Table:
    """The first `n_text_columns` columns are aligned left. The others are numbers, and are aligned right."""

    title: str
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    n_text_columns: int = 1

    def __rich__(self) -> Any:
        from rich import box, table, text

        result = table.Table(box=box.SIMPLE_HEAD, show_header=any(self.header), title_justify="left")
        result.title = text.Text(printable(self.title), "bold")
        result.min_width = len(self.title) + 2
        for index, name in enumerate(self.header):
            is_text = index < self.n_text_columns
            result.add_column(text.Text(_cell(name)), justify="left" if is_text else "right", overflow="fold")
        for row in self.rows:
            result.add_row(*(text.Text(_cell(value)) for value in row))
        return result

    def to_html(self) -> str:
        header = self._html_row(self.header, "th") if any(self.header) else ""
        rows = "".join(self._html_row(row, "td") for row in self.rows)
        return f"<section><h2>{escape(self.title)}</h2><table>{header}{rows}</table></section>"

    def _html_row(self, row: Sequence[object], tag: str) -> str:
        tags = [tag if index < self.n_text_columns else f'{tag} class="n"' for index in range(len(row))]
        cells = (f"<{start}>{escape(_cell(value))}</{tag}>" for start, value in zip(tags, row, strict=True))
        return f"<tr>{''.join(cells)}</tr>"


def to_text(tables: Sequence[Table]) -> str:
    from rich.console import Console

    text = io.StringIO()
    Console(file=text, width=100, color_system=None, force_jupyter=False).print(*tables)
    return text.getvalue()


def _cell(value: object) -> str:
    return f"{value:,}" if type(value) is int else printable(shorten(value))
