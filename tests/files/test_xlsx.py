import io
import zipfile

import openpyxl
import pytest
import xlsxwriter
from tables import workbook, zipped

import lexarray as lx


@pytest.fixture
def excel(tmp_path):
    """Call it with rows, and a function that changes the sheet, to read what XlsxWriter makes of them."""

    def excel(rows, change=lambda sheet, book: None, **options):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
            sheet = book.add_worksheet()
            for at, row in enumerate([["text", "label"], *rows]):
                sheet.write_row(at, 0, row)
            change(sheet, book)
        return list(map(tuple, lx.read(tmp_path / "t.xlsx", **options).rows()))

    return excel


def test_formulas_give_their_results(excel):
    def change(sheet, book):
        sheet.write_formula("A2", '=IF(C2="","",C2)', None, "")
        sheet.write_formula("A3", '=C3&"p"', None, "soup")
        sheet.write_formula("B3", "=VLOOKUP(A3,D:E,2)", None, "#N/A")

    assert excel([[None, "a"]], change) == [("", "a"), ("soup", None)]


def test_excels_own_empty_result_and_zero(write):
    parts = zipfile.ZipFile(io.BytesIO(workbook(a=[["text", "label"], ["=C2", "=D2"]])))
    members = {name: parts.read(name).replace(b' fullCalcOnLoad="1"', b"") for name in parts.namelist()}
    sheet = members["xl/worksheets/sheet1.xml"].replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
    sheet = sheet.replace(b'r="A2"', b'r="A2" t="str"').replace(b"D2</f><v>", b"D2</f><v>0")
    (row,) = lx.read(write("t.xlsx", zipped(members | {"xl/worksheets/sheet1.xml": sheet}))).rows()
    assert tuple(row) == ("", "0")


def test_a_formula_that_was_never_computed_is_an_error(excel, write):
    with pytest.raises(ValueError, match=r"row 2.*no stored result"):
        excel([["=C2&D2", "a"]])
    with pytest.raises(ValueError, match=r"row 2.*no stored result"):
        list(lx.read(write("t.xlsx", workbook(a=[["text"], ['=IF(C2="","",C2)']]))))


@pytest.mark.parametrize("text", ["=) nice", "=== hot ===", "img_x1080_v2", "a_x0041_b"])
def test_text_that_libraries_take_for_something_else(excel, write, text):
    assert excel([[text, "a"]]) == [(text, "a")]
    assert list(lx.read(write("t.xlsx", workbook(a=[["text"], [text]])))) == [text]


def test_escaped_characters_are_restored(excel):
    assert excel([["a\rb\x01", "a"], ["_x000D_", "b"]]) == [("a\rb\x01", "a"), ("_x000D_", "b")]


def test_numbers_are_as_shown(excel):
    def change(sheet, book):
        for place, value, shape in ("A3", 7, "000"), ("A4", 0.15, "0%"):
            sheet.write(place, value, book.add_format({"num_format": shape}))

    assert [text for text, _ in excel([[0.1 + 0.2, "a"]], change)] == ["0.3", "007", "15%"]


def test_a_merged_cell_counts_for_each_of_its_rows(excel):
    rows = excel([["one"], ["two"], ["three"]], lambda sheet, book: sheet.merge_range("B2:B3", "a", None))
    assert rows == [("one", "a"), ("two", "a"), ("three", None)]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, state):
    book = openpyxl.load_workbook(io.BytesIO(workbook(shown=[["so good"], ["so bad"]], old=[["text"], ["stale"]])))
    book["old"].sheet_state = state
    book.save(tmp_path / "t.xlsx")
    assert list(lx.read(tmp_path / "t.xlsx")) == ["so good", "so bad"]
    assert list(lx.read(tmp_path / "t.xlsx", sheet="old")) == ["stale"]
