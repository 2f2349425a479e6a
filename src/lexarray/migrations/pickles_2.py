"""Pickles of format 2. They hold a state as today's do: the object's own, or that of its fitted model."""

from typing import Any

from lexarray.base.state import Saved
from lexarray.migrations.files import settings_from_format_2

Held = dict[str, Any]


def upgraded_pickle(blank: Saved, held: Held) -> Held:
    if "settings" in held:
        held = _with_upgraded_settings(held)
    elif held.get("model") is not None:
        held = held | {"model": _with_upgraded_settings(held["model"])}
    if held.get("counted") is not None:
        held = held | {"counted": held["counted"] | {"is_ordered": True}}
    return held


def _with_upgraded_settings(state: Held) -> Held:
    return state | {"settings": settings_from_format_2(state["settings"])}
