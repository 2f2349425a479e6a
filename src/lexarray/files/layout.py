"""The interface of a file format: a Layout says where a file's texts and labels are, and reads its records."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from lexarray.base.errors import ReadError
from lexarray.base.options import short_repr
from lexarray.files.read_options import Column, ReadOptions, fold_name
from lexarray.files.source import Source
from lexarray.words.arrow_column import ArrowColumn

# Columns with these names, in English or Korean, are chosen by default.
TEXT_NAMES = frozenset("text texts document sentence review message comment content body tweet sms".split())
TEXT_NAMES |= frozenset("텍스트 문장 리뷰 댓글 내용 본문 문서".split())
LABEL_NAMES = frozenset("label labels class category sentiment target 라벨 레이블 분류".split())

CellPath: TypeAlias = tuple[Any, ...]  # the keys and indices that lead from a record to one cell
Records: TypeAlias = tuple[Sequence[int], list[Any]]  # line or row numbers, and the records: lists, dicts or texts


class Scan:
    """One pass over one file, with a log of what it skipped.

    Unless `with_cells` is true, a format may leave out the cells that are neither texts nor labels.
    """

    def __init__(self, source: Source, options: ReadOptions, unit: str = "line", with_cells: bool = False) -> None:
        self.source, self.options, self.unit, self.with_cells = source, options, unit, with_cells
        self.skipped: Counter[str] = Counter()  # each key is a message with a placeholder for its count
        self.bad_rows: list[tuple[int, str]] = []

    def bad_row(self, number: int, problem: str) -> None:
        """Logs a row that cannot be read if bad_rows="skip", and raises ReadError otherwise."""
        if self.options.bad_rows != "skip":
            remedy = 'To leave out such rows, add --bad-rows skip (in Python, bad_rows="skip").'
            raise self.source.error(f"{problem} {remedy}", number, self.unit)
        self.bad_rows.append((number, str(self.source.error(problem, number, self.unit))))

    def notes(self) -> list[str]:
        notes = [f"{self.source.name}: {message.format(count)}" for message, count in self.skipped.items() if count]
        if bad := sorted(self.bad_rows):
            numbers = ", ".join(str(number) for number, _ in bad[:50]) + (" and more" if len(bad) > 50 else "")
            notes.append(f"{self.source.name}: skipped {len(bad):,} bad row(s), at {self.unit} {numbers}")
        return notes


class Columns(NamedTuple):
    """Where the text and the label are in each record."""

    text: list[CellPath]
    label: dict[str, CellPath]  # by name, since with several 0/1 columns the names are the labels
    label_error: str = ""  # set if the label column is ambiguous, and raised only if labels are read


class Layout(NamedTuple):
    """How to read one file."""

    format: str
    columns: Columns
    records: Callable[[Scan], Iterator[Records]]  # reads the file in batches
    names: Sequence[str] = ("text",)  # of all columns
    unit: str = "line"  # what the numbers of the records count
    class_names: Sequence[str] | None = None  # if the labels are indices into these
    # A faster `records` for a pass that needs only the texts. In place of records, it may give a column of their texts.
    text_records: Callable[[Scan], Iterator[Records | ArrowColumn]] | None = None


def choose_columns(fields: list[tuple[str, CellPath]], options: ReadOptions, source: Source, sample: Any) -> Columns:
    """Picks the text and label columns among `fields`, by name and path. Errors show the `sample` records."""
    names = [name for name, _ in fields]
    top_level = [i for i, (name, path) in enumerate(fields) if name.strip() and len(path) < 2]
    text = [_find_column(column, "text", names, source, sample) for column in options.text]
    label = [_find_column(column, "label", names, source, sample) for column in options.label or ()]
    if not text:
        text = [i for i in top_level if fold_name(names[i]) in TEXT_NAMES] or top_level
        if len(text) != 1:
            raise column_error(source, "it is not clear which column contains the texts", "text", sample)
    if set(text) & set(label):
        raise column_error(source, "the texts and the labels cannot be the same column", "label", sample)
    label_error = ""
    if options.label == ():
        label = [i for i in top_level if fold_name(names[i]) in LABEL_NAMES and i not in text]
        if len(label) > 1:
            problem = f"the labels could be any of {short_repr([names[i] for i in label])}"
            label_error = f"{column_error(source, problem, 'label', sample)} For none, add --no-label (label=False)."
            label = []
    return Columns([fields[i][1] for i in text], {names[i].strip(): fields[i][1] for i in label}, label_error)


def _find_column(column: Column, role: str, names: Sequence[str], source: Source, sample: Iterable[Any]) -> int:
    if isinstance(column, int):
        if column >= len(names):
            raise column_error(source, f"there is no column {column}, since it has only {len(names)}", role, sample)
        return column
    similar = [i for i, name in enumerate(names) if fold_name(name) == fold_name(column)]
    matches = similar if len(similar) == 1 else [i for i in similar if names[i] == column]
    if len(matches) != 1:
        problem = f"{'several columns are' if similar else 'no column is'} named {short_repr(column)}"
        raise column_error(source, problem, role, sample)
    return matches[0]


def column_error(source: Source, problem: str, role: str, sample: Iterable[Any]) -> ReadError:
    """The error that asks the user to choose the column for `role`, which is "text" or "label"."""
    remedy = f"Choose one with --{role} NAME, or with --{role} NUMBER counting from 0 (in Python, {role}=...)."
    return ambiguity_error(source, problem, sample, remedy)


def ambiguity_error(source: Source, problem: str, sample: Iterable[Any], remedy: str) -> ReadError:
    """The error for a file that can be read in several ways, or not in the requested way. It shows the first rows."""
    rows = "".join(f"\n  {_preview(row)}" for row in itertools.islice(sample, 4))
    return source.error(f"{problem}. It begins:{rows}\n{remedy}")


def _preview(row: Any) -> str:
    if isinstance(row, dict):
        return " | ".join(f"{short_repr(key)}: {short_repr(cell)[:80]}" for key, cell in list(row.items())[:20])
    return " | ".join(map(short_repr, row[:20])) if isinstance(row, list) else short_repr(row)
