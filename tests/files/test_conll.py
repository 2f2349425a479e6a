import itertools
import pickle

import pytest
from support import lexarray

import lexarray as lx
from lexarray.files.formats import conll

TOKENS = [["#", "Mina", '"', "left", "Seoul", "."], ["#rain", "nan", "1.0", "it's", "a,b"], ['"', "New", "York"]]
TAGS = [["O", "B-PER", "O", "O", "B-LOC", "O"], ["O"] * 5, ["O", "B-LOC", "I-LOC"]]
CONLLU = """# newdoc
# text = Vamos al mar
1 Vamos ir VERB _ _ 0 root _ _
2-3 al _ _ _ _ _ _ _ _
2 a a ADP _ _ 4 case _ _
3 el el DET _ _ 4 det _ _
3.1 va ir VERB _ _ _ _ _ _
4 mar mar NOUN _ _ 1 obl _ SpaceAfter=No

# text = # 10~000
1 # # SYM _ _ 2 dep _ _
2 10~000 10~000 NUM _ _ 0 root _ _
""".replace(" ", "\t").replace("~", " ")  # fmt: skip


def columns(line="{}\t{}", separator="\n"):
    return separator.join(
        "".join(line.format(*pair) + "\n" for pair in zip(*row, strict=True)) for row in zip(TOKENS, TAGS, strict=True)
    )


def read(path, **options):
    corpus = lx.read(path, **options)
    return list(corpus), corpus.labels


@pytest.mark.parametrize("name", ["a.conll", "a.txt", "a.tsv", "a.iob", "train", "a.CONLL.gz"])
@pytest.mark.parametrize(
    "content",
    [
        columns(),
        columns("{} {}"),
        columns("{}   NN  {} "),
        columns("{}\t{}\t"),
        columns(separator=" \t\n\n"),
        columns().replace("Mina\t", "Mina "),
        "\ufeff\n" + columns().replace("\n", "\r\n").rstrip(),
        columns().replace("\n", "\r"),
        "-DOCSTART- -X- -X- O\n\n" + columns("{} NN B-NP {}", "\n-DOCSTART- -X- -X- O\n"),
        "# sent_id = 1\n" + columns("{} NN B-NP {}", "\n# from the web\n"),
        "## a comment\twith a tab\n" + columns(separator="\n# newpar\n"),
        "Token\tTag\n" + columns(),
    ],
    ids=itertools.count(),
)
def test_sentences_are_token_lists_with_ordered_tags(write, name, content):
    assert read(write(name, content)) == (TOKENS, TAGS)


def test_columns_can_be_chosen(write, piped):
    content = columns("{0} {1} x{0}")
    marked = [[f"x{token}" for token in tokens] for tokens in TOKENS]
    assert read(piped(content)) == (TOKENS, marked)
    assert read(write("a.txt", content), label=1) == (TOKENS, TAGS)
    assert read(write("a.txt", content), text=2, label=False) == (marked, None)
    assert read(write("a.conll", "a|b\n" + columns("{}|{}")), delimiter="|", header=True, label="b") == (TOKENS, TAGS)
    assert read(write("a.conll", columns("{}"))) == (TOKENS, None)
    assert read(write("a.conll", columns("{} NN\t{}"))) == (TOKENS, TAGS)
    assert read(write("a.conll", "")) == ([], None)
    assert read(write("a.txt", "so RB\nso RB\n"), format="conll") == ([["so", "so"]], [["RB", "RB"]])
    assert read(write("a.txt", "Mina NNP B-PER\nleft VBD O\n")) == ([["Mina", "left"]], [["B-PER", "O"]])


@pytest.mark.parametrize("name", ["a.conllu", "a.txt"])
def test_conllu_gives_words_without_ranges_and_empty_nodes(write, name):
    tokens = [["Vamos", "a", "el", "mar"], ["#", "10 000"]]
    assert read(write(name, CONLLU)) == (tokens, [["VERB", "ADP", "DET", "NOUN"], ["SYM", "NUM"]])
    _, row = lx.read(write(name, CONLLU), label="DEPREL").rows()
    assert (row.label, row.number, row.cells["head"]) == (["dep", "root"], 11, ["2", "0"])


