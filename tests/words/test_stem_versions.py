"""A saved model keeps its stems under another version of PyStemmer."""

import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import Stemmer
from support import ROOT, lexarray, run_python

import lexarray as lx
from lexarray.words import stem_table

# PyStemmer 3.0.0 stems the first three words alike, and 3.1.0 does not.
TEXTS = ["international news", "internal memos", "the intern skis", "ski intervals", "interns running 사진을"] * 2
LABELS = [0, 1, 0, 1, 1] * 2
STEMS = lx.Analyzer(stem="english")
MODELS = {
    "encoder": lambda: lx.Encoder(STEMS).fit(TEXTS),
    "pruned": lambda: lx.Encoder(STEMS, max_tokens=4).fit(TEXTS),
    "extended": lambda: lx.Encoder(STEMS).fit(TEXTS[:2]).extend(TEXTS[2:]),
    "partial": lambda: lx.Encoder(STEMS).partial_fit(TEXTS[:2]).partial_fit(TEXTS[2:]),
    "hashed": lambda: lx.Encoder(STEMS, buckets=999).fit(iter(TEXTS)),
    "subwords": lambda: lx.Encoder(STEMS, subwords="bpe", max_tokens=300).fit(TEXTS),
    "shards": lambda: (vectorizer := lx.Vectorizer(STEMS)).fit_counts(
        [pickle.loads(pickle.dumps(vectorizer.count(TEXTS[:2])[0])) + vectorizer.count(TEXTS[2:])[0]]
    ),
    "ngrams": lambda: lx.Vectorizer([STEMS.replace(ngrams=(1, 2)), lx.Analyzer(stem="german")]).fit(TEXTS),
    "given": lambda: lx.Vectorizer(STEMS, vocabulary=["intern", "ski"], weighting="count").fit(TEXTS),
    "korean": lambda: lx.Vectorizer(STEMS.replace(unit=lx.Korean(engine="native"))).fit(TEXTS),
    "vectors": lambda: lx.train_vectors(TEXTS, analyzer=STEMS, min_count=1, dim=2),
    "continued": lambda: lx.train_vectors(TEXTS[2:5], start_from=MODELS["vectors"](), min_count=1),
    "classifier": lambda: lx.Classifier(analyzer=STEMS).fit(TEXTS, LABELS),
    "network": lambda: lx.Classifier("embedding", analyzer=STEMS, dim=2, epochs=1).fit(TEXTS, LABELS),
    "index": lambda: lx.Index(STEMS).fit(TEXTS[:3]).add(TEXTS[3:]),
}


def answer(model, texts=TEXTS):
    if isinstance(model, lx.Index):
        return np.hstack(model.search(texts)).tolist()
    method = next(getattr(model, name) for name in ("predict_proba", "embed", "transform") if hasattr(model, name))
    result = method(texts)
    return (result.toarray() if hasattr(result, "toarray") else result).tolist()


@pytest.fixture
def change_stemmer(monkeypatch):
    """Returns a function that simulates a version that stems every word differently."""

    class TruncatingStemmer:
        def __init__(self, *options):
            pass

        def stemWords(self, words):
            return [word.decode()[:2].encode() for word in words]

    def change():
        monkeypatch.setattr(Stemmer, "version", lambda: "9.9")
        monkeypatch.setattr(Stemmer, "Stemmer", TruncatingStemmer)

    return change


@pytest.mark.filterwarnings("error", "ignore:Only")
@pytest.mark.parametrize("name", MODELS)
def test_training_words_keep_their_ids_under_another_stemmer(name, change_stemmer, tmp_path):
    (model := MODELS[name]()).save(tmp_path / "m")
    expected, pickled = answer(model), pickle.dumps(model)
    change_stemmer()
    assert answer(lx.load(tmp_path / "m")) == answer(pickle.loads(pickled)) == expected
    lx.load(tmp_path / "m").save(tmp_path / "again")
    assert answer(lx.load(tmp_path / "again")) == expected


