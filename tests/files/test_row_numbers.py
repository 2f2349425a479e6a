"""Errors about labels give the row numbers that a spreadsheet or an editor shows."""

import pickle

import openpyxl
import pytest
from support import lexarray

import lexarray as lx

GOOD = [["fine film", "good"], ["poor film", "bad"]] * 2


def write_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in [["Reviews of May"], [], ["text", "label"], *rows]:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.filterwarnings("ignore:.*skipped")
@pytest.mark.parametrize(
    ("learner", "rows", "message"),
    [
        (lx.Classifier, [*GOOD, [], ["so so", None], ["so", "bad."]], r"'bad.' \(row 10 of .*s.xlsx"),
        (lx.Classifier, [*GOOD, ["so so", "Good"]], r"'good' \(rows 4, 6 of .*'Good' \(row 8 of "),
        (lx.Regressor, [["fine", 5], ["poor", "n/a"]], r"'n/a' \(row 5 of "),
    ],
)
def test_fit_names_the_row_of_the_sheet(tmp_path, learner, rows, message):
    with pytest.raises(lx.LexarrayError, match=message) as caught:
        learner().fit(lx.read(write_workbook(tmp_path / "s.xlsx", rows)))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.slow
def test_commands_name_the_file_and_its_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_workbook("good.xlsx", GOOD)
    (tmp_path / "bad.csv").write_text('text,label\n"two\nlines",\nso so,Good\n')
    lexarray("train", "good.xlsx", "-o", "m", notes=True)
    for command in (
        ["train", "good.xlsx", "bad.csv", "-o", "n"],
        ["train", "good.xlsx", "--test", "bad.csv", "-o", "n"],
        ["evaluate", "m", "bad.csv"],
    ):
        assert "(line 4 of bad.csv" in lexarray(*command, fails=True)
    assert "(line 4 of " in lexarray("evaluate", "m", "-", input=(tmp_path / "bad.csv").read_text(), fails=True)
