"""Files from other tools that hold something other than their rows."""

import embedding_models
import pytest

import lexarray as lx
from lexarray import keras

LFS = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
ANNEX = f"/annex/objects/SHA256E-s12345--{'0' * 64}.csv\n"


@pytest.mark.parametrize(("content", "message"), [(LFS, "Git LFS pointer.*git lfs pull"), (ANNEX, "git annex get")])
@pytest.mark.parametrize(
    ("name", "open_it"),
    [
        *((name, lx.read) for name in ("t.csv", "t.txt", "t.jsonl", "t.parquet", "t.xlsx", "t.csv.gz")),
        ("pos/1.txt", lambda path: lx.read(path.parent)),
        ("m.lexarray", lx.load),
        ("v.bin", lx.read_vectors),
        ("tokenizer.json", lx.read_tokenizer),
        ("tokenizer.pickle", keras.load_tokenizer),
        ("onnx/model.onnx", lambda path: lx.Embedder(path.parents[1])),
    ],
)
def test_a_pointer_to_a_large_file_is_named(tmp_path, name, open_it, content, message):
    embedding_models.transformer(tmp_path)
    embedding_models.write_files(tmp_path, {name: content.encode()})
    with pytest.raises(ValueError, match=message):
        open_it(tmp_path / name)
