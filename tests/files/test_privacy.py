"""What a saved file or a pickle reveals about the texts that it was fitted on."""

import pickle

import pytest

import lexarray as lx

SENTENCE = "zebra quits market after yacht burns"


@pytest.fixture
def saved_bytes(tmp_path):
    """A function that maps a model to the bytes of its file and of its pickle."""

    def saved_bytes(model):
        model.save(tmp_path / "m")
        return (tmp_path / "m").read_bytes(), pickle.dumps(model)

    return saved_bytes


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
def test_the_order_of_stored_tokens_does_not_follow_the_text(make, saved_bytes):
    assert saved_bytes(make([SENTENCE])) == saved_bytes(make([" ".join(reversed(SENTENCE.split()))]))


def test_first_seen_order_cannot_be_chosen_once_a_pickle_has_dropped_it():
    encoder = pickle.loads(pickle.dumps(lx.Encoder().fit([SENTENCE])))
    with pytest.raises(ValueError, match="Call fit"):
        encoder.set_params(order="first-seen").partial_fit(["oak"])
    ordered = pickle.loads(pickle.dumps(lx.Encoder(order="first-seen").fit([SENTENCE])))
    assert ordered.partial_fit(["oak"]).vocabulary_.tokens[2:] == [*SENTENCE.split(), "oak"]


CARD = "4929173850264417"
ORDINARY = [f"order {i} of the day costs {i * 7} won" for i in range(60)]


@pytest.mark.parametrize(
    "secrets",
    [[f"card {CARD}"], [f"card {CARD} again {CARD}"], [f"card {CARD}", f"Card {CARD} "], [f"{CARD} x{CARD} {CARD}y"]],
    ids=["once", "twice-in-one-text", "copies", "in-several-words"],
)
@pytest.mark.parametrize("fit", ["fit", "fit_transform"])
def test_a_subword_needs_two_different_texts(secrets, fit, saved_bytes):
    encoder = lx.Encoder(subwords="bpe")
    getattr(encoder, fit)([*ORDINARY, *secrets])
    assert "order" in encoder.vocabulary_
    assert [i for i in range(13) if CARD[i : i + 4].encode() in b"".join(saved_bytes(encoder))] == []


def test_subwords_from_a_single_text_need_min_count():
    with pytest.warns(UserWarning, match="No pieces were learned.*min_count=1"):
        lx.Encoder(subwords="bpe").fit([CARD])
    assert CARD in lx.Encoder(subwords="bpe", min_count=1).fit([CARD]).vocabulary_


@pytest.mark.slow
@pytest.mark.parametrize(
    ("duplicate", "analyzer"),
    [
        (f"my card is {CARD} ", None),
        (f"My card  is: {CARD}!", None),
        (f"my card is\u200b {CARD}\r\n", lx.Analyzer()),
        (f"<p>my card is {CARD}</p>", lx.Analyzer(remove="html")),
        (f"the card is {CARD}", lx.Analyzer(stop_words=["my", "the"], ngrams=(1, 2))),
    ],
)
@pytest.mark.parametrize("size", [60, 1200])
@pytest.mark.parametrize("learner", [lx.Classifier, lx.Regressor])
def test_a_linear_model_counts_texts_with_the_same_words_as_one(duplicate, analyzer, size, learner, saved_bytes):
    texts = [f"order {i} was {('late', 'quick')[i % 2]}" for i in range(size)] + [f"my card is {CARD}", duplicate]
    saved = b"".join(saved_bytes(learner(analyzer=analyzer).fit(texts, [i % 2 for i in range(len(texts))])))
    assert b"quick" in saved
    assert [i for i in range(13) if CARD[i : i + 4].encode() in saved] == []


def test_texts_with_the_same_words_keep_their_own_punctuation_as_features():
    texts = [f"order {i} came{end}" for i in range(1200) for end in "?!."]
    model = lx.Classifier().fit(texts, [*"?!." * 1200])
    assert model.predict(["order came!", "order came?", "order came."]).tolist() == [*"!?."]
