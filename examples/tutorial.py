"""From text to numbers, step by step. Needs the extras `ko` and `torch`.

    python examples/tutorial.py [FOLDER]

The networks train on the bundled sample or, given a FOLDER with `SMSSpamCollection` and
`imdb-train.jsonl.gz`, on those.
"""

import string
import sys
from pathlib import Path

import lexarray as lx
from lexarray.keras import Tokenizer, pad_sequences, to_categorical
from lexarray.sklearn import CountVectorizer, TfidfVectorizer

CAT = ["The cat sat on the mat.", "The dog ate my homework."]
DOG = ["The dog sat on the table.", "The dog is my Poodle."]
KOREAN = ["자연어 처리 는 정말 정말 즐거워", "즐거운 자연어 처리 다 같이 해보자"]
ORDERED = ["as as soon", "soon as as", "as soon as"]
SAMPLE = Path(__file__).with_name("reviews.csv")


def one_hot() -> None:
    """Give each token an id; a one-hot vector has a 1 at that id. Padding is all zeros."""
    words = lx.Encoder(lx.Analyzer("space", lower=False), order="first-seen", reserved=["<pad>"])
    print("words:", words.fit_transform(CAT).one_hot(10).shape, words.vocabulary_.tokens)

    letters = lx.Encoder(lx.Analyzer("char", lower=False), vocabulary=string.printable, reserved=["<pad>"])
    print("characters:", letters.transform(CAT).one_hot(50).shape, "t is", letters.vocabulary_["t"])

    # Hashing needs no vocabulary, at the price that two words may share an id.
    print("hashed:", lx.Encoder(buckets=1000).transform(CAT).one_hot(10).shape)

    bare = lx.Encoder(lx.Analyzer(lower=False), order="first-seen", reserved=())
    vectors = bare.fit_transform(["An apple a day keeps doctor away said the doctor."]).one_hot(dtype=int)
    print("doctor:", vectors[0, 5])

    # A recurrent network takes the vectors stacked; a dense one takes them end to end.
    ids = lx.Encoder(reserved=()).fit_transform(ORDERED)
    print("stacked:", ids.one_hot().shape, "flat:", ids.one_hot(flat=True, dtype=int).tolist())


def tokens() -> None:
    """An Analyzer decides what a token is."""
    print(lx.Analyzer("space", remove=["punctuation", "digits"]).tokens(["Call 0800 NOW,  it's free!"]))
    print(lx.Analyzer(ngrams=(1, 2)).tokens(["the cat sat"]), lx.Analyzer("char", ngrams=(2, 2)).tokens(["cat"]))
    # 즐거워 and 즐거운 are one word, 즐겁다.
    print(lx.Analyzer("korean").tokens(["자연어 처리는 정말 즐거워", "즐거운 자연어 처리"]))


def keras_style() -> None:
    """Keras's Tokenizer, with only the import changed. Id 0 is kept for padding."""
    for texts, num_words in (CAT, 1000), (CAT, 10), (DOG, 6), (KOREAN, None):
        tokenizer = Tokenizer(num_words)
        tokenizer.fit_on_texts(texts)
        print(tokenizer.texts_to_sequences(texts), tokenizer.texts_to_matrix(texts).shape)

    tokenizer = Tokenizer()
    tokenizer.fit_on_texts(DOG)
    padded = pad_sequences(tokenizer.texts_to_sequences(DOG), maxlen=6)
    print("padded:", padded.tolist(), "categorical:", to_categorical(padded).shape)
    for mode in "binary", "count", "freq", "tfidf":
        print(f"{mode}:", tokenizer.texts_to_matrix(DOG, mode)[0].round(3))
    print("a long row keeps its end:", pad_sequences([list(range(99))], maxlen=20)[0])


def scikit_learn_style() -> None:
    """scikit-learn's vectorizers lose the one-letter words 는 and 다. lx.Vectorizer keeps them."""
    counter = CountVectorizer()
    print(counter.fit_transform(KOREAN).toarray().tolist(), counter.get_feature_names_out())
    print(TfidfVectorizer().fit_transform(KOREAN).toarray()[0].round(3))
    print(lx.Vectorizer().fit(KOREAN).get_feature_names_out())


def word_vectors() -> None:
    """Words that keep the same company get like vectors. Real ones need millions of words."""
    vectors = lx.train_vectors(lx.read(SAMPLE), "fasttext", min_count=1, dim=20, threads=1)
    print(vectors, vectors.similar("wonderfully", k=2))


def networks(messages: lx.Corpus, reviews: lx.Corpus) -> None:
    """Four textbook networks."""
    cleaned = lx.Analyzer("space", remove=["punctuation", "digits"])
    plain = {"vectors": False, "word_dropout": 0}  # a random embedding, as in the books
    recipes = [
        (messages, lx.Classifier("mlp", analyzer=cleaned, hidden=(64, 32))),
        (messages, lx.Classifier("embedding", max_tokens=4000, dim=32, pooling="flatten", hidden=(64, 32), **plain)),
        (
            reviews,
            lx.Classifier(
                "embedding",
                max_tokens=10_000,
                length=20,
                keep="end",
                dim=8,
                pooling="flatten",
                hidden=(),
                optimizer="rmsprop",
                **plain,
            ),
        ),
    ]
    for corpus, classifier in recipes:
        classifier.set_params(epochs=10, batch_size=32, dropout=0, validation=0.2, patience=0).fit(corpus)
        print(
            classifier.summary(), f"held-out accuracy: {classifier.history_[-1]['validation_accuracy']:.1%}\n", sep="\n"
        )

    # The three texts hold the same words, so only a model that sees their order can tell them apart.
    print("recurrent:", lx.Classifier("rnn").fit(ORDERED, [0, 0, 1]).predict(ORDERED))
    print("bag of words:", lx.Classifier("mlp").fit(ORDERED, [0, 0, 1]).predict(ORDERED))


if __name__ == "__main__":
    for step in one_hot, tokens, keras_style, scikit_learn_style, word_vectors:
        print(f"\n# {step.__doc__}")
        step()
    print(f"\n# {networks.__doc__}")
    if len(sys.argv) > 1:
        folder = Path(sys.argv[1])
        networks(lx.read(folder / "SMSSpamCollection", text=1, label=0), lx.read(folder / "imdb-train.jsonl.gz"))
    else:
        networks(lx.read(SAMPLE), lx.read(SAMPLE))
