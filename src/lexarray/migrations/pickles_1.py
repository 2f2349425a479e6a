"""Upgrades pickles of format 1, which contained each object's attributes in place of a state.

The public objects inside such a pickle have been upgraded already. Internal objects arrive as the stand-ins of
`old_names`, and are read through `vars`, since their attribute names are data that must never be renamed.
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
from lexarray.files.read_options import check_read_options
from lexarray.korean.tagger import Korean
from lexarray.migrations import files, old_names
from lexarray.migrations.files import Settings, without
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.vocabulary import Buckets, Vocabulary


@functools.singledispatch
def upgrade_pickle(instance: Saved, old: Settings) -> Settings:
    """Returns the contents of a current pickle. `instance` is still empty, and only tells the class."""
    raise LoadError(f"No release of lexarray pickled a {type(instance).__name__} like this one.")


def _contents(state: State, old: Settings, *converted: str) -> Settings:
    """The attributes that were not `converted` into the state belong to a subclass or a user, and are kept."""
    return state.pickled() | {"attributes": without(old, *converted)}


@upgrade_pickle.register
def _analyzer(instance: Analyzer, old: Settings) -> Settings:
    unit = old["unit"]
    function = unit if callable(unit) else getattr(unit, "function", None)
    settings = old | {"unit": unit if isinstance(unit, str) else None, "function": None if function is None else "unit"}
    if isinstance(korean := old.get("kiwi_check", unit), Korean):
        settings["korean"] = to_state(korean).settings
    if isinstance(unit, old_names.OldKerasScheme | old_names.OldSklearnScheme):
        names = ("filters", "separator", "char_level", "analyzer", "pattern", "strip_accents")
        settings[unit.name] = {name: value for name, value in vars(unit).items() if name in names}
    state = State(files.analyzer_from_format_1(State(settings)))
    state.functions.extend([] if function is None else [function])
    return _contents(state, {})


@upgrade_pickle.register
def _word_vectors(instance: WordVectors, old: Settings) -> Settings:
    state = State({"losses": old["losses"], "matches": False}, _pick_present(old, "matrix", "idf"))
    state.put("analyzer", old["analyzer"])
    state.put("vocabulary", old["vocabulary"])
    if old["subwords"] is not None:
        ngrams = dict(vars(old["subwords"]))
        state.put("subwords", State(_pick(ngrams, "orders", "buckets"), _pick_present(ngrams, "matrix", "used")))
    return _contents(state, old, "vocabulary", "matrix", "analyzer", "subwords", "idf", "losses", "words", "_lengths")


@upgrade_pickle.register
def _corpus(instance: Corpus, old: Settings) -> Settings:
    sources = []
    for source in old["_sources"]:
        fields = {name.removeprefix("_"): value for name, value in vars(source).items()}
        kept = {name: fields[name] for name in ("name", "encoding", "named", "size") if name in fields}
        sources.append(kept | {"path": os.fspath(fields["path"]), "errors": "strict"})
    given = {name: vars(old["_request"])[name] for name in ("text", "label", "header", "delimiter", "quotes", "sheet")}
    if isinstance(given["text"], int) and not isinstance(given["label"], str):  # column numbers implied no header
        given["header"] = bool(given["header"])
    given |= {name: None if given[name] is None else bool(given[name]) for name in ("header", "quotes")}
    options = vars(check_read_options(**given, format=old["_format"])) | files.READ_DEFAULTS_2
    state = State({"sources": sources, "options": options})
    return _contents(state, old, "_sources", "_request", "_format", "_current", "labels")


@upgrade_pickle.register
def _encoder(instance: Encoder, old: Settings) -> Settings:
    if old["vocabulary"] is not None:  # reserved tokens that the list lacked always went first
        tokens = listed_tokens(old["vocabulary"], _with_old_defaults(old["analyzer"]))
        old = old | {"vocabulary": Vocabulary(tokens, old["reserved"])}
    state = None
    if old.get("_model") is not None:
        vocabulary = vars(old["_model"])["vocabulary"]
        options = _pick(old, "max_tokens", "min_count", "order", "padding", "unknown") | files.ENCODER_DEFAULTS_1
        buckets = len(vocabulary) if isinstance(vocabulary, Buckets) else None
        options |= {"reserved": list(vocabulary.reserved), "buckets": buckets}
        state = State({"options": options, "fixed": old["vocabulary"] is not None})
        state.put("analyzer", vars(old["_model"])["analyzer"])
        state.put("vocabulary", vocabulary)
    return _counting_estimator(old | files.ENCODER_DEFAULTS_1, state)


@upgrade_pickle.register
def _vectorizer(instance: Vectorizer, old: Settings) -> Settings:
    state = None
    if (blocks := old.get("_model")) is not None:
        options = _pick(old, "weighting", "max_tokens", "min_df", "max_df", "sublinear_tf", "buckets")
        weighting = options["weighting"] if isinstance(options["weighting"], str) else vars(options["weighting"])
        options |= {"weighting": weighting, "dtype": np.dtype(old["dtype"]).name}
        state = State({"options": options, "blocks": len(blocks), "given": False})
        for index, block in enumerate(blocks):
            state.put(f"block{index}", _block(vars(block)))
    return _counting_estimator(old | {"vocabulary": None}, state)


def _block(old: Settings) -> State:
    arrays = {} if old["weights"] is None else {"idf": old["weights"]}
    state = State({"weighting": vars(old["weighting"]), "mean_length": old["mean_length"]}, arrays)
    state.put("analyzer", old["analyzer"])
    if isinstance(old["columns"], int):
        state.settings["buckets"] = old["columns"]
    else:
        state.put("vocabulary", old["columns"])
    return state


def _counting_estimator(old: Settings, model: State | None) -> Settings:
    """The contents for an Encoder or a Vectorizer, with the counts that `partial_fit` continues from."""
    attributes = files.hide_reserved_in_lists(without(old, "_model", "_piles", "_counted_with", "_pruned"))
    attributes["analyzer"] = _with_old_defaults(old["analyzer"])
    counted = None
    if old.get("_piles") is not None:
        analyzers, buckets = old["_counted_with"]
        options = attributes | {"analyzer": analyzers if len(analyzers) > 1 else analyzers[0], "buckets": buckets}
        counted = {"options": options, "piles": old["_piles"], "is_ordered": True}
    return {"attributes": attributes, "model": model and model.pickled(), "counted": counted}


@upgrade_pickle.register
def _classifier(instance: Classifier, old: Settings) -> Settings:
    attributes = without(old, "_model", "_fitted_as", "classes_")
    if old["analyzer"] is not None:  # None lets the classifier choose
        attributes["analyzer"] = _with_old_defaults(old["analyzer"])
    if old.get("_model") is None:
        return {"attributes": attributes, "model": None}
    model, labels = vars(old["_model"]), old["classes_"]
    if old["_fitted_as"] == "linear":
        fitted = State({"scale": model["scale"]}, vars(model["planes"]) | {"shifts": model["shifts"]})
    else:
        tensors = dict(vars(model["network"])["_parameters"])
        for name, layer in vars(model["network"])["_modules"].items():
            tensors |= layer.state_dict(prefix=f"{name}.")
        weights = {f"network.{name}": tensor.detach().numpy() for name, tensor in tensors.items()}
        shape = "hidden", "dim", "units", "pooling", "length", "keep"
        fitted = State({"shape": {name: value for name, value in model["settings"].items() if name in shape}}, weights)
    fitted.put("front", model["front"])
    names = "model seed max_tokens C hidden dim units pooling length keep epochs batch_size optimizer learning_rate"
    options = _pick_present(old, *names.split(), "dropout", "validation", "patience")
    classes = {"labels": labels.tolist(), "dtype": "U" if labels.dtype.kind == "U" else labels.dtype.name}
    settings = {"options": options, "model": old["_fitted_as"], "own_analyzer": old["analyzer"] is not None}
    state = State(settings | {"classes": classes, "history": model["history"]})
    state.put("fitted", fitted)
    return {"attributes": attributes, "model": files.classifier_from_format_1(state).pickled()}


def _with_old_defaults(analyzer: Any) -> Any:
    """Turns None or the name of a unit into an Analyzer with the defaults of that release."""
    if isinstance(analyzer, list | tuple):
        return list(map(_with_old_defaults, analyzer))
    if isinstance(analyzer, Analyzer):
        return analyzer
    if isinstance(analyzer, str) and analyzer == "korean":
        analyzer = from_state(Korean, State(to_state(Korean(engine="kiwi")).settings | files.KOREAN_DEFAULTS_1))
    return Analyzer("word" if analyzer is None else analyzer, **files.ANALYZER_DEFAULTS_1)


def _pick(old: Settings, *names: str) -> Settings:
    """These attributes, with NumPy's scalars converted so that JSON can store them."""
    return {name: old[name].item() if isinstance(old[name], np.generic) else old[name] for name in names}


def _pick_present(old: Settings, *names: str) -> Settings:
    return _pick(old, *(name for name in names if old[name] is not None))
