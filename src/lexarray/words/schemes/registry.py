"""Which scheme a unit stands for, and which one a saved name does."""

import dataclasses
from typing import Any, TypeAlias

from lexarray.base.options import choice
from lexarray.base.state import State
from lexarray.words.morphemes.options import Korean
from lexarray.words.schemes.korean import KoreanScheme
from lexarray.words.schemes.korean_kiwi import KiwiScheme
from lexarray.words.schemes.korean_native import NativeKoreanScheme
from lexarray.words.schemes.native import NativeScheme
from lexarray.words.schemes.peers import KerasScheme, SklearnScheme
from lexarray.words.schemes.scheme import Scheme, Split
from lexarray.words.schemes.subword import SubwordScheme

Unit: TypeAlias = str | Korean | Split | Scheme

UNITS = ("word", "space", "char", "korean")
_SCHEMES = {scheme.name: scheme for scheme in (NativeScheme, KoreanScheme, KerasScheme, SklearnScheme, SubwordScheme)}


def is_unit(value: object) -> bool:
    return isinstance(value, str | Korean | Scheme) or callable(value)


def scheme_for(unit: Any, shared: dict[str, Any]) -> Scheme:
    """`shared` holds the options that every scheme has."""
    if isinstance(unit, Scheme):
        return dataclasses.replace(unit, **shared)
    if callable(unit):
        return NativeScheme(unit=unit, function=unit, **shared)
    if isinstance(unit, Korean):
        return (KiwiScheme if unit.engine == "kiwi" else NativeKoreanScheme)(unit=unit, **shared)
    unit = choice("unit (unless it is a function)", unit, UNITS)
    return (KiwiScheme if unit == "korean" else NativeScheme)(unit=unit, **shared)


def restored_unit(state: State) -> Unit:
    """The unit whose scheme wrote this state."""
    unit: Unit = _SCHEMES[choice("scheme", state.settings["scheme"], _SCHEMES)].restore_unit(state)
    return unit
