"""Pickles of format 2. They hold a state as today's do: the object's own, or that of its fitted model."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from lexarray.analysis.counts import token_counts_of
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.fixed_vocabulary import looks_special, own_role_tokens
from lexarray.base.options import check_strings
from lexarray.base.state import Saved
from lexarray.embed.embedder import Embedder
from lexarray.files.corpus import Corpus
from lexarray.migrations.files import REQUEST_DEFAULTS_2, settings_from_format_2, with_private_rules
from lexarray.search.index import Index
from lexarray.words.token_counts import SEVERAL_TEXTS
from lexarray.words.vocabulary import Vocabulary

Held = dict[str, Any]


def upgraded_pickle(blank: Saved, held: Held) -> Held:
    if isinstance(blank, Corpus):
        return held | {"settings": held["settings"] | {"options": held["settings"]["options"] | REQUEST_DEFAULTS_2}}
    if isinstance(blank, Encoder):
        held = held | {"attributes": with_private_rules(_with_stated_ids(held["attributes"]))}
    if isinstance(blank, Embedder):
        held = {"attributes": held["attributes"], "model": held}
    if isinstance(blank, Index) and held["model"] is not None:  # options that were set after the fit had no effect
        held = held | {"attributes": held["attributes"] | held["model"]["settings"]["options"]}
    if "settings" in held:
        held = _with_upgraded_settings(held)
    elif held.get("model") is not None:
        held = held | {"model": _with_upgraded_settings(held["model"])}
    if (counted := held.get("counted")) is not None:
        held = held | {"counted": counted | {"is_ordered": True, "options": with_private_rules(counted["options"])}}
        for counts in counted["piles"][0] if counted["options"].get("subwords") else ():
            token_counts_of(counts).sole_texts = np.full(
                len(counts), SEVERAL_TEXTS, np.int32
            )  # one text was enough for a piece
    return held


def _with_stated_ids(options: Held) -> Held:
    """A special token anywhere in a given list made it keep its positions. A dict still does."""
    given = options["vocabulary"]
    if not isinstance(given, Iterable) or isinstance(given, str | Mapping | Vocabulary):
        return options
    tokens = check_strings("vocabulary", given)
    if own_role_tokens(tokens, tuple(options["reserved"])) or any(map(looks_special, tokens)):
        return options | {"vocabulary": {token: at for at, token in enumerate(tokens)}}
    return options


def _with_upgraded_settings(state: Held) -> Held:
    return state | {"settings": settings_from_format_2(state["settings"])}
