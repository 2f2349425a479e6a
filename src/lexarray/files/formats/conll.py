"""Reads CoNLL columns: a token and its tags on each line, and a blank line after each sentence.

A record is one sentence, as a list of its columns.
"""

import dataclasses
import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lexarray.base.csv_parser import BOM
from lexarray.base.options import short_repr
from lexarray.files.formats.tabular import LINES_HINT, unique_names
from lexarray.files.layout import LABEL_NAMES, TEXT_NAMES, Layout, Records, Scan, choose_columns
from lexarray.files.read_options import ReadOptions, fold_name
from lexarray.files.source import Head, Source

MAX_SENTENCE = 1_000_000  # tokens
SUFFIXES = ".conll", ".conllu", ".conllx", ".conllup"

_CONLLU_NAMES = "id form lemma upos xpos feats head deprel deps misc".split()
_TOKEN_NAMES = TEXT_NAMES | set("token tokens word words form 토큰 단어".split())
_TAG_NAMES = LABEL_NAMES | set("tag tags ner ner_tag ner_tags pos upos chunk 태그".split())
_DECLARED_NAMES = "# global.columns ="  # of CoNLL-U Plus
_MIN_SHARE = 0.9  # of the first lines that must fit, so that a malformed one is reported and does not hide the format
_MAX_LONE_SENTENCE = 200  # lines; more of them without a blank one are a table
_MAX_MEAN_LINE = 500  # characters

_SPACES = re.compile(r"[ \t]+")  # a token may contain other whitespace, such as a no-break space
_INNER_SPACE = re.compile(r"\S +\S")
_SPAN_TAG = re.compile(r"[BIESLU][-_][^\W\d]\S*")  # of BIO and its variants
_WORD_ID = re.compile(r"[0-9]+(?:[-.][0-9]+)?")
_METADATA = re.compile(r"#+ ?(?:[^\s=]+ ?=(?: |\Z)|new(?:doc|par)\b)")
_DOCUMENT_START = re.compile(r"-DOCSTART-(?:\s|\Z)")


class _Shape(NamedTuple):
    """What the lines of one file have in common."""

    delimiter: str | None  # None for runs of spaces and tabs
    width: int
    is_numbered: bool = False  # the first column numbers the words of each sentence
    span_column: int | None = None  # one that has tags such as B-PER and O

    def split(self, line: str) -> list[str]:
        if self.delimiter is None:
            return _SPACES.split(line.strip(" \t"))
        cells = [cell.strip(" ") or cell for cell in line.rstrip(" \t").split(self.delimiter)]
        # A line that was corrected by hand may have spaces in place of tabs. Its tag tells it from a title.
        if len(cells) == 1 and self.span_column and self._is_token(words := _SPACES.split(cells[0])):
            return words
        return cells

    def _is_token(self, cells: list[str]) -> bool:
        return len(cells) == self.width and (self.span_column is None or _is_span_tag(cells[self.span_column]))

    def is_comment(self, line: str, cells: list[str]) -> bool:
        """For a line before a sentence's first token, which may itself be # or a hashtag."""
        if not line.startswith("#"):
            return False
        if self.is_numbered or _METADATA.match(line) or " " in cells[0]:
            return True
        return not self._is_token(cells) and cells[0].strip("#") == ""


def is_conll(head: Head, options: ReadOptions, suffix: str) -> bool:
    """Whether the lines can only be CoNLL: sentences with CoNLL-U's columns, or with tags such as B-PER."""
    has_table_options = options.delimiter or options.header or _table_options(options)
    if has_table_options or suffix == ".csv":
        return False
    lines = _cleaned(head.lines[:2000])
    is_one_sentence = sum(is_filled for is_filled, _ in itertools.groupby(lines, bool)) < 2
    if (is_one_sentence and len(lines) > _MAX_LONE_SENTENCE) or sum(map(len, lines)) > _MAX_MEAN_LINE * len(lines):
        return False
    rows = _sample_rows(shape := _find_shape(lines, None), lines)
    if shape.is_numbered and shape.width == len(_CONLLU_NAMES) and any("_" in row for row in rows):
        return options.names <= {*_CONLLU_NAMES} and _has_heads(rows)
    is_table_of_texts = _share(["\t" in line and bool(_INNER_SPACE.search(line)) for line in lines if line]) > 0.5
    if shape.span_column is None or options.names or is_table_of_texts:
        return False
    return not is_one_sentence or any(row[shape.span_column] == "O" for row in rows)


