"""Tests on the first rows of a table. They can reveal or rule out an ambiguity, but they never pick a column."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from lexarray.files.layout import LABEL_NAMES, TEXT_NAMES
from lexarray.files.read_options import ReadOptions, fold_name

Rows: TypeAlias = list[list[str]]

HEAD_ROWS = 100  # the header must be among this many non-empty rows

_LABEL_WORDS = LABEL_NAMES | set("intent topic tag tags type rating score emotion polarity 감정 평점 주제 의도".split())
_TEXT_WORDS = TEXT_NAMES | set("utterance title headline description query feedback phrase 제목 질문 발화".split())
_OTHER_NAMES = frozenset(
    "id idx index n name title subject author user product date time timestamp url source rating score stars "
    "번호 아이디 이름 상품명 제목 작성자 날짜 작성일 평점 별점 점수".split()
)
_NUMBER_OR_DATE = re.compile(r"\s*[-+]?\.?\d[\d.,:/ T+-]*")
# One word. Each kana or ideograph counts as a word, and pandas names an unnamed column 0.
_NAME = re.compile(r"0|[^\W\d]|(?!.*[\u3040-\u30ff\u3400-\u9fff])[^\W\d][\w.-]*+(?<!\.)")


class Sample(NamedTuple):
    """The first non-empty rows of a table, with their line or row numbers."""

    numbers: list[int]
    rows: Rows
    after_blank: list[bool]  # whether the row directly above is empty


def sample_rows(rows: Iterable[tuple[int, list[Any]]]) -> Sample:
    sample, is_after_blank = Sample([], [], []), False
    for number, cells in rows:
        if count_filled(strings := as_strings(cells)):
            sample.numbers.append(number)
            sample.rows.append(strings)
            sample.after_blank.append(is_after_blank)
        is_after_blank = not count_filled(strings)
        if len(sample.rows) == HEAD_ROWS:
            break
    return sample


def as_strings(cells: list[Any]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in cells]


def count_filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def used_width(cells: Sequence[str]) -> int:
    """The length of a row without its trailing blank cells."""
    return max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)


def has_wanted_names(cells: Sequence[str], options: ReadOptions) -> bool:
    """Whether a row contains all the requested column names or, if there are none, a common name for texts."""
    names = {fold_name(cell) for cell in cells if len(cell) < 1000}
    return names >= options.names if options.names else bool(names & TEXT_NAMES)


def are_numbers(cells: Sequence[str]) -> bool:
    return bool(cells) and all(map(_NUMBER_OR_DATE.fullmatch, cells))


def is_name(cell: str) -> bool:
    """Whether a cell is a single word, as column names often are."""
    return _NAME.fullmatch(cell.strip()) is not None


def has_column_word(cell: str, known: frozenset[str] = _TEXT_WORDS) -> bool:
    """Whether a cell has at most three words and one of them is `known`, as in "reviewText" or "Customer message"."""
    words = re.split("[ _.-]", fold_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", cell[:100])))
    return len(words) <= 3 and not known.isdisjoint(words)


def has_index_column(rows: Rows) -> bool:
    """Whether the first row is a header as pandas and R write it: blank above the index, and names above the rest."""
    width = max(map(used_width, rows))
    names = list(itertools.dropwhile(lambda cell: not cell.strip(), rows[0][:width]))
    return 0 < count_filled(names) == len(names) < width <= len(rows[0]) and len(rows) > 1 and bool(rows[1][0].strip())


def is_header(rows: Rows) -> bool:
    """Whether the first row is surely a header that names the texts. One common name is no proof: it may be a label."""
    names, columns = set(map(fold_name, rows[0])), _columns(rows)
    texts = [cell for top, below in columns if fold_name(top) in TEXT_NAMES for cell in below]
    if not names & TEXT_NAMES:
        return False
    if has_index_column(rows) and are_numbers(columns[0][1]):
        return True
    if set(map(fold_name, texts)) & (TEXT_NAMES | LABEL_NAMES) or any(_is_numeric(*column) for column in columns):
        return False
    if max(map(count_filled, rows)) == 1:
        return _has_phrases(texts) or not texts or "text" in names
    words = {word for name in names for word in re.findall(r"[^\W_]+", name)}
    signs = bool(words & _OTHER_NAMES), _has_word_above_numbers(rows), _has_phrases(texts)
    return bool(names & LABEL_NAMES) or sum(signs) >= 2


def has_column_names(rows: Rows) -> bool:
    """Whether the first row has a word above numbers, a blank above an index, or common names for texts and labels."""
    names = set(map(fold_name, rows[0]))
    has_numeric_index = has_index_column(rows) and are_numbers(_columns(rows)[0][1])
    return _has_word_above_numbers(rows) or has_numeric_index or bool(names & TEXT_NAMES and names & LABEL_NAMES)


def survey_header_rows(rows: Rows) -> int:
    """The number of extra header rows that a survey tool wrote: its questions, and Qualtrics's import ids."""
    for i, cells in enumerate(rows[1:3], 1):
        if all(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in cells if cell):
            return i
    pairs = list(zip(map(fold_name, rows[0]), map(fold_name, rows[1]), strict=False)) if len(rows) > 1 else []
    return int(("responseid", "response id") in pairs or ("respondent id", "") in pairs)  # Qualtrics, SurveyMonkey


def may_be_header(rows: Rows, options: ReadOptions) -> bool:
    """Whether the first row could be a header, although no column was requested by name."""
    columns, text_indices = _columns(rows), options.text or (0,)
    texts = [column for i, column in enumerate(columns) if i in text_indices]
    others = [column for i, column in enumerate(columns) if i not in text_indices]
    if has_column_names(rows) or survey_header_rows(rows) or any(fold_name(top) in TEXT_NAMES for top, _ in texts):
        return True
    if rows[0] == list(map(str, range(len(columns)))):  # pandas's names for unnamed columns
        return not all(are_numbers(below) for _, below in texts)
    if any(top in below or _is_numeric(top, below) for top, below in others):  # it resembles the other rows
        return False
    if any(has_column_word(top) or fold_name(top) in LABEL_NAMES for top, _ in texts):
        return True
    names_labels = any(has_column_word(top, _LABEL_WORDS) or len(set(below)) < len(below) for top, below in others)
    return names_labels or any(is_name(top) and _has_phrases(below) for top, below in texts)


def _columns(rows: Rows) -> list[tuple[str, list[str]]]:
    """Each cell of the first row, with the non-blank cells below it."""
    body = [cells for cells in rows[1:] if cells != rows[0]]
    if all(len(cells) == len(rows[0]) + 1 for cells in body):  # R writes no header cell for the row names
        body = [cells[1:] for cells in body]
    return [(top, [cells[i] for cells in body if i < len(cells) and cells[i].strip()]) for i, top in enumerate(rows[0])]


def _has_phrases(cells: list[str]) -> bool:
    return not all(is_name(cell) or are_numbers([cell]) for cell in cells)


def _has_word_above_numbers(rows: Rows) -> bool:
    return any(top.strip() and are_numbers(below) and not are_numbers([top]) for top, below in _columns(rows))


def _is_numeric(top: str, below: list[str]) -> bool:
    return are_numbers(below) and are_numbers([top])
