import itertools
import os
import subprocess
import sys
import threading

import dask
import dask.bag
import dask.dataframe
import distributed
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import load_npz
from shard_files import read_shard
from support import SAMPLE, assert_same_matrix, lexarray, zipf_texts

import lexarray as lx

TEXTS = zipf_texts(300)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def bag(texts, boundaries):
    ends = [0, *boundaries, len(texts)]
    return dask.bag.from_delayed([dask.delayed(list)(tuple(texts[a:b])) for a, b in itertools.pairwise(ends)])


@pytest.mark.slow
@pytest.mark.parametrize("boundaries", [[], [0, 0, 100, 100, 299, 300], range(3, 300, 4)], ids=["one", "empty", "many"])
def test_any_partitioning_matches_a_local_run(client, boundaries):
    for options in (
        {"min_df": 2},
        {"weighting": "bm25", "buckets": 32},
        {"analyzer": [lx.Analyzer(), lx.Analyzer("char")]},
    ):
        vectorizer = lx.dask.fit(lx.Vectorizer(**options), bag(TEXTS, boundaries))
        assert_same_matrix(
            lx.dask.transform(vectorizer, bag(TEXTS, boundaries)).compute(),
            lx.Vectorizer(**options).fit_transform(TEXTS),
        )
    encoder = lx.dask.fit(lx.Encoder(order="first-seen", end="</s>"), bag(TEXTS, boundaries))
    local = lx.Encoder(order="first-seen", end="</s>").fit_transform(TEXTS)
    for padding in {}, {"length": 5, "side": "left", "keep": "end"}:
        np.testing.assert_array_equal(
            lx.dask.transform(encoder, bag(TEXTS, boundaries), **padding).compute(), local.pad(**padding), strict=True
        )


@pytest.mark.slow
def test_a_series_of_korean_texts_matches_a_local_run(client):
    texts, analyzer = [*lx.read(SAMPLE), None], lx.Analyzer("korean")
    series = dask.dataframe.from_pandas(pd.Series(texts), npartitions=3)
    vectorizer = lx.dask.fit(lx.Vectorizer(analyzer), series)
    assert_same_matrix(lx.dask.transform(vectorizer, series).compute(), lx.Vectorizer(analyzer).fit_transform(texts))
    with pytest.raises(TypeError, match="column"):
        lx.dask.fit(vectorizer, series.to_frame())


def test_transform_is_lazy_and_its_graph_has_one_single_threaded_model():
    vectorizer = lx.Vectorizer().fit(TEXTS)
    lazy = lx.dask.transform(vectorizer, bag(TEXTS, range(10, 300, 10)).map(lambda text: 1 / 0))
    (model,) = [
        value for value in dict(lazy.dask).values() if isinstance(getattr(value, "value", value), lx.Vectorizer)
    ]
    assert (getattr(model, "value", model).threads, vectorizer.threads) == (1, None)
    with pytest.raises(ZeroDivisionError):
        lazy.compute(scheduler="sync")


def test_without_a_vocabulary_a_task_depends_on_its_partition_alone(client):
    vectorizer = lx.Vectorizer(weighting="count", buckets=64)
    lazy = lx.dask.transform(vectorizer, bag(TEXTS, [100, 200]))
    assert max(map(len, lazy.dask.get_all_dependencies().values())) == 1
    assert_same_matrix(lazy.compute(), vectorizer.transform(TEXTS))


