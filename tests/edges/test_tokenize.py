import collections
import csv
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import SAMPLE, lexarray
from typer.testing import CliRunner

import lexarray as lx
from lexarray import cli
from lexarray.arrays.estimator import model_of
from lexarray.cli import frequencies
from lexarray.subwords.writing import tokenizer_json

TABLE = 'id,text,label\n007,"Good, good film",b\n8,,a\n9,영화를 film,\n10,good tea,a\n'
TOKENS = [["good", "good", "film"], [], ["영화", "를", "film"], ["good", "tea"]]
COUNTS = [
    ["token", "occurrences", "texts", "a", "b", "(missing)"],
    ["good", 3, 2, 1, 2, 0],
    ["film", 2, 2, 0, 1, 1],
    ["tea", 1, 1, 1, 0, 0],
    ["를", 1, 1, 0, 0, 1],
    ["영화", 1, 1, 0, 0, 1],
]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(TABLE, "utf-8")


def tokenize(*arguments):
    """Runs the command in this process, and returns what it printed."""
    arguments = ["tokenize", *map(str, arguments)]
    result = CliRunner().invoke(cli._app(arguments), arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def records(*arguments):
    return json.loads(tokenize(*arguments, "--to", "json"))


def rows_of(name):
    """The header and the rows of a table, with the types that its format has."""
    if name.endswith("xlsx"):
        return [[cell or "" if cell != 0 else 0 for cell in row] for row in openpyxl.load_workbook(name).active.values]
    if name.endswith("sv"):
        assert Path(name).read_bytes().startswith(b"\xef\xbb\xbf")
        with open(name, encoding="utf-8-sig", newline="") as file:
            dialect = "excel" if name.endswith("csv") else "excel-tab"
            return [next(csv.reader(file, dialect)), *csv.reader(file, dialect, quoting=csv.QUOTE_NONNUMERIC)]
    rows = (
        pq.read_table(name).to_pylist()
        if name.endswith("parquet")
        else [row.cells for row in lx.read(name, text="token" if "counts" in name else "text").rows()]
    )
    return [list(rows[0]), *(list(row.values()) for row in rows)]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "json", "parquet"])
def test_each_format_gets_the_tokens_and_the_counts(suffix):
    tokenize("a.csv", "-o", name := f"out.{suffix}")
    cells = map(" ".join, TOKENS) if suffix in ("csv", "tsv", "xlsx") else TOKENS
    assert rows_of(name) == [
        [*row, cell] for row, cell in zip(csv.reader(TABLE.splitlines()), ["tokens", *cells], strict=True)
    ]
    tokenize("a.csv", "--counts", "-o", name := f"counts.{suffix}")
    assert rows_of(name) == COUNTS


def test_without_an_output_it_prints():
    assert tokenize("a.csv").splitlines() == list(map(" ".join, TOKENS))
    assert tokenize("a.csv", "--counts", "--no-label", "--tags", "NN", "--stop-words", "tea,film").splitlines() == [
        "token  occurrences  texts",
        "good             3      2",
        "영화             1      1",
    ]
    assert len(records("a.csv", "--counts", "--top", 2)) == 2


def test_spaces_inside_tokens_stay_visible(write):
    path = write("b.txt", "a b␣\n")
    assert tokenize(path, "--unit", "space", "--ngrams", "1-2") == "a b\\u2423 a␣b\\u2423\n"
    write("b.txt", "a b\n")
    assert tokenize(path, "--unit", "char") == "a ␣ b\n"
    tokenize(path, "--unit", "char", "--ngrams", "2-3", "--counts", "-o", "out.csv")
    assert [row[0] for row in rows_of("out.csv")[1:]] == ["␣b", "a␣", "a b"]
    assert records(path, "--unit", "char")[0]["tokens"] == ["a", " ", "b"]


def test_tokens_and_labels_are_not_formulas(write):
    path = write("b.csv", "text,label\n=1+a,@x\n")
    tokenize(path, "--unit", "space", "--counts", "-o", "out.csv")
    assert rows_of("out.csv") == [["token", "occurrences", "texts", "'@x"], ["'=1+a", 1, 1, 1]]
    assert tokenize(path, "--unit", "space", "--to", "csv").splitlines()[1].endswith(',"\'=1+a"')


def test_parquet_keeps_its_types_and_its_own_tokens():
    pq.write_table(pa.table({"text": ["Oak elm"], "tokens": pa.array([2], pa.int8())}), "b.parquet")
    tokenize("b.parquet", "-o", "out.parquet")
    assert rows_of("out.parquet") == [["text", "tokens", "new_tokens"], ["Oak elm", 2, ["oak", "elm"]]]
    assert pq.read_schema("out.parquet").field("tokens").type == pa.int8()


def test_a_lone_surrogate_is_escaped_in_parquet(write):
    tokenize(write("b.jsonl", '{"text": "a \\ud800"}'), "--unit", "space", "-o", "out.parquet")
    assert rows_of("out.parquet")[1][1] == ["a", "\\ud800"]


