"""Threads, forks, interrupts, imports and memory."""

import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import assert_same_matrix, run_python, zipf_texts

import lexarray as lx
from lexarray.base.machine import thread_count

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


@pytest.mark.slow
def test_threads_share_a_fitted_object():
    # Each batch contains a character that the lazily filled tables have not seen yet.
    batches = [[*zipf_texts(1500, seed), chr(0x4E00 + 256 * seed)] for seed in range(8)]
    vectorizer = lx.Vectorizer(lx.Analyzer(remove=["digits"], lower=False), threads=2).fit(batches[0])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(vectorizer.transform, batches))
    for result, texts in zip(results, batches, strict=True):
        assert_same_matrix(result, vectorizer.transform(texts))


def test_a_thread_limit_left_behind_by_a_cluster_is_ignored(monkeypatch):
    before = thread_count(None)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count(None) == before
    run_python("from lexarray.base.machine import thread_count; assert thread_count(None) == 1")


def test_arrays_that_are_unpickled_at_unaligned_addresses_work():
    texts, buffers = zipf_texts(300), []
    vectorizer, ids = lx.Vectorizer().fit(texts), lx.Encoder().fit_transform(texts)
    expected = vectorizer.transform(texts)
    pickled = pickle.dumps((vectorizer, ids), 5, buffer_callback=buffers.append)
    moved, moved_ids = pickle.loads(pickled, buffers=[memoryview(b" " + bytes(buffer))[1:] for buffer in buffers])
    assert not moved_ids.values.flags.aligned
    assert_same_matrix(moved.transform(texts), expected)
    assert (moved_ids.pad() == ids.pad()).all()


@posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fitted_object_works_after_fork():
    texts, encoder = zipf_texts(3000), lx.Encoder(threads=2)
    expected = encoder.fit_transform(texts)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(encoder.transform, [texts]).get(60) == expected


@pytest.mark.slow
@posix
@pytest.mark.parametrize(
    "call",
    [
        "lx.Vectorizer(lx.Analyzer('char', ngrams=(1, 32))).fit(['ab' * 20_000_000] * 2000)",
        "lx.Vectorizer().fit(itertools.repeat('an endless stream'))",
        "lx.train_vectors(['a b c d ' * 9999] * 99, epochs=10**6)",
        "lx.train_vectors(['a b c d ' * 9999] * 99, 'glove', epochs=10**6)",
    ],
)
def test_ctrl_c_stops_calls_that_would_not_end(call):
    code = f"""
        import itertools, signal, lexarray as lx
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.7)
        try:
            {call}
        except KeyboardInterrupt:
            print(lx.Analyzer().tokens(["Still working"]))
    """
    assert run_python(code) == "[['still', 'working']]"


def test_encoding_imports_nothing_heavy():
    code = """
        import sys, lexarray as lx, lexarray.keras
        lx.Encoder().fit_transform(["a b", "한글"]).pad()
        lx.keras.Tokenizer().fit_on_texts(["a b"] * 200)
        heavy = "sklearn pandas torch scipy pyarrow keras tensorflow kiwipiepy dask matplotlib rich typer openpyxl"
        print(sorted(set(heavy.split()) & set(sys.modules)))
    """
    assert run_python(code) == "[]"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "call", "extra"),
    [
        ("kiwipiepy", "lx.Korean(engine='kiwi').morphs('가')", "ko"),
        ("torch", "lx.Classifier('lstm').fit(['a', 'b'], [0, 1])", "torch"),
        ("torch", "lx.torch", "torch"),
        ("dask", "lx.dask", "dask"),
        ("matplotlib", "lx.WordVectors(['a', 'b'], [[1], [2]]).plot(['a', 'b'])", "plot"),
    ],
)
def test_a_missing_extra_says_how_to_install_it(module, call, extra):
    code = f"""
        import sys, lexarray as lx
        sys.modules[{module!r}] = None
        try:
            {call}
        except ImportError as error:
            print(error)
    """
    assert f'pip install "lexarray[{extra}]"' in run_python(code)


@pytest.mark.slow
@pytest.mark.parametrize("text", ["plain words ", "ΟΔΟΣ needs Python "])
def test_python_exits_cleanly_while_daemon_threads_work(text):
    code = f"""
        import threading, time, lexarray as lx
        def work():
            while True:
                lx.Encoder(threads=2).fit([{text!r} * 50] * 20_000)
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.5)
        print("done")
    """
    assert run_python(code) == "done"


@pytest.mark.slow
@posix
@pytest.mark.parametrize(
    ("prepare", "busy", "in_child"),
    [
        ("index = lx.Index(lx.Analyzer(paused)).fit(['oak'])", "index.add(['wait'])", "len(index.add(['elm'])) == 2"),
        ("index = lx.Index(lx.Analyzer(paused))", "index.fit(['wait'])", "len(index.fit(['elm'])) == 1"),
        (
            "counts = lx.Counts.of(['oak']); counts._counts.first_seen_order = Paused()",
            "counts.occurrences",
            "lx.Counts.of(['elm elm']).occurrences.tolist() == [2]",
        ),
    ],
    ids=["add", "fit", "cached-property"],
)
def test_a_child_that_is_forked_while_another_thread_is_busy_does_not_hang(prepare, busy, in_child):
    code = f"""
        import os, signal, threading, numpy as np, lexarray as lx
        inside, forked = threading.Event(), threading.Event()

        def paused(text):
            if text == "wait":
                inside.set()
                forked.wait()
            return [text]

        class Paused:
            def __array__(self, *arguments, **options):
                return np.zeros(len(paused("wait")), int)

        {prepare}
        threading.Thread(target=lambda: {busy}).start()
        inside.wait()
        if not (child := os.fork()):
            signal.alarm(30)
            os._exit(0 if {in_child} else 1)
        forked.set()
        print(os.waitpid(child, 0)[1])
    """
    assert run_python(code) == "0"
