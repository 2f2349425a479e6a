"""Texts and helpers that several test files use."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "examples" / "reviews.csv"
# Comparisons on whole corpora and on all of Unicode take every 29th item, unless LEXARRAY_WHOLE is set.
SAMPLING = 1 if os.environ.get("LEXARRAY_WHOLE") else 29

CAT = ["The cat sat on the mat.", "The dog ate my homework."]
DOG = ["The dog sat on the table.", "The dog is my Poodle."]
KO = ["자연어 처리 는 정말 정말 즐거워", "즐거운 자연어 처리 다 같이 해보자"]
ORDERED = ["as as soon", "soon as as", "as soon as"]

# One of each kind of character that some rule treats specially.
TRICKY = [
    *"ab AB z09_'’-.,!$<>&\t\n\r\0\x1c\x85\xa0\xad\u3000éÉßΣσςİıǅΩÅ™ﬁ²٣½一漢々ひがカーㅋ한글",
    *"\u1112\u1161\u11ab\u0301\u0316\u0338\u0345\u093f\u094d\u0915\u09c7\u09be\u3099\u200c\u200d\ufe0f\u20e3",
    *"😀👩❤\U0001f3fd\U0001f1f0\U0001f1f7\U000e0067\U00010400\ud800\udfff\U0010ffff",
    *"‘ʼ´\u2060\ufeff\u200b\u3164ไ©Ａ１，ｶﾞﾻ\u0307iℹم",
    "1\ufe0f\u20e3",
    "the ",
    "It's a long run of plain ASCII, which the vector loops take 64 bytes at a time. ",
    "sixteen_letters_",
    "fifteen_letters",
    "<b>",
    "&amp;",
]
any_text = st.lists(st.sampled_from(TRICKY) | st.characters(), max_size=30).map("".join)
any_texts = st.lists(any_text, min_size=1, max_size=6)
ngram_ranges = st.sampled_from([(1, 1), (1, 2), (2, 2), (1, 3), (3, 5)])

needs_own_memory = pytest.mark.skipif(
    sys.platform != "linux" or "san.so" in os.environ.get("LD_PRELOAD", ""),
    reason="needs Linux's memory limits, which sanitizers do not work under",
)


def zipf_texts(count, seed=0, words=3000, length=40):
    """English-like and Korean-like words with a natural spread of frequencies."""
    random = np.random.default_rng(seed)
    letters = [list("etaoinshrdlu"), list("가나다라마바사영화")]
    vocabulary = [
        "".join(random.choice(letters[at % 2], random.integers(1, 9 + 12 * (at % 7 == 0)))) for at in range(words)
    ]
    return [" ".join(vocabulary[at % words] for at in random.zipf(1.2, random.integers(length))) for _ in range(count)]


def noisy_topics(rows, classes, seed, signal=0.25):
    """Texts of 12 words, of which a share come from their class's own eight."""
    names, random = np.random.default_rng(0), np.random.default_rng(seed)
    words = np.array(["".join(names.choice(list("abcdefghijklmnopqrstuvwxyz"), 5)) for _ in range(8 * classes + 200)])
    labels = np.arange(rows) % classes
    own = labels[:, None] * 8 + random.integers(8, size=(rows, 12))
    ids = np.where(random.random((rows, 12)) < signal, own, random.integers(len(words), size=(rows, 12)))
    return [" ".join(row) for row in words[ids]], labels


def assert_same_matrix(ours, theirs, tolerance=0.0):
    assert ours.shape == theirs.shape
    assert ours.nnz == 0 == theirs.nnz or abs(ours - theirs).max() <= tolerance


def run_python(code, *arguments, **options):
    """The output of `code` in a new interpreter."""
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def lexarray(*arguments, fails=False, notes=False, **options):
    """Runs the command, and returns its output; for a failure, or with `notes`, its messages instead."""
    command = [sys.executable, "-m", "lexarray", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=240, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode != 0) == fails, done.stderr
    return done.stderr if fails or notes else done.stdout


def fetch_or_skip(model, name, outages):
    """A file that the hub lacks skips one test. An outage is added to `outages`, and skips the later ones too."""
    import huggingface_hub

    if not outages:
        try:
            return Path(huggingface_hub.hf_hub_download(model, name))
        except Exception as error:  # the client's own errors, and those of the HTTP library under it
            if any(getattr(cause, "response", None) is not None for cause in (error, error.__cause__)):
                pytest.skip(f"the hub does not serve {name} of {model}")
            outages.append(type(error).__name__)
    pytest.skip(f"the Hugging Face hub cannot be reached ({outages[0]})")