def test_labels_of_any_type_and_name_get_a_column_each(write):
    labels = [10, 2.0, ["texts", 2], [], "label_texts"]
    path = write("b.jsonl", "".join(json.dumps({"text": "oak", "label": label}) + "\n" for label in labels))
    (row,) = records(path, write("b.csv", "text,label\noak,10\n"), "--counts")
    assert list(row.items())[3:] == [
        ("2", 2),
        ("10", 2),
        ("label_texts", 1),
        ("label_label_texts", 1),
        ("(missing)", 1),
    ]


def test_counts_add_up_over_batches(write, monkeypatch):
    monkeypatch.setattr(frequencies, "_BATCH_SIZE", 1)
    files = [write("b.csv", "text,label\n!,x\n"), "a.csv", SAMPLE, "a.csv"]
    corpus, rows = lx.read(files), records(*files, "--counts", "--ngrams", "1-2")
    analyzer = lx.Analyzer("auto", ngrams=(1, 2))
    assert [(row["token"], row["occurrences"]) for row in rows] == lx.Counts.of(corpus, analyzer).most_common()
    texts = collections.Counter(token for tokens in analyzer.tokens(corpus) for token in set(tokens))
    assert {row["token"]: row["texts"] for row in rows} == texts
    for name in "x", "a", "positive":
        own = lx.Counts.of([text for text, label in corpus.rows() if label == name], analyzer)
        assert {row["token"]: row[name] for row in rows if row[name]} == dict(own.most_common())


def test_a_table_without_rows_gives_a_header(write):
    path = write("b.csv", "text,label\n")
    assert (tokenize(path, "--to", "csv"), tokenize(path, "--counts")) == (
        "text,label,tokens\n",
        "token  occurrences  texts\n",
    )


STEMS = lx.Analyzer(stem="english")


@pytest.mark.parametrize(
    "fit",
    [
        lambda texts: lx.Encoder(STEMS).fit(texts),
        lambda texts: lx.Vectorizer(STEMS, buckets=8).fit(texts),
        lambda texts: lx.Index(analyzer=STEMS).fit(texts),
        lambda texts: lx.WordVectors(["film"], [[1.0]], analyzer=STEMS),
        pytest.param(lambda texts: lx.Classifier(analyzer=STEMS).fit(texts), marks=pytest.mark.slow),
    ],
)
def test_a_saved_model_gives_its_tokens_known_or_not(write, fit):
    fit(lx.read(SAMPLE)).save("model")
    assert tokenize(write("b.txt", "Films of zebras\n"), "--using", "model") == "film of zebra\n"


@pytest.mark.parametrize("name", ["model.lexarray", "tokenizer.json"])
def test_subwords_are_those_behind_the_ids(name):
    encoder = lx.Encoder(subwords="byte-bpe", max_tokens=300).fit(texts := list(lx.read(SAMPLE)))
    if name.endswith("json"):
        Path(name).write_text(tokenizer_json(model_of(encoder)), "utf-8")
    else:
        encoder.save(name)
    expected = [[encoder.vocabulary_.tokens[i] for i in ids] for ids in encoder.transform(texts).tolist()]
    assert [row["tokens"] for row in records(SAMPLE, "--using", name)] == expected
    counts = {row["token"]: row["occurrences"] for row in records(SAMPLE, "--using", name, "--counts")}
    assert counts == collections.Counter(token for row in expected for token in row)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o a.csv", "also an input"),
        ("--stop-words old.csv -o old.csv", "also an input"),
        ("-o out.xls", "Tokens cannot be written"),
        ("--top 3", "Add --counts"),
        ("--counts --top 0", "--top"),
        ("--using model --stem english", "Leave out --stem"),
        ("--embedder folder", "Name one with --using"),
        ("--counts --label id -o old.csv", "more than 3. .* --no-label"),
    ],
)
def test_a_mistake_is_refused_and_changes_no_file(write, monkeypatch, arguments, message):
    monkeypatch.setattr(frequencies, "MAX_LABELS", 3)
    write("old.csv", "old")
    with pytest.raises(lx.LexarrayError, match=message):
        tokenize("a.csv", *arguments.split())
    assert {path.name: path.read_text("utf-8") for path in Path().iterdir()} == {"a.csv": TABLE, "old.csv": "old"}


@pytest.mark.slow
def test_a_piped_chat_is_counted_by_sender():
    chat = "2024년 1월 5일 금요일\n2024. 1. 5. 15:12, 민아 : 영화\n2024. 1. 5. 15:13, 준 : 영화를\n"
    printed = lexarray("tokenize", "-", "--counts", "--label", "sender", "--tags", "NN", "--to", "csv", input=chat)
    assert printed == 'token,occurrences,texts,민아,준\n"영화",2,2,1,1\n'
    assert lexarray("tokenize", "-", input=chat) == "영화\n영화 를\n"
