"""Korean gets morphemes where lexarray picks the analyzer: between spaces, 컴퓨터 and 컴퓨터는 are two words."""

from lexarray.analysis.analyzer import Analyzer, as_analyzer
from lexarray.base.types import Texts
from lexarray.korean.tagger import Korean
from lexarray.words import language
from lexarray.words.columns import peek_rows


def native_morphemes() -> Analyzer:
    return Analyzer(Korean(engine="native"))


def with_analyzer(texts: Texts) -> tuple[Texts, Analyzer]:
    """The texts, still to be read once, and the analyzer that suits the first of them."""
    first, unread = peek_rows(texts, language.SAMPLE)
    return unread, native_morphemes() if language.is_mostly_korean(first) else as_analyzer(None)
