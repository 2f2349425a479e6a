"""The workbook that `lexarray train --review` writes for a person to fill in, and that --reviewed reads back."""

import contextlib
import datetime
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

import lexarray as lx
from lexarray.arrays.estimator import model_of
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.options import short_repr
from lexarray.base.types import Doubles, Longs
from lexarray.classify.labels import is_blank
from lexarray.classify.learner import Learner
from lexarray.classify.sampling import choose_to_label
from lexarray.classify.suspects import rank_suspects
from lexarray.classify.targets import ClassTarget, Target
from lexarray.classify.training_data import TrainingData
from lexarray.cli.added_columns import renamed
from lexarray.cli.located_rows import LocatedRows
from lexarray.cli.terminal import print_message
from lexarray.files.cells import unify_labels
from lexarray.files.corpus import reader_of
from lexarray.files.layout import CellPath, Layout
from lexarray.files.writing import tables

SUSPECTS, UNCERTAIN = "Suspects", "Uncertain"
# Every spreadsheet program replaces this date when it saves, which shows that the file may hold someone's work.
_UNEDITED = datetime.datetime(2000, 1, 1)


def check_review_path(path: Path | None) -> None:
    """Raises unless the workbook is new, or replaces one that was never edited."""
    if path is None:
        return
    if tables.format_from_suffix(path) != ("xlsx", None):
        raise InputError(f"--review writes a workbook with two sheets, so {path} must end in .xlsx.")
    if path.exists() and not _is_unedited(path):
        remedy = f"Give --review another name, or delete it. To train with its labels, add --reviewed {path}"
        raise InputError(f"{path} may hold labels that were filled in, so it is not replaced. {remedy}.")


def _is_unedited(path: Path) -> bool:
    with contextlib.suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as book:
        return f"{_UNEDITED.isoformat()}Z</dcterms:modified>".encode() in book.read("docProps/core.xml")
    return False


def write_review(
    path: Path, rows: LocatedRows, learner: Learner, data: TrainingData, size: int, done: set[int]
) -> None:
    """Lists `size` rows on each sheet, other than those that an earlier review has `done`."""
    from openpyxl.writer.excel import ExcelWriter

    lists = {SUSPECTS: _suspects(learner, data, size, done), UNCERTAIN: _uncertain(learner, data, size, done)}
    cells = _cells_of(rows, {row for suggestions in lists.values() for row in suggestions})
    layouts = [reader_of(rows.corpus).layout(index) for index in sorted(set(rows.sources))]
    own = list(dict.fromkeys(name for names in [*(one.names for one in layouts), *cells.values()] for name in names))
    text_names, label_names = _column_names(rows)
    own += [name for name in [*text_names, *label_names] if name not in own]
    added = (
        ["file"] * rows.has_several_files + ["row", "suggested"] + ["probability"] * isinstance(learner, lx.Classifier)
    )
    new_names = dict(zip(added, renamed(dict.fromkeys(added), own, "review_"), strict=True))

    def as_row(row: int, suggestion: dict[str, Any]) -> dict[str, Any]:
        new = suggestion | {"file": rows.file_of(row), "row": rows.numbers[row]}
        return cells[row] | {new_name: new[name] for name, new_name in new_names.items()}

    widths = dict.fromkeys([*label_names, new_names["suggested"]], 20) | dict.fromkeys(text_names, 80)
    names = [*own, *new_names.values()]
    book = tables.workbook(
        [
            tables.Sheet(names, [[as_row(*item) for item in found.items()]], title, widths)
            for title, found in lists.items()
        ]
    )
    book.properties.modified = _UNEDITED
    ExcelWriter(book, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED)).save()  # `book.save` would set the date


def _suspects(learner: Learner, data: TrainingData, size: int, done: set[int]) -> dict[int, dict[str, Any]]:
    """For classes, only the rows whose label differs from the prediction."""
    if learner.model != "linear":
        analyzer = learner.analyzer if learner.encoder is None else None
        learner = type(learner)(analyzer=analyzer, seed=learner.seed, threads=learner.threads)
    if (found := rank_suspects(learner, data)) is None:
        return {}
    is_new = ~np.isin(found.rows, list(done))
    if isinstance(found.target, ClassTarget):
        is_new &= found.target.row_metrics(found.scores, data.y[data.rows.searchsorted(found.rows)]) < 1
    return _suggestions(found.target, found.rows[is_new][:size], found.scores[is_new][:size])


