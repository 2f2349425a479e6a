"""What a saved file or a pickle reveals about the texts that it was fitted on."""

import pickle

import pytest

import lexarray as lx

SENTENCE = "zebra quits market after yacht burns"


@pytest.fixture
def stored(tmp_path):
    """Call it with a model to get the bytes of its file and of its pickle."""

    def stored(model):
        model.save(tmp_path / "m")
        return (tmp_path / "m").read_bytes(), pickle.dumps(model)

    return stored


@pytest.mark.parametrize(
    "make",
    [
        lambda texts: lx.Index(lx.Analyzer()).fit(texts),
        lambda texts: lx.Index(lx.Analyzer()).fit(["oak"]).add(texts),
        lambda texts: lx.Vectorizer().fit(texts),
        lambda texts: lx.Encoder().partial_fit(["oak"]).partial_fit(texts),
    ],
    ids=["index", "index-add", "vectorizer", "partial-fit"],
)
def test_the_order_of_stored_tokens_does_not_follow_the_text(make, stored):
    assert stored(make([SENTENCE])) == stored(make([" ".join(reversed(SENTENCE.split()))]))


def test_first_seen_order_cannot_be_chosen_once_a_pickle_has_dropped_it():
    encoder = pickle.loads(pickle.dumps(lx.Encoder().fit([SENTENCE])))
    with pytest.raises(ValueError, match="Call fit"):
        encoder.set_params(order="first-seen").partial_fit(["oak"])
    ordered = pickle.loads(pickle.dumps(lx.Encoder(order="first-seen").fit([SENTENCE])))
    assert ordered.partial_fit(["oak"]).vocabulary_.tokens[2:] == [*SENTENCE.split(), "oak"]