def test_the_threaded_scheduler_accepts_a_function_that_cannot_be_pickled():
    lock = threading.Lock()

    def unit(text):
        with lock:
            return text.split()

    vectorizer = lx.dask.fit(lx.Vectorizer(lx.Analyzer(unit)), bag(TEXTS, [100]), scheduler="threads")
    matrix = lx.dask.transform(vectorizer, bag(TEXTS, [100])).compute(scheduler="threads")
    assert_same_matrix(matrix, lx.Vectorizer(lx.Analyzer(unit)).fit_transform(TEXTS))


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["npz", "parquet"])
def test_vectorize_with_a_scheduler_matches_a_local_run(client, tmp_path, suffix):
    (tmp_path / "more.csv").write_text("label,text\npositive,one more film\n")
    files = [SAMPLE, tmp_path / "more.csv"]
    lexarray("vectorize", *files, "-o", tmp_path / f"x.{suffix}", "--scheduler", client.scheduler.address)
    if suffix == "npz":
        matrix, labels = load_npz(tmp_path / "x.npz"), np.load(tmp_path / "x.labels.npy").tolist()
    else:
        ((matrix, labels),) = lx.read_batches(tmp_path / "x.parquet")
    assert_same_matrix(matrix, lx.Vectorizer().fit_transform(lx.read(files)))
    assert labels == lx.read(files).labels


@pytest.mark.slow
def test_workers_write_a_shard_for_each_file(client, write, tmp_path):
    files = [SAMPLE, write("in/empty.txt", ""), write("in/more.jsonl", '{"text": "one more film"}\n')]
    options = "--end", "</s>", "-o", tmp_path / "x.bin", "--scheduler", client.scheduler.address
    write("x-00001.bin", "from an earlier run")
    assert "empty.txt gives no ids" in lexarray("vectorize", *files, *options, notes=True)
    names = ["in", "x-00000.bin", "x-00000.idx", "x-00002.bin", "x-00002.idx"]
    assert sorted(os.listdir(tmp_path)) == names
    assert "x-00002.bin would look like a shard" in lexarray("vectorize", SAMPLE, *options, fails=True)
    write("in/more.jsonl", '{"text": "other"}\n' * 200 + "{\n")
    assert "line 201" in lexarray("vectorize", *files, *options, "--buckets", 9, fails=True)
    assert sorted(os.listdir(tmp_path)) == names
    ids = lx.Encoder(end="</s>").fit_transform([*lx.read(SAMPLE), "one more film"]).tolist()
    assert [read_shard(tmp_path / name)[1] for name in names[1::2]] == [ids[:80], ids[80:]]


def test_native_korean_morphemes_equal_a_local_run(client):
    texts = list(lx.read(SAMPLE))
    analyzer = lx.Analyzer(lx.Korean(engine="native", user_words=["정말재미"]), ngrams=(1, 2))
    vectorizer = lx.dask.fit(lx.Vectorizer(analyzer), bag(texts, [30, 55]))
    assert_same_matrix(
        lx.dask.transform(vectorizer, bag(texts, [9])).compute(), lx.Vectorizer(analyzer).fit_transform(texts)
    )


@pytest.mark.slow
def test_rows_that_workers_skip_give_one_warning(client, write, tmp_path):
    files = [write(name, "text,label\nfine,1\nso, so,2\n") for name in ("a.csv", "b.csv")]
    with pytest.warns(UserWarning, match=r"(?s)a\.csv.*line 3.*b\.csv.*line 3") as caught:
        lx.dask.fit(lx.Vectorizer(), lx.read(files, bad_rows="skip"))
    options = "--bad-rows", "skip", "-o", tmp_path / "x.npz", "--scheduler", client.scheduler.address
    done = subprocess.run(
        [sys.executable, "-m", "lexarray", "vectorize", *files, *options], capture_output=True, text=True
    )
    assert (len(caught), done.stderr.count("Warning"), done.stderr.count("bad row")) == (1, 1, 2)


@pytest.mark.slow
def test_the_result_survives_a_killed_worker(client, tmp_path):
    def die_once(texts, marker):
        if TEXTS[200] in texts and not marker.exists():
            marker.touch()
            os._exit(1)
        return texts

    def bag_that_kills_a_worker(name):
        return bag(TEXTS, range(20, 300, 20)).map_partitions(die_once, tmp_path / name)

    vectorizer = lx.dask.fit(lx.Vectorizer(), bag_that_kills_a_worker("fit"))
    assert_same_matrix(
        lx.dask.transform(vectorizer, bag_that_kills_a_worker("transform")).compute(),
        lx.Vectorizer().fit_transform(TEXTS),
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fit", "transform"]
