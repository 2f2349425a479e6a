"""lx.suspects and Classifier.uncertain."""

import numpy as np
import pytest
from support import noisy_topics

import lexarray as lx

TEXTS, CLASSES = noisy_topics(400, 4, 1, 0.6)
WRONG = [3, 50, 121, 398]


@pytest.mark.parametrize(
    ("convert", "model"),
    [(str, None), (lambda label: [f"a{label}", "b"], None), (lambda label: label // 2, lx.Regressor())],
    ids=["classes", "lists", "numbers"],
)
def test_changed_labels_come_first(convert, model):
    labels = [convert((label + 2) % 4 if row in WRONG else label) for row, label in enumerate(CLASSES.tolist())]
    labels[:3] = [None] * 3
    rows = lx.suspects(TEXTS, labels, 1000, model=model)
    assert (rows.dtype, sorted(rows[:4]), sorted(rows)) == (np.int64, WRONG, list(range(3, 400)))
    assert lx.suspects(TEXTS, labels, 7, model=model).tolist() == rows[:7].tolist()


def test_near_copies_do_not_vouch_for_a_wrong_label():
    copies = [f"{TEXTS[0]} {number}" for number in range(6)]
    assert sorted(lx.suspects(TEXTS[1:] + copies, [*CLASSES[1:], *[2] * 6], 6)) == list(range(399, 405))


def test_a_label_that_one_row_has_is_a_suspect():
    labels = ["tow" if row == 10 else ["zero", "one", "two", "three"][label] for row, label in enumerate(CLASSES)]
    assert lx.suspects(TEXTS, labels, 1).tolist() == [10]


@pytest.mark.slow
def test_every_row_of_a_large_set_is_checked():
    texts, labels = noisy_topics(12_000, 4, 1, 0.8)
    labels[::600] += 1
    assert sorted(lx.suspects(texts, labels, 20)) == list(range(0, 12_000, 600))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lx.suspects(["a", "b"], [0, 1]), "Label more texts"),
        (lambda: lx.suspects(TEXTS), "no labels"),
        (lambda: lx.suspects(TEXTS, CLASSES, 0), "k must"),
        (lambda: lx.suspects(TEXTS, CLASSES, model="linear"), "a Classifier or a Regressor"),
        (lambda: lx.suspects(TEXTS, CLASSES, model=lx.Classifier("mlp")), "needs the linear model"),
        (lambda: lx.Classifier().uncertain(TEXTS), "not fitted"),
        (lambda: lx.Classifier().fit(TEXTS, CLASSES).uncertain("one text"), "Wrap it in a list"),
    ],
    ids=range(7),
)
def test_errors_say_what_to_change(call, message):
    with pytest.raises(lx.LexarrayError, match=message):
        call()


@pytest.mark.parametrize("model", ["linear", "mlp"])
@pytest.mark.parametrize("labels", [CLASSES, [[label] for label in CLASSES.tolist()]], ids=["classes", "lists"])
def test_texts_between_classes_are_uncertain(model, labels):
    texts = noisy_topics(200, 4, 2, 1)[0] + noisy_topics(40, 4, 3, 0)[0]
    assert lx.Classifier(model).fit(TEXTS, labels).uncertain(iter(texts), 10).min() >= 200


def test_uncertain_leaves_out_blank_texts_and_near_copies():
    model, vague = lx.Classifier().fit(TEXTS, CLASSES), noisy_topics(1, 4, 3, 0)[0][0]
    texts = ["", " ", *(f"{vague} {number}" for number in range(300)), "so so", "SO, so!", *TEXTS[:20]]
    rows = model.uncertain(texts, 100)
    assert np.histogram(rows, [0, 2, 302, 304, 324])[0].tolist() == [0, 1, 1, 20]
    assert (model.uncertain([]).tolist(), model.uncertain([""]).tolist(), rows.dtype) == ([], [], np.int64)


@pytest.mark.slow
def test_on_banking77_suspects_are_wrong_and_uncertain_beats_random(data):
    train, test = (lx.read(data / f"banking77-{split}.jsonl.gz") for split in ("train", "test"))
    texts, labels, random = np.array(list(train), object), np.array(train.labels), np.random.default_rng(0)
    order = random.permutation(len(texts))
    changed = labels.copy()
    changed[order[:500]] = labels[order[500:1000]]
    assert (changed != labels)[lx.suspects(texts, changed, 300)].mean() > 0.85

    first, rest = order[:500], order[500:]
    chosen = rest[lx.Classifier().fit(texts[first], labels[first]).uncertain(texts[rest], 500)]
    scores = [lx.Classifier().fit(texts[rows], labels[rows]).score(test) for rows in ([*first, *chosen], order[:1000])]
    assert scores[0] > scores[1] + 0.01
