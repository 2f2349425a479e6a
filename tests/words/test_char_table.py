"""The pages of the scanner's table that are filled from their first character."""

import pytest
from support import SAMPLING

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of
from lexarray.words import scheme as schemes
from lexarray.words.compatible_schemes import KerasScheme, SklearnScheme

PAGES = [*range(0x4E, 0xA0, SAMPLING), *range(0xAC, 0xD7, SAMPLING)]


@pytest.mark.parametrize(
    "analyzer",
    [
        lx.Analyzer(),
        lx.Analyzer("char", remove=["accents", "digits", "punctuation"]),
        lx.Analyzer("auto", symbols=True, char_bigrams=True),
        lx.Analyzer(lx.Korean(engine="native")),
        lx.Analyzer(KerasScheme(filters="丁", separator="각")),
        *(lx.Analyzer(SklearnScheme(strip_accents=accents)) for accents in (None, "ascii", "unicode")),
    ],
    ids=repr,
)
def test_uniform_pages_equal_those_computed_for_each_character(monkeypatch, analyzer):
    page = scheme_of(analyzer).char_table_page
    filled = list(map(page, PAGES))
    monkeypatch.setattr(schemes, "_UNIFORM_PAGES", ())
    assert filled == list(map(page, PAGES))