def conll_layout(source: Source, options: ReadOptions, head: Head) -> Layout:
    if unused := _table_options(options):
        raise source.error(f"CoNLL columns have no use for {unused[0]}. Leave it out, or add --input-format csv.")
    if len(options.text) > 1 or len(options.label or ()) > 1:
        raise source.error("CoNLL has one column of tokens and one of tags. Give --text and --label once at most.")
    lines, skip = _cleaned(head.lines), options.skip or 0
    shape = _find_shape(lines, options.delimiter)
    first = next((i for i, line in enumerate(lines) if line), 0)
    first_cells = shape.split(lines[first]) if lines else []
    if first_cells and (options.header or (options.header is None and _is_header(first_cells))):
        names, lines, skip = first_cells, lines[first + 1 :], skip + first + 1
        shape = _find_shape(lines, options.delimiter)._replace(width=len(names))
    elif lines and lines[first].startswith(_DECLARED_NAMES):
        names = lines[first].removeprefix(_DECLARED_NAMES).lower().split()
    else:
        names = _CONLLU_NAMES if shape.is_numbered else []
    names = unique_names(names) if len(names) == shape.width else [f"column {i}" for i in range(shape.width)]

    token_column = next((i for i, name in enumerate(names) if fold_name(name) in _TOKEN_NAMES), int(shape.is_numbered))
    tag_column = names.index("upos") if "upos" in names and "misc" in names else shape.width - 1
    label = options.label or (None if options.label is None or tag_column == token_column else (tag_column,))
    chosen = dataclasses.replace(options, text=options.text or (token_column,), label=label)
    columns = choose_columns([(name, (i,)) for i, name in enumerate(names)], chosen, source, _sample_rows(shape, lines))
    return Layout("conll", columns, functools.partial(_records, shape, skip), names)


def _table_options(options: ReadOptions) -> list[str]:
    """The flags that were given, but mean nothing for CoNLL."""
    return options.flags_given("quotes", "escape", "row_names", "label_separator")


def _cleaned(lines: list[str]) -> list[str]:
    """Removes byte-order marks and CRs, and empties the lines that separate sentences."""
    stripped = (line.removeprefix(BOM).rstrip("\r") for line in lines)
    return ["" if line.isspace() or _DOCUMENT_START.match(line) else line for line in stripped]


def _share(flags: Sequence[bool]) -> float:
    return sum(flags) / (len(flags) or 1)


def _is_span_tag(cell: str) -> bool:
    return cell in ("O", "B", "I") or bool(_SPAN_TAG.fullmatch(cell))


def _is_header(cells: list[str]) -> bool:
    names = list(map(fold_name, cells))
    return not _TOKEN_NAMES.isdisjoint(names[:-1]) and names[-1] in _TAG_NAMES


def _has_heads(rows: list[list[str]]) -> bool:
    heads = (row[_CONLLU_NAMES.index("head")] for row in rows)
    return _share([head == "_" or head.isdecimal() for head in heads]) >= _MIN_SHARE


def _sample_rows(shape: _Shape, lines: list[str]) -> list[list[str]]:
    """The cells of the lines that have the right width, and cannot be comments."""
    rows = (shape.split(line) for line in lines if line and not line.startswith("#"))
    return [cells for cells in rows if len(cells) == shape.width]


def _find_shape(lines: list[str], delimiter: str | None) -> _Shape:
    filled = [line for line in lines if line and not line.startswith("#")] or [line for line in lines if line]
    # In "Mina NNP<tab>B-PER", the tab is not the only delimiter.
    if delimiter is None and _share([" " not in line.partition("\t")[0].strip() for line in filled]) > 0.5:
        delimiter = "\t"
    shape = _Shape(None if delimiter == " " else delimiter, 1)
    widths = Counter(len(shape.split(line)) for line in filled)
    shape = shape._replace(width=max(widths, key=widths.__getitem__, default=1))
    rows = _sample_rows(shape, lines)
    # A lone header or malformed line must not decide, however short the file.
    needed = max(min(_MIN_SHARE * len(filled), len(filled) - 1), min(len(filled), 2))

    def has_span_tags(column: int) -> bool:
        tags = [row[column] for row in rows]
        return sum(map(_is_span_tag, tags)) >= needed and any(map(_SPAN_TAG.fullmatch, tags))

    ids = [row[0] for row in rows if _WORD_ID.fullmatch(row[0])]
    is_numbered = shape.width > 2 and len(ids) >= needed and "1" in ids[:3]
    span_column = next(filter(has_span_tags, range(shape.width - 1, 0, -1)), None)
    return shape._replace(is_numbered=is_numbered, span_column=span_column)


def _records(shape: _Shape, skip: int, scan: Scan) -> Iterator[Records]:
    """A malformed line makes its whole sentence a bad row."""
    rows: list[list[str]] = []
    number, start, is_bad = skip, 0, False
    for lines in itertools.chain(scan.source.lines(skip), [[""]]):
        starts, sentences = [], []
        for line in _cleaned(lines):
            number += 1
            if not line:
                if rows and not is_bad:
                    starts.append(start)
                    sentences.append(list(map(list, zip(*rows, strict=True))))
                rows, start, is_bad = [], 0, False
                continue
            cells = shape.split(line)
            if is_bad or (not start and shape.is_comment(line, cells)):
                continue
            start = start or number
            if is_bad := len(cells) != shape.width or not cells[0]:
                scan.bad_row(number, _malformed_message(cells, shape.width))
            elif not (shape.is_numbered and not cells[0].isdecimal() and _WORD_ID.fullmatch(cells[0])):
                rows.append(cells)  # not CoNLL-U's ranges (1-2), whose words follow, or its empty nodes (1.1)
        if len(rows) > MAX_SENTENCE:
            problem = f"this sentence has more tokens than the limit of {MAX_SENTENCE:,}."
            raise scan.source.error(f"{problem} Put a blank line after each sentence.", start)
        yield starts, sentences


def _malformed_message(cells: list[str], width: int) -> str:
    problem = f"it has {len(cells)} column(s) where the other lines have {width}" if cells[0] else "it has no token"
    return f"{problem}: {short_repr(cells)}. Correct it. {LINES_HINT}"
