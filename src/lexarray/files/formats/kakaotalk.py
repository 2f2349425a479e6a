"""Reads a KakaoTalk chat that was exported as text. A record is one message: its time, its sender and its text."""

import itertools
import unicodedata
from collections.abc import Iterator

from lexarray.base.csv_parser import BOM, MAX_LINE
from lexarray.base.options import short_repr
from lexarray.files.formats import kakaotalk_lines
from lexarray.files.formats.kakaotalk_lines import DATE_SAVED, TITLE, WINDOWS, Entry, parse_entry, parse_phone_day
from lexarray.files.formats.tabular import LINES_HINT
from lexarray.files.layout import Layout, Records, Scan, choose_columns
from lexarray.files.read_options import ReadOptions
from lexarray.files.source import Head, Source

_NAMES = "time", "sender", "message"
_NOTICES = "skipped {:,} line(s) of notices, such as who joined or left"


def is_kakaotalk(head: Head, options: ReadOptions, suffix: str) -> bool:
    """Whether the lines begin as an export does. Times and names alone prove nothing, since logs have them too."""
    if _table_options(options) or suffix in (".csv", ".tsv", ".tab"):
        return False
    lines = list(itertools.islice(filter(str.strip, map(_cleaned, head.lines)), 100))
    if len(lines) < 2:
        return False
    has_title, first = _title_size(lines) > 0, parse_entry(lines[0])
    if has_title and TITLE.search(lines[0]):
        return True
    has_day = not first.time if first else parse_phone_day(lines[0]) and parse_entry(lines[1])
    return bool(has_title or has_day) and any(entry and entry.sender for entry in map(parse_entry, lines))


def kakaotalk_layout(source: Source, options: ReadOptions, head: Head) -> Layout:
    if unused := _table_options(options):
        raise source.error(f"a KakaoTalk export has no use for {unused[0]}. Leave it out, or leave out --input-format.")
    skip = (options.skip or 0) + _title_size(head.lines)

    def records(scan: Scan) -> Iterator[Records]:
        chat, number = _Chat(scan), skip
        for lines in scan.source.lines(skip):
            for line in lines:
                chat.add_line(number := number + 1, _cleaned(line))
            yield chat.take_records()
        chat.end_entry()
        yield chat.take_records()

    entries = filter(None, map(parse_entry, map(_cleaned, head.lines)))
    rows = (entry.record(entry.text) for entry in entries if entry.sender)
    sample = itertools.chain([[*_NAMES]], rows)
    columns = choose_columns([(name, (i,)) for i, name in enumerate(_NAMES)], options, source, sample)
    return Layout("kakaotalk", columns, records, _NAMES)


def _table_options(options: ReadOptions) -> list[str]:
    """The flags that were given, but mean nothing for a chat."""
    return options.flags_given("delimiter", "header", "quotes", "escape", "row_names")


def _cleaned(line: str) -> str:
    return unicodedata.normalize("NFC", line.removeprefix(BOM).rstrip("\r"))


def _title_size(lines: list[str]) -> int:
    """The number of lines up to the one that says when the chat was saved, which is the first or second with text."""
    filled = itertools.islice((i for i, line in enumerate(lines) if line.strip()), 2)
    return next((i + 1 for i in filled if DATE_SAVED.match(_cleaned(lines[i]))), 0)


class _Chat:
    """Groups lines into messages. An entry is open until the next one starts, since its text may have more lines."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._numbers: list[int] = []
        self._records: list[list[str | None]] = []
        self._entry: Entry | None = None
        self._lines: list[str] = []
        self._start = self._size = 0

    def take_records(self) -> Records:
        taken = self._numbers, self._records
        self._numbers, self._records = [], []
        return taken

    def add_line(self, number: int, line: str) -> None:
        previous = self._entry
        if entry := parse_entry(line, previous.style if previous else None):
            if previous and entry.style != WINDOWS:
                self._drop_day_line(entry.date, is_new_day=entry.date != previous.date)
            self.end_entry()
            self._entry = entry._replace(date=previous.date) if previous and not entry.date else entry
            self._lines, self._start, self._size = [entry.text], number, len(line)
        elif previous is None:
            if line.strip() and not parse_phone_day(line):
                self._add_line_above_entries(number, line)
        elif DATE_SAVED.match(line) and len(self._lines) > 1 and TITLE.search(self._lines[-1]):
            self._lines.pop()  # another export was appended to this one
            self.end_entry()
        elif previous.style == WINDOWS and kakaotalk_lines.is_windows_notice(line):
            self._scan.skipped[_NOTICES] += 1
        else:
            self._lines.append(line)
            self._size += len(line) + 1
            if self._size > MAX_LINE:
                problem = f"this message is longer than the limit of {MAX_LINE:,} characters. {LINES_HINT}"
                raise self._scan.source.error(problem, self._start)

    def _add_line_above_entries(self, number: int, line: str) -> None:
        if kakaotalk_lines.is_windows_notice(line):
            self._scan.skipped[_NOTICES] += 1
        else:
            self._scan.bad_row(number, f"{short_repr(line)} is not part of a KakaoTalk message. {LINES_HINT}")

    def _drop_day_line(self, date: str, is_new_day: bool) -> None:
        """A message may end with a date too. A phone's own line has the date of the entry below it."""
        lines = self._lines
        self._drop_blank_lines()
        if len(lines) > 1 and (is_new_day or not lines[-2].strip()) and parse_phone_day(lines[-1]) == date:
            lines.pop()

    def _drop_blank_lines(self) -> None:
        while len(self._lines) > 1 and not self._lines[-1].strip():
            self._lines.pop()

    def end_entry(self) -> None:
        if (entry := self._entry) is None:
            return
        self._drop_blank_lines()
        if entry.sender is None:
            self._scan.skipped[_NOTICES] += sum(1 for line in self._lines if line.strip())
        else:
            self._numbers.append(self._start)
            self._records.append(entry.record("\n".join(self._lines)))
        self._entry = None
