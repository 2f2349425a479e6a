"""The cache of each word's ids that a model keeps between calls, and the fast path for a few short texts."""

import json
import os
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_matrix, needs_own_memory, run_python, zipf_texts
from tokenizer_files import families, hugging_face

import lexarray as lx
from lexarray import _core
from lexarray.words import passes, stemming

FAMILIES = families()
KOREAN = "영화가 정말 재미있었다 배송이 빨라요! 먹었습니다만 ㅋㅋㅋ 아름다웠었겠지요오오오".split()
ANALYZERS = {
    "stems": lx.Analyzer(stem="english"),
    "stem bigrams": lx.Analyzer(stem="english", ngrams=(1, 2)),
    "morphemes": lx.Analyzer(lx.Korean(engine="native")),
    "auto bigrams": lx.Analyzer("auto", ngrams=(1, 2)),
    "words": lx.Analyzer(),
}


def varied_texts(count, seed):
    """Words of every size around those of the cache's keys, and with few or many ids."""
    rng = random.Random(seed)
    sizes = [*range(1, 20), 40, 255, 256, 257, 600]
    words = ["".join(rng.choices("abcst" if n % 3 else "ab한글.\0", k=rng.choice(sizes))) for n in range(300)]
    return [" ".join(rng.choices([*words, *KOREAN * 9], k=rng.randrange(12))) for _ in range(count)]


def in_batches(texts, seed):
    rng, start = random.Random(seed), 0
    while start < len(texts):
        yield start, texts[start : (start := start + rng.choice([1, 1, 7, 200]))]


@pytest.fixture
def caches(monkeypatch):
    """The caches that are created from now on."""
    created = []

    def new_word_cache():
        created.append(_core.WordCache(passes.MAX_CACHED_WORDS))
        return created[-1]

    monkeypatch.setattr(passes, "new_word_cache", new_word_cache)
    return created


@pytest.fixture
def read(write):
    return lambda name, **options: lx.read_tokenizer(write("tokenizer.json", json.dumps(FAMILIES[name])), **options)


@pytest.fixture
def often_switching_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("max_words", [1 << 20, 40, 1])
@pytest.mark.parametrize("name", ["bert", "gpt2", "xlm"])
def test_many_threads_get_the_ids_of_tokenizers_from_a_cold_warm_or_evicting_cache(
    read, monkeypatch, batch_size, often_switching_threads, name, max_words
):
    monkeypatch.setattr(passes, "MAX_CACHED_WORDS", max_words)
    batch_size(1 << 17)  # so that the largest calls start threads of their own
    texts, encoder = varied_texts(700, 0), read(name, special_in_text=True, threads=3)
    peer = hugging_face(FAMILIES[name] | {"truncation": None}).compiled
    expected = [peer.encode(text).ids for text in texts]  # its own threads would alarm ThreadSanitizer

    def two_epochs(seed):
        return [
            encoder.transform(batch).tolist() == expected[start : start + len(batch)]
            and encoder.encode(batch[0]) == expected[start]
            for start, batch in [*in_batches(texts, seed), *in_batches(texts, -seed)]
        ]

    with ThreadPoolExecutor(6) as pool:
        assert all(map(all, pool.map(two_epochs, range(6))))


@pytest.mark.parametrize("max_words", [1 << 20, 40])
@pytest.mark.parametrize("name", ANALYZERS)
def test_many_threads_get_the_results_of_fitting(monkeypatch, batch_size, often_switching_threads, name, max_words):
    texts, analyzer = varied_texts(500, 1), ANALYZERS[name]
    models = [lx.Vectorizer(analyzer), lx.Encoder(analyzer, start="<s>"), lx.Encoder(analyzer, subwords="bpe")]
    expected = [model.set_params(threads=3).fit_transform(texts) for model in models]
    monkeypatch.setattr(passes, "MAX_CACHED_WORDS", max_words)
    batch_size(1 << 16)

    def epoch(seed):
        for start, batch in in_batches(texts, seed):
            matrix, *ids = (model.transform(batch) for model in models)
            assert_same_matrix(matrix, expected[0][start : start + len(batch)])
            assert ids == [rows[start : start + len(batch)] for rows in expected[1:]]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(epoch, range(4)))


@given(st.lists(st.lists(st.text("a\0é", max_size=18), max_size=6), max_size=6))
def test_tokens_that_differ_only_in_nul_bytes_or_size_keep_their_own_ids(rows):
    encoder = lx.Encoder(lx.Analyzer("space"), subwords="bpe", min_count=1).fit(["aa aaa éa"])
    alone = [[pickle.loads(pickle.dumps(encoder)).transform([[token]]).tolist()[0] for token in row] for row in rows]
    expected = [[token_id for ids in row for token_id in ids] for row in alone]
    assert encoder.transform(rows).tolist() == encoder.transform(rows).tolist() == expected


