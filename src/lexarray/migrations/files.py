"""Brings the settings of a saved file up to today's format."""

from collections.abc import Callable
from typing import Any

Settings = dict[str, Any]

# What format 1 did, in terms of the options that came later.
ANALYZER_DEFAULTS_1: Settings = {"unify": [], "min_length": 1, "stem": None}
ENCODER_DEFAULTS_1: Settings = {"start": None, "end": None, "reserved_in_lists": False}


def upgraded(written: int, settings: Settings) -> Settings:
    """Each part is upgraded wherever it lies: an Encoder may be the front of a Classifier."""
    for step in _STEPS[written - 1 :]:
        settings = step(settings)
    return settings


def _from_format_1(settings: Any, name: str = "") -> Any:
    if not isinstance(settings, dict):
        return settings
    if name == "analyzer":
        return analyzer_from_format_1(settings)
    if "fixed" in settings:  # an Encoder
        settings = settings | {"options": settings["options"] | ENCODER_DEFAULTS_1}
    if "blocks" in settings:  # a Vectorizer
        settings = settings | {"given": False}
    if "losses" in settings:  # WordVectors
        settings = settings | {"matches": False}
    return {key: _from_format_1(value, key) for key, value in settings.items()}


def analyzer_from_format_1(settings: Settings) -> Settings:
    shared = {name: settings[name] for name in ("lower", "symbols", "remove", "stop_words", "ngrams")}
    shared |= ANALYZER_DEFAULTS_1
    scheme = next((name for name in ("korean", "keras", "sklearn") if name in settings), "native")
    own = dict(settings.get(scheme, {}))
    own.pop("lower", None)
    if scheme in ("native", "korean"):
        own["unit"] = settings["unit"]
    return {"options": shared, "unit": {"scheme": scheme, "function": settings.get("function"), **own}}


_STEPS: list[Callable[[Settings], Settings]] = [_from_format_1]
