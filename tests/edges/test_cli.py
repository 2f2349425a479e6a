import csv
import io
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from scipy.sparse import load_npz
from support import SAMPLE, assert_same_matrix, lexarray

import lexarray as lx
from lexarray.arrays.sequences import concatenate_results

TEXTS, LABELS = list(lx.read(SAMPLE)), lx.read(SAMPLE).labels
HOSTILE = "<script>alert(1)</script>\x1b]0;title\x07\x9b31m[bold red]x[/]"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m"
    lx.Classifier().fit(TEXTS, LABELS).save(path)
    return path


@pytest.mark.slow
def test_vectorize_saves_and_reuses_a_model():
    options = "--ngrams 1-2 --min-df 2 --stop-words the,a --remove digits,accents --to bm25".split()
    assert "80 x " in lexarray("vectorize", SAMPLE, "--text", "text", "-o", "x.npz", "--save", "m", *options)
    lexarray("vectorize", "-", "-o", "y.npz", "--using", "m", input=SAMPLE.read_text("utf-8"))
    analyzer = lx.Analyzer(ngrams=(1, 2), stop_words=["the", "a"], remove=["digits", "accents"])
    for name in "xy":
        assert_same_matrix(
            load_npz(f"{name}.npz"), lx.Vectorizer(analyzer, weighting="bm25", min_df=2).fit_transform(TEXTS)
        )
        assert np.load(f"{name}.labels.npy").tolist() == LABELS


@pytest.mark.slow
def test_vectorize_to_korean_ids():
    lexarray("vectorize", SAMPLE, *"--to ids --unit korean --max-tokens 50 --length 6 --side left -o x.npy".split())
    expected = lx.Encoder(lx.Analyzer("korean"), max_tokens=50).fit_transform(TEXTS).pad(6, side="left")
    np.testing.assert_array_equal(np.load("x.npy"), expected, strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("to", ["ids", "tfidf"])
def test_vectorize_streams_standard_input_to_parquet(to):
    texts, labels = TEXTS * 600, list(range(48_000))
    rows = "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in zip(texts, labels, strict=True))
    lexarray("vectorize", "-", "--to", to, "-o", "x.parquet", input=rows)
    parts, part_labels = zip(*lx.read_batches("x.parquet", 5000), strict=True)
    assert [label for part in part_labels for label in part] == labels
    if to == "ids":
        assert concatenate_results(parts) == lx.Encoder().fit_transform(texts)
    else:
        assert_same_matrix(concatenate_results(parts), lx.Vectorizer().fit_transform(texts))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("vectorize absent.csv -o x.npz", "absent.csv: No such file"),
        ("vectorize SAMPLE -o absent/x.npz", "Cannot write in the folder"),
        ("vectorize SAMPLE -o x.npz --text body", "--text NAME"),
        ("vectorize SAMPLE -o x.npz --to ids", "x.npy"),
        ("vectorize SAMPLE -o x.npz --min-count 2", "no use for --min-count"),
        ("vectorize SAMPLE -o x.npz --min-df 99", "Lower min_df"),
        ("vectorize SAMPLE -o x.npz --stop-words absent.txt", "No such file"),
        ("vectorize SAMPLE -o x.npz --using MODEL", "needs a saved Encoder or Vectorizer"),
        ("vectorize SAMPLE -o x.npz --using SAMPLE", "tokenizer"),
        ("vectorize SAMPLE -o x.npz --save SAMPLE", "also an input"),
        ("vectorize SAMPLE -o .", "Write to output.npz"),
        ("vectorize SAMPLE -o x.npz --dtype int8", "'float32', 'float64', not 'int8'"),
        ("vectorize SAMPLE -o x.npz --min-df half", "--min-df takes a number"),
        ("vectorize SAMPLE -o x.npz --ngrams HUGE", "--ngrams takes a range"),
        ("vectorize SAMPLE -o x.npz --text HUGE", "--text NAME"),
        ("vectorize SAMPLE -o x.npz --engine kiwi", "needs --unit korean"),
        ("vectorize SAMPLE -o x.npz --unit char --tags NN", "--tags is for Korean"),
        ("vectorize SAMPLE -o x.npz --scheduler no-such-scheme://", "No Dask scheduler answers"),
        ("embed SAMPLE -o m --min-count 99", "min_count"),
        ("similar MODEL film", "without an embedding"),
        ("predict MODEL absent.csv", "no file 'absent.csv'"),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(arguments, message, classifier):
    words = [{"SAMPLE": SAMPLE, "MODEL": classifier, "HUGE": "9" * 5000}.get(word, word) for word in arguments.split()]
    assert message in lexarray(*words, fails=True)
    assert os.listdir() == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        "vectorize SAMPLE -o x.npz --stop-words latin1.txt",
        "vectorize SAMPLE -o x.npz --vocabulary latin1.txt",
        "inspect SAMPLE --user-words latin1.txt",
        "inspect -",
        "predict MODEL",
    ],
)
def test_a_word_list_or_standard_input_that_is_not_utf8_is_a_clear_error(write, classifier, arguments):
    words = [{"SAMPLE": SAMPLE, "MODEL": classifier}.get(word, word) for word in arguments.split()]
    with write("latin1.txt", "café\n".encode("latin-1")).open("rb") as stdin:
        assert "--encoding" in lexarray(*words, stdin=stdin, fails=True)