def _uncertain(learner: Learner, data: TrainingData, size: int, done: set[int]) -> dict[int, dict[str, Any]]:
    """A regressor has no measure of certainty, so its candidates are a random sample."""
    rows, model = np.setdiff1d(data.unlabeled, np.array(list(done), np.int64)), model_of(learner)
    if not len(rows):
        return {}
    if isinstance(learner, lx.Classifier):
        rows = rows[learner.uncertain([data.texts[row] for row in rows], size)]
    else:
        order = np.random.default_rng(learner.seed).permutation(rows)
        rows = choose_to_label(data.texts, order, size, thread_count(learner.threads))
    scores = model.map_scores([data.texts[row] for row in rows], np.asarray, learner.threads)
    return _suggestions(model.predictor.target, rows, scores)


def _suggestions(target: Target, rows: Longs, scores: Doubles) -> dict[int, dict[str, Any]]:
    labels = target.predictions(scores).tolist()
    if isinstance(target, ClassTarget):
        probabilities = target.probabilities(scores).max(axis=1).round(3).tolist()
        cells = [{"suggested": label, "probability": p} for label, p in zip(labels, probabilities, strict=True)]
    else:
        cells = [{"suggested": float(f"{value:.4g}")} for value in labels]
    return dict(zip(rows.tolist(), cells, strict=True))


def _column_names(rows: LocatedRows) -> tuple[list[str], list[str]]:
    """The columns of the texts and of the labels, as the first file with labels names them."""
    layouts = map(reader_of(rows.corpus).layout, range(len(reader_of(rows.corpus).sources)))
    layout = next(layout for layout in layouts if layout.columns.label)
    return [_name(layout, path) for path in layout.columns.text], [
        _name(layout, path) for path in layout.columns.label.values()
    ]


def _name(layout: Layout, path: CellPath) -> str:
    return layout.names[path[0]] if len(path) == 1 and isinstance(path[0], int) else ".".join(map(str, path)) or "text"


def _cells_of(rows: LocatedRows, wanted: set[int]) -> dict[int, dict[str, Any]]:
    """The cells of some rows. Texts and labels that are nested, encoded or in other columns get those of the review."""
    reader, (text_names, label_names), found, first = reader_of(rows.corpus), _column_names(rows), {}, 0
    for batch in reader.batches(cells=True):
        for row in wanted.intersection(range(first, first + len(batch.texts))):
            cells = found[row] = dict(batch.cells[row - first])
            if not cells.keys() >= set(text_names):
                cells[text_names[0]] = rows.texts[row]
            if len(label_names) == 1 and (label_names[0] not in cells or reader.layout(reader.current).class_names):
                cells[label_names[0]] = None if is_blank(rows.labels[row]) else rows.labels[row]
        first += len(batch.texts)
    return found


def apply_reviews(rows: LocatedRows, paths: list[Path]) -> set[int]:
    """Replaces labels with those in filled-in workbooks, and returns the rows that those have dealt with.

    A row is found by its text, so the table may have been sorted or extended. Among copies, its number decides.
    """
    if not paths:
        return set()
    by_text: defaultdict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(rows.texts):
        by_text[_key(text)].append(row)
    (text, label), done = _column_names(rows), set()
    options: dict[str, Any] = {
        "label_separator": reader_of(rows.corpus).options.label_separator,
        "header": True,
        "skip": 0,
    }
    for path in paths:
        changed, missing = 0, []
        for title in SUSPECTS, UNCERTAIN:
            for entry in lx.read(path, text=text, label=label, sheet=title, **options).rows():
                if title == UNCERTAIN and is_blank(entry.label):
                    continue
                copies = by_text.get(_key(entry.text), [])
                number = [cell for name, cell in entry.cells.items() if name.replace("review_", "") == "row"][-1:]
                for row in [row for row in copies if [rows.numbers[row]] == number] or copies:
                    before, after = unify_labels([rows.labels[row], entry.label])
                    changed += before != after
                    rows.labels[row] = entry.label
                    done.add(row)
                missing += [] if copies else [entry.text]
        print_message(f"Note: {path} fills in or changes {changed:,} label(s).")
        if missing:
            print_message(
                f"Note: {len(missing):,} of its texts are not in the table, such as {short_repr(missing[0])}."
            )
    rows.labels = unify_labels(rows.labels)
    return done


def _key(text: str) -> str:
    """Spreadsheet programs change line endings."""
    return " ".join(text.split())
