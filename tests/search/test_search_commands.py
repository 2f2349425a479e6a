"""lexarray index, search and keywords."""

import csv
import functools
import json
import os
import subprocess
import sys
import time
import unicodedata

import pandas as pd
import pyarrow.parquet as pq
import pytest
from support import SAMPLE, lexarray

import lexarray as lx
from lexarray.report.hits import Highlighter, format_hits


@pytest.mark.slow
def test_search_shows_rows_scores_and_the_words_that_matched(write, tmp_path):
    saved = tmp_path / "index.lexarray"
    first = write("a.txt", "The dogs were barking\nIt is a cat \x1b[31m with a dog\n")
    assert "English stems" in lexarray("index", first, "-o", saved)
    lexarray("index", write("b.txt", "A quiet bird\n"), "-o", saved, "--add")
    printed = lexarray("search", saved, "barked dog", "zebra", "-k", 5).splitlines()
    assert [line.split(maxsplit=2)[::2] for line in printed[2:4]] == [
        ["0", "The [dogs] were [barking]"],
        ["1", r"It is a cat \x1b[31m with a [dog]"],
    ]
    assert "No text matches" in printed[6]
    (hit,) = map(json.loads, lexarray("search", saved, "--json", input="\ufeffbirds\r\n\n").splitlines())
    score = pytest.approx(lx.load(saved).search("bird", 1)[1].item(), abs=1e-6)
    assert hit == {"query": "birds", "row": 2, "score": score, "text": "A quiet bird", "matches": [[8, 12]]}


@pytest.mark.slow
def test_an_index_can_leave_the_texts_out(tmp_path):
    lexarray("index", SAMPLE, "-o", saved := tmp_path / "index.lexarray", "--no-texts")
    assert b"A warm, funny film" not in saved.read_bytes()
    assert json.loads(lexarray("search", saved, "warm", "--to", "jsonl", "-k", 1)).keys() == {"query", "row", "score"}
    assert "needs a saved Classifier" in lexarray("predict", saved, "warm", fails=True)


@pytest.mark.parametrize(
    ("text", "query", "marked"),
    [
        ("새 반도체를 만들었다", "반도체는", "새 [반도체]를 만들었다"),
        ("삼성전자가 실적을", "삼성", "[삼성]전자가 실적을"),
        ("구운 돼지 고기를", "돼지고기", "구운 [돼지 고기]를"),
        ("L'hôpital, Straße", "hopital strasse", "L'[hôpital], [Straße]"),
        ("the max_retry of C++", "the retry c++", "the max_[retry] of [C++]"),
        ("the man who", "who", "the man [who]"),
        ("我在北京大学读书", "北京大学", "我在[北京大学]读书"),
        ("我的猫很可爱", "猫？狗", "我的[猫]很可爱"),
        ("ＡＢ是我的书", "ab", "[ＡＢ]是我的书"),
        ("The well-known cat’s toy", "known cats", "The well-[known] [cat’s] toy"),
        ("the cat " + "of it " * 99 + "cat dog" + " of it" * 99, "dog cat", "it [cat] [dog] of"),
    ],
)
def test_matches_are_marked_in_any_script(text, query, marked):
    index = lx.Index(keep_texts=True).fit([text])
    matches = Highlighter(index.analyzer_, partial_matches=True).matches([text], query)
    line = format_hits(query, index.hits(query), matches, bold=False).splitlines()[2]
    assert marked in line
    assert len(line) < 230


