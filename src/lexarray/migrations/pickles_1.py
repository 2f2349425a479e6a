"""Pickles of format 1, which held each object's attributes, as the state that today's hold.

The public objects inside one have been upgraded already. Inner ones are read by their attributes alone.
"""

import functools
import os
from typing import Any

import numpy as np

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.fixed_vocabulary import listed_tokens
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.errors import LoadError
from lexarray.base.state import Saved, State, from_state, to_state
from lexarray.classify.classifier import Classifier
from lexarray.files.corpus import Corpus
from lexarray.files.request import checked
from lexarray.korean.tagger import Korean
from lexarray.migrations.files import (
    ANALYZER_DEFAULTS_1,
    ENCODER_DEFAULTS_1,
    KOREAN_DEFAULTS_1,
    REQUEST_DEFAULTS_2,
    analyzer_from_format_1,
    classifier_from_format_1,
    with_private_rules,
)
from lexarray.migrations.old_names import OldKerasScheme, OldSklearnScheme
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.vocabulary import Buckets, Vocabulary

Held = dict[str, Any]


@functools.singledispatch
def upgraded_pickle(blank: Saved, held: Held) -> Held:
    raise LoadError(f"No release of lexarray pickled a {type(blank).__name__} like this one.")


def _held(state: State, old: Held, *used: str) -> Held:
    """Attributes that were not `used` up are a subclass's or a user's, and stay."""
    return state.pickled() | {"attributes": {name: value for name, value in old.items() if name not in used}}


@upgraded_pickle.register
def _analyzer(blank: Analyzer, old: Held) -> Held:
    unit = old["unit"]
    settings = old | {"unit": unit if isinstance(unit, str) else None}
    function = unit if callable(unit) else getattr(unit, "function", None)
    if isinstance(korean := old.get("kiwi_check", unit), Korean):
        settings["korean"] = to_state(korean).settings
    if isinstance(unit, OldKerasScheme | OldSklearnScheme):
        own = ("filters", "separator", "char_level", "analyzer", "pattern", "strip_accents")
        settings[unit.name] = {name: value for name, value in vars(unit).items() if name in own}
    state = State(analyzer_from_format_1(State(settings | {"function": None if function is None else "unit"})))
    state.functions.extend([] if function is None else [function])
    return _held(state, {})


@upgraded_pickle.register
def _word_vectors(blank: WordVectors, old: Held) -> Held:
    state = State({"losses": old["losses"], "matches": False}, _present(matrix=old["matrix"], idf=old["idf"]))
    state.put("analyzer", old["analyzer"])
    state.put("vocabulary", old["vocabulary"])
    if (ngrams := old["subwords"]) is not None:
        settings = {"orders": ngrams.orders, "buckets": ngrams.buckets}
        state.put("subwords", State(settings, _present(matrix=ngrams.matrix, used=ngrams.used)))
    return _held(state, old, "vocabulary", "matrix", "analyzer", "subwords", "idf", "losses", "words", "_lengths")


@upgraded_pickle.register
def _corpus(blank: Corpus, old: Held) -> Held:
    def source(one: Held) -> Held:
        renamed = {name.removeprefix("_"): value for name, value in one.items()}
        kept = {name: renamed[name] for name in ("name", "encoding", "named", "size") if name in renamed}
        return kept | {"path": os.fspath(renamed["path"]), "errors": "strict"}

    given = {name: vars(old["_request"])[name] for name in ("text", "label", "header", "delimiter", "quotes", "sheet")}
    if isinstance(given["text"], int) and not isinstance(given["label"], str):  # numbers meant that there is no header
        given["header"] = bool(given["header"])
    given |= {name: None if given[name] is None else bool(given[name]) for name in ("header", "quotes")}
    options = vars(checked(**given, format=old["_format"])) | REQUEST_DEFAULTS_2
    state = State({"sources": [source(vars(one)) for one in old["_sources"]], "options": options})
    return _held(state, old, "_sources", "_request", "_format", "_current", "labels")


@upgraded_pickle.register
def _encoder(blank: Encoder, old: Held) -> Held:
    if (given := old["vocabulary"]) is not None:  # the reserved tokens that it lacked always went first
        tokens = listed_tokens(given, _with_old_rules(old["analyzer"]))
        old = old | {"vocabulary": Vocabulary(tokens, old["reserved"])}
    options = _plain(old, "max_tokens", "min_count", "order", "padding", "unknown") | ENCODER_DEFAULTS_1
    state = None
    if (model := old.get("_model")) is not None:
        reserved, hashed = list(model.vocabulary.reserved), isinstance(model.vocabulary, Buckets)
        options |= {"reserved": reserved, "buckets": len(model.vocabulary) if hashed else None}
        state = State({"options": options, "fixed": old["vocabulary"] is not None})
        state.put("analyzer", model.analyzer)
        state.put("vocabulary", model.vocabulary)
    return _counting(old | ENCODER_DEFAULTS_1, state)


