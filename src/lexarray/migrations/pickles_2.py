"""Pickles of format 2. They hold a state as today's do: the object's own, or that of its fitted model."""

from typing import Any

import numpy as np

from lexarray.base.state import Saved
from lexarray.files.corpus import Corpus
from lexarray.migrations.files import REQUEST_DEFAULTS_2, settings_from_format_2
from lexarray.words.counts import SEVERAL_TEXTS

Held = dict[str, Any]


def upgraded_pickle(blank: Saved, held: Held) -> Held:
    if isinstance(blank, Corpus):
        return held | {"settings": held["settings"] | {"options": held["settings"]["options"] | REQUEST_DEFAULTS_2}}
    if "settings" in held:
        held = _with_upgraded_settings(held)
    elif held.get("model") is not None:
        held = held | {"model": _with_upgraded_settings(held["model"])}
    if (counted := held.get("counted")) is not None:
        held = held | {"counted": counted | {"is_ordered": True}}
        for counts in counted["piles"][0] if counted["options"].get("subwords") else ():
            counts._sole_texts = np.full(len(counts), SEVERAL_TEXTS, np.int32)  # one text was enough for a piece
    return held


def _with_upgraded_settings(state: Held) -> Held:
    return state | {"settings": settings_from_format_2(state["settings"])}