@pytest.mark.parametrize(
    ("analyzer", "text", "query", "parts"),
    [
        ({"remove": ["html"]}, "<a title='cats'>C&#97;ts</a> nap", "cat", ["C&#97;ts"]),
        ({}, "A ﬁne CAFE\u0301, ﬁnally", "fine café", ["ﬁne", "CAFE\u0301"]),
        ({}, "빠른 배송이 좋다", "배송", ["배송"]),
        ({}, unicodedata.normalize("NFD", "빠른 배송이"), "배송", [unicodedata.normalize("NFD", "배송")]),
        ({}, "ฉันชอบกินข้าวผัด", "ข้าว", ["ข้าว"]),
        ({}, "京都和北京", "北京", ["北京"]),
        ({"ngrams": (2, 2)}, "red hot, dogs", "hot dog", ["hot", "dogs"]),
        (lx.Analyzer("char", ngrams=(1, 3), remove=["html"]), "<b>Oﬃce</b> if", "fice", ["ﬃce"]),
        ({}, "the cat", "", []),
    ],
)
def test_matches_are_the_exact_parts_of_the_text(analyzer, text, query, parts):
    empty, spans = Highlighter(lx.Index(analyzer).fit([text]).analyzer_).matches(["", text], query)
    assert (empty, [text[start:end] for start, end in spans]) == ([], parts)


@pytest.mark.slow
def test_keywords_are_printed_or_written_by_label_or_by_text(write, tmp_path):
    corpus = write("a.csv", "label,text\n=1+1,the rain\n=1+1,rain again\ndry,the sun\n")
    assert lexarray("keywords", corpus).splitlines() == ["=1+1: rain", "dry: sun"]
    lexarray("keywords", corpus, "-o", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row[:3] for row in csv.reader(file)] == [
            ["label", "rank", "word"],
            ["'=1+1", "1", "rain"],
            ["dry", "1", "sun"],
        ]
    lexarray("keywords", corpus, "--no-label", "-o", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist()[2] == {"row": 2, "rank": 1, "word": "sun", "weight": 1}
    assert "cannot be written" in lexarray("keywords", corpus, "-o", tmp_path / "out.html", fails=True)


@pytest.mark.slow
def test_the_page_charts_each_labels_keywords(write, tmp_path):
    lexarray("inspect", write("a.csv", "label,text\n<i>,rain\ndry,sun\n"), "--html", tmp_path / "page.html")
    assert "Keywords of &lt;i&gt;</h2><table><tr><td>rain</td>" in (tmp_path / "page.html").read_text("utf-8")


def found(*arguments):
    return list(map(json.loads, lexarray("search", *arguments, "--json").splitlines()))


SHOP = 'id,Product,stars,review\na1,tea,5,Great taste\na2,tea,1,Awful taste\na3,"so\x1bup",5,Salty taste\n'


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_the_other_columns_are_stored_shown_and_filtered(write, tmp_path, suffix):
    frame, table = pd.read_csv(write("shop.csv", SHOP.replace("\x1b", ""))), tmp_path / f"table.{suffix}"
    writers = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}
    writers.get(suffix, functools.partial(frame.to_json, orient="records", lines=True))(table, index=False)
    saved = tmp_path / "i.lexarray"
    assert "Fields: id, Product, stars\n" in lexarray("index", table, "-o", saved)
    assert "id=a3  Product=soup  stars=5" in lexarray("search", saved, "salty")

    def ids(*conditions):
        return [hit["fields"]["id"] for hit in found(saved, "taste", *(f"--where={one}" for one in conditions))]

    assert [ids("product=tea"), ids("stars=5"), ids("stars=5", "product=tea"), ids("id=a2", "id=a3"), ids("id=")] == [
        ["a1", "a2"], ["a1", "a3"], ["a1"], ["a2", "a3"], [],
    ]  # fmt: skip


@pytest.mark.slow
def test_a_separator_at_the_end_of_each_line_adds_no_field(write, tmp_path):
    lexarray("index", write("a.csv", "text,id,\nwarm soup,1,\ncold tea,2,\n"), "-o", tmp_path / "i.lexarray")
    assert list(lx.load(tmp_path / "i.lexarray").fields_) == ["id"]


