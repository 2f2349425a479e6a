import csv
import datetime
import decimal
import io
import json
import os
import queue
import subprocess
import sys
import threading
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import SAMPLE, lexarray
from tables import table, workbook

import lexarray as lx
from lexarray.cli.answers import Answers
from lexarray.cli.arguments import Reading
from lexarray.cli.predict import predict

LONG = "wonderful, I loved it " * 9 + "정말 재미있어요"
ROWS = [["007", LONG, "x"], ["-8", "", "y"], ["9", "awful\nand dull _x0041_", "z"]]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m"
    lx.Classifier().fit(lx.read(SAMPLE)).save(path)
    return path


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("o.csv", lambda path: pd.read_csv(path, dtype=str)),
        ("o.CSV.gz", lambda path: pd.read_csv(path, dtype=str)),
        ("o.tsv.xz", lambda path: pd.read_csv(path, dtype=str, sep="\t")),
        ("o.jsonl", lambda path: pd.read_json(path, lines=True, dtype=False)),
        ("o.json", lambda path: pd.read_json(path, dtype=False)),
        ("o.parquet", pd.read_parquet),
        ("o.xlsx", lambda path: pd.DataFrame(row.cells for row in lx.read(path).rows())),
    ],
)
def test_the_output_is_the_input_with_two_more_columns(write, model, name, read):
    lexarray("predict", model, write("t.csv", table([["id", "text", "note"], *ROWS])), "-o", name)
    frame, texts = read(name).fillna(""), [text for _, text, _ in ROWS]
    assert list(frame) == ["id", "text", "note", "label", "probability"]
    assert frame.to_numpy()[:, :3].tolist() == ROWS
    assert frame["label"].tolist() == lx.load(model).predict(texts).tolist()
    assert list(map(float, frame["probability"])) == pytest.approx(lx.load(model).predict_proba(texts).max(1), abs=1e-6)


@pytest.mark.slow
def test_an_existing_label_column_is_kept(write, model):
    path = write("t.csv", "text,Label,category\nwonderful,mine,x\n")
    (record,) = map(json.loads, lexarray("predict", model, path, "--to", "jsonl").splitlines())
    assert (record["Label"], record["predicted_label"]) == ("mine", "positive")


@pytest.mark.slow
def test_column_types_are_preserved(write, model, tmp_path):
    when = datetime.datetime(2020, 1, 2, 3, 4)
    columns = pa.table({"n": pa.array([1], pa.int8()), "when": [when], "text": ["dull"], "tags": [["a"]]})
    pq.write_table(columns, "t.parquet")
    lexarray("predict", model, "t.parquet", "-o", "o.parquet")
    assert pq.read_table("o.parquet").select(range(4)).equals(pq.read_table("t.parquet"))
    lexarray(
        "predict", model, write("t.xlsx", workbook(a=[["n", "when", "text"], [1.5, when, "dull"]])), "-o", "o.xlsx"
    )
    assert list(openpyxl.load_workbook("o.xlsx").active.values)[1][:4] == (1.5, when, "dull", "negative")


@pytest.mark.slow
def test_records_with_different_fields_share_their_columns(write, model):
    records = [{"text": "dull", "n": 1}] * 150 + [{"text": "fine", "n": "two", "more": {"a": 1.5}}]
    lexarray("predict", model, write("t.jsonl", "\n".join(map(json.dumps, records))), "-o", "o.parquet")
    written = pq.read_table("o.parquet").to_pydict()
    assert (written["n"][-2:], written["more"][-2:]) == (["1", "two"], [None, {"a": 1.5}])


@pytest.mark.slow
def test_user_text_never_becomes_a_spreadsheet_formula(write, model, tmp_path):
    path = write("t.csv", table([["=name", "text"], ["@SUM(A1)", "=1+1 지루해"], ["#N/A", "+cmd\x07"]]))
    lexarray("predict", model, path, "-o", "o.csv")
    lexarray("predict", model, path, "-o", "o.xlsx")
    written = (tmp_path / "o.csv").read_text("utf-8")
    assert written.startswith("\ufeff")  # so that Excel reads Korean
    assert [row[:2] for row in csv.reader(io.StringIO(written[1:]))][:2] == [
        ["'=name", "text"],
        ["'@SUM(A1)", "'=1+1 지루해"],
    ]
    assert {cell.data_type for row in openpyxl.load_workbook("o.xlsx").active for cell in row[:2]} == {"s"}
    assert list(lx.read("o.xlsx")) == ["=1+1 지루해", "+cmd\x07"]


@pytest.mark.slow
def test_a_table_written_to_a_file_does_not_shorten_texts(model, tmp_path):
    lexarray("predict", model, LONG, "-o", "o.txt")
    assert LONG in (tmp_path / "o.txt").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fine", "-o", "o.xls"], "cannot be written"),
        (["fine", "-o", "o.xlsx", "--to", "csv"], "cannot be written"),
        (["fine", "--to", "parquet"], "cannot be written"),
        (["x" * 40_000, "-o", "o.xlsx"], "Excel's limit"),
        (["data/tikets"], "no file"),
        (["tickets/last year"], "no file"),
        (["my reviews.csv"], "no file"),
    ],
    ids=range(7),
)
def test_a_mistake_writes_nothing(model, arguments, message):
    os.mkdir("tickets")
    assert message in lexarray("predict", model, *arguments, fails=True)
    assert os.listdir() == ["tickets"]


