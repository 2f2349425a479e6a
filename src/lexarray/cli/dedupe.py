"""The command `lexarray dedupe`."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Annotated, Any, NamedTuple

import numpy as np
from typer import Option

import lexarray as lx
from lexarray.arrays.duplicates import MIN_THRESHOLD, NGRAM, THRESHOLD
from lexarray.base.errors import InputError
from lexarray.base.options import check_number, short_repr
from lexarray.base.types import Longs
from lexarray.classify.labels import is_blank
from lexarray.cli import paths, terminal
from lexarray.cli.added_columns import InputRows, write_with_columns
from lexarray.cli.arguments import Files, FormulaGuard, Reading, Repeated, Threads
from lexarray.cli.located_rows import LocatedRows
from lexarray.cli.table_output import Format, Output, TableOutput
from lexarray.files.corpus import reader_of
from lexarray.report.tables import Table

_MAX_ROUNDS = 20  # Chains of near duplicates need a few. Any that are left then are kept.
_SHOWN = 10


def dedupe(
    files: Files,
    reading: Reading,
    output: Output = None,
    mark: Annotated[bool, Option("--mark", help="Keep every row, and add the column duplicate_of.")] = False,
    against: Annotated[Repeated, Option(help="Also treat the copies of this file's texts as duplicates.")] = None,
    threshold: Annotated[float, Option(help="The least Jaccard similarity of a match, from 0.3 to 1.")] = THRESHOLD,
    ngram: Annotated[int, Option(help="The number of characters in an n-gram.")] = NGRAM,
    to: Format = None,
    formula_guard: FormulaGuard = True,
    threads: Threads = None,
) -> None:
    """Write a table without its exact and near duplicates. Without -o or --to, show the first of them."""
    out = TableOutput.choose(output, to, formula_guard, "The rows")
    check_number("--threshold", threshold, MIN_THRESHOLD, 1)
    paths.check_outputs([output], [*files, *(against or ())])
    corpus = reading.open(files)
    are_lines = all(reader_of(corpus).layout(index).format == "lines" for index in range(len(files)))
    if out.format == "table" and output and (mark or not are_lines):
        raise InputError(f"{output} could hold only the texts. Write to .xlsx, .csv, .jsonl or .parquet instead.")
    rows = LocatedRows.read(corpus)
    others = against and LocatedRows.read(dataclasses.replace(reading, label=None).open(against, labels=False))
    find = functools.partial(lx.duplicates, threshold=threshold, ngram=ngram, threads=threads)
    originals = _originals(rows, others.texts if others else [], find)
    copies = np.flatnonzero(originals >= 0).tolist()

    def original_of(row: int) -> str:
        original = int(originals[row]) - len(rows.texts)
        return others.place(original, True) if others and original >= 0 else rows.place(originals[row])

    if out.format != "table":
        is_number = not (others or rows.has_several_files)
        marks = {row: rows.numbers[originals[row]] if is_number else original_of(row) for row in copies if mark}
        cells = (
            {"duplicate_of": marks.get(row)} if mark else None if original >= 0 else {}
            for row, original in enumerate(originals)
        )
        example = {"duplicate_of": 1 if is_number else ""} if mark else {}
        write_with_columns(InputRows(corpus, files, out.format), _Cells(example, cells), "new_", out)
    elif output:
        with out.open_text() as file:
            file.writelines(f"{text}\n" for text in itertools.compress(rows.texts, originals < 0))
    elif copies:
        shown = [(rows.place(row), original_of(row), rows.texts[row]) for row in copies[:_SHOWN]]
        terminal.print_tables(Table("The first duplicates", ("duplicate", "of", "text"), shown, 3))
    report: Callable[[str], None] = terminal.print_message if out.format != "table" and not output else print
    verb = "Found" if out.format == "table" and not output else "Marked" if mark else "Removed"
    report(f"{verb} {len(copies):,} duplicate(s) among {len(rows.texts):,} rows.")
    _note_conflicts(rows, originals, copies)
    if output:
        terminal.print_written(output)


class _Cells(NamedTuple):
    names: dict[str, Any]
    cells: Iterator[dict[str, Any] | None]

    def example(self) -> dict[str, Any]:
        return self.names

    def of(self, texts: list[Any]) -> list[dict[str, Any] | None]:
        return list(itertools.islice(self.cells, len(texts)))


def _originals(rows: LocatedRows, others: list[Any], find: Callable[..., Longs]) -> Longs:
    """For each row, the text that it duplicates, or -1. `others` are numbered after the rows.

    That text is always one that is kept, and has a label if the duplicate has one. Rows without text are all kept.
    """
    texts, originals = rows.texts + others, np.full(len(rows.texts), -1)

    def unmatched(pending: Longs, kept: Longs) -> Longs:
        if not (len(pending) and len(kept)):
            return pending
        found = find([texts[row] for row in pending], [texts[row] for row in kept])
        originals[pending[found >= 0]] = kept[found[found >= 0]]
        return np.asarray(pending[found < 0])

    has_text = np.array([any(map(str.strip, text)) for text in rows.texts], bool)
    has_label = np.array([not is_blank(label) for label in rows.labels], bool)
    earlier = np.arange(len(rows.texts), len(texts))
    for group in np.flatnonzero(has_text & has_label), np.flatnonzero(has_text & ~has_label):
        kept = group = unmatched(group, earlier)
        for _ in range(_MAX_ROUNDS):
            found = find([texts[row] for row in kept])
            for row, first in zip(kept[found >= 0].tolist(), kept[found[found >= 0]].tolist(), strict=True):
                originals[row] = first if originals[first] < 0 else -1
            # In a chain, a row may match only a duplicate, or have matched a row that has now become one.
            is_chain = (originals[kept[found >= 0]] < 0).any()
            orphans, kept = (
                group[(originals[group] >= 0) & (originals[originals[group]] >= 0)],
                kept[originals[kept] < 0],
            )
            originals[orphans] = -1
            kept = np.union1d(kept, restored := unmatched(orphans, kept))
            if not (is_chain or len(restored)):
                break
        earlier = np.concatenate([earlier, kept])
    return originals


def _note_conflicts(rows: LocatedRows, originals: Longs, copies: list[int]) -> None:
    def labels(row: int) -> set[Any]:
        return set(label) if isinstance(label := rows.labels[row], list) else {label}

    pairs = [(row, int(originals[row])) for row in copies if not is_blank(rows.labels[row])]
    if conflicts := [(row, first) for row, first in pairs if first < len(rows.texts) and labels(row) != labels(first)]:
        lines = [
            "  " + ", and ".join(f"{rows.place(row)} has {short_repr(rows.labels[row])}" for row in reversed(pair))
            for pair in conflicts[:_SHOWN]
        ]
        problem = f"{len(conflicts):,} duplicate(s) have another label than their first copy, which is the one to keep"
        terminal.print_message("\n".join([f"Note: {problem}. Check them:", *lines]))
