"""How one file is read: the one result of deciding that, and which of its columns are meant."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from lexarray.base.errors import ReadError
from lexarray.base.options import short_repr
from lexarray.files.request import Column, ReadOptions, folded
from lexarray.files.source import Source

TEXT_NAMES = frozenset(
    "text texts document sentence review message comment content body tweet sms 텍스트 문장 리뷰 댓글 "
    "내용 본문 문서".split()
)
LABEL_NAMES = frozenset("label labels class category sentiment target 라벨 레이블 분류".split())

CellPath: TypeAlias = tuple[Any, ...]  # the keys and positions that lead from a record to one cell
Records: TypeAlias = tuple[Sequence[int], list[Any]]  # where some records start, and each as a list, dict or text


class Skipped:
    """What one reading of one file passed over."""

    def __init__(self, source: Source, unit: str, bad_rows: str) -> None:
        self._source, self._unit, self._is_lenient = source, unit, bad_rows == "skip"
        self.counts: Counter[str] = Counter()  # by message, with a place for the count
        self.bad: list[tuple[int, str]] = []

    def bad_row(self, number: int, problem: str) -> None:
        if not self._is_lenient:
            advice = 'To leave out such rows, add --bad-rows skip (in Python, bad_rows="skip").'
            raise self._source.error(f"{problem} {advice}", number, self._unit)
        self.bad.append((number, str(self._source.error(problem, number, self._unit))))

    def notes(self) -> list[str]:
        notes = [f"{self._source.name}: {kind.format(count)}" for kind, count in self.counts.items() if count]
        if self.bad:
            places = ", ".join(str(number) for number, _ in sorted(self.bad)[:50]) + " and more" * (len(self.bad) > 50)
            notes.append(f"{self._source.name}: skipped {len(self.bad):,} bad row(s), at {self._unit} {places}")
        return notes


class Columns(NamedTuple):
    text: list[CellPath]
    label: dict[str, CellPath]  # by name, since each of several columns stands for the label of its name
    doubt: str = ""  # about which column holds the labels; it matters only to those who read them


@dataclass(frozen=True)
class Layout:
    format: str
    columns: Columns
    # Reads a source. Unless the last argument is true, cells outside `columns` may be left out.
    records: Callable[[Source, Skipped, bool], Iterator[Records]]
    names: Sequence[str] = ("text",)
    unit: str = "line"
    class_names: Sequence[str] | None = None  # if the labels are numbers that stand for these


def choose_columns(
    fields: Sequence[tuple[str, CellPath]], request: ReadOptions, source: Source, sample: Iterable[Any]
) -> Columns:
    """The text and the label among a file's fields, each of which is a name and the way to it."""
    names = [name for name, _ in fields]
    outer = [at for at, (name, steps) in enumerate(fields) if name.strip() and len(steps) < 2]
    text = [_find(wanted, "text", names, source, sample) for wanted in request.text]
    label = [_find(wanted, "label", names, source, sample) for wanted in request.label or ()]
    if not text:
        text = [at for at in outer if folded(names[at]) in TEXT_NAMES] or outer
        if len(text) != 1:
            raise column_error(source, "it is not clear which column holds the texts", "text", sample)
    if set(text) & set(label):
        raise column_error(source, "the texts and the labels cannot be the same column", "label", sample)
    doubt = ""
    if request.label == ():
        label = [at for at in outer if folded(names[at]) in LABEL_NAMES and at not in text]
        if len(label) > 1:
            problem = f"the labels could be any of {short_repr([names[at] for at in label])}"
            doubt = f"{column_error(source, problem, 'label', sample)} For none, add --no-label (label=False)."
            label = []
    return Columns([fields[at][1] for at in text], {names[at].strip(): fields[at][1] for at in label}, doubt)


def _find(wanted: Column, role: str, names: Sequence[str], source: Source, sample: Iterable[Any]) -> int:
    if isinstance(wanted, int):
        if wanted >= len(names):
            raise column_error(source, f"there is no column {wanted}, as it has {len(names)}", role, sample)
        return wanted
    alike = [at for at, name in enumerate(names) if folded(name) == folded(wanted)]
    if len(found := alike if len(alike) == 1 else [at for at in alike if names[at] == wanted]) == 1:
        return found[0]
    problem = f"{'several columns are' if alike else 'no column is'} named {short_repr(wanted)}"
    raise column_error(source, problem, role, sample)


def column_error(source: Source, problem: str, role: str, sample: Iterable[Any]) -> ReadError:
    remedy = f"Choose one with --{role} NAME, or with --{role} NUMBER counting from 0 (in Python, {role}=...)."
    return ambiguity_error(source, problem, sample, remedy)


def ambiguity_error(source: Source, problem: str, sample: Iterable[Any], remedy: str) -> ReadError:
    """The error for a file that has several readings, or none that was asked for."""
    rows = "".join(f"\n  {_preview(row)}" for row, _ in zip(sample, range(4), strict=False))
    return source.error(f"{problem}. It begins:{rows}\n{remedy}")


def _preview(row: Any) -> str:
    if isinstance(row, dict):
        return " | ".join(f"{short_repr(key)}: {short_repr(cell)[:80]}" for key, cell in list(row.items())[:20])
    return " | ".join(map(short_repr, row[:20])) if isinstance(row, list) else short_repr(row)