def test_numbered_and_declared_columns(write):
    content = "1\tMina\tB-PER\tx\n2\t7\tO\ty\n"
    assert read(write("a.conll", content)) == ([["Mina", "7"]], [["x", "y"]])
    declared = write("a.conllup", "# global.columns = ID FORM NE OTHER\n" + content)
    assert read(declared, label="ne") == ([["Mina", "7"]], [["B-PER", "O"]])


def test_a_malformed_line_is_named_or_its_sentence_is_skipped(write):
    path = write("a.txt", columns().replace("1.0\tO", "1.0"))
    with pytest.raises(lx.ReadError, match=r"line 10: it has 1 column\(s\) where the other lines have 2"):
        list(lx.read(path))
    with pytest.raises(lx.ReadError, match="line 1: it has 1 column"):
        list(lx.read(write("c.txt", "Monday's export\n\n" + columns())))
    undecodable = write("b.txt", columns().encode().replace(b"nan", b"\xff"))
    for damaged in path, undecodable:
        with pytest.warns(UserWarning, match="skipped 1 bad row"):
            assert read(damaged, bad_rows="skip") == (TOKENS[::2], TAGS[::2])


def test_what_cannot_apply_is_refused(write, monkeypatch):
    path = write("a.conll", columns("{} NN {}"))
    for options, message in ({"quotes": True}, "--quotes"), ({"label": [1, 2]}, "once"), ({"label": 3}, "no column 3"):
        with pytest.raises(lx.ReadError, match=message):
            lx.read(path, **options)
    with pytest.raises(lx.ReadError, match="Read them apart"):
        read([path, write("b.csv", "text,label\ngood soup,1\n")])
    monkeypatch.setattr(conll, "MAX_SENTENCE", 2)
    with pytest.raises(lx.ReadError, match=r"line 14: .* limit of 2\."):
        read(path)


@pytest.mark.parametrize(
    ("content", "options", "first"),
    [
        ("good soup\nbad tea\n\nfine day\n", {}, "good soup"),
        ("vitamin B-12\ntype O\n\nplan B\n", {}, "vitamin B-12"),
        ("good\tpos\nbad\tneg\n\nfine\tpos\n", {"text": 0, "label": 1}, "good"),
        ("so good\tB-movie\nnot bad\tO\n\nfine day\tO\n", {"text": 0, "header": False}, "so good"),
        ("Mina\tB-PER\nleft\tO\n" * 150, {"text": 0, "label": 1, "header": False}, "Mina"),
        ("word\ttag\nMina\tB-PER\n\nleft\tO\n", {"text": "word", "label": "tag"}, "Mina"),
        ("Mina\tB-PER\n\nleft\tO\n", {"text": 0, "format": "tsv"}, "Mina"),
        ("Mina B-PER\n\nleft O\n", {"format": "lines"}, "Mina B-PER"),
    ],
    ids=itertools.count(),
)
def test_other_texts_and_tables_are_not_taken_for_conll(write, content, options, first):
    assert next(iter(lx.read(write("a.txt", content), **options))) == first


def test_a_pickle_keeps_the_format_that_its_release_detected(write, monkeypatch):
    corpus = lx.read(write("a.conll", "Mina B-PER\n\nleft O\n"))
    assert list(pickle.loads(pickle.dumps(corpus))) == [["Mina"], ["left"]]
    state = corpus._state()
    del state.settings["options"]["detects_conll"]
    corpus._restore(state)
    assert list(corpus) == ["Mina B-PER", "", "left O"]


@pytest.mark.slow
def test_commands_use_the_tokens_and_refuse_to_learn_tags(write, tmp_path):
    path = write("a.conll", columns())
    assert "a tag for each token" in lexarray("train", path, "-o", tmp_path / "model", fails=True)
    assert "No labels are read" in lexarray("vectorize", path, "--to", "ids", "-o", tmp_path / "a.npy", notes=True)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.conll", "a.npy"]


@pytest.mark.slow
def test_wnut(data):
    tokens, tags = read(data / "wnut17-test.conll")
    blocks = (data / "wnut17-test.conll").read_text("utf-8").strip("\n").split("\n\n")
    assert len(tokens) == 1287
    assert ["\n".join(map("\t".join, zip(*row, strict=True))) for row in zip(tokens, tags, strict=True)] == blocks