@pytest.mark.parametrize(
    ("fit", "use"),
    [
        (lambda texts: lx.Encoder(ANALYZERS["stems"]).fit(texts), lx.Encoder.transform),
        (lambda texts: lx.Vectorizer(ANALYZERS["stem bigrams"]).fit(texts), lx.Vectorizer.transform),
        (lambda texts: lx.Classifier(analyzer=ANALYZERS["stems"]).fit(texts, [0, 1] * 20), lx.Classifier.predict),
        (lambda texts: lx.Index().fit(texts), lx.Index.search),
    ],
    ids=["encoder", "vectorizer", "classifier", "index"],
)
def test_a_model_stems_each_word_once_over_all_its_calls(monkeypatch, fit, use):
    model, stemmed, stem = fit(zipf_texts(40)), [], stemming.PackedStemmer.__call__

    def recording(self, packed, threads):
        stemmed.extend(packed.decode("latin-1").split("\xff")[:-1])
        return stem(self, packed, threads)

    monkeypatch.setattr(stemming.PackedStemmer, "__call__", recording)
    for texts in ["cats running"], iter(["running dogs"]), ["dogs cats"] * 20_000, ["hens cats"]:
        use(model, texts)
    assert sorted(stemmed) == ["cats", "dogs", "hens", "running"]


def test_the_cache_starts_small_and_stays_bounded(read, caches, monkeypatch):
    monkeypatch.setattr(passes, "MAX_CACHED_WORDS", 2000)
    encoder, sizes = read("gpt2"), []
    encoder.encode("a short text")
    assert 0 < sum(cache.nbytes for cache in caches) < 8000
    for first in range(0, 100_000, 500):
        encoder.transform([" ".join(str(number) * (1 + number % 30) for number in range(first, first + 500))])
        sizes.append(sum(cache.nbytes for cache in caches))
    assert max(sizes[100:]) <= 1.1 * max(sizes[:100]) < 2**20


@pytest.mark.slow
@needs_own_memory
def test_memory_stays_flat_over_a_stream_of_distinct_words(write):
    code = """
        import re, sys, lexarray as lx
        from lexarray.words import passes
        passes.MAX_CACHED_WORDS = 1 << 15
        encoder, peaks = lx.read_tokenizer(sys.argv[1]), []
        for first in range(0, 1_500_000, 5000):
            encoder.transform([" ".join(map(str, range(first, first + 5000)))])
            peaks.append(int(re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0]))
        print(peaks[-1] - peaks[50])
    """
    path = write("tokenizer.json", json.dumps(FAMILIES["gpt2"]))
    assert int(run_python(code, path)) < 8000  # kB


def test_a_used_model_saves_and_pickles_none_of_its_inputs(tmp_path):
    encoder = lx.Encoder(ANALYZERS["stems"], subwords="bpe").fit(zipf_texts(50))
    encoder.save(tmp_path / "before")
    pickled = pickle.dumps(encoder)
    encoder.transform(["confidential remarks"])
    encoder.save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()
    assert pickle.dumps(encoder) == pickled


def test_a_failed_call_leaves_the_cache_correct(monkeypatch):
    encoder = lx.Encoder(ANALYZERS["stems"]).fit(["cats and dogs"])
    with monkeypatch.context() as patch:
        patch.setattr(stemming.PackedStemmer, "__call__", lambda *arguments: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            encoder.encode("dogs")
    assert encoder.decode([encoder.encode("cats dogs")]) == ["cat dog"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.skipif(
    "san.so" in os.environ.get("LD_PRELOAD", ""), reason="a sanitizer's allocator can hang after a fork"
)
def test_children_that_are_forked_while_threads_fill_the_cache_get_the_same_ids(write):
    code = """
        import os, signal, sys, threading, lexarray as lx
        from lexarray.words import passes
        passes.MAX_CACHED_WORDS = 3000
        texts = [" ".join(map(str, range(first, first + 2000))) for first in range(0, 20_000, 2000)]
        encoder, done = lx.read_tokenizer(sys.argv[1], threads=1), threading.Event()
        expected = encoder.transform(texts)

        def keep_encoding():
            while not done.is_set():
                list(map(encoder.encode, texts))

        threads = [threading.Thread(target=keep_encoding) for _ in range(2)]
        list(map(threading.Thread.start, threads))
        statuses = set()
        for _ in range(15):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(list(map(encoder.encode, texts)) != expected.tolist())
            statuses.add(os.waitpid(child, 0)[1])
        done.set()
        print(statuses)
    """
    assert run_python(code, write("tokenizer.json", json.dumps(FAMILIES["gpt2"]))) == "{0}"
