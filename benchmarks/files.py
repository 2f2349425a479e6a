"""Whole commands on files, and reading alone."""

import compileall
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import load_npz

import lexarray as lx
from benchmarks.control import beside
from benchmarks.harness import DATA, corpus, header, ratio, row, seconds

SCRIPT = """
import sys
import numpy as np, pandas as pd, scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer
frame = pd.read_csv(sys.argv[1])
matrix = TfidfVectorizer(dtype=np.float32).fit_transform(frame["text"])
scipy.sparse.save_npz("theirs.npz", matrix, compressed=False)
np.save("theirs.labels.npy", frame["label"].to_numpy(str))"""


def whole_command(table: Path) -> None:
    def run(*arguments: object) -> None:
        subprocess.run([sys.executable, *map(str, arguments)], cwd=table.parent, capture_output=True, check=True)

    compileall.compile_dir(Path(lx.__file__).parent, quiet=1)  # as pip does, but not for an editable install
    commands = ("-c", SCRIPT, table), ("-m", "lexarray", "vectorize", table, "-o", "ours.npz")
    title, theirs, ours = beside("IMDB as CSV, to TF-IDF and labels", *(partial(run, *command) for command in commands))
    assert np.array_equal(*(np.load(table.with_name(f"{side}.labels.npy")) for side in ("ours", "theirs")))
    expected = lx.Vectorizer().fit_transform(pd.read_csv(table)["text"])
    assert (load_npz(table.with_name("ours.npz")) != expected).nnz == 0
    header("from starting Python to the files on disk", "pandas and scikit-learn", "`lexarray vectorize`", "ratio")
    row(title, seconds(theirs), seconds(ours), ratio(theirs, ours))


def reading(table: Path) -> None:
    header("a file to a list of texts", "pandas", "`lx.read`", "ratio")
    for title, path, read, column in (
        ("IMDB as CSV", table, pd.read_csv, "text"),
        ("NSMC's test set, tab-separated", DATA / "nsmc-ratings_test.txt", pd.read_table, "document"),
        (
            "NSMC's training set, gzipped JSON Lines",
            DATA / "nsmc-train.jsonl.gz",
            lambda path: pd.read_json(path, lines=True),
            "text",
        ),
    ):
        works = lambda: read(path)[column].fillna("").tolist(), lambda: list(lx.read(path))  # noqa: B023
        assert works[0]() == works[1]()
        marked, theirs, ours = beside(title, *works)
        row(marked, seconds(theirs), seconds(ours), ratio(theirs, ours))


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "imdb.csv")
        pd.DataFrame(map(tuple, corpus("imdb").rows()), columns=["text", "label"]).to_csv(table, index=False)
        whole_command(table)
        reading(table)
