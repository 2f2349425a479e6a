"""What works without the optional dependencies, and the errors that name a missing one."""

import pytest
from support import SAMPLE, run_python

from lexarray.sklearn import TfidfVectorizer

WITHOUT_EXTRAS = """
import importlib.abc, sys

class BlockExtras(importlib.abc.MetaPathFinder):
    def find_spec(self, name, path, target=None):
        if name in "dask huggingface_hub joblib kiwipiepy onnxruntime pyarrow sklearn torch".split():
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, BlockExtras())
import lexarray as lx
from lexarray.cli import main

def command(*arguments):
    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit as stop:
        return stop.code
"""


@pytest.mark.slow
def test_columns_models_and_commands_need_no_extra(tmp_path):
    TfidfVectorizer(strip_accents="unicode").fit(["café"]).to_native().save(tmp_path / "accents")
    code = f"""
import pandas as pd, polars as pl
from lexarray.words.arrow_column import ArrowColumn
from lexarray.words.columns import open_texts

texts, labels = ["good soup", None, "bad tea"], [1, 0, 0]
assert isinstance(open_texts(pl.Series(texts)), ArrowColumn)
for column in pl.Series(texts), pd.Series(texts):
    assert pl.Series(lx.Encoder().fit_transform(column)).to_list() == [[3, 4], [], [2, 5]]
    assert lx.Classifier().fit(column, labels).predict(column).tolist() == labels
assert lx.load("accents").transform(["cafe"]).nnz == 1
sample = {str(SAMPLE)!r}
for *arguments, output in ["vectorize", "a.npz"], ["train", "m"], ["predict", "m", "p.xlsx"], ["index", "i"]:
    assert command(*arguments, sample, "-o", output) == 0
command("search", "i", "warm")
"""
    assert "A [warm], funny film" in run_python(WITHOUT_EXTRAS + code, cwd=tmp_path)


def test_parquet_and_the_drop_in_name_their_extras(tmp_path):
    (tmp_path / "a.parquet").write_bytes(b"PAR1" + bytes(20) + b"PAR1")
    code = f"""
sys.stderr = sys.stdout
command("vectorize", {str(SAMPLE)!r}, "-o", "out.parquet")
command("inspect", "a.parquet")
try:
    import lexarray.sklearn
except ModuleNotFoundError as error:
    print(error)
"""
    lines = run_python(WITHOUT_EXTRAS + code, cwd=tmp_path).splitlines()
    assert [line.rpartition(" ")[2] for line in lines] == ['"lexarray[parquet]"'] * 2 + ['"lexarray[sklearn]"']
