"""Korean gets morphemes where lexarray picks the analyzer: between spaces, 컴퓨터 and 컴퓨터는 are two words."""

import re
from collections.abc import Iterable
from typing import Any

from lexarray.base.types import Texts
from lexarray.words.analyzer import Analyzer, as_analyzer
from lexarray.words.columns import peeked
from lexarray.words.morphemes.options import Korean

_SAMPLE = 1000  # texts


def is_korean(texts: Iterable[Any]) -> bool:
    starts = "".join(text[:200] for text in texts if isinstance(text, str))
    return 5 * len(re.findall("[가-힣]", starts)) > 2 * sum(map(str.isalpha, starts))


def native_morphemes() -> Analyzer:
    return Analyzer(Korean(engine="native"))


def with_analyzer(texts: Texts) -> tuple[Texts, Analyzer]:
    """The texts, still to be read once, and the analyzer that suits the first of them."""
    first, unread = peeked(texts, _SAMPLE)
    return unread, native_morphemes() if is_korean(first) else as_analyzer(None)