@pytest.mark.slow
@posix
@pytest.mark.parametrize("options", ["-o x.parquet", "-o x.npy --to ids --start \udcff --save t.json"])
def test_a_lone_surrogate_that_cannot_be_written_is_a_clear_error(write, options):
    path = write("t.jsonl", json.dumps({"text": "a", "label": "\ud800"}))
    assert "not valid in UTF-8" in lexarray("vectorize", path, *options.split(), fails=True)
    assert os.listdir() == ["t.jsonl"]


@posix
def test_closed_standard_input_is_an_empty_corpus():
    assert "no texts" in lexarray("inspect", "-", fails=True, preexec_fn=lambda: os.close(0))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--no-lower", ["Film", "영화가", "좋다"]),
        ("--unit auto", ["film", "영화", "가", "좋다", "다"]),
        ("--tags NN", ["film", "영화"]),
        ("--user-words 영화가", ["film", "영화가", "좋다", "다"]),
    ],
)
def test_tokenizing_flags_adjust_the_default_of_vectorize(write, options, expected):
    lexarray("vectorize", write("t.txt", "Film 영화가 좋다\n"), *options.split(), "-o", "x.npz", "--save", "m")
    assert sorted(lx.load("m").vocabulary_.tokens) == sorted(expected)


@pytest.mark.slow
@posix
@pytest.mark.parametrize("output", ["x.parquet", "x.npz", "x.npy"])
def test_a_full_disk_leaves_the_old_output(tmp_path, output):
    import resource

    (tmp_path / output).write_text("old")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))  # noqa: E731
    options = ["--to", "ids", "--length", "50"] if output == "x.npy" else []
    error = lexarray("vectorize", SAMPLE, *options, "-o", output, "--save", "m", fails=True, preexec_fn=limit)
    assert f"{output}: Could not write (File too large)" in error
    assert (os.listdir(), (tmp_path / output).read_text()) == ([output], "old")


@pytest.mark.slow
@posix
@pytest.mark.parametrize("output", ["m", "x.csv", "x.parquet", "x.xlsx", "v.txt"])
def test_a_full_disk_error_names_the_output(output):
    import resource

    lx.Classifier().fit(lx.read(SAMPLE)).save("model")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))  # noqa: E731
    command = {"m": ["train"], "v.txt": ["embed", "--min-count", "1"]}.get(output, ["predict", "model"])
    error = lexarray(*command, SAMPLE, "-o", output, fails=True, preexec_fn=limit)
    assert error.endswith(f"{os.sep}{output}: Could not write (File too large)\n")


@pytest.mark.slow
@posix
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_the_old_output(tmp_path, signal_number):
    (tmp_path / "in.txt").write_text("some words to count\n" * 2_000_000)
    (tmp_path / "x.parquet").write_text("old")
    command = [sys.executable, "-m", "lexarray", "vectorize", "in.txt", "-o", "x.parquet"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL)
    ) as run:
        while run.poll() is None and not any(
            entry.name.endswith(".tmp") and file_size(entry) for entry in os.scandir()
        ):
            time.sleep(0.005)
        run.send_signal(signal_number)
        assert b"Traceback" not in run.stderr.read()
    assert run.returncode != 0
    assert (sorted(os.listdir()), (tmp_path / "x.parquet").read_text()) == (["in.txt", "x.parquet"], "old")


def file_size(entry):
    try:
        return entry.stat().st_size
    except FileNotFoundError:
        return 0


@pytest.mark.slow
def test_user_text_is_escaped_in_terminals_and_html(tmp_path):
    rows = [{"text": f"{HOSTILE} {row % 2} 한글 {row}", "label": HOSTILE if row % 2 else "plain"} for row in range(20)]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    printed = [
        lexarray("inspect", "t.jsonl", "--unit", "space", "--html", "a.html"),
        lexarray("inspect", "t.jsonl", "--unit", "space", "--json"),
        lexarray("train", "t.jsonl", "--unit", "space", "-o", "m", "--html", "b.html"),
        lexarray("predict", "m", "t.jsonl"),
        lexarray("predict", "m", "t.jsonl", "--to", "jsonl"),
    ]
    pages = [(tmp_path / name).read_text("utf-8") for name in ("a.html", "b.html")]
    for output in printed + pages:
        assert "[bold red]x[/]" in output
        assert not set(output) & set("\x1b\x07\x9b")
    assert all("<script" not in page and "&lt;script&gt;" in page and "<svg" in page for page in pages)


