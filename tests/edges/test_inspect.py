import json

import pytest
from support import CAT, lexarray

import lexarray as lx

KOREAN = ["영화가 정말 재미있었어요", "나는 어제 친구와 학교에 갔다"]


def test_the_report_has_sizes_empty_texts_and_duplicates(write, tmp_path):
    path = write("t.csv", "label,text\n" + "x,a a a a\n" * 17 + "y,\n" + "y," + "a " * 22 + "b " * 6 + "c c c d\ny, \n")
    lx.Encoder().fit(["a b"]).save(tmp_path / "m")
    report = json.loads(lexarray("inspect", path, "--json", "--using", tmp_path / "m"))
    expected = {
        "rows": 20,
        "empty": 2,
        "duplicates": 16,
        "labels": {"x": 17, "y": 3},
        "commonest": [["a", 90], ["b", 6], ["c", 3], ["d", 1]],
        "vocabulary_for": {"90": 1, "95": 2, "99": 3},
        "length_for": {"90": 4, "95": 4, "99": 32},
        "unknown_share": 0.04,
        "commonest_unknown": [["c", 3], ["d", 1]],
    }
    assert {name: report[name] for name in expected} == expected
    assert "<svg" in lx.inspect(lx.read(path))._repr_html_()
    assert lx.inspect(lx.read(path)).labels == report["labels"]
    assert lx.inspect(["", None]).vocabulary_for[99] == 0


@pytest.mark.slow
def test_korean_gets_its_lengths_in_words_and_as_the_neural_models_tokenize_it(write, tmp_path):
    report = lx.inspect(KOREAN)
    n_morphemes = max(map(len, lx.Analyzer("auto").tokens(KOREAN)))
    assert (report.unit, report.length_for[99], report.auto_length_for[99]) == ("words", 5, n_morphemes)
    assert n_morphemes >= 10
    path = write("t.txt", "\n".join(KOREAN))
    printed = lexarray("inspect", path, "--html", tmp_path / "page.html")
    assert ["99%", "8", "5", str(n_morphemes)] in [line.split() for line in printed.splitlines()]
    for output in printed, (tmp_path / "page.html").read_text("utf-8"), repr(report):
        assert "Sizes to choose, in words" in output
        assert "(neural models)" in output
    as_json = json.loads(lexarray("inspect", path, "--json", "--no-lower"))
    assert (as_json["unit"], as_json["auto_length_for"]["99"]) == ("words", n_morphemes)


def test_a_dict_of_changes_applies_to_both_lengths():
    report = lx.inspect(KOREAN, {"stop_words": ["어제"]})
    assert (report.length_for[99], report.auto_length_for[99]) == (4, lx.inspect(KOREAN).auto_length_for[99] - 1)


def test_english_gets_one_length():
    report = lx.inspect(CAT)
    assert (report.unit, report.auto_length_for) == ("words", None)
    assert "neural" not in repr(report)


@pytest.mark.parametrize(
    ("options", "unit"),
    [
        ({"analyzer": lx.Analyzer()}, "words"),
        ({"analyzer": {"unit": "auto"}}, "words, morphemes or characters"),
        ({"analyzer": lx.Analyzer(lx.Korean(engine="native"))}, "morphemes"),
        ({"analyzer": lx.Analyzer("char", ngrams=(1, 3))}, "n-grams (1-3) of characters"),
        ({"analyzer": str.split}, "custom tokens"),
        ({"model": lx.Encoder().fit(KOREAN)}, "words"),
        ({"model": lx.Encoder(subwords="bpe", max_tokens=300).fit(KOREAN)}, "subwords"),
    ],
)
def test_a_chosen_analyzer_or_model_gets_one_length_in_its_own_unit(options, unit):
    report = lx.inspect(KOREAN, **options)
    assert (report.unit, report.auto_length_for) == (unit, None)