@pytest.mark.slow
def test_only_the_columns_that_were_asked_for_are_stored(write, tmp_path):
    def stored(*options):
        lexarray("index", write("shop.csv", SHOP), "-o", tmp_path / "i.lexarray", *options)
        return list(lx.load(tmp_path / "i.lexarray").fields_)

    assert [stored("--no-texts"), stored("--add"), stored("--no-fields")] == [[], [], []]
    assert stored("--no-texts", "--field", "product") == ["Product"]
    assert r"Product=so\x1bup" in lexarray("search", tmp_path / "i.lexarray", "salty")
    assert "Choose one of ['Product']" in lexarray(
        "search", tmp_path / "i.lexarray", "a", "--where", "id=1", fails=True
    )
    assert "COLUMN=VALUE" in lexarray("search", tmp_path / "i.lexarray", "a", "--where", "tea", fails=True)


@pytest.mark.slow
def test_a_passage_says_which_document_it_is_from_and_where(write, tmp_path):
    text, saved = "Plug in the lamp. Hold the button. It blinks twice.", tmp_path / "i.lexarray"
    lexarray(
        "index", write("a.csv", f"start,text\nMay,Short one\nJune,{text}\n"), "-o", saved, "--passages", 4, "--header"
    )
    lexarray("index", write("b.txt", "Another button\n"), "-o", saved, "--passages", 4, "--add")
    assert [(hit["text"], hit["fields"]) for hit in found(saved, "hold button")] == [
        (text[18:34], {"document": 1, "start": 18, "end": 34, "table_start": "June"}),
        ("Another button", {"document": 2, "start": 0, "end": 14, "table_start": None}),
    ]


@pytest.mark.slow
def test_a_minimum_cosine_can_leave_no_hit(write, tmp_path):
    vectors = write("v.vec", "3 2\ntea 1 0\ncoffee 0.9 0.1\nrock 0 1\n")
    lexarray("index", write("a.txt", "tea\n"), "-o", saved := tmp_path / "i.lexarray", "--embedder", vectors)
    assert [(hit["bm25"], hit["cosine"]) for hit in found(saved, "rock")] == [(0, 0)]
    assert [hit["query"] for hit in found(saved, "rock", "coffee", "--min-cosine", 0.5)] == ["coffee"]


def start_command(*arguments):
    command = [sys.executable, "-m", "lexarray", *map(str, arguments)]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def start_adding_from_a_pipe(saved):
    """Starts a run that keeps the index locked until its input is closed."""
    run = start_command("index", "-", "-o", saved, "--add")
    while not saved.with_name(f".{saved.name}.lock").exists():
        assert run.poll() is None
        time.sleep(0.01)
    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "texts"),
    [(["--add"], ("old oak", "first elm", "second ash")), ([], ("second ash",))],
    ids=["add", "new"],
)
def test_concurrent_runs_on_one_index_wait_for_each_other(write, tmp_path, options, texts):
    lexarray("index", write("a.txt", "old oak\n"), "-o", saved := tmp_path / "i.lexarray")
    first = start_adding_from_a_pipe(saved)
    second = start_command("index", write("b.txt", "second ash\n"), "-o", saved, *options)
    assert "Waiting for another run" in second.stderr.readline()
    first.communicate("first elm\n")
    second.communicate()
    assert (first.returncode, second.returncode, lx.load(saved).texts_) == (0, 0, texts)
    assert sorted(os.listdir(tmp_path)) == ["a.txt", "b.txt", "i.lexarray"]


@pytest.mark.slow
def test_a_run_that_was_killed_leaves_the_index_unlocked(write, tmp_path):
    lexarray("index", texts := write("a.txt", "old oak\n"), "-o", saved := tmp_path / "i.lexarray")
    with start_adding_from_a_pipe(saved) as run:
        run.kill()
    lexarray("index", texts, "-o", saved, "--add")
    assert len(lx.load(saved)) == 2


@pytest.mark.slow
def test_queries_that_are_not_utf8_are_an_error(write, tmp_path):
    lx.Index().fit(["배송"]).save(tmp_path / "i.lexarray")
    with write("queries", "배송".encode("cp949")).open("rb") as queries:
        assert "not UTF-8" in lexarray("search", tmp_path / "i.lexarray", stdin=queries, fails=True)
