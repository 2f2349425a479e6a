"""What the user asked to read, and which columns that means."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from lexarray.base.options import shown
from lexarray.files.source import ReadError, Source

Column: TypeAlias = str | int | None
Row: TypeAlias = tuple[str, Any]  # a text and its label, or None

TEXT_NAMES = frozenset(
    "text texts document sentence review message comment content body tweet sms 텍스트 문장 리뷰 댓글 "
    "내용 본문 문서".split()
)
LABEL_NAMES = frozenset("label labels class category sentiment target 라벨 레이블 분류".split())


@dataclass(frozen=True)
class Request:
    text: Column = None
    label: Column = None
    header: bool | None = None
    delimiter: str | None = None
    quotes: bool | None = None
    sheet: str | int | None = None
    # What was passed over, keyed by kind so that a second reading does not say it twice.
    notes: dict[tuple[str, str], str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """The columns that were asked for by name, folded."""
        return [folded(column) for column in (self.text, self.label) if isinstance(column, str)]

    def note(self, source: str, kind: str, message: str) -> None:
        self.notes[source, kind] = f"{source}: {message}"

    def choose(self, names: Sequence[str], source: Source, sample: Iterable[Any]) -> tuple[int, int | None]:
        """The positions of the text and the label among a file's column names."""
        filled = [at for at, name in enumerate(names) if name.strip()]
        text = _find(self.text, "text", TEXT_NAMES, names, source, sample)
        label = _find(self.label, "label", LABEL_NAMES, names, source, sample)
        if text is None:
            if len(filled) != 1:
                raise which_column(source, "it is not clear which column holds the texts", "text", sample)
            text = filled[0]
        if text == label and self.label is not None:
            raise which_column(source, "the texts and the labels cannot be the same column", "label", sample)
        return text, None if label == text else label


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).lstrip("\ufeff").casefold().split())


def _find(
    wanted: Column, role: str, usual: frozenset[str], names: Sequence[str], source: Source, sample: Iterable[Any]
) -> int | None:
    if isinstance(wanted, int):
        if wanted >= len(names):
            raise which_column(source, f"there is no column {wanted}, as it has {len(names)}", role, sample)
        return wanted
    found = [
        at
        for at, name in enumerate(names)
        if (folded(name) in usual if wanted is None else folded(name) == folded(wanted))
    ]
    if len(found) > 1:
        found = [at for at in found if names[at] == wanted]
    if len(found) == 1:
        return found[0]
    if wanted is None:
        return None
    several = folded(wanted) in map(folded, names)
    raise which_column(
        source, f"{'several columns are' if several else 'no column is'} named {shown(wanted)}", role, sample
    )


def which_column(source: Source, problem: str, role: str, sample: Iterable[Any]) -> ReadError:
    rows = "".join(f"\n  {_preview(row)}" for row, _ in zip(sample, range(4), strict=False))
    return source.error(
        f"{problem}. It begins:{rows}\nChoose one with --{role} NAME, or with --{role} NUMBER counting from 0 "
        f"(in Python, {role}=...)."
    )


def _preview(row: Any) -> str:
    if isinstance(row, dict):
        return " | ".join(f"{shown(key)}: {shown(cell)}" for key, cell in list(row.items())[:20])
    return " | ".join(map(shown, row[:20])) if isinstance(row, list) else shown(row)
