"""Upgrades pickles of format 2. Like current ones, they contain the state of the object or of its fitted model."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from lexarray.analysis.counts import token_counts_of
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.fixed_vocabulary import find_role_tokens, looks_special
from lexarray.base.options import check_strings
from lexarray.base.state import Saved
from lexarray.embed.embedder import Embedder
from lexarray.files.corpus import Corpus
from lexarray.korean.tagger import Korean
from lexarray.migrations.files import READ_DEFAULTS_2, Settings, hide_reserved_in_lists, settings_from_format_2
from lexarray.search.index import Index
from lexarray.words.token_counts import SEVERAL_TEXTS
from lexarray.words.vocabulary import Vocabulary


def upgrade_pickle(instance: Saved, old: Settings) -> Settings:
    """Returns the contents of a current pickle. `instance` is still empty, and only tells the class."""
    if isinstance(instance, Corpus):
        return old | {"settings": old["settings"] | {"options": old["settings"]["options"] | READ_DEFAULTS_2}}
    new = {"attributes": old["attributes"], "model": old} if isinstance(instance, Embedder) else dict(old)
    if "analyzer" in new.get("attributes", ()):
        new["attributes"] = new["attributes"] | {"analyzer": _with_kiwi(new["attributes"]["analyzer"])}
    if isinstance(instance, Encoder):
        new["attributes"] = hide_reserved_in_lists(_with_explicit_ids(new["attributes"]))
    if isinstance(instance, Index) and old["model"] is not None:  # options that were set after the fit had no effect
        new["attributes"] = new["attributes"] | old["model"]["settings"]["options"]
    if "settings" in new:
        new["settings"] = settings_from_format_2(new["settings"])
    elif (model := new.get("model")) is not None:
        new["model"] = model | {"settings": settings_from_format_2(model["settings"])}
    if (counted := new.get("counted")) is not None:
        new["counted"] = counted | {"is_ordered": True, "options": hide_reserved_in_lists(counted["options"])}
        if counted["options"].get("subwords"):  # a subword could be learned from a single text
            for counts in counted["piles"][0]:
                token_counts_of(counts).single_texts = np.full(len(counts), SEVERAL_TEXTS, np.int32)
    return new


def _with_kiwi(analyzer: Any) -> Any:
    """The name "korean" meant Kiwi."""
    if isinstance(analyzer, list | tuple):
        return type(analyzer)(map(_with_kiwi, analyzer))
    return Korean(engine="kiwi") if isinstance(analyzer, str) and analyzer == "korean" else analyzer


def _with_explicit_ids(options: Settings) -> Settings:
    """A vocabulary list with a special token anywhere in it kept its indices as ids. Now only a dict does."""
    vocabulary = options["vocabulary"]
    if not isinstance(vocabulary, Iterable) or isinstance(vocabulary, str | Mapping | Vocabulary):
        return options
    tokens = check_strings("vocabulary", vocabulary)
    if find_role_tokens(tokens, tuple(options["reserved"])) or any(map(looks_special, tokens)):
        return options | {"vocabulary": {token: index for index, token in enumerate(tokens)}}
    return options
