"""Which scheme a unit stands for, and which one a saved name does."""

import dataclasses
from typing import Any, TypeAlias

from lexarray.base.options import check_choice
from lexarray.base.state import State, from_state
from lexarray.korean.scheme import KoreanScheme
from lexarray.korean.tagger import ENGINE_SCHEMES, Korean
from lexarray.subwords.scheme import SubwordScheme
from lexarray.words.compatible_schemes import KerasScheme, SklearnScheme
from lexarray.words.scheme import Scheme, TokenizeFunction
from lexarray.words.standard_scheme import StandardScheme

Unit: TypeAlias = str | Korean | TokenizeFunction | Scheme

UNITS = ("word", "space", "char", "korean")
_SCHEMES = {scheme.name: scheme for scheme in (StandardScheme, KoreanScheme, KerasScheme, SklearnScheme, SubwordScheme)}


def is_unit(value: object) -> bool:
    return isinstance(value, str | Korean | Scheme) or callable(value)


def scheme_for(unit: Any, shared: dict[str, Any]) -> Scheme:
    """`shared` holds the options that every scheme has."""
    if isinstance(unit, Scheme):
        return dataclasses.replace(unit, **shared)
    if callable(unit):
        return StandardScheme(unit=unit, function=unit, **shared)
    if isinstance(unit, Korean) or check_choice("unit (unless it is a function)", unit, UNITS) == "korean":
        korean = unit if isinstance(unit, Korean) else Korean()
        return ENGINE_SCHEMES[korean.engine](unit=unit, korean=korean, **shared)
    return StandardScheme(unit=unit, **shared)


def restored_unit(state: State) -> Any:
    """The unit whose scheme wrote this state."""
    if (name := check_choice("scheme", state.get("scheme"), _SCHEMES)) != KoreanScheme.name:
        return _SCHEMES[name].restore_unit(state)
    korean = from_state(Korean, state)
    return "korean" if state.get("unit") == "korean" and korean == Korean() else korean
