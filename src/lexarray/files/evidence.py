"""What the first rows of a table look like. Evidence here can raise a doubt or settle one, but picks no column."""

import itertools
import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from lexarray.files.layout import LABEL_NAMES, TEXT_NAMES
from lexarray.files.request import Request, folded

Rows: TypeAlias = list[list[str]]

HEAD_ROWS = 100  # the header must be among the first of these that are not empty

_LABEL_WORDS = LABEL_NAMES | set("intent topic tag tags type rating score emotion polarity 감정 평점 주제 의도".split())
_TEXT_WORDS = TEXT_NAMES | set("utterance title headline description query feedback phrase 제목 질문 발화".split())
_NUMBER = re.compile(r"\s*[-+]?\.?\d[\d.,:/ T+-]*")  # or a date
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+")
_NAME = re.compile(r"0|[^\W\d][\w.-]{0,38}(?<!\.)")  # pandas calls a column without a name 0


class Sample(NamedTuple):
    """The first rows that are not empty, and where each starts."""

    numbers: list[int]
    rows: Rows
    set_off: list[bool]  # whether an empty row stands directly above


def sampled(rows: Iterable[tuple[int, list[Any]]]) -> Sample:
    sample, is_set_off = Sample([], [], []), False
    for number, cells in rows:
        if filled(words := as_words(cells)):
            sample.numbers.append(number)
            sample.rows.append(words)
            sample.set_off.append(is_set_off)
        is_set_off = not filled(words)
        if len(sample.rows) == HEAD_ROWS:
            break
    return sample


def as_words(cells: list[Any]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells]


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def used_width(cells: Sequence[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)


def holds_names(cells: Sequence[str], request: Request) -> bool:
    """Whether a row has the names asked for or, with none, a usual name for texts."""
    spelled = {folded(cell) for cell in cells if len(cell) < 1000}
    return spelled >= request.names if request.names else bool(spelled & TEXT_NAMES)


def are_numbers(cells: Sequence[str]) -> bool:
    return bool(cells) and all(map(_NUMBER.fullmatch, cells))


def is_name(cell: str) -> bool:
    """Whether it has the shape of a column's name."""
    return _NAME.fullmatch(cell.strip()) is not None and _mean_words([cell]) <= 1


def has_column_word(cell: str, known: frozenset[str] = _TEXT_WORDS) -> bool:
    words = re.split("[ _.-]", folded(re.sub("(?<=[a-z])(?=[A-Z])", " ", cell[:100])))
    return len(words) <= 3 and not known.isdisjoint(words)


def heads_an_index(rows: Rows) -> bool:
    """Whether the first row is as pandas and R write a header: names for all but the first columns."""
    width = max(map(used_width, rows))
    names = list(itertools.dropwhile(lambda cell: not cell.strip(), rows[0][:width]))
    return 0 < filled(names) == len(names) < width <= len(rows[0]) and len(rows) > 1 and bool(rows[1][0].strip())


def is_surely_header(rows: Rows) -> bool:
    """Whether the first row has a name above numbers, or usual names for both texts and labels."""
    names, columns = set(map(folded, rows[0])), _columns(rows)
    return (
        any(top.strip() and are_numbers(below) and not are_numbers([top]) for top, below in columns)
        or (heads_an_index(rows) and are_numbers(columns[0][1]))
        or bool(names & TEXT_NAMES and names & LABEL_NAMES)
    )


def may_be_data(rows: Rows) -> bool:
    """Whether a usual name in the first row could be a value, as in: review, great phone."""
    if max(map(filled, rows)) == 1 or is_surely_header(rows):
        return False
    words = [(top, _mean_words(below)) for top, below in _columns(rows)]
    own = max(count for top, count in words if folded(top) in TEXT_NAMES)
    return any(count > own and (own <= 1 or _mean_words([top]) > 1) for top, count in words) or _recurs(rows)


def may_be_header(rows: Rows, request: Request) -> bool:
    """Whether the first row could be a header, though the columns are not asked for by name."""
    columns, wanted = _columns(rows), request.text or (0,)
    texts = [pair for at, pair in enumerate(columns) if at in wanted]
    labels = [pair for at, pair in enumerate(columns) if at in (request.label or ())]
    if is_surely_header(rows) or any(folded(top) in TEXT_NAMES for top, _ in texts):
        return True
    if rows[0] == list(map(str, range(len(columns)))):  # pandas's names for unnamed columns
        return not all(are_numbers(below) for _, below in texts)
    return not _recurs(rows, but=wanted) and (
        any(
            has_column_word(top) or folded(top) in LABEL_NAMES or (is_name(top) and _mean_words(below) > 1)
            for top, below in texts
        )
        or any(has_column_word(top, _LABEL_WORDS) or _is_closed(below) for top, below in labels)
    )


def _columns(rows: Rows) -> list[tuple[str, list[str]]]:
    """Each cell of the first row, with the filled cells below it."""
    body = [cells for cells in rows[1:] if cells != rows[0]]
    return [
        (top, [cells[at] for cells in body if at < len(cells) and cells[at].strip()]) for at, top in enumerate(rows[0])
    ]


def _mean_words(cells: Sequence[str]) -> float:
    return 0 if are_numbers(cells) else sum(len(_WORD.findall(cell[:200])) for cell in cells) / max(len(cells), 1)


def _recurs(rows: Rows, but: Container[object] = ()) -> bool:
    """Whether the first row shares a value, or a column of numbers, with the rows below."""
    return any(
        at not in but and (top in below or (bool(below) and are_numbers([top, *below])))
        for at, (top, below) in enumerate(_columns(rows))
    )


def _is_closed(values: list[str]) -> bool:
    """Whether they repeat so much that one more value would be a surprise."""
    return len(values) >= 4 and 10 * list(Counter(values).values()).count(1) < len(values)
