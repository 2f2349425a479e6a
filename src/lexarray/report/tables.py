"""Tables whose cells hold users' text, which must stay text wherever they are shown."""

import html
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lexarray.base.printable import printable


def shortened(text: object, size: int = 60) -> str:
    text = str(text)
    return text if len(text) <= size else text[: size - 1] + "…"


def visible(token: str) -> str:
    """A token with the spaces at its ends shown."""
    return re.sub("^ | $", "␣", shortened(token))


@dataclass(frozen=True)
class Table:
    """The first `words` columns are text, and the others numbers."""

    title: str
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    words: int = 1

    def __rich__(self) -> Any:
        from rich import box
        from rich.table import Table as RichTable
        from rich.text import Text

        table = RichTable(
            title=Text(printable(self.title), "bold"),
            title_justify="left",
            box=box.SIMPLE_HEAD,
            show_header=any(self.header),
            min_width=len(self.title) + 2,
        )
        for at, name in enumerate(self.header):
            table.add_column(Text(_cell(name)), justify="left" if at < self.words else "right", overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(_cell(value)) for value in row))
        return table

    def to_html(self) -> str:
        def line(cells: Sequence[object], tag: str) -> str:
            opened = (f"<{tag}>" if at < self.words else f'<{tag} class="n">' for at in range(len(cells)))
            return (
                "<tr>"
                + "".join(
                    f"{start}{html.escape(_cell(cell))}</{tag}>" for start, cell in zip(opened, cells, strict=True)
                )
                + "</tr>"
            )

        rows = [line(self.header, "th")] * any(self.header) + [line(row, "td") for row in self.rows]
        return f"<section><h2>{html.escape(printable(self.title))}</h2><table>{''.join(rows)}</table></section>"


def rendered(tables: Sequence[Table]) -> str:
    from rich.console import Console

    text = io.StringIO()
    Console(file=text, width=100, color_system=None, force_jupyter=False).print(*tables)
    return text.getvalue()


def _cell(value: object) -> str:
    return f"{value:,}" if type(value) is int else printable(shortened(value))
