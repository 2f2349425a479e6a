"""train on a partly labeled table, and its review workbook."""

import json

import openpyxl
import pandas as pd
import pytest
from support import lexarray, noisy_topics
from tables import table, workbook

import lexarray as lx

pytestmark = pytest.mark.slow
TEXTS, CLASSES = noisy_topics(200, 3, 1, 0.6)
NAMES = ["card", "=loan", "계좌"]
TRUE = [NAMES[label] for label in CLASSES]
LABELS = [NAMES[0] if row == 7 else label if row < 120 else None for row, label in enumerate(TRUE)]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sheets(path="r.xlsx"):
    return pd.read_excel(path, None, keep_default_na=False)


def facts(printed):
    return dict(line.strip().rsplit(None, 1) for line in printed.splitlines() if len(line.split()) in (2, 3))


def test_a_review_is_written_filled_in_and_read_back(write):
    rows = [[f"n{row}", text, label] for row, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True))]
    write("t.xlsx", workbook(data=[["May"], [], ["row", "문의", "유형"], *rows]))
    command = "train", "t.xlsx", "--text", 1, "--label", 2, "--skip", 2, "--header", "-o", "m", "--review-rows", 10
    lexarray(*command, "--review", "r.xlsx")
    printed = facts(lexarray(*command, "--review", "r.xlsx"))  # an unedited one is replaced
    assert (printed["labeled"], printed["unlabeled"], printed["texts"]) == ("120", "80", "24")
    suspects, uncertain = sheets().values()
    assert list(suspects) == list(uncertain) == ["row", "문의", "유형", "review_row", "suggested", "probability"]
    assert suspects.iloc[0].tolist()[:5] == ["n7", TEXTS[7], "card", 11, "=loan"]
    assert (len(uncertain), set(uncertain["유형"])) == (10, {""})
    assert uncertain["문의"].tolist() == [TEXTS[number - 4] for number in uncertain["review_row"]]

    book = openpyxl.load_workbook("r.xlsx")
    assert "f" not in {cell.data_type for sheet in book for row in sheet for cell in row}
    book["Suspects"]["C2"] = None
    book["Uncertain"]["C2"] = book["Uncertain"]["C3"] = "new"
    book.save("r.xlsx")
    assert "may hold labels" in lexarray(*command, "--review", "r.xlsx", fails=True)
    assert facts(lexarray(*command, "--reviewed", "r.xlsx", "--review", "r2.xlsx"))["labeled"] == "121"
    assert "new" in lx.load("m").classes_
    listed = {number for sheet in sheets("r2.xlsx").values() for number in sheet["review_row"]}
    assert listed.isdisjoint([11, *uncertain["review_row"][:2]])


def test_a_review_applies_to_a_sorted_table_and_only_to_its_own_copy(write):
    rows = [["a b", 1], ["a b", 2], ["c d", 2], ["e f", None]]
    write("t.jsonl", "\n".join(json.dumps({"text": text, "label": label}) for text, label in rows))
    header = ["text", "label", "row"]
    write("r.xlsx", workbook(Suspects=[header, ["a b", 3, 2]], Uncertain=[header, ["e f", 4, 1], ["gone", 5, 9]]))
    notes = lexarray("train", "t.jsonl", "-o", "m", "--reviewed", "r.xlsx", notes=True)
    assert "changes 2 label" in notes
    assert "not in the table, such as 'gone'" in notes
    assert lx.load("m").classes_.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "cell", "options"),
    [
        ("t.csv", lambda label: f"{label};all", ["--label-separator", ";"]),
        ("t.csv", NAMES.index, ["--regress"]),
        ("t.csv", str, ["--model", "mlp"]),
        ("t.jsonl", lambda label: [label, "all"], ["--text", "talk.first"]),
    ],
    ids=["separator", "numbers", "neural", "nested"],
)
def test_an_unedited_review_changes_no_label(write, name, cell, options):
    rows = [(text, label and cell(label)) for text, label in zip(TEXTS, LABELS, strict=True)]
    records = (json.dumps({"talk": {"first": text}, "label": label}) for text, label in rows)
    write(name, table([["text", "label"], *rows]) if name == "t.csv" else "\n".join(records))
    lexarray("train", name, "-o", "m", "--review", "r.xlsx", "--html", "p.html", *options)
    assert len(sheets()["Uncertain"]) == 80
    assert 7 + (2 if name == "t.csv" else 1) in sheets()["Suspects"]["row"][:3].tolist()
    assert "changes 0 label" in lexarray("train", name, "-o", "m", "--reviewed", "r.xlsx", *options, notes=True)


def test_a_fully_and_rightly_labeled_table_has_an_empty_review(write):
    write("t.csv", table([["text", "label"], *zip(*noisy_topics(60, 2, 1, 1), strict=True)]))
    assert "must end in .xlsx" in lexarray("train", "t.csv", "-o", "m", "--review", "r.csv", fails=True)
    lexarray("train", "t.csv", "-o", "m", "--review", "r.xlsx")
    assert [len(sheet) for sheet in sheets().values()] == [0, 0]
    assert "changes 0 label" in lexarray("train", "t.csv", "-o", "m", "--reviewed", "r.xlsx", notes=True)


def test_only_labeled_test_rows_are_scored_and_copies_of_training_rows_are_counted(write):
    write("t.csv", table([["text", "label"], *zip(TEXTS[:100], TRUE, strict=False)]))
    write("test.csv", table([["text", "label"], *([TEXTS[row] + "!", LABELS[row]] for row in range(95, 200))]))
    assert "5 of the 25 test rows" in lexarray("train", "t.csv", "--test", "test.csv", "-o", "m", notes=True)
    assert json.loads(lexarray("evaluate", "m", "test.csv", "--json", "--html", "p.html"))["texts"] == 25


def test_near_duplicates_do_not_inflate_the_printed_score(write):
    texts, labels = noisy_topics(300, 2, 1, 0)
    rows = [(f"{text} {ending}", label) for ending in "abc" for text, label in zip(texts, labels, strict=True)]
    printed = facts(lexarray("train", write("t.csv", table([["text", "label"], *rows])), "-o", "m"))
    assert 30 < float(printed["accuracy"].rstrip("%")) < 70
