"""Which scheme a unit stands for, and which one a saved name does."""

import dataclasses
from typing import Any, TypeAlias

from lexarray.analysis.auto_scheme import AutoScheme
from lexarray.base.errors import InputError
from lexarray.base.options import check_choice
from lexarray.base.state import State, from_state
from lexarray.korean.scheme import KoreanScheme
from lexarray.korean.tagger import ENGINE_SCHEMES, Korean
from lexarray.subwords.scheme import SubwordScheme
from lexarray.words.compatible_schemes import KerasScheme, SklearnScheme
from lexarray.words.scheme import Scheme, TokenizeFunction
from lexarray.words.standard_scheme import StandardScheme

Unit: TypeAlias = str | Korean | TokenizeFunction | Scheme

UNITS = ("word", "space", "char", "korean", "auto")
_SCHEMES = {
    scheme.name: scheme
    for scheme in (StandardScheme, AutoScheme, KoreanScheme, KerasScheme, SklearnScheme, SubwordScheme)
}
DEFAULT_KOREAN = Korean(engine="native")


def is_unit(value: object) -> bool:
    return isinstance(value, str | Korean | Scheme) or callable(value)


def scheme_for(unit: Any, shared: dict[str, Any]) -> Scheme:
    """`shared` has the Analyzer's other options."""
    korean, char_bigrams = shared.pop("korean"), shared.pop("char_bigrams")
    if isinstance(unit, str) and unit == "auto":
        return AutoScheme(unit=unit, korean=korean or DEFAULT_KOREAN, char_bigrams=char_bigrams, **shared)
    if korean is not None or char_bigrams:
        raise InputError('korean and char_bigrams apply only to the unit "auto". Remove them, or use that unit.')
    if isinstance(unit, Scheme):
        return dataclasses.replace(unit, **shared)
    if callable(unit):
        return StandardScheme(unit=unit, function=unit, **shared)
    if isinstance(unit, Korean) or check_choice("unit (unless it is a function)", unit, UNITS) == "korean":
        korean = unit if isinstance(unit, Korean) else Korean()
        return ENGINE_SCHEMES[korean.engine](unit=unit, korean=korean, **shared)
    return StandardScheme(unit=unit, **shared)


def restore_unit(state: State) -> Any:
    """The unit whose scheme wrote this state."""
    if (name := check_choice("scheme", state.get("scheme"), _SCHEMES)) != KoreanScheme.name:
        return _SCHEMES[name].restore_unit(state)
    korean = from_state(Korean, state)
    return "korean" if state.get("unit") == "korean" and korean == Korean() else korean
