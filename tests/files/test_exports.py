"""Files that contain more, or less, than their rows: survey exports and pointers to large files."""

import embedding_models
import pytest
from tables import table, workbook

import lexarray as lx
from lexarray import keras

LFS = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
ANNEX = f"/annex/objects/SHA256E-s12345--{'0' * 64}.csv\n"


@pytest.mark.parametrize(("content", "message"), [(LFS, "Git LFS pointer.*git lfs pull"), (ANNEX, "git annex get")])
@pytest.mark.parametrize(
    ("name", "open_file"),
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
def test_a_pointer_file_raises_an_error_that_says_how_to_fetch_it(tmp_path, name, open_file, content, message):
    embedding_models.transformer(tmp_path)
    embedding_models.write_files(tmp_path, {name: content.encode()})
    with pytest.raises(lx.LexarrayError, match=message):
        open_file(tmp_path / name)


QUALTRICS = [
    ["Progress", "ResponseId", "Q1"],
    ["Progress", "Response ID", "What did you think?"],
    ['{"ImportId":"progress"}', '{"ImportId":"_recordId"}', '{"ImportId":"QID1_TEXT"}'],
]
ANSWERS = [["100", "R_1", "warm soup"], ["100", "R_2", "cold tea"]]
SURVEYS = {
    "qualtrics.csv": table([*QUALTRICS, *ANSWERS]),
    "trimmed.csv": table([row[2:] for row in [*QUALTRICS, *ANSWERS]]),
    "qualtrics.xlsx": workbook(a=[*QUALTRICS[:2], *ANSWERS]),
    "surveymonkey.csv": table([["Respondent ID", "Collector ID", "Q1"], ["", "", "Open-Ended Response"], *ANSWERS]),
}


@pytest.mark.parametrize("name", SURVEYS)
def test_survey_header_rows_are_skipped_or_reported_as_ambiguous(write, name):
    path, number = write(name, SURVEYS[name]), 0 if name == "trimmed.csv" else 2
    for options in {"text": "Q1"}, {"text": number, "header": True}:
        with pytest.warns(UserWarning, match="survey's questions"):
            assert list(lx.read(path, **options)) == ["warm soup", "cold tea"]
    for options in {}, {"text": number}:
        with pytest.raises(lx.ReadError, match=r"--text|--header"):
            lx.read(path, **options)