@pytest.mark.slow
def test_embed_and_similar():
    assert "loss" in lexarray("embed", SAMPLE, *"-o v --method cbow --min-count 2 --dim 8".split())
    lx.load("v").write("v.txt")
    nearest = lx.load("v").similar("film", 1)[0][0]
    assert all(nearest in lexarray("similar", name, "Film", "-k", 1).split() for name in ("v", "v.txt"))
    assert "makes it ['film', 'noir']" in lexarray("similar", "v", "film-noir", fails=True)


@pytest.mark.slow
def test_similar_does_not_answer_for_one_morpheme_of_a_word():
    lx.train_vectors(["영화가 좋다", "영화를 봤다"], min_count=1, dim=2).save("v")
    assert "makes it ['영화', '가']" in lexarray("similar", "v", "영화가", fails=True)


@pytest.mark.slow
@pytest.mark.parametrize("options", [["--test", SAMPLE], ["--model", "gru", "--epochs", 2, "--html", "p.html"]])
def test_train_reports_and_saves(options):
    printed = lexarray("train", SAMPLE, "--text", "text", "--label", "label", "-o", "m", *options)
    assert all(word in printed for word in ("accuracy", "precision", "recall", "Confusion matrix"))
    assert lx.load("m").classes_.tolist() == ["negative", "positive"]


@pytest.mark.slow
def test_train_names_the_rows_of_bad_labels(tmp_path):
    (tmp_path / "t.csv").write_text("label,text\nham,a\nHam,b\nspam,c\n")
    assert "line 3 of t.csv" in lexarray("train", "t.csv", "-o", "m", fails=True)


@pytest.mark.slow
def test_predict_labels_arguments_and_standard_input(classifier):
    texts = ["wonderful, I loved it", "=1+1 awful", " @awful"]
    records = list(map(json.loads, lexarray("predict", classifier, *texts, "--to", "jsonl").splitlines()))
    assert [record["label"] for record in records] == ["positive", "negative", "negative"]
    assert records[0]["probability"] == pytest.approx(lx.load(classifier).predict_proba(texts)[0, 1], abs=1e-6)
    rows = list(csv.DictReader(io.StringIO(lexarray("predict", classifier, "--to", "csv", input="\n".join(texts)))))
    assert [row["text"] for row in rows] == [texts[0], "'" + texts[1], "'" + texts[2]]


@pytest.mark.slow
def test_piped_output_is_utf8_in_any_locale(classifier):
    ascii_locale = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "지루한 영화" in lexarray("predict", classifier, "--to", "csv", input="지루한 영화", env=ascii_locale)


@pytest.mark.slow
def test_vectorize_stems_and_adds_start_and_end_tokens(tmp_path):
    (tmp_path / "in.txt").write_text("A running dog runs ＯＮ\n", "utf-8")
    flags = "--to", "ids", "--stem", "english", "--min-length", 2, "--unify", "none", "--start", "<s>", "--end", "</s>"
    lexarray("vectorize", tmp_path / "in.txt", *flags, "-o", tmp_path / "x.parquet", "--save", tmp_path / "m")
    ((ids, _),) = lx.read_batches(tmp_path / "x.parquet")
    assert lx.load(tmp_path / "m").decode(ids) == ["<s> run dog run ｏｎ </s>"]
    lexarray("vectorize", tmp_path / "in.txt", "--using", tmp_path / "m", "--length", 3, "-o", tmp_path / "x.npy")
    assert np.load(tmp_path / "x.npy").tolist() == ids.pad(3).tolist() == [[2, 4, 3]]


@pytest.mark.slow
def test_vectorize_takes_a_file_of_tokens(tmp_path):
    (tmp_path / "in.txt").write_text("the shy cat\ncat\n")
    (tmp_path / "vocab.txt").write_bytes(b"\xef\xbb\xbf[PAD]\r\n[UNK]\r\ncat \r\nthe\r\n \r\n")
    command = "vectorize", tmp_path / "in.txt", "--vocabulary", tmp_path / "vocab.txt"
    lexarray(*command, "--to", "count", "-o", tmp_path / "x.npz")
    assert load_npz(tmp_path / "x.npz").toarray().tolist() == [[0, 0, 1, 1], [0, 0, 1, 0]]
    command += "--to", "ids", "-o", tmp_path / "x.npy"
    assert "padding='[PAD]'" in lexarray(*command, fails=True)
    lexarray(*command, "--reserved", "[PAD],[UNK]", "--padding", "[PAD]", "--unknown", "[UNK]")
    assert np.load(tmp_path / "x.npy").tolist() == [[3, 1, 2], [2, 0, 0]]


@pytest.mark.slow
def test_each_commands_help_groups_its_options_and_has_an_example_that_runs(tmp_path):
    from typer.testing import CliRunner

    from lexarray import cli

    shutil.copy(SAMPLE, tmp_path / "reviews.csv")
    for name in (command.__name__ for command in cli.COMMANDS):
        printed = CliRunner().invoke(cli._app([name, "--help"]), [name, "--help"], env={"COLUMNS": "200"}).output
        assert ("─ Reading files ─" in printed) == ("--delimiter" in printed)
        lexarray(*shlex.split(printed.rpartition("Example: lexarray")[2]), cwd=tmp_path)