@pytest.mark.slow
def test_an_argument_is_a_text_unless_it_is_a_file_or_has_the_form_of_a_path(model):
    os.mkdir("tickets")
    assert lexarray("predict", model, "ticket").endswith("  ticket\n")
    assert "--literal" in lexarray("predict", model, "and/or", fails=True)
    printed = lexarray("predict", model, "and/or", "tickets", "-", "--literal", "--to", "jsonl")
    assert [json.loads(line)["text"] for line in printed.splitlines()] == ["and/or", "tickets", "-"]


@pytest.mark.slow
def test_repeated_text_options_join_their_columns(write, model):
    printed = lexarray("predict", model, write("t.csv", "a,b\nwarm,soup\n"), "--text", "a", "--text", "b")
    assert printed.endswith("  warm soup\n")


@pytest.mark.slow
def test_a_piped_table_is_read_like_a_file(model):
    assert lexarray("predict", model, input=SAMPLE.read_text("utf-8")) == lexarray("predict", model, SAMPLE)


class InteractivePredict:
    def __init__(self, model, *options):
        command = [sys.executable, "-m", "lexarray", "predict", model, "--to", "jsonl", *options]
        self.run = subprocess.Popen(command, stdin=-1, stdout=-1, stderr=subprocess.STDOUT, encoding="utf-8")
        self.lines = queue.Queue()
        threading.Thread(target=lambda: list(map(self.lines.put, self.run.stdout)), daemon=True).start()

    def ask(self, line):
        print(line, file=self.run.stdin, flush=True)
        try:
            return self.lines.get(timeout=120)
        except queue.Empty:
            self.run.kill()
            raise


@pytest.mark.slow
@pytest.mark.parametrize("to_line", [str, lambda text: json.dumps({"text": text})], ids=["lines", "jsonl"])
def test_a_pipe_is_answered_line_by_line(model, to_line):
    process = InteractivePredict(model)
    with process.run:
        for text in "wonderful, I loved it", "너무 지루해", "awful":
            assert json.loads(process.ask(to_line(text)))["text"] == text
        process.run.stdin.close()
        assert process.run.wait() == 0


@pytest.mark.slow
def test_a_pipe_that_turns_out_to_be_a_table_stops(model):
    process = InteractivePredict(model)
    with process.run:
        process.ask("warm soup;joy")
        assert "--input-format" in process.ask("cold tea;anger")
        assert process.run.wait() == 1


@pytest.mark.slow
@pytest.mark.parametrize("start", ["-" + "0" * 200, "+1e" + "0" * 200, "-1." + "0" * 200, " " * 200, "\n"])
def test_a_formula_is_guarded_however_it_starts(write, model, tmp_path, start):
    cells = [f"{start}+SUM(1,2)", "-" + "0" * 200]
    lexarray("predict", model, write("t.csv", table([["id", "text"], cells])), "--text", "text", "-o", "o.csv")
    assert pd.read_csv("o.csv", dtype=str).to_numpy()[0, :2].tolist() == ["'" + cells[0], cells[1]]


@pytest.mark.slow
def test_guarded_labels_are_read_back_and_the_guard_can_be_left_off(write):
    texts, labels = ["@bob hi", "@bob hello", "go away", "go home"], ["+", "+", "=bad", "=bad"]
    lx.Classifier().fit(texts, labels).save("m")
    path = write("t.txt", "\n".join(texts))
    lexarray("predict", "m", path, "-o", "plain.csv", "--no-formula-guard")
    assert pd.read_csv("plain.csv").to_numpy()[0, :2].tolist() == ["@bob hi", "+"]
    lexarray("predict", "m", path, "-o", "guarded.csv")
    assert pd.read_csv("guarded.csv").to_numpy()[0, :2].tolist() == ["'@bob hi", "'+"]
    assert json.loads(lexarray("evaluate", "m", "guarded.csv", "--json"))["accuracy"] == 1
    lexarray("train", "guarded.csv", "-o", "again")
    assert lx.load("again").classes_.tolist() == ["+", "=bad"]
    lexarray("keywords", "plain.csv", "-o", "k.csv", "--no-formula-guard")
    assert set(pd.read_csv("k.csv")["label"]) == {"+", "=bad"}


@pytest.mark.slow
def test_values_that_excel_would_alter_are_written_as_text(write, model):
    cells = {"text": "a\r" * 5000, "big": -(10**400), "id": -(10**15) - 1, "spaces": " " + "\x01" * 32_766, "n": -5}
    lexarray("predict", model, write("t.jsonl", json.dumps(cells)), "-o", "o.xlsx")
    (row,) = lx.read("o.xlsx").rows()
    assert list(row.cells.values())[:5] == [*map(str, list(cells.values())[:4]), -5]
    exact = decimal.Decimal("1.2345678901234567891")
    pq.write_table(pa.table({"text": ["fine"] * 2, "price": [exact, decimal.Decimal("1.5")]}), "t.parquet")
    lexarray("predict", model, "t.parquet", "-o", "o.xlsx")
    assert [row.cells["price"] for row in lx.read("o.xlsx").rows()] == [str(exact), 1.5]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("texts", "message"),
    [(["a"] * 1_048_576, "1,048,576 rows"), (["a"] * 99_999 + ["😀" * 16_384], "32,767 characters")],
    ids=["rows", "cell"],
)
def test_input_beyond_excels_limits_is_rejected_before_any_prediction(write, model, monkeypatch, texts, message):
    monkeypatch.delattr(Answers, "of")
    with pytest.raises(ValueError, match=message):
        predict(model, Reading(), [str(write("t.txt", "\n".join(texts)))], output=Path("o.xlsx"))