@upgraded_pickle.register
def _vectorizer(blank: Vectorizer, old: Held) -> Held:
    options = _plain(old, "weighting", "max_tokens", "min_df", "max_df", "sublinear_tf", "buckets")
    state = None
    if (blocks := old.get("_model")) is not None:
        weighting = options["weighting"] if isinstance(options["weighting"], str) else vars(options["weighting"])
        options |= {"weighting": weighting, "dtype": np.dtype(old["dtype"]).name}
        state = State({"options": options, "blocks": len(blocks), "given": False})
        for index, block in enumerate(blocks):
            state.put(f"block{index}", _block(block))
    return _counting(old | {"vocabulary": None}, state)


def _block(block: Any) -> State:
    state = State({"weighting": vars(block.weighting), "mean_length": block.mean_length}, _present(idf=block.weights))
    state.put("analyzer", block.analyzer)
    if isinstance(block.columns, int):
        state.settings["buckets"] = block.columns
    else:
        state.put("vocabulary", block.columns)
    return state


def _counting(old: Held, model: State | None) -> Held:
    inner = "_model", "_piles", "_counted_with", "_pruned"
    attributes = with_private_rules({name: value for name, value in old.items() if name not in inner})
    attributes["analyzer"] = _with_old_rules(old["analyzer"])
    counted = None
    if old.get("_piles") is not None:
        analyzers, buckets = old["_counted_with"]
        analyzer = analyzers if len(analyzers) > 1 else analyzers[0]
        counted = {"options": attributes | {"analyzer": analyzer, "buckets": buckets}, "piles": old["_piles"]}
        counted["is_ordered"] = True
    return {"attributes": attributes, "model": model and model.pickled(), "counted": counted}


@upgraded_pickle.register
def _classifier(blank: Classifier, old: Held) -> Held:
    attributes = {name: value for name, value in old.items() if name not in ("_model", "_fitted_as", "classes_")}
    if old["analyzer"] is not None:  # None lets the classifier choose
        attributes["analyzer"] = _with_old_rules(old["analyzer"])
    if (model := old.get("_model")) is None:
        return {"attributes": attributes, "model": None}
    classes = old["classes_"]
    saved = "model seed max_tokens C hidden dim units pooling length keep epochs batch_size optimizer learning_rate"
    state = State(
        {
            "options": _present(**_plain(old, *saved.split(), "dropout", "validation", "patience")),
            "model": old["_fitted_as"],
            "own_analyzer": old["analyzer"] is not None,
            "classes": {"labels": classes.tolist(), "dtype": "U" if classes.dtype.kind == "U" else classes.dtype.name},
            "history": model.history,
        }
    )
    if old["_fitted_as"] == "linear":
        fitted = State({"scale": model.scale}, vars(model.planes) | {"shifts": model.shifts})
    else:
        shape = "hidden", "dim", "units", "pooling", "length", "keep"
        tensors = dict(vars(model.network)["_parameters"])
        for name, layer in vars(model.network)["_modules"].items():
            tensors |= layer.state_dict(prefix=f"{name}.")
        weights = {f"network.{name}": tensor.detach().numpy() for name, tensor in tensors.items()}
        fitted = State({"shape": {name: model.settings[name] for name in shape if name in model.settings}}, weights)
    fitted.put("front", vars(model)["front"])
    state.put("fitted", fitted)
    return {"attributes": attributes, "model": classifier_from_format_1(state).pickled()}


def _with_old_rules(analyzer: Any) -> Any:
    """None or a bare unit meant the default rules of that time."""
    if isinstance(analyzer, list | tuple):
        return list(map(_with_old_rules, analyzer))
    if isinstance(analyzer, Analyzer):
        return analyzer
    if isinstance(analyzer, str) and analyzer == "korean":
        analyzer = from_state(Korean, State(to_state(Korean()).settings | KOREAN_DEFAULTS_1))
    return Analyzer("word" if analyzer is None else analyzer, **ANALYZER_DEFAULTS_1)


def _plain(old: Held, *names: str) -> Held:
    """These options as JSON can hold them: NumPy's numbers become Python's."""
    return {name: old[name].item() if isinstance(old[name], np.generic) else old[name] for name in names}


def _present(**values: Any) -> Held:
    return {name: value for name, value in values.items() if value is not None}
