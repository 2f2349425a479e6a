"""Tables whose cells hold users' text, which must stay text wherever they are shown."""

import html
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

# Controls, the marks that reorder a line, and surrogates, which cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """With escape sequences spelled out, so that a terminal shows them instead of obeying."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def printable_json(encoded: str) -> str:
    """One line of JSON that means the same, and is as safe in a terminal."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded)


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
