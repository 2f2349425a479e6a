"""Reading Excel workbooks: formulas, escapes, number formats, merged cells and hidden sheets."""

import io
import zipfile

import openpyxl
import pytest
import xlsxwriter
from tables import workbook, zipped

import lexarray as lx
from lexarray.files.formats import xlsx


@pytest.fixture
def excel(tmp_path):
    """A function that writes rows with XlsxWriter, applies `change` to the sheet, and reads the rows back."""

    def excel(rows, change=lambda sheet, book: None, **options):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
            sheet = book.add_worksheet()
            for i, row in enumerate([["text", "label"], *rows]):
                sheet.write_row(i, 0, row)
            change(sheet, book)
        return list(map(tuple, lx.read(tmp_path / "t.xlsx", **options).rows()))

    return excel


def test_formulas_give_their_results(excel):
    def change(sheet, book):
        sheet.write_formula("A2", '=IF(C2="","",C2)', None, "")
        sheet.write_formula("A3", '=C3&"p"', None, "soup")
        sheet.write_formula("B3", "=VLOOKUP(A3,D:E,2)", None, "#N/A")

    assert excel([[None, "a"]], change) == [("", "a"), ("soup", None)]


def test_an_empty_or_zero_result_from_excel_is_trusted(write):
    parts = zipfile.ZipFile(io.BytesIO(workbook(a=[["text", "label"], ["=C2", "=D2"]])))
    members = {name: parts.read(name).replace(b' fullCalcOnLoad="1"', b"") for name in parts.namelist()}
    sheet = members["xl/worksheets/sheet1.xml"].replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
    sheet = sheet.replace(b'r="A2"', b'r="A2" t="str"').replace(b"D2</f><v>", b"D2</f><v>0")
    (row,) = lx.read(write("t.xlsx", zipped(members | {"xl/worksheets/sheet1.xml": sheet}))).rows()
    assert tuple(row) == ("", "0")


def test_a_formula_that_was_never_computed_is_an_error(excel, write):
    with pytest.raises(lx.ReadError, match=r"row 2.*no stored result"):
        excel([["=C2&D2", "a"]])
    with pytest.raises(lx.ReadError, match=r"row 2.*no stored result"):
        list(lx.read(write("t.xlsx", workbook(a=[["text"], ['=IF(C2="","",C2)']]))))


@pytest.mark.parametrize("text", ["=) nice", "=== hot ===", "img_x1080_v2", "a_x0041_b"])
def test_text_that_resembles_a_formula_or_an_escape_is_unchanged(excel, write, text):
    assert excel([[text, "a"]]) == [(text, "a")]
    assert list(lx.read(write("t.xlsx", workbook(a=[["text"], [text]])))) == [text]


def test_escaped_characters_are_restored(excel):
    assert excel([["a\rb\x01", "a"], ["_x000D_", "b"]]) == [("a\rb\x01", "a"), ("_x000D_", "b")]


def test_numbers_are_read_as_displayed(excel):
    def change(sheet, book):
        for address, value, number_format in ("A3", 7, "000"), ("A4", 0.15, "0%"):
            sheet.write(address, value, book.add_format({"num_format": number_format}))

    assert [text for text, _ in excel([[0.1 + 0.2, "a"]], change)] == ["0.3", "007", "15%"]


def test_a_merged_cell_is_repeated_in_each_of_its_rows(excel):
    rows = excel([["one"], ["two"], ["three"]], lambda sheet, book: sheet.merge_range("B2:B3", "a", None))
    assert rows == [("one", "a"), ("two", "a"), ("three", None)]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, state):
    book = openpyxl.load_workbook(io.BytesIO(workbook(shown=[["so good"], ["so bad"]], old=[["text"], ["stale"]])))
    book["old"].sheet_state = state
    book.save(tmp_path / "t.xlsx")
    assert list(lx.read(tmp_path / "t.xlsx")) == ["so good", "so bad"]
    assert list(lx.read(tmp_path / "t.xlsx", sheet="old")) == ["stale"]


@pytest.mark.parametrize(("old", "new"), [(b"</row>", b"</wor>"), (b'r="A2"', b'r="A2" s="999"'), (b">7<", b">x<")])
def test_a_damaged_sheet_raises_read_error(write, old, new):
    archive = zipfile.ZipFile(io.BytesIO(workbook(a=[["text"], [7]])))
    members = {name: archive.read(name).replace(old, new) for name in archive.namelist()}
    with pytest.raises(lx.ReadError, match=r"not a readable \.xlsx"):
        list(lx.read(write("t.xlsx", zipped(members))))


def test_a_bug_is_not_reported_as_a_damaged_workbook(write, monkeypatch):
    monkeypatch.setattr(xlsx, "_displayed", lambda cell: {}[cell])
    with pytest.raises(KeyError):
        lx.read(write("t.xlsx", workbook(a=[["text"], ["tea"]])))
