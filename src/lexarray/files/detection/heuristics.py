"""What the first rows of a table look like. Evidence here can raise a doubt or settle one, but picks no column."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from lexarray.files.layout import LABEL_NAMES, TEXT_NAMES
from lexarray.files.request import ReadOptions, folded

Rows: TypeAlias = list[list[str]]
_Column: TypeAlias = tuple[str, list[str]]  # a cell of the first row, and the filled cells below it

HEAD_ROWS = 100  # the header must be among the first of these that are not empty

_LABEL_WORDS = LABEL_NAMES | set("intent topic tag tags type rating score emotion polarity 감정 평점 주제 의도".split())
_TEXT_WORDS = TEXT_NAMES | set("utterance title headline description query feedback phrase 제목 질문 발화".split())
_OTHER_NAMES = frozenset(
    "id idx index n name title subject author user product date time timestamp url source rating score stars "
    "번호 아이디 이름 상품명 제목 작성자 날짜 작성일 평점 별점 점수".split()
)
_NUMBER = re.compile(r"\s*[-+]?\.?\d[\d.,:/ T+-]*")  # or a date
# One word. Each kana or ideograph counts as a word, and pandas calls a column without a name 0.
_NAME = re.compile(r"0|[^\W\d]|(?!.*[\u3040-\u30ff\u3400-\u9fff])[^\W\d][\w.-]*+(?<!\.)")


class Sample(NamedTuple):
    """The first rows that are not empty, and where each starts."""

    numbers: list[int]
    rows: Rows
    set_off: list[bool]  # whether an empty row stands directly above


def sample_rows(rows: Iterable[tuple[int, list[Any]]]) -> Sample:
    sample, is_set_off = Sample([], [], []), False
    for number, cells in rows:
        if count_filled(words := as_strings(cells)):
            sample.numbers.append(number)
            sample.rows.append(words)
            sample.set_off.append(is_set_off)
        is_set_off = not count_filled(words)
        if len(sample.rows) == HEAD_ROWS:
            break
    return sample


def as_strings(cells: list[Any]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells]


def count_filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def used_width(cells: Sequence[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)


def has_wanted_names(cells: Sequence[str], request: ReadOptions) -> bool:
    """Whether a row has the names asked for or, with none, a usual name for texts."""
    spelled = {folded(cell) for cell in cells if len(cell) < 1000}
    return spelled >= request.names if request.names else bool(spelled & TEXT_NAMES)


def are_numbers(cells: Sequence[str]) -> bool:
    return bool(cells) and all(map(_NUMBER.fullmatch, cells))


def is_name(cell: str) -> bool:
    """Whether it has the shape of a column's name."""
    return _NAME.fullmatch(cell.strip()) is not None


def has_column_word(cell: str, known: frozenset[str] = _TEXT_WORDS) -> bool:
    words = re.split("[ _.-]", folded(re.sub("(?<=[a-z])(?=[A-Z])", " ", cell[:100])))
    return len(words) <= 3 and not known.isdisjoint(words)


def has_index_column(rows: Rows) -> bool:
    """Whether the first row is as pandas and R write a header: names for all but the first columns."""
    width = max(map(used_width, rows))
    names = list(itertools.dropwhile(lambda cell: not cell.strip(), rows[0][:width]))
    return 0 < count_filled(names) == len(names) < width <= len(rows[0]) and len(rows) > 1 and bool(rows[1][0].strip())


def is_header(rows: Rows) -> bool:
    """Whether the first row is a header that names the texts. One usual name is no proof: it may be a label."""
    names, columns = set(map(folded, rows[0])), _columns(rows)
    texts = [cell for top, below in columns if folded(top) in TEXT_NAMES for cell in below]
    if not names & TEXT_NAMES:
        return False
    if has_index_column(rows) and are_numbers(columns[0][1]):
        return True
    if any(folded(cell) in TEXT_NAMES | LABEL_NAMES for cell in texts) or any(map(_is_all_numbers, columns)):
        return False
    has_phrases = _has_phrases(texts)
    if max(map(count_filled, rows)) == 1:
        return has_phrases or not texts or "text" in names
    words = {word for name in names for word in re.findall(r"[^\W_]+", name)}
    signs = bool(words & _OTHER_NAMES), any(map(_is_word_above_numbers, columns)), has_phrases
    return bool(names & LABEL_NAMES) or sum(signs) >= 2


def has_column_names(rows: Rows) -> bool:
    """Whether the first row has a word above numbers, heads an index, or has usual names for texts and labels."""
    names, columns = set(map(folded, rows[0])), _columns(rows)
    return (
        any(map(_is_word_above_numbers, columns))
        or (has_index_column(rows) and are_numbers(columns[0][1]))
        or bool(names & TEXT_NAMES and names & LABEL_NAMES)
    )


def survey_header_rows(rows: Rows) -> int:
    """How many more rows of header a survey tool put under the first: its questions, and Qualtrics's import ids."""
    for at, cells in enumerate(rows[1:3], 1):
        if all(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in cells if cell):
            return at
    pairs = list(zip(map(folded, rows[0]), map(folded, rows[1]), strict=False)) if len(rows) > 1 else []
    is_qualtrics_workbook = ("responseid", "response id") in pairs
    is_surveymonkey = ("respondent id", "") in pairs
    return int(is_qualtrics_workbook or is_surveymonkey)


def may_be_header(rows: Rows, request: ReadOptions) -> bool:
    """Whether the first row could be a header, though the columns are not asked for by name."""
    columns, wanted = _columns(rows), request.text or (0,)
    texts = [column for at, column in enumerate(columns) if at in wanted]
    others = [column for at, column in enumerate(columns) if at not in wanted]
    if has_column_names(rows) or survey_header_rows(rows) or any(folded(top) in TEXT_NAMES for top, _ in texts):
        return True
    if rows[0] == list(map(str, range(len(columns)))):  # pandas's names for unnamed columns
        return not all(are_numbers(below) for _, below in texts)
    if any(top in below or _is_all_numbers((top, below)) for top, below in others):  # it is like the other rows
        return False
    return any(
        has_column_word(top) or folded(top) in LABEL_NAMES or (is_name(top) and _has_phrases(below))
        for top, below in texts
    ) or any(has_column_word(top, _LABEL_WORDS) or len(set(below)) < len(below) for top, below in others)


def _columns(rows: Rows) -> list[_Column]:
    body = [cells for cells in rows[1:] if cells != rows[0]]
    if all(len(cells) == len(rows[0]) + 1 for cells in body):  # R writes no name above the rows' own
        body = [cells[1:] for cells in body]
    return [
        (top, [cells[at] for cells in body if at < len(cells) and cells[at].strip()]) for at, top in enumerate(rows[0])
    ]


def _has_phrases(cells: list[str]) -> bool:
    return not all(is_name(cell) or are_numbers([cell]) for cell in cells)


def _is_word_above_numbers(column: _Column) -> bool:
    top, below = column
    return bool(top.strip()) and are_numbers(below) and not are_numbers([top])


def _is_all_numbers(column: _Column) -> bool:
    top, below = column
    return are_numbers(below) and are_numbers([top])
