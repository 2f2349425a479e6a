"""Pickles of format 1, which held each object's attributes, as the state that today's hold.

The public objects inside one have been upgraded already. Inner ones are read by their attributes alone.
"""

from typing import Any

from lexarray.arrays.block import Block, hashed_columns
from lexarray.base.state import State, upgraded_pickle
from lexarray.learning.vectors.word_vectors import WordVectors
from lexarray.migrations.files import analyzer_from_format_1
from lexarray.migrations.old_names import OldKerasScheme, OldSklearnScheme
from lexarray.words.analyzer import Analyzer
from lexarray.words.schemes.korean import Korean

Held = dict[str, Any]


def _held(state: State, old: Held, *used: str) -> Held:
    """Attributes that were not `used` up are a subclass's or a user's, and stay."""
    return state.pickled() | {"attributes": {name: value for name, value in old.items() if name not in used}}


@upgraded_pickle.register
def _analyzer(blank: Analyzer, old: Held) -> Held:
    unit = old["unit"]
    settings = old | {"unit": unit if isinstance(unit, str) else None}
    function = unit if callable(unit) else getattr(unit, "function", None)
    if isinstance(korean := old.get("kiwi_check", unit), Korean):
        settings["korean"] = korean._state().settings
    if isinstance(unit, OldKerasScheme | OldSklearnScheme):
        own = ("filters", "separator", "char_level", "analyzer", "pattern", "strip_accents")
        settings[unit.name] = {name: value for name, value in vars(unit).items() if name in own}
    state = State(analyzer_from_format_1(settings | {"function": None if function is None else "unit"}))
    state.functions.extend([] if function is None else [function])
    return _held(state, {})


@upgraded_pickle.register
def _word_vectors(blank: WordVectors, old: Held) -> Held:
    state = State({"losses": old["losses"]}, _present(matrix=old["matrix"], idf=old["idf"]))
    state.put("analyzer", old["analyzer"]._state())
    state.put("vocabulary", old["vocabulary"]._state())
    if (ngrams := old["subwords"]) is not None:
        settings = {"orders": ngrams.orders, "buckets": ngrams.buckets}
        state.put("subwords", State(settings, _present(matrix=ngrams.matrix, used=ngrams.used)))
    return _held(state, old, "vocabulary", "matrix", "analyzer", "subwords", "idf", "losses", "words", "_lengths")


def _present(**values: Any) -> Held:
    return {name: value for name, value in values.items() if value is not None}


def _block(block: Block, old: Held) -> None:
    hashed = isinstance(old["columns"], int)
    vars(block).update(old | ({"columns": hashed_columns(old["columns"], old["weighting"])} if hashed else {}))


Block.__setstate__ = _block  # type: ignore[attr-defined]
