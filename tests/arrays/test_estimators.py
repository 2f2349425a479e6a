"""What Encoder, Vectorizer and Classifier have in common."""

import pickle

import pytest
from fixtures.release import LABELS, TEXTS, answer

import lexarray as lx


@pytest.mark.parametrize(
    ("make", "changes"),
    [
        (lambda: lx.Encoder(max_tokens=9).fit(TEXTS), {"unknown": None, "analyzer__unit": "char", "max_tokens": 3}),
        (lambda: lx.Encoder().fit(TEXTS), {"padding": "<unk>", "reserved": ["<unk>"]}),
        (lambda: lx.Encoder().partial_fit(TEXTS), {"min_count": 2, "order": "first-seen"}),
        (lambda: lx.Encoder(vocabulary=["film"]).fit([]), {"vocabulary": None, "buckets": 9}),
        (lambda: lx.Vectorizer().fit(TEXTS), {"dtype": "float64", "weighting": "count", "analyzer__unit": "char"}),
        (lambda: lx.Vectorizer().partial_fit(TEXTS), {"analyzer__lower": False, "min_df": 2}),
        (lambda: lx.Classifier().fit(TEXTS, LABELS), {"model": "gru", "analyzer": "char", "epochs": 1}),
    ],
)
def test_changed_options_wait_for_the_next_fit(make, changes, tmp_path):
    def facts(model):
        model.save(tmp_path / "m")
        return answer(model), lx.inspect(["Film noir"], model=model), lx.load(tmp_path / "m").get_params()

    model, expected = make().set_params(**changes), facts(make())
    assert facts(model) == facts(pickle.loads(pickle.dumps(model))) == expected
    assert answer(model.fit(TEXTS, LABELS)) != expected[0]


def test_a_fit_keeps_its_own_copy_of_lists():
    tokens, reserved = ["film"], ["<pad>", "<unk>"]
    encoder = lx.Encoder(vocabulary=tokens, reserved=reserved).fit([])
    tokens.insert(0, "noir")
    reserved.reverse()
    assert encoder.transform(["film noir"]).tolist() == [[2, 1]]


def test_options_apply_at_once_where_there_was_no_fit():
    encoder = lx.Encoder(buckets=10)
    assert len(encoder.vocabulary_) == 10
    assert len(encoder.set_params(buckets=20).vocabulary_) == 20
    encoder.buckets = 30
    assert encoder.transform(["oak"]).width == 30


def test_nothing_inner_looks_public():
    inner = {"on", "for_use", "of_blocks", "state", "restore", "kind", "blocks_", "scanner", "table", "trusted"}
    things = [lx.Encoder(), lx.Vectorizer(), lx.Classifier(), lx.Analyzer(), lx.Korean(), lx.Counts.of(["a"])]
    things += [lx.Vocabulary(), lx.Sequences([], [0]), lx.WordVectors(["a"], [[1]])]
    assert [(type(thing), name) for thing in things for name in inner & set(dir(thing))] == []