def test_an_index_keeps_the_stems_of_each_version_that_added_to_it(change_stemmer, monkeypatch, tmp_path):
    lx.Index(STEMS).fit(["running dogs"]).save(tmp_path / "m")
    change_stemmer()
    lx.load(tmp_path / "m").add(["running cats"]).save(tmp_path / "m")
    monkeypatch.undo()
    assert lx.load(tmp_path / "m").search(["running", "cats"], 2)[0].tolist() == [[0, 1], [1, -1]]


def test_a_model_without_recorded_stems_warns_unless_that_is_accepted(change_stemmer, tmp_path, recwarn):
    lx.Encoder(STEMS, buckets=99).save(tmp_path / "m")
    change_stemmer()
    lx.load(tmp_path / "m", any_stemmer=True)
    assert not recwarn
    with pytest.warns(UserWarning, match=r"made with PyStemmer.*9\.9 is installed"):
        lx.load(tmp_path / "m")


def test_a_table_past_its_limit_says_that_it_is_incomplete(change_stemmer, monkeypatch, tmp_path):
    monkeypatch.setattr(stem_table, "MAX_WORDS", 3)
    monkeypatch.setattr(stem_table, "_MAX_PLAIN_BYTES", 9)
    MODELS["partial"]().save(tmp_path / "m")
    change_stemmer()
    with pytest.warns(UserWarning, match="does not record all"):
        lx.load(tmp_path / "m")


def test_a_missing_language_is_not_reported_as_a_damaged_file(change_stemmer, monkeypatch, tmp_path):
    MODELS["encoder"]().save(tmp_path / "m")
    change_stemmer()
    monkeypatch.setattr(Stemmer, "algorithms", lambda: ["german"])
    with pytest.raises(ValueError, match=r"stems 'english', which PyStemmer.* lacks. Install"):
        lx.load(tmp_path / "m")


def test_recording_stems_stores_no_pruned_word(tmp_path):
    (encoder := lx.Encoder(STEMS, min_count=2).fit(["oak oak swordfishes"])).save(tmp_path / "m")
    assert b"swordfish" not in (tmp_path / "m").read_bytes() + pickle.dumps(encoder)


OLDEST = Path(sys.prefix, "oldest-pystemmer")
SAVE_OR_CHECK = """
    import json, pickle, sys, warnings, lexarray as lx
    from pathlib import Path
    from words.test_stem_versions import MODELS, answer

    warnings.filterwarnings("error", "This model")
    for name in MODELS.keys() - {"network"}:
        path = Path(sys.argv[2], name)
        if sys.argv[1] == "save":
            (model := MODELS[name]()).save(path)
            path.with_suffix(".pickle").write_bytes(pickle.dumps((model, answer(model))))
        else:
            unpickled, expected = pickle.loads(path.with_suffix(".pickle").read_bytes())
            assert answer(lx.load(path)) == answer(unpickled) == expected, name
    print(lx.Analyzer(stem="english")("international"))
"""


@pytest.mark.slow
@pytest.mark.skipif(not OLDEST.is_dir(), reason="needs PyStemmer 3.0.0, which make test installs")
@pytest.mark.parametrize("direction", [1, -1], ids=["upgrade", "downgrade"])
def test_models_move_between_real_versions(direction, write, tmp_path):
    paths = [f"{OLDEST}{os.pathsep}{ROOT / 'tests'}", str(ROOT / "tests")][::direction]
    saving, opening = ({"env": os.environ | {"PYTHONPATH": path}} for path in paths)
    stems = run_python(SAVE_OR_CHECK, "save", tmp_path, **saving)
    assert run_python(SAVE_OR_CHECK, "check", tmp_path, **opening) != stems
    lexarray("index", write("t.txt", "\n".join(TEXTS)), "-o", tmp_path / "i", "--stem", "english", **saving)
    for command in ["search", tmp_path / "i", "international"], ["predict", tmp_path / "classifier", *TEXTS]:
        assert lexarray(*command, **opening) == lexarray(*command, **saving)
