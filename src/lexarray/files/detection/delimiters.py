"""Which separators fit the first rows of a text file."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set

from lexarray.files.detection.heuristics import Rows, Sample, are_numbers, has_wanted_names, is_name
from lexarray.files.request import ReadOptions

SINGLE_COLUMN = ""  # stands for a table of one column
_MOST = 0.8  # of the rows; the rest may be bad ones
_AFTER_COMMA = re.compile(r"""["'”’]?(\s|\Z)""")
_THOUSANDS = re.compile(r"\d{3}\b.")


def find_delimiters(samples: Mapping[str, Sample], spaced: Set[str], request: ReadOptions, is_table: bool) -> list[str]:
    """A header with the wanted names is evidence for a separator. Failing that, so is a steady number of cells.

    `spaced` are those that a space always follows, and `is_table` says that the file is known not to be prose.
    """
    commas = samples[","]
    if not commas.rows:
        return []
    if request.header is not False:
        lines = {mark: _header_line(one, request, is_table, mark in spaced) for mark, one in samples.items()}
        is_lone = len(commas.rows[0]) == 1 and has_wanted_names(commas.rows[0], request)
        if first := min(filter(None, lines.values()), default=0):
            found = [mark for mark in lines if lines[mark] == first]
            if first > commas.numbers[0] and not any(commas.set_off[1:2]):  # what would be a title may be a header
                found += [
                    mark for mark in samples if mark not in {*found, *spaced} and _is_steady(samples[mark].rows, 1)
                ]
                found += [SINGLE_COLUMN] * is_lone
            return found
        if is_lone:  # a writer with another separator leaves the commas of prose unquoted
            has_prose = any(len(cells) > 1 for cells in commas.rows) and not _is_parted(commas.rows[1:], ",")
            return [mark for mark in ";|" if has_prose and all(len(cells) == 1 for cells in samples[mark].rows)][:1]
    bodies = {mark: body for mark, one in samples.items() if len(body := _below_titles(one.rows)) > (not is_table)}
    found = [mark for mark, rows in bodies.items() if not (mark == "," and mark in spaced) and _is_parted(rows, mark)]
    if not found and "," in bodies and _is_steady(bodies[","]) and (is_table or _has_labels(bodies[","])):
        return [","]
    return [mark for mark in found if mark not in spaced] or found


def _header_line(sample: Sample, request: ReadOptions, is_table: bool, is_spaced: bool) -> int | None:
    for at, names in enumerate(sample.rows):
        if len(names) > 1 and has_wanted_names(names, request):
            widths = list(map(len, sample.rows[at + 1 :]))
            if is_spaced and not is_table:  # this may be prose
                fits = _share(width == len(names) for width in widths) >= _MOST
            else:
                fits = (at == 0 and (is_table or not widths)) or _share(width > 1 for width in widths) >= 0.5
            return sample.numbers[at] if fits else None
    return None


def _share(truths: Iterable[bool]) -> float:
    counts = Counter(truths)
    return counts[True] / max(counts.total(), 1)


def _below_titles(rows: Rows) -> Rows:
    body = list(itertools.dropwhile(lambda cells: len(cells) == 1, rows))
    return body if 2 * len(body) > len(rows) else []


def _is_steady(rows: Sequence[Sequence[object]], share: float = _MOST) -> bool:
    width, count = Counter(map(len, rows)).most_common(1)[0]
    return width > 1 and count >= share * len(rows)


def _is_parted(rows: Rows, mark: str) -> bool:
    """Whether most rows have this separator where prose would not."""

    def is_cut(left: str, right: str) -> bool:
        if mark == ",":
            return not _AFTER_COMMA.match(right) and not (left[-1:].isdigit() and _THOUSANDS.match(right))
        return bool(left.strip() if mark == "\t" else right)  # a tab may indent, and a semicolon end a line

    parts = [[True, *filter(None, itertools.starmap(is_cut, itertools.pairwise(cells)))] for cells in rows]
    share = _share(len(row) > 1 for row in parts)
    if _is_steady(rows, 1):  # rows that start or end with an empty cell have no cut there
        return share > 0
    return share >= _MOST and (mark == "\t" or _is_steady(rows) or _is_steady(parts))


def _has_labels(rows: Rows) -> bool:
    """Whether lines with commas as in prose start or end with a number, or with one of a few words."""
    ends = [[cells[at].strip() for cells in rows] for at in (0, -1)]
    return any(are_numbers(end) or (all(map(is_name, end)) and 1 < len(set(end)) <= len(end) / 2) for end in ends)
