"""Tests the CSV parser against the csv module's writer, and a reference parser made of regular expressions."""

import csv
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lexarray import _core
from lexarray.base import csv_parser
from lexarray.base.csv_parser import BrokenRow, Dialect, parse_rows


def parse(text, dialect, lines_in_block):
    lines = re.findall(f"[^{dialect.ending}]*{dialect.ending}|[^{dialect.ending}]+", text)
    blocks = ["".join(lines[i : i + lines_in_block]) for i in range(0, len(lines), lines_in_block)]
    return [row for rows in parse_rows(blocks, dialect) for row in rows]


def reference_row(text, dialect):
    """Returns the cells of the first row and the remaining text, or None if its quotes are wrong."""
    delimiter, end, cells = re.escape(dialect.delimiter), dialect.ending, []
    inside = r'(?:[^"\\]|\\["\\]?+|"")*+' if dialect.escape else '(?:[^"]|"")*+'
    row_end = rf"(?:(?!{end})[\r\n])*(?:{end}|\Z)"
    if blank := re.match(row_end, text):
        return [], text[blank.end() :]
    while True:
        text = text.lstrip(" ") if dialect.spaced and cells else text
        if dialect.quotes and text.startswith('"'):
            if not (match := re.match(rf'"({inside})"(?:({delimiter})|(?:(?!{end})[ \r\n])*(?:{end}|\Z))', text)):
                return None
            cells.append(re.sub(r'\\(["\\])|"(")' if dialect.escape else '()"(")', r"\1\2", match[1]))
        else:
            match = re.match(rf"(?s)(.*?)(?:({delimiter})|{row_end})", text)
            if dialect.strict and '"' in match[1]:
                return None
            cell = match[1].replace('\\"', '"') if dialect.escape else match[1]
            cells.append(cell.strip(" ") if dialect.spaced else cell)
        text = text[match.end() :]
        if not match[2]:
            return cells, text


def reference_rows(text, dialect):
    rows, rest = [], text
    while rest:
        line, rest = text[: len(text) - len(rest)].count(dialect.ending) + 1, rest.removeprefix("\ufeff")
        cells, rest = reference_row(rest, dialect) or (None, rest.partition(dialect.ending)[2])
        rows.append((line, cells))
    return rows


dialects = st.builds(
    Dialect,
    st.sampled_from(",한"),
    st.sampled_from("\n\r"),
    st.sampled_from([True, True, False]),
    st.sampled_from([None, "\\"]),
    st.booleans(),
    st.sampled_from([False, False, True]),
)


@pytest.mark.slow
@settings(max_examples=600)
@given(st.text('a,,"""\\\r\n\n 한😀\ufeff', max_size=24), dialects, st.integers(1, 4))
def test_the_parser_matches_the_reference_for_any_block_size(text, dialect, size):
    rows = [(line, None if isinstance(cells, BrokenRow) else cells) for line, cells in parse(text, dialect, size)]
    assert rows == reference_rows(text, dialect)


@given(
    st.lists(st.lists(st.text('ab ,"\n\r\\한', max_size=6), min_size=2, max_size=3), max_size=8),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 4),
)
def test_round_trip_with_the_csv_module(rows, quoting, size):
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows(rows)
    assert [cells for _, cells in parse(text.getvalue(), Dialect(","), size)] == rows


@pytest.mark.parametrize(("lines", "exceeds_limit"), [(48, False), (50, True)])
def test_the_limit_counts_all_the_lines_of_a_row(monkeypatch, lines, exceeds_limit):
    monkeypatch.setattr(csv_parser, "MAX_LINE", 100)
    (_, cells), *_ = parse('"' + "a\n" * lines + '"\n', Dialect(","), 7)
    assert cells == (BrokenRow('"a', never_closes=True) if exceeds_limit else ["a\n" * lines])


def test_many_long_bad_rows_are_not_rescanned(monkeypatch):
    monkeypatch.setattr(csv_parser, "_RESCANNED", 0)
    rows = parse('x","\n' * 1000, Dialect(","), 50)  # each line opens a cell that no later one closes
    assert [line for line, _ in rows] == [1, 2, 3]


@given(st.text('a한"\t\n', max_size=40))
def test_rows_without_quotes_can_be_left_out(text):
    lines, strict = text.split("\n"), Dialect("\t", strict=True)
    expected = [(number, cells) for number, cells in parse(text, strict, 3) if '"' in lines[number - 1]]
    assert parse(text, Dialect("\t", strict=True, only_with_quotes=True), 3) == expected


@given(st.text("a\nĊ\U0001000a", max_size=8), st.integers(1, 300), st.sampled_from("\nĊ"))
def test_characters_are_counted_like_str_count(text, repeats, char):
    assert _core.count_char(text * repeats, ord(char)) == text.count(char) * repeats
